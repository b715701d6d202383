"""What a run on a root fact tells its observers, and WF's trace through `logging`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence

from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.dependencies import positions_in

logger = logging.getLogger("engine.trace")


class Observer:
    """Is told of each evaluation. Rules are named by their position in the agenda."""

    def evaluating(self, position: int) -> None:
        """A condition is about to be evaluated."""

    def hit(self, position: int, rows: int) -> None:
        """These rows of a table fit, and bit n is row n. `evaluated` follows."""

    def evaluated(self, position: int, result: bool) -> None:
        """Its result is known, and no action has run yet."""

    def passed_over(self, position: int) -> None:
        """In place of `evaluated`: a rule that has an Else is not in effect, so that neither branch runs."""

    def acted(self, position: int, result: bool) -> None:
        """A list of actions has run to its end, or to a Halt."""


class TrackingObserver(Observer):
    """Reports WF's tracking events: each rule's name and result."""

    def __init__(self, agenda: Sequence[CheckedRule], callback: Callable[[str, bool], object]) -> None:
        self._agenda = agenda
        self._callback = callback

    def evaluated(self, position: int, result: bool) -> None:
        self._callback(self._agenda[position].rule.name, result)


class PendingRules:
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


def is_tracing(level: int) -> bool:
    """Whether the host asked for the trace. It is slow, so a level inherited from the root logger does not count."""
    return logger.level != logging.NOTSET and logger.isEnabledFor(level)


def log_dependencies(checked: Checked) -> None:
    if not is_tracing(logging.DEBUG):
        return
    for each in checked.agenda:
        name = each.rule.name
        for path in each.reads:
            logger.debug('Rule "%s": the condition reads %s', name, path)
        for part, branch in (("Then", each.then), ("Else", each.otherwise)):
            for path in branch.writes:
                logger.debug('Rule "%s": %s writes %s', name, part, path)
            for position in positions_in(branch.wakes):
                logger.debug('Rule "%s": %s wakes rule "%s"', name, part, checked.agenda[position].rule.name)


class TraceLog(TrackingObserver):
    """Logs WF's trace: results at INFO, and everything else at DEBUG. Tracking follows the log."""

    def __init__(self, checked: Checked, callback: Callable[[str, bool], object] | None) -> None:
        super().__init__(checked.agenda, (lambda name, result: None) if callback is None else callback)
        self._pending = PendingRules(checked.agenda)
        logger.info('Running ruleset "%s"', checked.ruleset.name)

    def evaluating(self, position: int) -> None:
        self._pending.take(position)
        logger.debug('Rule "%s": evaluating the condition', self._agenda[position].rule.name)

    def hit(self, position: int, rows: int) -> None:
        self._pending.hits = rows

    def evaluated(self, position: int, result: bool) -> None:
        rule = self._agenda[position]
        logger.info('Rule "%s": the condition is %s', rule.rule.name, result)
        if rule.branch(result).actions:
            logger.debug('Rule "%s": running %s', rule.rule.name, "Then" if result else "Else")
        super().evaluated(position, result)

    def acted(self, position: int, result: bool) -> None:
        name = self._agenda[position].rule.name
        for woken in positions_in(self._pending.wake(position, result)):
            logger.debug('Rule "%s": rule "%s" is waiting again', name, self._agenda[woken].rule.name)
