"""Keeps the selected ruleset analysed for findings, once the quick check is done and the typing has stopped."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from composer.state.background import LatestJob, pause_timer
from composer.state.checks import Checks
from composer.state.workspace import Workspace
from engine.model.documents import Scenario

if TYPE_CHECKING:
    from engine.analysis.checks.findings import CheckReport, Finding
    from engine.language.checking.rulesets import Checked

PAUSE_MS = 700


class Findings(QObject):
    """Runs the solver's checks in the background. `report` lags behind an edit unless `is_fresh`."""

    changed = Signal()

    def __init__(self, workspace: Workspace, checks: Checks) -> None:
        super().__init__(workspace)
        self._workspace, self._checks = workspace, checks
        self.job = LatestJob(self, cuts_short=True)
        self.report: CheckReport | None = None
        self.chosen: Finding | None = None  # in the Problems panel
        self.is_fresh = self.is_cancelled = False
        self._place, self._checked = checks.subject.place, checks.fresh
        self._pause = pause_timer(self, self.start)
        self.job.busy_changed.connect(self.changed)
        checks.changed.connect(self._follow)

    @property
    def is_searching(self) -> bool:
        """Whether the search is under way, or about to start."""
        return self.job.is_busy or self._pause.isActive()

    def start(self) -> None:
        self._pause.stop()
        if checked := self._checked:
            scenarios, self.is_cancelled = self._workspace.ruleset.scenarios, False
            self.job.start(lambda _: _report(checked, scenarios), self._accept)

    def cancel(self) -> None:
        self._pause.stop()
        self.is_cancelled = True
        self.job.cancel()
        self.changed.emit()

    def _follow(self) -> None:
        checked, place = self._checks.fresh, self._checks.subject.place
        if checked is self._checked and place == self._place:
            return
        if place != self._place:
            self.report = self.chosen = None
        self._place, self._checked, self.is_fresh, self.is_cancelled = place, checked, False, False
        self._pause.stop()
        self.job.cancel()
        if checked and self._workspace.documents:
            self._pause.start(PAUSE_MS)
        self.changed.emit()

    def _accept(self, report: CheckReport) -> None:
        self.report, self.is_fresh = report, True
        self.changed.emit()


def _report(checked: Checked, scenarios: tuple[Scenario, ...]) -> CheckReport:
    """Analyses with the scenarios put back, since one may be all that uses a term."""
    from engine.analysis.checks.running import find_faults
    from engine.analysis.solver.process import run_in_solver_process

    return run_in_solver_process(find_faults, replace(checked, ruleset=replace(checked.ruleset, scenarios=scenarios)))
