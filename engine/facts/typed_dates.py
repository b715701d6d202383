"""Dates as people and spreadsheets write them: 31/01/2024, 1/31/2024 2:05 PM, 31 Jan 2024."""

from __future__ import annotations

import re
from datetime import datetime

from engine.library.dates import parse_iso

DAY_FIRST, MONTH_FIRST = "dmy", "mdy"

# Spelled out, because the standard library's month names follow the locale.
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}

_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_WRITTEN = re.compile(
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
    rf"{_PART}[-/., ]{{1,2}}{_PART}[-/., ]{{1,2}}{_PART}\.?"
    r"(?:[t, ]{1,2}(?P<hour>\d{1,2}):(?P<minute>\d\d)(?P<second>:\d\d(?:\.\d+)?)?\s?(?P<half>[ap]m)?)?",
    re.ASCII,
)


def date_readings(text: str) -> dict[str, datetime]:
    """What the text means in each order of day and month that makes sense of it. A year needs all four digits."""
    written = _WRITTEN.fullmatch(" ".join(text.lower().split()))
    if not written:
        return {}
    first, second, third = written.groups()[:3]
    if len(first) == 4 and first.isdigit():
        orders = dict.fromkeys((DAY_FIRST, MONTH_FIRST), (first, second, third))
    elif first.isalpha() or second.isalpha():
        day, month = sorted((first, second), key=str.isalpha)
        orders = dict.fromkeys((DAY_FIRST, MONTH_FIRST), (third, month, day))
    else:
        orders = {DAY_FIRST: (third, second, first), MONTH_FIRST: (third, first, second)}

    readings = {}
    for order, (year, month, day) in orders.items():
        try:
            date = f"{year}-{int(_MONTH_NUMBERS.get(month, month)):02}-{int(day):02}"
            if len(year) == 4:
                readings[order] = parse_iso(f"{date}T{_time(written)}")
        except ValueError:
            continue
    return readings


def _time(written: re.Match[str]) -> str:
    hour = int(written["hour"] or 0)
    if written["half"]:
        if hour > 12:
            raise ValueError("not an hour of the 12-hour clock")
        hour = hour % 12 + (12 if written["half"] == "pm" else 0)
    return f"{hour:02}:{written['minute'] or '00'}{written['second'] or ':00'}"
