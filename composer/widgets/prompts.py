"""Message boxes, forms, file dialogs and progress dialogs. Backing out of one raises `Cancelled`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import wraps
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from PySide6.QtCore import Qt, QTimer, SignalInstance
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLayout,
    QLineEdit,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QWidget,
)

from composer.document.edits import name_fault
from composer.state.background import with_ui_priority
from composer.state.context import Context
from composer.widgets.controls import Label, Message, combo_box, named, text_field
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, LayoutPart, column
from engine.background import in_thread
from engine.model.errors import RuleError
from engine.model.words import first_lines, shortened

if TYPE_CHECKING:
    from engine.batch.workers import Progress
    from engine.language.checking.rulesets import Checked

P = ParamSpec("P")
T = TypeVar("T")

_WHOLE_NUMBER = re.compile(r"[-+]?([0-9]{1,18}|[0-9]{1,3}(,[0-9]{3}){1,5})")
_IN_VIEW, _LONGEST_LINE = 12, 110
_Button = QDialogButtonBox.StandardButton

_UNNOTICED_SECONDS = 0.15
_POLL_MS, _COUNT_POLL_MS = 20, 80
_STEPS = 1000


class Cancelled(Exception):  # noqa: N818
    """The user backed out. It ends the command that was under way."""


def cancellable(command: Callable[P, object]) -> Callable[P, None]:
    """Marks the outermost function of a command that asks questions or waits."""

    @wraps(command)
    def run(*arguments: P.args, **options: P.kwargs) -> None:
        with suppress(Cancelled):
            command(*arguments, **options)

    return run


def tell(parent: QWidget, headline: str, explanation: str, details: str = "") -> None:
    box = _message_box(parent, headline, explanation)
    box.setDetailedText(details)
    box.exec()
    box.deleteLater()


@contextmanager
def reporting(window: QWidget, headline: str) -> Iterator[None]:
    """Shows a RuleError to the user, and ends the command that was under way."""
    try:
        yield
    except RuleError as error:
        text = str(error)
        tell(window, headline, text, "" if shortened(text) == text else text)
        raise Cancelled from error


def choose(parent: QWidget, headline: str, explanation: str, *answers: str) -> str:
    """Asks which answer to take. The first is the default, and should be the one that loses nothing."""
    return _answer_of(_message_box(parent, headline, explanation), answers)


def confirm_loss(parent: QWidget, headline: str, explanation: str, answer: str) -> None:
    """Asks whether to go on although work is lost. Enter cancels."""
    _answer_of(_message_box(parent, headline, explanation), [answer], loses=True)


def choose_over(window: QWidget, headline: str, things: Sequence[str], *answers: str, loses: bool = False) -> str:
    """As `choose`, with a list of all that is at stake. Enter cancels if even the first answer `loses` it."""
    box = _message_box(window, headline, first_lines([shortened(each, _LONGEST_LINE) for each in things], _IN_VIEW))
    if things[_IN_VIEW:] or any(len(each) > _LONGEST_LINE for each in things):
        box.setDetailedText("\n".join(things))
    return _answer_of(box, answers, loses=loses)


def _message_box(parent: QWidget, headline: str, explanation: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle("Rule Composer")
    box.setIcon(QMessageBox.Icon.Warning)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{headline}\n\n{shortened(explanation)}")
    return box


def _answer_of(box: QMessageBox, answers: Sequence[str], *, loses: bool = False) -> str:
    """Shows the box with those answers. Enter cancels if even the first `loses` work."""
    roles = (QMessageBox.ButtonRole.AcceptRole, QMessageBox.ButtonRole.DestructiveRole)
    buttons = [box.addButton(answer, roles[loses or number > 0]) for number, answer in enumerate(answers)]
    cancel = box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(cancel if loses else buttons[0])
    box.exec()
    box.deleteLater()
    for answer, button in zip(answers, buttons, strict=True):
        if box.clickedButton() is button:
            return answer
    raise Cancelled


def require(dialog: QDialog) -> None:
    """Shows the dialog, and raises `Cancelled` unless it is accepted."""
    is_accepted = dialog.exec()
    dialog.deleteLater()
    if not is_accepted:
        raise Cancelled


class FormDialog(QDialog):
    """A column of parts above a row of buttons, by default OK and Cancel. `answer` is another wording for OK."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        *parts: LayoutPart,
        answer: str = "",
        buttons: _Button = _Button.Ok | _Button.Cancel,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(380)
        self.buttons = QDialogButtonBox(buttons)
        if answer:
            self.accept_button.setText(answer)
        self.setLayout(column(*parts, self.buttons, margins=(16, 16, 16, 16), spacing=10))
        for each in self.buttons.buttons():
            each.setIcon(QIcon())  # they were made before the style sheet, which drops icons, could reach them
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(super().reject)

    @property
    def accept_button(self) -> QPushButton:
        return self.buttons.button(self.buttons.standardButtons() & ~_Button.Cancel)

    def fit_height(self) -> None:
        """Grows to show all of a wrapped message, which Qt does not do by itself."""
        if self.isVisible():
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))


