"""The engine's end of the process that runs .NET. It is killed if a call is cancelled or hangs."""

from __future__ import annotations

import pickle
import subprocess
import time
import weakref
from collections.abc import Iterable
from contextvars import Context, copy_context
from functools import partial
from pathlib import Path
from typing import Any

from engine.background import give_way, in_thread
from engine.library.members.output import write
from engine.model.errors import RunError
from engine.runtime.budget import stop_if_run_cancelled
from engine.runtime.child_process import ChildProcess
from engine.runtime.dotnet.messages import Fault
from engine.runtime.dotnet.server import serve

CALL_SECONDS = 60.0  # that one call may take
_POLL_SECONDS = 0.1
_CRASHED = (
    "The .NET code ended its process in {}, by a crash, a stack overflow or Environment.Exit. "
    "Nothing else is harmed, and the next run starts it afresh. Show this to the code's developer."
)


class DotnetProcess:
    """One life of the runtime, with the assembly loaded. Its caller lets one thread ask at a time."""

    def __init__(self, path: Path, image: bytes) -> None:
        self._child = ChildProcess(serve, stderr=subprocess.DEVNULL)
        self.end = weakref.finalize(self, self._child.end)
        self._call: tuple[float, Context, str] | None = None  # under way: since when, for whom, and of what
        self._stopped_by: BaseException | None = None
        in_thread(partial(_watch, weakref.ref(self)), name="dotnet watchdog")
        try:
            self._exchange((str(path), image), f"loading {path.name}")
        except BaseException:
            self.end()
            raise

    @property
    def is_alive(self) -> bool:
        return self.end.alive and not self._stopped_by  # the watchdog may strike just as a call returns

    def ask(self, what: str, request: str, arguments: tuple[Any, ...], released: Iterable[int]) -> Any:
        """Calls a method of `Reflector`. `what` names the user's code that it runs."""
        if not self.is_alive:
            cause = "These facts lived in a .NET process that has ended, as a run crashed or was stopped"
            raise RunError("HostEnded", f"{cause}. Run again.")
        return self._exchange((request, arguments, released), what)

    def _exchange(self, request: object, what: str) -> Any:
        self._call = time.monotonic(), copy_context(), what
        try:
            self._child.request(request)
            result, printed = self._child.receive()
        except (OSError, ValueError, EOFError, pickle.UnpicklingError):
            self.end()
            raise self._stopped_by or RunError("HostCrashed", _CRASHED.format(what)) from None
        except BaseException:  # such as Ctrl+C. The answer would go to the next request
            self.end()
            raise
        finally:
            self._call = None
        if printed:
            write(printed)
        if type(result) is Fault:
            raise RunError(*result)
        return result

    def check_call(self) -> None:
        """Kills the child if the call under way has been cancelled or is overdue. A short one is left to finish."""
        if (call := self._call) is None or (seconds := time.monotonic() - call[0]) < 3 * _POLL_SECONDS:
            return
        try:
            call[1].run(stop_if_run_cancelled)
            call[1].run(give_way)
            if seconds > CALL_SECONDS:
                cause = f"The .NET code was stopped after {CALL_SECONDS:g} seconds in {call[2]}"
                raise RunError("Timeout", f"{cause}. Does it loop, or wait for a server that is not there?")
        except BaseException as error:
            if self._call is call:
                self._stopped_by = error
                self._child.kill()


def _watch(reference: weakref.ref[DotnetProcess]) -> None:
    while (process := reference()) and process.is_alive:
        process.check_call()
        del process
        time.sleep(_POLL_SECONDS)
