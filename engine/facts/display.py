"""Values as people write them: `16 Apr 2026`, `yes`, `£582.49`.

A value may be as rules work on it, or as JSON has it. One that does not fit its type is shown as what it is.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

from engine.facts.json_codec import json_value
from engine.facts.values import ABSENT
from engine.language.type_traversal import leaf_types
from engine.library.date_text import date_text
from engine.library.dates import parse_iso, parse_timespan, timespan_text
from engine.library.excel_formats import FormatError, NumberFormat, TimeFormat, excel_format
from engine.model.types import (
    DATETIME,
    DECIMAL,
    FRACTIONS,
    NUMBERS,
    TIMESPAN,
    UNKNOWN,
    FactType,
    ListType,
    MapType,
    Type,
    without_null,
)

_MOST_ITEMS = 50
_WITH_OFFSET = re.compile(r"(.{10}[T ][0-9:.,]+)(Z|[-+][0-9:]+)").fullmatch
_PLAIN_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)*(?:\.(?!\.))?|(?<!\.)\.[0-9]+")
_ONLY_NUMBERS = re.compile(
    r"(?i)(?!=)(?:[-−–+<>=≤≥!()\[\].,;\s0-9]|\b(?:not|from|up|to|and|or|between|at|least|most|over|under|above|below"
    r"|more|less|than)\b)*"
).fullmatch
_VALUE = r"([0-9]{4}-[0-9]{2}-[0-9]{2})|-?[0-9]+(?:\.[0-9]+)?"
_IS_PLAIN = re.compile(rf"(?:[<>!]=?|=)? *(?:{_VALUE})|[\[(](?:{_VALUE})\.\.(?:{_VALUE})[])]").fullmatch


def display_text(value: Any, type_: Type, shown: str = "") -> str:
    """The value in that Excel format. Without one, or with one that does not suit it, no digit is lost."""
    type_ = without_null(type_)
    if value is ABSENT:
        return "not set"
    if isinstance(value, Sequence) and not isinstance(value, str):
        item = type_.item if isinstance(type_, ListType) else UNKNOWN
        return _listed([display_text(each, item, shown) for each in islice(value, _MOST_ITEMS)], len(value))
    value = value if isinstance(value, Mapping) else _plain(value, type_)
    match value:
        case None:
            return "null"
        case bool():
            return "yes" if value else "no"
        case Mapping():
            entries = islice(value.items(), _MOST_ITEMS)
            return _listed(
                [f"{key}: {display_text(each, *_part(type_, key, shown))}" for key, each in entries], len(value)
            )
    single, zone = _single(value, type_)
    if found := _suited(shown, single):
        return f"{found.text(single)}{zone}"
    if isinstance(single, datetime):
        return (
            date_text(single, "d MMM yyyy HH:mm:ss.FFFFFFF").removesuffix(":00").removesuffix(" 00:00" * (not zone))
            + zone
        )
    if isinstance(single, timedelta):
        return timespan_text(single)
    return (
        f"{value:f}"
        if isinstance(value, Decimal)
        else repr(value).removesuffix(".0")
        if type(value) is float
        else str(value)
    )


def is_rounded(value: Any, type_: Type, shown: str) -> bool:
    """Whether the format leaves out part of the value: digits, or a time of day."""
    type_ = without_null(type_)
    if value is ABSENT:
        return False
    if isinstance(value, Sequence) and not isinstance(value, str):
        item = type_.item if isinstance(type_, ListType) else UNKNOWN
        return any(is_rounded(each, item, shown) for each in islice(value, _MOST_ITEMS))
    if isinstance(value, Mapping):
        return any(is_rounded(each, *_part(type_, key, shown)) for key, each in islice(value.items(), _MOST_ITEMS))
    single = _single(_plain(value, type_), type_)[0] if shown else None
    return bool((found := _suited(shown, single)) and found.rounds(single))


def exact_text(value: Any, type_: Type, shown: str = "") -> str:
    """As `display_text`, but without the format where it would round. It is for values that a user has typed."""
    return display_text(value, type_, "" if is_rounded(value, type_, shown) else shown)


def displayed_cell(text: str, shown: str) -> str | None:
    """A table's cell in that format, if it is a value, a comparison or a range. No value is rounded."""

    def formatted(found: re.Match[str]) -> str:
        value, type_ = (Decimal(found[0]), DECIMAL) if found[1] is None else (found[0], DATETIME)
        return found[0] if is_rounded(value, type_, shown) else display_text(value, type_, shown)

    return re.sub(_VALUE, formatted, text) if shown and _IS_PLAIN(text) else None


