"""Test facts as a tree of values, each with an editor that suits its type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, Signal
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit, QStyleOptionViewItem, QWidget

from composer.panels.facts.slots import Slot
from composer.state.background import soon
from composer.widgets.date_box import DateBox
from composer.widgets.parts import is_enter, named
from composer.widgets.rows import Cell, Index, Row, RowDelegate
from composer.widgets.tree import Tree
from composer.wording import type_words
from engine.debugging.words import value_words
from engine.facts.access import ABSENT
from engine.model.types import DATETIME, EnumType

_MOST_OPEN = 100


class _ValueDelegate(RowDelegate):
    """Writes only what the user changed: opening an editor and leaving it must not touch the facts."""

    def __init__(self, tree: ValueTree) -> None:
        super().__init__(tree)
        self._tree = tree
        self._editor: QWidget | None = None
        self._chosen: str | None = None

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        slot: Slot = self._tree.rows.row_at(index).subject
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
        slot: Slot = self._tree.rows.row_at(index).subject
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

    def _choice_box(self, parent: QWidget, slot: Slot) -> QComboBox:
        box = QComboBox(parent)
        box.addItems(list(slot.choices))
        box.setCurrentIndex(box.findText(_shown_words(slot)))
        box.textActivated.connect(self._choose)
        soon(box, box.showPopup)
        return box

    def _choose(self, text: str) -> None:
        self._chosen = text
        self.finish()


class ValueTree(Tree):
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

    def show_facts(self, slots: list[Slot]) -> None:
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


def _has_few_values(slot: Slot) -> bool:
    """An enum that was worked out from the rules has more values than they name."""
    return bool(slot.choices) and not (isinstance(slot.type, EnumType) and slot.type.is_open)


def _text_box(parent: QWidget, slot: Slot) -> QLineEdit:
    box = DateBox(parent) if slot.type is DATETIME else QLineEdit(parent)
    box.setMaxLength(max(box.maxLength(), 2 * len(slot.editable_text)))
    box.setText(slot.editable_text)
    box.setPlaceholderText(type_words(slot.declared))
    if slot.choices:
        box.setCompleter(QCompleter(list(slot.choices), box))
    return box


def _rows(parent: Slot) -> list[Row]:
    return _rows_of(parent.children())


def _rows_of(slots: Sequence[Slot]) -> list[Row]:
    """Each open row is made again after every edit of the rules, so a long list has only its first items open."""
    return [_row(each, may_open=number < _MOST_OPEN) for number, each in enumerate(slots)]


def _row(slot: Slot, *, may_open: bool) -> Row:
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


def _value_cell(slot: Slot, fault: str) -> Cell:
    if fault:
        return Cell(slot.words, is_code=True, note=f"✕ {fault}", note_tone="error")
    if slot.is_document:
        return Cell(slot.words, "accent")
    tone = "muted" if slot.value is ABSENT or slot.is_container else "text"
    is_default = slot.value is ABSENT and slot.default is not ABSENT
    return Cell(_shown_words(slot), tone, is_code=True, note="default" if is_default else "")


def _shown_words(slot: Slot) -> str:
    return value_words(slot.default, is_name=slot.is_name) if slot.value is ABSENT else slot.words
