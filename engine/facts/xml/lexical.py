"""Values as XML Schema spells them, read and written as .NET's XmlConvert does."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial
from typing import Any

from engine.facts.values import converter
from engine.library import dates, decimals
from engine.library.boxes import unboxed
from engine.library.dates import offset_at
from engine.library.floats import shortest_single, to_single
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import EnumType, Type, without_null

Reader = Callable[[str], Any]

TEXT_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
ATTRIBUTE_ESCAPES = TEXT_ESCAPES | str.maketrans({"\n": "&#10;", "\t": "&#9;"})

SPACE = " \t\r\n"

_ANY_DAY = date(2000, 1, 1)  # whose offset counts for a time alone
_MINUTE = timedelta(minutes=1)
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_NOT_FINITE = {"INF": math.inf, "-INF": -math.inf, "NaN": math.nan}
_FRACTION = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_WHOLE = re.compile(r"[-+]?[0-9]{1,1000}").fullmatch
_DECIMAL = re.compile(_FRACTION).fullmatch
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?").fullmatch
_MOST_DIGITS = 28
_DOUBLE = re.compile(rf"{_FRACTION}(?:[eE][-+]?[0-9]+)?").fullmatch
_MOMENT = re.compile(
    r"(?:(?P<year>\d{4})(?:-(?P<month>\d\d)(?:-(?P<day>\d\d))?)?)?"
    r"(?:(?(day)T|^)(?P<clock>\d\d:\d\d:\d\d(?:\.\d+)?))?(?<=\d)(?P<zone>Z|[-+]\d\d:\d\d)?",
    re.ASCII,
).fullmatch
_DURATION = re.compile(
    r"(-?)P(?!$)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?!$)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.(\d+))?S)?)?", re.ASCII
).fullmatch


def text_reader(type_: Type, spaces: str = "") -> Reader:
    """A reader of a type. It raises ValueError for text of another form, and OverflowError for a value out of range."""
    read, _ = _lexical_form(without_null(type_))
    return partial(_with_normal_spaces, read, spaces) if spaces else read


def expected_form(type_: Type) -> str:
    _, description = _lexical_form(without_null(type_))
    return description


def _lexical_form(type_: Type) -> tuple[Reader, str]:
    """The reader of a type, and the text that it takes, in words."""
    if isinstance(type_, EnumType):
        return partial(_enum, type_), f"one of {', '.join(type_.numbers)}"
    if bounds := types.INTEGER_RANGES.get(type_):
        return partial(_whole, bounds), f"a whole number from {bounds.start:,} to {bounds.stop - 1:,}"
    return _FORMS.get(type_, (str, "text"))


def _with_normal_spaces(read: Reader, spaces: str, text: str) -> Any:
    """Reads the text with its spaces replaced or collapsed, as XML Schema's whiteSpace facet says."""
    text = re.sub(f"[{SPACE}]", " ", text)
    return read(re.sub(" +", " ", text).strip(" ") if spaces == "collapse" else text)


def _untyped(text: str) -> Any:
    """A number or a truth only if it would be written the same again, so that 007 and +49 stay text."""
    plain = text.strip(SPACE)
    if plain in ("true", "false"):
        return plain == "true"
    return Decimal(plain) if _PLAIN_NUMBER(plain) and len(plain) <= _MOST_DIGITS else text


def _whole(bounds: range | None, text: str) -> int:
    if not _WHOLE(text.strip(SPACE)):
        raise ValueError
    if bounds is not None and int(text) not in bounds:
        raise OverflowError
    return int(text)


def _decimal(text: str) -> Decimal:
    if not _DECIMAL(text.strip(SPACE)):
        raise ValueError
    try:
        return decimals.fit(Decimal(text))
    except RunError:
        raise OverflowError from None


def _binary(narrowed: Callable[[float], float], text: str) -> float:
    text = text.strip(SPACE)
    if not _DOUBLE(text):
        if text in _NOT_FINITE:
            return _NOT_FINITE[text]
        raise ValueError
    if math.isinf(number := narrowed(float(text))):
        raise OverflowError
    return number


def _truth(text: str) -> bool:
    if (truth := _TRUTHS.get(text.strip(SPACE))) is None:
        raise ValueError
    return truth


def _enum(enum: EnumType, text: str) -> Any:
    return converter(enum)(int(text) if _WHOLE(text.strip(SPACE)) else text.strip(SPACE))


