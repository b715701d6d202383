"""What the tree of rules and the overview have in common: the filter, the selection, the commands and their menu.

A row is made only when it is in view, so an edit costs the same however many rules there are.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import count, islice
from typing import Any, NamedTuple

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu, QWidget

from composer.document.edits import Editable, item_at
from composer.editors.rule_table import RuleTable
from composer.editors.run_outcomes import condition_outcome, rule_outcome
from composer.state.context import Context
from composer.widgets import controls
from composer.widgets.controls import action_button, add_menu_item, button, named
from composer.widgets.date_box import ask_date
from composer.widgets.item_views import Cell, Row
from composer.widgets.layouts import STRETCH, ancestor, boxed, column, row
from composer.widgets.panel import Hint, Panel
from composer.widgets.prompts import cancellable
from composer.wording import rule_title
from engine.language.ordering import name_order
from engine.language.periods import is_dated, is_in_effect, period_words
from engine.model.documents import ItemKey, Rule
from engine.model.outline import OutlineEntry
from engine.model.words import day_words, table_summary

_Texts = dict[int, tuple[Editable, str]]  # by identity; holding the item keeps its id from being reused

_EVERYTHING = "All rules"

_READ_AT_ONCE = 200  # rules, between two events
_BULK = ("move_to_folder", "set_period", "new_period", "set_priority", "shift_priority", "switch", "switch_once")
_LOCAL = ("cut_rules", "copy_rules", "paste_rules", "delete")  # elsewhere their keys belong to what has the focus
_MENU = (
    ("add_rule", "add_formula", "add_table", "add_folder"),
    ("rename", "duplicate", *_BULK, "move_up", "move_down", "order_by_dependencies"),
    ("why_not", "break_on_rule"),
    _LOCAL,
)


class ListedItem(NamedTuple):
    """A rule or a named condition in a list, and what a row can say of it."""

    context: Context
    key: ItemKey
    item: Editable

    @property
    def title(self) -> str:
        return rule_title(self.item) if isinstance(self.item, Rule) else self.item.name

    @property
    def folder(self) -> str:
        return self.item.folder if isinstance(self.item, Rule) else ""

    @property
    def period(self) -> str:
        """Its effective dates in words, if it has any."""
        return period_words(self.item.effective) if isinstance(self.item, Rule) and is_dated(self.item) else ""

    @property
    def tone(self) -> str:
        return "muted" if isinstance(self.item, Rule) and not self.item.active else "text"

    @property
    def has_errors(self) -> bool:
        return any(each.severity == "error" for each in self.context.checks.about(self.item))

    @property
    def reading(self) -> str:
        if isinstance(self.item, Rule) and (table := self.item.table):
            return table_summary(table)
        return self.context.workspace.reading(self.item)

    @property
    def outcome(self) -> Cell:
        player, at = self.context.player, self.key[1]
        return rule_outcome(player, at, self.item) if isinstance(self.item, Rule) else condition_outcome(player, at)

    @property
    def tie(self) -> tuple[str, str]:
        """The rule's place among others of its priority, such as `2nd`, and a sentence that explains it."""
        if not isinstance(self.item, Rule):
            return "", ""
        workspace = self.context.workspace
        rules, listed, is_by_place = workspace.ruleset.rules, workspace.listed_items(), workspace.is_inference

        def rank(key: ItemKey) -> tuple[Any, int]:
            return 0 if is_by_place else name_order(rules[key[1]].name), key[1]

        first, end = (
            search(listed, -self.item.priority, hi=len(rules), key=lambda key: -rules[key[1]].priority)
            for search in (bisect_left, bisect_right)
        )
        if end - first == 1:
            return "", ""
        place = _ordinal(bisect_right(listed, rank(self.key), first, end, key=rank) - first)
        order = "place in the file" if is_by_place else "name"
        return place, f"{end - first:,} rules have this priority. They go by {order}, so this is the {place}."


def _ordinal(number: int) -> str:
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{ending}"


_KINDS: dict[str, Callable[[ListedItem], object]] = {
    _EVERYTHING: lambda entry: True,
    "Switched on": lambda entry: isinstance(entry.item, Rule) and entry.item.active,
    "Switched off": lambda entry: isinstance(entry.item, Rule) and not entry.item.active,
    "With problems": lambda entry: entry.context.checks.about(entry.item),
}


