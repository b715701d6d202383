"""Generates scenarios and their expectations from a run whose outcome is accepted as right."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from engine.debugging.changes import SampledSize
from engine.debugging.recording.coverage import CoveredRun
from engine.debugging.timeline import Timeline
from engine.execution.fact_loading import FactLoader
from engine.execution.rules import Result
from engine.facts.json_codec import json_text
from engine.facts.values import ABSENT
from engine.language.checking.rulesets import Checked
from engine.language.dependencies import UsageFinder, shown
from engine.language.queries import fields_written, find_all
from engine.language.typed import Control
from engine.model.documents import ROOT, Scenario
from engine.model.errors import RuleError
from engine.model.types import FactType, lineage
from engine.runtime.budget import Cancel
from engine.scenarios.expectations import aggregate_text, equalities, firing_text, member_values, root_values
from engine.scenarios.running import ScenarioRunner
from engine.scenarios.stated import Statements

_MOST_EXPECTATIONS = 500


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
    for call in timeline.calls:
        arguments = (ABSENT if _is_fact(timeline, each) else each for each in call.arguments)
        outcome.calls.setdefault(call.name, []).append(tuple(arguments))
    return Scenario("", json_text(_facts_at(timeline, 0), indent=2), _expectations(runner, before, outcome, expected))


def _is_fact(timeline: Timeline, argument: Any) -> bool:
    """Whether a record has only the label of an argument, or its size."""
    if not isinstance(argument, str):
        return isinstance(argument, SampledSize)
    return bool(timeline.lifetimes_labelled(argument)) if timeline.is_inference else argument == ROOT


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
    stated += runner.evaluator.calls.proposed(outcome)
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
