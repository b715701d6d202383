"""What the builders of If and of Then share: lists of choices, the box for a value, rows, and following the text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import date
from itertools import pairwise

from PySide6.QtCore import QLocale, QObject, QSize, QStringListModel, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QLayout, QLineEdit, QMenu, QScrollArea, QSizePolicy, QWidget

from composer.editors.rule_text import Assistant, GrowingEditor, LocatedSnippet
from composer.state.background import pause_timer
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import UnscrolledComboBox, add_menu_item, button, menu_button, named
from composer.widgets.date_box import DateBox
from composer.widgets.item_views import line_height
from composer.widgets.layouts import ancestor, column, row
from composer.widgets.prompts import Cancelled, ask_choice, checked_now
from engine.assistance.condition_builder import (
    FieldChoice,
    ValuePlace,
    fact_choices,
    field_choices,
    other_field,
    plain_value,
    value_text,
)
from engine.assistance.quick_fixes import MissingMember
from engine.assistance.snippets import Kind, Snippet
from engine.facts.display import is_percentage
from engine.language.syntax.lexer import scan
from engine.language.syntax.literals import quoted
from engine.model import types
from engine.model.types import EnumType, Type, without_null

MOST_ROWS = 60
NEW_MEMBER = "New member…"

_NARROWEST = 62
_ROOMY_LINES = 32  # a narrower builder has no word beside each value
_VALUE, _MEMBER, _CALCULATION = "Value", "Member", "Calculation"
_FIRST_VALUES: dict[Type, str] = {types.STRING: '""', types.BOOL: "true", types.TIMESPAN: "0:00"}
_PLACEHOLDERS: dict[Type, str] = {
    types.STRING: "text",
    types.DATETIME: "year-month-day",
    types.TIMESPAN: "hours:minutes",
}
_TYPED = (*types.NUMBERS, *_PLACEHOLDERS, types.UNKNOWN)
_PAUSE_MS = 250  # rows are slow to make, so they wait for a pause in the typing
_LAYOUT_MS = 30


class ChoiceBox(UnscrolledComboBox):
    """A drop-down list that can shrink, and whose entries can be chosen by typing their start."""

    def __init__(self, name: str, entries: Iterable[str], current: str = "", least: int = 4) -> None:
        super().__init__()
        self._entries = QStringListModel([*entries], self)  # far quicker to fill than Qt's own model
        named(self, name).setModel(self._entries)
        self.setCurrentText(current)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(least)
        self.setMaxVisibleItems(16)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def refill(self, entries: Iterable[str], current: str) -> None:
        """Offers other entries. None is chosen unless `current` is among them."""
        self._entries.setStringList([*entries])
        self.setCurrentIndex(self.findText(current))

    def minimumSizeHint(self) -> QSize:
        return QSize(_NARROWEST, super().minimumSizeHint().height())

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
        super().showPopup()


class FieldChoices(QObject):
    """A clause, and the fields that its rows can choose from."""

    grown = Signal()

    def __init__(self, context: Context, snippet: Snippet) -> None:
        super().__init__()
        self._context, self.snippet = context, snippet
        self.fields: Mapping[object, FieldChoice] = field_choices(snippet)

    def code_box(self, name: str, kind: Kind, text: str, placeholder: str) -> GrowingEditor:
        """A box for a piece of rule text, with completion."""
        box = GrowingEditor(name, placeholder)
        box.document().setDocumentMargin(4)
        box.setMinimumWidth(_NARROWEST)
        box.show_text(text)
        Assistant(self._context, box, lambda _: LocatedSnippet(replace(self.snippet, text=box.text, kind=kind)))
        return box

    def one_step(self) -> AbstractContextManager[None]:
        """Makes one step to undo of a new member and the row that uses it."""
        return self._context.workspace.document.one_step()

    def add_member(self, parent: QWidget) -> object:
        """Asks for a new member. Gives its key among the fields, or None if there is none."""
        known, facts = self.fields, [*dict.fromkeys(str(each.type) for each in fact_choices(self.snippet).values())]
        with suppress(Cancelled):
            fact = ask_choice(parent, "New member", "Of which fact type?", facts) if facts[1:] else "".join(facts)
            self._context.workspace.reveal(Spot.NEW_MEMBER, MissingMember(fact, "NewMember", types.DECIMAL))
            self.snippet = replace(self.snippet, checked=checked_now(self._context, parent))
            self.fields = field_choices(self.snippet)
        self.grown.emit()
        new = (key for key in self.fields if key not in known and isinstance(key, tuple))
        return min(new, key=len, default=None)


class ValueBox(QWidget):
    """Edits one value: in a box that suits its type, as another member, or as a calculation. `text` is rule text."""

    edited = Signal(object)  # the burst

    def __init__(self, blank: ValuePlace, text: str, choices: FieldChoices, own: str = "") -> None:
        """`own` is the text of the row's own member, which is not offered as a value."""
        super().__init__()
        self._blank, self._choices, self._own, self._burst = blank, choices, own, object()
        self._boxes: dict[str, tuple[QWidget, Callable[[], str]]] = {}
        self._listed = {plain_value(each, blank.type) or each: each for each in blank.listed}
        self._switch = menu_button("", f"Kind of {blank.name[:1].lower()}{blank.name[1:]}", ())
        self._switch.setToolTip("Use a fixed value, another member or a calculation")
        self._switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._switch.menu().aboutToShow.connect(self._offer_kinds)
        self._line = row(self._switch, spacing=4)
        self.setLayout(self._line)
        self.text = text
        if not text:
            self._show(self._kinds()[0])
            self.text = self._boxes[self._kind][1]()
        elif plain_value(text, blank.type) is not None or text in blank.listed:
            self._show(_VALUE)
        else:
            self._show(_MEMBER if other_field(text, choices.fields) else _CALCULATION)

    def suits(self, blank: ValuePlace) -> bool:
        """Whether its value could stay for that blank: 5 of a price is not 5 of a percentage."""
        own = self._blank
        is_alike = own.type == blank.type or {own.type, blank.type} <= types.NUMBERS
        is_same_scale = is_percentage(own.shown) == is_percentage(blank.shown) and own.listed == blank.listed
        return self._kind == _CALCULATION or (is_alike and is_same_scale)

    def _kinds(self) -> list[str]:
        has_value = self._blank.type in _TYPED or self._entries()
        return [_VALUE] * bool(has_value) + [_MEMBER] * any(self._others()) + [_CALCULATION]

    def _entries(self) -> list[str]:
        type_ = self._blank.type
        return [*self._listed] or (["yes", "no"] if type_ is types.BOOL else [*getattr(type_, "numbers", ())])

    def _others(self) -> Iterator[FieldChoice]:
        fields = *self._choices.fields.values(), *fact_choices(self._choices.snippet).values()
        return (each for each in fields if each.text != self._own and _can_stand_for(each, self._blank.type))

    def _offer_kinds(self) -> None:
        menu: QMenu = self._switch.menu()
        menu.clear()
        for kind in self._kinds():
            add_menu_item(menu, kind, lambda kind=kind: self._choose_kind(kind), kind == self._kind)  # type: ignore[misc]
        add_menu_item(menu, "Function…", self._pick_function)

    def _pick_function(self) -> None:
        """The present value becomes the function's first argument."""
        self._choose_kind(_CALCULATION)
        if assistant := Assistant.in_focus(self.window()):
            assistant.pick_function()

    def _choose_kind(self, kind: str) -> None:
        self._show(kind)
        self.setFocus()
        if isinstance(box := self.focusProxy(), GrowingEditor | QLineEdit):
            box.selectAll()
        self._read(None)

    def _show(self, kind: str) -> None:
        """Each kind's box is made when it is first wanted, and keeps its content while another is tried."""
        self._kind = kind
        if kind not in self._boxes:
            make = {_VALUE: self._value_box, _MEMBER: self._member_box, _CALCULATION: self._calculation_box}[kind]
            self._boxes[kind] = make()
            self._line.insertWidget(0, self._boxes[kind][0], 1)
        for each, (box, _) in self._boxes.items():
            box.setVisible(each == kind)
        self.setFocusProxy(self._boxes[kind][0])
        self._switch.setAccessibleDescription(kind)
        self.fit()

    def fit(self) -> None:
        builder = ancestor(self, ClauseBuilder)
        is_tight = builder and builder.width() < _ROOMY_LINES * line_height()
        self._switch.setText("▾" if is_tight else f"{self._kind} ▾")

    def showEvent(self, event: QShowEvent) -> None:
        self.fit()

    def _value_box(self) -> tuple[QWidget, Callable[[], str]]:
        name, type_, shown = self._blank.name, self._blank.type, self._blank.shown
        words = plain_value(self.text, type_, shown)
        if entries := self._entries():
            words = words or (self.text if self.text in self._listed else entries[0])
            choice = ChoiceBox(name, dict.fromkeys((*entries, words)), words)
            choice.activated.connect(lambda: self._read(None))
            return choice, lambda: self._listed.get(choice.currentText()) or value_text(choice.currentText(), type_)
        box = named(DateBox() if type_ is types.DATETIME else QLineEdit(), name)
        box.setMinimumWidth(_NARROWEST)
        box.setPlaceholderText(_PLACEHOLDERS.get(type_, "number"))
        first = (
            date.today().isoformat()
            if type_ is types.DATETIME
            else plain_value(_FIRST_VALUES.get(type_, "0"), type_, shown)
        )
        box.setText(first or "" if words is None else words)
        box.setCursorPosition(0)
        box.textChanged.connect(lambda: self._read(self._burst))
        box.editingFinished.connect(lambda: self._finish_typing(box))
        return box, lambda: self._typed_text(box)

    def _typed_text(self, box: QLineEdit) -> str:
        if isinstance(box, DateBox):
            return value_text(box.date, types.DATETIME) if box.date else quoted(box.text())
        mark = "point" if QLocale.system().decimalPoint() == "." else "comma"
        return value_text(box.text(), self._blank.type, self._blank.shown, mark)

    def _finish_typing(self, box: QLineEdit) -> None:
        """Shows a number as it was understood, such as 5% for 5."""
        self._burst, blank = object(), self._blank
        if blank.shown and blank.type in types.NUMBERS and (words := plain_value(self.text, blank.type, blank.shown)):
            box.blockSignals(True)
            box.setText(words)
            box.blockSignals(False)

    def _member_box(self) -> tuple[QWidget, Callable[[], str]]:
        others = {each.label: each.text for each in self._others()}
        if other := other_field(self.text, self._choices.fields):
            others[other.label] = other.text
        box = ChoiceBox(f"{self._blank.name} from member", others, other.label if other else "")
        box.activated.connect(lambda: self._read(None))
        return box, lambda: others[box.currentText()]

    def _calculation_box(self) -> tuple[QWidget, Callable[[], str]]:
        box = self._choices.code_box(f"{self._blank.name} as calculation", "value", self.text, "such as Price * 2")
        box.edited.connect(lambda _, burst: self._read(burst))
        return box, lambda: _one_value(box.text)

    def _read(self, burst: object) -> None:
        self.text = self._boxes[self._kind][1]()
        self.edited.emit(burst)


