"""Walks and replaces types wherever they stand: inside other types, and in the members of facts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeAlias, TypeGuard

from engine.model.types import (
    FactMember,
    FactType,
    Function,
    LibraryType,
    ListType,
    MapType,
    Nullable,
    Property,
    Schema,
    Type,
    lineage,
    or_null,
    without_null,
)

# WF's classes that workflows extend, and the names that they hand down. Their assembly is never beside the user's.
ACTIVITIES = (
    *(f"System.Workflow.ComponentModel.{each}Activity" for each in ("", "Composite")),
    *(
        f"System.Workflow.Activities.{each}Activity"
        for each in ("Sequence", "SequentialWorkflow", "State", "StateMachineWorkflow")
    ),
)
_ACTIVITY_MEMBERS = (
    "Activities Clone CompletedStateName CurrentStateName Description DesignMode DynamicUpdateCondition Enabled "
    "EnabledActivities ExecutionResult ExecutionStatus GetActivityByName GetBinding GetDynamicActivities "
    "GetDynamicActivity GetValue InitialStateName IsBindingSet IsDynamicActivity Name Parent PreviousStateName "
    "QualifiedName RaiseEvent SetBinding SetValue Site TrackData UserData WorkflowInstanceId"
)

Change: TypeAlias = Callable[[Type], Type]


def retyped(type_: Type, change: Change) -> Type:
    """The type with `change` applied to each type within it that holds no others."""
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


def change_members(
    fact: FactType,
    member: Callable[[FactMember], FactMember],
    property_type: Change,
    function: Callable[[Function], Function],
) -> None:
    """Changes in place each of a fact's members, static properties and methods."""
    fact.members = {name: member(each) for name, each in fact.members.items()}
    fact.methods = {name: tuple(map(function, overloads)) for name, overloads in fact.methods.items()}
    fact.statics = {
        name: replace(each, type=property_type(each.type)) if isinstance(each, Property) else tuple(map(function, each))
        for name, each in fact.statics.items()
    }


def _retype_members(fact: FactType, change: Change) -> None:
    new, function = partial(retyped, change=change), partial(_retyped_function, change=change)
    change_members(fact, lambda each: replace(each, type=new(each.type)), new, function)
    fact.constructors = tuple(map(function, fact.constructors))
    if fact.indexer is not None:
        fact.indexer = replace(fact.indexer, keys=tuple(map(new, fact.indexer.keys)), type=new(fact.indexer.type))


def _retyped_function(function: Function, change: Change) -> Function:
    parameters = tuple(replace(each, type=retyped(each.type, change)) for each in function.parameters)
    return replace(function, returns=retyped(function.returns, change), parameters=parameters)


def copy_schema(schema: Schema) -> Schema:
    """A schema whose facts can be added to without touching those of the original."""
    copies: dict[FactType, FactType] = {}

    def copy_fact(fact: FactType) -> FactType:
        if fact not in copies:
            copies[fact] = copy = replace(fact)
            copy.base = fact.base and copy_fact(fact.base)
            _retype_members(copy, copy_type)
        return copies[fact]

    def copy_type(type_: Type) -> Type:
        return copy_fact(type_) if isinstance(type_, FactType) else type_

    copy_function = partial(_retyped_function, change=copy_type)
    return Schema(
        schema.root and copy_fact(schema.root),
        tuple(copy_fact(each) if isinstance(each, FactType) else each for each in schema.types),
        {name: tuple(map(copy_function, overloads)) for name, overloads in schema.extensions.items()},
    )


def type_arguments(type_: Type) -> tuple[Type, ...]:
    """The types that a list, a map or a generic type of the library is made from."""
    match type_:
        case ListType(item):
            return (item,)
        case MapType(key, value):
            return key, value
        case LibraryType(arguments=arguments):
            return arguments
    return ()


def leaf_types(type_: Type) -> list[Type]:
    """The types within this one that hold no others: for `list of int?`, `int`."""
    plain = without_null(type_)
    return [leaf for each in type_arguments(plain) for leaf in leaf_types(each)] or [plain]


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


def is_unsettled(type_: Type) -> TypeGuard[FactType]:
    """Whether it is a .NET class that we know only from the rules, so not what it derives from or implements."""
    return isinstance(type_, FactType) and type_.is_open and type_.python_class is None


def may_gain(fact: FactType, name: str) -> bool:
    """Whether a fact may have a member or a method that nothing declares. One that extends an activity has few."""
    base = lineage(fact)[-1]
    is_activity = bool(fact.assembly) and isinstance(base, FactType) and base.clr in ACTIVITIES
    return fact.is_open and (not is_activity or name in _ACTIVITY_MEMBERS.split())
