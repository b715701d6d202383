"""Calls of the library. The usual ones are spelled out; of others it is known only that they repeat their answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from engine.analysis.solving.arithmetic import called, rounded, truncated
from engine.analysis.solving.evaluation import Evaluation
from engine.analysis.solving.logic import Term, Truth, floor, real
from engine.analysis.solving.tastes import usual_value
from engine.analysis.solving.values import DAY, NOT_KNOWN, Value, is_simple
from engine.debugging.trees import reaches_outside
from engine.language.queries import callee_name, code_of
from engine.language.typed import ArrayOf, Invoke, Reference, Typed
from engine.model.types import (
    DATETIME,
    DECIMAL,
    INT,
    INTEGER_RANGES,
    NUMBERS,
    OBJECT,
    STRING,
    TIMESPAN,
    UNKNOWN,
    VOID,
    FactMember,
    Function,
    ListType,
    Nullable,
    Type,
    without_null,
)

NULL_ARGUMENT = "ArgumentNull"
PRINTED = ("what was printed",)
_LIMITS: dict[tuple[Type, str], range] = {
    (STRING, "Length"): range(2**31),
    (DATETIME, "Year"): range(1, 10_000),
    (DATETIME, "Month"): range(1, 13),
    (DATETIME, "Day"): range(1, 32),
    (DATETIME, "Hour"): range(24),
    (DATETIME, "Minute"): range(60),
    (DATETIME, "Second"): range(60),
}


def invoked(state: Evaluation, node: Invoke, values: Sequence[Value]) -> Value:
    """`values` are those of the node's parts."""
    parts, name = [*node.parts()], callee_name(node)
    if node.target is not None:
        state.fail(node, "NullReference", values[0].null)
        values = [replace(values[0], null=False) if values[0].null is not False else values[0], *values[1:]]
    if node.callee.is_host or any(isinstance(each, Reference) for each in parts):
        return state.lose(node.type)
    if node.target is not None and isinstance(node.target.type, ListType):
        return _of_list(state, node, name, values)
    if name == "Exists":
        return state.anything(node.type)
    if not all(map(_is_plain, parts)):
        return state.lose(node.type)
    if node.type is VOID and name in ("Write", "WriteLine"):
        member = FactMember("", INT)
        line = called(state, replace(node, type=STRING), node.callee, None, parts, values)
        state.write(PRINTED, member, state.unknown("print", INT, [state.read(PRINTED, member), line]))
        return line
    if not is_simple(node.type):
        return state.lose(node.type)
    if found := _spelled_out(state, node, name, [without_null(each.type) for each in parts], values):
        return found
    types = tuple(str(each.type) for each in parts)
    identity = node.callee if node.target is None else (name, *types)
    call = None if reaches_outside(node) else code_of(node.callee)
    if call:
        state.note(node, NULL_ARGUMENT, state.logic.any_of(*_refused_nulls(call, parts, values)))
    found = called(state, node, identity, call, parts, values, may_fail=isinstance(node.callee, Function) or not name)
    if node.target is not None and found.known is NOT_KNOWN:
        _note_limits(state, without_null(node.target.type), name, found)
    return found


def _refused_nulls(call: Callable[..., Any], parts: Sequence[Typed], values: Sequence[Value]) -> Iterator[Truth]:
    """Some functions take a null text and some do not, which one call tells."""
    for at, part in enumerate(parts):
        if part.type is STRING and values[at].null is not False and all(is_simple(each.type) for each in parts):
            others = [
                usual_value(e.type) if v.known is NOT_KNOWN else v.known for e, v in zip(parts, values, strict=True)
            ]
            try:
                call(*others[:at], None, *others[at + 1 :])
            except Exception as error:
                yield getattr(error, "kind", "") == NULL_ARGUMENT and values[at].null


def _note_limits(state: Evaluation, owner: Type, name: str, result: Value) -> None:
    if bounds := _LIMITS.get((owner, name)):
        state.world.certain.append(state.world.within(result.term, bounds))


def _is_plain(node: Typed) -> bool:
    return is_simple(node.type) or node.type in (OBJECT, UNKNOWN) or isinstance(node, ArrayOf)


