"""What a run tells those who watch it. Rules are named by their position in the agenda."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from engine.language.checking.rulesets import CheckedRule


class Observer:
    def evaluating(self, position: int) -> None:
        """A condition is about to be evaluated."""

    def hit(self, position: int, rows: int) -> None:
        """These rows of a table fit, and bit n is row n. `evaluated` follows."""

    def evaluated(self, position: int, result: bool) -> None:
        """Its result is known, and no action has run yet."""

    def acted(self, position: int, result: bool) -> None:
        """A list of actions has run to its end, or to a Halt."""


class Observers(Observer):
    def __init__(self, observers: Sequence[Observer]) -> None:
        self._observers = observers

    def evaluating(self, position: int) -> None:
        for each in self._observers:
            each.evaluating(position)

    def hit(self, position: int, rows: int) -> None:
        for each in self._observers:
            each.hit(position, rows)

    def evaluated(self, position: int, result: bool) -> None:
        for each in self._observers:
            each.evaluated(position, result)

    def acted(self, position: int, result: bool) -> None:
        for each in self._observers:
            each.acted(position, result)


class Tracking(Observer):
    """WF's tracking events: each rule's name and result."""

    def __init__(self, agenda: Sequence[CheckedRule], callback: Callable[[str, bool], object]) -> None:
        self._agenda = agenda
        self._callback = callback

    def evaluated(self, position: int, result: bool) -> None:
        self._callback(self._agenda[position].rule.name, result)


class Pending:
    """Follows from the events which rules are waiting. Sets of rules are bit masks."""

    def __init__(self, agenda: Sequence[CheckedRule]) -> None:
        self._agenda = agenda
        self.waiting = self._may_wake = (1 << len(agenda)) - 1
        self.hits = 0  # the rows of the table that was evaluated last

    def take(self, position: int) -> None:
        self.waiting &= ~(1 << position)

    def wake(self, position: int, result: bool) -> int:
        """Gives the rules that were not waiting before this rule acted, and are now."""
        rule = self._agenda[position]
        if rule.rule.once:
            self._may_wake &= ~(1 << position)
        branch = rule.branch(result)
        woken = 0 if branch.halts else branch.wakes_for(self.hits) & self._may_wake & ~self.waiting
        self.waiting |= woken
        return woken
