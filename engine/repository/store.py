"""Reads and writes the repository's tables: `VersionStore` for callers, and `Transaction` for the queries."""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Any, Self, TypeAlias, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, delete, exists, insert, literal, null, select, true, update

from engine.formats.files import read_bytes
from engine.formats.registry import RULESET
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import is_meant
from engine.language.suggestions import suggestion
from engine.model.documents import Document, Vocabulary, VocabularyUse
from engine.model.source import decode
from engine.repository.contents import PackedVersion, VersionContent
from engine.repository.database import DamagedError, Database, stated_format
from engine.repository.errors import FrozenError, NotFoundError
from engine.repository.locations import default_author, location_of
from engine.repository.records import (
    Action,
    Address,
    HistoryEvent,
    Kind,
    RepositoryEntry,
    SearchMatch,
    State,
    Version,
    VersionNumber,
    alphabetically,
    lineage,
)
from engine.repository.schedules import Deployment, DeploymentEvent, Schedule, zoned
from engine.repository.sign_offs import ApprovalPolicy, Fingerprint, Remark, SignOff, editors_of, place_text
from engine.repository.tables import (
    FIRST_FORMAT,
    FORMAT,
    blobs,
    deployments,
    entries,
    events,
    policies,
    remarks,
    revisions,
    search_texts,
    verdicts,
    versions,
)

T = TypeVar("T")
Target: TypeAlias = Address | str

_VERSIONS = (
    select(versions, entries.c.name, entries.c.kind)
    .join(entries)
    .order_by(entries.c.name, entries.c.kind, versions.c.major.desc(), versions.c.minor.desc())
)
_EVENTS = select(events, versions.c.major, versions.c.minor).outerjoin(versions, events.c.version == versions.c.id)
_FEW = 100  # names, beyond which it is quicker to read the deployments of all
_IS_KEPT = versions.c.state != "deleted"


class VersionStore:
    """A repository's database, and all that can be read from it. `Repository` adds the changes."""

    def __init__(self, location: str | os.PathLike[str] | None = None, *, author: str | None = None) -> None:
        self._database = Database(location_of(location))
        self._author = author or default_author()
        self.deployments = 0  # counts those made through this object, which its own hosts need not wait to notice

    @cached_property
    def author(self) -> str:
        """Whom the history names. On PostgreSQL that is the database's user, whatever was given."""
        if self.is_file:
            return self._author
        with self.transaction() as db:
            return db.author

    @property
    def is_file(self) -> bool:
        return self._database.location.file is not None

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
    def transaction(self, *, writes: bool = False, may_create: bool = True) -> Iterator[Transaction]:
        """Begins a transaction, for the modules of this package."""
        with self._database.transaction(writes=writes, may_create=may_create) as connection:
            yield Transaction(connection, self._author)

    def entries(self) -> list[RepositoryEntry]:
        """Every name, in order. No version is read."""
        with self.transaction() as db:
            return db.entries()

    def versions(self, target: Target | None = None, *, with_deleted: bool = False) -> list[Version]:
        """The versions of one name, or of all, highest first."""
        with self.transaction() as db:
            found = db.where(versions.c.entry == db.entry(Address.of(target)).id) if target else db.where()
        listed = (each.version for each in found if with_deleted or each.version.state != "deleted")
        return sorted(listed, key=alphabetically)

    def version(self, target: Target) -> Version:
        with self.transaction() as db:
            return db.numbered(Address.of(target)).version

    def history(self, target: Target) -> list[HistoryEvent]:
        """What was done to a name, or to one version, latest first."""
        address = Address.of(target)
        with self.transaction() as db:
            version = db.find(address, even_deleted=True).id if address.number else None
            return db.history(db.entry(address).id, version)

    def schedule(self, name: Target, at: datetime | str | None = None) -> Schedule:
        """What is live and what is set to follow it: now, or at a moment in the past or the future."""
        with self.transaction(may_create=False) as db:
            return db.schedule(db.entry(Address.of(name)).id, zoned(at) if at else None)

    def live(self, name: Target, at: datetime | str | None = None) -> Version | None:
        """The version that callers get, now or at that moment."""
        number = self.schedule(name, at).live
        return self.version(replace(Address.of(name), number=number)) if number else None

    def policies(self) -> list[ApprovalPolicy]:
        """Each setting of the policy, the one in force first. With none, publishing needs no approval."""
        with self.transaction() as db:
            return db.policies()

    def sign_off(self, target: Target) -> SignOff:
        """Who asked for a version's review, who approved it, and all that was said."""
        with self.transaction() as db:
            return db.sign_off(db.numbered(Address.of(target)))

    def in_review(self) -> list[SignOff]:
        """Each draft whose review has been asked for, at any stage. The one that was asked for first comes first."""
        with self.transaction() as db:
            found = [each for each in map(db.sign_off, db.submitted()) if each.stage != "not asked"]
        return sorted(found, key=lambda each: (each.request or each.remarks[-1]).time)

    def search(self, text: str, limit: int = 500) -> list[SearchMatch]:
        """Finds text in every version, whatever its letter case."""
        with self.transaction() as db:
            return db.search(text, limit)

    def open(self, target: Target, revision: int | None = None, *, at: datetime | None = None) -> VersionContent:
        """A version, or an earlier save of it. A name alone means the version that is live, now or `at` a moment."""
        with self.transaction(may_create=False) as db:
            stored = db.find(Address.of(target), even_deleted=revision is not None, at=at)
            content = db.content(stored, revision)
            if stored.version.is_frozen and content.revision == stored.version.revision:
                return replace(content, vocabularies=db.frozen_vocabularies(stored))
        return content.using(self.used_by(content))

    def used_by(self, content: VersionContent) -> list[VersionContent]:
        """The vocabularies that a save uses, as they are now. One that is missing is left for the checker."""
        if not (uses := content.uses):
            return []
        with self.transaction() as db:
            return db.vocabularies(uses)

    def vocabulary(self, name: str, version: str = "") -> Vocabulary | None:
        """Finds a vocabulary by name or BRL id. Without a version it gives the highest, which may be a draft."""
        with self.transaction() as db:
            content = db.vocabulary(VocabularyUse(name, version))
        return content.runnable.vocabularies[0] if content else None


