"""Changes to a tree. Each checks its input first, so a change that fails leaves the tree as it was."""

from __future__ import annotations

import re
from typing import Any

from lxml import etree

from engine.facts.xml.lexical import SPACE, xml_text
from engine.facts.xml.parsing import Element, local_name
from engine.library.faults import quoted
from engine.library.xpaths import XSI
from engine.model.errors import RunError
from engine.model.types import UNKNOWN, Type

NIL = f"{{{XSI}}}nil"

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]").search


def spelled(value: Any, name: str, type_: Type = UNKNOWN, old: str = "") -> str:
    try:
        text = xml_text(value, type_, old)
    except ValueError:
        raise RunError("Argument", f"{name} can hold only text, a number, a date, a duration, true or false.") from None
    if misfit := _NOT_XML(text):
        raise RunError("Argument", f"The text for {name} has the character U+{ord(misfit[0]):04X}, which XML forbids.")
    return text


def set_text(element: Element, text: str | None) -> None:
    """None makes it xsi:nil. Comments in the element stay."""
    if text is None:
        element.set(NIL, "true")
    elif is_nil(element):
        del element.attrib[NIL]
    if len(element) or (element.text or "") != (text or ""):
        element.text = text or None
        for comment in element:
            comment.tail = None


def is_nil(element: Element) -> bool:
    return element.get(NIL, "").strip(SPACE) in ("true", "1")


def has_child(parent: Element, name: str, namespace: str) -> bool:
    tag = _qualified(parent, name, namespace)
    wanted = tag if namespace or ":" in name else f"{{*}}{local_name(tag)}"
    return next(parent.iterchildren(wanted), None) is not None


def append_element(parent: Element, name: str, namespace: str, value: Any) -> None:
    """Without a namespace, the name means what it would if it were typed there."""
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
        del parent.attrib[NIL]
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
