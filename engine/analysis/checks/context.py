"""What the checks of one ruleset share: what each rule reads and sets, the solver, the engine and the findings.

Sets of rules are bit masks of their positions in the agenda.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, reduce
from operator import or_
from typing import Any, TypeAlias, TypeVar

from engine.analysis.checks.findings import Assumption, Finding, Inconclusive, reason_to_waive
from engine.analysis.checks.verdicts import VerdictCache, Verdicts
from engine.analysis.solver.examples import ExampleBuilder, ExampleRunner, Facts
from engine.analysis.solver.formulas import Encoder, Truth, is_simple
from engine.analysis.solver.runs import Entry, SymbolicRun, size_of
from engine.analysis.solver.state import World
from engine.background import paced
from engine.debugging.changes import value_in
from engine.facts.values import ABSENT, converter
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.dependencies import UsageFinder, path_of, positions_in
from engine.language.queries import calls_host, conjuncts, every_node, find_all
from engine.language.syntax.cells import CellTest, Comparison
from engine.language.tables import ColumnIndex
from engine.language.typed import Build, CheckedColumn, Constant, Control, Field, Operation, RunOther, Store, Typed
from engine.library.dates import ticks_of
from engine.model import syntax, types
from engine.model.types import NO_DEFAULT, EnumType, FactMember, Type, without_null

T = TypeVar("T")
_Rules: TypeAlias = Sequence[CheckedRule]
_Goal: TypeAlias = Callable[[SymbolicRun], Truth]  # what an example must satisfy, in that run
_Confirmation: TypeAlias = Callable[[Facts], object]  # whether the engine bears an example out

ADDS = object()  # stands for what a running total stores
_SECONDS = 5  # of the processor's time that one kind of check may take; what is left then is not checked
_MOST_FINDINGS = 50  # of one kind
_MOST_HALTS = 20
_LARGEST_WHOLE = 2500  # rules and rows
USUAL_START = "the facts leave the members that rules set at their defaults"


@dataclass(frozen=True, slots=True)
class CheckResult:
    """The outcome of a search. With neither an example nor a proof that there is none, it is inconclusive."""

    example: Facts | None = None
    is_ruled_out: bool = False
    words: str = ""
    assumed: str = ""  # for it to be ruled out


class CheckContext:
    """The state of the checks of one ruleset."""

    def __init__(self, checked: Checked, earlier: Verdicts | None = None) -> None:
        self.checked, self.agenda = checked, checked.agenda
        self.verdicts = VerdictCache(checked, earlier)
        self.logic = Encoder()
        self.effects = AgendaEffects(checked)
        self.replay = ExampleRunner(checked)
        self.examples = ExampleBuilder(checked)
        self.is_inference = checked.scope.has_working_memory
        self.findings: list[Finding] = []
        self._doubts: dict[str, dict[str, None]] = {}
        self._assumed: dict[tuple[str, str], dict[str, None]] = {}
        self._runs: dict[tuple[int, bool, bool], SymbolicRun] = {}

    @property
    def doubts(self) -> tuple[Inconclusive, ...]:
        return tuple(Inconclusive(code, tuple(rules)) for code, rules in self._doubts.items())

    @property
    def assumed(self) -> tuple[Assumption, ...]:
        return tuple(Assumption(code, tuple(rules), words) for (code, words), rules in self._assumed.items())

    def assume(self, code: str, rules: Iterable[CheckedRule], words: str) -> None:
        self._assumed.setdefault((code, words), {}).update(dict.fromkeys(each.rule.name for each in rules))

    def report(
        self, code: str, rules: _Rules, message: str, example: Facts | None = None, row: int | None = None
    ) -> None:
        names = tuple(each.rule.name for each in rules)
        self.findings.append(Finding(code, message, tuple(("rule", each.index) for each in rules), names, example, row))

    def not_checked(self, code: str, rules: Iterable[CheckedRule]) -> None:
        self._doubts.setdefault(code, {}).update(dict.fromkeys(each.rule.name for each in rules))

    def settle(self, code: str, rules: _Rules, answer: CheckResult, message: str) -> bool:
        """Records the result, and tells whether there is now a finding that the author has to deal with."""
        if answer.example is not None:
            self.report(code, rules, message, answer.example)
            return reason_to_waive(self.checked.ruleset, self.findings[-1]) is None
        if not answer.is_ruled_out:
            self.not_checked(code, rules)
        elif answer.assumed:
            self.assume(code, rules, answer.assumed)
        return False

    def within_budget(self, code: str, cases: Iterable[tuple[CheckedRule, T]]) -> Iterator[tuple[CheckedRule, T]]:
        """As many cases as there is time for, and as anyone would read the findings of. The rest are not checked."""
        end, most = time.thread_time() + _SECONDS, len(self.findings) + _MOST_FINDINGS
        for case in paced(cases):
            if time.thread_time() < end and len(self.findings) < most:
                yield case
            else:
                self.not_checked(code, case[:1])

    def rules_within_budget(self, code: str, positions: Iterable[int]) -> Iterator[tuple[CheckedRule, int]]:
        return self.within_budget(code, ((self.agenda[each], each) for each in positions))

    def entries(self, *positions: int) -> list[Entry]:
        return [(each, self.agenda[each]) for each in positions]

    def alone(self, *positions: int, repeats: bool = False) -> SymbolicRun:
        """A symbolic run of those rules by themselves, from any state of the facts."""
        return SymbolicRun(World(self.logic), self.checked, self.entries(*positions), repeats=repeats)

    def halting_before(self, position: int) -> list[int]:
        return positions_in(self.effects.halting & ((1 << position) - 1))[:_MOST_HALTS]

    def leading_to(self, position: int, *, past_halts: bool = True, headings_only: bool = False) -> SymbolicRun:
        """A symbolic run of a rule by itself, or after the earlier ones that might halt the run."""
        halting = self.halting_before(position) if past_halts else []
        if (key := (position, bool(halting), headings_only)) not in self._runs:
            self._runs = {each: run for each, run in self._runs.items() if each[0] == position}
            self._runs[key] = self.alone(*halting, *(() if headings_only else (position,)))
            if headings_only:
                self._runs[key].approach(self.agenda[position])
        return self._runs[key]

    @cached_property
    def whole(self) -> SymbolicRun:
        return SymbolicRun(World(self.logic), self.checked)

    @cached_property
    def can_run_whole(self) -> bool:
        """Whether the solver has a chance with all the rules at once."""
        return not self.is_inference and size_of(self.checked) <= _LARGEST_WHOLE

    @cached_property
    def is_followed_to_the_end(self) -> bool:
        return self.can_run_whole and self.whole.search.is_impossible(self.whole.unfinished)

    def usual_start(self, world: World, *, results_too: bool = False, given: Facts | None = None) -> Truth:
        """That what the rules set starts at its default, and a result at 0. Anything else makes a strained example."""
        logic, starts = self.logic, []
        for path, each in world.inputs.items():
            member = each.member
            if member not in self.effects.set_members or value_in(given, path) is not ABSENT:
                continue
            if member.default is not NO_DEFAULT and is_simple(member.type):
                default = None if member.default is None else converter(member.type)(member.default)
                starts.append(logic.same(each.value, logic.constant(default, member.type)))
            elif results_too and member in self.effects.results and without_null(member.type) in types.NUMBERS:
                starts.append(logic.same(each.value, logic.constant(0, member.type)))
        return logic.all_of(*starts)

    def example(self, run: SymbolicRun, goal: Truth, shows: _Confirmation) -> Facts | None:
        """The first facts that satisfy the goal, and for which `shows` confirms it in the engine."""
        return next(filter(shows, self.examples.candidates(run, goal)), None)

    def first_example(self, run: SymbolicRun, goals: Iterable[Truth], shows: _Confirmation) -> Facts | None:
        """An example for the first of the goals that has one."""
        return next((facts for goal in goals for facts in self.examples.candidates(run, goal) if shows(facts)), None)

    def witness(self, position: int, goal: _Goal, shows: _Confirmation, *, headings_only: bool = False) -> CheckResult:
        """Searches for an example with the rule alone, which mostly settles it, and else with all the rules."""
        if self.rules_out(position, goal, headings_only=headings_only):
            return CheckResult(is_ruled_out=True)
        return self.in_place(position, goal, shows, headings_only=headings_only)

    def rules_out(self, position: int, goal: _Goal, *, headings_only: bool = False) -> bool:
        """Whether the rule alone proves the goal impossible."""
        alone = self.leading_to(position, past_halts=False, headings_only=headings_only)
        return alone.search.is_impossible(goal(alone))

    def in_place(self, position: int, goal: _Goal, shows: _Confirmation, *, headings_only: bool = False) -> CheckResult:
        run = self.leading_to(position, headings_only=headings_only)
        example = self.example(run, self.logic.all_of(goal(run), self.usual_start(run.world)), shows)
        return self.in_whole(goal, shows) if example is None else CheckResult(example)

    def in_whole(self, goal: _Goal, shows: _Confirmation) -> CheckResult:
        return self.conclude(self.whole, goal(self.whole), shows) if self.can_run_whole else CheckResult()

    def conclude(self, run: SymbolicRun, goal: Truth, shows: _Confirmation, results_too: bool = False) -> CheckResult:
        """Searches from the usual start in a run of all the rules, which has the last word."""
        wanted = self.logic.all_of(goal, self.usual_start(run.world, results_too=results_too))
        if not run.search.is_impossible(wanted):
            return CheckResult(self.example(run, wanted, shows))
        assumed = "" if run.search.is_impossible(goal) else USUAL_START
        return CheckResult(is_ruled_out=self.is_followed_to_the_end, assumed=assumed)


def named(rule: CheckedRule) -> str:
    """The rule's name in quotation marks."""
    return f"“{rule.rule.name}”"


