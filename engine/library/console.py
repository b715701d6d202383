"""Where `Console.Write` and `Console.WriteLine` send their text."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import ContextVar

output: ContextVar[Callable[[str], object] | None] = ContextVar("output", default=None)


def write(text: str) -> None:
    if (sink := output.get()) is not None:
        sink(text)
    elif sys.stdout is not None:  # a windowed program has none
        sys.stdout.write(text)
