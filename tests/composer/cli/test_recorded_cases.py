"""A sample of the runs recorded from WF, through the command line. The engine's own tests cover all of them."""

import gzip
import json
from pathlib import Path

import pytest

from engine.facts.json_codec import json_text, parse_facts
from tests.support import DATA

CONFORMANCE = DATA / "conformance/wf"
with gzip.open(CONFORMANCE / "cases.jsonl.gz", "rt", encoding="utf-8") as lines:
    SAMPLE = [parse_facts(line) for line in list(lines)[::12]]


@pytest.mark.parametrize("case", SAMPLE, ids=lambda case: case["id"])
def test_run_prints_what_wf_gave(command, case):
    Path("case.rules").write_text(case["rules_xml"], encoding="utf-8")
    facts = "".join(json_text(run["facts"]) + "\n" for run in case["runs"])
    ending = command(
        "run", "case.rules", "-", "--schema", CONFORMANCE / "schema.json", "--json", "--trace", stdin=facts
    )

    assert ending.out, ending.err
    expected = [json.loads(json_text(run["expect"]), parse_float=str) for run in case["runs"]]
    for line, expect in zip(ending.lines, expected, strict=True):
        if "error" in expect:
            assert line["error"]["kind"] == expect["error"]
        else:
            assert line == {key: expect[key] for key in ("facts", "halted", "evaluations")}
    assert ending.status == any("error" in each for each in expected)
