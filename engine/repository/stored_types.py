"""Fact types from a schema, as JSON and back. Methods and classes are code, and stay with their host."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum
from typing import Any

from engine.facts.json_reading import parse_json
from engine.facts.json_writing import json_text, json_value
from engine.model import types
from engine.model.types import (
    NO_DEFAULT,
    EnumType,
    FactMember,
    FactType,
    LibraryType,
    ListType,
    MapType,
    Nullable,
    Primitive,
    Schema,
    Type,
)

_PRIMITIVES = {each.name: each for each in vars(types).values() if isinstance(each, Primitive)}
_FACT_TRAITS = ("name", "clr", "is_open", "document", "selector", "table")
_MEMBER_TRAITS = ("name", "accepts_null", "is_optional", "is_field", "is_read_only", "holds_date", "source")
_RARE_TRAITS = ("is_omissible", "spaces", "when_empty", "form")  # stored only where they are set


def schema_bytes(schema: Schema) -> bytes:
    """Facts and enums are listed once, and referred to by their place in the list."""
    named: list[FactType | EnumType] = []
    places: dict[Type, int] = {}

    def spelled(type_: Type | None) -> Any:
        match type_:
            case None:
                return None
            case Primitive(name):
                return name
            case Nullable(inner):
                return ["nullable", spelled(inner)]
            case ListType(item, is_array):
                return ["list", spelled(item), is_array]
            case MapType(key, value):
                return ["map", spelled(key), spelled(value)]
            case LibraryType(name, clr, arguments, is_value):
                return ["library", name, clr, list(map(spelled, arguments)), is_value]
        if type_ not in places:
            places[type_] = len(named)
            named.append(type_)
        return places[type_]

    def described(type_: FactType | EnumType) -> dict[str, Any]:
        if isinstance(type_, EnumType):
            return _traits(type_, ("name", "clr", "is_open")) | {"numbers": dict(type_.numbers)}
        members = [
            _traits(each, _MEMBER_TRAITS) | {"type": spelled(each.type)} | _default(each) | _rare_traits(each)
            for each in type_.members.values()
        ]
        return _traits(type_, _FACT_TRAITS) | {"base": spelled(type_.base), "members": members}

    top = {"root": spelled(schema.root), "types": list(map(spelled, schema.types))}
    return json_text(top | {"named": [described(each) for each in named]}).encode()  # `named` grows meanwhile


def _traits(item: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names}


def _rare_traits(member: FactMember) -> dict[str, Any]:
    return {name: value for name, value in _traits(member, _RARE_TRAITS).items() if value}


def _default(member: FactMember) -> dict[str, Any]:
    if member.default is NO_DEFAULT:
        return {}
    return {
        "default": member.default.name if isinstance(member.default, Enum) else json_value(member.default, member.type)
    }


def read_stored_schema(data: bytes) -> Schema:
    stored = parse_json(data)
    named: list[Any] = [
        EnumType(**each) if "numbers" in each else FactType(**{name: each[name] for name in _FACT_TRAITS})
        for each in stored["named"]
    ]

    def meant(spelling: Any) -> Any:
        match spelling:
            case str():
                return _PRIMITIVES[spelling]
            case int():
                return named[spelling]
            case ["nullable", inner]:
                return Nullable(meant(inner))
            case ["list", item, is_array]:
                return ListType(meant(item), is_array)
            case ["map", key, value]:
                return MapType(meant(key), meant(value))
            case ["library", name, clr, arguments, is_value]:
                return LibraryType(name, clr, tuple(map(meant, arguments)), is_value)
        return None

    for fact, description in zip(named, stored["named"], strict=True):
        if isinstance(fact, FactType):
            fact.base = meant(description["base"])
            members = (FactMember(**each) for each in description["members"])
            fact.members = {each.name: replace(each, type=meant(each.type)) for each in members}
    return Schema(meant(stored["root"]), tuple(map(meant, stored["types"])))
