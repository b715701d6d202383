"""Keeps the results of the rules on the test facts up to date, in the background and without the debugger."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any, Literal

from PySide6.QtCore import QObject, Signal

from composer.document.rules_document import source_maker
from composer.state.background import LatestJob
from composer.state.checks import Checks
from composer.state.player import Player
from composer.state.scenarios import FactSets
from composer.state.workspace import Workspace
from engine.background import paced
from engine.model.errors import RuleError
from engine.model.process import collector_paused

if TYPE_CHECKING:
    from engine.debugging.changes import Path
    from engine.debugging.outcomes import FinalValue, RunOutcome
    from engine.execution.loading import RuleSource
    from engine.language.checking.rulesets import Checked

_LONGEST_RUN = 4.0  # seconds of processor time; nobody asked for this run, and its record grows all the while
# Python's compiler holds up every thread, for about 70 ms for 1,000 rules. More than these run in a child process.
_MOST_COMPILED_HERE = 300
_RULES_PER_MS = 4  # of waiting for the next key, before work that is slow for many rules
_LONGEST_PAUSE_MS = 2500


@dataclass(frozen=True, slots=True)
class RunResults:
    """What a run of these rules on the test facts came to."""

    checked: Checked
    outcome: RunOutcome
    earlier: Mapping[Path, Any]  # the former values of the results that the last edit changed
    seconds: float
    premature_read: str = ""  # if the run failed because the rules are in the wrong order, how


class LiveResults(QObject):
    """The results for the selected ruleset and test facts. `latest` is None while they are out of date."""

    changed = Signal()

    def __init__(self, workspace: Workspace, checks: Checks, fact_sets: FactSets, player: Player) -> None:
        super().__init__(workspace)
        self._workspace, self._checks, self._fact_sets, self._player = workspace, checks, fact_sets, player
        self.job = LatestJob(self, cuts_short=True)
        self.latest: RunResults | None = None
        self.last_good: RunResults | None = None  # of this ruleset, however old
        self._are_same_facts = False  # as those of `last_good`, but for edits
        self.obstacle: Literal["", "no rules", "host"] = "no rules"
        self._inputs: tuple[object, ...] = (None,)
        self._seconds = 0.0
        for signal in (workspace.changed, checks.changed, player.changed):
            signal.connect(self._follow)

    def rows_hit(self, rule: int) -> frozenset[int]:
        """The rows of a table that acted: in its last step, or in inference mode for any facts."""
        return self.latest.outcome.rows.get(rule, frozenset()) if self.latest else frozenset()

    def _follow(self) -> None:
        workspace, checked, stored = self._workspace, self._checks.fresh, self._fact_sets.stored
        place, name = self._checks.subject.place, stored and workspace.ruleset.scenarios[1:2] and stored.name
        # A host's methods may reach the world outside, so typing must not call them.
        obstacle: Any = "host" if workspace.document.types.host_name else "" if workspace.ruleset.rules else "no rules"
        previous, self._inputs = (
            self._inputs,
            (
                place,
                (workspace.selection.facts, name or None),
                id(checked),
                stored and (stored.given, stored.answers),
                obstacle,
            ),
        )
        if self._inputs != previous:
            self.job.cancel()
            self.latest, self.obstacle = None, obstacle
            self._are_same_facts &= self._inputs[:2] == previous[:2]
            if place != previous[0] or obstacle:
                self.last_good, self._seconds = None, 0
            self.changed.emit()
        if checked and not (self.latest or obstacle or self.job.is_pending or self._player.is_running):
            pause = max(len(checked.agenda) // _RULES_PER_MS, int(self._seconds * 1000))
            self.job.debounce(min(pause, _LONGEST_PAUSE_MS), partial(self._start, checked))

    def _start(self, checked: Checked) -> None:
        stored, source = self._fact_sets.stored, source_maker(self._workspace.document)
        answers, before = stored.answers if stored else (), self.last_good if self._are_same_facts else None
        self.job.start(partial(_run, checked, self._fact_sets.reader(), source, answers, before), self._accept)

    def _accept(self, results: RunResults) -> None:
        self.latest, self._seconds = results, results.seconds
        if results.outcome.values is not None:
            self.last_good, self._are_same_facts = results, True
        elif not self._are_same_facts:
            self.last_good = None
        self.changed.emit()


@collector_paused()  # a collection would search the whole record while the window waits
def _run(
    checked: Checked,
    read: Callable[[Checked], dict[str, Any]],
    source: Callable[[], RuleSource],
    answers: Sequence[tuple[str, str]],
    before: RunResults | None,
    _: Event,
) -> RunResults:
    from engine.debugging.outcomes import RunOutcome, outcome_of
    from engine.language.dependency_order import DataFlow

    start = time.monotonic()
    cells = sum(len(column.computed) for table in checked.tables.values() for column in table.columns)
    try:
        if len(checked.agenda) + cells > _MOST_COMPILED_HERE and not (checked.errors or checked.callees):
            from engine.analysis.solver.process import run_in_solver_process

            outcome = run_in_solver_process(outcome_of, checked, read(checked), answers, _LONGEST_RUN)
        else:
            outcome = outcome_of(checked, read(checked), answers, _LONGEST_RUN, source())
    except RuleError as error:
        outcome = RunOutcome(error=error, has_started=False)
    earlier = _changed(before, outcome.values or (), checked) if before else {}
    failure, words = outcome.error, ""
    if failure and failure.kind == "MissingValue":
        words = next((e.words for e in DataFlow(checked).early_reads() if e.reader.rule.name == failure.rule), "")
    return RunResults(checked, outcome, earlier, time.monotonic() - start, words)


def _changed(before: RunResults, new: Sequence[FinalValue], checked: Checked) -> dict[Path, Any]:
    from engine.debugging.changes import changes_between

    def is_new(each: FinalValue) -> bool:
        """A member that was just renamed or declared had no value under this name."""
        return each.path not in values and bool(each.place(checked).member) and not each.place(before.checked).member

    values = {each.path: each.value for each in before.outcome.values or ()}
    pairs = ((each, values.get(each.path, each.start)) for each in paced(new) if not is_new(each))
    return {each.path: was for each, was in pairs if any(changes_between(was, each.value))}
