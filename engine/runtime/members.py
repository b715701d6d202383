"""Reads and writes the members of facts of any kind, and late-binds those whose types the rules did not settle."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence, Sized
from contextlib import suppress
from datetime import date, timedelta
from enum import Enum
from types import MemberDescriptorType, NoneType, WrapperDescriptorType
from typing import Any, NoReturn

from engine.facts.validation import fact_error, instance_of
from engine.facts.values import (
    ABSENT,
    MACHINERY,
    ForeignObject,
    MismatchError,
    as_date,
    as_instance,
    converter,
    default_maker,
    is_value,
    near_miss,
    refuse_near_miss,
    store_default,
    store_value,
    stored_value,
    usual_class,
)
from engine.language.checking.overloads import signature
from engine.language.suggestions import is_near_miss, library_alternative
from engine.language.typed import Unbound
from engine.library.conversions import default_value
from engine.library.members.lookup import instance_members
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import (
    NO_DEFAULT,
    EnumType,
    FactMember,
    FactType,
    Function,
    ListType,
    MapType,
    NodeFact,
    Primitive,
    Property,
    Schema,
    Type,
    without_null,
)

_LIBRARY_TYPES: tuple[tuple[type, tuple[Type, ...]], ...] = (
    (str, (types.STRING, types.DATETIME, types.TIMESPAN)),
    (list, (ListType(types.UNKNOWN), ListType(types.UNKNOWN, is_array=True))),
    (dict, (MapType(types.STRING, types.UNKNOWN),)),
    (date, (types.DATETIME,)),
    (timedelta, (types.TIMESPAN,)),
)

_UNSET_REMEDY = "Give it a value or a starting value, or set it in an Else."


def reader(fact: FactType, member: FactMember) -> Callable[[Any], Any]:
    """A function that reads and converts the member. Compiled code does without it where it safely can."""
    name, convert, is_plain = member.name, converter(member.type), PlainClasses({member.name}, set())
    # Admission has converted the items of stored lists and maps, and doing so at each read would take too long.
    kept_as_it_is = None if member.is_computed else usual_class(member.type)
    may_be_anything = isinstance(member.type, FactType) or member.type in (types.OBJECT, types.UNKNOWN)

    def read(owner: Any) -> Any:
        if type(owner) is dict:
            value = owner.get(name, ABSENT)
        elif is_plain[type(owner)]:
            value = getattr(owner, name, ABSENT)
            if may_be_anything and not is_value(value):
                value = ABSENT
        elif isinstance(owner, NodeFact):
            return owner.read(member)
        elif isinstance(owner, ForeignObject):
            return owner._read(name, member.type)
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
    if member.is_inferred and (value := _library_property(owner, member.name)) is not ABSENT:
        return value
    if member.is_optional or member.default is not NO_DEFAULT:
        refuse_near_miss(owner, fact, member.name)
        if member.default is NO_DEFAULT:
            return None
        store_default(owner, member.name, value := default_maker(member)())
        return value
    slip = near_miss(owner, fact, member.name)
    remedy = f"There is a {slip}; is that a slip?" if slip else _UNSET_REMEDY
    if not slip and member.is_inferred and isinstance(held := member.type, FactType) and held.name == member.name:
        remedy = f"Give it a value. If it is a list of choices, declare it: enum {held}: {', '.join(held.members)}"
    raise RunError("MissingValue", f"The facts have no {member.name}, and no rule has set it. {remedy}")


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
        elif isinstance(owner, ForeignObject):
            owner._write(name, member.type, value)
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


def is_stored_as_it_is(member: FactMember) -> bool:
    """False where an attribute may hold a Python Enum, a date or a zoned time, which a write must keep one."""
    type_ = without_null(member.type)
    return type_ is not types.DATETIME and not (isinstance(type_, EnumType) and type_.python_class is None)


def null_value(member: str) -> NoReturn:
    raise RunError("NullReference", f"{member} is null, but a value is needed here. Give it one, or test for null.")


def null_owner(member: str) -> NoReturn:
    raise RunError(
        "NullReference", f"{member} cannot be reached, because what it belongs to is null. Test for null first."
    )


def blank(fact: FactType) -> dict[str, Any]:
    """Makes `new Line()`. We cannot know what an unknown .NET constructor sets, so such members stay missing."""
    return {
        name: default_value(member.type) if member.default is NO_DEFAULT else default_maker(member)()
        for name, member in fact.members.items()
        if not member.is_inferred
    }


def built(fact: FactType, values: dict[str, Any]) -> Any:
    """Makes `new Line(Quantity: 2)`."""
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


def _library_types(value: Any) -> tuple[Type, ...]:
    return next((types for python_type, types in _LIBRARY_TYPES if isinstance(value, python_type)), ())


def _library_property(owner: Any, name: str) -> Any:
    """`Length` of what turned out to be text, say. A dict that lacks a member is a fact, not a map to count."""
    if isinstance(owner, dict):
        return ABSENT
    for type_ in _library_types(owner):
        if isinstance(found := instance_members(type_).get(name), Property):
            with suppress(MismatchError):
                return found.get(converter(type_)(owner))
    return len(owner) if name == "Count" and isinstance(owner, Sized) else ABSENT


def late_bound(call: Callable[..., Any], schema: Schema) -> Callable[..., Any]:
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
    """Raises if the value is the library's and the method is one of its own or like one, as no host is lacking."""
    for type_ in _library_types(target)[:1]:
        kind = "text" if type_ is types.STRING else "a list" if isinstance(type_, ListType) else "this value"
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
