"""Reads fact types from a JSON Schema."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from engine.facts.input_files import file_bytes
from engine.facts.json_codec import parse_json
from engine.library.clr_types import clr_name, find_type, short_name
from engine.model import types
from engine.model.errors import FileError, Place
from engine.model.syntax import ARRAY, TypeName
from engine.model.types import EnumType, FactMember, FactType, ListType, MapType, Nullable, Schema, Type, or_null

_JSON_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_KEYWORD_KINDS: dict[str, tuple[type, str]] = {
    **dict.fromkeys(("$ref", "title", "format", "x-clr-type"), (str, "text")),
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "enum"), (list, "an array")),
    **dict.fromkeys(("properties", "$defs", "definitions", "dependentSchemas", "dependencies"), (dict, "an object")),
}
_TYPE_KEYWORDS = {"type", "properties", "items", "enum", "const", "$ref", "allOf", "anyOf", "oneOf"}
_TYPE_OF_CONSTANT = {str: "string", bool: "boolean", int: "integer", dict: "object", list: "array", type(None): "null"}
_ROOT_KEYWORDS = {"type", "properties", "$ref", "allOf", "anyOf", "oneOf", "$schema", "$defs", "title"}
# A number's format is the name of its .NET type, such as int32 or single, or one of OpenAPI's.
_NUMBER_FORMATS: dict[str, Type] = {
    **{clr_name(each).name.removeprefix("System.").lower(): each for each in (*types.INTEGER_RANGES, *types.FRACTIONS)},
    "int8": types.SBYTE,
    "uint8": types.BYTE,
    "float": types.FLOAT,
}
_TEXT_FORMATS: dict[str, Type] = {
    **dict.fromkeys(("date", "date-time"), types.DATETIME),
    **dict.fromkeys(("duration", "time-span", "timespan"), types.TIMESPAN),
    "char": types.CHAR,
}


class _Node(NamedTuple):
    """A part of the schema, and the JSON Pointer that leads to it, after the name of its file if that is another."""

    value: Any
    path: str

    def child(self, key: str | int) -> _Node:
        return _Node(self.value[key], f"{self.path}/{str(key).replace('~', '~0').replace('/', '~1')}")

    def children(self, keyword: str) -> dict[Any, _Node]:
        if keyword not in self.value:
            return {}
        holder = self.child(keyword)
        keys = holder.value if isinstance(holder.value, dict) else range(len(holder.value))
        return {key: holder.child(key) for key in keys}


@dataclass(slots=True)
class _FlatSchema:
    """All that a schema says of one value's type."""

    path: str
    kinds: frozenset[str] = frozenset()  # JSON types, less "null"
    accepts_null: bool = False
    keywords: dict[str, Any] = field(default_factory=dict)  # title, format, x-clr-type, enum, default
    parts: dict[str, _Node] = field(default_factory=dict)  # items, additionalProperties
    properties: dict[str, _Node] = field(default_factory=dict)
    sources: tuple[str, ...] = ()  # where the properties are listed, which tells one object type from another
    required: frozenset[str] = frozenset()
    definition: str = ""  # its name under $defs
    base: _FlatSchema | None = None

    @property
    def clr(self) -> str:
        return str(self.keywords.get("x-clr-type", ""))

    @property
    def name(self) -> str:
        return str(self.keywords.get("title", self.definition))

    def add(self, other: _FlatSchema) -> None:
        """Takes in what another part says. A later part overrides an earlier one."""
        self.accepts_null = other.accepts_null or (self.accepts_null and not other.kinds)
        self.kinds = other.kinds or self.kinds
        self.keywords |= other.keywords
        self.parts |= other.parts
        self.properties |= other.properties
        self.required |= other.required
        self.sources = tuple(dict.fromkeys(self.sources + other.sources))


