"""A document to a workbook: a sheet for each table, and one that holds all the rest as text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import cache
from io import BytesIO
from itertools import count
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from engine.facts.display import is_rounded
from engine.formats.ruleset.blocks import Block
from engine.formats.ruleset.grids import GRID
from engine.formats.ruleset.writing import document_text
from engine.formats.workbook.cell_tests import is_plain_number
from engine.formats.workbook.cells import VERBATIM, CellConverter, StoredValue, verbatim
from engine.formats.workbook.columns import ColumnTypes, sheet_tables, without_rows
from engine.formats.workbook.reading import is_read_alike
from engine.formats.workbook.sheets import BY_COLUMN, NOTES, PLACE_MARK, TEXT_MARK, scale_format
from engine.language.syntax.cells import BLANKS
from engine.language.syntax.literals import quoted_text
from engine.model import types
from engine.model.documents import Document, Rule, RuleSet
from engine.model.errors import FileError
from engine.model.matrices import Matrix
from engine.model.settings import HIT, PRIORITY, RULE_FORM, SETTINGS, Setting
from engine.model.source import FORBIDDEN_IN_XML, with_plain_newlines
from engine.model.tables import HIT_POLICIES, DecisionTable, Row
from engine.model.types import Schema
from engine.model.words import listing, ruleset_label

_LONGEST_CELL, _LONGEST_TITLE, _MOST_DIGITS = 32_767, 31, 15  # Excel's limits
_MOST_COLUMNS = 16_384
_NARROWEST, _WIDEST = 14, 50
_DAY = re.compile(r"(?:19[1-9]|[2-9][0-9]{2})[0-9]-[0-9]{2}-[0-9]{2}").fullmatch  # Excel has no days before 1900
_LINE = Side("thin", color="D0D5DD")
_BOX = {"border": Border(_LINE, _LINE, _LINE, _LINE), "alignment": Alignment("center", "center")}
_STYLES: dict[str, dict[str, Any]] = {
    "label": {"font": Font("Calibri", 11, color="636C7C")},
    "title": {"font": Font("Calibri", 14, bold=True)},
    "setting": {"alignment": Alignment("left")},
    "if heading": {**_BOX, "font": Font("Calibri", 11, True, color="FFFFFF"), "fill": PatternFill("solid", "2D5FD3")},
    "then heading": {**_BOX, "font": Font("Calibri", 11, True, color="FFFFFF"), "fill": PatternFill("solid", "17753F")},
    "if": _BOX,
    "then": {**_BOX, "fill": PatternFill("solid", "F0F9F3")},
    "code": {"font": Font("Consolas", 10)},
}


def workbook_bytes(document: Document, schema: Schema | None) -> bytes:
    text = with_plain_newlines(document_text(replace(document, rulesets=tuple(map(_remainder, document.rulesets)))))
    typed = [_typed_tables(each, schema) for each in document.rulesets]
    rows = (row for tables in typed for table, *_ in tables.values() for row in (*table.rows, table.notes))
    _refuse_unstorable(text.split("\n"), rows)
    book = _WorkbookBuilder()
    for ruleset, tables in zip(document.rulesets, typed, strict=True):
        label = ruleset_label(ruleset) if len(document.rulesets) > 1 else None
        for index, parts in tables.items():
            book.add_table(ruleset.rules[index], *parts, label)
    book.add_text(text)
    return book.content()


def _remainder(ruleset: RuleSet) -> RuleSet:
    """The ruleset without the rows that sheets hold. Those with comments stay, so that each comment keeps its row."""
    rules = list(ruleset.rules)
    for index in sheet_tables(ruleset):
        origin = rules[index].origin
        entries = origin.entries if isinstance(origin, Block) else ()
        if not any(line.comment or line.is_remark for each in entries if each.key == GRID for line in each.lines):
            rules[index] = without_rows(rules[index])
    return replace(ruleset, rules=tuple(rules))


def _typed_tables(
    ruleset: RuleSet, schema: Schema | None
) -> dict[int, tuple[DecisionTable, list[CellConverter], list[str]]]:
    """Each table in its plainest spelling, with the converters and the display formats of its columns.

    Cells give some columns their types, so it is read back until it holds.
    """
    if not (tables := sheet_tables(ruleset)):
        return {}
    column_types = ColumnTypes(ruleset, schema)
    readers = column_types.readers(tables)
    spellings = {
        index: [
            {text: _spelling(reader, text) for text in {row[at] for row in table.rows}}
            for at, reader in enumerate(readers[index])
        ]
        for index, table in tables.items()
    }
    is_settled = False
    while not is_settled:
        is_settled = True
        typed = {at: replace(each, rows=tuple(_spelled(each.rows, spellings[at]))) for at, each in tables.items()}
        earlier, readers = readers, column_types.readers(typed)
        for index, columns in spellings.items():
            for spelled, old, new in zip(columns, earlier[index], readers[index], strict=True):
                if new.type != old.type:
                    spelled.update({text: verbatim(text) for text in spelled if text not in BLANKS})
                    is_settled = False
    shown = column_types.headings.shown
    return {at: (typed[at], readers[at], [shown(each.text) for each in tables[at].columns]) for at in tables}


def _spelling(reader: CellConverter, text: str) -> str:
    """The plainest spelling of a cell that needs no dialect, and of which an import assumes nothing."""
    with suppress(ValueError):
        if reader.type is not types.STRING and _is_stored(text) and reader.rule_text(StoredValue(text)) == text:
            return text
    typed = reader.typed_text(text)
    return text if reader.assumption(typed) else typed


def _is_stored(typed: str) -> bool:
    return bool(is_plain_number(typed)) and len(typed) <= _MOST_DIGITS and not re.fullmatch(r"-[0.]+", typed)


def _spelled(rows: Iterable[Row], spellings: Sequence[dict[str, str]]) -> Iterator[Row]:
    for row in rows:
        is_blank = all(each in BLANKS for each in row)  # it would be skipped, as a gap between rows
        yield (verbatim(row[0]), *row[1:]) if is_blank else tuple(map(dict.__getitem__, spellings, row))


def _refuse_unstorable(lines: list[str], rows: Iterable[Row]) -> None:
    cells = {cell for row in rows for cell in row}
    for text in (*lines, *cells):
        if found := FORBIDDEN_IN_XML.search(text):
            raise FileError(f"A workbook cannot hold the character {found[0]!a}. Remove it from {text[:60]!a}.")
    if len(longest := max(cells, key=len, default="")) > _LONGEST_CELL:
        raise FileError(f"A workbook's cell holds at most {_LONGEST_CELL:,} characters. Shorten {longest[:60]}…")


def _exact_matrix(table: DecisionTable) -> Matrix | None:
    """The table's matrix, if that tells all: a matrix has no place for notes, or for rows out of its order."""
    with suppress(ValueError):
        matrix = Matrix(table)
        fits = len(matrix.keys) + len(matrix.values) * len(matrix.results) <= _MOST_COLUMNS
        return matrix if table.rows and matrix.is_in_order and fits and not table.notes else None
    return None


