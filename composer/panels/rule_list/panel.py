"""Lists the rules and named conditions that pass the filter."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QWidget

from composer.document.selection import Editable, ItemKey, item_at
from composer.panels.rule_list.outcomes import condition_outcome, rule_outcome
from composer.panels.rule_list.table import NAME, PRIORITY, RuleTable
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.parts import Hint, action_button, column, offer_in_context_menu, search_box
from composer.widgets.rows import Cell, Row
from engine.model.documents import Rule, RuleSet

_MENU = ("duplicate", "rename", "set_priority", "switch", "move_up", "move_down", "delete")


class RuleListPanel(QWidget):
    moved = Signal(int)  # the selected rule is wanted at this place in the firing order

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._checks, self._player = context.workspace, context.checks, context.player
        self._keys: list[ItemKey] = []
        self._place: object = None
        self.filter = search_box("Filter rules", "Filter")
        self.filter.textChanged.connect(self._refresh)
        self.filter.returnPressed.connect(self._take_first_match)
        self._table = RuleTable()
        self._table.empty_text = "No rule matches the filter."
        self._table.visited.connect(lambda number: self._workspace.select(self._keys[number]))
        self._table.entered_by_key.connect(lambda: self._workspace.reveal(Spot.CLAUSE))
        self._table.doubleClicked.connect(self._edit_cell)
        self._table.dropped.connect(self._drop)
        offer_in_context_menu(self._table, (context.actions[name] for name in _MENU))
        # Elsewhere the Delete key belongs to whatever has the focus.
        context.actions["delete"].setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._hint = Hint(
            "The rules are listed here, in the order in which they are tried.",
            action_button(context.actions["add_rule"], "primary", "Add the first rule"),
        )
        self.setLayout(column(self._hint, self._table))
        context.on_reveal(Spot.RULES, self._table.setFocus)
        context.on_reveal(Spot.FILTER, self.filter.setFocus)
        context.on_reveal(Spot.NAME, self.filter.clear)
        context.follow(self._refresh)

    def _refresh(self) -> None:
        ruleset, selected = self._workspace.ruleset, self._workspace.selection.item
        if self._place != self._checks.subject.place:
            self._place = self._checks.subject.place
            self.filter.clear()
        listed = self._workspace.listed_items()
        words = self.filter.text().casefold().split()
        self._keys = [key for key in listed if self._matches(item_at(ruleset, key), words)] if words else listed
        self._table.movable_rows = 0 if words else len(ruleset.rules)
        self._table.rows.show(len(self._keys), partial(self._row, ruleset, self._keys))
        self._table.mark(self._keys.index(selected) if selected in self._keys else -1)
        self._table.setVisible(bool(listed))
        self._hint.setVisible(not listed)

    def _matches(self, item: Editable, words: list[str]) -> bool:
        text = f"{item.name} {self._workspace.reading(item)}".casefold()
        return all(word in text for word in words)

    def _row(self, ruleset: RuleSet, keys: list[ItemKey], number: int) -> Row:
        key = keys[number]
        item = item_at(ruleset, key)
        is_faulty = any(each.severity == "error" for each in self._checks.about(item))
        if isinstance(item, Rule):
            tone, grip = "text" if item.active else "muted", "⠿" if self._table.movable_rows else ""
            priority, outcome = Cell(str(item.priority), tone), rule_outcome(self._player, key[1], item)
        else:
            tone, grip = "text", ""
            priority, outcome = Cell("condition", "muted"), condition_outcome(self._player, key[1])
        is_selected = key == self._workspace.selection.item
        name = Cell(item.name, tone, is_bold=is_selected, note="✕" if is_faulty else "", note_tone="error")
        return Row((Cell(grip, "muted"), priority, name, Cell(self._workspace.reading(item), "muted"), outcome))

    def _take_first_match(self) -> None:
        if self._keys:
            self._workspace.select(self._keys[0])
            self._table.setFocus()

    def _edit_cell(self, index: QModelIndex) -> None:
        self._workspace.reveal({PRIORITY: Spot.PRIORITY, NAME: Spot.NAME}.get(index.column(), Spot.CLAUSE))

    def _drop(self, gap: int) -> None:
        self.moved.emit(gap - (gap > self._table.currentIndex().row()))
