"""The lists and trees of every panel: rows as data, the item models that hold them, and the views that paint them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPointF,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QFontMetrics, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QTreeView

from composer.state.background import soon
from composer.widgets import theme
from composer.widgets.controls import is_enter, named, styled, tooltip
from composer.widgets.painting import ALIGN_RIGHT, paint_box, paint_polygon, paint_text, pen
from engine.model.words import shortened

Index: TypeAlias = QModelIndex | QPersistentModelIndex

T = TypeVar("T")

TOP = QModelIndex()
# By how many rows a key moves through a list whose search box has the focus.
MOVES = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1, Qt.Key.Key_PageUp: -8, Qt.Key.Key_PageDown: 8}
PADDING = 6

_ACROSS = Qt.Orientation.Horizontal
_CACHED_ROWS = 256

_OPEN_ARROW = ((-3.5, -2), (3.5, -2), (0, 2.5))
_CLOSED_ARROW = ((-2, -3.5), (2.5, 0), (-2, 3.5))


@dataclass(frozen=True, slots=True)
class Cell:
    """The text of one column of a row. Its tones are the theme's colours."""

    text: str = ""
    tone: str = "text"
    is_bold: bool = False
    is_code: bool = False
    note: str = ""  # follows the text, at the right
    note_tone: str = "muted"
    keeps_end: bool = False  # a long name loses its middle, since names often differ only at the end


@dataclass(frozen=True, slots=True)
class Row:
    """A row of a list or a tree. In a tree, `key` tells it from its siblings, and `children` makes those on demand."""

    cells: tuple[Cell, ...]
    key: Hashable = None
    subject: Any = None
    fill: str = ""
    tip: str = ""
    children: Callable[[], Sequence[Row]] | None = None
    starts_open: bool = False
    is_editable: bool = False
    is_wide: bool = False  # in a tree, its first cell takes the whole row

    def data(self, column: int, role: int) -> str | None:
        cell = self.cells[column]
        if role == Qt.ItemDataRole.DisplayRole:
            return cell.text
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return f"{cell.text} {cell.note}".strip()
        if role == Qt.ItemDataRole.AccessibleDescriptionRole:
            return self.tip
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(self.tip or f"{cell.text} {cell.note}".strip())
        return None


def line_height() -> int:
    return QFontMetrics(theme.font()).height()


def dialog_size(width: int, height: int) -> QSize:
    """A size that is given in lines of text. A `FormDialog` takes less on a small screen."""
    return QSize(width, height) * line_height()