def list_notice(document: Document) -> str:
    """What to say after an export that wrote a matrix as a list."""
    rules = (each for ruleset in document.rulesets for each in ruleset.rules)
    names = [f"“{e.name}”" for e in rules if e.table and e.table.across and e.table.rows and not _exact_matrix(e.table)]
    cause = "a sheet's matrix cannot hold notes, rows out of its order, or more columns than Excel has"
    return f"The rows of {listing(names)} are written as a list, since {cause}." if names else ""


def _matrix_lines(table: DecisionTable, matrix: Matrix) -> Iterator[list[str]]:
    """An empty cell is a hole, so a row that sets nothing is spelled out."""
    for line in matrix.lines:
        cells = [*line]
        for at in (matrix.rows.get((line, each)) for each in matrix.values):
            results = [""] * len(matrix.results) if at is None else [table.rows[at][each] for each in matrix.results]
            cells += map(verbatim, results) if at is not None and all(e in BLANKS for e in results) else results
        yield cells


def _formatted(typed: str, type_: types.Type | None, shown: str) -> tuple[object, str]:
    """A cell's value, and its member's display format unless that would hide some of it."""
    value, number_format = _stored(typed, type_ is types.STRING)
    if not (shown and type_ and is_read_alike(shown)) or PLACE_MARK in shown:
        return value, number_format
    if type(value) in (int, float) and type_ in types.NUMBERS and not is_rounded(Decimal(typed), type_, shown):
        return value, shown + PLACE_MARK * len(typed.partition(".")[2]) * typed.endswith("0")
    return value, shown if isinstance(value, date) and "d" in shown.lower() else number_format


