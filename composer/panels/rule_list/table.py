"""The table of rules, whose rows can be dragged."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from itertools import groupby
from typing import Any

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, QModelIndex, QObject, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QStyleOptionViewItem

from composer.document.selection import Editable
from composer.state.context import Context
from composer.state.questions import AboutRule
from composer.state.stops import on_rule
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.item_views import (
    PADDING,
    Index,
    RowDelegate,
    Table,
    is_plain_move,
    paint_box,
    paint_gap,
)
from engine.model.documents import Rule

_DOT = 10


class RuleTable(Table):
    """A drag never leaves the table, so it needs none of the system's drag and drop."""

    dropped = Signal(int)  # the selected rows now belong above this one
    picked = Signal()  # the user changed which rows are selected
    _gap: int | None = None  # Qt asks `selectionCommand` before `__init__` is through

    def __init__(self, columns: Mapping[str, int]) -> None:
        super().__init__("Rules in firing order", columns, has_header=True)
        self.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.horizontalHeader().setSectionsClickable(True)
        self.horizontalHeader().sectionPressed.disconnect()  # or a click on a title would select every row
        # Whenever it is painted, the header would ask of each selected cell whether its whole column is.
        self.horizontalHeader().setSelectionModel(QItemSelectionModel(self.rows, self))
        self.movable_rows = 0
        self._grip: QPoint | None = None

    @property
    def selected_rows(self) -> list[int]:
        """Qt's own list makes an index for each cell."""
        spans = self.selectionModel().selection()
        return [row for at in range(spans.count()) for row in range(spans.at(at).top(), spans.at(at).bottom() + 1)]

    def mark_rows(self, current: int, rows: Collection[int]) -> None:
        """Select those rows, without it counting as the user's choice."""
        selection, flag = QItemSelection(), QItemSelectionModel.SelectionFlag
        for _, group in groupby(enumerate(sorted(rows)), lambda each: each[1] - each[0]):
            run = [row for _, row in group]
            selection.select(self.rows.index(run[0], 0), self.rows.index(run[-1], self.rows.columnCount() - 1))
        self._is_marking = True
        if current != self.currentIndex().row():
            self.setCurrentIndex(self.index_at(current))
            self.scrollTo(self.currentIndex())
        self.selectionModel().select(selection, flag.ClearAndSelect)
        self._is_marking = False

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if not self._is_marking:
            self.picked.emit()

    def selectionCommand(self, index: Index, event: QEvent | None = None) -> QItemSelectionModel.SelectionFlag:
        if self._is_marking or self._gap is not None:
            return QItemSelectionModel.SelectionFlag.NoUpdate
        if is_plain_move(event):
            return QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
        return super().selectionCommand(index, event) if event else super().selectionCommand(index)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        point = event.position().toPoint()
        is_on_rule = 0 <= self.rowAt(point.y()) < self.movable_rows
        is_plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        self._grip = point if is_on_rule and is_plain else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self._grip is None or not event.buttons():
            return
        if self._gap is not None or abs(point.y() - self._grip.y()) >= QApplication.startDragDistance():
            bar, height = self.verticalScrollBar(), self.rowHeight(0)
            bar.setValue(bar.value() + (point.y() > self.viewport().height()) - (point.y() < 0))
            inside = max(0, min(point.y(), self.viewport().height()))
            self._show_gap(min(round((inside + self.verticalOffset()) / height), self.movable_rows))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gap, self._grip = self._gap, None
        super().mouseReleaseEvent(event)
        self._show_gap(None)
        if gap is not None:
            self.dropped.emit(gap)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._grip = None  # any key, Escape above all, calls off a drag
        self._show_gap(None)
        if event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End):  # of the list, as its columns are not places to be
            event.setModifiers(event.modifiers() | Qt.KeyboardModifier.ControlModifier)
        super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._gap is not None:
            paint_gap(self, self._gap)

    def _show_gap(self, gap: int | None) -> None:
        if gap != self._gap:
            self._gap = gap
            self.viewport().setCursor(Qt.CursorShape.ArrowCursor if gap is None else Qt.CursorShape.ClosedHandCursor)
            self.viewport().update()


class Gutter(RowDelegate):
    """The selected row, and the one under the pointer, show what a click would do."""

    def __init__(self, context: Context, table: Table, outcome: int, item_in: Callable[[int], Editable]) -> None:
        super().__init__(table)
        self._workspace, self._stops = context.workspace, context.player.stops
        self._table, self._outcome, self._item_in = table, outcome, item_in
        self._hovered = -1
        self._is_on_dot = False
        for column in (0, outcome):
            table.setItemDelegateForColumn(column, self)
        table.setMouseTracking(True)
        table.viewport().installEventFilter(self)
        table.clicked.connect(self._click)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        rule, area = self._item_in(index.row()), self._table.visualRect(index)
        if not isinstance(rule, Rule):
            return
        is_offered = index.row() in (self._hovered, self._table.currentIndex().row())
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if index.column() == 0 and ((is_set := self._stops.has(on_rule(rule.name))) or is_offered):
            painter.setPen(theme.colour("error" if is_set else "faint"))
            painter.setBrush(theme.colour("error") if is_set else Qt.BrushStyle.NoBrush)
            painter.drawEllipse(area.right() - _DOT - 2, area.center().y() - _DOT // 2 + 1, _DOT, _DOT)
        elif index.column() and is_offered:
            _paint_offer(painter, area, "?" if index.data() else "Why not?")
        painter.restore()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._hover(-1)
        elif isinstance(event, QMouseEvent):
            point = event.position().toPoint()
            self._is_on_dot = 0 < self._table.columnWidth(0) - point.x() <= _DOT + PADDING
            self._hover(self._table.rowAt(point.y()))
        return False

    def _hover(self, row: int) -> None:
        if row != self._hovered:
            self._hovered = row
            self._table.viewport().update()

    def _click(self, index: QModelIndex) -> None:
        if isinstance(rule := self._item_in(index.row()), Rule):
            if self._is_on_dot:
                self._stops.switch(on_rule(rule.name))
            elif index.column() == self._outcome:
                self._workspace.reveal(Spot.WHY, AboutRule(rule.name))


def _paint_offer(painter: QPainter, area: QRect, words: str) -> None:
    painter.setFont(theme.font())
    width, height = painter.fontMetrics().horizontalAdvance(words) + 2 * PADDING, painter.fontMetrics().height() + 2
    box = QRect(area.right() - width - 2, area.center().y() - height // 2 + 1, width, height)
    paint_box(painter, box, "page", "line")
    painter.setPen(theme.colour("accent"))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, words)
