"""The table of rules, whose rows can be dragged."""

from __future__ import annotations

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication

from composer.widgets import theme
from composer.widgets.table import ListModel, Table

TITLES = ("", "Priority", "Rule", "Reads as", "This run")
PRIORITY, NAME = TITLES.index("Priority"), TITLES.index("Rule")


class RuleTable(Table):
    """A drag never leaves the table, so it needs none of the system's drag and drop."""

    dropped = Signal(int)  # the selected row now belongs above this one

    def __init__(self) -> None:
        super().__init__("Rules in firing order", ListModel(TITLES), (4, 10, 22, 0, 13), has_header=True)
        self.movable_rows = 0
        self._grip: QPoint | None = None
        self._gap: int | None = None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        point = event.position().toPoint()
        is_on_rule = 0 <= self.rowAt(point.y()) < self.movable_rows
        self._grip = point if is_on_rule and event.button() == Qt.MouseButton.LeftButton else None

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
        self._show_gap(None)
        super().mouseReleaseEvent(event)
        if gap is not None:
            self.dropped.emit(gap)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._grip = None  # any key, Escape above all, calls off a drag
        self._show_gap(None)
        super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._gap is not None:
            top = max(0, self._gap * self.rowHeight(0) - self.verticalOffset() - 2)
            with QPainter(self.viewport()) as painter:
                painter.fillRect(0, top, self.viewport().width(), 3, theme.colour("accent"))

    def _show_gap(self, gap: int | None) -> None:
        if gap != self._gap:
            self._gap = gap
            self.viewport().setCursor(Qt.CursorShape.ArrowCursor if gap is None else Qt.CursorShape.ClosedHandCursor)
            self.viewport().update()
