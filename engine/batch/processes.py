"""Other processes that run a batch for this one: a pool of children, or a Dask cluster."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from multiprocessing import spawn
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar
from uuid import uuid4

from engine.model.errors import RuleError, RunError
from engine.model.process import warnings_ignored
from engine.runtime.child_process import ChildProcess, parent_connection, send

T = TypeVar("T")

_CHUNKS_PER_PROCESS = 2  # sent ahead
_SECONDS_TO_LEAVE = 10  # for a process whose work is done

_is_worker = False

_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 30
_CHUNKS_PER_WORKER = 4  # sent ahead
_WORKS_KEPT = 4  # by a worker, which outlives a batch and may serve several at once

# A worker has threads. They would gain nothing here, and a host's state and what it prints belong to one run at a time.
_one_at_a_time = Lock()
_works: dict[str, Callable[[Any], Any]] = {}


def map_in_pool(
    work: Callable[[list[Any]], T], chunks: Iterable[list[Any]], jobs: int, scheduler: str | None
) -> Iterator[T]:
    """Yields the result for each chunk in order, from the cluster if there is one, or else from `jobs` processes.

    A pool's `send` gives a function that waits for the result. Its `ahead` is how many chunks keep it busy, which
    bounds the memory that a long input takes.
    """
    try:
        pickled = pickle.dumps(work)
    except (pickle.PicklingError, AttributeError, TypeError, RecursionError) as error:
        raise RuleError(f"These rules cannot be sent to another process ({error}). Run with one job.") from None
    with _cluster_pool(pickled, scheduler) if scheduler else _process_pool(pickled, jobs) as pool:
        pending: deque[Callable[[], T]] = deque()
        for chunk in chunks:
            pending.append(pool.send(chunk))
            while len(pending) > pool.ahead:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()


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


class _ProcessPool:
    """Worker processes on this machine, each started when a chunk first needs it."""

    def __init__(self, work: bytes, jobs: int) -> None:
        self._work, self._jobs = work, min(jobs, os.cpu_count() or 1)
        self.ahead = self._jobs * _CHUNKS_PER_PROCESS
        self.workers: list[_Worker] = []

    def send(self, chunk: list[Any]) -> Callable[[], Any]:
        if len(self.workers) < self._jobs:
            self.workers.append(_Worker(self._work))
        return min(self.workers, key=lambda each: (each.sent - each.answered, each.sent)).ask(chunk).result


@contextmanager
def _process_pool(work: bytes, jobs: int) -> Iterator[_ProcessPool]:
    """Gives a pool for the pickled work, and ends its processes afterwards."""
    if _is_worker:
        raise RunError("Worker", 'Each job imports your script. Start the batch under `if __name__ == "__main__":`.')
    pool = _ProcessPool(work, jobs)
    try:
        yield pool
        for worker in pool.workers:
            worker.dismiss()  # a kill would lose what a host has still to flush
        for worker in pool.workers:
            worker.wait()
    finally:
        for worker in pool.workers:
            worker.end()


def _main_module() -> dict[str, Any]:
    """How `multiprocessing.spawn.prepare` finds the host's script, whose classes the work or the facts may name."""
    main = sys.modules["__main__"]
    if spec := getattr(main, "__spec__", None):
        return {"sys_argv": sys.argv, "init_main_from_name": spec.name}
    file = Path(getattr(main, "__file__", ""))
    return {"sys_argv": sys.argv, "init_main_from_path": str(file.resolve())} if file.is_file() else {}


def _serve() -> None:
    """The main function of a worker process."""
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


class _ClusterPool:
    """The workers of a Dask cluster. Its scheduler hands a lost worker's chunks to another."""

    def __init__(self, client: Any, work: bytes) -> None:
        self._client, self._name = client, uuid4().hex
        self._last_had_workers = time.monotonic()
        self.ahead = _CHUNKS_PER_WORKER
        self._count_workers()
        # As a task's result, which the scheduler can make again. Scattered data would be lost with its worker.
        with warnings_ignored():  # that a task is large
            self._work = client.submit(bytes, zlib.compress(work, 1), key=f"rules-{self._name}")

    def send(self, chunk: list[Any]) -> Callable[[], Any]:
        # As bytes, or Dask would search the facts for keys of tasks.
        future = self._client.submit(_work_through, self._name, self._work, pickle.dumps(chunk), pure=False)
        return partial(self._result, future)

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return pickle.loads(future.result(timeout=1))
            except TimeoutError:
                self._count_workers()

    def _count_workers(self) -> None:
        if count := len(self._client.nthreads()):
            self.ahead, self._last_had_workers = count * _CHUNKS_PER_WORKER, time.monotonic()
        elif time.monotonic() - self._last_had_workers > _SECONDS_WITHOUT_WORKERS:
            raise RunError("Worker", f"The cluster has had no worker for {_SECONDS_WITHOUT_WORKERS} seconds.")


@contextmanager
def _cluster_pool(work: bytes, address: str) -> Iterator[_ClusterPool]:
    """Connects to a Dask scheduler, and gives a pool for the pickled work."""
    try:
        from distributed import Client
    except ImportError:
        raise RuleError('A cluster needs Dask. Install it: pip install "rule-composer[dask]"') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise RuleError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            yield _ClusterPool(client, work)
        except RuleError:
            raise
        except Exception as error:
            advice = "See that the scheduler and its workers are running, with this version of Rule Composer."
            raise RunError("Worker", f"The cluster failed. {advice}\n{type(error).__name__}: {error}") from None


def _work_through(name: str, work: bytes, chunk: bytes) -> bytes:
    """Does one chunk, on a cluster's worker."""
    with _one_at_a_time:
        if name not in _works:
            if len(_works) == _WORKS_KEPT:
                del _works[next(iter(_works))]
            _works[name] = pickle.loads(zlib.decompress(work))
        return pickle.dumps(_works[name](pickle.loads(chunk)))
