"""Writes a workbook of one sheet, row by row. Text stays text, and no number loses a digit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from decimal import Decimal
from io import BytesIO
from itertools import chain, repeat
from typing import Any, BinaryIO

from engine.facts.json_codec import ValueColumn, plain_texts

_LONGEST_CELL, _MOST_DIGITS = 32_767, 15  # Excel's limits
_WIDEST = 50
# What XML cannot hold or would alter, and text that Excel would take for the escape of such a character.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_TAGS = re.compile("<[^>]*>")

_LARGE = 10**11  # from which Excel shows a number with an exponent, unless it has a format
_MOST_SMALL_CELLS = 2_000_000  # which stay under zip's 2 GB unless they average 1,000 bytes
_EPOCH = datetime(1899, 12, 30)
FIRST_DAY = datetime(1900, 3, 1)  # Excel has no earlier dates, or counts them wrongly

_TEXT, _GUARDED = "text", "guarded text"  # which also stays text when someone edits it
_DAY, _MOMENT = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"
_PLACES = ["#0", *(f"0.{'0' * places}" for places in range(1, 31))]
# `write_rows` gives every workbook the same styles, so a cell can be spelled before there is one.
_OWN_STYLES = (_GUARDED, _DAY, _MOMENT, *_PLACES)
_STYLES = {_TEXT: "", "General": ""} | {each: f' s="{number}"' for number, each in enumerate(_OWN_STYLES, 1)}
_PLACES_STYLES = [_STYLES[each] for each in _PLACES]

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


class LongCellError(ValueError):
    """A text is too long for a cell. The message follows the cell's name."""

    row = 0  # in its column


def exact_cell(sheet: Any, value: Any, number_format: str = "") -> Any:
    """What to append for a value. Raises LongCellError."""
    if value is None or type(value) is bool or (type(value) is int and abs(value) < _LARGE and not number_format):
        return value
    from openpyxl.cell import WriteOnlyCell

    cell: Any = WriteOnlyCell(sheet)
    if type(value) is datetime:
        cell.value, cell.number_format = value, number_format
        return cell
    # Set past openpyxl, which would take =… for a formula, and round a number.
    cell._value, style = _stored(value)
    cell.data_type = "s" if style in (_TEXT, _GUARDED) else "n"
    if style == _GUARDED:
        cell.quotePrefix = True
    elif style != _TEXT:
        cell.number_format = number_format or style
    return cell


def _stored(value: str | float | Decimal) -> tuple[str, str]:
    """The text that a cell stores for a text or a number, and its number format or the style of a text."""
    if type(value) is float:
        return repr(value), "General"
    text = value if type(value) is str else format(Decimal(value), "f")
    if type(value) is not str and fits_as_number(text):
        return text, _PLACES[min(len(text.partition(".")[2]), len(_PLACES) - 1)]
    if 2 * len(text) > _LONGEST_CELL and len(text.encode("utf-16-le", "surrogatepass")) > 2 * _LONGEST_CELL:
        raise LongCellError(f"is longer than the {_LONGEST_CELL:,} characters that a cell holds.")
    style = _GUARDED if is_like_a_formula(text) or text[:1].isdigit() else _TEXT
    return _NEEDS_ESCAPE.sub(lambda each: f"_x{ord(each[0]):04X}_", text), style


def column_xml(values: ValueColumn) -> list[str]:
    """The XML of each cell from after its address, for `write_rows`. Raises LongCellError."""
    kinds = values.kinds - {type(None)}
    if values.kinds == {Decimal} and max(map(len, digits := plain_texts(values))) <= _MOST_DIGITS:
        return [f"{_PLACES_STYLES[len(each.partition('.')[2])]}><v>{each}</v></c>" for each in digits]
    # Equal values may be written differently, as 1.0 and 1.00 are.
    keys = values if len(kinds) <= 1 and kinds.isdisjoint((Decimal, float)) else [*map(repr, values)]
    cells = dict(zip(keys, values, strict=True))
    for key, value in cells.items():
        try:
            cells[key] = _cell_xml(value)
        except LongCellError as error:
            error.row = keys.index(key)
            raise
    return [*map(cells.__getitem__, keys)]


def _cell_xml(value: Any) -> str:
    if value is None:
        return "/>"
    if type(value) is bool:
        return f' t="b"><v>{value:d}</v></c>'
    if type(value) is int and abs(value) < _LARGE:
        return f"><v>{value}</v></c>"
    if type(value) is datetime and value >= FIRST_DAY:
        since = value - _EPOCH
        text, style = (repr(since / timedelta(1)), _MOMENT) if since.seconds else (str(since.days), _DAY)
    else:
        text, style = _stored(value.isoformat() if type(value) is datetime else value)
    if style not in (_TEXT, _GUARDED):
        return f"{_STYLES[style]}><v>{text}</v></c>"
    spaces = ' xml:space="preserve"' if text != text.strip() or "\n" in text else ""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return f'{_STYLES[style]} t="inlineStr"><is><t{spaces}>{text}</t></is></c>'


def write_rows(stream: BinaryIO, title: str, names: list[str], count: int, parts: Iterable[list[list[str]]]) -> None:
    """Writes a workbook of `count` rows below the names. Each part is some rows, as columns from `column_xml`.

    openpyxl makes all but the rows, for which it is ten times too slow.
    """
    from zipfile import ZIP_DEFLATED, ZipFile

    from openpyxl.utils import get_column_letter

    parts = iter(parts)
    first: list[list[str]] = next(parts, [[] for _ in names])
    with written_sheet(frame := BytesIO(), title, "B2") as sheet:
        for style in _OWN_STYLES:
            cell = exact_cell(sheet, "0") if style == _GUARDED else exact_cell(sheet, 0, style)
            assert _STYLES[style] == f' s="{cell.style_id}"'  # which adds the style to the workbook
        append_headings(sheet, [exact_cell(sheet, each) for each in names], [*map(_width, first)])
    letters = [get_column_letter(at + 1) for at in range(len(names))]
    starts = [f'<c r="{each}' for each in letters]
    with ZipFile(frame) as source, ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as target:
        for name in source.namelist():
            head, end, tail = source.read(name).partition(b"</sheetData>")
            # Old readers lack zip64, and a size cannot be stated before it is known.
            with target.open(name, "w", force_zip64=bool(end) and count * len(names) > _MOST_SMALL_CELLS) as part:
                size = f'<dimension ref="A1:{letters[-1]}{count + 1}"/><sheetViews'
                part.write(head.replace(b"<sheetViews", size.encode(), 1) if end else head)
                done = 1
                for columns in chain([first], parts) if end else ():
                    numbers = [f'{each}"' for each in range(done + 1, done + 1 + len(columns[0]))]
                    cells = (piece for at, each in enumerate(columns) for piece in (repeat(starts[at]), numbers, each))
                    rows = zip(repeat('<row r="'), numbers, repeat(">"), *cells, repeat("</row>"))
                    part.write("".join(chain.from_iterable(rows)).encode())
                    done += len(numbers)
                part.write(end + tail)


def _width(cells: list[str]) -> int:
    """In characters. Excel shows #### for a number or a date that does not fit."""
    shown = (_MOMENT if each.startswith(_STYLES[_MOMENT]) else _TAGS.sub("", f"<{each}") for each in {*cells})
    return max([10, *map(len, shown)]) + 2
