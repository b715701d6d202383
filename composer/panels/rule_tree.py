"""The tree of rules, tables and named conditions beside the editor."""

from __future__ import annotations

from PySide6.QtCore import Qt

from composer.document.edits import item_at
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets import controls
from composer.widgets.item_views import Cell, Row, Table
from composer.widgets.layouts import column, row
from composer.widgets.panel import Panel
from engine.model.documents import ItemKey, Rule


class RuleTreePanel(Panel):
    """The tree, with its filter box and the button that adds to it."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._keys: list[ItemKey] = []
        self._filter = controls.search_box("Filter rules", "Filter")
        self._filter.textChanged.connect(self._refresh)
        adding = (context.actions[name] for name in ("add_rule", "add_table", "add_condition"))
        self._table = Table("Rules", {"Rule": 0}, padding=10)
        self._table.visited.connect(self._visit)
        self._table.entered_by_key.connect(lambda: self._workspace.reveal(Spot.CLAUSE))
        for name in ("cut_rules", "copy_rules", "paste_rules", "delete"):
            self.addAction(context.actions[name])
            context.actions[name].setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        tools = row(self._filter, controls.menu_button("+ Add", "Add to the rules", adding), margins=(12, 6, 12, 2))
        self.setLayout(column(tools, self._table))
        context.on_reveal(Spot.RULES, lambda: self._table.setFocus())
        context.on_reveal(Spot.FILTER, lambda: self._filter.setFocus())
        context.follow(self._refresh)

    def _refresh(self) -> None:
        ruleset, words, key = self._workspace.ruleset, self._filter.text().casefold(), self._workspace.selection.item
        self._keys = [
            each for each in self._workspace.listed_items() if words in item_at(ruleset, each).name.casefold()
        ]
        self._table.rows.show_items(self._keys, self._row)
        self._table.mark(self._keys.index(key) if key in self._keys else -1)

    def _row(self, key: ItemKey) -> Row:
        item = item_at(self._workspace.ruleset, key)
        if isinstance(item, Rule):
            return Row((Cell("▦ " * bool(item.table) + item.name, note=str(item.priority)),))
        return Row((Cell(item.name, note="condition"),))

    def _visit(self, number: int) -> None:
        self._workspace.select(self._keys[number])
        self._workspace.reveal(Spot.EDITOR)
