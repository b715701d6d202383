"""What a reviewer is shown of a draft: its changes, its errors, its scenarios, and where its review stands."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from engine.analysis.comparison import Change, change_lines, compare, summary
from engine.analysis.items import heading, name_of, noun_of
from engine.batch.recipes import Recipe
from engine.formats.registry import TARGETS
from engine.language.checking.terms import check_vocabulary
from engine.model.documents import NamedCondition, Rule, RuleSet, Term, Vocabulary
from engine.model.errors import Diagnostic, Place, RuleError
from engine.repository.contents import VersionContent, holding, sections_of
from engine.repository.errors import FrozenError, NotFoundError
from engine.repository.records import Action, Address
from engine.repository.releases import Release
from engine.repository.sign_offs import SignOff
from engine.repository.store import VersionStore, fingerprint_of
from engine.scenarios.running import ScenarioReport, ScenarioRunner, coverage_words

if TYPE_CHECKING:
    from engine.facts.hosts import Host
    from engine.formats.plain_language.sentences import Paraphraser
    from engine.language.checking.rulesets import Checked


@dataclass(frozen=True)
class VersionChanges:
    """A version, and what it changes against `previous`."""

    content: VersionContent
    previous: VersionContent | None

    @cached_property
    def changes(self) -> list[Change]:
        """The changes to the version, and to the vocabularies that it uses. In a first version, all is added."""
        new = self.content.runnable
        if self.previous:
            return compare(self.previous.runnable, new)
        return compare(holding(new, *map(heading, sections_of(new))), new)

    @cached_property
    def plain_changes(self) -> list[Change]:
        """The same, but the texts of rules, rows and terms are sentences as in the rule book."""
        old, new = _Sentences(self.previous), _Sentences(self.content)
        renamed = {(each.item, each.name): each.old for each in self.changes if each.kind == "renamed"}

        def texts(change: Change) -> tuple[str, str]:
            before = old.of(change, renamed.get((change.item, change.name), change.name), change.old)
            after = new.of(change, change.name, change.new)
            found = "" if change.kind == "added" else before, "" if change.kind == "removed" else after
            # Words must never hide a difference.
            return (
                change.texts() if found[0] is None or found[1] is None or found[0] == found[1] else (found[0], found[1])
            )

        return [replace(each, texts=partial(texts, each)) for each in self.changes]

    @property
    def has_new_types(self) -> bool:
        return self.previous is not None and self.previous.packed.types != self.content.packed.types

    def changes_text(self, if_first: str = "is the first to be published", *, in_full: bool = False) -> str:
        """A line for each change. `in_full`, whatever was added or removed is set out too."""

        def line_of(change: Change) -> str:
            is_whole = in_full and change.kind in ("added", "removed") and not change.part
            text = "".join(change.texts()) if is_whole and change.item != "scenario" else ""
            return "\n      ".join((str(change), *text.splitlines()))

        since = f"Since {self.previous.version}" if self.previous else f"{self.content.version} {if_first}"
        lines = [f"{since}: {summary(self.changes).lower()}."]
        lines += (f"  {each}" for each in change_lines(self.changes, line_of))
        return "\n".join(lines + ["The types that come from a schema have changed."] * self.has_new_types)


class _Sentences:
    """Puts what changed into words, as one version has it."""

    def __init__(self, content: VersionContent | None) -> None:
        self._ruleset = content.section if content and isinstance(content.section, RuleSet) else RuleSet("")

    @cached_property
    def _reader(self) -> Paraphraser:
        from engine.formats.plain_language.sentences import Paraphraser

        return Paraphraser(self._ruleset)

    def of(self, change: Change, name: str, value: str) -> str | None:
        """None if the change is to something that has no sentence, such as a setting."""
        ruleset = self._ruleset
        items: list[Rule | NamedCondition | Term] = [*ruleset.rules, *ruleset.conditions, *ruleset.terms]
        found = [each for each in items if (noun_of(each), name_of(each)) == (change.item, name)]
        if len(found) != 1 or change.ruleset != ruleset.name:
            return None
        if isinstance(item := found[0], Rule) and (table := item.table):
            rows = (each for each in table.rows if change.part.startswith("row ") and " | ".join(each) == value)
            if (row := next(rows, None)) is None:
                return None
            cells = zip(table.columns, row, strict=False)
            return "\n".join(
                f"{c.part} {self._reader.column(c)}: {self._reader.cell(c.part, text)}" for c, text in cells
            )
        if change.part not in ("", "if", "then", "else", "for", "meaning"):
            return None
        return "\n".join(f"{each.opening} " + "\n    ".join(each.lines) for each in self._reader.sentences(item))


@dataclass(frozen=True)
class Review(VersionChanges):
    """What publishing a draft would change since `previous`, the last published version, and what is wrong with it.

    Errors stop publishing. So do a lack of approvals, and failures unless a reason is given.
    """

    errors: tuple[Diagnostic, ...]
    sign_off: SignOff
    checked: Checked | None = None  # a vocabulary has none
    scenarios: ScenarioReport | None = None  # rules with errors have none
    recipes: tuple[Recipe, Recipe] | None = None  # of `previous` and of the draft, if there is an impact to measure

    @property
    def failures(self) -> tuple[str, ...]:
        """A sentence for each scenario that fails."""
        unmet = (each for each in self.scenarios.verdicts if each.status != "passed") if self.scenarios else ()
        return tuple(f'Scenario "{each.scenario.name}": {" ".join(each.complaints)}' for each in unmet)

    @property
    def scenarios_text(self) -> str:
        report = self.scenarios
        if self.checked and self.checked.errors:
            return "The rules have errors, so no scenario was run."
        if report is None or not report.verdicts:
            return "No scenario tests it."
        return f"Scenarios: {report.summary}. They reach {coverage_words(report.coverage.values()) or 'no rule'}."

    def obstacle(self, action: Action, person: str) -> str:
        """Why that person cannot take that step now. Mending errors would void an approval, so they bar one."""
        found = self.sign_off.obstacle(action, person)
        if not found and action == "approved" and self.checked and self.checked.errors:
            return f"{self.content.version} has errors, so it cannot be approved. Send it back, for an author to mend."
        return found

    def impact_text(self) -> str:
        """What the draft changes on the scenarios' facts, or why that is not known."""
        from engine.analysis.scenario_impact import scenario_impact_words

        try:
            return scenario_impact_words(*self.recipes) if self.recipes else ""
        except RuleError as error:
            return f"The impact is not known. {error.message}"

    def findings(self) -> list[str]:
        """Runs the checks, which can take seconds. Gives what they find, what was waived, and what they leave open."""
        from engine.analysis.checks.running import find_faults

        if self.checked is None or self.checked.errors:
            return []
        report = find_faults(self.checked)
        waived = (f"Waived ({reason}): {each.message}" for each, reason in report.waived)
        return [*self._export_faults(), *(each.message for each in report.findings), *waived, *map(str, report.doubts)]

    def _export_faults(self) -> list[str]:
        """What keeps the rules from the hosts that they are meant for. After publishing, it is too late to mend."""
        try:
            if self.checked and (target := TARGETS.get(self.checked.ruleset.target or "")):
                self.content.file_bytes(target.ending)
        except RuleError as error:
            return [f"It cannot be exported for its hosts. {' '.join(str(error).split())}"]
        return []


