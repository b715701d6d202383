"""Numbers and Booleans from text, as .NET's `Parse` methods read them."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import Any

from engine.library import decimals
from engine.library.characters import WHITE_SPACE
from engine.library.faults import overflow, quoted, unreadable
from engine.library.floats import to_single
from engine.library.integers import MAX_DIGITS, bit_width, checked, wrapped
from engine.library.names import NUMBER_STYLES
from engine.model.errors import RunError
from engine.model.types import DECIMAL, FLOAT, INTEGER_RANGES, WHOLE_NUMBERS, Type

_STYLES = NUMBER_STYLES.numbers
_SPECIAL = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
# Each group is named after the style that allows it.
_NUMBER = r"""(?x)
    (?P<AllowLeadingWhite>[\t-\r ]*+)
    (?P<before>[-+(¤]{0,2}+)
    (?=\.?[0-9]) (?P<whole>[0-9,]*+)
    (?P<AllowDecimalPoint>\.[0-9]*+)?
    (?P<AllowExponent>[Ee][-+]?[0-9]++)?
    (?P<after>[-+)¤\t-\r ]*+) \0*
"""
_BEFORE = {"+": "AllowLeadingSign", "-": "AllowLeadingSign", "(": "AllowParentheses", "¤": "AllowCurrencySymbol"}
_AFTER = {"+": "AllowTrailingSign", "-": "AllowTrailingSign", ")": "AllowParentheses", "¤": "AllowCurrencySymbol"}


def parse_number(type_: Type, text: str, style: Any = None) -> Any:
    styles = _usual_styles(type_) if style is None else NUMBER_STYLES.number_of(style)
    is_hex = styles & _STYLES["AllowHexSpecifier"]
    if type_ in WHOLE_NUMBERS:
        if is_hex:
            return parse_in_base(type_, text.strip(WHITE_SPACE) if styles & 3 else text, 16)
        return _whole(_read(text, styles, type_), text, type_)
    if is_hex:
        raise RunError("Argument", f"A number of type {type_} cannot be read as hexadecimal.")
    if type_ is DECIMAL:
        return decimals.fit(_read(text, styles, type_))
    if (special := _SPECIAL.get(text.strip(WHITE_SPACE))) is not None:
        return special
    value = float(_read(text, styles, type_))
    value = to_single(value) if type_ is FLOAT else value
    if math.isinf(value):
        raise overflow(quoted(text), type_)
    return value or 0.0


def _usual_styles(type_: Type) -> int:
    if type_ in WHOLE_NUMBERS:
        return _STYLES["Integer"]
    return _STYLES["Number"] if type_ is DECIMAL else _STYLES["Float"] | _STYLES["AllowThousands"]


def _read(text: str, styles: int, type_: Type) -> Decimal:
    found = re.fullmatch(_NUMBER, text)
    if not found or not _is_allowed(found, styles):
        raise unreadable(text, f"a number of type {type_}")
    sign = "-" * bool({"-", "("} & {*found["before"], *found["after"]})
    # An exponent of five digits is already beyond every type.
    exponent = re.sub("0*([0-9]{1,5})[0-9]*", r"\1", found["AllowExponent"] or "")
    return Decimal(sign + found["whole"].replace(",", "") + (found["AllowDecimalPoint"] or "") + exponent)


def _is_allowed(found: re.Match[str], styles: int) -> bool:
    needed = [name for name, part in found.groupdict().items() if part and name in _STYLES]
    needed += [_BEFORE[mark] for mark in found["before"]]
    needed += [_AFTER.get(mark, "AllowTrailingWhite") for mark in found["after"]]
    needed += ["AllowThousands"] * ("," in found["whole"])
    marks = re.sub(r"\s", "", found["before"] + found["after"]).replace("¤", "", 1)
    return marks in ("", "+", "-", "()") and all(styles & _STYLES[name] for name in needed)


def _whole(number: Decimal, text: str, type_: Type) -> int:
    if (number and number.adjusted() >= MAX_DIGITS) or number != int(number):
        raise overflow(quoted(text), type_)
    return checked(int(number), type_)


def parse_in_base(type_: Type, text: str, base: int) -> int:
    """Reads the bits of a whole number in base 2, 8 or 16, so that `FFFFFFFF` is the int -1."""
    if not text or not set(text.lower()) <= set("0123456789abcdef"[:base]):
        raise unreadable(text, f"a whole number in base {base}")
    bits = int(text, base)
    if bits >> bit_width(type_):
        raise overflow(quoted(text), type_)
    return wrapped(bits, INTEGER_RANGES[type_]) if type_ in INTEGER_RANGES else bits


def parse_bool(text: str) -> bool:
    word = text.strip(WHITE_SPACE + "\0").lower()
    if word not in ("true", "false"):
        raise unreadable(text, "True or False")
    return word == "true"
