"""Finds, during a run, the members of values whose types the rules did not settle."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence, Sized
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from engine.facts.access import ABSENT
from engine.facts.values import MismatchError, converter
from engine.language.checking.overloads import signature
from engine.language.suggestions import is_near_miss, library_alternative
from engine.language.typed import Unbound
from engine.library.members.lookup import instance_members
from engine.model.errors import RunError
from engine.model.types import (
    DATETIME,
    STRING,
    TIMESPAN,
    UNKNOWN,
    FactType,
    Function,
    ListType,
    MapType,
    Property,
    Schema,
    Type,
)

_LIBRARY_TYPES: tuple[tuple[type, tuple[Type, ...]], ...] = (
    (str, (STRING, DATETIME, TIMESPAN)),
    (list, (ListType(UNKNOWN), ListType(UNKNOWN, is_array=True))),
    (dict, (MapType(STRING, UNKNOWN),)),
    (date, (DATETIME,)),
    (timedelta, (TIMESPAN,)),
)


def _library_types(value: Any) -> tuple[Type, ...]:
    return next((types for python_type, types in _LIBRARY_TYPES if isinstance(value, python_type)), ())


def library_property(owner: Any, name: str) -> Any:
    """`Length` of what turned out to be text, say. A dict that lacks a member is a fact, not a map to count."""
    if isinstance(owner, dict):
        return ABSENT
    for type_ in _library_types(owner):
        if isinstance(found := instance_members(type_).get(name), Property):
            with suppress(MismatchError):
                return found.get(converter(type_)(owner))
    return len(owner) if name == "Count" and isinstance(owner, Sized) else ABSENT


def bound(call: Callable[..., Any], schema: Schema) -> Callable[..., Any]:
    """Makes an unbound member look at the value it is used on. It reaches only the library and the host's classes."""
    if not isinstance(call, Unbound) or call.kind == "static":
        return call
    classes = {each.python_class: each for each in schema.types if isinstance(each, FactType)}

    def call_late(target: Any, *arguments: Any) -> Any:
        fact = next((classes[each] for each in type(target).__mro__ if each in classes), None)
        if call.kind in ("index", "store"):
            return _item(call, fact, target, arguments)
        if fact is not None:
            overloads = fact.methods.get(call.name, ())
        else:
            found = (instance_members(each).get(call.name) for each in _library_types(target)[:1])
            overloads = next((each for each in found if isinstance(each, tuple)), ())
        for function in overloads:
            if (converted := _converted(function, arguments)) is not None:
                return function.call(target, *converted)
        if fact is None:
            _refuse_slip(target, call.name, overloads)
        return call()

    return call_late


def _refuse_slip(target: Any, name: str, overloads: Sequence[Function]) -> None:
    """No host is lacking where the value is the library's, and the method is one of its own or looks like one."""
    for type_ in _library_types(target)[:1]:
        kind = "text" if type_ is STRING else "a list" if isinstance(type_, ListType) else "this value"
        hint = library_alternative(type_, name)
        if overloads:
            forms = ", ".join(map(signature, overloads[:4]))
            raise RunError("MissingMethod", f"{name} of {kind} does not take these values. It has: {forms}.{hint}")
        names = [each for one in _library_types(target) for each in instance_members(one)]
        if name in names:
            hint = " Leave out the brackets if it is a property, and declare the type if it is a date or a duration."
        elif meant := next((each for each in names if is_near_miss(name, each)), None):
            hint = hint or f" Did you mean {meant}?"
        if hint:
            raise RunError("MissingMethod", f"{kind.capitalize()} has no method {name}.{hint}")


def _converted(function: Function, arguments: Sequence[Any]) -> list[Any] | None:
    if function.is_variadic:
        fixed = len(function.parameters) - 1
        arguments = [*arguments[:fixed], [*arguments[fixed:]]]
    with suppress(ValueError):  # the wrong number of arguments, or one that does not fit
        return [converter(each.type)(value) for each, value in zip(function.parameters, arguments, strict=True)]
    return None


def _item(call: Unbound, fact: FactType | None, target: Any, arguments: Sequence[Any]) -> Any:
    if not (isinstance(target, dict) or (fact is not None and fact.indexer is not None)):
        call()
    try:
        return (operator.getitem if call.kind == "index" else operator.setitem)(target, *arguments)
    except KeyError:
        raise RunError("KeyNotFound", f"There is no item {arguments[0]!r}.") from None