class ListOrder(NamedTuple):
    """An order in which to list rules."""

    title: str
    key: Callable[[ListedItem], Any] | None = None  # left out, it is the firing order


FIRING_ORDER = ListOrder("Priority")


@dataclass(frozen=True, slots=True)
class _ListOptions:
    """Which rules a list shows, and in which order. None of it changes the ruleset."""

    words: tuple[str, ...] = ()
    kind: str = _EVERYTHING
    order: ListOrder = FIRING_ORDER
    is_reversed: bool = False
    day: datetime | None = None  # on which they must be in effect

    @property
    def is_plain(self) -> bool:
        return self == _ListOptions()

    @property
    def summary(self) -> str:
        kind = "" if self.kind == _EVERYTHING else f", {self.kind.lower()}"
        kind += f", in effect on {day_words(self.day)}" if self.day else ""
        is_sorted = self.order is not FIRING_ORDER or self.is_reversed
        return kind + f", by “{self.order.title}”{' in reverse' * self.is_reversed}, not in firing order" * is_sorted

    def keys(self, entries: Iterable[ListedItem], kept: Container[object], texts: _Texts) -> list[ItemKey]:
        """The items to show. Those `kept` stay even if they do not pass. Fills `texts`, to speed up the next call."""
        shown = [
            each for each in entries if each.key in kept or (self._is_of_kind(each) and self._has_words(each, texts))
        ]
        if self.order.key:
            shown.sort(key=self.order.key)
        return [each.key for each in (reversed(shown) if self.is_reversed else shown)]

    def _is_of_kind(self, entry: ListedItem) -> bool:
        is_out = self.day is not None and isinstance(entry.item, Rule) and not is_in_effect(entry.item, self.day)
        return bool(_KINDS[self.kind](entry)) and not is_out

    def _has_words(self, entry: ListedItem, texts: _Texts) -> bool:
        return not self.words or all(map(_searched_text(entry, texts).__contains__, self.words))


def _searched_text(entry: ListedItem, texts: _Texts) -> str:
    item = entry.item
    if id(item) in texts:
        return texts[id(item)][1]
    parts = [item.name, entry.folder, entry.reading, *map(entry.context.workspace.clause_text, item.clauses.values())]
    if isinstance(item, Rule):
        parts += [item.description, *map(str, item.table.columns if item.table else ())]
    return texts.setdefault(id(item), (item, " ".join(parts).casefold()))[1]


