"""Finds a scenario that would notice a change, as near to an existing one as it can."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import islice, product
from typing import TYPE_CHECKING, Any

from engine.analysis.mutations.changes import EXACT, Mutation
from engine.analysis.mutations.mutants import Mutant, Patience
from engine.analysis.mutations.reports import UnnoticedChange
from engine.analysis.mutations.tables import IfColumn, TableChanges, Witness
from engine.analysis.wording import changes_words, facts_words, listed
from engine.background import paced
from engine.debugging.changes import Path, changes_between, value_in
from engine.debugging.recording.coverage import CoveredRun
from engine.facts.json_codec import json_text, json_value
from engine.facts.values import ABSENT
from engine.language.checking.rulesets import Checked
from engine.language.dependencies import path_of, positions_in
from engine.language.queries import fields_written, member_chain, member_path
from engine.language.terms import keys_used_by
from engine.model import syntax
from engine.model.documents import Scenario, Term
from engine.model.errors import RuleError
from engine.model.types import NUMBERS
from engine.model.words import free_name, shortened
from engine.scenarios.generating import expectations_from_run
from engine.scenarios.running import ScenarioRunner

if TYPE_CHECKING:
    from engine.analysis.checks.context import CheckContext
    from engine.analysis.solver.examples import Facts

_MOST_TRIES = 20  # of one way to find facts
_MOST_STARTS = 3  # scenarios to start from, for one set of a table's values
_MOST_COMPARED = 500  # scenarios, among which the nearest is sought
_MOST_RULES = 3  # that use a changed term
_LONGER = 20  # times as long as the longest scenario, a proposed one may run
_LONGEST_NAME = 80
_NUDGES = (1, Decimal("0.37"))


@dataclass(frozen=True, slots=True, eq=False)
class ScenarioCase:
    """A scenario that runs on the rules as they are. `runnable` is the same with any file's facts written in."""

    scenario: Scenario
    runnable: Scenario
    facts: Facts
    outcome: CoveredRun


