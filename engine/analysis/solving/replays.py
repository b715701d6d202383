"""Runs made-up facts through the real engine. They never reach a host's code, which might act on them."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, cached_property, partial
from itertools import islice
from math import isfinite
from typing import Any, NoReturn

from engine.analysis.solving.examples import Examples
from engine.analysis.solving.logic import Term, Truth
from engine.analysis.solving.runs import Run
from engine.analysis.solving.search import Solution
from engine.analysis.solving.tastes import codes_for
from engine.analysis.solving.values import is_simple
from engine.background import paced
from engine.debugging.trees import rewritten
from engine.debugging.trials import Trial
from engine.execution.loading import RuleSource
from engine.execution.rules import Rules
from engine.language.checking import Checked
from engine.language.queries import calls_host, every_node
from engine.language.typed import Invoke, Typed
from engine.model.errors import RuleError, RunError

_LONGEST = 5  # seconds
_MOST_VARIANTS = 40
_OUTSIDE = "Outside"
# These say that the facts or the replay fell short, and nothing about the rules.
_INCONCLUSIVE = (_OUTSIDE, "Cancelled", "MissingValue", "InvalidFact", "File", "Check")


@dataclass(frozen=True, slots=True)
class Ending:
    facts: Any = None
    halted: bool = False
    error: RuleError | None = None
    branches: Counter[tuple[int, bool]] = field(default_factory=Counter)
    rows: Counter[tuple[int, int]] = field(default_factory=Counter)

    @property
    def failure(self) -> str:
        return self.error.kind if self.error else ""

    @property
    def is_conclusive(self) -> bool:
        return self.failure not in _INCONCLUSIVE

    def differs_from(self, other: Ending) -> bool:
        """In its facts or in its error."""
        if not (self.is_conclusive and other.is_conclusive):
            return False
        return self.failure != other.failure or self.facts != other.facts


class _Deadline:
    def __init__(self) -> None:
        self._end = time.monotonic() + _LONGEST

    def is_set(self) -> bool:
        return any(time.monotonic() > each for each in paced([self._end]))


class Replay:
    """`callees` are the rulesets that `Run` names. With any other, a run comes to no conclusion."""

    def __init__(self, checked: Checked, callees: Mapping[str, Checked | None] | None = None) -> None:
        self._checked, self._callees = checked, callees or {}

    @cached_property
    def _trial(self) -> Trial:
        checked = self._checked
        inside = rewritten(checked, _kept_inside) if any(map(calls_host, every_node(checked.nodes))) else checked
        inside = replace(inside, ruleset=replace(inside.ruleset, retriever=""))
        return Trial(inside, source=RuleSource.around(inside, cache(self._callee)))

    def _callee(self, name: str) -> Rules:
        if name not in self._callees:
            _refuse()
        if (callee := self._callees[name]) is None or callee.errors:
            raise RunError(f'"{name}" cannot be run', "It is not there, or has errors.")
        return Replay(callee, self._callees)._trial.rules

    def __call__(self, facts: dict[str, Any]) -> Ending:
        try:
            outcome = self._trial.run(facts, _Deadline())
            after = _by_value(self._trial.rules.plain(outcome.result.facts))
        except RuleError as error:
            return Ending(error=error.with_traceback(None))
        if self._checked.scope.has_working_memory:
            after = {name: sorted(group, key=_order) for name, group in after.items() if group}
        return Ending(after, outcome.result.halted, None, outcome.branches, outcome.rows)


def _by_value(value: Any) -> Any:
    """A double counts as the digits that it shows, so that its 0.1 equals a decimal's."""
    if isinstance(value, dict):
        return {name: _by_value(each) for name, each in value.items()}
    if isinstance(value, list):
        return [*map(_by_value, value)]
    if isinstance(value, float):
        return Decimal(repr(value)) if isfinite(value) else repr(value)
    return value


def _order(fact: Any) -> str:
    return str(sorted(fact.items()) if isinstance(fact, dict) else fact)


def _refuse(*arguments: Any) -> NoReturn:
    raise RunError(_OUTSIDE, "The run needs code that is not part of the rules.")


def _kept_inside(node: Typed) -> Typed:
    if isinstance(node, Invoke) and calls_host(node):
        code: dict[str, Any] = {name: _refuse for name in ("call", "get", "set") if getattr(node.callee, name, None)}
        return replace(node, callee=replace(node.callee, **code))
    return node


def candidates(
    run: Run, goal: Truth, examples: Examples, near: dict[str, Any] | None = None
) -> Iterator[dict[str, Any]]:
    """Facts on which the goal should hold."""
    hopes = [run.logic.negated(each) for each in (run.lost, run.failed)]
    for solution in run.search.solutions(goal, hopes, near):
        yield (lean := examples.facts(run.world, solution, near))
        if (full := examples.facts(run.world, solution, near, is_full=True)) != lean:
            yield full


def variants(run: Run, goal: Truth, examples: Examples) -> Iterator[dict[str, Any]]:
    """One such set of facts, with each input in turn at other likely values. For what the solver cannot see into."""
    world = run.world
    for solution in islice(run.search.solutions(goal, [run.logic.negated(run.failed)]), 1):
        for each in [each for each in world.inputs.values() if is_simple(each.member.type)]:
            for code in codes_for(world, each.member.type)[:_MOST_VARIANTS]:
                yield examples.facts(world, partial(_except, solution, each.value.term, code))


def _except(solution: Solution, changed: Term, code: Any, term: Term) -> Any:
    return code if term is changed else solution(term)
