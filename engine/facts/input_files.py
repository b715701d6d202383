"""Reads a user's file, whole or line by line, within the limits on its size."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, TextIO

from engine.model.errors import FileError, Place

MEGABYTE = 2**20
MAX_BYTES = 256 * MEGABYTE
MAX_LINE = 64_000_000
CSV_ENDINGS = (".csv", ".tsv", ".txt")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
TABLE_PATTERNS = " ".join(f"*{each}" for each in (*WORKBOOK_ENDINGS, *CSV_ENDINGS))  # for a file dialog
NOT_UTF8 = "This is not UTF-8 text. Save the file again, and choose UTF-8 as its encoding."

has_undecoded_bytes = re.compile("[\udc80-\udcff]").search  # in what `as_text` gives


def file_bytes(path: str | os.PathLike[str], advice: str = "") -> bytes:
    """The whole file. Raises FileError, with `advice` on what to do if it is too large."""
    name = os.fspath(path)
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_size(size, name, advice)
            data = file.read() if size else file.read(MAX_BYTES + 1)  # a pipe states no size
    except FileNotFoundError:
        raise FileError("There is no such file.", Place(name)) from None
    except OSError as error:
        raise FileError(f"The file cannot be read: {error.strerror}.", Place(name)) from None
    check_size(len(data), name, advice)
    return data


def check_size(size: int, name: str, advice: str = "") -> None:
    if size > MAX_BYTES:
        raise FileError(f"The file is over the limit of {MAX_BYTES // MEGABYTE} MB. {advice}".rstrip(), Place(name))


def as_text(stream: BinaryIO, encoding: str = "utf-8-sig") -> io.TextIOWrapper:
    """The stream as text. Bytes that are no text are let through, so that they cost only their own row."""
    return io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape")


def limited_lines(stream: TextIO, file: str, misread: str = NOT_UTF8) -> Iterator[str]:
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE + 1), ""), 1):
        if number == 1 and "\0" in line:
            raise FileError(misread, Place(file))
        if len(line) > MAX_LINE:
            raise FileError(f"This line is over the limit of {MAX_LINE:,} characters.", Place(file, number))
        yield line