@dataclass(frozen=True, slots=True)
class VersionRow:
    """A version, and the keys of its rows."""

    version: Version
    id: int
    entry: int
    vocabularies: str | None

    @classmethod
    def of(cls, row: Row[Any], schedule: Schedule) -> VersionRow:
        number = VersionNumber(row.major, row.minor)
        stored: State = "published" if row.state == "deployed" else row.state  # earlier formats could mark several
        state: State = "deployed" if number == schedule.live else stored
        moment = schedule.moment_of(number)
        version = Version(row.name, row.kind, number, state, row.revision, row.author, _time(row.time), moment)
        return cls(version, row.id, row.entry, row.vocabularies)

    def refuse_if_frozen(self) -> None:
        if self.version.is_frozen:
            raise FrozenError(f"{self.version} is published, so it never changes. Copy it to a new version.")


def _read(reader: Callable[[Any], T], value: object) -> T:
    try:
        return reader(value)
    except (zlib.error, ValueError, TypeError):
        raise DamagedError from None


def _time(text: str) -> datetime:
    return _read(datetime.fromisoformat, text)


def frozen_text(vocabularies: Iterable[Vocabulary]) -> bytes | None:
    """The vocabularies as a published version keeps them."""
    used = Document(vocabularies=tuple(vocabularies))
    return document_bytes(used, RULESET.ending) if used.vocabularies else None


def fingerprint_of(content: VersionContent) -> Fingerprint:
    text = frozen_text(content.vocabularies)
    return Fingerprint(content.version.name, content.revision, hashlib.sha256(text).hexdigest() if text else None)


@lru_cache(32)
def _uses(version: Version, packed: PackedVersion) -> list[VocabularyUse]:
    """Spares parsing each draft in review whenever the window asks what waits."""
    return VersionContent(version, version.revision, packed).uses


def _storable(text: str) -> str:
    """Makes text fit to store. PostgreSQL's holds no NUL, and neither database takes half a surrogate pair."""
    return text.replace("\0", "\ufffd").encode(errors="backslashreplace").decode()


