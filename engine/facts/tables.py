"""Finds the table in the rows of a CSV file or a sheet, and reads each of its rows as one set of facts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

from engine.facts.cells import Cell, CellReader, cell_reader, column_dialect, loosely
from engine.facts.columns import Column, columns_of, count_members, headings_of
from engine.facts.dialect import Dialect
from engine.facts.typed_dates import date_readings
from engine.facts.typed_numbers import number_readings
from engine.model.diagnostics import Place
from engine.model.errors import FactError, FileError
from engine.model.types import FactType

HEADER_ROWS = 30  # the header is looked for among this many
HABIT_ROWS = 1000  # how a file writes numbers and dates is learnt from this many

_TOTALS = frozenset({"total", "totals", "grandtotal", "sum"})
_NAME = re.compile(r"[^;\t|]*[^\W\d][^;\t|]*").fullmatch  # has a letter, and no sign of a wrong separator

# A row's number, and its cells or the reason why they cannot be read. Blank rows are left out.
Line: TypeAlias = tuple[int, Sequence[Cell] | str]


class Layout(NamedTuple):
    """All that another process needs to read a table's rows."""

    headings: tuple[str, ...]
    dialect: Dialect
    is_grid: bool  # a sheet, whose cells cannot slip into the next column as a CSV file's can
    sheet: str = ""


class Row(NamedTuple):
    layout: Layout
    cells: Sequence[Cell]
    number: int


class Header(NamedTuple):
    members: int = 0
    width: int = 0
    headings: tuple[str, ...] = ()
    line: int = 0

    @property
    def merit(self) -> tuple[int, int]:
        return self.members, self.width


def find_header(lines: Iterable[Line], root: FactType) -> Header:
    """The row that names the most members. What stands above it is taken for a title."""
    candidates = [Header()]
    for number, cells in islice(lines, HEADER_ROWS):
        if not isinstance(cells, str):
            headings = headings_of(cells)
            named = count_members(headings, root) if root.members else _wordiness(cells)
            candidates.append(Header(named, sum(map(bool, headings)), headings, number))
    return max(candidates, key=lambda each: each.merit)


def _wordiness(cells: Sequence[Cell]) -> int:
    """With no members to look for, the header is the first of the rows that have the most words and the least else."""
    names = {each for each in cells if isinstance(each, str) and _NAME(each) and not date_readings(each)}
    others = sum(each != "" for each in cells) - len(names)
    return max(2 * len(names) - others, 0)


def table_rows(
    lines: Iterator[Line], header: Header, root: FactType, file: str, separator: str | None, sheet: str = ""
) -> Iterator[tuple[int, Row | FactError]]:
    """The rows below the header. A sheet has no `separator`."""
    columns = _checked_columns(header, root, file)
    below = (line for line in lines if line[0] > header.line)
    sample = list(islice(below, HABIT_ROWS))
    texts = {
        cell
        for _, cells in sample
        if not isinstance(cells, str)
        for column in columns
        if column.type and column.position < len(cells) and isinstance(cell := cells[column.position], str)
    }
    dialect = column_dialect(texts)
    if separator == "," and not any(list(number_readings(each)) == [","] for each in texts):
        dialect = replace(dialect, decimal="point")
    layout = Layout(header.headings, dialect, separator is None, sheet)

    rows = chain(sample, below)
    following = next(rows, None)
    while following:
        (number, cells), following = following, next(rows, None)
        if not following and not isinstance(cells, str) and is_totals(cells):
            cells = "This looks like a row of totals. Delete it or, if it holds facts, move it up."
        yield number, FactError(cells) if isinstance(cells, str) else Row(layout, cells, number)


def _checked_columns(header: Header, root: FactType, file: str) -> list[Column]:
    if not header.width:
        raise FileError("There are no facts to run: the table is empty, without even a header.", Place(file))
    if root.members and not header.members:
        names = ", ".join(islice(root.members, 5))
        raise FileError(f"No row names a member of the facts. Start with a row of names, such as {names}.", Place(file))
    try:
        return columns_of(header.headings, root)
    except ValueError as error:
        raise FileError(str(error), Place(file, header.line)) from None


def is_totals(cells: Sequence[Cell]) -> bool:
    label = next(cell for cell in cells if cell != "")
    return isinstance(label, str) and loosely(label).rstrip(":") in _TOTALS


def row_facts(row: Row, root: FactType) -> dict[str, Any]:
    """A blank cell gives no member at all, so that it can never pass for 0."""
    layout, cells, _ = row
    width = len(layout.headings)
    if len(cells) != width:
        if not layout.is_grid and (len(cells) < width or any(cells[width:])):
            raise FactError(
                f"The header has {width} columns, but this row has {len(cells)}. "
                "Give every column a cell, and put quotes around a value that holds the separator."
            )
        cells = [*cells, *[""] * width]
    facts: dict[str, Any] = {}
    faults = []
    for position, owners, name, read in _readers(layout, root):
        cell = cells[position]
        if cell != "":
            owner = facts
            for each in owners:
                owner = owner.setdefault(each, {})
            try:
                owner[name] = read(cell)
            except ValueError as error:
                faults.append(f'In the column "{layout.headings[position]}"{_address(row, position)}, {error}')
    if faults:
        raise FactError(" ".join(faults))
    return facts


def _address(row: Row, position: int) -> str:
    if not row.layout.sheet:
        return ""
    from openpyxl.utils import get_column_letter

    return f" ({row.layout.sheet}!{get_column_letter(position + 1)}{row.number})"


@lru_cache(maxsize=8)
def _readers(layout: Layout, root: FactType) -> list[tuple[int, tuple[str, ...], str, CellReader]]:
    return [
        (column.position, column.path[:-1], column.path[-1], cell_reader(column.type, layout.dialect))
        for column in columns_of(layout.headings, root)
    ]
