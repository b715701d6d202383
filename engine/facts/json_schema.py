"""Fact types from a JSON Schema."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from engine.facts.json_reading import parse_json
from engine.facts.schema_shapes import Node, Shape, Shapes
from engine.facts.whole_files import file_bytes
from engine.library.names import find_type
from engine.model import types
from engine.model.diagnostics import Place
from engine.model.errors import FileError
from engine.model.types import (
    NO_DEFAULT,
    UNKNOWN,
    EnumType,
    FactMember,
    FactType,
    ListType,
    MapType,
    Nullable,
    Schema,
    Type,
    or_null,
)

_OPENINGS = {"type", "properties", "$ref", "allOf", "anyOf", "oneOf", "$schema", "$defs", "title"}
_NUMBER_FORMATS: dict[str, Type] = {
    **dict.fromkeys(("int8", "sbyte"), types.SBYTE),
    **dict.fromkeys(("uint8", "byte"), types.BYTE),
    "int16": types.SHORT,
    "uint16": types.USHORT,
    "int32": types.INT,
    "uint32": types.UINT,
    "int64": types.LONG,
    "uint64": types.ULONG,
    **dict.fromkeys(("float", "single"), types.FLOAT),
    "double": types.DOUBLE,
    "decimal": types.DECIMAL,
}
_TEXT_FORMATS: dict[str, Type] = {
    **dict.fromkeys(("date", "date-time"), types.DATETIME),
    **dict.fromkeys(("duration", "time-span", "timespan"), types.TIMESPAN),
    "char": types.CHAR,
}


def read_schema(source: str | os.PathLike[str] | dict[str, Any]) -> Schema:
    """Reads a schema from its file, or one that is already parsed. It may refer to files beside it, never to a URL."""
    file = "" if isinstance(source, dict) else os.fspath(source)
    try:
        document = source if isinstance(source, dict) else parse_json(file_bytes(file), file)
        return _Reader(Shapes(document, file)).schema()
    except RecursionError:
        raise FileError("The schema's types are nested too deeply.", Place(file)) from None


# These would pass for a list, a map or a date, and give other results than .NET's. Rules may not use such a member.
_UNSUPPORTED = frozenset({"DateTimeOffset", "HashSet", "ISet", "SortedDictionary", "SortedList", "SortedSet", "Stack"})


class _ClrName(NamedTuple):
    """A .NET type's name, less its assembly. An array is "[]", with the type of its items as the argument."""

    name: str
    arguments: tuple[_ClrName, ...] = ()

    @classmethod
    def parse(cls, text: str) -> _ClrName:
        text = _outer_parts(text)[0]
        if text.endswith("[]"):
            return cls("[]", (cls.parse(text[:-2]),))
        if generic := re.fullmatch(r"([^\[<`]+)(?:`\d+)?[\[<](.+)[\]>]", text):
            arguments = (each[1:-1] if each.startswith("[") else each for each in _outer_parts(generic[2]))
            return cls(generic[1], tuple(map(cls.parse, arguments)))
        return cls(text)

    @property
    def short(self) -> str:
        return re.split(r"[.+]", self.name)[-1]


