"""The command palette, which Ctrl+K opens."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QDialog, QWidget

from composer.document.edits import item_at
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import is_enter, named, search_box, styled
from composer.widgets.item_views import MOVES, Cell, Row, Table, line_height
from composer.widgets.layouts import column
from engine.model.documents import ItemKey


@dataclass(frozen=True, slots=True)
class _Entry:
    title: str
    note: str
    choose: Callable[[], object]


class Palette(QDialog):
    """A search box over a list of matching commands and rules."""

    def __init__(self, context: Context, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        named(styled(self, "popup"), "Command palette")
        self._window, self._workspace, self._actions = parent, context.workspace, context.actions
        self._entries: list[_Entry] = []
        self._matches: list[_Entry] = []
        self._query = search_box("Search for a command or a rule", "Type a command or the name of a rule")
        self._query.textChanged.connect(self._search)
        self._list = Table("Matches", {"Match": 0})
        self._list.empty_text = "No command or rule has these words in its name."
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._list.chosen.connect(self._choose)
        self.setLayout(column(self._query, self._list, margins=(8, 8, 8, 8), spacing=6))
        context.on_reveal(Spot.PALETTE, self._open)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in MOVES:
            self._list.move_by(MOVES[Qt.Key(event.key())])
        elif is_enter(event) and self._matches:
            self._choose(self._list.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def _open(self) -> None:
        ruleset = self._workspace.ruleset
        self._entries = [
            _Entry(each.text(), each.shortcut().toString(QKeySequence.SequenceFormat.NativeText), each.trigger)
            for each in self._actions.values()
            if each.isEnabled()
        ]
        self._entries += [
            _Entry(item_at(ruleset, key).name, key[0], partial(self._go, key)) for key in self._workspace.listed_items()
        ]
        self._query.clear()
        self._search()
        self.resize(line_height() * 36, min(line_height() * 24, self._window.height() - line_height() * 6))
        top = self._window.mapToGlobal(self._window.rect().topLeft())
        self.move(top.x() + (self._window.width() - self.width()) // 2, top.y() + line_height() * 5)
        self.show()
        self._query.setFocus()

    def _search(self) -> None:
        query = self._query.text().casefold().strip()
        found = [each for each in self._entries if all(word in each.title.casefold() for word in query.split())]
        self._matches = sorted(found, key=lambda each: _rank(each.title.casefold(), query))
        self._list.rows.show_items(self._matches, lambda each: Row((Cell(each.title, note=each.note),)))
        self._list.mark(0)

    def _choose(self, number: int) -> None:
        self.hide()
        self._matches[number].choose()

    def _go(self, key: ItemKey) -> None:
        self._workspace.select(key)
        self._workspace.reveal(Spot.CLAUSE)


def _rank(title: str, query: str) -> tuple[bool, bool]:
    return title != query, not title.startswith(query)
