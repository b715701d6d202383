"""Reads what RULES names: a file, or a version in a repository."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from composer.cli.console import printing_to_stderr, warn
from composer.cli.options import RulesOptions
from engine.batch.inputs import FactsFile
from engine.batch.recipes import Recipe
from engine.execution.loading import RuleSource, assembly_named
from engine.facts.input_files import WORKBOOK_ENDINGS
from engine.facts.tabular.dialect import Dialect
from engine.formats.files import read_document
from engine.formats.registry import WORKBOOK, format_by_path
from engine.formats.scenario_files import ScenarioFile, needs_scenario_file
from engine.formats.vocabularies import Finder
from engine.language.checking.rulesets import Checked
from engine.model.documents import Document
from engine.model.errors import FileError
from engine.model.types import Schema

PREFIX = "repo:"


def recipe_for(
    given: str, options: RulesOptions, *, to_read: bool = False, is_strict: bool = False, with_scenarios: bool = True
) -> Recipe:
    """Reads a file, `repo:NAME` for the live version, or `repo:NAME@1.2`.

    A file's vocabularies are looked for in a repository only if one is named. `to_read` is `RuleSource`'s, and
    the other two are `read_rules`'s.
    """
    if not given.startswith(PREFIX):
        is_workbook = format_by_path(given) is WORKBOOK  # only its cells need types to be read
        types = RuleSource(schema=options.schema).types if is_workbook else None
        document = read_rules(Path(given), types, options.dialect, is_strict=is_strict, with_scenarios=with_scenarios)
        document = RuleSource(document, vocabularies=_finder(options.repository), to_read=to_read).document
        recipe = Recipe(document, options.schema, options.name, options.host)
        may_lack_parts = assembly_named(options.schema) or (options.schema or "").lower().endswith(".xsd")
        if may_lack_parts and (types := types_of(recipe.rule_source)):
            for notice in types.notices:
                warn(notice)
        return recipe
    from engine.repository.releases import Release
    from engine.repository.repository import Repository

    repository = Repository(options.repository)
    release = Release(repository.open(given.removeprefix(PREFIX)), repository)
    return Recipe(release.content.runnable, options.schema or None, options.name, options.host, release)


def read_rules(
    path: Path, schema: Schema | None, dialect: Dialect, *, is_strict: bool, with_scenarios: bool = True
) -> Document:
    """Reads a file, with any scenarios beside it. A fault in those is a warning, unless `is_strict`."""
    document = read_document(path, schema, dialect)
    notices = [*document.notices]
    if with_scenarios and needs_scenario_file(document):
        from composer.document.user_data import legacy_test_facts, with_legacy_facts

        try:
            beside = ScenarioFile.beside(path, document)
            document = beside.joined(document)
            notices += beside.notices
            if fault := beside.first_error:
                raise fault
        except FileError as error:
            if is_strict:
                raise
            notices.append(f"Not all the scenarios could be read. {error}")
        if kept := legacy_test_facts(path):
            document = with_legacy_facts(document, kept)
            notices.append(
                f"Test facts of {path.name} are still in your data folder. Open it in the window to move them."
            )
    for notice in notices:
        warn(notice)
    return document


def _finder(repository: str | None) -> Finder | None:
    if repository is None:
        return None
    from engine.repository.repository import Repository, finder

    return finder(Repository(repository))


def checked_rulesets(recipe: Recipe) -> list[Checked]:
    """Checks the ruleset that is named, or else all."""
    source = recipe.rule_source
    types_of(source)  # a schema or a host that cannot be read is refused, even where there is no ruleset
    return [*map(source.check, source.rulesets(recipe.name))]


def types_of(source: RuleSource) -> Schema | None:
    with printing_to_stderr():
        return source.types


def options_for_rules(options: RulesOptions, facts: Iterable[FactsFile]) -> RulesOptions:
    """The options to read the rules with. If the facts are in a workbook, --sheet names a sheet of that."""
    has_workbook = any(each.ending in WORKBOOK_ENDINGS for each in facts)
    return replace(options, dialect=replace(options.dialect, sheet="")) if has_workbook else options
