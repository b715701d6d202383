"""The grid of scenarios: its item model, its headings, and the painting and editing of its cells."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QEvent, QItemSelectionModel, QObject, QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QAbstractItemView,
    QCompleter,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from composer.document.table_edits import Area
from composer.state.context import Context
from composer.widgets import theme
from composer.widgets.controls import is_enter, named, offer_in_context_menu, styled, text_field, tooltip
from composer.widgets.item_views import (
    PADDING,
    TOP,
    Cell,
    CellGrid,
    Index,
    is_plain_move,
    line_height,
    paint_cell,
    paint_cursor,
    paint_edges,
)
from composer.widgets.painting import paint_text
from composer.widgets.panel import with_own_keys
from engine.facts.display import in_per_cent, with_per_cent
from engine.language.type_traversal import leaf_types
from engine.model import types
from engine.model.documents import Scenario
from engine.model.types import EnumType, without_null
from engine.scenarios.cells import CellsError, editable_text, why_fixed
from engine.scenarios.running import ScenarioResult
from engine.scenarios.table import NAME, ScenarioColumn

MARKS = {"passed": ("✓ Passed", "good"), "failed": ("✕ Failed", "error"), "error": ("⚠ Error", "warning")}

_Role = Qt.ItemDataRole
_Hint = QAbstractItemDelegate.EndEditHint
_Trigger = QAbstractItemView.EditTrigger
_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable
_GROUPS = {"expected": ("Expected", "accent"), "actual": ("Actual", "muted"), "given": ("Given", "muted")}

# Outside the grid these keys act on other things, so the commands cannot have them as their shortcuts.
_KEYS = {
    "Ctrl+C": "copy_scenario_cells",
    "Ctrl+Shift+C": "copy_scenarios",
    "Ctrl+V": "paste_scenario_cells",
    "Backspace": "clear_scenario_cells",
    "Ctrl+Del": "delete_scenarios",
    "Ctrl+Return": "accept_outcome",
    "Alt+Down": "sort_scenarios",
    "Ctrl+F": "filter_scenarios",
}
_MENU = (
    *("accept_outcome", "debug_scenario", "copy_scenario_cells", "copy_scenarios", "paste_scenario_cells"),
    *("clear_scenario_cells", "duplicate_scenarios", "delete_scenarios", "sort_scenarios", "add_scenario_column"),
)
_STEPS = {_Hint.SubmitModelCache: (1, 0), _Hint.EditNextItem: (0, 1), _Hint.EditPreviousItem: (0, -1)}
_CACHED_CELLS = 2048
_MEASURED_ROWS = 30
_NARROWEST, _WIDEST = 8, 30  # in digits


class _Look(NamedTuple):
    """How a cell appears. `mark` tells of a fault without colour, and `remark` explains it."""

    text: str
    tone: str = "text"
    fill: str = ""
    mark: str = ""
    remark: str = ""


class _ScenarioModel(QAbstractTableModel):
    """The listed scenarios as an item model, which works out only the cells that are asked for."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._grid, self._runs = context.scenario_grid, context.scenario_runs
        self.order: Sequence[int] = ()
        self.columns: Sequence[ScenarioColumn] = ()
        self._scenarios: Sequence[Scenario] = ()
        self._basis: tuple[object, ...] = ()
        self.look = lru_cache(_CACHED_CELLS)(self._look)

    def refresh(self) -> bool:
        """Takes over the state of the grid, and tells whether rows or columns have moved."""
        grid = self._grid
        has_moved = grid.order is not self.order or grid.columns != self.columns
        basis = grid.scenarios, grid.table, self._runs.results, self._runs.is_fresh
        if has_moved:
            self.beginResetModel()
        if has_moved or [*map(id, basis)] != [*map(id, self._basis)]:
            self.look.cache_clear()
        self.order, self.columns, self._scenarios, self._basis = grid.order, grid.columns, grid.scenarios, basis
        if has_moved:
            self.endResetModel()
        return has_moved

    def scenario(self, row: int) -> Scenario:
        return self._scenarios[self.order[row]]

    def exact(self, row: int, column: int) -> str:
        table, scenario = self._grid.table, self.scenario(row)
        return editable_text(table, scenario, self.columns[column], self._runs.verdict(scenario)) if table else ""

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _FLAGS

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if not index.isValid():
            return None
        place = index.row(), index.column()
        if role == _Role.DisplayRole:
            return self.look(*place).text
        if role == _Role.AccessibleTextRole:
            return f"{self.look(*place).mark} {self.look(*place).text}".strip()
        if role == _Role.AccessibleDescriptionRole:
            return self.look(*place).remark
        if role == _Role.ToolTipRole:
            return tooltip(self.look(*place).remark or (self.exact(*place) if place[1] else ""))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.columns):
            return None
        heading = self.columns[section].heading
        if role == _Role.ToolTipRole:
            return tooltip(f"{heading}\nClick to sort.")
        return heading if role == _Role.DisplayRole else None

    def _look(self, row: int, at: int) -> _Look:
        scenario, column, table = self.scenario(row), self.columns[at], self._grid.table
        result = self._runs.verdict(scenario)
        if column.kind == "result":
            return self._result_look(scenario, result)
        if table is None or column == NAME:
            return _Look(scenario.name)
        text, status = table.text(scenario, column, result), table.status(scenario, column, result)
        if column.kind == "given":
            return _Look(text)
        is_actual = column.kind == "actual"
        tone, fill = ("text" if self._runs.is_fresh else "muted", "panel") if is_actual else ("text", "")
        if result is None or status in (None, "passed"):
            if is_actual and status and not text:  # of an XML node, which the facts hold only as a document
                text = table.text(scenario, table.column("expected", column.path))
            return _Look(text, tone, fill)
        remark = "\n".join(result.complaints)
        # In inference mode the cells of a fact fail together, though only some may differ.
        is_alike = (
            is_actual and table.is_inference and text == table.text(scenario, table.column("expected", column.path))
        )
        if column.kind == "expected" or is_alike:
            return _Look(text, tone, fill, remark=remark)
        mark, tone = MARKS[status or "error"]
        return _Look(text, tone, f"{tone}_fill" if self._runs.is_fresh else fill, mark[0], remark)

    def _result_look(self, scenario: Scenario, result: ScenarioResult | None) -> _Look:
        if not scenario.expectations:
            return _Look(
                "Sample", "muted", remark="It expects nothing, so it is not counted. Accept it to make it a test."
            )
        if result is None:
            return _Look("Not run", "muted")
        mark, tone = MARKS[result.status]
        return _Look(mark, tone if self._runs.is_fresh else "muted", remark="\n".join(result.complaints))


