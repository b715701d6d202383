"""The `show` and `convert` commands."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from composer.cli.endings import Status, tell
from engine.execution.loading import load_schema, pick_ruleset
from engine.formats.files import read_document, ruleset_text, write_document
from engine.language.checking import check
from engine.model.diagnostics import Place
from engine.model.documents import Document
from engine.model.errors import FileError
from engine.model.types import Schema


def show(source: Path, schema: str | None, name: str | None, host: str | None) -> Status:
    document = _chosen(read_document(source), name)
    types = _types(schema, host)
    sys.stdout.write(ruleset_text(document))
    if types is not None:
        for ruleset in document.rulesets:
            for diagnostic in check(ruleset, types, document.file).diagnostics:
                tell(diagnostic)
    return Status.FINE


def convert(source: Path, target: Path, schema: str | None, name: str | None, host: str | None) -> Status:
    whole = read_document(source)
    document = _chosen(whole, name)
    if document != whole and target.exists() and target.samefile(source):
        raise FileError(
            "This is the source, which would lose all else that it holds. Name another file.", Place(str(target))
        )
    write_document(document, target, schema=_types(schema, host))
    return Status.FINE


def _chosen(document: Document, name: str | None) -> Document:
    """A ruleset comes before a vocabulary of the same name."""
    if name is None:
        return document
    vocabularies = tuple(each for each in document.vocabularies if name in (each.name, f"{each.name}@{each.version}"))
    if vocabularies and not any(name in (each.name, f"{each.name}@{each.version}") for each in document.rulesets):
        return replace(document, rulesets=(), vocabularies=vocabularies)
    return replace(document, rulesets=(pick_ruleset(document, name),), vocabularies=())


def _types(schema: str | None, host: str | None) -> Schema | None:
    with redirect_stdout(sys.stderr):  # a host may print as it is imported
        return load_schema(schema, host)
