"""Flat lists of any length, which make only the rows that are in view."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from composer.widgets import theme
from composer.widgets.parts import is_enter, named, styled
from composer.widgets.rows import TOP, Index, Row, RowDelegate, line_height, paint_box, paint_cell

_CACHED_ROWS = 256


class ListModel(QAbstractTableModel):
    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__()
        self._titles = titles
        self._count = 0
        self.row_at: Callable[[int], Row]

    def show(self, count: int, row_at: Callable[[int], Row]) -> None:
        is_resized = count != self._count
        if is_resized:
            self.beginResetModel()
        self._count, self.row_at = count, lru_cache(_CACHED_ROWS)(row_at)
        if is_resized:
            self.endResetModel()
        elif count:
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, self.columnCount() - 1))

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self._titles)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return self.row_at(index.row()).data(index.column(), role) if index.isValid() else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self._titles[section] if is_title and 0 <= section < len(self._titles) else None


class Table(QTableView):
    """Widths count characters, and the column of width 0 takes the remaining room."""

    visited = Signal(int)  # the user moved to a row
    entered_by_key = Signal()
    chosen = Signal(int)  # with a click or with Enter

    def __init__(self, name: str, model: ListModel, widths: Sequence[int], *, has_header: bool = False) -> None:
        super().__init__()
        named(styled(self, "rows"), name)
        self.rows = model
        self.empty_text = ""
        self._is_marking = False
        model.setParent(self)
        self.setModel(model)
        self.setItemDelegate(RowDelegate(self))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(line_height() + 13)
        header = self.horizontalHeader()
        header.setVisible(has_header)
        header.setSectionsClickable(False)
        header.setHighlightSections(False)
        header.setMinimumSectionSize(16)
        header.setStyleSheet("QHeaderView::section:first { padding-left: 14px; }")  # as far in as its cells
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        for column, width in enumerate(widths):
            if width:
                header.resizeSection(column, width * self.fontMetrics().horizontalAdvance("0"))
            else:
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        self.clicked.connect(lambda index: self.chosen.emit(self.position_of(index)))

    def position_of(self, index: Index) -> int:
        return index.row()

    def index_at(self, position: int) -> Index:
        return self.rows.index(position, 0)

    def mark(self, position: int) -> None:
        """Select that row, or none for -1, without it counting as the user's visit."""
        if position != self.position_of(self.currentIndex()) or not self.selectionModel().hasSelection():
            self._is_marking = True
            self.setCurrentIndex(self.index_at(position))
            self.scrollTo(self.currentIndex())
            self._is_marking = False

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if not self._is_marking and not selected.isEmpty():
            self.visited.emit(self.position_of(selected.first().topLeft()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event) and self.currentIndex().isValid():
            self.entered_by_key.emit()
            self.chosen.emit(self.position_of(self.currentIndex()))
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Qt's search by typing would make every row."""

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows.rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.colour("muted"))
                painter.drawText(
                    self.viewport().rect().adjusted(14, 8, -8, 0), Qt.TextFlag.TextWordWrap, self.empty_text
                )

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        row = self.rows.row_at(index.row())
        is_selected = self.selectionModel().isSelected(index)
        if fill := row.fill or ("selected" if is_selected else ""):
            painter.fillRect(area, theme.colour(fill))
        painter.fillRect(area.left(), area.bottom(), area.width(), 1, theme.colour("hover"))
        if index.column() == 0 and index.row() == self.currentIndex().row() and self.hasFocus():
            painter.fillRect(area.left(), area.top(), 3, area.height(), theme.colour("accent"))
        paint_cell(painter, area.adjusted(0 if index.column() else 8, 0, 0, 0), row.cells[index.column()])


def is_plain_move(event: QEvent | None) -> bool:
    """With Ctrl, Qt would move the cursor and leave the selection behind, out of sight, for Del to act on."""
    is_shifted = isinstance(event, QKeyEvent) and event.modifiers() & Qt.KeyboardModifier.ShiftModifier
    return isinstance(event, QKeyEvent) and Qt.Key.Key_Home <= event.key() <= Qt.Key.Key_PageDown and not is_shifted


def paint_gap(view: QTableView, gap: int) -> None:
    """A line above the row at which dragged rows would land."""
    top = max(0, gap * view.rowHeight(0) - view.verticalOffset() - 2)
    with QPainter(view.viewport()) as painter:
        painter.fillRect(0, top, view.viewport().width(), 3, theme.colour("accent"))


def paint_card(painter: QPainter, area: QRect, lines: Row, outline: str) -> None:
    """A box that has one of the row's cells on each line."""
    paint_box(painter, area, lines.fill, outline)
    height = line_height() + 3
    top = area.center().y() + 1 - height * len(lines.cells) // 2
    for number, cell in enumerate(lines.cells):
        paint_cell(painter, QRect(area.left() + 4, top + number * height, area.width() - 8, height), cell)
