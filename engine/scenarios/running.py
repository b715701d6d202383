"""Runs scenarios, and reports their results and what they cover, also as JUnit XML."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from engine.background import paced
from engine.debugging.recording.coverage import CoverageRunner, CoveredRun
from engine.debugging.recording.stand_ins import Answers
from engine.execution.loading import RuleSource
from engine.facts.json_codec import json_text
from engine.language.checking.rulesets import Checked
from engine.language.syntax.calls import expected_calls
from engine.model.documents import Rule, RuleSet, Scenario
from engine.model.errors import CheckError, RuleError, RunError
from engine.model.source import FORBIDDEN_IN_XML
from engine.model.words import counted, listing
from engine.runtime.budget import Cancel
from engine.scenarios.expectations import ExpectationEvaluator, ExpectationResult, ScenarioStatus
from engine.scenarios.given import given_facts

_MOST_NAMED = 10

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


class Reached(NamedTuple):
    """The branches and the table rows that one run reached, each with the index of its rule."""

    branches: tuple[tuple[int, bool], ...] = ()
    rows: tuple[tuple[int, int], ...] = ()


@dataclass(slots=True)
class Coverage:
    """Collects which branches and table rows some runs have reached."""

    ruleset: RuleSet
    _branches: set[tuple[int, bool]] = field(default_factory=set)
    _rows: set[tuple[int, int]] = field(default_factory=set)

    def add(self, outcome: CoveredRun | Reached) -> None:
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
    reached: Reached = field(default=Reached(), repr=False)
    after: str = field(default="", repr=False)  # the facts after the run as JSON, where they were asked for
    status: ScenarioStatus = field(init=False)

    def __post_init__(self) -> None:
        found = {each.status for each in self.results}
        status = "error" if self.error or "error" in found else "failed" if "failed" in found else "passed"
        object.__setattr__(self, "status", status)

    @property
    def complaints(self) -> list[str]:
        sentences = {"failed": "Expected {}, but {}.", "error": "Cannot check {}: {}"}
        unmet = (each for each in self.results if each.status != "passed")
        said = [sentences[each.status].format(_expected_words(each), each.actual) for each in unmet]
        return [self.error] if self.error else said + [f"Warning: {each}" for each in self.warnings]


def _expected_words(result: ExpectationResult) -> str:
    calls = expected_calls(result.expected) if result.status == "failed" else None
    if calls is None:
        return " ".join(result.expected.split())
    count = {None: "a call", 0: "no call", 1: "one call"}.get(calls.count, f"{calls.count} calls")
    return f"{count} of {calls.text}"


@dataclass(frozen=True, slots=True)
class ScenarioReport:
    """The results of a ruleset's scenarios, and what they cover."""

    ruleset: str
    verdicts: tuple[ScenarioResult, ...]
    coverage: dict[int, RuleCoverage]  # of the active rules, by index
    samples: int = 0  # how many were left out, since they expect nothing
    passed: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "passed", sum(each.status == "passed" for each in self.verdicts))

    @classmethod
    def of(cls, ruleset: RuleSet, verdicts: Sequence[ScenarioResult], samples: int) -> ScenarioReport:
        coverage = Coverage(ruleset)
        for each in paced(verdicts):
            coverage.add(each.reached)
        return cls(ruleset.name, tuple(verdicts), coverage.active(), samples)

    @property
    def summary(self) -> str:
        return f"{self.passed:,} of {len(self.verdicts):,} pass"

    @property
    def sample_words(self) -> str:
        """A sentence on the samples, or nothing if there are none."""
        return f"{counted(self.samples, 'sample')} with no expectation, not counted" if self.samples else ""


class ScenarioRunner:
    """Runs scenarios on rules that it compiles once for all of them.

    `source` has the rulesets that these run, and `folder` the files that scenarios name.
    """

    def __init__(self, checked: Checked, source: RuleSource | None = None, folder: Path | None = None) -> None:
        self.checked = checked
        self.evaluator = ExpectationEvaluator(checked)
        self._folder = folder
        self._source = source
        self._runners: dict[Answers, CoverageRunner | RuleError] = {}
        self._reached: dict[Reached, Reached] = {}  # thousands of runs go the same few ways, which are kept once

    def _compiled(self, answers: Answers) -> CoverageRunner:
        """Rules that do not compile are also tried only once, and not for each of thousands of scenarios."""
        if answers not in self._runners:
            try:
                self._runners[answers] = CoverageRunner(self.checked, answers, self._source)
            except RuleError as error:
                self._runners[answers] = error
        if isinstance(found := self._runners[answers], RuleError):
            raise found.with_traceback(None)
        return found

    def given(self, scenario: Scenario) -> dict[str, Any]:
        return given_facts(self.checked, scenario, self._folder)

    def conformed(self, facts: dict[str, Any]) -> Any:
        """The facts as the rules meet them."""
        return self._compiled(()).rules.conformed(facts)

    def outcome(self, scenario: Scenario, cancel: Cancel | None = None) -> CoveredRun:
        """Runs the rules on a scenario's facts. Raises RuleError."""
        return self._compiled(scenario.answers).run(self.given(scenario), cancel)

    def run(self, scenarios: Iterable[Scenario], cancel: Cancel | None = None) -> ScenarioReport:
        """Judges each scenario. A sample expects nothing, and is only counted. Raises only when it is cancelled."""
        every = [*scenarios]
        tests = paced(each for each in every if each.expectations)
        verdicts = [self.verdict(each, cancel) for each in tests]
        return ScenarioReport.of(self.checked.ruleset, verdicts, len(every) - len(verdicts))

    def verdict(
        self, scenario: Scenario, cancel: Cancel | None = None, *, keeps_outcome: bool = False
    ) -> ScenarioResult:
        """Runs one scenario and evaluates its expectations. Raises only when it is cancelled."""
        began = time.perf_counter()
        try:
            outcome = self.outcome(scenario, cancel)
        except RuleError as error:
            cause = "The rules have an error" if isinstance(error, CheckError) else "It cannot run"
            return ScenarioResult(scenario, error=f"{cause}: {error}", seconds=time.perf_counter() - began)
        finally:
            if cancel is not None and cancel.is_set():
                raise RunError("Cancelled", "The scenarios were cancelled.")
        after = ""
        if keeps_outcome:
            with suppress(RuleError):  # facts that refer to each other have no JSON, and can still be judged
                after = json_text(self._compiled(scenario.answers).rules.plain(outcome.result.facts))
        results = tuple(self.evaluator.evaluate(each, outcome) for each in scenario.expectations)
        reached = Reached(tuple(outcome.branches), tuple(outcome.rows))
        reached = self._reached.setdefault(reached, reached)
        return ScenarioResult(
            scenario, results, "", time.perf_counter() - began, outcome.result.warnings, reached, after
        )


def failure_messages(runner: ScenarioRunner) -> tuple[str, ...]:
    """A sentence for each scenario that fails."""
    unmet = (each for each in runner.run(runner.checked.ruleset.scenarios).verdicts if each.status != "passed")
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
