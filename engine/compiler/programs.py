"""Compiles a checked ruleset, or one named condition, into a function that can be called."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

from engine.compiler.agenda import AgendaWriter
from engine.compiler.code import Code, Site
from engine.compiler.expressions import ExpressionWriter
from engine.compiler.held_members import MemberUse, held_members, loading, paths_checked_on_loading
from engine.facts.admission import Admission
from engine.language.checking import Checked
from engine.language.typed import Typed
from engine.model.errors import RuleError, RunError

# Code for "dicts" or plain "objects" holds members in variables, and declines facts of any other make.
Layout: TypeAlias = Literal["dicts", "objects", "any"]

_HOST_ERROR_KINDS = {ZeroDivisionError: "DivideByZero", KeyError: "KeyNotFound", IndexError: "IndexOutOfRange"}


# A ruleset's program takes facts, an observer and a cancel signal. It gives whether it halted, or None if it declines.
Program: TypeAlias = Callable[..., Any]

_LOCATING = """
try:
    BODY
except EXCEPTION as error:
    raise LOCATED(error)
"""


def _define(code: Code, checked: Checked, parameters: str, body: list[ast.stmt]) -> Program:
    code.leave()
    guarded = code.fill(_LOCATING, BODY=body, EXCEPTION=Exception, LOCATED=partial(_located, checked, code.sites))
    return code.define(code.fill(f"def program({parameters}):\n BODY", BODY=guarded))


def _located(checked: Checked, sites: Sequence[Site | None], error: Exception) -> Exception:
    """The error with its rule and place. One from outside any rule, as from an observer, is left as it is."""
    assert error.__traceback__ is not None
    site = sites[error.__traceback__.tb_lineno]
    if site is None:
        return error
    if not isinstance(error, RuleError) or error.rule is not None:  # from a host, or from a ruleset that it ran
        name = type(error).__name__
        kind = next((each for type_, each in _HOST_ERROR_KINDS.items() if isinstance(error, type_)), None)
        cause, error = error, RunError(kind or name.removesuffix("Exception") or "Host", f"{name}: {error}")
        error.__cause__ = cause
    error.place = checked.places.of(*site)[0]
    return error


def member_use(checked: Checked) -> MemberUse:
    nodes = [node for each in checked.agenda for node in (each.condition, *each.then.actions, *each.otherwise.actions)]
    return MemberUse([each for each in nodes if each is not None])


def compile_rules(checked: Checked, use: MemberUse, layout: Layout, *, with_events: bool) -> Program:
    code, in_attributes = Code(), layout == "objects"
    held = {} if layout == "any" else held_members(use, in_attributes=in_attributes)
    start = _admitting(
        code, Admission(checked.root, {each.member for each in use.read}, paths_checked_on_loading(held))
    )
    if layout != "any":
        start += loading(code, held, in_attributes=in_attributes)
    expressions = ExpressionWriter(code, checked.scope.schema, use, held, in_attributes)
    body = AgendaWriter(checked, code, expressions, with_events=with_events).body()
    return _define(code, checked, "facts, observer, cancel", start + body)


def compile_condition(checked: Checked, index: int, condition: Typed) -> Program:
    """Its program takes the facts and gives true or false."""
    code, use = Code(), MemberUse([condition])
    start = _admitting(code, Admission(checked.root, {each.member for each in use.read}))
    expressions = ExpressionWriter(code, checked.scope.schema, use, {}, in_attributes=False)
    expressions.begin(checked.ruleset.conditions[index], "if", condition)
    return _define(code, checked, "facts", start + code.fill("return VALUE", VALUE=expressions.condition(condition)))


def _admitting(code: Code, admission: Admission) -> list[ast.stmt]:
    return code.fill("ADMIT(facts)", ADMIT=admission.__call__) if admission.has_work else []