def _moment(text: str) -> datetime:
    """A date, a time or both. A time alone falls on the first day of the year 1."""
    found = _MOMENT(text.strip(SPACE))
    if not found:
        raise ValueError
    day = f"{found['year'] or '0001'}-{found['month'] or '01'}-{found['day'] or '01'}"
    if not found["clock"]:  # a day is that day in any zone
        return dates.parse_iso(day)
    clock, zone = found["clock"], found["zone"] or ""
    if re.fullmatch(r"24:00:00(?:\.0+)?", clock) and day != "9999-12-31":  # XML Schema's end of a day
        return _moment(text.replace(clock, "00:00:00")) + timedelta(days=bool(found["year"]))
    if zone and not found["year"]:  # the offset may carry it into another day
        return dates.date_at(dates.ticks_of(dates.parse_iso(f"{_ANY_DAY}T{clock}{zone}")) % dates.DAY)
    return dates.parse_iso(f"{day}T{clock}{zone}")


def _duration(text: str) -> timedelta:
    found = _DURATION(text.strip(SPACE))
    if not found:
        raise ValueError
    sign, *parts, fraction = found.groups("")
    years, months, days, *clock = (int(part or 0) for part in parts)
    days += (years + months // 12) * 365 + months % 12 * 30
    ticks = dates.clock_ticks(days, *clock) + dates.fraction_ticks(fraction)
    if ticks not in dates.SPAN_TICKS:
        raise OverflowError
    return dates.span_of(-ticks if sign else ticks)


def xml_text(value: Any, type_: Type = types.UNKNOWN, old: str = "") -> str:
    """Spells a value, or raises ValueError. A date keeps the form of the `old` text where that loses nothing."""
    match value := unboxed(value):
        case Enum():
            return value.name
        case bool():
            return "true" if value else "false"
        case str() | int():
            return str(value)
        case Decimal():
            return f"{value:f}"
        case float():
            return _binary_text(value, is_single=without_null(type_) is types.FLOAT)
        case datetime():
            return _moment_text(value, old)
        case timedelta():
            return _duration_text(value)
    raise ValueError


def _binary_text(value: float, is_single: bool) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "INF" if value > 0 else "-INF"
    return (shortest_single(value) if is_single else repr(value)).removesuffix(".0").upper()


def _moment_text(value: datetime, old: str) -> str:
    text = dates.iso_text(value)
    form = _MOMENT(old.strip(SPACE))
    if not form:
        return text
    with suppress(ValueError):
        if value == _moment(old):
            return old
    day, clock = text.split("T")
    if not form["clock"] and value == datetime.combine(value, time()):
        return day + (form["zone"] or "")
    is_clock = not form["year"] and value.date() == date.min
    if not form["zone"]:
        return clock if is_clock else text
    offset = offset_at(datetime.combine(_ANY_DAY if is_clock else value, value.time()))
    if offset % _MINUTE:  # local mean time, which XML cannot spell
        return f"{dates.iso_text(dates.to_utc(value))}Z"
    hours, minutes = divmod(abs(offset) // _MINUTE, 60)
    zone = f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}" if offset else "Z"
    return (clock if is_clock else text) + zone


def moment_in_form(value: datetime, form: str, old: str) -> str:
    """Spells a field that holds only a "date" or a "time". Raises ValueError if the value is more than that."""
    if value.date() != date.min if form == "time" else value != datetime.combine(value, time()):
        raise ValueError
    found = _MOMENT(old.strip(SPACE))
    is_alike = found and not found["year" if form == "time" else "clock"]
    text = _moment_text(value, old if is_alike else "")
    return text if is_alike else text.split("T")[form == "time"]


def _duration_text(value: timedelta) -> str:
    ticks = dates.ticks_of(value)
    days, hours, minutes, seconds, fraction = dates.clock_parts(ticks)
    second_text = f"{seconds}.{fraction:07}".rstrip("0").rstrip(".")
    parts = ((str(hours), "H"), (str(minutes), "M"), (second_text, "S"))
    clock = "".join(amount + unit for amount, unit in parts if amount != "0") if ticks else "0S"
    return f"{'-' * (ticks < 0)}P{f'{days}D' if days else ''}{clock and f'T{clock}'}"


_FORMS: dict[Type, tuple[Reader, str]] = {
    types.UNKNOWN: (_untyped, "text"),
    types.BOOL: (_truth, "true, false, 1 or 0"),
    types.CHAR: (converter(types.CHAR), "a single character"),
    types.INTEGER: (partial(_whole, None), "a whole number"),
    types.DECIMAL: (_decimal, "a number such as 1234.5, of up to 28 digits"),
    types.DOUBLE: (partial(_binary, float), "a number such as 1234.5 or 1.2E3"),
    types.FLOAT: (partial(_binary, to_single), "a number such as 1234.5 or 1.2E3"),
    types.DATETIME: (_moment, "a date such as 2024-01-31 or 2024-01-31T10:30:00"),
    types.TIMESPAN: (_duration, "a duration such as P1DT2H30M"),
}
