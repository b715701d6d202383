"""Does the solver's work in another process, which takes no turns from this one and can be ended at any point."""

from __future__ import annotations

import atexit
import io
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from types import FunctionType
from typing import Any, TypeAlias, TypeVar, cast

from engine.background import give_way, in_thread
from engine.batch.child_process import ChildProcess, parent_connection, send
from engine.batch.recipes import bare
from engine.language.checking import Checked, check
from engine.model.errors import RuleError

T = TypeVar("T")
_Answer: TypeAlias = tuple[Any, Exception | None, bool]  # the result or the error, and whether the process is spent

_GLANCE = 0.05  # seconds between two chances to cancel


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        give_way()
        if isinstance(value, type | FunctionType):
            if value.__module__.partition(".")[0] not in ("engine", *sys.stdlib_module_names):
                raise pickle.PicklingError  # a host's module is not imported a second time
        elif isinstance(value, Checked):
            return check, (bare(value.ruleset), value.scope.given_schema)
        return NotImplemented


_idle: list[ChildProcess] = []


def apart(work: Callable[..., T], *arguments: Any) -> T:
    """Cancelled as paced work is. Rules that have a host's classes cannot be sent, and are worked on here."""
    try:
        _Packer(request := io.BytesIO()).dump((work, arguments))
    except (pickle.PicklingError, AttributeError, TypeError, RecursionError):
        return work(*arguments)
    worker, is_spent = _free_worker(), True
    try:
        answer = in_thread(lambda: _exchange(worker, request.getvalue()))
        give_way()
        while not wait([answer], _GLANCE).done:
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
    return ChildProcess(serve, stderr=subprocess.DEVNULL)


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


def serve() -> None:
    """The other process."""
    from engine.analysis.solving.watching import is_any_stuck

    requests, answers = parent_connection()
    while True:
        result = error = None
        try:
            work, arguments = pickle.loads(requests.get())
            result = work(*arguments)
        except Exception as fault:
            error = fault
        send((result, error, is_any_stuck()), answers)
