"""Test facts as a tree of values, each with an editor that suits its type."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit, QStyleOptionViewItem, QWidget

from composer.commands.fact_types import FactTypeCommands
from composer.panels.facts.nodes import FactNode, FactPath, blank_value, with_value
from composer.panels.facts.value_view import ValueView, folded_row
from composer.state.background import soon
from composer.state.context import Context
from composer.state.scenarios import blank_set, fact_label
from composer.widgets.controls import ElidedLabel, action_button, is_enter, named, offer_in_context_menu
from composer.widgets.date_box import DateBox
from composer.widgets.item_views import Cell, Index, Row, RowDelegate, Tree, line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.panel import Panel
from composer.widgets.prompts import ask_name, cancellable
from composer.wording import type_words
from engine.debugging.changes import is_same, value_words
from engine.facts.display import has_formats
from engine.facts.json_codec import json_text
from engine.facts.values import ABSENT
from engine.model.types import DATETIME, EnumType, ListType, MapType

_MOST_OPEN = 100
_MOST_SEARCHED, _DEEPEST_SEARCHED = 200, 3
_RESULTS = ("results",)  # the key of their folded row


class _ValueDelegate(RowDelegate):
    """Opens a value's editor, and writes only what the user changed: leaving it untouched must change no fact."""

    value_set = Signal(object, object)  # a path, and its new value
    value_typed = Signal(object, object)  # the same, while it is still in its box
    typing_ended = Signal()

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self._tree = tree
        self._editor: QWidget | None = None
        self._chosen: str | None = None

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        node: FactNode = self._tree.rows.row_at(index).subject
        self._chosen = None
        self._editor = self._choice_box(parent, node) if _has_few_values(node) else _text_box(parent, node)
        if isinstance(self._editor, QLineEdit):
            self._editor.textEdited.connect(lambda text: self.value_typed.emit(node.path, node.parsed(text)))
        if isinstance(self._editor, DateBox):
            self._editor.picked.connect(self.finish)
        return named(self._editor, f"Value of {node.title}")

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        """An editor is filled when it is made. Filling it again after each check would wipe what was typed."""

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: Index) -> None:
        editor.setGeometry(self._tree.visualRect(index))

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        node: FactNode = self._tree.rows.row_at(index).subject
        if isinstance(editor, QLineEdit) and editor.isModified():
            editor.setModified(False)
            self.value_set.emit(node.path, node.parsed(editor.text()))
        elif self._chosen is not None:
            chosen, self._chosen = self._chosen, None
            self.value_set.emit(node.path, node.choices[chosen])

    def destroyEditor(self, editor: QWidget, index: Index) -> None:
        if editor is self._editor:
            self._editor = None
            self.typing_ended.emit()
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

    def _choice_box(self, parent: QWidget, node: FactNode) -> QComboBox:
        box = QComboBox(parent)
        box.addItems(list(node.choices))
        box.setCurrentIndex(box.findText(_with_default(node).words))
        box.textActivated.connect(self._choose)
        soon(box, box.showPopup)
        return box

    def _choose(self, text: str) -> None:
        self._chosen = text
        self.finish()


def _has_few_values(node: FactNode) -> bool:
    """Whether all values can be listed. An enum that was worked out from the rules has more than they name."""
    return bool(node.choices) and not (isinstance(node.type, EnumType) and node.type.is_open)


def _text_box(parent: QWidget, node: FactNode) -> QLineEdit:
    box = DateBox(parent) if node.type is DATETIME else QLineEdit(parent)
    box.setMaxLength(max(box.maxLength(), 2 * len(node.editable_text)))
    box.setText(node.editable_text)
    box.setPlaceholderText(type_words(node.declared))
    if node.choices:
        box.setCompleter(QCompleter(list(node.choices), box))
    return box


def _rows(nodes: Sequence[FactNode]) -> list[Row]:
    """Opens only the first items of a long list, since each open row is made again after every edit of the rules."""
    return [_row(each, may_open=number < _MOST_OPEN) for number, each in enumerate(nodes)]


