"""The members of the number types, of bool and of `Math`."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from engine.library import decimals, floats, integers
from engine.library.clr_types import MIDPOINT_ROUNDING
from engine.library.comparing import sign_of_difference
from engine.library.conversions import conversion
from engine.library.errors import check_between
from engine.library.integers import checked
from engine.library.members.convert import method_name
from engine.library.members.objects import trying
from engine.library.members.signatures import Table
from engine.library.number_text import parse_bool, parse_number
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import Ref, Type

_SIGNED = (types.SBYTE, types.SHORT, types.INT, types.LONG, types.INTEGER)


def math_table() -> Table:
    table: Table = {
        "const double PI": math.pi,
        "const double E": math.e,
        **decimal_rounding(),
        **_rounding("double", floats.rounded),
        "static double Floor(double)": partial(_whole_double, math.floor),
        "static double Ceiling(double)": partial(_whole_double, math.ceil),
        "static double Truncate(double)": partial(_whole_double, math.trunc),
        "static decimal Abs(decimal)": Decimal.copy_abs,
        "static int Sign(decimal)": _sign,
        "static decimal Max(decimal left, decimal right)": max,
        "static decimal Min(decimal left, decimal right)": lambda left, right: left if left < right else right,
        "static double Pow(double, double power)": _power,
        "static double Log(double)": partial(_logarithm, math.log),
        "static double Log10(double)": partial(_logarithm, math.log10),
        "static double Log(double, double base)": _logarithm_in_base,
        "static double Atan2(double y, double x)": math.atan2,
        "static double IEEERemainder(double left, double right)": partial(_ieee, math.remainder),
        "static long BigMul(int left, int right)": int.__mul__,
    }
    for name in ("Sqrt", "Exp", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh"):
        table[f"static double {name}(double)"] = partial(_ieee, getattr(math, name.lower()))
    for name in ("float", "double"):
        table[f"static {name} Abs({name})"] = abs
        table[f"static int Sign({name})"] = _sign
        table[f"static {name} Max({name} left, {name} right)"] = lambda a, b: a if a > b or a != a else b
        table[f"static {name} Min({name} left, {name} right)"] = lambda a, b: a if a < b or a != a else b
    for type_ in (*types.INTEGER_RANGES, types.INTEGER):
        table[f"static {type_} Max({type_} left, {type_} right)"] = max
        table[f"static {type_} Min({type_} left, {type_} right)"] = min
    for type_ in _SIGNED:
        table[f"static {type_} Abs({type_})"] = partial(_whole_size, type_)
        table[f"static int Sign({type_})"] = _sign
    for type_ in (types.INT, types.LONG):
        table[f"static {type_} DivRem({type_} left, {type_} right, out {type_} remainder)"] = partial(_divide, type_)
    return table


def decimal_rounding() -> Table:
    """The methods that `Math` and `decimal` share."""
    return {
        **_rounding("decimal", decimals.rounded),
        "static decimal Floor(decimal)": decimals.floor,
        "static decimal Ceiling(decimal)": decimals.ceiling,
        "static decimal Truncate(decimal)": decimals.truncate,
    }


def _rounding(name: str, rounded: Callable[..., Any]) -> Table:
    def in_mode(value: Any, places: int, mode: Any) -> Any:
        if mode not in MIDPOINT_ROUNDING.numbers:
            raise RunError("Argument", f"{mode} is not a way of rounding. Use ToEven or AwayFromZero.")
        return rounded(value, places, mode)

    return {
        f"static {name} Round({name}; int places)": rounded,
        f"static {name} Round({name}, int places, MidpointRounding mode)": in_mode,
        f"static {name} Round({name}, MidpointRounding mode)": lambda value, mode: in_mode(value, 0, mode),
    }


def _whole_double(rounding: Callable[[float], int], value: float) -> float:
    return math.copysign(rounding(value), value) if math.isfinite(value) else value


def _whole_size(type_: Type, value: int) -> int:
    return value if value >= 0 else integers.checked(-value, type_)


def _sign(value: Any) -> int:
    if value != value:
        raise RunError("Arithmetic", "NaN has no sign.")
    return sign_of_difference(value, 0)


def _divide(type_: Type, left: int, right: int, remainder: Ref) -> int:
    quotient = integers.divider(type_)(left, right)
    remainder.value = left - right * quotient
    return quotient


def _ieee(function: Callable[..., float], *arguments: float) -> float:
    """Gives NaN or an infinity where Python raises."""
    try:
        return function(*arguments)
    except ValueError:
        return math.nan
    except OverflowError:
        return math.copysign(math.inf, arguments[0]) if function is math.sinh else math.inf


def _logarithm(function: Callable[[float], float], value: float) -> float:
    return _ieee(function, value) if value else -math.inf


def _logarithm_in_base(value: float, base: float) -> float:
    if base == 1 or (value != 1 and base in (0, math.inf)):
        return math.nan
    return floats.divide(_logarithm(math.log, value), _logarithm(math.log, base))


def _power(value: float, power: float) -> float:
    try:
        return math.pow(value, power)
    except (OverflowError, ValueError):
        if value < 0 and power % 1:
            return math.nan
        return math.copysign(math.inf, value) if power % 2 == 1 else math.inf


def bool_table() -> Table:
    return {
        "const string TrueString": "True",
        "const string FalseString": "False",
        "static bool Parse(string! text)": parse_bool,
        "static bool TryParse(string text, out bool result)": trying(parse_bool, types.BOOL),
    }


def number_table(type_: Type) -> Table:
    parse = partial(parse_number, type_)
    table: Table = {
        "static Self Parse(string! text; IFormatProvider | string! text, NumberStyles style; IFormatProvider)": parse,
        "static bool TryParse(string text, out Self result)": trying(parse, type_),
        "static bool TryParse(string text, NumberStyles style, IFormatProvider, out Self result)": trying(parse, type_),
    }
    if bounds := types.INTEGER_RANGES.get(type_):
        table |= {"const Self MinValue": bounds[0], "const Self MaxValue": bounds[-1]}
    elif type_ is types.DECIMAL:
        table |= _decimal_table()
    elif type_ is types.DOUBLE:
        table |= _float_table(sys.float_info.max, epsilon=2.0**-1074)
    elif type_ is types.FLOAT:
        table |= _float_table(floats.MAX_SINGLE, epsilon=2.0**-149)
    return table


def _float_table(largest: float, epsilon: float) -> Table:
    return {
        "const Self MinValue": -largest,
        "const Self MaxValue": largest,
        "const Self Epsilon": epsilon,
        "const Self NaN": math.nan,
        "const Self PositiveInfinity": math.inf,
        "const Self NegativeInfinity": -math.inf,
        "static bool IsNaN(Self)": math.isnan,
        "static bool IsInfinity(Self)": math.isinf,
        "static bool IsPositiveInfinity(Self)": lambda value: value == math.inf,
        "static bool IsNegativeInfinity(Self)": lambda value: value == -math.inf,
    }


def _decimal_table() -> Table:
    return {
        "const decimal MinValue": decimals.MIN_VALUE,
        "const decimal MaxValue": decimals.MAX_VALUE,
        "const decimal Zero": decimals.ZERO,
        "const decimal One": Decimal(1),
        "const decimal MinusOne": Decimal(-1),
        **{
            f"new({each})": conversion(each, types.DECIMAL)
            for each in (types.INT, types.UINT, types.LONG, types.ULONG, types.FLOAT, types.DOUBLE)
        },
        "new(int low, int middle, int high, bool isNegative, byte scale)": _from_parts,
        "static decimal Add(decimal left, decimal right)": decimals.add,
        "static decimal Subtract(decimal left, decimal right)": decimals.subtract,
        "static decimal Multiply(decimal left, decimal right)": decimals.multiply,
        "static decimal Divide(decimal left, decimal right)": decimals.divide,
        "static decimal Remainder(decimal left, decimal right)": decimals.remainder,
        "static decimal Negate(decimal)": decimals.negate,
        "static int Compare(decimal left, decimal right)": sign_of_difference,
        "static bool Equals(decimal left, decimal right)": Decimal.__eq__,
        **decimal_rounding(),
        **{f"static {each} {method_name(each)}(decimal)": partial(_truncated, each) for each in types.INTEGER_RANGES},
        **{
            f"static {each} {method_name(each)}(decimal)": conversion(types.DECIMAL, each)
            for each in (types.FLOAT, types.DOUBLE)
        },
    }


def _truncated(type_: Type, value: Decimal) -> int:
    return checked(int(value), type_)


def _from_parts(low: int, middle: int, high: int, is_negative: bool, scale: int) -> Decimal:
    check_between("scale", scale, 0, decimals.MAX_PLACES)
    digits = sum(part % 2**32 << 32 * place for place, part in enumerate((low, middle, high)))
    return Decimal(f"{-digits if is_negative else digits}E-{scale}")
