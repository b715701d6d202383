"""WF's binary operators."""

from __future__ import annotations

import operator as python
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from engine.library import characters, dates, decimals, floats, integers
from engine.library.boxes import same_reference
from engine.library.clr_types import ANY_VALUE, TYPE, is_subtype
from engine.library.conversions import converts_implicitly
from engine.library.errors import MAX_LENGTH, check_length
from engine.library.formatting import printer, text_or_empty
from engine.model import types
from engine.model.types import EnumType, Type, is_value_type, without_null

Call = Callable[[Any, Any], Any]


@dataclass(frozen=True, slots=True)
class Operator:
    """A binary operator: its operands are converted to `left` and `right`, and `call` gives the result."""

    left: Type
    right: Type
    returns: Type
    call: Call
    is_native: bool = False  # Python's own operator gives the same and cannot raise
    wraps: range | None = None  # Python's own operator is right whenever its result lies in this range
    is_checked: bool = False  # a result outside that range is the error Overflow, and does not wrap around

    @property
    def can_wrap(self) -> bool:
        return self.wraps is not None and not self.is_checked and self.returns is not types.INTEGER


COMPARING: Mapping[str, Call] = {"==": python.eq, "<": python.lt, "<=": python.le, ">": python.gt, ">=": python.ge}
_BITWISE: Mapping[str, Call] = {"&": python.and_, "|": python.or_}
ARITHMETIC: Mapping[str, Call] = {"+": python.add, "-": python.sub, "*": python.mul}
_DOUBLES: Mapping[str, Call] = {**ARITHMETIC, "/": floats.divide, "%": floats.remainder}
_DECIMALS: Mapping[str, Call] = {
    "+": decimals.add,
    "-": decimals.subtract,
    "*": decimals.multiply,
    "/": decimals.divide,
    "%": decimals.remainder,
}
_TIMES: Mapping[tuple[Type, str, Type], tuple[Type, Call]] = {
    (types.DATETIME, "+", types.TIMESPAN): (types.DATETIME, dates.later),
    (types.DATETIME, "-", types.TIMESPAN): (types.DATETIME, dates.earlier),
    (types.DATETIME, "-", types.DATETIME): (types.TIMESPAN, dates.difference),
    (types.TIMESPAN, "+", types.TIMESPAN): (types.TIMESPAN, dates.add_spans),
    (types.TIMESPAN, "-", types.TIMESPAN): (types.TIMESPAN, dates.difference),
}
_NUMERIC = types.NUMBERS | {types.CHAR}


def operator(symbol: str, left: Type, right: Type) -> Operator | None:
    """The operator that WF applies to operands of these types, if there is one."""
    if types.VOID in (left, right):
        return None
    if symbol == "+" and types.STRING in (left, right):
        return Operator(left, right, types.STRING, _joiner(left, right))
    if left in _NUMERIC and right in _NUMERIC:
        return _of_numbers(symbol, left, right)
    if isinstance(left, EnumType) or isinstance(right, EnumType):
        return _of_enums(symbol, left, right)
    if found := _TIMES.get((left, symbol, right)):
        return Operator(left, right, *found)
    if left is right is types.BOOL:
        call = python.eq if symbol == "==" else _BITWISE.get(symbol)
        return call and Operator(types.BOOL, types.BOOL, types.BOOL, call, is_native=True)
    return _other_comparison(symbol, left, right) if symbol in COMPARING else None


def _promoted(left: Type, right: Type) -> Type | None:
    """The type that C# computes in."""
    pair = {left, right}
    fractions = [each for each in (types.FLOAT, types.DOUBLE, types.DECIMAL) if each in pair]
    if types.INTEGER in pair:
        candidates = fractions or [types.INTEGER]
    else:
        candidates = [types.INT, types.UINT, types.LONG, types.ULONG, *fractions]
    return next((each for each in candidates if all(converts_implicitly(type_, each) for type_ in pair)), None)


@cache
def _of_numbers(symbol: str, left: Type, right: Type) -> Operator | None:
    type_ = _promoted(left, right)
    if type_ is None:
        return None
    if symbol in COMPARING:
        # Python compares whole numbers and decimals exactly, so they need no conversion.
        operands = (left, right) if type_ is types.DECIMAL and types.CHAR not in (left, right) else (type_, type_)
        return Operator(*operands, types.BOOL, COMPARING[symbol], is_native=True)
    if type_ in types.WHOLE_NUMBERS:
        return _of_whole_numbers(symbol, type_)
    if symbol in _BITWISE:
        return None
    if type_ is types.DECIMAL:
        return Operator(type_, type_, type_, _DECIMALS[symbol])
    call = _DOUBLES[symbol]
    if type_ is types.FLOAT:
        return Operator(type_, type_, type_, lambda left, right: floats.to_single(call(left, right)))
    return Operator(type_, type_, type_, call, is_native=symbol in ARITHMETIC)


