"""The editor of a decision table: the grid with its headers and cell editors, and the tools around it."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import (
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QObject,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QContextMenuEvent,
    QHideEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QCompleter,
    QHeaderView,
    QLineEdit,
    QMenu,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from composer.commands.tables import TableCommands
from composer.document.table_edits import Area, first_difference, with_policy
from composer.document.table_layout import NOTE, TableListing
from composer.editors.rule_text import CellAssistant
from composer.panels.rule_editor.table_model import DecisionTableModel
from composer.state.background import soon
from composer.state.context import Context
from composer.state.grid import Grid
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.controls import (
    ANY_LENGTH,
    ElidedLabel,
    Message,
    UnscrolledComboBox,
    action_button,
    button,
    check_box,
    is_enter,
    menu_button,
    menu_text,
    named,
    search_box,
    set_entries,
    styled,
)
from composer.widgets.date_box import DateBox
from composer.widgets.item_views import (
    PADDING,
    Cell,
    CellGrid,
    Index,
    drag_to,
    line_height,
    paint_cell,
    paint_cursor,
    paint_edges,
    paint_gap,
)
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.painting import ALIGN_RIGHT, paint_text
from composer.widgets.panel import Hint, Panel
from composer.wording import SEVERITY_SIGNS
from engine.assistance.condition_builder import field_choices
from engine.assistance.function_help import usable_functions
from engine.assistance.quick_fixes import MissingMember, missing_member
from engine.assistance.snippets import Snippet
from engine.facts.display import in_per_cent, with_per_cent
from engine.language.syntax.cells import BLANKS
from engine.model import types
from engine.model.documents import Rule
from engine.model.settings import IGNORE_CASE, REQUIRED, Setting
from engine.model.tables import HEADING, HIT_POLICIES, Column, DecisionTable
from engine.model.types import EnumType, Type, without_null
from engine.model.words import listing

_HAND = Qt.CursorShape.OpenHandCursor

_NEARBY_ROWS = 200  # whose text is offered again
_VALUE = {"if": re.compile(r"(?:\A|,)\s*([^,]*)\Z"), "then": re.compile(r"(.*)", re.DOTALL)}
_NAME = re.compile(r"(\[[^\W\d][^][.]*|\b[^\W\d][\w.]*|\A)\Z")  # of a term or a member

_TOOLS = {
    "sort_rows": "Alt+Shift+Down",
    "filter_rows": "Ctrl+F",
    "replace_cells": "Ctrl+H",
    "adjust_cells": "",
    "row_note": "Shift+F2",
    "add_missing_rows": "",
}
# Outside the grid these keys act on whole rules, so the commands cannot have them as their shortcuts.
_MENU = (
    {"cut_cells": "Ctrl+X", "copy_cells": "Ctrl+C", "paste_cells": "Ctrl+V", "clear_cells": "Del"},
    {"fill_down": "Ctrl+D", "insert_rows": "Ctrl+Return", "delete_rows": "Ctrl+Del"},
    {"rows_up": "Alt+Up", "rows_down": "Alt+Down", "columns_left": "Alt+Left", "columns_right": "Alt+Right"},
    {"change_column": "Ctrl+F2", "add_matrix_column": "", "delete_columns": ""},
    _TOOLS,
)
_KEYS = {keys: name for group in _MENU for name, keys in group.items() if keys} | {"Backspace": "clear_cells"}
_MEASURED_ROWS = 30
_LEAST_LINES, _WANTED_ROWS = 6, 15
_NARROW_LINES = 50
_FEW_COLUMNS = 8
_NARROWEST, _WIDEST = 11, 32  # in digits
_Hint = QAbstractItemDelegate.EndEditHint
_Trigger = QTableView.EditTrigger

_EMPTY = (
    "A table has If columns, which each row tests, and Then columns, which a matching row sets. "
    "Add them above, or paste cells from Excel with their headings."
)


class _Header(QHeaderView):
    def __init__(self, orientation: Qt.Orientation, name: str, grid: Grid, model: DecisionTableModel) -> None:
        super().__init__(orientation)
        self._grid, self._model = grid, model
        named(self, name).setSectionsClickable(True)
        for signal in (grid.area_changed, grid.marks_changed):
            signal.connect(self.viewport().update)


class _ColumnHeader(_Header):
    def __init__(self, grid: Grid, model: DecisionTableModel) -> None:
        super().__init__(Qt.Orientation.Horizontal, "Headings", grid, model)
        self.setMinimumSectionSize(line_height() * 3)

    def sizeHint(self) -> QSize:
        return QSize(0, 2 * line_height() + 6)

    def paintSection(self, painter: QPainter, area: QRect, section: int) -> None:
        layout, fault = self._model.layout, self._model.fault(HEADING, section)
        column, value, listing = layout.heading(section), self._grid.value_words(section), layout.listing
        tone, fill = ("accent", "selected") if column.part == "if" or value else ("good", "good_fill")
        painter.fillRect(area, theme.colour(f"{fault.severity}_fill" if fault else "panel" if column is NOTE else fill))
        paint_edges(painter, area)
        note = SEVERITY_SIGNS[fault.severity] if fault else "" if value else self._model.column_words(section)
        note = "↑↓"[listing.is_descending] if section == listing.sorted_by else note
        above = "" if column is NOTE else column.part.capitalize()
        above = f"{column.text} if {layout.table.across}" if value else above
        line = QRect(area.left(), area.top() + 2, area.width(), line_height())
        paint_cell(painter, line, Cell(above, tone, note=note, note_tone=fault.severity if fault else "muted"))
        paint_cell(painter, line.translated(0, line_height()), Cell(value or column.text, is_bold=True, keeps_end=True))


class _RowHeader(_Header):
    """The row numbers. As in a spreadsheet, a drag selects rows, and a drag of selected rows moves them."""

    dropped = Signal(int)  # the selected rows now belong this many further down

    def __init__(self, view: QTableView, grid: Grid, model: DecisionTableModel) -> None:
        super().__init__(Qt.Orientation.Vertical, "Row numbers", grid, model)
        self._view = view
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setMinimumSectionSize(line_height())
        self.setDefaultSectionSize(line_height() + 6)
        self.setToolTip("Click to select rows. Then drag them here, to move them.")
        self.gap: int | None = None  # the row above which the dragged ones would land
        self._is_dragging = False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        self._is_dragging = is_plain and self._can_drag(event)
        if not self._is_dragging:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.viewport().setCursor(_HAND if self._is_dragging or self._can_drag(event) else Qt.CursorShape.ArrowCursor)
        if not self._is_dragging:
            super().mouseMoveEvent(event)
            return
        gap, rows = drag_to(self._view, int(event.position().y()), self._model.layout.size), self._grid.rows
        self._show_gap(None if rows.start <= gap <= rows.stop else gap)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gap, rows = self.gap, self._grid.rows
        self.cancel_drag()
        super().mouseReleaseEvent(event)
        if gap is not None:
            self.dropped.emit(gap - (rows.start if gap < rows.start else rows.stop))

    def cancel_drag(self) -> None:
        self._is_dragging = False
        self._show_gap(None)

    def _can_drag(self, event: QMouseEvent) -> bool:
        grid = self._grid
        is_whole = grid.can_edit and grid.layout.is_plain and len(grid.area.columns) == self._model.columnCount()
        return is_whole and self.logicalIndexAt(int(event.position().y())) in grid.rows

    def _show_gap(self, gap: int | None) -> None:
        if gap != self.gap:
            self.gap = gap
            self._view.viewport().update()

    def sizeHint(self) -> QSize:
        widest = "0" * _NARROWEST if self._has_tests else max(self._model.layout.size + 1, 10)
        return QSize(self.fontMetrics().horizontalAdvance(f"✓ {widest}") + 2 * PADDING, 0)

    @property
    def _has_tests(self) -> bool:
        """In a wide matrix it repeats the tests of the lines, which scroll out of view."""
        return bool(self._model.layout.matrix) and self._model.columnCount() > _FEW_COLUMNS

    def paintSection(self, painter: QPainter, area: QRect, section: int) -> None:
        is_hit, layout = self._model.is_hit(section), self._model.layout
        fill = "good_fill" if is_hit else "hover" if section in self._grid.area.rows else "panel"
        painter.fillRect(area, theme.colour(fill))
        paint_edges(painter, area)
        number, tone = self._model.headerData(section, self.orientation()), "good" if is_hit else "muted"
        if layout.matrix and not self._has_tests and section < len(layout.order):
            number = "✓" * is_hit
        paint_text(painter, area.adjusted(0, 0, -PADDING, 0), number or "", tone, ALIGN_RIGHT, painter.font())


def _fixed_choices(type_: Type | None) -> Sequence[str]:
    """All the values of an enum or of yes/no, and none for other types."""
    if isinstance(type_, EnumType):
        return [*type_.numbers]
    return ("true", "false") if type_ is types.BOOL else ()


class _Completer(QCompleter):
    """Completes the end of the text that `last` matches."""

    def __init__(self, choices: Sequence[str], editor: QLineEdit, last: re.Pattern[str]) -> None:
        super().__init__(list(choices), editor)
        self.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self._last = last
        self._before = ""

    def splitPath(self, path: str) -> list[str]:
        found = self._last.search(path)
        self._before = path.removesuffix(found[1]) if found else path
        return [found[1] if found else "\n"]  # which no choice starts with

    def pathFromIndex(self, index: Index) -> str:
        return self._before + str(index.data())


def _names(snippet: Snippet, *, numbers_only: bool) -> list[str]:
    """The members, terms and functions that a cell's calculation can use."""
    fields = (each for each in field_choices(snippet).values() if "{}" not in each.text)
    names = sorted(fields, key=lambda each: numbers_only and without_null(each.type) not in types.NUMBERS)
    return [*(each.text for each in names), *(f"{each.name}(" for each in usable_functions(snippet))]


