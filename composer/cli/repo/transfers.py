"""The `repo` commands that read or write a file."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from composer.cli.documents import chosen, tell_tested_types
from composer.cli.endings import tell, warn
from composer.cli.repo.bases import Bases
from composer.cli.repo.listings import one_line
from composer.cli.repo.work import is_confirmed
from composer.cli.sources import read_rules, types_of
from engine.analysis.comparison import compare, summary
from engine.analysis.merging import removals
from engine.execution.loading import RuleSource
from engine.facts.tabular.dialect import UNSTATED, Dialect, unheard
from engine.formats.registry import RULESET, format_by_path, format_of
from engine.formats.saving import ruleset_text
from engine.library.zones import HOST
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError, Place, RuleError
from engine.model.types import Schema
from engine.model.words import listing
from engine.overwriting.guards import write_export
from engine.repository.contents import VersionContent, holding, sections_of
from engine.repository.errors import RemovalError, RepositoryError, StaleError, TakenError
from engine.repository.records import Address
from engine.repository.repository import Repository
from engine.repository.scenario_facts import unknown_facts
from engine.scenarios.given import reading_givens

_LISTED = 20
_SAVES_COMPARED = 30


@dataclass(frozen=True, slots=True)
class Transfers:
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
            with reading_givens(self.dialect, warn):
                added = self.repository.add(
                    document, schema=types_of(RuleSource(schema=self.schema)), why=self.why, only=only, as_next=as_next
                )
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
        Bases(self.repository, self.file).note(content.version.address, content.revision)
        print(f"Exported {content.version} to {self.file}.")
        if content.packed.types and not parts["together"] and format_by_path(self.file) is RULESET:
            print("The types from its schema are not in the file. --together writes them.")

    def save(self, address: Address, name: str | None, base: int | None, force: bool, with_facts: bool) -> None:
        address, bases = self.repository.version(address).address, Bases(self.repository, self.file)
        before, known = self.repository.open(address), base or bases.of(address)
        base = known or bases.assumed(address)
        types = self._types(before.schema)
        document = chosen(read_rules(self.file, types, self.dialect, is_strict=True), name)
        if not format_of(document).holds_scenarios:
            document = _with_scenarios_of(self.repository.open(address, base), document)
        elif not force:
            _refuse_stump(self.file, self.repository.open(address, base), document)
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
            raise RepositoryError(
                f"{error}\nExport {address} again and make your change there. {_to_replace(error.theirs)}"
            ) from None
        if known or saved.unmerged:
            bases.note(address, saved.unmerged or saved.revision)
        _say_what_changed(before, saved)
        self._warn_of_errors(saved)

    def _types(self, stored: Schema | None = None) -> Schema | None:
        return types_of(RuleSource(schema=self.schema or stored, host=self.host))

    def _show_files(self, document: Document, types: Schema | None, with_facts: bool) -> None:
        """What is stored is never removed, so whoever is at a terminal is asked first."""
        with reading_givens(self.dialect, unheard):
            files = unknown_facts(document, types)
        can_ask = sys.stdin.isatty() and sys.stdout.isatty()
        for name, unknown in files.items():
            if unknown and not (can_ask or with_facts):
                cause = f"A scenario names this file, which holds more than the rules know: {listing(unknown[:8])}."
                advice = "All who use the repository could read it for good. Remove that, or give --with-facts."
                raise FileError(f"{one_line(cause)} {advice}", Place(name))
        if files:
            print("The facts of these files, which scenarios name, are stored with the rules:")
            print(*(f"  {one_line(each)}" for each in files), sep="\n")
            if can_ask and not with_facts and not is_confirmed("Store them?"):
                raise RepositoryError("Nothing was stored.")

    def _warn_of_errors(self, draft: VersionContent) -> None:
        if isinstance(draft.section, RuleSet):
            with redirect_stdout(sys.stderr):  # a host may print as it is imported
                errors = RuleSource(draft.runnable, draft.schema, self.host).check(draft.section).errors
            if errors:
                tell("\n".join((f"Warning: {draft.version} cannot be published as it is.", *_listed(errors))))


def export_version(
    content: VersionContent, repository: Repository, file: Path, schema: Schema | None, force: bool, **parts: bool
) -> None:
    """A file that says what one of the name's latest saves does holds no work that the repository lacks."""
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
    tell_tested_types(content.runnable, file, schema or content.schema)


def _refuse_stump(file: Path, base: VersionContent, document: Document) -> None:
    old, new = (ruleset_text(each) for each in (base.as_text, document))
    if old.startswith(new) and (gone := removals(base.as_text, document)):
        head = f"This is only the start of {base.version}, so the file may be cut short. Saving it would remove:"
        raise FileError("\n".join((head, *_listed(gone), "If that is meant, give --force.")), Place(str(file)))


def _with_scenarios_of(base: VersionContent, document: Document) -> Document:
    """An export to Microsoft's formats may leave out the scenarios and the zone, which the author has not deleted."""
    kept = tuple(scenario for each in base.as_text.rulesets for scenario in each.scenarios)
    zone = HOST if any(each.timezone == HOST for each in base.as_text.rulesets) else ""

    def joined(ruleset: RuleSet) -> RuleSet:
        own = {each.name: each for each in ruleset.scenarios}
        scenarios = (*[own.pop(each.name, each) for each in kept], *own.values())
        return replace(ruleset, scenarios=scenarios, timezone=ruleset.timezone or zone)

    return replace(document, rulesets=tuple(map(joined, document.rulesets)))


def _say_what_changed(before: VersionContent, saved: VersionContent) -> None:
    """So that saving the wrong file does not go unnoticed."""
    version, changes = saved.version, compare(before.runnable, saved.runnable)
    if saved.revision == before.revision:
        print(f"{version} is unchanged.")
    elif saved.unmerged and not changes:
        print(f"{version} has been saved since, and your file changes no rule of it. {_to_replace(saved)}")
    else:
        merged = ", merged with what was saved meanwhile" if saved.unmerged else ""
        print(f"Saved {version}{merged}: {summary(changes).lower()}.", *_listed(changes), sep="\n")
        if any(each.kind == "removed" for each in changes):
            print(f'To undo this: rule-composer repo restore "{version}" --save {before.revision}')


def _to_replace(latest: VersionContent) -> str:
    return f"To replace the draft with your file instead, give --base {latest.revision}."


def _listed(things: Sequence[object]) -> list[str]:
    rest = [f"and {len(things) - _LISTED:,} more"] if things[_LISTED:] else []
    return [f"  {one_line(str(each))}" for each in (*things[:_LISTED], *rest)]
