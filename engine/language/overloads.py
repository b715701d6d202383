"""Chooses among a method's overloads, by C#'s rules."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.language.conversions import implicit
from engine.language.typed import ArrayOf, Constant, Reference, Refusal, Typed
from engine.library.conversions import converts_implicitly
from engine.model.syntax import Node
from engine.model.types import (
    BYTE,
    INT,
    INTEGER,
    INTEGER_RANGES,
    LONG,
    OBJECT,
    SBYTE,
    SHORT,
    UINT,
    ULONG,
    UNKNOWN,
    USHORT,
    Function,
    ListType,
    Parameter,
    Type,
)

_SIGNED = (SBYTE, SHORT, INT, LONG)
_UNSIGNED = (BYTE, USHORT, UINT, ULONG)


@dataclass(frozen=True, slots=True)
class Match:
    function: Function
    types: tuple[Type, ...]  # what each written argument becomes
    arguments: tuple[Typed, ...]
    is_expanded: bool


def choose(node: Node, overloads: Sequence[Function], arguments: Sequence[Typed]) -> Match | None:
    """The best overload, or None if none applies."""
    matches = [match for function in overloads if (match := _apply(node, function, arguments))]
    # Math.Min(anInt, 3L) takes longs, though the literal would also fit an int.
    for pool in (matches, [each for each in matches if not _narrows(each, arguments)]):
        for each in pool:
            if all(each is other or _is_better(each, other, arguments) for other in pool):
                return each
    if not matches:
        return None
    unbeaten = [each for each in matches if not any(_is_better(other, each, arguments) for other in matches)]
    choices = " and ".join(signature(each.function) for each in unbeaten[:2])
    example = next((a for a, b in zip(unbeaten[0].types, unbeaten[-1].types, strict=True) if a != b), "decimal")
    raise Refusal(node, "ambiguous", f"{choices} fit equally well. Choose one with a cast, such as ({example}).")


def signature(function: Function) -> str:
    parameters = (
        str(each.type) if each.direction == "in" else f"{each.direction} {each.type}" for each in function.parameters
    )
    return f"{function.name}({', '.join(parameters)})"


def _apply(node: Node, function: Function, arguments: Sequence[Typed]) -> Match | None:
    parameters = function.parameters
    if (fitted := _fit(parameters, arguments)) is not None:
        return Match(function, tuple(each.type for each in parameters), fitted, is_expanded=False)
    if not function.is_variadic:
        return None
    *fixed, tail = parameters
    assert isinstance(tail.type, ListType)
    expanded = [*fixed, *[Parameter(tail.name, tail.type.item)] * (len(arguments) - len(fixed))]
    if (fitted := _fit(expanded, arguments)) is None:
        return None
    packed = (*fitted[: len(fixed)], ArrayOf(tail.type, node, fitted[len(fixed) :]))
    return Match(function, tuple(each.type for each in expanded), packed, is_expanded=True)


def _fit(parameters: Sequence[Parameter], arguments: Sequence[Typed]) -> tuple[Typed, ...] | None:
    if len(parameters) != len(arguments):
        return None
    fitted = []
    for parameter, argument in zip(parameters, arguments, strict=True):
        direction = argument.direction if isinstance(argument, Reference) else "in"
        if direction == "in":
            value = implicit(argument, parameter.type) if parameter.direction == "in" else None
        elif parameter.type is UNKNOWN:
            value = argument
        else:
            value = argument if (direction, argument.type) == (parameter.direction, parameter.type) else None
        if value is None:
            return None
        fitted.append(value)
    return tuple(fitted)


def _narrows(match: Match, arguments: Sequence[Typed]) -> bool:
    pairs = zip(arguments, match.types, strict=True)
    return any(
        type_ in INTEGER_RANGES if each.type is INTEGER else not converts_implicitly(each.type, type_)
        for each, type_ in pairs
        if each.type is INTEGER or isinstance(each, Constant)
    )


def _is_better(first: Match, second: Match, arguments: Sequence[Typed]) -> bool:
    pairs = [(each.type, a, b) for each, a, b in zip(arguments, first.types, second.types, strict=True) if a != b]
    if not pairs:
        declares_more = len(first.function.parameters) > len(second.function.parameters)
        return second.is_expanded and (not first.is_expanded or declares_more)
    return any(_is_closer(*pair) for pair in pairs) and not any(_is_closer(source, b, a) for source, a, b in pairs)


def _is_closer(source: Type, first: Type, second: Type) -> bool:
    if source is UNKNOWN:
        return first is OBJECT
    if source in (first, second):
        return source == first
    if second is UNKNOWN or first is UNKNOWN:
        return second is UNKNOWN
    if INTEGER in (first, second) and {first, second} & {*_SIGNED, *_UNSIGNED}:
        return second is INTEGER
    if source is INTEGER and first in _SIGNED and second in (*_SIGNED, *_UNSIGNED):
        return second in _UNSIGNED or _SIGNED.index(first) > _SIGNED.index(second)
    if source is INTEGER and second in (*_SIGNED, *_UNSIGNED):
        return False
    if converts_implicitly(first, second) != converts_implicitly(second, first):
        return converts_implicitly(first, second)
    return first in _SIGNED and second in _UNSIGNED
