"""BRL's elements: their names, which of them real files confirm, and those of versions and constants."""

from __future__ import annotations

import base64
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from engine.formats.markup.notes import is_note
from engine.formats.markup.tree import Element, ElementError, parse_xml
from engine.formats.markup.values import element_name, read_value, value_text
from engine.formats.markup.writing import ExportError, Markup, NewElement
from engine.model import types
from engine.model.documents import VERSION_NUMBER, Details
from engine.model.errors import FileError
from engine.model.syntax import Binary, BinaryOperator, Literal, Node
from engine.model.types import Primitive

BRL = "http://schemas.microsoft.com/businessruleslanguage/2002"
LINK = "vocabularylink"
DEEPEST = 64  # conditions and values within each other; each takes up to three levels of XML

COMPARISONS: dict[str, BinaryOperator] = {
    "equal": "==",
    "not equal": "!=",
    "greater than": ">",
    "greater than or equal to": ">=",
    "less than": "<",
    "less than or equal to": "<=",
}
ARITHMETIC: dict[str, BinaryOperator] = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "remainder": "%"}
SIDES = ("lhs", "rhs")

# Every version has an author and a date. Fixed ones keep an export the same from day to day.
_UNSIGNED = {"modifiedby": "", "date": "2000-01-01T00:00:00.0000000Z"}
_EARLIER = "earlier version"

# The records of a serialised .NET object.
_HEADER = b"\x00" + struct.pack("<4i", 1, -1, 1, 0)
_STRING, _LIBRARY, _END = b"\x06\x01\0\0\0", b"\x0c\x02\0\0\0", b"\x0b"
_CLASS, _SYSTEM_CLASS = b"\x05\x01\0\0\0", b"\x04\x01\0\0\0"
_ONE_NUMBER = b"\x01\0\0\0\x07value__\x00"
_LIBRARY_ID = _LIBRARY[1:]
# The format's code for each whole-number type, and its layout.
_NUMBERS = {
    types.BYTE: (2, "<B"),
    types.SHORT: (7, "<h"),
    types.INT: (8, "<i"),
    types.LONG: (9, "<q"),
    types.SBYTE: (10, "<b"),
    types.USHORT: (14, "<H"),
    types.UINT: (15, "<I"),
    types.ULONG: (16, "<Q"),
}

COLUMN_WRITE = "column write"

TYPES: dict[str, Primitive] = {
    "boolean": types.BOOL,
    **{each.name: each for each in types.INTEGER_RANGES if isinstance(each, Primitive)},
    **{each.name: each for each in (types.FLOAT, types.DOUBLE, types.DECIMAL, types.CHAR, types.STRING)},
    "datetime": types.DATETIME,
    "timespan": types.TIMESPAN,
}

_PREDICATE_IDS = {
    "equal": "05703dd9-1111-40b8-890d-ad7bfc45a925",
    "not equal": "c22af575-9920-417c-a545-67fa0ece9832",
    "greater than": "b276a0f4-12d9-4380-b242-135bbfc5e287",
    "greater than or equal to": "4ac045f2-f5ad-42cf-8e20-76d3f7f683f1",
    "less than": "1c177bf4-a970-4669-a768-a74d33af190d",
    "less than or equal to": "d4eb2deb-06d3-42c4-af49-ceb21331b1cc",
    "exists": "970c3ffe-de9e-4523-82b8-974a3c1eb686",
    "match": "949cabdb-16a5-42cf-a80d-e45fec6d0a62",
}
_FUNCTION_IDS = {
    "add": "e49242c4-4f9c-42a5-b382-6c510652a75e",
    "assert": "8a871580-7fd0-4910-9fbf-46f702a3f384",
    "retract": "d6515f3c-d7e6-4c24-80a9-d072fdeb2de5",
    "update": "57517cc6-6bb7-46eb-99eb-a1fdddd5d2f6",
    "createobject": "71badb60-b7db-4e54-baf3-9cff27c316ee",
}
# Each spelling that real files show, with its link into Microsoft's own vocabularies if it has one.
CONFIRMED: Mapping[str, str] = {
    **{name: f"3f0e9bcc-6212-4e6a-853c-e517f157a626 {each}" for name, each in _PREDICATE_IDS.items()},
    **{name: f"aee857f2-09d5-4615-a96c-87041791ec42 {each}" for name, each in _FUNCTION_IDS.items()},
    **{f"{name} constant": "" for name in ("string", "int", "long", "decimal", "float", "boolean", "datetime")},
    **{f"{name} field": "" for name in ("string", "int", "long", "decimal", "float", "double", "boolean", "datetime")},
    "string fact": "",
}
# Spellings that no known file shows, as rules write them. They follow the shape of those above, and have no link.
INFERRED: Mapping[str, str] = {
    **{name: f"`{sign}`" for name, sign in ARITHMETIC.items() if name not in CONFIRMED},
    **{name: name.capitalize() for name in ("range", "before", "after", "between", "clear")},
    **dict.fromkeys(("halt", "halt true", "halt false"), "Halt"),
}
SHOWN = "spelling "  # starts the name of a detail that holds a further spelling, which the policy's own file showed
# The first word of each detail that stands for something in the XML.
_DETAILS = frozenset(
    {"modifiedby", "date", "earlier", "configuration", "binding", "element", "comment", "spelling", "link", "ref"}
    | {"alias", "schema", "server", "connection", "dataset"}
)

