"""Operators, conversions and calls of the library as formulas, with .NET's meaning.

The usual calls are spelled out; of others it is known only that they repeat their answers. Only a strict world doubts
that decimals fit their 28 digits.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

from engine.analysis.solver.formulas import DAY, NOT_KNOWN, Symbolic, Term, Truth, is_simple, is_text, real, sort_of
from engine.analysis.solver.search import usual_value
from engine.analysis.solver.state import SampledFunction, SymbolicState
from engine.debugging.rewriting import reaches_outside
from engine.language.queries import callee_name, code_of
from engine.language.typed import ArrayOf, Constant, Convert, Invoke, Operation, Reference, Typed
from engine.library.operators import COMPARING
from engine.model import types
from engine.model.errors import RuleError
from engine.model.types import EnumType, FactMember, Function, ListType, Nullable, Type, is_value_type, without_null

_Code: TypeAlias = Callable[..., Any] | None  # the Python that works out a call, if it may be run

WRAP, CUT, NOT_FINITE = "Wrap", "Cut", "NotFinite"  # these spoil a result, and the run goes on
_HIGHEST_DEGREE = 6
_LAST_TICK = 3_155_378_975_999_999_999

NULL_ARGUMENT = "ArgumentNull"
PRINTED = ("what was printed",)
_LIMITS: dict[tuple[Type, str], range] = {
    (types.STRING, "Length"): range(2**31),
    (types.DATETIME, "Year"): range(1, 10_000),
    (types.DATETIME, "Month"): range(1, 13),
    (types.DATETIME, "Day"): range(1, 32),
    (types.DATETIME, "Hour"): range(24),
    (types.DATETIME, "Minute"): range(60),
    (types.DATETIME, "Second"): range(60),
}


def operated(state: SymbolicState, node: Operation, left: Symbolic, right: Symbolic) -> Symbolic:
    """The result of a binary operator."""
    logic, symbol = state.logic, node.symbol
    sides = (node.left, node.right)
    signature = [without_null(each.type) for each in sides]
    name = symbol, *map(str, signature)
    null = logic.any_of(left.null, right.null)
    if symbol == "==" and any(isinstance(each, Constant) and each.value is None for each in sides):
        return Symbolic(logic.all_of(left.null, right.null))
    if not all(map(is_simple, signature)):
        is_plain = all(is_simple(each) or each in (types.UNKNOWN, types.OBJECT) for each in signature)
        return state.unknown(name, node.type, (left, right)) if is_plain else state.lose(node.type)
    if symbol == "==":
        return Symbolic(logic.same(left, right))
    has_text = any(map(is_text, signature))
    if symbol in COMPARING and not has_text:
        return Symbolic(logic.unless(logic.apply(left.term, symbol, right.term), null))
    if symbol in "&|" and node.type is types.BOOL:
        return Symbolic((logic.all_of if symbol == "&" else logic.any_of)(left.term, right.term))
    type_ = without_null(node.type)
    if has_text or symbol in "&|" or not (type_ in types.NUMBERS or type_ in (types.DATETIME, types.TIMESPAN)):
        call = None if node.is_lifted else node.operator.call
        return called(state, node, name, call, (left, right), may_fail=False)
    with state.only_if(logic.negated(null)):
        found = (_of_fractions if type_ in types.FRACTIONS else _of_whole_numbers)(state, node, type_, left, right)
    return replace(found, null=null)


def called(
    state: SymbolicState, node: Typed, name: Hashable, call: _Code, values: Sequence[Symbolic], *, may_fail: bool = True
) -> Symbolic:
    """A function of the node's parts alone, which z3 cannot work out but the library can. `values` are theirs."""
    parts = [*node.parts()]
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
        inputs = (e.place for part, e in zip(parts, values, strict=True) if without_null(part.type) is types.DECIMAL)
        name = name, *inputs, *(str(each) for each in known if each is not NOT_KNOWN)
    result = state.unknown(name, node.type, values, node if may_fail else None)
    if call and len(open_) == 1 and is_simple(node.type) and is_simple(parts[at := open_[0]].type):
        hints = tuple(each for each in known if isinstance(each, str))
        tidies = at == 0 and callee_name(node).startswith(("ToUpper", "ToLower", "Trim"))

        def sample(argument: Any) -> Any:
            return call(*known[:at], argument, *known[at + 1 :])

        function = SampledFunction(values[at], parts[at].type, result, node.type, sample, hints, tidies)
        state.world.sampled.append(function)
    return result


def _may_differ_in_scale(state: SymbolicState, part: Typed, value: Symbolic) -> bool:
    is_input = value.place in state.world.inputs and state.world.inputs[value.place].value is value
    return without_null(part.type) is types.DECIMAL and value.known is NOT_KNOWN and not is_input


