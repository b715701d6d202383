"""One element of a document, as a fact."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine.facts.xml import editing
from engine.facts.xml.fields import field_of
from engine.facts.xml.parsing import Element, is_element
from engine.facts.xml.paths import path_of
from engine.library.faults import null_argument
from engine.model.errors import RunError
from engine.model.types import FactMember, FactType, NodeFact

if TYPE_CHECKING:
    from engine.facts.xml.documents import XmlDocument


class XmlNode(NodeFact):
    """Reads and writes go straight to the document. `element` is None for the document itself."""

    __slots__ = ("document", "element", "fact", "is_written")

    def __init__(self, document: XmlDocument, element: Element | None, fact: FactType | None) -> None:
        self.document = document
        self.element = element
        self.fact = fact
        self.is_written = False

    def __repr__(self) -> str:
        return f"XmlNode({self.label})"

    @property
    def label(self) -> str:
        return self.document.labels.of(self.element)

    def read(self, member: FactMember) -> Any:
        return field_of(member).read(self)

    def write(self, member: FactMember, value: Any) -> None:
        field_of(member).write(self, value)
        self.is_written = True

    def has(self, member: FactMember) -> bool:
        return field_of(member).is_present(self)

    def find(self, xpath: str) -> list[Any]:
        return path_of(xpath).nodes(self.document.root, self.element)

    def exists(self, xpath: str) -> bool:
        return path_of(xpath).exists(self.document.root, self.element)

    def add_node(
        self, xpath: str, name: str, namespace: str = "", value: Any = None, only_if_absent: bool = False
    ) -> None:
        """Appends an element to the first one that `xpath` finds."""
        parent = self._parent(xpath, name)
        if not (only_if_absent and editing.has_child(parent, name, namespace)):
            editing.append_element(parent, name, namespace, value)
            self.document.labels.forget()
            self.is_written = True

    def add_attribute(self, xpath: str, name: str, value: Any) -> None:
        editing.set_attribute(self._parent(xpath, name), name, value)
        self.is_written = True

    def _parent(self, xpath: str, name: str) -> Element:
        if xpath is None or name is None:
            raise null_argument("The XPath" if xpath is None else "The name")
        parent = next(iter(self.find(xpath or ".")), None)
        if not is_element(parent):
            raise RunError("MissingValue", f'"{xpath}" finds no element from {self.label}, so {name} cannot be added.')
        return parent
