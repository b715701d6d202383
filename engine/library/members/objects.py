"""The members that every value has, and those of Nullable, Type and CultureInfo."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from engine.library.boxes import boxer, same_reference, type_of
from engine.library.clr_types import runtime_name
from engine.library.comparing import compare_objects, comparison, equality, objects_equal
from engine.library.conversions import default_value
from engine.library.formatting import formatter, printer
from engine.library.integers import enum_number
from engine.library.members.signatures import Table
from engine.model.errors import RunError
from engine.model.types import OBJECT, TIMESPAN, EnumType, Primitive, Ref, Type, is_value_type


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
    if type_ is OBJECT:
        table["new()"] = dict
    if format_ := formatter(type_):
        table["string ToString(string format; IFormatProvider)"] = format_
    if compare := comparison(type_):
        table["int CompareTo(object other)"] = lambda value, other: compare_objects(box(value), other)
        if isinstance(type_, Primitive):
            table |= {"int CompareTo(Self other)": compare, "bool Equals(Self other)": equality(type_)}
        if type_ is not TIMESPAN:
            table["string ToString(IFormatProvider)"] = printer(type_)
    if isinstance(type_, EnumType):
        table["bool HasFlag(Self flag)"] = lambda value, flag: not enum_number(type_, flag) & ~enum_number(type_, value)
    return table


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
