"""Which types convert to which, and how. WF's casts round and check as `Convert` does, unlike C#'s."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, TypeAlias

from engine.library import decimals, floats
from engine.library.boxes import Box, boxer, type_of, unboxed
from engine.library.clr_types import ANY_VALUE, ARRAY_CLASS, ENUMERATOR, LIST, is_subtype, item_type
from engine.library.enumerators import Enumerator
from engine.library.errors import overflow
from engine.library.integers import enum_number, enum_value
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import EnumType, FactType, LibraryType, ListType, MapType, Nullable, Type, is_value_type

Convert: TypeAlias = Callable[[Any], Any]

_RANGES: Mapping[Type, range] = {**types.INTEGER_RANGES, types.CHAR: range(2**16)}
_DEFAULTS: Mapping[Type, Any] = {
    **dict.fromkeys(types.WHOLE_NUMBERS, 0),
    types.BOOL: False,
    types.CHAR: "\0",
    types.FLOAT: 0.0,
    types.DOUBLE: 0.0,
    types.DECIMAL: decimals.ZERO,
    types.DATETIME: datetime.min,
    types.TIMESPAN: timedelta(),
}


def default_value(type_: Type) -> Any:
    match type_:
        case EnumType():
            return type_.value_numbered(0)
        case LibraryType("KeyValuePair"):
            return tuple(map(default_value, type_.arguments))
    return _DEFAULTS.get(type_)


def converts_implicitly(source: Type, target: Type) -> bool:
    if types.VOID in (source, target):
        return False
    if source is types.NULL:
        return not is_value_type(target)
    if isinstance(target, Nullable):
        return converts_implicitly(types.without_null(source), target.inner)
    return is_subtype(source, target) or _widens(source, target)


def _widens(source: Type, target: Type) -> bool:
    if source is types.INTEGER:
        return target in types.NUMBERS
    if source in _RANGES:
        return _fits(source, target) if target in types.INTEGER_RANGES else target in types.NUMBERS
    return source is types.FLOAT and target is types.DOUBLE


def _fits(source: Type, target: Type) -> bool:
    return source in _RANGES and _RANGES[source][0] in _RANGES[target] and _RANGES[source][-1] in _RANGES[target]


def is_numeric(type_: Type) -> bool:
    """Whether a cast treats the type's values as numbers."""
    return type_ in types.NUMBERS or type_ is types.CHAR or isinstance(type_, EnumType)


def converts_explicitly(source: Type, target: Type) -> bool:
    if source is types.NULL or types.VOID in (source, target):
        return converts_implicitly(source, target)
    source, target = types.without_null(source), types.without_null(target)
    if is_numeric(source) and is_numeric(target):
        return True
    if {source, target} - {types.BOOL} <= types.NUMBERS - {types.DECIMAL}:  # a bool, and any number but a decimal
        return True
    return is_subtype(source, target) or is_subtype(target, source)


def conversion(source: Type, target: Type) -> Convert | None:
    """What turns a `source` into a `target`, or None if the value stays as it is."""
    if source == target or source is types.NULL:
        return None
    if target in ANY_VALUE:
        return boxer(source)
    convert = _of_values(types.without_null(source), types.without_null(target))
    if is_value_type(source):
        return convert
    if is_value_type(target):
        return _chain(partial(_not_null, target), convert)
    return convert and (lambda value: None if value is None else convert(value))


def _not_null(target: Type, value: Any) -> Any:
    if value is None:
        raise RunError("RuleEvaluation", f"The value is null, so it cannot be cast to {target}.")
    return value


def _chain(first: Convert | None, second: Convert | None) -> Convert | None:
    if first is None or second is None:
        return first or second
    return lambda value: second(first(value))


def _of_values(source: Type, target: Type) -> Convert | None:
    if source == target:
        return None
    if source in ANY_VALUE:
        return partial(_cast_object, target)
    if target == ARRAY_CLASS and isinstance(source, ListType):
        # Array's methods need to know the type of the items.
        return boxer(source)
    if is_subtype(source, target) and source != ARRAY_CLASS:
        return None
    if is_value_type(source):
        return _of_numbers(source, target)
    return partial(_cast_object, target)


