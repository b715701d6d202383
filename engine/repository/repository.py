"""The life cycle of versions: draft, published, deployed. A save never overwrites what someone else has saved."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

from engine.formats.registry import RULESET
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import Finder, among
from engine.language.suggestions import suggestion
from engine.model.documents import Document, RuleSet, Vocabulary
from engine.model.errors import CheckError, Place
from engine.model.types import Schema
from engine.model.words import counted, first_lines
from engine.repository.contents import PackedVersion, VersionContent, is_same, pack, sections_of, sections_of_kind
from engine.repository.errors import ApprovalError, NotFoundError, RemovalError, RepositoryError, StaleError, TakenError
from engine.repository.records import Action, Address, Kind, Section, State, Version, VersionNumber, kind_of
from engine.repository.schedules import moment_text
from engine.repository.sign_offs import MOST_APPROVALS, SignOff
from engine.repository.store import Target, Transaction, VersionRow, VersionStore, fingerprint_of, frozen_text

if TYPE_CHECKING:
    from engine.execution.loading import SchemaSource
    from engine.execution.rules import Rules
    from engine.facts.hosts import Host
    from engine.repository.deployment_plans import DeploymentPlan
    from engine.repository.releases import Deployed
    from engine.repository.reviews import Review

_LONGEST_NAME = 200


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
        waiting = new_drafts(document, schema, only)
        with self.transaction(writes=True) as db:
            added = [add_draft(db, each, document.file, why, as_next) for each in waiting]
            _refuse_other_meanings(db, document, waiting)
        return list(filter(None, added))

    def copy(self, target: Target, *, major: bool = False, why: str = "") -> Version:
        """Starts a draft from a version, with the next free minor or major number."""
        with self.transaction(writes=True) as db:
            stored = db.numbered(Address.of(target))
            source = stored.version
            number = _next_number([each.version.number for each in db.versions(stored.entry)], source.number, major)
            draft = db.add_draft(source.name, source.kind, number, source.revision)
            return db.change(draft, "copied", why, f"from {source.number}", revision=source.revision)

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
        with self.transaction() as db:
            stored = db.draft(Address.of(target))
            before = db.content(stored, base)
        mine = replace(before, packed=pack(document, _section_for(stored.version, document), schema, before.packed))
        _refuse_to_drop_vocabularies(self, document, mine)
        saved = self._save_or_merge(before, mine, why, may_remove)
        return saved.using(self.used_by(saved))

    def _save_or_merge(self, base: VersionContent, mine: VersionContent, why: str, may_remove: bool) -> VersionContent:
        # Merging takes time, so it is done between transactions, and again if yet another save has come meanwhile.
        expected, merged = base, mine.packed
        while True:
            with self.transaction(writes=True) as db:
                stored = db.draft(mine.version.address)
                theirs = db.content(stored)
                if theirs.packed == mine.packed:
                    return theirs
                if theirs.packed == base.packed:
                    return _write(db, stored, "saved", mine.packed, why)
                if theirs.packed == expected.packed:
                    # What the author gave is kept too: it can be restored, and a file's next save starts from it.
                    unmerged = _write(db, stored, "saved", mine.packed, why).revision
                    detail = f"with save {theirs.revision}"
                    return replace(_write(db, stored, "merged", merged, "", detail), unmerged=unmerged)
            expected, merged = theirs, _merged(self, base, mine, theirs, may_remove)

    def restore(self, target: Target, revision: int | None = None, *, why: str = "") -> Version:
        """Makes an earlier save the current one, or brings back a deleted draft. Later saves stay in the history."""
        with self.transaction(writes=True) as db:
            stored = db.numbered(Address.of(target), even_deleted=True)
            if stored.version.state == "deleted" and revision is None:
                return db.change(stored, "undeleted", why)
            stored.refuse_if_frozen()
            if revision is None:
                raise RepositoryError(f"{stored.version} is not deleted. Say which of its saves to restore.")
            again = db.add_revision(db.content(stored, revision).packed)
            return db.change(stored, "restored", why, f"save {revision}", revision=again)

    def draw_on(self, target: Target, source: VersionNumber) -> None:
        """Notes that a draft takes in a save of another draft of its name, whose editors so become its editors."""
        with self.transaction(writes=True) as db:
            stored = db.draft(address := Address.of(target))
            if not db.numbered(replace(address, number=source), even_deleted=True).version.is_frozen:
                db.record(stored.entry, "drew", "", f"from {source}", version=stored.id)

    def delete(self, target: Target, *, why: str = "") -> Version:
        """Deletes a draft, which `restore` undoes. No other version can be deleted."""
        with self.transaction(writes=True) as db:
            return db.change(db.draft(Address.of(target)), "deleted", why, state="deleted")

    def rename(self, target: Target, name: str, *, why: str = "") -> Address:
        """Renames every version. Renaming back undoes it."""
        address, name = Address.of(target), _valid_name(name)
        if address.number:
            raise RepositoryError(f"All versions share one name. Leave out @{address.number}.")
        with self.transaction(writes=True) as db:
            entry = db.entry(address)
            if db.approvals_needed() and any(each.version.is_frozen for each in db.versions(entry.id)):
                cause = f'"{entry.name}" has published versions, and under another name they would reach other callers'
                raise ApprovalError(f"{cause} without an approval. Export it, and import it under the new name.")
            if (schedule := db.schedule(entry.id)).live or schedule.pending:
                advice = "Undeploy it first." if schedule.live else "Cancel its scheduled deployment first."
                raise RepositoryError(f'"{entry.name}" is deployed, and callers ask for it by name. {advice}')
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

    def set_policy(self, approvals: int, *, why: str = "") -> None:
        """Makes publishing need that many approvals, by people who did not edit the draft."""
        if type(approvals) is not int or not 0 <= approvals <= MOST_APPROVALS:
            raise RepositoryError(f"A policy asks for 0 to {MOST_APPROVALS} approvals.")
        with self.transaction(writes=True) as db:
            if (before := db.approvals_needed()) != approvals:
                db.add_policy(approvals, why, f"changed from {before} to {counted(approvals, 'approval')}")

    def submit(self, target: Target | VersionContent, *, why: str = "") -> SignOff:
        """Asks for a review of a draft as it is now. Any later change ends the request."""
        return self._remark(target, "submitted", why)

    def approve(self, target: Target | VersionContent, *, why: str = "") -> SignOff:
        """Approves what was submitted. Given the content that was looked at, it approves that or nothing."""
        return self._remark(target, "approved", why)

    def reject(self, target: Target | VersionContent, *, why: str = "") -> SignOff:
        """Sends a draft back to its authors, which voids its approvals."""
        if not why.strip():
            raise RepositoryError("Say why it is sent back, so that its authors know what to change.")
        return self._remark(target, "rejected", why)

    def _remark(self, target: Target | VersionContent, action: Action, why: str) -> SignOff:
        seen = fingerprint_of(target) if isinstance(target, VersionContent) else None
        with self.transaction(writes=True) as db:
            stored = db.draft(target.version.address if isinstance(target, VersionContent) else Address.of(target))
            fingerprint = db.fingerprint(stored)
            if seen not in (None, fingerprint):
                cause = f"{stored.version}, or a vocabulary that it uses, has changed meanwhile"
                raise ApprovalError(f"{cause}, so it was not {action}. Look at it again.")
            db.sign_off(stored, fingerprint).require(action, db.author)
            db.add_remark(stored, action, why, fingerprint)
            return db.sign_off(stored, fingerprint)

    def comment(self, target: Target | VersionContent, text: str, *, rule: str = "", row: int | None = None) -> SignOff:
        """Comments on a version, on one of its rules, or on a table's row, counted from 1."""
        if not text.strip():
            raise RepositoryError("The comment is empty.")
        content = target if isinstance(target, VersionContent) else self.open(self.version(target).address)
        if rule or row is not None:
            with self.transaction() as db:
                last = db.published_before(db.numbered(content.version.address))
                previous = db.content(last) if last else None
            _refuse_unknown_place(content.version, places_in(content, previous), rule, row)
        about = fingerprint_of(content)
        with self.transaction(writes=True) as db:
            stored = db.numbered(content.version.address)
            db.add_remark(stored, "commented", text, about, rule, row)
            return db.sign_off(stored)

    def publish(self, target: Target | Review, *, why: str = "", despite: str = "") -> Version:
        """Freezes a draft as reviewed, with its vocabularies. `despite` is the reason to do so if scenarios fail."""
        review = self.review(target) if isinstance(target, Address | str) else target
        content, version, failures = review.content, review.content.version, review.failures
        if review.errors:
            raise CheckError(review.errors)
        with self.transaction() as db:  # told first, since no reason makes up for it
            if db.approvals_needed():
                db.sign_off(db.draft(version.address)).require("published", db.author)
        if failures and not despite.strip():
            advice = f"{version} was not published. Mend the rules or the scenarios, or give a reason to go ahead."
            raise RepositoryError("\n".join((*failures, advice)))
        detail = f"although {len(failures)} of its scenarios failed: {despite.strip()}" if failures else ""
        vocabularies = frozen_text(content.vocabularies)
        with self.transaction(writes=True) as db:
            stored = db.draft(version.address)
            if stored.version.revision != content.revision:
                raise RepositoryError(
                    f"{stored.version.author} has saved {stored.version} meanwhile. Look at it again."
                )
            frozen = db.add_blob(vocabularies) if vocabularies else None
            return db.change(stored, "published", why, detail, state="published", vocabularies=frozen)

    def plan_deployment(
        self,
        target: Target,
        *,
        undeploy: bool = False,
        at: datetime | str | None = None,
        downgrade: bool = False,
        host: Host | None = None,
    ) -> DeploymentPlan:
        """What would change for callers, and how the scenarios of the live rulesets that run this one would fare."""
        from engine.repository.deployment_plans import plan_deployment

        return plan_deployment(self, Address.of(target), not undeploy, None if undeploy else at, host, downgrade)

    def plan_rollback(self, name: Target, *, host: Host | None = None) -> DeploymentPlan:
        """As `plan_deployment`, for going back to the version that was live before."""
        from engine.repository.deployment_plans import plan_rollback

        return plan_rollback(self, Address.of(name), host)

    def deploy(
        self,
        target: Target,
        *,
        at: datetime | str | None = None,
        downgrade: bool = False,
        why: str = "",
        despite: str = "",
        host: Host | None = None,
    ) -> Version:
        """Makes a published version the live one, now or `at` a moment. `despite` is as for `publish`.

        Without `downgrade` or `at`, one below the live version that no rollback would reach only becomes a fallback.
        """
        plan = self.plan_deployment(target, at=at, downgrade=downgrade, host=host)
        return self.carry_out(plan, why=why, despite=despite)

    def undeploy(self, target: Target, *, why: str = "", despite: str = "", host: Host | None = None) -> Version:
        """Takes a version out of use. Callers go back to the one that was live before, if there is one."""
        return self.carry_out(self.plan_deployment(target, undeploy=True, host=host), why=why, despite=despite)

    def rollback(self, name: Target, *, why: str = "", despite: str = "", host: Host | None = None) -> Version:
        """Goes back to the version that was live before, and gives that."""
        plan = self.plan_rollback(name, host=host)
        self.carry_out(plan, why=why, despite=despite)
        assert plan.served is not None
        return replace(plan.served, state="deployed")

    def carry_out(self, plan: DeploymentPlan, *, why: str = "", despite: str = "") -> Version:
        """Deploys or undeploys as planned, unless what is deployed has changed since."""
        done: Action = "scheduled" if plan.moment else "deployed" if plan.is_wanted else "undeployed"
        if plan.failures and not despite.strip():
            advice = f"{plan.version} was not {done}. Mend the rules, or give a reason to go ahead."
            raise RepositoryError("\n".join((*plan.failures, advice)))
        details = [f"for {moment_text(plan.moment)}"] if plan.moment else []
        if plan.served and plan.is_fallback:
            details.append(f"as a fallback for {plan.served.number}")
        if plan.served and plan.difference and not plan.is_wanted:
            details.append(f"back to {plan.served.number}")
        if plan.failures:
            details.append(f"although {counted(len(plan.failures), 'test')} failed: {despite.strip()}")
        with self.transaction(writes=True) as db:
            stored = plan.confirmed(db)
            changed = db.add_deployment(stored, done, why, ", ".join(details), plan.moment, by_number=plan.is_fallback)
        self.deployments += 1
        return changed

    def cancel(self, target: Target, *, why: str = "") -> Version:
        """Cancels a version's scheduled deployment."""
        with self.transaction(writes=True) as db:
            stored = db.numbered(Address.of(target))
            if (moment := stored.version.scheduled) is None:
                advice = " It is live already: roll it back instead." if stored.version.state == "deployed" else ""
                raise RepositoryError(f"{stored.version} is not set to go live later.{advice}")
            changed = db.add_deployment(stored, "cancelled", why, f"the deployment for {moment_text(moment)}")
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
        """Rules that run the live version, whichever that is at each run."""
        from engine.repository.releases import Deployed

        return Deployed(self, name, schema, host, retriever)


