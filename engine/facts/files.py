"""Files of facts. Each gives a stream of records, and each record is the input of one run."""

from __future__ import annotations

import csv
import io
import re
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO, TypeAlias

from engine.facts.cells import clean_text
from engine.facts.dialect import UNSTATED, Dialect, Notify, unheard
from engine.facts.encodings import encoding_of
from engine.facts.json_reading import NOT_UTF8, as_facts, parse_json
from engine.facts.tables import HEADER_ROWS, Header, Line, Row, Table, find_header, row_facts
from engine.facts.typed_numbers import number_readings
from engine.facts.unread import refuse_unread_names, unread_columns
from engine.facts.whole_files import file_bytes
from engine.facts.xml.documents import XmlDocument
from engine.language.checking import Checked
from engine.model.diagnostics import Place, located
from engine.model.errors import FileError, RuleError
from engine.model.types import FactType

STANDARD_INPUT = "-"
MAX_LINE = 64_000_000

_SEPARATORS = ",;\t|"
_UNDECODED = re.compile("[\udc80-\udcff]").search


class Parsed(NamedTuple):
    value: Any


class Xml(NamedTuple):
    data: bytes


class Record(NamedTuple):
    """One set of facts, still to be read. Reading is most of the work, and another process may do it."""

    file: str
    line: int | None
    content: str | Xml | Parsed | Row | RuleError

    @property
    def place(self) -> Place:
        return Place(self.file, self.line)

    def facts(self, root: FactType) -> Any:
        """The facts as JSON would give them, or an XmlDocument. Raises RuleError if they cannot be read."""
        match self.content:
            case str(text):
                if not text.isascii() and _UNDECODED(text):
                    raise FileError(NOT_UTF8)
                return as_facts(parse_json(text.rstrip(), self.file, self.line or 1), Place())
            case Xml(data):
                return XmlDocument(data, file=self.file)
            case Row():
                return row_facts(self.content, root)
            case Parsed(value):
                return as_facts(value, Place())
        raise self.content


Reader: TypeAlias = Callable[[str, FactType, Dialect, Notify], Iterator[Record]]


def check_facts_file(file: str) -> None:
    """Refuses what is plainly no file of facts, without reading it."""
    if file == STANDARD_INPUT:
        return
    if not Path(file).exists():
        raise FileError("There is no such file.", Place(file))
    if Path(file).suffix.lower() not in _READERS:
        cause = (
            "Facts come from a .json, .jsonl, .xml, .csv, .txt or .xlsx file, or as JSON lines from - (standard input)."
        )
        is_workbook = Path(file).suffix.lower() in (".xls", ".xlsb", ".ods")
        raise FileError(cause + " Save this workbook as .xlsx." * is_workbook, Place(file))


def read_records(
    file: str, root: FactType, dialect: Dialect = UNSTATED, notify: Notify = unheard, checked: Checked | None = None
) -> Generator[Record, None, None]:
    """Raises FileError when the file as a whole is at fault. The fault of one record is raised by its `facts`.

    `checked` are the rules that the facts are for.
    """
    check_facts_file(file)
    records = _records(file, root, dialect, notify, checked)
    first = next(records, None)
    if first is None:
        raise FileError("There are no facts to run.", Place(_label(file)))
    yield first
    yield from records


def table_records(
    file: str, root: FactType, dialect: Dialect, notify: Notify, checked: Checked | None = None
) -> Iterator[Record]:
    """The rows of a table, of which there may be none."""
    if not is_table(file):
        raise FileError("A table is a .csv or .xlsx file.", Place(file))
    return _records(file, root, dialect, notify, checked)


def is_table(file: str) -> bool:
    return _READERS.get(Path(file).suffix.lower()) in (_csv, _workbook)


def _records(file: str, root: FactType, dialect: Dialect, notify: Notify, checked: Checked | None) -> Iterator[Record]:
    read = _standard_input if file == STANDARD_INPUT else _READERS[Path(file).suffix.lower()]
    try:
        records = read(file, root, dialect, notify)
        for record in records:
            if not isinstance(record.content, RuleError):
                _check_names(record, root, notify, checked)
                yield record
                break
            yield record
        yield from records
    except OSError as error:
        raise FileError(f"The facts cannot be read: {error.strerror}.", Place(_label(file))) from None


def _check_names(first: Record, root: FactType, notify: Notify, checked: Checked | None) -> None:
    facts = None
    if checked and isinstance(first.content, str | Parsed):
        with suppress(RuleError):  # which its run will report
            facts = first.facts(root)
    try:
        if isinstance(first.content, Row):
            for cause in unread_columns(first.content, root, checked):
                notify(located(Place(first.file), cause))
        elif facts:
            refuse_unread_names(facts, root, checked)
    except FileError as error:
        error.place = first.place if facts else Place(first.file)
        raise


def _label(file: str) -> str:
    return "standard input" if file == STANDARD_INPUT else file


def _json(file: str, *_: object) -> Iterator[Record]:
    value = parse_json(file_bytes(file, "A .jsonl file, with one set of facts a line, can have any size."), file)
    if isinstance(value, list):
        yield from (Record(f"{file}, item {number}", None, Parsed(each)) for number, each in enumerate(value, 1))
    else:
        yield Record(file, None, Parsed(value))


