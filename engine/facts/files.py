"""Reads files of facts. Each gives a stream of records, and each record is the input of one run."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO, TypeAlias

from engine.facts.input_files import (
    CSV_ENDINGS,
    NOT_UTF8,
    WORKBOOK_ENDINGS,
    as_text,
    file_bytes,
    has_undecoded_bytes,
    limited_lines,
)
from engine.facts.json_codec import as_facts, parse_json
from engine.facts.tabular.dialect import UNSTATED, Dialect, Notify, unheard
from engine.facts.xml.documents import XmlDocument
from engine.language.checking.rulesets import Checked
from engine.model.errors import FileError, Place, RuleError, located
from engine.model.types import FactType

if TYPE_CHECKING:
    from engine.facts.tabular.tables import FactRow

STANDARD_INPUT = "-"
NO_TABLE_FILE = "A table is a .csv or .xlsx file, or an .xls, .xlsb or .ods workbook."
_NOWHERE = Place()


class ParsedJson(NamedTuple):
    """Facts from a `.json` file, which is parsed whole."""

    value: Any


class FactRecord(NamedTuple):
    """One set of facts, still to be read. Reading is most of the work, and another process may do it."""

    file: str
    line: int | None
    content: str | bytes | ParsedJson | FactRow | RuleError  # text is a line of JSON, and bytes are an XML document

    @property
    def place(self) -> Place:
        return Place(self.file, self.line)

    def facts(self, root: FactType) -> Any:
        """The facts as JSON would give them, or an XmlDocument. Raises RuleError if they cannot be read."""
        file, line, content = self
        if isinstance(content, str):
            if not content.isascii() and has_undecoded_bytes(content):
                raise FileError(NOT_UTF8)
            return as_facts(parse_json(content.rstrip(), file, line or 1), _NOWHERE)
        match content:
            case bytes(data):
                return XmlDocument(data, file=self.file)
            case ParsedJson(value):
                return as_facts(value, _NOWHERE)
            case RuleError() as error:
                raise error
            case row:
                return row.facts(root)


_new_record: Callable[[tuple[Any, ...]], FactRecord] = partial(tuple.__new__, FactRecord)  # quicker than the class

Reader: TypeAlias = Callable[[str, FactType, Dialect, Notify], Iterator[FactRecord]]


def check_facts_file(file: str) -> None:
    """Refuses what is plainly no file of facts, without reading it."""
    if file == STANDARD_INPUT:
        return
    if not Path(file).exists():
        raise FileError("There is no such file.", Place(file))
    if Path(file).suffix.lower() not in _READERS:
        cause = "Facts come from a .json, .jsonl, .xml, .csv or .txt file, a workbook (.xlsx, .xls, .xlsb or .ods),"
        raise FileError(f"{cause} or as JSON lines from - (standard input).", Place(file))


def read_records(
    file: str, root: FactType, dialect: Dialect = UNSTATED, notify: Notify = unheard, checked: Checked | None = None
) -> Generator[FactRecord, None, None]:
    """The records of a file, of which there must be one. `checked` are the rules that they are for.

    Raises FileError when the file as a whole is at fault. The fault of one record is raised by its `facts`.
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
) -> Iterator[FactRecord]:
    """The rows of a table, of which there may be none."""
    if not is_table(file):
        raise FileError(NO_TABLE_FILE, Place(file))
    return _records(file, root, dialect, notify, checked)


def is_table(file: str) -> bool:
    return _READERS.get(Path(file).suffix.lower()) in (_csv, _workbook)


def _records(
    file: str, root: FactType, dialect: Dialect, notify: Notify, checked: Checked | None
) -> Iterator[FactRecord]:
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


def _check_names(first: FactRecord, root: FactType, notify: Notify, checked: Checked | None) -> None:
    """Looks in the first record for a value that is given under nearly the name of a member."""
    row = None if isinstance(first.content, str | bytes | ParsedJson | RuleError) else first.content
    facts = {}
    if checked and isinstance(first.content, str | ParsedJson):
        with suppress(RuleError):  # which its run will report
            facts = first.facts(root)
    if row is None and facts.keys() <= root.members.keys():
        return
    from engine.facts.tabular.columns import refuse_unread_names, unread_columns  # most JSON needs none of this

    try:
        if row is None:
            refuse_unread_names(facts, root, checked)
        else:
            for cause in unread_columns(row.layout.headings, row.cells, root, checked):
                notify(located(Place(first.file), cause))
    except FileError as error:
        error.place = first.place if facts else Place(first.file)
        raise


def _label(file: str) -> str:
    return "standard input" if file == STANDARD_INPUT else file


def _json(file: str, *_: object) -> Iterator[FactRecord]:
    value = parse_json(file_bytes(file, "A .jsonl file, with one set of facts a line, can have any size."), file)
    if isinstance(value, list):
        for number, each in enumerate(value, 1):
            yield FactRecord(f"{file}, item {number}", None, ParsedJson(each))
    else:
        yield FactRecord(file, None, ParsedJson(value))


def _xml(file: str, *_: object) -> Iterator[FactRecord]:
    yield FactRecord(file, None, file_bytes(file))


def _line_records(stream: TextIO, file: str) -> Iterator[FactRecord]:
    lines = enumerate(limited_lines(stream, file), 1)
    return (_new_record((file, number, line)) for number, line in lines if line.strip())


def _json_lines(file: str, *_: object) -> Iterator[FactRecord]:
    with as_text(Path(file).open("rb")) as stream:
        yield from _line_records(stream, file)


def _standard_input(file: str, *_: object) -> Iterator[FactRecord]:
    stream = as_text(sys.stdin.buffer)
    try:
        yield from _line_records(stream, _label(file))
    finally:
        stream.detach()  # or it would close standard input


def _csv(file: str, root: FactType, dialect: Dialect, notify: Notify) -> Iterator[FactRecord]:
    from engine.facts.tabular.csv_files import csv_rows

    return (_new_record((file, number, row)) for number, row in csv_rows(file, root, dialect, notify))


def _workbook(file: str, root: FactType, dialect: Dialect, notify: Notify) -> Iterator[FactRecord]:
    from engine.facts.tabular.workbooks import workbook_rows  # openpyxl is slow to import

    return (_new_record((file, number, row)) for number, row in workbook_rows(file, root, dialect, notify))


_READERS: dict[str, Reader] = {
    ".json": _json,
    ".xml": _xml,
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    **dict.fromkeys(CSV_ENDINGS, _csv),
    **dict.fromkeys(WORKBOOK_ENDINGS, _workbook),
}
