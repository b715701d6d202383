"""The values of a flow: checking, comparing and printing them, and reading durations and timestamps.

They are JSON's, with `int` and `Decimal` for numbers. No value is ever changed in place.
"""

from __future__ import annotations

import base64
from collections.abc import Hashable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from decimal import ROUND_HALF_EVEN, Decimal, localcontext
from typing import Any

import isodate  # type: ignore[import-untyped]

from engine.facts.json_codec import MAX_DEPTH, json_text
from engine.library.date_text import parse_date
from engine.library.dates import date_at, parse_iso, ticks_of
from engine.library.decimals import roomy_context
from engine.library.errors import MAX_LENGTH

MAX_ITEMS = 100_000  # of a loop, or of `range`

_WRAPPED = {"$content-type", "$content"}
_WRAPPED_WITH_PARTS = {*_WRAPPED, "$multipart", "$formdata"}  # as Azure hands a form on

_KINDS = {
    str: "text",
    int: "a whole number",
    Decimal: "a number",
    bool: "true or false",
    list: "an array",
    dict: "an object",
    type(None): "null",
}

UNITS = ("Second", "Minute", "Hour", "Day", "Week", "Month")


class ActionError(Exception):
    """Fails the action in which it is raised. `kind` becomes its `error.code`."""

    def __init__(self, message: str, kind: str = "InvalidTemplate", code: str = "BadRequest") -> None:
        super().__init__(message)
        self.message, self.kind, self.code = message, kind, code


def kind_of(value: Any) -> str:
    """The value's type, in the words of a message."""
    return _KINDS[type(value)]


def expect(value: Any, what: str, *types: type) -> Any:
    """The value, if it has one of these types. `what` names it in the error."""
    if type(value) not in types:
        wanted = " or ".join(_KINDS[each] for each in types if each is not int or Decimal not in types)
        raise ActionError(f"{what} must be {wanted}, but it is {kind_of(value)}.")
    return value


def whole(value: Any, what: str, least: int, most: int) -> int:
    """A whole number within bounds. Digits as text count too, as the designer saves some counts so."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 19:
        value = int(value)
    if not least <= expect(value, what, int) <= most:
        raise ActionError(f"{what} is {value}, but it must be from {least:,} to {most:,}.")
    return int(value)


def one_of(value: Any, what: str, choices: Iterable[str]) -> str:
    """The choice that the value names in any letter case, in the choice's own spelling."""
    spellings = {each.lower(): each for each in choices}
    if not isinstance(value, str) or value.lower() not in spellings:
        raise ActionError(f"{what} is {json_text(value)}, but it must be one of {', '.join(spellings.values())}.")
    return spellings[value.lower()]


def key_in(members: Mapping[str, Any], name: str) -> str | None:
    """The key that matches the name in any letter case, as headers need."""
    if name in members:
        return name
    return next((each for each in members if each.lower() == name.lower()), None)


def member(members: Mapping[str, Any], name: str) -> Any:
    """The value under the name in any letter case, or None."""
    key = key_in(members, name)
    return None if key is None else members[key]


