"""Runs scenarios, and reports their results and what they cover, also as JUnit XML."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from engine.debugging.recording.coverage import CoverageRunner, CoveredRun
from engine.debugging.recording.stand_ins import Answers
from engine.execution.loading import RuleSource
from engine.language.checking.rulesets import Checked
from engine.model.documents import Rule, RuleSet, Scenario
from engine.model.errors import CheckError, RuleError, RunError
from engine.model.source import FORBIDDEN_IN_XML
from engine.model.words import listing
from engine.runtime.budget import Cancel
from engine.scenarios.expectations import ExpectationEvaluator, ExpectationResult, ScenarioStatus
from engine.scenarios.given import given_facts

_MOST_NAMED = 10

EXPECTS_NOTHING = "It expects nothing, so it cannot pass. Add an expectation."

_TAGS = {"failed": "failure", "error": "error"}


@dataclass(frozen=True, slots=True)
class RuleCoverage:
    """How many parts a rule has, and which of them no scenario reaches.

    A table's parts are its rows, from 0. A rule's are its Then, as True, and any Else, as False.
    """

    rule: Rule
    count: int
    missed: tuple[int, ...]

    @property
    def reached(self) -> int:
        return self.count - len(self.missed)

    @property
    def gap(self) -> str:
        """The missed parts, in words."""
        if not self.rule.table:
            return " and ".join("Then" if each else "Else" for each in self.missed)
        numbers = listing([str(each + 1) for each in self.missed], _MOST_NAMED)
        return numbers and f"row{'s' * (len(self.missed) > 1)} {numbers}"


@dataclass(slots=True)
class Coverage:
    """Collects which branches and table rows some runs have reached."""

    ruleset: RuleSet
    _branches: set[tuple[int, bool]] = field(default_factory=set)
    _rows: set[tuple[int, int]] = field(default_factory=set)

    def add(self, outcome: CoveredRun) -> None:
        self._branches.update(outcome.branches)
        self._rows.update(outcome.rows)

    def of(self, index: int) -> RuleCoverage:
        rule = self.ruleset.rules[index]
        branches = (True, False) if rule.otherwise.nodes else (True,)
        parts, reached = (range(len(rule.table.rows)), self._rows) if rule.table else (branches, self._branches)
        return RuleCoverage(rule, len(parts), tuple(each for each in parts if (index, each) not in reached))

    def active(self) -> dict[int, RuleCoverage]:
        """The coverage of each active rule, by index. A rule that is off cannot be reached, and does not count."""
        return {index: self.of(index) for index, each in enumerate(self.ruleset.rules) if each.active}


def coverage_words(covered: Iterable[RuleCoverage]) -> str:
    every = [*covered]
    shares = {"rules": (sum(bool(each.reached) for each in every), len(every))}
    for noun, is_table in (("branches", False), ("table rows", True)):
        group = [each for each in every if bool(each.rule.table) == is_table]
        shares[noun] = sum(each.reached for each in group), sum(each.count for each in group)
    return ", ".join(f"{reached:,} of {count:,} {noun}" for noun, (reached, count) in shares.items() if count)


@dataclass(frozen=True, slots=True)
class ScenarioResult:
    """How one scenario fared, with a result for each of its expectations."""

    scenario: Scenario
    results: tuple[ExpectationResult, ...] = ()
    error: str = ""  # why it could not be judged
    seconds: float = 0
    warnings: tuple[str, ...] = ()  # of the run, such as a whole number that wrapped around

    @property
    def status(self) -> ScenarioStatus:
        found = {each.status for each in self.results}
        return "error" if self.error or "error" in found else "failed" if "failed" in found else "passed"

    @property
    def complaints(self) -> list[str]:
        sentences = {"failed": "Expected {}, but {}.", "error": "Cannot check {}: {}"}
        unmet = (each for each in self.results if each.status != "passed")
        said = [sentences[each.status].format(" ".join(each.expected.split()), each.actual) for each in unmet]
        return [self.error] if self.error else said + [f"Warning: {each}" for each in self.warnings]


@dataclass(frozen=True, slots=True)
class ScenarioReport:
    """The results of a ruleset's scenarios, and what they cover."""

    ruleset: str
    verdicts: tuple[ScenarioResult, ...]
    coverage: dict[int, RuleCoverage]  # of the active rules, by index

    @property
    def passed(self) -> int:
        return sum(each.status == "passed" for each in self.verdicts)

    @property
    def summary(self) -> str:
        return f"{self.passed:,} of {len(self.verdicts):,} pass"


