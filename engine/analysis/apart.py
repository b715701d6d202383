"""Does the solver's work in another process, which takes no turns from this one and can be ended at any point."""

from __future__ import annotations

import atexit
import io
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import repeat
from queue import Empty, SimpleQueue
from threading import Thread
from types import FunctionType
from typing import Any, TypeAlias, TypeVar, cast

from engine.batch.pool import parent_connection, send, start_process
from engine.batch.recipes import bare
from engine.language.checking import Checked, check
from engine.model.errors import RuleError
from engine.model.pacing import give_way, paced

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


class _Worker:
    def __init__(self) -> None:
        self.process = start_process(serve, stderr=subprocess.DEVNULL)

    def answer(self, request: bytes) -> _Answer:
        answers: SimpleQueue[_Answer] = SimpleQueue()
        Thread(target=lambda: answers.put(self._exchange(request)), daemon=True).start()
        for seconds in paced(repeat(_GLANCE)):
            with suppress(Empty):
                return answers.get(timeout=seconds)
        raise AssertionError

    def _exchange(self, request: bytes) -> _Answer:
        assert self.process.stdin is not None and self.process.stdout is not None
        try:
            send(request, self.process.stdin)
            answer: _Answer = pickle.load(self.process.stdout)
        except (OSError, ValueError, EOFError, pickle.UnpicklingError):
            return None, RuleError("The solver stopped unexpectedly."), True
        return answer

    def end(self) -> None:
        with suppress(OSError), self.process:  # which closes the pipes, and waits
            self.process.kill()


_idle: list[_Worker] = []


def apart(work: Callable[..., T], *arguments: Any) -> T:
    """Cancelled as paced work is. Rules that have a host's classes cannot be sent, and are worked on here."""
    try:
        _Packer(request := io.BytesIO()).dump((work, arguments))
    except (pickle.PicklingError, AttributeError, TypeError, RecursionError):
        return work(*arguments)
    worker, is_spent = _free_worker(), True
    try:
        result, error, is_spent = worker.answer(request.getvalue())
    finally:
        if is_spent or _idle:
            worker.end()
        else:
            _idle.append(worker)
    if error:
        raise error
    return cast(T, result)


def _free_worker() -> _Worker:
    with suppress(IndexError):
        if (worker := _idle.pop()).process.poll() is None:
            return worker
        worker.end()
    return _Worker()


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
