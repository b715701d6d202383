"""Durations and timestamps, as a flow spells them."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_EVEN, Decimal, localcontext
from typing import Any

import isodate  # type: ignore[import-untyped]

from engine.facts.json_writing import json_text
from engine.flows.values import Failure, expect, one_of
from engine.library.date_formats import date_text
from engine.library.date_parsing import parse_date
from engine.library.dates import date_at, parse_iso, ticks_of
from engine.library.decimals import roomy_context

UNITS = ("Second", "Minute", "Hour", "Day", "Week", "Month")

_ZONE = re.compile(r"""('[^']*'|"[^"]*"|\\.)|%?K""")  # K, unless it is quoted


def seconds_of(value: Any, what: str) -> float:
    """Of an ISO 8601 duration. Months and years have no fixed length, so they are refused."""
    try:
        # isodate lets "PT" and "P1DT" pass.
        span = isodate.parse_duration(value) if isinstance(value, str) and not value.endswith("T") else None
    except (ValueError, ArithmeticError):
        span = None
    if not isinstance(span, timedelta) or span <= timedelta():
        advice = "Write a duration above zero, such as PT30S, PT5M, PT1H or P1D."
        raise Failure(f"{what} is {json_text(value)}. {advice}")
    return span.total_seconds()


def duration_text(seconds: float) -> str:
    return str(isodate.duration_isoformat(timedelta(seconds=seconds)))


def moment_of(value: Any, what: str = "The timestamp") -> datetime:
    try:
        return parse_iso(expect(value, what, str))
    except ValueError:
        return parse_date(value)


def timestamp(moment: datetime, format_: str | None = None) -> str:
    if format_ in (None, "o", "O"):
        return f"{moment.isoformat(timespec='microseconds')}{ticks_of(moment) % 10}Z"
    return date_text(moment, _ZONE.sub(lambda found: found[1] or "'Z'", expect(format_, "The format", str)))


def later(moment: datetime, count: int | Decimal, unit: Any) -> datetime:
    name = one_of(unit, "The unit", (*UNITS, "Year")).lower()
    try:
        step = count if name in ("month", "year") else float(count)
        with localcontext(roomy_context(ROUND_HALF_EVEN)):  # isodate counts in decimals, with the host's precision
            moved: datetime = moment + isodate.Duration(**{f"{name}s": step})
    except (ValueError, ArithmeticError):
        raise Failure("That time is outside the calendar.") from None
    return date_at(ticks_of(moved) // 10 * 10 + ticks_of(moment) % 10)
