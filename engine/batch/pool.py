"""Spreads a stream of work over several processes, and gives the results in the order of the input."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

from engine.model.errors import RunError

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK = 250  # items sent at once, so that sending costs little beside the work
_CHUNKS_AHEAD = 2  # for each process; this bounds the memory that a long input takes

_work: Callable[[Any], Any]  # set in each process of the pool


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Generator[Result, None, None]:
    """Like `map`. `work` is pickled once for each process, and must not raise. Input of one chunk starts none."""
    remaining = iter(items)
    chunks = iter(lambda: list(islice(remaining, CHUNK)), [])
    first = list(islice(chunks, 2))
    if len(first) < 2:
        yield from map(work, chain(*first))
        return

    jobs = min(jobs, os.cpu_count() or 1)
    # Spawning works alike on every system, and is safe beside threads.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start, (work,))
    pending: deque[Future[list[Result]]] = deque()
    try:
        for chunk in chain(first, chunks):
            with _interrupts_held():
                pending.append(pool.submit(_work_through, chunk))
            if len(pending) > jobs * _CHUNKS_AHEAD:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except BrokenExecutor:
        raise RunError("Worker", "A worker process stopped unexpectedly. Run with one job to see why.") from None
    finally:
        pool.shutdown(wait=not pending, cancel_futures=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started in here inherits the hold, so Ctrl+C cannot strike it before it is ready to ignore that."""
    if sys.platform == "win32":
        yield
        return
    held = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, held)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches every process, and the parent answers it
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed cannot shut its pool down."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work_through(chunk: list[Any]) -> list[Any]:
    return [_work(each) for each in chunk]
