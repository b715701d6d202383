"""Flattens a JSON Schema's `$ref`, `allOf` and alternatives, so that each value has one description."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from engine.facts.json_reading import parse_json
from engine.facts.whole_files import file_bytes
from engine.model.diagnostics import Place
from engine.model.errors import FileError

_JSON_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_KEYWORD_KINDS: dict[str, tuple[type, str]] = {
    **dict.fromkeys(("$ref", "title", "format", "x-clr-type"), (str, "text")),
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "enum"), (list, "an array")),
    **dict.fromkeys(("properties", "$defs", "definitions", "dependentSchemas", "dependencies"), (dict, "an object")),
}
_TYPING = {"type", "properties", "items", "enum", "const", "$ref", "allOf", "anyOf", "oneOf"}
_TYPE_OF_CONSTANT = {str: "string", bool: "boolean", int: "integer", dict: "object", list: "array", type(None): "null"}


class Node(NamedTuple):
    """A part of the schema, and the JSON Pointer that leads to it, after the name of its file if that is another."""

    value: Any
    path: str

    def child(self, key: str | int) -> Node:
        return Node(self.value[key], f"{self.path}/{str(key).replace('~', '~0').replace('/', '~1')}")

    def children(self, keyword: str) -> dict[Any, Node]:
        if keyword not in self.value:
            return {}
        holder = self.child(keyword)
        keys = holder.value if isinstance(holder.value, dict) else range(len(holder.value))
        return {key: holder.child(key) for key in keys}


@dataclass(slots=True)
class Shape:
    """All that a schema says of one value's type."""

    path: str
    kinds: frozenset[str] = frozenset()  # JSON types, less "null"
    accepts_null: bool = False
    keywords: dict[str, Any] = field(default_factory=dict)  # title, format, x-clr-type, enum, default
    parts: dict[str, Node] = field(default_factory=dict)  # items, additionalProperties
    properties: dict[str, Node] = field(default_factory=dict)
    sources: tuple[str, ...] = ()  # where the properties are listed, which tells one object type from another
    required: frozenset[str] = frozenset()
    definition: str = ""  # its name under $defs
    base: Shape | None = None

    @property
    def clr(self) -> str:
        return str(self.keywords.get("x-clr-type", ""))

    @property
    def name(self) -> str:
        return str(self.keywords.get("title", self.definition))

    def add(self, other: Shape) -> None:
        """Takes in what another part says. A later part overrides an earlier one."""
        self.accepts_null = other.accepts_null or (self.accepts_null and not other.kinds)
        self.kinds = other.kinds or self.kinds
        self.keywords |= other.keywords
        self.parts |= other.parts
        self.properties |= other.properties
        self.required |= other.required
        self.sources = tuple(dict.fromkeys(self.sources + other.sources))


