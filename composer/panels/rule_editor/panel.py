"""Puts the editors of one rule together."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QSplitter, QTableView, QWidget

from composer.panels.rule_editor.clauses import ClauseEditor, SlotsEditor
from composer.panels.rule_editor.properties import Properties
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import STRETCH, ElidedLabel, Hint, Message, boxed, column, named
from composer.widgets.splitters import sizes_for_editor
from engine.model.diagnostics import Part
from engine.model.documents import RuleSet
from engine.model.syntax import Span
from engine.model.words import listing

if TYPE_CHECKING:
    from composer.panels.rule_editor.table_editor import TableEditor

_LIST_LINES = 8  # of the rule list, above a table

_PARTS: tuple[Part, ...] = ("if", "then", "else")


class LazyTableEditor(QWidget):
    """Takes no room unless a table is selected. The editor is built when one first is."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._editor: TableEditor | None = None
        self._layout = column()
        self.setLayout(self._layout)
        context.on_reveal(Spot.CELL, self.focus)
        context.follow(self._refresh)

    def focus(self, cell: tuple[int, int] | None = None) -> None:
        if self._editor and self._context.grid.table:
            self._editor.focus(cell)

    def _refresh(self) -> None:
        table = self._context.grid.table
        if table and self._editor is None:
            from composer.panels.rule_editor.table_editor import TableEditor

            self._editor = TableEditor(self._context)
            self._layout.addWidget(self._editor)
        self.setVisible(table is not None)
        if table and self._editor:
            self._editor.show_table(table)


def make_room_for_tables(context: Context, editing: QSplitter) -> None:
    """`editing` has the rule list above the editor. Rules and tables each keep their own division of it."""
    other_sizes: list[int] = []
    shows_table = False

    def follow() -> None:
        nonlocal other_sizes, shows_table
        if shows_table != (context.grid.table is not None):
            shows_table, sizes = not shows_table, editing.sizes()
            editing.setSizes(other_sizes or sizes_for_editor(editing, _LIST_LINES))
            other_sizes = sizes if all(sizes) else []
            if isinstance(rules := editing.widget(0).findChild(QTableView), QTableView):
                rules.scrollTo(rules.currentIndex())

    context.workspace.changed.connect(follow)
    hide_beside_enlarged_table(context, editing.widget(0))


def hide_beside_enlarged_table(context: Context, *panels: QWidget) -> None:
    def follow() -> None:
        for each in panels:
            each.setVisible(not context.grid.is_enlarged)

    context.grid.resized.connect(follow)


class ReadingNote(Message):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace = context.workspace
        named(self, "In the vocabulary's words")
        self._workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        item, shared = self._workspace.item, self._workspace.ruleset.shared
        is_worded = item is not None and any(each.definitions for each in shared)
        self.say(f"Reads as: {self._workspace.reading(item)}" if item and is_worded else "", "plain-box")


class RuleEditorPanel(QScrollArea):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._checks, self._player = context.workspace, context.checks, context.player
        self._linked: tuple[object, object] = None, None
        self._properties = Properties(context)
        self._outcome = named(Message(), "Outcome")
        self._slots = SlotsEditor(context)
        self._clauses = {part: ClauseEditor(context, part) for part in _PARTS}
        self._grid, self._table = context.grid, LazyTableEditor(context)
        self._wakes = named(ElidedLabel(look="muted"), "Wakes")
        self._woken_by = named(ElidedLabel(look="muted"), "Woken by")
        self._links = boxed(column(self._wakes, self._woken_by, STRETCH, margins=(4, 0, 0, 0), spacing=2))
        parts = (
            self._properties,
            self._outcome,
            ReadingNote(context),
            self._slots,
            *self._clauses.values(),
            self._table,
            self._links,
        )
        self._form = boxed(column(*parts, margins=(14, 8, 16, 6), spacing=6, grow=[self._table, self._links]))
        self._hint = Hint("The If, Then and Else of the selected rule are edited here.")
        self.setWidget(boxed(column(self._hint, self._form), "clear"))
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(self._properties.minimumSizeHint().width())
        context.on_reveal(Spot.CLAUSE, self._focus)
        context.on_reveal(Spot.SLOTS, self._slots.focus)
        context.follow(self._refresh)

    def _focus(self, place: tuple[Part, Span | None] = ("if", None)) -> None:
        if self._grid.table:
            self._table.focus()
            return
        editor = self._clauses[place[0]]
        editor.focus(place[1])
        self.ensureWidgetVisible(editor, 0, 8)

    def _refresh(self) -> None:
        self._form.setVisible(self._workspace.item is not None)
        self._hint.setVisible(self._workspace.item is None)
        self._properties.refresh()
        self._slots.refresh()
        for each in self._clauses.values():
            each.hide() if self._grid.table else each.refresh()
        self._links.setVisible(self._grid.table is None)
        self._outcome.say(*self._outcome_words())
        self._show_links()

    def _outcome_words(self) -> tuple[str, str]:
        key, player = self._workspace.selection.item, self._player
        if key and key[0] == "condition" and player.verdicts:
            verdict = player.verdicts[key[1]]
            if isinstance(verdict, bool):
                return ("✓ True for these facts.", "good-box") if verdict else ("– False for these facts.", "plain-box")
            return f"✕ {verdict.message}", "error-box"
        if (error := player.error_in(player.position)) and key == ("rule", player.steps[-1].rule):
            where = f" It struck at {error.place.excerpt}" if error.place.excerpt else ""
            facts = f", for {listing(error.place.facts)}" if error.place.facts else ""
            return f"✕ Step {player.position:,}{facts}: {error.message}{where}", "error-box"
        return "", ""

    def _show_links(self) -> None:
        key, checked = self._workspace.selection.item, self._checks.fresh
        if self._linked == (key, checked):
            return
        if checked and key and key[0] == "rule":
            self._wakes.say(f"Wakes: {_names(checked.ruleset, checked.wakes(key[1]))}")
            self._woken_by.say(f"Woken by: {_names(checked.ruleset, checked.woken_by(key[1]))}")
        elif not (self._checks.checked and self._linked[0] == key):
            self._wakes.say("")
            self._woken_by.say("")
        self._linked = key, checked


def _names(ruleset: RuleSet, links: dict[int, tuple[str, ...]]) -> str:
    names = [f"{ruleset.rules[index].name} (through {', '.join(members)})" for index, members in links.items()]
    return listing(names) or "no rule"