class _CellDelegate(QStyledItemDelegate):
    """Paints the cells, and opens an editor that suits the column."""

    def __init__(self, view: QTableView, context: Context, model: DecisionTableModel) -> None:
        super().__init__(view)
        self._view, self._context, self._grid, self._model = view, context, context.grid, model
        self.closeEditor.connect(lambda *_: context.grid.end_typing())

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, column, area = index.row(), index.column(), self._view.visualRect(index)
        cell, fill = self._model.appearance(row, column)
        rows, columns = self._grid.area
        is_selected = row in rows and column in columns
        if fill := "selected" if is_selected and (len(rows) > 1 or len(columns) > 1) else fill:
            painter.fillRect(area, theme.colour(fill))
        paint_edges(painter, area)
        paint_cell(painter, area, cell)
        if is_selected and index == self._view.currentIndex():
            paint_cursor(painter, area, has_focus=self._view.hasFocus())

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        column = self._model.layout.heading(index.column())
        type_, cell = self._grid.value_type(column), (index.row(), index.column())
        editor = named(DateBox(parent) if type_ is types.DATETIME else QLineEdit(parent), "Cell")
        editor.setMaxLength(ANY_LENGTH)
        editor.textEdited.connect(
            lambda text: self._grid.notice_typing(*cell, self._meant(self._model.index(*cell), text))
        )
        editor.setStyleSheet("QLineEdit { border-radius: 0; border-width: 2px; padding: 0 2px; }")
        checked, slots = self._context.checks.checked, getattr(self._context.workspace.item, "slots", ())
        empty = Snippet(checked, "", "value", slots) if checked else None
        if empty and column is not NOTE:
            CellAssistant(editor, empty)
        values = self._nearby(index) if type_ is types.STRING else _fixed_choices(type_)

        def offer(text: str) -> None:
            """Names where the cell is a calculation, and else the column's values."""
            is_calculated = type_ in types.NUMBERS or text.startswith("=")
            if editor.property("is_calculated") != is_calculated:
                editor.setProperty("is_calculated", is_calculated)
                names = _names(empty, numbers_only=type_ in types.NUMBERS) if empty and is_calculated else ()
                choices, last = (names, _NAME) if is_calculated else (values, _VALUE[column.part])
                editor.setCompleter(_Completer(choices, editor, last) if choices else None)  # type: ignore[arg-type]

        offer("")
        editor.textEdited.connect(offer)
        # While the list of choices is open, Enter goes straight to the editor, past the filter below.
        editor.returnPressed.connect(lambda: self._finish(editor))
        return editor

    def setEditorData(self, editor: Any, index: Index) -> None:
        editor.setText(in_per_cent(self._model.typed(index.row(), index.column()), self._format(index)))

    def _format(self, index: Index) -> str:
        return self._grid.fraction_format(self._model.layout.heading(index.column()))

    def _meant(self, index: Index, typed: str) -> str:
        """A cell that is left as it was keeps its spelling."""
        old, shown = self._model.typed(index.row(), index.column()), self._format(index)
        return old if typed == in_per_cent(old, shown) else with_per_cent(typed, shown)

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: Index) -> None:
        editor.setGeometry(self._view.visualRect(index))

    def setModelData(self, editor: Any, model: Any, index: Index) -> None:
        """Writes the cell. Text that starts only one of the possible values stands for that value."""
        text = self._meant(index, editor.text())
        choices = _fixed_choices(self._grid.value_type(self._model.layout.heading(index.column())))
        fitting = [each for each in choices if text and each.casefold().startswith(text.casefold())]
        model.setData(index, fitting[0] if len(fitting) == 1 and editor.isModified() else text)

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and isinstance(editor, QLineEdit):
            if is_enter(event):
                self._finish(editor)  # at once: Qt would wait, and the next key could still land in this cell
                return True
            is_alt_down = event.key() == Qt.Key.Key_Down and event.modifiers() & Qt.KeyboardModifier.AltModifier
            if is_alt_down and (completer := editor.completer()):
                completer.setCompletionPrefix("")
                completer.complete()
                return True
        return super().eventFilter(editor, event)

    def _finish(self, editor: QLineEdit) -> None:
        self.commitData.emit(editor)
        self.closeEditor.emit(editor, _Hint.SubmitModelCache)

    def _nearby(self, index: Index) -> list[str]:
        rows = range(max(index.row() - _NEARBY_ROWS, 0), min(index.row() + _NEARBY_ROWS, self._model.rowCount()))
        return sorted({self._model.typed(row, index.column()) for row in rows} - {*BLANKS})


