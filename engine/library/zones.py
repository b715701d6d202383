"""The time zone of a run. Rules see only wall-clock times, so a time with an offset is moved into this zone."""

from __future__ import annotations

from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo

_zone: ContextVar[tzinfo] = ContextVar("zone", default=UTC)


def wall_time(moment: datetime) -> datetime:
    """What clocks in the run's zone show at that moment. A time with no offset is such a time already."""
    return moment if moment.tzinfo is None else moment.astimezone(_zone.get()).replace(tzinfo=None)


def with_zone(wall: datetime) -> datetime:
    """The moment at which clocks in the run's zone show that time."""
    return wall.replace(tzinfo=_zone.get())
