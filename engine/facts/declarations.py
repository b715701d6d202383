"""Writes types out as declarations, so that a ruleset no longer needs the schema or the classes that gave them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from engine.facts.json_writing import json_text, json_value
from engine.language.type_traversal import leaf_types, reachable_facts
from engine.model.documents import EnumDeclaration, FactDeclaration, MemberDeclaration
from engine.model.syntax import ARRAY, OPTIONAL, TypeName
from engine.model.types import (
    NO_DEFAULT,
    OBJECT,
    UNKNOWN,
    EnumType,
    FactMember,
    FactType,
    LibraryType,
    ListType,
    MapType,
    Nullable,
    Type,
    lineage,
    without_null,
)

Names = Mapping[Type, str]  # for facts and enums that do not keep their own


def named_types(types: Iterable[Type]) -> list[FactType | EnumType]:
    """The facts and enums among these, and all that they lead to."""
    found: dict[Type, None] = dict.fromkeys(types)
    size = 0
    while size < len(found):
        size = len(found)
        for fact in list(reachable_facts(found)):
            found |= dict.fromkeys(lineage(fact))
            found |= dict.fromkeys(leaf for each in fact.members.values() for leaf in leaf_types(each.type))
    return [each for each in found if isinstance(each, FactType | EnumType)]


def written_type(type_: Type, names: Names) -> TypeName:
    match type_:
        case Nullable(inner):
            return TypeName(OPTIONAL, (written_type(inner, names),))
        case ListType(item, is_array):
            return TypeName(ARRAY if is_array else "List", (written_type(item, names),))
        case MapType(key, value):
            return TypeName("Dictionary", (written_type(key, names), written_type(value, names)))
        case LibraryType(name, clr, arguments):
            return TypeName(name, tuple(written_type(each, names) for each in arguments)) if clr else TypeName("object")
    return TypeName(names.get(type_) or str(OBJECT if type_ is UNKNOWN else type_))


def declared_member(member: FactMember, names: Names) -> MemberDeclaration:
    type_ = written_type(without_null(member.type), names)
    if member.is_optional or member.accepts_null:
        type_ = TypeName(OPTIONAL, (type_,))
    has_default = member.default is not NO_DEFAULT and member.default is not None
    default = json_text(json_value(member.default, member.type)) if has_default else None
    line = MemberDeclaration((member.name,), type_, default, "field" if member.is_field else None, member.source)
    return replace(line, spaces=member.spaces, when_empty=member.when_empty, form=member.form)


def declared_fact(fact: FactType, names: Names) -> FactDeclaration:
    inherited = fact.base.members if fact.base else {}
    return FactDeclaration(
        names.get(fact, fact.name),
        tuple(declared_member(each, names) for name, each in fact.members.items() if name not in inherited),
        base=names.get(fact.base, fact.base.name) if fact.base else "",
        clr=fact.clr,
        is_external=fact.is_open and not fact.members,
        document=fact.document,
        selector=fact.selector,
    )


def declared_enum(enum: EnumType, names: Names) -> EnumDeclaration:
    return EnumDeclaration(names.get(enum, enum.name), tuple(enum.numbers.items()), enum.clr)
