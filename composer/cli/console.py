"""What a command says and asks, and how it ends: with a status and at most a message, never with a traceback."""

from __future__ import annotations

import gc
import io
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from engine.model.errors import RuleError, RunError, unexpected

if TYPE_CHECKING:
    from engine.batch.workers import Progress

PROGRAM = "rule-composer"

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_UPDATES = 0.1


class ExitStatus(IntEnum):
    """The status with which a command exits."""

    FINE = 0
    FAILED = 1
    REFUSED = 2
    # What a shell reports for a program that SIGINT or SIGPIPE ended.
    INTERRUPTED = 130
    PIPE_CLOSED = 141


def prepare_streams() -> None:
    """Makes output UTF-8 in any locale, and supplies an empty stream for each that the process lacks."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115 - it lasts as long as the process
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_version() -> None:
    from importlib.metadata import version

    print(PROGRAM, version(PROGRAM))


def tell(message: object) -> None:
    """Writes to standard error, after whatever standard output still holds, so that a terminal shows both in order."""
    sys.stdout.flush()
    print(printable(message), file=sys.stderr)


def warn(warning: str) -> None:
    tell(f"Warning: {warning}")


def printing_to_stderr() -> AbstractContextManager[object]:
    """Keeps what a host or the rules print out of a command's own output."""
    return redirect_stdout(sys.stderr)


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def is_confirmed(question: str) -> bool:
    import typer

    try:
        return typer.confirm(question)
    except typer.Abort:
        return False


def one_line(text: str) -> str:
    """Blanks control characters: what another user wrote must not pass for a further row, or steer the terminal."""
    return re.sub(r"[\0-\x1f\x7f-\x9f]+", " ", text)


def printable(message: object) -> str:
    """As `one_line`, but lines and tabs stay."""
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", " ", str(message))


def status_of(error: RuleError) -> ExitStatus:
    return ExitStatus.FAILED if isinstance(error, RunError) else ExitStatus.REFUSED


def finish(command: Callable[[], int | None]) -> NoReturn:
    """Does a command's work and exits. One that returns no status has succeeded."""
    gc.freeze()  # what is imported by now need not be searched for garbage, least of all on the way out
    try:
        status = command() or ExitStatus.FINE
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = ExitStatus.INTERRUPTED
    except BrokenPipeError:
        status = ExitStatus.PIPE_CLOSED
    except OSError as error:
        print(f"{error.filename or 'The output'} cannot be used: {error.strerror}.", file=sys.stderr)
        status = ExitStatus.REFUSED
    except Exception as error:
        fault = error if isinstance(error, RuleError) else unexpected(error)
        print(printable(fault), file=sys.stderr)
        status = status_of(fault)
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(int(status))


@contextmanager
def progress_bar(*, is_wanted: bool = True, unit: str = "rows") -> Iterator[Progress | None]:
    """Shows a bar on standard error, if that is a terminal and the work takes long. Messages appear above it."""
    if not (is_wanted and sys.stderr.isatty()):
        yield None
        return
    due = time.monotonic() + _QUIET_SECONDS

    @cache
    def bar() -> tuple[Any, Any]:
        from rich import progress
        from rich.console import Console

        done = f"{{task.completed:,}} {unit}"
        columns = "{task.description}", progress.BarColumn(), done, progress.TimeRemainingColumn()
        console = Console(stderr=True, soft_wrap=True)
        shown = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
        return stack.enter_context(shown), shown.add_task("", total=None)

    def update(doing: str, done: int, total: int | None) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _SECONDS_BETWEEN_UPDATES
            shown, task = bar()
            shown.update(task, description=doing, completed=done, total=total and max(total, done + 1))

    with ExitStack() as stack:
        yield update
