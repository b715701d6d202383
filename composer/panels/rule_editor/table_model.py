"""The item model of a decision table's grid."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt

from composer.state.grid import Grid
from composer.widgets.controls import tooltip
from composer.widgets.item_views import TOP, Cell, Index
from composer.wording import SEVERITY_SIGNS, type_words
from engine.language.syntax.cells import BLANKS
from engine.model.tables import HEADING, DecisionTable

_Role = Qt.ItemDataRole
_FIXED = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _FIXED | Qt.ItemFlag.ItemIsEditable
_DISPLAY, _EDIT, _SPOKEN, _TIP = _Role.DisplayRole, _Role.EditRole, _Role.AccessibleTextRole, _Role.ToolTipRole
_DESCRIBED = _Role.AccessibleDescriptionRole
_ACROSS = Qt.Orientation.Horizontal


class DecisionTableModel(QAbstractTableModel):
    """The table as an item model, with an empty row below the last in which a new one is typed."""

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self._grid = grid
        self.table = DecisionTable()
        self._height = 0

    def show(self, table: DecisionTable, *, is_other: bool) -> None:
        """Shows that table. `is_other` is for one that has nothing to do with the last, or has other columns."""
        old, new = self._height, len(table.rows) + self._grid.can_edit
        if is_other:
            self.beginResetModel()
        elif new != old:
            (self.beginInsertRows if new > old else self.beginRemoveRows)(TOP, min(old, new), max(old, new) - 1)
        self.table, self._height = table, new
        if is_other:
            self.endResetModel()
            return
        if new != old:
            (self.endInsertRows if new > old else self.endRemoveRows)()
        if new and table.columns:
            self.dataChanged.emit(self.index(0, 0), self.index(new - 1, len(table.columns) - 1))

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else self._height

    def columnCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.table.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        return _EDITABLE if self._height > len(self.table.rows) else _FIXED

    def typed(self, row: int, column: int) -> str:
        rows = self.table.rows
        return self._grid.shown(self.table.columns[column], rows[row][column]) if row < len(rows) else ""

    def displayed(self, row: int, column: int) -> str:
        rows = self.table.rows
        return self._grid.displayed(self.table.columns[column], rows[row][column]) if row < len(rows) else ""

    def appearance(self, row: int, column: int) -> tuple[Cell, str]:
        """What to paint in a cell, and its fill."""
        if row >= len(self.table.rows):
            return Cell("" if column else "Type a new row", "faint"), ""
        text, evaluation = self.displayed(row, column), self._grid.evaluation
        is_test = self.table.columns[column].part == "if"
        if fault := self._grid.diagnostic_at(row, column):
            sign = SEVERITY_SIGNS[fault.severity]
            return Cell(text, fault.severity, note=sign, note_tone=fault.severity), f"{fault.severity}_fill"
        if evaluation.failed_column(row) == column:
            return Cell(text, note="no", note_tone="warning"), "warning_fill"
        fill = "good_fill" if row in evaluation.hits else "" if is_test else "panel"
        is_acting = row in evaluation.hits and not is_test
        return (Cell("any" if is_test else "", "faint") if text in BLANKS else Cell(text, is_bold=is_acting)), fill

    def remark(self, row: int, column: int) -> str:
        if fault := self._grid.diagnostic_at(row, column):
            return fault.message
        return "This test failed." if self._grid.evaluation.failed_column(row) == column else ""

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role == _DESCRIBED and index.row() in self._grid.evaluation.hits:
            return "This row matched."
        if not index.isValid() or role not in (_DISPLAY, _EDIT, _SPOKEN, _TIP):
            return None
        place = index.row(), index.column()
        if role == _SPOKEN:
            return f"{self.appearance(*place)[0].text} {self.remark(*place)}".strip()
        return tooltip(self.remark(*place) or self.typed(*place)) if role == _TIP else self.typed(*place)

    def setData(self, index: Index, value: Any, role: int = _EDIT) -> bool:
        row, column = index.row(), index.column()
        if value.strip() != self.typed(row, column):
            self._grid.edit("change of cell", self._grid.with_typed(self.table, row, column, value))
        return True

    def column_words(self, section: int) -> str:
        type_ = self._grid.type_of(self.table.columns[section])
        return type_words(type_) if type_ else ""

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation != _ACROSS:
            if role != _DISPLAY:
                return None
            mark = "✓ " if section in self._grid.evaluation.hits else ""
            return f"{mark}{section + 1}" if section < len(self.table.rows) else "+"
        if not 0 <= section < len(self.table.columns):
            return None
        if role == _TIP:
            words = f"{self.table.columns[section]}\n{self.column_words(section)}"
            return tooltip(self.remark(HEADING, section) or words.strip())
        return str(self.table.columns[section]) if role == _DISPLAY else None
