"""Makes changes to a tree, and finds those that were made.

Each change checks its input first, so one that fails leaves the tree as it was.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lxml import etree

from engine.facts.access import ABSENT
from engine.facts.xml.lexical import SPACE, xml_text
from engine.facts.xml.parsing import Element, local_name
from engine.facts.xml.xpath import NodeLabels
from engine.library.errors import quoted
from engine.library.xpaths import XSI
from engine.model.errors import RunError
from engine.model.source import FORBIDDEN_IN_XML
from engine.model.types import UNKNOWN, Type

_NIL = f"{{{XSI}}}nil"


def spelled(value: Any, name: str, type_: Type = UNKNOWN, old: str = "") -> str:
    """A value as the text of the node `name`. Raises RunError if XML cannot hold it."""
    try:
        text = xml_text(value, type_, old)
    except ValueError:
        raise RunError("Argument", f"{name} can hold only text, a number, a date, a duration, true or false.") from None
    if found := FORBIDDEN_IN_XML.search(text):
        raise RunError("Argument", f"The text for {name} has the character U+{ord(found[0]):04X}, which XML forbids.")
    return text


def set_text(element: Element, text: str | None) -> None:
    """Replaces an element's text, and keeps its comments. None makes it xsi:nil."""
    if text is None:
        element.set(_NIL, "true")
    elif is_nil(element):
        del element.attrib[_NIL]
    if len(element) or (element.text or "") != (text or ""):
        element.text = text or None
        for comment in element:
            comment.tail = None


def is_nil(element: Element) -> bool:
    return element.get(_NIL, "").strip(SPACE) in ("true", "1")


def has_child(parent: Element, name: str, namespace: str) -> bool:
    tag = _qualified(parent, name, namespace)
    wanted = tag if namespace or ":" in name else f"{{*}}{local_name(tag)}"
    return next(parent.iterchildren(wanted), None) is not None


def append_element(parent: Element, name: str, namespace: str, value: Any) -> None:
    """Adds a last child. Without a namespace, the name means what it would if it were typed there."""
    tag = _qualified(parent, name, namespace or ("" if ":" in name else parent.nsmap.get(None, "")))
    text = None if value is None else spelled(value, name)
    prefix = name.rpartition(":")[0] or None
    is_declared = not namespace or (
        parent.nsmap.get(prefix) == namespace if prefix else namespace in parent.nsmap.values()
    )
    declarations: Any = None if is_declared else {prefix: namespace}
    last = parent[-1] if len(parent) else None
    try:
        added = etree.SubElement(parent, tag, nsmap=declarations)
    except ValueError:
        raise RunError("Argument", f"{quoted(name)} cannot be added in the namespace {quoted(namespace)}.") from None
    added.text = text or None
    if is_nil(parent):
        del parent.attrib[_NIL]
    if last is not None:
        _line_up(added, last, parent)


def _line_up(added: Element, last: Element, parent: Element) -> None:
    """Where the children stand on lines of their own, so does the new one."""
    previous = last.getprevious()
    before = (parent.text if previous is None else previous.tail) or ""
    if "\n" in before and not (before + (last.tail or "")).strip(SPACE):
        added.tail, last.tail = last.tail, before[before.rindex("\n") :]


def set_attribute(element: Element, name: str, value: Any) -> None:
    element.set(_qualified(element, name, ""), "" if value is None else spelled(value, name))


def _qualified(parent: Element, name: str, namespace: str) -> str:
    prefix, _, local = name.rpartition(":")
    if prefix and not namespace:
        namespace = {"xml": "http://www.w3.org/XML/1998/namespace", "xsi": XSI, **parent.nsmap}.get(prefix, "")
        if not namespace:
            raise RunError("Argument", f"The document does not declare the prefix of {name}. Leave it out.")
    try:
        if "{" not in local and name != "xmlns":
            return etree.QName(namespace or None, local).text
    except ValueError:
        pass
    raise RunError("Argument", f"{quoted(name)} cannot be a name in XML. Start with a letter, and use no spaces.")


class XmlSnapshot:
    """The values in a document at one moment, to compare with those of another."""

    def __init__(self, root: Element) -> None:
        self._labels = NodeLabels(root)
        self._values: dict[tuple[Element, str], str | None] = {}  # by element and attribute; None is xsi:nil
        for element in root.iter("*"):
            text = "".join([element.text or "", *(each.tail or "" for each in element)])
            self._values[element, ""] = None if is_nil(element) else text.strip(SPACE) if len(element) else text
            self._values |= {(element, str(name)): str(value) for name, value in element.items() if name != _NIL}

    def changes_to(self, later: XmlSnapshot) -> Iterator[tuple[str, Any, Any]]:
        """The label of each node that differs, with its old and its new value, either of which may be ABSENT."""
        for key in later._values | self._values:
            old, new = self._values.get(key, ABSENT), later._values.get(key, ABSENT)
            if old != new:
                element, attribute = key
                yield later._labels.of(element) + (attribute and f"/@{local_name(attribute)}"), old, new
