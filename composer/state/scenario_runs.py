"""Keeps the scenarios of the selected ruleset run."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from threading import Event
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from composer.document.rules_document import source_maker
from composer.state.background import LatestJob, pause_timer
from composer.state.checks import Checks
from composer.state.fact_sets import FactSets
from composer.state.workspace import Workspace
from engine.model.documents import Scenario

if TYPE_CHECKING:
    from pathlib import Path

    from engine.execution.loading import RuleSource
    from engine.language.checking.rulesets import Checked
    from engine.scenarios.running import ScenarioReport, ScenarioResult, ScenarioRunner

_PAUSE_MS = 250


class ScenarioRuns(QObject):
    """Runs the scenarios that expect something, in the background. `report` lags behind unless `is_fresh`."""

    changed = Signal()

    def __init__(self, workspace: Workspace, checks: Checks, fact_sets: FactSets) -> None:
        super().__init__(workspace)
        self._workspace, self._checks, self._sets = workspace, checks, fact_sets
        self.job = LatestJob(self)
        self.report: ScenarioReport | None = None
        self.is_fresh = False
        self._verdicts: dict[int, ScenarioResult] = {}
        self._place: object = None
        self._checked: Checked | None = None
        self._scenarios: tuple[Scenario, ...] = ()
        self._runner = self.bench_maker()
        self._pause = pause_timer(self, self.start)
        workspace.changed.connect(self._follow)
        checks.changed.connect(self._follow)

    @property
    def is_running(self) -> bool:
        return self._pause.isActive() or self.job.is_busy

    @property
    def waits_to_be_asked(self) -> bool:
        """Whether there is a host. Its methods may reach the world outside, so typing must not call them."""
        return self._workspace.document.types.host_name is not None

    def verdict(self, scenario: Scenario) -> ScenarioResult | None:
        """The scenario's result. It goes by identity, so it is never about an earlier state of the scenario."""
        return self._verdicts.get(id(scenario))

    def bench_maker(self) -> Callable[[], ScenarioRunner]:
        """Gives a runner for the rules as they are now. The result is called off the UI thread."""
        source = source_maker(self._workspace.document)
        return cache(partial(_runner, self._checks.checker(), source, self._sets.folder))

    def start(self) -> None:
        scenarios = [each for each in self._workspace.ruleset.scenarios if each.expectations]
        self._pause.stop()
        if scenarios:
            self.job.start(partial(_report, self._runner, scenarios), self._accept)
            self.changed.emit()
        else:
            self._accept(None)

    def cancel(self) -> None:
        self._pause.stop()
        self.job.cancel()
        self.changed.emit()

    def _follow(self) -> None:
        checked, scenarios, place = self._checks.fresh, self._workspace.ruleset.scenarios, self._checks.subject.place
        if checked is self._checked and scenarios is self._scenarios and place == self._place:
            return
        if checked is None or checked is not self._checked:
            self._runner = self.bench_maker()
        if place != self._place:
            self.report, self._verdicts = None, {}
        self._place, self._checked, self._scenarios, self.is_fresh = place, checked, scenarios, False
        self._pause.stop()
        self.job.cancel()
        if checked and not self.waits_to_be_asked:
            self._pause.start(_PAUSE_MS if self.report else 0)
        self.changed.emit()

    def _accept(self, report: ScenarioReport | None) -> None:
        self.report, self.is_fresh = report, True
        self._verdicts = {id(each.scenario): each for each in report.verdicts} if report else {}
        self.changed.emit()


def _runner(checked: Callable[[], Checked], source: Callable[[], RuleSource], folder: Path | None) -> ScenarioRunner:
    from engine.scenarios.running import ScenarioRunner

    return ScenarioRunner(checked(), source(), folder)


def _report(runner: Callable[[], ScenarioRunner], scenarios: list[Scenario], cancel: Event) -> ScenarioReport:
    return runner().run(scenarios, cancel)
