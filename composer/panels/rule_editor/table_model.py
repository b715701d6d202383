"""The item model of a decision table's grid."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt

from composer.document.table_layout import NOTE, TableLayout, TableListing
from composer.state.grid import Grid
from composer.widgets.controls import tooltip
from composer.widgets.item_views import TOP, Cell, Index
from composer.wording import SEVERITY_SIGNS, type_words
from engine.language.syntax.cells import BLANKS
from engine.model.errors import Diagnostic
from engine.model.tables import HEADING, TO_FILL, DecisionTable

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
        self.layout = TableLayout(DecisionTable(), TableListing())
        self._height = 0

    def show(self, layout: TableLayout, *, is_other: bool) -> None:
        """Shows that table. `is_other` is for one that has nothing to do with the last, or has other columns."""
        old, new = self._height, len(layout.order) + self._grid.can_edit
        if is_other:
            self.beginResetModel()
        elif new != old:
            (self.beginInsertRows if new > old else self.beginRemoveRows)(TOP, min(old, new), max(old, new) - 1)
        self.layout, self._height = layout, new
        if is_other:
            self.endResetModel()
            return
        if new != old:
            (self.endInsertRows if new > old else self.endRemoveRows)()
        if new and layout.columns:
            self.dataChanged.emit(self.index(0, 0), self.index(new - 1, len(layout.columns) - 1))

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else self._height

    def columnCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.layout.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        return _EDITABLE if self._height > len(self.layout.order) else _FIXED

    def typed(self, row: int, column: int) -> str:
        text = self.layout.text(row, column)
        return "" if text is None else self._grid.spelling(self.layout.heading(column), text)

    def displayed(self, row: int, column: int) -> str:
        text = self.layout.text(row, column)
        return "" if text is None else self._grid.displayed(self.layout.heading(column), text)

    def fault(self, row: int, column: int) -> Diagnostic | None:
        """A fault in the test above a matrix's column is marked in its cells."""
        layout, found = self.layout, self._grid.diagnostic_at
        at = HEADING if row == HEADING else layout.row_at(row, column)
        if at is None or column >= len(layout.columns):
            return None
        above = found(at, layout.matrix.across) if layout.matrix and layout.value(column) is not None else None
        return found(at, layout.columns[column]) or above

    def is_hit(self, row: int) -> bool:
        """Whether the row, or one in that line of a matrix, has matched."""
        layout, hits = self.layout, self._grid.evaluation.hits
        if not hits or row >= len(layout.order):
            return False
        if matrix := layout.matrix:
            return any(matrix.rows.get((matrix.lines[layout.order[row]], each)) in hits for each in matrix.values)
        return layout.order[row] in hits

    def appearance(self, row: int, column: int) -> tuple[Cell, str]:
        """What to paint in a cell, and its fill."""
        layout, evaluation = self.layout, self._grid.evaluation
        if row >= len(layout.order):
            return Cell("" if column else "Type a new row", "faint"), ""
        if (at := layout.row_at(row, column)) is None:
            return Cell("no row", "faint"), ""
        text, is_test = self.displayed(row, column), layout.heading(column).part == "if"
        if layout.heading(column) is NOTE:
            return Cell(text, "muted"), ""
        text = "fill in" if layout.text(row, column) == TO_FILL else text
        if fault := self.fault(row, column):
            sign = SEVERITY_SIGNS[fault.severity]
            return Cell(text, fault.severity, note=sign, note_tone=fault.severity), f"{fault.severity}_fill"
        if not layout.matrix and evaluation.failed_column(at) == column:
            return Cell(text, note="no", note_tone="warning"), "warning_fill"
        is_hit = self.is_hit(row) if is_test else at in evaluation.hits
        fill = "good_fill" if is_hit else "" if is_test else "panel"
        mark = ("✓" if is_hit else "*" * bool(layout.table.note(at))) if layout.matrix and not is_test else ""
        if text in BLANKS:
            return Cell("any" if is_test else "", "faint", note=mark), fill
        return Cell(text, is_bold=is_hit and not is_test, note=mark), fill

    def remark(self, row: int, column: int) -> str:
        if fault := self.fault(row, column):
            return fault.message
        if row == HEADING or (at := self.layout.row_at(row, column)) is None:
            return ""
        if self.layout.matrix:
            return "" if self.layout.value(column) is None else self.layout.table.note(at)
        return "This test failed." if self._grid.evaluation.failed_column(at) == column else ""

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if not index.isValid() or role not in (_DISPLAY, _EDIT, _SPOKEN, _TIP, _DESCRIBED):
            return None
        place = index.row(), index.column()
        if role == _DESCRIBED:
            return "This row matched." if self.layout.row_at(*place) in self._grid.evaluation.hits else None
        if role == _SPOKEN:
            return f"{self.appearance(*place)[0].text} {self.remark(*place)}".strip()
        return tooltip(self.remark(*place) or self.typed(*place)) if role == _TIP else self.typed(*place)

    def setData(self, index: Index, value: Any, role: int = _EDIT) -> bool:
        if value.strip() != self.typed(index.row(), index.column()):
            self._grid.type_into(index.row(), index.column(), value)
        return True

    def column_words(self, section: int) -> str:
        column = self.layout.heading(section)
        type_ = None if column is NOTE else self._grid.type_of(column)
        return type_words(type_) if type_ else ""

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        layout = self.layout
        if layout is not self._grid.layout or section < 0:
            return None
        if orientation != _ACROSS:
            if role != _DISPLAY or section >= len(layout.order):
                return "+" if role == _DISPLAY else None
            label = self._grid.line_words(section) if layout.matrix else layout.order[section] + 1
            return f"{'✓ ' * self.is_hit(section)}{label}"
        if section >= len(layout.columns) or role not in (_DISPLAY, _TIP):
            return None
        heading = NOTE.text if layout.heading(section) is NOTE else str(layout.heading(section))
        if value := self._grid.value_words(section):
            heading = f"{heading} if {layout.table.across} is {value}"
        if role == _TIP:
            return tooltip(self.remark(HEADING, section) or f"{heading}\n{self.column_words(section)}".strip())
        return heading
