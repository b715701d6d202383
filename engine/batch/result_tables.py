"""Writes outcomes as CSV or as an Excel workbook, a row each. Text stays text, and no number loses a digit.

The columns are headed as those of a table of facts are. What is no member stands in brackets.
"""

from __future__ import annotations

import csv
import io
import pickle
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, TypeAlias

from engine.batch.summaries import verdicts_in
from engine.batch.workers import Progress, reported
from engine.facts.json_codec import json_text
from engine.model.errors import FileError, Place

Heading: TypeAlias = tuple[str, ...]
Cells: TypeAlias = dict[Heading, Any]

INPUT, ERROR = ("(input)",), ("(error)",)

MOST_SHEET_ROWS = 1_048_575  # below the headings
_MOST_COLUMNS, _LONGEST_CELL, _MOST_DIGITS = 16_384, 32_767, 15  # Excel's other limits
_LIKE_A_FORMULA = re.compile(r"(?![-+][0-9.]*\Z)\s*[-+=@]|[\t\r]").match
# What XML cannot hold or would alter, and text that Excel would take for the escape of such a character.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def cells_of(line: dict[str, Any], place: str, is_inference: bool) -> Cells:
    """Turns a line of `run --json` into a row. A list is one cell of JSON, and so are several facts of one type."""
    cells: Cells = {}
    facts = line.get("facts", {})
    if isinstance(facts, str):
        facts = {"(document)": facts}
    elif is_inference:
        facts = {name: group[0] if len(group) == 1 else group for name, group in facts.items() if group}
    _spread(facts, (), cells)
    extras = verdicts_in(line) | {name: line[name] for name in ("halted", "evaluations") if name in line}
    _spread({f"({name})": value for name, value in extras.items()}, (), cells)
    cells[INPUT], cells[ERROR] = place, line["error"]["message"] if "error" in line else None
    return cells


def _spread(members: dict[str, Any], owner: Heading, cells: Cells) -> None:
    for name, value in members.items():
        if type(value) is dict and value:
            _spread(value, (*owner, name), cells)
        else:
            cells[*owner, name] = json_text(value) if isinstance(value, dict | list) else value


def write_table(rows: Iterable[Cells], stream: BinaryIO, path: Path, progress: Progress | None) -> None:
    """Writes the rows. They wait in a temporary file, as the headings are known only after the last."""
    is_sheet = path.suffix.lower() == ".xlsx"
    found: dict[Heading, Any] = {INPUT: None}
    count = 0
    with TemporaryFile() as waiting:
        for count, cells in enumerate(rows, 1):
            found |= cells
            if is_sheet:
                check_sheet_rows(count, path)
            if len(found) > _MOST_COLUMNS:
                cause = f"The results have more than {_MOST_COLUMNS:,} columns. Give a name that ends in .jsonl."
                raise FileError(cause, Place(str(path)))
            pickle.dump(cells, waiting)
        waiting.seek(0)
        headings = [*(each for each in found if each != ERROR), ERROR]
        table = ([*map(pickle.load(waiting).get, headings)] for _ in reported(range(count), "Writing", count, progress))
        names = [".".join(each) for each in headings]
        if is_sheet:
            _write_sheet(names, table, stream, path)
        else:
            _write_csv(names, table, stream, "\t" if path.suffix.lower() == ".tsv" else ",")


def check_sheet_rows(count: int, path: Path) -> None:
    if count > MOST_SHEET_ROWS:
        cause = f"An Excel sheet holds {MOST_SHEET_ROWS:,} results, and there are more."
        raise FileError(f"{cause} Give a name that ends in .csv or .jsonl.", Place(str(path)))


class _Digits(Decimal):
    """A decimal that is written without an exponent."""

    def __str__(self) -> str:
        return format(self, "f")


def _write_csv(names: list[str], rows: Iterator[Sequence[Any]], stream: BinaryIO, separator: str) -> None:
    # Without the mark, Excel does not read UTF-8. With quotes, no other separator can start a cell within a text.
    text = io.TextIOWrapper(stream, "utf-8-sig", "backslashreplace", newline="")
    try:
        writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_csv_cell, names))
        writer.writerows(map(_csv_cell, row) for row in rows)
    finally:
        text.detach()


def _csv_cell(value: Any) -> Any:
    if type(value) is str:
        return f"'{value}" if _LIKE_A_FORMULA(value) else value
    if type(value) is bool:
        return "true" if value else "false"
    return _Digits(value) if type(value) is Decimal else value


def _write_sheet(names: list[str], rows: Iterator[Sequence[Any]], stream: BinaryIO, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet("Results")
    sheet.freeze_panes = "B2"
    for number, name in enumerate(names, 1):
        sheet.column_dimensions[get_column_letter(number)].width = min(max(len(name) + 3, 12 if number > 1 else 22), 50)

    def cell_for(value: Any, name: str, place: str) -> Any:
        if value is None or type(value) is bool or (type(value) is int and abs(value) < 10**11):
            return value
        text = value if type(value) is str else repr(value) if type(value) is float else format(Decimal(value), "f")
        if len(text.encode("utf-16-le", "surrogatepass")) > 2 * _LONGEST_CELL:
            cause = f"{name} of {place} is longer than the {_LONGEST_CELL:,} characters that a cell holds."
            raise FileError(f"{cause} Give a name that ends in .csv or .jsonl.", Place(str(path)))
        cell: Any = WriteOnlyCell(sheet)
        # Set past openpyxl, which would take =… for a formula, and round a number.
        cell._value, cell.data_type = _NEEDS_ESCAPE.sub(lambda each: f"_x{ord(each[0]):04X}_", text), "s"
        if type(value) is float:
            cell.data_type = "n"
        elif type(value) is not str and len(text.replace(".", "").lstrip("-0")) <= _MOST_DIGITS:
            places = len(text.partition(".")[2])
            cell.data_type, cell.number_format = "n", f"0.{'0' * places}" if places else "#0"
        elif _LIKE_A_FORMULA(text) or text[:1].isdigit():
            cell.quotePrefix = True  # so that it also stays text when someone edits it
        return cell

    try:
        headings = [cell_for(each, "A heading", "the results") for each in names]
        for each in headings:
            each.font = Font(name="Calibri", size=11, bold=True)
        sheet.append(headings)
        for row in rows:
            sheet.append([cell_for(value, name, row[0]) for value, name in zip(row, names, strict=True)])
    except BaseException:
        with suppress(Exception):  # openpyxl keeps the rows in a file of its own until the process ends
            sheet.close()
            sheet._writer.cleanup()
        raise
    book.save(stream)
