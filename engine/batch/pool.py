"""Processes on this machine that work through chunks."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import spawn
from pathlib import Path
from typing import Any

from engine.batch.child_process import ChildProcess, parent_connection, send
from engine.model.errors import RunError

_CHUNKS_AHEAD = 2  # for each process
_SECONDS_TO_LEAVE = 10  # for a process whose work is done

_is_worker = False


class _Worker:
    """One process. Its next chunk is written while it works on the last, so that it never waits for the parent."""

    def __init__(self, work: bytes) -> None:
        self._process = ChildProcess(_serve)
        self._writer, self._reader = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.sent = self.answered = 0
        self._write((work, _main_module()))

    def ask(self, chunk: list[Any]) -> Future[Any]:
        self.sent += 1
        self._write(pickle.dumps(chunk))
        return self._reader.submit(self._read)

    def _write(self, request: object) -> None:
        self._writer.submit(self._process.request, request)

    def _read(self) -> Any:
        try:
            result, error = self._process.receive()
        except (EOFError, pickle.UnpicklingError):
            raise RunError("Worker", "A worker process stopped unexpectedly. Run with one job to see why.") from None
        self.answered += 1
        if error is not None:
            raise error
        return result

    def dismiss(self) -> None:
        self._write(None)

    def wait(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_LEAVE)

    def end(self) -> None:
        self._process.kill()  # so that the threads stop before their pipes are closed
        self._writer.shutdown(cancel_futures=True)
        self._reader.shutdown(cancel_futures=True)
        self._process.end()


class Pool:
    def __init__(self, work: bytes, jobs: int) -> None:
        self._work, self._jobs = work, min(jobs, os.cpu_count() or 1)
        self.ahead = self._jobs * _CHUNKS_AHEAD
        self.workers: list[_Worker] = []

    def send(self, chunk: list[Any]) -> Callable[[], Any]:
        if len(self.workers) < self._jobs:
            self.workers.append(_Worker(self._work))
        return min(self.workers, key=lambda each: (each.sent - each.answered, each.sent)).ask(chunk).result


@contextmanager
def pool(work: bytes, jobs: int) -> Iterator[Pool]:
    if _is_worker:
        raise RunError("Worker", 'Each job imports your script. Start the batch under `if __name__ == "__main__":`.')
    crew = Pool(work, jobs)
    try:
        yield crew
        for worker in crew.workers:
            worker.dismiss()  # a kill would lose what a host has still to flush
        for worker in crew.workers:
            worker.wait()
    finally:
        for worker in crew.workers:
            worker.end()


def _main_module() -> dict[str, Any]:
    """How `multiprocessing.spawn.prepare` finds the host's script, whose classes the work or the facts may name."""
    main = sys.modules["__main__"]
    if spec := getattr(main, "__spec__", None):
        return {"sys_argv": sys.argv, "init_main_from_name": spec.name}
    file = Path(getattr(main, "__file__", ""))
    return {"sys_argv": sys.argv, "init_main_from_path": str(file.resolve())} if file.is_file() else {}


def _serve() -> None:
    global _is_worker
    _is_worker = True
    requests, answers = parent_connection()
    pickled, main = requests.get()

    @cache
    def work() -> Any:
        spawn.prepare(main)
        return pickle.loads(pickled)

    with answers:
        for chunk in iter(requests.get, None):
            try:
                send((work()(pickle.loads(chunk)), None), answers)
            except Exception as error:
                send((None, error), answers)
