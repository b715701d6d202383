"""Reads and writes the members of facts of any kind. Compiled code does without these where it safely can."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import Enum
from types import MemberDescriptorType, NoneType, WrapperDescriptorType
from typing import Any, NoReturn

from engine.facts.access import (
    ABSENT,
    MACHINERY,
    as_date,
    as_instance,
    default_maker,
    is_value,
    near_miss,
    refuse_near_miss,
    store_default,
    store_value,
    stored_value,
)
from engine.facts.validation import fact_error, instance_of
from engine.facts.values import MismatchError, converter, usual_class
from engine.library.conversions import default_value
from engine.model.errors import RunError
from engine.model.types import (
    DATETIME,
    NO_DEFAULT,
    OBJECT,
    UNKNOWN,
    EnumType,
    FactMember,
    FactType,
    NodeFact,
    Primitive,
    without_null,
)
from engine.runtime.late import library_property


def null_owner(member: str) -> NoReturn:
    raise RunError(
        "NullReference", f"{member} cannot be reached, because what it belongs to is null. Test for null first."
    )


def reader(fact: FactType, member: FactMember) -> Callable[[Any], Any]:
    name, convert, is_plain = member.name, converter(member.type), PlainClasses({member.name}, set())
    # Admission has converted the items of stored lists and maps, and doing so at each read would take too long.
    kept_as_it_is = None if member.is_computed else usual_class(member.type)
    may_be_anything = isinstance(member.type, FactType) or member.type in (OBJECT, UNKNOWN)

    def read(owner: Any) -> Any:
        if type(owner) is dict:
            value = owner.get(name, ABSENT)
        elif is_plain[type(owner)]:
            value = getattr(owner, name, ABSENT)
            if may_be_anything and not is_value(value):
                value = ABSENT
        elif isinstance(owner, NodeFact):
            return owner.read(member)
        else:
            value = _attribute(owner, member)
        if type(value) is kept_as_it_is:
            return value
        try:
            return convert(_stand_in(owner, fact, member) if value is ABSENT else value)
        except MismatchError as misfit:
            misfit.member = member
            raise fact_error(misfit if misfit.path[:1] == [name] else misfit.within(name)) from None

    read.__name__ = f"read {name}"  # for listings of generated code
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
        refuse_near_miss(owner, fact, member.name)
        if member.default is NO_DEFAULT:
            return None
        store_default(owner, member.name, value := default_maker(member)())
        return value
    slip = near_miss(owner, fact, member.name)
    remedy = f"There is a {slip}; is that a slip?" if slip else "Give it a value, or declare a default."
    if not slip and member.is_inferred and isinstance(held := member.type, FactType) and held.name == member.name:
        remedy = f"Give it a value. If it is a list of choices, declare it: enum {held}: {', '.join(held.members)}"
    raise RunError("MissingValue", f"The facts have no {member.name}, and no rule has set it. {remedy}")


def is_stored_as_it_is(member: FactMember) -> bool:
    """Otherwise an attribute may hold a Python Enum, a date or a time with a zone, which a write has to keep one."""
    type_ = without_null(member.type)
    return type_ is not DATETIME and not (isinstance(type_, EnumType) and type_.python_class is None)


def writer(fact: FactType, member: FactMember) -> Callable[[Any, Any], None]:
    name, is_plain = member.name, PlainClasses(set(), {member.name})
    is_simple = (
        is_stored_as_it_is(member) and isinstance(without_null(member.type), Primitive) and not member.is_inferred
    )

    def write(owner: Any, value: Any) -> None:
        if type(owner) is dict and not member.is_computed:
            owner[name] = value
        elif is_simple and is_plain[type(owner)]:
            setattr(owner, name, value)
        elif isinstance(owner, NodeFact):
            owner.write(member, value)
        elif owner is None:
            null_owner(name)
        else:
            try:
                value = as_date(value) if member.holds_date else value
                store_value(as_instance(fact.python_class, owner) if fact.python_class else owner, name, value)
            except AttributeError as error:
                raise RunError("ReadOnly", f"{name} cannot be set on this {type(owner).__name__}: {error}.") from error

    write.__name__ = f"write {name}"
    return write


def blank(fact: FactType) -> dict[str, Any]:
    """`new Line()`. We cannot know what an unknown .NET constructor sets, so such members stay missing."""
    return {
        name: default_value(member.type) if member.default is NO_DEFAULT else default_maker(member)()
        for name, member in fact.members.items()
        if not member.is_inferred
    }


def built(fact: FactType, values: dict[str, Any]) -> Any:
    """`new Line(Quantity: 2)`."""
    if fact.python_class is None:
        return blank(fact) | values
    try:
        return instance_of(fact, fact.python_class, values)
    except MismatchError as misfit:
        raise fact_error(misfit) from None


class PlainClasses(dict[type, bool]):
    """Whether a class keeps these attributes as mere data, so that compiled code may hold their values."""

    def __init__(self, read: set[str], written: set[str]) -> None:
        self._names = read | written
        self._is_written = bool(written)

    def __missing__(self, candidate: type) -> bool:
        hooks = ["__getattribute__", *["__setattr__"] * self._is_written]
        self[candidate] = (
            not issubclass(candidate, (*MACHINERY, Mapping, NodeFact, NoneType))
            and not hasattr(candidate, "__getattr__")
            and all(isinstance(getattr(candidate, each), WrapperDescriptorType) for each in hooks)
            and all(_is_data(getattr(candidate, name, None)) for name in self._names)
        )
        return self[candidate]


def _is_data(attribute: Any) -> bool:
    return isinstance(attribute, MemberDescriptorType | Enum) or not hasattr(attribute, "__get__")
