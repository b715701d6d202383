"""Reads an .xlsx workbook. openpyxl reads its list of sheets and its styles, but is too slow for its cells.

A row is cut at the start of each cell, and cells with the same XML are read once. Any XML that is not in the form that
Excel writes goes through a parser.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from io import BytesIO, TextIOWrapper
from shutil import copyfileobj
from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder, iterparse
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles import stylesheet
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.datetime import from_ISO8601
from openpyxl.xml.constants import SHARED_STRINGS

from engine.facts.input_files import MAX_LINE
from engine.facts.sheets.stored import (
    BLANK,
    UNCALCULATED,
    CellRange,
    CellStyle,
    PartArchive,
    StoredCell,
    StoredRow,
    StoredSheet,
    built_in_format,
    number_cell,
    place,
)

_AT_ONCE = 2**18
_REMEMBERED_CELLS = 2**15
_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_STRICT = re.compile(rb"""(?<=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)""").match
_DATA = re.compile(r"<(\w+:|)sheetData\b[^<>]*?(/?)>").search
_ROW_START = re.compile(r'\s*<(?:\w+:)?row r="([0-9]+)"[^<>]*(?<!/)>\s*').fullmatch
_PLAIN_CELL = re.compile(
    r'(?: s="([0-9]+)")?(?: t="(\w+)")?(?: ?/>|>(?:(?:<f>[^<]*</f>)?<v>([^<&\r]+)</v>|<is><t>([^<&\r]+)</t></is>)</c>)'
).fullmatch
_MERGED = re.compile(r"""mergeCell\s[^<>]*?ref\s*=\s*["']([^"']+)["']""")
_SUMMING = re.compile(
    r"""r=["']([A-Z]+)([0-9]+)["'][^<>]*>\s*<(?:\w+:)?f\b[^<>]*>\+?"""
    r"""(?:SUM\(|SUBTOTAL\([0-9]+,)(?:\$?\1\$?[0-9]+:\$?\1\$?[0-9]+|[\w.]*\[[^<>\[\]@]+\])\)<"""
)
_LETTERS = [get_column_letter(at + 1) for at in range(1024)]


def xlsx_sheets(archive: ZipFile, stream: IO[bytes], stack: ExitStack) -> list[StoredSheet]:
    book = _XlsxBook(_transitional(archive) or stream)
    stack.enter_context(closing(book.archive))
    return [
        StoredSheet(
            sheet.name,
            sheet.state == "visible",
            partial(book.rows, part.target),
            partial(book.merged_areas, part.target),
            partial(book.summing_rows, part.target),
        )
        for sheet, part in book.sheets
        if "chartsheet" not in part.Type and part.target.lower() in map(str.lower, book.archive.namelist())
    ]