def _of_whole_numbers(symbol: str, type_: Type) -> Operator:
    signature = (type_, type_, type_)
    if symbol in _BITWISE:
        return Operator(*signature, _BITWISE[symbol], is_native=True)
    if symbol not in ARITHMETIC:
        return Operator(*signature, (integers.divider if symbol == "/" else integers.modulus)(type_))
    if bounds := types.INTEGER_RANGES.get(type_):
        return Operator(*signature, integers.wrapping(ARITHMETIC[symbol], bounds), wraps=bounds)
    return Operator(*signature, integers.unbounded(ARITHMETIC[symbol]), wraps=types.INTEGER_RANGES[types.LONG])


@cache
def checked_operator(symbol: str, type_: Type) -> Operator:
    """The sum, difference or product of whole numbers of one type, which fails where WF's would wrap around."""
    call = integers.checking(ARITHMETIC[symbol], type_)
    return replace(_of_whole_numbers(symbol, type_), call=call, is_checked=True)


def _of_enums(symbol: str, left: Type, right: Type) -> Operator | None:
    """Compares or subtracts two values of one enum, or moves one by a number. It works on their numbers, as ints."""
    enum = left if isinstance(left, EnumType) else right
    assert isinstance(enum, EnumType)
    if left is right and symbol == "==":
        return Operator(enum, enum, types.BOOL, python.eq, is_native=True)
    if symbol not in (*COMPARING, "+", "-"):
        return None
    apply = COMPARING.get(symbol) or integers.wrapping(ARITHMETIC[symbol], types.INTEGER_RANGES[types.INT])

    def on_numbers(first: Any, second: Any) -> Any:
        return apply(integers.enum_number(enum, first), integers.enum_number(enum, second))

    if left is right and symbol != "+":
        return Operator(enum, enum, types.INT if symbol == "-" else types.BOOL, on_numbers)
    takes_number = symbol == "+" or (symbol == "-" and left is enum)
    if not takes_number or not converts_implicitly(right if left is enum else left, types.INT):
        return None
    left, right = (enum, types.INT) if left is enum else (types.INT, enum)
    return Operator(left, right, enum, lambda first, second: integers.enum_value(enum, on_numbers(first, second)))


def _other_comparison(symbol: str, left: Type, right: Type) -> Operator | None:
    compare, pair = COMPARING[symbol], {left, right} - {types.NULL}
    if left is right and left in (types.DATETIME, types.TIMESPAN):
        return Operator(left, right, types.BOOL, compare, is_native=True)
    if symbol == "==" and pair in ({types.STRING}, {TYPE}):
        return Operator(left, right, types.BOOL, compare, is_native=True)
    if pair == {types.STRING}:
        return Operator(left, right, types.BOOL, lambda first, second: compare(characters.collate(first, second), 0))
    if symbol != "==" or is_value_type(left) or is_value_type(right):
        return None
    if types.NULL in (left, right):
        return Operator(left, right, types.BOOL, python.is_)
    if not (is_subtype(left, right) or is_subtype(right, left)):
        return None
    if left in ANY_VALUE or right in ANY_VALUE:
        return Operator(types.OBJECT, types.OBJECT, types.BOOL, same_reference)
    return Operator(left, right, types.BOOL, python.is_)


def _joiner(left: Type, right: Type) -> Call:
    """The `+` of texts.

    As in WF, among texts, numbers and Booleans a null makes the result null, except that null + text is the text.
    Beside any other type, null is empty text.
    """
    lets_null_win = {without_null(left), without_null(right)} <= _NUMERIC | {types.STRING, types.BOOL}
    left_text, right_text = map(printer if lets_null_win else text_or_empty, (left, right))

    def join(first: Any, second: Any) -> Any:
        if lets_null_win and (first is None or second is None):
            return second if right is types.STRING else None
        text = left_text(first) + right_text(second)
        if len(text) > MAX_LENGTH:
            check_length(len(text))
        return text

    return join