def _row(node: FactNode, *, may_open: bool) -> Row:
    fault = node.fault
    name, value = Cell(node.title, is_bold=bool(node.label) and node.value != []), _value_cell(node, fault)
    is_editable = not node.is_container and not node.is_document
    is_wide = bool(node.label) and not is_editable
    if is_wide:
        note, tone = (value.note, value.note_tone) if fault else (value.text, value.tone)
        name, value = replace(name, note=note, note_tone=tone, keeps_end=True), Cell()
    return Row(
        (name, value),
        key=node.key,
        subject=node,
        fill="error_fill" if fault else "",
        tip=fault or f"{_with_default(node).tip()}\n{type_words(node.declared).capitalize()}",
        children=(lambda: _rows(node.children())) if node.has_children else None,
        starts_open=may_open and node.starts_open,
        is_editable=is_editable,
        is_wide=is_wide,
    )


def _value_cell(node: FactNode, fault: str) -> Cell:
    if fault:
        return Cell(node.words if node.is_container else value_words(node.value), note=f"✕ {fault}", note_tone="error")
    if node.is_document:
        return Cell(node.words, "accent")
    tone = "muted" if node.is_blank or (node.is_container and not node.is_inline) else "text"
    is_default = node.value is ABSENT and node.default is not ABSENT
    return Cell(_with_default(node).words, tone, note="default" if is_default else "")


def _with_default(node: FactNode) -> FactNode:
    """The node as it is shown. What the user gave is never rounded."""
    return (replace(node, value=node.default) if node.value is ABSENT else node).exact


def _found(nodes: Sequence[FactNode], words: Collection[str], depth: int = 0) -> list[FactNode]:
    """The way to the first value that is at fault, or that is missing and has one of these names."""
    for node in nodes[:_MOST_SEARCHED]:
        if node.fault or (node.value is ABSENT and node.default is ABSENT and node.key in words):
            return [node]
        if depth < _DEEPEST_SEARCHED and (inner := _found(node.children(), words, depth + 1)):
            return [node, *inner]
    return []


