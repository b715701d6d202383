"""Dates and time spans as .NET's ticks of 100 ns, their spelling in facts, and the time zone of a run.

A value is a plain `datetime` or `timedelta` unless it needs a seventh digit of a second. Rules see only wall-clock
times, so a time with an offset is moved into the run's zone.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar

from engine.library.errors import overflow
from engine.model.errors import RunError

P = ParamSpec("P")
T = TypeVar("T")

# Versions that were published before rulesets had zones read the host's clock, and times with an offset in UTC.
HOST = "host"
_HOST_ZONE = timezone(timedelta(), HOST)

_zone: ContextVar[tzinfo] = ContextVar("zone", default=UTC)
current_zone = _zone.get  # hot paths ask first, as that is far cheaper than setting the zone

MILLISECOND = 10_000
SECOND = 1000 * MILLISECOND
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
DATE_TICKS = range(datetime.max.toordinal() * DAY)
SPAN_TICKS = range(-(2**63), 2**63)
_MICROSECOND = timedelta(microseconds=1)


def _by_ticks(compare: Callable[[int, int], bool]) -> Any:
    def method(self: Any, other: Any) -> Any:
        return compare(ticks_of(self), ticks_of(other)) if isinstance(other, self.plain) else NotImplemented

    return method


class _Precise:
    """Carries the ticks below a microsecond, and counts them in Python's own comparisons."""

    plain: type
    extra_ticks = 0

    __eq__ = _by_ticks(operator.eq)
    __ne__ = _by_ticks(operator.ne)
    __lt__ = _by_ticks(operator.lt)
    __le__ = _by_ticks(operator.le)
    __gt__ = _by_ticks(operator.gt)
    __ge__ = _by_ticks(operator.ge)

    def __hash__(self) -> int:
        return super().__hash__()

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        return date_at if self.plain is datetime else span_of, (ticks_of(self),)


class _PreciseDate(_Precise, datetime):
    plain = datetime


class _PreciseSpan(_Precise, timedelta):
    plain = timedelta


def ticks_of(value: datetime | timedelta) -> int:
    span = value if isinstance(value, timedelta) else value - datetime.min
    return span // _MICROSECOND * 10 + getattr(value, "extra_ticks", 0)


def date_at(ticks: int, fold: int = 0) -> datetime:
    """The date of so many ticks. `fold` is 1 for the second time that clocks show it, after they go back."""
    if ticks not in DATE_TICKS:
        raise RunError("ArgumentOutOfRange", "The date would fall outside the years 1 to 9999.")
    microseconds, extra = divmod(ticks, 10)
    date = datetime.min + _MICROSECOND * microseconds
    if extra:
        date = _PreciseDate(*date.timetuple()[:6], date.microsecond, fold=fold)
        date.extra_ticks = extra
    elif fold:
        date = date.replace(fold=fold)
    return date


def span_of(ticks: int) -> timedelta:
    if ticks not in SPAN_TICKS:
        raise overflow(f"A span of {ticks // DAY:,} days", "timespan")
    microseconds, extra = divmod(ticks, 10)
    if not extra:
        return _MICROSECOND * microseconds
    span = _PreciseSpan(microseconds=microseconds)
    span.extra_ticks = extra
    return span


def later(date: datetime, span: timedelta) -> datetime:
    return date_at(ticks_of(date) + ticks_of(span))


def earlier(date: datetime, span: timedelta) -> datetime:
    return date_at(ticks_of(date) - ticks_of(span))


def add_spans(left: timedelta, right: timedelta) -> timedelta:
    return span_of(ticks_of(left) + ticks_of(right))


def difference(left: datetime | timedelta, right: datetime | timedelta) -> timedelta:
    """The span between two dates, or between two spans."""
    if type(left) is datetime and type(right) is datetime:
        return left - right
    return span_of(ticks_of(left) - ticks_of(right))


def clock_ticks(days: int, hours: int, minutes: int, seconds: int) -> int:
    return days * DAY + hours * HOUR + minutes * MINUTE + seconds * SECOND


def clock_parts(ticks: int) -> tuple[int, int, int, int, int]:
    """The days, hours, minutes, seconds and further ticks of a span, without its sign."""
    size = abs(ticks)
    return size // DAY, size % DAY // HOUR, size % HOUR // MINUTE, size % MINUTE // SECOND, size % SECOND


def fraction_ticks(digits: str | None) -> int:
    """The ticks that the digits after a second's point stand for."""
    return int((digits or "")[:7].ljust(7, "0"))


_ZONE_OF_DAY = re.compile(r"Z|[-+][01][0-9](?::?[0-5][0-9])?").fullmatch


def parse_iso(text: str) -> datetime:
    """Reads an ISO 8601 date, with or without a time. A time with an offset is moved into the run's zone.

    Raises ValueError.
    """
    if text[4:5] == "-" and _ZONE_OF_DAY(text, 10):
        text = text[:10]  # a day is that day in any zone, and Python would take its offset for a time
    date = datetime.fromisoformat(text)
    seventh_digit = re.search(r"[.,][0-9]{6}([1-9])", text) if "." in text or "," in text else None
    if date.tzinfo is None and not seventh_digit:
        return date
    ticks = ticks_of(date.replace(tzinfo=None)) - ticks_of(date.utcoffset() or timedelta())
    if ticks not in DATE_TICKS:
        raise ValueError(f"{text!r} falls outside the years 1 to 9999")
    date_in_utc = date_at(ticks + (int(seventh_digit[1]) if seventh_digit else 0))
    return date_in_utc if date.tzinfo is None else from_utc(date_in_utc)


