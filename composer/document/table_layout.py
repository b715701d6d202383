"""Where the cells of a decision table lie in its grid: as a list or a matrix, and perhaps sorted or filtered."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from composer.document import table_edits as edits
from engine.language.syntax.cells import BLANKS
from engine.model.matrices import Crossing, Matrix
from engine.model.tables import TO_FILL, Column, DecisionTable, Row

GridPlace: TypeAlias = tuple[int, int]  # a row and a column as they are shown
T = TypeVar("T")

NOTE = Column("then", "Note")  # heads the notes. It is told from a member of that name by identity
_NUMBERS = re.compile(r"((?<![\w.])-?[0-9]+(?:\.[0-9]+)?|[0-9]+)")


def next_sort(column: T, sorted_by: T | None, *, is_descending: bool) -> tuple[T | None, bool]:
    """A grid sorts upwards, the next time downwards, and then as in the file again."""
    is_again = column == sorted_by
    return None if is_again and is_descending else column, is_again and not is_descending


def sorted_rows(keys: Mapping[int, Any], *, is_descending: bool) -> list[int]:
    """The rows by their keys. Those without one come last either way."""
    filled = sorted((at for at, key in keys.items() if key is not None), key=keys.__getitem__, reverse=is_descending)
    return filled + [at for at, key in keys.items() if key is None]


def _sort_key(text: str | None) -> list[Any] | None:
    """A test goes by its first value, and digits by their number."""
    if text is None or text in BLANKS:
        return None
    parts = _NUMBERS.split(text.lstrip('<>=[]( "').casefold())
    return [*(Decimal(each) if at % 2 else each for at, each in enumerate(parts[:-1])), parts[-1]]


class TableListing(NamedTuple):
    """Which rows are shown, and in what order. It never bears on the order in which they act."""

    words: tuple[str, ...] = ()
    sorted_by: int | None = None  # a column of the grid
    is_descending: bool = False


class TableLayout:
    """A table as its grid shows it. Below the last row there is room for new ones."""

    def __init__(
        self,
        table: DecisionTable,
        listing: TableListing,
        earlier: TableLayout | None = None,
        displayed: Callable[[Column, str], str] = lambda _, text: text,
    ) -> None:
        """After an edit, rows stay where the `earlier` layout had them: none is sorted away from under the cursor."""
        self.table: DecisionTable = table
        self.matrix: Matrix | None = None
        self.fault = ""
        if earlier and earlier.matrix and earlier.matrix.also_fits(earlier.table, table):
            self.matrix = earlier.matrix
        elif table.across:
            try:
                self.matrix = Matrix(table)
            except ValueError as cause:
                self.fault = f"This table cannot be shown as a matrix. {cause}"
        matrix = self.matrix
        self.columns: Sequence[int] = range(len(table.columns) + bool(table.notes))  # the table's, for each shown
        if matrix:
            self.columns = [*matrix.keys, *matrix.results * len(matrix.values)]
        self.shape = table.columns, len(self.columns), matrix.values if matrix else None
        if earlier and earlier.shape != self.shape:
            listing = listing._replace(sorted_by=None)
        self.listing: TableListing = listing
        self.size: int = len(matrix.lines if matrix else table.rows)
        self.order: Sequence[int] = range(self.size)
        if listing == TableListing():
            return
        if earlier and earlier.listing == listing and self._extends(earlier):
            self.order = [*earlier.order, *range(earlier.size, self.size)]
        else:
            self.order = self._arranged(displayed)

    def _extends(self, earlier: TableLayout) -> bool:
        old, new = (each.matrix.lines if each.matrix else each.table.rows for each in (earlier, self))
        return len(old) == len(new) or old == new[: len(old)]

    def _arranged(self, displayed: Callable[[Column, str], str]) -> list[int]:
        words, by, is_descending = self.listing
        columns = [self.table.columns[at] for at in self.matrix.keys] if self.matrix else self.table.columns
        digits = set(re.findall("[1-9]", "".join(words)))  # formats are slow, and add no digit but 0 to a value

        def has_words(line: int) -> bool:
            cells = self.matrix.lines[line] if self.matrix else self.table.rows[line]
            text = "\n".join([*cells, "" if self.matrix else self.table.note(line)]).casefold()
            if all(each in text for each in digits) and not all(each in text for each in words):
                text += "\n".join(["", *map(displayed, columns, cells)]).casefold()
            return all(each in text for each in words)

        order, key = [*filter(has_words, self.order)] if words else [*self.order], cache(_sort_key)
        if by is None:
            return order
        return sorted_rows({at: key(self.text(at, by)) for at in order}, is_descending=is_descending)

    def widened(self, table: DecisionTable) -> TableLayout:
        """The same list, of a table that has more columns."""
        layout = copy(self)
        layout.table, layout.columns = table, range(len(table.columns))
        return layout

    @property
    def is_plain(self) -> bool:
        """Whether the rows are shown just as they act."""
        return not self.matrix and isinstance(self.order, range)

    def heading(self, column: int) -> Column:
        at = self.columns[column]
        return self.table.columns[at] if at < len(self.table.columns) else NOTE

    def value(self, column: int) -> str | None:
        """The test above a column of a matrix's results."""
        if not self.matrix or column < len(self.matrix.keys):
            return None
        return self.matrix.values[(column - len(self.matrix.keys)) // len(self.matrix.results)]

    def row_at(self, row: int, column: int) -> int | None:
        """The table's row in a cell. For the tests of a matrix's line, it is the first in that line."""
        if row >= len(self.order) or column >= len(self.columns):
            return None
        if not (matrix := self.matrix):
            return self.order[row]
        line, value = matrix.lines[self.order[row]], self.value(column)
        if value is not None:
            return matrix.rows.get((line, value))
        return next(at for each in matrix.values if (at := matrix.rows.get((line, each))) is not None)

    def text(self, row: int, column: int) -> str | None:
        """None for a hole, or below the last row."""
        if (at := self.row_at(row, column)) is None:
            return None
        return self.table.note(at) if self.heading(column) is NOTE else self.table.rows[at][self.columns[column]]

    def locate(self, row: int, column: int | None = None) -> GridPlace | None:
        """Where a cell of the table is shown, or without a column its row. None if a filter hides it."""
        line, left, matrix = row, column or 0, self.matrix
        if row >= len(self.table.rows):
            return len(self.order), 0 if matrix else left
        if matrix:
            key, value = matrix.crossing(self.table.rows[row])
            line, left = matrix.lines.index(key), len(matrix.keys) + matrix.values.index(value) * len(matrix.results)
            if column in matrix.keys:
                left = matrix.keys.index(column)
            elif column in matrix.results:
                left += matrix.results.index(column)
        return (self.order.index(line), left) if line in self.order else None

    def rows_in(self, rows: Iterable[int], columns: Sequence[int]) -> set[int]:
        return {at for row in rows for column in columns if (at := self.row_at(row, column)) is not None}

    def with_block(self, top: int, left: int, block: Sequence[Sequence[str]]) -> DecisionTable:
        if self.is_plain and left + max(map(len, block), default=0) <= len(self.table.columns):
            return edits.with_block(self.table, top, left, block)
        rows = enumerate(block, top)
        return self.with_cells({(row, at): text for row, cells in rows for at, text in enumerate(cells, left)})

    def with_cells(self, cells: Mapping[GridPlace, str]) -> DecisionTable:
        """The table with these cells. Raises ValueError if a matrix would have a heading twice."""
        lines = defaultdict[int, dict[int, str]](dict)
        for (row, column), text in cells.items():
            lines[self.order[row] if row < len(self.order) else self.size + row - len(self.order)][column] = text
        if self.matrix:
            return self._with_lines(self.matrix, lines)
        table, width = self.table, len(self.table.columns)
        rows = [*table.rows, *edits.blank_rows(table, max(lines, default=0) + 1 - self.size)]
        for at, new in lines.items():
            rows[at] = tuple(new.get(column, old) for column, old in enumerate(rows[at]))
        notes = {at: new[width] for at, new in lines.items() if width in new}
        table = replace(table, rows=tuple(rows), lines=())
        return edits.with_notes(table, notes) if notes else table

    def _with_lines(self, matrix: Matrix, lines: Mapping[int, Mapping[int, str]]) -> DecisionTable:
        results, renamed, known = defaultdict[Crossing, dict[int, str]](dict), dict[Row, Row](), {*matrix.lines}
        for at, new in sorted(lines.items()):
            line = matrix.lines[at] if at < self.size else (TO_FILL,) * len(matrix.keys)
            key = tuple(new.get(column, old) for column, old in enumerate(line))
            cells = [(value, column) for column in new if (value := self.value(column)) is not None]
            if at >= self.size:
                if key in known:
                    raise ValueError("The matrix would have two rows with one heading.")
                known.add(line := key)
                if not any(new[column] for _, column in cells):  # a line needs a row to exist
                    results[line, next(iter(matrix.values), TO_FILL)][matrix.results[0]] = TO_FILL
                    continue
            elif key != line:
                renamed[line] = key
            for value, column in cells:
                results[line, value][self.columns[column]] = new[column]
        table = matrix.with_results(self.table, results)
        return Matrix(table).with_headings(table, renamed, {}) if renamed else table