def _xml(file: str, *_: object) -> Iterator[Record]:
    yield Record(file, None, Xml(file_bytes(file)))


def _as_text(stream: BinaryIO, encoding: str = "utf-8-sig") -> io.TextIOWrapper:
    # Bytes that are no text are let through, so that they cost their own row and not the rest of the file.
    return io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape")


def _text_lines(stream: TextIO, file: str, misread: str = NOT_UTF8) -> Iterator[str]:
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE + 1), ""), 1):
        if number == 1 and "\0" in line:
            raise FileError(misread, Place(file))
        if len(line) > MAX_LINE:
            raise FileError(f"This line is over the limit of {MAX_LINE:,} characters.", Place(file, number))
        yield line


def _line_records(stream: TextIO, file: str) -> Iterator[Record]:
    return (Record(file, number, line) for number, line in enumerate(_text_lines(stream, file), 1) if line.strip())


def _json_lines(file: str, *_: object) -> Iterator[Record]:
    with _as_text(Path(file).open("rb")) as stream:
        yield from _line_records(stream, file)


def _standard_input(file: str, *_: object) -> Iterator[Record]:
    stream = _as_text(sys.stdin.buffer)
    try:
        yield from _line_records(stream, _label(file))
    finally:
        stream.detach()  # or it would close standard input


def _csv(file: str, root: FactType, dialect: Dialect, notify: Notify) -> Iterator[Record]:
    with _rereadable(Path(file)) as path:
        encoding = encoding_of(path, dialect.encoding, file, notify)
        misread = f"This is not {encoding} text. State its encoding, as in --encoding windows-1252."

        def text_lines() -> Iterator[str]:
            try:
                with _as_text(path.open("rb"), encoding) as stream:
                    lines = _text_lines(stream, file, misread)
                    yield next(lines, "").removeprefix("\ufeff")
                    yield from lines
            except UnicodeError:  # half a character of UTF-16 cannot be let through
                raise FileError(misread, Place(file)) from None

        top = list(islice(text_lines(), HEADER_ROWS))
        headers = {each: find_header(_csv_lines(top, each), root) for each in _SEPARATORS}
        if not root.members:  # a comma among the values must not outweigh a header that has none
            headers = {mark: each for mark, each in headers.items() if _heads(top, mark, each)} or headers
        separator = max(headers, key=lambda each: headers[each].merit)
        header = headers[separator]
        if header.width == 1 and _are_decimal_commas(top[header.line :]):
            separator = ";"  # one column shows no separator
        # A header that is misread cannot be found, and one of the rows would be taken for it.
        if _UNDECODED("".join(top[: header.line] if header.members else top)):
            raise FileError(misread, Place(file))
        table = Table(
            lambda: _csv_lines(text_lines(), separator, misread), header, root, file, dialect, notify, separator
        )
        yield from (Record(file, number, row) for number, row in table.rows())


@contextmanager
def _rereadable(path: Path) -> Iterator[Path]:
    """A named pipe can be read only once."""
    if not path.is_fifo():
        yield path
        return
    from shutil import copyfileobj
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        with path.open("rb") as pipe, Path(folder, path.name).open("wb") as copy:
            copyfileobj(pipe, copy)
        yield Path(folder, path.name)


def _are_decimal_commas(lines: list[str]) -> bool:
    numbers = [each.strip() for each in lines if "," in each]
    return bool(numbers) and all("," in number_readings(each) for each in numbers)


def _heads(top: list[str], separator: str, header: Header) -> bool:
    """Whether the header has several columns, and most rows below it have as many."""
    widths = [len(cells) for number, cells in _csv_lines(top, separator) if number >= header.line]
    return header.width > 1 and len(widths) > 1 and 2 * widths[1:].count(widths[0]) >= len(widths) - 1


def _csv_lines(lines: Iterable[str], separator: str, misread: str = NOT_UTF8) -> Iterator[Line]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            cells = [*map(str.strip, next(reader))]
        except StopIteration:
            return
        except csv.Error as error:
            extent = f"Lines {number} to {reader.line_num}" if reader.line_num > number else "This row"
            yield number, f'{extent} cannot be read ({error}). Close each quote, and write "" for one inside a value.'
            continue
        if (text := "".join(cells)).isascii() and "\0" not in text and '="' not in text:
            if text:
                yield number, cells
        elif _UNDECODED(text):
            yield number, misread
        elif any(cells := [*map(_bare, cells)]):
            yield number, cells


def _bare(cell: str) -> str:
    """Fixed-width exports pad with NUL, and others write ="007" so that Excel keeps the zeros."""
    cell = clean_text(cell).strip("\0").strip()
    return cell[2:-1] if cell[:2] == '="' and cell.find('"', 2) == len(cell) - 1 else cell


def _workbook(file: str, root: FactType, dialect: Dialect, notify: Notify) -> Iterator[Record]:
    from engine.facts.workbooks import workbook_rows  # openpyxl is slow to import

    return (Record(file, number, row) for number, row in workbook_rows(file, root, dialect, notify))


_READERS: dict[str, Reader] = {
    ".json": _json,
    ".xml": _xml,
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    **dict.fromkeys((".csv", ".tsv", ".txt"), _csv),
    **dict.fromkeys((".xlsx", ".xlsm"), _workbook),
}
