"""The condition builder, which shows an If as groups of choices and writes each change back as text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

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
from composer.widgets.controls import Label, button, named
from composer.widgets.layouts import STRETCH, boxed, column, row
from engine.assistance.condition_builder import (
    BETWEEN,
    ONE_OF,
    ConditionGroup,
    FieldTest,
    Quantity,
    Test,
    TextTest,
    condition_text,
    read_group,
    term_blanks,
)
from engine.model.types import BOOL

_QUANTITIES: dict[str, Quantity] = {"All": "all", "Any": "any", "None": "none"}


class _TestRow(BuilderRow):
    """A row that gives back the test that it was made from, until it is changed."""

    test: Test


class _TextRow(_TestRow):
    def __init__(self, test: TextTest, choices: FieldChoices) -> None:
        super().__init__()
        self.test = test
        box = choices.code_box("Test as text", "condition", test.written, "Type a test, such as Total / Quantity > 5")
        box.edited.connect(self._write)
        self.setFocusProxy(box)
        self.setLayout(row(box, self._remover("Remove test")))

    def _write(self, text: str, burst: object) -> None:
        self.test = TextTest(text)
        self.edited.emit(burst)


class _FieldRow(_TestRow):
    test: FieldTest

    def __init__(self, test: FieldTest, choices: FieldChoices) -> None:
        super().__init__()
        self.test, self._choices = test, choices
        self._field = ChoiceBox("Field", (), least=7)
        self._field.activated.connect(self._choose_field)
        choices.grown.connect(self._offer)
        self._offer()
        self.setFocusProxy(self._field)
        self._rest = self._boxes()
        self._line = row(self._field, self._rest, self._remover("Remove test"))
        self._line.setStretch(0, 1)
        self._line.setStretch(1, 2)
        self._further: list[ValueBox] = []
        self._beneath = QWidget()
        self._down = column(self._line, self._beneath, spacing=2)
        self.setLayout(self._down)
        self._show_further(test.further)
        if not test.written:
            self._read()

    def _offer(self) -> None:
        self._field.refill((*(each.label for each in self._choices.fields.values()), NEW_MEMBER), self.test.field.label)

    def _boxes(self) -> QWidget:
        test, choices = self.test, self._choices
        blanks = enumerate(term_blanks(choices.snippet, test.field.term))
        self._arguments = [ValueBox(each, "".join(test.arguments[at : at + 1]), choices) for at, each in blanks]
        least = 4 if self._arguments and test.field.type is BOOL else 9
        self._comparison = ChoiceBox("Comparison", test.field.comparisons, test.comparison, least)
        self._comparison.activated.connect(lambda: self._change_further(self.test.further))
        self._value = ValueBox(test.field.blank, test.value, choices, test.field.text)
        for box in (*self._arguments, self._value):
            box.edited.connect(self._write)
        result = boxed(row(*self._arguments, self._comparison, self._value, grow=[self._value]))
        self._value.setVisible(self._takes_value)
        return result

    def _show_further(self, texts: Sequence[str]) -> None:
        """A line beneath for the other end of a range, or for each further value of a list."""
        words, field, lines = self._comparison.currentText(), self.test.field, column(spacing=2)
        texts = texts if words in ONE_OF else (texts[:1] or [self._value.text]) if words in BETWEEN else ()
        blank = replace(field.blank, name="Other value")
        self._further = [ValueBox(blank, each, self._choices, field.text) for each in texts]
        for at, box in enumerate(self._further):
            box.edited.connect(self._write)
            tools = [sign_button("✕", "Remove value", partial(self._remove_value, at))] if words in ONE_OF else []
            lines.addLayout(line := row(STRETCH, Label("or" if tools else "and", "muted"), box, *tools))
            line.setStretch(2, 1)
        if words in ONE_OF:
            lines.addLayout(row(STRETCH, named(button("+ Value", self._add_value), "Add value")))
        discard(self._beneath)
        self._beneath = boxed(lines)
        self._down.addWidget(self._beneath)
        self._beneath.setVisible(not lines.isEmpty())

    def _change_further(self, texts: Sequence[str]) -> None:
        self._show_further(texts)
        self._write(None)

    def _add_value(self) -> None:
        self._comparison.setFocus()  # the button is about to go
        self._change_further((*self.test.further, ""))
        self._further[-1].setFocus(Qt.FocusReason.TabFocusReason)  # which selects its text

    def _remove_value(self, at: int) -> None:
        self._comparison.setFocus()
        self._change_further(self.test.further[:at] + self.test.further[at + 1 :])

    @property
    def _takes_value(self) -> bool:
        return self.test.field.comparisons[self._comparison.currentText()].count("{}") > 1

    def _choose_field(self, number: int) -> None:
        keys = [*self._choices.fields]
        with self._choices.one_step():
            if (key := keys[number] if number < len(keys) else self._choices.add_member(self)) is not None:
                self._take(key)

    def _take(self, key: object) -> None:
        """The comparison and the value stay, if they suit the new field."""
        field, old = self._choices.fields[key], self._rest
        is_alike = self._value.suits(field.blank) and self.test.comparison in field.comparisons
        self.test = replace(self.test, field=field, arguments=()) if is_alike else FieldTest(field, "")
        self._field.setCurrentText(field.label)
        self._rest = self._boxes()
        self._line.insertWidget(1, self._rest, 2)
        discard(old)
        self._change_further(self.test.further)

    def _read(self) -> None:
        self._value.setVisible(self._takes_value)
        value = self._value.text if self._takes_value else ""
        arguments = tuple(each.text for each in self._arguments)
        further = tuple(each.text for each in self._further)
        self.test = FieldTest(self.test.field, self._comparison.currentText(), value, arguments, further=further)

    def _write(self, burst: object) -> None:
        self._read()
        self.edited.emit(burst)


class _GroupRow(_TestRow):
    def __init__(self, test: ConditionGroup, choices: FieldChoices, *, is_top: bool = False) -> None:
        super().__init__()
        self.test, self._choices = test, choices
        self._rows: list[_TestRow] = []
        self._quantity = ChoiceBox("Tests that must hold", _QUANTITIES, test.quantity.capitalize(), least=4)
        self._quantity.activated.connect(lambda: self._write(None))
        self.setFocusProxy(self._quantity)
        self._list = column(margins=(18, 0, 0, 0))
        adders = (
            named(button("+ Test", lambda: self._add(self._new_test)), "Add test"),
            named(
                button("+ Group", lambda: self._add(lambda: ConditionGroup("any", (self._new_test(),)))), "Add group"
            ),
            named(button("+ Text", lambda: self._add(lambda: TextTest(""))), "Add test as text"),
        )
        remover = [] if is_top else [self._remover("Remove group")]
        head = row(self._quantity, Label("of these hold", "muted"), STRETCH, *adders, *remover, spacing=8)
        inner = column(head, self._list, margins=(0, 4, 0, 0) if is_top else (6, 4, 6, 6))
        self.setLayout(column(boxed(inner, "" if is_top else "group")))
        for each in test.parts:
            self._append(each)

    def _new_test(self) -> Test:
        if not self._choices.fields:
            self._choices.add_member(self)
        first = next(iter(self._choices.fields.values()), None)
        return FieldTest(first, "") if first else TextTest("")

    def _append(self, test: Test) -> _TestRow:
        made: _TestRow
        if isinstance(test, TextTest):
            made = _TextRow(test, self._choices)
        else:
            made = (
                _GroupRow(test, self._choices) if isinstance(test, ConditionGroup) else _FieldRow(test, self._choices)
            )
        made.edited.connect(self._write)
        made.removed.connect(partial(self._remove, made))
        self._rows.append(made)
        self._list.addWidget(made)
        return made

    def _add(self, new_test: Callable[[], Test]) -> None:
        with self._choices.one_step():
            made = self._append(new_test())
            if isinstance(made, _GroupRow):
                made.read()
            made.show()
            self._write(None)
        made.setFocus()

    def _remove(self, gone: _TestRow) -> None:
        self._rows.remove(gone)
        self.setFocus()
        discard(gone)
        self._write(None)

    def read(self) -> None:
        self.test = ConditionGroup(_QUANTITIES[self._quantity.currentText()], tuple(each.test for each in self._rows))

    def _write(self, burst: object) -> None:
        self.read()
        self.edited.emit(burst)


class ConditionBuilder(ClauseBuilder):
    """The builder of an If."""

    def _rows(self, choices: FieldChoices) -> BuilderRow:
        group = read_group(choices.snippet, choices.fields)
        if _row_count(group) > MOST_ROWS:
            group = ConditionGroup(parts=(TextTest(choices.snippet.text),))
        self._group = _GroupRow(group, choices, is_top=True)
        return self._group

    def _text(self, earlier: str) -> str:
        group = self._group.test
        return condition_text(group, earlier) if isinstance(group, ConditionGroup) else earlier


def _row_count(group: ConditionGroup) -> int:
    further = sum(len(each.further) for each in group.parts if isinstance(each, FieldTest))
    return (
        len(group.parts) + further + sum(_row_count(each) for each in group.parts if isinstance(each, ConditionGroup))
    )
