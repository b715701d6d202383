"""Excel's number formats, such as `£#,##0.00` and `d mmm yyyy`, translated into .NET's and shown by those.

Colours and padding are dropped. A format never hides a value or its sign, as one can in Excel.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from engine.library.date_text import date_text
from engine.library.dates import clock_parts, ticks_of
from engine.library.number_text import number_text
from engine.model.source import FORBIDDEN_IN_XML
from engine.model.types import DATETIME, DECIMAL, NUMBERS, TIMESPAN, Type

_LONGEST = 255  # as in Excel
_TOKEN = re.compile(
    r"""(?isx) "(?P<text>[^"]*)" | \\(?P<escaped>.) | \[\$(?P<currency>[^]-]*)[^]]*\]
    | (?P<dropped>[_*]. | \[(?:black|blue|cyan|green|magenta|red|white|yellow|color\ ?[0-9]+)\])
    | (?P<code>general | am/pm | a/p | e[-+]0+ | \[(?:h+|m+|s+)\] | y+|m+|d+|h+|s+ | [0\#?.,%;@])
    | (?P<other>\[[^]]*\]? | .)"""
)
_DIGITS = frozenset("0#?")
_HALVES = ("am/pm", "a/p")
_TICKS = {"h": 36_000_000_000, "m": 600_000_000, "s": 10_000_000}
_SECOND_DIGITS = 7
_MINUTES = "n"  # Excel spells them as it does months


class FormatError(ValueError):
    """A format cannot be shown. Its text says why."""


class _Literal(str):
    """Text that is shown as it stands, whatever it spells."""


def _sections(text: str) -> list[list[str]]:
    """The codes, in lower case, and the literals of each section, less the one for text."""
    if len(text) > _LONGEST:
        raise FormatError(f"A format has at most {_LONGEST} characters.")
    if FORBIDDEN_IN_XML.search(text):
        raise FormatError("A format cannot hold a control character.")
    sections: list[list[str]] = [[]]
    for token in _TOKEN.finditer(text):
        kind, word = token.lastgroup or "", token[0]
        if kind == "other":
            _refuse_unknown(word)
        if word == ";":
            sections.append([])
        elif kind == "code":
            sections[-1].append(word.lower())
        elif kind != "dropped" and token[kind]:
            sections[-1].append(_Literal(token[kind]))
    if len(sections) > 4:
        raise FormatError("A format has at most four parts, with ; between them.")
    return [each for each in sections[:3] if "@" not in _codes(each)]


def _refuse_unknown(word: str) -> None:
    if word == '"':
        raise FormatError("A quotation mark is not closed.")
    if word[0] == "[":
        raise FormatError(f"{word} cannot be shown. Brackets may hold a colour, a currency such as [$€-407], or h.")
    if word in "\\_*":
        raise FormatError(f"A character must follow {word}.")
    if (word.isascii() and word.isalpha()) or not word.replace("\xa0", " ").replace("\u202f", " ").isprintable():
        raise FormatError(f'{word!r} means nothing in a format. Put words in quotation marks, as in 0.0 "kg".')


def _codes(tokens: Sequence[str]) -> list[str]:
    return [each for each in tokens if not isinstance(each, _Literal)]


class _NumberSection:
    """The part of a format for positive numbers, for negative ones or for zero."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens, codes = tokens, _codes(tokens)
        self.has_digits = "general" in codes or not _DIGITS.isdisjoint(codes)
        self.words = "".join(each for each in tokens if isinstance(each, _Literal)).replace(" ", "")
        places = [at for at, each in enumerate(tokens) if each in _DIGITS and not isinstance(each, _Literal)]
        if places and "/" in tokens[places[0] : places[-1] + 2] and "?" in codes:
            raise FormatError("Fractions such as 1/2 cannot be shown. Use decimals, as in 0.00.")
        if codes.count(".") > 1 or ("general" in codes and codes != ["general"]):
            raise FormatError("A format shows a number once, with one decimal point at most.")
        if places and "," in codes[: min(map(codes.index, _DIGITS.intersection(codes)))]:
            raise FormatError("A comma stands between the digits, as in #,##0.")
        shape = "".join(each for each in codes if each in "0#?.,")
        whole, _, fraction = shape.partition(".")
        if "," in fraction.rstrip(","):
            raise FormatError("A format has a decimal point, and a comma for thousands, as in #,##0.00.")
        # Commas after the last digit each divide by a thousand.
        self._thousands = len(shape) - len(shape.rstrip(",")) + (len(whole) - len(whole.rstrip(","))) * bool(fraction)
        self._places = len(fraction.rstrip(",")) + 2 * codes.count("%") - 3 * self._thousands
        is_scientific = any(each[0] == "e" for each in codes)
        self._significant = len(re.sub("[.,]", "", shape)) if is_scientific else 0
        self.places = None if is_scientific or "general" in codes or self._places < 0 else self._places
        self._pattern = "".join(self._translated(places[-1] if places else -1))

    def _translated(self, last_place: int) -> Iterator[str]:
        for at, token in enumerate(self.tokens):
            if isinstance(token, _Literal) or not (self.has_digits or token == "%"):
                yield "".join(f"\\{each}" for each in token)
            elif token != "," or (at < last_place and self.tokens[at + 1] in _DIGITS):
                yield token.upper().replace("?", "#")

    def text(self, size: Decimal) -> str:
        if "general" in (codes := _codes(self.tokens)):
            return "".join(each if isinstance(each, _Literal) else f"{size:f}" for each in self.tokens)
        if not self.has_digits:
            return "".join(self.tokens)
        _, digits, exponent = size.as_tuple()
        scaled = Decimal((0, digits, int(exponent) - 3 * self._thousands))
        text = number_text(DECIMAL, scaled, self._pattern)
        if not size and "-" in self.words:  # the accounting format's dash, which stands for the number
            return text
        # Under #,### Excel shows nothing at all for zero.
        has_number = "0" in codes or len(re.findall("[0-9]", text)) > len(re.findall("[0-9]", self.words))
        return (
            text if has_number else number_text(DECIMAL, scaled, re.sub(r"(?<!\\)#[#,]*", "0", self._pattern, count=1))
        )

    def rounds(self, size: Decimal) -> bool:
        if self._significant:
            return len("".join(map(str, size.as_tuple().digits)).strip("0")) > self._significant
        return "general" not in _codes(self.tokens) and (Fraction(size) * Fraction(10) ** self._places).denominator > 1


@dataclass(frozen=True, slots=True)
class NumberFormat:
    """A format for numbers."""

    positive: _NumberSection
    negative: _NumberSection | None  # None if it is the positive one after a minus sign
    zero: _NumberSection

    def suits(self, type_: Type) -> bool:
        return type_ in NUMBERS

    @property
    def is_percentage(self) -> bool:
        """Whether it shows hundredths. A per cent sign in quotation marks is only a word."""
        return "%" in _codes(self.positive.tokens)

    def text(self, number: Decimal) -> str:
        sign = "-" * (number < 0 and self.negative is None)
        return sign + self._section(number).text(number.copy_abs()).strip()

    def rounds(self, number: Decimal) -> bool:
        return self._section(number).rounds(number.copy_abs())

    def _section(self, number: Decimal) -> _NumberSection:
        return self.zero if not number else (self.negative or self.positive) if number < 0 else self.positive


@dataclass(frozen=True, slots=True)
class TimeFormat:
    """A format for dates, times of day or durations. A run of `0` in it stands for parts of a second."""

    tokens: tuple[str, ...]

    @property
    def _fields(self) -> set[str]:
        return {each.strip("[")[0] for each in _codes(self.tokens)}

    def suits(self, type_: Type) -> bool:
        if type_ is TIMESPAN:
            return self._fields.isdisjoint("ymd")
        return type_ is DATETIME and not any(each[0] == "[" for each in _codes(self.tokens))

    def text(self, value: datetime | timedelta) -> str:
        if isinstance(value, timedelta) and "a" in self._fields and timedelta() <= value < timedelta(1):
            value = datetime.min + value
        part = self._date_part if isinstance(value, datetime) else self._span_part
        ticks = ticks_of(value)
        parts = (each if isinstance(each, _Literal) else part(value, each) for each in self.tokens)  # type: ignore[arg-type]
        return "-" * (ticks < 0) + "".join(parts).strip()

    def rounds(self, value: datetime | timedelta) -> bool:
        fields, codes = self._fields, _codes(self.tokens)
        if isinstance(value, datetime):
            _, hour, minute, second, _ = clock_parts(ticks_of(value))
            wanted = {"y": 1, "m": 1, "d": 1, "h": hour, _MINUTES: minute, "s": second}
            if any(each and field not in fields for field, each in wanted.items()) or not {"d", "dd"} & {*codes}:
                return True
        units = [_TICKS[each.replace(_MINUTES, "m")] for each in fields if each in ("h", _MINUTES, "s")]
        units += [10 ** max(_SECOND_DIGITS - len(each), 0) for each in codes if each[0] == "0"]
        return bool(ticks_of(value) % min(units, default=_TICKS["s"]))

    def _date_part(self, value: datetime, code: str) -> str:
        match code[0]:
            case "a":
                return date_text(value, "tt")[: 1 if code == "a/p" else 2]
            case "y":
                field = "yy" if len(code) <= 2 else "yyyy"
            case "m":
                return date_text(value, "%M" if code == "m" else code[:4].upper())[: 1 if len(code) == 5 else None]
            case "d":
                field = code[:4]
            case "0":
                field = "f" * min(len(code), _SECOND_DIGITS)
            case _:
                field = code[:2].replace(_MINUTES, "m").replace("h", "h" if "a" in self._fields else "H")
        return date_text(value, "%" * (len(field) == 1) + field)

    def _span_part(self, value: timedelta, code: str) -> str:
        """The largest unit takes all that is above it, so 36 hours never read as 12."""
        ticks, code = abs(ticks_of(value)), code.strip("[]")
        if code[0] == "a":
            return ""
        if code[0] == "0":
            return f"{ticks % _TICKS['s']:0{_SECOND_DIGITS}}"[: len(code)]
        count = ticks // _TICKS[code[0].replace(_MINUTES, "m")]
        is_largest = code[0] == next(each for each in ("h", _MINUTES, "s") if each in self._fields)
        return str(count if is_largest else count % 60).zfill(len(code[:2]))


def _is_time_code(code: str) -> bool:
    return code in _HALVES or code.strip("[")[0] in "ymdhs"


def _time_format(tokens: Sequence[str]) -> TimeFormat:
    result: list[str] = []
    for token in tokens:
        earlier = _codes(result)[-1:]
        if isinstance(token, _Literal) or token in ".,":
            result.append(_Literal(token))
        elif token == "0" and earlier and earlier[0][0] == "0" and result[-1] is earlier[0]:
            result[-1] += "0"
        elif _is_time_code(token) or (token == "0" and earlier and "s" in earlier[0] and result[-1] in ".,"):
            result.append(token)
        else:
            raise FormatError('A format is for numbers or for dates. Put words in quotation marks, as in 0 "days".')
    places = [at for at, each in enumerate(result) if not isinstance(each, _Literal)]
    letters = ["", *(result[at].strip("[")[0] for at in places), ""]
    if "a" in letters and "h" not in letters:
        raise FormatError("AM/PM needs an hour, as in h:mm AM/PM.")
    for at, before, after in zip(places, letters, letters[2:], strict=False):
        if result[at].startswith("[m") or (result[at] in ("m", "mm") and (before == "h" or after == "s")):
            result[at] = result[at].replace("m", _MINUTES)
    return TimeFormat(tuple(result))


@lru_cache(maxsize=512)
def excel_format(text: str) -> NumberFormat | TimeFormat:
    """The format that the text spells. Raises FormatError."""
    sections = _sections(text) or [[]]
    if any(map(_is_time_code, _codes(sections[0]))):
        return _time_format(sections[0])
    if any(_is_time_code(code) for each in sections for code in _codes(each)):
        raise FormatError('A format is for numbers or for dates. Put words in quotation marks, as in 0;0;"nil".')
    positive, negative, zero = (_NumberSection(each) for each in [*sections, [], []][:3])
    if not positive.has_digits:
        raise FormatError("It would not show the value. Write, for example, #,##0.00 or d mmm yyyy.")
    # Excel may tell a negative number by its colour alone.
    is_told_apart = negative.has_digits and negative.words != positive.words
    return NumberFormat(
        positive, negative if is_told_apart else None, zero if zero.has_digits or zero.words else positive
    )


def shown_places(text: str) -> int | None:
    """How many decimals of a number the format shows. None if it fixes no such number, or cannot be shown."""
    return None if format_fault(text, DECIMAL) else excel_format(text).positive.places  # type: ignore[union-attr]


def format_fault(text: str, type_: Type | None = None) -> str:
    """Why the format cannot be shown, or cannot show single values of that type. "" if it can."""
    try:
        found = excel_format(text)
    except FormatError as error:
        return str(error)
    if type_ is None or found.suits(type_):
        return ""
    if type_ in NUMBERS:
        return "It is a format for dates or times. For a number write, for example, #,##0.00."
    if type_ in (DATETIME, TIMESPAN):
        kind, example = ("date", "d mmm yyyy") if type_ is DATETIME else ("duration", "[h]:mm")
        return f"It does not suit a {kind}. Write, for example, {example}."
    return "Only numbers, dates and durations have formats."
