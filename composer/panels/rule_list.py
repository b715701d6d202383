"""The list of rules and named conditions: its columns, its filter and order, and its panel.

A cell is made only for a row that is in view, so an edit costs the same however many rules there are.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from typing import Any, NamedTuple

from PySide6.QtCore import (
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    QPoint,
    QRect,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QIcon, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu, QStyleOptionViewItem

from composer.commands.rules import RuleCommands
from composer.document.edits import Editable, item_at
from composer.editors.run_outcomes import condition_outcome, rule_outcome
from composer.state.breakpoints import on_rule
from composer.state.context import Context
from composer.state.why_questions import AboutRule
from composer.state.workspace import Spot
from composer.widgets import controls, theme
from composer.widgets.controls import action_button, add_menu_item, button, named
from composer.widgets.item_views import PADDING, Cell, Index, Row, RowDelegate, Table, drag_to, is_plain_move, paint_gap
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.painting import ALIGN_CENTRE, paint_box, paint_text
from composer.widgets.panel import Hint, Panel
from engine.language.ordering import name_order
from engine.model.documents import ItemKey, Rule
from engine.model.words import table_summary

_Texts = dict[int, tuple[Editable, str]]  # by identity; holding the item keeps its id from being reused

_EVERYTHING = "All rules"

_DOT = 10

_READ_AT_ONCE = 200  # rules, between two events
_BULK = ("set_priority", "shift_priority", "switch", "switch_once")
_LOCAL = ("cut_rules", "copy_rules", "paste_rules", "delete")  # elsewhere their keys belong to what has the focus
_MENU = ("why_not", "break_on_rule", "duplicate", "rename", *_BULK, "move_up", "move_down", *_LOCAL)


class _ListedItem(NamedTuple):
    """A rule or a named condition in the list, with all that its cells are made from."""

    context: Context
    key: ItemKey
    item: Editable
    listed: Sequence[ItemKey]  # everything, in firing order
    can_move: bool = False

    @property
    def tone(self) -> str:
        return "muted" if isinstance(self.item, Rule) and not self.item.active else "text"


@dataclass(frozen=True, slots=True)
class _ListColumn:
    """How one column is made, sorted and edited."""

    title: str
    width: int  # in characters; 0 takes the remaining room
    cell: Callable[[_ListedItem], Cell]
    sort_key: Callable[[_ListedItem], Any] | None = None  # left out, it sorts in firing order
    editor: Spot = Spot.CLAUSE  # where a double click leads


def _reading(entry: _ListedItem) -> str:
    if isinstance(entry.item, Rule) and (table := entry.item.table):
        return table_summary(table)
    return entry.context.workspace.reading(entry.item)


def _tie_note(entry: _ListedItem) -> str:
    """Explains the rule's place among those of its priority, if there are others."""
    place, count = _among_equals(entry)
    order = "place in the file" if entry.context.workspace.is_inference else "name"
    return f"{count:,} rules have this priority. They go by {order}, so this is the {_ordinal(place)}." * (count > 1)


def _among_equals(entry: _ListedItem) -> tuple[int, int]:
    if not isinstance(entry.item, Rule):
        return 1, 1
    workspace = entry.context.workspace
    rules = workspace.ruleset.rules

    def rank(key: ItemKey) -> tuple[int, Any, int]:
        return -rules[key[1]].priority, 0 if workspace.is_inference else name_order(rules[key[1]].name), key[1]

    first, end = (
        search(entry.listed, -entry.item.priority, hi=len(rules), key=lambda key: -rules[key[1]].priority)
        for search in (bisect_left, bisect_right)
    )
    return bisect_right(entry.listed, rank(entry.key), first, end, key=rank) - first, end - first


def _ordinal(number: int) -> str:
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{ending}"


def _grip(entry: _ListedItem) -> Cell:
    return Cell("⠿" if entry.can_move else "", "muted")


def _priority(entry: _ListedItem) -> Cell:
    if not isinstance(entry.item, Rule):
        return Cell("condition", "muted")
    place, count = _among_equals(entry)
    return Cell(str(entry.item.priority), entry.tone, note=_ordinal(place) if count > 1 else "")


def _name(entry: _ListedItem) -> Cell:
    is_faulty = any(each.severity == "error" for each in entry.context.checks.about(entry.item))
    mark = "▦ " if isinstance(entry.item, Rule) and entry.item.table else ""
    is_current = entry.key == entry.context.workspace.selection.item
    return Cell(mark + entry.item.name, entry.tone, is_current, note="✕" if is_faulty else "", note_tone="error")


