"""Which rows of a decision table a value passes. A set of rows is a bit mask, in which bit n is row n."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, chain
from operator import xor
from typing import Any

from engine.language.cells import BLANKS, CellTest
from engine.language.typed import CheckedColumn

_MOST_BYTES = 2**24  # of masks that one column keeps


class ColumnIndex(dict[int, int]):
    """The rows whose cell is blank, or is a constant test that a value passes.

    The values that cells name are `points`. A value's *rank* is odd at a point and even between two; null and NaN
    come last. Going up the ranks, each row flips in and out of the set. `stops` gives for each rank how many flips
    have been made, and this dict the mask after that many, which is worked out from a snapshot when first needed.
    """

    def __init__(self, column: CheckedColumn, *, is_ordered: bool = False) -> None:
        tests: dict[str, CellTest[Any]] = column.constants
        self.is_ordered = is_ordered or has_order(column)
        values = {operand for test in tests.values() for each in test.alternatives for _, operand in each} - {None}
        self.points = sorted(values) if self.is_ordered else [*values]
        self._null = 2 * len(values) + 1
        self._ranks = {value: 2 * at + 1 for at, value in enumerate(self.points)} | {None: self._null}
        flips: list[list[int]] = [[] for _ in range(self._null + 3)]
        for text, rows in column.rows_by_text.items():
            for rank in self._edges(tests[text]) if text in tests else (0,) if text in BLANKS else ():
                flips[rank] += rows
        self._flips = [*chain.from_iterable(flips[:-1])]
        self.stops = [*accumulate(map(len, flips))]
        self.stop_by_value = {value: self.stops[rank] for value, rank in self._ranks.items()}
        self._size = len(column.cells) // 8 + 1
        self._stride, self._room = max(64, self._size // 16), _MOST_BYTES // self._size

    @cached_property
    def _snapshots(self) -> list[bytes]:
        bits, snapshots = bytearray(self._size), []
        for start in range(0, len(self._flips) + 1, self._stride):
            snapshots.append(bytes(bits))
            _flip(bits, self._flips[start : start + self._stride])
        return snapshots

    def every_mask(self) -> list[int]:
        """By stop. For a short column, this is the quicker way."""
        return [*accumulate([1 << row for row in self._flips], xor, initial=0)]

    def __missing__(self, stop: int) -> int:
        bits = bytearray(self._snapshots[stop // self._stride])
        _flip(bits, self._flips[stop - stop % self._stride : stop])
        rows = int.from_bytes(bits, "little")
        if len(self) < self._room:
            self[stop] = rows
        return rows

    def rows_for(self, value: Any) -> int:
        if not self.is_ordered or value is None:
            return self[self.stop_by_value.get(value, self.stops[0]) if self.points or value is None else self.stops[0]]
        if value != value:
            return self[self.stops[self._null + 1]]
        return self[self.stops[bisect_left(self.points, value) + bisect_right(self.points, value)]]

    def rows_meeting(self, test: CellTest[Any]) -> int:
        """The rows that some value passes along with one of the column's own constant tests."""
        edges, rows = sorted([*self._edges(test), self._null + 2]), 0
        for start, stop in zip(edges[::2], edges[1::2], strict=False):
            if start < stop:
                rows |= self[self.stops[start]] | mask_of({*self._flips[self.stops[start] : self.stops[stop - 1]]})
        return rows

    def _edges(self, test: CellTest[Any]) -> list[int]:
        """The ranks at which a test's answer changes."""
        edges = [0] if test.is_negated else []
        reached = -1
        for start, stop in sorted(span for each in test.alternatives for span in self._spans(each)):
            if start >= stop or stop <= reached:
                continue
            if start <= reached:
                edges[-1] = stop
            else:
                edges += (start, stop)
            reached = stop
        return edges

    def _spans(self, alternative: Iterable[tuple[str, Any]]) -> Iterator[tuple[int, int]]:
        start, stop = 0, self._null
        for symbol, value in alternative:
            rank = self._ranks[value]
            if symbol == "!=":
                yield 0, rank
                start, stop = rank + 1, self._null + 2
            elif symbol == "==":
                start, stop = rank, rank + 1
            elif symbol[0] == "<":
                stop = rank + (symbol == "<=")
            else:
                start = rank + (symbol == ">")
        yield start, stop


def has_order(column: CheckedColumn) -> bool:
    tests = column.constants.values()
    return any(symbol not in ("==", "!=") for test in tests for each in test.alternatives for symbol, _ in each)


def _flip(bits: bytearray, rows: Iterable[int]) -> None:
    for row in rows:
        bits[row >> 3] ^= 1 << (row & 7)


def mask_of(rows: Iterable[int]) -> int:
    return sum(1 << row for row in rows)


def rows_in(mask: int) -> list[int]:
    rows = []
    while mask:
        rows.append(row := mask.bit_length() - 1)
        mask ^= 1 << row
    rows.reverse()
    return rows
