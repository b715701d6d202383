"""Tells whoever waits how far a batch has come."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

from engine.background import paced

T = TypeVar("T")

# Given what is being done, the rows done and about how many there are. To cancel the batch, it raises.
Progress: TypeAlias = Callable[[str, int, int | None], object]

_ROWS_BETWEEN_NEWS = 10


def reported(rows: Iterable[T], doing: str, total: int | None, progress: Progress | None) -> Iterable[T]:
    return rows if progress is None else _reporting(rows, doing, total, progress)


def _reporting(rows: Iterable[T], doing: str, total: int | None, progress: Progress) -> Iterator[T]:
    for done, row in enumerate(paced(rows)):
        if not done % _ROWS_BETWEEN_NEWS:
            progress(doing, done, total)
        yield row
