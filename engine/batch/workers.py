"""Spreads a stream of work over processes or a cluster, keeps the order of the input, and reports progress."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat
from time import monotonic
from typing import Any, TypeAlias, TypeVar

from engine.background import paced

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK = 250  # items sent at once, so that sending costs little beside the work
_SMALL_CHUNKS, _LARGE_CHUNK = 40, 1000  # a long input goes on in larger ones
_CHUNK_SECONDS = 0.1
_ROWS_BETWEEN_REPORTS = 10

# Given what is being done, the rows done and about how many there are. To cancel the batch, it raises.
Progress: TypeAlias = Callable[[str, int, int | None], object]


class _Chunk(list[Any]):
    """Items that are sent at once. Named tuples are pickled column by column, in a fraction of the time."""

    def __reduce__(self) -> tuple[Any, ...]:
        first, kinds = self[0], {*map(type, self)}
        if (
            len(kinds) == 1
            and isinstance(first, tuple)
            and first is not self[-1]
            and {*map(len, self)} == {len(first) or -1}
        ):
            return _rows, (type(first), [*map(_Chunk, zip(*self, strict=True))])
        return list, (tuple(self),)


def _rows(kind: type[tuple[Any, ...]], columns: list[list[Any]]) -> list[Any]:
    return [*map(partial(tuple.__new__, kind), zip(*columns, strict=True))]


@dataclass(frozen=True, slots=True)
class Workers:
    """Up to `jobs` processes on this machine, or the Dask cluster whose scheduler has that address."""

    jobs: int = 1
    scheduler: str | None = None

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        """Like `map`. On its own, it answers each item before it reads the next."""
        if self.jobs == 1 and not self.scheduler:
            yield from map(work, items)
            return
        with closing(self.map_chunks(partial(_each, work), items)) as chunks:
            yield from chain.from_iterable(chunks)

    def map_chunks(self, work: Callable[[list[Item]], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        """Like `map`, but `work` gets a list of items at a time.

        It is unpickled once in each process. Input of one chunk starts no process on this machine.
        """
        remaining = iter(items)
        sizes = chain(repeat(CHUNK, _SMALL_CHUNKS), repeat(_LARGE_CHUNK))
        chunks = iter(lambda: _Chunk(islice(remaining, next(sizes))), [])
        first = list(islice(chunks, 2))
        if not self.scheduler and (self.jobs == 1 or len(first) < 2):
            yield from map(work, chain(first, chunks))
            return
        from engine.batch.processes import map_in_pool

        yield from map_in_pool(work, chain(first, chunks), self.jobs, self.scheduler)

    def map_promptly(
        self, work: Callable[[list[Item]], Result], items: Iterable[Item]
    ) -> Generator[Result, None, None]:
        """Like `map_chunks`. On its own, it keeps each chunk short in time, so that slow rules show progress."""
        if self.jobs > 1 or self.scheduler:
            yield from self.map_chunks(work, items)
            return
        remaining, size = iter(items), 1
        while chunk := list(islice(remaining, size)):
            began = monotonic()
            yield work(chunk)
            size = min(4 * size, 2 * CHUNK) if monotonic() - began < _CHUNK_SECONDS else max(size // 2, 1)


ALONE = Workers()


def _each(work: Callable[[Item], Result], chunk: list[Item]) -> list[Result]:
    return _Chunk(map(work, chunk))


def reported(rows: Iterable[Item], doing: str, total: int | None, progress: Progress | None) -> Iterable[Item]:
    """Passes the rows on, and tells `progress` how far they have come."""
    return rows if progress is None else _reporting(rows, doing, total, progress)


def _reporting(rows: Iterable[Item], doing: str, total: int | None, progress: Progress) -> Iterator[Item]:
    for done, row in enumerate(paced(rows)):
        if not done % _ROWS_BETWEEN_REPORTS:
            progress(doing, done, total)
        yield row
