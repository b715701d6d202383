"""Edits that change several documents, and are undone and redone in all of them at once."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeAlias

from PySide6.QtGui import QUndoCommand
from shiboken6 import isValid

from composer.document.edits import nearest_selection
from composer.document.flow_document import FlowDocument
from composer.document.rules_document import RulesDocument
from engine.model.documents import Document

_Document: TypeAlias = RulesDocument | FlowDocument


class _Part(NamedTuple):
    """One document's share of an edit: a step of its history, which Qt deletes once it can no longer be reached."""

    name: str
    position: int
    step: QUndoCommand


class HistoryMove(NamedTuple):
    """What one Undo or Redo takes, so that no edit is left in only some of its documents."""

    positions: dict[_Document, int]  # in the history of each
    swept: list[str]  # the documents in which other edits lie in the way, and go along
    lost: list[str]  # those that no longer have their share of the edit


class JointEdits:
    """Remembers which steps, in the histories of different documents, belong together."""

    def __init__(self) -> None:
        self._edits: list[dict[_Document, _Part]] = []

    def make(self, label: str, contents: Mapping[_Document, Document | str]) -> None:
        """Gives each document its new rules, or the new text of its flow."""
        parts = {}
        for document, content in contents.items():
            position = document.history.index()
            if isinstance(document, FlowDocument):
                assert isinstance(content, str)
                document.edit(label, document.content.with_text(content), document.selection)
            else:
                assert isinstance(content, Document)
                selection = document.selection  # the edit may have renamed its folders
                document.edit(label, content, nearest_selection(content, selection) if selection.folders else selection)
            if document.history.index() > position:
                parts[document] = _Part(document.name, position, document.history.command(position))
        self._edits = [each for each in self._edits if any(isValid(part.step) for part in each.values())]
        if len(parts) > 1:
            self._edits.append(parts)

    def move(self, start: _Document, by: int, still_open: Collection[_Document]) -> HistoryMove:
        """Works out an Undo (-1) or a Redo (1) in a document."""
        positions, lost = {start: start.history.index() + by}, []
        waiting = [*self._edits]

        def is_there(document: _Document, part: _Part) -> bool:
            return document in still_open and isValid(part.step)

        def is_passed(document: _Document, part: _Part) -> bool:
            if document not in positions or not is_there(document, part):
                return False
            low, high = sorted((document.history.index(), positions[document]))
            return low <= part.position < high

        while edit := next((each for each in waiting if any(map(is_passed, each, each.values()))), None):
            waiting = [each for each in waiting if each is not edit]
            for document, part in edit.items():
                if is_there(document, part):
                    known = positions.get(document, document.history.index())
                    positions[document] = min(known, part.position) if by < 0 else max(known, part.position + 1)
                else:
                    lost.append(part.name)
        swept = [each.name for each, position in positions.items() if abs(position - each.history.index()) > 1]
        return HistoryMove(positions, swept, lost)