class _Flattener:
    """Resolves `$ref`, `allOf` and alternatives, so that each value of a schema has one description."""

    def __init__(self, document: Any, file: str) -> None:
        self.root = _Node(document, "#")
        self._file = file
        self._known: dict[str, _FlatSchema | None] = {}
        self._roots = {"": self.root}  # by the file's path from the first one's folder
        self._alternatives: dict[str, list[_Node]] = {}  # for a property that several of them describe

    def error(self, path: str, cause: str) -> FileError:
        return FileError(f"In the schema at {path}: {cause}", Place(self._file))

    def of(self, node: _Node) -> _FlatSchema:
        if node.path not in self._known:
            self._known[node.path] = None
            self._known[node.path] = self._flattened(node)
        shape = self._known[node.path]
        if shape is None:
            raise self.error(node.path, '"$ref" leads back here without ever giving a type.')
        return shape

    def are_alike(self, one: _FlatSchema, other: _FlatSchema, assumed: set[tuple[str, str]]) -> bool:
        """Whether two objects, or two lists, hold the same. `assumed` ends the comparison of recursive types."""
        if (one.path, other.path) in assumed:
            return True
        assumed.add((one.path, other.path))
        for ours, theirs in ((one.properties, other.properties), (one.parts, other.parts)):
            if ours.keys() != theirs.keys():
                return False
            for name in ours:
                left, right = self.of(ours[name]), self.of(theirs[name])
                if _traits(left) != _traits(right) or not self.are_alike(left, right, assumed):
                    return False
        return True

    def _flattened(self, node: _Node) -> _FlatSchema:
        if node.path in self._alternatives:
            return self._either(node.path, [*map(self.of, self._alternatives[node.path])])
        if isinstance(node.value, bool):
            return _FlatSchema(node.path)
        own = self._stated(node)
        included = [self.of(each) for each in node.children("allOf").values()]
        if "$ref" in node.value:
            included.insert(0, self.of(self._target(node)))
        alternatives = [*node.children("anyOf").values(), *node.children("oneOf").values()]
        conditional = [node.child(each) for each in ("then", "else", "if") if each in node.value]
        dependents = (*node.children("dependentSchemas").values(), *node.children("dependencies").values())
        conditional += (each for each in dependents if isinstance(each.value, dict))
        if own.sources or any(each.sources for each in included):
            conditional += alternatives
        elif alternatives:
            included.append(self._either(node.path, [*map(self.of, alternatives)]))
        branches = [self._branch(each, {node.path}) for each in conditional]

        shape = _FlatSchema(node.path, definition=own.definition)
        for each in (*included, own):
            shape.add(each)
        self._add_possible(shape, branches)
        named = next((each for each in included if each.sources or "enum" in each.keywords), None)
        if named and named.sources == shape.sources:
            # Another name for that very type: a title here labels the member, not the type.
            shape.definition, shape.base = named.definition or own.definition, named.base
            if named.name and not (own.definition and own.name != own.definition):
                shape.keywords.pop("title", None)
                shape.keywords |= {key: value for key, value in named.keywords.items() if key == "title"}
        elif named and (named.name or named.clr):
            shape.base = named
            for key in {"title", "x-clr-type"} - own.keywords.keys():
                if shape.keywords.get(key) == named.keywords.get(key):
                    shape.keywords.pop(key, None)
        return shape

    def _branch(self, node: _Node, seen: set[str]) -> _FlatSchema:
        """The properties that a branch adds. It may extend the very type that lists it, as a Cat does a Pet."""
        shape = _FlatSchema(node.path)
        if isinstance(node.value, bool) or node.path in seen:
            return shape
        seen.add(node.path)
        own = self._stated(node)
        parts = [*node.children("allOf").values(), *([self._target(node)] if "$ref" in node.value else [])]
        for each in (*(self._branch(part, seen) for part in parts), own):
            shape.add(each)
        inner = [each for key in ("anyOf", "oneOf") for each in node.children(key).values()]
        inner += (node.child(each) for each in ("then", "else", "if") if each in node.value)
        self._add_possible(shape, [self._branch(each, seen) for each in inner])
        return shape

    def _either(self, path: str, alternatives: list[_FlatSchema]) -> _FlatSchema:
        """The schema of a choice: one beside null is that type, and several have what they agree on.

        Objects have the properties of all the alternatives.
        """
        others = [each for each in alternatives if each.kinds or each.sources or not each.accepts_null]
        shape = _FlatSchema(path)
        if len({each.sources or each.path for each in others}) == 1:
            shape.add(others[0])
            shape.definition, shape.base = others[0].definition, others[0].base
        elif others and all(each.kinds or each.sources for each in others):
            shape.kinds = frozenset(kind for each in others for kind in each.kinds or {"object"})
            said = (each for each in others[0].keywords.items() if each[0] != "default")
            shape.keywords = {key: one for key, one in said if all(each.keywords.get(key) == one for each in others)}
            if shape.kinds == {"object"}:
                self._add_possible(shape, others)
                shape.required = frozenset.intersection(*(each.required for each in others))
            for key in ("items", "additionalProperties") if len(shape.kinds) == 1 else ():
                if all(key in each.parts for each in others):
                    shape.parts[key] = self._one_of(f"{path}/{key}", [each.parts[key] for each in others])
        shape.accepts_null = any(each.accepts_null for each in alternatives)
        return shape

    def _add_possible(self, shape: _FlatSchema, branches: list[_FlatSchema]) -> None:
        """Adds the properties that only some values have. To one that all have, a branch can only add parts."""
        found: dict[str, list[_Node]] = {}
        for branch in branches:
            for name, node in branch.properties.items():
                found.setdefault(name, []).append(node)
        for name, nodes in found.items():
            if (own := shape.properties.get(name)) and self._has_type(own):
                nodes = [each for each in nodes if isinstance(each.value, dict) and "properties" in each.value]
                nodes = nodes and [own, *nodes]
            if nodes:
                shape.properties[name] = self._one_of(f"{shape.path}/properties/{name}", nodes)
                shape.sources = tuple(dict.fromkeys((*shape.sources, shape.path)))

    def _has_type(self, node: _Node) -> bool:
        return node.path in self._alternatives or (
            isinstance(node.value, dict) and bool(node.value.keys() & _TYPE_KEYWORDS)
        )

    def _one_of(self, path: str, nodes: list[_Node]) -> _Node:
        """A node for a choice of these. Only those with a type count: a branch often just limits a value."""
        distinct = [*{each.path: each for each in [*filter(self._has_type, nodes)] or nodes}.values()]
        if len(distinct) == 1:
            return distinct[0]
        path = f"{path} ({', '.join(each.path for each in distinct)})"
        self._alternatives[path] = distinct
        return _Node({}, path)

    def _stated(self, node: _Node) -> _FlatSchema:
        """What a part says itself, apart from the parts that it includes."""
        stated = node.value
        if not isinstance(stated, dict):
            raise self.error(node.path, 'expected an object, such as {"type": "number"}.')
        for keyword, (kind, wording) in _KEYWORD_KINDS.items():
            if keyword in stated and not isinstance(stated[keyword], kind):
                raise self.error(node.path, f'"{keyword}" must be {wording}.')
        keywords = {key: stated[key] for key in ("title", "format", "x-clr-type", "enum", "default") if key in stated}
        constants = [stated["const"]] if "const" in stated else stated.get("enum", [])
        kinds = stated.get("type", [_TYPE_OF_CONSTANT.get(type(each), "number") for each in constants])
        kinds = kinds if isinstance(kinds, list) else [kinds]
        for kind in kinds:
            if kind not in _JSON_TYPES:
                raise self.error(node.path, f'"{kind}" is not a JSON type. Use {", ".join(_JSON_TYPES)}.')
        holder, _, key = node.path.rpartition("/")
        file_name = key.removesuffix("#").partition(".")[0] if key.endswith("#") else ""
        return _FlatSchema(
            node.path,
            kinds=frozenset(kinds) - {"null"},
            accepts_null="null" in kinds or stated.get("nullable") is True,
            keywords=keywords,
            parts={key: node.child(key) for key in ("items", "additionalProperties") if type(stated.get(key)) is dict},
            properties=node.children("properties"),
            required=frozenset(map(str, required if isinstance(required := stated.get("required"), list) else ())),
            sources=(node.path,) if stated.get("properties") else (),
            definition=key if holder.endswith(("/$defs", "/definitions", "/components/schemas")) else file_name,
        )

    def _target(self, node: _Node) -> _Node:
        reference = node.value["$ref"]
        address, _, pointer = reference.partition("#")
        anchor, *keys = unquote(pointer).split("/")
        target = self._root_at(node, address)
        try:
            if anchor:
                target = {each.value.get("$anchor"): each for each in target.children("$defs").values()}[anchor]
            for key in keys:
                name = key.replace("~1", "/").replace("~0", "~")
                target = target.child(int(name) if isinstance(target.value, list) else name)
        except (LookupError, TypeError, ValueError, AttributeError):
            cause = f'"{reference}" points to nothing in {"that" if address else "this"} file.'
            raise self.error(node.path, cause) from None
        return target

    def _root_at(self, node: _Node, address: str) -> _Node:
        """The schema that an address names. Only its own folder is read: whoever chose it has seen no other."""
        own = node.path.partition("#")[0]
        by_id = {str(each.value.get("$id")): each for each in self._roots.values() if isinstance(each.value, dict)}
        if found := by_id.get(address) if address else self._roots[own]:
            return found
        first, relative = Path(self._file).resolve(), unquote(address)
        is_relative = self._file and not re.search(r"\A[/\\]|[:#\0]", relative)
        path = ((first.parent / (own or first.name)).parent / relative).resolve() if is_relative else None
        if path is None or not path.is_relative_to(first.parent):
            cause = f'"{address}" is outside the folder of this schema, and nothing is fetched.'
            raise self.error(node.path, f"{cause} Save a copy beside the schema, and refer to it by its name.")
        name = "" if path == first else path.relative_to(first.parent).as_posix()
        if name not in self._roots:
            if not path.is_file():
                raise self.error(node.path, f'"{address}" is not there. Put that file beside the schema.')
            self._roots[name] = _Node(parse_json(file_bytes(path), str(path)), f"{name}#")
        return self._roots[name]


