"""Keeps an export or a run from overwriting a file that is of another kind, or holds work that the new one lacks.

What we write is noted in the user's data folder. An export also carries a seal, which holds on any machine.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from engine.facts.input_files import file_bytes
from engine.formats.atomic import write_atomically
from engine.formats.files import read_bytes
from engine.formats.registry import RULE_BOOK, WORKBOOK, format_by_path, format_by_signature, format_read
from engine.formats.saving import is_seal_intact, ruleset_text
from engine.model.documents import Document
from engine.model.errors import FileError, Place, RuleError
from engine.model.source import decode
from engine.model.types import Schema
from engine.model.words import first_lines
from engine.repository.locations import data_folder

OutputKind = Literal["results", "trace", "test results", "log", "rule book"]

# How each kind of file starts.
_STARTS: dict[OutputKind, str] = {
    "results": r'\{"(facts|error|conditions?)": |(.*[,;\t]|(?:"[^"]*"[,\t])+)?"?\(input\)"?[,;\t].*\(error\)"?\r?$',
    "trace": r'\{"trace": \d',
    "test results": r"(<\?xml[^>]*>\s*)?<testsuites?\b",
    "log": r'\{.*"category": "WorkflowRuntime"',
    "rule book": r"\s*<!DOCTYPE html>[\s\S]{0,200}default-src 'none'; style-src 'unsafe-inline'",
}
_START_BYTES = 1 << 20

_NOUNS = {"results": "results as a run wrote them", "trace": "a trace", "log": "the log of a flow"}
_ADVICE = "Name another file, or give --force to replace it."


class _Provenance(Enum):
    """What shows that a file is an export, from the best evidence to none."""

    NOTED = auto()  # it is as this user last wrote it, and its source still exists
    SEALED = auto()  # its seal is intact
    UNSEALED = auto()  # it has no note and no seal, and looks like an export of a release that wrote neither
    UNKNOWN = auto()  # it may be someone's work


class _Note(NamedTuple):
    digest: str | None  # of what was last written; None for someone's work
    source: str  # the file that it was exported from, if any


def check_results(path: Path, kind: OutputKind) -> None:
    """Raises FileError unless there is nothing at `path`, or an earlier file of that kind."""
    if not _has_content(path):
        return
    if not _is_of_kind(path, kind):
        raise FileError(f"This file holds something other than {_NOUNS.get(kind, kind)}. {_ADVICE}", Place(str(path)))
    if kind == "results" and (note := _read_note(path)) and note.digest != _file_digest(path):
        raise FileError(f"These results have been changed since a run wrote them. {_ADVICE}", Place(str(path)))


def write_result_document(path: Path, data: bytes, *, force: bool) -> None:
    """Writes the XML that a run leaves. It looks like any input, so only our note tells an earlier result."""
    differs = not force and _has_content(path) and (held := file_bytes(path)) != data
    if differs and _provenance_of(path, held) is not _Provenance.NOTED:
        raise FileError(f"This file is not known to be an earlier result. {_ADVICE}", Place(str(path)))
    write_atomically(path, data, is_result=True)
    note_export(path, data)


def work_under_scenarios(path: Path) -> list[str]:
    """What is lost if a workbook of scenarios replaces the file. An earlier one that is unedited holds no work."""
    from engine.scenarios.tabular.exporting import SHEET

    if not _has_content(path):
        return []
    try:
        held = file_bytes(path)
    except FileError as error:
        return [f"What it holds is not known. {error.message}"]
    if format_by_signature(held) is not WORKBOOK:
        return ["It is another kind of file, or is damaged."]
    if not is_seal_intact(held):
        return ["It is someone's workbook, or has been edited since it was exported."]
    return [] if _sheet_titles(held) == [SHEET] else ["It is a workbook of rules."]


def _sheet_titles(workbook: bytes) -> list[str]:
    from openpyxl import load_workbook

    with suppress(Exception):  # openpyxl lets through whatever its parsers raise
        return load_workbook(BytesIO(workbook), read_only=True).sheetnames
    return []


def write_export(
    path: Path,
    data: bytes,
    source: str = "",
    schema: Schema | None = None,
    copies: Iterable[bytes] = (),
    *,
    force: bool = False,
) -> None:
    """Writes an export. Raises FileError, unless forced, if `work_at` finds that it would lose any."""
    if not force and (work := work_at(path, data, source, schema, copies)):
        lines = first_lines([f"  {each}" for each in work])
        raise FileError(f"Replacing this file would lose work:\n{lines}\n{_ADVICE}", Place(str(path)))
    write_atomically(path, data)
    note_export(path, data, source)


def note_export(path: Path, data: bytes | None, source: str = "") -> None:
    """Remembers what was written, so that the next export knows it for ours. None marks someone's work."""
    _write_note(path, _digest(data) if data else None, source)


