"""Finds the rows of a decision table that fit. A set of rows is a bit mask, in which bit n is row n."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from engine.language.syntax.cells import BLANKS
from engine.language.tables import ColumnIndex, mask_of, rows_in
from engine.language.typed import CheckedColumn
from engine.model.errors import RunError


def rows_where(masks: Sequence[int], results: Sequence[bool]) -> int:
    return sum(mask for mask, result in zip(masks, results, strict=True) if result)


def refuse_several(hits: int) -> NoReturn:
    first, second, *others = (row + 1 for row in rows_in(hits))
    more = f", and so {'does 1 other' if len(others) == 1 else f'do {len(others)} others'}" if others else ""
    advice = "Under `hit unique` only one may. Narrow one of them, or choose `hit first`."
    raise RunError("MultipleHits", f"Rows {first} and {second} both fit{more}. {advice}")


class RowSearch:
    """Goes row by row and left to right, so that a column or a cell that can fail is reached only where it matters.

    Each value and each answer rules out all the rows that it can, so few rows are looked at.
    """

    def __init__(self, columns: Sequence[tuple[CheckedColumn, ColumnIndex]], row_count: int, *, stops_at_first: bool):
        self._every_row = (1 << row_count) - 1
        self._stops_at_first = stops_at_first
        self._columns = []
        for number, (column, index) in enumerate(columns):
            computed = {text: (case, mask_of(column.rows_by_text[text])) for case, text in enumerate(column.computed)}
            computed_rows = sum(rows for _, rows in computed.values())
            self._columns.append((1 << number, number, column.cells, index.rows_for, computed, computed_rows))

    def hits(self, *functions: Callable[[int | None], Any]) -> int:
        """Each column's function gives its value for None, and for a number the answer of that computed cell."""
        waiting, hits, have_read = self._every_row, 0, 0
        while waiting:
            bit = waiting & -waiting
            table_row = bit.bit_length() - 1  # an error finds its row by this name
            for flag, number, cells, rows_for, computed, computed_rows in self._columns:
                text = cells[table_row]
                if text in computed:
                    case, rows = computed[text]
                    if not functions[number](case):
                        waiting &= ~rows
                        break
                elif not have_read & flag and text not in BLANKS:
                    have_read |= flag
                    waiting &= rows_for(functions[number](None)) | computed_rows
                    if not waiting & bit:
                        break
            else:
                if self._stops_at_first:
                    return bit
                hits |= bit
                waiting ^= bit
        return hits
