"""The condition builder, which shows an If as groups of choices and writes each change back as text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QLayout, QLineEdit, QScrollArea, QSizePolicy, QWidget

from composer.state.background import pause_timer
from composer.widgets import theme
from composer.widgets.controls import Label, UnscrolledComboBox, button, named, text_field
from composer.widgets.date_box import DateBox
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, ancestor, boxed, column, row
from engine.assistance.completion import listed_values, value_set
from engine.assistance.condition_builder import (
    ConditionGroup,
    FieldChoice,
    FieldTest,
    Quantity,
    Test,
    TextTest,
    condition_text,
    field_choices,
    other_field,
    plain_value,
    read_group,
    value_text,
)
from engine.assistance.snippets import Snippet
from engine.language.syntax.literals import quoted
from engine.model.types import BOOL, DATETIME, NUMBERS, STRING, TIMESPAN, UNKNOWN, EnumType, Type, without_null

_NARROWEST = 62
_ROOMY_LINES = 26  # a narrower row has a sign for "Use a member"
_PLACEHOLDERS: dict[Type, str] = {STRING: "text", DATETIME: "year-month-day"}

_QUANTITIES: dict[str, Quantity] = {"All": "all", "Any": "any", "None": "none"}

_PAUSE_MS = 250  # rows are slow to make, so they wait for a pause in the typing
_LAYOUT_MS = 30
_MOST_ROWS = 60


class _Choice(UnscrolledComboBox):
    """A drop-down list that can shrink, and whose entries can be chosen by typing their start."""

    def __init__(self, name: str, entries: Iterable[str], current: str = "", least: int = 4) -> None:
        super().__init__()
        named(self, name).addItems([*entries])
        self.setCurrentText(current)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(least)
        self.setMaxVisibleItems(16)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def minimumSizeHint(self) -> QSize:
        return QSize(_NARROWEST, super().minimumSizeHint().height())

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
        super().showPopup()


class _ValueBox(QWidget):
    """Edits one value with a box that suits its type, or else chooses another field.

    `text` is rule text. `listed` holds that of each value, where a set allows only some.
    """

    edited = Signal(object)  # the burst

    def __init__(
        self, name: str, type_: Type, text: str, fields: Mapping[object, FieldChoice], listed: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self._type, self._burst = type_, object()
        self._is_tight = False
        self._listed = {plain_value(each, type_) or each: each for each in listed}
        self._others = {each.label: each.text for each in fields.values() if _can_stand_for(each, type_)}
        other = other_field(text, fields)
        if other:
            self._others[other.label] = other.text
        self._value = self._value_box(name, plain_value(text, type_))
        self._other = _Choice(f"{name} from field", self._others, other.label if other else "")
        self._other.activated.connect(lambda: self.edited.emit(None))
        self._switch = button("Field or value", self._swap)
        self._switch.setToolTip("Compare with another member, or with a fixed value")
        self.setLayout(row(self._value, self._other, self._switch, spacing=4))
        if not self._others:
            self._switch.hide()
        self._show(is_field=bool(other) or (type_ is TIMESPAN and bool(self._others)))

    @property
    def text(self) -> str:
        if self._is_field:
            return self._others[self._other.currentText()]
        box = self._value
        if isinstance(box, DateBox):
            return value_text(box.date, DATETIME) if box.date else quoted(box.text())
        shown = box.currentText() if isinstance(box, QComboBox) else box.text()
        return self._listed.get(shown) or value_text(shown, self._type)

    def set_tight(self, is_tight: bool) -> None:
        self._is_tight = is_tight
        self._switch.setText("⇄" if is_tight else "Use a value" if self._is_field else "Use a member")

    def _value_box(self, name: str, shown: str | None) -> QComboBox | QLineEdit:
        type_ = self._type
        entries = [*self._listed] or (["yes", "no"] if type_ is BOOL else [*getattr(type_, "numbers", ())])
        if entries:
            choice = _Choice(name, dict.fromkeys((*entries, shown or entries[0])), shown or "")
            choice.activated.connect(lambda: self.edited.emit(None))
            return choice
        box = named(DateBox() if type_ is DATETIME else QLineEdit(), name)
        box.setMinimumWidth(_NARROWEST)
        box.setPlaceholderText(_PLACEHOLDERS.get(type_, "number"))
        first = "" if type_ is STRING else date.today().isoformat() if type_ is DATETIME else "0"
        box.setText(first if shown is None else shown)
        box.textChanged.connect(lambda: self.edited.emit(self._burst))
        box.editingFinished.connect(self._end_burst)
        return box

    def _end_burst(self) -> None:
        self._burst = object()

    def _show(self, *, is_field: bool) -> None:
        self._is_field = is_field
        self._value.setVisible(not is_field)
        self._other.setVisible(is_field)
        self.set_tight(self._is_tight)

    def _swap(self) -> None:
        self._show(is_field=not self._is_field)
        (self._other if self._is_field else self._value).setFocus()
        self.edited.emit(None)


def _can_stand_for(field: FieldChoice, type_: Type) -> bool:
    own = without_null(field.type)
    is_alike = own == type_ or {own, type_} <= NUMBERS or (UNKNOWN in (own, type_) and not isinstance(own, EnumType))
    return is_alike and not (field.term and field.term.parameters)


@dataclass(frozen=True, slots=True)
class _FieldChoices:
    """The condition, and the fields that its tests can choose from."""

    snippet: Snippet
    fields: Mapping[object, FieldChoice]


class _TestRow(QWidget):
    """A row of the builder. It gives back the test that it was made from, until it is changed."""

    edited = Signal(object)  # the burst
    removed = Signal()
    test: Test

    def _remover(self, name: str) -> QWidget:
        result = named(button("✕", self.removed.emit), name)
        result.setToolTip(name)
        return result


class _TextRow(_TestRow):
    def __init__(self, test: TextTest) -> None:
        super().__init__()
        self.test, burst = test, object()
        box = text_field("Test as text", test.written, "Type a test, such as Total / Quantity > 5")
        box.setCursorPosition(0)
        box.setFont(theme.font(is_code=True))
        box.textEdited.connect(partial(self._write, burst))
        self.setFocusProxy(box)
        self.setLayout(row(box, self._remover("Remove test")))

    def _write(self, burst: object, text: str) -> None:
        self.test = TextTest(text)
        self.edited.emit(burst)


class _FieldRow(_TestRow):
    test: FieldTest

    def __init__(self, test: FieldTest, choices: _FieldChoices) -> None:
        super().__init__()
        self.test, self._choices = test, choices
        self._fields = [*choices.fields.values()]
        self._field = _Choice("Field", (each.label for each in self._fields), least=7)
        self._field.setCurrentIndex(self._fields.index(test.field))
        self._field.activated.connect(self._choose_field)
        self.setFocusProxy(self._field)
        self._rest = self._boxes()
        self._line = row(self._field, self._rest, self._remover("Remove test"))
        self._line.setStretch(0, 1)
        self._line.setStretch(1, 2)
        self.setLayout(self._line)
        if not test.written:
            self._read()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_width()

    def _share_width(self) -> None:
        for each in (*self._arguments, self._value):
            each.set_tight(self.width() < _ROOMY_LINES * line_height())

    def _boxes(self) -> QWidget:
        test, snippet, fields = self.test, self._choices.snippet, self._choices.fields
        self._arguments = []
        for at, each in enumerate(test.field.term.parameters if test.field.term else ()):
            type_, text = without_null(snippet.resolve(each.type) or UNKNOWN), "".join(test.arguments[at : at + 1])
            self._arguments.append(_ValueBox(each.name, type_, text, fields, listed_values(value_set(snippet, each))))
        least = 4 if self._arguments and test.field.type is BOOL else 9
        self._comparison = _Choice("Comparison", test.field.comparisons, test.comparison, least)
        self._comparison.activated.connect(lambda: self._write(None))
        others = {key: each for key, each in fields.items() if each != test.field or test.value == each.text}
        self._value = _ValueBox("Value", test.field.value_type, test.value, others)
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
        field, old = self._fields[number], self._rest
        is_alike = field.value_type == self.test.field.value_type and self.test.comparison in field.comparisons
        self.test = replace(self.test, field=field, arguments=()) if is_alike else FieldTest(field, "")
        self._rest = self._boxes()
        self._line.replaceWidget(old, self._rest)
        self._share_width()
        old.hide()
        old.deleteLater()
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
    def __init__(self, test: ConditionGroup, choices: _FieldChoices, *, is_top: bool = False) -> None:
        super().__init__()
        self.test, self._choices = test, choices
        self._rows: list[_TestRow] = []
        self._quantity = _Choice("Tests that must hold", _QUANTITIES, test.quantity.capitalize(), least=4)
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
        first = next(iter(self._choices.fields.values()), None)
        return FieldTest(first, "") if first else TextTest("")

    def _append(self, test: Test) -> _TestRow:
        made: _TestRow
        if isinstance(test, TextTest):
            made = _TextRow(test)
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
        gone.hide()
        gone.deleteLater()
        self._write(None)

    def read(self) -> None:
        self.test = ConditionGroup(_QUANTITIES[self._quantity.currentText()], tuple(each.test for each in self._rows))

    def _write(self, burst: object) -> None:
        self.read()
        self.edited.emit(burst)


class ConditionBuilder(QWidget):
    """The builder of one If. It keeps its rows for text that they wrote, so a half-finished row stays as it is."""

    edited = Signal(str, object)

    def __init__(self, before: QWidget) -> None:
        """The Tab key leads here from `before`."""
        super().__init__()
        self._before = before
        named(self, "Condition builder").setLayout(column())
        self._top: _GroupRow | None = None
        self._snippet: Snippet | None = None
        self._shown: tuple[object, str] = None, ""
        self._offered: list[tuple[str, str]] = []
        self._pause = pause_timer(self, self._build)

    def refresh(self, snippet: Snippet | None, subject: object) -> None:
        """Shows that condition. `subject` tells one rule from another."""
        is_rechecked = snippet and self._snippet and snippet.checked is not self._snippet.checked
        self._snippet = snippet
        if snippet is None:
            self._shown = None, ""
            self.setEnabled(False)
        elif self._shown != (subject, snippet.text):
            is_same_rule, self._shown = self._shown[0] == subject, (subject, snippet.text)
            if is_same_rule and not self._has_focus():
                self.setEnabled(False)
                self._pause.start(_PAUSE_MS)
            else:
                self._build()
        elif is_rechecked and self.isEnabled() and not self._has_focus() and self._offered != _labels(snippet):
            self._build()

    def focus(self) -> None:
        if self._top:
            self._top.setFocus()

    def _show_focus(self) -> None:
        if (area := ancestor(self, QScrollArea)) and self._has_focus():
            area.ensureWidgetVisible(self.window().focusWidget(), 0, line_height())

    def _has_focus(self) -> bool:
        focused = self.window().focusWidget()
        return focused is not None and self.isAncestorOf(focused)

    def _build(self) -> None:
        self._pause.stop()
        if (snippet := self._snippet) is None:
            return
        had_focus, old, offered = self._has_focus(), self._top, field_choices(snippet)
        group = read_group(snippet, offered)
        if _row_count(group) > _MOST_ROWS:
            group = ConditionGroup(parts=(TextTest(snippet.text),))
        self._offered = _labels(snippet)
        self._top = _GroupRow(group, _FieldChoices(snippet, offered), is_top=True)
        self._top.edited.connect(self._write)
        if layout := self.layout():
            layout.addWidget(self._top)
        self._top.show()
        self.setEnabled(True)
        if had_focus:
            self.focus()
        if old:
            old.hide()
            old.deleteLater()
        self._order_tabs()

    def _order_tabs(self) -> None:
        """Makes Tab follow the layout, where Qt would put each new box last in the window."""
        for first, second in pairwise((self._before, *_controls(self.layout()))):
            self.setTabOrder(first, second)

    def _write(self, burst: object) -> None:
        if self._top and isinstance(self._top.test, ConditionGroup):
            self._shown = self._shown[0], condition_text(self._top.test, self._shown[1])
            self.edited.emit(self._shown[1], burst)
            self._order_tabs()
            QTimer.singleShot(_LAYOUT_MS, self, self._show_focus)


def _controls(layout: QLayout | None) -> Iterator[QWidget]:
    """The widgets that Tab reaches, in the order of the layout."""
    if layout is None:
        return
    # Not `itemAt`: PySide keeps its wrapper of a deleted item, and takes the next object at that address for it.
    near = (*layout.parentWidget().children(), *layout.children())
    parts = {layout.indexOf(each): each for each in near if isinstance(each, QWidget | QLayout)}
    for part in (parts[at] for at in sorted(parts) if at >= 0):
        if isinstance(part, QWidget) and part.focusPolicy() & Qt.FocusPolicy.TabFocus:
            yield part
        else:
            yield from _controls(part.layout() if isinstance(part, QWidget) else part)


def _labels(snippet: Snippet) -> list[tuple[str, str]]:
    return [(each.label, str(each.type)) for each in field_choices(snippet).values()]


def _row_count(group: ConditionGroup) -> int:
    return len(group.parts) + sum(_row_count(each) for each in group.parts if isinstance(each, ConditionGroup))
