"""Operators and conversions, with .NET's meaning. Only a strict world doubts that decimals fit their 28 digits."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from engine.analysis.solving.evaluation import Evaluation
from engine.analysis.solving.logic import Sort, Term, floor, real
from engine.analysis.solving.values import NOT_KNOWN, Value, is_simple, is_text, sort_of
from engine.analysis.solving.world import Sampled
from engine.language.typed import Constant, Convert, Operation, Typed
from engine.library.operators import COMPARING
from engine.model.errors import RuleError
from engine.model.types import (
    BOOL,
    DATETIME,
    DECIMAL,
    DOUBLE,
    FRACTIONS,
    INT,
    INTEGER_RANGES,
    NUMBERS,
    OBJECT,
    TIMESPAN,
    UNKNOWN,
    WHOLE_NUMBERS,
    EnumType,
    Type,
    is_value_type,
    without_null,
)

WRAP, CUT, NOT_FINITE = "Wrap", "Cut", "NotFinite"  # these spoil a result, and the run goes on
_HIGHEST_DEGREE = 6
_LAST_TICK = 3_155_378_975_999_999_999


def operated(state: Evaluation, node: Operation, left: Value, right: Value) -> Value:
    logic, symbol = state.logic, node.symbol
    sides = (node.left, node.right)
    types = [without_null(each.type) for each in sides]
    null = logic.any_of(left.null, right.null)
    if symbol == "==" and any(isinstance(each, Constant) and each.value is None for each in sides):
        return Value(logic.all_of(left.null, right.null))
    if not all(map(is_simple, types)):
        is_plain = all(is_simple(each) or each in (UNKNOWN, OBJECT) for each in types)
        return (
            state.unknown((symbol, *map(str, types)), node.type, (left, right)) if is_plain else state.lose(node.type)
        )
    if symbol == "==":
        return Value(logic.same(left, right))
    has_text = any(map(is_text, types))
    if symbol in COMPARING and not has_text:
        return Value(logic.unless(logic.apply(left.term, symbol, right.term), null))
    if symbol in "&|" and node.type is BOOL:
        return Value((logic.all_of if symbol == "&" else logic.any_of)(left.term, right.term))
    type_ = without_null(node.type)
    if has_text or symbol in "&|" or not (type_ in NUMBERS or type_ in (DATETIME, TIMESPAN)):
        call = None if node.is_lifted else node.operator.call
        return called(state, node, (symbol, *map(str, types)), call, sides, (left, right), may_fail=False)
    with state.only_if(logic.negated(null)):
        found = (_of_fractions if type_ in FRACTIONS else _of_whole_numbers)(state, node, type_, left, right)
    return replace(found, null=null)


def called(
    state: Evaluation,
    node: Typed,
    name: Hashable,
    call: Callable[..., Any] | None,
    parts: Sequence[Typed],
    values: Sequence[Value],
    *,
    may_fail: bool = True,
) -> Value:
    """A function of its arguments alone, which z3 cannot work out but the library can."""
    known = [each.known for each in values]
    open_ = [at for at, each in enumerate(known) if each is NOT_KNOWN]
    if call and not open_ and is_simple(node.type):
        try:
            return state.world.constant(call(*known), node.type)
        except (RuleError, ValueError):
            pass
    if not is_value_type(without_null(node.type)):
        # 1.0 and 1.00 are one number, but two texts.
        values = [
            replace(value, term=state.logic.fresh("Real")) if _may_differ_in_scale(state, part, value) else value
            for part, value in zip(parts, values, strict=True)
        ]
        inputs = (e.place for part, e in zip(parts, values, strict=True) if without_null(part.type) is DECIMAL)
        name = name, *inputs, *(str(each) for each in known if each is not NOT_KNOWN)
    result = state.unknown(name, node.type, values, node if may_fail else None)
    if call and len(open_) == 1 and is_simple(node.type) and is_simple(parts[at := open_[0]].type):
        hints = tuple(each for each in known if isinstance(each, str))
        tidies = at == 0 and getattr(getattr(node, "callee", None), "name", "").startswith(
            ("ToUpper", "ToLower", "Trim")
        )
        state.world.sampled.append(
            Sampled(
                values[at],
                parts[at].type,
                result,
                node.type,
                lambda x: call(*known[:at], x, *known[at + 1 :]),
                hints,
                tidies,
            )
        )
    return result


def _may_differ_in_scale(state: Evaluation, part: Typed, value: Value) -> bool:
    is_input = value.place in state.world.inputs and state.world.inputs[value.place].value is value
    return without_null(part.type) is DECIMAL and value.known is NOT_KNOWN and not is_input


def _of_whole_numbers(state: Evaluation, node: Operation, type_: Type, left: Value, right: Value) -> Value:
    logic, world, symbol, bounds = state.logic, state.world, node.symbol, INTEGER_RANGES.get(type_)
    if symbol in "/%":
        state.fail(node, "DivideByZero", logic.apply(right.term, "==", logic.number(0)))
        first, second = left.term, right.term
        quotient = logic.choose(first >= 0, first / second, -(-first / second))
        exact = quotient if symbol == "/" else first - second * quotient
        if symbol == "/":
            state.note(node, CUT, first != second * quotient)
        if bounds and bounds.start and right.known in (NOT_KNOWN, -1):
            state.fail(node, "Overflow", logic.all_of(first == bounds.start, second == -1))
        is_linear = right.known is not NOT_KNOWN
        return Value(exact if is_linear else world.defined(symbol, "Int", (first, second), exact, is_exact=True))
    exact = _sum_or_product(state, symbol, type_, left, right)
    if type_ in (DATETIME, TIMESPAN):
        state.fail(
            node, "Range", logic.negated(world.within(exact, range(-_LAST_TICK * (type_ is TIMESPAN), _LAST_TICK + 1)))
        )
    if not bounds:
        return Value(exact)
    fits = world.within(exact, bounds)
    state.note(node, WRAP, logic.negated(fits))
    if node.operator.is_checked:
        state.fail(node, "Overflow", logic.negated(fits))
        return Value(exact)
    beyond, size = logic.named((WRAP, str(type_)), "Int", [exact]), bounds.stop - bounds.start
    if symbol != "*":
        lands = beyond == logic.choose(exact < 0, exact + size, exact - size)
    elif left.known is right.known is NOT_KNOWN:  # the remainder of such a product can keep z3 busy for ever
        lands = world.within(beyond, bounds)
    else:
        lands = logic.all_of(world.within(beyond, bounds), beyond == exact - size * logic.fresh("Int"))
    world.exact.append(logic.any_of(fits, lands))
    return Value(logic.choose(fits, exact, beyond))


def _sum_or_product(state: Evaluation, symbol: str, type_: Type, left: Value, right: Value) -> Term:
    exact = state.logic.apply(left.term, symbol, right.term)
    if symbol != "*" or left.known is not NOT_KNOWN or right.known is not NOT_KNOWN:
        return exact
    factors = sorted((left.term, right.term), key=lambda each: each.get_id())
    world, product = state.world, state.logic.named("*", sort_of(type_), factors)
    degree = sum(world.degrees.get(state.logic.identity(each), 1) for each in factors)
    world.degrees[state.logic.identity(product)] = degree
    if degree <= _HIGHEST_DEGREE:  # z3 can lose itself in a high power
        world.exact.append(product == exact)
    return product


def _of_fractions(state: Evaluation, node: Operation, type_: Type, left: Value, right: Value) -> Value:
    logic, symbol, first, second = state.logic, node.symbol, left.term, right.term
    is_exact = type_ is DECIMAL and not (left.is_rough or right.is_rough)
    if symbol in "/%":
        is_zero = logic.apply(second, "==", logic.number(0, "Real"))
        if type_ is DECIMAL:
            state.fail(node, "DivideByZero", is_zero)
        elif is_zero is not False:
            state.note(node, NOT_FINITE, is_zero)
            with state.only_if(is_zero):
                state.lose(type_)  # NaN or an infinity
        ideal = first / second if symbol == "/" else first - second * real(truncated(state, first / second))
        if is_exact and right.known not in (NOT_KNOWN, 0, None) and (symbol == "%" or _divides_evenly(right.known)):
            return _within_digits(state, node, left, right, ideal)
    elif is_exact:
        return _within_digits(state, node, left, right, _sum_or_product(state, symbol, type_, left, right))
    else:
        ideal = logic.apply(first, symbol, second)
    if type_ is DECIMAL:
        _may_overflow(state, node, first, second)
    return Value(
        state.world.defined((symbol, str(type_)), "Real", (first, second), ideal, is_exact=False), is_rough=True
    )


def _within_digits(state: Evaluation, node: Operation, left: Value, right: Value, exact: Term) -> Value:
    """In a strict world the result is exact only by assumption. Otherwise it may have been rounded."""
    world = state.world
    if not world.is_strict:
        return Value(exact)
    _may_overflow(state, node, left.term, right.term)
    result = _of_pair(state, "digits", node.symbol, "Real", left.term, right.term)
    world.assume(DECIMAL, result == exact)
    return Value(result)


def _may_overflow(state: Evaluation, node: Operation, first: Term, second: Term) -> None:
    if state.world.is_strict:
        state.fail(node, "Overflow", fails := _of_pair(state, "overflows", node.symbol, "Bool", first, second))
        state.world.assume(DECIMAL, state.logic.negated(fails))


def _of_pair(state: Evaluation, name: str, symbol: str, sort: Sort, first: Term, second: Term) -> Term:
    found = state.logic.named((name, symbol), sort, (first, second))
    if symbol in "+*":
        state.world.certain.append(found == state.logic.named((name, symbol), sort, (second, first)))
    return found


def _divides_evenly(divisor: Any) -> bool:
    return not 10**6 % Fraction(divisor).numerator


def truncated(state: Evaluation, term: Term) -> Term:
    return state.logic.choose(term >= 0, floor(term), -floor(-term))


def rounded(state: Evaluation, term: Term, *, to_even: bool = True) -> Term:
    logic, half = state.logic, state.logic.number(Fraction(1, 2), "Real")
    if not to_even:
        return logic.choose(term >= 0, floor(term + half), -floor(half - term))
    up = floor(term + half)
    return logic.choose(logic.all_of(real(up) == term + half, up % 2 == 1), up - 1, up)


def converted(state: Evaluation, node: Convert, value: Value) -> Value:
    logic, world = state.logic, state.world
    source, target = without_null(node.operand.type), without_null(node.type)
    if is_value_type(node.type):
        state.fail(node, "RuleEvaluation", value.null)
        value = replace(value, null=False)
    if (node.function is None and sort_of(source) == sort_of(target)) or source == target:
        return value
    name = "convert", str(source), str(target)
    if isinstance(source, EnumType) and not source.is_open:
        source = INT
    if not (source in NUMBERS and target in NUMBERS):
        if not (is_simple(source) or is_simple(target)):
            return state.lose(node.type)
        found = called(state, node, name, node.function, [node.operand], [value], may_fail=node.is_cast)
        return replace(found, null=value.null)
    if target in WHOLE_NUMBERS:
        term = value.term
        if source in FRACTIONS:
            term = world.defined("whole", "Int", [term], rounded(state, term), is_exact=source is DECIMAL)
        if (bounds := INTEGER_RANGES.get(target)) and node.function:
            state.fail(node, "Overflow", logic.unless(logic.negated(world.within(term, bounds)), value.null))
        return Value(term, value.null)
    if source in WHOLE_NUMBERS and (target is DECIMAL or (source is INT and target is DOUBLE)):
        return Value(real(value.term), value.null)
    return Value(world.defined(name, "Real", [value.term], real(value.term), is_exact=False), value.null, is_rough=True)
