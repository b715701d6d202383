"""The `show`, `code` and `convert` commands, and the export of a version, which `repo export` shares."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from composer.cli.console import tell, warn
from composer.cli.options import RulesOptions
from composer.cli.sources import recipe_for, types_of
from engine.execution.loading import RuleSource, assembly_named, pick_ruleset
from engine.formats.files import read_bytes
from engine.formats.registry import RULE_BOOK, RULESET, WF, format_by_path, format_for
from engine.formats.saving import bytes_for, ruleset_text
from engine.model.documents import Document
from engine.model.errors import FileError, NoTableError, Place, RuleError
from engine.model.types import Schema
from engine.model.words import shortened

if TYPE_CHECKING:
    from engine.repository.contents import VersionContent
    from engine.repository.repository import Repository

_SAVES_COMPARED = 30


def show(given: str, options: RulesOptions) -> None:
    source = recipe_for(given, options).rule_source
    document = chosen(source.document, options.name)
    types_of(source)  # a fault in the types ends the command before it has printed anything
    sys.stdout.write(ruleset_text(document))
    if options.schema or options.host:
        for ruleset in document.rulesets:
            for diagnostic in source.check(ruleset).diagnostics:
                tell(diagnostic)


def print_code(given: str, options: RulesOptions, without: list[str], is_traced: bool) -> None:
    from engine.compiler.listing import generated_code
    from engine.compiler.options import FAST_PATHS

    for name in without:
        if name not in FAST_PATHS:
            raise RuleError(f'There is no fast path named "{name}". They are: {", ".join(FAST_PATHS)}.')
    recipe = recipe_for(given, options, with_scenarios=False)
    types_of(recipe.rule_source)  # so that what a host prints stays out of the code
    sys.stdout.write(generated_code(recipe.rules.checked, without, with_events=is_traced))


def convert(
    given: str,
    target: Path,
    options: RulesOptions,
    force: bool,
    with_facts: bool,
    new_version: str,
    author: str,
    parts: str,
) -> None:
    from engine.analysis.losses import lost_xml_comments
    from engine.overwriting import write_export
    from engine.repository.releases import Release

    format_ = RULE_BOOK if target.suffix.lower() == ".pdf" else format_by_path(target)
    if (with_facts or parts) and format_ is not RULE_BOOK:
        option = "--with-facts" if with_facts else "--parts"
        cause = f"{option} is for the rule book, whose name ends with {RULE_BOOK.ending} or .pdf."
        raise FileError(cause, Place(str(target)))
    is_strict = format_ is not None and format_.holds_scenarios
    try:
        recipe = recipe_for(given, options, to_read=format_ is RULE_BOOK, is_strict=is_strict)
        source, stored = recipe.rule_source, recipe.release.content if isinstance(recipe.release, Release) else None
        document = chosen(source.document, options.name)
    except NoTableError:
        if format_ is not RULESET:  # the proposals are to be read before they are used
            raise
        _import_as_proposed(given, target, options, force)
        return
    is_whole = document == source.document
    if new_version:
        document, stored = _with_new_version(document, source.document, new_version, author), None
    elif author:
        raise RuleError("--author goes with --new-version.")
    if target.suffix.lower() == ".cs":
        from engine.formats.csharp import csharp_bytes

        write_export(target, csharp_bytes(document, types_of(source)), given, force=force)
        return
    if format_ is RULE_BOOK:
        from composer.cli.pages import write_book
        from engine.formats.vocabularies import linked

        book = linked(document, to_read=True)
        write_book(book, stored.version.state if stored else "", target, force, with_facts, parts)
        return
    if stored and len(document.rulesets) == len(source.document.rulesets):
        from engine.repository.repository import Repository

        export_version(stored, Repository(options.repository), target, types_of(source), force)
        return
    if not is_whole and target.exists() and not stored and target.samefile(given):
        cause = "This is the source, which would lose all else that it holds. Name another file."
        raise FileError(cause, Place(str(target)))
    types = types_of(source)
    if assembly := assembly_named(options.schema):
        from engine.facts.dotnet.keeping import with_assembly_types

        kept = (
            with_assembly_types(e, *assembly).declared if assembly[1] or e.mode == "inference" else e
            for e in document.rulesets
        )
        document = replace(document, rulesets=tuple(kept))
    try:
        data = bytes_for(document, target, schema=types)
    except FileError as error:
        error.message += " This command also writes .pdf and .cs." * (format_for(document, target.suffix) is None)
        raise
    write_export(target, data, given, types, force=force)
    _tell_tested_types(document, target, types)
    _tell_of_export(document, target, data)
    if options.name is None:
        for comment in lost_xml_comments(document, lambda: read_bytes(data, str(target), types)):
            warn(f"{target} has no place for the XML comment “{shortened(comment, 80)}”.")


def _import_as_proposed(given: str, target: Path, options: RulesOptions, force: bool) -> None:
    from engine.formats.workbook.layouts.refreshing import proposed_import
    from engine.overwriting import write_export

    types = types_of(RuleSource(schema=options.schema, host=options.host))
    result = proposed_import(given, types, options.dialect)
    write_export(target, bytes_for(Document((result.ruleset,)), target, schema=types), given, types, force=force)
    for rows in (each for group in result.tables for each in group):
        mapping, columns = rows.mapping, ", ".join(map(str, rows.columns))
        warn(f'{mapping.sheet}!{mapping.area} was taken as "{mapping.name}", with {columns}. Check that this is meant.')
    for notice in (*result.warnings, *(f"Left out: {each}" for each in result.left_out)):
        warn(notice)


def _with_new_version(document: Document, whole: Document, version: str, author: str) -> Document:
    from engine.formats.brl.versions import as_new_version, next_version, version_fault
    from engine.repository.locations import default_author

    if len(document.rulesets) != 1:
        raise RuleError("--new-version is for one ruleset. Choose it with --name.")
    ruleset = document.rulesets[0]
    version = next_version(whole, ruleset) if version == "next" else version
    if fault := version_fault(whole, ruleset, version):
        raise RuleError(fault)
    return replace(document, rulesets=(as_new_version(ruleset, version, author or default_author()),))


def _tell_of_export(document: Document, target: Path, data: bytes) -> None:
    from engine.formats.saving import export_notice

    if notice := export_notice(format_by_path(target), document, data):
        warn(notice)


def _tell_tested_types(document: Document, target: Path, schema: Schema | None) -> None:
    """Says which .NET types an export to WF was tested with."""
    if format_by_path(target) is WF:
        from engine.formats.vocabularies import linked
        from engine.formats.wf.dotnet_classes import types_sentence

        if sentence := types_sentence(linked(document).rulesets, schema):
            print(sentence)


def chosen(document: Document, name: str | None) -> Document:
    """The document with only the ruleset of that name, or else the vocabulary."""
    if name is None:
        return document
    vocabularies = tuple(each for each in document.vocabularies if name in (each.name, f"{each.name}@{each.version}"))
    if vocabularies and not any(name in (each.name, f"{each.name}@{each.version}") for each in document.rulesets):
        return replace(document, rulesets=(), vocabularies=vocabularies)
    return replace(document, rulesets=(pick_ruleset(document, name),), vocabularies=())


def export_version(
    content: VersionContent, repository: Repository, file: Path, schema: Schema | None, force: bool, **parts: bool
) -> None:
    """Writes a version to a file. One that says what a recent save does holds no other work, and is replaced."""
    from engine.overwriting import write_export

    ending, name = file.suffix.lower(), replace(content.version.address, number=None)

    def copies() -> Iterator[bytes]:
        for event in islice((each for each in repository.history(name) if each.revision), _SAVES_COMPARED):
            with suppress(RuleError):
                earlier = repository.open(replace(name, number=event.number), event.revision)
                yield earlier.file_bytes(ending, schema=schema, **parts)

    try:
        data = content.file_bytes(ending, schema=schema, **parts)
    except FileError as error:
        raise FileError(error.message, Place(str(file))) from None
    write_export(file, data, "", schema, copies(), force=force)
    _tell_tested_types(content.runnable, file, schema or content.schema)
    _tell_of_export(content.runnable, file, data)
