"""The view of a tree of facts: each name at the left, and its value at the right."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFontMetrics, QPainter
from PySide6.QtWidgets import QStyleOptionViewItem

from composer.widgets import theme
from composer.widgets.item_views import PADDING, Cell, Index, Row, Tree
from composer.widgets.painting import ALIGN_RIGHT, paint_text
from engine.model.words import shortened

PAGE = 100

_SECTION = "section"
_LEAST_NOTE = 40  # pixels, below which a note says nothing


def paged(numbers: range, row_at: Callable[[int], Row], first: int = 0) -> list[Row]:
    """Lists rows as nested ranges, so that only the opened ones are made. The first row is numbered `first`."""
    if len(numbers) <= PAGE:
        return [*map(row_at, numbers)]
    size = PAGE
    while len(numbers) > size * PAGE // 10:
        size *= 10
    parts = (numbers[at : at + size] for at in range(0, len(numbers), size))
    return [
        Row(
            (Cell(f"{each[0] + first:,} to {each[-1] + first:,}", "muted"), Cell()),
            key=("page", each[0], size),
            children=partial(paged, each, row_at, first),
            is_wide=True,
        )
        for each in parts
    ]


def section_row(title: str) -> Row:
    """A heading among the rows."""
    return Row((Cell(title, "muted", is_bold=True), Cell()), (_SECTION, title), is_wide=True)


def folded_row(words: str, key: Hashable, rows: Callable[[], Sequence[Row]], tip: str = "", note: str = "") -> Row:
    return Row((Cell(words, "muted", note=note, note_tone="warning"), Cell()), key, None, "", tip, rows, is_wide=True)


class ValueView(Tree):
    """A name and its value share their row, so that neither is cut while there is room."""

    def __init__(self, name: str) -> None:
        super().__init__(name, columns=2)
        self.setIndentation(12)

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        row = self.rows.row_at(index)
        if isinstance(row.key, tuple) and row.key[:1] == (_SECTION,):
            painter.setClipping(False)
            font = theme.font(is_bold=True, scale=0.85)
            paint_text(painter, area.adjusted(-4, 5, 200, 0), row.cells[index.column()].text, "muted", font=font)
        elif row.is_wide:
            super().paint_item(painter, area, index)

    def drawRow(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().drawRow(painter, option, index)
        if not (row := self.rows.row_at(index)).is_wide:
            area = self.visualRect(index).adjusted(2, 0, 0, 0)
            area.setRight(self.viewport().width() - PADDING - 2)
            painter.save()
            _paint_pair(painter, area, *row.cells)
            painter.restore()


def _paint_pair(painter: QPainter, area: QRect, name: Cell, value: Cell) -> None:
    """The value has first call on the room, then the name, then the value's note."""
    name_font, value_font = (theme.font(is_bold=each.is_bold) for each in (name, value))
    names, values, notes = map(QFontMetrics, (name_font, value_font, theme.font()))
    title, text = (" ".join(shortened(each.text).splitlines()) for each in (name, value))
    room = area.width() - min(names.horizontalAdvance(title), area.width() // 3) - 2 * PADDING
    text = values.elidedText(text, Qt.TextElideMode.ElideRight, room)
    paint_text(painter, area, text, value.tone, ALIGN_RIGHT, value_font)
    area = area.adjusted(0, 0, -values.horizontalAdvance(text) - 2 * PADDING, 0)
    title = names.elidedText(title, Qt.TextElideMode.ElideMiddle, area.width() + 2)
    paint_text(painter, area.adjusted(0, 0, PADDING, 0), title, name.tone, font=name_font)
    if value.note:
        room = area.width() - names.horizontalAdvance(title) - PADDING
        note = notes.elidedText(shortened(value.note), Qt.TextElideMode.ElideRight, room)
        # Only a fault is worth reading in part: an earlier value that is cut short would be another value.
        if note != value.note and (room < _LEAST_NOTE or value.note_tone != "error"):
            note, area = "•" if value.note[0].isalpha() else value.note[0], area.adjusted(0, 0, PADDING, 0)
        paint_text(painter, area, note, value.note_tone, ALIGN_RIGHT)
