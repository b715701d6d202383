"""Edits the elements of a file, and leaves every other character where it was.

An item finds its element through its origin. An edit is made step by step, or by a three-way merge.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

from engine.formats.markup import notes
from engine.formats.markup.tree import Element
from engine.formats.markup.writing import Markup, NewElement, XmlLayout
from engine.model.documents import Item, Origin

_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_SPACE = " \t\r\n"
_GROUPS = ("and", "or")  # reading flattens these, so a child that one seems to lack lies within another


ItemT = TypeVar("ItemT", bound=Item)
ReadT = TypeVar("ReadT", bound=Item)


@dataclass(slots=True, eq=False)
class ElementOrigin(Origin, Generic[ItemT]):
    """An item's element, and the item as it was read, which a reader sets once it has made it."""

    element: Element
    item: ItemT = field(init=False, repr=False)

    @classmethod
    def as_read(cls, item: ReadT) -> ReadT | None:
        """An item as it was read, if it has an origin of this class."""
        read = item.origin.item if isinstance(item.origin, cls) else None
        return read if isinstance(read, type(item)) else None


Found = TypeVar("Found", bound=ElementOrigin[Any])


class Kept(str):
    """The text, as it is now, of an element that stays in its file."""

    element: Element

    def __new__(cls, element: Element, text: str) -> Self:
        kept = super().__new__(cls, text)
        kept.element = element
        return kept


def unchanged(element: Element) -> Kept:
    return Kept(element, element.source)


def own_origins(items: Sequence[Item], kind: type[Found], elements: Sequence[Element]) -> list[Found | None]:
    """Each item's origin, if that is one of these elements. Text from elsewhere may need other prefixes."""
    unclaimed = {(each.shape, each.start) for each in elements}
    origins: list[Found | None] = []
    for item in items:
        origin = item.origin if isinstance(item.origin, kind) else None
        key = (origin.element.shape, origin.element.start) if origin else None
        origins.append(origin if key in unclaimed else None)
        unclaimed.discard(key)
    return origins


class ElementEdit:
    """Changes to one element's attributes and children, from which its new text is made."""

    def __init__(self, element: Element, layout: XmlLayout) -> None:
        self._element = element
        self._layout = layout
        self._file = element.scope.text
        self._start_tag = self._file[element.start : element.content_start]
        self._replacements: list[tuple[int, int, str]] = []
        self._first: list[Markup] = []
        self._last: list[Markup] = []

    def set_attribute(self, name: str, value: str) -> None:
        tag = self._start_tag
        attributes = list(_ATTRIBUTE.finditer(tag))
        if old := next((each for each in attributes if each[1] == name), None):
            self._start_tag = tag[: old.start(2)] + self._layout.attribute_value(value) + tag[old.end(2) :]
        else:
            at = attributes[-1].end() if attributes else len(self._element.shape.first.name) + 1
            self._start_tag = f"{tag[:at]} {name}={self._layout.attribute_value(value)}{tag[at:]}"

    def remove_attribute(self, name: str) -> None:
        self._start_tag = _ATTRIBUTE.sub(lambda each: "" if each[1] == name else each[0], self._start_tag)

    def set_note(self, note: str | None) -> None:
        """Puts this in place of the notes that the element has."""
        for old in notes.notes_in(self._element):
            self._remove(old.start, old.end)
        self._first += [note] if note else []

    def kept(self) -> Kept:
        return Kept(self._element, self.text())

    def text(self) -> str:
        element, start_tag = self._element, self._start_tag
        pieces = [self._on_new_line(each) for each in self._first]
        position = element.content_start
        for start, end, text in sorted(self._replacements):
            pieces += [self._file[position:start], text]
            position = end
        rest = self._file[position : element.content_end]
        end_tag = self._file[element.content_end : element.end]
        if self._first or self._last:
            content = rest.rstrip(_SPACE)
            closing = rest[len(content) :] or self._layout.newline + self._element.indent
            rest = content + "".join(map(self._on_new_line, self._last)) + closing
            if element.is_one_tag:
                start_tag, end_tag = f"{start_tag[:-2].rstrip()}>", f"</{element.shape.first.name}>"
        return "".join((start_tag, *pieces, rest, end_tag))

    def _on_new_line(self, markup: Markup) -> str:
        indent = self._layout.deeper(self._element.indent)
        return self._layout.newline + indent + self._layout.render(markup, indent, self._element.scope.namespaces)

    def _remove(self, start: int, end: int) -> None:
        while self._file[start - 1] in _SPACE:
            start -= 1
        self._replacements.append((start, end, ""))

    def set_children(self, children: Sequence[Markup], untouched: Collection[int] = ()) -> None:
        """Makes these the element's children, and drops its notes. Those that start at an `untouched` position stay.

        A child keeps the comments before it. Those of a child that goes stay behind.
        """
        element = self._element
        staying = {each.element.start for each in children if isinstance(each, Kept)}
        spans = [(each.start, each.end) for each in element.children() if each.start not in untouched]
        spans += [(each.start, each.end) for each in notes.notes_in(element)]
        leads: dict[int, str] = {}
        left_behind = {0: ""}  # after the child that starts at this position, or before them all
        previous, position = 0, element.content_start
        for start, end in sorted(spans):
            if start in staying:
                leads[start], left_behind[start], previous = self._file[position:start], "", start
            else:
                left_behind[previous] += self._file[position:start].rstrip(_SPACE)
            position = end
        if not spans:
            self._last = list(children)
            return
        pieces = [left_behind[0]]
        for child in children:
            if isinstance(child, Kept) and (start := child.element.start) in leads:
                pieces += [leads.pop(start), child, left_behind[start]]
            else:
                pieces.append(self._on_new_line(child))
        self._replacements.append((element.content_start, position, "".join(pieces)))


