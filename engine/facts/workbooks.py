"""The rows of an Excel workbook, read a few at a time."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL

from engine.facts.cells import Cell, Unreadable
from engine.facts.tables import Line, Row, find_header, table_rows
from engine.model.diagnostics import Place
from engine.model.errors import FactError, FileError
from engine.model.types import FactType

_ROWS_AT_ONCE = 50
_UNCALCULATED = Unreadable("the formula has no saved result. Open the workbook in Excel and save it again.")


def workbook_rows(file: str, root: FactType) -> Iterator[tuple[int, Row | FactError]]:
    """The table of the visible sheet whose header names the most members."""
    with ExitStack() as stack:
        with _reading(file):
            # openpyxl gives a cell's formula or its saved result, never both.
            results, formulas = (
                stack.enter_context(closing(load_workbook(file, read_only=True, data_only=each, keep_links=False)))
                for each in (True, False)
            )
        sheets = [(each, formulas[each.title]) for each in results.worksheets if each.sheet_state == "visible"]
        headers = [(find_header(_lines(*pair, file), root), pair) for pair in sheets]
        if headers:
            header, pair = max(headers, key=lambda each: each[0].members)
            yield from table_rows(_lines(*pair, file), header, root, file, separator=None)


@contextmanager
def _reading(file: str) -> Iterator[None]:
    try:
        # openpyxl warns of every feature that it would lose in a save.
        with warnings.catch_warnings(action="ignore"):
            yield
    except (PermissionError, FileNotFoundError, IsADirectoryError):
        raise
    except Exception:  # a damaged workbook can fail anywhere in the zip and XML readers
        cause = "This is not an Excel workbook, or it is damaged or has a password. Save it again as .xlsx."
        raise FileError(cause, Place(file)) from None


def _rows(sheet: Any, file: str) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs state too small a range
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with _reading(file):
            some = list(islice(rows, _ROWS_AT_ONCE))
        if not some:
            return
        yield from some


def _lines(results: Any, formulas: Any, file: str) -> Iterator[Line]:
    formula_rows = _rows(formulas, file)  # read only as far as a cell without a value makes it necessary
    for number, row in _rows(results, file):
        cells = [_value(each) for each in row]
        doubtful = [at for at, each in enumerate(row) if each is not EMPTY_CELL and each.value is None]
        if doubtful:
            written = next(each for at, each in formula_rows if at == number)
            for at in doubtful:
                if written[at].data_type == "f" and row[at].data_type != "str":  # "str": its result is ""
                    cells[at] = _UNCALCULATED
        if any(each != "" for each in cells):
            yield number, cells


def _value(cell: Any) -> Cell:
    value: Cell | None = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Unreadable(f"the cell shows the error {value}. Correct it, or leave it blank.")
    if type(value) is int and cell.has_style and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # a postal code keeps the zeros that its format shows
    return value.strip() if isinstance(value, str) else value
