"""Mutants: the rules with one change, ready to run.

Compiling a ruleset for each change would take most of the time. So a *switchboard* holds many changes at once, and a
switch picks the one that is on. A table gains a first column that asks the switch, and a row for each changed row. A
rule gains a changed copy, and each of the two asks the switch before its own condition.

One run of each scenario with no change on also tries all the changed tests. A change then needs only the scenarios for
which its test came out otherwise.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any

from engine.analysis.mutations.changes import Mutation
from engine.analysis.mutations.tables import IfColumn, TableChanges
from engine.background import give_way
from engine.debugging.recording.coverage import CoveredRun
from engine.debugging.rewriting import python_call, rewritten
from engine.language.checking.rulesets import Checked, CheckedRule, check
from engine.language.syntax.parser import parse_condition
from engine.language.typed import Constant, Invoke, RowsPassing, Typed
from engine.model import syntax
from engine.model.documents import Clause, Rule, Scenario
from engine.model.errors import RuleError
from engine.model.tables import Column, Row
from engine.model.types import Function, Parameter
from engine.scenarios.expectations import ExpectationEvaluator
from engine.scenarios.running import ScenarioRunner

# A call that the checker takes, and that is then replaced by the switch. It names the rule that asks.
_MARK = 1_987_654_321
_SWITCH = f"System.Math.Max({_MARK}, {{}})"


class Patience:
    """Lets a run be cancelled, and ends it after so many seconds, or once it has asked so often.

    The seconds are for a change that makes a run endless in a way that no limit on firings sees.
    """

    def __init__(self, seconds: float = inf, most_asked: float = inf) -> None:
        self._end, self._most_asked = time.thread_time() + seconds, most_asked
        self.asked = 0

    def is_set(self) -> bool:
        give_way()
        self.asked += 1
        return self.asked > self._most_asked or time.thread_time() > self._end


@dataclass(frozen=True, slots=True)
class Mutant:
    """The rules with one change. `table` is there if a switchboard holds it as a row."""

    mutation: Mutation
    run: Callable[[Scenario, Patience], CoveredRun]
    evaluator: ExpectationEvaluator
    table: TableChanges | None = None
    affected: Sequence[int] | None = None  # the scenarios for which a changed condition differs, if that is known

    def outcome(self, scenario: Scenario, patience: Patience) -> CoveredRun | None:
        """None if the run fails, or never ends."""
        try:
            return self.run(scenario, patience)
        except RuleError:
            return None

    def first_unmet(self, expectations: Sequence[str], outcome: CoveredRun) -> str:
        return next((each for each in expectations if self.evaluator.evaluate(each, outcome).status != "passed"), "")


def checked_with(mutation: Mutation, checked: Checked) -> Checked:
    return check(mutation.applied(checked.ruleset), checked.scope.given_schema)


def is_switchable(mutation: Mutation, checked: Checked) -> bool:
    """Whether the change does the same on a switchboard as by itself."""
    rule, is_inference = mutation.owner, checked.scope.has_working_memory
    if not isinstance(rule, Rule) or mutation.rule is None or rule.is_formula:  # a member has one formula
        return False
    if mutation.is_of_period:
        return False
    if mutation.cell is None:  # an Else would run whenever the switch is off, and inference tests have no order
        return not (is_inference or rule.otherwise.nodes)
    # What a table reads decides what wakes it, and in inference mode which facts it needs.
    (row, at), columns = mutation.cell, checked.tables[mutation.rule].columns
    touched = columns[at : at + 1] if mutation.part else columns
    return not any(e.cells[row] in e.computed and (is_inference or e.part == "if") for e in touched)


class Switchboard:
    """Rules that hold many changes, of which at most one is on. It leaves out those that the checker refuses."""

    def __init__(
        self, checked: Checked, mutations: Sequence[Mutation], runner_for: Callable[[Checked], ScenarioRunner]
    ) -> None:
        self._on: tuple[int | None, int] = None, 0  # the rule's index, and the number of its change
        self._is_noting, self._own_rules = False, len(checked.ruleset.rules)
        self._numbers: dict[Mutation, int] = {}
        self._copies: dict[Mutation, int] = {}
        self._rows: dict[int, dict[Mutation, tuple[int, ...]]] = {}
        self._watched: dict[int, Mutation] = {}  # changed conditions, by the index of the copy
        self._results: dict[int, list[bool]] = defaultdict(list)  # of those, in the present run
        self._affected: dict[Mutation, list[int]] = {}
        self.tables: dict[int, TableChanges] = {}
        while mutations and (whole := self._check(checked, mutations)).errors:
            faults = {(each.item[1], each.cell and each.cell[0]) for each in whole.errors if each.item}
            sound = [each for each in mutations if self._home(each) not in faults]
            mutations = sound if len(sound) < len(mutations) else ()
        if not mutations:
            self._numbers = {}
            return
        self.tables = {index: TableChanges(whole.tables[index], rows) for index, rows in self._rows.items()}
        self._columns = {each.column: each for table in self.tables.values() for each in table.columns}
        reads = {each.index: {*each.reads} for each in whole.agenda}
        for each, copy in self._copies.items():  # one that reads other members may be woken at other times
            if each.part == "if" and (checked.ruleset.mode == "sequential" or reads[copy] == reads[each.rule or 0]):
                self._watched[copy], self._affected[each] = each, []
        wired = rewritten(whole, self._wired)
        self._runner = runner_for(replace(wired, agenda=tuple(map(self._watching, wired.agenda))))

    @property
    def takes_notes(self) -> bool:
        return bool(self.tables or self._watched)

    def mutant(self, mutation: Mutation, evaluator: ExpectationEvaluator) -> Mutant | None:
        if mutation not in self._numbers or mutation.rule is None:
            return None
        table, affected = self.tables.get(mutation.rule), self._affected.get(mutation)
        return Mutant(mutation, partial(self._run, mutation), evaluator, table, affected)

    def note_values(self, scenario: Scenario, number: int, patience: Patience) -> None:
        """Runs a scenario with no change on, to learn which changes it can meet."""
        self._on, self._is_noting = (None, 0), True
        self._results.clear()
        unchanged: dict[str, list[bool]] | None = None
        with suppress(RuleError):  # a changed condition may fail, and then nothing is known of the others
            evaluations = self._runner.outcome(scenario, patience).result.evaluations or ()
            unchanged = defaultdict(list)
            for name, result in evaluations:
                unchanged[name].append(result)
        self._is_noting = False
        for table in self.tables.values():
            table.end_run(number)
        for copy, each in self._watched.items():
            if unchanged is None or self._results[copy] != unchanged[each.owner.name]:
                self._affected[each].append(number)

    def _run(self, mutation: Mutation, scenario: Scenario, patience: Patience) -> CoveredRun:
        self._on = mutation.rule, self._numbers[mutation]
        outcome = self._runner.outcome(scenario, patience)
        if mutation in self._copies and mutation.rule is not None:  # for `expect fired`
            outcome.branches[mutation.rule, True] = outcome.branches[self._copies[mutation], True]
        return outcome

    def _home(self, mutation: Mutation) -> tuple[int | None, int | None]:
        """The index of the rule that holds the change, and the row."""
        if mutation in self._copies or mutation.rule is None:
            return self._copies.get(mutation), None
        return mutation.rule, self._rows[mutation.rule][mutation][-1]

    def _check(self, checked: Checked, mutations: Sequence[Mutation]) -> Checked:
        self._numbers = {each: number for number, each in enumerate(mutations, 1)}
        self._copies, self._rows = {}, {}
        by_rule = defaultdict(list)
        for each in mutations:
            by_rule[each.rule].append(each)
        rules = [*checked.ruleset.rules]
        for position, entry in enumerate(checked.agenda):
            index, rule = entry.index, entry.rule
            if not checked.scope.has_working_memory:  # ties go by name, which a copy cannot share
                rule = replace(rule, priority=-2 * position)
            if index in by_rule and rule.table:
                rule = self._with_rows(rule, index, by_rule[index])
            elif index in by_rule:
                for each in by_rule[index]:
                    self._copies[each], number = len(rules), self._numbers[each]
                    copy = replace(each.changed_rule(), name=f"\0{number}", priority=rule.priority + 1)
                    rules.append(_guarded(copy, len(rules), number))
                rule = _guarded(rule, index, 0)
            rules[index] = rule
        return check(replace(checked.ruleset, rules=tuple(rules)), checked.scope.given_schema)

    def _with_rows(self, rule: Rule, index: int, mutations: Sequence[Mutation]) -> Rule:
        assert rule.table
        by_row = defaultdict(list)
        for each in mutations:
            by_row[each.cell and each.cell[0]].append(each)
        rows: list[Row] = []
        places = self._rows[index] = {}
        for at, row in enumerate(rule.table.rows):
            original, own = len(rows), by_row.get(at, [])
            rows.append((f"not({', '.join(str(self._numbers[each]) for each in own)})" if own else "", *row))
            for each in own:
                changed = [(str(self._numbers[each]), *one) for one in each.changed_rows()]
                places[each] = (original, len(rows)) if changed else (original,)
                rows += changed
        columns = Column("if", _SWITCH.format(index)), *rule.table.columns
        return replace(rule, table=replace(rule.table, columns=columns, rows=tuple(rows), lines=()))

    def _wired(self, node: Typed) -> Typed:
        match node:
            case Invoke(arguments=(Constant(value=mark), Constant(value=index))) if mark == _MARK:
                return python_call(node.type, node, partial(self._switch, index))
            case RowsPassing(operand=value, column=column) if column in self._columns:
                note = partial(self._note, self._columns[column])
                function = Function("", (Parameter("value", value.type),), value.type, note)
                return replace(node, operand=Invoke(value.type, value.source, function, None, (value,)))
        return node

    def _watching(self, rule: CheckedRule) -> CheckedRule:
        if rule.index not in self._watched or (test := rule.condition) is None:
            return rule
        return replace(rule, condition=python_call(test.type, test, partial(self._note_result, rule.index), test))

    def _note_result(self, copy: int, result: bool) -> bool:
        if self._is_noting:
            self._results[copy].append(result)
        return result and not self._is_noting

    def _switch(self, rule: int) -> int:
        """The number of the change that is on, if that is the rule's business, and else 0."""
        if self._is_noting and rule in self._watched:
            return self._numbers[self._watched[rule]]
        if self._is_noting and rule in self.tables:
            self.tables[rule].turns += 1
        return self._on[1] if self._on[0] == rule or rule >= self._own_rules else 0

    def _note(self, column: IfColumn, value: Any) -> Any:
        if self._is_noting:
            column.read.append(column.rows_for(value))
        return value


def _guarded(rule: Rule, index: int, number: int) -> Rule:
    tests: Any = (*parse_condition(f"{_SWITCH.format(index)} == {number}").nodes, *rule.condition.nodes)
    return replace(rule, condition=Clause((syntax.Logical("and", tests),)))
