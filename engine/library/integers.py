"""Whole numbers: .NET's wrapping and division, and the numbers behind enums."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from engine.library.errors import division_by_zero, overflow
from engine.model.errors import RunError
from engine.model.types import INTEGER_RANGES, EnumType, Type

# Squaring in a loop would otherwise fill the memory; Python also declines to print much longer numbers.
MAX_DIGITS = 4000
_TOO_LONG = 10**MAX_DIGITS


def checked(value: int, type_: Type) -> int:
    if type_ in INTEGER_RANGES and value not in INTEGER_RANGES[type_]:
        raise overflow(value, type_)
    return value


def wrapped(value: int, bounds: range) -> int:
    return (value - bounds.start) % (bounds.stop - bounds.start) + bounds.start


def wrapping(operation: Callable[[int, int], int], bounds: range) -> Callable[[int, int], int]:
    """The operation, with a result outside the bounds wrapped around as in C#'s `unchecked`."""
    return lambda left, right: wrapped(operation(left, right), bounds)


def checking(operation: Callable[[int, int], int], type_: Type) -> Callable[[int, int], int]:
    """The operation, with a result outside the type's range as the error Overflow."""
    bounds = INTEGER_RANGES[type_]

    def apply(left: int, right: int) -> int:
        result = operation(left, right)
        if result not in bounds:
            cause = overflow(result, type_).message
            raise RunError("Overflow", f"{cause} Put (decimal) before the first number, or give it a larger type.")
        return result

    return apply


def bit_width(type_: Type) -> int:
    bounds = INTEGER_RANGES.get(type_, range(2**64))
    return (bounds[-1] - bounds[0]).bit_length()


def unbounded(operation: Callable[[int, int], int]) -> Callable[[int, int], int]:
    """The operation for the type `integer`, whose only limit is `MAX_DIGITS`."""

    def apply(left: int, right: int) -> int:
        result = operation(left, right)
        if abs(result) >= _TOO_LONG:
            raise RunError("OutOfMemory", f"A whole number would have more than {MAX_DIGITS:,} digits.")
        return result

    return apply


def divider(type_: Type) -> Callable[[int, int], int]:
    """Division that drops the fraction."""

    def divide(left: int, right: int) -> int:
        if left >= 0 and right > 0:
            return left // right
        if not right:
            raise division_by_zero()
        size = abs(left) // abs(right)
        return checked(size if (left < 0) == (right < 0) else -size, type_)

    return divide


def modulus(type_: Type) -> Callable[[int, int], int]:
    """The remainder with the dividend's sign. It fails wherever the division does."""
    divide = divider(type_)
    return lambda left, right: left % right if left >= 0 and right > 0 else left - right * divide(left, right)


def enum_number(type_: EnumType, value: Any) -> int:
    if type_.is_open and type(value) is not int:
        raise RunError("InvalidOperation", f"The number of {type_}.{value} is not known. Declare the enum {type_}.")
    return type_.number_of(value)


def enum_value(type_: EnumType, number: int) -> Any:
    if type_.is_open:
        raise RunError("InvalidOperation", f"Which {type_} has the number {number} is not known. Declare the enum.")
    return type_.value_numbered(number)