_NAMES = {type_: name for name, type_ in TYPES.items()} | {types.INTEGER: "long"}


class BuiltIn(NamedTuple):
    """An element that reads as a call, and the children that hold its arguments."""

    function: str
    holders: tuple[str, ...]


PREDICATES = {
    "exists": BuiltIn("Exists", ("object", "member")),
    "match": BuiltIn("Match", ("pattern", "input")),
    "range": BuiltIn("Range", ("testvalue", "rangelow", "rangehigh")),
    "before": BuiltIn("Before", ("time1", "time2")),
    "after": BuiltIn("After", ("time1", "time2")),
    "between": BuiltIn("Between", ("time1", "time2", "time3")),
}
CONTROLS = {
    "assert": BuiltIn("Assert", ("object",)),
    "retract": BuiltIn("Retract", ("object",)),
    "update": BuiltIn("Update", ("object",)),
    "clear": BuiltIn("Clear", ()),
}


def tag(name: str, /, *children: Markup, text: str | None = None, **attributes: str) -> NewElement:
    return NewElement(BRL, name, attributes, children, text or None)


def parts(element: Element) -> list[Element]:
    """The children that bear on an element's meaning."""
    return [each for each in element.children() if each.namespace == BRL and each.name != LINK]


def named(element: Element, name: str) -> list[Element]:
    return [each for each in parts(element) if each.name == name]


def text_in(element: Element, name: str) -> str:
    return next((each.text for each in named(element, name)), "")


def unknown_xml(element: Element, known: Sequence[str]) -> list[str]:
    """The XML of each child that has no meaning for us."""
    return [each.standalone() for each in element.children() if each.namespace != BRL or each.name not in known]


def truth(text: str) -> bool | None:
    return {"true": True, "1": True, "false": False, "0": False}.get(text.strip().lower())


def filled(details: Mapping[str, str]) -> Details:
    return tuple(each for each in details.items() if each[1])


def numbered(name: str, values: Iterable[str]) -> Details:
    """Details named `comment`, `comment 2` and so on."""
    return tuple((f"{name} {number}" if number > 1 else name, each) for number, each in enumerate(values, 1))


def listed(details: Details, name: str) -> list[str]:
    return [value for each, value in details if each.rstrip("0123456789").rstrip() == name]


def own_details(details: Details) -> Details:
    """The details that a BRL file has no place for."""
    return tuple(each for each in details if each[0].partition(" ")[0] not in _DETAILS)


def carried_xml(details: Details, name: str) -> list[str]:
    """The XML that details of this name hold."""
    return [well_formed(each) for each in listed(details, name)]


def well_formed(xml: str) -> str:
    try:
        parse_xml(f"<_>{xml}</_>").children()
    except FileError:
        advice = "Put back what the file had, or remove it."
        raise ExportError(f"This is not well-formed XML: {xml[:60]}. {advice}") from None
    return xml


def comments_within(element: Element) -> list[str]:
    """The author's comments at any depth, in order."""
    found, pending = [], [element] if "<!--" in element.source else []
    while pending:
        current = pending.pop()
        found += [(start, text) for text, start, _ in current.comments() if not is_note(text)]
        pending += current.children()
    return [text for _, text in sorted(found)]