def _traits(shape: _FlatSchema) -> tuple[Any, ...]:
    is_named = shape.sources or "enum" in shape.keywords
    keywords = {key: value for key, value in shape.keywords.items() if key != "title" or is_named}
    return shape.kinds, shape.accepts_null, keywords


def read_schema(source: str | os.PathLike[str] | dict[str, Any]) -> Schema:
    """Reads a schema from its file, or one that is already parsed. It may refer to files beside it, never to a URL."""
    file = "" if isinstance(source, dict) else os.fspath(source)
    try:
        document = source if isinstance(source, dict) else parse_json(file_bytes(file), file)
        return _Reader(_Flattener(document, file)).schema()
    except RecursionError:
        raise FileError("The schema's types are nested too deeply.", Place(file)) from None


# These would pass for a list, a map or a date, and give other results than .NET's. Rules may not use such a member.
_UNSUPPORTED = frozenset({"DateTimeOffset", "HashSet", "ISet", "SortedDictionary", "SortedList", "SortedSet", "Stack"})


def _parse_clr(text: str) -> TypeName:
    """A .NET type's name and arguments, without its assembly."""
    text = _outer_parts(text)[0]
    if text.endswith("[]"):
        return TypeName(ARRAY, (_parse_clr(text[:-2]),))
    if generic := re.fullmatch(r"([^\[<`]+)(?:`\d+)?[\[<](.+)[\]>]", text):
        arguments = (each[1:-1] if each.startswith("[") else each for each in _outer_parts(generic[2]))
        return TypeName(generic[1], tuple(map(_parse_clr, arguments)))
    return TypeName(text)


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
    def __init__(self, flattener: _Flattener) -> None:
        self._flattener = flattener
        self._facts: dict[tuple[str, ...], FactType] = {}
        self._namesakes: dict[str, list[tuple[_FlatSchema, FactType]]] = {}
        self._enums: dict[tuple[str, tuple[str, ...]], EnumType] = {}
        self._named: dict[str, FactType | EnumType] = {}
        self._unfilled: list[tuple[_FlatSchema, FactType]] = []
        self._open_collections: set[str] = set()
        self._described = {_parse_clr(clr).name: node for clr, node in reversed([*_clr_types(flattener.root)])}

    def schema(self) -> Schema:
        top = self._flattener.root
        shape = self._flattener.of(top)
        if shape.kinds - {"object"} or not isinstance(top.value, dict):
            raise self._flattener.error(top.path, 'it must describe one set of facts, with "type": "object".')
        if top.value and not top.value.keys() & _ROOT_KEYWORDS:
            raise self._flattener.error(top.path, 'there is no "type" or "properties". Are these facts, not a schema?')
        root = self._fact(shape, "Facts")
        self._fill_facts()
        for name, node in (top.children("definitions") | top.children("$defs")).items():
            self._type(self._flattener.of(node), name)
        self._fill_facts()
        return Schema(root, tuple(self._named.values()))

    def _fill_facts(self) -> None:
        while self._unfilled:
            shape, fact = self._unfilled.pop(0)
            fact.members = {
                name: self._member(name, node, name in shape.required) for name, node in shape.properties.items()
            }

    def _member(self, name: str, node: _Node, is_required: bool) -> FactMember:
        shape = self._flattener.of(node)
        type_ = self._type(shape, name)
        default = shape.keywords.get("default", types.NO_DEFAULT)
        choices = tuple(each for each in shape.keywords.get("enum", ()) if isinstance(each, str))
        member = partial(FactMember, name, default=default, choices=choices)
        if shape.accepts_null or default is None or isinstance(type_, Nullable):
            return member(or_null(type_), accepts_null=True, is_optional=True)
        is_free, is_omissible = not shape.kinds and not shape.sources, not is_required and default is types.NO_DEFAULT
        return member(type_, accepts_null=is_free, is_omissible=is_omissible)

    def _type(self, shape: _FlatSchema, label: str, clr: TypeName | None = None) -> Type:
        """The type that a schema describes.

        `label` names a type that has no name. `clr` is what the list or map around it says of its type.
        """
        clr = _parse_clr(shape.clr) if shape.clr else clr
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

    def _clr_type(self, clr: TypeName, shape: _FlatSchema, label: str) -> Type | None:
        name = short_name(clr.name)
        if name in _UNSUPPORTED or shape.clr.partition(", ")[0].endswith(",]"):
            return types.LibraryType(name if name in _UNSUPPORTED else "array of several dimensions", "")
        if not clr.arguments:
            described = self._described.get(clr.name)
            if described and "enum" not in shape.keywords:
                return self._type(self._flattener.of(described), label)
            return find_type(clr.name)
        *first, last = clr.arguments
        part = "additionalProperties" if first else "items"
        arguments = (
            *(self._type(_FlatSchema(""), label, each) for each in first),
            self._part(shape, part, label, last),
        )
        if name == "Nullable":
            return or_null(self._enum(shape, last.name) if "enum" in shape.keywords else arguments[0])
        return ListType(arguments[0], is_array=True) if clr.name == ARRAY else find_type(clr.name, arguments)

    def _part(self, whole: _FlatSchema, keyword: str, label: str, clr: TypeName | None = None) -> Type:
        """The type of a list's items or of a map's values."""
        if keyword not in whole.parts:
            return self._type(_FlatSchema(""), label, clr)
        shape = self._flattener.of(whole.parts[keyword])
        if shape.path in self._open_collections:  # a list of such lists, without end
            return types.UNKNOWN
        self._open_collections.add(shape.path)
        type_ = self._type(shape, f"{label} item", clr)
        self._open_collections.remove(shape.path)
        return or_null(type_) if shape.accepts_null else type_

    def _fact(self, shape: _FlatSchema, label: str) -> FactType:
        identity = shape.sources or (shape.path,)
        if identity in self._facts:
            return self._facts[identity]
        key = _parse_clr(shape.clr).name or shape.name
        namesakes = self._namesakes.setdefault(key, []) if key else []
        fact = next((fact for other, fact in namesakes if self._flattener.are_alike(shape, other, set())), None)
        if fact is None:
            fact = FactType(_type_name(shape, shape.clr) or label, shape.clr, is_open=not shape.properties)
            fact.base = self._fact(shape.base, label) if shape.base else None
            namesakes.append((shape, fact))
            self._unfilled.append((shape, fact))
            if key:
                self._named.setdefault(key, fact)
        self._facts[identity] = fact
        return fact

    def _enum(self, shape: _FlatSchema, clr: str) -> EnumType:
        names = tuple(dict.fromkeys(each for each in shape.keywords["enum"] if each is not None))
        if not names or not all(isinstance(each, str) for each in names):
            raise self._flattener.error(shape.path, '"enum" must list names, such as ["Basic", "Gold"].')
        key = _parse_clr(clr).name or shape.name
        if (key, names) not in self._enums:
            enum = EnumType(_type_name(shape, clr), clr, {name: number for number, name in enumerate(names)})
            self._enums[key, names] = enum
            self._named.setdefault(key, enum)
        return self._enums[key, names]


