"""Reads and writes the tables, within one transaction."""

from __future__ import annotations

import hashlib
import unicodedata
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, delete, exists, insert, select, true, update

from engine.formats.files import read_bytes
from engine.formats.vocabularies import is_meant
from engine.language.suggestions import suggestion
from engine.model.documents import Vocabulary, VocabularyUse
from engine.model.source import decode
from engine.repository.contents import VersionContent
from engine.repository.database import DamagedError, stated_format
from engine.repository.errors import FrozenError, NotFoundError
from engine.repository.packing import Packed
from engine.repository.records import (
    Action,
    Address,
    HistoryEvent,
    Kind,
    RepositoryEntry,
    State,
    Version,
    VersionNumber,
    alphabetically,
    lineage,
)
from engine.repository.tables import FIRST_FORMAT, blobs, entries, events, revisions, search_texts, versions

T = TypeVar("T")

VERSIONS = (
    select(versions, entries.c.name, entries.c.kind)
    .join(entries)
    .order_by(entries.c.name, entries.c.kind, versions.c.major.desc(), versions.c.minor.desc())
)


@dataclass(frozen=True, slots=True)
class Stored:
    """A version, and the keys of its rows."""

    version: Version
    id: int
    entry: int
    vocabularies: str | None

    @classmethod
    def of(cls, row: Row[Any]) -> Stored:
        time = _read(datetime.fromisoformat, row.time)
        version = Version(
            row.name, row.kind, VersionNumber(row.major, row.minor), row.state, row.revision, row.author, time
        )
        return cls(version, row.id, row.entry, row.vocabularies)

    def refuse_if_frozen(self) -> None:
        if self.version.is_frozen:
            raise FrozenError(f"{self.version} is published, so it never changes. Copy it to a new version.")


def _read(reader: Callable[[Any], T], value: object) -> T:
    try:
        return reader(value)
    except (zlib.error, ValueError, TypeError):
        raise DamagedError from None


def storable(text: str) -> str:
    """PostgreSQL's text holds no NUL, and neither database takes half a surrogate pair."""
    return text.replace("\0", "\ufffd").encode(errors="backslashreplace").decode()


