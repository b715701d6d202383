"""Writes outcomes as CSV or as an Excel workbook, a row each. Text stays text, and no number loses a digit.

The columns are headed as those of a table of facts are. What is no member stands in brackets.
"""

from __future__ import annotations

import csv
import io
import pickle
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, TypeAlias

from engine.batch.summaries import verdicts_in
from engine.batch.workers import Progress, reported
from engine.facts.json_codec import json_text
from engine.facts.tabular.sheet_writing import append_headings, exact_cell, is_like_a_formula, written_sheet
from engine.model.errors import FileError, Place

Heading: TypeAlias = tuple[str, ...]
Cells: TypeAlias = dict[Heading, Any]

INPUT, ERROR = ("(input)",), ("(error)",)

MOST_SHEET_ROWS = 1_048_575  # below the headings
_MOST_COLUMNS = 16_384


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
        return f"'{value}" if is_like_a_formula(value) else value
    if type(value) is bool:
        return "true" if value else "false"
    return _Digits(value) if type(value) is Decimal else value


def _write_sheet(names: list[str], rows: Iterator[Sequence[Any]], stream: BinaryIO, path: Path) -> None:
    def cell_for(value: Any, name: str, place: str) -> Any:
        try:
            return exact_cell(sheet, value)
        except ValueError as error:
            cause = f"{name} of {place} {error} Give a name that ends in .csv or .jsonl."
            raise FileError(cause, Place(str(path))) from None

    with written_sheet(stream, "Results", "B2") as sheet:
        headings = [cell_for(each, "A heading", "the results") for each in names]
        append_headings(sheet, headings, [22, *[12] * (len(names) - 1)])
        for row in rows:
            sheet.append([cell_for(value, name, row[0]) for value, name in zip(row, names, strict=True)])
