"""A Dask cluster that works through chunks. Its scheduler hands a lost worker's chunks to another."""

from __future__ import annotations

import pickle
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import Any
from uuid import uuid4

from engine.model.errors import RuleError, RunError
from engine.model.process import warnings_ignored

_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 30
_CHUNKS_AHEAD = 4  # for each worker
_WORKS_KEPT = 4  # by a worker, which outlives a batch and may serve several at once

# A worker has threads. They would gain nothing here, and a host's state and what it prints belong to one run at a time.
_one_at_a_time = Lock()
_works: dict[str, Callable[[Any], Any]] = {}


class Cluster:
    def __init__(self, client: Any, work: bytes) -> None:
        self._client, self._name = client, uuid4().hex
        self._last_staffed = time.monotonic()
        self.ahead = _CHUNKS_AHEAD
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
            self.ahead, self._last_staffed = count * _CHUNKS_AHEAD, time.monotonic()
        elif time.monotonic() - self._last_staffed > _SECONDS_WITHOUT_WORKERS:
            raise RunError("Worker", f"The cluster has had no worker for {_SECONDS_WITHOUT_WORKERS} seconds.")


@contextmanager
def cluster(work: bytes, address: str) -> Iterator[Cluster]:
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
            yield Cluster(client, work)
        except RuleError:
            raise
        except Exception as error:
            advice = "See that the scheduler and its workers are running, with this version of Rule Composer."
            raise RunError("Worker", f"The cluster failed. {advice}\n{type(error).__name__}: {error}") from None


def _work_through(name: str, work: bytes, chunk: bytes) -> bytes:
    with _one_at_a_time:
        if name not in _works:
            if len(_works) == _WORKS_KEPT:
                del _works[next(iter(_works))]
            _works[name] = pickle.loads(zlib.decompress(work))
        return pickle.dumps(_works[name](pickle.loads(chunk)))