def places_in(content: VersionContent, previous: VersionContent | None) -> dict[str, int]:
    """The rules and terms that can be commented on, removed ones too, each with its number of rows."""
    from engine.analysis.items import name_of

    found: dict[str, int] = {}
    for section in (each.section for each in (content, previous) if each):
        for rule in section.rules if isinstance(section, RuleSet) else ():
            found[rule.name] = max(found.get(rule.name, 0), len(rule.table.rows) if rule.table else 0)
        found |= {name: 0 for name in map(name_of, section.terms) if name not in found}
    return found


def _refuse_unknown_place(version: Version, places: dict[str, int], rule: str, row: int | None) -> None:
    if not rule:
        raise RepositoryError("Name the table that the row is in.")
    if rule not in places:
        raise NotFoundError(f'{version} has no rule, table or term named "{rule}".{suggestion(rule, places)}')
    if row is not None and not 1 <= row <= places[rule]:
        raise NotFoundError(f'"{rule}" has no row {row}. It has {counted(places[rule], "row")}.')


def stored_vocabularies(repository: Repository) -> list[tuple[Vocabulary, State]]:
    """Every version of every vocabulary, with its state."""
    versions = (each for each in repository.versions() if each.kind == "vocabulary")
    found = ((repository.vocabulary(each.name, str(each.number)), each.state) for each in versions)
    return [(vocabulary, state) for vocabulary, state in found if vocabulary]


