"""Work off the UI thread: starting it, making it wait while the user types, and bringing its answer back."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from threading import Event
from typing import Any, TypeAlias, TypeVar

from PySide6.QtCore import QAbstractEventDispatcher, QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from engine.background import between_items, in_thread
from engine.model.errors import RuleError

_LONGEST_WAIT = 0.1  # in seconds: the window may itself be waiting for the work, or for a lock that the work holds
_LONGEST_RUN = 0.4  # before work that has waited so long gives way again
_FRAME = 0.012  # Qt says that it is about to wait, and may then paint before it says that it woke
_POLL = 0.004
_SWITCH_INTERVAL = 0.0005  # how long each call from Qt into Python waits for a busy thread; one repaint makes hundreds
_HEAD_START = 0.02  # short work is not worth holding up

T = TypeVar("T")
_Request: TypeAlias = tuple[Callable[[Event], Any], Callable[[Any], object]]


class _UiThreadCaller(QObject):
    """Carries calls to the UI thread. It is never deleted, as emitting a signal of a dying object crashes."""

    sent = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.sent.connect(self._hand_over, Qt.ConnectionType.QueuedConnection)

    def _hand_over(self, call: Callable[[], object]) -> None:
        call()


_caller = _UiThreadCaller()


def soon(owner: QObject, call: Callable[[], object]) -> None:
    """Calls it from the UI thread's event loop, unless its owner has been deleted by then.

    `QTimer.singleShot(0, owner, call)` would too, but in PySide 6.8 it crashes or hangs the process if `call` raises.
    """
    with suppress(RuntimeError):  # the process is ending
        _caller.sent.emit(lambda: isValid(owner) and call())


def when_done(future: Future[T], owner: QObject, call: Callable[[Future[T]], object]) -> None:
    future.add_done_callback(lambda _: soon(owner, lambda: call(future)))


def pause_timer(parent: QObject, call: Callable[[], object]) -> QTimer:
    """A timer that debounces `call`: it calls once when its time is up, and starting it again puts that off."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.timeout.connect(call)
    return timer


class LatestJob(QObject):
    """Does one piece of work at a time. A newer request cancels the older, whose answer is then dropped."""

    busy_changed = Signal()

    def __init__(self, parent: QObject, *, cuts_short: bool = False) -> None:
        """With `cuts_short`, work is stopped wherever it is once it is not wanted. It must then change nothing."""
        super().__init__(parent)
        self._cuts_short = cuts_short
        self._wanted: _Request | None = None
        self._running: _Request | None = None
        self._cancel = Event()
        self._start_later: Callable[[], object] = lambda: None
        self._pause = pause_timer(self, lambda: self._start_later())

    @property
    def is_busy(self) -> bool:
        return self._wanted is not None

    @property
    def is_pending(self) -> bool:
        """Whether work is under way, or about to start."""
        return self.is_busy or self._pause.isActive()

    def start(self, work: Callable[[Event], T], done: Callable[[T], object]) -> None:
        """Runs `work` in a thread and `done` on the UI's. The event is set when the answer is no longer wanted."""
        self._pause.stop()
        self._want((work, done))

    def debounce(self, milliseconds: int, start: Callable[[], object]) -> None:
        """Cancels the work, and calls `start` after a pause, unless there is another request before then."""
        self.cancel()
        self._start_later = start
        self._pause.start(milliseconds)

    def cancel(self) -> None:
        self._pause.stop()
        if self.is_busy:
            self._want(None)

    def _want(self, request: _Request | None) -> None:
        self._cancel.set()
        self._wanted = request
        if request and not self._running:
            self._running, self._cancel = request, (cancel := Event())
            work = with_ui_priority(lambda: request[0](cancel), cancel if self._cuts_short else None)
            when_done(in_thread(work), self, self._deliver)
        self.busy_changed.emit()

    def _deliver(self, future: Future[Any]) -> None:
        request, self._running = self._running, None
        if request is not None and request is self._wanted:
            self._want(None)
            request[1](future.result())
        else:
            self._want(self._wanted)


def or_error(work: Callable[[], T]) -> T | RuleError:
    """What the work gives, or the RuleError that it raises, for an answer that is shown either way."""
    try:
        return work()
    except RuleError as error:
        return error


@contextmanager
def cancel_on_exit() -> Iterator[Event]:
    """Gives an event that is set when the block ends, to stop work that nobody waits for any more."""
    cancel = Event()
    try:
        yield cancel
    finally:
        cancel.set()


def with_ui_priority(
    work: Callable[[], T], abandoned: Event | None = None, *, is_awaited: bool = False
) -> Callable[[], T]:
    """Wraps background work so that it waits while the UI thread is busy. Once abandoned, it raises CancelledError.

    Call this on the UI thread, and what it gives on another. While work `is_awaited` in a dialog there is no typing to
    give way to, only its own progress bar. Python runs one thread at a time, and Qt hands its turn over many times in
    one keystroke: each time, a busy thread would keep it for 5 ms.
    """
    is_busy = partial(_ui_activity().is_busy, 0 if is_awaited else _FRAME)
    waits_from = time.monotonic() + _HEAD_START

    def give_way() -> None:
        nonlocal waits_from
        if abandoned is not None and abandoned.is_set():
            raise CancelledError
        if is_busy() and (began := time.monotonic()) > waits_from:
            while is_busy():
                time.sleep(_POLL)
                if time.monotonic() > began + _LONGEST_WAIT:
                    waits_from = time.monotonic() + _LONGEST_RUN
                    return

    def run() -> T:
        between_items.set(give_way)
        return work()

    return run


class _UiActivity:
    def __init__(self) -> None:
        sys.setswitchinterval(_SWITCH_INTERVAL)
        self._idle_since = math.inf
        dispatcher = QAbstractEventDispatcher.instance()
        dispatcher.awake.connect(lambda: self._note(math.inf))
        dispatcher.aboutToBlock.connect(lambda: self._note(time.monotonic()))

    def is_busy(self, margin: float) -> bool:
        return time.monotonic() < self._idle_since + margin

    def _note(self, idle_since: float) -> None:
        self._idle_since = idle_since


_ui_activity = cache(_UiActivity)