def paint_cell(painter: QPainter, area: QRect, cell: Cell) -> None:
    area = area.adjusted(PADDING, 0, -PADDING, 0)
    font = theme.font(is_code=cell.is_code, is_bold=cell.is_bold)
    text = " ".join(shortened(cell.text).splitlines())
    if cell.note:
        metrics = QFontMetrics(theme.font())
        room = max(area.width() - QFontMetrics(font).horizontalAdvance(text) - 2 * PADDING, area.width() * 2 // 5)
        note = metrics.elidedText(shortened(cell.note), Qt.TextElideMode.ElideRight, room)
        paint_text(painter, area, note, cell.note_tone, ALIGN_RIGHT)
        area.setWidth(area.width() - metrics.horizontalAdvance(note) - PADDING)
    elision = Qt.TextElideMode.ElideMiddle if cell.keeps_end else Qt.TextElideMode.ElideRight
    paint_text(painter, area, QFontMetrics(font).elidedText(text, elision, area.width()), cell.tone, font=font)


def paint_edges(painter: QPainter, area: QRect, tone: str = "line") -> None:
    """The lines below and after a cell of a grid."""
    line = theme.colour(tone)
    painter.fillRect(area.left(), area.bottom(), area.width(), 1, line)
    painter.fillRect(area.right(), area.top(), 1, area.height(), line)


def paint_cursor(painter: QPainter, area: QRect, *, has_focus: bool) -> None:
    """The frame around a grid's current cell."""
    outline = pen("accent" if has_focus else "faint", 2)
    outline.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
    painter.setPen(outline)
    painter.drawRect(area.adjusted(1, 1, -1, -1))


def paint_arrow(painter: QPainter, centre: QPointF, is_open: bool) -> None:
    """The arrow before a row that holds others."""
    paint_polygon(painter, centre, _OPEN_ARROW if is_open else _CLOSED_ARROW, "muted")


class RowDelegate(QStyledItemDelegate):
    """Leaves the painting to the view, which knows its rows."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view: Any = self.parent()
        painter.save()
        view.paint_item(painter, view.visualRect(index), index)
        painter.restore()

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, line_height() + 10)


class ListModel(QAbstractTableModel):
    """A flat list of any length, which makes only the rows that are in view."""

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

    def show_items(self, items: Sequence[T], row_of: Callable[[T], Row]) -> None:
        self.show(len(items), lambda at: row_of(items[at]))

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self._titles)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return self.row_at(index.row()).data(index.column(), role) if index.isValid() else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_title = orientation == _ACROSS and role == Qt.ItemDataRole.DisplayRole
        return self._titles[section] if is_title and 0 <= section < len(self._titles) else None


class Table(QTableView):
    """The view of a list.

    `columns` gives each title's width in characters. One of 0 takes the remaining room. One between 0 and 1 is as wide
    as its text in view, up to that share of the list.
    """

    visited = Signal(int)  # the user moved to a row
    entered_by_key = Signal()
    chosen = Signal(int)  # with a click or with Enter

    def __init__(
        self,
        name: str,
        columns: Mapping[str, float],
        *,
        has_header: bool = False,
        padding: int = 13,
        model: type[ListModel] = ListModel,
    ) -> None:
        super().__init__()
        named(styled(self, "rows"), name)
        self.rows = model([*columns])
        self.empty_text = ""
        self._is_marking = False
        self.rows.setParent(self)
        self.setModel(self.rows)
        self.setItemDelegate(RowDelegate(self))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(line_height() + padding)
        header = self.horizontalHeader()
        header.setVisible(has_header)
        header.setSectionsClickable(False)
        header.setHighlightSections(False)
        header.setMinimumSectionSize(16)
        header.setStyleSheet("QHeaderView::section:first { padding-left: 14px; }")  # as far in as its cells
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        for column, width in enumerate(columns.values()):
            if width >= 1:
                header.resizeSection(column, int(width * self.fontMetrics().horizontalAdvance("0")))
            elif not width:
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        if shares := {column: width for column, width in enumerate(columns.values()) if 0 < width < 1}:
            _ColumnFitter(self, shares)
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

    def move_by(self, rows: int) -> None:
        """Marks the row that many further down, or else the first or the last."""
        self.mark(max(0, min(self.currentIndex().row() + rows, self.rows.rowCount() - 1)))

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
                area = self.viewport().rect().adjusted(14, 8, -8, 0)
                paint_text(painter, area, self.empty_text, "muted", Qt.TextFlag.TextWordWrap)

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        self.paint_ground(painter, area, index)
        cell = self.rows.row_at(index.row()).cells[index.column()]
        paint_cell(painter, area.adjusted(0 if index.column() else 8, 0, 0, 0), cell)

    def paint_ground(self, painter: QPainter, area: QRect, index: Index) -> None:
        """Paints what lies under a cell's text: the selection, the line below, and the mark of the focus."""
        row = self.rows.row_at(index.row())
        is_selected = self.selectionModel().isSelected(index)
        if fill := row.fill or ("selected" if is_selected else ""):
            painter.fillRect(area, theme.colour(fill))
        painter.fillRect(area.left(), area.bottom(), area.width(), 1, theme.colour("hover"))
        if index.column() == 0 and index.row() == self.currentIndex().row() and self.hasFocus():
            painter.fillRect(area.left(), area.top(), 3, area.height(), theme.colour("accent"))


class _ColumnFitter(QObject):
    """Makes columns as wide as the text in view, each up to its share of the list."""

    def __init__(self, table: Table, shares: Mapping[int, float]) -> None:
        super().__init__(table)
        self._table, self._shares = table, shares
        self._widest: dict[int, int] = {}  # since the rows last changed in number, so that scrolling only widens
        self._is_due = False
        table.installEventFilter(self)
        table.rows.modelReset.connect(self._widest.clear)
        for signal in (table.rows.modelReset, table.rows.dataChanged, table.verticalScrollBar().valueChanged):
            signal.connect(self._fit_soon)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Show):
            self._fit_soon()
        return False

    def _fit_soon(self) -> None:
        """Not at once: a list can be resized in the middle of a change, while its rows are still those from before."""
        if not self._is_due:
            self._is_due = True
            soon(self, self._fit)

    def _fit(self) -> None:
        table, self._is_due = self._table, False
        if not table.isVisible():
            return
        first, count = max(table.rowAt(0), 0), table.height() // table.verticalHeader().defaultSectionSize() + 1
        rows = [table.rows.row_at(at) for at in range(first, min(first + count, table.rows.rowCount()))]
        for column, share in self._shares.items():
            title = "" if table.horizontalHeader().isHidden() else table.rows.headerData(column, _ACROSS)
            cells = Cell(title), *(each.cells[column] for each in rows)
            widest = self._widest[column] = max(self._widest.get(column, 0), *map(_cell_width, cells))
            table.setColumnWidth(column, min(widest + (0 if column else 8), int(share * table.width())))


