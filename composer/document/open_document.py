"""A document that is being edited."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from composer.document.flow_content import is_flow
from composer.document.selection import Selection, first_selection, nearest_selection
from composer.document.storage import StoredFile
from composer.document.typed_text import differs
from engine.formats.saving import without_scenarios
from engine.model.documents import Document, RuleSet, Vocabulary
from engine.model.types import Schema
from engine.repository.records import Version

if TYPE_CHECKING:
    from engine.execution.rules import Rules
    from engine.repository.contents import Content
    from engine.repository.releases import Release
    from engine.repository.repository import Repository

# These stand in for a file's first ruleset until an edit adds it.
_NO_RULESET = RuleSet("New ruleset")
_NO_POLICY = RuleSet("New ruleset", mode="inference")


@dataclass(frozen=True, slots=True, eq=False)
class TypeSource:
    """The schema and the host module that the user named, and the types they give."""

    schema_name: str | None = None
    host_name: str | None = None
    schema: Schema | None = None

    @property
    def names(self) -> list[str]:
        return [Path(name).name for name in (self.schema_name, self.host_name) if name]


@dataclass(frozen=True, slots=True, eq=False)
class UnreadText:
    """What was typed in the Text tab and cannot be applied, why not, and the content that it was to replace."""

    text: str
    message: str
    base: Document


_State: TypeAlias = tuple[Document, Selection, UnreadText | None]


class OpenDocument(QObject):
    """It belongs to a file, to a version in the repository (`stored`), or as yet to neither."""

    changed = Signal()
    refused = Signal(str)

    def __init__(self, content: Document, name: str, file: StoredFile | None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.content = content
        self.name = name
        self.file = file
        self.types = TypeSource()
        self.history = QUndoStack(self)
        self.selection = first_selection(content)
        self.unread_text: UnreadText | None = None
        self.stored: Content | None = None  # the save that is being edited
        self.version: Version | None = None  # as last heard of, since others publish and deploy it
        self.is_recovered = False
        self._repository: Callable[[], Repository] | None = None
        self.saved = content

    @classmethod
    def of_version(cls, stored: Content, repository: Callable[[], Repository]) -> OpenDocument:
        document = cls(stored.document, "", None)
        document._repository = repository
        document.mark_stored(stored.document, stored)
        return document

    def resolver(self) -> Callable[[str], Rules] | None:
        """For a version, finds the deployed rulesets that `Run` names. What it gives may be called on any thread."""
        stored, repository, host = self.stored, self._repository, self.types.host_name
        if stored is None or repository is None:
            return None

        @cache
        def release() -> Callable[[str], Rules]:
            from engine.repository.releases import Release

            return Release(stored, repository()).resolver(host)

        return lambda name: release()(name)

    def release(self) -> Release | None:
        """For a version, as it was last saved. This is for any thread but the UI's."""
        from engine.repository.releases import Release

        return Release(self.stored, self._repository()) if self.stored and self._repository else None

    @property
    def is_read_only(self) -> bool:
        """Test facts can still be changed, to try the rules on them, but are not kept."""
        return self.version is not None and self.version.is_frozen

    @property
    def is_flow(self) -> bool:
        return is_flow(self.content)

    @property
    def is_text(self) -> bool:
        """Whether it is kept as `.ruleset` text, with all its comments and its layout."""
        return self.file_name.lower().endswith(".ruleset")

    @property
    def file_name(self) -> str:
        """For a version, the name to suggest for a file."""
        if self.version is None:
            return self.name
        return re.sub(r'[\\/:*?"<>|]', "_", self.name) + (self.saved.origin.ending if self.saved.origin else ".ruleset")

    @property
    def shared_vocabularies(self) -> tuple[Vocabulary, ...]:
        """Those of the repository that the version uses."""
        return self.stored.vocabularies if self.stored else ()

    @property
    def has_unsaved_work(self) -> bool:
        return self.is_modified or self.unread_text is not None

    @property
    def ruleset(self) -> RuleSet:
        if self.content.rulesets:
            return self.content.rulesets[self.selection.ruleset]
        return _NO_POLICY if self.content.vocabularies else _NO_RULESET

    @property
    def is_modified(self) -> bool:
        # Unchanged parts are the same objects, so comparing is quick however large the document is.
        if self.is_read_only:
            return without_scenarios(self.content) != without_scenarios(self.saved)
        return differs(self.content, self.saved)

    def edit(self, label: str, content: Document, selection: Selection, burst: object = None) -> None:
        """Make one undoable change. Consecutive changes with the same `burst` become one."""
        self._push(label, (content, selection, self.unread_text), burst)

    def edit_text(self, label: str, outcome: Document | UnreadText, burst: object = None) -> None:
        """Likewise for the Text tab, whose text takes the place of any that could not be applied."""
        if isinstance(outcome, UnreadText):
            self._push(label, (self.content, self.selection, outcome), burst)
        else:
            self._push(label, (outcome, nearest_selection(outcome, self.selection), None), burst)

    def show(self, content: Document, selection: Selection) -> None:
        self.content, self.selection = content, selection
        self.changed.emit()

    def use_types(self, types: TypeSource) -> None:
        self.types = types
        self.changed.emit()

    def mark_saved(self, content: Document, file: StoredFile) -> None:
        self.file, self.name, self.stored, self.version = file, file.path.name, None, None
        self._mark_clean(content)

    def mark_stored(self, content: Document, stored: Content) -> None:
        before, self.file, self.stored, self.version = self.stored, None, stored, stored.version
        self.name = f"{stored.version.name} {stored.version.number}"
        if not self.types.names and stored.packed.types != (before.packed.types if before else None):
            self.types = TypeSource(schema=stored.schema)
        self._mark_clean(content)

    def mark_state(self, version: Version) -> None:
        if version.is_frozen and not self.is_read_only:
            self.history.clear()  # undoing would change a published version
        self.version = version
        self.changed.emit()

    def take_in(self, label: str, content: Document, own: StoredFile | None = None) -> None:
        """Show content that holds someone else's work, as a step that can be undone. `own` is the file without that."""
        before = self.content, self.selection, self.unread_text
        after = content, nearest_selection(content, self.selection), self.unread_text
        self.history.push(_Merge(self, label, before, after, own or self.file))

    def take_over(self, content: Document) -> None:
        """Show content from which there is no way back, as the version has been renamed or published."""
        self.content, self.selection = content, nearest_selection(content, self.selection)
        self.history.clear()

    def _mark_clean(self, content: Document) -> None:
        self.saved, self.is_recovered = content, False
        self.history.setClean()  # typing does not merge across a save
        self.changed.emit()

    def refuse(self) -> None:
        self.refused.emit(f"{self.name} is published, and never changes. Choose Edit as new version.")

    def _push(self, label: str, after: _State, burst: object) -> None:
        before = self.content, self.selection, self.unread_text
        if self.is_read_only and _is_change(*((without_scenarios(each[0]), *each[1:]) for each in (before, after))):
            self.changed.emit()  # an editor must show what it held before
            self.refuse()
        elif _is_change(before, after):
            self.history.push(_Edit(self, label, before, after, burst))


