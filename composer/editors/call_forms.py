"""The forms in which a stand-in, and an expectation on calls, are made from choices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from PySide6.QtWidgets import QSpinBox, QWidget

from composer.widgets.controls import Label, Message, button, combo_box, named, text_field
from composer.widgets.item_views import dialog_size
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.prompts import LabelledForm
from engine.debugging.recording.calls import CalledMethod, plain_argument
from engine.debugging.recording.stand_ins import StandIn, settable_places
from engine.facts.json_codec import json_text, json_value, parse_json
from engine.facts.tabular.cells import cell_reader
from engine.language.queries import member_path, unconverted
from engine.language.syntax.calls import ANY, CallPattern, answered_calls, argument_number
from engine.language.typed import Constant
from engine.model import types
from engine.model.errors import FileError, RuleError
from engine.model.types import EnumType, Function, Primitive, Type, without_null

_RETURNS = "returns"
_AT_LEAST_ONCE, _EXACTLY, _NEVER = _HOW_OFTEN = "at least once", "exactly", "never"
_ACROSS = 3  # arguments on a line


def _as_json(typed: str, type_: Type) -> str:
    """What was typed as in a cell. Text in quotes, and null, are taken as in JSON. Raises ValueError."""
    plain = without_null(type_)
    is_typed = isinstance(plain, Primitive | EnumType) and plain not in (types.OBJECT, types.UNKNOWN)
    if not is_typed or typed == "null" or typed.startswith('"'):
        with suppress(FileError):
            return json_text(parse_json(typed))
    is_text = not is_typed or plain is types.STRING
    return json_text(typed if is_text else json_value(cell_reader(type_)(typed), type_))


def _as_typed(text: str, type_: Type) -> str:
    """JSON without its quotes, where that reads the same."""
    with suppress(FileError, ValueError):
        value = parse_json(text)
        is_bare = isinstance(value, str) and value.isprintable() and value == value.strip() != ""
        if is_bare and argument_number(value) is None and _as_json(value, type_) == json_text(value):
            return str(value)
    return text


class _Arguments(QWidget):
    """A box for each argument of a call, which offers the values that rules give it. An empty one stands for any."""

    def __init__(
        self, method: CalledMethod, count: int, given: Sequence[str], name: str, changed: Callable[[], None]
    ) -> None:
        super().__init__()
        self._types = [method.argument_type(count, at) for at in range(count)]
        self._boxes = []
        calls = [each for each in method.calls if len(each.arguments) == count]
        callee = calls[0].callee if calls else None
        names = [each.name for each in callee.parameters] if isinstance(callee, Function) else []
        for at, type_ in enumerate(self._types):
            constants = (each for call in calls if isinstance(each := unconverted(call.arguments[at]), Constant))
            known = dict.fromkeys(_as_typed(json_text(plain_argument(each.value)), type_) for each in constants)
            box = combo_box(f"Argument {at + 1}{name}", ["", *known], least_characters=10)
            box.setEditable(True)
            box.setCompleter(None)  # type: ignore[arg-type]  # it would finish a value that is complete
            box.setEditText(_as_typed(given[at], type_) if at < len(given) and given[at] != ANY else "")
            if field := box.lineEdit():
                is_named = len({*names}) == count and names[at] != "value"
                passed = {(member_path(unconverted(call.arguments[at])) or ("",))[-1] for call in calls}
                title = names[at] if is_named else passed.pop() if len(passed) == 1 else ""
                field.setPlaceholderText(f"any {title or f'argument {at + 1}'}")
            box.editTextChanged.connect(lambda _: changed())
            self._boxes.append(box)
        groups = [self._boxes[at : at + _ACROSS] for at in range(0, count, _ACROSS)]
        self.setLayout(column(*(row(*each, grow=each) for each in groups), spacing=4))

    @property
    def texts(self) -> list[str]:
        typed = (each.currentText().strip() for each in self._boxes)
        return [_as_json(text, type_) if text else ANY for text, type_ in zip(typed, self._types, strict=True)]


class _CaseRow(QWidget):
    """One line of a stand-in: for which arguments, and what it then returns or sets."""

    def __init__(
        self, method: CalledMethod, pattern: CallPattern, value: str, number: int, changed: Callable[[], None]
    ) -> None:
        super().__init__()
        count = len(pattern.arguments) if pattern.arguments is not None else max(method.forms)
        call, name = method.forms.get(count, method.calls[0]), f" of case {number}"
        self._method, self._types = method, {"": call.type} | settable_places(call)
        self._types.setdefault(pattern.place, types.UNKNOWN)
        self._is_only_empty = pattern.arguments == ()
        self.arguments = _Arguments(method, count, pattern.arguments or (), name, changed)
        self._place = combo_box(
            f"Outcome{name}", (f"sets {e}" if e else _RETURNS for e in self._types), least_characters=16
        )
        self._place.setCurrentIndex([*self._types].index(pattern.place))
        self._value = text_field(f"Value{name}", value and _as_typed(value, self._types[pattern.place]))
        self._value.setPlaceholderText("a value, or: argument 1" if count else "a value")
        self._place.currentIndexChanged.connect(lambda _: changed())
        self._value.textChanged.connect(lambda _: changed())
        self.remove = named(button("Remove", self.hide), f"Remove case {number}")
        self.remove.clicked.connect(lambda: changed())
        when = Label("With" if count else "Always", "muted")
        outcome = row(Label("it", "muted"), self._place, self._value, self.remove, grow=[self._value])
        self.setLayout(
            column(row(when, self.arguments, grow=[self.arguments]), outcome, margins=(0, 0, 0, 12), spacing=4)
        )
        self.setFocusProxy(self.arguments.findChild(QWidget) or self._value)

    @property
    def line(self) -> tuple[CallPattern, str]:
        """Raises ValueError."""
        place, typed = [*self._types][self._place.currentIndex()], self._value.text().strip()
        texts = self.arguments.texts
        pattern = CallPattern(self._method.name, (), place) if self._is_only_empty else None
        if not typed and (place or self._method.is_used):
            raise ValueError('give it a value. For an empty text, type ""')
        value = typed if argument_number(typed) is not None else _as_json(typed or "null", self._types[place])
        return pattern or CallPattern.of(self._method.name, texts, place), value


class StandInForm(LabelledForm):
    """The form for all that one missing method returns and sets. `answers` are those of the whole scenario."""

    def __init__(self, parent: QWidget, method: CalledMethod, answers: Sequence[tuple[str, str]]) -> None:
        super().__init__(parent, f"Stand-in for {method.name}")
        self._method = method
        self._rows: list[_CaseRow] = []
        self._others = [each for each in answers if answered_calls(each[0]).method != method.name]
        self.answers = tuple(answers)
        self._list = column(spacing=0)
        hint = "The first case whose arguments fit gives the result, and a case without any serves all other calls."
        add = named(button("+ Case", lambda: self._add(CallPattern(method.name), "").setFocus()), "Add a case")
        self.add({"": column(Label(hint, "muted", wraps=True), boxed(self._list), row(add, STRETCH))})
        for text, value in (each for each in answers if each not in self._others):
            self._add(answered_calls(text), value)
        (self._rows[0] if self._rows else self._add(CallPattern(method.name), "")).setFocus()
        self.has_typing = False
        self.resize(dialog_size(40, 22))

    def _add(self, pattern: CallPattern, value: str) -> _CaseRow:
        self._rows.append(added := _CaseRow(self._method, pattern, value, len(self._rows) + 1, self._validate))
        self._list.addWidget(added)
        added.show()
        self._validate()
        return added

    def _validate(self) -> None:
        self.has_typing, lines = True, {}
        for number, each in enumerate((each for each in self._rows if not each.isHidden()), 1):
            try:
                pattern, value = each.line
                if pattern.text in lines:
                    raise ValueError("an earlier case is for the same arguments")
                StandIn.of(self._method, [(pattern, value)], self._method.forms.get(len(pattern.arguments or "")))
            except (ValueError, RuleError) as error:
                self.show_fault(f"Case {number}: {str(error).rstrip('.')}.")
                return
            lines[pattern.text] = value
        self.answers = (*self._others, *lines.items())
        self.show_fault("")


class ExpectedCallForm(LabelledForm):
    """The form for an expectation on calls."""

    def __init__(self, parent: QWidget, methods: Sequence[CalledMethod]) -> None:
        super().__init__(parent, "Expect a call")
        self._forms = [(each, count) for each in methods for count in sorted(each.forms)]
        titles = (f"{e.name}, with {count}" if len(e.forms) > 1 else e.name for e, count in self._forms)
        self._method = combo_box("Method", titles, least_characters=20)
        self._often, self._count = combo_box("How often", _HOW_OFTEN), named(QSpinBox(), "Times")
        self._count.setRange(1, 1_000_000)
        self._holder, self._reading = column(), named(Message(), "Reads as")
        self._arguments: _Arguments | None = None
        self.expectation = ""
        often = row(self._often, self._count, STRETCH)
        self.add({"Method": self._method, "How often": often, "With": self._holder, "": self._reading})
        self._method.currentIndexChanged.connect(self._show_arguments)
        for signal in (self._often.currentIndexChanged, self._count.valueChanged):
            signal.connect(self._validate)
        self._show_arguments()

    def _show_arguments(self) -> None:
        if self._arguments:
            self._arguments.hide()
            self._arguments.deleteLater()
        self._arguments = _Arguments(*self._forms[self._method.currentIndex()], (), "", self._validate)
        self._holder.addWidget(self._arguments)
        self._validate()

    def _validate(self) -> None:
        name, often = self._forms[self._method.currentIndex()][0].name, self._often.currentText()
        self._count.setVisible(often == _EXACTLY)
        count = {_EXACTLY: self._count.value(), _NEVER: 0}.get(often)
        try:
            texts = self._arguments.texts if self._arguments else []
        except ValueError as error:
            self.show_fault(f"This does not fit: {str(error).rstrip('.')}.")
            return
        self.expectation = CallPattern.of(name, texts, count=count).expectation
        self._reading.say(f"Expect: {self.expectation}", "muted")
        self.show_fault("")
