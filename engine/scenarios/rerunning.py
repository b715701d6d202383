"""Runs scenarios again after an edit, but only those whose result it can have changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from typing import NamedTuple, TypeAlias

from engine.background import paced
from engine.language.canonical import bears_on_runs, canonical_rows, canonical_value
from engine.language.checking.rulesets import Checked
from engine.language.queries import find_all
from engine.language.syntax.printer import Printer
from engine.language.typed import Field
from engine.model.documents import Rule, RuleSet, Scenario
from engine.model.tables import DecisionTable
from engine.runtime.budget import Cancel
from engine.scenarios.given import named_file
from engine.scenarios.running import ScenarioReport, ScenarioResult, ScenarioRunner

_Claim: TypeAlias = tuple[str, tuple[str, ...], tuple[tuple[str, str], ...]]  # a scenario, less its name

_BRANCHES = {"then": True, "otherwise": False}


class _Edited(NamedTuple):
    """The branches and rows whose actions differ. A run that reached none of them goes exactly as it did."""

    branches: set[tuple[int, bool]]
    rows: set[tuple[int, int]]

    def spares(self, result: ScenarioResult) -> bool:
        # An error cuts a run short with no note of what it reached. It may also name a line, as a warning does.
        is_sound = result.status != "error" and not result.warnings
        return (
            is_sound and self.branches.isdisjoint(result.reached.branches) and self.rows.isdisjoint(result.reached.rows)
        )


class ResultCache:
    """Keeps results from one run of the scenarios to the next, even a cancelled one. For one thread at a time."""

    def __init__(self) -> None:
        self._checked: Checked | None = None
        self._results: dict[_Claim, ScenarioResult] = {}

    def run(
        self,
        runner: ScenarioRunner,
        scenarios: Sequence[Scenario],
        cancel: Cancel | None = None,
        progress: Callable[[int, int], object] = lambda done, total: None,
        *,
        runs_samples: bool = False,
    ) -> tuple[ScenarioReport, list[ScenarioResult]]:
        """Gives the report as `ScenarioRunner.run` does, and every result, with the facts after its run.

        `progress` is told how many have run, of those that must.
        """
        # Typing passes through rules that cannot run. What is known of the last sound ones serves again afterwards.
        known = {} if runner.checked.errors else self._holding_for(runner.checked)
        wanted = [each for each in scenarios if each.expectations or runs_samples]
        due = {_claim(each): each for each in paced(wanted) if _claim(each) not in known or named_file(each)}
        for done, (claim, scenario) in enumerate(paced(due.items())):
            progress(done, len(due))
            known[claim] = runner.verdict(scenario, cancel, keeps_outcome=True)
        results = []
        for scenario in paced(wanted):
            if (result := known[_claim(scenario)]).scenario is not scenario:
                result = known[_claim(scenario)] = replace(result, scenario=scenario)
            results.append(result)
        if known is self._results and len(known) > 2 * len(results):  # some are kept, since Undo may bring them back
            self._results = {_claim(each.scenario): each for each in results}
        verdicts = [each for each in results if each.scenario.expectations]
        return ScenarioReport.of(runner.checked.ruleset, verdicts, len(scenarios) - len(verdicts)), results

    def _holding_for(self, checked: Checked) -> dict[_Claim, ScenarioResult]:
        if checked is not self._checked:
            edited = self._checked and _edited_parts(self._checked, checked)
            kept = (
                {claim: each for claim, each in paced(self._results.items()) if edited.spares(each)} if edited else {}
            )
            self._checked, self._results = checked, kept
        return self._results


def _claim(scenario: Scenario) -> _Claim:
    return scenario.given, scenario.expectations, scenario.answers


def _edited_parts(old: Checked, new: Checked) -> _Edited | None:
    """What an edit changed, or None if it may bear on any run."""
    before, after = old.ruleset, new.ruleset
    if (
        new.callees
        or old.scope.given_schema is not new.scope.given_schema
        or (before.shared, before.scenarios, len(before.rules)) != (after.shared, after.scenarios, len(after.rules))
        or {*_changed_fields(before, after)} - {"rules"}
    ):
        return None
    edited, printer = _Edited(set(), set()), Printer(after)
    for index, (first, second) in enumerate(paced(zip(before.rules, after.rules, strict=True))):
        for name in () if first is second else _changed_fields(first, second):
            if first.table and second.table and name == "table":
                if (rows := _edited_rows(first.table, second.table)) is None:
                    return None
                edited.rows.update((index, each) for each in rows)
            elif canonical_value(first, name, printer) != canonical_value(second, name, printer):
                if name not in _BRANCHES:
                    return None
                edited.branches.add((index, _BRANCHES[name]))
    if any(edited) and (new.scope.has_working_memory or _surroundings(old) != _surroundings(new)):
        return None
    return edited


def _changed_fields(old: Rule | RuleSet | DecisionTable, new: Rule | RuleSet | DecisionTable) -> Iterator[str]:
    names = (each.name for each in fields(old) if each.compare and bears_on_runs(old, each.name))
    return (name for name in names if getattr(old, name) != getattr(new, name))


def _edited_rows(old: DecisionTable, new: DecisionTable) -> list[int] | None:
    """The rows whose Then cells differ, or None if anything else does."""
    if {*_changed_fields(old, new)} - {"rows"} or len(old.rows) != len(new.rows):
        return None
    if new.policy.weighs_results and old.rows != new.rows:
        return None
    rows = []
    for index, pair in enumerate(zip(old.rows, new.rows, strict=True)):
        if pair[0] != pair[1]:
            cells = zip(new.columns, *canonical_rows(pair), strict=True)
            if any(column.part == "if" and first != second for column, first, second in cells):
                return None
            rows.append(index)
    return rows


def _surroundings(checked: Checked) -> object:
    """How actions bear on runs that never reach them: by the types deduced from them, and by what a table wakes."""
    used = {(each.member.name, str(each.member.type)) for each in find_all(Field, checked.all_nodes)}
    types = [(name, str(each.type)) for name, each in checked.root.members.items()]
    tables = [(each.reads, each.then.wakes, each.then.wakes_by_rows) for each in checked.agenda if each.rule.table]
    return used, types, tables, object() if checked.root.is_open else None
