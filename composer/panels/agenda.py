"""The Agenda panel: the rules that wait their turn at the current step."""

from __future__ import annotations

from dataclasses import replace
from textwrap import wrap

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QWidget

from composer.editors.run_outcomes import NoRunHint
from composer.state.context import Context
from composer.state.why_questions import AboutEntry
from composer.state.workspace import Spot
from composer.widgets.controls import Label, action_button
from composer.widgets.item_views import Cell, Index, Row, Table, line_height, paint_card
from composer.widgets.layouts import column
from composer.widgets.panel import heading
from composer.wording import facts_words
from engine.debugging.timeline import AgendaEntry

_MEASURED = 20
_MOST_LISTED = 1000
_ANY_HEIGHT = (1 << 24) - 1


class _Entries(Table):
    def __init__(self) -> None:
        super().__init__("Agenda", {"Rule": 0, "Details": 0})
        self.hideColumn(1)
        self.setMinimumHeight(2 * line_height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit()

    def fit(self) -> None:
        details = {self.rows.row_at(each).cells[1].text for each in range(min(self.rows.rowCount(), _MEASURED))}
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
    """Lists the entries in order, each with its facts or the reason for it."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._player = context.workspace, context.player
        self._entries = _Entries()
        self._entries.chosen.connect(self._explain)
        self._count = Label(look="muted")
        self._hint = NoRunHint(
            context,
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
        if recording and (recording.timeline.halted or recording.timeline.error or recording.timeline.was_cancelled):
            self._entries.empty_text = "The run was cut short."
        self._entries.rows.show(min(len(agenda), _MOST_LISTED), lambda at: _row(agenda[at], not at and not is_over))
        self._entries.fit()
        self._entries.scrollToTop()
        self._entries.setVisible(recording is not None)
        self._hint.setVisible(recording is None)
        count = f"the first {_MOST_LISTED:,} of {len(agenda):,}" if len(agenda) > _MOST_LISTED else f"{len(agenda):,}"
        self._count.setText(f"{count} {'never reached' if is_over else 'waiting'} " if agenda else "")
        if not self._player.is_outdated:  # an empty agenda leaves its room to the facts
            self.setMaximumHeight(_ANY_HEIGHT if agenda else (4 if recording else 7) * line_height() + 8)

    def _explain(self, number: int) -> None:
        entry = self._player.agenda[number]
        self._workspace.select(("rule", entry.rule))
        self._workspace.reveal(Spot.WHY, AboutEntry(entry))


def _row(entry: AgendaEntry, is_next: bool) -> Row:
    name = Cell(f"▸ {entry.name}" if is_next else entry.name, is_bold=is_next, note=f"priority {entry.priority}")
    tip = "\n".join((f"{entry.name}: {entry.reason}", *entry.facts))
    return Row((name, Cell(_details(entry), "muted")), fill="page", tip=tip)


def _details(entry: AgendaEntry) -> str:
    return f"for {facts_words(entry.facts)}" if entry.facts else entry.reason
