"""The action builder, which shows a Then or an Else as rows of choices and writes each change back as text."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from composer.editors.builder_rows import (
    MOST_ROWS,
    NEW_MEMBER,
    BuilderRow,
    ChoiceBox,
    ClauseBuilder,
    FieldChoices,
    ValueBox,
    discard,
    sign_button,
)
from composer.widgets.controls import ElidedLabel, Label, button, check_box, named
from composer.widgets.layouts import STRETCH, boxed, column, row
from engine.assistance.action_builder import (
    SET,
    STOP,
    ActionForm,
    ActionLine,
    Forms,
    action_forms,
    actions_text,
    read_actions,
)

_INDENT = 18


class _ActionRow(BuilderRow):
    """A row that can be moved. It gives back the line that it was made from, until it is changed."""

    moved = Signal(int)  # by how many places

    def __init__(self, line: ActionLine) -> None:
        super().__init__()
        self.line = line
        self.up = sign_button("↑", "Move action up", partial(self.moved.emit, -1))
        self.down = sign_button("↓", "Move action down", partial(self.moved.emit, 1))
        self._tools = row(self.up, self.down, self._remover("Remove action"), spacing=2)


class _TypedAction(_ActionRow):
    def __init__(self, line: ActionLine, choices: FieldChoices) -> None:
        super().__init__(line)
        box = choices.code_box("Action as text", "actions", line.written, "Type an action, or # and a comment")
        box.edited.connect(self._write)
        self.setFocusProxy(box)
        self.setLayout(row(box, self._tools))

    def _write(self, text: str, burst: object) -> None:
        self.line = replace(self.line, written=text)
        self.edited.emit(burst)


class _ChosenAction(_ActionRow):
    """A verb, its subject and their values. One value stands in the row, and several beneath it."""

    def __init__(self, line: ActionLine, actions: _ActionList) -> None:
        super().__init__(line)
        self._actions, self._choices = actions, actions.choices
        self._verb = ChoiceBox("Action", (), least=10)
        self._verb.activated.connect(self._choose_verb)
        self._subject = ChoiceBox("Subject", (), least=7)
        self._subject.setPlaceholderText("Choose…")
        self._subject.activated.connect(self._choose_subject)
        self._beside, self._beneath = QWidget(), QWidget()
        self._across = row(self._verb, self._subject, self._beside, self._tools)
        self._across.setStretch(1, 1)
        self._across.setStretch(2, 2)
        self._down = column(self._across, self._beneath)
        if line.comment:
            comment = named(ElidedLabel(look="muted"), "Comment")
            comment.say(line.comment)
            self._down.addWidget(comment)
        self.setLayout(self._down)
        self.setFocusProxy(self._subject if line.form is None else self._verb)
        self._verb.refill(actions.forms, line.form.verb if line.form else SET)
        self._choices.grown.connect(self._offer)
        self._offer()
        self._show_values()

    @property
    def _forms(self) -> dict[str, ActionForm]:
        return {each.label: each for each in self._actions.forms[self._verb.currentText()].values()}

    def _offer(self) -> None:
        verb, form = self._verb.currentText(), self.line.form
        self._verb.refill(self._actions.forms, verb)
        self._subject.refill((*self._forms, *[NEW_MEMBER] * (verb == SET)), form.label if form else "\n")
        self._subject.setHidden(verb == STOP)

    def _choose_verb(self) -> None:
        """The subject stays if it suits the new verb. Any other is for the user to choose, unless there is but one."""
        forms, old = self._forms, self.line.form
        only = next(iter(forms.values())) if len(forms) == 1 and self._verb.currentText() != SET else None
        self._take(forms.get(old.label, only) if old else only)

    def _choose_subject(self) -> None:
        if (label := self._subject.currentText()) != NEW_MEMBER:
            self._take(self._forms[label])
            return
        with self._choices.one_step():
            if key := self._choices.add_member(self):
                form = next((each[key] for each in self._actions.forms.values() if key in each), None)
                self._verb.setCurrentText(form.verb if form else SET)
                self._take(form)
                self._subject.setFocus()

    def _take(self, form: ActionForm | None) -> None:
        """Values stay if they suit the new form, and a calculation always does."""
        old = self.line.form
        if form and old and (form.verb, form.label) == (old.verb, old.label):
            return
        kept: tuple[str, ...] = ()
        if form and old and len(form.blanks) == len(old.blanks):
            pairs = zip(self._values, form.blanks, strict=True)
            kept = tuple(box.text if box.suits(blank) and box.isEnabled() else "" for box, blank in pairs)
        self.line = replace(self.line, form=form, values=kept)
        self._offer()
        self._show_values()
        self._write(None)

    def _show_values(self) -> None:
        form, given = self.line.form or ActionForm(SET), self.line.values
        texts = given or [""] * len(form.blanks)
        self._values = [
            ValueBox(each, text, self._choices, form.text) for each, text in zip(form.blanks, texts, strict=True)
        ]
        self._switches: dict[ValueBox, QCheckBox] = {}
        beside, beneath = row(), column(margins=(_INDENT, 0, 0, 0))
        widest = max((self.fontMetrics().horizontalAdvance(each.name) for each in form.blanks), default=0)
        for box, blank, text in zip(self._values, form.blanks, texts, strict=True):
            box.edited.connect(self._write)
            title: QWidget = Label(blank.name, "muted")
            if blank.may_be_left:
                title = self._switches[box] = switch = check_box(blank.name, name=f"Give {blank.name}")
                switch.setChecked(bool(text) or not given)
                box.setEnabled(switch.isChecked())
                switch.toggled.connect(box.setEnabled)
                switch.toggled.connect(lambda: self._write(None))
            if len(form.blanks) == 1 and not blank.may_be_left:
                beside = row(Label(form.joint, "muted"), box, grow=[box])
            else:
                title.setMinimumWidth(widest + 2 * _INDENT)
                beneath.addLayout(row(title, box, grow=[box]))
        old = self._beside, self._beneath
        self._beside, self._beneath = boxed(beside), boxed(beneath)
        self._across.insertWidget(2, self._beside, 2)
        self._down.insertWidget(1, self._beneath)
        self._beneath.setVisible(not beneath.isEmpty())
        for each in old:
            discard(each)

    def _write(self, burst: object) -> None:
        left = [box for box, switch in self._switches.items() if not switch.isChecked()]
        self.line = replace(
            self.line, values=tuple("" if box in left else box.text for box in self._values), written=""
        )
        self.edited.emit(burst)


class _ActionList(BuilderRow):
    def __init__(self, choices: FieldChoices) -> None:
        super().__init__()
        self.choices = choices
        self.rows: list[_ActionRow] = []
        self._find_forms()
        choices.grown.connect(self._find_forms)
        self._list = column()
        self._adder = named(button("+ Action", lambda: self._add(_ChosenAction(ActionLine(), self))), "Add action")
        as_text = named(button("+ Text", lambda: self._add(_TypedAction(ActionLine(), choices))), "Add action as text")
        self.setLayout(column(self._list, row(self._adder, as_text, STRETCH, spacing=8), margins=(_INDENT, 4, 0, 0)))
        self.setFocusProxy(self._adder)
        lines = read_actions(choices.snippet.text, self.forms)
        for each in [ActionLine(written=choices.snippet.text)] if len(lines) > MOST_ROWS else lines:
            self._insert(len(self.rows), _ChosenAction(each, self) if each.form else _TypedAction(each, choices))
        if not lines:
            self._insert(0, _ChosenAction(ActionLine(), self))
        self.setFocusProxy(self.rows[0])

    def _find_forms(self) -> None:
        self.forms: Forms = action_forms(self.choices.snippet, self.choices.fields)

    def _insert(self, at: int, made: _ActionRow) -> None:
        made.edited.connect(self.edited)
        made.removed.connect(partial(self._remove, made))
        made.moved.connect(partial(self._move, made))
        self.rows.insert(at, made)
        self._list.insertWidget(at, made)

    def _add(self, made: _ActionRow) -> None:
        self._insert(len(self.rows), made)
        made.show()
        made.setFocus()
        self.edited.emit(None)

    def _remove(self, gone: _ActionRow) -> None:
        """The comment of a chosen action stays, as a row of its own."""
        at = self.rows.index(gone)
        del self.rows[at]
        self.setFocusProxy(self._adder)
        if gone.line.comment:
            self._insert(at, _TypedAction(ActionLine(written=gone.line.comment), self.choices))
        self.setFocus()
        discard(gone)
        self.edited.emit(None)

    def _move(self, moved: _ActionRow, by: int) -> None:
        at = self.rows.index(moved)
        if 0 <= at + by < len(self.rows):
            self.rows.insert(at + by, self.rows.pop(at))
            self._list.removeWidget(moved)
            self._list.insertWidget(at + by, moved)
            self.edited.emit(None)


class ActionBuilder(ClauseBuilder):
    """The builder of a Then or an Else."""

    def _rows(self, choices: FieldChoices) -> BuilderRow:
        self._list = _ActionList(choices)
        return self._list

    def _text(self, earlier: str) -> str:
        text = actions_text(each.line for each in self._list.rows)
        return earlier if text == earlier.rstrip() else text
