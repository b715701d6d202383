"""The members of `Math`."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from engine.library import decimals, floats, integers
from engine.library.comparing import sign_of_difference
from engine.library.names import MIDPOINT_ROUNDING
from engine.library.signatures import Table
from engine.model.errors import RunError
from engine.model.types import INT, INTEGER, INTEGER_RANGES, LONG, SBYTE, SHORT, Ref, Type

_SIGNED = (SBYTE, SHORT, INT, LONG, INTEGER)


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
    for type_ in (*INTEGER_RANGES, INTEGER):
        table[f"static {type_} Max({type_} left, {type_} right)"] = max
        table[f"static {type_} Min({type_} left, {type_} right)"] = min
    for type_ in _SIGNED:
        table[f"static {type_} Abs({type_})"] = partial(_whole_size, type_)
        table[f"static int Sign({type_})"] = _sign
    for type_ in (INT, LONG):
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
