"""Operators, conversions and calls of the library as formulas, with .NET's meaning.

The usual calls are spelled out; of others it is known only that they repeat their answers. Only a strict world doubts
that decimals fit their 28 digits.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from engine.analysis.solver.formulas import (
    DAY,
    NOT_KNOWN,
    Sort,
    Symbolic,
    Term,
    Truth,
    floor,
    is_simple,
    is_text,
    real,
    sort_of,
)
from engine.analysis.solver.search import usual_value
from engine.analysis.solver.state import SampledFunction, SymbolicState
from engine.debugging.rewriting import reaches_outside
from engine.language.queries import callee_name, code_of
from engine.language.typed import ArrayOf, Constant, Convert, Invoke, Operation, Reference, Typed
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
    STRING,
    TIMESPAN,
    UNKNOWN,
    VOID,
    WHOLE_NUMBERS,
    EnumType,
    FactMember,
    Function,
    ListType,
    Nullable,
    Type,
    is_value_type,
    without_null,
)

WRAP, CUT, NOT_FINITE = "Wrap", "Cut", "NotFinite"  # these spoil a result, and the run goes on
_HIGHEST_DEGREE = 6
_LAST_TICK = 3_155_378_975_999_999_999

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


def operated(state: SymbolicState, node: Operation, left: Symbolic, right: Symbolic) -> Symbolic:
    """The result of a binary operator."""
    logic, symbol = state.logic, node.symbol
    sides = (node.left, node.right)
    types = [without_null(each.type) for each in sides]
    null = logic.any_of(left.null, right.null)
    if symbol == "==" and any(isinstance(each, Constant) and each.value is None for each in sides):
        return Symbolic(logic.all_of(left.null, right.null))
    if not all(map(is_simple, types)):
        is_plain = all(is_simple(each) or each in (UNKNOWN, OBJECT) for each in types)
        return (
            state.unknown((symbol, *map(str, types)), node.type, (left, right)) if is_plain else state.lose(node.type)
        )
    if symbol == "==":
        return Symbolic(logic.same(left, right))
    has_text = any(map(is_text, types))
    if symbol in COMPARING and not has_text:
        return Symbolic(logic.unless(logic.apply(left.term, symbol, right.term), null))
    if symbol in "&|" and node.type is BOOL:
        return Symbolic((logic.all_of if symbol == "&" else logic.any_of)(left.term, right.term))
    type_ = without_null(node.type)
    if has_text or symbol in "&|" or not (type_ in NUMBERS or type_ in (DATETIME, TIMESPAN)):
        call = None if node.is_lifted else node.operator.call
        return called(state, node, (symbol, *map(str, types)), call, sides, (left, right), may_fail=False)
    with state.only_if(logic.negated(null)):
        found = (_of_fractions if type_ in FRACTIONS else _of_whole_numbers)(state, node, type_, left, right)
    return replace(found, null=null)


def called(
    state: SymbolicState,
    node: Typed,
    name: Hashable,
    call: Callable[..., Any] | None,
    parts: Sequence[Typed],
    values: Sequence[Symbolic],
    *,
    may_fail: bool = True,
) -> Symbolic:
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
            SampledFunction(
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


def _may_differ_in_scale(state: SymbolicState, part: Typed, value: Symbolic) -> bool:
    is_input = value.place in state.world.inputs and state.world.inputs[value.place].value is value
    return without_null(part.type) is DECIMAL and value.known is NOT_KNOWN and not is_input


def _of_whole_numbers(state: SymbolicState, node: Operation, type_: Type, left: Symbolic, right: Symbolic) -> Symbolic:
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
        return Symbolic(exact if is_linear else world.defined(symbol, "Int", (first, second), exact, is_exact=True))
    exact = _sum_or_product(state, symbol, type_, left, right)
    if type_ in (DATETIME, TIMESPAN):
        state.fail(
            node, "Range", logic.negated(world.within(exact, range(-_LAST_TICK * (type_ is TIMESPAN), _LAST_TICK + 1)))
        )
    if not bounds:
        return Symbolic(exact)
    fits = world.within(exact, bounds)
    state.note(node, WRAP, logic.negated(fits))
    if node.operator.is_checked:
        state.fail(node, "Overflow", logic.negated(fits))
        return Symbolic(exact)
    beyond, size = logic.named((WRAP, str(type_)), "Int", [exact]), bounds.stop - bounds.start
    if symbol != "*":
        lands = beyond == logic.choose(exact < 0, exact + size, exact - size)
    elif left.known is right.known is NOT_KNOWN:  # the remainder of such a product can keep z3 busy for ever
        lands = world.within(beyond, bounds)
    else:
        lands = logic.all_of(world.within(beyond, bounds), beyond == exact - size * logic.fresh("Int"))
    world.exact.append(logic.any_of(fits, lands))
    return Symbolic(logic.choose(fits, exact, beyond))


def _sum_or_product(state: SymbolicState, symbol: str, type_: Type, left: Symbolic, right: Symbolic) -> Term:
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


def _of_fractions(state: SymbolicState, node: Operation, type_: Type, left: Symbolic, right: Symbolic) -> Symbolic:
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
        ideal = first / second if symbol == "/" else first - second * real(_truncated(state, first / second))
        if is_exact and right.known not in (NOT_KNOWN, 0, None) and (symbol == "%" or _divides_evenly(right.known)):
            return _within_digits(state, node, left, right, ideal)
    elif is_exact:
        return _within_digits(state, node, left, right, _sum_or_product(state, symbol, type_, left, right))
    else:
        ideal = logic.apply(first, symbol, second)
    if type_ is DECIMAL:
        _may_overflow(state, node, first, second)
    return Symbolic(
        state.world.defined((symbol, str(type_)), "Real", (first, second), ideal, is_exact=False), is_rough=True
    )


def _within_digits(state: SymbolicState, node: Operation, left: Symbolic, right: Symbolic, exact: Term) -> Symbolic:
    """A decimal result, which in a strict world is exact only by assumption and may have been rounded."""
    world = state.world
    if not world.is_strict:
        return Symbolic(exact)
    _may_overflow(state, node, left.term, right.term)
    result = _of_pair(state, "digits", node.symbol, "Real", left.term, right.term)
    world.assume(DECIMAL, result == exact)
    return Symbolic(result)


def _may_overflow(state: SymbolicState, node: Operation, first: Term, second: Term) -> None:
    if state.world.is_strict:
        state.fail(node, "Overflow", fails := _of_pair(state, "overflows", node.symbol, "Bool", first, second))
        state.world.assume(DECIMAL, state.logic.negated(fails))


def _of_pair(state: SymbolicState, name: str, symbol: str, sort: Sort, first: Term, second: Term) -> Term:
    found = state.logic.named((name, symbol), sort, (first, second))
    if symbol in "+*":
        state.world.certain.append(found == state.logic.named((name, symbol), sort, (second, first)))
    return found


def _divides_evenly(divisor: Any) -> bool:
    return not 10**6 % Fraction(divisor).numerator


def _truncated(state: SymbolicState, term: Term) -> Term:
    return state.logic.choose(term >= 0, floor(term), -floor(-term))


def _rounded(state: SymbolicState, term: Term, *, to_even: bool = True) -> Term:
    logic, half = state.logic, state.logic.number(Fraction(1, 2), "Real")
    if not to_even:
        return logic.choose(term >= 0, floor(term + half), -floor(half - term))
    up = floor(term + half)
    return logic.choose(logic.all_of(real(up) == term + half, up % 2 == 1), up - 1, up)


def converted(state: SymbolicState, node: Convert, value: Symbolic) -> Symbolic:
    """The result of a conversion or a cast."""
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
            term = world.defined("whole", "Int", [term], _rounded(state, term), is_exact=source is DECIMAL)
        if (bounds := INTEGER_RANGES.get(target)) and node.function:
            state.fail(node, "Overflow", logic.unless(logic.negated(world.within(term, bounds)), value.null))
        return Symbolic(term, value.null)
    if source in WHOLE_NUMBERS and (target is DECIMAL or (source is INT and target is DOUBLE)):
        return Symbolic(real(value.term), value.null)
    return Symbolic(
        world.defined(name, "Real", [value.term], real(value.term), is_exact=False), value.null, is_rough=True
    )


def invoked(state: SymbolicState, node: Invoke, values: Sequence[Symbolic]) -> Symbolic:
    """The result of a call. `values` are those of the node's parts."""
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


