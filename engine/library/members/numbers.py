"""The members of the number types, of bool, of `Math` and of `Convert`."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial, reduce
from typing import Any

from engine.library import decimals, floats, integers
from engine.library.boxes import type_of, unboxed
from engine.library.clr_types import MIDPOINT_ROUNDING, runtime_name
from engine.library.conversions import conversion, default_value, is_numeric
from engine.library.date_text import parse_date
from engine.library.errors import check_between, null_argument
from engine.library.formatting import object_text, printer
from engine.library.integers import bit_width, checked
from engine.library.members.objects import itself, sign_of_difference, trying
from engine.library.members.signatures import Table
from engine.library.members.strings import parse_char
from engine.library.number_text import parse_bool, parse_in_base, parse_number
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import Ref, Type

_VALUES = (*types.INTEGER_RANGES, types.FLOAT, types.DOUBLE, types.DECIMAL, types.BOOL, types.CHAR, types.DATETIME)
_PARSERS: dict[Type, Callable[[str], Any]] = {
    types.BOOL: parse_bool,
    types.CHAR: parse_char,
    types.DATETIME: parse_date,
}
_BASE_LETTERS = {2: "b", 8: "o", 10: "d", 16: "x"}
_SIGNED = (types.SBYTE, types.SHORT, types.INT, types.LONG, types.INTEGER)


def linq_table() -> Table:
    """As much of Enumerable as an export needs, for Excel's functions over a list."""

    def some(numbers: Any) -> Any:
        if not numbers:
            raise RunError("InvalidOperation", "The list is empty.")
        return numbers

    add_ints = integers.checking(int.__add__, types.INT)
    table: Table = {
        "static decimal Sum(IEnumerable<decimal>! numbers)": lambda numbers: reduce(decimals.add, numbers, Decimal(0)),
        "static int Sum(IEnumerable<int>! numbers)": lambda numbers: reduce(add_ints, numbers, 0),
        "static double Average(IEnumerable<int>! numbers)": lambda numbers: sum(numbers) / len(some(numbers)),
    }
    for name in ("int", "long", "decimal"):
        table[f"static {name} Min(IEnumerable<{name}>! numbers)"] = lambda numbers: min(some(numbers))
        table[f"static {name} Max(IEnumerable<{name}>! numbers)"] = lambda numbers: max(some(numbers))
    return table


def math_table() -> Table:
    table: Table = {
        "const double PI": math.pi,
        "const double E": math.e,
        **_decimal_rounding(),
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
        table[f"static {type_} Abs({type_})"] = partial(_whole_abs, type_)
        table[f"static int Sign({type_})"] = _sign
    for type_ in (types.INT, types.LONG):
        table[f"static {type_} DivRem({type_} left, {type_} right, out {type_} remainder)"] = partial(_divide, type_)
    return table


def _decimal_rounding() -> Table:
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


def _whole_abs(type_: Type, value: int) -> int:
    return value if value >= 0 else checked(-value, type_)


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
    sources = (types.INT, types.UINT, types.LONG, types.ULONG, types.FLOAT, types.DOUBLE)
    return {
        "const decimal MinValue": decimals.MIN_VALUE,
        "const decimal MaxValue": decimals.MAX_VALUE,
        "const decimal Zero": decimals.ZERO,
        "const decimal One": Decimal(1),
        "const decimal MinusOne": Decimal(-1),
        **{f"new({each})": conversion(each, types.DECIMAL) for each in sources},
        "new(int low, int middle, int high, bool isNegative, byte scale)": _from_parts,
        "static decimal Add(decimal left, decimal right)": decimals.add,
        "static decimal Subtract(decimal left, decimal right)": decimals.subtract,
        "static decimal Multiply(decimal left, decimal right)": decimals.multiply,
        "static decimal Divide(decimal left, decimal right)": decimals.divide,
        "static decimal Remainder(decimal left, decimal right)": decimals.remainder,
        "static decimal Negate(decimal)": decimals.negate,
        "static int Compare(decimal left, decimal right)": sign_of_difference,
        "static bool Equals(decimal left, decimal right)": Decimal.__eq__,
        **_decimal_rounding(),
        **{f"static {each} {_method_name(each)}(decimal)": partial(_truncated, each) for each in types.INTEGER_RANGES},
        "static float ToSingle(decimal)": conversion(types.DECIMAL, types.FLOAT),
        "static double ToDouble(decimal)": conversion(types.DECIMAL, types.DOUBLE),
    }


def _truncated(type_: Type, value: Decimal) -> int:
    return checked(int(value), type_)


def _from_parts(low: int, middle: int, high: int, is_negative: bool, scale: int) -> Decimal:
    check_between("scale", scale, 0, decimals.MAX_PLACES)
    digits = sum(part % 2**32 << 32 * place for place, part in enumerate((low, middle, high)))
    return Decimal(f"{-digits if is_negative else digits}E-{scale}")


def _method_name(target: Type) -> str:
    return runtime_name(target).replace("System.", "To")


def convert_table() -> Table:
    table: Table = {
        "static string ToString(object; IFormatProvider)": object_text,
        "static string ToString(string; IFormatProvider)": itself,
    }
    for target in _VALUES:
        method = f"static {target} {_method_name(target)}"
        table |= {f"{method}({source})": _converter(source, target) for source in _VALUES}
        table[f"{method}(string; IFormatProvider)"] = partial(_from_text, target)
        table[f"{method}(object; IFormatProvider)"] = partial(_from_object, target)
        if target in types.INTEGER_RANGES:
            table[f"{method}(string, int base)"] = partial(_from_base, target)
    for source in (*_VALUES, types.INTEGER):
        table[f"static string ToString({source}; IFormatProvider)"] = printer(source)
    for source in (types.BYTE, types.SHORT, types.INT, types.LONG):
        table[f"static string ToString({source}, int base)"] = partial(_in_base, source)
    return table


def _converter(source: Type, target: Type) -> Callable[[Any], Any]:
    pair = {source, target}
    is_possible = all(each is types.BOOL or is_numeric(each) for each in pair) and not (
        types.CHAR in pair and pair & {types.BOOL, types.FLOAT, types.DOUBLE, types.DECIMAL}
    )
    if source is target or is_possible:
        return conversion(source, target) or itself

    def refuse(value: Any) -> Any:
        raise RunError("InvalidCast", f"A value of type {source} cannot be converted to {target}.")

    return refuse


def _from_text(target: Type, text: str | None) -> Any:
    if text is not None:
        return _PARSERS[target](text) if target in _PARSERS else parse_number(target, text)
    if target is types.CHAR:
        raise null_argument("The text given to ToChar")
    return default_value(target)


def _from_object(target: Type, value: Any) -> Any:
    if value is None:
        return default_value(target)
    source = type_of(value)
    return _from_text(target, value) if source is types.STRING else _converter(source, target)(unboxed(value))


def _check_base(base: int) -> None:
    if base not in _BASE_LETTERS:
        raise RunError("Argument", f"The base is {base}, but it must be 2, 8, 10 or 16.")


def _from_base(target: Type, text: str | None, base: int) -> Any:
    _check_base(base)
    if text is None or base == 10:
        return _from_text(target, text)
    return parse_in_base(target, text.lower().removeprefix("0x") if base == 16 else text, base)


def _in_base(source: Type, value: int, base: int) -> str:
    _check_base(base)
    return format(value if base == 10 else value % 2 ** bit_width(source), _BASE_LETTERS[base])
