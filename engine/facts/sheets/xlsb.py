"""Reads an .xlsb workbook, whose parts are series of the records that [MS-XLSB] describes."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from functools import partial
from io import BufferedReader
from struct import pack, unpack, unpack_from
from typing import IO, Any
from zipfile import ZipFile

from openpyxl.packaging.relationship import get_dependents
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
    place,
)

BOOK_PART = "xl/workbook.bin"


class _Brt(IntEnum):
    """The types of records."""

    ROW, BLANK, PACKED_NUMBER, ERROR, TRUTH, NUMBER, TEXT, SHARED_TEXT = range(8)
    TEXT_ITEM, FONT, FORMAT, STYLE, RICH_TEXT = 19, 43, 44, 47, 62
    END_OF_ROWS, PROPERTIES, SHEET, MERGED, CELL_STYLES = 146, 153, 156, 176, 617


_RESULTS = {8: _Brt.TEXT, 9: _Brt.NUMBER, 10: _Brt.TRUTH, 11: _Brt.ERROR}  # of formulas, which start as these do
_SHORT_CELLS = range(12, 19)  # as BLANK to SHARED_TEXT, but in the next column


class XlsbBook:
    """An open workbook, with its `sheets`."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive, self._epoch = archive, WINDOWS_EPOCH
        self._texts, self._styles, self.sheets = list[str](), [CellStyle()], list[StoredSheet]()
        links: Any = get_dependents(archive, "xl/_rels/workbook.bin.rels")
        for link in links:
            if link.Type.endswith("/sharedStrings"):
                items = (data for kind, data in self._records(link.target) if kind == _Brt.TEXT_ITEM)
                self._texts = [_string(each, 1) for each in items]
            elif link.Type.endswith("/styles"):
                self._styles = [*self._read_styles(link.target)]
        parts = {each.Id: each.target for each in links if each.Type.endswith("/worksheet")}
        for kind, data in self._records(BOOK_PART):
            if kind == _Brt.PROPERTIES and data[0] & 1:
                self._epoch = MAC_EPOCH
            elif kind == _Brt.SHEET and (link := _string(data, 8)) in parts:
                readers = partial(self._rows, parts[link]), partial(self._merged_areas, parts[link])
                self.sheets.append(StoredSheet(_string(data, 12 + 2 * len(link)), not data[0], *readers))

    def _records(self, part: str) -> Iterator[tuple[int, bytes]]:
        member: Any = self._archive.open(part)
        with BufferedReader(member) as stream:
            while stream.peek(1):
                yield _short_number(stream, 2), stream.read(_short_number(stream, 4))

    def _read_styles(self, part: str) -> Iterator[CellStyle]:
        formats, struck, is_of_cells = dict[int, str](), list[bool](), False
        for kind, data in self._records(part):
            is_of_cells |= kind == _Brt.CELL_STYLES
            if kind == _Brt.FORMAT:
                formats[unpack_from("<H", data)[0]] = _string(data, 2)
            elif kind == _Brt.FONT:
                struck.append(bool(data[2] & 8))
            elif kind == _Brt.STYLE and is_of_cells:
                number, font = unpack_from("<HH", data, 2)
                yield CellStyle(formats.get(number) or built_in_format(number), struck[font])

    def _merged_areas(self, part: str) -> Iterator[CellRange]:
        for top, bottom, left, right in (
            unpack("<4I", data) for kind, data in self._records(part) if kind == _Brt.MERGED
        ):
            yield left + 1, top + 1, right + 1, bottom + 1

    def _rows(self, part: str) -> Iterator[StoredRow]:
        number, column, cells = 0, -1, list[StoredCell]()
        for kind, data in self._records(part):
            if kind in (_Brt.ROW, _Brt.END_OF_ROWS):
                if cells:
                    yield number, cells
                if kind == _Brt.END_OF_ROWS:
                    return
                number, column, cells = unpack_from("<I", data)[0] + 1, -1, []
            elif kind in _SHORT_CELLS:
                place(cells, column := column + 1, self._cell(kind - _SHORT_CELLS.start + _Brt.BLANK, data))
            elif kind < _SHORT_CELLS.start or kind == _Brt.RICH_TEXT:
                place(cells, column := unpack_from("<I", data)[0], self._cell(_RESULTS.get(kind, kind), data[4:]))
        raise ValueError("the rows do not end")

    def _cell(self, kind: int, data: bytes) -> StoredCell:
        style = self._styles[int.from_bytes(data[:3], "little")]
        match kind:
            case _Brt.PACKED_NUMBER:
                (bits,) = unpack_from("<i", data, 4)
                number = bits >> 2 if bits & 2 else unpack("<d", pack("<ii", 0, bits & ~3))[0]
                return number_cell(number / 100 if bits & 1 else number, style, self._epoch)
            case _Brt.NUMBER:
                return number_cell(unpack_from("<d", data, 4)[0], style, self._epoch)
            case _Brt.ERROR:
                return StoredCell(ERROR_CODES.get(data[4], "#N/A"), "error")
            case _Brt.TRUTH:
                return StoredCell(bool(data[4]), "truth", *style)
            case _Brt.TEXT | _Brt.RICH_TEXT:
                return StoredCell(_string(data, 4 + (kind == _Brt.RICH_TEXT)), "text", *style)
            case _Brt.SHARED_TEXT:
                return StoredCell(self._texts[unpack_from("<I", data, 4)[0]], "text", *style)
        return BLANK


def _short_number(stream: IO[bytes], most: int) -> int:
    """A number that is written seven bits to a byte."""
    number = 0
    for at in range(most):
        number |= ((byte := stream.read(1)[0]) & 127) << 7 * at
        if byte < 128:
            break
    return number


def _string(data: bytes, at: int) -> str:
    return data[at + 4 : at + 4 + 2 * unpack_from("<i", data, at)[0]].decode("utf-16-le")
