"""Makes background work wait while the window is answering the user.

Python runs one thread at a time, and Qt hands its turn over many times in one keystroke. Each time, a busy thread
would keep it for 5 ms.
"""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cache, partial
from threading import Event
from typing import TypeVar

from PySide6.QtCore import QAbstractEventDispatcher

from engine.background import between_items

T = TypeVar("T")

_LONGEST_WAIT = 0.1  # in seconds: the window may itself be waiting for the work, or for a lock that the work holds
_LONGEST_RUN = 0.4  # before work that has waited so long gives way again
_FRAME = 0.012  # Qt says that it is about to wait, and may then paint before it says that it woke
_GLANCE = 0.004
_TURN = 0.0005  # how long each call from Qt into Python waits for a busy thread; one repaint makes hundreds
_HEAD_START = 0.02  # short work is not worth holding up


def yielding(work: Callable[[], T], abandoned: Event | None = None, *, is_awaited: bool = False) -> Callable[[], T]:
    """Wraps background work so that it waits while the UI thread is busy. Once abandoned, it raises CancelledError.

    Call this on the UI thread, and what it gives on another. While work `is_awaited` in a dialog there is no typing to
    give way to, only its own progress bar. Python runs one thread at a time, and Qt hands its turn over many times in
    one keystroke: each time, a busy thread would keep it for 5 ms.
    """
    is_busy = partial(_window().is_busy, 0 if is_awaited else _FRAME)
    waits_from = time.monotonic() + _HEAD_START

    def give_way() -> None:
        nonlocal waits_from
        if abandoned is not None and abandoned.is_set():
            raise CancelledError
        if is_busy() and (began := time.monotonic()) > waits_from:
            while is_busy():
                time.sleep(_GLANCE)
                if time.monotonic() > began + _LONGEST_WAIT:
                    waits_from = time.monotonic() + _LONGEST_RUN
                    return

    def run() -> T:
        between_items.set(give_way)
        return work()

    return run


class _Window:
    def __init__(self) -> None:
        sys.setswitchinterval(_TURN)
        self._idle_since = math.inf
        dispatcher = QAbstractEventDispatcher.instance()
        dispatcher.awake.connect(lambda: self._note(math.inf))
        dispatcher.aboutToBlock.connect(lambda: self._note(time.monotonic()))

    def is_busy(self, margin: float) -> bool:
        return time.monotonic() < self._idle_since + margin

    def _note(self, idle_since: float) -> None:
        self._idle_since = idle_since


_window = cache(_Window)
