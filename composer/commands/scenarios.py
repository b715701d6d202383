"""Commands that make scenarios from runs and from tables. Each is one step to undo."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtWidgets import QWidget

from composer.dialogs.dialects import read_facts, tell_left_out
from composer.state.background import with_ui_priority
from composer.state.context import Context
from composer.state.playhead import Recording
from composer.state.workspace import Spot
from composer.widgets.prompts import ask_files, reporting, wait_for
from engine.model.documents import Scenario
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.analysis.proposals import ProposedScenarios
    from engine.facts.tabular.dialect import Dialect
    from engine.scenarios.running import ScenarioRunner

T = TypeVar("T")


class ScenarioCommands:
    """Keeps, accepts, imports and runs scenarios."""

    def __init__(self, context: Context, window: QWidget) -> None:
        self._player, self._window = context.player, window
        self._workspace, self._sets, self._runs = context.workspace, context.fact_sets, context.scenario_runs

    def keep(self) -> None:
        """Keeps the run's outcome as expectations. Others are someone's work, so it then adds a scenario."""
        current, source = self._sets.current, self._player.source
        if source and self._player.recording:
            kept = replace(self._recorded(self._player.recording), name=source.title, answers=current.answers)
            self._sets.extend([replace(kept, given=source.given or kept.given)])
        elif current.expectations in ((), expectations := self._outcome()):
            self._sets.expect(expectations)
        else:
            self._sets.extend([replace(current, expectations=expectations, origin=None, line=None)])
        self._announce()

    def accept(self) -> None:
        self._sets.expect(self._outcome(self._sets.current.expectations))
        self._announce()

    def import_table(self) -> None:
        from engine.scenarios.generating import imported_scenarios

        title, kinds = (
            "Import scenarios: a row each, with columns such as “expect Total”",
            "Tables (*.csv *.txt *.xlsx)",
        )
        path = ask_files(self._window, title, self._sets.folder or Path.cwd(), kinds)[0]
        runner = self._runs.runner_maker()

        def read(dialect: Dialect) -> tuple[list[Scenario], list[str]]:
            notices: list[str] = []
            return imported_scenarios(runner().checked, path, dialect, notices.append), notices

        with reporting(self._window, f"The scenarios in {path.name} could not be imported."):
            scenarios, notices = read_facts(self._workspace, self._window, "Importing", path, read)
        self._sets.extend(scenarios)
        self._workspace.reveal(Spot.SCENARIOS)
        self._workspace.announced.emit(f"Imported {counted(len(scenarios), 'scenario')}.")
        tell_left_out(self._window, notices)

    def run_all(self) -> None:
        self._workspace.reveal(Spot.SCENARIOS)
        self._runs.start()

    def debug(self) -> None:
        self._workspace.reveal(Spot.RULES)
        self._player.run()

    def _outcome(self, expected: tuple[str, ...] = ()) -> tuple[str, ...]:
        from engine.scenarios.generating import expectations_from_run

        recording, scenario = self._player.recording, self._sets.current
        if recording and not self._player.source and self._runs.waits_to_be_asked:
            return self._recorded(recording, expected).expectations
        return self._worked_out(lambda runner, cancel: expectations_from_run(runner, scenario, cancel, expected))

    def _recorded(self, recording: Recording, expected: tuple[str, ...] = ()) -> Scenario:
        from engine.scenarios.generating import scenario_from_recording

        return self._worked_out(lambda runner, _: scenario_from_recording(runner, recording.timeline, expected))

    def _worked_out(self, work: Callable[[ScenarioRunner, Event], T]) -> T:
        runner, cancel = self._runs.runner_maker(), Event()
        try:
            with reporting(self._window, "This run has no outcome to keep."):
                return wait_for(self._window, "Running", lambda: work(runner(), cancel))
        finally:
            cancel.set()

    def _announce(self) -> None:
        name, count = self._sets.current.name, counted(len(self._sets.current.expectations), "expectation")
        self._workspace.announced.emit(f"The scenario “{name}” has {count}. It runs again after each edit.")


def add_proposed_scenarios(context: Context, window: QWidget) -> None:
    """Adds scenarios for the branches and rows that none reaches."""
    workspace, cancel = context.workspace, Event()
    runner, existing = context.scenario_runs.runner_maker(), workspace.ruleset.scenarios

    def propose() -> ProposedScenarios:
        from engine.analysis.proposals import propose_scenarios

        return propose_scenarios(runner(), existing)

    try:
        with reporting(window, "No scenarios can be proposed."):
            proposed = wait_for(window, "Looking for facts", with_ui_priority(propose, cancel, is_awaited=True))
    finally:
        cancel.set()
    if proposed.scenarios:
        context.fact_sets.extend(proposed.scenarios)
    workspace.reveal(Spot.SCENARIOS)
    workspace.announced.emit(_words(proposed))


def _words(proposed: ProposedScenarios) -> str:
    added = counted(len(proposed.scenarios), "scenario")
    sentences = (
        proposed.scenarios and f"Added {added}, expecting what the rules do now. See that this is right.",
        proposed.unreached and f"No facts were found for {proposed.unreached:,} of the branches and rows.",
        proposed.untried and f"Propose again for the other {proposed.untried:,}.",
    )
    return " ".join(str(each) for each in sentences if each) or "The scenarios already reach every branch and row."
