"""A CSV file or a sheet that is read whole, before anyone has said what its columns are."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

from engine.facts.display import exact_text
from engine.facts.files import NO_TABLE_FILE, check_facts_file, is_table
from engine.facts.input_files import WORKBOOK_ENDINGS
from engine.facts.tabular.cells import Cell, ErrorCell, cell_text
from engine.facts.tabular.csv_files import csv_table
from engine.facts.tabular.dialect import Dialect, Notify
from engine.facts.tabular.tables import FactRow, FactTable, Line
from engine.model.errors import FileError, Place, RuleError
from engine.model.types import DATETIME, DECIMAL, STRING, FactMember, FactType, Type
from engine.model.words import free_name

_ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class LoadedTable:
    """The cells of a table, as they are stored. No two of its headings are the same."""

    _table: FactTable
    _lines: Sequence[Line]
    notices: Sequence[str]  # of how the file was opened
    _formats: Mapping[int, Counter[str]]  # by position: how many numbers and dates have each number format
    _padded: Mapping[tuple[int, int], str]  # by row and position: a number with the zeros that its format shows

    @property
    def file(self) -> str:
        return self._table.file

    @property
    def sheet(self) -> str:
        """Its title, or nothing for a CSV file."""
        return self._table.sheet

    @cached_property
    def positions(self) -> dict[str, int]:
        return {heading: at for at, heading in enumerate(self._table.header.headings) if heading}

    @cached_property
    def body(self) -> list[tuple[int, Sequence[Cell]]]:
        """The rows below the header that have cells, with their numbers. Some may be notes or totals."""
        return [(at, cells) for at, cells in self._lines if at > self._table.header.line and not isinstance(cells, str)]

    def cells(self, heading: str, most: int | None = None) -> list[Cell]:
        at = self.positions[heading]
        return [cells[at] if at < len(cells) else "" for _, cells in self.body[:most]]

    def number_format(self, heading: str) -> str:
        """The format that most of a column's numbers or dates have, or nothing."""
        if not (formats := self._formats.get(self.positions[heading])):
            return ""
        from engine.facts.tabular.column_formats import agreed_format  # only a workbook has any

        return agreed_format(formats)

    def sample_texts(self, heading: str, most: int = 4) -> list[str]:
        """The first few values of a column that differ, in its format unless that would hide a digit."""
        shown, cells = self.number_format(heading), dict.fromkeys(self.cells(heading, _ROWS_AT_ONCE))
        return [_sample_text(each, shown) for each in [each for each in cells if each != ""][:most]]

    def padded_text(self, row: int, position: int) -> str:
        return self._padded.get((row, position), "")

    def address(self, row: int, heading: str) -> str:
        """A cell's place in words, such as `K7 (Premium)`. Excel gives the cells of a CSV file the same letters."""
        from openpyxl.utils import get_column_letter

        return f"{get_column_letter(self.positions[heading] + 1)}{row} ({heading})"

    def rows(
        self, types: Mapping[str, Type], dialect: Dialect, notify: Notify
    ) -> tuple[FactType, Iterator[tuple[int, FactRow | RuleError]]]:
        """The rows as those of any table of facts, if its columns have these types. The others hold text."""
        root = _row_of({each: types.get(each, STRING) for each in self.positions})
        header = self._table.header._replace(members=len(root.members))
        fresh: dict[str, Any] = {"_noticed": set(), "_currencies": {}}
        return root, replace(self._table, root=root, header=header, dialect=dialect, notify=notify, **fresh).rows()


def load_table(
    path: Path,
    known: Collection[str],
    dialect: Dialect,
    most_rows: int,
    progress: Callable[[int], object] = id,
    *,
    is_sample: bool = False,
) -> LoadedTable:
    """Reads a table, or as a sample its first rows. The `known` headings help to find its header. Raises FileError."""
    file, dialect = str(path), replace(dialect, columns=())
    if not is_table(file):
        raise FileError(NO_TABLE_FILE, Place(file))
    check_facts_file(file)
    notices: list[str] = []
    looks, lines = _Looks(), list[Line]()
    try:
        with ExitStack() as stack:
            table = stack.enter_context(_opened(file, _row_of(dict.fromkeys(known, STRING)), dialect, notices, looks))
            if table and table.header.members < 2:  # one may be a value that happens to be spelt like a member
                stack.close()
                notices.clear()
                table = stack.enter_context(_opened(file, FactType("row", is_open=True), dialect, notices, looks))
            if table is None or not table.header.width:
                raise FileError("The table is empty, without even a header.", Place(file))
            for line in table.lines():
                lines.append(line)
                if len(lines) % _ROWS_AT_ONCE == 0:
                    progress(len(lines))
                if len(lines) > most_rows and len(lines) - sum(n <= table.header.line for n, _ in lines) > most_rows:
                    if is_sample:
                        break
                    raise FileError(f"There are more than {most_rows:,} rows, which is the limit.", Place(file))
    except OSError as error:
        raise FileError(f"The file cannot be read: {error.strerror}.", Place(file)) from None
    header = table.header._replace(headings=_distinct(table.header.headings))
    table = replace(table, lines=lambda: iter(lines), header=header)
    return LoadedTable(table, lines, notices, looks.formats, looks.padded)


@dataclass
class _Looks:
    """How a sheet shows its numbers and dates."""

    formats: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    padded: dict[tuple[int, int], str] = field(default_factory=dict)


def _opened(
    file: str, root: FactType, dialect: Dialect, notices: list[str], looks: _Looks
) -> AbstractContextManager[FactTable | None]:
    if Path(file).suffix.lower() not in WORKBOOK_ENDINGS:
        return csv_table(file, root, dialect, notices.append)
    from engine.facts.tabular.workbooks import padded_text, stored_value, workbook_table  # openpyxl is slow to import

    def value(cell: Any, number: int, at: int) -> Cell:
        if cell.kind in ("number", "date"):
            looks.formats[at][number_format := cell.number_format] += 1
            if number_format.startswith("0.0") and (text := padded_text(cell)):
                looks.padded[number, at] = text
        return stored_value(cell)

    return workbook_table(file, root, dialect, notices.append, value)


def _sample_text(cell: Cell, shown: str) -> str:
    if isinstance(cell, ErrorCell):
        return "(an error)"
    if isinstance(cell, datetime):
        return exact_text(cell, DATETIME, shown)
    return exact_text(Decimal(cell_text(cell)), DECIMAL, shown) if type(cell) in (int, float) else cell_text(cell)


def _row_of(types: Mapping[str, Type]) -> FactType:
    return FactType("row", members={heading: FactMember(heading, type_) for heading, type_ in types.items()})


def _distinct(headings: Sequence[str]) -> tuple[str, ...]:
    found: list[str] = []
    for each in headings:
        found.append(free_name([each], {*found, *headings}, f"{each} ") if each and each in found else each)
    return tuple(found)
