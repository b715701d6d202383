"""Facts that make a rule fire, and scenarios for the branches and rows that none reaches."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from engine.analysis.checks.context import CheckContext
from engine.analysis.solver.examples import ExampleRunner, Facts
from engine.analysis.solver.formulas import Truth
from engine.analysis.solver.process import with_watchdog
from engine.analysis.solver.runs import SymbolicRun
from engine.analysis.solver.state import SHORT_LIST, World
from engine.analysis.steering import deciding_tests, steering_answers, steering_facts
from engine.analysis.wording import changes_words
from engine.background import paced
from engine.debugging.recording.stand_ins import GUESSED, answered, missing_methods
from engine.facts.json_codec import json_text
from engine.language.checking.rulesets import Checked
from engine.language.queries import callee_name, calls_host, every_node
from engine.language.typed import Invoke, Typed
from engine.model.documents import Scenario
from engine.model.errors import CheckError, RuleError
from engine.model.types import VOID
from engine.scenarios.generating import expectations_from_run
from engine.scenarios.running import Coverage, ScenarioRunner

MOST_SCENARIOS = 50  # at a time
_MOST_ITEMS = 8  # of a list, that may be changed


@dataclass(frozen=True, slots=True)
class ProposedFacts:
    """Facts that make a rule fire. `words` say what to change, or else why there are no facts."""

    words: str
    facts: Facts | None = None


def propose_facts(checked: Checked, index: int, facts: Facts) -> ProposedFacts:
    """The given facts, changed a little so that the rule at that index fires."""
    return with_watchdog(_facts_for, checked, index, facts, zone=checked.ruleset.timezone)


def _facts_for(checked: Checked, index: int, facts: Facts) -> ProposedFacts:
    if checked.errors:
        raise CheckError(checked.errors)
    position = next((at for at, each in enumerate(checked.agenda) if each.index == index), None)
    if position is None:
        return ProposedFacts("The rule is switched off, so no facts can make it fire.")
    context = CheckContext(checked)
    if context.is_inference:
        facts = {name: each if isinstance(each, list) else [each] for name, each in facts.items()}
    if context.replay(facts).branches[index, True]:
        return ProposedFacts("The rule fires on these facts as they are.")
    logic, items = context.logic, min(_MOST_ITEMS, max([SHORT_LIST, *_lengths(facts)]))
    for entries in [context.entries(position), None][: 1 + context.can_run_whole]:
        run = SymbolicRun(World(logic, items), checked, entries, repeats=entries is None)
        fires = run.gave(checked.agenda[position])
        if run.search.is_impossible(logic.any_of(fires, run.unfinished)):
            return ProposedFacts("No facts can make it fire.")
        goal = logic.all_of(fires, context.usual_start(run.world, given=facts))
        for each in context.examples.candidates(run, goal, facts):
            if context.replay(each).branches[index, True]:
                return ProposedFacts(f"It fires if {changes_words(facts, each)}.", each)
    return ProposedFacts("No facts were found that make it fire, though there may be some.")


def _lengths(value: Any) -> Iterator[int]:
    if isinstance(value, list):
        yield len(value)
    for each in value.values() if isinstance(value, dict) else ():
        yield from _lengths(each)


@dataclass(frozen=True, slots=True)
class ProposedScenarios:
    """New scenarios, and how many branches and rows are still without one."""

    scenarios: tuple[Scenario, ...]
    unreached: int  # branches and rows for which no facts were found
    untried: int  # those left for the next time


def propose_scenarios(runner: ScenarioRunner, existing: tuple[Scenario, ...]) -> ProposedScenarios:
    """Scenarios for what no existing one reaches. Each expects what the rules do now, for its author to confirm."""
    return with_watchdog(_scenarios_for, runner, existing, zone=runner.checked.ruleset.timezone)


def _scenarios_for(runner: ScenarioRunner, existing: tuple[Scenario, ...]) -> ProposedScenarios:
    checked, coverage = runner.checked, Coverage(runner.checked.ruleset)
    if checked.errors:
        raise CheckError(checked.errors)
    for scenario in paced([each for each in existing if each.expectations]):
        with suppress(RuleError):
            coverage.add(runner.outcome(scenario))
    context, failures = CheckContext(checked), 0
    missing, replay_with = missing_methods(checked), cache(lambda answers: ExampleRunner(answered(checked, answers)))
    scenarios: list[Scenario] = []
    parts = ((at, rule, part) for at, rule in enumerate(checked.agenda) for part in coverage.of(rule.index).missed)
    for position, rule, part in paced(parts):
        if MOST_SCENARIOS in (len(scenarios), failures):
            break
        if part not in coverage.of(rule.index).missed:
            continue
        try:
            tests = [*deciding_tests(rule.condition, bool(part))] if rule.condition and not rule.rule.table else []
            answers = steering_answers(tests, missing)
            replay = replay_with(answers) if answers else context.replay
            if (facts := _reaching(context, position, part, replay, tests)) is None:
                raise RuleError("No facts were found.")
            where = f"row {part + 1}" if rule.rule.table else "Then" if part else "Else"
            guessed = GUESSED * any(each.type is not VOID for each in missing)
            scenario = Scenario(f"{rule.rule.name}: {where}{guessed}", json_text(facts, indent=2), answers=answers)
            scenarios.append(replace(scenario, expectations=expectations_from_run(runner, scenario)))
            coverage.add(runner.outcome(scenario))
        except RuleError:
            failures += 1
    left = sum(len(each.missed) for each in coverage.active().values())
    return ProposedScenarios(tuple(scenarios), min(failures, left), max(0, left - failures))


def _reaching(
    context: CheckContext, position: int, part: int, replay: ExampleRunner, tests: list[tuple[Typed, bool]]
) -> Facts | None:
    """Facts that reach a part: a row of a table, or a branch of a rule, for which the tests need these results."""
    rule = context.agenda[position]

    def goal(run: SymbolicRun) -> Truth:
        reached = run.hit[rule.index][part] if rule.index in run.hit else run.gave(rule, bool(part))
        return run.logic.unless(reached, run.failed)

    def shows(facts: Facts) -> bool:
        ending = replay(facts)
        return bool(ending.rows[rule.index, part] if rule.rule.table else ending.branches[rule.index, bool(part)])

    is_opaque = any(
        isinstance(e, Invoke) and (calls_host(e) or callee_name(e) == "Exists") for e in every_node(rule.nodes)
    )
    if is_opaque and shows(guess := steering_facts(context.checked, tests)):
        return guess
    example, run = context.witness(position, goal, shows).example, context.leading_to(position)
    return context.example(run, goal(run), shows) if example is None else example