def _keys(event: QKeyEvent) -> str:
    return QKeySequence(event.keyCombination()).toString().replace("Num+", "")


class _GridView(CellGrid):
    """The grid, which keeps its selection in the shared state."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._grid = grid = context.grid
        self._menu = [[(context.actions[name], keys) for name, keys in group.items()] for group in _MENU]
        self._keys = {keys: context.actions[name] for keys, name in _KEYS.items()}
        self._model = DecisionTableModel(grid)
        self._model.setParent(self)
        self._place: object = None
        self._is_fitted = True  # until the user sets a width
        self._wanted_widths: list[int] = []
        self._is_untouched = False  # since it was opened
        self._hits: Collection[int] = ()
        self._hits_of: DecisionTable | None = None
        named(styled(self, "rows"), "Decision table")
        self.setHorizontalHeader(_ColumnHeader(grid, self._model))
        self._numbers = _RowHeader(self, grid, self._model)
        self._numbers.dropped.connect(lambda by: TableCommands(context, self).move_rows(by))
        self.setVerticalHeader(self._numbers)
        self.setModel(self._model)
        self.setItemDelegate(_CellDelegate(self, context, self._model))
        self.setShowGrid(False)
        self.setStyleSheet("QTableCornerButton::section { background: transparent; border: none; }")
        self.setTabKeyNavigation(False)  # Tab moves between cells only while one is open, so that it can leave the grid
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.setEditTriggers(_Trigger.DoubleClicked | _Trigger.EditKeyPressed | _Trigger.AnyKeyPressed)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().sectionDoubleClicked.connect(lambda _: context.actions["change_column"].trigger())
        self.horizontalHeader().sectionResized.connect(self._keep_widths)
        for bar in (self.verticalScrollBar(), self.horizontalScrollBar()):
            bar.actionTriggered.connect(lambda _: self.commit())
        context.workspace.committing.connect(self.commit)
        grid.area_wanted.connect(self.go_to)
        grid.marks_changed.connect(self.viewport().update)
        grid.marks_changed.connect(lambda: soon(self, self._show_hit))

    @property
    def cells(self) -> DecisionTableModel:
        return self._model

    def refresh(self) -> None:
        old, new, is_same_place = self._model.layout, self._grid.layout, self._place == self._grid.place
        if is_same_place and new is old and self._model.rowCount() == len(new.order) + self._grid.can_edit:
            return
        self._place, area = self._grid.place, self._grid.area
        is_other = not is_same_place or new.shape != old.shape
        self._model.show(new, is_other=is_other)
        if is_other:
            self._measure_columns()
            self.go_to(area if is_same_place else Area())
            self._is_untouched = not is_same_place
            soon(self, self._show_hit)  # by when the grid has its size
        elif new.listing != old.listing:
            self.go_to(Area.of(0, area.columns.start))
        elif (changed := first_difference(old.table, new.table)) and (place := new.locate(*changed)):
            is_reshaped = new.matrix is not old.matrix  # then the rows below have other numbers, but have not changed
            if not (is_reshaped or (place[0] in area.rows and place[1] in area.columns)):
                self.go_to(Area.of(*place))  # an undo shows what it changes
        self.horizontalHeader().viewport().update()
        self.verticalHeader().viewport().update()

    def go_to(self, area: Area) -> None:
        model, self._is_untouched = self._model, False
        first, last = (
            model.index(min(area.rows[at], model.rowCount() - 1), min(area.columns[at], model.columnCount() - 1))
            for at in (0, -1)
        )
        self.selectionModel().setCurrentIndex(first, QItemSelectionModel.SelectionFlag.NoUpdate)
        self.selectionModel().select(QItemSelection(first, last), QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.scrollTo(first)

    def _show_hit(self) -> None:
        """Brings the row that hit into view, when the table is opened or other facts hit. An edit moves nothing."""
        hits, table = self._grid.evaluation.hits, self._grid.table
        if not hits or table is not self._model.layout.table or self.state() == QTableView.State.EditingState:
            return
        is_opened = self._is_untouched and self._grid.area == Area()
        is_news = hits != self._hits and table is self._hits_of
        self._hits, self._hits_of, self._is_untouched = hits, table, False
        if (place := self._model.layout.locate(min(hits))) is None:
            return
        index = self._model.index(*place)
        is_in_view = 0 <= self.rowViewportPosition(index.row()) <= self.viewport().height() - self.rowHeight(0)
        if self._model.layout.matrix:
            is_in_view = self.viewport().rect().contains(self.visualRect(index))
        if (is_opened or is_news) and not is_in_view:
            if is_opened or not self.hasFocus():
                self.go_to(Area.of(*place))
            self.scrollTo(index, QTableView.ScrollHint.PositionAtCenter)

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        selection = self.selectionModel().selection()
        if parts := [selection.at(each) for each in range(selection.count())]:
            rows = range(min(each.top() for each in parts), max(each.bottom() for each in parts) + 1)
            columns = range(min(each.left() for each in parts), max(each.right() for each in parts) + 1)
            self._grid.select(Area(rows, columns))

    def closeEditor(self, editor: QWidget, hint: _Hint) -> None:
        """As in a spreadsheet, Enter moves down and Tab across."""
        row, column, width = self.currentIndex().row(), self.currentIndex().column(), self._model.columnCount()
        step = {_Hint.SubmitModelCache: width, _Hint.EditNextItem: 1, _Hint.EditPreviousItem: -1}.get(hint, 0)
        was_open = editor is self.indexWidget(self.currentIndex())
        super().closeEditor(editor, _Hint.NoHint)
        if was_open and step:
            self.go_to(Area.of(*divmod(max(row * width + column + step, 0), width)))
            if hint != _Hint.SubmitModelCache:
                self.edit(self.currentIndex())

    def event(self, event: QEvent) -> bool:
        is_offered = event.type() == QEvent.Type.ShortcutOverride
        if is_offered and isinstance(event, QKeyEvent) and _keys(event) in (*_KEYS, "F2", "Ctrl+A"):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._numbers.cancel_drag()  # any key, Escape above all, ends a drag
        if action := self._keys.get(_keys(event)):
            action.trigger()
        elif is_enter(event) and self._grid.can_edit:
            if self.state() != QTableView.State.EditingState and self.hasFocus():
                self.edit(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Qt's search by typing would make every row."""

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for group in self._menu:
            for action, keys in group:
                shown = QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
                menu.addAction(f"{action.text()}\t{shown}", action.trigger).setEnabled(action.isEnabled())
            menu.addSeparator()
        menu.popup(event.globalPos())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._numbers.gap is not None:
            paint_gap(self, self._numbers.gap)

    def hideEvent(self, event: QHideEvent) -> None:
        self.commit()
        super().hideEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _measure_columns(self) -> None:
        layout, width = self._model.layout, self.fontMetrics().horizontalAdvance
        measured = 2 if layout.matrix and len(layout.columns) > _MEASURED_ROWS else _MEASURED_ROWS
        every, digit = range(len(layout.order)), width("0")
        self._wanted_widths, self._is_fitted = [], True
        for at in range(len(layout.columns)):
            title = self._grid.value_words(at) or layout.heading(at).text
            rows = {*every[:_MEASURED_ROWS], *every[-_MEASURED_ROWS:]}  # bands grow longer towards the end
            if layout.value(at) is not None:
                rows = {*every[:measured]}
                title = max(title, f"{layout.heading(at).text} if {layout.table.across}", key=len)
            widest = max([width(title) * 6 // 5, *(width(self._model.displayed(row, at)) for row in rows)])
            self._wanted_widths.append(min(max(widest + 3 * PADDING, _NARROWEST * digit), _WIDEST * digit))
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Columns share what room is left over, up to double their width."""
        if self._is_fitted and self._wanted_widths:
            scale = min(max(self.viewport().width() / sum(self._wanted_widths), 1), 2)
            for at, width in enumerate(self._wanted_widths):
                self.setColumnWidth(at, int(width * scale))
            self._is_fitted = True

    def _keep_widths(self, *_: int) -> None:
        self._is_fitted = False


class TableEditor(Panel):
    """The grid, with its hit policy and tools above it and a line of help below."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._grid, actions = context.grid, context.actions
        self._hit = named(UnscrolledComboBox(), "Hit policy")
        self._hit.addItems([each.label for each in HIT_POLICIES.values()])
        self._hit.setMinimumWidth(line_height() * 6)
        self._hit.activated.connect(self._choose_policy)
        for at, policy in enumerate(HIT_POLICIES.values()):
            self._hit.setItemData(at, policy.sentence, Qt.ItemDataRole.ToolTipRole)
        self._flags = {each: check_box(each.label, tip=each.tip) for each in (REQUIRED, IGNORE_CASE)}
        for setting, box in self._flags.items():
            box.clicked.connect(lambda is_on, setting=setting: self._switch(setting, is_on))
        self._across = named(UnscrolledComboBox(), "List or matrix")
        self._across.setToolTip("A matrix has the values of one If column across. It changes no result.")
        self._across.setMinimumWidth(line_height() * 4)
        self._across.setMaximumWidth(line_height() * 10)  # or a long heading squeezes the hit policy
        self._across.setSizeAdjustPolicy(UnscrolledComboBox.SizeAdjustPolicy.AdjustToContents)
        self._across.activated.connect(self._choose_across)
        self._view = _GridView(context)
        self._filter = search_box("Filter the table", "Show rows with…")
        self._filter.textChanged.connect(self._narrow)
        self._filter.returnPressed.connect(self._view.setFocus)
        self._shown = named(ElidedLabel(look="muted"), "Rows shown")
        show_all = button("Show all", self._show_all)
        self._listing = boxed(row(self._filter, self._shown, show_all, spacing=8, grow=[self._shown]), "clear")
        self._listing.hide()
        self._notice = named(Message(), "About the matrix")
        self._grid.filter_wanted.connect(self._start_filter)
        self._grid.rearranged.connect(lambda: self.show_table(self._grid.layout.table))
        self._view.setMinimumHeight(line_height() * _LEAST_LINES)
        self._view.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self._empty = Hint(_EMPTY, action_button(actions["paste_cells"], text="Paste from Excel"))
        self._help = named(ElidedLabel(look="muted"), "About this cell")
        self._add_test = action_button(actions["add_if_column"], text="+ If column")
        add_result = action_button(actions["add_then_column"], text="+ Then column")
        pick = named(action_button(actions["insert_function"], text="fx"), "Insert a function in the cell")
        pick.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or a cell that is being typed would close
        self._buttons = boxed(
            row(
                pick,
                self._add_test,
                add_result,
                menu_button("Tools", "Tools of the table", map(actions.__getitem__, ("add_matrix_column", *_TOOLS))),
                spacing=8,
            ),
            "clear",
        )
        self._tools = tools = row(self._hit, *self._flags.values(), self._across, STRETCH, self._buttons, spacing=8)
        self._lacking: MissingMember | None = None
        add_member = button("", lambda: context.workspace.reveal(Spot.NEW_MEMBER, self._lacking))
        self._add_member = named(add_member, "Add the member")
        self._below = below = row(self._help, self._add_member, spacing=8, grow=[self._help])
        self.setMinimumWidth(1)  # `resizeEvent` makes do with what there is
        self.setLayout(
            column(tools, self._listing, self._notice, self._empty, self._view, below, grow=[self._empty, self._view])
        )
        for signal in (self._grid.area_changed, self._grid.marks_changed):
            signal.connect(self._explain)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Where they do not fit beside the settings, the buttons go below the grid."""
        is_narrow = self.width() < _NARROW_LINES * line_height()
        old, new = (self._tools, self._below) if is_narrow else (self._below, self._tools)
        if old.indexOf(self._buttons) >= 0:
            old.removeWidget(self._buttons)
            new.addWidget(self._buttons)

    def show_table(self, table: DecisionTable) -> None:
        self._hit.setCurrentText(table.policy.label)
        self._hit.setEnabled(self._grid.can_edit)
        for setting, box in self._flags.items():
            box.setChecked(setting.value_in(table))
            box.setEnabled(self._grid.can_edit)
        self._empty.setVisible(not table.columns)
        self._view.setVisible(bool(table.columns))
        self._view.refresh()
        self._show_layout()
        self._explain()

    def focus(self, cell: tuple[int, int] | None = None) -> None:
        (self._view if self._view.isVisible() else self._add_test).setFocus()
        if cell:
            is_of_row = self._grid.layout.matrix and not self._grid.diagnostic_at(*cell)
            self._grid.show_cell(max(cell[0], 0), None if is_of_row else cell[1])

    def _show_layout(self) -> None:
        layout, table = self._grid.layout, self._grid.layout.table
        tests = [each.text for each in table.columns if each.part == "if"]
        set_entries(self._across, ["List", *(f"{each} across" for each in tests)])
        across = table.across_column
        self._across.setCurrentIndex(0 if across is None else 1 + tests.index(table.columns[across].text))
        self._across.setEnabled(self._grid.can_edit)
        self._across.setVisible(len(tests) > 1 or bool(table.across))
        policy = table.policy
        is_hidden = layout.matrix and not layout.matrix.is_in_order and not (policy.refuses_overlap or policy.totals)
        unseen = "Where two rows fit, the list’s order counts, which this matrix does not show. New rows come last."
        self._notice.say(layout.fault or (unseen if is_hidden else ""), "warning")
        if self._words != layout.listing.words:
            self._filter.setText(" ".join(layout.listing.words))
        self._listing.setVisible(layout.listing != TableListing() or self._filter.hasFocus())
        self._shown.say(f"{len(layout.order):,} of {layout.size:,} rows. They act in their own order.")

    @property
    def _words(self) -> tuple[str, ...]:
        return tuple(self._filter.text().casefold().split())

    def _start_filter(self) -> None:
        self._listing.show()
        self._filter.setFocus()
        self._filter.selectAll()

    def _narrow(self) -> None:
        self._grid.arrange(self._grid.layout.listing._replace(words=self._words))

    def _show_all(self) -> None:
        self._view.setFocus()
        self._grid.arrange(TableListing())
        self._show_layout()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._listing.isVisible():
            self._show_all()
        else:
            super().keyPressEvent(event)

    def _choose_across(self, index: int) -> None:
        if table := self._grid.table:
            choices = ["", *(each.text for each in table.columns if each.part == "if")]
            self._grid.edit("change between list and matrix", replace(table, across=choices[index]), Area())

    def use_room(self, room: int, above: int) -> None:
        """If what is `above` the editor leaves too few rows in the `room`, the grid becomes as high as all of it."""
        view = self._view
        rows = view.verticalHeader().defaultSectionSize() * min(view.model().rowCount(), _WANTED_ROWS)
        below = self.minimumSizeHint().height() - view.minimumHeight() - view.y()
        is_cramped = room and above + view.y() + view.horizontalHeader().height() + rows + below > room
        view.setMinimumHeight(max(room - below if is_cramped else 0, line_height() * _LEAST_LINES))

    def _choose_policy(self, index: int) -> None:
        if table := self._grid.table:
            self._grid.edit("change of hit policy", with_policy(table, [*HIT_POLICIES][index]))

    def _switch(self, setting: Setting, is_on: bool) -> None:
        if table := self._grid.table:
            change: dict[str, Any] = {setting.field: is_on}
            self._grid.edit(f"change of “{setting.label}”", replace(table, **change))

    def _explain(self) -> None:
        grid = self._grid
        top, left = grid.area.rows.start, grid.area.columns.start
        self._lacking = self._first_lacking()
        self._add_member.setVisible(self._lacking is not None)
        self._add_member.setText(menu_text(f"Add the member {self._lacking.name}…") if self._lacking else "")
        cells, layout = self._view.cells, self._view.cells.layout
        if fault := cells.fault(HEADING, left) or cells.fault(top, left):
            styled(self._help, fault.severity).say(f"{SEVERITY_SIGNS[fault.severity]} {fault.message}")
        elif layout is not grid.layout or left >= len(layout.columns):
            self._help.say("")
        elif top < len(layout.order) and (value := grid.value_words(left)):
            at, case = layout.row_at(top, left), f"{layout.heading(left).text} for {grid.line_words(top)} and {value}"
            said = "no row. Type to add one." if at is None else f"row {at + 1}. {layout.table.note(at)}"
            styled(self._help, "muted").say(f"{case}: {said}")
        else:
            styled(self._help, "muted").say(self._advice(layout.heading(left)))

    def _first_lacking(self) -> MissingMember | None:
        """The first member that a heading names and its fact lacks. The cells give it a type."""
        grid, checked, rule = self._grid, self._checks.fresh, self._workspace.item
        if checked and grid.table and grid.can_edit and isinstance(rule, Rule):
            for at, each in enumerate(grid.table.columns):
                fault = grid.diagnostic_at(HEADING, at)
                if fault and (found := missing_member(Snippet(checked, each.text, "value", rule.slots), fault)):
                    return replace(found, type=grid.value_type(each) or found.type)
        return None

    def _advice(self, heading: Column) -> str:
        if heading is NOTE:
            return "A note changes no result."
        type_ = self._grid.value_type(heading)
        choices = listing(_fixed_choices(type_))
        table = self._grid.table
        if heading.part == "then" and table and table.hit == "count":
            return "Each row that matches counts 1, whatever this cell holds."
        if heading.ranks and table and table.policy.is_ranked:
            return f"Ranked from the highest: {heading.ranks}. Double-click the heading to change that."
        if heading.part == "then":
            what = f"One of {choices}" if choices else "Text" if type_ is types.STRING else "A value or a calculation"
            return f"{what}. Blank changes nothing."
        if type_ in types.NUMBERS:
            return "For example 5, or >= 100, or [0..50) for 0 up to but not 50. Blank is any."
        if type_ is types.DATETIME:
            return "For example >= 2024-01-31, or [2024-01-01..2024-12-31]. Blank is any."
        return f"{choices or 'A value'}; several with commas, or not(…). Blank is any."
