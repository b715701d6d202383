"""A sheet and its cells as they are stored, in whichever kind of workbook."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias
from zipfile import ZipFile, ZipInfo

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384  # as in Excel
ERROR_CODES = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}

_ASIAN_DATES = {*range(27, 32), *range(34, 37), *range(50, 59)}  # built in, with a text that depends on the language


class PartArchive(ZipFile):
    """A workbook's zip file. As in Excel, a part is found by its name in any letter case."""

    def getinfo(self, name: str) -> ZipInfo:
        return super().getinfo(next((each for each in self.namelist() if each.lower() == name.lower()), name))


class CellStyle(NamedTuple):
    """What of a cell's look can bear on its meaning."""

    number_format: str = "General"
    is_struck: bool = False


@dataclass(slots=True, eq=False)
class StoredCell:
    """A cell's value and look. It has no place, so that cells which are alike can be one object, and be read once."""

    value: Any
    kind: Literal["blank", "text", "number", "date", "truth", "error", "uncalculated"]
    number_format: str = "General"
    is_struck: bool = False


BLANK, UNCALCULATED = StoredCell(None, "blank"), StoredCell(None, "uncalculated")

StoredRow: TypeAlias = tuple[int, Sequence[StoredCell]]  # with its number, from 1
CellRange: TypeAlias = tuple[int, int, int, int]  # first column, first row, last column, last row, counted from 1


class StoredSheet(NamedTuple):
    """A sheet. Each function reads it anew, and may raise anything if the file is damaged."""

    title: str
    is_visible: bool
    rows: Callable[[], Iterator[StoredRow]]
    merged_areas: Callable[[], Iterable[CellRange]] = tuple
    summing_rows: Callable[[], Iterable[int]] = tuple  # those with a formula that sums its own column


def built_in_format(number: int) -> str:
    return BUILTIN_FORMATS.get(14 if number in _ASIAN_DATES else number, "General")


def number_cell(number: float, style: CellStyle, epoch: datetime) -> StoredCell:
    """The cell of a number, which its format can make a date, a time or a duration."""
    is_date, is_duration = _shows_time(style.number_format)
    if not is_date:
        is_whole = type(number) is float and number.is_integer() and abs(number) < 1e15
        return StoredCell(int(number) if is_whole else number, "number", *style)
    try:
        return StoredCell(from_excel(number, epoch, timedelta=is_duration), "date", *style)
    except (OverflowError, ValueError):
        return StoredCell("#VALUE!", "error")


@lru_cache(maxsize=256)
def _shows_time(number_format: str) -> tuple[bool, bool]:
    return is_date_format(number_format), is_timedelta_format(number_format)


def place(cells: list[StoredCell], at: int, cell: StoredCell) -> None:
    """Puts a cell in its column of a row."""
    if not 0 <= at < MAX_COLUMNS:
        raise ValueError("no such column")
    if cell is not BLANK:
        cells += [BLANK] * (at + 1 - len(cells))
        cells[at] = cell