def _of_list(state: Evaluation, node: Invoke, name: str, values: Sequence[Value]) -> Value:
    logic, world, (items, *others) = state.logic, state.world, values
    assert node.target is not None and isinstance(node.target.type, ListType)
    if name in ("Count", "Length") and not others:
        return Value(world.length(items.term))
    if not all(is_simple(each.type) for each in node.arguments) or len(others) != 1:
        return state.lose(node.type)
    if name == "Add" and items.place in world.inputs:
        longer = state.unknown("add", INT, values).term
        world.certain.append(world.length(longer) == world.length(items.term) + 1)
        state.write(items.place, world.inputs[items.place].member, replace(items, term=longer))
        return items
    if name not in ("Contains", "IndexOf"):
        return state.lose(node.type)
    found, type_ = state.unknown(name, node.type, values), node.target.type.item
    if (
        name == "IndexOf"
        or items.place not in world.inputs
        or without_null(type_) != without_null(node.arguments[0].type)
    ):
        return found
    matches = (
        logic.all_of(world.length(items.term) > at, logic.same(state.item(items, at, type_), others[0]))
        for at in range(world.most_items)
    )
    return logic.either(state.is_short(items), Value(logic.any_of(*matches)), found)


def _spelled_out(
    state: Evaluation, node: Invoke, name: str, types: list[Type], values: Sequence[Value]
) -> Value | None:
    logic, world = state.logic, state.world
    if not values or all(each.known is not NOT_KNOWN for each in values):
        return None
    first, last, term = values[0], values[-1], values[0].term
    is_rough = any(each.is_rough for each in values)
    match name, types:
        case "HasValue" | "Value", [_] if node.target and isinstance(node.target.type, Nullable):
            return first if name == "Value" else Value(True)
        case "IsNullOrEmpty", [_]:
            return Value(logic.any_of(first.null, logic.same(first, world.constant("", STRING))))
        case "Equals", [one, other] if one is other and is_simple(one):
            return Value(logic.same(first, last))
        case "Min" | "Max", [one, _] if one in NUMBERS:
            is_first = logic.apply(term, "<" if name == "Min" else ">", last.term)
            return Value(logic.choose(is_first, term, last.term), is_rough=is_rough)
        case "Abs", [one] if one in NUMBERS:
            if bounds := INTEGER_RANGES.get(one):
                state.fail(node, "Overflow", term == bounds.start)
            return Value(logic.choose(term >= 0, term, -term), is_rough=is_rough)
        case "Round" | "Floor" | "Ceiling" | "Truncate", [one, *_] if one in NUMBERS:
            return _rounding(state, name, one, values)
        case "AddDays", [one, _] if one is DATETIME:
            later = called(state, node, name, None, [*node.parts()], values)
            world.ideal.append(real(later.term) == real(term) + last.term * DAY)
            return later
        case "Days" | "TotalDays", [one] if one is TIMESPAN:
            days = real(term) / DAY
            if name == "Days":
                return Value(truncated(state, days))
            return Value(world.defined(name, "Real", [term], days, is_exact=False), is_rough=True)
    return None


def _rounding(state: Evaluation, name: str, type_: Type, values: Sequence[Value]) -> Value | None:
    settings = [each.known for each in values[1:]]
    places = next((each for each in settings if type(each) is int), 0)
    if NOT_KNOWN in settings or not 0 <= places <= 15 or {*settings} - {places, "ToEven", "AwayFromZero"}:
        return None
    to_even, scale = "AwayFromZero" not in settings, state.logic.number(Fraction(10**places), "Real")
    term: Term = values[0].term
    if name == "Round":
        whole = rounded(state, term * scale, to_even=to_even)
    else:
        whole = truncated(state, term) if name == "Truncate" else floor(term) if name == "Floor" else -floor(-term)
    is_exact = type_ is DECIMAL
    found = state.world.defined(
        (name, str(type_), places, to_even), "Real", [term], real(whole) / scale, is_exact=is_exact
    )
    return Value(found, is_rough=not is_exact)