def _outcome(entry: _ListedItem) -> Cell:
    player, index = entry.context.player, entry.key[1]
    return rule_outcome(player, index, entry.item) if isinstance(entry.item, Rule) else condition_outcome(player, index)


def _tested(entry: _ListedItem) -> Cell:
    runs = entry.context.scenario_runs
    covered = runs.report.coverage.get(entry.key[1]) if runs.report and entry.key[0] == "rule" else None
    if covered is None or covered.rule.name != entry.item.name:  # the report lags behind an edit
        return Cell()
    if not covered.missed:
        return Cell("✓ all", "good" if runs.is_fresh else "muted")
    share = f"{covered.reached:,} of {covered.count:,}" if covered.rule.table else f"no {covered.gap}"
    return Cell(share if covered.reached else "✕ never", "warning" if runs.is_fresh else "muted")


_PRIORITY = _ListColumn("Priority", 11, _priority, editor=Spot.PRIORITY)
_TESTED = _ListColumn("Tested", 10, _tested, lambda entry: _tested(entry).text, Spot.SCENARIOS)
_OUTCOME = _ListColumn("This run", 14, _outcome, lambda entry: _outcome(entry).text)
_COLUMNS = (
    _ListColumn("", 5, _grip),
    _PRIORITY,
    _ListColumn("Rule", 20, _name, lambda entry: name_order(entry.item.name), Spot.NAME),
    _ListColumn("Reads as", 0, lambda entry: Cell(_reading(entry), "muted"), lambda entry: _reading(entry).casefold()),
    _OUTCOME,
    _TESTED,
)

_KINDS: dict[str, Callable[[_ListedItem], object]] = {
    _EVERYTHING: lambda entry: True,
    "Switched on": lambda entry: isinstance(entry.item, Rule) and entry.item.active,
    "Switched off": lambda entry: isinstance(entry.item, Rule) and not entry.item.active,
    "With problems": lambda entry: entry.context.checks.about(entry.item),
}


@dataclass(frozen=True, slots=True)
class _ListOptions:
    """Which rules the list shows, and in which order. None of it changes the ruleset."""

    words: tuple[str, ...] = ()
    kind: str = _EVERYTHING
    column: _ListColumn = _PRIORITY
    is_reversed: bool = False

    @property
    def is_plain(self) -> bool:
        return self == _ListOptions()

    @property
    def summary(self) -> str:
        kind = "" if self.kind == _EVERYTHING else f", {self.kind.lower()}"
        is_sorted = self.column is not _PRIORITY or self.is_reversed
        return kind + f", by “{self.column.title}”{' in reverse' * self.is_reversed}, not in firing order" * is_sorted

    def keys(self, entries: Iterable[_ListedItem], kept: Container[object], texts: _Texts) -> list[ItemKey]:
        """The items to show. Those `kept` stay even if they do not pass. Fills `texts`, to speed up the next call."""
        shown = [
            each for each in entries if each.key in kept or (_KINDS[self.kind](each) and self._has_words(each, texts))
        ]
        if self.column.sort_key:
            shown.sort(key=self.column.sort_key)
        return [each.key for each in (reversed(shown) if self.is_reversed else shown)]

    def _has_words(self, entry: _ListedItem, texts: _Texts) -> bool:
        return not self.words or all(map(_searched_text(entry, texts).__contains__, self.words))


def _searched_text(entry: _ListedItem, texts: _Texts) -> str:
    item = entry.item
    if id(item) in texts:
        return texts[id(item)][1]
    parts = [item.name, _reading(entry), *map(entry.context.workspace.clause_text, item.clauses.values())]
    if isinstance(item, Rule):
        parts += [item.description, *map(str, item.table.columns if item.table else ())]
    return texts.setdefault(id(item), (item, " ".join(parts).casefold()))[1]


class _RuleTable(Table):
    """The table of rules, whose rows can be dragged. A drag never leaves it, so it needs no drag and drop."""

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
        self._drag_start: QPoint | None = None

    @property
    def selected_rows(self) -> list[int]:
        """The numbers of the selected rows, without Qt's own list, which makes an index for each cell."""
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
        self._drag_start = point if is_on_rule and is_plain else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self._drag_start is None or not event.buttons():
            return
        if self._gap is not None or abs(point.y() - self._drag_start.y()) >= QApplication.startDragDistance():
            self._show_gap(drag_to(self, point.y(), self.movable_rows))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gap, self._drag_start = self._gap, None
        super().mouseReleaseEvent(event)
        self._show_gap(None)
        if gap is not None:
            self.dropped.emit(gap)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._drag_start = None  # any key, Escape above all, calls off a drag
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


