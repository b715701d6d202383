"""The time zone of a run. Rules see only wall-clock times, so a time with an offset is moved into this zone."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# Versions that were published before rulesets had zones read the host's clock, and times with an offset in UTC.
HOST = "host"
_HOST_ZONE = timezone(timedelta(), HOST)

_zone: ContextVar[tzinfo] = ContextVar("zone", default=UTC)
current_zone = _zone.get  # for hot paths, to which this is far cheaper than setting the zone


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
