"""Divides all that a table can be given into regions, in each of which the same rows fit. Rows are bits of a mask."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count, pairwise
from math import ceil, floor
from typing import Any, NamedTuple

from engine.analysis.solving.values import is_text
from engine.background import paced
from engine.language.cells import BLANKS, CellTest
from engine.language.table_index import ColumnIndex, mask_of, rows_in
from engine.language.typed import CheckedColumn
from engine.model.types import BOOL, DATETIME, NUMBERS, TIMESPAN, WHOLE_NUMBERS, EnumType, is_value_type, without_null

_FEW_ROWS = 64
_MOST_KEPT = 10_000


class Axis:
    """`values` stand for all that a column can hold: those that its cells name, and one of each stretch between.

    `expected` are the places of those for which the author may be taken to have wanted a row.
    """

    def __init__(self, column: CheckedColumn, *, has_fallback: bool) -> None:
        self.column, self._index, type_ = column, ColumnIndex(column), without_null(column.type)
        self.computed = sum(mask_of(column.rows_by_text[each]) for each in column.computed)
        self.points = points = self._index.points
        self.is_ordered = type_ in NUMBERS or type_ in (DATETIME, TIMESPAN)
        if self.is_ordered:
            self.points = points = sorted(points)
            self.values = _spread(points, is_whole=type_ in WHOLE_NUMBERS) if points else [_ZEROS.get(type_, 0)]
            wanted = self._span(has_fallback) if self._index.is_ordered else points
        elif type_ is BOOL or (isinstance(type_, EnumType) and not type_.is_open):
            wanted = self.values = (
                [*map(type_.value_named, type_.numbers)] if isinstance(type_, EnumType) else [False, True]
            )
        else:
            other = next(text for number in count(1) if (text := f"Other {number}") not in points)
            wanted, self.values = sorted(points, key=str), [*sorted(points, key=str), other]
        self._places = {value: at for at, value in enumerate(self.values)}
        self.expected = {self._places[each] for each in wanted if each in self._places}
        if not self.expected:  # a lone threshold speaks only of what passes it
            self.expected = {next((at for at in self._places.values() if self.rows_at(at) & column.filled), 0)}
        self._size = len(self.values)
        if not is_value_type(column.type):
            self.values = [*self.values, None]

    def _span(self, has_fallback: bool) -> list[Any]:
        """Beyond the lowest threshold, or a single one, a default may take over. No amount is 0 or less."""
        first, last, zero = self.points[0], self.points[-1], _ZEROS.get(without_null(self.column.type), 0)
        is_amount, is_banded = not isinstance(zero, datetime), len(self.column.constants) > 1
        has_low, has_high = (is_banded and self.rows_at(each) & self.column.filled for each in (0, -1))
        lows = [each for each in self.values if zero < each < first] if is_amount and not has_fallback else []
        has_top = has_high or (is_amount and (first < last or not has_fallback))
        inside = [each for each in self.values if first < each and (has_top or each < last)]
        return [*lows, *([first] if lows or has_low else []), *inside]

    def rows_at(self, place: int) -> int:
        return self._index.rows_for(self.values[place])

    def places_for(self, rows: int) -> Sequence[int]:
        """Enough to tell those rows apart."""
        if self._size < _FEW_ROWS or rows.bit_count() * 4 > self._size:
            return range(len(self.values))
        texts = {self.column.cells[each] for each in rows_in(rows)}.difference(BLANKS, self.column.computed)
        tests: list[CellTest[Any]] = [self.column.constants[each] for each in texts]
        named = {self._place_of(each) for test in tests for each in test.operands if each is not None}
        near = {place + step for place in (*named, 0, self._size - 1) for step in (-1, 0, 1)} | {min(self.expected)}
        return sorted(each for each in near if 0 <= each < len(self.values))

    def _place_of(self, value: Any) -> int:
        return self._places[value] if value in self._places else bisect_left(self.values, value, hi=self._size)

    def is_other(self, place: int) -> bool:
        """Whether it stands for all the texts that no cell names."""
        return is_text(self.column.type) and place == self._size - 1

    def stretch(self, place: int) -> tuple[Any, Any] | None:
        """The named values on either side of one that is not named."""
        value = self.values[place]
        if not self.is_ordered or value is None or not self.points:
            return None
        at = bisect_left(self.points, value)
        is_named = at < len(self.points) and self.points[at] == value
        return None if is_named else (self.points[at - 1] if at else None, next(iter(self.points[at:]), None))


_ZEROS: dict[Any, Any] = {DATETIME: datetime(2025, 1, 1), TIMESPAN: timedelta()}


def _step(value: Any) -> Any:
    return timedelta(1) if isinstance(value, datetime | timedelta) else 1


def _spread(points: list[Any], *, is_whole: bool) -> list[Any]:
    if is_whole:
        return sorted({each for point in points for each in (ceil(point) - 1, floor(point), floor(point) + 1)})
    first, last = points[0], points[-1]
    is_small = not isinstance(first, datetime | timedelta) and 0 < first <= 1
    below = [first / 2 if is_small else first - _step(first)] if first != datetime.min else []
    above = [last + _step(last)] if not (isinstance(last, datetime) and last.year == datetime.max.year) else []
    return sorted({*below, *points, *(_between(*each) for each in pairwise(points)), *above})


def _between(low: Any, high: Any) -> Any:
    if low + _step(low) < high:
        return low + _step(low)
    return low + (high - low) / (Decimal(2) if isinstance(high - low, int) else 2)


class Region(NamedTuple):
    """`places` has one on each axis so far. The `certain` rows fit there, and the `possible` ones may."""

    places: tuple[int, ...]
    certain: int
    possible: int
    is_expected: bool


class TooMany(Exception):
    pass


def regions(axes: Sequence[Axis], row_count: int, most_steps: int) -> Iterator[Region]:
    """Each set of rows comes at least once. A region where none can fit is not divided further. Raises TooMany."""
    seen: set[tuple[int, int, int, bool]] = set()
    steps, every_row = 0, (1 << row_count) - 1

    def divided(region: Region) -> Iterator[Region]:
        nonlocal steps
        depth = len(region.places)
        if depth == len(axes) or not region.possible:
            yield region
            return
        axis = axes[depth]
        places = axis.places_for(region.possible)
        if (steps := steps + len(places)) > most_steps:
            raise TooMany
        for place in places:
            rows = axis.rows_at(place)
            certain, possible = region.certain & rows, region.possible & (rows | axis.computed)
            is_expected = region.is_expected and place in axis.expected
            key = depth, certain, possible, is_expected
            if key not in seen or not possible:
                seen.update([key] if depth + 1 < len(axes) and len(seen) < _MOST_KEPT else ())
                yield from divided(Region((*region.places, place), certain, possible, is_expected))

    return iter(paced(divided(Region((), every_row, every_row, True))))
