"""Numbers as text and from text, by .NET's standard formats (`N2`), custom ones (`#,##0.00`) and `Parse` methods."""

from __future__ import annotations

import math
import re
from decimal import MAX_PREC, ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any

from engine.library import decimals
from engine.library.characters import WHITE_SPACE
from engine.library.clr_types import NUMBER_STYLES
from engine.library.decimals import plain_text, roomy_context
from engine.library.errors import bad_format, overflow, quoted, unreadable
from engine.library.floats import to_single
from engine.library.integers import MAX_DIGITS, bit_width, checked, wrapped
from engine.model.errors import RunError
from engine.model.types import DECIMAL, DOUBLE, FLOAT, INTEGER_RANGES, WHOLE_NUMBERS, Type

_CONTEXT = roomy_context(ROUND_HALF_UP, MAX_PREC)
# The significant digits that .NET starts from: usually, and where a format asks for more.
_DIGITS: dict[Type, tuple[int, int]] = {DOUBLE: (15, 17), FLOAT: (7, 9)}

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


def number_text(type_: Type, value: Any, format_: str | None = None) -> str:
    if type_ in _DIGITS and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    standard = re.fullmatch("([A-Za-z])([0-9]{1,2})?", format_ or "G")
    if not standard:
        return _custom(_digits_of(type_, value), format_ or "")
    letter, precision = standard[1], int(standard[2]) if standard[2] else None
    match letter.upper():
        case "D" if type_ in WHOLE_NUMBERS:
            return str(value).zfill((precision or 0) + (value < 0))
        case "X" if type_ in WHOLE_NUMBERS:
            return format(value % 2 ** bit_width(type_) if value < 0 else value, letter).zfill(precision or 0)
        case "R" if type_ in _DIGITS:
            return _round_trip(type_, value)
        case "G":
            return _general(type_, value, precision, "E" if letter == "G" else "e")
        case "E":
            places = 6 if precision is None else precision
            mantissa, exponent = _scientific(_digits_of(type_, value, places + 1), 1, places)
            return f"{mantissa:f}{letter}{exponent:+04}"
        case "C" | "F" | "N" | "P":
            return _fixed(_digits_of(type_, value), letter.upper(), 2 if precision is None else precision)
    raise bad_format(standard[0], f"a number of type {type_}")


def _digits_of(type_: Type, value: Any, wanted: int = 0) -> Decimal:
    if type_ not in _DIGITS:
        return Decimal(value)
    usual, most = _DIGITS[type_]
    exact = Decimal.from_float(value)
    return _rounded(exact, (most if wanted > usual else usual) - 1 - exact.adjusted())


def _rounded(number: Decimal, places: int) -> Decimal:
    return _CONTEXT.plus(_CONTEXT.quantize(number, _CONTEXT.scaleb(1, -places)))


def _scientific(number: Decimal, whole_digits: int, places: int) -> tuple[Decimal, int]:
    """The mantissa, with so many digits before and after its point, and the exponent."""
    if not number:
        return _rounded(number, places), 0
    number = _rounded(number, whole_digits + places - 1 - number.adjusted())
    exponent = number.adjusted() + 1 - whole_digits
    return _rounded(_CONTEXT.scaleb(number, -exponent), places), exponent


def _general(type_: Type, value: Any, precision: int | None, letter: str) -> str:
    if type_ is DECIMAL and precision is None:
        return plain_text(value)
    if type_ in WHOLE_NUMBERS and not precision:
        return str(value)
    precision = precision or (29 if type_ is DECIMAL else _DIGITS[type_][0])
    mantissa, exponent = _scientific(_digits_of(type_, value, precision), 1, precision - 1)
    if -5 < exponent < precision:
        return f"{_CONTEXT.normalize(_CONTEXT.scaleb(mantissa, exponent)):f}"
    return f"{_CONTEXT.normalize(mantissa):f}{letter}{exponent:+03}"


def _round_trip(type_: Type, value: float) -> str:
    usual, most = _DIGITS[type_]
    text = _general(type_, value, usual, "E")
    read = to_single(float(text)) if type_ is FLOAT else float(text)
    return text if read == value else _general(type_, value, most, "E")


