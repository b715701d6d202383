"""A workbook to a document, or its tables into a ruleset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from engine.facts.cells import Cell
from engine.facts.dialect import UNSTATED, Dialect
from engine.facts.workbooks import OpenSheet, open_sheets, stored_value
from engine.formats.ruleset.reading import read_ruleset_file
from engine.formats.source import Source
from engine.formats.workbook.cells import ColumnCells
from engine.formats.workbook.headings import Headings
from engine.formats.workbook.layout import SCALE_FORMAT, TEXT_MARK, ColumnTypes, sheet_tables, without_rows
from engine.formats.workbook.sheets import Sheet, SheetColumn, cell_text
from engine.language.checking import check
from engine.model.diagnostics import Place
from engine.model.documents import Clause, Document, Rule, RuleSet
from engine.model.errors import FileError
from engine.model.tables import MAX_CELLS, Column, DecisionTable
from engine.model.types import Schema
from engine.model.words import ruleset_label

_PRIORITY_GAP = 10
_NO_TABLE = 'No sheet holds a decision table. One has a row of headings such as "if Region" and "then Shipping".'


def read_workbook(data: bytes, file: str, schema: Schema | None, dialect: Dialect = UNSTATED) -> Document:
    document, sheets = _contents(data, file)
    if document is None:
        document = Document((RuleSet(PurePath(file).stem),), file)
        if not any("priority" in each.settings for each in sheets):  # the tables then run in the order of their tabs
            for number, sheet in enumerate(reversed(sheets)):
                sheet.settings["priority"] = number * _PRIORITY_GAP
    rulesets = document.rulesets or ((RuleSet(PurePath(file).stem),) if sheets else ())
    labels = [ruleset_label(each) for each in rulesets]
    read = []
    for at, ruleset in enumerate(rulesets):
        own = [each for each in sheets if _owner(each, labels) == at]
        names = {_name(each) for each in own}
        gone = {index for index in sheet_tables(ruleset) if ruleset.rules[index].name not in names}
        rules = tuple(each for index, each in enumerate(ruleset.rules) if index not in gone)
        read.append(_with_sheets(replace(ruleset, rules=rules), own, schema))
    _refuse_faults(sheets, file)
    return replace(document, rulesets=tuple(read))


def with_workbook_tables(ruleset: RuleSet, data: bytes, file: str, schema: Schema | None) -> RuleSet:
    """Each sheet takes the place of the table of its name, or is added. Nothing else changes."""
    sheets = _contents(data, file)[1]
    sheets = [each for each in sheets if each.settings.get("ruleset") == ruleset_label(ruleset)] or sheets
    if not sheets:
        raise FileError(_NO_TABLE, Place(file))
    ruleset = _with_sheets(ruleset, sheets, schema)
    _refuse_faults(sheets, file)
    return ruleset


def _owner(sheet: Sheet, labels: list[str]) -> int:
    label = sheet.settings.get("ruleset", labels[0])
    if label not in labels and len(labels) > 1:
        sheet.faults[sheet.lines[0], 0] = f'There is no ruleset "{label}". Name one of: {", ".join(labels)}.'
    return labels.index(label) if label in labels else 0


def _contents(data: bytes, file: str) -> tuple[Document | None, list[Sheet]]:
    """A hidden sheet counts only in a workbook that was exported, since others tend to hide what is out of date."""
    with open_sheets(data, file) as opened:
        holder = next((each for each in opened if _holds_text(each)), None)
        document = _text_document(holder, file) if holder else None
        wanted = (each for each in opened if each is not holder and (holder or each.is_visible))
        sheets = [_sheet(each, file) for each in wanted]
    if any(each.faults and not each.columns for each in sheets):
        return document, [each for each in sheets if each.columns or each.faults]
    if document is None and not any(each.columns for each in sheets):
        raise FileError(_NO_TABLE, Place(file))
    return document, [each for each in sheets if each.columns]


def _sheet(opened: OpenSheet, file: str) -> Sheet:
    """Its cells count as far as a table could reach, which is to the last row and column that are in use."""
    merged, lines, width = opened.merged_areas(), [], 0
    for number, cells in opened.lines(_value):
        used = next(at for at in range(len(cells), 0, -1) if cells[at - 1] != "")
        lines.append((number, cells[:used]))
        width = max(width, used)
        if len(lines) * width > MAX_CELLS:
            break
    last = lines[-1][0] if lines else 0
    repeated = sum(
        max(0, min(bottom, last) - top) * min(right - left + 1, width) for left, top, right, bottom in merged
    )
    if max(len(lines) * width, repeated) > MAX_CELLS:
        raise FileError(f"The sheet {opened.title} is over the limit of {MAX_CELLS:,} cells.", Place(file))
    return Sheet(opened.title, lines, merged)


def _holds_text(sheet: OpenSheet) -> bool:
    return any(cells[0] == TEXT_MARK for _, cells in [next(sheet.lines(stored_value), (0, [""]))])


def _text_document(sheet: OpenSheet, file: str) -> Document:
    lines = dict(sheet.lines(lambda cell: cell.value if cell.data_type == "s" else stored_value(cell)))
    first, text = min(lines) + 1, ""
    for number in range(first, max(lines) + 1):
        try:
            text += "".join(map(cell_text, lines.get(number, ()))) + "\n"
        except ValueError as fault:
            raise FileError(f"{sheet.title}!A{number}: {fault}", Place(file)) from None
    return read_ruleset_file(Source(text, name=file), first)


def _value(cell: Any) -> Cell:
    value = stored_value(cell)
    if type(value) in (int, float) and (scale := SCALE_FORMAT(cell.number_format)):
        whole, _, fraction = cell_text(value).partition(".")
        return f"{whole}.{fraction.ljust(len(scale[1]) - 2, '0')}"
    return value


def _name(sheet: Sheet) -> str:
    return str(sheet.settings.get("table", sheet.title))


def _with_sheets(ruleset: RuleSet, sheets: Sequence[Sheet], schema: Schema | None) -> RuleSet:
    sheets = [each for each in sheets if each.columns]
    if not sheets:
        return ruleset
    headings = Headings(check(replace(ruleset, rules=tuple(map(without_rows, ruleset.rules))), schema))
    rules, replaceable = list(ruleset.rules), [index for index, each in enumerate(ruleset.rules) if each.table]
    placed: dict[int, Sheet] = {}
    for sheet in sheets:
        index = next((at for at in replaceable if at not in placed and rules[at].name == _name(sheet)), len(rules))
        old = rules[index] if index < len(rules) else Rule(_name(sheet), Clause())
        columns = tuple(Column(each.side, headings.rule_text(each.heading)) for each in sheet.columns)
        rows = tuple(zip(*(each.cells for each in sheet.columns), strict=True))
        table = DecisionTable(columns, rows, sheet.settings.get("hit", "first"), tuple(sheet.lines))
        stated = {
            key: sheet.settings[key] for key in sheet.settings.keys() & {"priority", "active", "once", "description"}
        }
        rules[index : index + 1] = [replace(old, table=table, **stated)]
        placed[index] = sheet
    typed = replace(ruleset, rules=tuple(rules))
    tables = sheet_tables(typed)
    for index, readers in ColumnTypes(typed, schema).readers({at: tables[at] for at in placed}).items():
        cells = (_rule_texts(placed[index], *each) for each in zip(placed[index].columns, readers, strict=True))
        rules[index] = replace(rules[index], table=replace(tables[index], rows=tuple(zip(*cells, strict=True))))
    return replace(ruleset, rules=tuple(rules))


def _rule_texts(sheet: Sheet, column: SheetColumn, reader: ColumnCells) -> list[str]:
    texts: dict[str, str] = {}
    for number, typed in zip(sheet.lines[1:], column.cells, strict=True):
        try:
            if typed not in texts:
                texts[typed] = reader.rule_text(typed)
        except ValueError as fault:
            sheet.faults[number, column.at] = str(fault)
    return [texts.get(each, "") for each in column.cells]


def _refuse_faults(sheets: Sequence[Sheet], file: str) -> None:
    if messages := [message for each in sheets for message in each.messages()]:
        heading = [f"{len(messages):,} cells cannot be read."] if len(messages) > 1 else []
        raise FileError("\n".join(heading + messages), Place(file))
