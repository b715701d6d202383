"""Quotients of whole numbers that are taken for fractions, such as the 3 / 100 in `Price * (1 + 3 / 100)`."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from itertools import permutations

from engine.language import typed
from engine.language.queries import callee_name, every_node
from engine.language.typed import SemanticError, Typed
from engine.library.floats import to_single
from engine.model import syntax, types
from engine.model.types import Function, Primitive, without_null

_PASSES_FRACTIONS_ON = ("Abs", "Max", "Min")
_WRITES_NUMBERS = ("ToString", "Format", "Concat")


def whole_quotients(value: Typed) -> Iterator[typed.Operation]:
    """The divisions whose remainder this whole number lacks. A cast says that dropping it is meant."""
    return (each for each in _calculation(value) if isinstance(each, typed.Operation) and each.symbol == "/")


def percentages(value: Typed) -> Iterator[typed.Operation]:
    """The divisions as in `Late / Orders * 100`, which is 0 for any share that is less than the whole."""
    for product in _calculation(value):
        if isinstance(product, typed.Operation) and product.symbol == "*":
            for sides in permutations(product.parts()):
                match sides:
                    case typed.Operation(symbol="/") as share, typed.Constant(value=100):
                        if not isinstance(share.right, typed.Constant):
                            yield share


def written_as_text(value: Typed) -> Iterator[typed.Operation]:
    """The divisions as in `"Average: " + Sum / Count`. `Minutes / 60` is meant to be whole beside `Minutes % 60`."""
    nodes = [*every_node([value])]
    remainders = [each for each in nodes if isinstance(each, typed.Operation) and each.symbol == "%"]
    for node in nodes:
        if node.type is types.STRING and (callee_name(node) in _WRITES_NUMBERS or isinstance(node, typed.Operation)):
            for each in (quotient for part in _unboxed(node) for quotient in whole_quotients(part)):
                pair = literal_operands(each)
                is_exact = pair and pair[1] and pair[0] % pair[1] == 0
                if not is_exact and all(other.right.source != each.right.source for other in remainders):
                    yield each


def taken_for_fractions(node: Typed) -> Iterator[typed.Operation]:
    """The quotients of whole numbers that meet a fraction at this node, and those in 3 / 100 and A / B * 100."""
    parts = [*node.parts()]
    if isinstance(node, typed.RowsPassing):
        operands = (each for test in node.column.constants.values() for each in test.operands)
        meets = any(each % 1 for each in operands if isinstance(each, Decimal | float))
    else:
        may_meet = isinstance(node, typed.Operation | typed.Convert) or callee_name(node).startswith("To")
        meets = may_meet and any(without_null(each.type) in types.FRACTIONS for each in (node, *parts))
    for quotient in (each for part in parts for each in whole_quotients(part)):
        pair = literal_operands(quotient)
        if meets or (pair and isinstance(node, typed.Operation) and 0 < abs(pair[0]) < abs(pair[1])):
            yield quotient
    yield from (each for each in percentages(node) if each in parts)
    if isinstance(node, typed.Store) and node.value.type is types.STRING:
        yield from written_as_text(node.value)


def _unboxed(node: Typed) -> Iterator[Typed]:
    for part in node.parts():
        is_box = isinstance(part, typed.Convert) and part.type not in types.WHOLE_NUMBERS
        yield from _unboxed(part) if is_box or isinstance(part, typed.ArrayOf) else [part]


def _calculation(value: Typed) -> Iterator[Typed]:
    """The whole numbers that this one is worked out from, and then itself."""
    if without_null(value.type) not in types.WHOLE_NUMBERS:
        return
    parts: tuple[Typed, ...] = ()
    match value:
        case typed.Operation(symbol="+" | "-" | "*" | "/" | "%"):
            parts = value.left, value.right
        case typed.Conditional():
            parts = value.then, value.otherwise
        case typed.Convert(is_cast=False):
            parts = (value.operand,)
        case typed.Invoke(callee=Function(name=name, is_host=False), target=None) if name in _PASSES_FRACTIONS_ON:
            parts = value.arguments
        case typed.Aggregate(function="sum" | "min" | "max", value=typed.TypedNode() as each):
            parts = (each,)
    for part in parts:
        yield from _calculation(part)
    yield value


def literal_operands(quotient: Typed) -> tuple[int, int] | None:
    """The two numbers of a division in which both are written out."""
    match quotient:
        case typed.Operation(symbol="/", left=typed.Constant(value=int(left)), right=typed.Constant(value=int(right))):
            return left, right
    return None


def exact_syntax(quotient: typed.Operation, fraction: Primitive) -> syntax.Binary | None:
    """A quotient of two literals, written so that it keeps its remainder."""
    operands, node = literal_operands(quotient), quotient.source
    if operands is None or not isinstance(node, syntax.Binary):
        return None
    whole = operands[0]
    value = {types.DECIMAL: Decimal(whole), types.DOUBLE: float(whole), types.FLOAT: to_single(float(whole))}[fraction]
    return syntax.Binary("/", syntax.Literal(fraction, value, span=node.left.span), node.right, span=node.span)


def whole_cast(quotient: Typed) -> str:
    """The cast that says that dropping this quotient's remainder is meant."""
    return "(int)" if without_null(quotient.type) is types.INT else "(long)"


def quotient_error(quotient: typed.Operation, use: str = "the result is used as a fraction") -> SemanticError:
    """The error that asks whether the remainder is to be kept."""
    message = (
        f"Dividing whole numbers drops the remainder (1 / 2 is 0), yet {use}. Put (decimal) before the first "
        f"number to keep the remainder, or write {whole_cast(quotient)}(A / B) to drop it."
    )
    return SemanticError(quotient.source, "whole-quotient", message)
