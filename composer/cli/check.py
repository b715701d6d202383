"""The `check` command."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import replace

from composer.cli.console import ExitStatus, printing_to_stderr
from composer.cli.options import RulesOptions
from composer.cli.sources import checked_rulesets, recipe_for
from engine.analysis.checks.findings import CheckReport, Finding
from engine.analysis.checks.running import find_faults
from engine.facts.json_codec import json_text
from engine.formats.policy_drift import policy_warnings
from engine.language.checking.rulesets import Checked


def check_rules(given: str, options: RulesOptions, as_json: bool) -> ExitStatus:
    with printing_to_stderr():
        rulesets = checked_rulesets(recipe_for(given, options, to_read=True))
        reports = [_with_diagnostics(each, find_faults(each)) for each in rulesets]
    findings = [finding for each in reports for finding in each.findings]
    if as_json:
        answer = {"findings": [each.as_json() for each in findings]}
        caveats = {
            "not_checked": [doubt.as_json() for each in reports for doubt in each.doubts],
            "assumed": [assumption.as_json() for each in reports for assumption in each.assumed],
        }
        print(json_text(answer | {name: each for name, each in caveats.items() if each}))
        for doubt in (doubt for each in reports for doubt in each.doubts):
            print(doubt, file=sys.stderr)
    else:
        paragraphs = ("\n".join(_lines(*each)) for each in zip(rulesets, reports, strict=True))
        print("\n\n".join(paragraphs) or "There are no rules.")
    return ExitStatus.FAILED if findings else ExitStatus.FINE


def _with_diagnostics(checked: Checked, report: CheckReport) -> CheckReport:
    """Adds the checker's diagnostics as findings. Needing a host is no fault of the rules."""
    faults = [each for each in checked.diagnostics if each.code != "host-needed"]
    faults += policy_warnings(checked) if checked.ruleset.target == "brl" else []
    found = (Finding(each.code, str(each), rules=(each.place.rule,) if each.place.rule else ()) for each in faults)
    return replace(report, findings=(*found, *report.findings))


def _lines(checked: Checked, report: CheckReport) -> Iterator[str]:
    yield f"{checked.ruleset.name}: {report.headline}"
    for each in report.findings:
        where = f"“{each.rules[0]}”: " if each.items and each.rules and f"“{each.rules[0]}”" not in each.message else ""
        yield f"  {each.code}: {where}{each.message}"
        if each.example is not None:
            yield f"      Example: {json_text(each.example)}"
    if checked.errors and report.doubts:
        yield "  Most checks wait until the errors are mended."
    else:
        yield from (f"  {each}" for each in (*report.doubts, *report.assumed))
