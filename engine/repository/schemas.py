"""A version's types from a schema: stored as JSON, read back, and written into a ruleset for an export.

Python's methods and classes are code, and stay with their host. An assembly's types are stored as their declarations.
"""

from __future__ import annotations

from dataclasses import replace
from enum import Enum
from typing import Any

from engine.facts.json_codec import json_text, json_value, parse_json
from engine.formats.files import read_bytes
from engine.formats.saving import ruleset_text
from engine.model import types
from engine.model.documents import ROOT, Document, FactDeclaration, RuleSet
from engine.model.types import EnumType, FactMember, FactType, ListType, MapType, Nullable, Primitive, Schema, Type

_PRIMITIVES = {each.name: each for each in vars(types).values() if isinstance(each, Primitive)}
_FACT_TRAITS = ("name", "clr", "is_open", "document", "selector", "table")
_MEMBER_TRAITS = ("name", "accepts_null", "is_optional", "is_field", "is_read_only", "holds_date", "source")
_RARE_TRAITS = ("is_omissible", "spaces", "when_empty", "form")


def schema_bytes(schema: Schema) -> bytes:
    """A schema as JSON. Facts and enums are listed once, and referred to by their place in the list."""
    from engine.facts.dotnet.metadata import AssemblySchema

    if isinstance(schema, AssemblySchema):
        return json_text({"declared": ruleset_text(Document((schema.declared,)))}).encode()
    named: list[FactType | EnumType] = []
    places: dict[Type, int] = {}

    def encoded(type_: Type | None) -> Any:
        match type_:
            case None:
                return None
            case Primitive(name):
                return name
            case Nullable(inner):
                return ["nullable", encoded(inner)]
            case ListType(item, is_array):
                return ["list", encoded(item), is_array]
            case MapType(key, value):
                return ["map", encoded(key), encoded(value)]
            case types.LibraryType(name, clr, arguments, is_value):
                return ["library", name, clr, list(map(encoded, arguments)), is_value]
        if type_ not in places:
            places[type_] = len(named)
            named.append(type_)
        return places[type_]

    def described(type_: FactType | EnumType) -> dict[str, Any]:
        if isinstance(type_, EnumType):
            return _traits(type_, ("name", "clr", "is_open")) | {"numbers": dict(type_.numbers)}
        members = [
            _traits(each, _MEMBER_TRAITS) | {"type": encoded(each.type)} | _optional_traits(each)
            for each in type_.members.values()
        ]
        return _traits(type_, _FACT_TRAITS) | {"base": encoded(type_.base), "members": members}

    top = {"root": encoded(schema.root), "types": list(map(encoded, schema.types))}
    return json_text(top | {"named": [described(each) for each in named]}).encode()  # `named` grows meanwhile


def _traits(item: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names}


def _optional_traits(member: FactMember) -> dict[str, Any]:
    """Those that are stored only where they are set."""
    rare = {name: value for name, value in _traits(member, _RARE_TRAITS).items() if value}
    if (default := member.default) is types.NO_DEFAULT:
        return rare
    return {"default": default.name if isinstance(default, Enum) else json_value(default, member.type)} | rare


def read_stored_schema(data: bytes) -> Schema:
    stored = parse_json(data)
    if "declared" in stored:
        from engine.facts.dotnet.metadata import declared_schema

        return declared_schema(read_bytes(stored["declared"].encode(), "").rulesets[0])
    named: list[Any] = [
        EnumType(**each) if "numbers" in each else FactType(**{name: each[name] for name in _FACT_TRAITS})
        for each in stored["named"]
    ]

    def decoded(encoding: Any) -> Any:
        match encoding:
            case str():
                return _PRIMITIVES[encoding]
            case int():
                return named[encoding]
            case ["nullable", inner]:
                return Nullable(decoded(inner))
            case ["list", item, is_array]:
                return ListType(decoded(item), is_array)
            case ["map", key, value]:
                return MapType(decoded(key), decoded(value))
            case ["library", name, clr, arguments, is_value]:
                return types.LibraryType(name, clr, tuple(map(decoded, arguments)), is_value)
        return None

    for fact, description in zip(named, stored["named"], strict=True):
        if isinstance(fact, FactType):
            fact.base = decoded(description["base"])
            members = (FactMember(**each) for each in description["members"])
            fact.members = {each.name: replace(each, type=decoded(each.type)) for each in members}
    return Schema(decoded(stored["root"]), tuple(map(decoded, stored["types"])))


def with_declared_types(ruleset: RuleSet, schema: Schema) -> RuleSet:
    """The ruleset with declarations of the schema's types, so that it runs without the schema."""
    from engine.facts.declarations import declarations_of
    from engine.facts.dotnet.keeping import with_declarations
    from engine.facts.dotnet.metadata import AssemblySchema
    from engine.language.optional_members import allow_tests_for_null
    from engine.language.scope import full_name
    from engine.language.type_traversal import copy_schema, reachable_facts

    if isinstance(schema, AssemblySchema):
        declared = schema.declared
        if ruleset.mode == "inference":  # it has no `this`, and may have its own name for a class
            classes = {full_name(each.clr): each for each in declared.facts if each.clr}
            named = (replace(one, name=e.name) for e in ruleset.facts if (one := classes.get(full_name(e.clr))))
            declared = replace(declared, this="", facts=tuple({e.name: e for e in (*declared.facts, *named)}.values()))
        return with_declarations(ruleset, declared)
    schema = copy_schema(schema)
    if schema.root and ruleset.this:
        schema.root.name = ruleset.this
    allow_tests_for_null(reachable_facts([*filter(None, [schema.root]), *schema.types]), ruleset)
    given = declarations_of(schema)
    facts = {each.name: each for each in given.facts}
    enums = {each.name: each for each in (*ruleset.enums, *given.enums)}
    for own in ruleset.facts:
        name = given.this if own.name == ROOT and given.this else own.name
        if name in enums:  # XML names an enum as it does any other type
            enums[name] = replace(enums[name], clr=own.clr or enums[name].clr)
        else:
            facts[name] = _joined(facts[name], own) if name in facts else own
    this = "" if ruleset.mode == "inference" else given.this or ruleset.this
    return replace(ruleset, facts=tuple(facts.values()), enums=tuple(enums.values()), this=this)


def _joined(given: FactDeclaration, own: FactDeclaration) -> FactDeclaration:
    """Joins two declarations. As in a run, the schema gives the types, and the ruleset adds what it leaves out."""
    members = {each.path: each for each in given.members}
    for line in own.members:
        known = members.get(line.path)
        members[line.path] = (
            replace(line, type=known.type, default=known.default or line.default, source=known.source or line.source)
            if known
            else line
        )
    return replace(
        own,
        name=given.name,
        members=tuple(members.values()),
        is_external=given.is_external or any(len(path) > 1 or not each.type for path, each in members.items()),
        base=own.base or given.base,
        clr=own.clr or given.clr,
        document=own.document or given.document,
        selector=own.selector or given.selector,
    )
