"""A child process that answers through pipes, for batches, the solver and .NET.

`multiprocessing` does not start it, since its processes import from the current folder as they start.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from engine.background import in_thread
from engine.model.process import allow_collector_pauses


class ChildProcess(subprocess.Popen[bytes]):
    """The parent's end. The child runs a function of the engine, imports from where we do, and gets no Ctrl+C."""

    def __init__(self, serve: Callable[[], None], stderr: int | None = None) -> None:
        start = f"from {serve.__module__} import {serve.__name__} as serve; serve()"
        # "" is the current folder, which must hide nothing.
        folders = sorted(map(str, sys.path), key=lambda each: not each)
        super().__init__(
            [sys.executable, "-P", "-c", f"import sys; sys.path[:] = sys.argv[1:]; {start}", *folders],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def request(self, value: object) -> None:
        assert self.stdin is not None
        send(value, self.stdin)

    def receive(self) -> Any:
        """Waits for the next answer. Raises EOFError or UnpicklingError if the child has died."""
        assert self.stdout is not None
        return pickle.load(self.stdout)

    def end(self) -> None:
        """Kills the child, closes the pipes and waits."""
        with suppress(OSError), self:
            self.kill()


def send(value: object, stream: IO[bytes]) -> None:
    stream.write(pickle.dumps(value))
    stream.flush()


def parent_connection() -> tuple[SimpleQueue[Any], IO[bytes]]:
    """The child's end: the parent's requests, and the stream for answers. The child ends when the parent does.

    A request of None is the last, and leaves the process to end by itself.
    """
    allow_collector_pauses()
    requests: SimpleQueue[Any] = SimpleQueue()
    incoming, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a host prints or reads must stay out of the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def listen() -> None:
        try:
            while (request := pickle.load(incoming)) is not None:
                requests.put(request)
        except Exception:
            os._exit(0)
        incoming.close()
        requests.put(None)

    in_thread(listen)
    return requests, answers