class Ledger:
    def __init__(self, connection: Connection, author: str) -> None:
        self._connection, self.execute = connection, connection.execute
        self._signature = {"author": storable(author), "time": datetime.now(UTC).isoformat(timespec="seconds")}

    def entries(self) -> list[RepositoryEntry]:
        rows = self.execute(select(entries).where(entries.c.latest.is_not(None)))
        found = (
            RepositoryEntry(
                r.name, r.kind, VersionNumber.of(r.latest) or VersionNumber(), VersionNumber.of(r.deployed or "")
            )
            for r in rows
        )
        return sorted(found, key=alphabetically)

    def entry_row(self, address: Address) -> Row[Any] | None:
        name = storable(address.name)
        spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)  # é is typed both ways
        rows = self.execute(select(entries).where(entries.c.name.in_(spellings)).order_by(entries.c.kind))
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

    def where(self, *conditions: ColumnElement[bool]) -> list[Stored]:
        """Highest first."""
        return list(map(Stored.of, self.execute(VERSIONS.where(*conditions))))

    def versions(self, entry: int) -> list[Stored]:
        return self.where(versions.c.entry == entry)

    def find(self, address: Address, *, even_deleted: bool = False) -> Stored:
        """An address without a number means the highest deployed version."""
        entry = self.entry(address)
        number = address.number or VersionNumber.of(entry.deployed or "")
        if number is None:
            raise NotFoundError(f'No version of "{entry.name}" is deployed. Deploy one, or {self._choices(entry)}')
        found = self.where(versions.c.entry == entry.id, versions.c.major == number[0], versions.c.minor == number[1])
        if not found:
            raise NotFoundError(f'"{entry.name}" has no version {number}. Instead, {self._choices(entry)}')
        if found[0].version.state == "deleted" and not even_deleted:
            raise NotFoundError(f"{found[0].version} was deleted. Restore it first.")
        return found[0]

    def numbered(self, address: Address, *, even_deleted: bool = False) -> Stored:
        if address.number is None:
            raise NotFoundError(f'Which version of "{address.name}"? Please {self._choices(self.entry(address))}')
        return self.find(address, even_deleted=even_deleted)

    def _choices(self, entry: Row[Any]) -> str:
        live = [str(each.version) for each in self.versions(entry.id) if each.version.state != "deleted"]
        return f"name one of {', '.join(live[:5])}{', …' if live[5:] else '.'}" if live else "restore a deleted one."

    def history(self, entry: int, version: int | None = None) -> list[HistoryEvent]:
        query = select(events, versions.c.major, versions.c.minor).outerjoin(
            versions, events.c.version == versions.c.id
        )
        query = query.where(events.c.entry == entry, *([events.c.version == version] if version else []))
        return [
            HistoryEvent(
                row.action,
                row.version and VersionNumber(row.major, row.minor),
                row.author,
                _read(datetime.fromisoformat, row.time),
                row.why,
                row.detail,
                row.revision,
            )
            for row in self.execute(query.order_by(events.c.id.desc()))
        ]

    def content(self, stored: Stored, revision: int | None = None) -> VersionContent:
        """Without the vocabularies that it uses."""
        if revision is None:
            revision = stored.version.revision
        elif revision not in self._saves(stored):
            raise NotFoundError(f"{stored.version} has no save {revision}. Its history lists those that it has.")
        return VersionContent(stored.version, revision, self.packed(revision))

    def _saves(self, stored: Stored) -> set[int | None]:
        history, number = self.history(stored.entry), stored.version.number
        own = (each for each in history if each.number == number)
        return {each.revision for each in (*own, *lineage(history, number))}

    def packed(self, revision: int) -> Packed:
        is_old = true() if stated_format(self._connection) == FIRST_FORMAT else revisions.c.is_format_1
        columns = [each for each in revisions.c if each is not revisions.c.is_format_1]
        row = self.execute(select(*columns, is_old.label("is_format_1")).where(revisions.c.id == revision)).one()
        types, givens, original = (self.blob(each) if each else None for each in (row.types, row.givens, row.original))
        return Packed(self.blob(row.text), types, givens, original, row.position, row.is_text, row.is_format_1)

    def vocabulary(self, use: VocabularyUse) -> VersionContent | None:
        """Without a version, the highest. A policy's link gives an id in place of a name."""
        has_id = search_texts.c.folded.contains(storable(f'id "{use.name}"'), autoescape=True)
        is_live = (entries.c.kind == "vocabulary", versions.c.state != "deleted")
        found = self.where(*is_live, entries.c.name == storable(use.name))
        found = found or self.where(*is_live, exists().where(search_texts.c.version == versions.c.id, has_id))
        fitting = (each for each in found if not use.version or each.version.number == VersionNumber.of(use.version))
        return next(
            (
                each
                for each in map(self.content, fitting)
                if is_meant(VocabularyUse(use.name), each.runnable.vocabularies[0])
            ),
            None,
        )

    def frozen_vocabularies(self, stored: Stored) -> tuple[Vocabulary, ...]:
        return read_bytes(self.blob(stored.vocabularies), "").vocabularies if stored.vocabularies else ()

    def blob(self, digest: str) -> bytes:
        return _read(zlib.decompress, self.execute(select(blobs.c.data).where(blobs.c.digest == digest)).scalar_one())

    def add_blob(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if not self.execute(select(blobs.c.digest).where(blobs.c.digest == digest)).first():
            self.execute(insert(blobs).values(digest=digest, data=zlib.compress(data)))
        return digest

    def add_revision(self, packed: Packed) -> int:
        row = {
            name: self.add_blob(each) if isinstance(each, bytes) else each for name, each in packed._asdict().items()
        }
        return self._inserted(revisions, **row)

    def add_draft(self, name: str, kind: Kind, number: VersionNumber, revision: int) -> Stored:
        """A deleted draft gives up its number, and its saves stay in the history of the new one."""
        row = self.entry_row(Address(name, None, kind))
        entry = row.id if row else self._inserted(entries, name=name, kind=kind)
        key = {"entry": entry, "major": number.major, "minor": number.minor}
        conditions = [versions.c[column] == value for column, value in key.items()]
        if not self.where(*conditions):
            self._inserted(versions, **key, state="draft", revision=revision, **self._signature)
        return self.where(*conditions)[0]

    def change(
        self,
        stored: Stored,
        action: Action,
        why: str,
        detail: str = "",
        *,
        state: State = "draft",
        revision: int | None = None,
        **columns: str | None,
    ) -> Stored:
        """Every change to a version comes through here, and so has its line of history."""
        values = {"state": state, "revision": revision or stored.version.revision, **columns, **self._signature}
        self.execute(update(versions).where(versions.c.id == stored.id).values(values))
        self.record(stored.entry, action, why, detail, version=stored.id, revision=revision)
        if revision:
            folded = storable(decode(self.packed(revision).text, "").text.casefold())
            self.execute(delete(search_texts).where(search_texts.c.version == stored.id))
            self.execute(insert(search_texts).values(version=stored.id, folded=folded))
        every = self.versions(stored.entry)
        live = [each.version for each in every if each.version.state != "deleted"]
        latest = next((str(each.number) for each in live), None)
        deployed = next((str(each.number) for each in live if each.state == "deployed"), None)
        self.execute(update(entries).where(entries.c.id == stored.entry).values(latest=latest, deployed=deployed))
        return next(each for each in every if each.id == stored.id)

    def rename(self, entry: Row[Any], name: str, why: str) -> None:
        self.execute(update(entries).where(entries.c.id == entry.id).values(name=name))
        self.record(entry.id, "renamed", why, f'from "{entry.name}" to "{name}"')

    def record(self, entry: int, action: Action, why: str, detail: str, **columns: int | None) -> None:
        said = {"why": storable(why.strip()), "detail": storable(detail)}
        self._inserted(events, entry=entry, action=action, **said, **columns, **self._signature)

    def _inserted(self, table: Any, **values: Any) -> int:
        return int(self.execute(insert(table).values(**values).returning(table.c.id)).scalar_one())
