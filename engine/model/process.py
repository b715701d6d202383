"""Python's cycle collector and its warnings, which belong to the whole process and so to the host program."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import get_ident
from typing import Any

_may_pause = False


def collect_seldom() -> None:
    """For a process of our own. Python looks for garbage after every 700 new objects, and rules are many.

    The middle generation is kept small, since the window stalls while it is searched.
    """
    gc.set_threshold(100_000, 1, 30)


def allow_collector_pauses(is_allowed: bool = True) -> None:
    """Lets loading and inference turn the cycle collector off while they work, which makes large ones faster."""
    global _may_pause
    _may_pause = is_allowed


@contextmanager
def collector_paused(*, unless: bool = False) -> Iterator[None]:
    """Pauses the collector, if that is allowed, for work that makes many objects and no garbage cycles."""
    if unless or not _may_pause or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class _OneThread:
    """Takes the place of a warning filter's pattern, and matches every warning of the thread that made it."""

    def __init__(self) -> None:
        self.thread: int | None = get_ident()

    def match(self, message: str) -> bool:
        return get_ident() == self.thread


@contextmanager
def warnings_ignored() -> Iterator[None]:
    """Ignores this thread's warnings. `warnings.catch_warnings` would hide those of other threads too."""
    filters: Any = warnings.filters
    pattern = _OneThread()
    filters.insert(0, entry := ("ignore", pattern, Warning, None, 0))
    try:
        yield
    finally:
        pattern.thread = None  # another thread may have copied the filters
        with suppress(ValueError):
            filters.remove(entry)
