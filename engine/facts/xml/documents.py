"""An XML document whose nodes are facts. Importing this does not import lxml."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from engine.facts.input_files import file_bytes
from engine.model.errors import FactError, RunError
from engine.model.types import FactType

if TYPE_CHECKING:
    from engine.facts.xml.nodes import XmlNode
    from engine.facts.xml.parsing import Element, Tree


def is_xml(value: Any) -> bool:
    """Whether a value is an `XmlDocument`, or an lxml tree or element."""
    etree = sys.modules.get("lxml.etree")
    return isinstance(value, (XmlDocument, etree._Element, etree._ElementTree) if etree else XmlDocument)


class XmlDocument:
    """An XML document as facts, made from text or from an lxml tree or element, which rules change in place.

    `file` is named in its errors.
    """

    def __init__(self, source: Any, type_name: str = "", file: str = "") -> None:
        from lxml import etree

        from engine.facts.xml import nodes, parsing, xpath

        self.type_name = type_name
        self._encoding = "utf-8"
        self._original = None
        if isinstance(source, str | bytes):
            text, self._encoding = parsing.text_and_encoding(source, file)
            source = parsing.parse(text, file)
            self._original = parsing.OriginalText(text, source, self._encoding)
        elif isinstance(source, XmlDocument) or not is_xml(source):
            raise FactError(f"An XML document is an lxml tree, an lxml element or text, not {type(source).__name__}.")
        self.source = source
        self.root: Element = source.getroot() if hasattr(source, "getroot") else source
        self.tree: Tree = source if source is not self.root else etree.ElementTree(source)
        self.labels = xpath.NodeLabels(self.root)
        self._new_node = nodes.XmlNode
        self._nodes: dict[tuple[Element | None, FactType | None], XmlNode] = {}

    def __repr__(self) -> str:
        return f"XmlDocument(<{self.root_name}>, {self.type_name!r})"

    def __deepcopy__(self, memo: object) -> XmlDocument:
        """Copies through the text, since lxml would copy the root and its tree apart from each other."""
        return XmlDocument(self.encoded(), self.type_name)

    @property
    def is_from_text(self) -> bool:
        """Whether the tree is our own, so that only rules add nodes to it."""
        return self._original is not None

    @property
    def root_name(self) -> str:
        return self.root.tag.rpartition("}")[2]

    def text(self) -> str:
        """The document as text. One that was given as text keeps its spelling wherever it has not changed."""
        return self._marked_text().removeprefix("\ufeff")

    def encoded(self) -> bytes:
        """The text in the encoding that it came in."""
        return self._marked_text().encode(self._encoding, "xmlcharrefreplace")

    def _marked_text(self) -> str:
        from lxml import etree

        if self._original:
            return self._original.rewritten()
        whole = self.tree if self.root.getparent() is None else self.root
        return etree.tostring(whole, encoding="unicode", with_tail=False)

    def select(self, fact: FactType) -> list[XmlNode]:
        """A fact for each element that the type's selector finds. Without a selector, that is the root element."""
        self.labels.forget()  # the host may have edited the tree
        selector = fact.selector.strip()
        if selector in ("", "/"):
            return [self.node(None if selector else self.root, fact)]
        found = self.node(None, None).find(selector)
        if not all(isinstance(getattr(each, "tag", None), str) for each in found):
            raise RunError(
                "XPath",
                f'The selector "{selector}" of {fact} finds something other than elements. '
                "Select the element, and read its attribute or text as a field.",
            )
        return [self.node(each, fact) for each in found]

    @property
    def nodes(self) -> Iterable[XmlNode]:
        """Every fact that has been made of it."""
        return self._nodes.values()

    def root_fact(self) -> XmlNode:
        self.labels.forget()  # the host may have edited the tree
        return self.node(self.root, None)

    def node(self, element: Element | None, fact: FactType | None) -> XmlNode:
        """The one fact of this type for the element or, given None, for the document itself."""
        node = self._nodes.get((element, fact))
        if node is None:
            node = self._nodes[element, fact] = self._new_node(self, element, fact)
        return node


def read_xml(path: str | os.PathLike[str]) -> XmlDocument:
    """Reads a document whose type is still to be named. Raises FileError."""
    return XmlDocument(file_bytes(path), file=str(path))


def as_document(source: Any) -> XmlDocument:
    """The document itself, or a new one for text or a tree."""
    return source if isinstance(source, XmlDocument) else XmlDocument(source)


def document_type_of(document: XmlDocument, facts: Iterable[FactType]) -> str | None:
    """The one type whose selectors and fields start with the root element. Between several, the name decides."""
    verdicts: dict[str, list[bool]] = {}
    for fact in facts:
        if fact.document:
            verdicts.setdefault(fact.document, []).extend(_fits(document, each) for each in _paths_from_top(fact))
    fitting = [name for name, each in verdicts.items() if any(each)] or [n for n, each in verdicts.items() if not each]
    if len(fitting) > 1:
        fitting = [name for name in fitting if re.split("[.#+]", name)[-1].casefold() == document.root_name.casefold()]
    return fitting[0] if len(fitting) == 1 else None


def _paths_from_top(fact: FactType) -> list[str]:
    if fact.selector.strip() == "/":
        return [member.source or name for name, member in fact.members.items()]
    return [fact.selector] if fact.selector else []


def _fits(document: XmlDocument, xpath: str) -> bool:
    from engine.library.xpaths import steps_of

    steps = [] if xpath.lstrip().startswith("//") else steps_of(xpath)
    try:
        return document.node(None, None).exists(steps[0] if steps else xpath)
    except RunError:
        return False