def _refused_nulls(call: Callable[..., Any], parts: Sequence[Typed], values: Sequence[Symbolic]) -> Iterator[Truth]:
    """That each text argument is null, where the function refuses that, which one trial call tells."""
    for at, part in enumerate(parts):
        if part.type is STRING and values[at].null is not False and all(is_simple(each.type) for each in parts):
            others = [
                usual_value(e.type) if v.known is NOT_KNOWN else v.known for e, v in zip(parts, values, strict=True)
            ]
            try:
                call(*others[:at], None, *others[at + 1 :])
            except Exception as error:
                yield getattr(error, "kind", "") == NULL_ARGUMENT and values[at].null


def _note_limits(state: SymbolicState, owner: Type, name: str, result: Symbolic) -> None:
    if bounds := _LIMITS.get((owner, name)):
        state.world.certain.append(state.world.within(result.term, bounds))


def _is_plain(node: Typed) -> bool:
    return is_simple(node.type) or node.type in (OBJECT, UNKNOWN) or isinstance(node, ArrayOf)


def _of_list(state: SymbolicState, node: Invoke, name: str, values: Sequence[Symbolic]) -> Symbolic:
    logic, world, (items, *others) = state.logic, state.world, values
    assert node.target is not None and isinstance(node.target.type, ListType)
    if name in ("Count", "Length") and not others:
        return Symbolic(world.length(items.term))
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
    return logic.either(state.is_short(items), Symbolic(logic.any_of(*matches)), found)


