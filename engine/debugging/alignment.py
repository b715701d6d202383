"""Lines up the records of two runs, as before and after an edit."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from engine.debugging.changes import Path, is_same
from engine.debugging.timeline import Timeline


@dataclass(frozen=True, slots=True)
class StepDifference:
    """How step `old` of one run differs from step `new` of the other, or that only one has it."""

    kind: Literal["added", "dropped", "verdict", "values", "error"]
    old: int | None
    new: int | None


class Alignment:
    """Pairs the steps that are the same turn of a rule, for the same facts, woken by the same rule."""

    def __init__(self, old: Timeline, new: Timeline) -> None:
        self._old, self._new = old, new
        by_key = dict(_keyed(new))
        self._new_of = {number: by_key[key] for key, number in _keyed(old) if key in by_key}
        self._old_of = {new: old for old, new in self._new_of.items()}
        self._matched = sorted(self._old_of)

    def place(self, step: int) -> int:
        """Where in the new run to stand for that step of the old: the end for the end, or else the nearest before."""
        if step and step == len(self._old.steps):
            return len(self._new.steps)
        return next((self._new_of[each] for each in range(step, 0, -1) if each in self._new_of), 0)

    def difference_at(self, step: int) -> StepDifference | None:
        """How that step of the new run differs from the old run's, if it does."""
        if (before := self._old_of.get(step)) is None:
            return StepDifference("added", None, step)
        old, new = self._old.steps[before - 1], self._new.steps[step - 1]
        if _error_in(self._old, before) != _error_in(self._new, step):
            return StepDifference("error", before, step)
        if (old.result, old.rows) != (new.result, new.rows):
            return StepDifference("verdict", before, step)
        was, now = ({each.path: each.new for each in one.changes} for one in (old, new))
        is_alike = was.keys() == now.keys() and all(is_same(value, now[path]) for path, value in was.items())
        return None if is_alike and old.output == new.output else StepDifference("values", before, step)

    def differences(self) -> Iterator[StepDifference]:
        """Those of the new run's steps in order, and then the steps that it no longer takes."""
        yield from filter(None, map(self.difference_at, range(1, len(self._new.steps) + 1)))
        dropped = (each for each in range(1, len(self._old.steps) + 1) if each not in self._new_of)
        yield from (StepDifference("dropped", each, None) for each in dropped)

    def old_value(self, path: Path, step: int) -> Any:
        """What a value of the facts after that step of the new run was at the same place in the old."""
        count = bisect_right(self._matched, step)
        before = self._old_of[self._matched[count - 1]] if count else 0
        return self._old.value_at(path, len(self._old.steps) if step and step == len(self._new.steps) else before)


def _keyed(timeline: Timeline) -> Iterator[tuple[Hashable, int]]:
    seen: Counter[Hashable] = Counter()
    for number, step in enumerate(timeline.steps, 1):
        key = step.name, step.facts, timeline.steps[step.entry.first - 1].name if step.entry.first else None
        seen[key] += 1
        yield (key, seen[key]), number


def _error_in(timeline: Timeline, step: int) -> str | None:
    return timeline.error.kind if timeline.error and step == len(timeline.steps) else None