class _Headings(QHeaderView):
    """The headings, in two lines: what kind of value a column holds, and of which member."""

    def __init__(self, context: Context, model: _ScenarioModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._grid, self._model = context.scenario_grid, model
        named(self, "Headings of the scenarios").setSectionsClickable(True)
        self.setMinimumSectionSize(line_height() * 2)
        self.setStretchLastSection(False)

    def sizeHint(self) -> QSize:
        return QSize(0, 2 * line_height() + 6)

    def paintSection(self, painter: QPainter, area: QRect, section: int) -> None:
        column, listing = self._model.columns[section], self._grid.listing
        painter.fillRect(area, theme.colour("selected" if column.kind == "expected" else "panel"))
        paint_edges(painter, area, "line")
        arrow = "" if column != listing.sorted_by else "↓" if listing.is_descending else "↑"
        line = QRect(area.left(), area.top() + 2, area.width(), line_height())
        paint_cell(painter, line, Cell(*_GROUPS.get(column.kind, ("", "muted")), note=arrow, note_tone="accent"))
        title = Cell(column.member or column.heading, is_bold=True, keeps_end=True)
        paint_cell(painter, line.translated(0, line_height()), title)


class _ScenarioDelegate(QStyledItemDelegate):
    """Paints the cells, and opens a box for one."""

    def __init__(self, view: ScenarioView, context: Context, model: _ScenarioModel) -> None:
        super().__init__(view)
        self._view, self._grid, self._model = view, context.scenario_grid, model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, column, area = index.row(), index.column(), self._view.visualRect(index)
        look, areas = self._model.look(row, column), [each for each in self._grid.areas if row in each.rows]
        is_selected = any(column in each.columns for each in areas)
        is_marked = (is_selected or (areas and column < 2)) and not look.mark
        if fill := "selected" if is_marked else look.fill:
            painter.fillRect(area, theme.colour(fill))
        paint_edges(painter, area, "hover")
        if self._model.columns[column].holds_numbers:
            paint_cell(painter, area, Cell(look.mark, look.tone, note=look.text, note_tone=look.tone))
        else:
            paint_cell(painter, area, Cell(f"{look.mark} {look.text}".strip(), look.tone, keeps_end=column == 1))
        if areas and not column:
            painter.fillRect(area.left(), area.top(), 3, area.height(), theme.colour("accent"))
        if is_selected and index == self._view.currentIndex():
            paint_cursor(painter, area, has_focus=self._view.hasFocus())

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        column = self._model.columns[index.column()]
        editor = text_field(f"{column.heading} of {self._model.scenario(index.row()).name}")
        editor.setParent(parent)
        editor.setStyleSheet("padding: 0 4px; border-radius: 0;")
        if choices := self._choices(column):
            completer = QCompleter(choices, editor)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            completer.setCompletionMode(QCompleter.CompletionMode.InlineCompletion)
            editor.setCompleter(completer)
        self._grid.set_typing(True)
        return editor

    def setEditorData(self, editor: Any, index: Index) -> None:
        editor.setText(in_per_cent(self._model.exact(index.row(), index.column()), self._format(index)))

    def setModelData(self, editor: Any, model: Any, index: Index) -> None:
        old, shown, typed = self._model.exact(index.row(), index.column()), self._format(index), editor.text()
        self._view.write(index, old if typed == in_per_cent(old, shown) else with_per_cent(typed, shown))

    def _format(self, index: Index) -> str:
        column = self._model.columns[index.column()]
        return column.shown if leaf_types(column.type)[-1] in types.FRACTIONS else ""

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: Index) -> None:
        editor.setGeometry(self._view.visualRect(index))

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and is_enter(event):
            # At once: Qt would wait, and the next key could still land in this cell.
            self.commitData.emit(editor)
            self.closeEditor.emit(editor, _Hint.SubmitModelCache)
            return True
        return super().eventFilter(editor, event)

    def _choices(self, column: ScenarioColumn) -> list[str]:
        type_ = without_null(column.type)
        return [*type_.numbers] if isinstance(type_, EnumType) else ["yes", "no"] if type_ is types.BOOL else []


