"""Reads a CSV file: finds its encoding, its separator and its header."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from itertools import filterfalse, islice
from pathlib import Path
from typing import BinaryIO

from engine.facts.input_files import NOT_UTF8, as_text, has_undecoded_bytes, limited_lines
from engine.facts.tabular.cells import clean_text, number_readings
from engine.facts.tabular.dialect import AmbiguityError, Dialect, Notify
from engine.facts.tabular.tables import HEADER_ROWS, FactRow, FactTable, Header, Line, find_header
from engine.model.errors import FileError, Place, RuleError, located
from engine.model.types import FactType
from engine.model.words import listing

# What Excel writes, on a Mac, for MS-DOS, and on Windows in each part of the world.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac_roman", "cp850"),
    *(f"cp{each}" for each in (*range(1250, 1258), 874, 932, 949, 950)),
    "gb18030",
)
# A guess stands only if the file reads alike in these: Turkish is too like Western to detect, and a part may be UTF-8.
_RIVALS = ("utf-8", "Windows-1254", "Windows-1252")
_DIGIT = re.compile("[0-9]").search
_BLOCK, _BLOCKS = 256, 512
_ACCENTED = re.compile(r"[^\s,;|\"]{0,20}[^\0-\x7f][^\s,;|\"]{0,20}").findall
_MISREAD = "This is not {} text. State its encoding, as in --encoding windows-1252."
_SEPARATORS = ",;\t|"


def csv_rows(file: str, root: FactType, dialect: Dialect, notify: Notify) -> Iterator[tuple[int, FactRow | RuleError]]:
    """The rows below the header, with their line numbers."""
    with csv_table(file, root, dialect, notify) as table:
        yield from table.rows()


@contextmanager
def csv_table(file: str, root: FactType, dialect: Dialect, notify: Notify) -> Iterator[FactTable]:
    """Opens the table of a CSV file. The separator is the one that gives the best header."""
    with _rereadable(Path(file)) as path:
        encoding = _encoding_of(path, dialect.encoding, file, notify)
        misread = _MISREAD.format(encoding)
        text_lines = partial(_text_lines, path, encoding, file)
        top = list(islice(text_lines(), HEADER_ROWS))
        headers = {each: find_header(_csv_lines(top, each), root, dialect) for each in _SEPARATORS}
        if not root.members:  # a comma among the values must not outweigh a header that has none
            headers = {mark: each for mark, each in headers.items() if _fits_rows_below(top, mark, each)} or headers
        separator = max(headers, key=lambda each: headers[each].rank)
        header = headers[separator]
        if header.width == 1 and _are_decimal_commas(top[header.line :]):
            separator = ";"  # one column shows no separator
        # A header that is misread cannot be found, and one of the rows would be taken for it.
        if has_undecoded_bytes("".join(top[: header.line] if header.members else top)):
            raise FileError(misread, Place(file))
        yield FactTable(
            lambda: _csv_lines(text_lines(), separator, misread), header, root, file, dialect, notify, separator
        )


def csv_cells(
    data: bytes, file: str, dialect: Dialect, notify: Notify
) -> Callable[[], Iterator[tuple[int, list[str]]]]:
    """A reader of all the rows, in whatever layout. The separator is the one that gives most rows the same width."""
    encoding = _encoding_of(data, dialect.encoding, file, notify)
    top = list(islice(_text_lines(data, encoding, file), HEADER_ROWS))

    def regularity(separator: str) -> int:
        widths = Counter(len(cells) for _, cells in _csv_lines(top, separator) if isinstance(cells, list) and cells[1:])
        return max(widths.values(), default=0)

    def rows() -> Iterator[tuple[int, list[str]]]:
        for number, cells in _csv_lines(_text_lines(data, encoding, file), separator, _MISREAD.format(encoding)):
            if isinstance(cells, str):
                raise FileError(cells, Place(file, number))
            yield number, [*map(str, cells)]

    separator = max("\t;,|", key=regularity)  # in a tie, the commas are in the values
    return rows


def _opened(source: Path | bytes) -> BinaryIO:
    return BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def _text_lines(source: Path | bytes, encoding: str, file: str) -> Iterator[str]:
    try:
        with as_text(_opened(source), encoding) as stream:
            lines = limited_lines(stream, file, _MISREAD.format(encoding))
            yield next(lines, "").removeprefix("\ufeff")
            yield from lines
    except UnicodeError:  # half a character of UTF-16 cannot be let through
        raise FileError(_MISREAD.format(encoding), Place(file)) from None


@contextmanager
def _rereadable(path: Path) -> Iterator[Path]:
    """The path, or that of a copy if it is a named pipe, which can be read only once."""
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
    return bool(numbers) and all("comma" in number_readings(each) for each in numbers)


def _fits_rows_below(top: list[str], separator: str, header: Header) -> bool:
    """Whether the header has several columns, and most rows below it have as many."""
    widths = [len(cells) for number, cells in _csv_lines(top, separator) if number >= header.line]
    return header.width > 1 and len(widths) > 1 and 2 * widths[1:].count(widths[0]) >= len(widths) - 1


def _csv_lines(lines: Iterable[str], separator: str, misread: str = NOT_UTF8) -> Iterator[Line]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            extent = f"Lines {number} to {reader.line_num}" if reader.line_num > number else "This row"
            yield number, f'{extent} cannot be read ({error}). Close each quote, and write "" for one inside a value.'
            continue
        if " " in (text := "".join(cells)) or not text.isprintable():  # which no other white space is
            text = "".join(cells := [*map(str.strip, cells)])
        if text.isascii() and "\0" not in text and '="' not in text:
            if text:
                yield number, cells
        elif has_undecoded_bytes(text):
            yield number, misread
        elif any(cells := [*map(_unpadded, cells)]):
            yield number, cells


def _unpadded(cell: str) -> str:
    """A cell less the NUL that fixed-width exports pad with, and the ="007" that makes Excel keep zeros."""
    cell = clean_text(cell).strip("\0").strip()
    return cell[2:-1] if cell[:2] == '="' and cell.find('"', 2) == len(cell) - 1 else cell


def _encoding_of(source: Path | bytes, stated: str, file: str, notify: Notify) -> str:
    """The stated encoding, or else a detected one. Raises AmbiguityError if likely ones give different letters."""
    if stated:
        try:
            b"    ".decode(stated, "ignore")
        except (LookupError, ValueError):
            cause = f'There is no encoding "{stated}". Name one such as utf-8, utf-16 or windows-1252.'
            raise FileError(cause, Place(file)) from None
        return stated
    if (sample := _sample(source)).isascii() and b"\0" not in sample:
        return "utf-8"
    import chardet  # which is slow to start

    guesses = [
        each["encoding"] for each in chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    ]
    found = guesses[0] or (None if b"\0" in sample else "utf-8")  # chardet takes a few control codes for binary
    if found is None:
        raise FileError("This is not text. If it is a workbook, end its name with .xlsx.", Place(file))
    if found.lower().startswith("utf") or sample.isascii():
        return found
    shown = _readings(sample, [found, *_RIVALS])
    if len(shown) > 1:
        shown = _readings(sample, [*filter(None, guesses[:2]), *_RIVALS])
        options = " or ".join(f"--encoding {each} ({words})" for each, words in shown.items())
        cause = f"The file's letters can be read in several ways. State {options}."
        raise AmbiguityError(cause, Place(file), "encoding", [*shown], shown)
    for each, words in shown.items():
        advice = "If those letters are wrong, save it as CSV UTF-8. A command also takes --encoding."
        notify(located(Place(file), f"It was read as {each}: {words}. {advice}"))
    return next(iter(shown), found)


def _readings(sample: bytes, encodings: list[str]) -> dict[str, str]:
    """For each different way in which the encodings read the accented words, one encoding and a few of its words.

    Words that differ come first. One with a digit, such as £140, is no evidence.
    """
    texts = {each: [*dict.fromkeys(_ACCENTED(sample.decode(each, "ignore")))] for each in encodings}
    readings = {frozenset(filterfalse(_DIGIT, words)): each for each in encodings if (words := texts[each])}
    alike = next(iter(readings), frozenset[str]()).intersection(*readings)
    return {each: listing(sorted(texts[each], key=alike.__contains__)[:3]) for each in readings.values()}


def _sample(source: Path | bytes) -> bytes:
    """The start of the file, and the parts that are not ASCII, however far down they are."""
    with _opened(source) as stream:
        start, blocks = stream.read(4 * _BLOCK), iter(partial(stream.read, _BLOCK), b"")
        return start + b"".join(islice((each for each in blocks if not each.isascii()), _BLOCKS))
