"""A table takes one turn on the agenda, and its rows take one each. This finds where that would show."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import or_

from engine.formats.expansion.overlaps import Overlaps
from engine.language.checking import Checked, CheckedRule
from engine.language.dependencies import Paths, Readers, UsageFinder, positions_in, shown
from engine.language.queries import every_node, find_all
from engine.language.typed import Aggregate, CheckedTable, Field, Halt, Invoke, Store, Update, Variable
from engine.model.types import Function

_SPLIT = "Set it in a second table or rule."


class Turn:
    """An active table's place among the other rules."""

    def __init__(self, checked: Checked, position: int) -> None:
        self._checked, self._position = checked, position
        self._rule = checked.agenda[position]
        self.table: CheckedTable = checked.tables[self._rule.index]
        self._later = self._reached((1 << len(checked.agenda)) - (1 << position), -1)
        self._later_writes = {
            path for each in self._rules(self._later) for path in each.then.writes + each.otherwise.writes
        }

    def is_woken_through(self, reads: Paths) -> bool:
        """Whether a rule that can run after the table's first turn writes one of these."""
        readers = Readers([reads])
        return any(map(readers.woken_by, self._later_writes))

    def obstacle(self, overlaps: Overlaps) -> str:
        """Why a rule for each row would not give the same outcome, or nothing."""
        if self.table.row_count < 2:
            return ""
        return self._in_working_memory() if self._checked.scope.has_working_memory else self._on_one_fact(overlaps)

    def _rules(self, positions: int) -> list[CheckedRule]:
        return [self._checked.agenda[each] for each in positions_in(positions)]

    def _reached(self, start: int, within: int) -> int:
        """These rules, and all that they wake in turn, as far as they are `within` a set."""
        found, new = 0, start & within
        while new:
            found |= new
            woken = (self._checked.agenda[each].may_wake(each) for each in positions_in(new))
            new = reduce(or_, woken) & within & ~found
        return found

    def _on_one_fact(self, overlaps: Overlaps) -> str:
        rule, table, readers = self._rule, self.table, Readers([self._rule.reads])
        own = next(
            (shown(each) for each in UsageFinder().of_all(rule.then.actions).writes if readers.woken_by(each)), ""
        )
        if own and (self._checked.ruleset.mode != "chaining" or table.policy.collects or rule.rule.once):
            return f"It sets {own}, which it also tests, so a later row would see what an earlier one did. {_SPLIT}"
        wakers = (
            each for each in self._rules(self._later) if (each.then.wakes | each.otherwise.wakes) >> self._position & 1
        )
        if rule.rule.once and (waker := next(wakers, None)):
            cause = f'"{waker.rule.name}" can wake it after it has acted, and another row could then act too.'
            return f"It fires at most once, but {cause} Give that rule a higher priority, or let the table fire again."
        between = self._rules(self._reached(rule.then.wakes, (1 << self._position) - 1))
        acting = reduce(or_, (each.filled for each in table.columns if each.part == "then"), 0)
        if between and table.policy.collects and (pair := overlaps.first_pair(acting)):
            cause = f'"{between[0].rule.name}" would run between rows {pair[0]} and {pair[1]}, which can both act.'
            return f"{cause} Give the table the higher priority."
        if caller := next((each for each in between if self._may_change_unseen(each)), None):
            cause = (
                f'"{caller.rule.name}" would run between its rows, and calls a method that may change what they test.'
            )
            return f"{cause} Give the table the higher priority."
        return ""

    def _may_change_unseen(self, other: CheckedRule) -> bool:
        calls = (each.callee for each in find_all(Invoke, other.actions))
        if any(isinstance(each, Function) and each.is_host for each in calls):
            return True
        looks_inside = any(isinstance(each, Invoke | Aggregate) for each in every_node([self._rule.condition]))
        return looks_inside and not all(isinstance(each, Store | Update | Halt) for each in other.actions)

    def _in_working_memory(self) -> str:
        """A table goes fact by fact, and its rules row by row. That shows if two matches set the same fact."""
        slots, declarations = self._rule.slots, self._checked.scope.declarations
        many = [each for each in slots if each.type not in declarations or declarations[each.type].instances != 1]
        written = _slots_in(each.value for each in self.table.columns if each.part == "then" and each.filled)
        if len(slots) < 2 or not many or (len(many) == 1 and written <= {many[0].name}):
            return ""
        name = next((each for each in many if {each.name} != written), many[0]).type
        return (
            f"With several {name} facts, its rows would set the same member in another order. "
            f"If there is only ever one, give the fact {name} the line `instances 1`."
        )


def _slots_in(targets: Iterable[object]) -> set[str]:
    names = set()
    for target in targets:
        while isinstance(target, Field | Invoke):
            target = target.owner if isinstance(target, Field) else target.target
        names.add(target.name if isinstance(target, Variable) else "")
    return names