class RuleListing(Panel):
    """A table of rules between its filter box and the strip that says what is filtered or selected."""

    def __init__(self, context: Context, table: RuleTable, *tools: QWidget, noun: str, filter_name: str) -> None:
        super().__init__(context)
        self._table = table
        self._options = _ListOptions()
        self._listed: list[ItemKey] = []  # everything, in firing order
        self._passing: list[ItemKey] = []  # what the options leave of that
        self._passes: Container[ItemKey | None] = ()  # the same, while there are options
        self._entries: Sequence[OutlineEntry] = []  # one for each row
        self._rows: dict[OutlineEntry | None, int] = {}
        self._texts: _Texts = {}
        self._place: object = None
        self._basis: object = None
        self._item: ItemKey | None = None  # the selected one, as last seen
        self._marked: object = None
        self._unread: Iterator[ListedItem] = iter(())
        self._reading = QTimer(self)
        self._reading.timeout.connect(self._read_on)
        self._filter = controls.search_box(filter_name, "Filter")
        self._filter.textChanged.connect(self._start_filtering)
        self._filter.returnPressed.connect(self._take_first_match)
        more = self._filter.addAction(QIcon("icons:chevron.svg"), QLineEdit.ActionPosition.TrailingPosition)
        more.setText("Show and sort")
        more.triggered.connect(self._offer_options)
        self._menu = named(QMenu(self), "Show and sort")
        table.picked.connect(self._take_selection)
        self._hint = Hint(
            "Rules, formulas, tables and named conditions are listed here.",
            boxed(
                column(
                    row(action_button(context.actions["add_rule"], "primary", "Add the first rule"), STRETCH),
                    row(action_button(context.actions["add_formula"], text="Add a formula"), STRETCH),
                    spacing=8,
                )
            ),
        )
        self._hint.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        # The panel holds the commands, so that rules can be pasted while the list is empty.
        controls.offer_in_context_menu(self, self._menu_actions())
        for name in _LOCAL:
            context.actions[name].setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self._summary = named(controls.ElidedLabel(look="muted"), f"What the {noun} shows")
        self._bulk = controls.menu_button(
            "Change", "Change the selected rules", (context.actions[name] for name in _BULK + _LOCAL)
        )
        self._reset = button("Show all", self._show_all)
        strip = row(self._summary, self._bulk, self._reset, margins=(14, 0, 10, 0), grow=[self._summary])
        self._strip = boxed(strip, "panel")
        top = row(self._filter, *tools, margins=(12, 6, 10, 4), spacing=8)
        self._layout = column(top, self._hint, table, self._strip, spacing=0)
        self.setLayout(self._layout)

    def _arranged(self) -> Sequence[OutlineEntry]:
        """What the rows stand for. It should be the same object for as long as they are the same."""
        return self._passing

    def _row(self, entry: OutlineEntry) -> Row:
        raise NotImplementedError

    def _selected_entries(self) -> Sequence[OutlineEntry | None]:
        """What to show as selected. The first is the current one."""
        raise NotImplementedError

    def _select(self, entries: Sequence[OutlineEntry]) -> None:
        """Makes the rows that the user has picked the selection."""
        keys = [each for each in entries if not isinstance(each, str)]
        folders = frozenset(each for each in entries if isinstance(each, str))
        current = self._table.currentIndex().row()
        wishes = (*self._entries[current : current + 1], self._workspace.selection.item, *keys[:1])
        item = next((each for each in wishes if isinstance(each, tuple) and each in keys), None)
        self._marked = item, frozenset(keys) - {item}, folders
        self._workspace.select(item, frozenset(keys), folders)

    def _refresh(self, *, keeps_selection: bool = True) -> None:
        if self._place != self._checks.subject.place:
            self._place, self._marked, self._options = self._checks.subject.place, None, _ListOptions()
            self._filter.clear()
        self._sift(keeps_selection)
        selection, is_plain, entries = self._workspace.selection, self._options.is_plain, self._arranged()
        selected = selection.item, selection.also, selection.folders
        current = self._selected_entries()[0] if entries is not self._entries else None
        was_at, is_rearranged = self._rows.get(current), entries is not self._entries and entries != self._entries
        self._entries = entries
        if is_rearranged:
            self._rows = dict(zip(entries, count(), strict=False))
        self._table.rows.show_items(entries, self._row)
        if is_rearranged or self._marked != selected:
            rows = [self._rows.get(each, -1) for each in self._selected_entries()]
            scrolls = self._marked != selected or (was_at != rows[0] and self._follows_moves())
            self._marked = selected
            self._table.mark_rows(rows[0], {*rows} - {-1}, scrolls=scrolls)
        self._table.setVisible(bool(entries or self._listed))
        self._hint.setVisible(not (entries or self._listed))
        shown = "" if is_plain else f"{len(self._passing):,} of {len(self._listed):,} shown{self._options.summary}"
        picked = bool(selection.item) + len(selection.also) + len(selection.folders)
        if (is_several := picked > 1) and selection.folders:
            picked = len(self._context.folders.chosen_items)
        self._summary.say(" · ".join(filter(None, (shown, f"{picked:,} selected" * is_several))))
        self._bulk.setVisible(is_several)
        self._reset.setVisible(not is_plain)
        self._strip.setVisible(is_several or not is_plain)

    def _follows_moves(self) -> bool:
        """Whether to scroll after the selected row when it has changed its place."""
        return True

    def _sift(self, keeps_selection: bool) -> None:
        """Applies the options. After an edit that waits for a pause in the typing, as the check does."""
        listed, options, selection = self._workspace.listed_items(), self._options, self._workspace.selection
        is_newly_selected, self._item = selection.item not in (self._item, None), selection.item
        if options.is_plain:
            self._listed = self._passing = listed
            self._basis = None
            if not self._filter.text():
                self._texts = {}
            return
        step = options.order.key and (id(self._player.recording), self._player.position)
        basis, is_shown = (options, id(self._checks.checked), step), selection.item in self._passes
        if listed is self._listed and basis == self._basis and (is_shown or not is_newly_selected):
            return
        # Only a change of options takes the selected rules out of sight. An edit does not, and selecting one shows it.
        kept = {selection.item, *selection.also} if keeps_selection and (is_shown or is_newly_selected) else ()
        self._listed, self._basis = listed, basis
        self._passing = options.keys(map(self._listed_item, listed), kept, self._texts)
        self._passes = set(self._passing)

    def _listed_item(self, key: ItemKey) -> ListedItem:
        return ListedItem(self._context, key, item_at(self._workspace.ruleset, key))

    def _start_filtering(self, text: str) -> None:
        """Makes the readings that the filter searches, those of a long list a few at a time."""
        ruleset, keys = self._workspace.ruleset, self._workspace.listed_items() if text.strip() else ()
        entries = (ListedItem(self._context, key, item_at(ruleset, key)) for key in keys)
        self._unread = (each for each in entries if id(each.item) not in self._texts)
        self._read_on()

    def _read_on(self, most: int | None = _READ_AT_ONCE) -> None:
        if len([_searched_text(each, self._texts) for each in islice(self._unread, most)]) == most:
            self._reading.start()
        else:
            self._reading.stop()
            self._choose(words=tuple(self._filter.text().casefold().split()))

    def _take_selection(self) -> None:
        if entries := [self._entries[each] for each in self._table.selected_rows]:
            self._select(entries)
        else:
            self._marked = None
            self._refresh()

    def _choose(self, **changes: Any) -> None:
        self._options, self._basis = replace(self._options, **changes), None
        self._refresh(keeps_selection=False)
        selection = self._workspace.selection
        if selection.item and not self._options.is_plain:  # a command must not reach rules that are out of sight
            shown = [each for each in (selection.item, *selection.also) if each in self._passes] or [selection.item]
            self._workspace.select(shown[0], frozenset(shown))

    def _show_all(self) -> None:
        self._options = _ListOptions()
        self._filter.clear()
        self._refresh()

    def _offer_options(self) -> None:
        self._menu.clear()
        for kind in _KINDS:
            add_menu_item(self._menu, kind, partial(self._choose, kind=kind), kind == self._options.kind)
        add_menu_item(self._menu, "In effect on a day…", self.choose_day, self._options.day is not None)
        self._menu.addSeparator()
        self._add_options(self._menu)
        self._menu.popup(self._filter.mapToGlobal(self._filter.rect().bottomLeft()))

    @cancellable
    def choose_day(self) -> None:
        day = ask_date(self, "In effect on a day", "Show the rules in effect on", self._options.day or datetime.now())
        self._choose(day=day.replace(hour=0, minute=0, second=0, microsecond=0))

    def _add_options(self, menu: QMenu) -> None:
        """Adds what this list offers beside the kinds of rules to show."""
        raise NotImplementedError

    def _take_first_match(self) -> None:
        self._read_on(None)
        if first := next((each for each in self._entries if not isinstance(each, str)), None):
            self._pick(first)
            self._table.setFocus()

    def _pick(self, entry: OutlineEntry) -> None:
        """Selects that row alone, as a click on it would."""
        self._table.mark_rows(self._rows[entry], [self._rows[entry]], scrolls=True)
        self._select([entry])

    def _take_focus(self) -> None:
        (self._hint if self._table.isHidden() else self._table).setFocus()

    def _focus_filter(self, *, by_default: bool) -> None:
        """Of the two lists, the one that has the focus answers the key that leads to the filter."""
        focused = QApplication.focusWidget()
        owner = focused and ancestor(focused, RuleListing)
        if owner is self or (by_default and owner is None):
            self._filter.setFocus()
            self._filter.selectAll()

    def _menu_actions(self) -> Iterator[QAction]:
        for group in _MENU:
            yield from (self._context.actions[name] for name in group)
            separator = QAction(self)
            separator.setSeparator(True)
            yield separator