def merged(element: Element, base: NewElement, new: NewElement, layout: XmlLayout, first: Sequence[str] = ()) -> Kept:
    """Carries a change into an element, which keeps its own spellings, comments and unknown parts.

    `base` is what we would write for the element as it was read, and `new` what we would write now. Only what differs
    between them is applied. `first` are comments to go before the element's children, in place of its notes.
    """
    merger = _Merger(element, layout)
    merger.remember(element, base)
    return Kept(element, merger.changed(element, base, new, first))


def _key(markup: Markup) -> str:
    return XmlLayout("", "").render(markup, "", {"": markup.namespace} if isinstance(markup, NewElement) else {})


def _is_written_for(markup: Markup, element: Element) -> bool:
    if isinstance(markup, str):
        return markup == element.standalone()
    return (markup.namespace, markup.name) == (element.namespace, element.name)


def _counterparts(element: Element, base: NewElement) -> list[Element | None] | None:
    """The child of the element for each child of `base`. None if they cannot be paired."""
    children, found = element.children(), list[Element | None]()
    position = 0
    for markup in base.children:
        at = next((at for at in range(position, len(children)) if _is_written_for(markup, children[at])), None)
        found.append(None if at is None else children[at])
        position = position if at is None else at + 1
    is_unaccounted = any(each.namespace == base.namespace and each not in found for each in children)
    return None if None in found and (is_unaccounted or base.name in _GROUPS) else found


def _earlier_forms(old: Sequence[Markup], new: Sequence[Markup]) -> list[int | None]:
    """For each new child, the old one that it equals, or else has taken the place of."""
    from difflib import SequenceMatcher  # reading a file does without it

    found: list[int | None] = []
    matcher = SequenceMatcher(None, list(map(_key, old)), list(map(_key, new)), autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind == "equal":
            found += range(start, end)
            continue
        for markup in new[new_start:new_end]:
            alike = (at for at in range(start, end) if _are_alike(old[at], markup))
            found.append(at := next(alike, None))
            start = start if at is None else at + 1
    return found


def _says_more(element: Element, markup: NewElement) -> bool:
    return "".join(element.source.split()) != "".join(_key(markup).split())


def _are_alike(old: Markup, new: Markup) -> bool:
    return isinstance(old, NewElement) and isinstance(new, NewElement) and old.name == new.name


class _Merger:
    def __init__(self, top: Element, layout: XmlLayout) -> None:
        self._scope = top.scope
        self._layout = layout
        self._movable: dict[str, str] = {}

    def remember(self, element: Element, base: NewElement) -> None:
        """Notes each part whose text says more than we would write, in case it moves."""
        for child, markup in zip(_counterparts(element, base) or (), base.children, strict=False):
            if child and isinstance(markup, NewElement) and _says_more(child, markup):
                self._movable[_key(markup)] = child.source if child.scope is self._scope else child.standalone()
                self.remember(child, markup)

    def changed(self, element: Element, base: NewElement, new: NewElement, first: Sequence[str] = ()) -> str:
        counterparts = _counterparts(element, base)
        if counterparts is None or base.text != new.text:
            fresh = replace(new, children=(*first, *map(self._fresh, new.children)))
            own = dict(element.shape.first.declarations)
            outer = {prefix: each for prefix, each in element.scope.namespaces.items() if prefix not in own}
            return self._layout.render(fresh, element.indent, outer)
        edit = ElementEdit(element, self._layout)
        for name in {**base.attributes, **new.attributes}:
            value = new.attributes.get(name)
            if value is None:
                edit.remove_attribute(name)
            elif value != base.attributes.get(name):
                edit.set_attribute(name, value)
        children: list[Markup] = [*first]
        for markup, at in zip(new.children, _earlier_forms(base.children, new.children), strict=True):
            old, child = (None, None) if at is None else (base.children[at], counterparts[at])
            if child and isinstance(old, NewElement) and isinstance(markup, NewElement) and old != markup:
                children.append(Kept(child, self.changed(child, old, markup)))
            elif child:
                children.append(unchanged(child))
            elif old != markup:
                children.append(self._fresh(markup))
                if isinstance(old, NewElement):
                    edit.remove_attribute(old.name)  # where the file had it instead
        paired = {each.start for each in counterparts if each}
        edit.set_children(children, {each.start for each in element.children()} - paired)
        return edit.text()

    def _fresh(self, markup: Markup) -> Markup:
        if isinstance(markup, str) or not self._movable:
            return markup
        return self._movable.get(_key(markup)) or replace(markup, children=tuple(map(self._fresh, markup.children)))