def review_draft(repository: VersionStore, address: Address, host: Host | None) -> Review:
    with repository.transaction() as db:
        stored = db.numbered(address)
        version = stored.version
        if version.is_frozen:
            raise FrozenError(f"{version} is already published.")
        content = db.content(stored)
        last = db.published_before(stored)
    used = repository.used_by(content)
    content = content.using(used)
    with repository.transaction() as db:
        sign_off = db.sign_off(stored, fingerprint_of(content))
    previous = repository.open(last.version.address) if last else None
    section, errors = content.section, _draft_vocabularies(content, used, bool(sign_off.required))
    if isinstance(section, Vocabulary):
        return Review(content, previous, (*errors, *check_vocabulary(section, content.label)), sign_off)
    source = Release(content, repository).source(host=host)
    checked = source.check(section)
    errors += [*checked.errors, *(_draft_callees(repository, content, checked) if sign_off.required else ())]
    scenarios = None if checked.errors else ScenarioRunner(checked, source).run(checked.ruleset.scenarios)

    def recipe(each: VersionContent) -> Recipe:
        return Recipe(each.runnable, host=host, release=Release(each, repository))

    recipes = (recipe(previous), recipe(content)) if previous and not checked.errors else None
    return Review(content, previous, tuple(errors), sign_off, checked, scenarios, recipes)


def _draft_callees(repository: VersionStore, content: VersionContent, checked: Checked) -> Iterator[Diagnostic]:
    """An error for each `Run` of an unpublished version, whose next save would reach callers without an approval."""
    for address in (Address.of(each, "ruleset") for each in checked.callees):
        with suppress(NotFoundError):
            if not address.number or repository.version(address).is_frozen:
                continue
        advice = "which is not published. Publish that first, or leave out the number to run the live version."
        yield Diagnostic("approval", f"The rules run {address}, {advice}", Place(content.label))


def _draft_vocabularies(content: VersionContent, used: list[VersionContent], with_links: bool) -> list[Diagnostic]:
    """An error for each draft vocabulary in use. One that a policy only links to matters if its terms need approval."""
    names = {each.version.name for each in used} if with_links else {each.name for each in content.uses}
    advice = "is a draft. Publish it first, or use a published version."
    drafts = (each.version for each in used if not each.version.is_frozen and each.version.name in names)
    return [Diagnostic("vocabulary", f"The vocabulary {each} {advice}", Place(content.label)) for each in drafts]
