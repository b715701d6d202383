"""The agenda at the current step, in order, with the facts of each entry or the reason for it."""

from __future__ import annotations

from dataclasses import replace
from textwrap import wrap

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.parts import Hint, Label, action_button, column, heading
from composer.widgets.rows import Cell, Index, Row, line_height
from composer.widgets.table import ListModel, Table, paint_card
from composer.wording import facts_words
from engine.debugging.timeline import Waiting

_MEASURED = 200


class _Entries(Table):
    def __init__(self) -> None:
        super().__init__("Agenda", ListModel(("Rule", "Details")), (0, 0))
        self.hideColumn(1)

    def fit(self, details: set[str]) -> None:
        lines = 1 + max((len(self._wrapped(each)) for each in details), default=1)
        self.verticalHeader().setDefaultSectionSize(lines * (line_height() + 3) + 12)

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        is_current = self.hasFocus() and index.row() == self.currentIndex().row()
        outline = "text" if is_current else "line" if index.row() else "accent"
        entry = self.rows.row_at(index.row())
        name, details = entry.cells
        lines = name, *(replace(details, text=each) for each in self._wrapped(details.text))
        paint_card(painter, area.adjusted(0, 0, -2, -4), replace(entry, cells=lines), outline)

    def _wrapped(self, details: str) -> list[str]:
        width = max(20, (self.width() - 36) // self.fontMetrics().averageCharWidth())
        return wrap(details, width, max_lines=2, placeholder="…")


class AgendaPanel(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._player = context.workspace, context.player
        self._entries = _Entries()
        self._entries.chosen.connect(lambda number: self._workspace.select(("rule", self._player.agenda[number].rule)))
        self._count = Label(look="muted")
        self._hint = Hint(
            "During a run, the rules that wait their turn are listed here.",
            action_button(context.actions["step"], text="Step through the rules"),
        )
        self.setLayout(
            column(heading("AGENDA", self._count), self._hint, column(self._entries, margins=(8, 2, 6, 0)), spacing=0)
        )
        context.on_reveal(Spot.AGENDA, self._entries.setFocus)
        self._player.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        agenda, recording = self._player.agenda, self._player.recording
        is_over = self._player.is_at_end
        self._entries.empty_text = "Nothing is waiting, so the run is over."
        if recording and (recording.timeline.halted or recording.timeline.error):
            self._entries.empty_text = "The run was cut short."
        self._entries.rows.show(len(agenda), lambda number: _row(agenda[number], not number and not is_over))
        self._entries.fit({_details(each) for each in agenda[:_MEASURED]})
        self._entries.scrollToTop()
        self._entries.setVisible(recording is not None)
        self._hint.setVisible(recording is None)
        self._count.setText(f"{len(agenda):,} {'never reached' if is_over else 'waiting'} " if agenda else "")


def _row(entry: Waiting, is_next: bool) -> Row:
    name = Cell(f"▸ {entry.name}" if is_next else entry.name, is_bold=is_next, note=f"priority {entry.priority}")
    tip = "\n".join((f"{entry.name}: {entry.reason}", *entry.facts))
    return Row((name, Cell(_details(entry), "muted")), fill="page", tip=tip)


def _details(entry: Waiting) -> str:
    return f"for {facts_words(entry.facts)}" if entry.facts else entry.reason
