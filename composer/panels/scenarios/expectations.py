"""The pane below the grid of scenarios."""

from __future__ import annotations

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from composer.document.edits import spliced
from composer.editors.rule_text import Assistant, PartEditor, snippet_in
from composer.panels.scenarios.grid import MARKS
from composer.state.context import Context
from composer.widgets.controls import ElidedLabel, Message, action_button, button, named
from composer.widgets.item_views import Cell, Row, Table, line_height
from composer.widgets.layouts import boxed, column, row
from composer.widgets.panel import Panel, with_own_keys
from composer.widgets.prompts import cancellable, checked_now, require

_MOST_FAULT_LINES = 6


class ExpectationsPane(Panel):
    """What the selected scenario expects, beside what was found.

    The box edits the selected expectation or, past the last one, starts another. An emptied one is removed.
    """

    folded = Signal()  # or unfolded

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._runs, self._grid = context.scenario_runs, context.scenario_grid
        self._place: object = None
        self._number = 0
        self._is_blank = False  # the box was emptied, and its expectation has left the scenario
        self._is_low = self._is_opened = False
        self._title = ElidedLabel(look="subtitle")
        self._fault = named(Message(), "Why the scenario cannot run")
        self._list = Table("Expectations", {"Result": 0.2, "Expected": 0.55, "Actual": 0}, padding=7)
        self._list.setMinimumHeight(line_height() + 10)
        self._list.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self._list.empty_text = (
            "This is a sample: it expects nothing. Type an expectation, or accept the actual outcome."
        )
        self._list.visited.connect(self._select)
        self._editor = PartEditor("Expect", 'Total == 100, fired "Volume discount" or called Send')
        self._editor.code.edited.connect(self._write)
        Assistant(context, self._editor.code, snippet_in(context, self._editor.code, "value"))
        self._list.entered_by_key.connect(self._editor.focus)
        self._open = named(button("Expectations", self.focus), "Show the expectations")
        self._add = button("+ Expectation", self._start_another)
        self._add_call = named(button("+ Call", self._expect_call), "Expect a call")
        self._remove = named(button("Remove", self._remove_selected), "Remove expectation")
        with_own_keys(self._list, rename=self._editor.focus, delete=self._remove.click)
        actions = context.actions
        self._delete = action_button(actions["delete_scenarios"], text="Delete scenarios")
        self._debug = action_button(actions["debug_scenario"], text="Debug")
        tools = (
            self._open,
            self._delete,
            action_button(actions["accept_outcome"], text="Accept actual outcome"),
            self._debug,
        )
        bar = row(
            self._title,
            self._add,
            self._add_call,
            self._remove,
            *tools,
            margins=(14, 6, 12, 0),
            spacing=10,
            grow=[self._title],
        )
        above, below = column(self._fault, margins=(14, 0, 12, 0)), column(self._editor, margins=(14, 4, 16, 8))
        self._body = boxed(column(above, self._list, below, spacing=2, grow=[self._list]))
        self.setLayout(column(bar, self._body, spacing=2, grow=[self._body]))
        self._runs.changed.connect(self._refresh)
        self._grid.selection_changed.connect(self._show_selection)
        context.follow(self._refresh)

    @property
    def is_folded(self) -> bool:
        return self._is_low and not self._is_opened

    def set_low(self, is_low: bool) -> None:
        """Where the grid needs all the height, only the top line shows, until the rest is asked for."""
        self._is_low = is_low
        self._is_opened = self._is_opened or self._body.isAncestorOf(self.window().focusWidget())
        self._show_selection()

    def focus(self) -> None:
        self._is_opened = True
        self._show_selection()
        self._list.setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_fault()

    def _fit_fault(self) -> None:
        """A splitter does not ask how high wrapped text is."""
        self._fault.setMinimumHeight(0)
        needed = self._fault.heightForWidth(self.width() - 26)  # less the margins
        self._fault.setMinimumHeight(max(0, min(needed, _MOST_FAULT_LINES * line_height())))

    def _show_selection(self) -> None:
        scenario, count = self._fact_sets.stored, self._grid.chosen_count
        name = scenario.name if scenario else ""
        self._title.say(f"{name} and {count - 1:,} more selected" if count > 1 else name)
        self._delete.setVisible(count > 1)
        self._debug.setVisible(count <= 1)
        self._open.setVisible(count <= 1 and self.is_folded)
        for each in (self._add, self._remove):
            each.setVisible(count <= 1 and not self.is_folded)
        checked = self._checks.checked
        may_call = (
            (checked and checked.ruleset.target) or self._runs.waits_to_be_asked or (scenario and scenario.answers)
        )
        self._add_call.setVisible(bool(may_call) and not self._add.isHidden())
        if self._body.isHidden() != self.is_folded:
            self._body.setHidden(self.is_folded)
            self.folded.emit()

    @property
    def _expected(self) -> tuple[str, ...]:
        return self._fact_sets.stored.expectations if self._fact_sets.stored else ()

    def _refresh(self) -> None:
        scenario, expected = self._fact_sets.stored, self._expected
        place = self._workspace.document, self._workspace.selection.ruleset, self._workspace.selection.facts
        verdict = scenario and self._runs.verdict(scenario)
        results = verdict.results if verdict else ()
        if place != self._place:
            first_unmet = next((at for at, each in enumerate(results) if each.status != "passed"), 0)
            self._place, self._number, self._is_blank = place, first_unmet, False
            self._is_opened = False
        self._number = min(self._number, len(expected))

        def row_at(number: int) -> Row:
            text = Cell(" ".join(expected[number].split()), is_code=True)
            if not results:
                return Row((Cell(), text, Cell()))
            return Row((Cell(*MARKS[results[number].status]), text, Cell(results[number].actual or "as expected")))

        self._show_selection()
        self._fault.say(verdict.error if verdict else "", "error-box" if expected else "muted")
        self._fit_fault()
        self._list.rows.show(len(expected), row_at)
        is_selected = self._number < len(expected) and not self._is_blank
        self._list.mark(self._number if is_selected else -1)
        is_editable = not self._workspace.document.is_read_only
        self._add.setEnabled(is_editable)
        self._add_call.setEnabled(is_editable)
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

    @cancellable
    def _expect_call(self) -> None:
        from composer.editors.call_forms import ExpectedCallForm
        from engine.debugging.recording.calls import called_methods
        from engine.scenarios.calls import CallExpectations

        checked = checked_now(self._context, self.window())
        if not (methods := [called_methods(checked)[each] for each in CallExpectations(checked).names]):
            self._workspace.announced.emit("These rules call no method of a host or of .NET code.")
            return
        require(form := ExpectedCallForm(self.window(), methods))
        self._fact_sets.expect((*self._expected, form.expectation))
        self._select(len(self._expected) - 1)

    def _remove_selected(self) -> None:
        self._fact_sets.expect(spliced(self._expected, self._number))

    def _write(self, text: str, burst: object) -> None:
        expected, number, text = self._expected, self._number, text.strip()
        rest = expected[number + (not self._is_blank) :]
        self._is_blank = not text
        self._fact_sets.expect((*expected[:number], *filter(None, [text]), *rest), burst)
