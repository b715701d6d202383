"""The overview: every rule with its sentence, in firing order. Dragging a rule here changes its priority."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QPoint, QRect
from PySide6.QtGui import QPainter, QPaintEvent, QShowEvent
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
from composer.widgets.controls import add_menu_item, named
from composer.widgets.item_views import PADDING, Cell, Index, Row, RowDelegate, drag_to, paint_gap
from composer.widgets.painting import ALIGN_CENTRE, paint_box, paint_text
from engine.language.ordering import name_order
from engine.model.documents import Rule
from engine.model.outline import OutlineEntry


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


_NAME = _ListColumn(ListOrder("Rule", lambda entry: name_order(entry.item.name)), 0.3, _name, Spot.NAME)
_OUTCOME = _ListColumn(ListOrder("This run", lambda entry: entry.outcome.text), 14, lambda entry: entry.outcome)
_TESTED = _ListColumn(ListOrder("Tested", lambda entry: _tested(entry).text), 10, _tested, Spot.SCENARIOS)
_FOLDER = _ListColumn(
    ListOrder("Folder", lambda entry: name_order(entry.folder)),
    0.17,
    lambda entry: Cell(entry.folder, "muted", keeps_end=True),
)
_COLUMNS = (  # after the gutter
    _ListColumn(FIRING_ORDER, 10, _priority, Spot.PRIORITY),
    _NAME,
    _ListColumn(ListOrder("Reads as", lambda entry: entry.reading.casefold()), 0, lambda e: Cell(e.reading, "muted")),
    _OUTCOME,
    _TESTED,
    _FOLDER,
)


def _number_of(column: _ListColumn) -> int:
    return _COLUMNS.index(column) + 1


class _OrderTable(RuleTable):
    """The table of the overview. Dragged rows land in the gap above a row."""

    def __init__(self, columns: Mapping[str, float]) -> None:
        super().__init__("Rules in firing order", columns, has_header=True)
        self.horizontalHeader().setSectionsClickable(True)
        self.horizontalHeader().sectionPressed.disconnect()  # or a click on a title would select every row
        # Whenever it is painted, the header would ask of each selected cell whether its whole column is.
        self.horizontalHeader().setSelectionModel(QItemSelectionModel(self.rows, self))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._target is not None:
            paint_gap(self, self._target)

    def _target_at(self, point: QPoint) -> int:
        return drag_to(self, point.y(), self.movable_rows)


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
        item: Editable = self._table.rows.row_at(index.row()).subject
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
        table = _OrderTable({"": 5} | {each.order.title: each.width for each in _COLUMNS})
        super().__init__(context, table, noun="list", filter_name="Filter the overview")
        self._filter.setMaximumWidth(self.fontMetrics().horizontalAdvance("0") * 40)
        self._top.addStretch(1)
        named(self._reset, "Show all in firing order").setText("Show all in firing order")
        _Gutter(context, table)
        table.horizontalHeader().moveSection(_number_of(_FOLDER), _number_of(_NAME) + 1)
        table.horizontalHeader().sectionClicked.connect(lambda number: self._sort_by(_COLUMNS[max(number - 1, 0)]))
        table.entered_by_key.connect(lambda: self._workspace.reveal(Spot.CLAUSE))
        table.doubleClicked.connect(self._edit_cell)
        table.dropped.connect(RuleCommands(context, self).move_to)
        context.on_reveal(Spot.OVERVIEW, self._take_focus)
        context.on_reveal(Spot.FILTER, lambda: self._focus_filter(by_default=False))
        context.on_reveal(Spot.LIST_OPTIONS, self._offer_options)
        context.scenario_runs.changed.connect(self._refresh)
        context.follow(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self, *, keeps_selection: bool = True) -> None:
        if not self.isVisible():  # it catches up when it is shown, and meanwhile has no rows to go stale
            self._table.rows.show_items((), self._row)
            self._marked = None
            return
        is_movable = self._options.is_plain and not self._workspace.document.is_read_only
        self._table.movable_rows = len(self._workspace.ruleset.rules) if is_movable else 0
        super()._refresh(keeps_selection=keeps_selection)
        self._table.setColumnHidden(_number_of(_TESTED), self._context.scenario_runs.report is None)
        self._table.setColumnHidden(_number_of(_FOLDER), not self._context.folders.outline.folders)

    def _row(self, entry: OutlineEntry) -> Row:
        assert not isinstance(entry, str)
        listed = self._listed_item(entry)
        grip = Cell("⠿" if self._rows[entry] < self._table.movable_rows else "", "muted")
        cells, note = [each.cell(listed) for each in _COLUMNS], listed.tie[1]
        tip = note and "\n".join((*(each.text for each in cells[1:] if each.text), note))
        return Row((grip, *cells), subject=listed.item, tip=tip)

    def _selected_entries(self) -> Sequence[OutlineEntry | None]:
        chosen, item = self._context.folders.chosen_items, self._workspace.selection.item
        return [item or next(iter(chosen), None), *chosen]

    def _sort_by(self, column: _ListColumn) -> None:
        options = self._options
        self._choose(order=column.order, is_reversed=column.order is options.order and not options.is_reversed)

    def _add_options(self, menu: QMenu) -> None:
        for each in _COLUMNS:
            is_chosen = each.order is self._options.order
            add_menu_item(menu, f"Sort by “{each.order.title}”", partial(self._sort_by, each), is_chosen)

    def _edit_cell(self, index: QModelIndex) -> None:
        if index.column() != _number_of(_OUTCOME):
            self._workspace.reveal(_COLUMNS[index.column() - 1].editor)
