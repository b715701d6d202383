"""The Scenarios tab."""

from __future__ import annotations

from PySide6.QtCore import Qt

from composer.document.edits import spliced
from composer.editors.rule_text import Assistant, PartEditor, snippet_in
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import ElidedLabel, Message, action_button, button, named, offer_in_context_menu
from composer.widgets.item_views import Cell, Row, Table
from composer.widgets.layouts import boxed, column, row, splitter
from composer.widgets.panel import Hint, Panel, with_own_keys
from engine.model.documents import Scenario
from engine.model.words import counted
from engine.scenarios.running import coverage_words

_MARKS = {"passed": ("✓ Passed", "good"), "failed": ("✕ Failed", "error"), "error": ("⚠ Error", "warning")}


class _Expectations(Panel):
    """What the selected scenario expects, beside what was found.

    The box edits the selected expectation or, past the last one, starts another. An emptied one is removed.
    """

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._runs = context.scenario_runs
        self._place: object = None
        self._number = 0
        self._is_blank = False  # the box was emptied, and its expectation has left the scenario
        self._title = ElidedLabel(look="subtitle")
        self._fault = named(Message(), "Why the scenario cannot run")
        self._list = Table("Expectations", {"Result": 14, "Expected": 0, "Actual": 0}, has_header=True)
        self._list.empty_text = "Nothing is expected yet. Type an expectation below, or accept the actual outcome."
        self._list.visited.connect(self._select)
        self._editor = PartEditor("Expect", 'Total == 100, fired "Volume discount" or not fired "…"')
        self._editor.code.edited.connect(self._write)
        Assistant(context, self._editor.code, snippet_in(context, self._editor.code, "value"))
        self._list.entered_by_key.connect(self._editor.focus)
        self._add = button("+ Expectation", self._start_another)
        self._remove = named(button("Remove", self._remove_selected), "Remove expectation")
        with_own_keys(self._list, rename=self._editor.focus, delete=self._remove.click)
        actions = context.actions
        tools = (
            action_button(actions["accept_outcome"], text="Accept actual outcome"),
            action_button(actions["debug_scenario"], text="Debug"),
        )
        bar = row(self._title, self._add, self._remove, *tools, margins=(14, 6, 12, 0), spacing=10, grow=[self._title])
        lower = column(self._editor, margins=(14, 4, 16, 8))
        self.setLayout(column(bar, column(self._fault, margins=(14, 0, 12, 0)), self._list, lower, spacing=2))
        self._runs.changed.connect(self._refresh)
        context.follow(self._refresh)

    @property
    def _expected(self) -> tuple[str, ...]:
        return self._fact_sets.stored.expectations if self._fact_sets.stored else ()

    def _refresh(self) -> None:
        scenario, expected = self._fact_sets.stored, self._expected
        place = self._workspace.document, self._workspace.selection.ruleset, self._workspace.selection.facts
        if place != self._place:
            self._place, self._number, self._is_blank = place, 0, False
        self._number = min(self._number, len(expected))
        verdict = scenario and self._runs.verdict(scenario)
        results = verdict.results if verdict else ()

        def row_at(number: int) -> Row:
            text = Cell(" ".join(expected[number].split()), is_code=True)
            if not results:
                return Row((Cell(), text, Cell()))
            return Row((Cell(*_MARKS[results[number].status]), text, Cell(results[number].actual or "as expected")))

        self._title.say(scenario.name if scenario else "")
        self._fault.say(verdict.error if verdict else "", "error-box")
        self._list.rows.show(len(expected), row_at)
        is_selected = self._number < len(expected) and not self._is_blank
        self._list.mark(self._number if is_selected else -1)
        is_editable = not self._workspace.document.is_read_only
        self._add.setEnabled(is_editable)
        self._remove.setEnabled(is_editable and is_selected)
        self._editor.setVisible(is_editable)
        shown = expected[self._number] if is_selected else ""
        if shown != self._editor.code.text.strip():
            self._editor.code.show_text(shown)

    def _select(self, number: int) -> None:
        self._number, self._is_blank = number, False
        self._refresh()

    def _start_another(self) -> None:
        self._select(len(self._expected))
        self._editor.focus()

    def _remove_selected(self) -> None:
        self._fact_sets.expect(spliced(self._expected, self._number))

    def _write(self, text: str, burst: object) -> None:
        expected, number, text = self._expected, self._number, text.strip()
        rest = expected[number + (not self._is_blank) :]
        self._is_blank = not text
        self._fact_sets.expect((*expected[:number], *filter(None, [text]), *rest), burst)


class ScenariosPanel(Panel):
    """Lists the scenarios with their results, above what the selected one expects."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._runs, actions = context.scenario_runs, context.actions
        self._list = Table("Scenarios", {"Result": 14, "Scenario": 28, "What was found": 0}, has_header=True)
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
        bar = row(
            self._summary, self._cancel, self._run, *tools, margins=(14, 2, 12, 0), spacing=10, grow=[self._summary]
        )
        upper = boxed(column(bar, self._list, spacing=0))
        self._body = splitter(Qt.Orientation.Vertical, (upper, 190, 1), (_Expectations(context), 230, 1))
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
        self._list.rows.show_items(scenarios, self._row)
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
        mark, tone = _MARKS[verdict.status]
        found = " ".join(verdict.complaints) or f"{counted(len(verdict.results), 'expectation')} met"
        return Row((Cell(mark, tone if self._runs.is_fresh else "muted"), name, Cell(found, "muted")))
