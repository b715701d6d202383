"""One place on a table's axis, in words and as a formula."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from engine.analysis.checks.regions import Axis
from engine.analysis.solving.logic import Truth
from engine.analysis.solving.runs import Run
from engine.analysis.solving.values import Value, is_simple
from engine.debugging.words import is_name, value_words
from engine.facts.json_writing import json_value
from engine.model.types import DECIMAL


def place_words(axis: Axis, place: int) -> str:
    def words(value: Any) -> str:
        return value_words(json_value(value, axis.column.type), is_name=is_name(axis.column.type))

    if not is_simple(axis.column.type):
        return "null" if axis.values[place] is None else "not null"
    if axis.is_other(place):
        return "any other text"
    if (stretch := axis.stretch(place)) is None:
        return words(axis.values[place])
    low, high = stretch
    if low is None or high is None:
        return f"below {words(high)}" if low is None else f"above {words(low)}"
    return f"between {words(low)} and {words(high)}"


def lies_at(run: Run, axis: Axis, place: int, value: Value) -> Truth:
    logic, world, type_ = run.logic, run.world, axis.column.type
    if not is_simple(type_):
        return value.null if axis.values[place] is None else logic.negated(value.null)
    if axis.is_other(place):
        named = (logic.same(value, world.constant(each, type_)) for each in axis.points)
        return logic.negated(logic.any_of(value.null, *named))
    if (stretch := axis.stretch(place)) is None:
        return logic.same(value, world.constant(axis.values[place], type_))
    ends = ((symbol, each) for symbol, each in zip("><", stretch, strict=True) if each is not None)
    tests = (
        logic.apply(value.term, symbol, world.constant(each, DECIMAL if isinstance(each, Decimal) else type_).term)
        for symbol, each in ends
    )
    world.constant(axis.values[place], type_)  # which makes it one of the values that an example may take
    return logic.unless(logic.all_of(*tests), value.null)
