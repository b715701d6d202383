"""Saves or exports a document, in the format that the ending of the file's name tells.

An export gets a seal: a digest by which it shows, on any machine, that nobody has changed it since.
"""

from __future__ import annotations

import os
import re
import zlib
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import PurePath

from engine.facts.input_files import check_size
from engine.formats.atomic import write_atomically
from engine.formats.files import read_bytes
from engine.formats.registry import (
    BRL,
    DMN,
    FORMATS,
    RULE_BOOK,
    RULESET,
    WORKBOOK,
    Format,
    format_by_path,
    format_for,
    format_of,
)
from engine.model.documents import Details, Document, RuleSet, Vocabulary
from engine.model.errors import FileError, Place
from engine.model.source import with_plain_newlines
from engine.model.types import Schema
from engine.model.words import one_of

SCENARIO_DETAIL = "scenario "  # starts the name of a ruleset's detail that goes wherever its scenarios go

_SEAL = b"<!--rule-composer export %08x-->\n"
_SEAL_PATTERN = re.compile(rb"<!--rule-composer export ([0-9a-f]{8})-->")


def write_document(
    document: Document, path: str | os.PathLike[str], *, schema: Schema | None = None, keep_drafts: bool = False
) -> None:
    """Writes a file. A rule that its format cannot say raises CheckError, as does a faulty one unless `keep_drafts`."""
    write_atomically(path, bytes_for(document, path, schema=schema, keep_drafts=keep_drafts))


def bytes_for(
    document: Document, path: str | os.PathLike[str], *, schema: Schema | None = None, keep_drafts: bool = False
) -> bytes:
    """What `write_document` writes."""
    try:
        is_source = document.file and os.path.realpath(path) == os.path.realpath(document.file)
        if is_source and format_by_path(path) is WORKBOOK:
            raise FileError("This is the source, which would lose its formulas, notes and layout. Name another file.")
        return document_bytes(document, PurePath(path).suffix, schema=schema, keep_drafts=keep_drafts)
    except FileError as error:
        raise FileError(error.message, Place(os.fspath(path))) from None


def document_bytes(
    document: Document, ending: str, *, schema: Schema | None = None, keep_drafts: bool = False
) -> bytes:
    """The document in the format that `format_for` gives for an ending, such as ".rules"."""
    format_ = format_for(document, ending)
    if format_ is None:
        endings = [f"{each.ending} ({each.nickname})" if each.nickname else each.ending for each in FORMATS]
        raise FileError(f"The name does not tell the format. End it with {one_of(endings)}.")
    if format_ is not RULESET:
        from engine.formats.vocabularies import linked

        document = linked(document, to_read=format_ is RULE_BOOK)
    if format_.holds_tables:
        data = format_.write(document, schema, keep_drafts)
        return sealed_workbook(data) if format_ is WORKBOOK else data
    data = _expanded_bytes(without_scenarios(document), format_, schema, keep_drafts)
    if keep_drafts:
        check_size(len(data), document.file, f"It could not be opened again. Save it as {RULESET.noun}.")
    # A save is someone's work, and a file that stays in its format keeps its bytes.
    return data if keep_drafts or format_of(document) is format_ else _sealed_xml(data)


def export_notice(format_: Format | None, document: Document, data: bytes) -> str:
    """What whoever exported the document as `data` must know of that file, if anything."""
    if format_ is BRL:
        from engine.formats.brl.versions import inferred_notice

        return inferred_notice(data, document)
    if format_ is DMN:
        from engine.formats.dmn.writing import miss_notice, vocabulary_notice

        return f"{miss_notice(document)} {vocabulary_notice(document)}".strip()
    if format_ is WORKBOOK:
        from engine.formats.workbook.writing import list_notice

        return list_notice(document)
    return ""


def _expanded_bytes(document: Document, format_: Format, schema: Schema | None, keep_drafts: bool) -> bytes:
    """The bytes in a format that lacks terms and tables, which are written out as plain rules."""

    def write(plain: Document) -> bytes:
        return format_.write(plain, schema, keep_drafts)

    if not any(map(has_terms_or_tables, document.rulesets)) and not any(map(_has_terms, document.vocabularies)):
        return write(document)
    from engine.formats.expansion.documents import exported, saved

    if keep_drafts:
        return saved(document, schema, write, partial(read_bytes, name=document.file))
    return write(exported(document, schema))


def ruleset_text(document: Document) -> str:
    """The document as `.ruleset` text to show, with plain line ends."""
    from engine.formats.ruleset.writing import document_text

    return with_plain_newlines(document_text(document))


def without_scenarios(document: Document) -> Document:
    return replace(document, rulesets=tuple(with_scenarios_of(each, RuleSet("")) for each in document.rulesets))


def scenario_details(ruleset: RuleSet) -> Details:
    return tuple(each for each in ruleset.details if each[0].startswith(SCENARIO_DETAIL))


def with_scenarios_of(ruleset: RuleSet, other: RuleSet) -> RuleSet:
    """The ruleset with the scenarios of another, and with the details that say how those are imported."""
    if ruleset.scenarios is other.scenarios and scenario_details(ruleset) == scenario_details(other):
        return ruleset
    own = (each for each in ruleset.details if not each[0].startswith(SCENARIO_DETAIL))
    return replace(ruleset, scenarios=other.scenarios, details=(*own, *scenario_details(other)))


def has_terms_or_tables(ruleset: RuleSet) -> bool:
    is_written_out = any(each.table or each.is_formula or each.effective for each in ruleset.rules)
    return _has_terms(ruleset) or bool(ruleset.uses or ruleset.shared) or is_written_out


def _has_terms(holder: RuleSet | Vocabulary) -> bool:
    return bool(holder.terms or holder.value_sets)


def _sealed_xml(data: bytes) -> bytes:
    """UTF-8 XML with a seal as its last comment. A file that needs no comment of ours stays as Microsoft writes it."""
    if b"<!--rule-composer " not in data:
        return data
    return data + (_SEAL % _text_digest(data)).replace(b"\n", b"\r\n" if b"\r\n" in data else b"\n")


def sealed_workbook(data: bytes) -> bytes:
    """A workbook with a seal as the comment of its zip file, which any program that saves it drops."""
    from zipfile import ZipFile

    with ZipFile(buffer := BytesIO(data), "a") as archive:
        archive.comment = _SEAL % (_parts_digest(data) or 0)
    return buffer.getvalue()


def is_seal_intact(data: bytes) -> bool | None:
    """Whether a file is as it was sealed. None if there is no seal."""
    if (seal := _SEAL_PATTERN.search(data)) is None:
        return None
    if data.startswith(b"PK"):
        return int(seal[1], 16) == _parts_digest(data)
    return int(seal[1], 16) == _text_digest(data[: seal.start()] + data[seal.end() :])


def _text_digest(data: bytes) -> int:
    """A digest that ignores line ends, which version control changes."""
    return zlib.crc32(data.replace(b"\r\n", b"\n").rstrip())


def _parts_digest(workbook: bytes) -> int | None:
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(BytesIO(workbook)) as archive:
            return zlib.crc32(ascii([(each.filename, each.CRC) for each in archive.infolist()]).encode())
    except BadZipFile:
        return None