def _cell_width(cell: Cell) -> int:
    """The room in which `paint_cell` cuts nothing."""
    text = QFontMetrics(theme.font(is_code=cell.is_code, is_bold=cell.is_bold)).horizontalAdvance(shortened(cell.text))
    note = QFontMetrics(theme.font()).horizontalAdvance(shortened(cell.note)) + 2 * PADDING if cell.note else 0
    return text + note + 2 * PADDING + 2


def is_plain_move(event: QEvent | None) -> bool:
    """Whether a key moves without Shift. With Ctrl, Qt would leave the selection behind, for Del to act on unseen."""
    is_shifted = isinstance(event, QKeyEvent) and event.modifiers() & Qt.KeyboardModifier.ShiftModifier
    return isinstance(event, QKeyEvent) and Qt.Key.Key_Home <= event.key() <= Qt.Key.Key_PageDown and not is_shifted


class CellGrid(QTableView):
    """A grid whose cells are typed into."""

    def commit(self) -> None:
        """Hands over what an open cell holds."""
        if editor := self.indexWidget(self.currentIndex()):
            self.commitData(editor)
            self.closeEditor(editor, QStyledItemDelegate.EndEditHint.NoHint)


def drag_to(view: QTableView, y: int, rows: int) -> int:
    """The row above which rows that are dragged to that height would land. Beyond an edge, the view scrolls."""
    bar, height = view.verticalScrollBar(), view.viewport().height()
    bar.setValue(bar.value() + (y > height) - (y < 0))
    return min(round((max(0, min(y, height)) + view.verticalOffset()) / view.rowHeight(0)), rows)


def paint_gap(view: QTableView, gap: int) -> None:
    """A line above the row at which dragged rows would land."""
    top = max(0, gap * view.rowHeight(0) - view.verticalOffset() - 2)
    with QPainter(view.viewport()) as painter:
        painter.fillRect(0, top, view.viewport().width(), 3, theme.colour("accent"))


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
    """A tree that makes its rows on demand, and keeps the nodes whose keys stay the same."""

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
    """The view of a tree, which keeps what is open and selected when the rows change."""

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
            paint_arrow(painter, centre, self.isExpanded(index))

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
