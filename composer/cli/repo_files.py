"""The `repo` commands that read or write a file: `import`, `export` and `save`."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from pathlib import Path

from composer.cli.console import can_ask, is_confirmed, one_line, printing_to_stderr, warn
from composer.cli.documents import chosen, export_version
from composer.cli.sources import read_rules, types_of
from engine.analysis.comparison import change_lines, compare, summary
from engine.analysis.merging import removals
from engine.execution.loading import RuleSource
from engine.facts.tabular.dialect import UNSTATED, Dialect, unheard
from engine.formats.atomic import write_atomically
from engine.formats.registry import RULESET, format_by_path, format_of
from engine.formats.saving import ruleset_text, scenario_details
from engine.library.dates import HOST
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError, Place
from engine.model.types import Schema
from engine.model.words import listing
from engine.repository.contents import VersionContent, holding, sections_of
from engine.repository.errors import RemovalError, RepositoryError, StaleError, TakenError
from engine.repository.locations import data_folder
from engine.repository.records import Address, HistoryEvent, lineage
from engine.repository.repository import Repository
from engine.repository.scenario_facts import unknown_facts
from engine.scenarios.given import reading_givens

_KEPT = 100  # saves for each file, which may serve several versions
_LISTED = 20


class BaseRevisions:
    """Remembers which save a file was edited from. It cannot say so itself, as an export must equal its import."""

    def __init__(self, repository: Repository, file: Path) -> None:
        self._repository = repository
        key = os.fsencode(f"{repository.label}\n{file.resolve()}")
        self._note = data_folder() / "bases" / f"{hashlib.sha256(key).hexdigest()[:32]}.json"

    def _noted(self) -> list[tuple[int, str]]:
        try:
            return [(int(revision), mark) for revision, mark in json.loads(self._note.read_bytes())]
        except (OSError, ValueError, TypeError):
            return []

    def _mark(self, address: Address, revision: int) -> str:
        """A digest of a save, since a repository put back from a backup gives the same numbers to other saves."""
        return hashlib.sha256(self._repository.open(address, revision).packed.text).hexdigest()[:16]

    def note(self, address: Address, revision: int) -> None:
        noted = [(revision, self._mark(address, revision)), *self._noted()]
        try:
            self._note.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._note, json.dumps(noted[:_KEPT]).encode())
        except (OSError, FileError):
            warn(f"{self._note.parent} cannot be written. To save this file next, give --base {revision}.")

    def of(self, address: Address) -> int | None:
        """The save last exported to the file, or saved from it. A copy does not hide what others saved before it."""
        history = self._repository.history(replace(address, number=None))
        inherited = dropwhile(self._is_own, lineage(history, address.number))
        saves = {each.revision for each in (*self._repository.history(address), *inherited)}
        return next((each for each, mark in self._noted() if each in saves and mark == self._mark(address, each)), None)

    def assumed(self, address: Address) -> int:
        """The base of a file of unknown past, which is taken to know nothing of what others have saved."""
        saves = reversed([*lineage(self._repository.history(address), address.number)])
        return [*takewhile(self._is_own, saves)][-1].revision or 0

    def _is_own(self, save: HistoryEvent) -> bool:
        """Whether it brought nothing of another author's into the draft."""
        is_start = save.action in ("created", "imported", "copied")
        return is_start or (save.author == self._repository.author and save.action != "merged")