def _is_change(before: _State, after: _State) -> bool:
    return before[2] is not after[2] or differs(before[0], after[0])


class _Edit(QUndoCommand):
    """Holds the selection too, so that undoing shows the place that it changes."""

    def __init__(self, document: OpenDocument, label: str, before: _State, after: _State, burst: object) -> None:
        super().__init__(label)
        self._document = document
        self._before = before
        self._after = after
        self._burst = burst

    def redo(self) -> None:
        self._show(self._after)

    def undo(self) -> None:
        self._show(self._before)

    def id(self) -> int:
        return -1 if self._burst is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Edit) or (other._burst, other._before[1]) != (self._burst, self._after[1]):
            return False
        self._after = other._after
        self.setObsolete(not _is_change(self._before, self._after))
        return True

    def _show(self, state: _State) -> None:
        content, selection, self._document.unread_text = state
        self._document.show(content, selection)


class _Merge(_Edit):
    """Undoing it also forgets having seen the other's save, so that the next one merges again and reverses nothing."""

    def __init__(
        self, document: OpenDocument, label: str, before: _State, after: _State, own: StoredFile | None
    ) -> None:
        super().__init__(document, label, before, after, None)
        self._base, self._is_undone = (own, document.stored), False

    def undo(self) -> None:
        self._swap_base()
        super().undo()

    def redo(self) -> None:
        if self._is_undone:
            self._swap_base()
        super().redo()

    def _swap_base(self) -> None:
        document, (file, stored) = self._document, self._base
        self._is_undone = not self._is_undone
        if (file and file.path, stored and stored.version.address) == (
            document.file and document.file.path,
            document.stored and document.stored.version.address,
        ):
            self._base, (document.file, document.stored) = (document.file, document.stored), self._base
