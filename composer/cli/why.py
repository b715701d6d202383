"""The `why` command: records one run, or opens a saved one, and explains one rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from composer.cli.console import ExitStatus, printing_to_stderr, status_of, tell, warn
from composer.cli.options import RulesOptions
from composer.cli.run import batch_for
from composer.cli.sources import recipe_for
from engine.batch.inputs import facts_file
from engine.debugging.explaining.loops import cycle_in
from engine.debugging.explaining.why import outline
from engine.debugging.explaining.why_not import why_rule
from engine.debugging.recording.recorders import recorder_for
from engine.debugging.recording.stand_ins import with_answers
from engine.debugging.timeline import Timeline
from engine.debugging.traces import is_trace, read_trace
from engine.execution.rules import Rules
from engine.language.suggestions import suggestion
from engine.model.errors import RuleError
from engine.model.words import counted
from engine.scenarios.given import given_facts, reading_givens

_SCENARIO = "scenario:"
_DEPTH = 4  # a chain of values goes back as far as the run does


def why(
    given: str, facts: Sequence[str], rule: str, options: RulesOptions, step: int | None, row: int | None
) -> ExitStatus:
    with printing_to_stderr():
        timeline = _timeline(given, facts, options, row)
    names = [each.name for each in timeline.checked.ruleset.rules]
    index = _position(rule, names, "rule")
    if step is not None and step > len(timeline.steps):
        raise RuleError(f"The run has {counted(len(timeline.steps), 'step')}, so there is no step {step:,}.")
    for warning in timeline.warnings:
        warn(warning)
    print(_heading(timeline, index, step))
    for line in outline(why_rule(timeline, index, step), _DEPTH):
        print(f"  {line}")
    if timeline.error is None:
        return ExitStatus.FINE
    if cycle := cycle_in(timeline):
        for link in cycle.links:
            print(f"“{names[link.source]}” wakes “{names[link.target]}” through {', '.join(link.fields)}.")
        print("".join(f"  Way out: {each.words}\n" for each in cycle.remedies), end="")
    tell(timeline.error)
    return status_of(timeline.error)


def _heading(timeline: Timeline, index: int, step: int | None) -> str:
    count = sum(bool(timeline.steps[each - 1].result) for each in timeline.steps_of(index, step))
    verdict = "did not fire" if not count else "fired once" if count == 1 else f"fired {count:,} times"
    span = f"in a run of {counted(len(timeline.steps), 'step')}" if step is None else f"up to step {step:,}"
    return f"“{timeline.checked.ruleset.rules[index].name}” {verdict} {span}."


def _timeline(given: str, facts: Sequence[str], options: RulesOptions, row: int | None) -> Timeline:
    if len(facts) == 1 and (facts[0].endswith(".trace") or is_trace(facts[0])):
        source = recipe_for(given, options).rule_source  # a trace opens even if the rules could not run here
        return read_trace(facts[0], source.check(source.ruleset(options.name)))
    if len(facts) == 1 and facts[0].startswith(_SCENARIO) and not Path(facts[0]).exists():
        rules, running = _of_scenario(given, facts[0].removeprefix(_SCENARIO), options)
    else:
        rules, running = _of_files(given, facts, options, row)
    timeline = recorder_for(rules, running).record(running)
    if timeline.error is not None and not timeline.steps and timeline.error.rule is None:
        raise timeline.error
    return timeline


def _of_scenario(given: str, name: str, options: RulesOptions) -> tuple[Rules, Any]:
    rules = recipe_for(given, options).rules
    scenarios = rules.checked.ruleset.scenarios
    scenario = scenarios[_position(name, [each.name for each in scenarios], "scenario")]
    folder = Path(given).parent if Path(given).is_file() else None
    with reading_givens(options.dialect, warn):
        facts = rules.conformed(given_facts(rules.checked, scenario, folder))
    return with_answers(rules.checked, rules.linkage, scenario.answers), facts


def _of_files(given: str, facts: Sequence[str], options: RulesOptions, row: int | None) -> tuple[Rules, Any]:
    feed = batch_for(given, [*map(facts_file, facts)], options).feed
    feed.listen(warn)
    skipped = (row or 1) - 1
    found = [*islice(feed.entries(), skipped, skipped + 2)]
    if not found:
        raise RuleError(f"The facts hold fewer than {counted(skipped + 1, 'run')}.")
    if row is None and len(found) > 1:
        raise RuleError("The facts hold several runs. Say which to explain: --row 1 is the first.")
    record = found[0][1]
    try:
        return feed.rules, feed.facts_of(found[0])
    except RuleError as error:
        error.place = error.place if error.place.file else replace(error.place, file=record.file, line=record.line)
        raise


def _position(name: str, names: list[str], kind: str) -> int:
    if name not in names:
        raise RuleError(f'There is no {kind} named "{name}".{suggestion(name, names)}')
    return names.index(name)
