"""What the selected scenario expects, beside what was found."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from composer.document.edits import spliced
from composer.panels.assistance.assistant import Assistant, snippet_in
from composer.panels.rule_editor.part_editor import PartEditor
from composer.state.context import Context
from composer.widgets.own_keys import with_own_keys
from composer.widgets.parts import ElidedLabel, Message, action_button, button, column, named, row
from composer.widgets.rows import Cell, Row
from composer.widgets.table import ListModel, Table

MARKS = {"passed": ("✓ Passed", "good"), "failed": ("✕ Failed", "error"), "error": ("⚠ Error", "warning")}


class Expectations(QWidget):
    """The box edits the selected expectation or, past the last one, starts another. An emptied one is removed."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._sets, self._runs = context.workspace, context.fact_sets, context.scenario_runs
        self._place: object = None
        self._number = 0
        self._is_blank = False  # the box was emptied, and its expectation has left the scenario
        self._title = ElidedLabel(look="subtitle")
        self._fault = named(Message(), "Why the scenario cannot run")
        self._list = Table("Expectations", ListModel(("Result", "Expected", "Actual")), (14, 0, 0), has_header=True)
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
        bar = row(
            self._title,
            self._add,
            self._remove,
            action_button(actions["accept_outcome"], text="Accept actual outcome"),
            action_button(actions["debug_scenario"], text="Debug"),
            margins=(14, 6, 12, 0),
            spacing=10,
        )
        bar.setStretch(0, 1)
        lower = column(self._editor, margins=(14, 4, 16, 8))
        self.setLayout(column(bar, column(self._fault, margins=(14, 0, 12, 0)), self._list, lower, spacing=2))
        self._runs.changed.connect(self._refresh)
        context.follow(self._refresh)

    @property
    def _expected(self) -> tuple[str, ...]:
        return self._sets.stored.expectations if self._sets.stored else ()

    def _refresh(self) -> None:
        scenario, expected = self._sets.stored, self._expected
        place = self._workspace.document, self._workspace.selection.ruleset, self._workspace.selection.facts
        if place != self._place:
            self._place, self._number, self._is_blank = place, 0, False
        self._number = min(self._number, len(expected))
        verdict = scenario and self._runs.verdict(scenario)
        findings = verdict.findings if verdict else ()

        def row_at(number: int) -> Row:
            text = Cell(" ".join(expected[number].split()), is_code=True)
            if not findings:
                return Row((Cell(), text, Cell()))
            return Row((Cell(*MARKS[findings[number].status]), text, Cell(findings[number].actual or "as expected")))

        self._title.say(scenario.name if scenario else "")
        self._fault.say(verdict.fault if verdict else "", "error-box")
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
        self._sets.expect(spliced(self._expected, self._number))

    def _write(self, text: str, burst: object) -> None:
        expected, number, text = self._expected, self._number, text.strip()
        rest = expected[number + (not self._is_blank) :]
        self._is_blank = not text
        self._sets.expect((*expected[:number], *filter(None, [text]), *rest), burst)
