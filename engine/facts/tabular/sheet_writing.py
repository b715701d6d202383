"""Writes a workbook of one sheet, row by row. Text stays text, and no number loses a digit."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, BinaryIO

_LONGEST_CELL, _MOST_DIGITS = 32_767, 15  # Excel's limits
_WIDEST = 50
# What XML cannot hold or would alter, and text that Excel would take for the escape of such a character.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

is_like_a_formula = re.compile(r"(?![-+][0-9.]*\Z)\s*[-+=@]|[\t\r]").match


@contextmanager
def written_sheet(stream: BinaryIO, title: str, frozen_before: str) -> Iterator[Any]:
    """A sheet to append rows to. It is saved to the stream if the block ends well."""
    from openpyxl import Workbook  # which is slow to import

    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet(title)
    sheet.freeze_panes = frozen_before
    try:
        yield sheet
    except BaseException:
        with suppress(Exception):  # openpyxl keeps the rows in a file of its own until the process ends
            sheet.close()
            sheet._writer.cleanup()
        raise
    book.save(stream)


def append_headings(sheet: Any, headings: Sequence[Any], least_widths: Sequence[int]) -> None:
    """Starts the sheet with these cells in bold, and makes each column wide enough for its own."""
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    for number, (cell, least) in enumerate(zip(headings, least_widths, strict=True), 1):
        sheet.column_dimensions[get_column_letter(number)].width = min(max(len(cell.value) + 3, least), _WIDEST)
        cell.font = Font(name="Calibri", size=11, bold=True)
    sheet.append(headings)


def fits_as_number(digits: str) -> bool:
    """Whether a spreadsheet keeps all of a number that is written without an exponent."""
    return len(digits.replace(".", "").lstrip("-0")) <= _MOST_DIGITS


def exact_cell(sheet: Any, value: Any, number_format: str = "") -> Any:
    """What to append for a value. Raises ValueError, whose text follows the cell's name, for too long a text."""
    if value is None or type(value) is bool or (type(value) is int and abs(value) < 10**11 and not number_format):
        return value
    from openpyxl.cell import WriteOnlyCell

    cell: Any = WriteOnlyCell(sheet)
    if type(value) is datetime:
        cell.value, cell.number_format = value, number_format
        return cell
    text = value if type(value) is str else repr(value) if type(value) is float else format(Decimal(value), "f")
    if len(text.encode("utf-16-le", "surrogatepass")) > 2 * _LONGEST_CELL:
        raise ValueError(f"is longer than the {_LONGEST_CELL:,} characters that a cell holds.")
    # Set past openpyxl, which would take =… for a formula, and round a number.
    cell._value, cell.data_type = _NEEDS_ESCAPE.sub(lambda each: f"_x{ord(each[0]):04X}_", text), "s"
    if type(value) is float:
        cell.data_type, cell.number_format = "n", number_format or "General"
    elif type(value) is not str and fits_as_number(text):
        places = len(text.partition(".")[2])
        cell.data_type, cell.number_format = "n", number_format or (f"0.{'0' * places}" if places else "#0")
    elif is_like_a_formula(text) or text[:1].isdigit():
        cell.quotePrefix = True  # so that it also stays text when someone edits it
    return cell