def _transitional(archive: ZipFile) -> BytesIO | None:
    """Rewrites Strict Open XML, which has the same cells in namespaces that openpyxl does not know."""
    if "_rels/.rels" not in archive.namelist() or not _STRICT.search(archive.read("_rels/.rels")):
        return None
    with ZipFile(copy := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as target:
        for name in archive.namelist():
            with archive.open(name) as old, target.open(name, "w", force_zip64=True) as new:
                new.write(_STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", old.read(_AT_ONCE)))
                copyfileobj(old, new)
    return copy


class _XlsxBook:
    def __init__(self, stream: IO[bytes]) -> None:
        reader: Any = ExcelReader(stream, read_only=True, keep_links=False)
        reader.archive = PartArchive(stream)
        reader.read_manifest()
        reader.read_workbook()
        self.archive: ZipFile = reader.archive
        self.sheets = [*reader.parser.find_sheets()]
        book = reader.wb
        stylesheet.apply_stylesheet(self.archive, book)
        self._epoch, own = book.epoch, dict(enumerate(book._number_formats, 164))
        struck = {at for at, font in enumerate(book._fonts) if font.strike}
        self._styles = {
            at: CellStyle(own.get(each.numFmtId) or built_in_format(each.numFmtId), each.fontId in struck)
            for at, each in enumerate(book._cell_styles)
        }
        self._texts: list[str] = []
        if part := reader.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as xml:
                for _, node in iterparse(xml):
                    if node.tag == f"{_MAIN}si":
                        self._texts.append(_text(node, _MAIN).replace("x005F_", ""))
                        node.clear()

    def merged_areas(self, part: str) -> Iterator[CellRange]:
        for each in dict.fromkeys(self._found(part, _MERGED, "mergeCell")):
            left, top, right, bottom = range_boundaries(each)
            yield left or 1, top or 1, right or 1, bottom or 1

    def summing_rows(self, part: str) -> set[int]:
        return {int(number) for _, number in self._found(part, _SUMMING, "SUM(", "SUBTOTAL(")}

    def rows(self, part: str) -> Iterator[StoredRow]:
        read, number = lru_cache(_REMEMBERED_CELLS)(self._cell_after_address), 0
        for prefix, xml in self._row_texts(part):
            pieces = _cell_splitter(prefix)(xml)
            try:
                if not (start := _ROW_START(pieces[0])):
                    raise expat.ExpatError
                cells, letters = [*map(read, pieces[2::2])], pieces[1::2]
            except expat.ExpatError:
                for row in _parsed(f"<rows>{xml}</{prefix}row></rows>"):
                    number = int(float(row.get("r", number + 1)))
                    yield number, self._parsed_cells(row)
                continue
            if letters != _LETTERS[: len(letters)]:
                found, cells = zip(letters, cells, strict=True), []
                for letter, cell in found:
                    place(cells, column_index_from_string(letter) - 1, cell)
            yield (number := int(start[1])), cells

    def _chunks(self, part: str) -> Iterator[str]:
        with self.archive.open(part) as xml:
            start = xml.read(100)
        stated = (found := _ENCODING(start)) and found[1].decode()
        encoding = "utf-16" if start.startswith((b"\xff\xfe", b"\xfe\xff")) else stated or "utf-8"
        with TextIOWrapper(self.archive.open(part), encoding, newline="") as text:
            yield from iter(partial(text.read, _AT_ONCE), "")

    def _found(self, part: str, pattern: re.Pattern[str], *signs: str) -> Iterator[Any]:
        """The matches of a pattern, each of which has one of the signs. It may give one twice."""
        rest = ""
        for chunk in self._chunks(part):
            whole = rest + chunk
            yield from pattern.findall(whole) if any(each in whole for each in signs) else ()
            rest = whole[-1024:]

    def _row_texts(self, part: str) -> Iterator[tuple[str, str]]:
        """The prefix of the tags, and the XML up to each end tag of a row."""
        rest, prefix = "", None
        for chunk in self._chunks(part):
            if len(rest := rest + chunk) > MAX_LINE:
                break
            if prefix is None:
                if not (data := _DATA(rest)):
                    continue
                if data[2]:
                    return
                prefix, rest = data[1], rest[data.end() :]
            *rows, rest = re.split(rf"</{prefix}row\s*>", rest)
            yield from ((prefix, each) for each in rows)
            if (end := rest.find(f"</{prefix}sheetData")) >= 0:
                if _parsed(f"<rows>{rest[:end]}</rows>").find(".//c") is None:
                    return
                break
        if prefix is not None or not rest.rstrip().endswith(("sheet>", "/>")):  # a sheet of dialogs has no rows
            raise ValueError("the rows do not end")

    def _cell_after_address(self, xml: str) -> StoredCell:
        if plain := _PLAIN_CELL(xml):
            return self._cell(plain[1], plain[2], plain[3] or plain[4])
        prefix = re.search(r"</(\w+:)c>\s*\Z", xml)
        return self._parsed_cell(_parsed(f"<{prefix[1] if prefix else ''}c{xml}"))

    def _parsed_cells(self, row: Element) -> list[StoredCell]:
        cells, column = list[StoredCell](), 0
        for each in row.iterfind("c"):
            letter = each.get("r", "").rstrip("0123456789").strip("$")
            column = column_index_from_string(letter) if letter else column + 1
            place(cells, column - 1, self._parsed_cell(each))
        return cells

    def _parsed_cell(self, cell: Element) -> StoredCell:
        kind, inline = cell.get("t"), cell.find("is")
        text = cell.findtext("v") if inline is None or kind != "inlineStr" else _text(inline)
        if not text and kind != "str" and cell.find("f") is not None:  # "str": its result is ""
            return UNCALCULATED
        return self._cell(cell.get("s"), kind, text)

    def _cell(self, style_number: str | None, kind: str | None, text: str | None) -> StoredCell:
        if not text:
            return BLANK
        style = self._styles[int(style_number or 0)]
        match kind:
            case None | "n":
                return number_cell(int(text) if text.lstrip("-").isdigit() else float(text), style, self._epoch)
            case "s":
                return StoredCell(self._texts[int(text)], "text", *style)
            case "b":
                return StoredCell(text == "true" or (text != "false" and bool(int(text))), "truth", *style)
            case "d":
                return StoredCell(from_ISO8601(text), "date", *style)
        return StoredCell(text, "error" if kind == "e" else "text", *style)


@lru_cache(maxsize=4)
def _cell_splitter(prefix: str) -> Any:
    return re.compile(f'<{prefix}c r="([A-Z]+)[0-9]+"').split


def _parsed(xml: str) -> Element:
    """The element, without the prefixes of its tags, which were declared outside it."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: builder.start(tag.rpartition(":")[2], attributes)
    parser.EndElementHandler = lambda tag: builder.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    parser.Parse(xml, True)
    return builder.close()


def _text(node: Element, namespace: str = "") -> str:
    """The text of all its runs, without the hints on how to pronounce it."""
    parts = (
        each if each.tag == f"{namespace}t" else each.find(f"{namespace}t") for each in node if "rPh" not in each.tag
    )
    return "".join([each.text or "" for each in parts if each is not None])
