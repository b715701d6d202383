"""Which earlier rows of a table a row must rule out. A set of rows is a bit mask, in which bit n is row n."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import and_

from engine.background import paced
from engine.language.cells import BLANKS
from engine.language.queries import is_root_member
from engine.language.table_index import ColumnIndex, mask_of, rows_in
from engine.language.typed import CheckedColumn, CheckedTable


class _Column:
    def __init__(self, column: CheckedColumn) -> None:
        self.cells, self.computed, self.filled = column.cells, column.computed, column.filled
        self.can_fail = not is_root_member(column.value)
        self._tests, self._index, self._rows_by_text = column.constants, ColumnIndex(column), column.rows_by_text
        self._unknown = mask_of(row for text in column.computed for row in column.rows_by_text[text])
        self._meeting: dict[str, int] = {}
        self._within: dict[str, int] = {}

    def rows_meeting(self, text: str) -> int:
        """A computed cell may meet any other."""
        if text not in self._meeting:
            is_known = text in self._tests
            self._meeting[text] = self._index.rows_meeting(self._tests[text]) | self._unknown if is_known else -1
        return self._meeting[text]

    def rows_within(self, text: str) -> int:
        """The rows whose cell passes nothing that this one fails."""
        if text not in self._within:
            if test := self._tests.get(text):
                opposite = test._replace(is_negated=not test.is_negated)
                self._within[text] = ~(self._index.rows_meeting(opposite) | self._unknown)
            else:
                self._within[text] = -1 if text in BLANKS else mask_of(self._rows_by_text[text])
        return self._within[text]


class Overlaps:
    def __init__(self, table: CheckedTable) -> None:
        self._count = table.row_count
        self._columns = [_Column(each) for each in table.columns if each.part == "if"]
        self.can_fail = any(each.can_fail or each.computed for each in self._columns)

    def earlier(self, *, with_guards: bool = False) -> Iterator[int]:
        """For each row, those above it that may fit the same facts.

        Under `hit first` a row that fits also guards those below it from a test that would fail, as on a null.
        """
        guards: list[int] = []
        for row in paced(range(self._count)):
            rows, guarding = (1 << row) - 1, 0
            for column in self._columns:
                if rows and (text := column.cells[row]) not in BLANKS:
                    if text in column.computed or column.can_fail:
                        guarding |= rows if text in column.computed else rows & ~column.filled
                    rows &= column.rows_meeting(text)
            if with_guards and self.can_fail:
                for each in rows_in(rows | guarding):
                    guarding |= guards[each]
                guards.append(guarding)
                rows |= guarding
            yield rows

    def widest(self, rows: int) -> int:
        """Without those that fit only where a later one of them does, as `< 10` beside `< 20`."""
        kept = 0
        while rows:
            row = rows.bit_length() - 1
            kept |= 1 << row
            within = reduce(and_, (each.rows_within(each.cells[row]) for each in self._columns), -1)
            rows &= ~(within | kept)
        return kept

    def first_pair(self, among: int = -1) -> tuple[int, int] | None:
        """Two of these rows that may both fit, counted from 1."""
        found = ((rows & among, row) for row, rows in enumerate(self.earlier()) if among >> row & 1)
        return next(((rows_in(rows)[0] + 1, row + 1) for rows, row in found if rows), None)
