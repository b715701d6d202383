"""Keeps the solver from holding up its caller: a watchdog for queries, and a process that can be killed.

z3 now and then overlooks its own time limit. In a process of its own it also takes no turns from the window.
"""

from __future__ import annotations

import atexit
import io
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from decimal import ROUND_HALF_EVEN, Context, setcontext
from threading import Event, get_ident
from types import FunctionType
from typing import Any, TypeAlias, TypeVar, cast

from engine.background import give_way, in_thread
from engine.batch.recipes import without_origin
from engine.language.checking.rulesets import Checked, check
from engine.library.dates import in_zone
from engine.model.errors import RuleError
from engine.model.process import collect_seldom
from engine.runtime.child_process import ChildProcess, parent_connection, send

T = TypeVar("T")

_Answer: TypeAlias = tuple[Any, Exception | None, bool]  # the result or the error, and whether the process is spent

_QUERY_SECONDS = 12.0  # that one query may take
_POLL_SECONDS = 0.05  # between two chances to cancel

_queries: dict[int, tuple[float, Callable[[], None]]] = {}  # by thread: since when, and how to interrupt it
_exiting = Event()
_idle: list[ChildProcess] = []


class SolverStuckError(RuleError):
    """A query to z3 has outlasted its time limit."""

    kind = "Solver"

    def __init__(self) -> None:
        super().__init__("The solver could not finish with these rules.")


@contextmanager
def solver_query(interrupt: Callable[[], None]) -> Iterator[None]:
    """Marks a query to z3 for the watchdog. If the answer comes after the caller has gone, the work ends."""
    if _exiting.is_set():
        raise SolverStuckError
    _queries[get_ident()] = time.monotonic(), interrupt
    try:
        yield
    finally:
        since, _ = _queries.pop(get_ident())
    if time.monotonic() - since > _QUERY_SECONDS:
        raise SolverStuckError


def with_watchdog(work: Callable[..., T], *arguments: Any, zone: str = "") -> T:
    """Runs solver work on a thread, in that time zone. SolverStuckError leaves the thread behind."""
    threads: list[int] = []

    def run() -> T:
        threads.append(get_ident())
        setcontext(Context(prec=28, rounding=ROUND_HALF_EVEN))  # whatever the caller's own is
        return in_zone(zone, work)(*arguments)

    future = in_thread(run, inherits_context=True)
    while not wait([future], 0.5).done:
        if threads and (query := _queries.get(threads[0])) and time.monotonic() - query[0] > _QUERY_SECONDS:
            raise SolverStuckError
    return future.result()


@atexit.register
def _leave_z3() -> None:
    """Interrupts the queries at exit, when tearing the library down would crash a thread that is inside it."""
    _exiting.set()
    end = time.monotonic() + 2
    while _queries and time.monotonic() < end:
        for _, interrupt in [*_queries.values()]:
            interrupt()
        time.sleep(0.01)


class _RequestPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        give_way()
        if isinstance(value, type | FunctionType):
            if value.__module__.partition(".")[0] not in ("engine", *sys.stdlib_module_names):
                raise pickle.PicklingError  # a host's module is not imported a second time
        elif isinstance(value, Checked):
            return check, (without_origin(value.ruleset), value.scope.given_schema)
        return NotImplemented


def run_in_solver_process(work: Callable[..., T], *arguments: Any) -> T:
    """Runs `work` in a child process, which is killed if the caller's `between_items` raises.

    Arguments that cannot be pickled, such as rules on a host's classes, make it run in this process.
    """
    try:
        _RequestPickler(request := io.BytesIO()).dump((work, arguments))
    except (pickle.PicklingError, AttributeError, TypeError, RecursionError):
        return work(*arguments)
    worker, is_spent = _free_worker(), True
    try:
        answer = in_thread(lambda: _exchange(worker, request.getvalue()))
        give_way()
        while not wait([answer], _POLL_SECONDS).done:
            give_way()
        result, error, is_spent = answer.result()
    finally:
        if is_spent or _idle:
            worker.end()
        else:
            _idle.append(worker)
    if error:
        raise error
    return cast(T, result)


def _exchange(worker: ChildProcess, request: bytes) -> _Answer:
    try:
        worker.request(request)
        answer: _Answer = worker.receive()
    except (OSError, ValueError, EOFError, pickle.UnpicklingError):
        return None, RuleError("The solver stopped unexpectedly."), True
    return answer


def _free_worker() -> ChildProcess:
    with suppress(IndexError):
        if (worker := _idle.pop()).poll() is None:
            return worker
        worker.end()
    return ChildProcess(_serve, stderr=subprocess.DEVNULL)


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


def _serve() -> None:
    """Answers requests, in the child process."""
    requests, answers = parent_connection()
    collect_seldom()
    while True:
        result = error = None
        try:
            work, arguments = pickle.loads(requests.get())
            result = work(*arguments)
        except Exception as raised:
            error = raised
        send((result, error, bool(_queries)), answers)
