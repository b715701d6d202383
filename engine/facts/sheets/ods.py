"""Reads an OpenDocument spreadsheet. Its styles of numbers are turned into Excel's number formats."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from isodate import parse_duration  # type: ignore[import-untyped]
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import WINDOWS_EPOCH

from engine.background import give_way
from engine.facts.sheets.stored import (
    BLANK,
    MAX_COLUMNS,
    UNCALCULATED,
    CellRange,
    CellStyle,
    StoredCell,
    StoredRow,
    StoredSheet,
    number_cell,
    place,
)
from engine.model.errors import FileError

CONTENT_PART = "content.xml"

_MOST_CELLS = 20_000_000  # a few bytes can repeat a cell through a whole sheet
_MOST_SPACES = 32_767
_OFFICE, _TABLE, _TEXT, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{each}:1.0}}"
    for each in ("office", "table", "text", "style", "datastyle")
)
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_DATE_PARTS = {"day": "d", "month": "m", "year": "yy", "hours": "h", "minutes": "m", "seconds": "s"}
_SUMMING = re.compile(r"\w+:=\+?(?:SUM\(|SUBTOTAL\([0-9]+;)\[\.\$?([A-Z]+)\$?[0-9]+:\.\$?\1\$?[0-9]+\]\)").fullmatch


class OdsBook:
    """A workbook that is read whole, since all its `sheets` are in one part."""

    def __init__(self, archive: ZipFile) -> None:
        self.sheets: list[StoredSheet] = []
        self._named: dict[str, Element] = {}  # styles of all kinds
        self._styles: dict[str, CellStyle] = {}
        self._count = 0
        self._start_sheet()
        for part in [*{"styles.xml"}.intersection(archive.namelist()), CONTENT_PART]:
            with archive.open(part) as xml:
                for _, node in iterparse(xml):
                    self._take(node)

    def _start_sheet(self) -> None:
        self._rows, self._merged, self._summing = list[tuple[range, list[StoredCell]]](), list[CellRange](), set[int]()
        self._column_styles, self._number = list[str](), 1

    def _take(self, node: Element) -> None:
        if node.tag == f"{_TABLE}table-row":
            give_way()
            self._read_row(node)
            node.clear()
        elif node.tag == f"{_TABLE}table-column":
            self._column_styles += [node.get(f"{_TABLE}default-cell-style-name", "")] * _columns(node)
            del self._column_styles[MAX_COLUMNS:]
        elif node.tag == f"{_TABLE}table":
            style = node.get(f"{_TABLE}style-name", "")
            is_visible = self._inherited(style, f"{_TABLE}display", f"{_STYLE}table-properties") != "false"
            if title := node.get(f"{_TABLE}name"):  # a link's copy of another file's cells has none
                rows = partial(_repeated, self._rows)
                self.sheets.append(StoredSheet(title, is_visible, rows, self._merged.copy, self._summing.copy))
            self._start_sheet()
        elif node.tag.endswith("style") and (name := node.get(f"{_STYLE}name")):
            self._named[node.tag.startswith(_NUMBER) * "#" + name] = node

    def _read_row(self, row: Element) -> None:
        cells, at, number = list[StoredCell](), 0, self._number
        for each in row:
            columns = range(at, at := at + _columns(each))
            wide, high = (int(each.get(f"{_TABLE}number-{way}-spanned", 1)) for way in ("columns", "rows"))
            if wide > 1 or high > 1:
                self._merged.append((columns.start + 1, number, columns.start + wide, number + high - 1))
            formula = each.get(f"{_TABLE}formula", "")
            if (summed := _SUMMING(formula)) and summed[1] == get_column_letter(at):
                self._summing.add(number)
            if len(each) or formula or each.get(f"{_OFFICE}value-type"):
                own = each.get(f"{_TABLE}style-name") or row.get(f"{_TABLE}default-cell-style-name")
                for column in columns:
                    style = own or "".join(self._column_styles[column : column + 1])
                    place(cells, column, _cell(each, self._style(style)))
        self._number += (times := max(int(row.get(f"{_TABLE}number-rows-repeated", 1)), 1))
        self._count += times * len(cells)
        if self._count > _MOST_CELLS:
            raise FileError(f"The workbook is over the limit of {_MOST_CELLS:,} cells. Save it as .xlsx or .csv.")
        self._rows += [(range(number, self._number), cells)] if cells else []

    def _inherited(self, name: str, attribute: str, child: str = ".") -> str:
        for _ in self._named:  # so that a circle of parents ends
            if (style := self._named.get(name)) is None:
                break
            if (holder := style.find(child)) is not None and (value := holder.get(attribute)):
                return value
            name = style.get(f"{_STYLE}parent-style-name", "")
        return ""

    def _style(self, name: str) -> CellStyle:
        if name not in self._styles:
            line = self._inherited(name, f"{_STYLE}text-line-through-style", f"{_STYLE}text-properties")
            shown = self._number_format(self._inherited(name, f"{_STYLE}data-style-name"))
            self._styles[name] = CellStyle(shown, line not in ("", "none"))
        return self._styles[name]

    def _number_format(self, name: str) -> str:
        if (style := self._named.get(f"#{name}")) is None:
            return "General"
        sections = []
        for each in style.iterfind(f"{_STYLE}map"):
            condition = each.get(f"{_STYLE}condition", "").removeprefix("value()")
            section = _section(self._named[f"#{each.get(f'{_STYLE}apply-style-name')}"])
            sections.append(f"[{condition}]" * (condition not in (">=0", ">0", "<0", "=0")) + section)
        return ";".join([*sections, _section(style)]) or "General"


def _repeated(rows: list[tuple[range, list[StoredCell]]]) -> Iterator[StoredRow]:
    return ((number, cells) for numbers, cells in rows for number in numbers)


def _columns(node: Element) -> int:
    return min(max(int(node.get(f"{_TABLE}number-columns-repeated", 1)), 1), MAX_COLUMNS)


def _cell(node: Element, style: CellStyle) -> StoredCell:
    kind, paragraphs = node.get(f"{_OFFICE}value-type"), node.findall(f"{_TEXT}p")
    text = "\n".join(map(_text, paragraphs))
    if node.get(_CALC_TYPE) == "error":
        return StoredCell(text, "error")
    match kind:
        case "float" if text in ("TRUE", "FALSE"):  # a formula's result, in a cell without a format
            return StoredCell(text == "TRUE", "truth", *style)
        case "float" | "percentage" | "currency":
            return number_cell(float(node.attrib[f"{_OFFICE}value"]), style, WINDOWS_EPOCH)
        case "boolean":
            return StoredCell(node.attrib[f"{_OFFICE}boolean-value"] in ("true", "1"), "truth", *style)
        case "date":
            return StoredCell(datetime.fromisoformat(node.attrib[f"{_OFFICE}date-value"]), "date", *style)
        case "time":
            span: Any = parse_duration(node.attrib[f"{_OFFICE}time-value"])
            is_clock = timedelta() <= span < timedelta(1) and "[h" not in style.number_format
            return StoredCell((datetime.min + span).time() if is_clock else span, "date", *style)
        case None if not paragraphs:
            return UNCALCULATED if node.get(f"{_TABLE}formula") else BLANK
    return StoredCell(node.get(f"{_OFFICE}string-value") or text, "text", *style)


def _text(node: Element) -> str:
    if node.tag == f"{_TEXT}s":
        return " " * min(int(node.get(f"{_TEXT}c", 1)), _MOST_SPACES)
    own = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(node.tag, node.text or "")
    return own + "".join((_text(each) if each.tag.startswith(_TEXT) else "") + (each.tail or "") for each in node)


def _section(style: Element) -> str:
    """One section of a number format."""
    shown, is_elapsed = "", style.get(f"{_NUMBER}truncate-on-overflow") == "false"
    for part in style:
        kind, text = part.tag.removeprefix(_NUMBER), part.text or ""
        if kind in ("number", "scientific-number"):
            shown += _digits(part) + "E+00" * (kind != "number")
        elif kind in _DATE_PARTS:
            letters = _DATE_PARTS[kind] * (1 + (part.get(f"{_NUMBER}style") == "long"))
            letters += "mm" * (part.get(f"{_NUMBER}textual") == "true")
            shown += f"[{letters}]" if is_elapsed and kind == "hours" else letters
        elif kind in ("text", "currency-symbol") and text:
            is_bare = re.fullmatch("[-/:() ]+", text) or ("%" in text and style.tag.endswith("percentage-style"))
            shown += text if is_bare else '"{}"'.format(text.replace('"', ""))
        else:
            shown += {"text-content": "@", "am-pm": "AM/PM", "fraction": "# ?/?"}.get(kind, "")
    return shown


def _digits(number: Element) -> str:
    places, least, zeros = (
        min(int(number.get(f"{_NUMBER}{each}", -1)), 30)
        for each in ("decimal-places", "min-decimal-places", "min-integer-digits")
    )
    is_grouped = number.get(f"{_NUMBER}grouping") == "true"
    if places < 0 and zeros <= 1 and not is_grouped:
        return "General"
    inner = {min(int(each.attrib[f"{_NUMBER}position"]), 30): f'"{each.text or ""}"' for each in number}
    width = max(zeros, 4 * is_grouped, *(each + 1 for each in inner), 1)
    whole = (
        ("0" if at < zeros else "#") + "," * (is_grouped and at == 3) + inner.get(at, "")
        for at in reversed(range(width))
    )
    fraction = ("0" * (places if least < 0 else least)).ljust(places, "#")
    return "".join(whole) + f".{fraction}" * bool(fraction)
