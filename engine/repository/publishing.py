"""Looks a draft over, and freezes it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from engine.analysis.comparison import Change, compare, summary
from engine.analysis.items import heading
from engine.formats.registry import RULESET
from engine.formats.saving import document_bytes
from engine.language.terms import check_vocabulary
from engine.model.documents import Document, Vocabulary
from engine.model.errors import CheckError, Diagnostic, Place
from engine.repository.contents import VersionContent
from engine.repository.errors import FrozenError, RepositoryError
from engine.repository.packing import holding, sections_of
from engine.repository.records import Address, Version
from engine.repository.releases import Release
from engine.scenarios.running import ScenarioRunner, failure_messages

if TYPE_CHECKING:
    from engine.facts.hosts import Host
    from engine.repository.repository import Repository


@dataclass(frozen=True)
class Review:
    """`previous` is the last published version. Errors stop publishing, and so do failures unless a reason is given."""

    content: VersionContent
    previous: VersionContent | None
    errors: tuple[Diagnostic, ...]
    failures: tuple[str, ...]  # a sentence for each scenario that fails

    @cached_property
    def changes(self) -> list[Change]:
        """Of the version itself, and of the vocabularies that it uses. In a first version, everything is added."""
        new = self.content.runnable
        if self.previous:
            return compare(self.previous.runnable, new)
        return compare(holding(new, *map(heading, sections_of(new))), new)

    def changes_text(self) -> str:
        previous = self.previous
        since = f"Since {previous.version}" if previous else f"{self.content.version} is the first to be published"
        lines = [f"{since}: {summary(self.changes).lower()}.", *(f"  {each}" for each in self.changes)]
        if previous and previous.packed.types != self.content.packed.types:
            lines.append("The types that come from a schema have changed.")
        return "\n".join(lines)


def review(repository: Repository, address: Address, host: Host | None) -> Review:
    with repository.ledger() as ledger:
        stored = ledger.numbered(address)
        version = stored.version
        if version.is_frozen:
            raise FrozenError(f"{version} is already published.")
        content = ledger.content(stored)
        published = [each.version for each in ledger.versions(stored.entry) if each.version.is_frozen]
    used = repository.used_by(content)
    content = content.using(used)
    # A fix to an old line is compared with that line, and not with a later major version.
    last = next((each for each in published if each.number < version.number), published[-1] if published else None)
    section, errors, failed = content.section, _draft_vocabularies(content, used), tuple[str, ...]()
    if isinstance(section, Vocabulary):
        errors += check_vocabulary(section, content.label)
    else:
        source = Release(content, repository).source(host=host)
        checked = source.check(section)
        errors += checked.errors
        if not checked.errors:
            failed = failure_messages(ScenarioRunner(checked, source))
    return Review(content, repository.open(last.address) if last else None, tuple(errors), failed)


def _draft_vocabularies(content: VersionContent, used: list[VersionContent]) -> list[Diagnostic]:
    """A policy's links to vocabularies only word its rules, and do not hold it back."""
    names = {each.name for each in content.uses}
    advice = "is a draft. Publish it first, or use a published version."
    drafts = (each.version for each in used if not each.version.is_frozen and each.version.name in names)
    return [Diagnostic("vocabulary", f"The vocabulary {each} {advice}", Place(content.label)) for each in drafts]


def publish(repository: Repository, review: Review, why: str, despite: str) -> Version:
    content = review.content
    if review.errors:
        raise CheckError(review.errors)
    if review.failures and not despite.strip():
        advice = f"{content.version} was not published. Mend the rules or the scenarios, or give a reason to go ahead."
        raise RepositoryError("\n".join((*review.failures, advice)))
    detail = f"although {len(review.failures)} of its scenarios failed: {despite.strip()}" if review.failures else ""
    vocabularies = (
        document_bytes(Document(vocabularies=content.vocabularies), RULESET.ending) if content.vocabularies else None
    )
    with repository.ledger(writes=True) as ledger:
        stored = ledger.numbered(content.version.address)
        stored.refuse_if_frozen()
        if stored.version.revision != content.revision:
            raise RepositoryError(f"{stored.version.author} has saved {stored.version} meanwhile. Look at it again.")
        frozen = ledger.add_blob(vocabularies) if vocabularies else None
        return ledger.change(stored, "published", why, detail, state="published", vocabularies=frozen).version