def without_quoted_per_cent(typed: str, shown: str) -> str:
    """A typed number, less a % that its format has only as a word. Under `0"%"`, 5% is 5 and not 0.05."""
    found = _suited(shown, Decimal())
    return typed.removesuffix("%") if found and "%" in shown and not found.is_percentage else typed


def is_percentage(shown: str) -> bool:
    """Whether the format shows hundredths."""
    return bool((found := _suited(shown, Decimal())) and found.is_percentage)


def with_per_cent(typed: str, shown: str) -> str:
    """What is typed for a percentage, with the signs that it lacks: 5 is 5%, as in Excel, and >= 5 is >= 5%."""
    return _PLAIN_NUMBER.sub(r"\g<0>%", typed) if is_percentage(shown) and _ONLY_NUMBERS(typed) else typed


def in_per_cent(text: str, shown: str) -> str:
    """Plain numbers as they are typed for a percentage, with every digit: 0.055 is 5.5%."""

    def scaled(found: re.Match[str]) -> str:
        sign, digits, exponent = Decimal(found[0]).as_tuple()
        return f"{Decimal((sign, digits, int(exponent) + 2)):f}%" if any(digits) else "0%"

    is_plain = is_percentage(shown) and _ONLY_NUMBERS(text) and not re.search(r",[0-9]|\.[0-9]+\.[0-9]", text)
    return _PLAIN_NUMBER.sub(scaled, text) if is_plain else text


def has_formats(type_: Type) -> bool:
    """Whether a member of that type can have a display format."""
    return leaf_types(type_)[-1] in (*NUMBERS, DATETIME, TIMESPAN)


def _plain(value: Any, type_: Type) -> Any:
    """The value as JSON has it. A number keeps the digits that it was written with, and a time its offset."""
    is_as_written = type(value) is str or (type(value) in (int, Decimal) and type_ in FRACTIONS)
    return value if is_as_written else json_value(value, type_)


def _single(value: Any, type_: Type) -> tuple[Any, str]:
    """A value from JSON as a format takes it, and the offset that a time was written with."""
    if type(value) in (int, Decimal) or (type(value) is float and math.isfinite(value)):
        return Decimal(repr(value) if type(value) is float else value), ""
    with suppress(ValueError):
        if isinstance(value, str) and type_ is DATETIME:
            parts = _WITH_OFFSET(value)
            return (parse_iso(parts[1]), f" {parts[2].replace('Z', 'UTC')}") if parts else (parse_iso(value), "")
        if isinstance(value, str) and type_ is TIMESPAN:
            return parse_timespan(value), ""
    return value, ""


def _suited(shown: str, single: Any) -> Any:
    """The format, if it can show that value."""
    kinds = ((Decimal, DECIMAL), (datetime, DATETIME), (timedelta, TIMESPAN))
    with suppress(FormatError):
        found: NumberFormat | TimeFormat | None = excel_format(shown) if shown else None
        if found and any(isinstance(single, kind) and found.suits(type_) for kind, type_ in kinds):
            return found
    return None


def _part(type_: Type, key: Any, shown: str) -> tuple[Type, str]:
    """The type and the format of a fact's member, or of a map's entry."""
    if isinstance(type_, FactType) and (member := type_.members.get(key)):
        return member.type, member.shown
    return (type_.value, shown) if isinstance(type_, MapType) else (UNKNOWN, "")


def _listed(parts: list[str], count: int) -> str:
    gap = "; " if any("," in each for each in parts) else ", "
    more = f" and {count - len(parts):,} more" if count > len(parts) else ""
    return gap.join(each or '""' for each in parts) + more if count else "none"
