"""Compiles a checked ruleset, or one named condition, into a function that can be called."""

from __future__ import annotations

import ast
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class Program:
    """A ruleset's `function(facts, observer, cancel)` gives whether it halted, or None if it declines the facts."""

    function: Callable[..., Any]
    _checked: Checked
    _sites: Sequence[Site | None]

    def located(self, error: Exception) -> Exception:
        """An error that the function raised, with its rule and place. One from an observer is left as it is."""
        frames = traceback.walk_tb(error.__traceback__)
        line = next((line for frame, line in frames if frame.f_code is self.function.__code__), 0)
        site = self._sites[line or 0]
        if site is None:
            return error
        if not isinstance(error, RuleError) or error.rule is not None:  # a host, or a ruleset that it ran
            name = type(error).__name__
            kind = next((each for type_, each in _HOST_ERROR_KINDS.items() if isinstance(error, type_)), None)
            cause, error = error, RunError(kind or name.removesuffix("Exception") or "Host", f"{name}: {error}")
            error.__cause__ = cause
        error.place = self._checked.places.of(*site)[0]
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
    function = AgendaWriter(checked, code, expressions, with_events=with_events).function(start)
    return Program(code.define(function), checked, code.sites)


def compile_condition(checked: Checked, index: int, condition: Typed) -> Program:
    """Its function takes the facts and gives true or false."""
    code, use = Code(), MemberUse([condition])
    start = _admitting(code, Admission(checked.root, {each.member for each in use.read}))
    expressions = ExpressionWriter(code, checked.scope.schema, use, {}, in_attributes=False)
    expressions.begin(checked.ruleset.conditions[index], "if", condition)
    function = code.fill("def test(facts):\n START\n return VALUE", START=start, VALUE=expressions.condition(condition))
    return Program(code.define(function), checked, code.sites)


def _admitting(code: Code, admission: Admission) -> list[ast.stmt]:
    return code.fill("ADMIT(facts)", ADMIT=admission.__call__) if admission.has_work else []
