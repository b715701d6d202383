"""Runs rules on test facts and notes what fired, at far less cost than a record."""

from __future__ import annotations

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from engine.debugging.recording.listener import Listener, listening, with_row_notes
from engine.debugging.recording.stand_ins import Answers, answered_rules
from engine.execution.loading import RuleSource
from engine.execution.rules import Result
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.typed import ApplyRows
from engine.runtime.budget import Cancel


@dataclass(frozen=True, slots=True)
class CoveredRun:
    """A run's result, with the branches and rows that it reached."""

    result: Result
    branches: Counter[tuple[int, bool]]  # evaluations or firings, by the rule's index and its condition's result
    rows: Counter[tuple[int, int]]  # hits, by the table's index and the row's


class _Rows(Listener):
    def __init__(self) -> None:
        self.hits: Counter[tuple[int, int]] = Counter()

    def note_row(self, rule: int, row: int) -> None:
        self.hits[rule, row] += 1


class CoverageRunner:
    """Compiles rules once, to run them on many test facts. `source` has the rulesets that they run."""

    def __init__(self, checked: Checked, answers: Answers = (), source: RuleSource | None = None) -> None:
        noting = replace(checked, agenda=tuple(map(_noting_rows, checked.agenda))) if checked.tables else checked
        self.rules = answered_rules(noting, answers, source)
        self._indexes = {each.rule.name: each.index for each in checked.agenda}

    def run(self, facts: dict[str, Any], cancel: Cancel | None = None) -> CoveredRun:
        """Runs a copy of facts that were read from JSON. What the rules print is dropped."""
        with listening(rows := _Rows(), len):
            result = self.rules.run(self.rules.conformed(deepcopy(facts)), trace=True, cancel=cancel)
        branches = Counter((self._indexes[name], branch) for name, branch in result.evaluations or ())
        return CoveredRun(result, branches, rows.hits)


def _noting_rows(rule: CheckedRule) -> CheckedRule:
    actions = (with_row_notes(e, rule.index, e.columns) if isinstance(e, ApplyRows) else e for e in rule.then.actions)
    return replace(rule, then=replace(rule.then, actions=tuple(actions)))
