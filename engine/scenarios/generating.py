"""Generates scenarios: from a run whose outcome is accepted as right, or from a table with `expect …` columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from engine.debugging.recording.coverage import CoveredRun
from engine.debugging.timeline import Timeline
from engine.execution.fact_loading import FactLoader
from engine.execution.rules import Result
from engine.facts.files import table_records
from engine.facts.json_codec import json_text, json_value
from engine.facts.tabular.cells import loosely
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect, Notify, unheard
from engine.language.checking.rulesets import Checked
from engine.language.dependencies import UsageFinder, shown
from engine.language.queries import fields_written, find_all
from engine.language.suggestions import is_near_miss, suggestion
from engine.language.typed import Control
from engine.library.dates import in_zone
from engine.model.documents import Scenario
from engine.model.errors import CheckError, Diagnostic, FactError, FileError, Place, RuleError
from engine.model.types import STRING, FactMember, FactType, lineage
from engine.runtime.budget import Cancel
from engine.scenarios.expectations import aggregate_text, equalities, firing_text, member_values, root_values
from engine.scenarios.given import row_type
from engine.scenarios.running import ScenarioRunner
from engine.scenarios.stated import Statements

_MOST_EXPECTATIONS = 500
MOST_SCENARIOS = 10_000

_TITLES = ("Scenario", "Test", "Name")
_EXPECTING = ("expect", "expected")
_OTHER_HEADINGS = ("expected{}", "expect{}", "exp{}", "expected:{}", "expect:{}", "{}expected", "{}(expected)")
_ADVICE = 'Head it "expect" and the name of a value.'
_FIRINGS = {"fired": True, "not fired": False}


def expectations_from_run(
    runner: ScenarioRunner, scenario: Scenario, cancel: Cancel | None = None, expected: tuple[str, ...] = ()
) -> tuple[str, ...]:
    """Runs a scenario, and states what the run changed and what other rules could have.

    Given `expected`, it returns those instead, with the ones that fail put right. Raises RuleError if there is no
    outcome to keep.
    """
    return _expectations(runner, runner.conformed(runner.given(scenario)), runner.outcome(scenario, cancel), expected)


def scenario_from_recording(runner: ScenarioRunner, timeline: Timeline, expected: tuple[str, ...] = ()) -> Scenario:
    """Makes a scenario of a recorded run, with expectations as from `expectations_from_run`.

    Nothing runs again, so no host is called again.
    """
    if timeline.error or timeline.was_cancelled:
        raise timeline.error or RuleError("The run was cancelled before its end.")
    if timeline.root_document or not timeline.has_facts:
        raise RuleError("A scenario cannot hold the facts of this run.")
    before, after = (runner.conformed(_facts_at(timeline, each)) for each in (0, len(timeline.steps)))
    branches = Counter((each.rule, bool(each.result)) for each in timeline.steps)
    outcome = CoveredRun(Result(after, timeline.halted), branches, Counter())
    return Scenario("", json_text(_facts_at(timeline, 0), indent=2), _expectations(runner, before, outcome, expected))


def _facts_at(timeline: Timeline, step: int) -> dict[str, Any]:
    """As JSON would give them."""
    facts = deepcopy(dict(timeline.facts_at(step)))
    if not timeline.is_inference:
        return facts
    by_type: dict[str, Any] = {}
    for label, fact in facts.items():
        by_type.setdefault(timeline.lifetime_of(label).types[0], []).append(fact)
    return by_type


def _accepted(runner: ScenarioRunner, before: Any, outcome: CoveredRun, expected: str) -> str:
    """Puts a failed expectation right. One that cannot be checked or replaced is left for its author to mend."""
    evaluator = runner.evaluator
    if evaluator.evaluate(expected, outcome).status != "failed":
        return expected
    if (restated := evaluator.restated(expected, outcome)) and evaluator.evaluate(restated, outcome).status == "passed":
        return restated
    # Of several facts, the one that it was most likely about.
    return next(iter(get_close_matches(expected, _expectations(runner, before, outcome), n=1)), expected)


def _expectations(
    runner: ScenarioRunner, before: Any, outcome: CoveredRun, expected: tuple[str, ...] = ()
) -> tuple[str, ...]:
    if expected:
        if any(".Count" in each or ".Length" in each for each in expected):
            expected = Statements(runner.checked).with_lists_of(expected, outcome.result.facts)
        return tuple(_accepted(runner, before, outcome, each) for each in expected)
    checked = runner.checked
    stated = [*(_of_memory if checked.scope.has_working_memory else _of_root)(checked, before, outcome.result.facts)]
    if len(stated) > _MOST_EXPECTATIONS:
        raise RuleError(
            f"The run changes more than {_MOST_EXPECTATIONS} values. Try fewer facts, or write expectations."
        )
    # A value that rules cannot name, such as a host's private member, cannot be expected either.
    kept = [each for each in stated if runner.evaluator.evaluate(each, outcome).status == "passed"]
    if kept := kept or _firings(checked, outcome):
        return tuple(kept)
    raise RuleError("There are no active rules, so a run has no outcome.")


def _of_root(checked: Checked, before: Any, after: Any) -> list[str]:
    old, new = (root_values(checked.ruleset, each, checked.root) for each in (before, after))
    written = {shown(each) for each in UsageFinder().of_all(checked.nodes).writes}
    return equalities({path: value for path, value in new.items() if old.get(path) != value or path in written})


def _of_memory(checked: Checked, before: Any, after: Any) -> Iterator[str]:
    """States the working memory. A fact has no name, so it is known by all its values."""
    loader, controls = FactLoader(checked), find_all(Control, checked.nodes)
    written = {each.member for each in fields_written(checked.nodes)}
    coming_and_going = {each.fact.type for each in controls if each.fact and each.kind != "update"}
    for name, fact in checked.fact_types.items():
        old, new = (Counter(_states(loader, each, fact)) for each in (before, after))
        if fact in coming_and_going or old.total() != new.total():
            yield f"{aggregate_text('count', name)} == {new.total()}"
        states = new if written.intersection(fact.members.values()) else new - old
        yield from (aggregate_text("any", name, state) for state in states if state)


def _states(loader: FactLoader, memory: Mapping[str, Any], fact: FactType) -> Iterator[tuple[str, ...]]:
    for name, group in memory.items():
        stated = loader.type_named(name)
        if fact.document and fact.document in (name, getattr(stated, "document", "")):
            facts = [node for each in group for node in loader.document(name, each).select(fact)]
        else:
            facts = group if stated and fact in lineage(stated) else []
        yield from (tuple(equalities(member_values(each, fact))) for each in facts)


def _firings(checked: Checked, outcome: CoveredRun) -> list[str]:
    rules = checked.agenda[:_MOST_EXPECTATIONS]
    return [firing_text(each.rule.name, fired=bool(outcome.branches[each.index, True])) for each in rules]


def imported_scenarios(
    checked: Checked, path: Path, dialect: Dialect = UNSTATED, notify: Notify = unheard
) -> list[Scenario]:
    """Makes a scenario of each row. Raises AmbiguityError, or else a RuleError that names every faulty row."""
    table = _Table(checked)
    scenario = in_zone(checked.ruleset.timezone, table.scenario)
    scenarios: list[Scenario] = []
    faults: list[Diagnostic] = []
    for record in table_records(str(path), table.row, dialect, notify, checked):
        if len(scenarios) + len(faults) == MOST_SCENARIOS:
            raise FileError(f"There are more than {MOST_SCENARIOS:,} rows, too many for scenarios.", Place(str(path)))
        try:
            scenarios.append(scenario(record.facts(table.row), f"{path.stem}, row {record.line}"))
        except AmbiguityError:
            raise
        except RuleError as error:
            faults.append(Diagnostic("row", error.message, record.place))
    if faults:
        raise CheckError(faults)
    if not scenarios:
        raise FileError("There are no rows below the header.", Place(str(path)))
    return scenarios


class _Table:
    """Makes the further columns members of the row, so that they are found and read as those of the facts are."""

    def __init__(self, checked: Checked) -> None:
        self._checked = checked
        self._facts = facts = row_type(checked)
        self._titles, self._expecting = _free(_TITLES, facts), _free(_EXPECTING, facts)
        self._firings = _free(_FIRINGS, facts)
        self._outcome = replace(
            facts, members=facts.members | {each: FactMember(each, STRING) for each in self._firings}
        )
        further = {each: FactMember(each, STRING) for each in self._titles}
        further |= {each: FactMember(each, self._outcome) for each in self._expecting}
        plain_members = [name for name, each in self._outcome.members.items() if not isinstance(each.type, FactType)]
        spellings = {loosely(e.format(name)): name for name in plain_members for e in _OTHER_HEADINGS}
        self._meant = {each: spellings[each] for each in _free(spellings, facts) if self._expecting == [*_EXPECTING]}
        further |= {each: FactMember(each, self._outcome.members[name].type) for each, name in self._meant.items()}
        self.row = replace(facts, members=facts.members | further)

    def scenario(self, row: dict[str, Any], fallback: str) -> Scenario:
        titles = [row.pop(each) for each in self._titles if each in row]
        expected = {name: value for each in self._expecting for name, value in row.pop(each, {}).items()}
        expected |= {self._meant[each]: row.pop(each) for each in [*row] if each in self._meant}
        self._refuse_unknown([*filter(self._is_stray, row), *expected])
        expectations = [*self._expected_firings(expected), *self._expected_values(expected)]
        return Scenario(next(iter(titles), fallback), json_text(json_value(row, self._facts)), tuple(expectations))

    def _is_stray(self, heading: str) -> bool:
        if heading in self._facts.members:
            return False
        slips = (e for e in re.findall(r"[^\W_]+", heading) if any(is_near_miss(e, word) for word in _EXPECTING))
        is_slip = any(not _free([heading.replace(each, "")], self._outcome) for each in slips)
        return is_slip or loosely(heading).startswith(_EXPECTING)

    def _refuse_unknown(self, headings: list[str]) -> None:
        """Refuses a misspelt column, since passing over it would make its scenarios pass without it."""
        for heading in headings:
            if heading not in self._outcome.members:
                hint = "".join(suggestion(each, self._outcome.members) for each in heading.split())
                raise FactError(f'It is not clear what the column "{heading}" expects. {_ADVICE}{hint}')

    def _expected_firings(self, expected: dict[str, Any]) -> Iterator[str]:
        known = {each.name for each in self._checked.ruleset.rules}
        for column in self._firings:
            cell = expected.pop(column, "")
            names = [cell] if cell in known else re.split(r"\s*[;,\n]\s*", cell)
            yield from (firing_text(name, fired=_FIRINGS[column]) for name in names if name)

    def _expected_values(self, expected: dict[str, Any]) -> list[str]:
        checked = self._checked
        if not checked.scope.has_working_memory:
            return equalities(root_values(checked.ruleset, expected, checked.root))
        facts = ((name, member_values(each, checked.fact_types[name])) for name, each in expected.items())
        return [aggregate_text("any", name, equalities(values)) for name, values in facts]


def _free(headings: Iterable[str], facts: FactType) -> list[str]:
    """The headings that no member of the facts has, as a member keeps its column."""
    taken = set(map(loosely, facts.members))
    return [each for each in headings if loosely(each) not in taken]