def finder(repository: Repository) -> Finder:
    """Finds the repository's vocabularies, for rules that are kept elsewhere."""
    return lambda use: repository.vocabulary(use.name, use.version)


class NewDraft(NamedTuple):
    """A ruleset or vocabulary that is packed and ready to be added."""

    section: Section
    name: str
    kind: Kind
    number: VersionNumber
    packed: PackedVersion


def new_drafts(document: Document, schema: Schema | None, chosen: Section | None) -> list[NewDraft]:
    """Packs each section of a document, or the chosen one. A chosen ruleset brings the file's vocabularies."""
    sections = sections_of(document)
    if chosen is not None:
        sections = [*document.vocabularies, chosen] if isinstance(chosen, RuleSet) else [chosen]
    if not sections:
        raise RepositoryError("There is no ruleset or vocabulary here to add.", Place(document.file))
    found = []
    for section in sections:
        name = _valid_name(section.name.strip() or PurePath(document.file).stem)
        number = VersionNumber.of(section.version or "1")
        if number is None:
            cause = f'"{name}" has the version {section.version}. A repository needs MAJOR.MINOR, such as 1.0.'
            raise RepositoryError(cause, Place(document.file, section.line))
        packed = pack(document, section, schema if isinstance(section, RuleSet) else None)
        found.append(NewDraft(section, name, kind_of(section), number, packed))
    return found


