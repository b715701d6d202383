"""Refuses to replace a file unasked if it is of another kind, or holds work that the new one lacks."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from engine.facts.input_files import file_bytes
from engine.formats.atomic import write_atomically
from engine.formats.files import read_bytes
from engine.formats.registry import RULE_BOOK, WORKBOOK, format_by_path, format_by_signature, format_read
from engine.formats.saving import ruleset_text
from engine.model.documents import Document
from engine.model.errors import FileError, Place, RuleError
from engine.model.types import Schema
from engine.model.words import first_lines
from engine.overwriting.provenance import (
    OutputKind,
    Provenance,
    are_results_edited,
    has_content,
    is_of_kind,
    note_export,
    provenance_of,
)

_NOUNS = {"results": "results as a run wrote them", "trace": "a trace", "log": "the log of a flow"}
_ADVICE = "Name another file, or give --force to replace it."


def check_results(path: Path, kind: OutputKind) -> None:
    """Raises FileError unless there is nothing at `path`, or an earlier file of that kind."""
    if not has_content(path):
        return
    if not is_of_kind(path, kind):
        raise FileError(f"This file holds something other than {_NOUNS.get(kind, kind)}. {_ADVICE}", Place(str(path)))
    if kind == "results" and are_results_edited(path):
        raise FileError(f"These results have been changed since a run wrote them. {_ADVICE}", Place(str(path)))


def write_result_document(path: Path, data: bytes, *, force: bool) -> None:
    """Writes the XML that a run leaves. It looks like any input, so only our note tells an earlier result."""
    differs = not force and has_content(path) and (held := file_bytes(path)) != data
    if differs and provenance_of(path, held) is not Provenance.NOTED:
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
    """Writes an export. Raises FileError, unless forced, if `work_at` finds that it would lose any."""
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

    if not has_content(path):
        return []
    try:
        held = file_bytes(path)
    except FileError as error:
        return [f"What it holds is not known. {error.message}"]
    if held == data or (provenance := provenance_of(path, held)) is Provenance.NOTED:
        return []
    if format_by_path(path) is RULE_BOOK:
        return [] if is_of_kind(path, "rule book") else ["It is not a rule book, but another page."]
    is_workbook = format_by_signature(held) is WORKBOOK
    if is_workbook and provenance is Provenance.UNKNOWN:
        return ["It is someone's workbook, or has been edited since it was exported."]
    try:
        old, new = (read_bytes(each, str(path), schema) for each in (held, data))
    except RuleError:
        return ["It is another kind of file, or is damaged."]
    old_format, new_format = format_read(held, old), format_read(data, new)
    if old_format is not new_format:
        return [f"It is {old_format.noun}, and would become {new_format.noun}.", *losses(old, new)]
    shares_a_name = {each.name for each in old.rulesets} & {each.name for each in new.rulesets}
    if is_workbook or (provenance is Provenance.SEALED and shares_a_name) or not (lost := losses(old, new)):
        return []
    is_unsealed = provenance is Provenance.UNSEALED
    if is_unsealed and _is_outdated(path, source) and _item_names(old) <= _item_names(new):
        return []
    spelled = _plain if is_unsealed else lambda document: document
    others = chain([new], (read_bytes(each, str(path), schema) for each in copies))
    return lost if all(losses(spelled(old), spelled(each)) for each in others) else []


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
