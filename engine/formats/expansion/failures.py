"""A table's test can fail, as on a null. This finds what its rows need so that they fail just where the table does.

A table goes row by row and left to right, but passes over a row that a value which it has already read rules out.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import reduce
from operator import or_

from engine.formats.markup.writing import Unsayable
from engine.language.cells import BLANKS
from engine.language.queries import failure_causes
from engine.language.table_index import mask_of, rows_in
from engine.language.typed import CheckedTable


class Failures:
    """Columns are numbered as in the table. A set of rows is a bit mask."""

    def __init__(self, table: CheckedTable) -> None:
        self._columns = {at: each for at, each in enumerate(table.columns) if each.part == "if"}
        self._of_column = {at: failure_causes(each.value) for at, each in self._columns.items()}
        self._of_cell = {
            (at, text): failure_causes(test)
            for at, each in self._columns.items()
            for text, test in each.computed.items()
        }
        self._can_fail = any(self._of_column.values()) or any(self._of_cell.values())
        first = self._filled(0)[:1] if table.row_count else []
        self._passed = self._of_column[first[0]] if first else set()  # once the first row has been looked at

    def fails_only_at_first(self) -> bool:
        """Whether nothing can fail once the first row's first test has not."""
        return self._passed.issuperset(set().union(*self._of_column.values(), *self._of_cell.values()))

    def _filled(self, row: int) -> list[int]:
        return [at for at, each in self._columns.items() if each.cells[row] not in BLANKS]

    def _open(self, row: int, columns: list[int]) -> set[Hashable]:
        found = (self._of_cell.get((at, self._columns[at].cells[row]), self._of_column[at]) for at in columns)
        return set().union(*found) - (self._passed if row else set())

    def can_fail(self, row: int) -> bool:
        return self._can_fail and bool(self._open(row, self._filled(row)))

    def shortcuts(self, row: int) -> Iterator[tuple[int, list[tuple[int, list[int]]]]]:
        """Each column that may rule this row out before a test to its left can fail.

        With it come the ways in which it may have been read by then: an earlier row, and that row's tests before it.
        """
        filled = self._filled(row) if self.can_fail(row) else []
        for place, at in enumerate(filled):
            if hazards := self._open(row, filled[:place]):
                ways = {}
                for earlier in rows_in(self._readers(row, at) & ~self._rows_past(hazards, at)):
                    before = [each for each in self._filled(earlier) if each < at]
                    self._refuse_chains(earlier, before, at, row)
                    ways[tuple((each, self._columns[each].cells[earlier]) for each in before)] = earlier, before
                    if not before:
                        ways = {(): (earlier, before)}
                        break
                if ways:
                    yield at, [*ways.values()]

    def _readers(self, row: int, at: int) -> int:
        """The earlier rows whose test of a column would also answer this row's."""
        column = self._columns[at]
        if (text := column.cells[row]) in column.computed:
            return mask_of(each for each in column.rows_by_text[text] if each < row)
        computed = mask_of(each for text in column.computed for each in column.rows_by_text[text])
        return column.filled & ~computed & ((1 << row) - 1)

    def _rows_past(self, hazards: set[Hashable], at: int) -> int:
        """The rows that reach a column only if none of these has struck."""
        rows = -1
        for hazard in hazards:
            meeting = (each.filled for n, each in self._columns.items() if n < at and hazard in self._of_column[n])
            rows &= reduce(or_, meeting, 0)
        return rows

    def _refuse_chains(self, earlier: int, before: list[int], at: int, row: int) -> None:
        """Whether the earlier row reaches the column must depend on nothing but its own tests, which cannot fail."""
        may_be_passed_over = any(self._readers(earlier, each) for each in self._filled(earlier) if each > at)
        if may_be_passed_over or self._open(earlier, before) - self._passed:
            raise Unsayable(
                f"A test in row {row + 1} can fail, as on a null, and rules would reach it more often than the table "
                "does. Move the columns that can fail to the right of the others."
            )
