"""Parses XML without reading a DTD, an entity or anything else outside the text."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TypeAlias, TypeGuard

from lxml import etree

from engine.model.diagnostics import Place
from engine.model.errors import FileError
from engine.model.source import decode, stated_encoding

Element: TypeAlias = etree._Element
Tree: TypeAlias = "etree._ElementTree"

_OWN_DTD = re.compile(
    r"""(?:[\s\ufeff]|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE(?:[^>\["']|"[^"]*"|'[^']*')*+\[""", re.DOTALL
).match
_NO_ENTITIES = "The XML relies on a DTD, which is never read. Write out its entities, and remove the DOCTYPE."


def text_and_encoding(given: str | bytes, file: str = "") -> tuple[str, str]:
    """A document's text, with any byte order mark, and the encoding to write it in. Raises FileError."""
    if isinstance(given, str):
        encoding = stated_encoding(given[: given.find(">") + 1].encode("utf-8", "replace"))
        with suppress(UnicodeError, LookupError):
            "<".encode(encoding)
            return given, encoding
    else:
        encoding = stated_encoding(given)
        with suppress(FileError):
            source = decode(given, file)
            # Unlike rules, a document whose declaration is wrong is refused: it could not be written as it was.
            if source.codec == encoding and (source.text.startswith("<?xml") or not given.startswith(b"<?xml")):
                return source.mark + source.text, encoding
    cause = f'The XML cannot be read as {encoding}. Save it as UTF-8, with encoding="utf-8" in its first line.'
    raise FileError(cause, Place(file))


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
