"""A recorded run, the user's place in it, and the moves from there that need no search."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from composer.state.background import LatestJob
from composer.state.workspace import Workspace
from engine.model.errors import RuleError
from engine.model.types import STRING

if TYPE_CHECKING:
    from engine.debugging.breakpoints import Breakpoint
    from engine.debugging.explaining.why_not import NearMiss
    from engine.debugging.timeline import AgendaEntry, RecordedStep, Timeline
    from engine.runtime.tracking import TrackingEvent


class Recording:
    """A run's timeline with indexes, made off the UI thread. It marks differences from an earlier `baseline`."""

    def __init__(self, timeline: Timeline, baseline: Timeline | None = None) -> None:
        from engine.debugging.alignment import Alignment
        from engine.debugging.outcomes import ranked_places, result_paths
        from engine.runtime.tracking import RuleFired

        self.timeline, self.checked, self.baseline = timeline, timeline.checked, baseline
        self._steps: dict[tuple[int, bool | None], list[int]] = defaultdict(list)
        for number, step in enumerate(timeline.steps):
            self._steps[step.rule, step.result].append(number)
        self._stays: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for entry in timeline.entries:  # which are in the order in which they came
            self._stays[entry.rule][0].append(entry.first)
            self._stays[entry.rule][1].append(entry.end)
        for _, ends in self._stays.values():
            ends.sort()
        self.firings = [at for at, each in enumerate(timeline.events) if isinstance(each, RuleFired)]
        self.wraps = [number for number, each in enumerate(timeline.steps, 1) if each.wrapped]
        self.ranks = {label: rank for rank, label in enumerate(timeline.fact_types)}
        self.documents = dict.fromkeys(key for key, value in timeline.start.items() if self._is_document(key, value))
        # By the keys of the facts, the most final first: the moment at which a rule first set any of it.
        self.first_set: dict[str, int] = {}
        for path, first in ranked_places(timeline).items() if timeline.has_facts else ():
            if first:
                key = timeline.root_document or timeline.document_of(str(path[0])) or str(path[0])
                self.first_set[key] = min(first, self.first_set.get(key, first))
        self.result_names = {each[0] for each in result_paths(self.checked) if not each[1:]}
        self.alignment = Alignment(baseline, timeline) if baseline else None
        found = [*self.alignment.differences()] if self.alignment else []
        self.differences = {each.new: each for each in found if each.new}
        self.differing = [*self.differences]
        self.dropped = [each.old for each in found if each.old and not each.new]

    def _is_document(self, key: str, value: object) -> bool:
        """Whether a fact is an XML document, even one that no rule uses."""
        is_markup = isinstance(value, str) and value.lstrip().startswith("<")
        return is_markup and (self.timeline.is_document(key) or self.timeline.fact_types.get(key, STRING) is not STRING)

    def count(self, rule: int, result: bool, position: int) -> int:
        """How often, in the first `position` steps, the rule's condition gave that result."""
        return bisect_left(self._steps.get((rule, result), ()), position)

    def is_waiting(self, rule: int, step: int) -> bool:
        firsts, ends = self._stays.get(rule, ((), ()))
        return bisect_right(firsts, step) > bisect_right(ends, step)

    def latest(self, rule: int, position: int) -> int:
        """The last of the first `position` steps that was the rule's, or 0."""
        steps = self.timeline.steps_of(rule)
        return steps[count - 1] if (count := bisect_right(steps, position)) else 0


def last_operations(step: RecordedStep) -> dict[str, str]:
    """What a step last did to each fact. So one that is retracted to be asserted again is asserted."""
    return {label: operation for operation, label in step.activity}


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
    def steps(self) -> Sequence[RecordedStep]:
        return self.recording.timeline.steps if self.recording else ()

    @property
    def events(self) -> Sequence[TrackingEvent]:
        return self.recording.timeline.events if self.recording else ()

    @property
    def agenda(self) -> Sequence[AgendaEntry]:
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
        from engine.debugging.explaining.inspection import actions_in

        actions = actions_in(self.recording.timeline, step) if self.recording and step else []
        return [0, *(each.number for each in actions if each.state != "skipped")][:-1]

    def next_difference(self) -> None:
        if steps := self.recording.differing if self.recording else ():
            self.go_to(steps[bisect_right(steps, self.position) % len(steps)])


class NearestMatch(QObject):
    """Finds the facts that come nearest to matching the selected rule of inference mode, until it has a step."""

    found = Signal()

    def __init__(self, workspace: Workspace, playhead: Playhead) -> None:
        super().__init__(playhead)
        self._workspace, self._playhead = workspace, playhead
        self._job = LatestJob(self, cuts_short=True)
        self._asked: tuple[Timeline, int, int] | None = None
        self._match: NearMiss | None = None

    def match(self) -> NearMiss | None:
        """The nearest match. Asking starts the search, and gives None until `found` tells of its end."""
        if (wanted := self._wanted()) != self._asked:
            self._asked, self._match = wanted, None
            self._job.cancel()
            if wanted:
                from engine.debugging.explaining.why_not import nearest_match

                self._job.start(lambda _: nearest_match(*wanted), self._accept)
        return self._match

    def _wanted(self) -> tuple[Timeline, int, int] | None:
        key, playhead = self._workspace.selection.item, self._playhead
        if not (key and key[0] == "rule" and playhead.recording and playhead.is_inference):
            return None
        timeline, rule = playhead.recording.timeline, key[1]
        is_active = any(each.active for each in timeline.checked.ruleset.rules[rule : rule + 1])
        is_unmatched = is_active and not playhead.recording.latest(rule, playhead.position)
        return (timeline, rule, playhead.agenda_step) if is_unmatched and timeline.can_replay(rule) else None

    def _accept(self, match: NearMiss | None) -> None:
        self._match = match
        self.found.emit()
