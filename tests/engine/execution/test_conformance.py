"""Every run recorded from Microsoft's engine, by every way in and every kind of generated code."""

import gzip
from collections import OrderedDict
from copy import deepcopy
from dataclasses import replace

import pytest

import engine
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.model.documents import Document, Rule
from tests.engine.execution.recorded_runs import Idle, as_objects, assert_as_recorded
from tests.support import DATA, conformance_cases, conformance_schema, json_lines, load, recorded_as_text, rule

CASES = pytest.mark.parametrize("case", conformance_cases(), ids=lambda case: case["id"])
ACCEPTED_BEYOND_WF = {"rejected/18", "rejected/45", "rejected/46", "rejected/68"}


@CASES
def test_runs_from_xml_and_from_text(case):
    for name, source in (("case.rules", case["rules_xml"]), ("case.ruleset", recorded_as_text(case))):
        rules = engine.load(read_bytes(source.encode(), name), schema=conformance_schema())
        for run in case["runs"]:
            for trace in (False, True):
                assert_as_recorded(rules, deepcopy(run["facts"]), run, trace)


@pytest.mark.slow
@CASES
def test_runs_on_objects_and_other_mappings(case):
    rules = engine.load(read_bytes(case["rules_xml"].encode(), "case.rules"), schema=conformance_schema())
    for run in case["runs"]:
        assert_as_recorded(rules, as_objects(deepcopy(run["facts"]), rules.root), run, trace=False)
        assert_as_recorded(rules, OrderedDict(deepcopy(run["facts"])), run, trace=False)


@CASES
def test_runs_beside_host_code(case):
    """One call to a host, even one that never runs, changes how every member is read."""
    ruleset = read_bytes(case["rules_xml"].encode(), "case.rules").rulesets[0]
    idle = Rule("Idle", parse_condition("false"), parse_actions("Idle()"))
    document = Document((replace(ruleset, rules=(*ruleset.rules, idle)),))
    rules = engine.load(document, schema=conformance_schema(), host=[Idle])
    for run in (each for each in case["runs"] if each["expect"].get("error") != "Loop"):
        assert_as_recorded(rules, deepcopy(run["facts"]), run, trace=False)
        assert_as_recorded(rules, as_objects(deepcopy(run["facts"]), rules.root), run, trace=False)


@pytest.mark.slow
def test_reads_and_writes_are_those_that_wf_finds():
    compared = 0
    for case in conformance_cases():
        ruleset = read_bytes(case["rules_xml"].encode(), "case.rules").rulesets[0]
        recorded = {each["name"]: each for each in case.get("analysis", ())}
        for each in check(ruleset, conformance_schema()).agenda if recorded and ruleset.mode == "chaining" else ():
            expected = recorded[each.rule.name]
            found = [set(each.reads), set(each.then.writes), set(each.otherwise.writes)]
            assert found == [set(expected[key]) for key in ("reads", "then_writes", "else_writes")], case["id"]
            compared += 1
    assert compared > 1000


@pytest.mark.parametrize("case", json_lines(DATA / "conformance/wf/rejected.jsonl"), ids=lambda case: case["id"])
def test_what_wf_rejects_is_refused_with_its_place(case):
    text = rule(case["condition"]) if "condition" in case else rule("true", case["action"])
    if case["id"] in ACCEPTED_BEYOND_WF:
        assert not load(text, schema=conformance_schema()).checked.diagnostics
        return
    with pytest.raises(engine.CheckError) as refusal:
        load(text, schema=conformance_schema())
    place = refusal.value.place
    assert (place.file, place.rule, place.part) == ("test.ruleset", "R", "if" if "condition" in case else "then")
    assert place.line is not None


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pricing-20.rules", "underwriting-200.rules.gz", "tariff-2000.rules.gz"])
def test_workloads_give_wfs_results(name):
    folder, stem = DATA / "workloads/wf", name.partition(".")[0]
    source = (folder / name).read_bytes()
    document = read_bytes(gzip.decompress(source) if name.endswith(".gz") else source, f"{stem}.rules")
    rules = engine.load(document, schema=folder / "schema.json")
    runs = zip(
        json_lines(folder / f"{stem}.facts.jsonl.gz"), json_lines(folder / f"{stem}.expect.jsonl.gz"), strict=True
    )
    for facts, expect in runs:
        for trace in (False, True):
            assert_as_recorded(rules, deepcopy(facts), {"expect": expect}, trace)