def dig(value: Any, *keys: str) -> Any:
    """The value at a path of keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def members_of(value: Any, *keys: str) -> dict[str, Any]:
    """The object at a path of keys, or an empty one if anything else is there."""
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from leaves(each)
    else:
        yield value


def identity(value: Any) -> Hashable:
    """A hashable key that is equal for equal values."""
    if isinstance(value, dict):
        return frozenset((name, identity(each)) for name, each in value.items())
    return tuple(map(identity, value)) if isinstance(value, list) else (type(value) is bool, value)


def wrapped(data: bytes, media_type: str) -> dict[str, str]:
    """The object in which Logic Apps holds XML and binary content."""
    return {"$content-type": media_type, "$content": base64.b64encode(data).decode()}


def unwrapped(value: Any) -> bytes | None:
    """The bytes of a `wrapped` value, or None for any other."""
    if isinstance(value, dict) and _WRAPPED <= value.keys() <= _WRAPPED_WITH_PARTS:
        try:
            return base64.b64decode(value["$content"], validate=True)
        except (ValueError, TypeError):
            raise ActionError("$content is not Base64 text.") from None
    return None


def text_of(value: Any) -> str:
    """The value as text, as `@{…}` inserts it."""
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value)
    if isinstance(value, Decimal):
        digits = format(value, "f")
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if (data := unwrapped(value)) is not None:
        return data.decode(errors="replace")
    size_of(value)
    return compact_json(value)


def compact_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join([f"{json_text(name)}:{compact_json(each)}" for name, each in value.items()]) + "}"
    return "[" + ",".join(map(compact_json, value)) + "]" if isinstance(value, list) else json_text(value)


def joined(parts: Iterable[Any], separator: str = "") -> str:
    texts, size = [], 0
    for part in parts:
        texts.append(text_of(part))
        size = bounded(size + len(texts[-1]) + len(separator))
    return separator.join(texts)


def bounded(size: int) -> int:
    """The size, unless it is too large for a value."""
    if size > MAX_LENGTH:
        raise ActionError(f"A value may hold {MAX_LENGTH:,} characters at most.", "ValueTooLarge")
    return size


def size_of(value: Any) -> int:
    """Roughly its length as JSON. Refuses what is too large or too deep, which a loop can build in a few rounds."""
    size, level = 0, [value]
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for each in level:
            if type(each) is str:
                size += len(each)
            elif type(each) is dict:
                size = bounded(size + 4 * len(each) + sum(map(len, each)))
                below += each.values()
            elif type(each) is list:
                size = bounded(size + 3 * len(each))
                below += each
        if not below:
            return bounded(size)
        level = below
    raise ActionError(f"A value may be nested {MAX_DEPTH} levels deep at most.", "ValueTooLarge")


def from_python(value: Any) -> Any:
    """A fresh copy as JSON's values. A float becomes the decimal that it prints as."""
    if isinstance(value, Mapping):
        return {str(name): from_python(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [from_python(each) for each in value]
    if isinstance(value, float | Decimal):
        number = Decimal(str(value))
        return number if number.is_finite() else str(number)
    if type(value) in _KINDS:
        return value
    from engine.facts.json_codec import json_value
    from engine.model.types import OBJECT

    spelled = json_value(value, OBJECT)
    if spelled is None or type(spelled) is type(value):
        raise ActionError(f"A {type(value).__name__} cannot be written as JSON.")
    return from_python(spelled)


def seconds_of(value: Any, what: str) -> float:
    """The length of an ISO 8601 duration. Months and years have no fixed length, so they are refused."""
    try:
        # isodate lets "PT" and "P1DT" pass.
        span = isodate.parse_duration(value) if isinstance(value, str) and not value.endswith("T") else None
    except (ValueError, ArithmeticError):
        span = None
    if not isinstance(span, timedelta) or span <= timedelta():
        advice = "Write a duration above zero, such as PT30S, PT5M, PT1H or P1D."
        raise ActionError(f"{what} is {json_text(value)}. {advice}")
    return span.total_seconds()


def duration_text(seconds: float) -> str:
    return str(isodate.duration_isoformat(timedelta(seconds=seconds)))


def moment_of(value: Any, what: str = "The timestamp") -> datetime:
    try:
        return parse_iso(expect(value, what, str))
    except ValueError:
        return parse_date(value)


def timestamp(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='microseconds')}{ticks_of(moment) % 10}Z"


def later(moment: datetime, count: int | Decimal, unit: Any) -> datetime:
    """The moment, moved by a count of a unit such as "Day"."""
    name = one_of(unit, "The unit", (*UNITS, "Year")).lower()
    try:
        step = count if name in ("month", "year") else float(count)
        with localcontext(roomy_context(ROUND_HALF_EVEN)):  # isodate counts in decimals, with the host's precision
            moved: datetime = moment + isodate.Duration(**{f"{name}s": step})
    except (ValueError, ArithmeticError):
        raise ActionError("That time is outside the calendar.") from None
    return date_at(ticks_of(moved) // 10 * 10 + ticks_of(moment) % 10)
