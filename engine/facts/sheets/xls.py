"""Reads an .xls workbook of Excel 2003 or earlier, through xlrd."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from io import StringIO
from typing import Any

import xlrd
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from engine.facts.sheets.stored import (
    BLANK,
    ERROR_CODES,
    CellRange,
    CellStyle,
    StoredCell,
    StoredRow,
    StoredSheet,
    built_in_format,
    number_cell,
)

_BY_SYSTEM = (14, 22)  # the formats of dates that follow the user's system, which xlrd spells otherwise


def xls_sheets(data: bytes) -> list[StoredSheet]:
    book: Any = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=StringIO())

    @cache
    def style_of(number: int) -> CellStyle:
        own = book.xf_list[number]
        stated = book.format_map[own.format_key].format_str if own.format_key not in _BY_SYSTEM else ""
        shown = stated if stated and stated.lower() != "general" else built_in_format(own.format_key)
        return CellStyle(shown, any(each.struck_out for each in book.font_list[own.font_index :][:1]))

    @lru_cache(maxsize=2**15)
    def cell(kind: int, value: Any, style: int) -> StoredCell:
        match kind:
            case xlrd.XL_CELL_TEXT:
                return StoredCell(value, "text", *style_of(style))
            case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
                return number_cell(value, style_of(style), MAC_EPOCH if book.datemode else WINDOWS_EPOCH)
            case xlrd.XL_CELL_BOOLEAN:
                return StoredCell(bool(value), "truth", *style_of(style))
            case xlrd.XL_CELL_ERROR:
                return StoredCell(ERROR_CODES.get(value, "#N/A"), "error")
        return BLANK

    def rows(sheet: Any) -> Iterator[StoredRow]:
        for at in range(sheet.nrows):
            yield at + 1, [cell(each.ctype, each.value, each.xf_index) for each in sheet.row(at)]

    def merged_areas(sheet: Any) -> list[CellRange]:
        return [(left + 1, top + 1, right, bottom) for top, bottom, left, right in sheet.merged_cells]

    return [
        StoredSheet(each.name, not each.visibility, partial(rows, each), partial(merged_areas, each))
        for each in book.sheets()
    ]
