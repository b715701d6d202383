"""A read-only grid whose cells, colours and headings come from functions, so that only those in view are made."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTableView

from composer.widgets import theme
from composer.widgets.controls import named, tooltip
from composer.widgets.item_views import TOP, Cell, Index, Row, line_height, paint_cell

_WIDTHS = 8, 20  # of a column, in characters
_MEASURED_ROWS, _MEASURED_COLUMNS = 25, 40


class _SheetModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.height, self.titles = 0, list[str]()
        self.row_title: Callable[[int], str] = lambda at: str(at + 1)
        self.cell_at: Callable[[int, int], Row] = lambda _row, _column: Row((Cell(),))

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else self.height

    def columnCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.titles)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return self.cell_at(index.row(), index.column()).data(0, role) if index.isValid() else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and section < len(self.titles)
        text = self.titles[section] if is_title else self.row_title(section)
        return {Qt.ItemDataRole.DisplayRole: text, Qt.ItemDataRole.ToolTipRole: tooltip(text)}.get(
            Qt.ItemDataRole(role)
        )


class _SheetDelegate(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view: Any = self.parent()
        area, shown = view.visualRect(index), view.cells.cell_at(index.row(), index.column())
        painter.save()
        if fill := "marked" if view.selectionModel().isSelected(index) else shown.fill:
            painter.fillRect(area, theme.colour(fill))
        paint_cell(painter, area, shown.cells[0])
        painter.restore()


class SheetView(QTableView):
    """A grid in which a block can be selected. Each cell is given as a row of one."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.cells = _SheetModel(named(self, name))
        self.setModel(self.cells)
        self.setItemDelegate(_SheetDelegate(self))
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.verticalHeader().setDefaultSectionSize(line_height() + 5)

    def show_cells(self, height: int, titles: list[str], cell_at: Callable[[int, int], Row]) -> None:
        """The view stays where it is unless the grid has another shape."""
        cells, is_reshaped = self.cells, (height, titles) != (self.cells.height, self.cells.titles)
        if is_reshaped:
            cells.beginResetModel()
        cells.height, cells.titles, cells.cell_at = height, titles, cell_at
        if is_reshaped:
            cells.endResetModel()
        self.viewport().update()
        for at, title in enumerate(titles[:_MEASURED_COLUMNS]):
            shown = (cell_at(row, at) for row in range(min(height, _MEASURED_ROWS)))
            longest = max([len(title), *(len(each.cells[0].text) for each in shown if each.cells[0].tone != "muted")])
            characters = max(_WIDTHS[0], min(longest + 3, _WIDTHS[1]))
            self.setColumnWidth(at, self.fontMetrics().horizontalAdvance("0") * characters)

    def keyboardSearch(self, search: str) -> None:
        """Qt's search by typing would make every row."""
