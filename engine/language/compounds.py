"""Checks aggregates, and `new` with named values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.language import advice
from engine.language.conversions import converted
from engine.language.dependencies import path_of
from engine.language.spelling import suggestion
from engine.language.typed import Aggregate, Build, Logical, Operation, Refusal, Typed, Variable
from engine.library.clr_types import item_type
from engine.model import syntax
from engine.model.types import BOOL, INT, NUMBERS, TIMESPAN, FactMember, FactType, Nullable, Type, or_null, without_null

if TYPE_CHECKING:
    from engine.language.expressions import ExpressionChecker


def check_aggregate(checker: ExpressionChecker, node: syntax.Aggregate, *, may_be_empty: bool = False) -> Aggregate:
    """Where it `may_be_empty`, the least or greatest of nothing is null and not an error."""
    items, variable = _source(checker, node)
    outer, checker.variables = checker.variables, checker.variables | {node.variable: variable}
    try:
        where = None if node.where is None else checker.fit(checker.condition(node.where), BOOL)
        value = None if node.value is None else checker.check(node.value)
        if node.function == "count":
            if node.value is not None:
                raise Refusal(node, "call", f"`count` takes no value. Write count({node.variable} … where …).")
            return Aggregate(INT, node, "count", variable, items, where, None)
        if node.function in ("any", "all") and node.value is not None:
            value = checker.fit(checker.condition(node.value), BOOL)
    finally:
        checker.variables = outer
    if node.function == "all" and value is None:
        if where is None:
            raise Refusal(node, "type", f"Say what must hold for all of them: all({node.variable} … where …).")
        where, value = None, where
    if node.function == "any" and value is not None:  # the same search, in the form that can be looked up
        where, value = value if where is None else Logical(BOOL, node, True, (where, value)), None
    if node.function in ("any", "all"):
        return Aggregate(BOOL, node, node.function, variable, items, where, value)
    value = value or variable
    type_ = without_null(value.type)
    sample = Variable(type_, node, "", 0, is_slot=False, path=None)
    found = checker.operation(node, "+" if node.function == "sum" else "<", sample, sample)
    if not isinstance(found, Operation) or (node.function == "sum" and type_ not in (*NUMBERS, TIMESPAN)):
        example = f"{node.function}({node.variable}.Amount for {node.variable} …)"
        raise Refusal(node, "type", f"`{node.function}` does not work on {advice.described(type_)}. Write {example}.")
    if node.function == "sum":
        type_ = found.type
        value = converted(value, or_null(type_) if isinstance(value.type, Nullable) else type_)
    elif may_be_empty:
        type_ = or_null(type_)
    return Aggregate(type_, node, node.function, variable, items, where, value, found.operator)


def _source(checker: ExpressionChecker, node: syntax.Aggregate) -> tuple[Typed | None, Variable]:
    depth = 1 + max((each.number for each in checker.variables.values() if not each.is_slot), default=-1)
    if node.items is None:
        assert node.type is not None
        if not checker.scope.has_working_memory:
            problem = "Only inference mode has a working memory to search"
            raise Refusal(node, "type", f"{problem}. Name a list instead: {node.function}({node.variable} in Lines).")
        type_ = checker.scope.resolve(node.type)
        return None, Variable(type_, node, node.variable, depth, is_slot=False, path=f"{type_}/")
    items = checker.check(node.items)
    item = item_type(items.type)
    if item is None:
        raise Refusal(node.items, "type", f"This is {advice.described(items.type)}, but a list is needed.")
    return items, Variable(item, node, node.variable, depth, is_slot=False, path=path_of(items))


def check_build(checker: ExpressionChecker, node: syntax.New, type_: Type) -> Build:
    if not isinstance(type_, FactType):
        raise Refusal(node, "call", f"{type_} is not a fact, so its values cannot be given by name.")
    settings: dict[FactMember, Typed] = {}
    for each in node.arguments:
        if not isinstance(each, syntax.Named):
            raise Refusal(each, "call", "Give every value a name, as in Total: 5, or none of them.")
        member = type_.members.get(each.name)
        if member is None or each.name.startswith("__"):
            hint = suggestion(each.name, type_.members)
            raise Refusal(each, "unknown-member", f"{type_} has no member named {each.name}.{hint}")
        if member in settings:
            raise Refusal(each, "call", f"{each.name} is given twice. Remove one.")
        settings[member] = checker.fit(checker.check(each.value), member.type)
    return Build(type_, node, tuple(settings.items()))
