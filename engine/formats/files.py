"""Opens a document, in whichever format its content shows."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from engine.facts.input_files import file_bytes
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.formats.registry import (
    FORMATS,
    RULESET,
    WORKBOOK,
    BinaryReader,
    TextReader,
    XmlReader,
    format_by_path,
    is_csv,
)
from engine.model.documents import Document
from engine.model.errors import FileError, Place
from engine.model.source import Source, decode
from engine.model.types import Schema
from engine.model.words import one_of

_READERS = [each.reader for each in FORMATS]
_BINARY_READERS = [each for each in _READERS if isinstance(each, BinaryReader)]
_XML_READERS = {root: each for each in _READERS if isinstance(each, XmlReader) for root in each.roots}
_TEXT_READERS = [each for each in _READERS if isinstance(each, TextReader)]


def read_document(path: str | os.PathLike[str], schema: Schema | None = None, dialect: Dialect = UNSTATED) -> Document:
    """Reads a file of rules. Only a workbook has use for the schema, whose types say what its cells mean."""
    return read_bytes(file_bytes(path), os.fspath(path), schema, dialect)


def read_bytes(data: bytes, name: str, schema: Schema | None = None, dialect: Dialect = UNSTATED) -> Document:
    """Reads a binary file by its first bytes, XML by its root, and other text by its start, whatever the name."""
    for reader in _BINARY_READERS:
        if data.startswith(reader.signatures) or (reader is WORKBOOK.reader and is_csv(name)):
            return reader.read(data, name, schema, dialect)
    source = decode(data, name)
    first = re.search(r"\S", source.text)
    if first is None:
        raise FileError("The file is empty.", Place(name))
    if first[0] == "<":
        return _read_noted_xml(source)
    named = format_by_path(name) or RULESET
    must_be_xml = isinstance(named.reader, XmlReader) and not named.shares_ending
    if must_be_xml and not re.search(r"^ruleset\b", source.text, re.MULTILINE):
        raise FileError(f"This is not a {named.ending} file, which is XML and starts with <.", Place(name, 1, 1))
    fitting = (each for each in _TEXT_READERS if source.text.startswith(each.start, first.start()))
    return max(fitting, key=lambda each: len(each.start)).read(source)


def _read_noted_xml(source: Source) -> Document:
    """A note after the root restores the terms and tables that a save wrote out as plain rules."""
    from engine.formats.markup.notes import split_last_note

    xml, note = split_last_note(source.text)
    document = _read_xml(replace(source, text=xml))
    if note is None:
        return document
    from engine.formats.expansion.documents import restored

    return restored(document, note, xml.count("\n") + 2)


def _read_xml(source: Source) -> Document:
    from engine.formats.markup.tree import ElementError, LineCounter, parse_xml

    try:
        root = parse_xml(source.text)
        if root.name not in _XML_READERS:
            known = one_of([f"<{each}>" for each in _XML_READERS])
            message = f"This XML holds no rules: it starts with <{root.name}>, not {known}."
            raise FileError(message, Place(line=LineCounter(source.text).line(root.start)))
        return _XML_READERS[root.name].read(source, root)
    except FileError as error:
        raise FileError(error.message, replace(error.place, file=source.name)) from None
    except ElementError as fault:
        raise FileError(str(fault), Place(source.name)) from None