@dataclass(frozen=True, slots=True)
class FileTransfer:
    """Moves rules between one file and the repository."""

    repository: Repository
    file: Path
    schema: str | None
    host: str | None
    why: str
    dialect: Dialect = UNSTATED

    def add(self, name: str | None, as_next: bool, with_facts: bool) -> None:
        types = self._types()
        document = read_rules(self.file, types, self.dialect, is_strict=True)
        only = sections_of(chosen(document, name))[0] if name else None
        self._show_files(holding(document, only) if only else document, types, with_facts)
        try:
            schema = types_of(RuleSource(schema=self.schema))
            with reading_givens(self.dialect, warn):
                added = self.repository.add(document, schema=schema, why=self.why, only=only, as_next=as_next)
        except TakenError as error:
            advice = "An import replaces nothing. Give --next for the next version, or use `repo save` on a draft."
            raise RepositoryError(f"{error} {advice}") from None
        for version in added:
            print(f"Imported {'the vocabulary ' if version.kind == 'vocabulary' else ''}{version} as a draft.")
            self._warn_of_errors(self.repository.open(version.address))
        if not added:
            print("The repository has this already.")

    def export(self, address: Address, save: int | None, force: bool, **parts: bool) -> None:
        content = self.repository.open(address, save)
        types = self._types(content.schema)
        export_version(content, self.repository, self.file, types, force, **parts)
        BaseRevisions(self.repository, self.file).note(content.version.address, content.revision)
        print(f"Exported {content.version} to {self.file}.")
        if content.packed.types and not parts["together"] and format_by_path(self.file) is RULESET:
            print("The types from its schema are not in the file. --together writes them.")

    def save(self, address: Address, name: str | None, base: int | None, force: bool, with_facts: bool) -> None:
        address, bases = self.repository.version(address).address, BaseRevisions(self.repository, self.file)
        before, known = self.repository.open(address), base or bases.of(address)
        base = known or bases.assumed(address)
        types = self._types(before.schema)
        document = chosen(read_rules(self.file, types, self.dialect, is_strict=True), name)
        if not format_of(document).holds_scenarios:
            document = _with_scenarios_of(self.repository.open(address, base), document)
        elif not force:
            _refuse_truncated(self.file, self.repository.open(address, base), document)
        self._show_files(document, types, with_facts)
        try:
            schema = types_of(RuleSource(schema=self.schema))
            with reading_givens(self.dialect, warn):
                saved = self.repository.save(
                    address, document, base=base, schema=schema, why=self.why, may_remove=force
                )
        except RemovalError as error:
            advice = f"To save without these, give --force. {_to_replace(error.theirs)}"
            raise RepositoryError(f"{error}\n{advice}") from None
        except StaleError as error:
            advice = f"Export {address} again and make your change there. {_to_replace(error.theirs)}"
            raise RepositoryError(f"{error}\n{advice}") from None
        if known or saved.unmerged:
            bases.note(address, saved.unmerged or saved.revision)
        _say_what_changed(before, saved)
        self._warn_of_errors(saved)

    def _types(self, stored: Schema | None = None) -> Schema | None:
        return types_of(RuleSource(schema=self.schema or stored, host=self.host))

    def _show_files(self, document: Document, types: Schema | None, with_facts: bool) -> None:
        """Lists the files whose facts would be stored, and asks first at a terminal, as nothing is ever removed."""
        with reading_givens(self.dialect, unheard):
            files = unknown_facts(document, types)
        for name, unknown in files.items():
            if unknown and not (can_ask() or with_facts):
                cause = f"A scenario names this file, which holds more than the rules know: {listing(unknown[:8])}."
                advice = "All who use the repository could read it for good. Remove that, or give --with-facts."
                raise FileError(f"{one_line(cause)} {advice}", Place(name))
        if files:
            print("The facts of these files, which scenarios name, are stored with the rules:")
            print(*(f"  {one_line(each)}" for each in files), sep="\n")
            if can_ask() and not with_facts and not is_confirmed("Store them?"):
                raise RepositoryError("Nothing was stored.")

    def _warn_of_errors(self, draft: VersionContent) -> None:
        if isinstance(draft.section, RuleSet):
            with printing_to_stderr():
                errors = RuleSource(draft.runnable, draft.schema, self.host).check(draft.section).errors
            if errors:
                warn("\n".join((f"{draft.version} cannot be published as it is.", *_listed(errors))))


def _refuse_truncated(file: Path, base: VersionContent, document: Document) -> None:
    """Refuses a file that is only the start of its base, and so may be cut short."""
    old, new = (ruleset_text(each) for each in (base.as_text, document))
    if old.startswith(new) and (gone := removals(base.as_text, document)):
        head = f"This is only the start of {base.version}, so the file may be cut short. Saving it would remove:"
        raise FileError("\n".join((head, *_listed(gone), "If that is meant, give --force.")), Place(str(file)))


def _with_scenarios_of(base: VersionContent, document: Document) -> Document:
    """Puts back the scenarios and the zone, which an export to Microsoft's formats may have left out."""
    kept = tuple(scenario for each in base.as_text.rulesets for scenario in each.scenarios)
    columns = dict(detail for each in base.as_text.rulesets for detail in scenario_details(each))
    zone = HOST if any(each.timezone == HOST for each in base.as_text.rulesets) else ""

    def joined(ruleset: RuleSet) -> RuleSet:
        own = {each.name: each for each in ruleset.scenarios}
        scenarios = (*[own.pop(each.name, each) for each in kept], *own.values())
        details = (*ruleset.details, *(each for each in columns.items() if each[0] not in dict(ruleset.details)))
        return replace(ruleset, scenarios=scenarios, details=details, timezone=ruleset.timezone or zone)

    return replace(document, rulesets=tuple(map(joined, document.rulesets)))


def _say_what_changed(before: VersionContent, saved: VersionContent) -> None:
    """Lists the changes, so that saving the wrong file does not go unnoticed."""
    version, changes = saved.version, compare(before.runnable, saved.runnable)
    if saved.revision == before.revision:
        print(f"{version} is unchanged.")
    elif saved.unmerged and not changes:
        print(f"{version} has been saved since, and your file changes no rule of it. {_to_replace(saved)}")
    else:
        merged = ", merged with what was saved meanwhile" if saved.unmerged else ""
        print(f"Saved {version}{merged}: {summary(changes).lower()}.", *_listed([*change_lines(changes)]), sep="\n")
        if any(each.kind == "removed" for each in changes):
            print(f'To undo this: rule-composer repo restore "{version}" --save {before.revision}')


def _to_replace(latest: VersionContent) -> str:
    return f"To replace the draft with your file instead, give --base {latest.revision}."


def _listed(things: Sequence[object]) -> list[str]:
    rest = [f"and {len(things) - _LISTED:,} more"] if things[_LISTED:] else []
    return [f"  {one_line(str(each))}" for each in (*things[:_LISTED], *rest)]
