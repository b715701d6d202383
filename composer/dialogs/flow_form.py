"""A dialog that says what is wrong with its answer, or else what that would do, as it is filled in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from composer.widgets.controls import Label, Message, combo_box, named, text_field
from composer.widgets.layouts import boxed
from composer.widgets.prompts import FormDialog, require
from engine.flows.values import ActionError
from engine.model.errors import RuleError

T = TypeVar("T")

_SIGNALS = {
    QLineEdit: "textChanged",
    QPlainTextEdit: "textChanged",
    QComboBox: "currentIndexChanged",
    QCheckBox: "toggled",
}


class Form:
    """A dialog that says, as it is filled in, what is wrong with its answer or else what that would do."""

    def __init__(self, parent: QWidget, title: str, *parts: QWidget) -> None:
        self._verdict = named(Message(), "Verdict")
        self.dialog = FormDialog(parent, title, *parts, self._verdict)
        self.dialog.setMinimumWidth(500)
        self._read: Callable[[], tuple[Any, str]] = lambda: (None, "")

    def ask(self, read: Callable[[], tuple[T, str]]) -> T:
        """`read` gives the answer and its effect in words, or raises the reason why there is none."""
        self._read = read
        self.watch(self.dialog)
        require(self.dialog)
        return read()[0]

    def watch(self, part: QWidget) -> None:
        for kind, signal in _SIGNALS.items():
            for each in part.findChildren(kind):  # type: ignore[var-annotated]
                getattr(each, signal).connect(lambda *_: self.validate())
        self.validate()

    def validate(self) -> None:
        try:
            words, look = self._read()[1], "plain-box"
        except (ActionError, RuleError) as error:
            words, look = f"✕ {error.message}", "error-box"
        self._verdict.say(words, look)
        self.dialog.accept_button.setEnabled(look == "plain-box")
        self.dialog.fit_height()


def fields(by_title: dict[str, QWidget]) -> QWidget:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    for title, each in by_title.items():
        layout.addRow(Label(title), named(each, title))
    return boxed(layout)


def choice(titles: list[str], current: int = 0) -> QComboBox:
    box = combo_box("", titles, least_characters=14)
    box.setMaxVisibleItems(26)
    box.setCurrentIndex(current)
    return box


def line(text: object = "", placeholder: str = "") -> QLineEdit:
    field = text_field("", "" if text is None else str(text), placeholder)
    field.setCursorPosition(0)
    return field
