"""What RULES names: a file, or a version in a repository."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from composer.cli.endings import warn
from engine.batch.recipes import Recipe
from engine.execution.loading import SchemaSource, load_schema, pick_ruleset
from engine.execution.rules import Rules
from engine.facts.dialect import UNSTATED, Dialect
from engine.formats.files import read_document
from engine.formats.registry import WORKBOOK, format_by_path
from engine.formats.scenario_files import ScenarioFile, needs_scenario_file
from engine.formats.vocabularies import Finder, linked
from engine.language.checking import Checked, check
from engine.model.documents import Document
from engine.model.errors import FileError
from engine.model.types import Schema

if TYPE_CHECKING:
    from engine.repository.releases import Release

PREFIX = "repo:"


@dataclass(frozen=True, slots=True)
class RulesSource:
    """`schema` is the one that was asked for, or else the types that a version holds."""

    document: Document
    schema: SchemaSource | None
    release: Release | None = None

    def resolver(self, host: str | None) -> Callable[[str], Rules] | None:
        """What `Run` means, for `load` and `context_of`: in a repository, the deployed rulesets."""
        return self.release.resolver(host) if self.release else None

    def recipe(self, name: str | None = None, host: str | None = None) -> Recipe:
        return Recipe(self.document, self.schema, name, host, self.release)


def rules_source(
    given: str | Path,
    schema: str | None = None,
    repository: str | None = None,
    dialect: Dialect = UNSTATED,
    *,
    to_read: bool = False,
    is_strict: bool = False,
    with_scenarios: bool = True,
) -> RulesSource:
    """A file, `repo:NAME` for the highest deployed version, or `repo:NAME@1.2`.

    A file's vocabularies are looked for in a repository only if one is named. `to_read` is `linked`'s, and
    the other two are `read_rules`'s.
    """
    text = os.fspath(given)
    if not text.startswith(PREFIX):
        is_workbook = format_by_path(text) is WORKBOOK  # only its cells need types to be read
        types = load_schema(schema) if is_workbook else None
        document = read_rules(Path(given), types, dialect, is_strict=is_strict, with_scenarios=with_scenarios)
        return RulesSource(linked(document, _finder(repository), to_read=to_read), schema)
    from engine.repository.releases import Release
    from engine.repository.repository import Repository

    store = Repository(repository)
    release = Release(store.open(text.removeprefix(PREFIX)), store)
    return RulesSource(release.content.runnable, schema or release.content.schema, release)


def read_rules(
    path: Path, schema: Schema | None, dialect: Dialect, *, is_strict: bool, with_scenarios: bool = True
) -> Document:
    """With the scenarios that lie beside it, if they are wanted. A fault in those is a warning, unless `is_strict`."""
    document = read_document(path, schema, dialect)
    notices = [*document.notices]
    if with_scenarios and needs_scenario_file(document):
        from composer.document.kept_facts import kept_test_facts, with_kept

        try:
            beside = ScenarioFile.beside(path, document)
            document = beside.joined(document)
            notices += beside.notices
            if fault := beside.fault:
                raise fault
        except FileError as error:
            if is_strict:
                raise
            notices.append(f"Not all the scenarios could be read. {error}")
        if kept := kept_test_facts(path):
            document = with_kept(document, kept)
            notices.append(
                f"Test facts of {path.name} are still in your data folder. Open it in the window to move them."
            )
    for notice in notices:
        warn(notice)
    return document


def _finder(repository: str | None) -> Finder | None:
    if repository is None:
        return None
    from engine.repository.repository import Repository
    from engine.repository.vocabularies import finder

    return finder(Repository(repository))


def checked_rulesets(source: RulesSource, name: str | None, host: str | None) -> list[Checked]:
    """The one of that name, or else all."""
    document, types = source.document, load_schema(source.schema, host)
    rulesets = (pick_ruleset(document, name),) if name else document.rulesets
    return [check(each, types, document.file) for each in rulesets]
