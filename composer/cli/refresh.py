"""The `refresh` command."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from composer.cli.console import ExitStatus, warn
from composer.cli.options import RulesOptions
from composer.cli.sources import types_of
from engine.analysis.comparison import change_lines, compare, summary
from engine.execution.loading import RuleSource, pick_ruleset
from engine.formats.files import read_document
from engine.formats.saving import write_document
from engine.formats.workbook.layouts.refreshing import refresh_tables
from engine.model.documents import Document
from engine.model.errors import FileError, Place
from engine.model.words import listing


def refresh(file: Path, workbook: Path, options: RulesOptions, writes: bool, force: bool) -> ExitStatus:
    schema = types_of(RuleSource(schema=options.schema, host=options.host))
    document = read_document(file, schema)
    old = pick_ruleset(document, options.name)
    result = refresh_tables(old, workbook, schema, options.dialect)
    for notice in (*result.warnings, *(f"Left out: {each}" for each in result.left_out)):
        warn(notice)
    changes = compare(Document((old,)), Document((result.ruleset,)))
    same = f"The tables of {workbook.name} are the same as those in {file.name}."
    print(*change_lines(changes), f"Tables: {summary(changes)}." if changes else same, sep="\n")
    if not changes:
        return ExitStatus.FINE
    if not writes:
        print("Nothing was saved. To save these changes, add --write.")
        return ExitStatus.FAILED
    if result.hand_edited and not force:
        cause = f"Nothing was saved, as edits to {listing(result.hand_edited)} would be lost. --force overwrites them."
        raise FileError(cause, Place(str(file)))
    rulesets = tuple(result.ruleset if each is old else each for each in document.rulesets)
    write_document(replace(document, rulesets=rulesets), file, schema=schema, keep_drafts=True)
    print(f"Saved {file}.")
    return ExitStatus.FINE
