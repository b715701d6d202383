"""What open rules and open flows have in common: a name, a file, types and one undo history."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, Self, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from composer.document.storage import StoredFile
from engine.model.types import Schema

if TYPE_CHECKING:
    from engine.repository.contents import VersionContent

ContentT = TypeVar("ContentT")


@dataclass(frozen=True, slots=True, eq=False)
class TypeSource:
    """The schema and the host module that the user named, and the types they give."""

    schema_name: str | None = None
    host_name: str | None = None
    schema: Schema | None = None

    @property
    def names(self) -> list[str]:
        return [Path(name).name for name in (self.schema_name, self.host_name) if name]


class MergeBase(NamedTuple):
    """The save that a document's edits start from, against which the next save looks for the work of others."""

    file: StoredFile | None
    stored: VersionContent | None = None

    @property
    def place(self) -> object:
        return self.file and self.file.path, self.stored and self.stored.version.address


class OpenDocument(QObject, Generic[ContentT]):
    """A document that is being edited: a `RulesDocument` or a `FlowDocument`. Its content is immutable."""

    changed = Signal()
    refused = Signal(str)

    def __init__(self, content: ContentT, name: str, file: StoredFile | None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.content = self.saved = content
        self.name = name
        self.file = file
        self.types = TypeSource()
        self.history = QUndoStack(self)
        self.is_recovered = False

    @property
    def is_modified(self) -> bool:
        return self.content != self.saved

    @property
    def has_unsaved_work(self) -> bool:
        return self.is_modified

    @property
    def file_name(self) -> str:
        """The name to suggest for a file."""
        return self.name

    @property
    def folder(self) -> Path | None:
        return self.file.path.parent if self.file else None

    @property
    def merge_base(self) -> MergeBase:
        return MergeBase(self.file)

    def use_merge_base(self, base: MergeBase) -> None:
        self.file = base.file

    def use_types(self, types: TypeSource) -> None:
        self.types = types
        self.changed.emit()

    def take_in(self, label: str, content: ContentT) -> None:
        """Show content that holds someone else's work, as a step that can be undone."""
        raise NotImplementedError

    def mark_saved(self, content: ContentT, file: StoredFile) -> None:
        self.file, self.name = file, file.path.name
        self._mark_clean(content)

    def _mark_clean(self, content: ContentT) -> None:
        self.saved, self.is_recovered = content, False
        self.history.setClean()  # typing does not merge across a save
        self.changed.emit()


class _State(Protocol):
    """All that a step of the history restores. The selection is part of it, so that undoing shows what it changes."""

    @property
    def selection(self) -> object: ...

    def differs_from(self, other: Self) -> bool: ...


_StateT = TypeVar("_StateT", bound=_State)


class UndoStep(QUndoCommand, Generic[_StateT]):
    """One step of a history. Consecutive steps with the same `burst` become one."""

    def __init__(
        self, label: str, before: _StateT, after: _StateT, restore: Callable[[_StateT], None], burst: object = None
    ) -> None:
        super().__init__(label)
        self._before = before
        self._after = after
        self._restore = restore
        self._burst = burst

    def redo(self) -> None:
        self._restore(self._after)

    def undo(self) -> None:
        self._restore(self._before)

    def id(self) -> int:
        return -1 if self._burst is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, UndoStep) or other._burst != self._burst:
            return False
        if other._before.selection != self._after.selection:
            return False
        self._after = other._after
        self.setObsolete(not self._after.differs_from(self._before))
        return True


class MergeStep(UndoStep[_StateT]):
    """A step that takes in someone else's save.

    Undoing it also forgets having seen that save, so that the next one merges again and reverses nothing.
    """

    def __init__(
        self,
        label: str,
        before: _StateT,
        after: _StateT,
        restore: Callable[[_StateT], None],
        document: OpenDocument[ContentT],
        base: MergeBase,
    ) -> None:
        super().__init__(label, before, after, restore)
        self._document, self._base, self._is_undone = document, base, False

    def undo(self) -> None:
        self._swap_base()
        super().undo()

    def redo(self) -> None:
        if self._is_undone:
            self._swap_base()
        super().redo()

    def _swap_base(self) -> None:
        self._is_undone = not self._is_undone
        if (present := self._document.merge_base).place == self._base.place:
            self._document.use_merge_base(self._base)
            self._base = present