def _of_numbers(source: Type, target: Type) -> Convert | None:
    if isinstance(source, EnumType):
        return _chain(partial(enum_number, source), _of_values(types.INT, target))
    if isinstance(target, EnumType):
        return _chain(_of_values(source, types.INT), partial(enum_value, target))
    if source is types.CHAR or source is types.BOOL:
        return _chain(ord if source is types.CHAR else int, _of_values(types.INT, target))
    if target is types.BOOL:
        return bool
    if target is types.CHAR:
        return _chain(_to_whole(int, types.CHAR), chr)
    if target in types.WHOLE_NUMBERS:
        is_whole = source in types.WHOLE_NUMBERS
        return None if is_whole and (target is types.INTEGER or _fits(source, target)) else _to_whole(round, target)
    if source is types.DECIMAL:
        return _chain(decimals.to_double, floats.to_single if target is types.FLOAT else None)
    if source is types.DOUBLE:
        return decimals.from_double if target is types.DECIMAL else floats.to_single
    if source is types.FLOAT:
        return decimals.from_single if target is types.DECIMAL else None
    if target is types.FLOAT:
        return floats.whole_to_single
    if source is types.INTEGER:
        return decimals.fit if target is types.DECIMAL else floats.whole_to_double
    return Decimal if target is types.DECIMAL else float


def _to_whole(rounding: Callable[[Any], int], target: Type) -> Convert:
    bounds = _RANGES.get(target)
    least, stop = (bounds.start, bounds.stop) if bounds else (0, 0)

    def convert(value: Any) -> int:
        try:
            whole = rounding(value)
        except (OverflowError, ValueError):  # an infinity or NaN
            raise overflow(value, target) from None
        if least <= whole < stop or bounds is None:
            return whole
        raise overflow(value, target)

    return convert


def _cast_object(target: Type, value: Any) -> Any:
    """A cast that depends on what the value turns out to be."""
    actual, plain = type_of(value), unboxed(value)
    if actual is types.DECIMAL:
        plain = decimals.fit(plain)
    if is_value_type(actual) and is_value_type(target):
        if actual == target or _has_class(plain, target):
            return plain
        if all(each is types.BOOL or is_numeric(each) for each in (actual, target)):
            convert = _of_numbers(actual, target)
            return convert(plain) if convert else plain
    elif is_subtype(actual, target) or (_may_be(value, target) and _has_class(plain, target)):
        return value if target == ARRAY_CLASS else plain
    raise RunError("RuleEvaluation", f"The value is of type {actual}, so it cannot be cast to {target}.")


def _may_be(value: Any, target: Type) -> bool:
    """Whether the value may be of that type. A box tells only its declared type, and a plain value tells none."""
    return not isinstance(value, Box) or is_subtype(target, value.type)


def _has_class(value: Any, target: Type) -> bool:
    """Whether the Python value is of the kind that stands for the type."""
    match target:
        case FactType(python_class=python_class):
            if python_class:
                return isinstance(value, python_class)
            return isinstance(value, dict) or isinstance(type_of(value), FactType)
        case EnumType(python_class=type() as python_class):
            return isinstance(value, python_class)
        case EnumType():
            return isinstance(value, str) and (target.is_open or value in target.numbers)
        case MapType() | LibraryType("IDictionary"):
            return isinstance(value, dict)
        case ListType() | LibraryType("IList" | "IReadOnlyList"):
            return isinstance(value, list)
        case LibraryType() if is_subtype(target, ENUMERATOR):
            return isinstance(value, Enumerator)
        case LibraryType() if item_type(target):
            return isinstance(value, list if is_subtype(target, LIST) else Iterable)
        case LibraryType():
            return type(value).__name__ == target.name
    return isinstance(value, str) and (target is types.STRING or (target is types.CHAR and len(value) == 1))