def _type_name(shape: _FlatSchema, clr: str) -> str:
    """The type's name in rules. A title that is a phrase for people gives way to the .NET name."""
    return shape.name if shape.name.isidentifier() or not clr else short_name(_parse_clr(clr).name)


def _scalar(kinds: frozenset[str], format_: str) -> Type:
    # A double's NaN and infinities are texts, so its schema may allow both kinds.
    if format_ in _NUMBER_FORMATS and kinds - {"string"} <= {"integer", "number"} and kinds != {"string"}:
        return _NUMBER_FORMATS[format_]
    if kinds == {"string"} or (not kinds and format_ in _TEXT_FORMATS):
        return _TEXT_FORMATS.get(format_, types.STRING)
    if kinds and kinds <= {"integer", "number"}:
        return types.DECIMAL if "number" in kinds else types.INTEGER
    return types.BOOL if kinds == {"boolean"} else types.UNKNOWN


def _clr_types(node: _Node) -> Iterator[tuple[str, _Node]]:
    """The parts that describe a .NET class or enum in full, for other parts that give only its name."""
    value = node.value
    if isinstance(value, dict):
        clr = value.get("x-clr-type")
        if isinstance(clr, str) and (value.get("properties") or "enum" in value):
            yield clr, node
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _clr_types(node.child(key))
