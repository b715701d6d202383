"""Whether a file may be replaced unasked: not if it is of another kind, or holds work that the new one lacks."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal

from engine.facts.whole_files import file_bytes
from engine.formats.atomic import write_atomically
from engine.formats.files import is_workbook, read_bytes
from engine.formats.saving import ruleset_text
from engine.formats.seals import is_seal_intact
from engine.model.diagnostics import Place
from engine.model.documents import Document
from engine.model.errors import FileError, RuleError
from engine.model.types import Schema
from engine.model.words import first_lines
from engine.repository.locations import data_folder

Output = Literal["results", "trace", "test results", "log", "rule book"]

# How each kind of file starts.
_STARTS: dict[Output, str] = {
    "results": r'\{"(facts|error|conditions?)": |"?\(input\)"?[,;\t].*\(error\)"?\r?$',
    "trace": r'\{"trace": \d',
    "test results": r"(<\?xml[^>]*>\s*)?<testsuites?\b",
    "log": r'\{.*"category": "WorkflowRuntime"',
    "rule book": r"\s*<!DOCTYPE html>[\s\S]{0,200}default-src 'none'; style-src 'unsafe-inline'",
}
_NOUNS = {"results": "results as a run wrote them", "trace": "a trace", "log": "the log of a flow"}
_START_BYTES = 1 << 20
_ADVICE = "Name another file, or give --force to replace it."
_FORMATS = {".ruleset": "a .ruleset file", ".rules": "a WF rules file", ".xml": "a BRL policy"}


def check_results(path: Path, kind: Output) -> None:
    """Raises FileError unless there is nothing at `path`, or an earlier file of that kind."""
    if _has_content(path) and not _is_of_kind(path, kind):
        raise FileError(f"This file holds something other than {_NOUNS.get(kind, kind)}. {_ADVICE}", Place(str(path)))
    if kind == "results" and _has_content(path) and (note := _read_note(path)) and note[0] != _file_digest(path):
        raise FileError(f"These results have been changed since a run wrote them. {_ADVICE}", Place(str(path)))


def note_results(path: Path) -> None:
    """Remembers the results that a run has just written, so that the next one notices edits in them."""
    with suppress(OSError):
        if _has_content(path):
            _write_note(path, _file_digest(path))


def write_result_document(path: Path, data: bytes, *, force: bool) -> None:
    """The XML that a run leaves looks like any input, so only our note tells that it is an earlier result."""
    if not force and _has_content(path) and (held := file_bytes(path)) != data and not _is_untouched_export(path, held):
        raise FileError(f"This file is not known to be an earlier result. {_ADVICE}", Place(str(path)))
    write_atomically(path, data, is_result=True)
    note_export(path, data)


def write_export(
    path: Path,
    data: bytes,
    source: str = "",
    schema: Schema | None = None,
    copies: Iterable[bytes] = (),
    *,
    force: bool = False,
) -> None:
    """Raises FileError, unless forced, if `work_at` finds any."""
    if not force and (work := work_at(path, data, source, schema, copies)):
        lines = first_lines([f"  {each}" for each in work])
        raise FileError(f"Replacing this file would lose work:\n{lines}\n{_ADVICE}", Place(str(path)))
    write_atomically(path, data)
    note_export(path, data, source)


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
    if held == data or (is_untouched := _is_untouched_export(path, held)):
        return []
    if path.suffix.lower() == ".html":
        return [] if _is_of_kind(path, "rule book") else ["It is not a rule book, but another page."]
    is_intact = is_seal_intact(held)
    may_be_unsealed = is_intact is None and is_untouched is None
    if is_workbook(held) and not (is_intact or (may_be_unsealed and _is_unsealed_workbook(held))):
        return ["It is someone's workbook, or has been edited since it was exported."]
    try:
        old, new = (read_bytes(each, str(path), schema) for each in (held, data))
    except RuleError:
        return ["It is another kind of file, or is damaged."]
    if is_workbook(held) and is_workbook(data):
        return []
    if _format(old) != _format(new):
        return [f"It is {_format(old)}, and would become {_format(new)}.", *losses(old, new)]
    if is_intact and {each.name for each in old.rulesets} & {each.name for each in new.rulesets}:
        return []
    if not (lost := losses(old, new)):
        return []
    is_old_export = may_be_unsealed and _is_unsealed_export(old)
    if is_old_export and _is_outdated(path, source) and _item_names(old) <= _item_names(new):
        return []
    spelled = _plain if is_old_export else lambda document: document
    others = chain([new], (read_bytes(each, str(path), schema) for each in copies))
    return lost if all(losses(spelled(old), spelled(each)) for each in others) else []


def note_export(path: Path, data: bytes | None, source: str = "") -> None:
    """Remembers what was written, as an export must not differ from what it stands for. None marks someone's work."""
    _write_note(path, _digest(data) if data else None, source)