def _stored(typed: str, is_text: bool) -> tuple[object, str]:
    """A cell's value and its number format."""
    if not is_text and _is_stored(typed):
        places = len(typed.partition(".")[2])
        has_scale = places and typed.endswith("0")
        return float(typed) if places else int(typed), scale_format(places) if has_scale else "General"
    if not is_text and typed in ("true", "false"):
        return typed == "true", "General"
    if not is_text and _DAY(typed):
        return date.fromisoformat(typed), "yyyy-mm-dd"
    return typed or None, "@" if is_text else "General"


def _setting_text(text: str) -> str:
    is_plain = text and text == text.strip() and text.isprintable() and not text.startswith('"')
    return text if is_plain else quoted_text(text)


def _setting_cells(item: object, settings: Iterable[Setting]) -> dict[str, object]:
    """The values of the settings that the item states, by their labels. The sheet of text keeps any others."""
    cells: dict[str, object] = {}
    for each in (each for each in settings if each.is_stated_in(item)):
        value = each.value_in(item)
        if each.kind == "flag":
            cells[each.label] = "yes" if value else "no"
        elif each.kind == "number":
            cells[each.label] = value
        elif each.kind in ("text", "code") and len(text := _setting_text(value)) <= _LONGEST_CELL:
            cells[each.label] = text
    return cells


