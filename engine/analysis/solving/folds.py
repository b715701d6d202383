"""Aggregates as formulas."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, assert_never

from engine.analysis.solving import arithmetic
from engine.analysis.solving.values import Value
from engine.language import typed
from engine.language.queries import find_all
from engine.language.typed import Typed
from engine.library.conversions import default_value
from engine.model.types import DECIMAL, WHOLE_NUMBERS, ListType, is_value_type, without_null

if TYPE_CHECKING:
    from engine.analysis.solving.translation import Translation

_DEEPEST_FOLD = 3  # each level doubles the formulas


def aggregate(state: Translation, node: typed.Aggregate) -> Value:
    """A list's first few items are told apart. Of a longer one, only that it gives the same again."""
    logic, world = state.logic, state.world
    if node.items is None:
        return state.anything(node.type)
    items = state.value(node.items)
    state.fail(node, "NullReference", items.null)
    is_number = without_null(node.type) in WHOLE_NUMBERS or without_null(node.type) is DECIMAL
    if (
        items.place not in world.inputs
        or node.variable.number >= _DEEPEST_FOLD
        or not isinstance(node.items.type, ListType)
        or not (is_number or not node.operator)
    ):
        return state.lose(node.type)
    length, is_short = world.length(items.term), state.is_short(items)
    is_empty = node.function in ("min", "max")
    total = logic.constant(None if is_empty else node.function == "all" or default_value(node.type), node.type)
    for at in range(world.most_items):
        state.variables[node.variable] = state.item(items, at, node.variable.type)
        is_open = logic.negated(total.term) if node.function == "any" else node.function != "all" or total.term
        with state.only_if(reached := logic.all_of(is_short, length > at, is_open)):
            counts = node.where is None or state.value(node.where).term
            with state.only_if(counts):
                step = _folded(state, node, total, Value(True) if node.value is None else state.value(node.value))
        total = logic.either(logic.all_of(reached, counts), step, total)
    if is_empty and is_value_type(node.type):
        state.fail(node, "InvalidOperation", logic.all_of(is_short, total.null))
        total = replace(total, null=False)
    with state.only_if(logic.negated(is_short)):
        changed = _paths_in(state, node)
        outer = [*map(state.current, changed), *_outer_variables(state, node)]
        beyond = state.unknown((_shape(node), *changed), node.type, [items, *outer], node)
    if node.function == "count":
        world.certain.append(beyond.term >= 0)
    return logic.either(is_short, total, replace(beyond, is_rough=False))


def _outer_variables(state: Translation, node: typed.Aggregate) -> list[Value]:
    inside = {each.variable for each in find_all(typed.Aggregate, [node])}
    used = (each for each in find_all(typed.Variable, [node]) if each not in inside)
    return [state.variables[each] for each in used if each in state.variables]


def _folded(state: Translation, node: typed.Aggregate, total: Value, item: Value) -> Value:
    logic = state.logic
    if node.function == "count":
        return Value(total.term + 1)
    if node.operator is None:
        return item
    if node.function == "sum":
        step = typed.Constant(without_null(node.type), node.source, 0)
        adding = typed.Operation(step.type, node.source, "+", node.operator, step, step)
        return logic.either(item.null, total, replace(arithmetic.operated(state, adding, total, item), null=False))
    is_better = logic.apply(item.term, "<" if node.function == "min" else ">", total.term)
    return logic.either(logic.unless(logic.any_of(total.null, is_better), item.null), item, total)


def _paths_in(state: Translation, node: Typed) -> list[Any]:
    """Those that have been written, of the members that a node reads."""
    names = {each.member.name for each in find_all(typed.Field, [node])}
    return sorted((path for path in state.written if path[-1] in names), key=str)


def _shape(node: Typed) -> Hashable:
    """Alike for two trees that say the same."""
    own: Hashable = None
    match node:
        case typed.Constant():
            own = repr(node.value)
        case typed.Field():
            own = node.member.name
        case typed.Variable():
            own = node.number
        case typed.Operation():
            own = node.symbol, node.operator.is_checked
        case typed.Logical():
            own = node.is_and
        case typed.Invoke():
            own = node.callee
        case typed.Aggregate():
            own = node.function, node.where is None, node.operator and node.operator.is_checked
        case (
            typed.Root()
            | typed.Static()
            | typed.Blank()
            | typed.Build()
            | typed.Convert()
            | typed.Admit()
            | typed.Not()
            | typed.Reference()
            | typed.ArrayOf()
            | typed.Try()
            | typed.AnyHit()
            | typed.Hits()
            | typed.RowsPassing()
            | typed.CellValue()
            | typed.Store()
            | typed.Update()
            | typed.Halt()
            | typed.Control()
            | typed.RunOther()
            | typed.ApplyRows()
            | typed.ColumnActions()
        ):
            pass
        case _:
            assert_never(node)
    return type(node).__name__, str(node.type), own, *map(_shape, node.parts())