def _fixed(number: Decimal, letter: str, places: int) -> str:
    number = _rounded(_CONTEXT.scaleb(number, 2) if letter == "P" else number, places)
    match letter:
        case "C":
            return f"(¤{number.copy_abs():,f})" if number < 0 else f"¤{number:,f}"
        case "P":
            return f"{number:,f} %"
    return format(number, ",f" if letter == "N" else "f")


_TOKEN = r"""(?s)'[^']*'?|"[^"]*"?|\\.?|[Ee][+-]?0+|."""
_POWERS = {"%": 2, "‰": 3}


class _Section:
    """One of the up to three parts of a custom format: for positive numbers, negative ones and zero."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.is_scientific = any(map(_is_exponent, tokens))
        before, _, after = "".join(each for each in tokens if each in ("0", "#", ".", ",")).partition(".")
        before = before.lstrip(",")
        self.is_grouped = "," in before.rstrip(",")
        # Commas just before the point each divide by a thousand.
        self.power = sum(_POWERS.get(each, 0) for each in tokens) - 3 * (len(before) - len(before.rstrip(",")))
        self.whole = before.replace(",", "")
        self.fraction = re.sub("[.,]", "", after)

    def scaled(self, number: Decimal) -> tuple[Decimal, int]:
        """The size of the number as this section shows it, and its exponent."""
        size = _CONTEXT.scaleb(number.copy_abs(), self.power)
        if self.is_scientific:
            return _scientific(size, len(self.whole), len(self.fraction))
        return _rounded(size, len(self.fraction)), 0

    def text(self, size: Decimal, exponent: int) -> str:
        whole, _, fraction = f"{size:f}".partition(".")
        whole = whole.lstrip("0").zfill(len(self.whole if self.is_scientific else self.whole.lstrip("#")))
        fraction = fraction.rstrip("0").ljust(len(self.fraction.rstrip("#")), "0")
        digits = [
            digit + "," * (self.is_grouped and left > 0 and left % 3 == 0)
            for left, digit in zip(range(len(whole) - 1, -1, -1), whole, strict=True)
        ]
        # Digits beyond the placeholders all stand at the first one, or at the point if there is none.
        spare = len(digits) - len(self.whole)
        surplus = "".join(digits[: max(spare, 0)])
        placed = iter([""] * -spare + digits[max(spare, 0) :] + list(fraction))
        point, needs_exponent = "." * bool(fraction), True
        parts = []
        for token in self.tokens:
            if token in ("0", "#"):
                parts.append(surplus + next(placed, ""))
                surplus = ""
            elif token == ".":
                parts.append(surplus + point)
                surplus = point = ""
            elif needs_exponent and _is_exponent(token):
                sign = "-" if exponent < 0 else "+" * ("+" in token)
                parts.append(token[0] + sign + str(abs(exponent)).zfill(min(token.count("0"), 10)))
                needs_exponent = False
            elif token != ",":
                parts.append(literal_text(token))
        return "".join(parts)


def _is_exponent(token: str) -> bool:
    return token[0] in "Ee" and len(token) > 1


def literal_text(token: str) -> str:
    """A piece of a custom format without its quotes or backslash."""
    if token[0] in "'\"":
        return token[1:].removesuffix(token[0])
    return token.removeprefix("\\")


@lru_cache(maxsize=256)
def _sections(format_: str) -> tuple[_Section, _Section, _Section]:
    parts: list[list[str]] = [[]]
    for token in re.findall(_TOKEN, format_):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    positive = _Section(parts[0])
    negative, zero = (_Section(tokens) if tokens else positive for tokens in [*parts, [], []][1:3])
    return positive, negative, zero


def _custom(number: Decimal, format_: str) -> str:
    positive, negative, zero = _sections(format_)
    section = negative if number < 0 else positive
    size, exponent = section.scaled(number)
    if not size:
        return zero.text(size, 0)
    return "-" * (number < 0 and section is positive) + section.text(size, exponent)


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