def _of_whole_numbers(state: SymbolicState, node: Operation, type_: Type, left: Symbolic, right: Symbolic) -> Symbolic:
    logic, world, symbol, bounds = state.logic, state.world, node.symbol, types.INTEGER_RANGES.get(type_)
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
    if type_ in (types.DATETIME, types.TIMESPAN):
        ticks = range(-_LAST_TICK if type_ is types.TIMESPAN else 0, _LAST_TICK + 1)
        state.fail(node, "Range", logic.negated(world.within(exact, ticks)))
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
    is_exact = type_ is types.DECIMAL and not (left.is_rough or right.is_rough)
    if symbol in "/%":
        is_zero = logic.apply(second, "==", logic.number(0, "Real"))
        if type_ is types.DECIMAL:
            state.fail(node, "DivideByZero", is_zero)
        elif is_zero is not False:
            state.note(node, NOT_FINITE, is_zero)
            with state.only_if(is_zero):
                state.lose(type_)  # NaN or an infinity
        ideal = first / second if symbol == "/" else first - second * real(logic.rounded(first / second, "Truncate"))
        if is_exact and right.known not in (NOT_KNOWN, 0, None) and (symbol == "%" or _divides_evenly(right.known)):
            return _within_digits(state, node, left, right, ideal)
    elif is_exact:
        return _within_digits(state, node, left, right, _sum_or_product(state, symbol, type_, left, right))
    else:
        ideal = logic.apply(first, symbol, second)
    if type_ is types.DECIMAL:
        _may_overflow(state, node, first, second)
    return state.world.real_result((symbol, str(type_)), [first, second], ideal)


def _within_digits(state: SymbolicState, node: Operation, left: Symbolic, right: Symbolic, exact: Term) -> Symbolic:
    """A decimal result, which in a strict world is exact only by assumption and may have been rounded."""
    world = state.world
    if not world.is_strict:
        return Symbolic(exact)
    _may_overflow(state, node, left.term, right.term)
    result = state.world.of_operands("digits", node.symbol, "Real", left.term, right.term)
    world.assume(types.DECIMAL, result == exact)
    return Symbolic(result)


def _may_overflow(state: SymbolicState, node: Operation, first: Term, second: Term) -> None:
    if state.world.is_strict:
        state.fail(node, "Overflow", fails := state.world.of_operands("overflows", node.symbol, "Bool", first, second))
        state.world.assume(types.DECIMAL, state.logic.negated(fails))


def _divides_evenly(divisor: Any) -> bool:
    return not 10**6 % Fraction(divisor).numerator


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
        source = types.INT
    if not (source in types.NUMBERS and target in types.NUMBERS):
        if not (is_simple(source) or is_simple(target)):
            return state.lose(node.type)
        found = called(state, node, name, node.function, [value], may_fail=node.is_cast)
        return replace(found, null=value.null)
    if target in types.WHOLE_NUMBERS:
        term = value.term
        if source in types.FRACTIONS:
            whole = logic.rounded(term, "ToEven")
            term = world.defined("whole", "Int", [term], whole, is_exact=source is types.DECIMAL)
        if (bounds := types.INTEGER_RANGES.get(target)) and node.function:
            state.fail(node, "Overflow", logic.unless(logic.negated(world.within(term, bounds)), value.null))
        return Symbolic(term, value.null)
    if source in types.WHOLE_NUMBERS and (target is types.DECIMAL or (source is types.INT and target is types.DOUBLE)):
        return Symbolic(real(value.term), value.null)
    return replace(world.real_result(name, [value.term], real(value.term)), null=value.null)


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
    if node.type is types.VOID and name in ("Write", "WriteLine"):
        member = FactMember("", types.INT)
        line = called(state, replace(node, type=types.STRING), node.callee, None, values)
        state.write(PRINTED, member, state.unknown("print", types.INT, [state.read(PRINTED, member), line]))
        return line
    if not is_simple(node.type):
        return state.lose(node.type)
    if found := _spelled_out(state, node, name, [without_null(each.type) for each in parts], values):
        return found
    signature = tuple(str(each.type) for each in parts)
    identity = node.callee if node.target is None else (name, *signature)
    call = None if reaches_outside(node) else code_of(node.callee)
    if call:
        state.note(node, NULL_ARGUMENT, state.logic.any_of(*_refused_nulls(call, parts, values)))
    found = called(state, node, identity, call, values, may_fail=isinstance(node.callee, Function) or not name)
    bounds = _LIMITS.get((without_null(node.target.type), name)) if node.target else None
    if bounds and found.known is NOT_KNOWN:
        state.world.certain.append(state.world.within(found.term, bounds))
    return found