def _write_note(path: Path, digest: str | None, source: str = "") -> None:
    with suppress(OSError, FileError):  # without the note, the next export only has to compare
        (note := _note_of(path)).parent.mkdir(parents=True, exist_ok=True)
        place = os.path.realpath(source) if source and Path(source).is_file() else ""
        write_atomically(note, json.dumps([digest, place]).encode())


def _read_note(path: Path) -> tuple[str | None, str] | None:
    """The digest of what was last written there, and its source."""
    try:
        digest, source = json.loads(_note_of(path).read_bytes())
    except (OSError, ValueError, TypeError):
        return None
    return digest, source


def _is_untouched_export(path: Path, held: bytes) -> bool | None:
    """None if there is no note. An export whose source is gone, or is itself, may be the only copy."""
    if (note := _read_note(path)) is None:
        return None
    digest, source = note
    return digest == _digest(held) and (not source or (Path(source).exists() and not path.samefile(source)))


def _is_unsealed_export(document: Document) -> bool:
    """Earlier releases wrote no seals. Their exports have our declarations, and no note that only a save writes."""
    text = document.origin.source.text
    return set(re.findall(r"<!--rule-composer (?!rule )(\w+)", text)) == {"declarations"} and '"in full"' not in text


def _is_outdated(export: Path, source: str) -> bool:
    is_source = Path(source).suffix.lower() in (".ruleset", ".xlsx") and Path(source).is_file()
    return is_source and export.stat().st_mtime <= Path(source).stat().st_mtime


def _item_names(document: Document) -> set[tuple[str, str]]:
    rules = {(each.name, one.name) for each in document.rulesets for one in each.rules}
    return rules | {(each.name, one.name) for each in document.rulesets for one in each.conditions}


def _plain(document: Document) -> Document:
    """Without what reading spells out where an export's notes do not tell how it was typed."""
    return read_bytes(re.sub(r"(?m)^ +arithmetic wf$|(?<=\d)m\b", "", ruleset_text(document)).encode(), "")


def _is_unsealed_workbook(workbook: bytes) -> bool:
    """Whether it is as an earlier release wrote it. Whatever program saves a workbook also sets its time of change."""
    from io import BytesIO

    from openpyxl import load_workbook

    try:
        found = load_workbook(BytesIO(workbook), read_only=True).properties
    except Exception:  # openpyxl lets through whatever its parsers raise
        return False
    is_ours = found.creator == "Rule Composer" and not found.lastModifiedBy
    return bool(is_ours and (found.modified - found.created).total_seconds() < 5)


def _is_of_kind(path: Path, kind: Output) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
    except OSError as error:
        raise FileError(f"The file cannot be replaced. {error.strerror}.", Place(str(path))) from None
    if is_workbook(start):
        return kind == "results" and _is_results_workbook(path)
    return bool(re.match(_STARTS[kind], start.decode("utf-8-sig", "replace"), re.MULTILINE))


def _is_results_workbook(path: Path) -> bool:
    from openpyxl import load_workbook

    with suppress(Exception), path.open("rb") as file:  # likewise
        book = load_workbook(file, read_only=True)
        (sheet,) = book.worksheets
        headings = next(sheet.iter_rows(values_only=True))
        is_edited = book.properties.lastModifiedBy or book.properties.revision  # Excel's and LibreOffice's marks
        return (headings[0], headings[-1]) == ("(input)", "(error)") and not is_edited
    return False


def _format(document: Document) -> str:
    return _FORMATS.get(document.origin and document.origin.ending, "a workbook")


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _file_digest(path: Path) -> str:
    """Results may be larger than memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _note_of(path: Path) -> Path:
    return data_folder() / "exports" / f"{_digest(os.fsencode(os.path.realpath(path)))}.json"