def ask_name(parent: QWidget, title: str, name: str, taken: Collection[str], *further: QWidget) -> str:
    return ask_text(parent, title, "Name", name, lambda text: name_fault(text, taken), *further)


def ask_number(parent: QWidget, title: str, question: str, number: int | None, allowed: range) -> int | None:
    """Asks for a whole number. An empty answer gives None."""

    def fault_in(text: str) -> str:
        is_sound = not text or (_WHOLE_NUMBER.fullmatch(text) and int(text.replace(",", "")) in allowed)
        return "" if is_sound else f"Type a whole number from {allowed[0]:,} to {allowed[-1]:,}, or nothing."

    answer = ask_text(parent, title, question, "" if number is None else str(number), fault_in)
    return int(answer.replace(",", "")) if answer else None


def ask_choice(parent: QWidget, title: str, question: str, choices: Sequence[str]) -> str:
    box = combo_box(question, choices)
    require(FormDialog(parent, title, Label(question, wraps=True), box))
    return box.currentText()


def ask_text(
    parent: QWidget, title: str, question: str, text: str, fault_in: Callable[[str], str], *further: QWidget
) -> str:
    """Asks for one line. `fault_in` says what is wrong with an answer, or nothing."""
    field = text_field(question, text)
    field.selectAll()

    def answer() -> str:
        if fault := fault_in(field.text().strip()):
            raise ValueError(fault)
        return field.text().strip()

    return ask_form(parent, title, answer, (field.textChanged,), (Label(question, wraps=True), field, *further))


def ask_form(
    parent: QWidget, title: str, answer: Callable[[], T], signals: Sequence[SignalInstance], parts: Sequence[QWidget]
) -> T:
    """Shows the parts, and gives `answer()`. That raises ValueError, which is shown, while the form is at fault."""
    fault = named(Message(), "What is wrong")
    dialog = FormDialog(parent, title, *parts, fault)

    def validate(*_: object) -> None:
        try:
            answer()
            fault.say("")
        except ValueError as error:
            fault.say(str(error))
        dialog.accept_button.setEnabled(not fault.text())
        dialog.fit_height()

    for signal in signals:
        signal.connect(validate)
    validate()
    require(dialog)
    return answer()


def ask_files(parent: QWidget, title: str, folder: Path, kinds: str, *, several: bool = False) -> list[Path]:
    dialog = QFileDialog(parent, title, str(folder), f"{kinds};;All files (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile)
    require(dialog)
    return [Path(each) for each in dialog.selectedFiles()]


def ask_folder(parent: QWidget, title: str, start: Path) -> Path:
    dialog = QFileDialog(parent, title, str(start))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    require(dialog)
    return Path(dialog.selectedFiles()[0])


def ask_target(parent: QWidget, title: str, suggestion: Path, kinds: Sequence[tuple[str, str]]) -> Path:
    """Asks where to save. Each kind is a description and an ending, which is added to a name that has none."""
    endings = {f"{description} (*{ending})": ending for description, ending in kinds}
    dialog = QFileDialog(parent, title, str(suggestion.parent), ";;".join(endings))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(kinds[0][1])
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(endings[chosen]))
    dialog.selectFile(suggestion.name)
    require(dialog)
    return Path(dialog.selectedFiles()[0]).resolve()


