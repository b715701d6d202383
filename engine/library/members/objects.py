"""The members that every value has, and those of Nullable, Type, CultureInfo and exceptions.

Searching and sorting also use the `Equals` and `CompareTo` that are defined here.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from engine.library import characters
from engine.library.boxes import Box, boxer, same_reference, type_of, unboxed
from engine.library.clr_types import ANY_VALUE, TYPE, runtime_name
from engine.library.conversions import default_value
from engine.library.formatting import formatter, printer
from engine.library.integers import enum_number
from engine.library.members.signatures import Table
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import EnumType, Primitive, Ref, Type, is_value_type, without_null

Equality = Callable[[Any, Any], bool]
Comparison = Callable[[Any, Any], int]


def itself(value: Any) -> Any:
    return value


def object_table(type_: Type) -> Table:
    box = boxer(type_) or itself
    table: Table = {
        "string ToString()": printer(type_),
        "bool Equals(object other)": lambda value, other: objects_equal(box(value), other),
        "Type GetType()": lambda value: type_of(box(value)),
        "static bool Equals(object left, object right)": objects_equal,
        "static bool ReferenceEquals(object left, object right)": same_reference,
    }
    if is_value_type(type_):
        table["new()"] = partial(default_value, type_)
    if type_ is types.OBJECT:
        table["new()"] = dict
    if format_ := formatter(type_):
        table["string ToString(string format; IFormatProvider)"] = format_
    if compare := comparison(type_):
        table["int CompareTo(object other)"] = lambda value, other: compare_objects(box(value), other)
        if isinstance(type_, Primitive):
            table |= {"int CompareTo(Self other)": compare, "bool Equals(Self other)": equality(type_)}
        if type_ is not types.TIMESPAN:
            table["string ToString(IFormatProvider)"] = printer(type_)
    if isinstance(type_, EnumType):
        table["bool HasFlag(Self flag)"] = lambda value, flag: not enum_number(type_, flag) & ~enum_number(type_, value)
    return table


def exception_table() -> Table:
    return {"new(string! message)": partial(RunError, "InvalidOperation")}


def thrower_table() -> Table:
    return {"static Self Capture(InvalidOperationException! source)": itself, "void Throw()": _throw}


def _throw(error: RunError) -> None:
    raise error


def equality(type_: Type) -> Equality:
    """`Equals` for two values of the type, either of which may be null."""
    type_ = without_null(type_)
    if type_ in ANY_VALUE:
        return _items_equal
    if type_ in (types.DOUBLE, types.FLOAT):
        return lambda left, right: left == right or (left != left and right != right)
    return operator.eq if type_ in (types.STRING, TYPE) or is_value_type(type_) else operator.is_


def _shared_type(left: Any, right: Any) -> Type | None:
    """The type of two objects, if they have the same."""
    first, second = type_of(left), type_of(right)
    if first == second:
        return first
    box, other = (left, right) if isinstance(left, Box) else (right, left)
    # A plain whole number or enum member does not show its exact type, so it takes that of a box of the same class.
    is_like = isinstance(box, Box) and type(box.value) is type(other) and not isinstance(other, float | str)
    return type_of(box) if is_like else None


def objects_equal(left: Any, right: Any) -> bool:
    if left is None or right is None:
        return left is right
    type_ = _shared_type(left, right)
    if type_ is None or type_ in ANY_VALUE:
        return same_reference(left, right)
    return equality(type_)(unboxed(left), unboxed(right))


def _items_equal(item: Any, wanted: Any) -> bool:
    """Facts spell a char or an enum as plain text, so in a collection of objects that text stands for them too."""
    return item == wanted if type(item) is str and isinstance(wanted, str) else objects_equal(item, wanted)


def sign_of_difference(left: Any, right: Any) -> int:
    return 1 if left > right else -1 if left < right else 0


def comparison(type_: Type) -> Comparison | None:
    """`CompareTo` for two values of the type that are not null, or None if the type has no order."""
    if type_ is types.STRING:
        return characters.collate
    if type_ is types.CHAR:
        return lambda left, right: ord(left) - ord(right)
    if type_ in (types.BYTE, types.SBYTE, types.SHORT, types.USHORT):
        return operator.sub
    if type_ in (types.DOUBLE, types.FLOAT):
        # NaN comes before every number.
        return lambda left, right: sign_of_difference(left, right) or (left == left) - (right == right)
    if isinstance(type_, EnumType):
        number = partial(enum_number, type_)
        return lambda left, right: sign_of_difference(number(left), number(right))
    return sign_of_difference if isinstance(type_, Primitive) and is_value_type(type_) else None


def compare_objects(left: Any, right: Any, kind: str = "Argument") -> int:
    """`CompareTo` for values of type `object`. If they have no order, it raises a RunError of that `kind`."""
    if left is None or right is None:
        return (left is not None) - (right is not None)
    type_ = _shared_type(left, right)
    compare = type_ and comparison(type_)
    if not compare:
        raise RunError(kind, f"A value of type {type_of(left)} cannot be ordered against one of type {type_of(right)}.")
    return compare(unboxed(left), unboxed(right))


def trying(parse: Callable[..., Any], type_: Type) -> Callable[..., bool]:
    """The `TryParse` that goes with a `Parse`."""

    def try_parse(text: str | None, *arguments: Any) -> bool:
        result: Ref = arguments[-1]
        result.value = default_value(type_)
        if text is None:
            return False
        try:
            result.value = parse(text, *arguments[:-1])
        except RunError as error:
            if error.kind in ("Format", "Overflow"):
                return False
            raise
        return True

    return try_parse


def nullable_table() -> Table:
    """The members of Nullable. WF fails on any member of a null, so these only ever see a value."""
    return {
        "new(T)": itself,
        "new()": lambda: None,
        "bool HasValue": lambda value: True,
        "T Value": itself,
        "T GetValueOrDefault(; T default)": lambda value, default=None: value,
    }


def type_table() -> Table:
    return {"string Name": _short_name, "string FullName": runtime_name}


def _short_name(type_: Type) -> str:
    # Leaves out the namespace and a generic type's arguments, but not an array's brackets.
    return re.sub(r"(?<=[0-9])\[(?!\]).*[^[]\]", "", runtime_name(type_)).replace("+", ".").rpartition(".")[2]


class CultureInfo:
    """The invariant culture, which is the only one."""

    def __str__(self) -> str:
        return ""


def culture_table() -> Table:
    culture = CultureInfo()
    return {
        "static Self InvariantCulture": lambda: culture,
        "static Self CurrentCulture": lambda: culture,
        "string Name": str,
    }
