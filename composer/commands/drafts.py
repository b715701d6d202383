"""Opens versions, and saves the edits of drafts. What the repository refuses is raised."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

from PySide6.QtWidgets import QWidget

from composer.dialogs.merging import merged_by_choice
from composer.document.open_document import TypeSource
from composer.document.rules_document import RulesDocument, differs, load_types
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets import prompts
from composer.widgets.progress import wait_for
from engine.model.documents import Document
from engine.model.types import Schema
from engine.repository.errors import FrozenError, RepositoryError, StaleError
from engine.repository.records import Address

if TYPE_CHECKING:
    from engine.repository.contents import VersionContent
    from engine.repository.repository import Repository

T = TypeVar("T")


class Drafts:
    """Does the window's work on the repository, off the UI thread and with a progress dialog."""

    def __init__(self, context: Context, window: QWidget) -> None:
        self._workspace, self._catalogue, self._window = context.workspace, context.catalogue, window
        self._saved_types: WeakKeyDictionary[RulesDocument, TypeSource] = WeakKeyDictionary()

    def read(self, doing: str, work: Callable[[Repository], T]) -> T:
        return wait_for(self._window, doing, lambda: work(self._catalogue.repository()))

    def write(self, doing: str, work: Callable[[Repository], T]) -> T:
        """Changes the repository. It cannot be cancelled, since the user would not learn whether it was done."""
        try:
            return wait_for(self._window, doing, lambda: work(self._catalogue.repository()), can_cancel=False)
        finally:
            self._catalogue.refresh()

    def open(self, address: Address) -> RulesDocument:
        document = self._catalogue.document_of(address)
        if document:
            self._workspace.switch_to(document)
        else:
            stored = self.read(f"Opening {address}", lambda each: loaded(each.open(address)))
            document = RulesDocument.of_version(stored, self._catalogue.repository)
            self._workspace.add(document)
        self._catalogue.refresh()
        return document

    def require_applied_text(self) -> None:
        if self._workspace.document.unread_text:
            self._workspace.reveal(Spot.TEXT)
            prompts.tell(self._window, "The Text tab holds edits that cannot be used.", "Mend or discard them first.")
            raise prompts.Cancelled

    def save(self, document: RulesDocument, why: str = "") -> None:
        if document.is_read_only and not document.is_modified:
            document.refuse()
            return
        assert document.stored is not None
        _refuse_what_would_be_dropped(document)
        try:
            self._save(document, document.content, document.stored, why)
        except FrozenError:
            explanation = "A published version never changes. Your edits can go into a new version."
            prompts.choose(
                self._window, f"{document.name} has been published meanwhile.", explanation, "Save as new version"
            )
            self.copy(document)
            self.save(document, why)

    def copy(self, document: RulesDocument, *, major: bool = False) -> None:
        """Makes a new draft of a version. The document goes on as that, and so takes along its unsaved edits."""
        assert document.stored is not None
        address = document.stored.version.address
        draft = self.write("Copying", lambda each: loaded(each.open(each.copy(address, major=major).address)))
        content = draft.document
        if differs(document.content, document.saved):
            content = merged_by_choice(self._window, document.name, document.saved, document.content, content)
        document.mark_stored(draft.document, draft)
        document.take_in("merge", content)

    def _save(
        self, document: RulesDocument, content: Document, base: VersionContent, why: str, is_merged: bool = False
    ) -> None:
        types = document.types

        def save(repository: Repository) -> VersionContent:
            # Sent with every save, a schema would undo another author's later choice.
            schema = None if types is self._saved_types.get(document) else own_schema(document)
            saved = repository.save(
                base.version.address, content, base=base.revision, schema=schema, why=why, may_remove=False
            )
            return loaded(saved) if saved.unmerged else saved

        try:
            saved = self.write(f"Saving {document.name}", save)
        except StaleError as stale:
            before, theirs = (
                wait_for(self._window, "Reading", partial(loaded, each)).document for each in (stale.base, stale.theirs)
            )
            merged = merged_by_choice(self._window, document.name, before, content, theirs, stale.theirs.version.author)
            if (
                types is not self._saved_types.get(document)
                and types.schema_name
                and stale.theirs.packed.types != base.packed.types
            ):
                self._choose_types(document, stale.theirs)
            self._save(document, merged, stale.theirs, why, is_merged=True)
            return
        content = saved.document if saved.unmerged else content
        is_merged |= bool(saved.unmerged)
        if is_merged:
            document.take_in("merge", content)
        self._saved_types[document] = types
        document.mark_stored(content, saved)
        if is_merged:
            self._workspace.announced.emit("Saved, together with the changes that were saved meanwhile by others.")

    def _choose_types(self, document: RulesDocument, theirs: VersionContent) -> None:
        headline = f"{theirs.version.author} has given {document.name} another schema, and so have you."
        if prompts.choose(self._window, headline, "A version holds one.", "Keep theirs", "Keep mine") == "Keep theirs":
            document.use_types(replace(document.types, schema_name=None, schema=theirs.schema))


def loaded(content: VersionContent) -> VersionContent:
    """Reads now, off the UI thread, what would otherwise be read when it is first asked for."""
    _ = content.document, content.schema
    return content


def own_schema(document: RulesDocument) -> Schema | None:
    """The types to store with a version. A host's classes are code, and stay out of the repository."""
    types = document.types
    return load_types(types.schema_name).schema if types.host_name else types.schema if types.schema_name else None


def numbered_like(content: Document, model: Document) -> Document:
    """Another save's content, under the version number that the model has."""
    version = (model.rulesets or model.vocabularies)[0].version
    if content.rulesets:
        return replace(content, rulesets=(replace(content.rulesets[0], version=version),))
    return replace(content, vocabularies=(replace(content.vocabularies[0], version=version),))


def _refuse_what_would_be_dropped(document: RulesDocument) -> None:
    """Raises unless the document has the version's name, and one ruleset or vocabulary under it."""
    assert document.version is not None
    content, version = document.content, document.version
    if len(content.rulesets) > (version.kind == "ruleset") or (len(content.vocabularies) > 1 and not content.rulesets):
        raise RepositoryError(f"A version holds one {version.kind}. Remove the others, or save them all to a file.")
    if any(each.name != version.name for each in content.rulesets or content.vocabularies):
        raise RepositoryError(
            f'All versions share the name "{version.name}". Put it back, and use Rename in the Version menu.'
        )
