"""A decision table as a matrix: the values of one `if` column go across, and those of the others go down."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from itertools import compress, count, pairwise
from operator import eq, is_not, itemgetter, lt
from typing import TypeAlias, TypeVar

from engine.model.tables import DecisionTable, Row

Crossing: TypeAlias = tuple[Row, str]  # the tests of a line, and the test that heads a column
H = TypeVar("H", bound=Hashable)


class Matrix:
    """Where a table's rows lie in its matrix. A crossing without a row is a hole. No edit reorders the rows."""

    def __init__(self, table: DecisionTable) -> None:
        """Raises ValueError, with the reason, if the table cannot be a matrix."""
        parts, across = [each.part for each in table.columns], table.across_column
        if across is None:
            raise ValueError(f"It has no If column {table.across}.")
        self.across = across
        self.keys = [at for at, part in enumerate(parts) if part == "if" and at != across]
        self.results = [at for at, part in enumerate(parts) if part == "then"]
        if not (self.keys and self.results):
            raise ValueError("It needs two If columns and a Then column.")
        lines = [*zip(*(map(itemgetter(at), table.rows) for at in self.keys), strict=True)]
        values = [*map(itemgetter(across), table.rows)]
        self.rows: dict[Crossing, int] = dict(zip(zip(lines, values, strict=True), count()))
        if len(self.rows) < len(table.rows):
            pairs = enumerate(map(self.rows.__getitem__, zip(lines, values, strict=True)))
            first, second = next(each for each in pairs if each[0] != each[1])
            raise ValueError(f"Rows {first + 1} and {second + 1} have the same tests, and would share a cell.")
        self.lines: list[Row] = _in_order(lines, values)
        self.values: list[str] = _in_order(values, lines)
        down, along = ([*map(_places(a).__getitem__, b)] for a, b in ((self.lines, lines), (self.values, values)))
        by_line = _rises([*zip(down, along, strict=True)])
        self.is_by_column = not by_line and _rises([*zip(along, down, strict=True)])
        self.is_in_order = by_line or self.is_by_column  # the rows act in the order in which the matrix is read

    def crossing(self, row: Row) -> Crossing:
        return tuple(row[at] for at in self.keys), row[self.across]

    def also_fits(self, old: DecisionTable, new: DecisionTable) -> bool:
        """Whether an edit changed only results, so that each row lies where it did."""
        if (old.columns, old.across, len(old.rows)) != (new.columns, new.across, len(new.rows)):
            return False
        changed = compress(count(), map(is_not, old.rows, new.rows))
        return all(self.crossing(old.rows[at]) == self.crossing(new.rows[at]) for at in changed)

    def with_results(
        self,
        table: DecisionTable,
        results: Mapping[Crossing, Mapping[int, str]],
        lines: Sequence[Row] = (),
        values: Sequence[str] = (),
    ) -> DecisionTable:
        """Sets cells, by the table's columns. A row is added for a hole, and one that is emptied becomes a hole.

        New headings come last, unless `lines` or `values` give the whole new order.
        """
        rows, gone, added = [*table.rows], set[int](), list[Row]()
        for crossing, cells in results.items():
            at = self.rows.get(crossing)
            tests = {**dict(zip(self.keys, crossing[0], strict=True)), self.across: crossing[1], **cells}
            old = ("",) * len(table.columns) if at is None else rows[at]
            row = tuple(tests.get(column, text) for column, text in enumerate(old))
            is_filled = any(row[each] for each in self.results)
            if at is None:
                added += [row] * is_filled
            elif not is_filled:
                gone.add(at)
            elif row != old:
                rows[at] = row
        table = replace(table, rows=tuple(rows)).without_rows(gone)
        if not added:
            return table
        down = _places([*(lines or self.lines), *(each for each, _ in results)])
        along = _places([*(values or self.values), *(each for _, each in results)])

        def rank(row: Row) -> tuple[int, int]:
            line, value = self.crossing(row)
            return (along[value], down[line]) if self.is_by_column else (down[line], along[value])

        rows, notes = [*table.rows], [*table.all_notes]
        for row in sorted(added, key=rank):
            at = bisect_left(rows, rank(row), key=rank) if self.is_in_order else len(rows)
            rows.insert(at, row)
            notes.insert(at, "")
        return replace(table, rows=tuple(rows), notes=tuple(notes), lines=())

    def with_headings(self, table: DecisionTable, lines: Mapping[Row, Row], values: Mapping[str, str]) -> DecisionTable:
        """Gives lines and columns other tests. Raises ValueError if two would then have the same."""
        if len({lines.get(each, each) for each in self.lines}) < len(self.lines):
            raise ValueError("The matrix would have two rows with one heading.")
        if len({values.get(each, each) for each in self.values}) < len(self.values):
            raise ValueError("The matrix would have two columns with one heading.")
        rows = [*table.rows]
        for (line, value), at in self.rows.items():
            if line in lines or value in values:
                tests = dict(zip(self.keys, lines.get(line, line), strict=True))
                tests[self.across] = values.get(value, value)
                rows[at] = tuple(tests.get(column, text) for column, text in enumerate(rows[at]))
        return replace(table, rows=tuple(rows))


def _places(items: Iterable[H]) -> dict[H, int]:
    return dict(zip(dict.fromkeys(items), count()))


def _rises(items: Sequence[tuple[int, int]]) -> bool:
    return all(map(lt, items, items[1:]))


def _in_order(headings: Sequence[H], others: Sequence[Hashable]) -> list[H]:
    """Each heading once. They follow each other as they do in each line or column, so that holes move nothing."""
    places = _places(headings)
    listed, numbers = [*places], [*map(places.__getitem__, headings)]
    sorter = TopologicalSorter[int](dict.fromkeys(range(len(listed)), ()))
    for before, after in {*compress(pairwise(numbers), map(eq, others, others[1:]))}:
        sorter.add(after, before)
    try:
        sorter.prepare()
    except CycleError:
        return listed
    order, ready = list[H](), list[int]()
    while sorter.is_active():
        for each in sorter.get_ready():
            heappush(ready, each)
        sorter.done(first := heappop(ready))
        order.append(listed[first])
    return order
