"""Flattens a JSON Schema's `$ref`, `allOf`, `anyOf` and `oneOf`, so that each value has one description."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from engine.model.diagnostics import Place
from engine.model.errors import FileError

_JSON_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_KEYWORD_KINDS: dict[str, tuple[type, str]] = {
    **dict.fromkeys(("$ref", "title", "format", "x-clr-type"), (str, "text")),
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "enum"), (list, "an array")),
    **dict.fromkeys(("properties", "$defs", "definitions"), (dict, "an object")),
}
_TYPE_OF_CONSTANT = {str: "string", bool: "boolean", int: "integer", dict: "object", list: "array", type(None): "null"}


class Node(NamedTuple):
    """A part of the schema, and the JSON Pointer that leads to it."""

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
        self.sources = tuple(dict.fromkeys(self.sources + other.sources))


class Shapes:
    def __init__(self, document: Any, file: str) -> None:
        self.root = Node(document, "#")
        self._file = file
        self._known: dict[str, Shape | None] = {}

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
        if isinstance(node.value, bool):
            return Shape(node.path)
        own = self._stated(node)
        included = [self.of(each) for each in node.children("allOf").values()]
        if "$ref" in node.value:
            included.insert(0, self.of(self._target(node)))
        # Beside properties, alternatives only say which of them go together.
        if not own.sources and (alternatives := node.children("anyOf") or node.children("oneOf")):
            included.append(_either(node.path, [self.of(each) for each in alternatives.values()]))

        shape = Shape(node.path, definition=own.definition)
        for each in (*included, own):
            shape.add(each)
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
        return Shape(
            node.path,
            kinds=frozenset(kinds) - {"null"},
            accepts_null="null" in kinds or stated.get("nullable") is True,
            keywords=keywords,
            parts={key: node.child(key) for key in ("items", "additionalProperties") if type(stated.get(key)) is dict},
            properties=node.children("properties"),
            sources=(node.path,) if stated.get("properties") else (),
            definition=key if holder.endswith(("/$defs", "/definitions", "/components/schemas")) else "",
        )

    def _target(self, node: Node) -> Node:
        reference = node.value["$ref"]
        address, _, pointer = reference.partition("#")
        if address and address != self.root.value.get("$id"):
            cause = f'"{reference}" is outside this file, and nothing is fetched. Copy that schema into "$defs".'
            raise self.refusal(node.path, cause)
        anchor, *keys = unquote(pointer).split("/")
        target = self.root
        try:
            if anchor:
                target = {each.value.get("$anchor"): each for each in target.children("$defs").values()}[anchor]
            for key in keys:
                name = key.replace("~1", "/").replace("~0", "~")
                target = target.child(int(name) if isinstance(target.value, list) else name)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise self.refusal(node.path, f'"{reference}" points to nothing in this file.') from None
        return target


def _either(path: str, alternatives: list[Shape]) -> Shape:
    """One alternative beside null is that type. Of several, only their JSON types are known."""
    others = [each for each in alternatives if each.kinds or each.sources or not each.accepts_null]
    shape = Shape(path)
    if len(others) == 1:
        shape.add(others[0])
        shape.definition, shape.base = others[0].definition, others[0].base
    elif all(each.kinds for each in others):
        shape.kinds = frozenset(kind for each in others for kind in each.kinds)
    shape.accepts_null = any(each.accepts_null for each in alternatives)
    return shape


def _traits(shape: Shape) -> tuple[Any, ...]:
    is_named = shape.sources or "enum" in shape.keywords
    keywords = {key: value for key, value in shape.keywords.items() if key != "title" or is_named}
    return shape.kinds, shape.accepts_null, keywords
