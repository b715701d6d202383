"""Replaces types wherever they stand: inside other types, and in the members of facts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

from engine.model.types import (
    FactType,
    Function,
    LibraryType,
    ListType,
    MapType,
    Nullable,
    Property,
    Schema,
    Type,
    or_null,
)

Change: TypeAlias = Callable[[Type], Type]


def retyped(type_: Type, change: Change) -> Type:
    """`change` is given each type that holds no others."""
    match type_:
        case Nullable(inner):
            return or_null(retyped(inner, change))
        case ListType(item, is_array):
            return ListType(retyped(item, change), is_array)
        case MapType(key, value):
            return MapType(retyped(key, change), retyped(value, change))
        case LibraryType(arguments=arguments) if arguments:
            return replace(type_, arguments=tuple(retyped(each, change) for each in arguments))
    return change(type_)


def retype_members(fact: FactType, change: Change) -> None:
    fact.members = {name: replace(each, type=retyped(each.type, change)) for name, each in fact.members.items()}
    fact.methods = {name: _retyped_functions(each, change) for name, each in fact.methods.items()}
    fact.statics = {
        name: replace(each, type=retyped(each.type, change))
        if isinstance(each, Property)
        else _retyped_functions(each, change)
        for name, each in fact.statics.items()
    }
    fact.constructors = _retyped_functions(fact.constructors, change)
    if fact.indexer is not None:
        keys = tuple(retyped(each, change) for each in fact.indexer.keys)
        fact.indexer = replace(fact.indexer, keys=keys, type=retyped(fact.indexer.type, change))


def _retyped_functions(functions: tuple[Function, ...], change: Change) -> tuple[Function, ...]:
    return tuple(
        replace(
            function,
            returns=retyped(function.returns, change),
            parameters=tuple(replace(each, type=retyped(each.type, change)) for each in function.parameters),
        )
        for function in functions
    )


def copy_schema(schema: Schema) -> Schema:
    copies: dict[FactType, FactType] = {}

    def copy_fact(fact: FactType) -> FactType:
        if fact not in copies:
            copies[fact] = copy = replace(fact)
            copy.base = fact.base and copy_fact(fact.base)
            retype_members(copy, copy_type)
        return copies[fact]

    def copy_type(type_: Type) -> Type:
        return copy_fact(type_) if isinstance(type_, FactType) else type_

    return Schema(
        schema.root and copy_fact(schema.root),
        tuple(copy_fact(each) if isinstance(each, FactType) else each for each in schema.types),
        {name: _retyped_functions(functions, copy_type) for name, functions in schema.extensions.items()},
    )


def leaf_types(type_: Type) -> list[Type]:
    leaves: list[Type] = []

    def note(leaf: Type) -> Type:
        leaves.append(leaf)
        return leaf

    retyped(type_, note)
    return leaves


def reachable_facts(types: Iterable[Type]) -> Iterator[FactType]:
    """The facts among `types`, and those that their members hold."""
    seen: set[FactType] = set()
    waiting = list(types)
    while waiting:
        for leaf in leaf_types(waiting.pop()):
            if isinstance(leaf, FactType) and leaf not in seen:
                seen.add(leaf)
                yield leaf
                waiting.extend(member.type for member in leaf.members.values())


def is_unsettled(type_: Type) -> bool:
    """A .NET class that we know only from the rules, so not what it derives from or implements."""
    return isinstance(type_, FactType) and type_.is_open and type_.python_class is None
