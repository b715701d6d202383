"""The facts that come nearest to matching the selected rule of inference mode, while it has had no step."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from composer.state.background import LatestJob
from composer.state.workspace import Workspace

if TYPE_CHECKING:
    from composer.state.playhead import Playhead
    from engine.debugging.near_matches import Nearest
    from engine.debugging.recorded_run import Timeline


class NearestMatch(QObject):
    """Finds the facts that come nearest to matching the selected rule of inference mode, until it has a step."""

    found = Signal()

    def __init__(self, workspace: Workspace, playhead: Playhead) -> None:
        super().__init__(playhead)
        self._workspace, self._playhead = workspace, playhead
        self._job = LatestJob(self, cuts_short=True)
        self._asked: tuple[Timeline, int, int] | None = None
        self._match: Nearest | None = None

    def match(self) -> Nearest | None:
        """The nearest match. Asking starts the search, and gives None until `found` tells of its end."""
        if (wanted := self._wanted()) != self._asked:
            self._asked, self._match = wanted, None
            self._job.cancel()
            if wanted:
                from engine.debugging.near_matches import nearest_match

                self._job.start(lambda _: nearest_match(*wanted), self._accept)
        return self._match

    def _wanted(self) -> tuple[Timeline, int, int] | None:
        key, playhead = self._workspace.selection.item, self._playhead
        if not (key and key[0] == "rule" and playhead.recording and playhead.is_inference):
            return None
        timeline, rule = playhead.recording.timeline, key[1]
        is_active = any(each.active for each in timeline.checked.ruleset.rules[rule : rule + 1])
        has_step = playhead.recording.latest(rule, playhead.position)
        return (
            (timeline, rule, playhead.agenda_step) if is_active and not has_step and timeline.can_replay(rule) else None
        )

    def _accept(self, match: Nearest | None) -> None:
        self._match = match
        self.found.emit()
