"""The record of one run: its steps, and the facts and the agenda between any two of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from engine.debugging.changes import ABSENT, Change, apply, changes_between
from engine.debugging.reach import members_at_risk
from engine.execution.rules import Rules, condition_program
from engine.facts.admission import conformed
from engine.facts.json_text import plain
from engine.language.checking import Checked
from engine.language.dependencies import positions_in
from engine.library import console
from engine.model.errors import RuleError, RunError
from engine.runtime.budget import Cancel
from engine.runtime.events import Observer, Pending

__all__ = ["ABSENT", "Change", "Step", "Timeline", "Waiting", "record", "try_condition"]


@dataclass(slots=True)
class Step:
    """One evaluation, with the actions that followed."""

    rule: int  # index in the ruleset
    name: str
    position: int  # in the agenda
    repeat: int  # earlier evaluations of this rule
    result: bool | None = None  # None if the condition failed
    acted: bool = False
    changes: tuple[Change, ...] = ()
    woke: tuple[int, ...] = ()
    output: str = ""
    waiting: int = field(default=0, repr=False)  # afterwards, as a mask of positions
    woken: int = field(default=0, repr=False)


@dataclass(frozen=True, slots=True)
class Waiting:
    rule: int
    name: str
    priority: int
    reason: str


class Timeline:
    def __init__(
        self, checked: Checked, start: Any, steps: Sequence[Step], halted: bool, error: RuleError | None
    ) -> None:
        self.steps = steps
        self.halted = halted
        self.error = error
        self._checked = checked
        self._facts, self._facts_at = start, 0
        self._first_turns: dict[int, int] = {}
        for number, step in enumerate(steps):
            self._first_turns.setdefault(step.position, number)

    def facts_at(self, count: int) -> Any:
        """The facts after that many steps."""
        for step in self.steps[self._facts_at : count]:
            apply(self._facts, step.changes)
        for step in reversed(self.steps[count : self._facts_at]):
            apply(self._facts, (each.reversed() for each in reversed(step.changes)))
        self._facts_at = count
        return deepcopy(self._facts)

    def agenda_at(self, count: int) -> list[Waiting]:
        """The rules that wait after that many steps, the next one first. Halt leaves none."""
        agenda = self._checked.agenda
        if self.halted and count == len(self.steps):
            return []
        positions = positions_in(self.steps[count - 1].waiting if count else (1 << len(agenda)) - 1)
        unexplained = sum(1 << each for each in positions if self._first_turns.get(each, count) < count)
        reasons: dict[int, str] = {}
        while unexplained:
            count -= 1
            step = self.steps[count]
            for position in positions_in(step.woken & unexplained):
                members = self._checked.through(agenda[step.position].branch(bool(step.result)).writes, position)
                reasons[position] = f"woken by “{step.name}” in step {count + 1}, through {', '.join(members)}"
            unexplained &= ~step.woken
        rules = ((agenda[each], reasons.get(each, "not evaluated yet")) for each in positions)
        return [Waiting(each.index, each.rule.name, each.rule.priority, reason) for each, reason in rules]


def record(checked: Checked, facts: dict[str, Any], cancel: Cancel | None = None) -> Timeline:
    """Runs a copy of facts that were read from JSON. Raises only if the run cannot start, or is cancelled."""
    rules = Rules(checked)
    running = conformed(deepcopy(facts), checked.root)
    start = plain(running, checked.root)
    recorder = _Recorder(checked, running, cancel)
    halted, error = False, None
    token = console.output.set(recorder.write)
    try:
        halted = rules.execute(running, recorder, cancel)
    except RuleError as failure:
        if not recorder.steps or failure.kind == "Cancelled":
            raise
        error = failure
        recorder.note_changes(None)
    finally:
        console.output.reset(token)
    return Timeline(checked, start, recorder.steps, halted, error)


def try_condition(checked: Checked, index: int, facts: dict[str, Any]) -> bool:
    return bool(condition_program(checked, index)(conformed(deepcopy(facts), checked.root)))


class _Recorder(Observer):
    def __init__(self, checked: Checked, facts: Any, cancel: Cancel | None) -> None:
        self.steps: list[Step] = []
        self._checked = checked
        self._facts = facts
        self._cancel = cancel
        self._known = plain(facts, checked.root)
        self._pending = Pending(checked.agenda)
        self._turns: Counter[int] = Counter()
        self._at_risk: dict[tuple[int, bool], set[str] | None] = {}

    def write(self, text: str) -> None:
        self.steps[-1].output += text

    def evaluating(self, position: int) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise RunError("Cancelled", "The run was cancelled.")
        rule = self._checked.agenda[position]
        self._pending.take(position)
        self.steps.append(
            Step(rule.index, rule.rule.name, position, self._turns[position], waiting=self._pending.waiting)
        )
        self._turns[position] += 1

    def evaluated(self, position: int, result: bool) -> None:
        step = self.steps[-1]
        step.result, step.acted = result, bool(self._checked.agenda[position].branch(result).actions)
        if not step.acted:
            self.note_changes(self._members_at_risk(position, result))

    def acted(self, position: int, result: bool) -> None:
        step = self.steps[-1]
        step.woken, step.waiting = self._pending.wake(position, result), self._pending.waiting
        step.woke = tuple(self._checked.agenda[each].index for each in positions_in(step.woken))
        self.note_changes(self._members_at_risk(position, result))

    def note_changes(self, names: set[str] | None) -> None:
        root = self._checked.root
        if names is None:
            old, new = self._known, plain(self._facts, root)
        elif names:
            old = {name: self._known[name] for name in sorted(names) if name in self._known}
            new = plain({name: self._facts[name] for name in sorted(names) if name in self._facts}, root)
        else:
            return
        self.steps[-1].changes += tuple(changes_between(old, new))
        self._known = new if names is None else self._known | new

    def _members_at_risk(self, position: int, result: bool) -> set[str] | None:
        if (position, result) not in self._at_risk:
            rule = self._checked.agenda[position]
            assert rule.condition is not None
            nodes = (rule.condition, *rule.branch(result).actions)
            self._at_risk[position, result] = members_at_risk(self._checked.root, nodes)
        return self._at_risk[position, result]
