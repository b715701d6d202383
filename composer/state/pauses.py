"""Work that waits until changes have stopped coming."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer


def pause_timer(parent: QObject, call: Callable[[], object]) -> QTimer:
    """A timer that debounces `call`: it calls once when its time is up, and starting it again puts that off."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.timeout.connect(call)
    return timer
