"""The members of DateTime and TimeSpan."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from engine.library import dates
from engine.library.date_text import DAYS, date_text, parse_date, parse_date_exactly, parse_span
from engine.library.dates import DAY, HOUR, MILLISECOND, MINUTE, SECOND, date_at, in_zone, now, span_of, ticks_of
from engine.library.errors import check_between, overflow
from engine.library.members.objects import sign_of_difference, trying
from engine.library.members.signatures import Table
from engine.model.errors import RunError
from engine.model.types import DATETIME, TIMESPAN

_UNITS = {"Day": DAY, "Hour": HOUR, "Minute": MINUTE, "Second": SECOND, "Millisecond": MILLISECOND}
_SHARED: Table = {
    "long Ticks": ticks_of,
    "static int Compare(Self left, Self right)": sign_of_difference,
    "static bool Equals(Self left, Self right)": operator.eq,
    "timespan Subtract(Self)": dates.difference,
}
_NAMED_FORMATS = {"ShortDate": "d", "LongDate": "D", "ShortTime": "t", "LongTime": "T"}
_STYLED = "IFormatProvider, DateTimeStyles style"


def date_table() -> Table:
    try_parse, try_exactly = trying(_parse, DATETIME), trying(_parse_exactly, DATETIME)
    return {
        **_SHARED,
        "const datetime MinValue": datetime.min,
        "const datetime MaxValue": date_at(dates.DATE_TICKS[-1]),
        "new(long ticks)": date_at,
        "new(int year, int month, int day; int hour, int minute, int second; int millisecond)": _new_date,
        "static datetime Now": now,
        "static datetime UtcNow": lambda: datetime.now(UTC).replace(tzinfo=None),
        "static datetime Today": lambda: _midnight(now()),
        **{f"int {name}": operator.attrgetter(name.lower()) for name in ("Year", "Month", *list(_UNITS)[:-1])},
        "int Millisecond": lambda date: date.microsecond // 1000,
        "int DayOfYear": lambda date: date.timetuple().tm_yday,
        "DayOfWeek DayOfWeek": lambda date: DAYS[date.isoweekday() % 7],
        "datetime Date": _midnight,
        "timespan TimeOfDay": lambda date: span_of(ticks_of(date) % DAY),
        "datetime Add(timespan)": dates.later,
        "datetime Subtract(timespan)": dates.earlier,
        **{f"datetime Add{name}s(double)": partial(_add, unit) for name, unit in _UNITS.items()},
        "datetime AddTicks(long)": lambda date, ticks: date_at(ticks_of(date) + ticks),
        "datetime AddMonths(int)": _add_months,
        "datetime AddYears(int)": lambda date, years: _add_months(date, 12 * years),
        "datetime ToUniversalTime()": dates.to_utc,
        "datetime ToLocalTime()": dates.from_utc,
        **{f"string To{name}String()": partial(date_text, format_=each) for name, each in _NAMED_FORMATS.items()},
        "static int DaysInMonth(int year, int month)": _days_in_month,
        "static bool IsLeapYear(int year)": lambda year: _days_in_month(year, 2) == 29,
        "static datetime Parse(string! text; IFormatProvider; DateTimeStyles style)": _parse,
        "static datetime ParseExact(string! text, string! format, IFormatProvider; DateTimeStyles)": _parse_exactly,
        f"static datetime ParseExact(string! text, string[]! formats, {_STYLED})": _parse_exactly,
        "static bool TryParse(string text, out datetime result)": try_parse,
        f"static bool TryParse(string text, {_STYLED}, out datetime result)": try_parse,
        f"static bool TryParseExact(string text, string format, {_STYLED}, out datetime result)": try_exactly,
        f"static bool TryParseExact(string text, string[] formats, {_STYLED}, out datetime result)": try_exactly,
    }


def _parse(text: str, style: Any = "None") -> datetime:
    return _styled(parse_date, style)(text)


def _parse_exactly(text: str, formats: str | list[str] | None, style: Any = "None") -> datetime:
    text = " ".join(text.split()) if style == "AllowWhiteSpaces" else text
    return _styled(parse_date_exactly, style)(text, formats if isinstance(formats, list) else [formats])


def _styled(parse: Callable[..., datetime], style: Any) -> Callable[..., datetime]:
    """The parser for a DateTimeStyles value. AssumeUniversal reads a time as UTC, and AdjustToUniversal gives UTC."""
    if style == "AssumeUniversal":
        return lambda *given: dates.from_utc(in_zone("", parse)(*given))
    return in_zone("", parse) if style == "AdjustToUniversal" else parse


def _midnight(date: datetime) -> datetime:
    return datetime(date.year, date.month, date.day)


def _days_in_month(year: int, month: int) -> int:
    check_between("year", year, 1, 9999)
    check_between("month", month, 1, 12)
    return 31 if month == 12 else (datetime(year, month + 1, 1) - datetime(year, month, 1)).days


def _new_date(
    year: int, month: int, day: int, hour: int = 0, minute: int = 0, second: int = 0, millisecond: int = 0
) -> datetime:
    try:
        return datetime(year, month, day, hour, minute, second, millisecond * 1000)
    except (OverflowError, ValueError):
        time = f" {hour:02}:{minute:02}:{second:02}.{millisecond:03}" * any((hour, minute, second, millisecond))
        raise RunError("ArgumentOutOfRange", f"There is no date {year:04}-{month:02}-{day:02}{time}.") from None


def _ticks_in(unit: int, amount: float) -> int:
    """The .NET Framework rounds an amount of any unit to whole milliseconds."""
    return int(amount * (unit // MILLISECOND) + (0.5 if amount >= 0 else -0.5)) * MILLISECOND


def _add(unit: int, date: datetime, amount: float) -> datetime:
    if not abs(amount) < 2**63:
        raise RunError("ArgumentOutOfRange", f"{amount} cannot be added to a date.")
    return date_at(ticks_of(date) + _ticks_in(unit, amount))


def _add_months(date: datetime, months: int) -> datetime:
    year, month = divmod(date.year * 12 + date.month - 1 + months, 12)
    day = min(date.day, _days_in_month(year, month + 1))
    return date_at(ticks_of(datetime(year, month + 1, day)) + ticks_of(date) % DAY)


def span_table() -> Table:
    table: Table = {
        **_SHARED,
        "const timespan Zero": timedelta(),
        "const timespan MinValue": span_of(dates.SPAN_TICKS[0]),
        "const timespan MaxValue": span_of(dates.SPAN_TICKS[-1]),
        "new(long ticks)": span_of,
        "new(int hours, int minutes, int seconds)": partial(_new_span, 0),
        "new(int days, int hours, int minutes, int seconds; int milliseconds)": _new_span,
        "timespan Add(timespan)": dates.add_spans,
        "timespan Negate()": lambda span: span_of(-ticks_of(span)),
        "timespan Duration()": lambda span: span_of(abs(ticks_of(span))),
        "static timespan FromTicks(long)": span_of,
        "static timespan Parse(string! text; IFormatProvider)": parse_span,
        "static bool TryParse(string text, out timespan result)": trying(parse_span, TIMESPAN),
        "static bool TryParse(string text, IFormatProvider, out timespan result)": trying(parse_span, TIMESPAN),
    }
    for (name, unit), larger in zip(_UNITS.items(), (2**64, *_UNITS.values()), strict=False):
        table[f"const long TicksPer{name}"] = unit
        table[f"int {name}s"] = partial(_component, unit, larger)
        table[f"double Total{name}s"] = partial(_total, unit)
        table[f"static timespan From{name}s(double)"] = partial(_span_from, unit)
    return table


def _new_span(days: int, hours: int, minutes: int, seconds: int, milliseconds: int = 0) -> timedelta:
    ticks = dates.clock_ticks(days, hours, minutes, seconds) + milliseconds * MILLISECOND
    check_between("number of ticks", ticks, dates.SPAN_TICKS[0], dates.SPAN_TICKS[-1])
    return span_of(ticks)


def _component(unit: int, larger_unit: int, span: timedelta) -> int:
    ticks = ticks_of(span)
    size = abs(ticks) % larger_unit // unit
    return -size if ticks < 0 else size


def _total(unit: int, span: timedelta) -> float:
    # .NET multiplies by the reciprocal, which can differ from dividing in the last digit.
    return ticks_of(span) * (1 / unit)


def _span_from(unit: int, amount: float) -> timedelta:
    if math.isnan(amount):
        raise RunError("Argument", "A time span cannot be made from NaN.")
    if abs(amount) >= 2**63:
        raise overflow(amount, "timespan")
    return span_of(_ticks_in(unit, amount))