@dataclass
class RuleEffect:
    """What one rule reads and does. `sets` has by path the constant stored, `ADDS` for a total, or else the store."""

    nodes: list[Typed]
    tests: set[str]
    slots: set[Type]
    uses: set[str] = field(default_factory=set)  # in its actions, running totals aside
    sets: dict[str, object] = field(default_factory=dict)
    retracts: set[Type] = field(default_factory=set)
    halts: bool = False
    calls_out: bool = False

    @cached_property
    def reads(self) -> set[str]:
        return self.tests | self.uses


class AgendaEffects:
    """The effects of every rule, and by path the rules that set and read it."""

    def __init__(self, checked: Checked) -> None:
        self._agenda = checked.agenda
        self._usage = UsageFinder()
        self._met: dict[tuple[str, CellTest[Any]], int] = {}
        self.set_members: set[FactMember] = set()
        self.of = [self._effect(each) for each in paced(checked.agenda)]
        self.setters: dict[str, int] = defaultdict(int)
        self.readers: dict[str, int] = defaultdict(int)
        for position, effect in enumerate(self.of):
            for masks, paths in ((self.setters, effect.sets), (self.readers, effect.reads)):
                for path in paths:
                    masks[path] |= 1 << position
        self.results = _results_among(self.set_members, self.of)
        self.halting = sum(each.halts << position for position, each in enumerate(self.of))
        self.retracting = sum(bool(each.retracts) << position for position, each in enumerate(self.of))
        self.calling_out = sum(each.calls_out << position for position, each in enumerate(self.of))

    def _effect(self, rule: CheckedRule) -> RuleEffect:
        nodes = [*every_node(rule.nodes)]
        effect = RuleEffect(nodes, {*rule.reads}, {each.type for each in rule.slots})
        effect.halts = rule.then.halts or rule.otherwise.halts
        for node in nodes:
            effect.calls_out |= isinstance(node, RunOther) or calls_host(node)
            effect.halts |= isinstance(node, Control) and node.kind.startswith(("halt", "clear"))
            if isinstance(node, Control) and node.kind.startswith("retract") and node.fact:
                effect.retracts.add(node.fact.type)
            if isinstance(node, Store) and isinstance(node.target, Field) and (path := path_of(node.target)):
                self.set_members.add(node.target.member)
                stored = _stored(node, path)
                effect.sets[path] = stored if effect.sets.get(path, stored) == stored else node
        for action in rule.actions:
            read: Typed = action
            if isinstance(action, Store) and effect.sets.get(path_of(action.target) or "") is ADDS:
                _, read = action.value.parts()  # what is added, and not the total
            elif isinstance(action, Control) and isinstance(action.fact, Build):
                read = action.fact
            effect.uses.update(self._usage.of(read).reads)
        return effect

    def setting(self, paths: Iterable[str]) -> int:
        return reduce(or_, (self.setters.get(each, 0) for each in paths), 0)

    def reading(self, paths: Iterable[str]) -> int:
        return reduce(or_, (self.readers.get(each, 0) for each in paths), 0)

    def compatible_with(self, position: int) -> int:
        """The rules that can be true with this one: not those that test a member, unset by both, for other values."""
        found = (1 << len(self._agenda)) - 1
        for path, test in self._limits[position].items():
            if path not in self.of[position].sets:
                if (key := (path, test)) not in self._met:
                    self._met[key] = self._indexes[path].rows_meeting(test) | self.setters.get(path, 0)
                found &= self._met[key]
        return found

    @cached_property
    def _limits(self) -> list[dict[str, CellTest[Any]]]:
        return [{} if each.otherwise.actions else _limits_of(each) for each in paced(self._agenda)]

    @cached_property
    def _indexes(self) -> dict[str, ColumnIndex]:
        cells: dict[str, list[str]] = defaultdict(lambda: [""] * len(self._limits))
        tests: dict[str, dict[str, CellTest[Any]]] = defaultdict(dict)
        for position, limits in enumerate(self._limits):
            for path, test in limits.items():
                cells[path][position] = text = str(test)
                tests[path][text] = test
        columns = {
            path: CheckedColumn("if", (*cells[path],), syntax.Name(path), constants=tests[path]) for path in cells
        }
        return {path: ColumnIndex(columns[path]) for path in paced(columns)}


