"""The repository in use, and as much of its contents as the window has asked for."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from composer.document.rules_document import RulesDocument
from composer.document.user_data import chosen_repository
from composer.state.background import LatestJob
from composer.state.workspace import Workspace
from engine.model.errors import RuleError
from engine.model.words import counted
from engine.model.words import listing as listing_of
from engine.repository.errors import NotFoundError
from engine.repository.locations import default_file
from engine.repository.records import Address, RepositoryEntry, Version

if TYPE_CHECKING:
    from engine.repository.contents import VersionContent
    from engine.repository.repository import Repository
    from engine.repository.sign_offs import SignOff

_POLL_MS = 10_000


@dataclass(frozen=True, slots=True)
class RepositoryListing:
    """What was last read of the repository: the `versions` of the names asked for, and why nothing newer could be."""

    entries: list[RepositoryEntry] = field(default_factory=list)
    versions: dict[Address, list[Version]] = field(default_factory=dict)
    error: str = ""
    in_review: list[SignOff] = field(default_factory=list)
    waiting: int = 0  # how many of those the user can approve

    @property
    def waiting_text(self) -> str:
        return f"{counted(self.waiting, 'draft')} for you to review" if self.waiting else ""

    def sign_off(self, version: Version | None) -> SignOff | None:
        return next((each for each in self.in_review if version and each.version.address == version.address), None)

    def current(self, version: Version) -> Version | None:
        """The version as it is listed now."""
        namesakes = self.versions.get(name_address(version), ())
        return next((each for each in namesakes if each.number == version.number), None)


class _NewerSave(NamedTuple):
    """Someone else's save of an open version, and what it removes from the `old` one."""

    document: RulesDocument
    old: VersionContent
    new: VersionContent
    removed: list[str]


class Catalogue(QObject):
    """Lists the repository in use, and keeps open versions up to date with it.

    Everything is read off the UI thread, and nothing at all, SQLAlchemy included, while there is no repository.
    """

    changed = Signal()
    opening = Signal(object, object)  # a panel asks for the version at an Address, and perhaps for text in it
    restoring = Signal(object, object)  # a panel asks to restore a save: its Address and its revision
    importing = Signal(object)  # a panel was given these paths

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.location = chosen_repository()
        self.listing = RepositoryListing()
        self.job = LatestJob(self)
        self._wanted: set[Address] = set()
        self._repository: Repository | None = None
        self._lock = Lock()
        self._poll = QTimer(self)
        self._poll.timeout.connect(lambda: None if self.job.is_busy else self.refresh())

    def repository(self) -> Repository:
        """Opens the repository, or raises if it cannot be read. For any thread but the UI's."""
        from engine.repository.repository import Repository

        with self._lock:
            self._repository = self._repository or Repository(self.location)
            return self._repository

    def use(self, repository: Repository) -> None:
        self._repository, self.location = repository, repository.label
        self.listing, self._wanted = RepositoryListing(), set()
        self.changed.emit()
        self.refresh()

    def document_of(self, address: Address) -> RulesDocument | None:
        documents = self._workspace.documents
        return next((each for each in documents if each.version and each.version.address == address), None)

    def versions_of(self, name: Address) -> list[Version] | None:
        """The versions of that name. None until they have been read, which this sets going."""
        if name not in self._wanted:
            self._wanted.add(name)
            self.refresh()
        return self.listing.versions.get(name)

    def refresh(self) -> None:
        self._poll.start(_POLL_MS)
        if self.location is None and not default_file().exists():
            return
        held = [(each, each.stored, each.has_unsaved_work) for each in self._workspace.documents if each.stored]
        self._wanted |= {name_address(stored.version) for _, stored, _ in held}
        wanted, before = set(self._wanted), self.listing
        self.job.start(lambda _: self._read(wanted, held, before), lambda answer: self._show(*answer))

    def _read(
        self, wanted: set[Address], held: list[tuple[RulesDocument, VersionContent, bool]], before: RepositoryListing
    ) -> tuple[RepositoryListing, list[_NewerSave]]:
        try:
            repository = self.repository()
            in_review = repository.in_review()
            waiting = sum(each.awaits(repository.author) for each in in_review)
            listing = RepositoryListing(repository.entries(), in_review=in_review, waiting=waiting)
            for name in wanted:
                with suppress(NotFoundError):
                    listing.versions[name] = repository.versions(name)
            newer = []
            for document, stored, is_edited in held:
                version = None if is_edited else listing.current(stored.version)
                # Publishing also freezes the vocabularies that it uses.
                if version and (version.revision, version.is_frozen) != (stored.revision, stored.version.is_frozen):
                    content = loaded(repository.open(version.address))
                    from engine.analysis.merging import removals

                    newer.append(_NewerSave(document, stored, content, removals(stored.document, content.document)))
        except RuleError as error:
            return RepositoryListing(before.entries, before.versions, str(error)), []
        return listing, newer

    def _show(self, listing: RepositoryListing, newer: list[_NewerSave]) -> None:
        if newer:
            self._workspace.committing.emit()
        for document, stored, content, gone in newer:
            if document in self._workspace.documents and document.stored is stored and not document.has_unsaved_work:
                self._follow(document, content, gone)
        for document in self._workspace.documents:
            version = document.version and not listing.error and listing.current(document.version)
            # Edits that are not saved yet stay editable, until saving moves them to a new version.
            is_free = document.is_read_only or not document.has_unsaved_work
            own = document.version
            if version and own and (version.state, version.scheduled) != (own.state, own.scheduled) and is_free:
                document.mark_state(version)
        if listing.waiting > self.listing.waiting:
            self._workspace.announced.emit(f"{listing.waiting_text}: choose Drafts in review, in the Version menu.")
        if listing != self.listing:
            self.listing = listing
            self.changed.emit()

    def _follow(self, document: RulesDocument, content: VersionContent, gone: list[str]) -> None:
        """Takes in someone else's save. A draft that would lose something stays as it is, until a save asks."""
        notice = f"{content.version.author} has changed {document.name}: {listing_of(gone, 3)}."
        if content.version.is_frozen:
            document.take_over(content.document)
        elif gone:
            self._workspace.announced.emit(f"{notice} Save to keep or remove these.")
            return
        else:
            document.take_in("merge", content.document)
        document.mark_stored(content.document, content)
        if gone:
            self._workspace.announced.emit(f"{notice} History has the earlier saves.")

    def is_listed(self, document: RulesDocument) -> bool:
        return document.version is not None and self.listing.current(document.version) is not None


def loaded(content: VersionContent) -> VersionContent:
    """Reads now, off the UI thread, what would otherwise be read when it is first asked for."""
    _ = content.document, content.schema
    return content


def name_address(version: Version) -> Address:
    return Address(version.name, None, version.kind)
