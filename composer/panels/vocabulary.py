"""The Definitions tab, which stands in for the rules while a vocabulary is selected."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence

from composer.commands.terms import TermCommands, VocabularyEntry, entries_of
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import Label, action_button, named, offer_in_context_menu, search_box
from composer.widgets.item_views import Cell, Row, Table
from composer.widgets.layouts import STRETCH, column, row
from composer.widgets.panel import Panel, with_own_keys
from composer.widgets.prompts import cancellable
from engine.assistance.symbols import Symbol
from engine.model.documents import Definition, Term, ValueSet
from engine.model.words import counted


class VocabularyPanel(Panel):
    """Lists the vocabulary's terms, ranges, sets and definitions, to be edited."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._filter = search_box("Filter definitions", "Filter")
        self._commands = TermCommands(context, self)
        self._shown: list[VocabularyEntry] = []
        self._summary = named(Label(look="muted", wraps=True), "About the vocabulary")
        self._table = Table("Definitions", {"Wording": 0.5, "Kind": 0.2, "Means": 0}, has_header=True)
        self._on_entry = [self._action("Edit…", self._commands.edit), self._action("Delete", self._commands.delete)]
        self._on_entry[1].setShortcut(QKeySequence("Del"))
        self._rename = self._action("Rename everywhere…", self._rename_everywhere)
        self._table.entered_by_key.connect(self._on_entry[0].trigger)
        self._table.doubleClicked.connect(self._on_entry[0].trigger)
        self._table.visited.connect(self._enable)
        offer_in_context_menu(self._table, (*self._on_entry, self._rename))
        with_own_keys(self._table, rename=self._rename.trigger, rename_symbol=self._rename.trigger)
        self._add = action_button(context.actions["add_term"], text="+ Term")
        tools = row(
            self._filter,
            self._add,
            action_button(context.actions["add_values"], text="+ Range or set"),
            *(action_button(each, text=each.text()) for each in self._on_entry),
            STRETCH,
        )
        describe = action_button(context.actions["describe_vocabulary"], text="Name and version…")
        about = row(self._summary, column(describe, STRETCH), grow=[self._summary])
        self.setLayout(column(column(about, tools, margins=(16, 10, 12, 0)), self._table, grow=[self._table]))
        self._filter.textChanged.connect(self._refresh)
        context.on_reveal(Spot.RULES, lambda: self._table.setFocus() if self._workspace.vocabulary else None)
        context.on_reveal(Spot.FILTER, lambda: self._filter.setFocus() if self._workspace.vocabulary else None)
        context.on_reveal(Spot.TERM, cancellable(self._commands.show))
        self._workspace.changed.connect(self._refresh)

    def _action(self, text: str, command: Callable[[VocabularyEntry], None]) -> QAction:
        action = QAction(text, self)
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(lambda: cancellable(command)(self._shown[self._table.currentIndex().row()]))
        return action

    def _rename_everywhere(self, entry: VocabularyEntry) -> None:
        if isinstance(entry, Definition):  # rules link to it by its id, and so follow by themselves
            self._commands.edit(entry)
        else:
            self._workspace.reveal(Spot.RENAME, Symbol("term" if isinstance(entry, Term) else "type", entry.name))

    def _enable(self) -> None:
        for each in (*self._on_entry, self._rename):
            each.setEnabled(self._table.selectionModel().hasSelection() and not self._workspace.document.is_read_only)

    def _refresh(self) -> None:
        vocabulary = self._workspace.vocabulary
        if vocabulary is None:
            return
        words, entries = self._filter.text().casefold().split(), entries_of(vocabulary)
        self._shown = shown = [each for each in entries if _matches(each, words)]
        first_step = "A term gives rules your own words, such as “the order is large”. Add the first with + Term."
        self._table.empty_text = "No term matches the filter." if words else first_step
        self._table.rows.show_items(shown, self._row)
        self._add.setText("+ Constant" if self._commands.holds_definitions else "+ Term")
        self._enable()
        sentences = (
            "" if self._workspace.document.content.rulesets else "This file holds no rules, only vocabulary.",
            f"{counted(len(entries), 'definition')}.",
            "A ruleset can use them once you tick this vocabulary under Terms ▸ Choose vocabularies.",
        )
        self._summary.setText(f"{' '.join(sentences).strip()}\n{vocabulary.description}".strip())

    def _row(self, entry: VocabularyEntry) -> Row:
        if isinstance(entry, Term):
            kind, meaning = "action" if entry.is_action else "term", self._workspace.reading(entry)
        else:
            kind, meaning = ("range or set", entry.test) if isinstance(entry, ValueSet) else _meaning(entry)
        wording = _wording(entry)
        tip = "\n".join(filter(None, dict.fromkeys((entry.name, wording, entry.description, meaning))))
        return Row((Cell(wording), Cell(kind, "muted"), Cell(meaning, "muted")), tip=tip)


def _wording(entry: VocabularyEntry) -> str:
    return (isinstance(entry, Definition) and entry.reads) or entry.name


def _matches(entry: VocabularyEntry, words: list[str]) -> bool:
    return all(word in f"{entry.name} {_wording(entry)}".casefold() for word in words)


def _meaning(definition: Definition) -> tuple[str, str]:
    if definition.constant is not None:
        return "constant", definition.constant
    if definition.table:
        kind, owner = "column", definition.table
    elif definition.selector:
        kind, owner = "XML", definition.document
    else:
        kind, owner = ".NET", definition.clr.partition(",")[0].rpartition(".")[2]
    return kind, " · ".join(filter(None, (owner, definition.member)))
