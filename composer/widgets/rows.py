"""How every list and tree describes and paints a row."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QFontMetrics, QGuiApplication, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from composer.widgets import theme
from composer.widgets.parts import tooltip
from engine.model.words import shortened

Index: TypeAlias = QModelIndex | QPersistentModelIndex

TOP = QModelIndex()
PADDING = 6


@dataclass(frozen=True, slots=True)
class Cell:
    text: str = ""
    tone: str = "text"
    is_bold: bool = False
    is_code: bool = False
    note: str = ""  # follows the text, at the right
    note_tone: str = "muted"
    keeps_end: bool = False  # a long name loses its middle, since names often differ only at the end


@dataclass(frozen=True, slots=True)
class Row:
    """In a tree, `key` tells a row from its siblings, and `children`, if there are any, makes them on demand."""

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
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(self.tip or f"{cell.text} {cell.note}".strip())
        return None


def line_height() -> int:
    return QFontMetrics(theme.font()).height()


def dialog_size(width: int, height: int) -> QSize:
    """Given in lines of text. On a small screen it is less, so that the buttons stay in view."""
    room = QGuiApplication.primaryScreen().availableSize() - QSize(0, 2 * line_height())  # for the title bar
    return (QSize(width, height) * line_height()).boundedTo(room)


def paint_cell(painter: QPainter, area: QRect, cell: Cell) -> None:
    area = area.adjusted(PADDING, 0, -PADDING, 0)
    font = theme.font(is_code=cell.is_code, is_bold=cell.is_bold)
    text = " ".join(shortened(cell.text).splitlines())
    if cell.note:
        painter.setFont(theme.font())
        room = max(area.width() - QFontMetrics(font).horizontalAdvance(text) - 2 * PADDING, area.width() * 2 // 5)
        note = painter.fontMetrics().elidedText(shortened(cell.note), Qt.TextElideMode.ElideRight, room)
        painter.setPen(theme.colour(cell.note_tone))
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, note)
        area.setWidth(area.width() - painter.fontMetrics().horizontalAdvance(note) - PADDING)
    painter.setFont(font)
    painter.setPen(theme.colour(cell.tone))
    elision = Qt.TextElideMode.ElideMiddle if cell.keeps_end else Qt.TextElideMode.ElideRight
    text = painter.fontMetrics().elidedText(text, elision, area.width())
    painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)


def paint_box(painter: QPainter, area: QRect, fill: str, outline: str = "") -> None:
    if not fill and not outline:
        return
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(theme.colour(outline or fill))
    painter.setBrush(theme.colour(fill) if fill else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
    painter.restore()


class RowDelegate(QStyledItemDelegate):
    """Leaves the painting to the view, which knows its rows."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view: Any = self.parent()
        painter.save()
        view.paint_item(painter, view.visualRect(index), index)
        painter.restore()

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, line_height() + 10)
