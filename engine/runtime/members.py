"""Reads and writes the members of facts of any kind. Compiled code does without these where it safely can."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from types import MemberDescriptorType
from typing import Any, NoReturn

from engine.facts.access import (
    ABSENT,
    as_instance,
    default_of,
    given_names,
    near_miss,
    refuse_near_miss,
    store_value,
    stored_value,
)
from engine.facts.admission import refusal
from engine.facts.values import Misfit, converter
from engine.library.conversions import default_value
from engine.model.errors import RunError
from engine.model.types import NO_DEFAULT, FactMember, FactType, ListType, MapType
from engine.runtime.late import library_property


def null_owner(member: str) -> NoReturn:
    raise RunError(
        "NullReference", f"{member} cannot be reached, because what it belongs to is null. Test for null first."
    )


def reader(fact: FactType, member: FactMember) -> Callable[[Any], Any]:
    name, convert = member.name, converter(member.type)
    # Admission has converted the items of stored lists and maps, and doing so at each read would take too long.
    kept_as_it_is = {ListType: list, MapType: dict}.get(type(member.type)) if not member.is_computed else None

    def read(owner: Any) -> Any:
        value = owner.get(name, ABSENT) if type(owner) is dict else _attribute(owner, member)
        try:
            if value is ABSENT:
                value = _stand_in(owner, fact, member)
            return value if type(value) is kept_as_it_is else convert(value)
        except Misfit as misfit:
            misfit.member = member
            raise refusal(misfit if misfit.path[:1] == [name] else misfit.within(name)) from None

    return read


def _attribute(owner: Any, member: FactMember) -> Any:
    if owner is None:
        null_owner(member.name)
    # An AttributeError inside a property is the host's fault, not a missing member.
    return getattr(owner, member.name) if member.is_computed else stored_value(owner, member.name)


def _stand_in(owner: Any, fact: FactType, member: FactMember) -> Any:
    """The value of a member that the fact lacks."""
    if member.is_computed and fact.python_class is not None:
        return getattr(as_instance(fact.python_class, owner), member.name)
    if member.is_inferred and (value := library_property(owner, member.name)) is not ABSENT:
        return value
    if member.is_optional or member.default is not NO_DEFAULT:
        refuse_near_miss(given_names(owner), fact, member.name)
        if member.default is NO_DEFAULT:
            return None
        store_value(owner, member.name, value := default_of(member))
        return value
    slip = near_miss(given_names(owner), fact, member.name)
    remedy = f"There is a {slip}; is that a slip?" if slip else "Give it a value, or declare a default."
    raise RunError("MissingValue", f"The facts have no {member.name}, and no rule has set it. {remedy}")


def writer(fact: FactType, member: FactMember) -> Callable[[Any, Any], None]:
    name = member.name

    def write(owner: Any, value: Any) -> None:
        if type(owner) is dict and not member.is_computed:
            owner[name] = value
        elif owner is None:
            null_owner(name)
        else:
            try:
                store_value(as_instance(fact.python_class, owner) if fact.python_class else owner, name, value)
            except AttributeError as error:
                raise RunError("ReadOnly", f"{name} cannot be set on this {type(owner).__name__}: {error}.") from error

    return write


def blank(fact: FactType) -> dict[str, Any]:
    """`new Line()`. We cannot know what an unknown .NET constructor sets, so such members stay missing."""
    return {
        name: default_value(member.type) if member.default is NO_DEFAULT else default_of(member)
        for name, member in fact.members.items()
        if not member.is_inferred
    }


class PlainClasses(dict[type, bool]):
    """Whether a class keeps these attributes as mere data, so that compiled code may hold their values."""

    def __init__(self, read: set[str], written: set[str]) -> None:
        self._names = read | written
        self._is_written = bool(written)

    def __missing__(self, candidate: type) -> bool:
        attributes = (getattr(candidate, name, None) for name in self._names)
        self[candidate] = (
            candidate.__getattribute__ is object.__getattribute__  # type: ignore[comparison-overlap]
            and not (self._is_written and candidate.__setattr__ is not object.__setattr__)  # type: ignore[comparison-overlap]
            and not hasattr(candidate, "__getattr__")
            and not hasattr(candidate, "keys")
            and all(_is_data(each) for each in attributes)
        )
        return self[candidate]


def _is_data(attribute: Any) -> bool:
    return isinstance(attribute, MemberDescriptorType | Enum) or not hasattr(attribute, "__get__")
