"""WF's trace, through `logging`: results at INFO, and everything else at DEBUG."""

from __future__ import annotations

import logging

from engine.language.checking.rulesets import Checked
from engine.language.dependencies import positions_in
from engine.runtime.events import Observer, Pending

logger = logging.getLogger("engine.trace")


def is_tracing(level: int) -> bool:
    """Tracing is slow, so a level that this logger only inherits from the host's root logger does not turn it on."""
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


class TraceLog(Observer):
    def __init__(self, checked: Checked) -> None:
        self._agenda = checked.agenda
        self._pending = Pending(checked.agenda)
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

    def acted(self, position: int, result: bool) -> None:
        name = self._agenda[position].rule.name
        for woken in positions_in(self._pending.wake(position, result)):
            logger.debug('Rule "%s": rule "%s" is waiting again', name, self._agenda[woken].rule.name)
