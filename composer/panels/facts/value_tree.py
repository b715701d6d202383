"""Test facts as a tree of values, each with an editor that suits its type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit, QStyleOptionViewItem, QWidget

from composer.panels.facts.nodes import FactNode, FactPath, blank_value, with_value
from composer.state.background import soon
from composer.state.context import Context
from composer.state.fact_sets import blank_set, fact_label
from composer.widgets.controls import Label, action_button, is_enter, named, offer_in_context_menu
from composer.widgets.date_box import DateBox
from composer.widgets.item_views import Cell, Index, Row, RowDelegate, Tree
from composer.widgets.layouts import STRETCH, column, row
from composer.widgets.prompts import ask_name, cancellable
from composer.wording import type_words
from engine.debugging.words import value_words
from engine.facts.access import ABSENT
from engine.facts.json_writing import json_text
from engine.model.types import DATETIME, EnumType, ListType, MapType

_MOST_OPEN = 100


class _ValueDelegate(RowDelegate):
    """Writes only what the user changed: opening an editor and leaving it must not touch the facts."""

    def __init__(self, tree: _ValueTree) -> None:
        super().__init__(tree)
        self._tree = tree
        self._editor: QWidget | None = None
        self._chosen: str | None = None

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        slot: FactNode = self._tree.rows.row_at(index).subject
        self._chosen = None
        self._editor = self._choice_box(parent, slot) if _has_few_values(slot) else _text_box(parent, slot)
        if isinstance(self._editor, QLineEdit):
            self._editor.textEdited.connect(lambda text: self._tree.value_typed.emit(slot.path, slot.parsed(text)))
        if isinstance(self._editor, DateBox):
            self._editor.picked.connect(self.finish)
        return named(self._editor, f"Value of {slot.title}")

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        """An editor is filled when it is made. Filling it again after each check would wipe what was typed."""

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: Index) -> None:
        editor.setGeometry(self._tree.visualRect(index))

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        slot: FactNode = self._tree.rows.row_at(index).subject
        if isinstance(editor, QLineEdit) and editor.isModified():
            editor.setModified(False)
            self._tree.value_set.emit(slot.path, slot.parsed(editor.text()))
        elif self._chosen is not None:
            chosen, self._chosen = self._chosen, None
            self._tree.value_set.emit(slot.path, slot.choices[chosen])

    def destroyEditor(self, editor: QWidget, index: Index) -> None:
        if editor is self._editor:
            self._editor = None
            self._tree.typing_ended.emit()
        super().destroyEditor(editor, index)

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        """Qt would commit a moment after Enter, when a quick F5 has already closed the editor."""
        if event.type() == QEvent.Type.KeyPress and is_enter(event):
            self.finish()
            return True
        return super().eventFilter(editor, event)

    def finish(self) -> None:
        if editor := self._editor:
            self.commitData.emit(editor)
            self.closeEditor.emit(editor, RowDelegate.EndEditHint.NoHint)

    def _choice_box(self, parent: QWidget, slot: FactNode) -> QComboBox:
        box = QComboBox(parent)
        box.addItems(list(slot.choices))
        box.setCurrentIndex(box.findText(_shown_words(slot)))
        box.textActivated.connect(self._choose)
        soon(box, box.showPopup)
        return box

    def _choose(self, text: str) -> None:
        self._chosen = text
        self.finish()


class _ValueTree(Tree):
    value_set = Signal(object, object)  # a path, and its new value
    value_typed = Signal(object, object)  # the same, while it is still in its box
    typing_ended = Signal()
    document_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__("Test facts", columns=2)
        self._delegate = _ValueDelegate(self)
        self.setItemDelegate(self._delegate)
        self.setEditTriggers(Tree.EditTrigger.NoEditTriggers)
        self.clicked.connect(self._edit_value)
        self.entered_by_key.connect(lambda index: self._edit_value(index.siblingAtColumn(1)))

    def show_facts(self, slots: list[FactNode]) -> None:
        self.rows.show(_rows_of(slots))

    def commit(self) -> None:
        self._delegate.finish()

    def _edit_value(self, index: Index) -> None:
        row = self.rows.row_at(index)
        if row.subject.is_document and index.column():
            self.document_chosen.emit(row.subject.path)
        elif row.is_editable and self.state() != Tree.State.EditingState:
            value = index.sibling(index.row(), 1)
            self.setCurrentIndex(value)
            self.edit(value)


def _has_few_values(slot: FactNode) -> bool:
    """An enum that was worked out from the rules has more values than they name."""
    return bool(slot.choices) and not (isinstance(slot.type, EnumType) and slot.type.is_open)


def _text_box(parent: QWidget, slot: FactNode) -> QLineEdit:
    box = DateBox(parent) if slot.type is DATETIME else QLineEdit(parent)
    box.setMaxLength(max(box.maxLength(), 2 * len(slot.editable_text)))
    box.setText(slot.editable_text)
    box.setPlaceholderText(type_words(slot.declared))
    if slot.choices:
        box.setCompleter(QCompleter(list(slot.choices), box))
    return box


def _rows(parent: FactNode) -> list[Row]:
    return _rows_of(parent.children())


def _rows_of(slots: Sequence[FactNode]) -> list[Row]:
    """Each open row is made again after every edit of the rules, so a long list has only its first items open."""
    return [_row(each, may_open=number < _MOST_OPEN) for number, each in enumerate(slots)]


def _row(slot: FactNode, *, may_open: bool) -> Row:
    fault = slot.fault
    name, value = Cell(slot.title, is_bold=bool(slot.label) and slot.value != []), _value_cell(slot, fault)
    is_editable = not slot.is_container and not slot.is_document
    is_wide = bool(slot.label) and not is_editable
    if is_wide:
        note, tone = (value.note, value.note_tone) if fault else (value.text, value.tone)
        name, value = replace(name, note=note, note_tone=tone, keeps_end=True), Cell()
    return Row(
        (name, value),
        key=slot.key,
        subject=slot,
        fill="error_fill" if fault else "",
        tip=fault or f"{slot.title}: {type_words(slot.declared)}",
        children=partial(_rows, slot) if slot.has_children else None,
        starts_open=may_open and slot.starts_open,
        is_editable=is_editable,
        is_wide=is_wide,
    )


def _value_cell(slot: FactNode, fault: str) -> Cell:
    if fault:
        return Cell(slot.words, is_code=True, note=f"✕ {fault}", note_tone="error")
    if slot.is_document:
        return Cell(slot.words, "accent")
    tone = "muted" if slot.value is ABSENT or slot.is_container else "text"
    is_default = slot.value is ABSENT and slot.default is not ABSENT
    return Cell(_shown_words(slot), tone, is_code=True, note="default" if is_default else "")


def _shown_words(slot: FactNode) -> str:
    return value_words(slot.default, is_name=slot.is_name) if slot.value is ABSENT else slot.words


class ValuesEditor(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._sets, self._checks = context.fact_sets, context.checks
        self._facts: dict[str, Any] = {}
        self.tree = _ValueTree()
        self.tree.value_set.connect(self._set)
        self.tree.value_typed.connect(self._note_typing)
        self.tree.typing_ended.connect(partial(self._sets.note_typing, None))
        self.tree.on_current_changed(self._follow_cursor)
        tools = self._add, self._remove, self._null = [QAction(each, self) for each in ("Add", "Remove", "Set to null")]
        self._add.triggered.connect(lambda: self._add_value())
        self._remove.triggered.connect(lambda: self._set_current(ABSENT))
        self._null.triggered.connect(lambda: self._set_current(None))
        offer_in_context_menu(self.tree, tools)
        self._advice = Label(look="muted")
        self._advice.setMinimumWidth(1)
        buttons = row(*map(action_button, tools), STRETCH, margins=(10, 0, 8, 4))
        self.setLayout(column(self.tree, row(self._advice, margins=(14, 2, 8, 0)), buttons, spacing=0))
        self.setFocusProxy(self.tree)
        context.workspace.committing.connect(self.tree.commit)

    def show_facts(self, facts: dict[str, Any], slots: list[FactNode]) -> None:
        self._facts = facts
        self.tree.show_facts(slots)
        is_memory = bool(slots and slots[0].label)
        self._advice.setText("Select a fact to add another like it." if is_memory else "Click a value to change it.")
        self._follow_cursor()

    def _follow_cursor(self) -> None:
        slot: FactNode | None = self.tree.current_subject
        self._add.setEnabled(bool(slot and (slot.label or _can_grow(slot))))
        self._remove.setEnabled(bool(slot and slot.value is not ABSENT and not (slot.label and len(slot.path) == 1)))
        self._null.setEnabled(bool(slot and slot.accepts_null and slot.value is not None))

    def _set(self, path: FactPath, value: Any) -> None:
        text = json_text(with_value(self._facts, path, value), indent=2)
        if text != json_text(self._facts, indent=2):
            self._sets.write(text)

    def _note_typing(self, path: FactPath, value: Any) -> None:
        self._sets.note_typing(partial(json_text, with_value(self._facts, path, value), indent=2))

    def _set_current(self, value: Any) -> None:
        self.tree.commit()
        self._set(self.tree.current_subject.path, value)

    @cancellable
    def _add_value(self) -> None:
        self.tree.commit()
        slot: FactNode = self.tree.current_subject
        type_, path, keys = slot.type, slot.path, self.tree.keys_to(self.tree.currentIndex())
        if slot.label:
            self._add_fact(str(path[0]), slot)
            return
        if isinstance(type_, ListType):
            items = slot.value if isinstance(slot.value, list) else []
            self._set(path, [*items, blank_value(type_.item)])
            keys.append(len(items))
        elif isinstance(type_, MapType):
            entries = slot.value if isinstance(slot.value, dict) else {}
            key = ask_name(self, "New entry", "key", entries)
            self._set(path, entries | {key: blank_value(type_.value)})
            keys.append(key)
        else:
            self._set(path, blank_value(type_))
        self.tree.expand(self.tree.open_to(keys))

    def _add_fact(self, name: str, like: FactNode) -> None:
        blanks = blank_set(self._checks.checked) if self._checks.checked else {}
        facts = self._facts.get(name, [])
        type_ = like.type.item if isinstance(like.type, ListType) else like.type
        self._set((name,), [*facts, blanks[name] if name in blanks else blank_value(type_)])
        self.tree.setCurrentIndex(self.tree.open_to([fact_label((name, len(facts)))]))


def _can_grow(slot: FactNode) -> bool:
    """A list or a map takes another entry, and a fact that is missing can be filled in."""
    return slot.is_container and (isinstance(slot.type, ListType | MapType) or not isinstance(slot.value, list | dict))