def _results_among(members: set[FactMember], effects: list[RuleEffect]) -> set[FactMember]:
    """The members that some rule works out from others, or that rules only ever add to."""
    only_added_to, worked_out = set(members), set()
    for effect in effects:
        for node in effect.nodes:
            if isinstance(node, Store) and isinstance(node.target, Field):
                path = path_of(node.target) or ""
                is_total = effect.sets.get(path) is ADDS
                if not is_total or getattr(node.value, "symbol", "") != "+" or path in effect.tests:
                    only_added_to.discard(node.target.member)
                if not is_total and path not in effect.reads and any(find_all(Field, [node.value])):
                    worked_out.add(node.target.member)
    return only_added_to | worked_out


def _stored(node: Store, path: str) -> object:
    value = node.value
    if isinstance(value, Constant):
        return value.value
    is_sum = isinstance(value, Operation) and value.symbol in "+-" and path_of(value.left) == path
    return ADDS if is_sum else node


def _limits_of(rule: CheckedRule) -> dict[str, CellTest[Any]]:
    limits: dict[str, list[Comparison[Any]]] = defaultdict(list)
    for test in conjuncts(rule.condition) if rule.condition else ():
        match test:
            case Operation(symbol=symbol, left=Field() as left, right=Constant(value=value)) if value is not None:
                is_named = symbol == "==" and (left.type is types.STRING or isinstance(left.type, EnumType))
                is_date = left.type is types.DATETIME and isinstance(value, datetime)
                is_number = left.type is types.DECIMAL or left.type in types.WHOLE_NUMBERS
                if (is_named or is_date or is_number) and (path := path_of(left)) and len(rule.slots) < 2:
                    value = ticks_of(value) if is_date else value
                    limits[path].append(Comparison(symbol, value))  # type: ignore[arg-type]
    return {path: CellTest((tuple(each),)) for path, each in limits.items()}