def _outer_parts(text: str) -> list[str]:
    """Splits at the commas that are outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "[<") - (character in "]>")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [each.strip() for each in parts]


class _Reader:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._facts: dict[tuple[str, ...], FactType] = {}
        self._namesakes: dict[str, list[tuple[Shape, FactType]]] = {}
        self._enums: dict[tuple[str, tuple[str, ...]], EnumType] = {}
        self._named: dict[str, FactType | EnumType] = {}
        self._unfilled: list[tuple[Shape, FactType]] = []
        self._open_collections: set[str] = set()
        self._described = {_ClrName.parse(clr).name: node for clr, node in reversed([*_clr_types(shapes.root)])}

    def schema(self) -> Schema:
        top = self._shapes.root
        shape = self._shapes.of(top)
        if shape.kinds - {"object"} or not isinstance(top.value, dict):
            raise self._shapes.refusal(top.path, 'it must describe one set of facts, with "type": "object".')
        if top.value and not top.value.keys() & _OPENINGS:
            raise self._shapes.refusal(top.path, 'there is no "type" or "properties". Are these facts, not a schema?')
        root = self._fact(shape, "Facts")
        self._fill_facts()
        for name, node in (top.children("definitions") | top.children("$defs")).items():
            self._type(self._shapes.of(node), name)
        self._fill_facts()
        return Schema(root, tuple(self._named.values()))

    def _fill_facts(self) -> None:
        while self._unfilled:
            shape, fact = self._unfilled.pop(0)
            fact.members = {
                name: self._member(name, node, name in shape.required) for name, node in shape.properties.items()
            }

    def _member(self, name: str, node: Node, is_required: bool) -> FactMember:
        shape = self._shapes.of(node)
        type_ = self._type(shape, name)
        default = shape.keywords.get("default", NO_DEFAULT)
        choices = tuple(each for each in shape.keywords.get("enum", ()) if isinstance(each, str))
        member = partial(FactMember, name, default=default, choices=choices)
        if shape.accepts_null or default is None or isinstance(type_, Nullable):
            return member(or_null(type_), accepts_null=True, is_optional=True)
        is_free, is_omissible = not shape.kinds and not shape.sources, not is_required and default is NO_DEFAULT
        return member(type_, accepts_null=is_free, is_omissible=is_omissible)

    def _type(self, shape: Shape, label: str, clr: _ClrName | None = None) -> Type:
        """`label` names a type that has no name. `clr` is what the list or map around it says of its type."""
        clr = _ClrName.parse(shape.clr) if shape.clr else clr
        if shape.sources:
            return self._fact(shape, label)
        if clr and (known := self._clr_type(clr, shape, label)):
            return known
        if "enum" in shape.keywords and shape.kinds == {"string"} and (clr or "title" in shape.keywords):
            return self._enum(shape, shape.clr or (clr.name if clr else ""))
        if shape.kinds <= {"array"} and (shape.kinds or "items" in shape.parts):
            return ListType(self._part(shape, "items", label))
        if shape.kinds <= {"object"} and "additionalProperties" in shape.parts:
            return MapType(types.STRING, self._part(shape, "additionalProperties", label))
        if shape.kinds == {"object"}:
            return self._fact(shape, label)
        return _scalar(shape.kinds, shape.keywords.get("format", "").lower())

    def _clr_type(self, clr: _ClrName, shape: Shape, label: str) -> Type | None:
        if clr.short in _UNSUPPORTED or shape.clr.partition(", ")[0].endswith(",]"):
            return types.LibraryType(clr.short if clr.short in _UNSUPPORTED else "array of several dimensions", "")
        if not clr.arguments:
            described = self._described.get(clr.name)
            if described and "enum" not in shape.keywords:
                return self._type(self._shapes.of(described), label)
            return find_type(clr.name)
        *first, last = clr.arguments
        part = "additionalProperties" if first else "items"
        arguments = (*(self._type(Shape(""), label, each) for each in first), self._part(shape, part, label, last))
        if clr.short == "Nullable":
            return or_null(self._enum(shape, last.name) if "enum" in shape.keywords else arguments[0])
        return ListType(arguments[0], is_array=True) if clr.name == "[]" else find_type(clr.name, arguments)

    def _part(self, whole: Shape, keyword: str, label: str, clr: _ClrName | None = None) -> Type:
        """The type of a list's items or of a map's values."""
        if keyword not in whole.parts:
            return self._type(Shape(""), label, clr)
        shape = self._shapes.of(whole.parts[keyword])
        if shape.path in self._open_collections:  # a list of such lists, without end
            return UNKNOWN
        self._open_collections.add(shape.path)
        type_ = self._type(shape, f"{label} item", clr)
        self._open_collections.remove(shape.path)
        return or_null(type_) if shape.accepts_null else type_

    def _fact(self, shape: Shape, label: str) -> FactType:
        identity = shape.sources or (shape.path,)
        if identity in self._facts:
            return self._facts[identity]
        key = _ClrName.parse(shape.clr).name or shape.name
        namesakes = self._namesakes.setdefault(key, []) if key else []
        fact = next((fact for other, fact in namesakes if self._shapes.are_alike(shape, other, set())), None)
        if fact is None:
            fact = FactType(_type_name(shape, shape.clr) or label, shape.clr, is_open=not shape.properties)
            fact.base = self._fact(shape.base, label) if shape.base else None
            namesakes.append((shape, fact))
            self._unfilled.append((shape, fact))
            if key:
                self._named.setdefault(key, fact)
        self._facts[identity] = fact
        return fact

    def _enum(self, shape: Shape, clr: str) -> EnumType:
        names = tuple(dict.fromkeys(each for each in shape.keywords["enum"] if each is not None))
        if not names or not all(isinstance(each, str) for each in names):
            raise self._shapes.refusal(shape.path, '"enum" must list names, such as ["Basic", "Gold"].')
        key = _ClrName.parse(clr).name or shape.name
        if (key, names) not in self._enums:
            enum = EnumType(_type_name(shape, clr), clr, {name: number for number, name in enumerate(names)})
            self._enums[key, names] = enum
            self._named.setdefault(key, enum)
        return self._enums[key, names]


def _type_name(shape: Shape, clr: str) -> str:
    """A title may be a phrase for people, where rules need the name of the .NET type."""
    return shape.name if shape.name.isidentifier() or not clr else _ClrName.parse(clr).short


def _scalar(kinds: frozenset[str], format_: str) -> Type:
    # A double's NaN and infinities are texts, so its schema may allow both kinds.
    if format_ in _NUMBER_FORMATS and kinds - {"string"} <= {"integer", "number"} and kinds != {"string"}:
        return _NUMBER_FORMATS[format_]
    if kinds == {"string"} or (not kinds and format_ in _TEXT_FORMATS):
        return _TEXT_FORMATS.get(format_, types.STRING)
    if kinds and kinds <= {"integer", "number"}:
        return types.DECIMAL if "number" in kinds else types.INTEGER
    return types.BOOL if kinds == {"boolean"} else UNKNOWN


def _clr_types(node: Node) -> Iterator[tuple[str, Node]]:
    """The parts that describe a .NET class or enum in full, for other parts that give only its name."""
    value = node.value
    if isinstance(value, dict):
        clr = value.get("x-clr-type")
        if isinstance(clr, str) and (value.get("properties") or "enum" in value):
            yield clr, node
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _clr_types(node.child(key))
