"""Edits the chosen test facts, as values or as JSON."""

from __future__ import annotations

from typing import Any

from pygments.lexers.data import JsonLexer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QStackedWidget, QWidget

from composer.panels.facts.slots import FactPath, Slot, blank_value, with_value
from composer.panels.facts.value_tree import ValueTree
from composer.state.context import Context
from composer.widgets.code_editor import CodeEditor
from composer.widgets.parts import (
    STRETCH,
    Hint,
    Label,
    Message,
    action_button,
    boxed,
    column,
    heading,
    named,
    offer_in_context_menu,
    row,
    tab_bar,
)
from composer.widgets.prompts import ask_name, cancellable
from engine.debugging.timeline import ABSENT
from engine.facts.json_text import json_text, parse_facts
from engine.model import types
from engine.model.errors import CheckError, FileError
from engine.model.syntax import Span
from engine.model.types import ListType, MapType


class FactsEditor(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._sets, self._checks, self._player = context.fact_sets, context.checks, context.player
        self._shown: tuple[object, object] = None, None
        self._facts: dict[str, Any] = {}
        self._syntax_fault = ""
        self._tree = ValueTree()
        self._tree.value_set.connect(self._set)
        self._tree.on_current_changed(self._follow_cursor)
        self._add, self._remove, self._null = (
            QAction("Add", self),
            QAction("Remove", self),
            QAction("Set to null", self),
        )
        self._add.triggered.connect(lambda: self._add_value())
        self._remove.triggered.connect(lambda: self._set_current(ABSENT))
        self._null.triggered.connect(lambda: self._set_current(None))
        tools = (self._add, self._remove, self._null)
        offer_in_context_menu(self._tree, tools)
        load = context.actions["load_facts"]
        self._hint = Hint("The values to try the rules on go here, once a rule uses some.", action_button(load))
        buttons = row(*map(action_button, tools), STRETCH, margins=(10, 0, 8, 4))
        advice = row(Label("Click a value to change it.", "muted"), margins=(14, 2, 8, 0))
        self._values = boxed(column(self._tree, advice, buttons, spacing=0))
        self._json = CodeEditor("Test facts as JSON", JsonLexer())
        self._json.edited.connect(self._sets.write)
        self._message = named(Message(), "Problem in the test facts")
        self._pages = QStackedWidget()
        self._pages.addWidget(boxed(column(self._hint, self._values)))
        self._pages.addWidget(boxed(column(self._json, margins=(8, 2, 8, 8))))
        self._tabs = tab_bar("View of the test facts", "Values", "JSON")
        self._tabs.currentChanged.connect(self._pages.setCurrentIndex)
        message = column(self._message, margins=(8, 2, 8, 2))
        self.setLayout(column(heading("TEST FACTS", self._tabs), self._pages, message, spacing=0))
        context.workspace.committing.connect(self._tree.commit)
        context.follow(self._refresh)

    def focus(self) -> None:
        if self._syntax_fault:
            self._tabs.setCurrentIndex(1)
        (self._json if self._tabs.currentIndex() else self._tree).setFocus()

    def _refresh(self) -> None:
        checked = self._checks.checked
        if self._shown != (self._sets.stored, checked):
            self._shown = self._sets.stored, checked
            self._show(self._sets.current.given)
        self._follow_cursor()

    def _show(self, text: str) -> None:
        self._json.show_text(text)
        try:
            self._facts, self._syntax_fault = parse_facts(text), ""
            self._json.underline([])
        except FileError as error:
            self._facts, self._syntax_fault = {}, f"JSON, line {error.place.line or 1}: {error.message}"
            self._json.underline([(_span_at(text, error.place.line or 1, error.place.column or 1), "error")])
        checked = self._checks.checked
        root = checked.root if checked and not self._syntax_fault else types.UNKNOWN
        self._tree.show_facts(Slot((), self._facts if checked else {}, root))
        is_empty = bool(checked) and not self._syntax_fault and not self._tree.rows.rowCount()
        self._hint.setVisible(is_empty)
        self._values.setVisible(not is_empty)

    def _follow_cursor(self) -> None:
        slot: Slot | None = self._tree.current_subject
        self._add.setEnabled(bool(slot and slot.is_container and _can_grow(slot)))
        self._remove.setEnabled(bool(slot and slot.value is not ABSENT))
        self._null.setEnabled(bool(slot and slot.accepts_null and slot.value is not None))
        refusal = self._player.refusal
        refused = refusal.message if refusal and not isinstance(refusal, CheckError) else ""
        fault = self._syntax_fault or (slot and slot.fault and f"{slot.title}: {slot.fault}") or refused
        self._message.say(fault and f"✕ {fault}", "error-box")

    def _set(self, path: FactPath, value: Any) -> None:
        text = json_text(with_value(self._facts, path, value), indent=2)
        if text != json_text(self._facts, indent=2):
            self._sets.write(text)

    def _set_current(self, value: Any) -> None:
        self._tree.commit()
        self._set(self._tree.current_subject.path, value)

    @cancellable
    def _add_value(self) -> None:
        slot: Slot = self._tree.current_subject
        type_, path = slot.type, slot.path
        if isinstance(type_, ListType):
            items = slot.value if isinstance(slot.value, list) else []
            self._set(path, [*items, blank_value(type_.item)])
            path = (*path, len(items))
        elif isinstance(type_, MapType):
            entries = slot.value if isinstance(slot.value, dict) else {}
            key = ask_name(self, "New entry", "key", entries)
            self._set(path, entries | {key: blank_value(type_.value)})
            path = (*path, key)
        else:
            self._set(path, blank_value(type_))
        self._tree.expand(self._tree.open_to(path))


def _can_grow(slot: Slot) -> bool:
    """A list or a map takes another entry, and a fact that is missing can be filled in."""
    return isinstance(slot.type, ListType | MapType) or not isinstance(slot.value, list | dict)


def _span_at(text: str, line: int, column: int) -> Span:
    start = sum(len(each) + 1 for each in text.split("\n")[: line - 1]) + column - 1
    return start, start + 1
