"""Checks a rule's effective dates, and makes the test that its condition and its Else wait for."""

from __future__ import annotations

from engine.language import typed
from engine.language.checking import messages
from engine.language.checking.expressions import ExpressionChecker
from engine.language.periods import date_of, period_condition, period_test, periods_of
from engine.language.syntax.cells import CellTest
from engine.language.typed import SemanticError, Typed
from engine.model import syntax
from engine.model.documents import Rule
from engine.model.types import BOOL, DATETIME, NULL, Nullable, without_null

PERIOD = "period"  # the code of its faults


def check_period(checker: ExpressionChecker, rule: Rule, dated_by: str) -> Typed:
    """The test of a rule that has a period. A date that is null fails the run, unless the period names null."""
    test, whole = period_test(rule.effective), syntax.Name(rule.effective)
    if isinstance(test, syntax.Unparsed):
        raise SemanticError(test, PERIOD, test.message)
    assert isinstance(test, CellTest)
    if periods_of(rule.effective) == ():
        raise SemanticError(whole, PERIOD, "No day lies in this period. Let it start before it ends.")
    if not dated_by:
        problem = "Say which date decides whether this is in effect, as with the ruleset's line `dated by Start`."
        raise SemanticError(whole, PERIOD, problem)
    date = date_of(dated_by, rule, checker.scope.root.members)
    try:
        type_ = checker.check_made(date).type
    except SemanticError as error:
        raise SemanticError(whole, PERIOD, f"`dated by {dated_by}` has a fault. {error.message}") from None
    if without_null(type_) is not DATETIME:
        problem = f"`dated by` needs a date, but {dated_by} is {messages.described(type_)}."
        raise SemanticError(whole, PERIOD, problem)
    if isinstance(type_, Nullable) and syntax.Literal(NULL, None) not in test.operands:
        date = syntax.Member(date, "Value")
    test = test.mapped(lambda each: checker.scope.terms.expression(each, checker.variables))
    condition = period_condition(date, test)
    checker.note_condition(condition)
    return checker.check_made(condition)


def within_period(period: Typed, condition: Typed) -> Typed:
    """The condition of a rule that has a period."""
    if condition.type is not BOOL:
        raise SemanticError(condition.source, PERIOD, messages.for_condition(condition))
    sources = (period.source, condition.source)
    return typed.Logical(BOOL, syntax.Logical("and", sources), True, (period, condition))  # type: ignore[arg-type]
