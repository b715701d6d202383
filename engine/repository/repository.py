"""The life cycle of versions: draft, published, deployed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from engine.model.documents import Document, Vocabulary, VocabularyUse
from engine.model.types import Schema
from engine.repository import arrivals
from engine.repository.contents import VersionContent
from engine.repository.database import Database
from engine.repository.deploying import DeploymentReview, review_deployment, set_deployed
from engine.repository.errors import RepositoryError
from engine.repository.ledger import Ledger
from engine.repository.locations import default_author, location_of
from engine.repository.records import (
    Address,
    HistoryEvent,
    RepositoryEntry,
    SearchMatch,
    Section,
    Version,
    alphabetically,
)

if TYPE_CHECKING:
    from engine.execution.loading import SchemaSource
    from engine.execution.rules import Rules
    from engine.facts.hosts import Host
    from engine.repository.deployed import Deployed
    from engine.repository.publishing import Review

Target: TypeAlias = Address | str


class Repository:
    """`location` is an SQLite file's path or a PostgreSQL URL, and by default a file in the user's data folder.

    Safe to share between threads. Each call is one transaction, and nothing is opened before the first.
    A target is an `Address`, or text such as "Pricing@1.2".
    """

    def __init__(self, location: str | os.PathLike[str] | None = None, *, author: str | None = None) -> None:
        self._database = Database(location_of(location))
        self.author = author or default_author()
        self.deployments = 0  # counts those made through this object, which its own hosts need not wait to notice

    @property
    def label(self) -> str:
        """The location, without any password."""
        return self._database.location.label

    def __repr__(self) -> str:
        return f"Repository({self.label!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def ledger(self, *, writes: bool = False, may_create: bool = True) -> Iterator[Ledger]:
        """One transaction, for the modules of this package."""
        with self._database.transaction(writes=writes, may_create=may_create) as connection:
            yield Ledger(connection, self.author)

    def entries(self) -> list[RepositoryEntry]:
        """Every name, in order. No version is read."""
        with self.ledger() as ledger:
            return ledger.entries()

    def versions(self, target: Target | None = None, *, with_deleted: bool = False) -> list[Version]:
        """Those of one name, or of all. Highest first."""
        with self.ledger() as ledger:
            found = ledger.versions(ledger.entry(Address.of(target)).id) if target else ledger.where()
        listed = (each.version for each in found if with_deleted or each.version.state != "deleted")
        return sorted(listed, key=alphabetically)

    def version(self, target: Target) -> Version:
        with self.ledger() as ledger:
            return ledger.numbered(Address.of(target)).version

    def history(self, target: Target) -> list[HistoryEvent]:
        """Of a name, or of one version. Latest first."""
        address = Address.of(target)
        with self.ledger() as ledger:
            version = ledger.find(address, even_deleted=True).id if address.number else None
            return ledger.history(ledger.entry(address).id, version)

    def search(self, text: str, limit: int = 500) -> list[SearchMatch]:
        from engine.repository.search import matches

        with self.ledger() as ledger:
            return matches(ledger, text, limit)

    def open(self, target: Target, revision: int | None = None) -> VersionContent:
        """A version, or an earlier save of it. A name alone means the highest deployed version."""
        with self.ledger(may_create=False) as ledger:
            stored = ledger.find(Address.of(target), even_deleted=revision is not None)
            content = ledger.content(stored, revision)
            if stored.version.is_frozen and content.revision == stored.version.revision:
                return replace(content, vocabularies=ledger.frozen_vocabularies(stored))
        return content.using(self.used_by(content))

    def used_by(self, content: VersionContent) -> list[VersionContent]:
        """Its vocabularies as they are now. One that is missing is left for the checker to report."""
        if not (uses := content.uses):
            return []
        with self.ledger() as ledger:
            return list({each.version: each for each in map(ledger.vocabulary, uses) if each}.values())

    def vocabulary(self, name: str, version: str = "") -> Vocabulary | None:
        """By name, or by a BRL vocabulary's id. Without a version it gives the highest, which may be a draft."""
        with self.ledger() as ledger:
            content = ledger.vocabulary(VocabularyUse(name, version))
        return content.runnable.vocabularies[0] if content else None

    def add(
        self,
        document: Document,
        *,
        schema: Schema | None = None,
        why: str = "",
        only: Section | None = None,
        as_next: bool = False,
    ) -> list[Version]:
        """Makes a draft of each vocabulary and ruleset, or of none. `as_next` moves on from a number that is taken."""
        waiting = arrivals.arrivals_of(document, schema, only)
        with self.ledger(writes=True) as ledger:
            added = [arrivals.admit(ledger, each, document.file, why, as_next) for each in waiting]
            arrivals.refuse_other_meanings(ledger, document, waiting)
        return list(filter(None, added))

    def copy(self, target: Target, *, major: bool = False, why: str = "") -> Version:
        """A draft with the next free minor or major number."""
        with self.ledger(writes=True) as ledger:
            return arrivals.copy(ledger, ledger.numbered(Address.of(target)), major, why)

    def save(
        self,
        target: Target,
        document: Document,
        *,
        base: int,
        schema: Schema | None = None,
        why: str = "",
        may_remove: bool = True,
    ) -> VersionContent:
        """Saves an edit of the revision `base`, merged with what others have saved since. A clash raises StaleError.

        Without `may_remove`, so does a merge that would take anything out of the document.
        Without a schema, the version keeps the types that it has.
        """
        from engine.repository.saving import save

        saved = save(self, Address.of(target), document, base, schema, why, may_remove)
        return saved.using(self.used_by(saved))

    def restore(self, target: Target, revision: int | None = None, *, why: str = "") -> Version:
        """Makes an earlier save the current one, or brings back a deleted draft. Later saves stay in the history."""
        with self.ledger(writes=True) as ledger:
            stored = ledger.numbered(Address.of(target), even_deleted=True)
            if stored.version.state == "deleted" and revision is None:
                return ledger.change(stored, "undeleted", why).version
            stored.refuse_if_frozen()
            if revision is None:
                raise RepositoryError(f"{stored.version} is not deleted. Say which of its saves to restore.")
            again = ledger.add_revision(ledger.content(stored, revision).packed)
            return ledger.change(stored, "restored", why, f"save {revision}", revision=again).version

    def delete(self, target: Target, *, why: str = "") -> Version:
        """Only a draft can be deleted. `restore` undoes it."""
        with self.ledger(writes=True) as ledger:
            stored = ledger.numbered(Address.of(target))
            stored.refuse_if_frozen()
            return ledger.change(stored, "deleted", why, state="deleted").version

    def rename(self, target: Target, name: str, *, why: str = "") -> Address:
        """Renames every version. Renaming back undoes it."""
        address, name = Address.of(target), arrivals.sound_name(name)
        if address.number:
            raise RepositoryError(f"All versions share one name. Leave out @{address.number}.")
        with self.ledger(writes=True) as ledger:
            entry = ledger.entry(address)
            if entry.deployed:
                raise RepositoryError(f'"{entry.name}" is deployed, and callers ask for it by name. Undeploy it first.')
            if rival := ledger.entry_row(Address(name, None, entry.kind)):
                if rival.latest or rival.id == entry.id:
                    raise RepositoryError(f'There is already a {entry.kind} named "{name}". Choose another name.')
                ledger.rename(rival, f"{name} (deleted {rival.id})", "Its name was needed.")
            ledger.rename(entry, name, why)
            return Address(name, None, entry.kind)

    def review(self, target: Target, *, host: Host | None = None) -> Review:
        """What publishing this draft would change, and what stands in its way."""
        from engine.repository.publishing import review

        return review(self, Address.of(target), host)

    def publish(self, target: Target | Review, *, why: str = "", despite: str = "") -> Version:
        """Freezes a draft exactly as it was reviewed. `despite` is the reason to do so although scenarios fail."""
        from engine.repository.publishing import publish

        return publish(self, self.review(target) if isinstance(target, Address | str) else target, why, despite)

    def review_deployment(
        self, target: Target, *, undeploy: bool = False, host: Host | None = None
    ) -> DeploymentReview:
        """What callers would get, and how the scenarios of the deployed rulesets that run this one would fare."""
        return review_deployment(self, Address.of(target), not undeploy, host)

    def deploy(
        self, target: Target | DeploymentReview, *, why: str = "", despite: str = "", host: Host | None = None
    ) -> Version:
        """`despite` is the reason to go ahead although scenarios of the rulesets that run this one fail."""
        return self._set_deployed(target, True, why, despite, host)

    def undeploy(
        self, target: Target | DeploymentReview, *, why: str = "", despite: str = "", host: Host | None = None
    ) -> Version:
        return self._set_deployed(target, False, why, despite, host)

    def _set_deployed(
        self, target: Target | DeploymentReview, is_wanted: bool, why: str, despite: str, host: Host | None
    ) -> Version:
        if not isinstance(target, DeploymentReview):
            target = self.review_deployment(target, undeploy=not is_wanted, host=host)
        changed = set_deployed(self, replace(target, is_wanted=is_wanted), why, despite)
        self.deployments += 1
        return changed

    def load(
        self, target: Target, *, schema: SchemaSource | None = None, host: Host | None = None, retriever: Any = None
    ) -> Rules:
        """Compiles one version, which then never changes. A name alone means the one that is deployed now."""
        from engine.repository.releases import Release

        return Release(self.open(target), self).source(schema=schema, host=host).load(retriever=retriever)

    def deployed(
        self, name: str, *, schema: SchemaSource | None = None, host: Host | None = None, retriever: Any = None
    ) -> Deployed:
        """The highest deployed version, whichever that is at each run."""
        from engine.repository.deployed import Deployed

        return Deployed(self, name, schema, host, retriever)
