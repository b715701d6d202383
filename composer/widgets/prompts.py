"""Message boxes, forms, file dialogs and progress dialogs. Backing out of one raises `Cancelled`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import wraps
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from PySide6.QtCore import QEvent, QObject, QRect, QSize, Qt, QTimer, SignalInstance
from PySide6.QtGui import QIcon, QShowEvent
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
from composer.widgets.layouts import STRETCH, LayoutPart, boxed, column, scrolling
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
_TEXT_LENGTHS = range(1500, 0, -100)
_AROUND_MESSAGE = QSize(90, 180)  # a message box's icon, and its buttons and opened details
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
    if details:
        box.setDetailedText(details)
    box.exec()
    box.deleteLater()


@contextmanager
def reporting(window: QWidget, headline: str) -> Iterator[None]:
    """Shows a RuleError to the user, and ends the command that was under way."""
    try:
        yield
    except RuleError as error:
        tell(window, headline, str(error))
        raise Cancelled from error


def choose(parent: QWidget, headline: str, explanation: str, *answers: str) -> str:
    """Asks which answer to take. The first is the default, and should be the one that loses nothing."""
    return _answer_of(_message_box(parent, headline, explanation), answers)


def confirm_loss(parent: QWidget, headline: str, explanation: str, answer: str) -> None:
    """Asks whether to go on although work is lost. Enter cancels."""
    _answer_of(_message_box(parent, headline, explanation), [answer], loses=True)


def choose_over(window: QWidget, headline: str, things: Sequence[str], *answers: str, loses: bool = False) -> str:
    """As `choose`, with a list of all that is at stake. Enter cancels if even the first answer `loses` it."""
    lines = [shortened(each, _LONGEST_LINE) for each in things]
    wordings = (first_lines(lines, count) for count in range(_IN_VIEW, 0, -1))
    return _answer_of(_message_box(window, headline, "\n".join(things), wordings), answers, loses=loses)


def screen_room(widget: QWidget) -> QSize:
    """The largest size of a dialog on the widget's screen, which leaves room for a frame."""
    return widget.screen().availableSize() - QSize(2, 2) * line_height()


def _message_box(parent: QWidget, headline: str, whole: str, wordings: Iterable[str] | None = None) -> QMessageBox:
    """Shows the first of ever shorter wordings that leaves the buttons on the screen. The details then have all."""
    box = QMessageBox(parent)
    box.setWindowTitle("Rule Composer")
    box.setIcon(QMessageBox.Icon.Warning)
    box.setTextFormat(Qt.TextFormat.PlainText)
    screen = screen_room(parent)
    room = QSize(min(screen.width() // 2, 500), screen.height()) - _AROUND_MESSAGE  # as wide as Qt makes the box
    for wording in wordings or (shortened(whole, most) for most in _TEXT_LENGTHS):
        box.setText(f"{headline}\n\n{wording}")
        area = box.fontMetrics().boundingRect(QRect(0, 0, room.width(), 0), Qt.TextFlag.TextWordWrap, box.text())
        if area.height() <= room.height():
            break
    box.setDetailedText("" if wording == whole else whole)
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
    """A column of parts above a row of buttons, by default OK and Cancel. `answer` is another wording for OK.

    It grows with its parts as far as the screen allows. Then they scroll, and the `foot` and the buttons stay in view.
    """

    def __init__(
        self,
        parent: QWidget,
        title: str,
        *parts: LayoutPart,
        foot: Sequence[QWidget] = (),
        answer: str = "",
        buttons: _Button = _Button.Ok | _Button.Cancel,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(380)
        self.buttons = QDialogButtonBox(buttons)
        if answer:
            self.accept_button.setText(answer)
        self._body = boxed(column(*parts, margins=(16, 16, 16, 0), spacing=10))
        self._area = scrolling(self._body)
        self._foot = boxed(column(*foot, self.buttons, margins=(16, 10, 16, 16), spacing=10))
        self.setLayout(column(self._area, self._foot, spacing=0, grow=[self._area]))
        for part in (self._body, self._area, self._foot):
            part.installEventFilter(self)
        for each in self.buttons.buttons():
            each.setIcon(QIcon())  # they were made before the style sheet, which drops icons, could reach them
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(super().reject)

    @property
    def accept_button(self) -> QPushButton:
        return self.buttons.button(self.buttons.standardButtons() & ~_Button.Cancel)

    def showEvent(self, event: QShowEvent) -> None:
        if not self.testAttribute(Qt.WidgetAttribute.WA_Resized):
            body = self._body.sizeHint().width() + self._area.verticalScrollBar().sizeHint().width()
            wanted = max(self.minimumWidth(), body, self._foot.sizeHint().width())
            width = min(wanted, screen_room(self).width())
            self.resize(width, sum(_height(each, width, is_least=False) for each in (self._body, self._foot)))
        self._fit()
        super().showEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest and self.isVisible():
            self._fit()
        elif event.type() == QEvent.Type.KeyPress and watched is self._area:
            event.ignore()  # it would take the arrow keys even with nothing to scroll
            return not self._area.verticalScrollBar().maximum()
        return False

    def _fit(self) -> None:
        height = sum(_height(each, self.width(), is_least=True) for each in (self._body, self._foot))
        least = QSize(self._body.minimumSizeHint().width(), height)
        if (size := self.size().expandedTo(least).boundedTo(screen_room(self))) != self.size():
            self.resize(size)
            beyond = self.frameGeometry().bottom() - self.screen().availableGeometry().bottom()
            if beyond > 0 and self.windowHandle().isVisible():
                self.move(self.x(), self.y() - beyond)


def _height(part: QWidget, width: int, *, is_least: bool) -> int:
    """The height that the part needs at that width, or that it would like."""
    layout = part.layout()
    assert layout is not None
    if layout.hasHeightForWidth():
        return layout.totalMinimumHeightForWidth(width) if is_least else layout.totalHeightForWidth(width)
    return (part.minimumSizeHint() if is_least else part.sizeHint()).height()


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
    box.setMinimumWidth(1)  # or a long choice would make it wider than the screen
    require(FormDialog(parent, title, Label(question, wraps=True), box))
    return box.currentText()


def ask_text(
    parent: QWidget, title: str, question: str, text: str, fault_in: Callable[[str], str], *further: QWidget
) -> str:
    """Asks for one line. `fault_in` says what is wrong with an answer, or nothing."""
    field = text_field(question, text)
    field.setMinimumWidth(min(field.fontMetrics().horizontalAdvance(f"{text}WW"), line_height() * 36))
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
    dialog = FormDialog(parent, title, *parts, foot=[fault])

    def validate(*_: object) -> None:
        try:
            answer()
            fault.say("")
        except ValueError as error:
            fault.say(str(error))
        dialog.accept_button.setEnabled(not fault.text())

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
        super().__init__(parent, title, fields, STRETCH, foot=[fault])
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