def _spelled_out(
    state: SymbolicState, node: Invoke, name: str, types: list[Type], values: Sequence[Symbolic]
) -> Symbolic | None:
    logic, world = state.logic, state.world
    if not values or all(each.known is not NOT_KNOWN for each in values):
        return None
    first, last, term = values[0], values[-1], values[0].term
    is_rough = any(each.is_rough for each in values)
    match name, types:
        case "HasValue" | "Value", [_] if node.target and isinstance(node.target.type, Nullable):
            return first if name == "Value" else Symbolic(True)
        case "IsNullOrEmpty", [_]:
            return Symbolic(logic.any_of(first.null, logic.same(first, world.constant("", STRING))))
        case "Equals", [one, other] if one is other and is_simple(one):
            return Symbolic(logic.same(first, last))
        case "Min" | "Max", [one, _] if one in NUMBERS:
            is_first = logic.apply(term, "<" if name == "Min" else ">", last.term)
            return Symbolic(logic.choose(is_first, term, last.term), is_rough=is_rough)
        case "Abs", [one] if one in NUMBERS:
            if bounds := INTEGER_RANGES.get(one):
                state.fail(node, "Overflow", term == bounds.start)
            return Symbolic(logic.choose(term >= 0, term, -term), is_rough=is_rough)
        case "Round" | "Floor" | "Ceiling" | "Truncate", [one, *_] if one in NUMBERS:
            return _rounding(state, name, one, values)
        case "AddDays", [one, _] if one is DATETIME:
            later = called(state, node, name, None, [*node.parts()], values)
            world.ideal.append(real(later.term) == real(term) + last.term * DAY)
            return later
        case "Days" | "TotalDays", [one] if one is TIMESPAN:
            days = real(term) / DAY
            if name == "Days":
                return Symbolic(_truncated(state, days))
            return Symbolic(world.defined(name, "Real", [term], days, is_exact=False), is_rough=True)
    return None


def _rounding(state: SymbolicState, name: str, type_: Type, values: Sequence[Symbolic]) -> Symbolic | None:
    settings = [each.known for each in values[1:]]
    places = next((each for each in settings if type(each) is int), 0)
    if NOT_KNOWN in settings or not 0 <= places <= 15 or {*settings} - {places, "ToEven", "AwayFromZero"}:
        return None
    to_even, scale = "AwayFromZero" not in settings, state.logic.number(Fraction(10**places), "Real")
    term: Term = values[0].term
    if name == "Round":
        whole = _rounded(state, term * scale, to_even=to_even)
    else:
        whole = _truncated(state, term) if name == "Truncate" else floor(term) if name == "Floor" else -floor(-term)
    is_exact = type_ is DECIMAL
    found = state.world.defined(
        (name, str(type_), places, to_even), "Real", [term], real(whole) / scale, is_exact=is_exact
    )
    return Symbolic(found, is_rough=not is_exact)