class ScenarioRunner:
    """Runs scenarios on rules that it compiles once for all of them.

    `source` has the rulesets that these run, and `folder` the files that scenarios name.
    """

    def __init__(self, checked: Checked, source: RuleSource | None = None, folder: Path | None = None) -> None:
        self.checked = checked
        self.evaluator = ExpectationEvaluator(checked)
        self._folder = folder
        self._compiled: Callable[[Answers], CoverageRunner] = cache(partial(CoverageRunner, checked, source=source))

    def given(self, scenario: Scenario) -> dict[str, Any]:
        return given_facts(self.checked, scenario, self._folder)

    def conformed(self, facts: dict[str, Any]) -> Any:
        """The facts as the rules meet them."""
        return self._compiled(()).rules.conformed(facts)

    def outcome(self, scenario: Scenario, cancel: Cancel | None = None) -> CoveredRun:
        """Runs the rules on a scenario's facts. Raises RuleError."""
        return self._compiled(scenario.answers).run(self.given(scenario), cancel)

    def run(self, scenarios: Iterable[Scenario], cancel: Cancel | None = None) -> ScenarioReport:
        """Runs each scenario and evaluates its expectations. Raises only when it is cancelled."""
        coverage = Coverage(self.checked.ruleset)
        verdicts = []
        for each in scenarios:
            verdicts.append(self._verdict(each, coverage, cancel))
            if cancel is not None and cancel.is_set():
                raise RunError("Cancelled", "The scenarios were cancelled.")
        return ScenarioReport(self.checked.ruleset.name, tuple(verdicts), coverage.active())

    def _verdict(self, scenario: Scenario, coverage: Coverage, cancel: Cancel | None) -> ScenarioResult:
        if not scenario.expectations:
            return ScenarioResult(scenario, error=EXPECTS_NOTHING)
        began = time.perf_counter()
        try:
            outcome = self.outcome(scenario, cancel)
        except RuleError as error:
            cause = "The rules have an error" if isinstance(error, CheckError) else "It cannot run"
            return ScenarioResult(scenario, error=f"{cause}: {error}", seconds=time.perf_counter() - began)
        coverage.add(outcome)
        results = tuple(self.evaluator.evaluate(each, outcome) for each in scenario.expectations)
        return ScenarioResult(scenario, results, seconds=time.perf_counter() - began, warnings=outcome.result.warnings)


def failure_messages(runner: ScenarioRunner) -> tuple[str, ...]:
    """A sentence for each scenario that fails. Test facts that expect nothing make no claim, and so break none."""
    report = runner.run(each for each in runner.checked.ruleset.scenarios if each.expectations)
    unmet = (each for each in report.verdicts if each.status != "passed")
    return tuple(f'Scenario "{each.scenario.name}": {" ".join(each.complaints)}' for each in unmet)


def junit_xml(reports: Sequence[ScenarioReport]) -> bytes:
    """The reports as JUnit XML, which CI servers read."""
    from lxml import etree

    suites = etree.Element("testsuites", _totals([each for report in reports for each in report.verdicts]))
    for report in reports:
        suite = etree.SubElement(suites, "testsuite", {"name": _text(report.ruleset)} | _totals(report.verdicts))
        for verdict in report.verdicts:
            names = {"classname": _text(report.ruleset), "name": _text(verdict.scenario.name)}
            case = etree.SubElement(suite, "testcase", names | {"time": _time([verdict])})
            lines = [_text(each) for each in verdict.complaints]
            if verdict.status in _TAGS:
                etree.SubElement(case, _TAGS[verdict.status], message=lines[0]).text = "\n".join(lines)
            elif lines:
                etree.SubElement(case, "system-err").text = "\n".join(lines)
    return etree.tostring(suites, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _totals(verdicts: Sequence[ScenarioResult]) -> dict[str, str]:
    counts = {f"{tag}s": str(sum(each.status == status for each in verdicts)) for status, tag in _TAGS.items()}
    return {"tests": str(len(verdicts)), **counts, "time": _time(verdicts)}


def _time(verdicts: Iterable[ScenarioResult]) -> str:
    return f"{sum(each.seconds for each in verdicts):.3f}"


def _text(text: str) -> str:
    return FORBIDDEN_IN_XML.sub("\ufffd", text)