class Proposer:
    """Proposes scenarios for one ruleset. Each is first run on the rules as they are, and on the mutant."""

    def __init__(self, runner: ScenarioRunner, cases: Sequence[ScenarioCase], seconds: float, longest: int) -> None:
        """`longest` is how often the longest scenario asked whether to stop. Facts that take far more are given up."""
        self._most_asked = _LONGER * (longest + 2)
        self._runner, self._checked, self._cases, self._seconds = runner, runner.checked, cases, seconds
        self._is_inference = runner.checked.scope.has_working_memory
        self._written = {path_of(each) for each in fields_written(runner.checked.nodes)}
        self.tries = 0  # how many facts have been run
        self._names = {each.scenario.name for each in cases}
        self._outcomes: dict[tuple[str, object], tuple[str, ...]] = {}
        self._named: dict[tuple[str, object], tuple[Scenario, str]] = {}
        self._found: dict[object, list[tuple[Facts, ScenarioCase | None]]] = defaultdict(list)

    def extension(self, mutant: Mutant, telling: Iterable[tuple[ScenarioCase, CoveredRun]]) -> UnnoticedChange | None:
        """One more expectation for a scenario on whose facts the mutant ended otherwise."""
        for case, outcome in islice(telling, _MOST_TRIES):
            if lacking := mutant.first_unmet(self._outcome_of(case.runnable), outcome):
                own = case.scenario
                advice = f"“{own.name}” has facts that show it, and only needs to expect {lacking}."
                extended = replace(own, expectations=(*own.expectations, lacking))
                return UnnoticedChange(mutant.mutation, advice, extended, is_existing=True)
        return None

    def at_hand(self, mutant: Mutant, idle: Iterable[ScenarioCase]) -> UnnoticedChange | None:
        """A scenario on the facts of a sample, or on those that were found for a change in the same place."""
        found = self._found[_place_of(mutant.mutation)][-_MOST_TRIES:]
        return self._first(mutant, [*found, *((each.facts, each) for each in islice(idle, _MOST_TRIES))])

    def from_cells(self, mutant: Mutant, table: TableChanges, witnesses: Sequence[Witness]) -> UnnoticedChange | None:
        """A scenario that brings a table such values: the nearest one, with the columns that are given set to suit."""
        paths = [*map(self._given_path, table.columns)]

        def suited() -> Iterator[tuple[int, Facts, ScenarioCase]]:
            for witness in witnesses:
                columns = [*zip(table.columns, paths, witness, strict=True)]
                able = table.tested_by
                for column, path, (rows, _) in sorted(columns, key=lambda each: each[1] is not None):
                    alike = able & column.scenarios.get(rows, 0)
                    able = alike if alike or path is None else able
                for at in islice(_bits(able), _MOST_STARTS):
                    unlike = [each for each in columns if not each[0].scenarios.get(each[2][0], 0) >> at & 1]
                    values = {path: json_value(value, e.column.type) for e, path, (_, value) in unlike if path}
                    yield len(values), self._with_values(self._cases[at].facts, values), self._cases[at]

        return self._first(mutant, [each[1:] for each in sorted(suited(), key=lambda each: each[0])[:_MOST_TRIES]])

    def nudged(self, mutant: Mutant, cases: Iterable[ScenarioCase]) -> UnnoticedChange | None:
        """A scenario with one number a little larger. That shows what round figures hide, such as a rounding."""

        def tries() -> Iterator[tuple[Facts, ScenarioCase]]:
            for case in islice(cases, _MOST_STARTS):
                facts = self._listed(case.facts)
                for (path, value), step in product(islice(_numbers(facts), _MOST_TRIES), _NUDGES):
                    yield self._with_values(facts, {path: EXACT.add(value, step) if step % 1 else value + step}), case

        return self._first(mutant, tries())

    def at_bounds(self, mutant: Mutant, cases: Iterable[ScenarioCase]) -> UnnoticedChange | None:
        """A scenario in which a member of the changed test is at or beside a number of that test."""
        nodes = [*syntax.walk(*mutant.mutation.nodes())]
        names = {each.name for each in nodes if isinstance(each, syntax.Name | syntax.Member)}
        bounds = [Decimal(str(e.value)) for e in nodes if isinstance(e, syntax.Literal) and e.type in NUMBERS]
        values = [*dict.fromkeys(EXACT.add(each, step) for step in (0, -1, 1) for each in bounds if each.is_finite())]

        def tries() -> Iterator[tuple[Facts, ScenarioCase]]:
            for case in islice(cases, _MOST_TRIES):
                paths = (path for path, _ in _numbers(self._listed(case.facts)) if path[-1] in names)
                yield from ((self._with_values(case.facts, {path: e}), case) for path, e in product(paths, values))

        return self._first(mutant, islice(tries(), 2 * _MOST_TRIES))

    def solved(self, mutant: Mutant, changed: Checked) -> UnnoticedChange | None:
        """A scenario from the solver, on which the changed rule does something else when its turn first comes."""
        positions = (at for at, each in enumerate(self._checked.agenda) if self._holds(mutant.mutation, each.index))
        return self._first(mutant, (e for at in islice(positions, _MOST_RULES) for e in self._solutions(changed, at)))

    def from_example(self, mutant: Mutant, example: Facts) -> UnnoticedChange | None:
        """A scenario with as few of an example's values as will do, and the others from the nearest scenario."""
        case, facts = self._nearest(example, [each.path for each in changes_between({}, example)]), example
        if case is None or not self._notices(mutant, facts := case.facts | example, case):
            return self._first(mutant, [(example, None)])
        for name in paced([each for each in example if case.facts.get(each, ABSENT) != example[each]][:_MOST_TRIES]):
            nearer = {**facts, name: case.facts.get(name, ABSENT)}
            nearer = {key: each for key, each in nearer.items() if each is not ABSENT}
            facts = nearer if self._notices(mutant, nearer, case) else facts
        return self._first(mutant, [(facts, case)])

    def _first(self, mutant: Mutant, tries: Iterable[tuple[Facts, ScenarioCase | None]]) -> UnnoticedChange | None:
        for facts, start in paced(tries):
            if scenario := self._notices(mutant, facts, start):
                if (key := (scenario.given, scenario.answers)) not in self._named:
                    self._named[key] = self._described(mutant.mutation, scenario, facts, start)
                    self._found[_place_of(mutant.mutation)].append((facts, start))
                return UnnoticedChange(mutant.mutation, self._named[key][1], self._named[key][0])
        return None

    def _notices(self, mutant: Mutant, facts: Facts, start: ScenarioCase | None) -> Scenario | None:
        """The scenario on these facts, if it passes as the rules are and fails on the mutant."""
        self.tries += 1
        answers = next((each.scenario.answers for each in (start, *self._cases[:1]) if each), ())
        scenario = Scenario("", json_text(facts), answers=answers)
        if not (expectations := self._outcome_of(scenario)):
            return None
        outcome = mutant.outcome(scenario, Patience(self._seconds))
        is_noticed = outcome is None or mutant.first_unmet(expectations, outcome)
        return replace(scenario, expectations=expectations) if is_noticed else None

    def _outcome_of(self, scenario: Scenario) -> tuple[str, ...]:
        """What the rules make of the facts, as expectations. Only those are kept that hold in a second run too."""
        if (key := (scenario.given, scenario.answers)) not in self._outcomes:
            self._outcomes[key], runner = (), self._runner
            with suppress(RuleError):
                stated = expectations_from_run(runner, scenario, Patience(self._seconds, self._most_asked))
                again = runner.outcome(scenario, Patience(self._seconds))
                self._outcomes[key] = tuple(e for e in stated if runner.evaluator.evaluate(e, again).status == "passed")
        return self._outcomes[key]

    def _described(
        self, mutation: Mutation, scenario: Scenario, facts: Facts, start: ScenarioCase | None
    ) -> tuple[Scenario, str]:
        """The scenario with a name, and a sentence on its facts."""
        if start is None:
            own = facts_words(facts) or "no facts"
            advice = f"A new scenario in which {own}." if facts else "A new scenario without facts."
        elif own := changes_words(self._listed(start.facts), self._listed(facts)):
            advice = f"As “{start.scenario.name}”, but {own}."
        else:
            own, advice = start.scenario.name, f"A new scenario with the facts of “{start.scenario.name}”."
        if preset := [e for e in facts if f"this/{e}/" in self._written and not (start and e in start.facts)]:
            advice += f" Its facts give {listed(preset)}, which the rules also set."
        subject = mutation.owner.name + (f", row {mutation.cell[0] + 1}" if mutation.cell else "")
        name = f"{subject}: {shortened(own.partition(' instead of ')[0], _LONGEST_NAME)}"
        self._names.add(name := free_name([name], self._names, f"{name} "))
        return replace(scenario, name=name), advice

    def _given_path(self, column: IfColumn) -> Path | None:
        """Where the facts give a column's value, or None if the rules work it out."""
        value = column.column.value
        if value is None or path_of(value) in self._written:
            return None
        if chain := member_chain(value):
            return (str(chain[0].type), 0, *(each.member.name for each in chain[1]))
        return member_path(value)

    def _listed(self, facts: Facts) -> Facts:
        """The facts, in inference mode with a list for each type, also where it has one fact."""
        if not self._is_inference:
            return facts
        return {name: each if isinstance(each, list) else [each] for name, each in facts.items() if each is not None}

    def _with_values(self, facts: Facts, values: Mapping[Path, Any]) -> Facts:
        facts = deepcopy(self._listed(facts))
        for path, value in values.items():
            if isinstance(owner := value_in(facts, path[:-1]), dict):
                owner[path[-1]] = value
        return facts

    def _holds(self, mutation: Mutation, index: int) -> bool:
        """Whether the change shows in the rule with that index."""
        if isinstance(mutation.owner, Term):
            rule, terms = self._checked.ruleset.rules[index], self._checked.scope.terms.visible
            return mutation.owner.key in keys_used_by([rule], terms)
        return mutation.rule == index

    def _nearest(self, example: Facts, paths: Sequence[Path]) -> ScenarioCase | None:
        """The scenario whose values, given or worked out, are most like the example's at those paths."""
        example = self._listed(example)
        wanted = [(path, value) for path in paths if (value := value_in(example, path)) is not ABSENT]

        def distance(case: ScenarioCase) -> float:
            facts = self._listed(case.facts)
            known = ((value_in(facts, path), value_in(case.outcome.result.facts, path), e) for path, e in wanted)
            return sum(_distance(result if given is ABSENT else given, value) for given, result, value in known)

        return min(self._cases[:_MOST_COMPARED], key=distance, default=None)

    @cached_property
    def _context(self) -> CheckContext:
        from engine.analysis.checks.context import CheckContext  # z3 is slow to import, and often not needed

        return CheckContext(self._checked)

    def _solutions(self, changed: Checked, position: int) -> Iterator[tuple[Facts, ScenarioCase | None]]:
        """Facts that may show the change. A search with the rule alone tells which scenario to start from."""
        context, logic = self._context, self._context.logic
        run, goals = self._goals(changed, position, ())
        for number, goal in enumerate(goals):
            if (example := next(context.examples.candidates(run, goal), None)) is None:
                continue
            start, whole = self._nearest(example, [*run.world.inputs]), run
            near = self._listed(start.facts) if start else None
            if earlier := self._leading_to(position):
                whole, whole_goals = self._goals(changed, position, earlier)
                goal = whole_goals[number]
            goal = logic.all_of(goal, context.usual_start(whole.world, given=near))
            yield from ((facts, start) for facts in context.examples.candidates(whole, goal, near))

    def _leading_to(self, position: int) -> list[int]:
        """The earlier rules that may halt the run, or set what this one reads, however indirectly."""
        effects, earlier = self._context.effects, (1 << position) - 1
        found, waiting = 0, 0 if self._is_inference else 1 << position | effects.halting & earlier
        while waiting:
            found |= waiting
            waiting = (
                effects.setting(e for at in positions_in(waiting) for e in effects.of[at].reads) & earlier & ~found
            )
        return positions_in(found & earlier)

    def _goals(self, changed: Checked, position: int, earlier: Sequence[int]) -> tuple[Any, list[Any]]:
        """A symbolic run of the rule after those earlier ones, and the ways in which the change may show in it."""
        from engine.analysis.solver.runs import SymbolicRun, ends_differ

        logic, before = self._context.logic, self._context.alone(*earlier)
        old, new = (
            SymbolicRun(before.world, e, [(position, e.agenda[position])], repeats=False, written=before.written)
            for e in (self._checked, changed)
        )
        goals = [logic.any_of(ends_differ(old, new), logic.unequal(old.halted, new.halted))]
        if self._is_inference:  # formulas are only a sketch of what its actions do
            acts = old.acted(self._checked.agenda[position]), new.acted(changed.agenda[position])
            goals += (logic.unequal(*acts), acts[0])
        is_stopped = logic.any_of(before.halted, before.failed, old.failed)
        return old, [logic.unless(each, is_stopped) for each in goals]


def _place_of(mutation: Mutation) -> tuple[str, int | None]:
    return mutation.owner.name, mutation.cell and mutation.cell[0]


def _numbers(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(each, (*path, step))
    elif type(value) in (int, Decimal):
        yield path, value


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (lowest := mask & -mask).bit_length() - 1
        mask ^= lowest


def _distance(first: Any, second: Any) -> float:
    """From 0 for equal values to 1."""
    if first == second:
        return 0
    if all(type(each) in (int, float, Decimal) and abs(each) < 1e300 for each in (first, second)):
        return abs(float(first) - float(second)) / (abs(float(first)) + abs(float(second)) + 1)
    return 1
