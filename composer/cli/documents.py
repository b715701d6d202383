"""The `show` and `convert` commands."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from composer.cli.endings import Status, tell
from composer.cli.sources import rules_source
from engine.execution.loading import SchemaSource, load_schema, pick_ruleset
from engine.facts.dialect import UNSTATED, Dialect
from engine.formats.files import read_bytes
from engine.formats.registry import RULE_BOOK, WF, format_by_path
from engine.formats.saving import bytes_for, ruleset_text
from engine.language.checking import check
from engine.model.diagnostics import Place
from engine.model.documents import Document
from engine.model.errors import FileError
from engine.model.types import Schema
from engine.model.words import shortened


def show(
    given: str | Path,
    schema: str | None,
    name: str | None,
    host: str | None,
    repository: str | None = None,
    dialect: Dialect = UNSTATED,
) -> Status:
    source = rules_source(given, schema, repository, dialect)
    document = chosen(source.document, name)
    types = types_of(source.schema, host)
    sys.stdout.write(ruleset_text(document))
    if schema or host:
        for ruleset in document.rulesets:
            for diagnostic in check(ruleset, types, document.file).diagnostics:
                tell(diagnostic)
    return Status.FINE


def convert(
    given: str | Path,
    target: Path,
    schema: str | None,
    name: str | None,
    host: str | None,
    repository: str | None = None,
    dialect: Dialect = UNSTATED,
    force: bool = False,
    with_facts: bool = False,
) -> Status:
    from engine.analysis.losses import lost_xml_comments
    from engine.overwriting.guards import write_export

    format_ = format_by_path(target)
    if with_facts and format_ is not RULE_BOOK:
        raise FileError(
            f"--with-facts is for the rule book, whose name ends with {RULE_BOOK.ending}.", Place(str(target))
        )
    source = rules_source(
        given,
        schema,
        repository,
        dialect,
        to_read=format_ is RULE_BOOK,
        is_strict=format_ is not None and format_.holds_scenarios,
    )
    document = chosen(source.document, name)
    if with_facts:
        from engine.formats.plain.book import book_html

        state = source.release.content.version.state if source.release else ""
        page = book_html(document.rulesets, state, with_facts=True)
        write_export(target, page.encode("utf-8", "backslashreplace"), str(given), force=force)
        return Status.FINE
    if source.release and len(document.rulesets) == len(source.document.rulesets):
        from composer.cli.repo.transfers import export_version
        from engine.repository.repository import Repository

        export_version(source.release.content, Repository(repository), target, types_of(source.schema, host), force)
        return Status.FINE
    if document != source.document and target.exists() and not source.release and target.samefile(given):
        raise FileError(
            "This is the source, which would lose all else that it holds. Name another file.", Place(str(target))
        )
    types = types_of(schema, host)
    data = bytes_for(document, target, schema=types)
    write_export(target, data, str(given), types, force=force)
    tell_tested_types(document, target, types)
    if format_ is not RULE_BOOK and name is None:
        for comment in lost_xml_comments(document, lambda: read_bytes(data, str(target), types)):
            tell(f"Warning: {target} has no place for the XML comment “{shortened(comment, 80)}”.")
    return Status.FINE


def tell_tested_types(document: Document, target: Path, schema: Schema | None) -> None:
    if format_by_path(target) is WF:
        from engine.formats.wf.tested_types import types_sentence

        if sentence := types_sentence(document, schema):
            print(sentence)


def chosen(document: Document, name: str | None) -> Document:
    """A ruleset comes before a vocabulary of the same name."""
    if name is None:
        return document
    vocabularies = tuple(each for each in document.vocabularies if name in (each.name, f"{each.name}@{each.version}"))
    if vocabularies and not any(name in (each.name, f"{each.name}@{each.version}") for each in document.rulesets):
        return replace(document, rulesets=(), vocabularies=vocabularies)
    return replace(document, rulesets=(pick_ruleset(document, name),), vocabularies=())


def types_of(schema: SchemaSource | None, host: str | None) -> Schema | None:
    with redirect_stdout(sys.stderr):  # a host may print as it is imported
        return load_schema(schema, host)
