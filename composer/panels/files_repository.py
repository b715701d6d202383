"""The repository's rulesets and vocabularies, as rows of the explorer."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter

from composer.state.background import soon
from composer.state.catalogue import name_address
from composer.state.context import Context
from composer.widgets.badges import paint_badge
from composer.widgets.item_views import PADDING, Cell, Index, Row, Tree, paint_cell
from composer.wording import time_text
from engine.repository.records import Address, RepositoryEntry, Version, VersionNumber


class VersionTree(Tree):
    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        row = self.rows.row_at(index)
        if not isinstance(row.key, VersionNumber):
            super().paint_item(painter, area, index)
            return
        cell = row.cells[0]
        state, _, edited = cell.note.partition(", ")
        paint_cell(painter, area.adjusted(-4, 0, 0, 0), Cell(cell.text, note=edited, note_tone="warning"))
        indent = self.fontMetrics().horizontalAdvance(max(cell.text, "0.00", key=len)) + 2 * PADDING
        paint_badge(painter, area.adjusted(indent, 0, 0, 0), state)


class RepositoryRows:
    """A name's versions are read only once it is unfolded."""

    def __init__(self, context: Context, tree: Tree) -> None:
        self._workspace, self._catalogue, self._tree = context.workspace, context.catalogue, tree
        self._choose: Callable[[], object] = context.actions["choose_repository"].trigger
        self._made: tuple[object, list[Row]] = None, []
        self._unfolded: set[object] = set()  # the tree forgets them when a row comes or goes above them
        tree.expanded.connect(lambda index: self._unfolded.add(tree.rows.row_at(index).key))
        tree.collapsed.connect(lambda index: self._unfolded.discard(tree.rows.row_at(index).key))

    def rows(self) -> list[Row]:
        listing, version = self._catalogue.listing, self._workspace.document.version
        current = name_address(version) if version else None
        inputs = listing.entries, current, frozenset(self._unfolded)
        if self._made[0] != inputs:
            self._made = inputs, [self._entry_row(each, each.address == current) for each in listing.entries]
        if not listing.error:
            return self._made[1]
        tip = f"{listing.error}\n\nClick to give its password again, or to choose another."
        fault = Row((Cell("✕ Repository out of reach", "error"),), "fault", self._later(self._choose), tip=tip)
        return [fault, *self._made[1]]

    def _later(self, act: Callable[[], object]) -> Callable[[], None]:
        """It may have to ask or wait, which must not happen in the middle of a click."""
        return lambda: soon(self._tree, act)

    def _opener(self, address: Address) -> Callable[[], None]:
        return self._later(partial(self._catalogue.opening.emit, address, None))

    def _entry_row(self, entry: RepositoryEntry, is_current: bool) -> Row:
        deployed = f"{entry.deployed} is deployed" if entry.deployed else "not deployed"
        return Row(
            (
                Cell(
                    entry.name,
                    is_bold=is_current,
                    note="vocabulary" if entry.kind == "vocabulary" else "",
                    keeps_end=True,
                ),
            ),
            key=entry.address,
            subject=(lambda: None) if is_current else self._opener(Address(entry.name, entry.latest, entry.kind)),
            tip=f"{entry.name}, in the repository: {deployed}",
            children=partial(self._version_rows, entry),
            starts_open=entry.address in self._unfolded,
        )

    def _version_rows(self, entry: RepositoryEntry) -> list[Row]:
        versions = self._catalogue.versions_of(entry.address)
        if versions is None:
            return [Row((Cell("Reading…", "muted"),), subject=lambda: None)]
        return [self._version_row(each) for each in versions]

    def _version_row(self, version: Version) -> Row:
        document = self._catalogue.document_of(version.address)
        edited = ", edited" if document and document.has_unsaved_work else ""
        return Row(
            (Cell(str(version.number), note=f"{version.state}{edited}"),),
            key=version.number,
            subject=self._opener(version.address),
            fill="selected" if document is self._workspace.document else "",
            tip=f"Last changed by {version.author}, {time_text(version.time)}",
        )
