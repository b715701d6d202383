"""Trees that make their rows on demand, and keep what is open and selected when the rows change."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPointF, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QStyleOptionViewItem, QTreeView

from composer.widgets import theme
from composer.widgets.parts import is_enter, named, styled
from composer.widgets.rows import TOP, Index, Row, RowDelegate, paint_box, paint_cell

_OPEN_ARROW = ((-3.5, -2), (3.5, -2), (0, 2.5))
_CLOSED_ARROW = ((-2, -3.5), (2.5, 0), (-2, 3.5))


class _Node:
    def __init__(self, row: Row, parent: _Node | None, number: int) -> None:
        self.row = row
        self.parent = parent
        self.number = number
        self.loaded: list[_Node] | None = None

    @property
    def children(self) -> list[_Node]:
        if self.loaded is None:
            self.loaded = [_Node(each, self, number) for number, each in enumerate(self.child_rows())]
        return self.loaded

    def child_rows(self) -> Sequence[Row]:
        return self.row.children() if self.row.children else ()


class TreeModel(QAbstractItemModel):
    def __init__(self, columns: int) -> None:
        super().__init__()
        self._columns = columns
        self._root = _Node(Row(()), None, 0)
        self._root.loaded = []

    def show(self, rows: Sequence[Row]) -> None:
        self._update(self._root, TOP, rows)

    def row_at(self, index: Index) -> Row:
        return self._node(index).row

    def find(self, keys: Sequence[Hashable]) -> QModelIndex:
        """The row that those keys lead to, or the nearest one above it."""
        found = TOP
        for key in keys:
            child = next((each for each in self._node(found).children if each.row.key == key), None)
            if child is None:
                break
            found = self.createIndex(child.number, 0, child)
        return found

    def index(self, row: int, column: int, parent: Index = TOP) -> QModelIndex:
        if not (0 <= row < self.rowCount(parent) and 0 <= column < self._columns):
            return QModelIndex()
        return self.createIndex(row, column, self._node(parent).children[row])

    def parent(self, index: Index = TOP) -> QModelIndex:  # type: ignore[override]
        parent = self._node(index).parent
        return self.createIndex(parent.number, 0, parent) if parent and parent is not self._root else QModelIndex()

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.column() > 0 else len(self._node(parent).children)

    def hasChildren(self, parent: Index = TOP) -> bool:
        """Qt asks this of every row in an open branch, so it must not make their children."""
        node = self._node(parent)
        return parent.column() <= 0 and bool(node.row.children if node.loaded is None else node.loaded)

    def columnCount(self, parent: Index = TOP) -> int:
        return self._columns

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return self.row_at(index).data(index.column(), role) if index.isValid() else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if index.column() == 1 and self.row_at(index).is_editable else flags

    def _node(self, index: Index) -> _Node:
        node: _Node = index.internalPointer() if index.isValid() else self._root
        return node

    def _update(self, parent: _Node, index: QModelIndex, rows: Sequence[Row]) -> None:
        nodes = parent.children
        kept = 0
        while kept < min(len(nodes), len(rows)) and nodes[kept].row.key == rows[kept].key:
            kept += 1
        if kept < len(nodes):
            self.beginRemoveRows(index, kept, len(nodes) - 1)
            removed, nodes[kept:] = nodes[kept:], []  # Qt's indexes point at these until the removal ends
            self.endRemoveRows()
            del removed
        for node, row in zip(nodes, rows, strict=False):
            node.row = row
            if node.loaded or (node.loaded is not None and row.children):
                self._update(node, self.createIndex(node.number, 0, node), node.child_rows())
        if kept:
            self.dataChanged.emit(self.index(0, 0, index), self.index(kept - 1, self._columns - 1, index))
        if kept < len(rows):
            self.beginInsertRows(index, kept, len(rows) - 1)
            nodes.extend(_Node(row, parent, number) for number, row in enumerate(rows[kept:], kept))
            self.endInsertRows()


class Tree(QTreeView):
    entered_by_key = Signal(QModelIndex)

    def __init__(self, name: str, columns: int = 1) -> None:
        super().__init__()
        named(styled(self, "rows"), name)
        self.rows = TreeModel(columns)
        self.rows.setParent(self)
        self.setModel(self.rows)
        self.setItemDelegate(RowDelegate(self))
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.rows.rowsInserted.connect(self._open_new_rows)
        self.rows.dataChanged.connect(self._repaint)
        self.on_current_changed(self._repaint)

    @property
    def current_subject(self) -> Any:
        return self.rows.row_at(self.currentIndex()).subject

    def on_current_changed(self, respond: Callable[[], object]) -> None:
        self.selectionModel().currentChanged.connect(lambda *_: respond())

    def keys_to(self, index: QModelIndex) -> list[Hashable]:
        return [*self.keys_to(index.parent()), self.rows.row_at(index).key] if index.isValid() else []

    def open_to(self, keys: Sequence[Hashable]) -> QModelIndex:
        index = self.rows.find(keys)
        self.scrollTo(index)  # which also opens the rows above it
        return index

    def reveal_whole(self, keys: Sequence[Hashable]) -> None:
        """Like `open_to`, but a row at the top also shows what is inside it."""
        index = self.rows.find(keys)
        if self.rows.row_at(index).is_wide and (count := self.rows.rowCount(index)):
            self.scrollTo(self.rows.index(count - 1, 0, index))
        self.scrollTo(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event) and self.currentIndex().isValid() and self.state() != QTreeView.State.EditingState:
            self.entered_by_key.emit(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        row = self.rows.row_at(index)
        cell = row.cells[index.column()]
        if row.is_wide:
            painter.setClipping(False)
            area.setRight(self.viewport().width())
        paint_cell(painter, area.adjusted(0 if index.column() else -4, 0, 0, 0), cell)

    def drawRow(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        area = self.visualRect(index)
        is_current = self.hasFocus() and self.currentIndex().siblingAtColumn(0) == index
        fill = self.rows.row_at(index).fill or ("selected" if is_current else "")
        whole_row = QRect(0, area.top(), self.viewport().width(), area.height())
        paint_box(painter, whole_row, fill, "accent" if is_current else "")
        super().drawRow(painter, option, index)

    def drawBranches(self, painter: QPainter, rect: QRect, index: Index) -> None:
        if self.rows.hasChildren(index):
            centre = QPointF(rect.right() - 5, rect.center().y() + 1)
            corners = _OPEN_ARROW if self.isExpanded(index) else _CLOSED_ARROW
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("muted"))
            painter.drawPolygon([centre + QPointF(*corner) for corner in corners])
            painter.restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.rows.columnCount() > 1:
            self.setColumnWidth(0, self.viewport().width() * 2 // 5)

    def _repaint(self) -> None:
        """Qt repaints only cells, and a row's fill reaches beyond them."""
        self.viewport().update()

    def _open_new_rows(self, parent: QModelIndex, first: int, last: int) -> None:
        for number in range(first, last + 1):
            index = self.rows.index(number, 0, parent)
            if self.rows.row_at(index).starts_open:
                self.expand(index)
                self._open_new_rows(index, 0, self.rows.rowCount(index) - 1)
