"""A progress bar on standard error, for work that takes long enough to need one."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from engine.batch.workers import Progress

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_UPDATES = 0.1


@contextmanager
def progress_bar(*, is_wanted: bool = True) -> Iterator[Progress | None]:
    """Only on a terminal. What is written to standard error meanwhile appears above the bar."""
    if not (is_wanted and sys.stderr.isatty()):
        yield None
        return
    due = time.monotonic() + _QUIET_SECONDS

    @cache
    def bar() -> tuple[Any, Any]:
        from rich import progress
        from rich.console import Console

        columns = "{task.description}", progress.BarColumn(), "{task.completed:,} rows", progress.TimeRemainingColumn()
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
