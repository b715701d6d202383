"""XML as a tree that knows where each element stands in the text.

A large file of rules repeats a few thousand tags hundreds of thousands of times. So expat reads each different tag
once, and elements with the same text share one `ElementShape`, which lets a reader interpret them once too.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any
from xml.parsers import expat

from engine.model.errors import FileError, Place

_MARKUP = re.compile(r"""/?([^\s/>]+)(?:[^>"']+|"[^"]*"|'[^']*')*+>""")
# These may hold a `<` of their own.
_ASIDES = {"!--": "-->", "![CDATA[": "]]>", "?": "?>"}
_DECLARATION = re.compile(r"\?xml\s")
_PREFIX_USE = re.compile(r"[<\s{]([\w.-]+):|<[^\W\d][\w.-]*[\s/>]")
_CUT_OFF = {
    expat.errors.codes[each] for each in (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)
}


class ElementError(Exception):
    """An element is not what we know by its name. The text, if any, tells the reader why."""


class _MalformedError(Exception):
    """The text is not well-formed. `_first_error` finds where."""


class _Kind(Enum):
    START = auto()
    END = auto()
    WHOLE = auto()  # an empty element, or an aside: a comment, CDATA or a processing instruction


@dataclass(slots=True, eq=False)
class Tag:
    """A `<` and all that follows it, up to the next tag."""

    kind: _Kind
    name: str  # with its prefix; empty for an aside
    size: int
    markup_size: int
    attributes: dict[str, str] = field(default_factory=dict)
    declarations: tuple[tuple[str, str], ...] = ()
    text: str = ""
    comment: str | None = None


@dataclass(slots=True, eq=False)
class ElementShape:
    """An element and the text that follows it, wherever they stand."""

    first: Tag
    parts: tuple[ElementShape, ...]
    last: Tag
    size: int


class NamespaceScope:
    """The namespace of each prefix. Equal declarations in one scope lead to the same object."""

    def __init__(self, text: str, namespaces: dict[str, str]) -> None:
        self.text = text
        self.namespaces = namespaces
        self.entered: dict[Tag, tuple[NamespaceScope, str, str]] = {}
        self._inner: dict[tuple[tuple[str, str], ...], NamespaceScope] = {(): self}

    def enter(self, tag: Tag) -> tuple[NamespaceScope, str, str]:
        """The scope inside the tag, and its namespace and local name."""
        inner = self._inner.get(tag.declarations)
        if inner is None:
            inner = self._inner[tag.declarations] = NamespaceScope(self.text, self.namespaces | dict(tag.declarations))
        prefix, _, name = tag.name.rpartition(":")
        if prefix not in inner.namespaces:
            raise _first_error(self.text)
        self.entered[tag] = inner, inner.namespaces[prefix], name
        return self.entered[tag]


class Element:
    """An element at one position of the text."""

    __slots__ = ("name", "namespace", "scope", "shape", "start")

    def __init__(self, shape: ElementShape, start: int, outer: NamespaceScope) -> None:
        self.shape = shape
        self.start = start
        self.scope, self.namespace, self.name = outer.entered.get(shape.first) or outer.enter(shape.first)

    @property
    def attributes(self) -> dict[str, str]:
        return self.shape.first.attributes

    @property
    def content_start(self) -> int:
        return self.start + self.shape.first.markup_size

    @property
    def content_end(self) -> int:
        return self.end if self.is_one_tag else self.start + self.shape.size - self.shape.last.size

    @property
    def end(self) -> int:
        return self.start + self.shape.size - self.shape.last.size + self.shape.last.markup_size

    @property
    def is_one_tag(self) -> bool:
        return self.shape.first is self.shape.last

    @property
    def indent(self) -> str:
        text, start = self.scope.text, self.start
        while start and text[start - 1] in " \t":
            start -= 1
        return text[start : self.start]

    @property
    def source(self) -> str:
        return self.scope.text[self.start : self.end]

    @property
    def text(self) -> str:
        """The characters that stand directly in the element."""
        return "" if self.is_one_tag else self.shape.first.text + "".join(each.last.text for each in self.shape.parts)

    def children(self) -> list[Element]:
        found = []
        start = self.start + self.shape.first.size
        for part in self.shape.parts:
            if part.first.name:
                found.append(Element(part, start, self.scope))
            start += part.size
        return found

    def comments(self) -> Iterator[tuple[str, int, int]]:
        """Each comment that stands directly in the element, with its start and end."""
        start = self.start + self.shape.first.size
        for part in self.shape.parts:
            if part.first.comment is not None:
                yield part.first.comment, start, start + part.first.markup_size
            start += part.size

    def standalone(self) -> str:
        """The element's text, declaring the namespaces that it takes from around it."""
        source, tag = self.source.replace("\r\n", "\n"), self.shape.first
        used = (set(_PREFIX_USE.findall(source)) & set(self.scope.namespaces)) - {"xml", *dict(tag.declarations)}
        added = "".join(declaration(prefix, self.scope.namespaces[prefix]) for prefix in sorted(used))
        return f"<{tag.name}{added}{source[len(tag.name) + 1 :]}"


class LineCounter:
    """Turns positions in a text into line numbers."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._counted = (0, 1)

    def line(self, position: int) -> int:
        # Items mostly come in order, so counting goes on from the last one.
        start, line = self._counted if self._counted[0] <= position else (0, 1)
        self._counted = position, line + self._text.count("\n", start, position)
        return self._counted[1]


def declaration(prefix: str, namespace: str) -> str:
    """The attribute that declares a namespace, after a space."""
    return f' xmlns{":" if prefix else ""}{prefix}="{html.escape(namespace)}"'


def parse_xml(text: str) -> Element:
    """The root element of a text. Raises FileError, without a file's name."""
    try:
        before, *pieces = text.split("<")
        if _DECLARATION.match(pieces[0]):
            before += f"<{pieces.pop(0)}"
        shapes = _shapes(iter(pieces))
        at = next(at for at, each in enumerate(shapes) if each.first.name)
        start = len(before) + sum(each.size for each in shapes[:at])
        root = Element(shapes[at], start, NamespaceScope(text, {"": "", "xml": "http://www.w3.org/XML/1998/namespace"}))
        expat.ParserCreate("utf-8").Parse(f"{text[:start]}<root/>{text[root.end :]}", True)
    except (_MalformedError, expat.ExpatError, IndexError, StopIteration, UnicodeError):
        raise _first_error(text) from None
    return root


class _Tags(dict[str, Tag]):
    """The tag that each piece starts. A piece is the text between one `<` and the next."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces

    def __missing__(self, piece: str) -> Tag:
        whole = _completed(piece, self._pieces)
        tag = self[whole] = _read_tag(whole)
        return tag


def _shapes(pieces: Iterator[str]) -> list[ElementShape]:
    shapes: dict[object, ElementShape] = {}
    start, end = _Kind.START, _Kind.END
    outer: list[list[Any]] = []
    parts: list[Any] = []
    for tag in map(_Tags(pieces).__getitem__, pieces):
        if tag.kind is start:
            outer.append(parts)
            parts = [tag]
            continue
        if tag.kind is end:
            key: object = (tag, *parts)
            shape = shapes.get(key)
            if shape is None:
                shape = shapes[key] = _closed(parts, tag, bool(outer))
            parts = outer.pop()
        else:
            shape = shapes.get(tag) or shapes.setdefault(tag, ElementShape(tag, (), tag, tag.size))
        parts.append(shape)
    if outer:
        raise _MalformedError
    return parts


def _closed(parts: list[Any], last: Tag, is_open: bool) -> ElementShape:
    if not is_open or parts[0].name != last.name:
        raise _MalformedError
    size = last.size
    for each in parts:
        size += each.size
    return ElementShape(parts[0], tuple(parts[1:]), last, size)


def _completed(piece: str, pieces: Iterator[str]) -> str:
    for opening, closing in _ASIDES.items():
        if piece.startswith(opening):
            joined, latest = [piece], piece[len(opening) :]
            while closing not in latest:
                joined.append(latest := next(pieces))
            return "<".join(joined)
    return piece


def _read_tag(piece: str) -> Tag:
    size = len(piece) + 1
    for opening, closing in _ASIDES.items():
        if piece.startswith(opening):
            tag = Tag(_Kind.WHOLE, "", size, piece.index(closing, len(opening)) + len(closing) + 1)
            return _filled(tag, f"<_><{piece}</_>")
    markup = _MARKUP.match(piece)
    if markup is None:
        raise _MalformedError
    name = markup[1]
    if piece[0] == "/":
        return _filled(Tag(_Kind.END, name, size, markup.end() + 1), f"<_><{name}><{piece}</_>")
    if markup[0].endswith("/>"):
        return _filled(Tag(_Kind.WHOLE, name, size, markup.end() + 1), f"<_><{piece}</_>")
    return _filled(Tag(_Kind.START, name, size, markup.end() + 1), f"<{piece}</{name}>")


def _filled(tag: Tag, document: str) -> Tag:
    """Has expat check and decode a tag, given as a document of its own."""
    attributes: dict[str, str] = {}
    texts: list[str] = []
    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler = lambda _, found: attributes.update(found)
    parser.CharacterDataHandler = texts.append
    parser.CommentHandler = lambda comment: setattr(tag, "comment", comment)
    parser.Parse(document, True)
    tag.text = "".join(texts)
    for name, value in attributes.items():
        if name == "xmlns" or name.startswith("xmlns:"):
            tag.declarations += ((name[len("xmlns:") :], value),)
        else:
            tag.attributes[name] = value
    return tag


def _first_error(text: str) -> FileError:
    """The first error of malformed XML, found by giving expat the whole text."""

    def refuse_doctype(*_: object) -> None:
        message = "The file has a DOCTYPE, which could bring in other files. Rules need none, so remove it."
        raise FileError(message, Place(line=parser.CurrentLineNumber))

    # Expat checks prefixes only if it is given a separator, which no namespace may hold.
    parser = expat.ParserCreate("utf-8", namespace_separator="\x01")
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(text.encode("utf-8", "surrogatepass"), True)
    except FileError as error:
        return error
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code).replace("not well-formed (invalid token)", "this character is misplaced")
        message = "The file is cut off: it ends in the middle of its XML." if error.code in _CUT_OFF else None
        return FileError(message or f"The XML is malformed: {cause}.", Place("", error.lineno, error.offset + 1))
    return FileError("The XML is malformed.")


def only(elements: Sequence[Element]) -> Element:
    """The one element of a list. Raises ElementError if there are more or none."""
    if len(elements) != 1:
        raise ElementError
    return elements[0]
