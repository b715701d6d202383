"""Reads and writes the members of a fact, which is a mapping or an object."""

from __future__ import annotations

from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from copy import deepcopy
from datetime import datetime, time
from enum import Enum
from functools import partial
from types import CodeType, FrameType, GeneratorType, ModuleType, TracebackType
from typing import Any

from engine.facts.values import MismatchError, converter
from engine.language.suggestions import is_near_miss
from engine.library.dates import with_zone
from engine.model.errors import CheckError, Diagnostic, RunError
from engine.model.types import FactMember, FactType, is_value_type

ABSENT: Any = object()

# Python's own machinery is never a fact, whatever a fact happens to hold.
MACHINERY = (type, ModuleType, FrameType, CodeType, GeneratorType, TracebackType)


def stored_value(owner: Any, name: str) -> Any:
    if isinstance(owner, Mapping):
        return owner.get(name, ABSENT)
    value = ABSENT if isinstance(owner, MACHINERY) else getattr(owner, name, ABSENT)
    return value if is_value(value) else ABSENT


def is_value(attribute: Any) -> bool:
    return not (callable(attribute) or isinstance(attribute, MACHINERY))


def store_value(owner: Any, name: str, value: Any) -> None:
    if type(owner) is dict or isinstance(owner, MutableMapping):
        owner[name] = value
        return
    is_computed = isinstance(getattr(type(owner), name, None), property)
    old = None if is_computed else getattr(owner, name, None)
    if isinstance(owner, MACHINERY) or callable(old):
        raise AttributeError(f"{name} is not a value")
    if isinstance(old, Enum) and type(value) is str:
        value = type(old)[value]
    elif isinstance(old, datetime) and old.tzinfo is not None and isinstance(value, datetime):
        value = with_zone(value)
    setattr(owner, name, value)


def store_default(owner: Any, name: str, value: Any) -> None:
    """Fills in a default. A fact that cannot be changed goes without, and each read then gives the default."""
    with suppress(AttributeError):
        store_value(owner, name, value)


def near_miss(owner: Any, fact: FactType, member: str) -> str | None:
    """An undeclared name that the fact carries, and that looks like a slip for `member`."""
    names = owner if isinstance(owner, dict | Mapping) else getattr(owner, "__dict__", ())
    for name in names:
        if name not in fact.members and isinstance(name, str) and is_near_miss(name, member):
            return name
    return None


def refuse_near_miss(owner: Any, fact: FactType, member: str) -> None:
    if given := near_miss(owner, fact, member):
        raise MismatchError(f"it is missing, and there is a {given}. If that is a slip, spell it {member}").within(
            member
        )


def default_maker(member: FactMember) -> Callable[[], Any]:
    """A function that gives the member's default. Each fact gets its own copy of one that can change."""
    try:
        value = (
            None if member.default is None and member.accepts_null else converter(member.type)(deepcopy(member.default))
        )
    except MismatchError as mismatch:
        raise CheckError(
            [Diagnostic("declaration", f"The default of {member.name} does not fit: {mismatch}.")]
        ) from None
    return (lambda: value) if is_value_type(member.type) or type(value) is str else partial(deepcopy, value)


def as_date(value: Any) -> Any:
    """A datetime at midnight as a `date`, for host code that expects one."""
    if not isinstance(value, datetime):
        return value
    if value.time() != time():
        raise RunError("InvalidCast", f"{value} has a time of day, but only a date is expected. Add .Date.")
    return value.date()


def as_instance(python_class: type, owner: Any) -> Any:
    """Lets a class's methods work on a dict, by making the dict the attributes of an instance."""
    if type(owner) is not dict:
        return owner
    instance: Any = object.__new__(python_class)
    object.__setattr__(instance, "__dict__", owner)
    return instance
