"""The `test` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from composer.cli.console import ExitStatus, printing_to_stderr, warn
from composer.cli.options import RulesOptions
from composer.cli.sources import recipe_for
from engine.formats.atomic import write_atomically
from engine.formats.scenario_files import needs_scenario_file, scenarios_path
from engine.model.errors import FileError, Place
from engine.overwriting import check_results
from engine.scenarios.given import reading_givens
from engine.scenarios.running import ScenarioReport, ScenarioRunner, coverage_words, junit_xml

_MARKS = {"passed": "pass ", "failed": "FAIL ", "error": "ERROR"}
_MOST_GAPS = 20


def run_scenarios(sources: Sequence[str], options: RulesOptions, junit: Path | None, force: bool) -> ExitStatus:
    if junit and junit.exists() and any(Path(each).exists() and junit.samefile(each) for each in sources):
        raise FileError("This holds the rules. Name another file for the results.", Place(str(junit)))
    if junit and not force:
        check_results(junit, "test results")
    with printing_to_stderr(), reading_givens(options.dialect, warn):
        runners = [runner for each in sources for runner in _runners(each, options)]
        reports = [each.run(each.checked.ruleset.scenarios) for each in runners]
    print("\n\n".join("\n".join(_lines(each)) for each in reports))
    if junit:
        write_atomically(junit, junit_xml(reports), is_result=True)
    return ExitStatus.FINE if all(each.passed == len(each.verdicts) for each in reports) else ExitStatus.FAILED


def _runners(given: str, options: RulesOptions) -> list[ScenarioRunner]:
    recipe = recipe_for(given, options, is_strict=True)
    source = recipe.rule_source
    rulesets = [each for each in source.rulesets(options.name) if each.scenarios]
    if not rulesets:
        is_beside = needs_scenario_file(source.document) and not recipe.release
        where = f" They are looked for in {scenarios_path(Path(given)).name}." if is_beside else ""
        raise FileError(f"There are no scenarios, so nothing was tested.{where}", Place(given))
    folder = None if recipe.release else Path(given).parent
    return [ScenarioRunner(source.check(each), source, folder) for each in rulesets]


def _lines(report: ScenarioReport) -> Iterator[str]:
    yield f"{report.ruleset}: {report.summary}"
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
