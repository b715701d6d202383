"""Records a run on one root fact."""

from __future__ import annotations

from collections import Counter
from typing import Any

from engine.debugging.changes import changes_between
from engine.debugging.reach import members_at_risk
from engine.debugging.steps import Step, Timeline, Waiting
from engine.execution.root_rules import RootRules
from engine.facts.json_text import plain
from engine.language.dependencies import positions_in
from engine.model.errors import RuleError
from engine.runtime.budget import Cancel
from engine.runtime.events import Observer, Pending


class RootTimeline(Timeline, Observer):
    def __init__(self, rules: RootRules, facts: Any, cancel: Cancel | None) -> None:
        super().__init__(rules.plain(facts), cancel)
        self._rules = rules
        self._checked = rules.checked
        self._running = facts
        self._known = rules.plain(facts)
        self._pending = Pending(rules.checked.agenda)
        self._turns: Counter[int] = Counter()
        self._first_turns: dict[int, int] = {}
        self._at_risk: dict[tuple[int, bool], set[str] | None] = {}
        # As masks of positions: what waits after each number of steps, and what each step woke.
        self._waiting = [self._pending.waiting]
        self._woken: list[int] = []

    def run(self) -> None:
        try:
            self.halted = self._rules.execute(self._running, self, self._cancel)
        except RuleError:
            if self.steps:
                self._note_changes(None)
            raise

    def agenda_at(self, count: int) -> list[Waiting]:
        agenda = self._checked.agenda
        if self.halted and count == len(self.steps):
            return []
        positions = positions_in(self._waiting[count])
        unexplained = sum(1 << each for each in positions if self._first_turns.get(each, count) < count)
        reasons: dict[int, str] = {}
        while unexplained:
            count -= 1
            step = self.steps[count]
            for position in positions_in(self._woken[count] & unexplained):
                members = self._checked.through(agenda[step.position].branch(bool(step.result)).writes, position)
                reasons[position] = f"woken by “{step.name}” in step {count + 1:,}, through {', '.join(members)}"
            unexplained &= ~self._woken[count]
        rules = ((agenda[each], reasons.get(each, "not evaluated yet")) for each in positions)
        return [Waiting(each.index, each.rule.name, each.rule.priority, reason) for each, reason in rules]

    def evaluating(self, position: int) -> None:
        self._stop_if_cancelled()
        rule = self._checked.agenda[position]
        self._pending.take(position)
        self._first_turns.setdefault(position, len(self.steps))
        self.steps.append(Step(rule.index, rule.rule.name, position, self._turns[position]))
        self._waiting.append(self._pending.waiting)
        self._woken.append(0)
        self._turns[position] += 1

    def evaluated(self, position: int, result: bool) -> None:
        step = self.steps[-1]
        step.result, step.acted = result, bool(self._checked.agenda[position].branch(result).actions)
        if not step.acted:
            self._note_changes(self._members_at_risk(position, result))

    def acted(self, position: int, result: bool) -> None:
        self._woken[-1], self._waiting[-1] = self._pending.wake(position, result), self._pending.waiting
        self.steps[-1].woke = tuple(self._checked.agenda[each].index for each in positions_in(self._woken[-1]))
        self._note_changes(self._members_at_risk(position, result))

    def _note_changes(self, names: set[str] | None) -> None:
        root = self._checked.root
        if names is None:
            old, new = self._known, plain(self._running, root)
        elif names:
            old = {name: self._known[name] for name in sorted(names) if name in self._known}
            new = plain({name: self._running[name] for name in sorted(names) if name in self._running}, root)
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
