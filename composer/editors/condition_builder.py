"""The condition builder, which shows an If as groups of choices and writes each change back as text."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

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
)
from composer.widgets.controls import Label, button, named
from composer.widgets.layouts import STRETCH, boxed, column, row
from engine.assistance.condition_builder import (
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
        self.setLayout(self._line)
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
        self._comparison.activated.connect(lambda: self._write(None))
        self._value = ValueBox(test.field.blank, test.value, choices, test.field.text)
        for box in (*self._arguments, self._value):
            box.edited.connect(self._write)
        result = boxed(row(*self._arguments, self._comparison, self._value, grow=[self._value]))
        self._value.setVisible(self._takes_value)
        return result

    @property
    def _takes_value(self) -> bool:
        return self.test.field.comparisons[self._comparison.currentText()].count("{}") > 1

    def _choose_field(self, number: int) -> None:
        """The comparison and the value stay, if they suit the new field."""
        keys = [*self._choices.fields]
        key = keys[number] if number < len(keys) else self._choices.add_member(self)
        if key is None:
            return
        field, old = self._choices.fields[key], self._rest
        is_alike = self._value.suits(field.blank) and self.test.comparison in field.comparisons
        self.test = replace(self.test, field=field, arguments=()) if is_alike else FieldTest(field, "")
        self._field.setCurrentText(field.label)
        self._rest = self._boxes()
        self._line.insertWidget(1, self._rest, 2)
        discard(old)
        self._write(None)

    def _read(self) -> None:
        self._value.setVisible(self._takes_value)
        value = self._value.text if self._takes_value else ""
        arguments = tuple(each.text for each in self._arguments)
        self.test = FieldTest(self.test.field, self._comparison.currentText(), value, arguments)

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
            named(button("+ Test", lambda: self._add(self._new_test())), "Add test"),
            named(button("+ Group", lambda: self._add(ConditionGroup("any", (self._new_test(),)))), "Add group"),
            named(button("+ Text", lambda: self._add(TextTest(""))), "Add test as text"),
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

    def _add(self, test: Test) -> None:
        made = self._append(test)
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
    return len(group.parts) + sum(_row_count(each) for each in group.parts if isinstance(each, ConditionGroup))
