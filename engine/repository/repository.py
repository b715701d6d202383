"""The life cycle of versions: draft, published, deployed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine.formats.registry import RULESET
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import Finder
from engine.model.documents import Document, Vocabulary
from engine.model.errors import CheckError
from engine.model.types import Schema
from engine.model.words import counted
from engine.repository import drafts
from engine.repository.contents import VersionContent
from engine.repository.errors import RepositoryError
from engine.repository.records import Action, Address, Section, State, Version
from engine.repository.store import Target, VersionStore

if TYPE_CHECKING:
    from engine.execution.loading import SchemaSource
    from engine.execution.rules import Rules
    from engine.facts.hosts import Host
    from engine.repository.releases import Deployed
    from engine.repository.reviews import DeploymentReview, Review


class Repository(VersionStore):
    """Versions of rules in a database: drafts, which are published, and then deployed to callers.

    `location` is an SQLite file's path or a PostgreSQL URL, and by default a file in the user's data folder. A target
    is an `Address`, or text such as "Pricing@1.2".

    It is safe to share between threads. Each call is one transaction, and nothing is opened before the first.
    """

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
        waiting = drafts.new_drafts(document, schema, only)
        with self.transaction(writes=True) as db:
            added = [drafts.add_draft(db, each, document.file, why, as_next) for each in waiting]
            drafts.refuse_other_meanings(db, document, waiting)
        return list(filter(None, added))

    def copy(self, target: Target, *, major: bool = False, why: str = "") -> Version:
        """Starts a draft from a version, with the next free minor or major number."""
        with self.transaction(writes=True) as db:
            return drafts.copy_version(db, db.numbered(Address.of(target)), major, why)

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
        saved = drafts.save_draft(self, Address.of(target), document, base, schema, why, may_remove)
        return saved.using(self.used_by(saved))

    def restore(self, target: Target, revision: int | None = None, *, why: str = "") -> Version:
        """Makes an earlier save the current one, or brings back a deleted draft. Later saves stay in the history."""
        with self.transaction(writes=True) as db:
            stored = db.numbered(Address.of(target), even_deleted=True)
            if stored.version.state == "deleted" and revision is None:
                return db.change(stored, "undeleted", why).version
            stored.refuse_if_frozen()
            if revision is None:
                raise RepositoryError(f"{stored.version} is not deleted. Say which of its saves to restore.")
            again = db.add_revision(db.content(stored, revision).packed)
            return db.change(stored, "restored", why, f"save {revision}", revision=again).version

    def delete(self, target: Target, *, why: str = "") -> Version:
        """Deletes a draft, which `restore` undoes. No other version can be deleted."""
        with self.transaction(writes=True) as db:
            return db.change(db.draft(Address.of(target)), "deleted", why, state="deleted").version

    def rename(self, target: Target, name: str, *, why: str = "") -> Address:
        """Renames every version. Renaming back undoes it."""
        address, name = Address.of(target), drafts.valid_name(name)
        if address.number:
            raise RepositoryError(f"All versions share one name. Leave out @{address.number}.")
        with self.transaction(writes=True) as db:
            entry = db.entry(address)
            if entry.deployed:
                raise RepositoryError(f'"{entry.name}" is deployed, and callers ask for it by name. Undeploy it first.')
            if rival := db.entry_row(Address(name, None, entry.kind)):
                if rival.latest or rival.id == entry.id:
                    raise RepositoryError(f'There is already a {entry.kind} named "{name}". Choose another name.')
                db.rename(rival, f"{name} (deleted {rival.id})", "Its name was needed.")
            db.rename(entry, name, why)
            return Address(name, None, entry.kind)

    def review(self, target: Target, *, host: Host | None = None) -> Review:
        """What publishing this draft would change, and what stands in its way."""
        from engine.repository.reviews import review_draft

        return review_draft(self, Address.of(target), host)

    def publish(self, target: Target | Review, *, why: str = "", despite: str = "") -> Version:
        """Freezes a draft as reviewed, with its vocabularies. `despite` is the reason to do so if scenarios fail."""
        review = self.review(target) if isinstance(target, Address | str) else target
        content, version, failures = review.content, review.content.version, review.failures
        if review.errors:
            raise CheckError(review.errors)
        if failures and not despite.strip():
            advice = f"{version} was not published. Mend the rules or the scenarios, or give a reason to go ahead."
            raise RepositoryError("\n".join((*failures, advice)))
        detail = f"although {len(failures)} of its scenarios failed: {despite.strip()}" if failures else ""
        used = Document(vocabularies=content.vocabularies)
        vocabularies = document_bytes(used, RULESET.ending) if used.vocabularies else None
        with self.transaction(writes=True) as db:
            stored = db.draft(version.address)
            if stored.version.revision != content.revision:
                raise RepositoryError(
                    f"{stored.version.author} has saved {stored.version} meanwhile. Look at it again."
                )
            frozen = db.add_blob(vocabularies) if vocabularies else None
            return db.change(stored, "published", why, detail, state="published", vocabularies=frozen).version

    def review_deployment(
        self, target: Target, *, undeploy: bool = False, host: Host | None = None
    ) -> DeploymentReview:
        """What callers would get, and how the scenarios of the deployed rulesets that run this one would fare."""
        from engine.repository.reviews import review_deployment

        return review_deployment(self, Address.of(target), not undeploy, host)

    def deploy(
        self, target: Target | DeploymentReview, *, why: str = "", despite: str = "", host: Host | None = None
    ) -> Version:
        """Lets callers run a published version. `despite` is the reason to do so although scenarios fail."""
        return self._set_deployed(target, True, why, despite, host)

    def undeploy(
        self, target: Target | DeploymentReview, *, why: str = "", despite: str = "", host: Host | None = None
    ) -> Version:
        """Takes a version out of use, on the same terms as `deploy`."""
        return self._set_deployed(target, False, why, despite, host)

    def _set_deployed(
        self, review: Target | DeploymentReview, is_wanted: bool, why: str, despite: str, host: Host | None
    ) -> Version:
        if isinstance(review, Address | str):
            review = self.review_deployment(review, undeploy=not is_wanted, host=host)
        done: Action = "deployed" if is_wanted else "undeployed"
        if review.failures and not despite.strip():
            advice = f"{review.version} was not {done}. Mend the rules, or give a reason to go ahead."
            raise RepositoryError("\n".join((*review.failures, advice)))
        detail = (
            f"although {counted(len(review.failures), 'test')} failed: {despite.strip()}" if review.failures else ""
        )
        with self.transaction(writes=True) as db:
            stored = db.deployable(review.version.address, is_wanted)
            if review.tested and {each.version for each in db.deployed_rulesets()} != review.deployed:
                raise RepositoryError("Someone has changed what is deployed meanwhile. Try again.")
            changed = db.change(stored, done, why, detail, state="deployed" if is_wanted else "published")
        self.deployments += 1
        return changed.version

    def load(
        self, target: Target, *, schema: SchemaSource | None = None, host: Host | None = None, retriever: Any = None
    ) -> Rules:
        """Compiles one version, which then never changes. A name alone means the one that is deployed now."""
        from engine.repository.releases import Release

        return Release(self.open(target), self).source(schema=schema, host=host).load(retriever=retriever)

    def deployed(
        self, name: str, *, schema: SchemaSource | None = None, host: Host | None = None, retriever: Any = None
    ) -> Deployed:
        """Rules that run the highest deployed version, whichever that is at each run."""
        from engine.repository.releases import Deployed

        return Deployed(self, name, schema, host, retriever)


def stored_vocabularies(repository: Repository) -> list[tuple[Vocabulary, State]]:
    """Every version of every vocabulary, with its state."""
    versions = (each for each in repository.versions() if each.kind == "vocabulary")
    found = ((repository.vocabulary(each.name, str(each.number)), each.state) for each in versions)
    return [(vocabulary, state) for vocabulary, state in found if vocabulary]


def finder(repository: Repository) -> Finder:
    """Finds the repository's vocabularies, for rules that are kept elsewhere."""
    return lambda use: repository.vocabulary(use.name, use.version)
