"""Dates and time spans as text and from text, by .NET's formats and `Parse` methods, in the zone of the run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from engine.library import dates
from engine.library.characters import WHITE_SPACE
from engine.library.clr_types import DAY_OF_WEEK
from engine.library.errors import bad_format, quoted, unreadable
from engine.library.number_text import literal_text
from engine.model.errors import RunError

DAYS = tuple(DAY_OF_WEEK.numbers)
MONTHS = (  # the standard library's names follow the locale
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_STANDARD = {
    "d": "MM/dd/yyyy",
    "D": "dddd, dd MMMM yyyy",
    "f": "dddd, dd MMMM yyyy HH:mm",
    **dict.fromkeys("FU", "dddd, dd MMMM yyyy HH:mm:ss"),
    "g": "MM/dd/yyyy HH:mm",
    "G": "MM/dd/yyyy HH:mm:ss",
    **dict.fromkeys("mM", "MMMM dd"),
    **dict.fromkeys("oO", "yyyy-MM-ddTHH:mm:ss.fffffffK"),
    **dict.fromkeys("rR", "ddd, dd MMM yyyy HH:mm:ss 'GMT'"),
    "s": "yyyy-MM-ddTHH:mm:ss",
    "t": "HH:mm",
    "T": "HH:mm:ss",
    "u": "yyyy-MM-dd HH:mm:ss'Z'",
    **dict.fromkeys("yY", "yyyy MMMM"),
}
_TOKEN = r"""(?s)'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|\\.|%[^%]|([dfFghHmMstyz])\1*|."""


def _tokens(pattern: str, what: str) -> list[str]:
    tokens = [found[0] for found in re.finditer(_TOKEN, pattern)]
    if any(each in ("'", '"', "\\", "%") or each.lower().startswith("f" * 8) for each in tokens):
        raise bad_format(pattern, what)
    return [each.removeprefix("%") for each in tokens]


def _date_tokens(format_: str) -> list[str]:
    """The fields and literal pieces of a date's format."""
    if len(format_) == 1 and format_ not in _STANDARD:
        raise bad_format(format_, "a date")
    return _tokens(_STANDARD.get(format_, format_), "a date")


def _date_literal(token: str) -> str:
    text = literal_text(token)
    return re.sub(r"(?s)\\(.)", r"\1", text) if token[0] in "'\"" else text


def date_text(value: datetime, format_: str | None = None) -> str:
    text = ""
    for token in _date_tokens(format_ or "G"):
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
            return _fraction(dates.ticks_of(value) % dates.SECOND, token)
        case "t":
            return ("AM" if value.hour < 12 else "PM")[:width]
        case "z":
            ahead = dates.offset_at(value) // timedelta(minutes=1)
            sign, (hours, minutes) = "-" if ahead < 0 else "+", divmod(abs(ahead), 60)
            return (f"{sign}{hours}", f"{sign}{hours:02}", f"{sign}{hours:02}:{minutes:02}")[min(width, 3) - 1]
        case "g":
            return "A.D."
        case "K":
            return ""
    return _date_literal(token)


def _fraction(ticks: int, token: str) -> str:
    digits = f"{ticks:07}"[: len(token)]
    return digits.rstrip("0") if token[0] == "F" else digits


def span_text(value: timedelta, format_: str | None = None) -> str:
    if not format_ or format_ in ("c", "t", "T"):
        return dates.timespan_text(value)
    ticks = dates.ticks_of(value)
    days, hours, minutes, seconds, fraction = dates.clock_parts(ticks)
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
            text += _fraction(fraction, token) if letter in "fF" else _date_literal(token)
    return text


def _any_of(names: Sequence[str]) -> str:
    return "|".join([*names, *(name[:3] for name in names)])


_LONGEST = 200
# Groups are named after the letters of a custom format, with `w` for the day of the week.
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
        for token in _date_tokens(format_):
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
    return f"(?-i:{re.escape(_date_literal(token))})"


def _fields(found: re.Match[str]) -> dict[str, str]:
    return {name: part for name, part in found.groupdict().items() if part}


def _place_in(names: Sequence[str], name: str) -> int:
    return [each[:3] for each in names].index(name[:3].title())


def _date_from(fields: dict[str, str]) -> datetime:
    """The date that these fields give. Raises ValueError if there is none."""
    today = dates.now()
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
    ticks = dates.ticks_of(date) + fraction - _offset(fields.get("z", ""))
    if ticks not in dates.DATE_TICKS or ("w" in fields and _place_in(DAYS, fields["w"]) != date.isoweekday() % 7):
        raise ValueError
    return dates.from_utc(dates.date_at(ticks)) if "z" in fields else dates.date_at(ticks)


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
    return dates.clock_ticks(0, hours, minutes, 0) * (-1 if found[1] == "-" else 1)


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
        cause = f"{quoted(text)} has more hours, minutes, seconds or digits than a time span allows."
        raise RunError("Overflow", cause)
    size = dates.clock_ticks(days, hours, minutes, seconds) + dates.fraction_ticks(fraction)
    return dates.span_of(-size if sign else size)
