"""The cells of a workbook's sheets, by their places. Rows and columns count from 0."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from engine.background import paced
from engine.facts.tabular.cells import Cell, ErrorCell, cell_text
from engine.facts.tabular.column_formats import agreed_format, format_of
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.facts.tabular.workbooks import open_sheets, sheet_named
from engine.formats.workbook.reading import is_for_display, sheet_cells
from engine.formats.workbook.sheets import CellRange, cell_address, column_letter

TURNED = " (turned)"  # ends the title of a sheet whose rows and columns are swapped
_FORMATTED_ROWS = 300
_UNIT = re.compile(r"[%£€¥₹]|(?<!\[)\$").search  # in a number format, [$ only starts a locale
_RANGE = re.compile(r"([A-Z]{1,3})([1-9][0-9]{0,6}):([A-Z]{1,3})([1-9][0-9]{0,6})").fullmatch


class SheetArea(NamedTuple):
    """A block of a sheet's cells, with its last row and column."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def parse(cls, text: str) -> SheetArea:
        """Reads a range such as A3:F14. Raises ValueError."""
        from openpyxl.utils import column_index_from_string

        if not (found := _RANGE(re.sub(r"[\s$]", "", text.upper()))):
            raise ValueError("Write a range by its corners, such as A3:F14.")
        top, bottom = sorted(int(each) - 1 for each in found.group(2, 4))
        left, right = sorted(column_index_from_string(each) - 1 for each in found.group(1, 3))
        return cls(top, left, bottom, right)

    @property
    def rows(self) -> range:
        return range(self.top, self.bottom + 1)

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)

    @property
    def turned(self) -> SheetArea:
        return SheetArea(self.left, self.top, self.right, self.bottom)

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right

    def __str__(self) -> str:
        return f"{cell_address(self.top + 1, self.left)}:{cell_address(self.bottom + 1, self.right)}"


class SheetGrid:
    """A sheet's cells, in which a merged cell is repeated."""

    def __init__(
        self,
        title: str,
        lines: Iterable[tuple[int, Sequence[Cell]]],
        merged: Iterable[CellRange] = (),
        is_visible: bool = True,
    ) -> None:
        self.title, self.is_visible = title, is_visible
        self.upright = self  # the sheet as the workbook has it
        self.formats: dict[int, Sequence[Cell]] = {}  # the number formats of the first rows
        self.rows = {
            number - 1: {at: each for at, each in enumerate(cells) if each != ""} for number, cells in paced(lines)
        }
        self.height = max(self.rows, default=-1) + 1
        self.width = max((max(each, default=-1) for each in self.rows.values()), default=-1) + 1
        self._corners: dict[tuple[int, int], tuple[int, int]] = {}
        for left, top, right, bottom in merged:
            if (value := self.cell(top - 1, left - 1)) != "":
                for row in range(top - 1, min(bottom, self.height)):
                    for column in range(left - 1, min(right, self.width)):
                        self.rows.setdefault(row, {})[column] = value
                        self._corners[row, column] = top - 1, left - 1

    @cached_property
    def turned(self) -> SheetGrid:
        """The sheet with its rows as columns, for a table whose rules run across. Addresses stay the workbook's."""
        if self.upright is not self:
            return self.upright
        grid = SheetGrid(self.title + TURNED, (), is_visible=self.is_visible)
        grid.upright, grid.height, grid.width = self, self.width, self.height
        grid.rows = {at: {} for at in range(self.width)}
        for row, cells in paced(sorted(self.rows.items())):
            for at, cell in cells.items():
                grid.rows[at][row] = cell
        grid._corners = {spot[::-1]: corner[::-1] for spot, corner in self._corners.items()}
        return grid

    def cell(self, row: int, column: int) -> Cell:
        return self.rows[row].get(column, "") if row in self.rows else ""

    def text(self, row: int, column: int) -> str:
        """What the cell shows, on one line."""
        cell = self.cell(row, column)
        return "#ERROR" if isinstance(cell, ErrorCell) else " ".join(cell_text(cell).split())

    def corner(self, row: int, column: int) -> tuple[int, int]:
        """The first cell of those that this one is merged with."""
        return self._corners.get((row, column), (row, column))

    def filled(self, row: int, columns: range) -> list[int]:
        """The columns in which a value of that row starts."""
        cells = (at for at in self.rows.get(row, ()) if at in columns)
        return sorted(at for at in cells if self.corner(row, at)[1] == at or at == columns.start)

    def heading(self, rows: Iterable[int], column: int) -> str:
        return " ".join(dict.fromkeys(filter(None, (self.text(each, column) for each in rows))))

    def address(self, row: int, column: int) -> str:
        if self.upright is not self:
            return self.upright.address(column, row)
        row, column = self.corner(row, column)
        return f"{self.title}!{cell_address(row + 1, column)}"

    def unit(self, row: int, column: int) -> str:
        """The sign for per cent or a currency that the cell shows."""
        if self.upright is not self:
            return self.upright.unit(column, row)
        found = _UNIT("".join(map(str, (self.cell(row, column), *self.formats.get(row, ())[column : column + 1]))))
        return found[0] if found else ""

    def display_format(self, places: Iterable[tuple[int, int]]) -> str:
        """The number format on which these cells agree."""
        found = (self.formats.get(row, ())[column : column + 1] for row, column in islice(places, _FORMATTED_ROWS))
        counts = Counter(str(each[0]) for each in found if each and each[0])
        shown = agreed_format(counts) if counts else ""
        return shown if is_for_display(shown, "") else ""

    def outside(self, areas: Sequence[SheetArea]) -> Iterator[tuple[int, list[int]]]:
        """Each row that has values outside the areas, with their columns."""
        for row in sorted(self.rows):
            spans = [each.columns for each in areas if each.top <= row <= each.bottom]
            rest = set(self.rows[row]).difference(*spans)
            if rest := {at for at in rest if self.corner(row, at) == (row, at)}:
                yield row, sorted(rest)


def line_words(sheet: str, axis: Literal["row", "column"], at: int) -> str:
    """What the workbook calls a row or a column of a sheet that may be turned: `row 2` or `column B`."""
    return f"row {at + 1}" if (axis == "row") != sheet.endswith(TURNED) else f"column {column_letter(at)}"


def workbook_area(sheet: str, area: SheetArea) -> SheetArea:
    """The range in the workbook for one of a sheet that may be turned, or the other way round."""
    return area.turned if sheet.endswith(TURNED) else area


def read_grids(data: bytes, file: str, dialect: Dialect = UNSTATED) -> list[SheetGrid]:
    """The sheets that are not empty, or only the one that the dialect names."""
    grids = []
    with open_sheets(data, file, dialect) as sheets:
        for sheet in [sheet_named(sheets, dialect.sheet, file)] if dialect.sheet else sheets:
            grid = SheetGrid(sheet.title, *sheet_cells(sheet, file), sheet.is_visible)
            grid.formats = {number - 1: each for number, each in islice(sheet.lines(format_of), _FORMATTED_ROWS)}
            grids += [grid] if grid.height else []
    return grids