class Transaction:
    """The queries and changes of one transaction. Each change is signed with its author and time."""

    def __init__(self, connection: Connection, author: str) -> None:
        self._connection, self._execute = connection, connection.execute
        self._given_author = author
        self._deployment_events: dict[int, list[DeploymentEvent]] = {}  # by entry

    @cached_property
    def _stamp(self) -> tuple[str, datetime]:
        if self._connection.dialect.name == "sqlite":
            return _storable(self._given_author), datetime.now(UTC)
        user, time = self._connection.exec_driver_sql("SELECT session_user, clock_timestamp()").one()
        return user, time.astimezone(UTC)

    @property
    def author(self) -> str:
        return self._stamp[0]

    @property
    def now(self) -> datetime:
        """The repository's clock: the server's, or for a file this machine's. It stands still for the transaction."""
        return self._stamp[1]

    @property
    def _signature(self) -> dict[str, str]:
        return {"author": self.author, "time": self.now.isoformat(timespec="seconds")}

    @cached_property
    def _format(self) -> str | None:
        return stated_format(self._connection)

    def entries(self) -> list[RepositoryEntry]:
        rows = self._execute(select(entries).where(entries.c.latest.is_not(None))).all()
        schedules = self.schedules(each.id for each in rows)
        found = (
            RepositoryEntry(r.name, r.kind, VersionNumber.of(r.latest) or VersionNumber(), schedules[r.id].live)
            for r in rows
        )
        return sorted(found, key=alphabetically)

    def entry_row(self, address: Address) -> Row[Any] | None:
        name = _storable(address.name)
        spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)  # é is typed both ways
        rows = self._execute(select(entries).where(entries.c.name.in_(spellings)).order_by(entries.c.kind))
        fitting = [row for row in rows if address.kind in (None, row.kind)]
        return min(fitting, key=lambda row: row.latest is None, default=None)

    def entry(self, address: Address) -> Row[Any]:
        if row := self.entry_row(address):
            return row
        name, _, number = address.name.rpartition("@")
        if name and (meant := self.entry_row(Address(name, None, address.kind))):
            raise NotFoundError(f'"{number}" is not a version number. Instead, {self._choices(meant)}')
        hint = suggestion(address.name, (each.name for each in self.entries() if address.kind in (None, each.kind)))
        raise NotFoundError(f'The repository has no {address.kind or "ruleset"} named "{address.name}".{hint}')

    def where(self, *conditions: ColumnElement[bool]) -> list[VersionRow]:
        """The versions that meet the conditions, highest first."""
        return self._version_rows(self._execute(_VERSIONS.where(*conditions)).all())

    def _version_rows(self, rows: Sequence[Row[Any]]) -> list[VersionRow]:
        schedules = self.schedules(each.entry for each in rows if each.state not in ("draft", "deleted"))
        return [VersionRow.of(each, schedules.get(each.entry) or Schedule()) for each in rows]

    def versions(self, entry: int) -> list[VersionRow]:
        """The versions of a name, highest first, without the deleted ones."""
        return self.where(versions.c.entry == entry, _IS_KEPT)

    def find(self, address: Address, *, even_deleted: bool = False, at: datetime | None = None) -> VersionRow:
        """The version at an address. One without a number means the live version."""
        entry = self.entry(address)
        number = address.number or self.schedule(entry.id, at).live
        if number is None:
            raise NotFoundError(f'No version of "{entry.name}" is deployed. Deploy one, or {self._choices(entry)}')
        found = self.where(versions.c.entry == entry.id, versions.c.major == number[0], versions.c.minor == number[1])
        if not found:
            raise NotFoundError(f'"{entry.name}" has no version {number}. Instead, {self._choices(entry)}')
        if found[0].version.state == "deleted" and not even_deleted:
            raise NotFoundError(f"{found[0].version} was deleted. Restore it first.")
        return found[0]

    def numbered(self, address: Address, *, even_deleted: bool = False) -> VersionRow:
        """As `find`, but the address must have a number."""
        if address.number is None:
            raise NotFoundError(f'Which version of "{address.name}"? Please {self._choices(self.entry(address))}')
        return self.find(address, even_deleted=even_deleted)

    def draft(self, address: Address) -> VersionRow:
        """As `numbered`, but a published version is refused."""
        stored = self.numbered(address)
        stored.refuse_if_frozen()
        return stored

    def published_before(self, stored: VersionRow) -> VersionRow | None:
        """What a version is compared with. A fix to an old line is compared with that line, not with a later one."""
        published = [each for each in self.versions(stored.entry) if each.version.is_frozen and each.id != stored.id]
        earlier = (each for each in published if each.version.number < stored.version.number)
        return next(earlier, published[-1] if published else None)

    def schedule(self, entry: int, at: datetime | None = None) -> Schedule:
        return self.schedules([entry], at)[entry]

    def schedules(self, wanted: Iterable[int], at: datetime | None = None) -> dict[int, Schedule]:
        """The deployments of those entries, as they stand now or at a moment."""
        wanted, known = set(wanted), self._deployment_events
        if unread := wanted - known.keys():
            found = self._read_deployments(events.c.entry.in_(unread) if len(unread) < _FEW else true())
            known |= {each: found[each] for each in unread}
        last = at if at and at < self.now else None
        return {
            entry: Schedule.of((each for each in known[entry] if not last or each.time <= last), at or self.now)
            for entry in wanted
        }

    def _read_deployments(self, condition: ColumnElement[bool]) -> dict[int, list[DeploymentEvent]]:
        said = events.c.entry, events.c.action, events.c.time, events.c.author, events.c.why
        query = select(*said, versions.c.major, versions.c.minor).join(versions, events.c.version == versions.c.id)
        if self._format == FORMAT:
            query = query.add_columns(deployments.c.moment, deployments.c.by_number).join(deployments)
        else:
            query = query.add_columns(null(), true()).where(events.c.action.in_(("deployed", "undeployed")))
        found = defaultdict(list)
        rows: Sequence[Any] = self._execute(query.where(condition).order_by(events.c.id)).all()
        for entry, action, text, author, why, major, minor, moment, by_number in rows:
            time = _time(text)
            made = Deployment(VersionNumber(major, minor), _time(moment) if moment else time, author, why)
            found[entry].append(DeploymentEvent(action, time, made, by_number))
        return found

    def live_rulesets(self, at: datetime | None = None) -> list[VersionRow]:
        schedules = self.schedules(self._execute(select(entries.c.id).where(entries.c.kind == "ruleset")).scalars(), at)
        live = {(entry, *each.live) for entry, each in schedules.items() if each.live}
        keys = self._execute(select(versions.c.id, versions.c.entry, versions.c.major, versions.c.minor))
        return self.where(versions.c.id.in_([each[0] for each in keys if each[1:] in live]))

    def add_deployment(
        self,
        stored: VersionRow,
        action: Action,
        why: str,
        detail: str,
        moment: datetime | None = None,
        *,
        by_number: bool = False,
    ) -> Version:
        event = self.record(stored.entry, action, why, detail, version=stored.id)
        row = {"event": event, "moment": moment and moment.isoformat(), "by_number": by_number}
        self._execute(insert(deployments).values(row))
        self._execute(update(versions).where(versions.c.id == stored.id).values(self._signature))
        self._deployment_events.clear()
        return self.where(versions.c.id == stored.id)[0].version

    def policies(self) -> list[ApprovalPolicy]:
        rows = self._execute(select(policies).order_by(policies.c.id.desc())) if self._format == FORMAT else ()
        return [ApprovalPolicy(each.approvals, each.author, _time(each.time), each.why) for each in rows]

    def approvals_needed(self) -> int:
        return next((each.approvals for each in self.policies()), 0)

    def add_policy(self, approvals: int, why: str, detail: str) -> None:
        """Sets the policy, with a line in the history of every name."""
        signed = {"why": _storable(why.strip()), **self._signature}
        self._inserted(policies, approvals=approvals, **signed)
        line = {"action": "policy", "detail": detail, **signed}
        self._execute(insert(events).from_select(["entry", *line], select(entries.c.id, *map(literal, line.values()))))

    def submitted(self) -> list[VersionRow]:
        """The drafts whose review has ever been asked for."""
        is_asked = exists().where(events.c.version == versions.c.id, events.c.action == "submitted")
        return self.where(versions.c.state == "draft", is_asked)

    def fingerprint(self, stored: VersionRow) -> Fingerprint:
        if stored.version.is_frozen:
            return Fingerprint(stored.version.name, stored.version.revision, stored.vocabularies)
        content = self.content(stored)
        return fingerprint_of(content.using(self.vocabularies(_uses(content.version, content.packed))))

    def sign_off(self, stored: VersionRow, fingerprint: Fingerprint | None = None) -> SignOff:
        """The review of a version, for the content with that fingerprint, or else as it is now."""
        version, own = stored.version, events.c.version == stored.id
        saves = self._execute(select(events.c.id, events.c.action).where(own, events.c.revision.is_not(None))).all()
        last_save = max((each.id for each in saves), default=0)
        # What was said before the start is about a deleted draft that had this number.
        start = max((each.id for each in saves if each.action in ("created", "imported", "copied")), default=0)
        said = select(events.c.action, events.c.author, events.c.time, events.c.why).where(own, events.c.id > start)
        tables = (remarks, verdicts) if self._format == FORMAT else ()
        rows = [row for table in tables for row in self._execute(said.add_columns(table).join(table))]
        if fingerprint is None and any(each.event > last_save for each in rows):
            fingerprint = self.fingerprint(stored)

        def remark(row: Row[Any]) -> Remark:
            about = version.name if version.is_frozen else row.name, row.revision, row.vocabularies
            is_current = row.event > last_save and about == fingerprint
            return Remark(row.action, row.author, _time(row.time), row.why, row.rule, row.row, row.revision, is_current)

        found = tuple(map(remark, sorted(rows, key=lambda each: each.event)))
        return SignOff(version, self.approvals_needed(), editors_of(self.history(stored.entry), version.number), found)

    def add_remark(
        self, stored: VersionRow, action: Action, text: str, about: Fingerprint, rule: str = "", row: int | None = None
    ) -> None:
        detail = f"on {place_text(rule, row)}" if rule else f"{'on ' * (action == 'commented')}save {about.revision}"
        event = self.record(stored.entry, action, text, detail, version=stored.id)
        table = verdicts if action in ("approved", "rejected") else remarks
        self._execute(insert(table).values(event=event, rule=_storable(rule), row=row, **about._asdict()))

    def _choices(self, entry: Row[Any]) -> str:
        live = [str(each.version) for each in self.versions(entry.id)]
        return f"name one of {', '.join(live[:5])}{', …' if live[5:] else '.'}" if live else "restore a deleted one."

    def history(self, entry: int, version: int | None = None) -> list[HistoryEvent]:
        query = _EVENTS.where(events.c.entry == entry, events.c.version == version if version else true())
        return [
            HistoryEvent(
                row.action,
                row.version and VersionNumber(row.major, row.minor),
                row.author,
                _time(row.time),
                row.why,
                row.detail,
                row.revision,
            )
            for row in self._execute(query.order_by(events.c.id.desc()))
        ]

    def content(self, stored: VersionRow, revision: int | None = None) -> VersionContent:
        """A version's latest save or an earlier one, without the vocabularies that it uses."""
        if revision is None:
            revision = stored.version.revision
        elif revision not in self._saves(stored):
            raise NotFoundError(f"{stored.version} has no save {revision}. Its history lists those that it has.")
        return VersionContent(stored.version, revision, self.packed(revision))

    def _saves(self, stored: VersionRow) -> set[int | None]:
        history, number = self.history(stored.entry), stored.version.number
        own = (each for each in history if each.number == number)
        return {each.revision for each in (*own, *lineage(history, number))}

    def packed(self, revision: int) -> PackedVersion:
        is_old = true() if self._format == FIRST_FORMAT else revisions.c.is_format_1
        columns = [each for each in revisions.c if each is not revisions.c.is_format_1]
        row = self._execute(select(*columns, is_old.label("is_format_1")).where(revisions.c.id == revision)).one()
        types, givens, original = (self.blob(each) if each else None for each in (row.types, row.givens, row.original))
        return PackedVersion(self.blob(row.text), types, givens, original, row.position, row.is_text, row.is_format_1)

    def vocabularies(self, uses: Iterable[VocabularyUse]) -> list[VersionContent]:
        return list({each.version: each for each in map(self.vocabulary, uses) if each}.values())

    def vocabulary(self, use: VocabularyUse) -> VersionContent | None:
        """The vocabulary that a `uses` means, by default its highest version. A policy's link gives an id."""
        has_id = search_texts.c.folded.contains(_storable(f'id "{use.name}"'), autoescape=True)
        is_kept = _IS_KEPT & (entries.c.kind == "vocabulary")
        found = self.where(is_kept, entries.c.name == _storable(use.name))
        found = found or self.where(is_kept, exists().where(search_texts.c.version == versions.c.id, has_id))
        fitting = (each for each in found if not use.version or each.version.number == VersionNumber.of(use.version))
        for content in map(self.content, fitting):
            if is_meant(VocabularyUse(use.name), content.runnable.vocabularies[0]):
                return content
        return None

    def search(self, wanted: str, limit: int) -> list[SearchMatch]:
        folded = _storable(wanted.strip().casefold())
        if not folded:
            return []
        names = {each.name for each in self.entries() if folded in each.name.casefold()}
        holds_text = search_texts.c.folded.contains(folded, autoescape=True)
        query = _VERSIONS.join(search_texts).where(_IS_KEPT, holds_text | entries.c.name.in_(names)).limit(limit)
        found: list[SearchMatch] = []
        for stored in self._version_rows(self._execute(query).all()):
            version = stored.version
            text = decode(self.packed(version.revision).text, "").text
            found += (each for each in _numbered_lines(version, text) if folded in each.text.casefold())
            if len(found) >= limit:
                break
        return found[:limit]

    def frozen_vocabularies(self, stored: VersionRow) -> tuple[Vocabulary, ...]:
        return read_bytes(self.blob(stored.vocabularies), "").vocabularies if stored.vocabularies else ()

    def blob(self, digest: str) -> bytes:
        data = _read(zlib.decompress, self._execute(select(blobs.c.data).where(blobs.c.digest == digest)).scalar_one())
        if hashlib.sha256(data).hexdigest() != digest:  # an approval names content by its digest
            raise DamagedError
        return data

    def add_blob(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if not self._execute(select(blobs.c.digest).where(blobs.c.digest == digest)).first():
            self._execute(insert(blobs).values(digest=digest, data=zlib.compress(data)))
        return digest

    def add_revision(self, packed: PackedVersion) -> int:
        row = {
            name: self.add_blob(each) if isinstance(each, bytes) else each for name, each in packed._asdict().items()
        }
        return self._inserted(revisions, **row)

    def add_draft(self, name: str, kind: Kind, number: VersionNumber, revision: int) -> VersionRow:
        """Adds a draft's rows. A deleted draft gives up its number, and its saves stay in the new one's history."""
        row = self.entry_row(Address(name, None, kind))
        entry = row.id if row else self._inserted(entries, name=name, kind=kind)
        key = {"entry": entry, "major": number.major, "minor": number.minor}
        conditions = [versions.c[column] == value for column, value in key.items()]
        if not self.where(*conditions):
            self._inserted(versions, **key, state="draft", revision=revision, **self._signature)
        return self.where(*conditions)[0]

    def change(
        self,
        stored: VersionRow,
        action: Action,
        why: str,
        detail: str = "",
        *,
        state: State = "draft",
        revision: int | None = None,
        **columns: str | None,
    ) -> Version:
        """Changes a version. Every change comes through here, and so has its line of history and obeys the policy."""
        stored.refuse_if_frozen()
        if state not in ("draft", "deleted") and self.approvals_needed():
            frozen = Fingerprint(stored.version.name, revision or stored.version.revision, columns.get("vocabularies"))
            for fingerprint in (None, frozen):
                self.sign_off(stored, fingerprint).require("published", self.author)
        values = {"state": state, "revision": revision or stored.version.revision, **columns, **self._signature}
        self._execute(update(versions).where(versions.c.id == stored.id).values(values))
        self.record(stored.entry, action, why, detail, version=stored.id, revision=revision)
        if revision:
            folded = _storable(decode(self.packed(revision).text, "").text.casefold())
            self._execute(delete(search_texts).where(search_texts.c.version == stored.id))
            self._execute(insert(search_texts).values(version=stored.id, folded=folded))
        latest = next((str(each.version.number) for each in self.versions(stored.entry)), None)
        self._execute(update(entries).where(entries.c.id == stored.entry).values(latest=latest))
        return self.where(versions.c.id == stored.id)[0].version

    def rename(self, entry: Row[Any], name: str, why: str) -> None:
        self._execute(update(entries).where(entries.c.id == entry.id).values(name=name))
        self.record(entry.id, "renamed", why, f'from "{entry.name}" to "{name}"')

    def record(self, entry: int, action: Action, why: str, detail: str, **columns: int | None) -> int:
        said = {"why": _storable(why.strip()), "detail": _storable(detail)}
        return self._inserted(events, entry=entry, action=action, **said, **columns, **self._signature)

    def _inserted(self, table: Any, **values: Any) -> int:
        return int(self._execute(insert(table).values(**values).returning(table.c.id)).scalar_one())


def _numbered_lines(version: Version, text: str) -> Iterator[SearchMatch]:
    item = ""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if re.match(rf"{version.kind}\b", line):  # the text may still have an earlier name
            line = f'{version.kind} "{version.name}"'
        if line[:1].isalpha():
            item = re.sub(r"^(\w+\s*(?:\"(?:[^\"\\]|\\.)*\"|\[.*?\]|\w+)?).*", r"\1", line)
        yield SearchMatch(version, item, number, line.strip())
