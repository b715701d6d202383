"""Symbolic execution of rules: all their runs at once, as formulas over their inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import TypeAlias

from engine.analysis.solver.formulas import Path, Symbolic, Truth
from engine.analysis.solver.operations import PRINTED
from engine.analysis.solver.search import SolverSearch
from engine.analysis.solver.state import World
from engine.analysis.solver.translation import Translation, look_up
from engine.background import paced
from engine.language.checking.rulesets import Branch, Checked, CheckedRule
from engine.language.typed import AnyHit, CheckedColumn, Hits
from engine.model.types import FactType

Entry: TypeAlias = tuple[int, CheckedRule]  # with its position in the ruleset's agenda

_MOST_ROUNDS = 12  # of one cycle
_MOST_TURNS_IN_CYCLES = 150
_MOST_REPEATS = 3000


class SymbolicRun(Translation):
    """Runs `entries` in that order, or else the whole agenda. Where cycles go on too long, the run is `unfinished`.

    In inference mode this is only a sketch, good for suggesting facts: slots of one type share a fact.
    """

    def __init__(
        self,
        world: World,
        checked: Checked,
        entries: Sequence[Entry] | None = None,
        *,
        repeats: bool = True,
        written: Mapping[Path, Symbolic] | None = None,
    ) -> None:
        super().__init__(world, has_working_memory=checked.scope.has_working_memory)
        self.written.update(written or {})
        self.met: dict[tuple[int, bool], Truth] = {}  # by a rule's index and its condition's result
        self.hit: dict[int, list[Truth]] = {}  # by a table's index, whether each row has acted
        self.lookups: dict[int, list[tuple[Truth, dict[CheckedColumn, Symbolic]]]] = {}  # each time that it is reached
        self.unfinished: Truth = False
        self.stuck: Truth = False  # a round of a cycle left the facts as they were
        self._entries = [*enumerate(checked.agenda)] if entries is None else entries
        self._waiting: list[Truth] = [True] * len(self._entries)
        self._spent: list[Truth] = [False] * len(self._entries)
        self._room = Counter(repeats=_MOST_REPEATS * repeats, cycles=_MOST_TURNS_IN_CYCLES)
        self._repeats, self._turns = repeats, 0
        self.search = SolverSearch(world)
        self._matched = {at: self.test(rule) for at, (_, rule) in enumerate(self._entries) if self.has_working_memory}
        self._work(range(len(self._entries)), [])
        if self._turns > (checked.ruleset.limit or self._turns):
            self.unfinished = True

    @property
    def unsure(self) -> Truth:
        return self.logic.any_of(self.lost, self.unfinished)

    def gave(self, rule: CheckedRule, result: bool = True) -> Truth:
        """Whether the rule's condition has had that result."""
        return self.met.get((rule.index, result), False)

    def acted(self, rule: CheckedRule) -> Truth:
        return self.logic.any_of(*(self.gave(rule, each) for each in (True, False) if rule.branch(each).actions))

    def test(self, rule: CheckedRule, apart_from: Iterable[FactType] = ()) -> Truth:
        """A rule's condition on the facts as they are. Slots of those types get facts of their own."""
        assert rule.condition is not None
        self._fill_slots(rule, {*apart_from})
        return self.condition(rule.condition)

    def approach(self, rule: CheckedRule) -> None:
        """Reads a table's headings and leaves its rows alone, however many they are."""
        table = rule.own_condition
        assert isinstance(table, AnyHit) and isinstance(table.operand, Hits)
        self._fill_slots(rule, set())
        with self.only_if(in_effect := self._in_effect(rule)):
            look_up(self, table.operand)
        self.lookups[rule.index] = [(self._going_on(in_effect), self.headings)]

    def _in_effect(self, rule: CheckedRule) -> Truth:
        return True if rule.period is None else self.condition(rule.period)

    def _fill_slots(self, rule: CheckedRule, apart_from: set[FactType]) -> None:
        taken: Counter[FactType] = Counter({each: len(rule.slots) for each in apart_from})
        for slot in rule.slots:
            if isinstance(slot.type, FactType):
                place = slot.type.name, taken[slot.type]
                taken[slot.type] += 1
                self.world.slots[place] = slot.type
                self.variables[slot] = Symbolic(self.logic.named(place, "Int"), place=place)

    def _work(self, places: range, trail: list[tuple[int, dict[Path, Symbolic]]]) -> None:
        """Gives each waiting rule its turn. Whatever a turn wakes above it is worked off before going on."""
        for at in paced(places):
            if self._waiting[at] is False:
                continue
            earlier = [facts for each, facts in trail if each == at]
            if earlier and self.search.is_impossible(self._going_on(self._waiting[at]), is_quick=True):
                self._waiting[at] = False
            elif trail and not self._has_room(len(earlier)):
                self._give_up(at, earlier)
            else:
                before = dict(self.written) if self._repeats else {}
                if (first := self._turn(at)) <= at and self._repeats:
                    self._work(range(first, at + 1), [*trail, (at, before)])

    def _has_room(self, rounds: int) -> bool:
        self._room.subtract(["repeats", "cycles"] if rounds else ["repeats"])
        return rounds < _MOST_ROUNDS and self._room["repeats"] > 0 and (not rounds or self._room["cycles"] > 0)

    def _give_up(self, at: int, earlier: list[dict[Path, Symbolic]]) -> None:
        logic = self.logic
        waits, self._waiting[at] = self._going_on(self._waiting[at]), False
        self.unfinished = logic.any_of(self.unfinished, waits)
        for facts in earlier[-2:]:
            pairs = ((value, facts.get(path) or self.world.inputs[path].value) for path, value in self.written.items())
            self.stuck = logic.any_of(self.stuck, logic.all_of(waits, *(logic.same(*each) for each in pairs)))

    def _going_on(self, truth: Truth) -> Truth:
        return self.logic.unless(truth, self.logic.any_of(self.halted, self.failed, self.unfinished))

    def _turn(self, at: int) -> int:
        """Tests a rule and acts. Gives the first place that it may have woken."""
        logic, rule = self.logic, self._entries[at][1]
        self._turns += 1
        # After a failure the facts count for nothing, so there is no need to stop.
        runs = logic.unless(self._waiting[at], logic.any_of(self.halted, self.unfinished))
        self._waiting[at], first = False, len(self._entries)
        with self.only_if(runs):
            result = self.test(rule)
            result = self._matched.pop(at, result)
            places = (self.variables[each].place for each in rule.slots if each in self.variables)
            is_there = logic.negated(logic.any_of(*(self.retracted.get(each, False) for each in places)))
            runs = logic.all_of(runs, in_effect := self._in_effect(rule))
            if rule.rule.table:
                self.lookups.setdefault(rule.index, []).append((logic.unless(runs, self.failed), self.headings))
                rows = zip_longest(self.hit.get(rule.index, ()), self.rows, fillvalue=False)
                self.hit[rule.index] = [logic.any_of(before, logic.all_of(runs, now)) for before, now in rows]
            for key, truth in ((True, result), (False, logic.unless(in_effect, result))):
                with self.only_if(logic.all_of(is_there, truth)):
                    met = logic.unless(self.guard, self.failed)
                    self.met[rule.index, key] = logic.any_of(self.gave(rule, key), met)
                    if self.guard is not False:
                        first = min(first, self._act(at, rule.branch(key)))
        return first

    def _act(self, at: int, branch: Branch) -> int:
        logic, first = self.logic, len(self._entries)
        for action in branch.actions:
            self.act(action)
        if branch.actions and self._entries[at][1].rule.once:
            self._spent[at] = logic.any_of(self._spent[at], self.guard)
        by_rows = [
            (logic.all_of(self.guard, logic.any_of(*(e for row, e in enumerate(self.rows) if rows >> row & 1))), wakes)
            for rows, wakes in branch.wakes_by_rows
        ]
        for truth, wakes in () if branch.halts or not branch.wakes else by_rows or [(self.guard, branch.wakes)]:
            for other, (position, _) in enumerate(self._entries):
                if wakes >> position & 1:
                    self._waiting[other] = logic.any_of(self._waiting[other], logic.unless(truth, self._spent[other]))
                    self._matched.pop(other, None)
                    first = min(first, other)
        return first


def size_of(checked: Checked) -> int:
    """The number of rules and rows."""
    return len(checked.agenda) + sum(each.row_count for each in checked.tables.values())


def ends_differ(first: SymbolicRun, second: SymbolicRun, *, with_printing: bool = True) -> Truth:
    """That two runs end with other facts, or other errors."""
    logic = first.logic
    paths = (each for each in first.written | second.written if with_printing or each != PRINTED)
    same = logic.all_of(*(logic.same(first.current(each), second.current(each)) for each in paths))
    alike = logic.choose(first.failed, logic.apply(first.error, "==", second.error), same)
    return logic.negated(logic.all_of(logic.apply(first.failed, "==", second.failed), alike))
