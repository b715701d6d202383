"""The `test` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from composer.cli.console import ExitStatus, one_line, printing_to_stderr, progress_bar, warn
from composer.cli.options import RulesOptions
from composer.cli.sources import recipe_for
from engine.execution.loading import RuleSource
from engine.formats.atomic import write_atomically
from engine.formats.scenario_files import needs_scenario_file, scenarios_path
from engine.language.checking.rulesets import Checked
from engine.language.syntax.literals import quoted_text
from engine.model.documents import Scenario
from engine.model.errors import FileError, Place
from engine.overwriting import check_results
from engine.scenarios.given import reading_givens
from engine.scenarios.running import ScenarioReport, ScenarioRunner, coverage_words, junit_xml

if TYPE_CHECKING:
    from engine.analysis.mutations.reports import MutationReport

_MARKS = {"passed": "pass ", "failed": "FAIL ", "error": "ERROR"}
_MOST_GAPS = 20


class _Tested(NamedTuple):
    """A ruleset, with the source of those that it runs and the folder of the files that its scenarios name."""

    checked: Checked
    source: RuleSource
    folder: Path | None


def run_scenarios(
    sources: Sequence[str], options: RulesOptions, junit: Path | None, force: bool, least_score: int | None = None
) -> ExitStatus:
    """With a `least_score`, it also tries mutations, of which the scenarios must notice that percentage."""
    if junit and junit.exists() and any(Path(each).exists() and junit.samefile(each) for each in sources):
        raise FileError("This holds the rules. Name another file for the results.", Place(str(junit)))
    if junit and not force:
        check_results(junit, "test results")
    with printing_to_stderr(), reading_givens(options.dialect, warn):
        tested = [ruleset for each in sources for ruleset in _rulesets(each, options)]
        reports = [ScenarioRunner(*each).run(each.checked.ruleset.scenarios) for each in tested]
        trials = [None if least_score is None or each.checked.errors else _mutations(each) for each in tested]
    print("\n\n".join("\n".join((*_lines(e), *_mutation_lines(t))) for e, t in zip(reports, trials, strict=True)))
    if junit:
        write_atomically(junit, junit_xml(reports), is_result=True)
    is_weak = any(each and each.score < (least_score or 0) for each in trials)
    return ExitStatus.FAILED if is_weak or any(e.passed < len(e.verdicts) for e in reports) else ExitStatus.FINE


def _rulesets(given: str, options: RulesOptions) -> list[_Tested]:
    recipe = recipe_for(given, options, is_strict=True)
    source = recipe.rule_source
    rulesets = [each for each in source.rulesets(options.name) if any(one.expectations for one in each.scenarios)]
    if not rulesets and any(each.scenarios for each in source.rulesets(options.name)):
        raise FileError("No scenario expects anything, so nothing was tested. Add an `expect` line.", Place(given))
    if not rulesets:
        is_beside = needs_scenario_file(source.document) and not recipe.release
        where = f" They are looked for in {scenarios_path(Path(given)).name}." if is_beside else ""
        raise FileError(f"There are no scenarios, so nothing was tested.{where}", Place(given))
    folder = None if recipe.release else Path(given).parent
    return [_Tested(source.check(each), source, folder) for each in rulesets]


def _mutations(tested: _Tested) -> MutationReport:
    from engine.analysis.mutations.running import try_mutations

    with progress_bar(unit="") as progress:
        return try_mutations(tested.checked, folder=tested.folder, progress=progress, source=tested.source)


def _mutation_lines(report: MutationReport | None) -> Iterator[str]:
    """Each unnoticed change with its proposal, as lines to paste into the file. A shared scenario is printed once."""
    if report is None:
        return
    yield from (f"  {each}" for each in (f"{report.summary}.", *report.notes))
    printed: dict[Scenario, str] = {}
    for change in report.unnoticed:
        yield one_line(f"  Unnoticed: {change.mutation}")
        if (scenario := change.scenario) and scenario in printed:
            yield f"      The scenario {printed[scenario]}, above, would notice this too."
            continue
        yield one_line(f"      {change.advice}")
        if scenario and not change.is_existing:
            printed[scenario] = quoted_text(scenario.name)
            answers = (f"answer {name} = {' '.join(value.splitlines())}" for name, value in scenario.answers)
            lines = f"given {scenario.given}", *(f"expect {each}" for each in scenario.expectations), *answers
            yield f"      scenario {printed[scenario]}"
            yield from (f"          {each}" for each in lines)


def _lines(report: ScenarioReport) -> Iterator[str]:
    yield f"{report.ruleset}: {report.summary}"
    if report.samples:
        yield f"  {report.sample_words}"
    for verdict in report.verdicts:
        yield f"  {_MARKS[verdict.status]} {verdict.scenario.name}"
        yield from (f"          {line}" for each in verdict.complaints for line in each.splitlines())
    if not (report.coverage and any(each.results for each in report.verdicts)):
        return
    yield f"  Covered: {coverage_words(report.coverage.values())}"
    gaps = [each for each in report.coverage.values() if each.missed]
    yield from (f'  Not reached: {each.gap} of "{each.rule.name}"' for each in gaps[:_MOST_GAPS])
    if len(gaps) > _MOST_GAPS:
        yield f"  … and parts of {len(gaps) - _MOST_GAPS:,} more rules"
