"""Waiting for background work that a command cannot go on without, with a progress dialog and Cancel."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import CancelledError, wait
from contextlib import nullcontext, suppress
from dataclasses import replace
from threading import Event
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialogButtonBox, QProgressBar, QWidget

from composer.state.background import with_ui_priority
from composer.state.context import Context
from composer.widgets.controls import Label, named
from composer.widgets.prompts import Cancelled, FormDialog, require
from engine.background import in_thread

if TYPE_CHECKING:
    from engine.batch.workers import Progress
    from engine.language.checking.rulesets import Checked

T = TypeVar("T")

_UNNOTICED_SECONDS = 0.15
_POLL_MS, _COUNT_POLL_MS = 20, 80
_STEPS = 1000


def wait_for(parent: QWidget, doing: str, work: Callable[[], T], *, can_cancel: bool = True) -> T:
    """Does `work` off the UI thread, with a dialog if it takes long. Cancelled work runs on, to no effect."""
    future = in_thread(work)
    while not wait([future], _UNNOTICED_SECONDS).done:
        with nullcontext() if can_cancel else suppress(Cancelled):
            require(_ProgressDialog(parent, f"{doing}…", doing, future.done, can_cancel=can_cancel))
    return future.result()


def wait_for_rows(parent: QWidget, subject: str, work: Callable[[Progress], T]) -> T:
    """As `wait_for`, for work that reports how many rows it has done. Cancel ends the work."""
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
        words.setText(f"{doing}: {done:,}{f' of about {total:,}' if total else ''} rows" if done else f"{doing}…")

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
