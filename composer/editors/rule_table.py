"""The view that the tree of rules and the overview share: many rows can be selected, and dragged."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import groupby
from typing import Any

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QApplication

from composer.widgets.item_views import Index, Table, is_plain_move
from composer.widgets.painting import paint_rounded, pen

DOT = 10


class RuleTable(Table):
    """A table of rules, whose rows can be dragged. A drag never leaves it, so it needs no drag and drop."""

    dropped = Signal(object)  # where the selected rows now belong, as `_target_at` gave it
    picked = Signal()  # the user changed which rows are selected
    _target: Any = None  # of the drag. Qt asks `selectionCommand` before `__init__` is through
    _is_dragging = False
    _scrolled_from: int | None = None  # until the next painting

    def __init__(self, name: str, columns: Mapping[str, float], *, has_header: bool = False, padding: int = 13) -> None:
        super().__init__(name, columns, has_header=has_header, padding=padding)
        self.empty_text = "No rule matches the filter."
        self.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self.setMouseTracking(True)
        self.movable_rows = 0
        self.pointer = QPoint(-1, -1)
        self.hovered_row = -1
        self._drag_start: QPoint | None = None

    @property
    def selected_rows(self) -> list[int]:
        """The numbers of the selected rows, without Qt's own list, which makes an index for each cell."""
        selection = self.selectionModel().selection()
        spans = {(selection.at(at).top(), selection.at(at).bottom() + 1) for at in range(selection.count())}
        return sorted({row for top, end in spans for row in range(top, end)})

    def mark_rows(self, current: int, rows: Collection[int], *, scrolls: bool) -> None:
        """Select those rows, without it counting as the user's choice."""
        selection, flag = QItemSelection(), QItemSelectionModel.SelectionFlag
        for _, group in groupby(enumerate(sorted(rows)), lambda each: each[1] - each[0]):
            run = [row for _, row in group]
            selection.select(self.rows.index(run[0], 0), self.rows.index(run[-1], self.rows.columnCount() - 1))
        self._is_marking = True
        self.executeDelayedItemsLayout()  # or the scroll bar would not yet reach new rows
        position = self.verticalScrollBar().value()
        if current != self.currentIndex().row():
            self.setCurrentIndex(self.index_at(current))
        if scrolls:
            self._scrolled_from = position
            self.scrollTo(self.currentIndex())
        else:
            self.verticalScrollBar().setValue(position)
        self.selectionModel().select(selection, flag.ClearAndSelect)
        self._is_marking = False

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if not self._is_marking:
            self.picked.emit()

    def selectionCommand(self, index: Index, event: QEvent | None = None) -> QItemSelectionModel.SelectionFlag:
        if self._is_marking or self._is_dragging:
            return QItemSelectionModel.SelectionFlag.NoUpdate
        if is_plain_move(event):
            return QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
        return super().selectionCommand(index, event) if event else super().selectionCommand(index)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pointer = event.position().toPoint()
        super().mousePressEvent(event)
        is_movable = 0 <= self.rowAt(self.pointer.y()) < self.movable_rows
        is_plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        self._drag_start = self.pointer if is_movable and is_plain else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointer = point = event.position().toPoint()
        self._hover(self.rowAt(point.y()))
        if self._drag_start is None or not event.buttons():
            return
        if self._is_dragging or abs(point.y() - self._drag_start.y()) >= QApplication.startDragDistance():
            self._is_dragging = True
            self._aim(self._target_at(point))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        target, self._drag_start = self._target, None
        if self._is_dragging:
            self.setState(Table.State.NoState)  # Qt must not take the end of a drag for a click
        else:
            super().mouseReleaseEvent(event)
        self._is_dragging = False
        self._aim(None)
        if target is not None:
            self.dropped.emit(target)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._scrolled_from is not None:  # it was scrolled for a size that nobody saw
            self.verticalScrollBar().setValue(self._scrolled_from)
            self.scrollTo(self.currentIndex())

    def paintEvent(self, event: QPaintEvent) -> None:
        self._scrolled_from = None
        super().paintEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(-1)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._drag_start, self._is_dragging = None, False  # any key, Escape above all, calls off a drag
        self._aim(None)
        if is_plain_move(event) and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            return  # a move of the rule that is not possible must not move the selection instead
        if event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End):  # of the list, as its columns are not places to be
            event.setModifiers(event.modifiers() | Qt.KeyboardModifier.ControlModifier)
        super().keyPressEvent(event)

    def _target_at(self, point: QPoint) -> object:
        """Where rows that are dragged to that point would land, or None if nowhere."""
        raise NotImplementedError

    def _aim(self, target: object) -> None:
        if target != self._target:
            self._target = target
            self.viewport().setCursor(Qt.CursorShape.ArrowCursor if target is None else Qt.CursorShape.ClosedHandCursor)
            self.viewport().update()

    def _hover(self, row: int) -> None:
        if row != self.hovered_row:
            self.hovered_row = row
            self.viewport().update()


def paint_breakpoint(painter: QPainter, area: QRect, is_set: bool) -> None:
    """A dot at the right of the area, or the ring that offers one."""
    dot = QRect(area.right() - DOT - 2, area.center().y() - DOT // 2 + 1, DOT, DOT)
    paint_rounded(painter, dot.toRectF(), DOT / 2, "error" if is_set else "", pen("error" if is_set else "faint"))
