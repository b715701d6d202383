"""Dates and time spans as text, by .NET's standard and custom formats."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from engine.library.dates import SECOND, clock_parts, ticks_of, timespan_text
from engine.library.faults import bad_format
from engine.library.names import DAY_OF_WEEK
from engine.library.number_formats import literal_text
from engine.library.zones import offset_at

DAYS = tuple(DAY_OF_WEEK.numbers)
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_STANDARD = {
    letter: pattern
    for letters, pattern in {
        "d": "MM/dd/yyyy",
        "D": "dddd, dd MMMM yyyy",
        "f": "dddd, dd MMMM yyyy HH:mm",
        "FU": "dddd, dd MMMM yyyy HH:mm:ss",
        "g": "MM/dd/yyyy HH:mm",
        "G": "MM/dd/yyyy HH:mm:ss",
        "mM": "MMMM dd",
        "oO": "yyyy-MM-ddTHH:mm:ss.fffffffK",
        "rR": "ddd, dd MMM yyyy HH:mm:ss 'GMT'",
        "s": "yyyy-MM-ddTHH:mm:ss",
        "t": "HH:mm",
        "T": "HH:mm:ss",
        "u": "yyyy-MM-dd HH:mm:ss'Z'",
        "yY": "yyyy MMMM",
    }.items()
    for letter in letters
}
_TOKEN = r"""(?s)'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|\\.|%[^%]|([dfFghHmMstyz])\1*|."""


def _tokens(pattern: str, what: str) -> list[str]:
    tokens = [found[0] for found in re.finditer(_TOKEN, pattern)]
    if any(each in ("'", '"', "\\", "%") or each.lower().startswith("f" * 8) for each in tokens):
        raise bad_format(pattern, what)
    return [each.removeprefix("%") for each in tokens]


def date_tokens(format_: str) -> list[str]:
    """The fields and literal pieces of a date's format."""
    if len(format_) == 1 and format_ not in _STANDARD:
        raise bad_format(format_, "a date")
    return _tokens(_STANDARD.get(format_, format_), "a date")


def date_literal(token: str) -> str:
    text = literal_text(token)
    return re.sub(r"(?s)\\(.)", r"\1", text) if token[0] in "'\"" else text


def date_text(value: datetime, format_: str | None = None) -> str:
    text = ""
    for token in date_tokens(format_ or "G"):
        part = _date_part(value, token)
        # A fraction that comes out empty takes its point with it.
        text = text.removesuffix(".") if token[0] == "F" and not part else text + part
    return text


def _date_part(value: datetime, token: str) -> str:
    width = len(token)
    match token[0]:
        case "d" | "M" if width > 2:
            name = DAYS[value.isoweekday() % 7] if token[0] == "d" else MONTHS[value.month - 1]
            return name[:3] if width == 3 else name
        case "d" | "M" | "H" | "m" | "s" as letter:
            numbers = {"d": value.day, "M": value.month, "H": value.hour, "m": value.minute, "s": value.second}
            return str(numbers[letter]).zfill(min(width, 2))
        case "h":
            return str(value.hour % 12 or 12).zfill(min(width, 2))
        case "y":
            return str(value.year % 100 if width <= 2 else value.year).zfill(width)
        case "f" | "F":
            return _fraction(ticks_of(value) % SECOND, token)
        case "t":
            return ("AM" if value.hour < 12 else "PM")[:width]
        case "z":
            ahead = offset_at(value) // timedelta(minutes=1)
            sign, (hours, minutes) = "-" if ahead < 0 else "+", divmod(abs(ahead), 60)
            return (f"{sign}{hours}", f"{sign}{hours:02}", f"{sign}{hours:02}:{minutes:02}")[min(width, 3) - 1]
        case "g":
            return "A.D."
        case "K":
            return ""
    return date_literal(token)


def _fraction(ticks: int, token: str) -> str:
    digits = f"{ticks:07}"[: len(token)]
    return digits.rstrip("0") if token[0] == "F" else digits


def span_text(value: timedelta, format_: str | None = None) -> str:
    if not format_ or format_ in ("c", "t", "T"):
        return timespan_text(value)
    ticks = ticks_of(value)
    days, hours, minutes, seconds, fraction = clock_parts(ticks)
    sign = "-" * (ticks < 0)
    if format_ == "G":
        return f"{sign}{days}:{hours:02}:{minutes:02}:{seconds:02}.{fraction:07}"
    if format_ == "g":
        tail = f".{fraction:07}".rstrip("0").rstrip(".")
        return f"{sign}{f'{days}:' if days else ''}{hours}:{minutes:02}:{seconds:02}{tail}"
    numbers = {"d": days, "h": hours, "m": minutes, "s": seconds}
    text = ""
    for token in _tokens(format_, "a time span"):
        letter = token[0]
        if len(format_) == 1 or letter not in "dhmsfF'\"\\" or (letter in "hms" and len(token) > 2):
            raise bad_format(format_, r"a time span, where each separator needs a backslash, as in hh\:mm")
        if letter in numbers:
            text += str(numbers[letter]).zfill(len(token))
        else:
            text += _fraction(fraction, token) if letter in "fF" else date_literal(token)
    return text