class _Gutter(RowDelegate):
    """Makes two columns answer a click: the gutter sets a breakpoint, and the outcome asks why.

    The selected row, and the one under the pointer, show what a click would do.
    """

    def __init__(self, context: Context, table: Table, outcome: int, item_in: Callable[[int], Editable]) -> None:
        super().__init__(table)
        self._workspace, self._stops = context.workspace, context.player.stops
        self._table, self._outcome, self._item_in = table, outcome, item_in
        self._hovered = -1
        self._is_on_dot = False
        for number in (0, outcome):
            table.setItemDelegateForColumn(number, self)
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
    paint_text(painter, box, words, "accent", ALIGN_CENTRE)


class RuleListPanel(Panel):
    """The list, its filter box, and the strip that says what is filtered or selected."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._options = _ListOptions()
        self._listed: list[ItemKey] = []
        self._keys: list[ItemKey] = []
        self._rows: dict[ItemKey | None, int] = {}
        self._texts: _Texts = {}
        self._place: object = None
        self._basis: object = None
        self._marked: object = None
        self.filter = controls.search_box("Filter the overview", "Filter")
        self._unread: Iterator[_ListedItem] = iter(())
        self._reading = QTimer(self)
        self._reading.timeout.connect(self._read_on)
        self.filter.textChanged.connect(self._start_filtering)
        self.filter.returnPressed.connect(self._take_first_match)
        more = self.filter.addAction(QIcon("icons:chevron.svg"), QLineEdit.ActionPosition.TrailingPosition)
        more.setText("Show and sort")
        more.triggered.connect(self._offer_options)
        self._menu = named(QMenu(self), "Show and sort")
        self._table = _RuleTable({each.title: each.width for each in _COLUMNS})
        self._table.empty_text = "No rule matches the filter."
        _Gutter(
            context, self._table, _COLUMNS.index(_OUTCOME), lambda at: item_at(self._workspace.ruleset, self._keys[at])
        )
        self._table.picked.connect(self._take_selection)
        self._table.entered_by_key.connect(lambda: self._workspace.reveal(Spot.CLAUSE))
        self._table.doubleClicked.connect(self._edit_cell)
        self._table.dropped.connect(RuleCommands(context, self).move_to)
        self._table.horizontalHeader().sectionClicked.connect(self._sort_by)
        self._hint = Hint(
            "The rules are listed here, in the order in which they are tried.",
            action_button(context.actions["add_rule"], "primary", "Add the first rule"),
        )
        # The panel holds the commands, so that rules can be pasted while the list is empty.
        controls.offer_in_context_menu(self, (context.actions[name] for name in _MENU))
        for name in _LOCAL:
            context.actions[name].setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self._hint.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._summary = named(controls.ElidedLabel(look="muted"), "What the list shows")
        self._bulk = controls.menu_button(
            "Change", "Change the selected rules", (context.actions[name] for name in _BULK + _LOCAL)
        )
        self._reset = button("Show all in firing order", self._show_all)
        self._strip = boxed(row(self._summary, self._bulk, STRETCH, self._reset, margins=(16, 0, 12, 0)), "panel")
        self.setLayout(
            column(row(self.filter, margins=(12, 6, 12, 2)), self._hint, self._table, self._strip, spacing=0)
        )
        context.on_reveal(Spot.OVERVIEW, lambda: (self._table if self._listed else self._hint).setFocus())
        context.on_reveal(Spot.LIST_OPTIONS, self._offer_options)
        context.on_reveal(Spot.NAME, self._show_selected)
        context.scenario_runs.changed.connect(self._refresh)
        context.follow(self._refresh)

    def _refresh(self) -> None:
        if self._place != self._checks.subject.place:
            self._place = self._checks.subject.place
            self._show_all()
        self._list()
        selection, is_plain = self._workspace.selection, self._options.is_plain
        is_read_only = self._workspace.document.is_read_only
        self._table.movable_rows = len(self._workspace.ruleset.rules) if is_plain and not is_read_only else 0
        self._table.rows.show(len(self._keys), self._row)
        if self._marked != (selection.item, selection.also):
            self._marked = selection.item, selection.also
            rows = [self._rows[each] for each in (selection.item, *selection.also) if each in self._rows]
            self._table.mark_rows(self._rows.get(selection.item, -1), rows)
        self._table.setColumnHidden(_COLUMNS.index(_TESTED), self._context.scenario_runs.report is None)
        self._table.setVisible(bool(self._listed))
        self._hint.setVisible(not self._listed)
        shown = "" if is_plain else f"{len(self._keys):,} of {len(self._listed):,} shown{self._options.summary}"
        several = f"{len(selection.also) + 1:,} selected" if selection.also else ""
        self._summary.say(" · ".join(filter(None, (shown, several))))
        self._bulk.setVisible(bool(several))
        self._reset.setVisible(not is_plain)
        self._strip.setVisible(bool(shown or several))

    def _list(self) -> None:
        """Works out the rows. With a filter or another order it waits for a pause in the typing, as the check does."""
        listed, options, player = self._workspace.listed_items(), self._options, self._player
        basis = None if options.is_plain else (options, self._checks.checked, id(player.recording), player.position)
        if listed is self._listed and basis == self._basis and self._rows:
            return
        # An edit does not take the rules that it was made to out of sight. Only a change of options does.
        selection = self._workspace.selection
        is_kept = selection.item in self._rows or len(listed) > len(self._listed)
        kept = {selection.item, *selection.also} if is_kept else set()
        self._listed, self._basis = listed, basis
        if basis is None:
            keys, self._texts = listed, {}
        else:
            keys = options.keys(self._entries(listed), kept, self._texts)
        if keys != self._keys or not self._rows:
            self._keys, self._rows, self._marked = keys, {key: number for number, key in enumerate(keys)}, None

    def _entries(self, listed: Sequence[ItemKey]) -> Iterator[_ListedItem]:
        ruleset = self._workspace.ruleset
        return (_ListedItem(self._context, key, item_at(ruleset, key), listed) for key in listed)

    def _start_filtering(self, text: str) -> None:
        """Makes the readings that the filter searches, those of a long list a few at a time."""
        entries = self._entries(self._listed if text.strip() else ())
        self._unread = (each for each in entries if id(each.item) not in self._texts)
        self._read_on()

    def _read_on(self, most: int | None = _READ_AT_ONCE) -> None:
        if len([_searched_text(each, self._texts) for each in islice(self._unread, most)]) == most:
            self._reading.start()
        else:
            self._reading.stop()
            self._choose(words=tuple(self.filter.text().casefold().split()))

    def _row(self, number: int) -> Row:
        key = self._keys[number]
        can_move = number < self._table.movable_rows
        entry = _ListedItem(self._context, key, item_at(self._workspace.ruleset, key), self._listed, can_move)
        cells = tuple(each.cell(entry) for each in _COLUMNS)
        note = _tie_note(entry)
        return Row(cells, tip=note and "\n".join((*(each.text for each in cells[2:] if each.text), note)))

    def _take_selection(self) -> None:
        keys = [self._keys[each] for each in self._table.selected_rows]
        if not keys:
            self._marked = None
            self._refresh()
            return
        current, selection = self._table.currentIndex().row(), self._workspace.selection
        item = next(
            each for each in (*self._keys[current : current + 1], selection.item, keys[0]) if each and each in keys
        )
        self._marked = item, frozenset(keys) - {item}
        self._workspace.select(item, frozenset(keys))

    def _choose(self, **changes: Any) -> None:
        self._options, self._rows = replace(self._options, **changes), {}
        self._refresh()
        selection = self._workspace.selection
        if selection.item and selection.also:  # a command must not reach rules that are out of sight
            shown = [each for each in (selection.item, *selection.also) if each in self._rows] or [selection.item]
            self._workspace.select(shown[0], frozenset(shown))

    def _show_all(self) -> None:
        self._options = _ListOptions()
        self.filter.clear()
        self._refresh()

    def _show_selected(self) -> None:
        if self._workspace.selection.item not in self._rows or self._options.words:
            self._show_all()

    def _sort_by(self, number: int) -> None:
        chosen = _COLUMNS[number] if _COLUMNS[number].sort_key else _PRIORITY
        self._choose(column=chosen, is_reversed=chosen is self._options.column and not self._options.is_reversed)

    def _offer_options(self) -> None:
        self._menu.clear()
        for kind in _KINDS:
            add_menu_item(self._menu, kind, partial(self._choose, kind=kind), kind == self._options.kind)
        self._menu.addSeparator()
        for number, each in enumerate(_COLUMNS):
            if each.sort_key or each is _PRIORITY:
                sort = partial(self._sort_by, number)
                add_menu_item(self._menu, f"Sort by “{each.title}”", sort, each is self._options.column)
        self._menu.popup(self.filter.mapToGlobal(self.filter.rect().bottomLeft()))

    def _take_first_match(self) -> None:
        self._read_on(None)
        if self._keys:
            self._workspace.select(self._keys[0])
            self._table.setFocus()

    def _edit_cell(self, index: QModelIndex) -> None:
        if _COLUMNS[index.column()] is not _OUTCOME:
            self._workspace.reveal(_COLUMNS[index.column()].editor)
