"""Parses XML without reading a DTD, an entity or anything else outside the text."""

from __future__ import annotations

import codecs
import re
from typing import TypeAlias, TypeGuard

from lxml import etree

from engine.model.diagnostics import Place
from engine.model.errors import FileError

Element: TypeAlias = etree._Element
Tree: TypeAlias = "etree._ElementTree"

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_DECLARED_ENCODING = re.compile(r"""<\?xml\s[^>]*?encoding\s*=\s*["']([\w.-]+)""").match
_OWN_DTD = re.compile(
    r"""(?:[\s\ufeff]|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE(?:[^>\["']|"[^"]*"|'[^']*')*+\[""", re.DOTALL
).match
_NO_ENTITIES = "The XML relies on a DTD, which is never read. Write out its entities, and remove the DOCTYPE."


def encoding_of(source: str | bytes, file: str = "") -> str:
    """By XML's own rule: the byte order mark, else the declaration, else UTF-8."""
    if isinstance(source, bytes):
        if marked := next((name for mark, name in _MARKS.items() if source.startswith(mark)), None):
            return marked
        source = source[:200].decode("latin-1")
    declared = _DECLARED_ENCODING(source)
    encoding = declared[1] if declared else "utf-8"
    try:
        "<".encode(encoding)
    except (UnicodeError, LookupError):
        raise _unreadable(encoding, file) from None
    return encoding


def _unreadable(encoding: str, file: str) -> FileError:
    cause = f'The XML cannot be read as {encoding}. Save it as UTF-8, with encoding="utf-8" in its first line.'
    return FileError(cause, Place(file))


def decoded(data: bytes, file: str = "") -> str:
    """A byte order mark stays in the text."""
    encoding = encoding_of(data, file)
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise _unreadable(encoding, file) from None
    if data.startswith(b"<?xml") and not text.startswith("<?xml"):
        raise _unreadable(encoding, file)
    return text


def parse(text: str, file: str = "") -> Tree:
    """Raises FileError."""
    if _OWN_DTD(text):
        raise FileError(_NO_ENTITIES, Place(file))
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True)
    try:
        root = etree.fromstring(text.encode("utf-8", "surrogatepass"), parser)
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? line \d+, column \d+$", "", error.msg).strip().rstrip(".")
        raise FileError(f"The XML is malformed: {cause}.", Place(file, *error.position)) from None
    for entry in parser.error_log:
        if entry.type_name == "WAR_UNDECLARED_ENTITY":
            raise FileError(_NO_ENTITIES, Place(file, entry.line))
    return root.getroottree()


def local_name(name: str) -> str:
    """Of a tag or an attribute's name as lxml gives it: `{namespace}name`."""
    return name.rpartition("}")[2]


def child_elements(element: Element) -> list[Element]:
    return list(element.iterchildren("*"))


def inner_text(element: Element) -> str:
    return str(element.xpath("string()")) if len(element) else element.text or ""


def is_element(node: object) -> TypeGuard[Element]:
    """lxml counts comments and processing instructions as elements too."""
    return isinstance(node, etree._Element) and isinstance(node.tag, str)
