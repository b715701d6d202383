"""Runs scenarios, and judges each."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from engine.debugging.stand_ins import Answers
from engine.debugging.trials import Outcome, Trial
from engine.execution.loading import RuleSource
from engine.language.checking import Checked
from engine.model.documents import Scenario
from engine.model.errors import CheckError, RuleError, RunError
from engine.runtime.budget import Cancel
from engine.scenarios.coverage import Coverage, RuleCoverage
from engine.scenarios.expectations import Finding, Judge, Status
from engine.scenarios.given import given_facts

EXPECTS_NOTHING = "It expects nothing, so it cannot pass. Add an expectation."


@dataclass(frozen=True, slots=True)
class Verdict:
    scenario: Scenario
    findings: tuple[Finding, ...] = ()
    fault: str = ""  # why it could not be judged
    seconds: float = 0
    warnings: tuple[str, ...] = ()  # of the run, such as a whole number that wrapped around

    @property
    def status(self) -> Status:
        found = {each.status for each in self.findings}
        return "error" if self.fault or "error" in found else "failed" if "failed" in found else "passed"

    @property
    def complaints(self) -> list[str]:
        sentences = {"failed": "Expected {}, but {}.", "error": "Cannot check {}: {}"}
        unmet = (each for each in self.findings if each.status != "passed")
        said = [sentences[each.status].format(" ".join(each.expected.split()), each.actual) for each in unmet]
        return [self.fault] if self.fault else said + [f"Warning: {each}" for each in self.warnings]


@dataclass(frozen=True, slots=True)
class ScenarioReport:
    ruleset: str
    verdicts: tuple[Verdict, ...]
    coverage: dict[int, RuleCoverage]  # of the active rules, by index

    @property
    def passed(self) -> int:
        return sum(each.status == "passed" for each in self.verdicts)

    @property
    def summary(self) -> str:
        return f"{self.passed:,} of {len(self.verdicts):,} pass"


class ScenarioRunner:
    """Compiles the rules once for all scenarios. `source` has the rulesets that these run."""

    def __init__(self, checked: Checked, source: RuleSource | None = None, folder: Path | None = None) -> None:
        self.checked = checked
        self.judge = Judge(checked)
        self._folder = folder
        self._trial: Callable[[Answers], Trial] = cache(partial(Trial, checked, source=source))

    def given(self, scenario: Scenario) -> dict[str, Any]:
        return given_facts(self.checked, scenario, self._folder)

    def conformed(self, facts: dict[str, Any]) -> Any:
        """The facts as the rules meet them."""
        return self._trial(()).rules.conformed(facts)

    def outcome(self, scenario: Scenario, cancel: Cancel | None = None) -> Outcome:
        """Raises RuleError."""
        return self._trial(scenario.answers).run(self.given(scenario), cancel)

    def run(self, scenarios: Iterable[Scenario], cancel: Cancel | None = None) -> ScenarioReport:
        """Raises only when it is cancelled."""
        coverage = Coverage(self.checked.ruleset)
        verdicts = []
        for each in scenarios:
            verdicts.append(self._verdict(each, coverage, cancel))
            if cancel is not None and cancel.is_set():
                raise RunError("Cancelled", "The scenarios were cancelled.")
        return ScenarioReport(self.checked.ruleset.name, tuple(verdicts), coverage.active())

    def _verdict(self, scenario: Scenario, coverage: Coverage, cancel: Cancel | None) -> Verdict:
        if not scenario.expectations:
            return Verdict(scenario, fault=EXPECTS_NOTHING)
        began = time.perf_counter()
        try:
            outcome = self.outcome(scenario, cancel)
        except RuleError as error:
            cause = "The rules have an error" if isinstance(error, CheckError) else "It cannot run"
            return Verdict(scenario, fault=f"{cause}: {error}", seconds=time.perf_counter() - began)
        coverage.add(outcome)
        findings = tuple(self.judge.finding(each, outcome) for each in scenario.expectations)
        return Verdict(scenario, findings, seconds=time.perf_counter() - began, warnings=outcome.result.warnings)


def failures(bench: ScenarioRunner) -> tuple[str, ...]:
    """What stands in the way of publishing. Test facts that expect nothing make no claim, and so break none."""
    report = bench.run(each for each in bench.checked.ruleset.scenarios if each.expectations)
    unmet = (each for each in report.verdicts if each.status != "passed")
    return tuple(f'Scenario "{each.scenario.name}": {" ".join(each.complaints)}' for each in unmet)
