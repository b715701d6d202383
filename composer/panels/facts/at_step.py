"""The facts after the current step, with what that step changed."""

from __future__ import annotations

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from composer.panels.facts.slots import FactPath, Slot
from composer.state.context import Context
from composer.widgets.parts import Label, action_button, column, heading
from composer.widgets.rows import Cell, Row
from composer.widgets.tree import Tree
from composer.wording import value_words
from engine.debugging.timeline import ABSENT
from engine.model.types import LibraryType

_MOST_OPENED = 20


class FactsAtStep(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._player = context.player
        self._title = Label(look="heading")
        self._tree = Tree("Facts at this step", columns=2)
        edit = action_button(context.actions["stop"], text="Edit test facts")
        self.setLayout(column(heading(self._title, edit), self._tree, spacing=0))
        self.setFocusProxy(self._tree)
        self._player.changed.connect(self._refresh)

    def _refresh(self) -> None:
        recording, position = self._player.recording, self._player.position
        if recording is None:
            return
        self._title.setText(f"FACTS AFTER STEP {position:,}" if position else "FACTS AT THE START")
        before = {each.path: each.old for each in self._player.steps[position - 1].changes} if position else {}
        self._tree.rows.show(_rows(Slot((), recording.timeline.facts_at(position), recording.checked.root), before))
        for path in reversed(list(before)[:_MOST_OPENED]):
            self._tree.open_to(path)


def _rows(parent: Slot, before: dict[FactPath, Any]) -> list[Row]:
    return [_row(each, before) for each in parent.children()]


def _row(slot: Slot, before: dict[FactPath, Any]) -> Row:
    is_changed = slot.path in before
    note = f"was {value_words(before[slot.path], is_name=slot.is_name)}" if is_changed else ""
    tone = "muted" if slot.value is ABSENT or slot.is_container else "text"
    # A record holds no enumerator or the like, so null would be a false report of one.
    if isinstance(slot.type, LibraryType) and slot.value is None:
        return Row((Cell(slot.title), Cell("not shown", "muted")), slot.path[-1])
    value = Cell(slot.words, tone, is_bold=is_changed, is_code=True, note=note, note_tone="warning")
    fill = "warning_fill" if is_changed else ""
    children = partial(_rows, slot, before) if slot.has_children else None
    return Row((Cell(slot.title), value), slot.path[-1], fill=fill, children=children, starts_open=slot.starts_open)
