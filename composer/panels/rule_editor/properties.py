"""The form for a rule's name and settings."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QSpinBox, QWidget

from composer.document.edits import HIGHEST, LOWEST, name_fault, siblings, with_items
from composer.editors.part_editor import SLOT_CODES
from composer.editors.values_in_place import EvaluationNote
from composer.state.context import Context
from composer.state.workspace import Spot, tell_of_typing
from composer.widgets.controls import ANY_LENGTH, Label, Message, action_button, check_box, named, styled
from composer.widgets.layouts import boxed, column, row
from engine.assistance.search import with_expected_rule
from engine.model.documents import Rule
from engine.model.settings import ONCE, PRIORITY, RULE_FORM, Setting


class _Field(QLineEdit):
    def __init__(self, name: str, look: str, placeholder: str) -> None:
        super().__init__()
        named(styled(self, look), name)
        self.setPlaceholderText(placeholder)
        self.setMaxLength(ANY_LENGTH)

    def show_text(self, text: str) -> None:
        if text != self.text():
            self.setText(text)
            self.setCursorPosition(0)


class _PriorityBox(QSpinBox):
    def __init__(self) -> None:
        super().__init__()
        named(self, PRIORITY.label).setRange(LOWEST, HIGHEST)
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 9)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()  # scrolling past the box must not change a rule


class Properties(QWidget):
    """Edits them. A name or a priority counts once it is complete, since half of one would move the rule about."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace = workspace = context.workspace
        self._checks = context.checks
        self._shown: object = None
        self._burst = object()
        self._name = _Field("Name", "name", "Name")
        self._name.editingFinished.connect(self._commit_name)
        self._name.returnPressed.connect(lambda: workspace.reveal(Spot.CLAUSE))
        self._name_fault = Message()
        self._priority = _PriorityBox()
        self._priority.valueChanged.connect(lambda value: self._change("change of priority", priority=value))
        self._priority.lineEdit().textEdited.connect(self._notice_typing)
        self._name.textEdited.connect(self._notice_typing)
        for box in (self._name, self._priority):
            box.editingFinished.connect(lambda: tell_of_typing(workspace, None))
        self._switches = {each: self._switch(each) for each in RULE_FORM if each.kind == "flag"}
        self._texts = {each: self._text_field(each) for each in RULE_FORM if each.kind == "text"}
        priority = row(Label(PRIORITY.label, "muted"), self._priority)
        self._of_rule = boxed(row(priority, *self._switches.values(), spacing=14))
        self._test = action_button(context.actions["test_conditions"], "primary", "Test")
        top = row(self._name, self._of_rule, self._test, spacing=12, grow=[self._name])
        below = row(*self._texts.values(), EvaluationNote(context))
        self.setLayout(column(top, self._name_fault, below, spacing=0))
        workspace.committing.connect(self._commit)
        context.on_reveal(Spot.NAME, lambda: _enter(self._name))
        context.on_reveal(Spot.PRIORITY, lambda: _enter(self._priority))

    def _switch(self, setting: Setting) -> QCheckBox:
        box = check_box(setting.label, tip=setting.tip)
        box.clicked.connect(lambda is_on: self._change("switch", **{setting.field: is_on}))
        return box

    def _text_field(self, setting: Setting) -> _Field:
        field = _Field(setting.label, "quiet", setting.tip or setting.label)
        field.textEdited.connect(lambda text: self._change("typing", self._burst, **{setting.field: text}))
        field.editingFinished.connect(self._end_burst)
        return field

    def _show_settings(self, rule: Rule) -> None:
        self._priority.setValue(rule.priority)
        for setting, box in self._switches.items():
            box.setChecked(setting.value_in(rule))
        for setting, field in self._texts.items():
            field.show_text(setting.value_in(rule))

    def refresh(self) -> None:
        item = self._workspace.item
        if item is None:
            self._shown = None
            return
        if item is not self._shown:
            self._shown = item
            self._name.show_text(item.name)
            self._test.setVisible(not isinstance(item, Rule))
            self._of_rule.setVisible(isinstance(item, Rule))
            for field in self._texts.values():
                field.setVisible(isinstance(item, Rule))
            if isinstance(item, Rule):
                self._show_settings(item)
        is_inference = self._workspace.is_inference
        once = self._switches[ONCE]
        once.setVisible(not is_inference or once.isChecked())  # one that is on must be within reach
        ties = "place in the file" if is_inference else "name"
        self._priority.setToolTip(f"A higher priority is tried first. Equal priorities go by {ties}.")
        if not self._name.isModified():
            found = [each for each in self._checks.about(item) if not each.place.part and each.code not in SLOT_CODES]
            look = "error" if any(each.severity == "error" for each in found) else "warning"
            self._name_fault.say(" ".join(each.message for each in found), look)

    def _commit(self) -> None:
        if self._priority.text() != self._priority.textFromValue(self._priority.value()):
            self._priority.interpretText()
        self._commit_name()

    def _notice_typing(self) -> None:
        item, priority = self._workspace.item, self._priority.valueFromText(self._priority.text())
        if item and not self._validate_name():
            item = replace(item, name=self._name.text().strip())
        if isinstance(item, Rule) and self._priority.hasAcceptableInput():
            item = replace(item, priority=priority)
        tell_of_typing(self._workspace, item)

    def _validate_name(self) -> str:
        key = self._workspace.selection.item
        others = (
            [each.name for each in siblings(self._workspace.ruleset, key) if each is not self._shown] if key else []
        )
        self._name_fault.say(fault := name_fault(self._name.text().strip(), others))
        return fault

    def _commit_name(self) -> None:
        item = self._workspace.item
        if item is None or not self._name.isModified():
            return
        fault = self._validate_name()
        self._name.setModified(False)
        if fault:
            self._name.show_text(item.name)
            self._name_fault.say("")
            self._workspace.announced.emit(f"The name was not changed. {fault}")
        elif key := self._workspace.selection.item:
            name = self._name.text().strip()
            ruleset = with_items(self._workspace.ruleset, key, replace(item, name=name))
            if isinstance(item, Rule):
                ruleset = with_expected_rule(ruleset, item.name, name)
            self._workspace.edit_ruleset("renaming", ruleset)

    def _change(self, label: str, burst: object = None, **changes: Any) -> None:
        if item := self._workspace.item:
            self._workspace.edit_item(label, replace(item, **changes), burst)

    def _end_burst(self) -> None:
        self._burst = object()


def _enter(field: QLineEdit | QSpinBox) -> None:
    if field.isVisible():
        field.setFocus()
        field.selectAll()
