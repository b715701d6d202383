"""The parts of a record as JSON's values, and back, with nothing lost: a decimal stays apart from a double."""

from __future__ import annotations

from dataclasses import fields
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any

from engine.debugging.changes import Change
from engine.debugging.steps import Call, Presence, Probe, RuleProbes, Size, Step, Waiting
from engine.facts.access import ABSENT
from engine.model.errors import Place
from engine.runtime.match_events import AgendaUpdate, ConditionTest, FactActivity, RuleFired

EVENTS = (AgendaUpdate, ConditionTest, FactActivity, RuleFired)

_KINDS = {
    each.__name__: each for each in (Call, Change, Place, Presence, Probe, RuleProbes, Size, Step, Waiting, *EVENTS)
}
_AS_THEY_ARE = frozenset({str, int, bool, type(None)})


@cache
def _names(kind: type) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind))


def packed(value: Any) -> Any:
    """A tuple is an array. Anything else that JSON lacks is an object, whose one name says what it is."""
    kind: Any = type(value)
    if kind in _AS_THEY_ARE:
        return value
    if kind is tuple:
        return [*map(packed, value)]
    if kind is list:
        return {"list": [*map(packed, value)]}
    if kind is dict:
        return {"map": [[key, packed(each)] for key, each in value.items()]}
    if kind in (Decimal, float, datetime):
        return {kind.__name__.lower(): str(value)}
    if value is ABSENT:
        return {"absent": None}
    return {kind.__name__: [packed(getattr(value, name)) for name in _names(kind)]}


def unpacked(value: Any) -> Any:
    if type(value) is list:
        return tuple(map(unpacked, value))
    if type(value) is not dict:
        return value
    ((kind, content),) = value.items()
    match kind:
        case "list":
            return [*map(unpacked, content)]
        case "map":
            return {key: unpacked(each) for key, each in content}
        case "decimal":
            return Decimal(content)
        case "float":
            return float(content)
        case "datetime":
            return datetime.fromisoformat(content)
        case "absent":
            return ABSENT
    return _KINDS[kind](*map(unpacked, content))
