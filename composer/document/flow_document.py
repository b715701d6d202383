"""A decision flow that is being edited."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from composer.document.flow_content import FlowContent
from composer.document.open_document import Edit, MergeEdit, OpenDocument
from composer.document.storage import StoredFile

Keys: TypeAlias = tuple[str | int, ...]  # those that lead to a value in the JSON


class _State(NamedTuple):
    content: FlowContent
    selection: Keys

    def differs_from(self, other: _State) -> bool:
        return self.content != other.content


class FlowDocument(OpenDocument[FlowContent]):
    """An open flow. Any text is its content, even JSON that cannot be read. `selection` leads to an action."""

    def __init__(self, content: FlowContent, name: str, file: StoredFile | None) -> None:
        super().__init__(content, name, file)
        self.selection: Keys = ()

    def select(self, action: Keys) -> None:
        self._restore(_State(self.content, action))

    def edit(self, label: str, content: FlowContent, selection: Keys, burst: object = None) -> None:
        """Make one undoable change. Consecutive changes with the same `burst` become one."""
        if content != self.content:
            before = _State(self.content, self.selection)
            self.history.push(Edit(label, before, _State(content, selection), self._restore, burst))

    def take_in(self, label: str, content: FlowContent) -> None:
        before = _State(self.content, self.selection)
        self.history.push(MergeEdit(label, before, _State(content, ()), self._restore, self, self.merge_base))

    def _restore(self, state: _State) -> None:
        self.content, self.selection = state
        self.changed.emit()
