"""The file formats of rules: a record for each, from which dialogs, menus, messages, reading and writing derive.

A format's code is in its own package, which is imported when a file needs it, and which does not import this module.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from engine.facts.tabular.dialect import Dialect
    from engine.formats.markup.tree import Element
    from engine.language.checking.rulesets import Checked
    from engine.model.documents import Document, TargetName
    from engine.model.errors import Diagnostic
    from engine.model.source import Source
    from engine.model.types import Schema


class BinaryReader(NamedTuple):
    """Reads the files that start with one of these bytes. It is given their data, name, schema and dialect."""

    signatures: tuple[bytes, ...]
    read: Callable[[bytes, str, Schema | None, Dialect], Document]


class XmlReader(NamedTuple):
    """Reads the XML files whose root has one of these local names."""

    roots: tuple[str, ...]
    read: Callable[[Source, Element], Document]


class TextReader(NamedTuple):
    """Reads the text that has this `start`, after any space. With none, it reads what no other reader claims."""

    read: Callable[[Source], Document]
    start: str = ""


class ExportTarget(NamedTuple):
    """Another engine that a ruleset can be meant for, so that the window warns of what it could not run."""

    name: TargetName  # as a ruleset's `target` line spells it
    errors: Callable[[Checked], Iterable[Diagnostic]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Format:
    """A file format. Its content says how a file is read, and its ending says how it is written."""

    name: str
    ending: str
    other_endings: tuple[str, ...] = ()  # that its files may have when they are opened
    shares_ending: bool = False  # files of other formats have it too, and a save leaves them in theirs

    title: str  # in file dialogs
    noun: str  # in sentences: "It is a BRL policy."
    export_label: str  # in the menu: "Export as BRL policy (.xml)…"
    nickname: str = ""  # where the ending alone does not tell the format

    reader: BinaryReader | XmlReader | TextReader | None
    write: Callable[[Document, Schema | None, bool], bytes]  # its last argument is true for a save, which keeps drafts
    target: ExportTarget | None = None

    is_editable: bool  # the window saves in it; any other is only exported
    keeps_original: bool  # a file holds more than its rules' text shows, so its bytes are kept beside that text
    holds_scenarios: bool  # or else they are saved in a file beside it
    holds_tables: bool  # and terms; or else both are written out as plain rules, and noted in the XML
    holds_vocabularies: bool
    holds_versions: bool

    def __repr__(self) -> str:
        return f"<Format {self.name}>"


def _read_ruleset(source: Source) -> Document:
    from engine.formats.ruleset.reading import read_ruleset_file

    return read_ruleset_file(source)


def _write_ruleset(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    from engine.formats.ruleset.writing import ruleset_file_bytes

    return ruleset_file_bytes(document)


RULESET = Format(
    name="ruleset",
    ending=".ruleset",
    title="Rule Composer text",
    noun="a .ruleset file",
    export_label=".ruleset",
    reader=TextReader(_read_ruleset),
    write=_write_ruleset,
    is_editable=True,
    keeps_original=False,
    holds_scenarios=True,
    holds_tables=True,
    holds_vocabularies=True,
    holds_versions=True,
)


def _read_wf(source: Source, root: Element) -> Document:
    from engine.formats.wf.reading import read_rules_file

    return read_rules_file(source, root)


def _write_wf(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    from engine.formats.wf.writing import rules_file_bytes

    return rules_file_bytes(document, schema, keep_drafts)


def _wf_errors(checked: Checked) -> Iterable[Diagnostic]:
    from engine.formats.wf.export_checks import ruleset_errors

    return ruleset_errors(checked)


WF = Format(
    name="rules",
    ending=".rules",
    other_endings=(".module",),
    title="Workflow Foundation rules",
    noun="a WF rules file",
    export_label=".rules",
    reader=XmlReader(("RuleDefinitions", "RuleSet"), _read_wf),
    write=_write_wf,
    target=ExportTarget("rules", _wf_errors),
    is_editable=True,
    keeps_original=True,
    holds_scenarios=False,
    holds_tables=False,
    holds_vocabularies=False,
    holds_versions=False,
)


def _read_brl(source: Source, root: Element) -> Document:
    from engine.formats.brl.reading import read_brl_file

    return read_brl_file(source, root)


def _write_brl(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    from engine.formats.brl.writing import brl_file_bytes

    return brl_file_bytes(document, schema, keep_drafts)


def _brl_errors(checked: Checked) -> Iterable[Diagnostic]:
    from engine.formats.brl.export_checks import ruleset_errors

    return ruleset_errors(checked)


BRL = Format(
    name="brl",
    ending=".xml",
    shares_ending=True,
    title="BizTalk or Logic Apps policy",
    noun="a BRL policy",
    export_label="BRL policy (.xml)",
    nickname="BRL",
    reader=XmlReader(("brl",), _read_brl),
    write=_write_brl,
    target=ExportTarget("brl", _brl_errors),
    is_editable=True,
    keeps_original=True,
    holds_scenarios=False,
    holds_tables=False,
    holds_vocabularies=True,
    holds_versions=True,
)


def _read_workbook(data: bytes, name: str, schema: Schema | None, dialect: Dialect) -> Document:
    from engine.formats.workbook.reading import read_workbook

    return read_workbook(data, name, schema, dialect)


def _write_workbook(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    from engine.formats.workbook.writing import workbook_bytes

    return workbook_bytes(document, schema)


WORKBOOK = Format(
    name="workbook",
    ending=".xlsx",
    other_endings=(".xlsm", ".xls", ".xlsb", ".ods", ".csv", ".tsv"),
    title="Excel workbook",
    noun="a workbook",
    export_label="Excel workbook",
    nickname="Excel",
    reader=BinaryReader((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), _read_workbook),  # the second is .xls
    write=_write_workbook,
    is_editable=False,
    keeps_original=False,
    holds_scenarios=True,  # in a sheet of `.ruleset` text
    holds_tables=True,
    holds_vocabularies=True,
    holds_versions=True,
)


def _read_dmn(source: Source, root: Element) -> Document:
    from engine.formats.dmn.reading import read_dmn_file

    return read_dmn_file(source, root)


def _write_dmn(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    from engine.formats.dmn.writing import dmn_file_bytes

    return dmn_file_bytes(document, schema, keep_drafts=keep_drafts)


DMN = Format(
    name="dmn",
    ending=".dmn",
    title="DMN model",
    noun="a DMN model",
    export_label="DMN model",
    reader=XmlReader(("definitions",), _read_dmn),
    write=_write_dmn,
    is_editable=False,
    keeps_original=False,
    holds_scenarios=False,
    holds_tables=True,
    holds_vocabularies=False,
    holds_versions=False,
)


def _write_rule_book(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    from engine.formats.plain_language.book import book_html

    return book_html(document.rulesets).encode("utf-8", "backslashreplace")


RULE_BOOK = Format(
    name="book",
    ending=".html",
    title="Web page",
    noun="a rule book",
    export_label="web page",
    nickname="rule book",
    reader=None,
    write=_write_rule_book,
    is_editable=False,
    keeps_original=False,
    holds_scenarios=False,
    holds_tables=True,
    holds_vocabularies=True,
    holds_versions=True,
)

FORMATS = (RULESET, WF, BRL, WORKBOOK, DMN, RULE_BOOK)
READABLE = tuple(each for each in FORMATS if each.reader)
EDITABLE = tuple(each for each in FORMATS if each.is_editable)
EXPORT_ORDER = tuple(sorted(READABLE, key=lambda each: each.target is None))  # in menus, other engines' come first
TARGETS: dict[str, Format] = {each.target.name: each for each in FORMATS if each.target}


def format_by_ending(ending: str) -> Format | None:
    """The format that an ending such as ".rules" stands for, in either case."""
    return next((each for each in FORMATS if each.ending == ending.lower()), None)


def format_by_path(path: str | os.PathLike[str]) -> Format | None:
    return format_by_ending(PurePath(path).suffix)


def format_by_signature(data: bytes) -> Format | None:
    """The binary format that the data starts as, if any."""
    binary = ((each, each.reader.signatures) for each in FORMATS if isinstance(each.reader, BinaryReader))
    return next((each for each, signatures in binary if data.startswith(signatures)), None)


def is_csv(name: str) -> bool:
    """Whether a file is read as a workbook of one sheet. No content tells CSV from other text."""
    return PurePath(name).suffix.lower() in (".csv", ".tsv")


def format_of(document: Document) -> Format:
    """The format a document was read from. A new one counts as `.ruleset` text, as does a workbook's or DMN's."""
    return (document.origin and format_by_ending(document.origin.ending)) or RULESET


def format_read(data: bytes, document: Document) -> Format:
    """The format of the data that a document was read from."""
    if is_csv(document.file):
        return WORKBOOK
    is_xml = data[:4096].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    return format_by_signature(data) or (DMN if is_xml and document.origin is None else format_of(document))


def format_for(document: Document, ending: str) -> Format | None:
    """The format in which a document is saved under an ending. One that tells no format leaves it in its own."""
    named, origin = format_by_ending(ending), document.origin
    is_own_ending = origin is not None and ending.lower() == PurePath(origin.source.name).suffix.lower()
    return format_of(document) if is_own_ending and (named is None or named.shares_ending) else named


def file_patterns(formats: Iterable[Format], *, other_endings: bool = False) -> str:
    """`*.ruleset *.rules`, for the filter of a file dialog."""
    return " ".join(f"*{one}" for each in formats for one in (each.ending, *each.other_endings * other_endings))
