"""How a command ends: with a status and at most a message, never with a traceback."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

from engine.model.errors import RuleError, RunError, unexpected


class Status(IntEnum):
    FINE = 0
    FAILED = 1
    REFUSED = 2
    # What a shell reports for a program that SIGINT or SIGPIPE ended.
    INTERRUPTED = 130
    PIPE_CLOSED = 141


def prepare_streams() -> None:
    """Output is UTF-8 in any locale. A stream that the process was started without is empty."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115 - it lasts as long as the process
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def tell(message: object) -> None:
    """Writes to standard error, after whatever standard output still holds, so that a terminal shows both in order."""
    sys.stdout.flush()
    print(message, file=sys.stderr)


def warn(warning: str) -> None:
    tell(f"Warning: {warning}")


def status_of(error: RuleError) -> Status:
    return Status.FAILED if isinstance(error, RunError) else Status.REFUSED


def finish(command: Callable[[], int]) -> NoReturn:
    """Does a command's work and exits."""
    gc.freeze()  # what is imported by now need not be searched for garbage, least of all on the way out
    try:
        status = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = Status.INTERRUPTED
    except BrokenPipeError:
        status = Status.PIPE_CLOSED
    except OSError as error:
        print(f"{error.filename or 'The output'} cannot be used: {error.strerror}.", file=sys.stderr)
        status = Status.REFUSED
    except Exception as error:
        fault = error if isinstance(error, RuleError) else unexpected(error)
        print(fault, file=sys.stderr)
        status = status_of(fault)
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(int(status))
