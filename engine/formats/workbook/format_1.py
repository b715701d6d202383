"""Workbooks that were exported in format 1. Their cells mean what they meant then, though some now look like tests."""

from __future__ import annotations

import re
from typing import Any

from engine.facts.tabular.workbooks import OpenSheet
from engine.formats.workbook.cells import VERBATIM, ColumnCells, Stored, verbatim
from engine.formats.workbook.sheets import Sheet
from engine.formats.workbook.typed_tests import shown
from engine.language.cells import CellTest, read_test
from engine.language.literals import quoted
from engine.language.tokens import QUOTED_TEXT
from engine.model.types import STRING

_DASHES = frozenset("-–—−")
_NEGATION = re.compile(r"(not\s*\()(.*)\)", re.IGNORECASE | re.DOTALL).fullmatch
_GAPS = re.compile(rf"{QUOTED_TEXT}|“[^”]*”|\w\([^()]*\)|(\s*[,\n]\s*)")
_UNEQUAL = re.compile(r"((?:!=|<>)\s*)?(.*)", re.DOTALL)
_RULE_TEXT = re.compile(r'null|(?:[<>]=?\s*|[\[(\]]\s*)?".*').fullmatch
# Lists without spaces, fractions that look like thousands, subtractions and the like, which were plain rule text.
_NOW_DOUBTED = re.compile(
    r"[0-9],-?[0-9]|\.[0-9]{3}(?![0-9])|(?:!=|<>|<|>).*,|,.*(?:!=|<>)"
    r"|[0-9]%|[^\W\d].*[-)]|-.*[^\W\d]"
).search
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}").search  # in a test it was a midnight, and not all of the day


def as_exported(sheet: Sheet, opened: OpenSheet) -> None:
    """Spells out each cell that would now be read otherwise. Those of a text column have the number format @."""
    texts = dict(opened.lines(_raw_text))
    for column in sheet.columns:
        reader = ColumnCells(column.side, STRING)
        is_doubted = any(type(each) is str and _NOW_DOUBTED(each) for each in column.cells)
        for row, (number, cell) in enumerate(zip(sheet.lines[1:], column.cells, strict=True)):
            is_dated = column.side == "if" and _DAY(cell)
            if is_dated and isinstance(cell, Stored):
                column.cells[row] = verbatim(cell)
            if type(cell) is not str or not cell or cell in _DASHES or cell.startswith(VERBATIM):
                continue
            raw = next(iter(texts.get(number, ())[column.at :]), "")
            if raw and isinstance(raw, str):
                text = _with_quotes(raw) if column.side == "if" else _in_quotes(raw)
                column.cells[row] = text if _reading(reader, text) == text else verbatim(text)
                if _reading(reader, cell) != text:
                    cause = "is read as by the earlier release that exported it"
                    sheet.assumptions[number, column.at] = f"{shown(cell)} {cause}: {text}."
            elif (is_doubted or is_dated) and _is_rule_text(cell):
                column.cells[row] = verbatim(cell)


def _is_rule_text(cell: str) -> bool:
    return isinstance(read_test(cell), CellTest) and not re.search(r"(?<![0-9-])[0-9.]+ ?- ?[0-9.]+(?![0-9T-])", cell)


def _raw_text(cell: Any) -> str:
    return cell.value.strip() if isinstance(cell.value, str) and cell.number_format == "@" else ""


def _reading(reader: ColumnCells, typed: str) -> str | None:
    try:
        return reader.rule_text(typed)
    except ValueError:
        return None


def _with_quotes(test: str) -> str:
    if negation := _NEGATION(test):
        return f"{negation[1].lower()}{_with_quotes(negation[2].strip())})"
    result, start = "", 0
    for end, gap in [*((each.start(), each[1]) for each in _GAPS.finditer(test) if each[1]), (len(test), "")]:
        if (found := _UNEQUAL.fullmatch(test[start:end])) and found[0]:
            sign, value = (found[1] or "", found[2]) if found[2] else ("", found[0])
            result += sign + _in_quotes(value, bool(_RULE_TEXT(value))) + (", " if "\n" in gap else gap)
        start = end + len(gap)
    return result


def _in_quotes(value: str, is_rule_text: bool = False) -> str:
    if (is_rule_text or value[0] == '"' or value == "null") and isinstance(read_test(value), CellTest):
        return value
    return quoted(value[1:-1] if value[0] + value[-1] == "“”" else value)
