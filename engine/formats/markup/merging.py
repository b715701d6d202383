"""Carries a change into an element of a file, and leaves the rest of its text as it is.

`base` is what we would write for the element as it was read, and `new` what we would write now. Only what differs
between those two is applied, so the element keeps its own spellings, comments and unknown parts.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from engine.formats.markup.editing import Child, Edit, Kept
from engine.formats.markup.tree import Element
from engine.formats.markup.writing import Layout, Markup, New


def merged(element: Element, base: New, new: New, layout: Layout, first: Sequence[str] = ()) -> Kept:
    """`first` are comments to go before the element's children, in place of its notes."""
    merger = _Merger(element, layout)
    merger.remember(element, base)
    return Kept(element, merger.changed(element, base, new, first))


def _key(markup: Markup) -> str:
    return Layout("", "").render(markup, "", {"": markup.namespace} if isinstance(markup, New) else {})


def _is_written_for(markup: Markup, element: Element) -> bool:
    if isinstance(markup, str):
        return markup == element.standalone()
    return (markup.namespace, markup.name) == (element.namespace, element.name)


def _counterparts(element: Element, base: New) -> list[Element | None] | None:
    """The child of the element for each child of `base`. None if each has children that the other lacks."""
    children, found = element.children(), list[Element | None]()
    position = 0
    for markup in base.children:
        at = next((at for at in range(position, len(children)) if _is_written_for(markup, children[at])), None)
        found.append(None if at is None else children[at])
        position = position if at is None else at + 1
    is_unaccounted = any(each.namespace == base.namespace and each not in found for each in children)
    return None if None in found and is_unaccounted else found


def _earlier_forms(old: Sequence[Markup], new: Sequence[Markup]) -> list[int | None]:
    """For each new child, the old one that it equals, or else has taken the place of."""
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


def _are_alike(old: Markup, new: Markup) -> bool:
    return isinstance(old, New) and isinstance(new, New) and old.name == new.name


class _Merger:
    def __init__(self, top: Element, layout: Layout) -> None:
        self._scope = top.scope
        self._layout = layout
        self._movable: dict[str, str] = {}

    def remember(self, element: Element, base: New) -> None:
        """Notes each part whose text says more than we would write, in case it moves."""
        for child, markup in zip(_counterparts(element, base) or (), base.children, strict=False):
            if child and isinstance(markup, New) and "".join(child.source.split()) != "".join(_key(markup).split()):
                self._movable[_key(markup)] = child.source if child.scope is self._scope else child.standalone()
                self.remember(child, markup)

    def changed(self, element: Element, base: New, new: New, first: Sequence[str] = ()) -> str:
        counterparts = _counterparts(element, base)
        if counterparts is None or base.text != new.text:
            fresh = replace(new, children=(*first, *map(self._fresh, new.children)))
            own = dict(element.shape.first.declarations)
            outer = {prefix: each for prefix, each in element.scope.namespaces.items() if prefix not in own}
            return self._layout.render(fresh, element.indent, outer)
        edit = Edit(element, self._layout)
        for name in {**base.attributes, **new.attributes}:
            value = new.attributes.get(name)
            if value is None:
                edit.remove_attribute(name)
            elif value != base.attributes.get(name):
                edit.set_attribute(name, value)
        children: list[Child] = [*first]
        for markup, at in zip(new.children, _earlier_forms(base.children, new.children), strict=True):
            old, child = (None, None) if at is None else (base.children[at], counterparts[at])
            if child and isinstance(old, New) and isinstance(markup, New) and old != markup:
                children.append(Kept(child, self.changed(child, old, markup)))
            elif child:
                children.append(Kept(child, child.source))
            elif old != markup:
                children.append(self._fresh(markup))
                if isinstance(old, New):
                    edit.remove_attribute(old.name)  # where the file had it instead
        paired = {each.start for each in counterparts if each}
        edit.set_children(children, {each.start for each in element.children()} - paired)
        return edit.text()

    def _fresh(self, markup: Markup) -> Markup:
        if isinstance(markup, str) or not self._movable:
            return markup
        return self._movable.get(_key(markup)) or replace(markup, children=tuple(map(self._fresh, markup.children)))
