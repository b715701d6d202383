"""Parses XML, and writes a tree in the spelling of its text wherever it has not changed.

No DTD, entity or anything else outside the text is read. lxml alone would respell the declaration, quotes, empty
elements, character references and line ends.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias, TypeGuard

from lxml import etree

from engine.facts.xml.lexical import ATTRIBUTE_ESCAPES, TEXT_ESCAPES
from engine.model.errors import FileError, Place
from engine.model.source import decode, stated_encoding

Element: TypeAlias = etree._Element
Tree: TypeAlias = "etree._ElementTree"

_OWN_DTD = re.compile(
    r"""(?:[\s\ufeff]|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE(?:[^>\["']|"[^"]*"|'[^']*')*+\[""", re.DOTALL
).match
_NO_ENTITIES = "The XML relies on a DTD, which is never read. Write out its entities, and remove the DOCTYPE."

Scope: TypeAlias = dict[str | None, str]  # the namespace of each prefix

# Markup, and the characters that follow it.
_PIECE = re.compile(
    r"""(<!--.*?-->|<\?.*?\?>|<(?:[^>"']+|"[^"]*"|'[^']*')*+>)((?:[^<]+|<!\[CDATA\[.*?\]\]>)*+)""", re.DOTALL
)
_TAG_NAME = re.compile(r"<[^\s/>]+")
_ATTRIBUTE = re.compile(r"""(\s+)([^\s=]+)(\s*=\s*)("[^"]*"|'[^']*')""")
_OUTERMOST: Scope = {None: "", "xml": "http://www.w3.org/XML/1998/namespace"}
_QUOTES = {'"': "&quot;", "'": "&apos;"}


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
    """The tree of a text. Raises FileError."""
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
    """A tag or an attribute's name without the `{namespace}` that lxml puts before it."""
    return name.rpartition("}")[2]


def child_elements(element: Element) -> list[Element]:
    return list(element.iterchildren("*"))


def inner_text(element: Element) -> str:
    return str(element.xpath("string()")) if len(element) else element.text or ""


def is_element(node: object) -> TypeGuard[Element]:
    """Whether it is a true element. lxml counts comments and processing instructions as elements too."""
    return isinstance(node, etree._Element) and isinstance(node.tag, str)


@dataclass(slots=True)
class _Spelling:
    """How a node stood in the text. `was` is the node as it was then."""

    was: Element
    start: str
    text: str = ""
    end: str = ""  # empty for <a/>
    tail: str = ""


class OriginalText:
    """The text that a tree came from. Make it before the tree changes."""

    def __init__(self, text: str, tree: Tree, encoding: str) -> None:
        self._text = text
        self._encoding = encoding
        self._root = tree.getroot()
        self._nodes = list(self._root.iter())

    def rewritten(self) -> str:
        prolog, spellings = self._layout
        return prolog + "".join(self._pieces(self._root, _OUTERMOST)) + spellings[self._root].tail

    @cached_property
    def _line_end(self) -> str:
        return "\r\n" if "\r\n" in self._text else "\n"

    @cached_property
    def _layout(self) -> tuple[str, dict[Element, _Spelling]]:
        """What precedes the root element, and the spelling of each node. The root's tail is all that follows it."""
        start = next(each.start() for each in _PIECE.finditer(self._text) if each[1][1] not in "?!")
        nodes = zip(self._nodes, parse(self._text).getroot().iter(), strict=True)
        spellings: dict[Element, _Spelling] = {}
        unclosed: list[_Spelling] = []
        for piece in _PIECE.finditer(self._text, start):
            markup, characters = piece.groups()
            if markup[1] == "/":
                spelling = unclosed.pop()
                spelling.end = markup
            else:
                node, was = next(nodes)
                spelling = spellings[node] = _Spelling(was, markup)
                if markup[1] not in "?!" and not markup.endswith("/>"):
                    spelling.text = characters
                    unclosed.append(spelling)
                    continue
            if not unclosed:
                spelling.tail = self._text[piece.end(1) :]
                break
            spelling.tail = characters
        return self._text[:start], spellings

    def _pieces(self, node: Element, outer: Scope) -> Iterator[str]:
        """The node, without its tail."""
        spellings = self._layout[1]
        old = spellings.get(node)
        if not isinstance(node.tag, str):  # a comment or a processing instruction
            is_same = old and old.was.text == node.text
            yield old.start if old and is_same else etree.tostring(node, encoding="unicode", with_tail=False)
            return
        if old and (old.was.tag, old.was.prefix) != (node.tag, node.prefix):
            old = None
        name = ":".join(filter(None, (node.prefix, etree.QName(node).localname)))
        scope = _scope_of(node)
        start = old.start if old else f"<{name}/>"
        if not (old and old.was.items() == node.items() and _scopes(old.was) == (outer, scope)):
            start = self._start_tag(start, node, old, outer)
        if start.endswith("/>") and not node.text and not len(node):
            yield start
            return
        yield start[:-2].rstrip() + ">" if start.endswith("/>") else start
        yield old.text if old and old.was.text == node.text else self._characters(node.text)
        for child in node:
            yield from self._pieces(child, scope)
            kept = spellings.get(child)
            yield kept.tail if kept and kept.was.tail == child.tail else self._characters(child.tail)
        yield (old and old.end) or f"</{name}>"

    def _start_tag(self, spelled: str, node: Element, old: _Spelling | None, outer: Scope) -> str:
        """Changes, drops and adds attributes, and leaves the others as they are."""
        scope = _scope_of(node)
        wanted = _attributes(node)
        former = _attributes(old.was) if old else {}
        written = set()

        def kept(found: re.Match[str]) -> str:
            space, name, equals, value = found.groups()
            written.add(name)
            if name not in wanted:
                return ""
            return (
                found[0]
                if wanted[name] == former[name]
                else space + name + equals + self._quoted(wanted[name], value[0])
            )

        tag = _ATTRIBUTE.sub(kept, spelled)
        inherited = {_declaration(prefix) for prefix in scope if outer.get(prefix) == scope[prefix]}
        added = [f" {name}={self._quoted(value)}" for name, value in wanted.items() if name not in written | inherited]
        end = max(each.end() for each in (*_TAG_NAME.finditer(tag), *_ATTRIBUTE.finditer(tag)))
        return tag[:end] + "".join(added) + tag[end:]

    def _characters(self, text: str | None) -> str:
        return self._encodable((text or "").translate(TEXT_ESCAPES).replace("\n", self._line_end))

    def _quoted(self, value: str, quote: str = '"') -> str:
        return quote + self._encodable(value.translate(ATTRIBUTE_ESCAPES).replace(quote, _QUOTES[quote])) + quote

    def _encodable(self, text: str) -> str:
        return text.encode(self._encoding, "xmlcharrefreplace").decode(self._encoding)


def _scope_of(element: Element | None) -> Scope:
    if element is None:
        return _OUTERMOST
    scope = _OUTERMOST | element.nsmap
    return scope if element.tag[0] == "{" else scope | {None: ""}


def _scopes(element: Element) -> tuple[Scope, Scope]:
    return _scope_of(element.getparent()), _scope_of(element)


def _declaration(prefix: str | None) -> str:
    return f"xmlns:{prefix}" if prefix else "xmlns"


def _attributes(element: Element) -> dict[str, str]:
    """Every namespace in scope and every attribute, by the name that it is written with."""
    found = {_declaration(prefix): namespace for prefix, namespace in _scope_of(element).items()}
    return found | {
        str(element.xpath("name(@*[$at])", at=at)): str(each) for at, each in enumerate(element.values(), 1)
    }