def exported_from(path: Path) -> Path | None:
    """The file from which this user last exported to that path, if any."""
    note = _read_note(path)
    return Path(note.source) if note and note.digest and note.source else None


def note_results(path: Path) -> None:
    """Remembers the results that a run has just written, so that the next one notices edits in them."""
    with suppress(OSError):
        if _has_content(path):
            _write_note(path, _file_digest(path))


def work_at(
    path: Path, data: bytes, source: str = "", schema: Schema | None = None, copies: Iterable[bytes] = ()
) -> list[str]:
    """What is lost if rules, as `data`, replace the file: a line for each thing.

    `source` is the file that they come from, if any. `copies` are other saves of them, which are safe elsewhere.
    """
    from engine.analysis.losses import losses

    if not _has_content(path):
        return []
    try:
        held = file_bytes(path)
    except FileError as error:
        return [f"What it holds is not known. {error.message}"]
    if _is_report(held) and not _is_report(data):
        return ["It is a release report."]
    if held == data or (provenance := _provenance_of(path, held)) is _Provenance.NOTED:
        return []
    if format_by_path(path) is RULE_BOOK:
        return [] if _is_of_kind(path, "rule book") else ["It is not a rule book, but another page."]
    if path.suffix.lower() in (".pdf", ".cs"):  # which cannot be read back
        return ["It is someone's own file, or an export that was edited or was made on another machine."]
    is_workbook = format_by_signature(held) is WORKBOOK
    if is_workbook and provenance is _Provenance.UNKNOWN:
        return ["It is someone's workbook, or has been edited since it was exported."]
    try:
        old, new = (read_bytes(each, str(path), schema) for each in (held, data))
    except RuleError:
        return ["It is another kind of file, or is damaged."]
    old_format, new_format = format_read(held, old), format_read(data, new)
    if old_format is not new_format:
        return [f"It is {old_format.noun}, and would become {new_format.noun}.", *losses(old, new)]
    shares_a_name = {each.name for each in old.rulesets} & {each.name for each in new.rulesets}
    if is_workbook or (provenance is _Provenance.SEALED and shares_a_name) or not (lost := losses(old, new)):
        return []
    is_unsealed = provenance is _Provenance.UNSEALED
    if is_unsealed and _is_outdated(path, source) and _item_names(old) <= _item_names(new):
        return []
    spelled = _plain if is_unsealed else lambda document: document
    others = chain([new], (read_bytes(each, str(path), schema) for each in copies))
    return lost if all(losses(spelled(old), spelled(each)) for each in others) else []


def _is_report(data: bytes) -> bool:
    """Whether a page or a PDF has the title of a release report."""
    title = ": release report"
    return (title.encode("utf-16-be") if data.startswith(b"%PDF") else f"{title}</title>".encode()) in data


def _is_outdated(export: Path, source: str) -> bool:
    """Whether an export is no newer than its source, which is in a format of our own."""
    format_ = format_by_path(source)
    is_source = format_ is not None and format_.target is None and Path(source).is_file()
    return is_source and export.stat().st_mtime <= Path(source).stat().st_mtime


def _item_names(document: Document) -> set[tuple[str, str]]:
    rules = {(each.name, one.name) for each in document.rulesets for one in each.rules}
    return rules | {(each.name, one.name) for each in document.rulesets for one in each.conditions}


def _plain(document: Document) -> Document:
    """The document without what reading spells out where an export's notes do not tell how it was typed."""
    return read_bytes(re.sub(r"(?m)^ +arithmetic wf$|(?<=\d)m\b", "", ruleset_text(document)).encode(), "")


def _provenance_of(path: Path, held: bytes) -> _Provenance:
    """The best evidence for a file that holds this. A note does not count if its source is gone, or is the file."""
    note = _read_note(path)
    is_as_written = note is not None and note.digest == _digest(held)
    if note and is_as_written and (not note.source or (Path(note.source).exists() and not path.samefile(note.source))):
        return _Provenance.NOTED
    if is_intact := is_seal_intact(held):
        return _Provenance.SEALED
    looks_exported = _is_unsealed_workbook if format_by_signature(held) is WORKBOOK else _is_unsealed_xml
    return _Provenance.UNSEALED if is_intact is None and note is None and looks_exported(held) else _Provenance.UNKNOWN


def _is_of_kind(path: Path, kind: OutputKind) -> bool:
    """Whether a file starts as our output of that kind does."""
    try:
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
    except OSError as error:
        raise FileError(f"The file cannot be replaced. {error.strerror}.", Place(str(path))) from None
    if format_by_signature(start) is WORKBOOK:
        return kind == "results" and _is_results_workbook(path)
    return bool(re.match(_STARTS[kind], start.decode("utf-8-sig", "replace"), re.MULTILINE))


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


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
    from engine.formats.markup.notes import split_last_note

    try:
        text, _ = split_last_note(decode(data, "").text)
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
        return "(input)" in headings and headings[-1] == "(error)" and not is_edited
    return False
