"""The members of the number types and of bool."""

from __future__ import annotations

import math
import sys
from decimal import Decimal
from functools import partial

from engine.library import decimals, floats
from engine.library.comparing import sign_of_difference
from engine.library.conversions import conversion
from engine.library.faults import check_between
from engine.library.integers import checked
from engine.library.members.convert import method_name
from engine.library.members.maths import decimal_rounding
from engine.library.members.objects import trying
from engine.library.number_parsing import parse_bool, parse_number
from engine.library.signatures import Table
from engine.model.types import BOOL, DECIMAL, DOUBLE, FLOAT, INT, INTEGER_RANGES, LONG, UINT, ULONG, Type


def bool_table() -> Table:
    return {
        "const string TrueString": "True",
        "const string FalseString": "False",
        "static bool Parse(string! text)": parse_bool,
        "static bool TryParse(string text, out bool result)": trying(parse_bool, BOOL),
    }


def number_table(type_: Type) -> Table:
    parse = partial(parse_number, type_)
    table: Table = {
        "static Self Parse(string! text; IFormatProvider | string! text, NumberStyles style; IFormatProvider)": parse,
        "static bool TryParse(string text, out Self result)": trying(parse, type_),
        "static bool TryParse(string text, NumberStyles style, IFormatProvider, out Self result)": trying(parse, type_),
    }
    if bounds := INTEGER_RANGES.get(type_):
        table |= {"const Self MinValue": bounds[0], "const Self MaxValue": bounds[-1]}
    elif type_ is DECIMAL:
        table |= _decimal_table()
    elif type_ is DOUBLE:
        table |= _float_table(sys.float_info.max, epsilon=2.0**-1074)
    elif type_ is FLOAT:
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
        **{f"new({each})": conversion(each, DECIMAL) for each in (INT, UINT, LONG, ULONG, FLOAT, DOUBLE)},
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
        **{f"static {each} {method_name(each)}(decimal)": partial(_truncated, each) for each in INTEGER_RANGES},
        **{f"static {each} {method_name(each)}(decimal)": conversion(DECIMAL, each) for each in (FLOAT, DOUBLE)},
    }


def _truncated(type_: Type, value: Decimal) -> int:
    return checked(int(value), type_)


def _from_parts(low: int, middle: int, high: int, is_negative: bool, scale: int) -> Decimal:
    check_between("scale", scale, 0, decimals.MAX_PLACES)
    digits = sum(part % 2**32 << 32 * place for place, part in enumerate((low, middle, high)))
    return Decimal(f"{-digits if is_negative else digits}E-{scale}")
