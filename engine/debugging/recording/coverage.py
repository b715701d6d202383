"""Runs rules on test facts and notes what fired, at far less cost than a record."""

from __future__ import annotations

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from engine.debugging.recording.calls import Arguments, plain_argument
from engine.debugging.recording.listener import Listener, current, listening, with_row_notes
from engine.debugging.recording.stand_ins import Answers, answered_rules
from engine.debugging.rewriting import Implementation, redirecting, rewritten
from engine.execution.loading import RuleSource
from engine.execution.rules import Result
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import call_name, calls_host, every_node
from engine.language.typed import ApplyRows, Invoke
from engine.model.types import Function
from engine.runtime.budget import Cancel
from engine.runtime.members import late_bound


@dataclass(frozen=True, slots=True)
class CoveredRun:
    """A run's result, with the branches and rows that it reached, and the host's methods that it called."""

    result: Result
    branches: Counter[tuple[int, bool]]  # evaluations or firings, by the rule's index and its condition's result
    rows: Counter[tuple[int, int]]  # hits, by the table's index and the row's
    calls: dict[str, list[Arguments]] = field(default_factory=dict)


class _Notes(Listener):
    def __init__(self) -> None:
        self.hits: Counter[tuple[int, int]] = Counter()
        self.calls: dict[str, list[Arguments]] = {}

    def note_row(self, rule: int, row: int) -> None:
        self.hits[rule, row] += 1


class CoverageRunner:
    """Compiles rules once, to run them on many test facts. `source` has the rulesets that they run."""

    def __init__(self, checked: Checked, answers: Answers = (), source: RuleSource | None = None) -> None:
        noting = replace(checked, agenda=tuple(map(_noting_rows, checked.agenda))) if checked.tables else checked
        has_calls = any(map(calls_host, every_node(checked.nodes)))
        self.rules = answered_rules(noting, answers, source, _noting_calls if has_calls else None)
        self._indexes = {each.rule.name: each.index for each in checked.agenda}

    def run(self, facts: dict[str, Any], cancel: Cancel | None = None) -> CoveredRun:
        """Runs a copy of facts that were read from JSON. What the rules print is dropped."""
        with listening(notes := _Notes(), len):
            result = self.rules.run(self.rules.conformed(deepcopy(facts)), trace=True, cancel=cancel)
        branches = Counter((self._indexes[name], branch) for name, branch in result.evaluations or ())
        return CoveredRun(result, branches, notes.hits, notes.calls)


def _noting_calls(checked: Checked) -> Checked:
    def noted(call: Invoke, code: Implementation) -> Implementation:
        if not isinstance(call.callee, Function):
            return code
        return partial(_note_call, call_name(call), call.target is not None, late_bound(code, checked.scope.schema))

    return rewritten(checked, redirecting(noted))


def _note_call(name: str, has_target: bool, code: Implementation, *given: Any) -> Any:
    if isinstance(notes := current.get(None), _Notes):
        notes.calls.setdefault(name, []).append(tuple(map(plain_argument, given[has_target:])))
    return code(*given)


def _noting_rows(rule: CheckedRule) -> CheckedRule:
    actions = (with_row_notes(e, rule.index, e.columns) if isinstance(e, ApplyRows) else e for e in rule.then.actions)
    return replace(rule, then=replace(rule.then, actions=tuple(actions)))