def add_draft(db: Transaction, new: NewDraft, file: str, why: str, as_next: bool) -> Version | None:
    """Adds a draft. It gives None for a vocabulary that is there already, as many files carry a copy of one."""
    section, name, kind, number, packed = new
    entry = db.entry_row(Address(name, None, kind))
    live = {each.version.number: each for each in db.versions(entry.id)} if entry else {}
    is_taken = number in live if section.version else bool(live)
    if is_taken:
        rivals = [live[number]] if section.version else [*live.values()]
        if isinstance(section, Vocabulary) and any(is_same(section, db.content(each).section) for each in rivals):
            return None
        if not as_next:
            raise TakenError(f"The repository already has the {kind} {rivals[0].version}.", Place(file))
        number = _next_number([*live], rivals[0].version.number, major=False)
    revision = db.add_revision(packed)
    draft = db.add_draft(name, kind, number, revision)
    detail = file and f"from {PurePath(file).name}"
    return db.change(draft, "imported" if file else "created", why, detail, revision=revision)


def _valid_name(name: str) -> str:
    """The name without blanks around it. Raises RepositoryError if a repository cannot have it."""
    name = name.strip()
    if not name or len(name) > _LONGEST_NAME or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        raise RepositoryError(f"A name has 1 to {_LONGEST_NAME} characters, on one line.")
    if Address.of(name).number:
        raise RepositoryError(
            f'"{name}" would be taken for a version. Choose a name that does not end in @ and a number.'
        )
    return name