def _keys(event: QKeyEvent) -> str:
    return QKeySequence(event.keyCombination()).toString().replace("Num+", "").replace("Enter", "Return")


class ScenarioView(CellGrid):
    """The grid, which keeps its selection in the shared state. The current row's scenario is the test facts."""

    objected = Signal(str)  # why a cell cannot be changed, or nothing once the user has moved on
    detail_wanted = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._grid = context.workspace, context.scenario_grid
        self._commands = {name: context.actions[name] for name in (*_MENU, *_KEYS.values())}
        self.empty_text = ""
        self._model = _ScenarioModel(context)
        self._model.setParent(self)
        self._widths: dict[ScenarioColumn, int] = {}  # those that the user has set
        self._wanted_widths: list[int] = []
        self._measured: object = None
        self._is_marking = self._is_fitting = self._is_refused = self._is_painted = False
        self._is_objection_new = False  # it must outlast the click that closed its cell
        named(styled(self, "rows"), "Scenarios")
        self.setHorizontalHeader(headings := _Headings(context, self._model))
        self.setModel(self._model)
        self.setItemDelegate(_ScenarioDelegate(self, context, self._model))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)  # Tab moves between cells only while one is open, so that it can leave the grid
        self.setEditTriggers(_Trigger.AnyKeyPressed)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(line_height())
        self.verticalHeader().setDefaultSectionSize(line_height() + 7)
        headings.sectionPressed.disconnect()  # a click sorts, and does not select the column
        headings.sectionEntered.disconnect()
        headings.sectionClicked.connect(self._sort_by)
        headings.sectionResized.connect(self._keep_width)
        self.doubleClicked.connect(self._enter)
        offer_in_context_menu(self, (self._commands[name] for name in _MENU))
        with_own_keys(
            self, rename=self._rename, duplicate=self._commands["duplicate_scenarios"].trigger, delete=self._delete
        )
        self._workspace.committing.connect(self.commit)
        self._grid.changed.connect(self._refresh)
        self._grid.cell_wanted.connect(self._go_to)

    def write(self, index: Index, text: str) -> None:
        try:
            self._grid.type_into(index.row(), index.column(), text)
        except CellsError as error:
            self._is_refused = True
            self.objected.emit(f"✕ {error.message} Nothing was changed.")
        else:
            self._is_refused = False
            self.objected.emit("")

    def edit(self, index: Index, trigger: _Trigger = _Trigger.AllEditTriggers, event: Any = None) -> bool:  # type: ignore[override]
        """Opens a cell, or says why it cannot be."""
        if trigger in (_Trigger.AnyKeyPressed, _Trigger.AllEditTriggers) and index.isValid():
            table, column = self._grid.table, self._model.columns[index.column()]
            if self._workspace.document.is_read_only:
                self._workspace.document.refuse()
                return False
            if table is None or (cause := why_fixed(table, self._model.scenario(index.row()), column)):
                self.objected.emit(cause if table else "")
                return False
        return super().edit(index, trigger, event)

    def closeEditor(self, editor: QWidget, hint: _Hint) -> None:
        """As in a spreadsheet, Enter moves down and Tab across."""
        self._close(editor, _STEPS.get(hint) if editor is self.indexWidget(self.currentIndex()) else None)
        if hint == _Hint.RevertModelCache:
            self.objected.emit("")

    def _close(self, editor: QWidget, step: tuple[int, int] | None) -> None:
        """Closes the cell, and moves so many rows and columns. Text that is refused stays in its box, to be mended."""
        is_refused, self._is_refused = self._is_refused, False
        if is_refused and step:
            return
        self._is_objection_new = is_refused
        row, column = self.currentIndex().row(), self.currentIndex().column()
        super().closeEditor(editor, _Hint.NoHint)
        self._grid.set_typing(False)
        if step:
            column += step[1]
            if 0 <= column < len(self._model.columns) and self._model.columns[column].kind == "actual":
                column += step[1]
            self._go_to(max(row + step[0], 0), column)

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and not self._is_marking:
            self._note_selection()
            self._grid.visit(current.row())
            if not self._is_objection_new:
                self.objected.emit("")
            self._is_objection_new = False

    def selectionCommand(self, index: Index, event: Any = None) -> QItemSelectionModel.SelectionFlag:
        is_plain = is_plain_move(event)
        return QItemSelectionModel.SelectionFlag.ClearAndSelect if is_plain else super().selectionCommand(index, event)

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        self._note_selection()
        self.viewport().update()  # a row is marked beyond its selected cells

    def event(self, event: QEvent) -> bool:
        is_offered = event.type() == QEvent.Type.ShortcutOverride and self.hasFocus()
        if is_offered and isinstance(event, QKeyEvent) and _keys(event) in (*_KEYS, "Ctrl+A"):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if editor := self.indexWidget(self.currentIndex()):  # it passes on the keys that it has no use for
            if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
                self.commitData(editor)
                is_down = event.key() == Qt.Key.Key_Down
                self._close(editor, (1 if is_down else -1, 0))
        elif name := _KEYS.get(_keys(event)):
            self._commands[name].trigger()
        elif is_enter(event):
            self._enter()
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Qt's search by typing would make every row."""

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self._is_painted = True
        if not self._model.order:
            with QPainter(self.viewport()) as painter:
                area = self.viewport().rect().adjusted(14, 8, -8, 0)
                paint_text(painter, area, self.empty_text, "muted", Qt.TextFlag.TextWordWrap)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A message below the grid must not push the current cell out of view."""
        was_in_view = 0 <= self.visualRect(self.currentIndex()).top() < event.oldSize().height()
        super().resizeEvent(event)
        self._fit_columns()
        if not self._is_painted:  # it was scrolled before it had its size
            self.scrollToTop()
        if not self._is_painted or (was_in_view and event.size().height() < event.oldSize().height()):
            self.scrollTo(self.currentIndex())

    def _refresh(self) -> None:
        model, grid = self._model, self._grid
        old = model.columns[grid.column] if grid.column < len(model.columns) else None
        self._is_marking = True
        has_moved = model.refresh()
        column = model.columns.index(old) if old in model.columns else 0
        row, facts = self.currentIndex().row(), self._workspace.selection.facts
        if has_moved:
            grid.set_typing(False)  # Qt has closed any open cell
        if has_moved or row < 0 or model.order[row] != facts:
            across = self.horizontalScrollBar().value()
            self._mark(model.index(grid.row_of(facts), column))
            self.horizontalScrollBar().setValue(across)
        self._is_marking = False
        if (basis := (model.columns, id(grid.table), bool(model.order), self._has_results())) != self._measured:
            self._measured = basis
            self._measure_columns()
        self.viewport().update()
        self.horizontalHeader().viewport().update()

    def _has_results(self) -> bool:
        return bool(self._model.order) and self._model.look(0, 0).text != "Not run"

    def _mark(self, index: Index) -> None:
        self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._note_selection()
        self.scrollTo(index)

    def _go_to(self, row: int, column: int) -> None:
        model = self._model
        if model.order:
            self._mark(model.index(min(row, len(model.order) - 1), max(0, min(column, len(model.columns) - 1))))

    def _note_selection(self) -> None:
        selection = self.selectionModel().selection()
        parts = (selection.at(each) for each in range(selection.count()))
        areas = [Area(range(e.top(), e.bottom() + 1), range(e.left(), e.right() + 1)) for e in parts]
        column = max(self.currentIndex().column(), 0)
        if (areas, column) != (self._grid.areas, self._grid.column):
            self._grid.select(areas, column)

    def _sort_by(self, column: int) -> None:
        self.commit()
        self._go_to(max(self.currentIndex().row(), 0), column)
        self._grid.sort_by(self._model.columns[column])

    def _enter(self, *_: object) -> None:
        """Opens the current cell. From a result it goes to the debugger, and from free text to the box for that."""
        if self.currentIndex().isValid():
            kind = self._model.columns[self.currentIndex().column()].kind
            if kind in ("result", "actual"):
                self._commands["debug_scenario"].trigger()
            elif kind in ("calls", "other"):
                self.detail_wanted.emit()
            else:
                self.edit(self.currentIndex())

    def _rename(self) -> None:
        if self.hasFocus() and self.currentIndex().isValid():
            self._go_to(self.currentIndex().row(), max(self.currentIndex().column(), 1))
            self.edit(self.currentIndex())

    def _delete(self) -> None:
        """Deletes the scenarios whose result or name is selected, and otherwise clears the cells."""
        is_whole = any(each.columns.start < 2 for each in self._grid.areas)
        self._commands["delete_scenarios" if is_whole else "clear_scenario_cells"].trigger()

    def _measure_columns(self) -> None:
        model, width = self._model, self.fontMetrics().horizontalAdvance
        rows, digit = range(min(len(model.order), _MEASURED_ROWS)), width("0")
        self._wanted_widths = []
        for at, each in enumerate(model.columns):
            texts = ("✓ Passed", "Not run") if not at else (model.look(row, at).text[: _WIDEST * 2] for row in rows)
            spare = 5 * digit if each.holds_numbers else digit  # for a mark, and for larger numbers further down
            heading = max(width(each.member or each.heading) * 9 // 8, width("Expected ↑") * (each.kind == "expected"))
            widest = max([heading, *(width(text) + spare for text in texts)]) + 2 * PADDING
            self._wanted_widths.append(min(max(widest, _NARROWEST * digit), _WIDEST * digit))
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Columns share what room is left over, and the names take the most."""
        if len(self._wanted_widths) != len(self._model.columns):
            return
        widths = [
            self._widths.get(each, min(wanted, self.width() * 2 // 7) if each == NAME else wanted)
            for each, wanted in zip(self._model.columns, self._wanted_widths, strict=True)
        ]
        spare = max(self.viewport().width() - sum(widths), 0)
        share = min(spare // (len(widths) + 2), 4 * line_height())
        self._is_fitting = True
        for at, (each, width) in enumerate(zip(self._model.columns, widths, strict=True)):
            more = spare - share * (len(widths) - 1) if each == NAME else share
            self.setColumnWidth(at, width if each in self._widths else width + more)
        self._is_fitting = False

    def _keep_width(self, at: int, _: int, width: int) -> None:
        if not (self._is_fitting or self._is_marking):
            self._widths[self._model.columns[at]] = width
