"""Types, values and changes in an analyst's words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from engine.debugging.timeline import ABSENT
from engine.facts.json_text import json_text
from engine.model import types
from engine.model.documents import RuleSet
from engine.model.types import ListType, MapType, Nullable, Type

_MOST_LISTED = 12
_TYPE_WORDS: dict[Type, str] = {
    types.BOOL: "yes/no",
    types.STRING: "text",
    types.CHAR: "character",
    types.INT: "whole number",
    types.LONG: "long whole number",
    types.INTEGER: "any whole number",
    types.DOUBLE: "floating point",
    types.FLOAT: "short floating point",
    types.DATETIME: "date and time",
    types.TIMESPAN: "duration",
    types.OBJECT: "any value",
}


def type_words(type_: Type) -> str:
    match type_:
        case Nullable(inner):
            return f"{type_words(inner)} or null"
        case ListType(item):
            return f"list of {type_words(item)}"
        case MapType(_, value):
            return f"map of {type_words(value)}"
    return _TYPE_WORDS.get(type_, str(type_))


def value_words(value: Any, *, is_name: bool = False) -> str:
    """`is_name` leaves the quotation marks off an enum's value or a date."""
    if value is ABSENT:
        return "not set"
    match value:
        case bool():
            return "yes" if value else "no"
        case list():
            return counted(len(value), "item")
        case dict():
            return counted(len(value), "value")
        case str() if is_name:
            return value
    return json_text(value)


def path_words(path: Sequence[str | int]) -> str:
    return "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in path).removeprefix(".")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(parts: Sequence[str]) -> str:
    more = f" and {len(parts) - _MOST_LISTED:,} more" if len(parts) > _MOST_LISTED else ""
    return ", ".join(parts[:_MOST_LISTED]) + more


def ruleset_title(ruleset: RuleSet) -> str:
    return ruleset.name or "Unnamed ruleset"
