"""The record of a run, with what the window needs to show a long one as quickly as a short one."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import TYPE_CHECKING

from engine.model.types import STRING

if TYPE_CHECKING:
    from engine.debugging.recorded_run import Timeline
    from engine.debugging.steps import Step


class Recording:
    """A run's timeline with indexes, made off the UI thread. It marks differences from an earlier `baseline`."""

    def __init__(self, timeline: Timeline, baseline: Timeline | None = None) -> None:
        from engine.debugging.alignment import Alignment
        from engine.runtime.match_events import RuleFired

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


def last_operations(step: Step) -> dict[str, str]:
    """What a step last did to each fact. So one that is retracted to be asserted again is asserted."""
    return {label: operation for operation, label in step.activity}
