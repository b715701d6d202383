"""Which panes of the window are in view, and the layout that is remembered."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum
from typing import Any

from PySide6.QtCore import QObject, Signal

from composer.document.saved_layout import SavedLayout, read_layout, write_layout
from composer.state.player import Player


class Pane(Enum):
    """A part of the window that can be hidden. The agenda and the timeline also need a run to appear."""

    LEFT = "left"
    RIGHT = "right"
    BOTTOM = "bottom"
    AGENDA = "agenda"
    TIMELINE = "timeline"


_AROUND_THE_EDITOR = frozenset((Pane.LEFT, Pane.RIGHT, Pane.BOTTOM))


class Arrangement(QObject):
    """The panes that are hidden, and the `saved` layout. The bottom pane starts closed, and opens when it is needed."""

    changed = Signal()
    was_reset = Signal()
    run_started = Signal()  # by the user, and not again after an edit
    run_ended = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__(player)
        self._player = player
        self.saved = self._written = read_layout()
        self._hidden = {each for each in Pane if each.value in self.saved.hidden} | {Pane.BOTTOM}
        self._put_away: set[Pane] = set()  # to leave the editor alone
        self._has_run = self._is_recorded = False
        player.changed.connect(self._follow_run)

    @property
    def is_editor_alone(self) -> bool:
        return self._hidden >= _AROUND_THE_EDITOR

    def shows(self, pane: Pane) -> bool:
        return pane not in self._hidden

    def show(self, pane: Pane) -> None:
        self._hide_only(self._hidden - {pane})

    def hide(self, pane: Pane) -> None:
        self._hide_only(self._hidden | {pane})

    def switch(self, pane: Pane) -> None:
        self._hide_only(self._hidden ^ {pane})

    def switch_editor_alone(self) -> None:
        """Hides all the panes around the editor, or brings them back."""
        if self.is_editor_alone:
            self._hide_only(self._hidden - (self._put_away or {Pane.LEFT, Pane.RIGHT}))
        else:
            around = {*_AROUND_THE_EDITOR - self._hidden}
            self._hide_only(self._hidden | around)
            self._put_away = around

    def remember(self, **changes: Any) -> None:
        """Changes those fields of `saved`, and keeps it for the next start."""
        self.saved = replace(self.saved, **changes)
        if self.saved != self._written:
            self._written = self.saved
            write_layout(self.saved)
        self.changed.emit()

    def note_sizes(self, splitter: str, sizes: tuple[int, ...]) -> None:
        """Like `remember`, but leaves the writing to the next change, since a drag calls this for every pixel."""
        self.saved = replace(self.saved, splitters={**self.saved.splitters, splitter: sizes})

    def reset(self) -> None:
        """Goes back to the first layout. The theme is no part of that."""
        self.saved, self._put_away = SavedLayout(theme=self.saved.theme), set()
        self._hidden = set() if self._has_run else {Pane.BOTTOM}
        self.remember()
        self.was_reset.emit()

    def _hide_only(self, hidden: set[Pane]) -> None:
        if hidden != self._hidden:
            self._hidden, self._put_away = hidden, set()
            self.remember(hidden=tuple(sorted(each.value for each in hidden - {Pane.BOTTOM})))

    def _follow_run(self) -> None:
        """A run lasts through edits, and through the making of the next, so that its panes stay still."""
        player, had_run, was_recorded = self._player, self._has_run, self._is_recorded
        self._is_recorded = player.recording is not None or player.is_outdated
        self._has_run = self._is_recorded or (had_run and player.is_running)
        if self._is_recorded and not was_recorded:
            self.run_started.emit()
        elif had_run and not self._has_run:
            self.run_ended.emit()
