"""Dates and time spans from text, as .NET's `Parse` and `ParseExact` read them, in the zone of the run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from engine.library.characters import WHITE_SPACE
from engine.library.date_formats import DAYS, MONTHS, date_literal, date_tokens
from engine.library.dates import DATE_TICKS, clock_ticks, date_at, fraction_ticks, from_utc, span_of, ticks_of
from engine.library.faults import quoted, unreadable
from engine.library.zones import now
from engine.model.errors import RunError


def _any_of(names: Sequence[str]) -> str:
    return "|".join([*names, *(name[:3] for name in names)])


# Groups are named after the letters of a custom format, with `w` for the day of the week.
_LONGEST = 200
_ZONE = r"(?P<z>Z|GMT|[-+]\d\d?(?::?\d\d)?)"
_TIME = (
    r"(?:(?<=\d)T|(?<![\d:]))(?P<H>\d\d?)(?=\s*(?::|[AP]M))"
    r"(?:\s*:\s*(?P<m>\d\d?)(?::(?P<s>\d\d?)(?:[.,](?P<f>\d+))?)?)?(?!\d)"
    rf"\s*(?P<t>[AP]M)?\s*{_ZONE}?"
)
_PARTS = {
    "y": r"(?P<y>\d{1,4})",
    "Y": r"(?P<y>\d{3,4})",
    "m": r"(?P<M>\d\d?)",
    "M": rf"(?P<M>{_any_of(MONTHS)})",
    "d": r"(?P<d>\d\d?)",
}
_ORDERS = ("Ymd", "mdy", "Mdy", "dMy", "YMd", "Ym", "mY", "MY", "YM", "md", "Md", "dM")
_GAP = r"(?:[-/.,\s]++|(?<=[a-z])(?=\d)|(?<=\d)(?=[a-z]))"


def parse_date(text: str) -> datetime:
    """Reads the common spellings, with the month before the day where numbers alone leave that open."""
    fields: dict[str, str] = {}
    rest = text.strip(WHITE_SPACE)
    if 0 < len(rest) <= _LONGEST:
        for pattern in (rf"\b(?P<w>{_any_of(DAYS)})\b", _TIME, r"(?<=\d)(?P<z>Z)$"):
            if found := re.search(pattern, rest, re.ASCII | re.IGNORECASE):
                fields |= _fields(found)
                rest = rest.replace(found[0], " ", 1)
        rest = rest.strip(" ,\t")
        for order in _ORDERS if rest else ("",) * ("H" in fields):
            if found := re.fullmatch(_GAP.join(_PARTS[each] for each in order), rest, re.ASCII | re.IGNORECASE):
                with suppress(ValueError):
                    return _date_from(fields | _fields(found))
                break
    raise unreadable(text, "a date")


def parse_date_exactly(text: str, formats: Sequence[str | None]) -> datetime:
    for format_ in filter(None, formats):
        fields: dict[str, str] = {}
        place = 0
        for token in date_tokens(format_):
            # An optional fraction may leave out its point.
            pattern = r"\.|(?!\d)" if token == "." and ".F" in format_ else _token_pattern(token)
            found = re.compile(pattern, re.ASCII | re.IGNORECASE).match(text, place)
            if not found or any(fields.setdefault(name, part) != part for name, part in _fields(found).items()):
                break
            place = found.end()
        else:
            if place == len(text):
                with suppress(ValueError):
                    return _date_from(fields)
    raise unreadable(text, f"a date of the form {' or '.join(map(str, formats))}")


def _token_pattern(token: str) -> str:
    letter, width = token[0], len(token)
    match letter:
        case "d" | "M" if width > 2:
            group, names = ("w", DAYS) if letter == "d" else ("M", MONTHS)
            return f"(?P<{group}>{'|'.join(name[:3] if width == 3 else name for name in names)})"
        case "d" | "M" | "H" | "h" | "m" | "s" | "y" if width <= 2 or letter != "y":
            return rf"(?P<{letter}>\d{{{min(width, 2)},2}})"
        case "y" | "f":
            return rf"(?P<{letter}>\d{{{width}}})"
        case "F":
            return rf"(?P<f>\d{{0,{width}}})"
        case "t":
            return "(?P<t>[AP])" + "M" * (width > 1)
        case "g":
            return r"A\.?D\.?"
        case "z" | "K":
            return _ZONE + "?" * (letter == "K")
    return f"(?-i:{re.escape(date_literal(token))})"


def _fields(found: re.Match[str]) -> dict[str, str]:
    return {name: part for name, part in found.groupdict().items() if part}


def _place_in(names: Sequence[str], name: str) -> int:
    return [each[:3] for each in names].index(name[:3].title())


def _date_from(fields: dict[str, str]) -> datetime:
    """Raises ValueError if there is no such date."""
    today = now()
    if not fields.keys() & {"y", "M", "d"}:
        fields = fields | {"M": str(today.month), "d": str(today.day)}
    year = int(fields.get("y", str(today.year)))
    if len(fields.get("y", "")) in (1, 2):
        year += 2000 if year < 30 else 1900
    month = fields.get("M", "1")
    date = datetime(
        year,
        int(month) if month.isdigit() else _place_in(MONTHS, month) + 1,
        int(fields.get("d", "1")),
        _hour(fields),
        int(fields.get("m", "0")),
        int(fields.get("s", "0")),
    )
    # An eighth digit of the second rounds the seventh.
    fraction = (int(fields.get("f", "").ljust(8, "0")[:8]) + 5) // 10
    ticks = ticks_of(date) + fraction - _offset(fields.get("z", ""))
    if ticks not in DATE_TICKS or ("w" in fields and _place_in(DAYS, fields["w"]) != date.isoweekday() % 7):
        raise ValueError
    return from_utc(date_at(ticks)) if "z" in fields else date_at(ticks)


def _hour(fields: dict[str, str]) -> int:
    hour = int(fields.get("H") or fields.get("h", "0"))
    half = fields.get("t", "A" * ("h" in fields))[:1].upper()
    if hour > 12 and (half == "A" or "h" in fields):
        raise ValueError
    return hour % 12 + 12 * (half == "P") if half and hour <= 12 else hour


def _offset(zone: str) -> int:
    found = re.fullmatch(r"([-+])(\d\d?):?(\d\d)?", zone)
    if not found:
        return 0
    hours, minutes = int(found[2]), int(found[3] or 0)
    if hours > 14 or minutes > 59:
        raise ValueError
    return clock_ticks(0, hours, minutes, 0) * (-1 if found[1] == "-" else 1)


_SPAN = r"(-?)(?:(\d{1,20})|(?:(\d{1,20})[.:](?=\d+:))??(\d{1,20}):(\d{1,20})(?::(\d{1,20})(?:\.(\d+))?)?)"


def parse_span(text: str) -> timedelta:
    found = re.fullmatch(_SPAN, text.strip(WHITE_SPACE), re.ASCII)
    if not found:
        raise unreadable(text, "a time span such as 1.02:03:04")
    sign, only_days, written_days, *clock, fraction = found.groups("")
    days, hours, minutes, seconds = (int(part or 0) for part in (only_days or written_days, *clock))
    if hours > 23 and clock[2] and not (written_days or fraction):
        # .NET takes 24:00:00 for 24 days.
        days, hours, minutes, seconds = hours, minutes, seconds, 0
    if hours > 23 or minutes > 59 or seconds > 59 or len(fraction) > 7:
        raise RunError(
            "Overflow", f"{quoted(text)} has more hours, minutes, seconds or digits than a time span allows."
        )
    size = clock_ticks(days, hours, minutes, seconds) + fraction_ticks(fraction)
    return span_of(-size if sign else size)
