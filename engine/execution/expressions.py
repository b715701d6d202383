"""One expression on its own, worked out for facts that a ruleset knows: a watch, or what a scenario expects."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from engine.execution.loading import rules_for
from engine.execution.rules import running_only
from engine.language.checking import messages
from engine.language.checking.inference import InferenceChecker
from engine.language.checking.lints import WARNING_CODES, lints
from engine.language.checking.rulesets import Checked, new_checker
from engine.language.queries import format_of_value
from engine.language.syntax.parser import parse_condition
from engine.language.typed import Constant, Invoke, SemanticError, Typed, Variable
from engine.model.documents import Rule
from engine.model.errors import CheckError, Diagnostic, Place, RunError
from engine.model.types import BOOL, VOID, Function, Parameter, Type
from engine.runtime.budget import Cancel

_found: ContextVar[list[Any]] = ContextVar("found")


class ExpressionEvaluator:
    """Evaluates one expression, which may use the ruleset's terms. Faulty rules do not stop it.

    It checks and compiles the text once, or raises `CheckError`, whose diagnostic has a span in the text.
    """

    def __init__(self, checked: Checked, text: str, *, is_condition: bool = False) -> None:
        clause = parse_condition(text)
        rule = Rule("", clause, clause)
        value, slots = checked_value(checked, rule, is_condition)
        self.type: Type = value.type
        self.shown = format_of_value(value)
        keep = Function("keep", (Parameter("value", value.type),), VOID, lambda each: _found.get().append(each))
        always, keeping = Constant(BOOL, value.source, True), Invoke(VOID, value.source, keep, None, (value,))
        slots_by_item = {**checked.slots, ("condition", -1): slots}
        unlimited = replace(checked, ruleset=replace(checked.ruleset, limit=None), slots=slots_by_item)
        self._rules = rules_for(running_only(unlimited, rule, always, keeping, slots))

    def values(self, facts: Any, cancel: Cancel | None = None) -> list[Any]:
        """The expression's values, on facts as a run takes or gives them.

        There is one, except in inference mode, which gives one for each combination of the facts that are named.
        """
        found: list[Any] = []
        token = _found.set(found)
        try:
            self._rules.run(facts, cancel=cancel)
        except RunError as error:
            error.place = _in_text(error.place)
            raise
        finally:
            _found.reset(token)
        return found


def checked_value(checked: Checked, rule: Rule, is_condition: bool) -> tuple[Typed, tuple[Variable, ...]]:
    """A rule's If as an expression on its own, with the slots that it names."""
    checker = new_checker(checked.scope)
    node = checked.scope.terms.expression(rule.condition.nodes[0], ())
    checker.note_condition(node)
    try:
        value = checker.condition(node) if is_condition else checker.check(node)
        if value.type is VOID:
            raise SemanticError(node, "type", messages.for_conversion(value, BOOL))
        for lint in lints(checked.scope, (value,)):
            if lint.code not in WARNING_CODES:
                raise SemanticError(lint.node, lint.code, lint.message)
    except SemanticError as error:
        place, span = checked.places.of(rule, "if", error.node)
        raise CheckError([Diagnostic(error.code, error.message, _in_text(place), span=span)]) from None
    return value, tuple(checker.slots) if isinstance(checker, InferenceChecker) else ()


def _in_text(place: Place) -> Place:
    return Place(excerpt=place.excerpt, facts=place.facts, term=place.term)
