"""Tries small changes to the rules on their scenarios, and looks into each that none notices."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from engine.analysis.equivalence import callees_of
from engine.analysis.mutations.changes import ACTION_DROPPED, VALUE_CHANGED, Mutation, mutations_of
from engine.analysis.mutations.mutants import Mutant, Patience, Switchboard, checked_with, is_switchable
from engine.analysis.mutations.proposing import Proposer, ScenarioCase
from engine.analysis.mutations.reports import MutationReport, UnnoticedChange
from engine.analysis.solver.process import SolverStuckError, with_watchdog
from engine.background import paced
from engine.execution.loading import RuleSource
from engine.execution.rules import Rules
from engine.facts.json_codec import json_text
from engine.language.checking.rulesets import Checked
from engine.language.queries import calls_host, code_of, find_all
from engine.language.scope import telling_scenarios
from engine.language.typed import Invoke, Unbound
from engine.model.documents import Scenario
from engine.model.errors import CheckError, RuleError
from engine.model.types import FactType
from engine.scenarios.given import named_file
from engine.scenarios.running import ScenarioRunner

if TYPE_CHECKING:
    from engine.batch.workers import Progress

MOST_CHANGES = 5000

# Work is counted, and not timed, so that it ends at the same change on any machine.
_MOST_WORK = 40_000_000  # in evaluations of a rule
_RUN_WORK, _COMPILE_WORK = 25, 400  # for a run besides its evaluations; for each rule that is compiled
_TRY_WORK = 30  # for each rule, when facts are tried for a proposal
_ASKED_EVERY = 16  # evaluations, a run asks whether to stop
_ROWS_A_RULE = 15  # as many take as long to compile as one rule
_SEARCH_WORK, _PROOF_WORK = 40_000, 6000  # the number of searches, or of proofs, times the rules and rows
_SOLVER_SECONDS = 60  # for what counting cannot foresee
_PATIENCE, _SLOWER = 10, 50  # a run may take so many seconds, and so many times as long as the slowest scenario
_FEWEST_COPIES = 40  # of rules, on one switchboard
_MOST_REPEATS = 500  # in a run, for copies of rules to stay well within its limit
_MOST_STARTS = 20  # scenarios whose numbers are moved to a bound
_MOST_IDLE = 300  # samples and failing scenarios, whose facts are something to start from

_NOT_FOUND = "No scenario that would notice was found, but there may be one."
_NOT_SOUGHT = "No scenario was found at once, and the limit of the search was reached."
_HAS_HOST = "No scenario's facts show it, and made-up facts are not given to a host module."


def try_mutations(
    rules: Rules | Checked,
    *,
    scenarios: Sequence[Scenario] | None = None,
    folder: str | PathLike[str] | None = None,
    limit: int = MOST_CHANGES,
    progress: Progress | None = None,
    source: RuleSource | None = None,
) -> MutationReport:
    """Makes up to `limit` small changes to the rules, one at a time, and reports those that no scenario notices.

    The scenarios are the ruleset's, unless others are given, and `folder` holds the files that they name. For a
    `Checked`, `source` has the rulesets that it runs. Raises CheckError if the rules have an error.
    """
    checked = rules.checked if isinstance(rules, Rules) else rules
    if checked.errors:
        raise CheckError(checked.errors)
    source = source or RuleSource.around(checked, rules.linkage.resolve if isinstance(rules, Rules) else None)
    scenarios = checked.ruleset.scenarios if scenarios is None else scenarios
    trial = _Trial(checked, source, None if folder is None else Path(folder), progress or (lambda *_: None))
    return trial.report(scenarios, limit)


class _Trial:
    """One mutation test. Scenarios are known by their places in `_cases`, where those that pass come first."""

    def __init__(self, checked: Checked, source: RuleSource, folder: Path | None, progress: Progress) -> None:
        ruleset = replace(checked.ruleset, scenarios=telling_scenarios(checked.ruleset))
        self._checked, self._progress = replace(checked, ruleset=ruleset), progress
        self._runner_for = partial(ScenarioRunner, source=source, folder=folder)
        self._runner = self._runner_for(self._checked)
        self._callees = callees_of([checked], source)
        self._has_host = any(map(_has_host, (checked, *filter(None, self._callees.values()))))
        self._rows = sum(checked.tables[each.index].row_count for each in checked.agenda if each.rule.table)
        self._cases: list[ScenarioCase] = []
        self._passing = self._work = self._longest = 0
        self._seconds: float = _PATIENCE
        self._by_branch: dict[tuple[int, bool], list[int]] = defaultdict(list)
        self._by_row: dict[tuple[int, int], list[int]] = defaultdict(list)
        self._noticed: list[Mutation] = []
        self._harmless: list[Mutation] = []
        self._unnoticed: list[UnnoticedChange] = []

    def report(self, scenarios: Sequence[Scenario], limit: int) -> MutationReport:
        self._run_unchanged(scenarios)
        self._proposer = Proposer(self._runner, self._cases, self._seconds, self._longest)
        mutations, total = mutations_of(self._checked, limit)
        tried, left = 0, []
        for mutant in self._mutants(mutations):
            self._progress("Trying small changes", tried := tried + 1, len(mutations))
            if mutant and not self._settle(mutant):
                left.append(mutant)
        self._search(left)
        samples = sum(not each.expectations for each in scenarios)
        return MutationReport(
            self._checked.ruleset.name,
            tuple(sorted(self._noticed, key=self._order)),
            tuple(sorted(self._unnoticed, key=lambda each: self._order(each.mutation))),
            tuple(sorted(self._harmless, key=self._order)),
            total - tried,
            len(scenarios) - samples - self._passing,
            samples,
        )

    def _order(self, mutation: Mutation) -> tuple[object, ...]:
        """As in the file, with the terms last."""
        owner = (0, mutation.rule) if mutation.rule is not None else (1, mutation.owner.name)
        part = [None, "if", "then", "else"].index(mutation.part)
        return owner, mutation.cell or (), part, mutation.span or (), mutation.words

    def _run_unchanged(self, scenarios: Sequence[Scenario]) -> None:
        runner, idle = self._runner, list[ScenarioCase]()
        for done, scenario in enumerate(paced(scenarios)):
            self._progress("Running the scenarios", done, len(scenarios))
            if not scenario.expectations and (self._has_host or len(idle) >= _MOST_IDLE):
                continue
            with suppress(RuleError):
                began, facts = time.thread_time(), runner.given(scenario)
                runnable = replace(scenario, given=json_text(facts)) if named_file(scenario) else scenario
                case = ScenarioCase(scenario, runnable, facts, runner.outcome(runnable, patience := Patience()))
                self._longest = max(self._longest, patience.asked)
                self._seconds = max(self._seconds, _SLOWER * (time.thread_time() - began))
                results = {runner.evaluator.evaluate(each, case.outcome).status for each in scenario.expectations}
                (self._cases if results == {"passed"} else idle).append(case)
        self._passing = len(self._cases)
        self._cases += [] if self._has_host else idle[:_MOST_IDLE]
        for at, case in enumerate(self._cases):
            for branch in +case.outcome.branches:
                self._by_branch[branch].append(at)
            for row in case.outcome.rows:
                self._by_row[row].append(at)

    def _mutants(self, mutations: Sequence[Mutation]) -> Iterator[Mutant | None]:
        """A mutant for each change that there is room for, or None if the checker refuses the change."""
        checked, evaluator = self._checked, self._runner.evaluator
        groups, boards = self._groups(mutations), dict[int, Switchboard]()
        for mutation in paced(mutations):
            if self._work + self._proposer.tries * _TRY_WORK * len(checked.agenda) > _MOST_WORK:
                return
            if (group := groups.get(mutation)) and id(group) not in boards:
                boards[id(group)] = self._switchboard(group)
            if group and (mutant := boards[id(group)].mutant(mutation, evaluator)):
                yield mutant
                continue
            self._work += _COMPILE_WORK * (len(checked.agenda) + self._rows // _ROWS_A_RULE)
            if (changed := checked_with(mutation, checked)).errors:
                yield None
            else:  # an expectation may use a changed term too
                runner = self._runner_for(changed)
                yield Mutant(mutation, runner.outcome, runner.evaluator if mutation.rule is None else evaluator)

    def _groups(self, mutations: Sequence[Mutation]) -> dict[Mutation, list[Mutation]]:
        """The changes that can go on a switchboard, each with all that share it."""
        checked, repeats = self._checked, (e.outcome.branches.total() - len(e.outcome.branches) for e in self._cases)
        # Rules on a host's classes may be checked again as they run, which would undo the switch.
        able = [] if _has_classes(checked) else [each for each in mutations if is_switchable(each, checked)]
        # Copies of rules take turns, which count against the limit of a run.
        can_copy = checked.ruleset.limit is None and max(repeats, default=0) <= _MOST_REPEATS
        copied, size = [e for e in able if can_copy and not e.cell], max(_FEWEST_COPIES, len(checked.agenda))
        groups = [[e for e in able if e.cell], *(copied[at : at + size] for at in range(0, len(copied), size))]
        return {each: group for group in groups for each in group}

    def _switchboard(self, mutations: Sequence[Mutation]) -> Switchboard:
        board = Switchboard(self._checked, mutations, self._runner_for)
        for at, case in enumerate(paced(self._cases if board.takes_notes else ())):
            board.note_values(case.runnable, at, Patience(self._seconds))
            self._work += _RUN_WORK + 2 * case.outcome.branches.total()
        return board

    def _reaching(self, mutant: Mutant) -> Sequence[int]:
        """The scenarios whose runs can be other than they were."""
        mutation, index, everyone = mutant.mutation, mutant.mutation.rule, range(len(self._cases))
        if index is None or mutation.is_of_period or _has_classes(self._checked):
            return everyone
        if mutant.affected is not None:
            return mutant.affected
        if mutant.table and mutation.cell:
            return sorted({*self._by_row[index, mutation.cell[0]], *mutant.table.may_fit(mutation)})
        is_action = mutation.part in ("then", "else") and not mutation.cell
        if self._checked.scope.has_working_memory and (not is_action or mutation.kind == ACTION_DROPPED):
            return everyone  # the rule may now match other facts, or need fewer
        if is_action:
            return self._by_branch[index, mutation.part == "then"]
        return sorted({*self._by_branch[index, True], *self._by_branch[index, False]})

    def _settle(self, mutant: Mutant) -> bool:
        """Runs the scenarios on a mutant until one notices. Tells whether there is no need of the solver."""
        reaching, telling, proposer = self._reaching(mutant), [], self._proposer
        for case in paced(self._cases[at] for at in reaching if at < self._passing):
            outcome = mutant.outcome(case.runnable, patience := Patience(self._seconds))
            self._work += _RUN_WORK + (outcome.branches.total() if outcome else _ASKED_EVERY * patience.asked)
            if outcome is None or mutant.first_unmet(case.scenario.expectations, outcome):
                self._noticed.append(mutant.mutation)
                return True
            if outcome.result.facts != case.outcome.result.facts:
                telling.append((case, outcome))
        if self._keep(proposer.extension(mutant, telling)):
            return True
        witnesses = mutant.table.witnesses(mutant.mutation) if mutant.table else []
        if witnesses is None:
            self._harmless.append(mutant.mutation)
            return True
        if self._has_host:
            return False
        found = proposer.at_hand(mutant, (self._cases[at] for at in reaching if at >= self._passing))
        if not found and mutant.table:
            found = proposer.from_cells(mutant, mutant.table, witnesses)
        if not found and mutant.mutation.kind == VALUE_CHANGED and not witnesses:
            found = proposer.nudged(mutant, (self._cases[at] for at in reaching))
        return self._keep(found)

    def _keep(self, found: UnnoticedChange | None) -> bool:
        self._unnoticed += filter(None, [found])
        return found is not None

    def _search(self, mutants: Sequence[Mutant]) -> None:
        """Asks the solver for facts, rule by rule, and then about the whole of the rules, which can give a proof."""
        size, zone = len(self._checked.agenda) + self._rows + 10, self._checked.ruleset.timezone
        end, searches, left = time.process_time() + _SOLVER_SECONDS, _SEARCH_WORK // size, list[Mutant]()
        for mutant in self._counting("Looking for scenarios", mutants):
            found = None if self._has_host else self._proposer.at_hand(mutant, ())
            if not (found or self._has_host) and searches > 0 and time.process_time() < end:
                searches -= 1
                try:
                    changed = checked_with(mutant.mutation, self._checked)
                    found = None if changed.errors else with_watchdog(self._proposer.solved, mutant, changed, zone=zone)
                except SolverStuckError:
                    end = 0  # its thread still holds the formulas
            if not (found or self._has_host) and time.process_time() < end:
                firing = self._by_branch.get((mutant.mutation.rule or 0, True), ())  # they pass its other tests
                starts = dict.fromkeys((*firing[:_MOST_STARTS], *range(len(self._cases))[:_MOST_STARTS]))
                found = self._proposer.at_bounds(mutant, (self._cases[at] for at in starts))
            left += [] if self._keep(found) else [mutant]
        for done, mutant in enumerate(self._counting("Comparing the changed rules", left)):
            if done < _PROOF_WORK // size and time.process_time() < end:
                self._compare(mutant)
            else:
                self._keep(UnnoticedChange(mutant.mutation, _HAS_HOST if self._has_host else _NOT_SOUGHT))

    def _compare(self, mutant: Mutant) -> None:
        from engine.analysis.behaviour import compare_behaviour  # z3 is slow to import, and often not needed

        changed = checked_with(mutant.mutation, self._checked)
        behaviour = compare_behaviour([self._checked], [changed], self._callees, self._callees)
        if behaviour.verdict == "same":
            self._harmless.append(mutant.mutation)
        elif self._has_host:
            self._keep(UnnoticedChange(mutant.mutation, _HAS_HOST))
        elif behaviour.example is None or not self._keep(self._proposer.from_example(mutant, behaviour.example)):
            self._keep(UnnoticedChange(mutant.mutation, _NOT_FOUND))

    def _counting(self, doing: str, mutants: Sequence[Mutant]) -> Iterable[Mutant]:
        for done, each in enumerate(paced(mutants)):
            self._progress(doing, done, len(mutants))
            yield each


def _has_classes(checked: Checked) -> bool:
    return any(isinstance(each, FactType) and each.python_class for each in (checked.root, *checked.scope.named_types))


def _has_host(checked: Checked) -> bool:
    """Whether a run can reach the user's Python, which might act on made-up facts."""
    calls = (each for each in find_all(Invoke, checked.nodes) if calls_host(each))
    is_called = any(not isinstance(code_of(each.callee), Unbound) for each in calls)
    return is_called or bool(checked.ruleset.retriever) or _has_classes(checked)