def _refuse_other_meanings(db: Transaction, document: Document, added: Iterable[NewDraft]) -> None:
    """Refuses rules that come with their vocabulary, but would get another version of it here."""
    for ruleset in (each.section for each in added if isinstance(each.section, RuleSet)):
        for use in ruleset.uses:
            own, kept = among(document.vocabularies)(use), db.vocabulary(use)
            if own and kept and not is_same(own, kept.section):
                raise RepositoryError(
                    f'"{ruleset.name}" would use {kept.version}, which is not the vocabulary in this file. '
                    "Give that one a version of its own, and name it after `uses`.",
                    Place(document.file, ruleset.line),
                )


def _next_number(taken: list[VersionNumber], source: VersionNumber, major: bool) -> VersionNumber:
    if major:
        number = VersionNumber(max(taken).major + 1, 0)
    else:
        number = VersionNumber(source.major, max(each.minor for each in taken if each.major == source.major) + 1)
    if VersionNumber.of(str(number)) is None:
        raise RepositoryError(f"There is no version after {source}: each part has at most nine digits.")
    return number


def _write(
    db: Transaction, stored: VersionRow, action: Action, packed: PackedVersion, why: str, detail: str = ""
) -> VersionContent:
    revision = db.add_revision(packed)
    return VersionContent(db.change(stored, action, why, detail, revision=revision), revision, packed)


def _merged(
    repository: Repository, before: VersionContent, mine: VersionContent, theirs: VersionContent, may_remove: bool
) -> PackedVersion:
    from engine.analysis.merging import merge  # both are slow to import, and few saves need them
    from engine.repository.scenario_facts import merged_givens

    outcome = merge(before.as_text, mine.as_text, theirs.as_text)
    clashes = [str(each) for each in outcome.clashes]
    old, own, other = before.packed, mine.packed, theirs.packed
    if len({old.types, own.types, other.types}) == 3:
        clashes.append("The types from a schema: Both changed them.")
    givens, disputed = merged_givens(old.givens, own.givens, other.givens)
    clashes += (f'The facts in "{each}": Both changed them.' for each in disputed)
    if clashes or (not may_remove and (removals := outcome.removals())):
        author = next(each.author for each in repository.history(theirs.version.address) if each.revision)
        head = f"{author} has saved {theirs.version} meanwhile, and"
        if clashes:
            raise StaleError("\n".join((f"{head} the changes clash. Nothing was saved.", *clashes)), before, theirs)
        cause = f"{head} a merge would remove what you still have. Nothing was saved."
        raise RemovalError(f"{cause}\n{first_lines(removals, 20)}", before, theirs)
    return (other if own.original == old.original else own)._replace(
        text=document_bytes(outcome.content, RULESET.ending),
        types=other.types if own.types == old.types else own.types,
        givens=givens,
        is_format_1=False,
        is_text=own.is_text or other.is_text,
    )


def _section_for(version: Version, document: Document) -> Section:
    """The section to save: the only one of the version's kind, or else the one of its name."""
    peers = sections_of_kind(document, version.kind)
    named = [each for each in peers if each.name == version.name]
    for found in (peers, named, [each for each in named if each.version == str(version.number)]):
        if len(found) == 1:
            return found[0]
    cause = f"There are {len(peers)} here, and it is not clear which is meant" if peers else "There is none here"
    raise RepositoryError(f"{version} holds one {version.kind}. {cause}.", Place(document.file))


def _refuse_to_drop_vocabularies(repository: Repository, document: Document, mine: VersionContent) -> None:
    """Refuses a vocabulary beside a ruleset that the repository lacks, since it is not saved with it."""
    for each in document.vocabularies if mine.version.kind == "ruleset" else ():
        known = repository.vocabulary(each.name, each.version) or repository.vocabulary(each.name)
        if not (known and is_same(each, known)) and not any(is_same(each, one) for one in mine.imported_vocabularies):
            raise RepositoryError(
                f'The vocabulary "{each.name}" here is not as the repository has it, and has versions of its own. '
                "Save or import it first.",
                Place(document.file, each.line),
            )
