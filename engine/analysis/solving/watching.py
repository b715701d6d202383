"""Keeps a caller from waiting for ever, since z3 now and then overlooks its own time limit."""

from __future__ import annotations

import atexit
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from decimal import ROUND_HALF_EVEN, Context, setcontext
from threading import Event, get_ident
from typing import TypeVar

from engine.background import in_thread
from engine.model.errors import RuleError

T = TypeVar("T")

_PATIENCE = 12.0  # seconds, for one question
_asking: dict[int, tuple[float, Callable[[], None]]] = {}  # by thread: since when, and how to interrupt it
_exiting = Event()


class Stuck(RuleError):
    kind = "Solver"

    def __init__(self) -> None:
        super().__init__("The solver could not finish with these rules.")


@contextmanager
def asking(interrupt: Callable[[], None]) -> Iterator[None]:
    """Around a question to z3. If the answer comes after the caller has gone, the work ends."""
    if _exiting.is_set():
        raise Stuck
    _asking[get_ident()] = time.monotonic(), interrupt
    try:
        yield
    finally:
        since, _ = _asking.pop(get_ident())
    if time.monotonic() - since > _PATIENCE:
        raise Stuck


def is_any_stuck() -> bool:
    """To be asked while no work is being waited for."""
    return bool(_asking)


def watched(work: Callable[[], T]) -> T:
    """Raises Stuck. The work's thread is then left behind, with all that it made."""
    threads: list[int] = []

    def run() -> T:
        threads.append(get_ident())
        setcontext(Context(prec=28, rounding=ROUND_HALF_EVEN))  # whatever the caller's own is
        return work()

    future = in_thread(run, inherits_context=True)
    while not wait([future], 0.5).done:
        if threads and (question := _asking.get(threads[0])) and time.monotonic() - question[0] > _PATIENCE:
            raise Stuck
    return future.result()


@atexit.register
def _leave_z3() -> None:
    """The library is torn down at exit, which would crash a thread that is still inside it."""
    _exiting.set()
    end = time.monotonic() + 2
    while _asking and time.monotonic() < end:
        for _, interrupt in [*_asking.values()]:
            interrupt()
        time.sleep(0.01)
