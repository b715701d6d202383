"""Reads the rows of a workbook of any kind, a few at a time."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import IO, TypeAlias
from zipfile import ZipFile

from engine.facts.input_files import CSV_ENDINGS, MAX_BYTES, MEGABYTE, check_size
from engine.facts.sheets.stored import BLANK, MAX_ROWS, CellRange, PartArchive, StoredCell, StoredRow, StoredSheet
from engine.facts.tabular.cells import Cell, ErrorCell, FormattedNumber, cell_text, clean_text
from engine.facts.tabular.columns import columns_of, headings_of
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect, Notify, unheard
from engine.facts.tabular.tables import FactRow, FactTable, Header, Line, find_header
from engine.library.operators import COMPARING
from engine.model.errors import FileError, Place, RuleError, located
from engine.model.process import warnings_ignored
from engine.model.types import STRING, FactType
from engine.model.words import listing, shortened

_MOST_SHEET_BYTES = 2048 * MEGABYTE  # sheets are read bit by bit, and the other parts whole
_MOST_GROWTH = 200  # when unpacked; real workbooks grow some 10 to 30 times
_ROWS_AT_ONCE = 50
_REMEMBERED_CELLS = 2**15
_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)  # of a control character, or of a _ before such text
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([0#])|([-+() /:])|\[\$-\w+\]|(.)', re.DOTALL)
_CONDITIONAL_FORMAT = re.compile(r"\[(<=?|>=?)([0-9]+)\]([^;]*);(.*)").fullmatch
_DECIMALS = re.compile(r"0\.(0+)#*(?:_.)?(?:;.*)?").fullmatch
_UNCALCULATED = ErrorCell("the formula has no saved result. Open the workbook in Excel and save it again.")

PlacedReader: TypeAlias = Callable[[StoredCell, int, int], Cell]  # is also given the row's number and the position


class OpenSheet:
    """A sheet that is read each time its lines are asked for."""

    def __init__(self, stored: StoredSheet, file: str) -> None:
        self.title, self.is_visible = stored.title, stored.is_visible
        self._stored, self._file = stored, file

    def lines(self, value: Callable[[StoredCell], Cell]) -> Iterator[Line]:
        """The rows that are not blank. `value` reads a cell, as `stored_value` does, once for all that are alike."""
        read = lru_cache(_REMEMBERED_CELLS)(value)
        return _filled((number, [*map(read, row)]) for number, row in self._rows())

    def placed_lines(self, value: PlacedReader) -> Iterator[Line]:
        return _filled((n, [value(each, n, at) for at, each in enumerate(row)]) for n, row in self._rows())

    def merged_areas(self) -> list[CellRange]:
        with _reading(self._file):
            return [*self._stored.merged_areas()]

    def summing_rows(self) -> set[int]:
        """The rows with a formula that sums its own column, which are totals in any language."""
        with _reading(self._file):
            return {*self._stored.summing_rows()}

    def _rows(self) -> Iterator[StoredRow]:
        rows, last = self._stored.rows(), 0
        while True:
            with _reading(self._file):
                some = list(islice(rows, _ROWS_AT_ONCE))
                for number, _ in some:
                    if number > MAX_ROWS:
                        raise FileError(f"The sheet {self.title} is over the limit of {MAX_ROWS:,} rows.")
                    if number <= last:
                        raise ValueError("the rows are out of order")
                    last = number
            if not some:
                return
            yield from some


def _filled(lines: Iterator[tuple[int, list[Cell]]]) -> Iterator[Line]:
    return ((number, cells) for number, cells in lines if cells.count("") < len(cells))


@contextmanager
def open_sheets(
    source: str | bytes, file: str, dialect: Dialect = UNSTATED, notify: Notify = unheard
) -> Iterator[list[OpenSheet]]:
    """Opens the sheets of a workbook, or a CSV file as one sheet. `source` is its path, or its content."""
    with ExitStack() as stack:
        with _reading(file):
            stream = BytesIO(source) if isinstance(source, bytes) else stack.enter_context(Path(source).open("rb"))
            start = stream.read(len(_COMPOUND))
            if start == _ZIP:
                sheets = _zipped_sheets(stream, stack)
            elif start == _COMPOUND:
                from engine.facts.sheets.xls import xls_sheets

                sheets = xls_sheets(_whole(stream, file))
            elif Path(file).suffix.lower() in CSV_ENDINGS:
                sheets = [_csv_sheet(_whole(stream, file), file, dialect, notify)]
            else:
                raise ValueError("no workbook")
        yield [OpenSheet(each, file) for each in sheets]


def _whole(stream: IO[bytes], file: str) -> bytes:
    check_size(stream.seek(0, 2), file)
    stream.seek(0)
    return stream.read()


def _zipped_sheets(stream: IO[bytes], stack: ExitStack) -> list[StoredSheet]:
    from engine.facts.sheets import ods, xlsb, xlsx

    archive = stack.enter_context(PartArchive(stream))
    _check_unpacked_size(archive)
    if xlsb.BOOK_PART in archive.namelist():
        return xlsb.XlsbBook(archive).sheets
    if ods.CONTENT_PART in archive.namelist():
        return ods.OdsBook(archive).sheets
    return xlsx.xlsx_sheets(archive, stream, stack)


def _csv_sheet(data: bytes, file: str, dialect: Dialect, notify: Notify) -> StoredSheet:
    from engine.facts.tabular.csv_files import csv_cells

    def rows() -> Iterator[StoredRow]:
        return ((number, [*map(cell, texts)]) for number, texts in lines())

    cell = lru_cache(_REMEMBERED_CELLS)(lambda text: StoredCell(text, "text") if text else BLANK)
    lines = csv_cells(data, file, dialect, notify)
    return StoredSheet(Path(file).stem, True, rows)


def _check_unpacked_size(archive: ZipFile) -> None:
    """Refuses a workbook that would unpack to too much. zipfile holds a part to its stated size."""
    parts = archive.infolist()
    size, packed = sum(each.file_size for each in parts), sum(each.compress_size for each in parts)
    sheets = sum(each.file_size for each in parts if "/worksheets/" in each.filename)
    if size > max(16 * MEGABYTE, _MOST_GROWTH * packed) or sheets > _MOST_SHEET_BYTES or size - sheets > MAX_BYTES:
        cause = f"The workbook would unpack to {size // MEGABYTE:,} MB, which is over the limit."
        raise FileError(f"{cause} Copy its table to a new workbook, or save facts as .csv.")


def workbook_rows(
    file: str, root: FactType, dialect: Dialect, notify: Notify
) -> Iterator[tuple[int, FactRow | RuleError]]:
    """The rows below the header, with their numbers."""
    with workbook_table(file, root, dialect, notify) as table:
        yield from table.rows() if table else ()


@contextmanager
def workbook_table(
    file: str, root: FactType, dialect: Dialect, notify: Notify, value: PlacedReader | None = None
) -> Iterator[FactTable | None]:
    """Opens the table of the sheet that is stated, or else of the only visible one that holds such facts.

    It is None if the workbook is empty. `value` reads a cell, in place of the usual reader.
    """
    with open_sheets(file, file) as sheets:
        if dialect.sheet:
            sheets = [sheet_named(sheets, dialect.sheet, file)]
        headers = {each: find_header(each.lines(stored_value), root, dialect) for each in sheets}
        filled = [each for each, header in headers.items() if header.width]
        shown = [each for each in filled if each.is_visible or dialect.sheet]
        if not shown:
            yield None
            return
        # A sheet of notes may name a member by chance, and one of facts may lack a column.
        most = max(headers[each].members for each in shown)
        rivals = [each for each in shown if 2 * headers[each].members > most] or shown[:1]
        if len(rivals) > 1:
            rivals = [each for each in rivals if _first_rows(each, headers[each])[1:]] or rivals[:1]
        if len(rivals) > 1:
            titles = [each.title for each in rivals]
            previews = {each.title: "\n".join(_first_rows(each, headers[each])) for each in rivals}
            cause = f'The sheets {listing(titles)} each hold facts. Name one, as in --sheet "{titles[0]}".'
            raise AmbiguityError(cause, Place(file), "sheet", titles, previews)
        sheet = rivals[0]
        if others := [each.title + " (hidden)" * (not each.is_visible) for each in filled if each is not sheet]:
            cause = f"Only the sheet {sheet.title} was read, and not {listing(others)}. --sheet names another."
            notify(located(Place(file), cause))
        value = value or _value_reader(headers[sheet], root)
        lines = partial(_filled_down, sheet, sorted(sheet.merged_areas(), key=lambda each: each[1]), value)
        yield FactTable(lines, headers[sheet], root, file, dialect, notify, "", sheet.title, sheet.summing_rows())


def _value_reader(header: Header, root: FactType) -> PlacedReader:
    texts: set[int] = set()
    with suppress(ValueError):  # which the table will report
        columns = columns_of(header.headings, root)
        texts = {each.position for each in columns if each.value_type is STRING}

    read = lru_cache(_REMEMBERED_CELLS)(stored_value)
    return lambda cell, _, at: (at in texts and padded_text(cell)) or read(cell)


def _filled_down(sheet: OpenSheet, merged: list[CellRange], read: PlacedReader) -> Iterator[Line]:
    """The lines, with a cell that is merged downwards repeated in each. `merged` is in the order of its rows."""
    waiting = deque(each for each in merged if each[3] > each[1])
    above: dict[int, tuple[int, Cell]] = {}  # by position: the last row, and the value
    for number, cells in sheet.placed_lines(read):
        if above or waiting:
            cells = list(cells)
            above = {at: each for at, each in above.items() if each[0] >= number}
            for at, (_, value) in above.items():
                cells += [""] * (at + 1 - len(cells))
                cells[at] = value if cells[at] == "" else cells[at]
            while waiting and waiting[0][1] <= number:
                left, top, _, bottom = waiting.popleft()
                if top == number and left <= len(cells):
                    above[left - 1] = bottom, cells[left - 1]
        yield number, cells


def sheet_named(sheets: list[OpenSheet], title: str, file: str) -> OpenSheet:
    """The sheet of that title, in any letter case, as in Excel."""
    for each in sheets:
        if each.title.strip().casefold() == title.strip().casefold():
            return each
    titles = [each.title for each in sheets]
    raise AmbiguityError(f'There is no sheet "{title}". There are: {listing(titles)}.', Place(file), "sheet", titles)


def _first_rows(sheet: OpenSheet, header: Header) -> list[str]:
    rows = islice((cells for number, cells in sheet.lines(stored_value) if number >= header.line), 2)
    return [shortened(" | ".join(filter(None, headings_of(cells))), 70) for cells in rows]


@contextmanager
def _reading(file: str) -> Iterator[None]:
    try:
        # openpyxl warns of every feature that it would lose in a save.
        with warnings_ignored():
            yield
    except FileError as error:
        error.place = error.place if error.place.file else Place(file)
        raise
    except (CancelledError, PermissionError, FileNotFoundError, IsADirectoryError):
        raise
    except Exception:  # a damaged workbook can fail anywhere in the zip and XML readers
        cause = "This is not an Excel workbook, or it is damaged or has a password. Save it again as .xlsx."
        raise FileError(cause, Place(file)) from None


def stored_value(cell: StoredCell) -> Cell:
    value: Cell | None = cell.value
    if value is None:
        return _UNCALCULATED if cell.kind == "uncalculated" else ""
    if cell.kind == "error":
        return ErrorCell(f"the cell shows the error {value}. Correct it, or leave it blank.")
    if isinstance(value, str):
        return clean_text(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)).strip()
    if type(value) is int and value >= 0 and cell.number_format != "General":
        return _formatted_number(value, cell.number_format) or value
    return value


def padded_text(cell: StoredCell) -> str:
    """A number with the trailing zeros that its format shows, since as text 1.10 is not 1.1. "" for any other cell."""
    if type(cell.value) not in (int, float) or not (decimals := _DECIMALS(cell.number_format)):
        return ""
    whole, _, fraction = cell_text(cell.value).partition(".")
    return f"{whole}.{fraction.ljust(len(decimals[1]), '0')}"


def _formatted_number(number: int, number_format: str) -> FormattedNumber | None:
    """What a format that only lays out digits shows: a postal code keeps its zeros, and its hyphen."""
    while sized := _CONDITIONAL_FORMAT(number_format):
        number_format = sized[3] if COMPARING[sized[1]](number, int(sized[2])) else sized[4]
    if not (layout := _digit_layout(number_format)):
        return None
    digits, (*gaps, last), zeros = str(number), *layout
    digits, shown = digits.zfill(zeros), last
    for gap in reversed(gaps[1:]):
        digits, shown = digits[:-1], gap + digits[-1:] + shown
    code = FormattedNumber((gaps[0] + digits + shown).strip())
    code.number = number
    return code


@lru_cache(maxsize=256)
def _digit_layout(number_format: str) -> tuple[list[str], int] | None:
    """The texts around the places of the digits, and how many places are filled with zeros."""
    gaps, places = [""], ""
    for quoted, escaped, place, sign, other in _FORMAT_PART.findall(number_format.partition(";")[0]):
        if other:
            return None
        gaps[-1] += quoted + escaped + sign
        gaps += [""] * len(place)
        places += place
    is_code = places.count("0") > 1 or (places.startswith("0#")) or "".join(gaps[1:-1]).strip()
    return (gaps, len(places.lstrip("#"))) if is_code else None