def is_quotient(node: Node) -> bool:
    return isinstance(node, Binary) and node.operator == "/"


def halt_spelling(clears: bool | None) -> str:
    return "halt" if clears is None else f"halt {str(clears).lower()}"


class VersionInfo(NamedTuple):
    """What the `version` elements of a policy or a vocabulary say. The last one counts."""

    number: str = ""
    description: str = ""
    details: Details = ()


def read_version(owner: Element) -> VersionInfo:
    elements = named(owner, "version")
    if not elements:
        return VersionInfo()
    *earlier, last = elements
    found = last.attributes
    details = tuple((name, found[name]) for name, usual in _UNSIGNED.items() if found.get(name, usual) != usual)
    details += numbered(_EARLIER, (each.standalone() for each in earlier))
    return VersionInfo(f"{found.get('major', '1')}.{found.get('minor', '0')}", found.get("description", ""), details)


def version_xml(number: str, description: str, details: Details) -> list[Markup]:
    found = VERSION_NUMBER.fullmatch(number)
    major, minor = found.groups("0") if found else ("1", "0")
    signature = {name: dict(details).get(name, usual) for name, usual in _UNSIGNED.items()}
    last = tag("version", major=major, minor=minor, description=description, **signature)
    return [*carried_xml(details, _EARLIER), last]


def type_spelling(type_: Primitive) -> str:
    return _NAMES.get(type_, type_.name)


def read_constant(name: str, text: str) -> Literal:
    """A typed element's value. A double gets no `written` digits, so that it is never taken for a decimal."""
    if name not in TYPES:
        raise ElementError
    if name == "boolean":
        text = str(truth(text))
    return Literal(TYPES[name], read_value(element_name(TYPES[name]), text).value)


def constant_xml(literal: Literal) -> NewElement:
    text = value_text(literal)
    is_real = isinstance(literal.value, float)
    return tag(type_spelling(literal.type), text=text.replace("Infinity", "INF") if is_real else text)


class EnumValue(NamedTuple):
    """An enum's value, which a constant holds as a serialised .NET object."""

    type: str
    assembly: str  # empty for a type of mscorlib
    number: Literal


def serialised(value: EnumValue | str) -> str:
    """An enum's value or a string as a .NET object (MS-NRBF), in base 64."""
    if isinstance(value, str):
        body = _STRING + _counted(value)
    else:
        code, layout = _NUMBERS[value.number.type]
        member = _counted(value.type) + _ONE_NUMBER + bytes([code])
        if value.assembly.partition(",")[0] in ("", "mscorlib"):
            body = _SYSTEM_CLASS + member
        else:
            body = _LIBRARY + _counted(value.assembly) + _CLASS + member + _LIBRARY_ID
        body += struct.pack(layout, value.number.value)
    return base64.b64encode(_HEADER + body + _END).decode()


def deserialised(text: str) -> EnumValue | str | None:
    """The value of such an object. None unless serialising it gives the same bytes."""
    text = "".join(text.split())
    try:
        value = _value(base64.b64decode(text)[len(_HEADER) : -len(_END)])
    except (ValueError, IndexError, StopIteration, struct.error):
        return None
    return value if serialised(value) == text else None


def _value(body: bytes) -> EnumValue | str:
    first, rest = _text(body[len(_STRING) :])
    if body.startswith(_STRING):
        return first
    assembly, (name, rest) = (first, _text(rest[len(_CLASS) :])) if body.startswith(_LIBRARY) else ("", (first, rest))
    type_, layout = next((each, layout) for each, (code, layout) in _NUMBERS.items() if code == rest[len(_ONE_NUMBER)])
    return EnumValue(name, assembly, Literal(type_, *struct.unpack(layout, rest[-struct.calcsize(layout) :])))


def _counted(text: str) -> bytes:
    """Text after its length, which is written seven bits to a byte."""
    data = text.encode("utf-8", "surrogatepass")
    size, prefix = len(data), bytearray()
    while size > 0x7F:
        prefix.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*prefix, size]) + data


def _text(data: bytes) -> tuple[str, bytes]:
    start = next(at for at, byte in enumerate(data[:5], 1) if byte < 0x80)
    end = start + sum((byte & 0x7F) << 7 * at for at, byte in enumerate(data[:start]))
    return data[start:end].decode(), data[end:]
