"""A document for the user to fill in, with a node for each selector and field of its types."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lxml import etree

from engine.facts.values import converter, neutral_value
from engine.facts.xml.lexical import xml_text
from engine.facts.xml.parsing import Element
from engine.facts.xml.xpath import child_tag
from engine.library.xpaths import NAME, steps_of
from engine.model.types import NO_DEFAULT, FactMember, FactType, ListType, Type, without_null

_MAX_ELEMENTS = 500
_WITHOUT_CONDITIONS = re.compile(r"(@?)(?:[\w.-]+:(?!:))?(\*\[[^\]]*\]|[^\[]*)")


def skeleton(document: str, facts: Sequence[FactType], asked: Sequence[tuple[FactType, str]] = ()) -> str:
    """The text of such a document. Conditions in a path are passed over, as is a path that has no plain steps.

    `asked` are further paths that are to find a node, each with the fact from which it starts.
    """
    builder = _Builder()
    for fact in sorted(facts, key=lambda each: not each.selector or each.selector.startswith("//")):
        if not fact.selector or fact.selector.startswith("//"):
            builder.fill(builder.element(builder.root(document), fact.selector.lstrip("/")), (fact,))
        else:
            builder.fill(builder.element(builder.top, fact.selector), (fact,))
    for fact, xpath in sorted(asked, key=lambda each: each[1].startswith("//")):
        if fact.document == document:
            builder.provide(document, fact, xpath.strip())
    root = builder.root(document)
    etree.indent(root)
    return etree.tostring(root, encoding="unicode", with_tail=False) + "\n"


class _Builder:
    def __init__(self) -> None:
        self.top = etree.Element("document")  # stands for the document, above the root element
        self._room = _MAX_ELEMENTS

    def root(self, document: str) -> Element:
        if not len(self.top):
            etree.SubElement(self.top, ["Root", *re.findall(NAME, document.replace(".", " "))][-1])
        return self.top[0]

    def fill(self, element: Element | None, owners: tuple[FactType, ...]) -> None:
        for member in owners[-1].members.values() if element is not None else ():
            type_ = member.type.item if isinstance(member.type, ListType) else member.type
            path = member.source or member.name
            if not isinstance(type_, FactType):
                self._set(element, path, _blank_text(member, type_))
            elif type_ not in owners and self._room > 0:
                self.fill(self.element(element, path), (*owners, type_))

    def provide(self, document: str, fact: FactType, xpath: str) -> None:
        """Adds the nodes of a path that finds none yet. One that may start anywhere goes below the root."""
        if xpath.startswith("//"):
            first = _tag(next(iter(steps_of(xpath)), ""))
            known = first and next(self.top.iterfind(f".//{{*}}{first.rpartition('}')[2]}"), None)
            start, xpath = known.getparent() if isinstance(known, etree._Element) else self.root(document), xpath[2:]
        elif not fact.selector or fact.selector.startswith("//"):
            start = self.element(self.root(document), fact.selector.lstrip("/"))
        else:
            start = self.element(self.top, fact.selector)
        self._set(start, xpath, None)

    def _set(self, start: Element | None, xpath: str, text: str | None) -> None:
        """Makes the node and gives it the text. Without one, a node that is there keeps its own."""
        above, at, name = xpath.removesuffix("/text()").rpartition("@")
        if not at or above.count("[") != above.count("]"):
            element = self.element(start, xpath.removesuffix("/text()"))
            if element is not None and not len(element) and text is not None:
                element.text = text or None
        elif (element := self.element(start, above)) is not None and (tag := _tag(name)):
            key = tag.removeprefix("{*}").removeprefix("{}")
            if element is not self.top:
                element.set(key, element.get(key, "") if text is None else text)

    def element(self, start: Element | None, xpath: str) -> Element | None:
        """Finds or makes each step."""
        element = self.top if xpath.startswith("/") else start
        steps = steps_of(xpath)
        if not steps and xpath.strip("/ "):
            return None
        for step in steps:
            if element is not None and step != ".":
                element = element.getparent() if step == ".." else self._child(element, _tag(step))
        return element

    def _child(self, parent: Element, tag: str | None) -> Element | None:
        if tag is None:
            return None
        namespace, _, name = tag[1:].rpartition("}")
        child = parent.find(f"{{*}}{name}")
        if child is None:
            if parent is self.top and len(parent):
                return None
            self._room -= 1
            parent.text = None
            child = etree.SubElement(parent, name)
        if namespace not in ("*", "") and " " not in namespace:
            child.tag = tag
        return child


def _blank_text(member: FactMember, type_: Type) -> str:
    value = neutral_value(without_null(type_)) if member.default is NO_DEFAULT else member.default
    try:
        return xml_text(converter(type_)(value))
    except ValueError:
        return ""


def _tag(step: str) -> str | None:
    plain = _WITHOUT_CONDITIONS.match(step)
    return child_tag(plain[2]) if plain and not plain[1] else None