def _refused_nulls(call: Callable[..., Any], parts: Sequence[Typed], values: Sequence[Symbolic]) -> Iterator[Truth]:
    """That each text argument is null, where the function refuses that, which one trial call tells."""
    for at, part in enumerate(parts):
        if part.type is types.STRING and values[at].null is not False and all(is_simple(each.type) for each in parts):
            pairs = zip(parts, values, strict=True)
            others = [usual_value(each.type) if value.known is NOT_KNOWN else value.known for each, value in pairs]
            try:
                call(*others[:at], None, *others[at + 1 :])
            except Exception as error:
                yield getattr(error, "kind", "") == NULL_ARGUMENT and values[at].null


def _is_plain(node: Typed) -> bool:
    return is_simple(node.type) or node.type in (types.OBJECT, types.UNKNOWN) or isinstance(node, ArrayOf)


def _of_list(state: SymbolicState, node: Invoke, name: str, values: Sequence[Symbolic]) -> Symbolic:
    logic, world, (items, *others) = state.logic, state.world, values
    assert node.target is not None and isinstance(node.target.type, ListType)
    if name in ("Count", "Length") and not others:
        return Symbolic(world.length(items.term))
    if not all(is_simple(each.type) for each in node.arguments) or len(others) != 1:
        return state.lose(node.type)
    if name == "Add" and items.place in world.inputs:
        longer = state.unknown("add", types.INT, values).term
        world.certain.append(world.length(longer) == world.length(items.term) + 1)
        state.write(items.place, world.inputs[items.place].member, replace(items, term=longer))
        return items
    if name not in ("Contains", "IndexOf"):
        return state.lose(node.type)
    found, type_ = state.unknown(name, node.type, values), node.target.type.item
    is_of_item_type = without_null(type_) == without_null(node.arguments[0].type)
    if name == "IndexOf" or items.place not in world.inputs or not is_of_item_type:
        return found
    matches = (
        logic.all_of(world.length(items.term) > at, logic.same(state.item(items, at, type_), others[0]))
        for at in range(world.most_items)
    )
    return logic.either(state.is_short(items), Symbolic(logic.any_of(*matches)), found)


def _spelled_out(
    state: SymbolicState, node: Invoke, name: str, signature: list[Type], values: Sequence[Symbolic]
) -> Symbolic | None:
    logic, world = state.logic, state.world
    if not values or all(each.known is not NOT_KNOWN for each in values):
        return None
    first, last, term = values[0], values[-1], values[0].term
    is_rough = any(each.is_rough for each in values)
    match name, signature:
        case "HasValue" | "Value", [_] if node.target and isinstance(node.target.type, Nullable):
            return first if name == "Value" else Symbolic(True)
        case "IsNullOrEmpty", [_]:
            return Symbolic(logic.any_of(first.null, logic.same(first, world.constant("", types.STRING))))
        case "Equals", [one, other] if one is other and is_simple(one):
            return Symbolic(logic.same(first, last))
        case "Min" | "Max", [one, _] if one in types.NUMBERS:
            is_first = logic.apply(term, "<" if name == "Min" else ">", last.term)
            return Symbolic(logic.choose(is_first, term, last.term), is_rough=is_rough)
        case "Abs", [one] if one in types.NUMBERS:
            if bounds := types.INTEGER_RANGES.get(one):
                state.fail(node, "Overflow", term == bounds.start)
            return Symbolic(logic.choose(term >= 0, term, -term), is_rough=is_rough)
        case "Round" | "Floor" | "Ceiling" | "Truncate", [one, *_] if one in types.NUMBERS:
            return _rounding(state, name, one, values)
        case "AddDays", [one, _] if one is types.DATETIME:
            later = called(state, node, name, None, values)
            world.ideal.append(real(later.term) == real(term) + last.term * DAY)
            return later
        case "Days" | "TotalDays", [one] if one is types.TIMESPAN:
            days = real(term) / DAY
            if name == "Days":
                return Symbolic(logic.rounded(days, "Truncate"))
            return world.real_result(name, [term], days)
    return None


def _rounding(state: SymbolicState, name: str, type_: Type, values: Sequence[Symbolic]) -> Symbolic | None:
    settings = [each.known for each in values[1:]]
    places = next((each for each in settings if type(each) is int), 0)
    if NOT_KNOWN in settings or not 0 <= places <= 15 or {*settings} - {places, "ToEven", "AwayFromZero"}:
        return None
    midpoint = "AwayFromZero" if "AwayFromZero" in settings else "ToEven"
    term, scale = values[0].term, state.logic.number(Fraction(10**places), "Real")
    whole = state.logic.rounded(term * scale, midpoint) if name == "Round" else state.logic.rounded(term, name)
    key = name, str(type_), places, midpoint
    return state.world.real_result(key, [term], real(whole) / scale, is_exact=type_ is types.DECIMAL)