class _WorkbookBuilder:
    def __init__(self) -> None:
        self._workbook = Workbook(write_only=True)
        self._styles: dict[tuple[str, str, bool], Any] = {}
        self._titles = {"history"}  # Excel keeps this name for itself

    def content(self) -> bytes:
        self._workbook.properties.creator = "Rule Composer"
        self._workbook.save(buffer := BytesIO())
        return buffer.getvalue()

    def add_table(
        self, rule: Rule, table: DecisionTable, readers: list[CellConverter], formats: list[str], ruleset: str | None
    ) -> None:
        settings: dict[str, object] = {"Table": _setting_text(rule.name), HIT.label: table.hit}
        settings |= {PRIORITY.label: rule.priority} | ({} if ruleset is None else {"Ruleset": _setting_text(ruleset)})
        settings |= _setting_cells(table, SETTINGS[DecisionTable]) | _setting_cells(rule, RULE_FORM)
        matrix = _exact_matrix(table)
        places = [*matrix.keys, *matrix.results * len(matrix.values)] if matrix else range(len(table.columns))
        rows: Sequence[Sequence[str]] = [*_matrix_lines(table, matrix)] if matrix else table.rows
        columns, header = [table.columns[at] for at in places], len(settings) + 2 + bool(matrix)
        widths = [max(map(len, each)) + 4 for each in zip(map(str, columns), *rows, strict=True)]
        sheet = self._sheet(rule.name, widths := widths + [_WIDEST] * bool(table.notes))
        # openpyxl states a sheet's range only if it has this method, and a reader must otherwise go through it all.
        corner = f"{get_column_letter(max(len(widths), 2))}{header + len(rows)}"
        sheet.calculate_dimension = lambda: f"A1:{corner}"
        sheet.freeze_panes = f"{get_column_letter(len(matrix.keys) + 1 if matrix else 1)}{header + 1}"
        sheet.print_title_rows = f"{len(settings) + 2}:{header}"
        sheet.data_validations.append(DataValidation("list", f'"{",".join(HIT_POLICIES)}"', sqref="B2"))
        for label, value in settings.items():
            style = "title" if label == "Table" else "setting"
            sheet.append([self._cell(sheet, label, "label"), self._cell(sheet, value, style)])
        sheet.append([])
        formatted = cache(lambda typed, at: _formatted(typed, readers[at].type, formats[at]))

        def cell(typed: str, at: int, style: str) -> Any:
            value, number_format = formatted(typed, at)
            return self._cell(sheet, value, style, number_format)

        if matrix:
            label = f"across {table.columns[matrix.across].text}{BY_COLUMN * matrix.is_by_column}"
            above = [self._cell(sheet, label, "label"), *[None] * (len(matrix.keys) - 1)]
            for each in matrix.values:
                above += [cell(each or VERBATIM, matrix.across, "if heading"), *[None] * (len(matrix.results) - 1)]
            sheet.append(above)
        notes = [self._cell(sheet, NOTES, "label")] if table.notes else []
        sheet.append([*(self._cell(sheet, str(each), f"{each.part} heading") for each in columns), *notes])
        for number, row in enumerate(rows):
            notes = [self._cell(sheet, note, "setting", "@")] if (note := table.note(number)) else []
            sheet.append([*(cell(e, at, table.columns[at].part) for e, at in zip(row, places, strict=True)), *notes])

    def add_text(self, text: str) -> None:
        sheet = self._sheet("Ruleset", [120], widest=120)
        sheet.append([self._cell(sheet, TEXT_MARK, "label")])
        for line in text.removesuffix("\n").split("\n"):
            pieces = (line[at : at + _LONGEST_CELL] for at in range(0, len(line), _LONGEST_CELL))
            sheet.append([self._cell(sheet, each, "code") for each in pieces])

    def _sheet(self, name: str, widths: list[int], widest: int = _WIDEST) -> Any:
        stem = " ".join(re.sub(r"[][:*?/\\]|[^\x20-\ud7ff]", " ", name).split()) or "Table"
        endings = ("" if number == 1 else f" {number}" for number in count(1))
        titles = ((stem[: _LONGEST_TITLE - len(each)].strip("' ") or "Table") + each for each in endings)
        title = next(each for each in titles if each.casefold() not in self._titles)
        self._titles.add(title.casefold())
        sheet = self._workbook.create_sheet(title)
        sheet.sheet_view.showGridLines = False
        for number, width in enumerate(widths, 1):
            sheet.column_dimensions[get_column_letter(number)].width = min(max(width, _NARROWEST), widest)
        return sheet

    def _cell(self, sheet: Any, value: Any, style: str, number_format: str = "General") -> Any:
        is_text = isinstance(value, str)
        if is_text and style != "code" and not value.startswith(VERBATIM):
            value = re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", value)  # it would be taken for a character's escape
        cell: Any = WriteOnlyCell(sheet, value)
        if is_text:
            cell.data_type = "s"  # openpyxl would take =… for a formula, and #N/A for an error
        # With the prefix, it also stays text when someone edits it.
        key = style, number_format, is_text and value[:1] in "=+-@'"
        if key not in self._styles:
            for name, each in (_STYLES[style] | {"number_format": number_format, "quotePrefix": key[2]}).items():
                setattr(cell, name, each)
            self._styles[key] = cell._style
        cell._style = copy(self._styles[key])  # setting each part anew takes ten times as long
        return cell
