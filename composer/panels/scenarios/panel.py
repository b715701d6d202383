"""Lists the scenarios, above what the selected one expects."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from composer.panels.scenarios.expectations import MARKS, Expectations
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.own_keys import with_own_keys
from composer.widgets.parts import (
    ElidedLabel,
    Hint,
    action_button,
    boxed,
    button,
    column,
    named,
    offer_in_context_menu,
    row,
    splitter,
)
from composer.widgets.rows import Cell, Row
from composer.widgets.table import ListModel, Table
from engine.model.documents import Scenario
from engine.model.words import counted
from engine.scenarios.coverage import coverage_words


class ScenariosPanel(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._runs, actions = context.workspace, context.scenario_runs, context.actions
        self._list = Table(
            "Scenarios", ListModel(("Result", "Scenario", "What was found")), (14, 28, 0), has_header=True
        )
        self._list.visited.connect(self._workspace.select_facts)
        self._list.doubleClicked.connect(lambda: actions["debug_scenario"].trigger())
        self._list.entered_by_key.connect(actions["debug_scenario"].trigger)
        menu = ("debug_scenario", "accept_outcome", "copy_facts", "rename_facts", "delete_facts")
        offer_in_context_menu(self._list, (actions[name] for name in menu))
        keys = {"rename": "rename_facts", "duplicate": "copy_facts", "delete": "delete_facts"}
        with_own_keys(self._list, **{key: actions[name].trigger for key, name in keys.items()})
        self._summary = named(ElidedLabel(look="muted"), "Coverage")
        self._cancel = button("Cancel", self._runs.cancel)
        self._run = action_button(actions["run_scenarios"], text="Run all")
        tools = (
            action_button(actions["new_facts"], text="+ Scenario"),
            action_button(actions["propose_scenarios"], text="Propose"),
            action_button(actions["import_scenarios"], text="Import…"),
        )
        bar = row(self._summary, self._cancel, self._run, *tools, margins=(14, 2, 12, 0), spacing=10)
        bar.setStretch(0, 1)
        upper = boxed(column(bar, self._list, spacing=0))
        self._body = splitter(Qt.Orientation.Vertical, (upper, 190, 1), (Expectations(context), 230, 1))
        self._hint = Hint(
            "A scenario is a set of test facts with the outcome that you expect of them. "
            "Scenarios run again after each edit, and show what it broke.",
            action_button(actions["keep_scenario"], "primary", "Keep the test facts as a scenario"),
            action_button(actions["propose_scenarios"], text="Propose scenarios"),
            action_button(actions["import_scenarios"], text="Import…"),
        )
        self.setLayout(column(self._hint, self._body))
        context.on_reveal(Spot.SCENARIOS, self._list.setFocus)
        self._runs.changed.connect(self._refresh)
        context.follow(self._refresh)

    def _refresh(self) -> None:
        scenarios, runs = self._workspace.ruleset.scenarios, self._runs
        self._hint.setVisible(not scenarios)
        self._body.setVisible(bool(scenarios))
        self._list.rows.show(len(scenarios), lambda number: self._row(scenarios[number]))
        self._list.mark(self._workspace.selection.facts)
        self._cancel.setVisible(runs.job.is_busy)
        self._run.setVisible(not runs.job.is_busy)
        self._summary.say(self._summary_words())

    def _summary_words(self) -> str:
        runs = self._runs
        if runs.is_fresh:
            return f"They reach {coverage_words(runs.report.coverage.values()) or 'no rule'}" if runs.report else ""
        if runs.is_running or not runs.waits_to_be_asked:
            return "Running…" if runs.is_running else "Not run since the last edit"
        return "With a host module, scenarios run only when you ask."

    def _row(self, scenario: Scenario) -> Row:
        verdict, name = self._runs.verdict(scenario), Cell(scenario.name)
        if not scenario.expectations:
            return Row((Cell("⚠ No test", "warning"), name, Cell("It expects nothing, so it cannot pass.", "muted")))
        if verdict is None:
            return Row((Cell("Not run", "muted"), name, Cell()))
        mark, tone = MARKS[verdict.status]
        found = " ".join(verdict.complaints) or f"{counted(len(verdict.findings), 'expectation')} met"
        return Row((Cell(mark, tone if self._runs.is_fresh else "muted"), name, Cell(found, "muted")))
