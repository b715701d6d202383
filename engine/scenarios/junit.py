"""Results of scenarios as JUnit XML, which CI servers read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from lxml import etree

from engine.scenarios.running import ScenarioReport, Verdict

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "error": "error"}


def junit_xml(reports: Sequence[ScenarioReport]) -> bytes:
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


def _totals(verdicts: Sequence[Verdict]) -> dict[str, str]:
    counts = {f"{tag}s": str(sum(each.status == status for each in verdicts)) for status, tag in _TAGS.items()}
    return {"tests": str(len(verdicts)), **counts, "time": _time(verdicts)}


def _time(verdicts: Iterable[Verdict]) -> str:
    return f"{sum(each.seconds for each in verdicts):.3f}"


def _text(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)
