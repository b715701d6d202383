"""The overview: every rule with its sentence, in firing order. Dragging a rule here changes its priority."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QPoint, QRect, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QStyleOptionViewItem

from composer.commands.rules import RuleCommands
from composer.document.edits import Editable
from composer.editors.rule_listing import FIRING_ORDER, ListedItem, ListOrder, RuleListing
from composer.editors.rule_table import DOT, RuleTable, paint_breakpoint
from composer.state.breakpoints import on_rule
from composer.state.context import Context
from composer.state.why_questions import AboutRule
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.controls import ElidedLabel, add_menu_item, named
from composer.widgets.item_views import (
    PADDING,
    Cell,
    Index,
    Row,
    RowDelegate,
    drag_to,
    line_height,
    paint_cell,
    paint_gap,
)
from composer.widgets.painting import ALIGN_CENTRE, paint_box, paint_text
from engine.language.ordering import name_order
from engine.model.documents import Rule
from engine.model.outline import OutlineEntry
from engine.model.words import shortened

_NARROW = 75  # characters


@dataclass(frozen=True, slots=True)
class _ListColumn:
    """How one column is made, sorted and edited."""

    order: ListOrder  # which has its title
    width: float  # as `Table` takes it
    cell: Callable[[ListedItem], Cell]
    editor: Spot = Spot.CLAUSE  # where a double click leads


def _priority(entry: ListedItem) -> Cell:
    if not isinstance(entry.item, Rule):
        return Cell("condition", "muted")
    return Cell(str(entry.item.priority), entry.tone, note=entry.tie[0])


def _name(entry: ListedItem) -> Cell:
    is_current = entry.key == entry.context.workspace.selection.item
    return Cell(entry.title, entry.tone, is_current, note="✕" * entry.has_errors, note_tone="error", keeps_end=True)


def _tested(entry: ListedItem) -> Cell:
    runs = entry.context.scenario_runs
    covered = runs.report.coverage.get(entry.key[1]) if runs.report and entry.key[0] == "rule" else None
    if covered is None or covered.rule.name != entry.item.name:  # the report lags behind an edit
        return Cell()
    if not covered.missed:
        return Cell("✓ all", "good" if runs.is_fresh else "muted")
    share = f"{covered.reached:,} of {covered.count:,}" if covered.rule.table else f"no {covered.gap}"
    return Cell(share if covered.reached else "✕ never", "warning" if runs.is_fresh else "muted")


_NAME = _ListColumn(ListOrder("Rule", lambda entry: name_order(entry.item.name)), 0.26, _name, Spot.NAME)
_READING = _ListColumn(
    ListOrder("Reads as", lambda entry: entry.reading.casefold()), 0, lambda entry: Cell(entry.reading, "muted")
)
_OUTCOME = _ListColumn(ListOrder("This run", lambda entry: entry.outcome.text), 10, lambda entry: entry.outcome)
_TESTED = _ListColumn(ListOrder("Tested", lambda entry: _tested(entry).text), 10, _tested, Spot.SCENARIOS)
_COLUMNS = (  # after the gutter
    _ListColumn(FIRING_ORDER, 0.18, _priority, Spot.PRIORITY),
    _NAME,
    _READING,
    _OUTCOME,
    _TESTED,
)
_BY_FOLDER = ListOrder("Folder", lambda entry: name_order(entry.folder))


def _number_of(column: _ListColumn) -> int:
    return _COLUMNS.index(column) + 1


class _OrderTable(RuleTable):
    """The table of the overview. Each row has two lines, and dragged rows land in the gap above one."""

    def __init__(self, columns: Mapping[str, float]) -> None:
        super().__init__("Rules in firing order", columns, has_header=True, padding=line_height() + 6)
        self.horizontalHeader().setSectionsClickable(True)
        self.horizontalHeader().sectionPressed.disconnect()  # or a click on a title would select every row
        # Whenever it is painted, the header would ask of each selected cell whether its whole column is.
        self.horizontalHeader().setSelectionModel(QItemSelectionModel(self.rows, self))

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        row = self.rows.row_at(index.row())
        cell, below = row.cells[index.column()], ""
        if index.column() == _number_of(_NAME):
            below = " · ".join(filter(None, (row.subject.period, row.subject.folder)))
        elif index.column() == _number_of(_READING):
            first, below = _in_two_lines(cell.text, area.width() - 2 * PADDING)
            cell = replace(cell, text=first)
        if not below:
            super().paint_item(painter, area, index)
            return
        self.paint_ground(painter, area, index)
        line = QRect(area.left(), area.top() + 3, area.width(), line_height())
        paint_cell(painter, line, cell)
        paint_cell(painter, line.translated(0, line.height()), Cell(below, "muted", keeps_end=cell.keeps_end))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._target is not None:
            paint_gap(self, self._target)

    def _target_at(self, point: QPoint) -> int:
        return drag_to(self, point.y(), self.movable_rows)


def _in_two_lines(text: str, width: int) -> tuple[str, str]:
    """The words that fit in that width, and the rest."""
    text = shortened(text)
    fitting = QFontMetrics(theme.font()).elidedText(text, Qt.TextElideMode.ElideRight, width)
    end = -1 if fitting == text else text.rfind(" ", 0, len(fitting))
    return (text, "") if end < 0 else (text[:end], text[end + 1 :])


class _Gutter(RowDelegate):
    """Makes two columns answer a click: the gutter sets a breakpoint, and the outcome asks why.

    The selected row, and the one under the pointer, show what a click would do.
    """

    def __init__(self, context: Context, table: RuleTable) -> None:
        super().__init__(table)
        self._workspace, self._stops, self._table = context.workspace, context.player.stops, table
        for number in (0, _number_of(_OUTCOME)):
            table.setItemDelegateForColumn(number, self)
        table.clicked.connect(self._click)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        rule, area = self._item_in(index), self._table.visualRect(index)
        if not isinstance(rule, Rule):
            return
        is_offered = index.row() in (self._table.hovered_row, self._table.currentIndex().row())
        painter.save()
        if index.column() == 0 and ((is_set := self._stops.has(on_rule(rule.name))) or is_offered):
            paint_breakpoint(painter, area, is_set)
        elif index.column() and is_offered:
            _paint_offer(painter, area, "?" if index.data() else "Why not?")
        painter.restore()

    def _item_in(self, index: Index) -> Editable:
        item: Editable = self._table.rows.row_at(index.row()).subject.item
        return item

    def _click(self, index: QModelIndex) -> None:
        if isinstance(rule := self._item_in(index), Rule):
            if 0 < self._table.columnWidth(0) - self._table.pointer.x() <= DOT + PADDING:
                self._stops.switch(on_rule(rule.name))
            elif index.column() == _number_of(_OUTCOME):
                self._workspace.reveal(Spot.WHY, AboutRule(rule.name))


def _paint_offer(painter: QPainter, area: QRect, words: str) -> None:
    painter.setFont(theme.font())
    width, height = painter.fontMetrics().horizontalAdvance(words) + 2 * PADDING, painter.fontMetrics().height() + 2
    box = QRect(area.right() - width - 2, area.center().y() - height // 2 + 1, width, height)
    paint_box(painter, box, "page", "line")
    paint_text(painter, box, words, "accent", ALIGN_CENTRE)


class RuleListPanel(RuleListing):
    """The overview, which can also be sorted by any of its columns."""

    def __init__(self, context: Context) -> None:
        table = _OrderTable({"": 6} | {each.order.title: each.width for each in _COLUMNS})
        advice = ElidedLabel("Rules are tried from the top. Drag one to change its priority.", "muted")
        super().__init__(context, table, advice, noun="list", filter_name="Filter the overview")
        self._advice, self._commands = advice, RuleCommands(context, self)
        named(self._reset, "Show all in firing order").setText("Show all in firing order")
        _Gutter(context, table)
        table.horizontalHeader().sectionClicked.connect(
            lambda number: self._sort_by(_COLUMNS[max(number - 1, 0)].order)
        )
        table.entered_by_key.connect(lambda: self._workspace.reveal(Spot.CLAUSE))
        table.doubleClicked.connect(self._edit_cell)
        table.dropped.connect(self._commands.move_to)
        context.on_reveal(Spot.OVERVIEW, self._take_focus)
        context.on_reveal(Spot.FILTER, lambda: self._focus_filter(by_default=False))
        context.on_reveal(Spot.LIST_OPTIONS, self._offer_options)
        context.scenario_runs.changed.connect(self._refresh)
        context.follow(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_room()

    def _refresh(self, *, keeps_selection: bool = True) -> None:
        if not self.isVisible():  # it catches up when it is shown, and meanwhile has no rows to go stale
            self._table.rows.show_items((), self._row)
            self._marked = None
            return
        is_movable = self._options.is_plain and not self._workspace.document.is_read_only
        self._table.movable_rows = len(self._workspace.ruleset.rules) if is_movable else 0
        self._advice.setVisible(is_movable and bool(self._workspace.ruleset.rules))
        super()._refresh(keeps_selection=keeps_selection)
        self._share_room()

    def _share_room(self) -> None:
        """Leaves the sentences all that the other columns can spare."""
        digit, has_run = self.fontMetrics().horizontalAdvance("0"), self._player.is_active
        is_narrow = self.width() < _NARROW * digit
        self._table.setColumnHidden(_number_of(_TESTED), is_narrow or self._context.scenario_runs.report is None)
        self._table.setColumnHidden(_number_of(_OUTCOME), is_narrow and not has_run)
        self._table.setColumnWidth(_number_of(_OUTCOME), int(_OUTCOME.width + 4 * has_run) * digit)

    def _row(self, entry: OutlineEntry) -> Row:
        assert not isinstance(entry, str)
        listed = self._listed_item(entry)
        grip = Cell("⠿" if self._rows[entry] < self._table.movable_rows else "", "muted")
        said = listed.title, listed.folder and f"in {listed.folder}", listed.reading, listed.tie[1]
        return Row((grip, *(each.cell(listed) for each in _COLUMNS)), subject=listed, tip="\n".join(filter(None, said)))

    def _selected_entries(self) -> Sequence[OutlineEntry | None]:
        chosen, item = self._context.folders.chosen_items, self._workspace.selection.item
        return [item or next(iter(chosen), None), *chosen]

    def _sort_by(self, order: ListOrder) -> None:
        self._choose(order=order, is_reversed=order is self._options.order and not self._options.is_reversed)

    def _add_options(self, menu: QMenu) -> None:
        for order in (*(each.order for each in _COLUMNS), _BY_FOLDER):
            add_menu_item(menu, f"Sort by “{order.title}”", partial(self._sort_by, order), order is self._options.order)

    def _edit_cell(self, index: QModelIndex) -> None:
        if index.column() != _number_of(_OUTCOME):
            self._workspace.reveal(_COLUMNS[index.column() - 1].editor)