class LabelledForm(FormDialog):
    """Labelled fields. It cannot be accepted while it shows a fault, and Escape asks before it drops typed text."""

    def __init__(self, parent: QWidget, title: str) -> None:
        fields, fault = QFormLayout(), named(Message(), "What is missing")
        super().__init__(parent, title, fields, STRETCH, fault)
        self.setMinimumWidth(line_height() * 38)
        fields.setSpacing(8)
        fields.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._fields, self._message = fields, fault
        self.has_typing = False
        self._first: QLineEdit | None = None

    def add(self, fields: Mapping[str, QWidget | QLayout]) -> None:
        """Adds a line for each field, by its label."""
        for label, field in fields.items():
            self._fields.addRow(Label(label, "muted"), field)
        if self._first is not None and self._first.window() is self and self.focusWidget() is None:
            self._first.setFocus()

    def text_field(self, name: str, text: str, placeholder: str = "") -> QLineEdit:
        field = text_field(name, text, placeholder)
        self._first = self._first or field
        field.textEdited.connect(lambda: setattr(self, "has_typing", True))
        return field

    def show_fault(self, fault: str) -> None:
        self._message.say(fault, "error" if self.has_typing else "muted")
        self.accept_button.setEnabled(not fault)

    @cancellable
    def reject(self) -> None:
        """Escape comes here, and Cancel does not."""
        if self.has_typing:
            confirm_loss(self, "Discard what you typed?", "It has not been added to the rules.", "Discard")
        super().reject()


def wait_for(parent: QWidget, doing: str, work: Callable[[], T], *, can_cancel: bool = True) -> T:
    """Does `work` off the UI thread, with a dialog if it takes long. Cancelled work runs on, to no effect."""
    future = in_thread(work)
    while not wait([future], _UNNOTICED_SECONDS).done:
        with nullcontext() if can_cancel else suppress(Cancelled):
            require(_ProgressDialog(parent, f"{doing}…", doing, future.done, can_cancel=can_cancel))
    return future.result()


def wait_for_rows(parent: QWidget, subject: str, work: Callable[[Progress], T], unit: str = "rows") -> T:
    """As `wait_for`, for work that reports how many rows, or other units, it has done. Cancel ends the work."""
    cancel = Event()
    latest: tuple[str, int, int | None] = "Reading", 0, None

    def report(doing: str, done: int, total: int | None) -> None:
        nonlocal latest
        if cancel.is_set():
            raise CancelledError
        latest = doing, done, total

    future = in_thread(with_ui_priority(lambda: work(report), cancel, is_awaited=True))
    if wait([future], _UNNOTICED_SECONDS).done:
        return future.result()
    words = named(Label(look="muted"), "Rows done")
    dialog = _ProgressDialog(parent, subject, "Progress", future.done, words)

    def show() -> None:
        doing, done, total = latest
        dialog.bar.setRange(0, _STEPS if total else 0)
        dialog.bar.setValue(min(done * _STEPS // total, _STEPS) if total else 0)
        words.setText(f"{doing}: {done:,}{f' of about {total:,}' if total else ''} {unit}" if done else f"{doing}…")

    dialog.timer.timeout.connect(show)
    dialog.timer.setInterval(_COUNT_POLL_MS)
    dialog.rejected.connect(cancel.set)
    require(dialog)
    return future.result()


def checked_now(context: Context, window: QWidget) -> Checked:
    """Waits for the check of the ruleset with all that has been typed, and puts back the scenarios that it omits."""
    context.workspace.committing.emit()
    checked = context.checks.fresh or wait_for(window, "Checking the rules", context.checks.subject.check)
    return replace(checked, ruleset=context.workspace.ruleset)


class _ProgressDialog(FormDialog):
    """Closes itself once the work is done."""

    def __init__(
        self,
        parent: QWidget,
        text: str,
        name: str,
        is_done: Callable[[], bool],
        *below: QWidget,
        can_cancel: bool = True,
    ) -> None:
        bar = named(QProgressBar(), name)
        bar.setRange(0, 0)
        bar.setTextVisible(False)
        buttons = QDialogButtonBox.StandardButton.Cancel if can_cancel else QDialogButtonBox.StandardButton.NoButton
        super().__init__(parent, "Please wait", Label(text, wraps=True), bar, *below, buttons=buttons)
        self.bar, self.timer = bar, QTimer(self)
        self.timer.timeout.connect(lambda: self.accept() if is_done() else None)
        self.timer.start(_POLL_MS)
