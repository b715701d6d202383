"""Gets at the members of a fact, which is a mapping or an object."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, MutableMapping
from copy import deepcopy
from enum import Enum
from types import CodeType, FrameType, GeneratorType, ModuleType, TracebackType
from typing import Any

from engine.facts.values import Misfit, converter
from engine.language.spelling import is_near_miss
from engine.model.types import FactMember, FactType

ABSENT: Any = object()

# Python's own machinery is never a fact, whatever a fact happens to hold.
_MACHINERY = (type, ModuleType, FrameType, CodeType, GeneratorType, TracebackType)


def stored_value(owner: Any, name: str) -> Any:
    if isinstance(owner, Mapping):
        return owner.get(name, ABSENT)
    value = ABSENT if isinstance(owner, _MACHINERY) else getattr(owner, name, ABSENT)
    return ABSENT if callable(value) or isinstance(value, _MACHINERY) else value


def store_value(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, MutableMapping):
        owner[name] = value
        return
    is_computed = isinstance(getattr(type(owner), name, None), property)
    old = None if is_computed else getattr(owner, name, None)
    if isinstance(owner, _MACHINERY) or callable(old):
        raise AttributeError(f"{name} is not a value")
    if isinstance(old, Enum) and type(value) is str:
        value = type(old)[value]
    setattr(owner, name, value)


def given_names(owner: Any) -> Iterable[Any]:
    return owner.keys() if isinstance(owner, Mapping) else getattr(owner, "__dict__", ())


def near_miss(names: Iterable[Any], fact: FactType, member: str) -> str | None:
    """An undeclared name among `names` that looks like a slip for `member`."""
    strangers = (each for each in names if each not in fact.members and isinstance(each, str))
    return next((each for each in strangers if is_near_miss(each, member)), None)


def refuse_near_miss(names: Iterable[Any], fact: FactType, member: str) -> None:
    if given := near_miss(names, fact, member):
        raise Misfit(f"it is missing, and there is a {given}. If that is a slip, spell it {member}").within(member)


def default_of(member: FactMember) -> Any:
    return converter(member.type)(deepcopy(member.default))


def as_instance(python_class: type, owner: Any) -> Any:
    """Lets a class's methods work on a dict, by making the dict the attributes of an instance."""
    if type(owner) is not dict:
        return owner
    instance: Any = object.__new__(python_class)
    object.__setattr__(instance, "__dict__", owner)
    return instance
