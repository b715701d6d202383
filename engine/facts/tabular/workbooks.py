"""Reads the rows of an Excel workbook, a few at a time."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property, lru_cache, partial
from io import BytesIO
from itertools import islice
from shutil import copyfileobj
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import range_boundaries

from engine.facts.input_files import MAX_BYTES, MEGABYTE
from engine.facts.tabular.cells import Cell, ErrorCell, FormattedNumber, cell_text, clean_text
from engine.facts.tabular.columns import columns_of, headings_of
from engine.facts.tabular.dialect import AmbiguityError, Dialect, Notify
from engine.facts.tabular.tables import FactRow, FactTable, Header, Line, find_header
from engine.library.operators import COMPARING
from engine.model.errors import FileError, Place, RuleError, located
from engine.model.process import warnings_ignored
from engine.model.types import STRING, FactType
from engine.model.words import listing, shortened

MAX_ROWS = 1_048_576  # as in Excel
_MOST_SHEET_BYTES = 2048 * MEGABYTE  # sheets are read bit by bit, and the other parts whole
_MOST_GROWTH = 200  # when unpacked; real workbooks grow some 10 to 30 times
_ROWS_AT_ONCE = 50
_BYTES_AT_ONCE = 2**20
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref\s*=\s*["']([^"']+)["']""")
_FORMULA = re.compile(rb"<(?:\w+:)?f\b")
_SUMMING = re.compile(
    rb"""r=["']([A-Z]+)([0-9]+)["'][^<>]*>\s*<(?:\w+:)?f\b[^<>]*>\+?"""
    rb"""(?:SUM\(|SUBTOTAL\([0-9]+,)(?:\$?\1\$?[0-9]+:\$?\1\$?[0-9]+|[\w.]*\[[^<>\[\]@]+\])\)<"""
)
_STRICT = re.compile(rb"""(?<=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)  # of a control character, or of a _ before such text
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([0#])|([-+() /:])|\[\$-\w+\]|(.)', re.DOTALL)
_CONDITIONAL_FORMAT = re.compile(r"\[(<=?|>=?)([0-9]+)\]([^;]*);(.*)").fullmatch
_DECIMALS = re.compile(r"0\.(0+)#*(?:_.)?(?:;.*)?").fullmatch
_UNCALCULATED = ErrorCell("the formula has no saved result. Open the workbook in Excel and save it again.")


class OpenSheet:
    """A sheet that is read each time its lines are asked for."""

    def __init__(self, results: Any, formulas: Any, file: str) -> None:
        self.title: str = results.title
        self.is_visible: bool = results.sheet_state == "visible"
        self._results, self._formulas, self._file = results, formulas, file

    def lines(self, value: Callable[[Any], Cell]) -> Iterator[Line]:
        """The rows that are not blank. `value` reads one of openpyxl's cells, as `stored_value` does."""
        formula_rows = _rows(self._formulas, self._file)  # read only as far as a cell without a value needs
        for number, row in _rows(self._results, self._file):
            cells = [value(each) for each in row]
            empty = [at for at, each in enumerate(row) if each is not EMPTY_CELL and each.value is None]
            if empty and self._has_formulas:
                written = next(each for at, each in formula_rows if at == number)
                for at in empty:
                    if written[at].data_type == "f" and row[at].data_type != "str":  # "str": its result is ""
                        cells[at] = _UNCALCULATED
            if any(each != "" for each in cells):
                yield number, cells

    def merged_areas(self) -> list[tuple[int, int, int, int]]:
        """The first column and row of each merged area, then its last. openpyxl's streaming omits them."""
        with _reading(self._file):
            areas = (range_boundaries(each.decode()) for each in dict.fromkeys(self._found(_MERGED)))
            return [(left or 1, top or 1, right or 1, bottom or 1) for left, top, right, bottom in areas]

    def summing_rows(self) -> set[int]:
        """The rows with a formula that sums its own column, which are totals in any language."""
        with _reading(self._file):
            return {int(number) for _, number in self._found(_SUMMING)} if self._has_formulas else set()

    @cached_property
    def _has_formulas(self) -> bool:
        with _reading(self._file):
            return any(self._found(_FORMULA))

    def _found(self, pattern: re.Pattern[bytes]) -> Iterator[Any]:
        """The matches of a pattern in the sheet's XML. It may give one twice."""
        with self._results._get_source() as xml:
            rest = b""
            while chunk := xml.read(_BYTES_AT_ONCE):
                yield from pattern.findall(whole := (rest + chunk))
                rest = whole[-1024:]


@contextmanager
def open_sheets(source: str | bytes, file: str) -> Iterator[list[OpenSheet]]:
    """Opens the sheets of a workbook. `source` is its path, or its content."""
    with ExitStack() as stack:
        with _reading(file):
            _check_unpacked_size(source, file)
            source = _transitional(source)
            # openpyxl gives a cell's formula or its saved result, never both.
            load = partial(load_workbook, read_only=True, keep_links=False)
            results = stack.enter_context(closing(load(_readable(source), data_only=True)))
            formulas = stack.enter_context(closing(load(_readable(source), data_only=False)))
        yield [OpenSheet(each, formulas[each.title], file) for each in results.worksheets]


def _check_unpacked_size(source: str | bytes, file: str) -> None:
    """Refuses a workbook that would unpack to too much. zipfile holds a part to its stated size."""
    with ZipFile(_readable(source)) as archive:
        parts = archive.infolist()
    size, packed = sum(each.file_size for each in parts), sum(each.compress_size for each in parts)
    sheets = sum(each.file_size for each in parts if "/worksheets/" in each.filename)
    if size > max(16 * MEGABYTE, _MOST_GROWTH * packed) or sheets > _MOST_SHEET_BYTES or size - sheets > MAX_BYTES:
        cause = f"The workbook would unpack to {size // MEGABYTE:,} MB, which is over the limit."
        raise FileError(f"{cause} Copy its table to a new workbook, or save facts as .csv.", Place(file))


def _transitional(source: str | bytes) -> str | bytes:
    """Rewrites Strict Open XML, which has the same cells in namespaces that openpyxl does not know."""
    with ZipFile(_readable(source)) as archive:
        if "_rels/.rels" not in archive.namelist() or not _STRICT.search(archive.read("_rels/.rels")):
            return source
        with ZipFile(copy := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as target:
            for name in archive.namelist():
                with archive.open(name) as old, target.open(name, "w", force_zip64=True) as new:
                    top = old.read(_BYTES_AT_ONCE)
                    new.write(_STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", top))
                    copyfileobj(old, new)
    return copy.getvalue()


def _readable(source: str | bytes) -> str | BytesIO:
    return BytesIO(source) if isinstance(source, bytes) else source


def workbook_rows(
    file: str, root: FactType, dialect: Dialect, notify: Notify
) -> Iterator[tuple[int, FactRow | RuleError]]:
    """The rows below the header, with their numbers."""
    with workbook_table(file, root, dialect, notify) as table:
        yield from table.rows() if table else ()


@contextmanager
def workbook_table(
    file: str, root: FactType, dialect: Dialect, notify: Notify, value: Callable[[Any], Cell] | None = None
) -> Iterator[FactTable | None]:
    """Opens the table of the sheet that is stated, or else of the only visible one that holds such facts.

    It is None if the workbook is empty. `value` reads one of openpyxl's cells, in place of the usual reader.
    """
    with open_sheets(file, file) as sheets:
        if dialect.sheet:
            sheets = [sheet_named(sheets, dialect.sheet, file)]
        headers = {each: find_header(each.lines(stored_value), root) for each in sheets}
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


def _value_reader(header: Header, root: FactType) -> Callable[[Any], Cell]:
    texts: set[int] = set()
    with suppress(ValueError):  # which the table will report
        columns = columns_of(header.headings, root)
        texts = {each.position + 1 for each in columns if each.value_type is STRING}

    def value(cell: Any) -> Cell:
        return (type(cell.value) in (int, float) and cell.column in texts and padded_text(cell)) or stored_value(cell)

    return value


def _filled_down(
    sheet: OpenSheet, merged: list[tuple[int, int, int, int]], read: Callable[[Any], Cell]
) -> Iterator[Line]:
    """The lines, with a cell that is merged downwards repeated in each. `merged` is in the order of its rows."""
    waiting = deque(each for each in merged if each[3] > each[1])
    above: dict[int, tuple[int, Cell]] = {}  # by position: the last row, and the value
    for number, cells in sheet.lines(read):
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
    except (FileError, PermissionError, FileNotFoundError, IsADirectoryError):
        raise
    except Exception:  # a damaged workbook can fail anywhere in the zip and XML readers
        cause = "This is not an Excel workbook, or it is damaged or has a password. Save it again as .xlsx."
        raise FileError(cause, Place(file)) from None


def _rows(sheet: Any, file: str) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs state too small a range
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with _reading(file):
            some = list(islice(rows, _ROWS_AT_ONCE))
        if not some:
            return
        if some[-1][0] > MAX_ROWS:
            raise FileError(f"The sheet {sheet.title} is over the limit of {MAX_ROWS:,} rows.", Place(file))
        yield from some


def stored_value(cell: Any) -> Cell:
    value: Cell | None = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return ErrorCell(f"the cell shows the error {value}. Correct it, or leave it blank.")
    if isinstance(value, str):
        return clean_text(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)).strip()
    if isinstance(value, int | float) and cell.data_type == "n" and cell.has_style and value >= 0 and value % 1 == 0:
        return _formatted_number(int(value), cell.number_format) or value
    return value


def padded_text(cell: Any) -> str:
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
