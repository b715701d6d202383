"""Tells whether a file is one that we wrote, and that nobody has changed since.

What is written is noted in the user's data folder. An export also carries a seal, which holds on any machine.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from contextlib import suppress
from enum import Enum, auto
from io import BytesIO
from pathlib import Path
from typing import Literal, NamedTuple

from engine.formats.atomic import write_atomically
from engine.formats.registry import WORKBOOK, format_by_signature
from engine.formats.seals import is_seal_intact
from engine.model.errors import FileError, Place
from engine.model.source import decode
from engine.repository.locations import data_folder

OutputKind = Literal["results", "trace", "test results", "log", "rule book"]

# How each kind of file starts.
_STARTS: dict[OutputKind, str] = {
    "results": r'\{"(facts|error|conditions?)": |"?\(input\)"?[,;\t].*\(error\)"?\r?$',
    "trace": r'\{"trace": \d',
    "test results": r"(<\?xml[^>]*>\s*)?<testsuites?\b",
    "log": r'\{.*"category": "WorkflowRuntime"',
    "rule book": r"\s*<!DOCTYPE html>[\s\S]{0,200}default-src 'none'; style-src 'unsafe-inline'",
}
_START_BYTES = 1 << 20


class Provenance(Enum):
    """What shows that a file is an export, from the best evidence to none."""

    NOTED = auto()  # it is as this user last wrote it, and its source still exists
    SEALED = auto()  # its seal is intact
    UNSEALED = auto()  # it has no note and no seal, and looks like an export of a release that wrote neither
    UNKNOWN = auto()  # it may be someone's work


class _Note(NamedTuple):
    digest: str | None  # of what was last written; None for someone's work
    source: str  # the file that it was exported from, if any


def provenance_of(path: Path, held: bytes) -> Provenance:
    """`held` is what the file holds. An export whose source is gone, or is itself, may be the only copy."""
    note = _read_note(path)
    is_as_written = note is not None and note.digest == _digest(held)
    if note and is_as_written and (not note.source or (Path(note.source).exists() and not path.samefile(note.source))):
        return Provenance.NOTED
    if is_intact := is_seal_intact(held):
        return Provenance.SEALED
    looks_exported = _is_unsealed_workbook if format_by_signature(held) is WORKBOOK else _is_unsealed_xml
    return Provenance.UNSEALED if is_intact is None and note is None and looks_exported(held) else Provenance.UNKNOWN


def are_results_edited(path: Path) -> bool:
    """Whether the results in a file differ from those that were noted."""
    note = _read_note(path)
    return note is not None and note.digest != _file_digest(path)


def is_of_kind(path: Path, kind: OutputKind) -> bool:
    """Whether a file starts as our output of that kind does."""
    try:
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
    except OSError as error:
        raise FileError(f"The file cannot be replaced. {error.strerror}.", Place(str(path))) from None
    if format_by_signature(start) is WORKBOOK:
        return kind == "results" and _is_results_workbook(path)
    return bool(re.match(_STARTS[kind], start.decode("utf-8-sig", "replace"), re.MULTILINE))


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def note_export(path: Path, data: bytes | None, source: str = "") -> None:
    """Remembers what was written, as an export must not differ from what it stands for. None marks someone's work."""
    _write_note(path, _digest(data) if data else None, source)


def note_results(path: Path) -> None:
    """Remembers the results that a run has just written, so that the next one notices edits in them."""
    with suppress(OSError):
        if has_content(path):
            _write_note(path, _file_digest(path))


def _write_note(path: Path, digest: str | None, source: str = "") -> None:
    with suppress(OSError, FileError):  # without the note, the next export only has to compare
        (note := _note_path(path)).parent.mkdir(parents=True, exist_ok=True)
        place = os.path.realpath(source) if source and Path(source).is_file() else ""
        write_atomically(note, json.dumps(_Note(digest, place)).encode())


def _read_note(path: Path) -> _Note | None:
    try:
        return _Note(*json.loads(_note_path(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _note_path(path: Path) -> Path:
    return data_folder() / "exports" / f"{_digest(os.fsencode(os.path.realpath(path)))}.json"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _file_digest(path: Path) -> str:
    """Reads the file in pieces, since results may be larger than memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_unsealed_xml(data: bytes) -> bool:
    """Whether it has our declarations, and no note that only a save writes."""
    from engine.formats.markup.notes import AS_TYPED, split_last_note

    try:
        text, _ = split_last_note(decode(data, "").text, AS_TYPED)
    except FileError:
        return False
    return set(re.findall(r"<!--rule-composer (?!rule )(\w+)", text)) == {"declarations"} and '"in full"' not in text


def _is_unsealed_workbook(data: bytes) -> bool:
    """Whether we wrote it and nothing saved it since. Any program that saves a workbook sets its time of change."""
    from openpyxl import load_workbook

    try:
        found = load_workbook(BytesIO(data), read_only=True).properties
    except Exception:  # openpyxl lets through whatever its parsers raise
        return False
    is_ours = found.creator == "Rule Composer" and not found.lastModifiedBy
    return bool(is_ours and (found.modified - found.created).total_seconds() < 5)


def _is_results_workbook(path: Path) -> bool:
    from openpyxl import load_workbook

    with suppress(Exception), path.open("rb") as file:  # likewise
        book = load_workbook(file, read_only=True)
        (sheet,) = book.worksheets
        headings = next(sheet.iter_rows(values_only=True))
        is_edited = book.properties.lastModifiedBy or book.properties.revision  # Excel's and LibreOffice's marks
        return (headings[0], headings[-1]) == ("(input)", "(error)") and not is_edited
    return False