class ValuesEditor(Panel):
    """The tree of values, with the commands that add and remove them."""

    document_chosen = Signal(object)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._facts: dict[str, Any] = {}
        self._nodes: list[FactNode] = []
        self._folded: list[FactNode] = []
        self.tree = ValueView("Test facts")
        self.tree.setMinimumHeight(3 * line_height())
        self._delegate = _ValueDelegate(self.tree)
        self._delegate.value_set.connect(self._set)
        self._delegate.value_typed.connect(self._note_typing)
        self._delegate.typing_ended.connect(partial(self._fact_sets.note_typing, None))
        self.tree.setItemDelegate(self._delegate)
        self.tree.setEditTriggers(Tree.EditTrigger.NoEditTriggers)
        self.tree.clicked.connect(self._edit_value)
        self.tree.entered_by_key.connect(lambda index: self._edit_value(index.siblingAtColumn(1)))
        self.tree.on_current_changed(self._follow_cursor)
        tools = self._add, self._remove, self._null = [QAction(each, self) for each in ("Add", "Remove", "Set to null")]
        self._add.triggered.connect(lambda: self._add_value())
        self._remove.triggered.connect(lambda: self._set_current(ABSENT))
        self._null.triggered.connect(lambda: self._set_current(None))
        self._format = QAction("Display format…", self)
        self._format.triggered.connect(lambda: self._choose_format())
        offer_in_context_menu(self.tree, [*tools, self._format])
        self._advice = ElidedLabel(look="muted")
        self._buttons = boxed(row(*map(action_button, tools), STRETCH, spacing=0))
        self._advice.setMinimumHeight(self._buttons.sizeHint().height())
        self._advice.setContentsMargins(4, 0, 0, 0)
        self.setLayout(column(self.tree, row(self._advice, self._buttons, margins=(10, 0, 0, 2)), spacing=0))
        self.setFocusProxy(self.tree)
        context.workspace.committing.connect(self._delegate.finish)

    def show_facts(self, facts: dict[str, Any], nodes: list[FactNode], results: Collection[object]) -> None:
        """Shows the nodes. Those that name `results`, and are given no value of their own, are folded away."""
        self._facts, self._nodes = facts, nodes
        folded = [e for e in nodes if e.key in results and (e.value is ABSENT or is_same(e.value, e.default))]
        self._folded, keys = folded, {each.key for each in folded}
        tip = "The rules set these. Open this to give one another value to start from."
        more = [folded_row(f"{len(folded):,} set by the rules", _RESULTS, lambda: _rows(folded), tip)] if folded else []
        self.tree.rows.show([*_rows([each for each in nodes if each.key not in keys]), *more])
        is_memory = bool(nodes and nodes[0].label)
        self._advice.say("Select a fact to add another like it." if is_memory else "Click a value to change it.")
        self._follow_cursor()

    def go_to_fault(self, cause: str) -> None:
        """Goes to the value that an error is about, and opens its editor."""
        self.tree.setFocus()
        if way := _found(self._nodes, re.findall(r"\w+", cause)):
            is_folded = any(each is way[0] for each in self._folded)
            self.tree.setCurrentIndex(index := self.tree.open_to([*[_RESULTS] * is_folded, *(e.key for e in way)]))
            self._edit_value(index)

    @cancellable
    def _choose_format(self) -> None:
        node: FactNode = self.tree.current_subject
        path = tuple(each for each in node.path if isinstance(each, str))
        example = None if node.is_blank or node.is_container or node.fault else node.value
        FactTypeCommands(self._context, self).set_format(path, example)

    def _follow_cursor(self) -> None:
        node: FactNode | None = self.tree.current_subject
        self._add.setEnabled(bool(node and (node.label or _can_grow(node))))
        self._remove.setEnabled(bool(node and node.value is not ABSENT and not (node.label and len(node.path) == 1)))
        self._format.setEnabled(bool(node and node.member and has_formats(node.declared)))
        self._null.setEnabled(bool(node and node.accepts_null and node.value is not None))
        has_use = any(each.isEnabled() for each in (self._add, self._remove, self._null))
        self._advice.setVisible(not has_use)
        self._buttons.setVisible(has_use)

    def _edit_value(self, index: Index) -> None:
        chosen = self.tree.rows.row_at(index)
        if chosen.subject is None:
            self.tree.setExpanded(first := index.sibling(index.row(), 0), not self.tree.isExpanded(first))
        elif chosen.subject.is_document and index.column():
            self.document_chosen.emit(chosen.subject.path)
        elif chosen.is_editable and self.tree.state() != Tree.State.EditingState:
            value = index.sibling(index.row(), 1)
            self.tree.setCurrentIndex(value)
            self.tree.edit(value)

    def _set(self, path: FactPath, value: Any) -> None:
        text = json_text(with_value(self._facts, path, value), indent=2)
        if text != json_text(self._facts, indent=2):
            self._fact_sets.write(text)
            if not self.tree.currentIndex().isValid() or self.tree.current_subject is None:  # it left the folded row
                self.tree.setCurrentIndex(self.tree.rows.find(path))

    def _note_typing(self, path: FactPath, value: Any) -> None:
        self._fact_sets.note_typing(partial(json_text, with_value(self._facts, path, value), indent=2))

    def _set_current(self, value: Any) -> None:
        self._delegate.finish()
        self._set(self.tree.current_subject.path, value)

    @cancellable
    def _add_value(self) -> None:
        self._delegate.finish()
        node: FactNode = self.tree.current_subject
        type_, path, keys = node.type, node.path, self.tree.keys_to(self.tree.currentIndex())
        if node.label:
            self._add_fact(str(path[0]), node)
            return
        if isinstance(type_, ListType):
            items = node.value if isinstance(node.value, list) else []
            self._set(path, [*items, blank_value(type_.item)])
            keys.append(len(items))
        elif isinstance(type_, MapType):
            entries = node.value if isinstance(node.value, dict) else {}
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


def _can_grow(node: FactNode) -> bool:
    """Whether Add applies: a list or a map takes another entry, and a missing fact can be filled in."""
    return node.is_container and (isinstance(node.type, ListType | MapType) or not isinstance(node.value, list | dict))
