"""Work that happens off the UI thread."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Event
from typing import Any, TypeAlias, TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from composer.state.right_of_way import yielding
from engine.background import in_thread

T = TypeVar("T")
_Request: TypeAlias = tuple[Callable[[Event], Any], Callable[[Any], object]]


class _Courier(QObject):
    """Carries calls to the UI thread. It is never deleted, as emitting a signal of a dying object crashes."""

    sent = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.sent.connect(self._hand_over, Qt.ConnectionType.QueuedConnection)

    def _hand_over(self, call: Callable[[], object]) -> None:
        call()


_courier = _Courier()


def soon(owner: QObject, call: Callable[[], object]) -> None:
    """Calls it from the UI thread's event loop, unless its owner has been deleted by then.

    `QTimer.singleShot(0, owner, call)` would too, but in PySide 6.8 it crashes or hangs the process if `call` raises.
    """
    with suppress(RuntimeError):  # the process is ending
        _courier.sent.emit(lambda: isValid(owner) and call())


def when_done(future: Future[T], owner: QObject, call: Callable[[Future[T]], object]) -> None:
    future.add_done_callback(lambda _: soon(owner, lambda: call(future)))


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

    @property
    def is_busy(self) -> bool:
        return self._wanted is not None

    def start(self, work: Callable[[Event], T], done: Callable[[T], object]) -> None:
        """Runs `work` in a thread and `done` on the UI's. The event is set when the answer is no longer wanted."""
        self._want((work, done))

    def cancel(self) -> None:
        if self.is_busy:
            self._want(None)

    def _want(self, request: _Request | None) -> None:
        self._cancel.set()
        self._wanted = request
        if request and not self._running:
            self._running, self._cancel = request, (cancel := Event())
            work = yielding(lambda: request[0](cancel), cancel if self._cuts_short else None)
            when_done(in_thread(work), self, self._deliver)
        self.busy_changed.emit()

    def _deliver(self, future: Future[Any]) -> None:
        request, self._running = self._running, None
        if request is not None and request is self._wanted:
            self._want(None)
            request[1](future.result())
        else:
            self._want(self._wanted)
