"""A place in the record of a run, and the moves from it that need no search."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from composer.state.nearest_match import NearestMatch
from composer.state.recording import Recording
from composer.state.workspace import Workspace
from engine.model.errors import RuleError

if TYPE_CHECKING:
    from engine.debugging.breakpoints import Breakpoint
    from engine.debugging.steps import Step, Waiting
    from engine.runtime.match_events import Event as TrackingEvent


class Playhead(QObject):
    """A place in a recorded run.

    `position` counts the steps taken. Inside the last of them, `action` is the last that has run, or 0 for none.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.recording: Recording | None = None
        self.position = 0
        self.action: int | None = None
        self.stopped_by: Breakpoint | None = None
        self.nearest = NearestMatch(workspace, self)

    @property
    def steps(self) -> Sequence[Step]:
        return self.recording.timeline.steps if self.recording else ()

    @property
    def events(self) -> Sequence[TrackingEvent]:
        return self.recording.timeline.events if self.recording else ()

    @property
    def agenda(self) -> Sequence[Waiting]:
        return self.recording.timeline.agenda_at(self.agenda_step) if self.recording else ()

    @property
    def agenda_step(self) -> int:
        """The step after which to show the agenda. Inside a step, its entry is still at the head."""
        return self.position - (self.action is not None)

    @property
    def is_inference(self) -> bool:
        return self.recording is not None and self.recording.timeline.is_inference

    @property
    def is_at_end(self) -> bool:
        return self.position == len(self.steps) and self.action is None

    def error_in(self, step: int) -> RuleError | None:
        """The error that struck in that step, which counts from 1."""
        return self.recording.timeline.error if self.recording and step == len(self.steps) else None

    def go_to(
        self, position: int, action: int | None = None, *, select_rule: bool = True, by: Breakpoint | None = None
    ) -> None:
        if not self.recording:
            return
        self.position, self.action, self.stopped_by = max(0, min(position, len(self.steps))), action, by
        if select_rule and self.position:
            self._workspace.select(("rule", self.steps[self.position - 1].rule))
        self.changed.emit()

    def back(self) -> None:
        self.go_to(self.position - 1)

    def action_forwards(self) -> None:
        step = self.agenda_step + 1
        if step <= len(self.steps):
            later = (each for each in self.pauses_in(step) if self.action is None or each > self.action)
            self.go_to(step, next(later, None))

    def action_back(self) -> None:
        earlier = [each for each in self.pauses_in(self.position) if self.action is None or each < self.action]
        self.go_to(*((self.position, earlier[-1]) if earlier else (self.position - 1, None)))

    def pauses_in(self, step: int) -> list[int]:
        """The values of `action` before each action that the step came to."""
        from engine.debugging.inspection import actions_in

        actions = actions_in(self.recording.timeline, step) if self.recording and step else []
        return [0, *(each.number for each in actions if each.state != "skipped")][:-1]

    def next_difference(self) -> None:
        if steps := self.recording.differing if self.recording else ():
            self.go_to(steps[bisect_right(steps, self.position) % len(steps)])