def _one_value(text: str) -> str:
    """Text that can stand within an action, which a line break or a comment would cut short."""
    if any(each.type == "COMMENT" for each in scan(text)):
        return f"({text}\n)"
    return text.replace("\n", " ").strip()


def _can_stand_for(field: FieldChoice, type_: Type) -> bool:
    own = without_null(field.type)
    is_alike = own is type_ or type_ in (*types.lineage(own), types.OBJECT) or {own, type_} <= types.NUMBERS
    is_alike = is_alike or (types.UNKNOWN in (own, type_) and not isinstance(own, EnumType))
    return is_alike and not (field.term and field.term.parameters)


class BuilderRow(QWidget):
    """A row of a builder."""

    edited = Signal(object)  # the burst
    removed = Signal()

    def _remover(self, name: str) -> QWidget:
        return sign_button("✕", name, self.removed.emit)


def sign_button(sign: str, name: str, clicked: Callable[[], object]) -> QWidget:
    result = named(button(sign, clicked), name)
    result.setToolTip(name)
    return result


def discard(widget: QWidget) -> None:
    widget.hide()
    widget.deleteLater()


class ClauseBuilder(QWidget):
    """The builder of one clause. It keeps its rows for text that they wrote, so a half-finished row stays as it is."""

    edited = Signal(str, object)

    def __init__(self, context: Context, name: str, before: QWidget) -> None:
        """The Tab key leads here from `before`."""
        super().__init__()
        self._context, self._before, self._layout = context, before, column()
        named(self, name).setLayout(self._layout)
        self._top: BuilderRow | None = None
        self._snippet: Snippet | None = None
        self._shown: tuple[object, str] = None, ""
        self._offered: list[object] = []
        self._pause = pause_timer(self, self._build)

    def _rows(self, choices: FieldChoices) -> BuilderRow:
        """The row that holds all others."""
        raise NotImplementedError

    def _text(self, earlier: str) -> str:
        """What the rows say now."""
        raise NotImplementedError

    def refresh(self, snippet: Snippet | None, subject: object) -> None:
        """Shows that clause. `subject` tells one rule from another."""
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
        elif is_rechecked and self.isEnabled() and not self._has_focus() and self._offered != _offers(snippet):
            self._build()

    def resizeEvent(self, event: QResizeEvent) -> None:
        boxes: Iterable[ValueBox] = self.findChildren(ValueBox)
        for each in boxes:
            each.fit()

    def focus(self) -> None:
        if self._top:
            self._top.setFocus()
            QTimer.singleShot(_LAYOUT_MS, self, self._show_focus)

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
        had_focus, old, choices = self._has_focus(), self._top, FieldChoices(self._context, snippet)
        self._offered = _offers(snippet)
        self._top = self._rows(choices)
        choices.setParent(self._top)
        self._top.edited.connect(self._write)
        self._layout.addWidget(self._top)
        self._top.show()
        self.setEnabled(True)
        if had_focus:
            self.focus()
        if old:
            discard(old)
        self._order_tabs()

    def _order_tabs(self) -> None:
        """Makes Tab follow the layout, where Qt would put each new box last in the window."""
        for first, second in pairwise((self._before, *_controls(self.layout()))):
            self.setTabOrder(first, second)

    def _write(self, burst: object) -> None:
        if (text := self._text(self._shown[1])) != self._shown[1]:
            self._shown = self._shown[0], text
            self.edited.emit(text, burst)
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


def _offers(snippet: Snippet) -> list[object]:
    """All that rows are made from besides the text, in a form that is equal from one check to the next."""
    fields = (*field_choices(snippet).values(), *fact_choices(snippet).values())
    described = ((each.label, str(each.type), each.blank.shown, getattr(each.type, "numbers", ())) for each in fields)
    return [*described, *snippet.checked.scope.terms.visible.values()]
