"""Opening and saving documents, in whichever format."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path, PurePath

from engine.formats.atomic import write_atomically
from engine.formats.source import Source, decode
from engine.model.diagnostics import Place
from engine.model.documents import Document
from engine.model.errors import FileError
from engine.model.types import Schema


def read_document(path: str | os.PathLike[str]) -> Document:
    name = os.fspath(path)
    try:
        data = Path(path).read_bytes()
    except FileNotFoundError:
        raise FileError("There is no such file.", Place(name)) from None
    except OSError as error:
        raise FileError(f"The file cannot be read. {error.strerror}.", Place(name)) from None
    return read_bytes(data, name)


def read_bytes(data: bytes, name: str) -> Document:
    """XML is read as BRL or as a `.rules` file, by its root, and other text as a `.ruleset` file, whatever the name."""
    if data.startswith(b"PK\x03\x04"):
        raise FileError("Rules cannot be read from a workbook yet. Open a .rules, .xml or .ruleset file.", Place(name))
    source = decode(data, name)
    first = re.search(r"\S", source.text)
    if first is None:
        raise FileError("The file is empty.", Place(name))
    if first[0] == "<":
        return _read_xml(source)
    if _ending(name) == ".rules" and not re.search(r"^ruleset\b", source.text, re.MULTILINE):
        raise FileError("This is not a .rules file, which is XML and starts with <.", Place(name, 1, 1))
    from engine.formats.ruleset.reading import read_ruleset_file

    return read_ruleset_file(source)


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
    """With `keep_drafts` anything is saved. Without, a rule that the format cannot say raises CheckError."""
    try:
        data = document_bytes(document, _ending(path), schema=schema, keep_drafts=keep_drafts)
    except FileError as error:
        raise FileError(error.message, Place(os.fspath(path))) from None
    write_atomically(path, data)


def document_bytes(
    document: Document, ending: str, *, schema: Schema | None = None, keep_drafts: bool = False
) -> bytes:
    """`ending`, such as ".rules", names the format. Any other that the document was read with means its own format."""
    origin = document.origin
    ending = ending.lower()
    if ending not in (".rules", ".ruleset") and origin and ending == _ending(origin.source.name):
        ending = origin.ending
    if ending == ".ruleset":
        from engine.formats.ruleset.writing import document_text

        source = origin.source if origin and origin.ending == ending else Source()
        return source.encode(document_text(document), "backslashreplace")
    if ending == ".rules":
        from engine.formats.wf.writing import rules_file_bytes

        return rules_file_bytes(document, schema, keep_drafts)
    if ending == ".xml":
        from engine.formats.brl.writing import brl_file_bytes

        return brl_file_bytes(document, schema, keep_drafts)
    cause = "Workbooks cannot be written yet" if ending == ".xlsx" else "The name does not tell the format"
    raise FileError(f"{cause}. End the name with .rules, .ruleset or, for a BRL policy, .xml.")


def ruleset_text(document: Document) -> str:
    from engine.formats.ruleset.writing import document_text

    return re.sub(r"\r\n?", "\n", document_text(document))


def _ending(path: str | os.PathLike[str]) -> str:
    return PurePath(path).suffix.lower()
