"""The functions of expressions on timestamps. One that names no zone gives one that names none, as in .NET."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, partial
from typing import Any

from engine.flows.expressions.locales import ENGLISH, date_pattern, in_english, marks_of, with_names
from engine.flows.values import ActionError, expect, later, moment_of, timestamp
from engine.library import dates
from engine.library.date_text import date_text, parse_date_exactly, parse_span, span_text

_ENDS_IN_ZONE = re.compile(r"(?i)(?:[0-9 ]Z|GMT|UTC|:[0-9]{2}(?:\.[0-9]+)? ?(?:[AP]M ?)?[-+][0-9:]{1,5})\s*$")
_ZONE_FIELD = re.compile(r"""('[^']*'|"[^"]*"|\\.)|%?K""")  # K, unless it is quoted


def _has_zone(time: str) -> bool:
    return bool(_ENDS_IN_ZONE.search(time[-60:]))


def written(moment: datetime, format_: Any = None, is_utc: bool = True, locale: Any = ENGLISH) -> str:
    pattern = date_pattern("o" if format_ is None else expect(format_, "The format", str) or "G", locale)
    if pattern in ("o", "O"):
        return timestamp(moment).removesuffix("" if is_utc else "Z")
    pattern = _ZONE_FIELD.sub(lambda found: found[1] or ("'Z'" if is_utc else "''"), pattern)
    return date_text(moment, with_names(pattern, moment, locale))


def moved(time: Any, count: Any, unit: Any, format_: Any = None, *, sign: int = 1) -> str:
    return written(later(moment_of(time), sign * expect(count, "The interval", int), unit), format_, _has_zone(time))


def _adding(unit: str) -> Callable[..., str]:
    return lambda time, count, format_=None: moved(time, count, unit, format_)


def _start(fields: int, time: Any, format_: Any = None) -> str:
    """The timestamp with only its first so many fields, counted from the year."""
    year, month, day, hour = (*moment_of(time).timetuple()[:fields], *(1, 1, 1, 0)[fields:])
    return written(datetime(year, month, day, hour), format_, _has_zone(time))


def _letters(name: str) -> str:
    return re.sub(r"[\s.()]", "", name).lower()


@cache
def _windows_zones() -> dict[str, str]:
    from tzlocal.windows_tz import win_tz

    return {_letters(name): zone for name, zone in win_tz.items()}


def _zone(name: Any) -> tzinfo:
    if (found := _windows_zones().get(_letters(expect(name, "The time zone", str)))) is None:
        raise ActionError(
            f'There is no time zone "{name[:60]}". Use its Windows name, such as "Pacific Standard Time".'
        )
    return UTC if found == "Etc/UTC" else dates.zone_named(found)


def _converted(time: Any, source: Any, target: Any, format_: Any = None) -> str:
    moment, start, end = moment_of(time), _zone(source), _zone(target)
    if not _has_zone(time):
        offsets = [moment.replace(tzinfo=start, fold=fold).utcoffset() or timedelta() for fold in (0, 1)]
        if offsets[0] < offsets[1]:
            raise ActionError(f"Clocks skip {time} in {source}.")
        moment = dates.earlier(moment, min(offsets))  # a time that clocks show twice is standard time
    elif start is not UTC and time.rstrip()[-1] in "Zz":
        raise ActionError(f"{time} is in UTC, not in {source}. Leave out its Z, or convert it from UTC.")
    return written(dates.call_in(end, dates.from_utc, moment), format_, end is UTC)


def _parsed(text: Any, locale: Any = ENGLISH, format_: Any = None) -> str:
    pattern = None if format_ in (None, "o", "O") else date_pattern(expect(format_, "The format", str), locale)
    english = in_english(expect(text, "The timestamp", str), locale, pattern)
    if pattern is not None:
        moment = parse_date_exactly(english, [pattern])
        return written(moment, None, _has_zone(text))
    with suppress(ValueError):
        return written(dates.parse_iso(text), None, _has_zone(text))
    return written(moment_of(english), None, _has_zone(text))


def _format_span(span: Any, format_: Any, locale: Any = ENGLISH) -> str:
    text = span_text(parse_span(expect(span, "The time span", str)), expect(format_, "The format", str))
    point, _ = marks_of(locale)
    return text.replace(".", point) if format_ in ("g", "G") else text


TIME_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"add{unit}s": _adding(unit) for unit in ("Second", "Minute", "Hour", "Day")},
    "addToTime": moved,
    "subtractFromTime": partial(moved, sign=-1),
    "startOfMonth": partial(_start, 2),
    "startOfDay": partial(_start, 3),
    "startOfHour": partial(_start, 4),
    "dayOfMonth": lambda time: moment_of(time).day,
    "dayOfWeek": lambda time: moment_of(time).isoweekday() % 7,
    "dayOfYear": lambda time: moment_of(time).timetuple().tm_yday,
    "ticks": lambda time: dates.ticks_of(moment_of(time)),
    "dateDifference": lambda start, end: span_text(dates.difference(moment_of(end), moment_of(start))),
    "convertTimeZone": _converted,
    "convertFromUtc": lambda time, zone, format_=None: _converted(time, "UTC", zone, format_),
    "convertToUtc": lambda time, zone, format_=None: _converted(time, zone, "UTC", format_),
    "formatDateTime": lambda time, format_=None, locale=ENGLISH: written(
        moment_of(time), format_, _has_zone(time), locale
    ),
    "formatTimeSpan": _format_span,
    "parseDateTime": _parsed,
}
