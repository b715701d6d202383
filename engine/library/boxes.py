"""Values of type `object`.

A Python value does not show whether it is an int or a long, a char or a text, or which kind of fact. Converting it to
`object` therefore *boxes* it with its type. A value of type `object` may also be plain, as facts and hosts give it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Any

from engine.library.clr_types import ANY_VALUE, ARRAY_CLASS
from engine.model import types
from engine.model.types import EnumType, FactType, ListType, Type, is_value_type, without_null


class Box:
    """A value of type `object`, with the .NET type that it had."""

    type: Type
    value: Any


class _Scalar(Box):
    """A box that is itself a number or a text, so it works wherever the plain value does. A copy is plain."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self.value), (self.value,)


class _Whole(_Scalar, int):
    pass


class _Single(_Scalar, float):
    pass


class _Text(_Scalar, str):
    pass


class _Wrapper(Box):
    """A box around a fact, a collection or a host's enum member, which must keep its identity."""

    def __init__(self, value: Any) -> None:
        self.value = value


_BOXES: Mapping[type, Callable[[Any], Box]] = {int: _Whole, float: _Single, str: _Text}
# The types that a plain Python value is taken for, whole numbers aside.
SCALAR_TYPES: Mapping[type, Type] = {
    bool: types.BOOL,
    float: types.DOUBLE,
    Decimal: types.DECIMAL,
    str: types.STRING,
    datetime: types.DATETIME,
    timedelta: types.TIMESPAN,
}
_NATURAL: Mapping[type, Type] = {**SCALAR_TYPES, list: ListType(types.OBJECT), dict: types.OBJECT}
_NEVER_BOXED = (*SCALAR_TYPES.values(), *ANY_VALUE, ARRAY_CLASS, types.NULL)


def boxed(value: Any, type_: Type) -> Box:
    box = _BOXES.get(type(value), _Wrapper)(value)
    box.type, box.value = type_, value
    return box


def boxer(type_: Type) -> Callable[[Any], Any] | None:
    """The function that converts the type's values to `object`, or None if they need no box to show their type."""
    inner = without_null(type_)
    if inner in _NEVER_BOXED:
        return None
    return lambda value: None if value is None else boxed(value, inner)


def unboxed(value: Any) -> Any:
    return value.value if isinstance(value, Box) else value


def storable(value: Any) -> Any:
    """What to put into facts or hand to a host. A boxed number or text keeps its box, and a wrapper is taken off."""
    return value.value if type(value) is _Wrapper else value


def type_of(value: Any) -> Type:
    """The .NET type of a value of type `object`, as far as it shows. The value is not null."""
    if isinstance(value, Box):
        return value.type
    if type(value) is int:
        return next((each for each in (types.INT, types.LONG) if value in types.INTEGER_RANGES[each]), types.INTEGER)
    python_class: type = type(value)
    return _type_of_class(python_class)


@lru_cache(maxsize=256)
def _type_of_class(python_class: type) -> Type:
    if issubclass(python_class, Enum):
        members = enumerate(python_class)
        numbers = {each.name: each.value if isinstance(each.value, int) else place for place, each in members}
        return EnumType(python_class.__name__, "", numbers, python_class)
    for natural, type_ in _NATURAL.items():
        if issubclass(python_class, natural):
            return type_
    return FactType(python_class.__name__, python_class=python_class)


def same_reference(left: Any, right: Any) -> bool:
    """`object.ReferenceEquals`. .NET boxes a value afresh each time, so even equal numbers are not the same."""
    if left is None or right is None or (isinstance(left, Box) and left is right):
        return left is right
    return unboxed(left) is unboxed(right) and not is_value_type(type_of(left))
