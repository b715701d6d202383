"""The wait for a batch, with its progress and Cancel."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import CancelledError, wait
from dataclasses import replace
from threading import Event
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialogButtonBox, QProgressBar, QWidget

from composer.state.context import Context
from composer.state.right_of_way import yielding
from composer.widgets.controls import Label, named
from composer.widgets.prompts import form_dialog, require, wait_for
from engine.background import in_thread

if TYPE_CHECKING:
    from engine.batch.feeds import Feed
    from engine.batch.progress import Progress
    from engine.batch.workers import Workers
    from engine.language.checking import Checked

T = TypeVar("T")

_UNNOTICED_SECONDS = 0.15
_POLL_MS = 80
_STEPS = 1000
_FEW_ROWS = 5000  # these are done before other processes would have started


def workers_for(feed: Feed) -> Workers:
    """A host may carry something from one run to the next, so it stays in one process."""
    from engine.batch.workers import ALONE, Workers

    is_few = (feed.estimated_runs() or _FEW_ROWS) < _FEW_ROWS
    return ALONE if is_few or feed.recipe.host else Workers(os.cpu_count() or 1)


def with_progress(parent: QWidget, subject: str, work: Callable[[Progress], T]) -> T:
    """Does the work off the UI thread. Cancel ends it, and raises `Cancelled`."""
    cancel = Event()
    news: list[tuple[str, int, int | None]] = [("Reading", 0, None)]

    def progress(doing: str, done: int, total: int | None) -> None:
        if cancel.is_set():
            raise CancelledError
        news[0] = doing, done, total

    future = in_thread(yielding(lambda: work(progress), cancel, is_awaited=True))
    if wait([future], _UNNOTICED_SECONDS).done:
        return future.result()
    words, bar = named(Label(look="muted"), "Rows done"), named(QProgressBar(), "Progress")
    bar.setTextVisible(False)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    dialog = form_dialog(parent, "Please wait", buttons, Label(subject, wraps=True), bar, words)

    def show() -> None:
        doing, done, total = news[0]
        bar.setRange(0, _STEPS if total else 0)
        bar.setValue(min(done * _STEPS // total, _STEPS) if total else 0)
        words.setText(f"{doing}: {done:,}{f' of about {total:,}' if total else ''} rows" if done else f"{doing}…")
        if future.done():
            dialog.accept()

    timer = QTimer(dialog)
    timer.timeout.connect(show)
    timer.start(_POLL_MS)
    dialog.rejected.connect(cancel.set)
    require(dialog)
    return future.result()


def checked_now(context: Context, window: QWidget) -> Checked:
    """Of the ruleset with all that has been typed, and with the scenarios that a check leaves out."""
    context.workspace.committing.emit()
    checked = context.checks.fresh or wait_for(window, "Checking the rules", context.checks.subject.check)
    return replace(checked, ruleset=context.workspace.ruleset)