class Shapes:
    def __init__(self, document: Any, file: str) -> None:
        self.root = Node(document, "#")
        self._file = file
        self._known: dict[str, Shape | None] = {}
        self._roots = {"": self.root}  # by the file's path from the first one's folder
        self._alternatives: dict[str, list[Node]] = {}  # for a property that several of them describe

    def refusal(self, path: str, cause: str) -> FileError:
        return FileError(f"In the schema at {path}: {cause}", Place(self._file))

    def of(self, node: Node) -> Shape:
        if node.path not in self._known:
            self._known[node.path] = None
            self._known[node.path] = self._flattened(node)
        shape = self._known[node.path]
        if shape is None:
            raise self.refusal(node.path, '"$ref" leads back here without ever giving a type.')
        return shape

    def are_alike(self, one: Shape, other: Shape, assumed: set[tuple[str, str]]) -> bool:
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

    def _flattened(self, node: Node) -> Shape:
        if node.path in self._alternatives:
            return self._either(node.path, [*map(self.of, self._alternatives[node.path])])
        if isinstance(node.value, bool):
            return Shape(node.path)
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

        shape = Shape(node.path, definition=own.definition)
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

    def _branch(self, node: Node, seen: set[str]) -> Shape:
        """The properties that a branch adds. It may extend the very type that lists it, as a Cat does a Pet."""
        shape = Shape(node.path)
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

    def _either(self, path: str, alternatives: list[Shape]) -> Shape:
        """One alternative beside null is that type. Several have the properties of all, and what they agree on."""
        others = [each for each in alternatives if each.kinds or each.sources or not each.accepts_null]
        shape = Shape(path)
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

    def _add_possible(self, shape: Shape, branches: list[Shape]) -> None:
        """Adds the properties that only some values have. To one that all have, a branch can only add parts."""
        found: dict[str, list[Node]] = {}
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

    def _has_type(self, node: Node) -> bool:
        return node.path in self._alternatives or (isinstance(node.value, dict) and bool(node.value.keys() & _TYPING))

    def _one_of(self, path: str, nodes: list[Node]) -> Node:
        """Only those that give a type count: a branch often just limits or forbids a value."""
        distinct = [*{each.path: each for each in [*filter(self._has_type, nodes)] or nodes}.values()]
        if len(distinct) == 1:
            return distinct[0]
        path = f"{path} ({', '.join(each.path for each in distinct)})"
        self._alternatives[path] = distinct
        return Node({}, path)

    def _stated(self, node: Node) -> Shape:
        """What a part says itself, apart from the parts that it includes."""
        stated = node.value
        if not isinstance(stated, dict):
            raise self.refusal(node.path, 'expected an object, such as {"type": "number"}.')
        for keyword, (kind, wording) in _KEYWORD_KINDS.items():
            if keyword in stated and not isinstance(stated[keyword], kind):
                raise self.refusal(node.path, f'"{keyword}" must be {wording}.')
        keywords = {key: stated[key] for key in ("title", "format", "x-clr-type", "enum", "default") if key in stated}
        constants = [stated["const"]] if "const" in stated else stated.get("enum", [])
        kinds = stated.get("type", [_TYPE_OF_CONSTANT.get(type(each), "number") for each in constants])
        kinds = kinds if isinstance(kinds, list) else [kinds]
        for kind in kinds:
            if kind not in _JSON_TYPES:
                raise self.refusal(node.path, f'"{kind}" is not a JSON type. Use {", ".join(_JSON_TYPES)}.')
        holder, _, key = node.path.rpartition("/")
        file_name = key.removesuffix("#").partition(".")[0] if key.endswith("#") else ""
        return Shape(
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

    def _target(self, node: Node) -> Node:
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
            raise self.refusal(node.path, cause) from None
        return target

    def _root_at(self, node: Node, address: str) -> Node:
        """Only files in the schema's folder, or below it, are read: whoever chose it has seen no others."""
        own = node.path.partition("#")[0]
        by_id = {str(each.value.get("$id")): each for each in self._roots.values() if isinstance(each.value, dict)}
        if found := by_id.get(address) if address else self._roots[own]:
            return found
        first, relative = Path(self._file).resolve(), unquote(address)
        is_relative = self._file and not re.search(r"\A[/\\]|[:#\0]", relative)
        path = ((first.parent / (own or first.name)).parent / relative).resolve() if is_relative else None
        if path is None or not path.is_relative_to(first.parent):
            cause = f'"{address}" is outside the folder of this schema, and nothing is fetched.'
            raise self.refusal(node.path, f"{cause} Save a copy beside the schema, and refer to it by its name.")
        name = "" if path == first else path.relative_to(first.parent).as_posix()
        if name not in self._roots:
            if not path.is_file():
                raise self.refusal(node.path, f'"{address}" is not there. Put that file beside the schema.')
            self._roots[name] = Node(parse_json(file_bytes(path), str(path)), f"{name}#")
        return self._roots[name]


def _traits(shape: Shape) -> tuple[Any, ...]:
    is_named = shape.sources or "enum" in shape.keywords
    keywords = {key: value for key, value in shape.keywords.items() if key != "title" or is_named}
    return shape.kinds, shape.accepts_null, keywords
