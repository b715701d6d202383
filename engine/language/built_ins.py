"""BizTalk's predicates and functions, which inference mode calls by their bare names."""

from __future__ import annotations

import decimal
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from engine.library import decimals, patterns
from engine.library.clr_types import MATH
from engine.library.members.lookup import static_members
from engine.model import syntax
from engine.model.errors import RunError
from engine.model.types import BOOL, DECIMAL, DOUBLE, STRING, UNKNOWN, VOID, Function, ListType, Parameter, Type

XML_HELPER = "XmlHelper"
CONTROLS = frozenset({"Assert", "Retract", "RetractByType", "Clear", "Run"})
_COMPARISONS = {"Before": 2, "After": 2, "Range": 3, "Between": 3}


def built_in_name(node: syntax.Call) -> str | None:
    """The name of the built-in that a call means, or None."""
    if isinstance(node.target, syntax.Name) and node.target.name == XML_HELPER:
        return f"{XML_HELPER}.{node.name}"
    is_known = node.name in FUNCTIONS or node.name in CONTROLS or node.name in _COMPARISONS
    return node.name if is_known and isinstance(node.target, syntax.This) else None


def as_comparison(node: syntax.Call) -> syntax.Expression | None:
    """`Before`, `After`, `Range` and `Between` in operators. Ranges include both ends."""
    if _COMPARISONS.get(node.name) != len(node.arguments):
        return None
    value, *bounds = node.arguments
    if len(bounds) == 1:
        return syntax.Binary("<" if node.name == "Before" else ">", value, bounds[0], span=node.span)
    ends = (
        syntax.Binary(">=", value, bounds[0], span=node.span),
        syntax.Binary("<=", value, bounds[1], span=node.span),
    )
    return syntax.Logical("and", ends, span=node.span)


def _function(name: str, types: tuple[Type, ...], returns: Type, call: Callable[..., Any]) -> Function:
    return Function(name, tuple(Parameter("value", each) for each in types), returns, call)


def _decimal_power(base: Decimal, exponent: Decimal) -> Decimal:
    try:
        return decimals.fit(decimals.roomy_context(decimal.ROUND_05UP, 64).power(base, exponent) if exponent else 1)
    except decimal.InvalidOperation:
        raise RunError("Arithmetic", f"{base} cannot be raised to the power {exponent}.") from None


def _double_power(base: float, exponent: float) -> Any:
    overloads = static_members(MATH)["Pow"]
    assert isinstance(overloads, tuple)
    return overloads[0].call(base, exponent)


def _adding_node(name: str, *, only_if_absent: bool) -> tuple[Function, ...]:
    def add(fact: Any, *place: str) -> None:
        fact.add_node(*place, only_if_absent=only_if_absent)

    return tuple(_function(name, (UNKNOWN, *[STRING] * count), VOID, add) for count in (2, 3))


def _add_node_with_value(fact: Any, *arguments: Any) -> None:
    fact.add_node(*arguments[:-1], value=arguments[-1])


_TEXTS = (STRING, STRING)
FUNCTIONS: dict[str, tuple[Function, ...]] = {
    "Exists": (_function("Exists", (UNKNOWN, STRING), BOOL, lambda fact, xpath: fact.exists(xpath)),),
    "Match": (_function("Match", _TEXTS, BOOL, patterns.is_match),),
    "FindFirst": (_function("FindFirst", _TEXTS, STRING, patterns.find_first),),
    "FindAll": (_function("FindAll", _TEXTS, ListType(STRING), patterns.find_all),),
    "Power": (
        _function("Power", (DECIMAL, DECIMAL), DECIMAL, _decimal_power),
        _function("Power", (DOUBLE, DOUBLE), DOUBLE, _double_power),
    ),
    f"{XML_HELPER}.AddNode": _adding_node("AddNode", only_if_absent=False),
    f"{XML_HELPER}.AddNodeIfNotThere": _adding_node("AddNodeIfNotThere", only_if_absent=True),
    f"{XML_HELPER}.AddNodeWithValue": tuple(
        _function("AddNodeWithValue", (UNKNOWN, *[STRING] * count, UNKNOWN), VOID, _add_node_with_value)
        for count in (2, 3)
    ),
    f"{XML_HELPER}.AddAttribute": (
        _function("AddAttribute", (UNKNOWN, *_TEXTS, UNKNOWN), VOID, lambda fact, *rest: fact.add_attribute(*rest)),
    ),
}
