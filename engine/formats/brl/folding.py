"""Constants that text spells as small expressions, such as `-5` and `new DateTime(2024, 1, 31)`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

from engine.library import floats
from engine.library.clr_types import find_type
from engine.library.members.lookup import instance_members, static_members
from engine.model import syntax, types
from engine.model.errors import RunError
from engine.model.syntax import Literal, Node
from engine.model.types import INTEGER_RANGES, Primitive, Property, Type

_TICKS_IN_A_MICROSECOND = 10


def folded(node: Node) -> Literal | None:
    with suppress(ValueError, OverflowError, RunError):
        match node:
            case Literal():
                return node
            case syntax.Unary("-", Literal(type_, value)) if type_ in types.NUMBERS:
                negated = value.copy_negate() if isinstance(value, Decimal) and value else 0 - value
                return _fitting(type_, negated)
            case syntax.Cast(name, operand) if (value := folded(operand)) and (cast := find_type(name.name)):
                return widened(value, cast)
            case syntax.Member(syntax.TypeReference(name), member) if (owner := find_type(name.name)) in types.NUMBERS:
                found = static_members(owner).get(member) if owner else None
                if isinstance(found, Property) and isinstance(found.type, Primitive):
                    return Literal(found.type, found.get())
            case syntax.New(name, arguments) if numbers := _whole_numbers(arguments):
                return _constructed(find_type(name.name), numbers)
            case syntax.Call(target, "AddTicks", arguments) if (time := folded(target)) and time.type is types.DATETIME:
                methods, numbers = instance_members(types.DATETIME)["AddTicks"], _whole_numbers(arguments)
                if len(numbers) == 1 and isinstance(methods, tuple):
                    return Literal(types.DATETIME, methods[0].call(time.value, *numbers))
    return None


def widened(literal: Literal, type_: Type | None) -> Literal | None:
    """A whole number as another type of number, if that holds it exactly."""
    if literal.type not in types.WHOLE_NUMBERS or not isinstance(type_, Primitive):
        return None
    if type_ is types.DECIMAL:
        return Literal(type_, Decimal(literal.value))
    if type_ is types.FLOAT and floats.to_single(literal.value) == literal.value:
        return Literal(type_, float(literal.value))
    return _fitting(type_, literal.value) if type_ in INTEGER_RANGES else None


def _fitting(type_: Primitive, value: object) -> Literal | None:
    return None if type_ in INTEGER_RANGES and value not in INTEGER_RANGES[type_] else Literal(type_, value)


def _whole_numbers(nodes: Sequence[Node]) -> list[int]:
    values = [each.value for each in map(folded, nodes) if each and each.type in types.WHOLE_NUMBERS]
    return values if len(values) == len(nodes) else []


def _constructed(type_: Type | None, numbers: list[int]) -> Literal | None:
    if type_ is types.DATETIME and len(numbers) in (3, 6):
        year, month, day, hour, minute, second = [*numbers, 0, 0, 0][:6]
        return Literal(types.DATETIME, datetime(year, month, day, hour, minute, second))
    if type_ is types.TIMESPAN and len(numbers) == 1 and not numbers[0] % _TICKS_IN_A_MICROSECOND:
        return Literal(types.TIMESPAN, timedelta(microseconds=numbers[0] // _TICKS_IN_A_MICROSECOND))
    return None
