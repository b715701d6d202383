"""Opening and saving documents, in whichever format."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import PurePath

from engine.facts.dialect import UNSTATED, Dialect
from engine.facts.whole_files import check_size, file_bytes
from engine.formats.atomic import write_atomically
from engine.formats.seals import sealed_workbook, sealed_xml
from engine.formats.source import Source, decode
from engine.model.diagnostics import Place
from engine.model.documents import Document, RuleSet, Vocabulary
from engine.model.errors import FileError
from engine.model.types import Schema

WORKBOOK = ".xlsx"


def read_document(path: str | os.PathLike[str], schema: Schema | None = None, dialect: Dialect = UNSTATED) -> Document:
    """Only a workbook has use for the schema, whose types say what its cells mean."""
    return read_bytes(file_bytes(path), os.fspath(path), schema, dialect)


def read_bytes(data: bytes, name: str, schema: Schema | None = None, dialect: Dialect = UNSTATED) -> Document:
    """XML is read as BRL or as a `.rules` file, by its root, and other text as a `.ruleset` file, whatever the name."""
    if is_workbook(data):
        from engine.formats.workbook.reading import read_workbook

        return read_workbook(data, name, schema, dialect)
    source = decode(data, name)
    first = re.search(r"\S", source.text)
    if first is None:
        raise FileError("The file is empty.", Place(name))
    if first[0] == "<":
        return _read_noted_xml(source)
    if _ending(name) == ".rules" and not re.search(r"^ruleset\b", source.text, re.MULTILINE):
        raise FileError("This is not a .rules file, which is XML and starts with <.", Place(name, 1, 1))
    from engine.formats.ruleset.reading import read_ruleset_file

    return read_ruleset_file(source)


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))  # the second is .xls, or has a password


def _read_noted_xml(source: Source) -> Document:
    from engine.formats.markup.notes import AS_TYPED, split_last_note

    xml, note = split_last_note(source.text, AS_TYPED)
    document = _read_xml(replace(source, text=xml))
    if note is None:
        return document
    from engine.formats.expansion.documents import restored

    return restored(document, note, xml.count("\n") + 2)


def _read_xml(source: Source) -> Document:
    from engine.formats.markup.tree import NotUnderstood, parse_xml

    try:
        root = parse_xml(source.text)
        if root.name == "brl":
            from engine.formats.brl.reading import read_brl_file

            return read_brl_file(source, root)
        from engine.formats.wf.reading import read_rules_file

        return read_rules_file(source, root)
    except FileError as error:
        raise FileError(error.message, replace(error.place, file=source.name)) from None
    except NotUnderstood as fault:
        raise FileError(str(fault), Place(source.name)) from None


def write_document(
    document: Document, path: str | os.PathLike[str], *, schema: Schema | None = None, keep_drafts: bool = False
) -> None:
    """A rule that the format cannot say raises CheckError. So does one with an error, unless `keep_drafts`."""
    write_atomically(path, bytes_for(document, path, schema=schema, keep_drafts=keep_drafts))


def bytes_for(
    document: Document, path: str | os.PathLike[str], *, schema: Schema | None = None, keep_drafts: bool = False
) -> bytes:
    """What `write_document` writes."""
    try:
        if _ending(path) == WORKBOOK and document.file and os.path.realpath(path) == os.path.realpath(document.file):
            raise FileError("This is the source, which would lose its formulas, notes and layout. Name another file.")
        return document_bytes(document, _ending(path), schema=schema, keep_drafts=keep_drafts)
    except FileError as error:
        raise FileError(error.message, Place(os.fspath(path))) from None


def ending_for(document: Document, ending: str) -> str:
    """`ending`, such as ".rules", names the format. Any other that the document was read with means its own format."""
    origin, ending = document.origin, ending.lower()
    if ending not in (".rules", ".ruleset", ".html", WORKBOOK) and origin and ending == _ending(origin.source.name):
        return str(origin.ending)
    return ending


def document_bytes(
    document: Document, ending: str, *, schema: Schema | None = None, keep_drafts: bool = False
) -> bytes:
    """In the format that `ending_for` gives."""
    origin, ending = document.origin, ending_for(document, ending)
    if ending == ".ruleset":
        from engine.formats.ruleset.writing import document_text

        source = origin.source if origin and origin.ending == ending else Source()
        return source.encode(document_text(document), "backslashreplace")
    from engine.formats.vocabularies import linked  # it imports this module

    document = linked(document, to_read=ending == ".html")
    if ending in (".rules", ".xml"):
        data = _xml_bytes(without_scenarios(document), ending, schema, keep_drafts)
        if keep_drafts:
            check_size(len(data), document.file, "It could not be opened again. Save it as a .ruleset file.")
        # A save is someone's work, and a file that stays in its format keeps its bytes.
        return data if keep_drafts or (origin and origin.ending == ending) else sealed_xml(data)
    if ending == WORKBOOK:
        from engine.formats.workbook.writing import workbook_bytes

        return sealed_workbook(workbook_bytes(document, schema))
    if ending == ".html":
        from engine.formats.plain.book import book_html

        return book_html(document.rulesets).encode("utf-8", "backslashreplace")
    advice = "End it with .ruleset, .rules, .xml (BRL), .xlsx (Excel) or .html (rule book)."
    raise FileError(f"The name does not tell the format. {advice}")


def _xml_bytes(document: Document, ending: str, schema: Schema | None, keep_drafts: bool) -> bytes:
    def write(plain: Document) -> bytes:
        if ending == ".rules":
            from engine.formats.wf.writing import rules_file_bytes

            return rules_file_bytes(plain, schema, keep_drafts)
        from engine.formats.brl.writing import brl_file_bytes

        return brl_file_bytes(plain, schema, keep_drafts)

    if not any(map(has_terms_or_tables, document.rulesets)) and not any(map(_has_terms, document.vocabularies)):
        return write(document)
    from engine.formats.expansion.documents import exported, saved

    if keep_drafts:
        return saved(document, schema, write, lambda data: read_bytes(data, document.file))
    return write(exported(document, schema))


def without_scenarios(document: Document) -> Document:
    rulesets = (replace(each, scenarios=()) if each.scenarios else each for each in document.rulesets)
    return replace(document, rulesets=tuple(rulesets))


def has_terms_or_tables(ruleset: RuleSet) -> bool:
    return _has_terms(ruleset) or bool(ruleset.uses or ruleset.shared) or any(each.table for each in ruleset.rules)


def _has_terms(holder: RuleSet | Vocabulary) -> bool:
    return bool(holder.terms or holder.value_sets)


def ruleset_text(document: Document) -> str:
    from engine.formats.ruleset.writing import document_text

    return re.sub(r"\r\n?", "\n", document_text(document))


def _ending(path: str | os.PathLike[str]) -> str:
    return PurePath(path).suffix.lower()