def iso_text(value: datetime) -> str:
    if type(value) is datetime and not value.microsecond:
        return value.isoformat()
    fraction = f".{value.microsecond:06}{getattr(value, 'extra_ticks', 0)}".rstrip("0").rstrip(".")
    return value.isoformat(timespec="seconds") + fraction


_CLOCK_SPAN = r"(-?)(?:(\d+)\.)?([01]?\d|2[0-3]):([0-5]?\d)(?::([0-5]?\d)(?:\.(\d{1,7}))?)?"
_ISO_SPAN = r"(-?)P(?!$)(?:(\d+)D)?(?:T(?!$)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:[.,](\d+))?S)?)?"


def parse_timespan(text: str) -> timedelta:
    """Reads .NET's `1.02:03:04` or ISO 8601's `P1DT2H`. Raises ValueError."""
    found = re.fullmatch(_CLOCK_SPAN, text, re.ASCII) or re.fullmatch(_ISO_SPAN, text, re.ASCII)
    if not found:
        raise ValueError(f"{text!r} is not a time span such as 1.02:03:04 or P1DT2H3M4S")
    sign, *parts, fraction = found.groups("")
    size = clock_ticks(*(int(part or 0) for part in parts)) + fraction_ticks(fraction)
    ticks = -size if sign else size
    if ticks not in SPAN_TICKS:
        raise ValueError(f"{text!r} is too long for a time span")
    return span_of(ticks)


def timespan_text(value: timedelta) -> str:
    ticks = ticks_of(value)
    days, hours, minutes, seconds, fraction = clock_parts(ticks)
    start = ("-" if ticks < 0 else "") + (f"{days}." if days else "")
    return f"{start}{hours:02}:{minutes:02}:{seconds:02}" + (f".{fraction:07}" if fraction else "")


@cache
def zone_named(name: str) -> tzinfo:
    """The zone of that IANA name, or UTC for "". Raises ValueError, whose text says what to write."""
    if name in ("", "UTC", HOST):
        return _HOST_ZONE if name == HOST else UTC
    from zoneinfo import ZoneInfo

    # Some systems also answer to "localtime", or to another letter case, and others would not.
    if name in (names := zone_names()):
        return ZoneInfo(name)
    from difflib import get_close_matches

    by_spelling = {spelling.casefold(): each for each in sorted(names) for spelling in (each, each.split("/")[-1])}
    nearest = [by_spelling[each] for each in get_close_matches(name.casefold().replace(" ", "_"), by_spelling, 1, 0.8)]
    advice = f'Did you mean "{nearest[0]}"?' if nearest else 'Name a region and a city, such as "Europe/Berlin".'
    raise ValueError(f'There is no time zone "{name}". {advice}')


@cache
def zone_names() -> frozenset[str]:
    from importlib.resources import files

    return frozenset(files("tzdata").joinpath("zones").read_text(encoding="utf-8").split())


def call_in(zone: tzinfo, function: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
    token = _zone.set(zone)
    try:
        return function(*arguments, **named)
    finally:
        _zone.reset(token)


def in_zone(name: str, function: Callable[P, T]) -> Callable[P, T]:
    """The function, made to work in the zone of that name."""
    return partial(call_in, zone_named(name), function)


def keep_in_zone(name: str, owner: object, *methods: str) -> None:
    """Makes these methods of an object work in a zone, even UTC: a host may call them from another's run."""
    for method in methods:
        setattr(owner, method, in_zone(name, getattr(owner, method)))


def wall_time(moment: datetime) -> datetime:
    """What clocks in the run's zone show at that moment. A time with no offset is such a time already."""
    return moment if moment.tzinfo is None else moment.astimezone(_zone.get()).replace(tzinfo=None)


def offset_at(wall: datetime) -> timedelta:
    """How far the run's zone is ahead of UTC when its clocks show that time."""
    return _zone.get().utcoffset(wall) or timedelta()


def with_zone(wall: datetime) -> datetime:
    """The moment at which clocks in the run's zone show that time."""
    return wall.replace(tzinfo=_zone.get())


def now() -> datetime:
    zone = _zone.get()
    return datetime.now() if zone is _HOST_ZONE else datetime.now(zone).replace(tzinfo=None)


def from_utc(value: datetime) -> datetime:
    """What clocks in the run's zone show when those in UTC show this."""
    try:
        plain = datetime.combine(value, value.time())
        wall = wall_time(plain.replace(tzinfo=UTC))
        return date_at(ticks_of(value) + ticks_of(wall - plain), wall.fold)
    except OverflowError:
        return value  # the offset would carry it outside the years 1 to 9999


def to_utc(value: datetime) -> datetime:
    return date_at(min(max(ticks_of(value) - ticks_of(offset_at(value)), 0), DATE_TICKS[-1]))
