"""Effective dates: the condition that a rule's period stands for, and the stretches of time that it covers.

A date without a time stands for its whole day, so that `<= 2026-03-31` and `>= 2026-04-01` leave no afternoon out.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from engine.language.syntax.cells import BLANKS, CellTest, Comparison, ParsedTest, condition_for, parse_test
from engine.language.syntax.literals import RuleSyntaxError, date_literal, moment_text
from engine.language.syntax.parser import parse_condition
from engine.model import syntax, types
from engine.model.documents import Rule
from engine.model.syntax import Expression, Literal, Unparsed
from engine.model.words import day_words

DAY = timedelta(days=1)
CLOCKS = ("Today", "Now")

_INSTANT = timedelta.resolution
_DAY_LENGTH = len("2026-04-01")


class Period(NamedTuple):
    """The time from `start` up to, but without, `end`. The first and the last of all times stand for an open end."""

    start: datetime = datetime.min
    end: datetime = datetime.max

    def __bool__(self) -> bool:
        return self.start < self.end

    def holds(self, moment: datetime) -> bool:
        return self.start <= moment < self.end

    def shared_with(self, other: Period) -> Period:
        return Period(max(self.start, other.start), min(self.end, other.end))

    @property
    def is_whole_days(self) -> bool:
        return all(each.time() == time() for each in self if each != datetime.max)

    @property
    def text(self) -> str:
        """As it follows `effective`. All of time has no text."""
        start, end = map(moment_text, self)
        if self.start == datetime.min:
            return "" if self.end == datetime.max else f"< {end}"
        return f">= {start}" if self.end == datetime.max else f"[{start}..{end})"

    @property
    def words(self) -> str:
        """Such as `from 1 April 2026 until 31 March 2027`, where both days belong to it."""
        if self.is_whole_days and self.end - self.start == DAY:
            return f"on {day_words(self.start)}"
        start = "" if self.start == datetime.min else f"from {day_words(self.start)}"
        last = self.end - DAY if self.end.time() == time() else self.end
        return f"{start} {'' if self.end == datetime.max else f'until {day_words(last)}'}".strip() or "always"


def is_dated(rule: Rule) -> bool:
    return rule.effective not in BLANKS


@lru_cache(maxsize=4096)
def period_test(text: str) -> ParsedTest:
    """The test of an `effective` line, in which every date stands for one moment."""
    test = parse_test(text)
    if not isinstance(test, CellTest):
        return test
    try:
        alternatives = [_exact(each, text) for each in test.alternatives]
    except RuleSyntaxError as fault:
        return fault.node
    return CellTest(tuple(each for group in alternatives for each in group), test.is_negated)


def _exact(alternative: Iterable[Comparison[Expression]], text: str) -> list[tuple[Comparison[Expression], ...]]:
    found: list[Comparison[Expression]] = []
    for symbol, operand in alternative:
        written = text[slice(*operand.span or (0, 0))]
        if isinstance(operand, Literal) and operand.type is types.STRING:
            operand, written = date_literal(operand.value, operand.span or (0, 0)), operand.value
        if not (isinstance(operand, Literal) and operand.type is types.DATETIME):
            found.append(Comparison(symbol, operand))
            continue
        start = _moment(operand.value)
        if len(written.removeprefix('date("').removesuffix('")')) > _DAY_LENGTH or symbol in ("<", ">="):
            found.append(Comparison(symbol, start))
            continue
        end = _moment(min(operand.value, datetime.max - DAY) + DAY)
        if symbol == "!=":
            return [(Comparison("<", start),), (Comparison(">=", end),)]
        found += [Comparison(">=", start)] * (symbol == "==")
        found.append(Comparison(">=" if symbol == ">" else "<", end))
    return [tuple(found)]


def _moment(value: datetime) -> Expression:
    return Literal(types.DATETIME, value, spelling=moment_text(value))


@lru_cache(maxsize=4096)
def periods_of(text: str) -> tuple[Period, ...] | None:
    """What an `effective` line covers, in order. None if it has a fault, or more than plain dates."""
    test = period_test(text)
    if test is None:
        return (Period(),)
    if isinstance(test, Unparsed) or not all(getattr(e, "type", None) is types.DATETIME for e in test.operands):
        return None
    found: list[Period] = []
    for alternative in test.mapped(lambda each: getattr(each, "value", datetime.min)).alternatives:
        period = Period()
        for symbol, moment in alternative:
            after = min(moment, datetime.max - _INSTANT) + _INSTANT
            ends = {"<": (period.start, moment), "<=": (period.start, after), ">": (after, period.end)}
            period = Period(*ends.get(symbol, (moment, period.end if symbol == ">=" else after)))
        found += gaps_in(Period(), [period]) if alternative[0].symbol == "!=" else [period]
    outside = gaps_in(Period(), found)
    return outside if test.is_negated else gaps_in(Period(), outside)


def gaps_in(whole: Period, periods: Iterable[Period]) -> tuple[Period, ...]:
    """The parts of the whole that none of the periods covers."""
    gaps, reached = [], whole.start
    for each in sorted(filter(None, periods)):
        gaps.append(Period(reached, min(each.start, whole.end)))
        reached = max(reached, each.end)
    return tuple(filter(None, (*gaps, Period(reached, whole.end))))


def period_words(text: str) -> str:
    """An `effective` line in plain language, as far as it has plain dates."""
    periods = periods_of(text)
    return text if periods is None else " and ".join(each.words for each in periods) or "never"


def is_in_effect(rule: Rule, day: datetime) -> bool:
    """Whether any of that day may lie in the rule's period."""
    periods, whole = periods_of(rule.effective), Period(day, min(day, datetime.max - DAY) + DAY)
    return periods is None or any(map(whole.shared_with, periods))


def date_of(dated_by: str, rule: Rule, members: Container[str]) -> Expression:
    """The date that the rule's period tests. `members` are those of the root fact, which hide the clock's names."""
    node: Any = parse_condition(dated_by).nodes[0]
    if isinstance(node, syntax.Name) and node.name in CLOCKS and node.name not in members:
        return syntax.Member(syntax.TypeReference(syntax.TypeName("DateTime")), node.name)

    def for_rule(part: Expression) -> Expression:
        if isinstance(part, syntax.TermUse):
            return Unparsed("It takes a member, and no term.")
        if isinstance(part, syntax.Name) and (slots := [e.name for e in rule.slots if e.type.name == part.name]):
            problem = f"This rule has several {part.name} facts. Test the date of one of them in its If."
            return Unparsed(problem) if slots[1:] else syntax.Name(slots[0])
        return syntax.map_children(replace(part, span=None), for_rule)

    return for_rule(node)


def period_condition(date: Expression, test: CellTest[Expression]) -> Expression:
    """The period as an ordinary condition. Its nodes are new, and have no place in any clause."""
    return unplaced(condition_for(date, test))


def unplaced(node: Expression) -> Expression:
    return syntax.map_children(replace(node, span=None), unplaced)


def period_operands(rule: Rule) -> Iterator[Expression]:
    test = period_test(rule.effective)
    yield from test.operands if isinstance(test, CellTest) else ()
