"""A dialog that says what is wrong with its answer, or else what that would do, as it is filled in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from composer.widgets.controls import Label, Message, named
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
    """`read` gives the answer and its effect in words, or raises the reason why there is none."""

    def __init__(self, parent: QWidget, title: str, *parts: QWidget) -> None:
        self._verdict = named(Message(), "Verdict")
        self.dialog = FormDialog(parent, title, *parts, self._verdict)
        self.dialog.setMinimumWidth(500)
        self._read: Callable[[], tuple[Any, str]] = lambda: (None, "")

    def ask(self, read: Callable[[], tuple[T, str]]) -> T:
        self._read = read
        self.watch(self.dialog)
        require(self.dialog)
        return read()[0]

    def watch(self, part: QWidget) -> None:
        for kind, signal in _SIGNALS.items():
            for each in part.findChildren(kind):  # type: ignore[var-annotated]
                getattr(each, signal).connect(lambda *_: self.judge())
        self.judge()

    def judge(self) -> None:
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
    box = QComboBox()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(14)
    box.setMaxVisibleItems(26)
    box.addItems(titles)
    box.setCurrentIndex(current)
    return box


def line(text: object = "", placeholder: str = "") -> QLineEdit:
    field = QLineEdit()
    field.setMaxLength(2**31 - 1)  # it would cut a long body short
    field.setText("" if text is None else str(text))
    field.setCursorPosition(0)
    field.setPlaceholderText(placeholder)
    return field
