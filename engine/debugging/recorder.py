"""What recording a run takes in any mode."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

from engine.debugging.changes import Change
from engine.debugging.listening import Listener, listening
from engine.debugging.mirror import Mirror
from engine.debugging.recorded_run import Timeline
from engine.debugging.steps import NEVER, Call, Size, Step, Waiting
from engine.execution.rules import Result
from engine.facts.access import ABSENT
from engine.facts.json_writing import json_value
from engine.language.type_traversal import reachable_facts
from engine.library.members import output
from engine.library.zones import in_zone
from engine.model.errors import FactError, RuleError, RunError
from engine.model.types import UNKNOWN, NodeFact
from engine.runtime.budget import Cancel

Progress: TypeAlias = Callable[[int], object]  # is told the number of steps so far

_REPORT_EVERY = 256
_MOST_CHARACTERS = 500_000_000  # each state of a text is kept, so one that grows in a loop soon fills the memory


class Recorder(Listener, ABC):
    def __init__(self, timeline: Timeline, cancel: Cancel | None, progress: Progress | None) -> None:
        super().__init__()
        self.timeline = timeline
        self.result: Result | None = None
        self._steps = timeline.steps
        self._cancel = cancel
        self._progress = progress
        self._mirror = Mirror()
        self._touched: dict[tuple[int, object], Any] = {}
        self._is_all_touched = False
        self._turns: Counter[int] = Counter()
        self._characters = 0
        self._action = 0  # the one that is running, from 1

    def record(self, facts: Any) -> Timeline:
        """Runs the rules on the facts themselves. An error ends the record, and is kept in it."""
        return in_zone(self.timeline.checked.ruleset.timezone, self._record)(facts)

    def _record(self, facts: Any) -> Timeline:
        timeline = self.timeline
        token = output.output.set(self._write)
        try:
            with listening(self):
                self.result = self._run(facts)
            timeline.halted, timeline.warnings = self.result.halted, self.result.warnings
        except RuleError as error:
            timeline.was_cancelled = error.kind == "Cancelled"
            timeline.error = None if timeline.was_cancelled else error
        finally:
            output.output.reset(token)
        self._finish()
        for entry in timeline.entries if timeline.halted else ():
            if entry.end == NEVER:
                entry.end, entry.fate = len(self._steps), "halted"
        timeline.close()
        return timeline

    @abstractmethod
    def _run(self, facts: Any) -> Result: ...

    @abstractmethod
    def _read_all(self, *, is_last: bool) -> Iterable[Change]: ...

    @abstractmethod
    def _note_start(self) -> None:
        """Takes the facts as they are before the first step."""

    def _finish(self) -> None:
        if self._steps:
            self._log(self._read_all(is_last=True))
        else:
            self._note_start()

    def _begin(self, entry: Waiting) -> Step:
        if self._cancel is not None and self._cancel.is_set():
            raise RunError("Cancelled", "The run was cancelled.")
        if not self._steps:
            self._touched, self._is_all_touched = {}, False
            self._note_start()
        elif self._progress is not None and len(self._steps) % _REPORT_EVERY == 0:
            self._progress(len(self._steps))
        if self._steps:
            self._weigh(self._steps[-1])
        step = Step(entry.rule, entry.name, self._turns[entry.rule], entry)
        self._steps.append(step)
        self._turns[entry.rule] += 1
        self.samples, self._action = step.samples, 0
        entry.end, entry.fate = len(self._steps), "taken"
        return step

    def _weigh(self, step: Step) -> None:
        self._characters += len(step.output)
        for each in step.log:
            if type(each.new) is str:
                self._characters += len(each.new)
        if self._characters > _MOST_CHARACTERS:
            cause = f"The record of this run is over the limit of {_MOST_CHARACTERS:,} characters."
            raise RunError("OutOfMemory", f'{cause} Does "{step.name}" keep adding to a text?')

    def _note_changes(self) -> None:
        if self._is_all_touched or (self._touched and self._has_computed_members):
            self._log(self._read_all(is_last=False))
        for (_, member), value in self._touched.items():
            self._log(self._mirror.touch(value, member))
        self._touched, self._is_all_touched = {}, False

    @cached_property
    def _has_computed_members(self) -> bool:
        """Any change may change those."""
        facts = reachable_facts([self.timeline.checked.root, *self.timeline.checked.fact_types.values()])
        return any(member.is_computed for fact in facts for member in fact.members.values())

    def _log(self, changes: Iterable[Change]) -> None:
        self._steps[-1].log += tuple(Change(each.path, each.old, each.new, self._action) for each in changes)

    def _write(self, text: str) -> None:
        if self._steps:
            self._steps[-1].output += text

    def touch(self, value: Any, member: object = None) -> None:
        self._touched[id(value), member] = value

    def touch_all(self) -> None:
        self._is_all_touched = True

    def note_action(self) -> None:
        self._note_changes()
        self._steps[-1].done += 1
        self._action += 1

    def note_wrap(self) -> None:
        self._steps[-1].wrapped = True

    def note_row(self, rule: int, row: int) -> None:
        step, self.samples = self._steps[-1], {}
        step.rows += (row,)
        step.row_samples += (self.samples,)

    def note_call(self, name: str, target: Any, arguments: Sequence[Any], result: Any, is_stand_in: bool) -> None:
        shown = self._shown(target), tuple(map(self._shown, arguments)), self._shown(result)
        self.timeline.calls.append(Call(len(self._steps), self._action, name, *shown, is_stand_in))

    def _shown(self, value: Any) -> Any:
        with suppress(FactError):  # it refers to itself
            if not isinstance(value, NodeFact):
                return value if value is ABSENT else json_value(value, UNKNOWN)
        return Size(None)
