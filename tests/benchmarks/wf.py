"""The WF workloads, beside Microsoft's engine.

WF's figures were taken on another machine, with a yardstick. The same yardstick, timed here, carries them over.
"""

import gzip
import json
import tempfile
import time
import timeit
from copy import deepcopy
from pathlib import Path

import engine
from tests.engine.execution.recorded_runs import Idle, as_objects, assert_as_recorded
from tests.support import DATA, json_lines, recorded_as_text, rule

FOLDER = DATA / "workloads/wf"
PASSES = 15
LOADS = 3


def yardstick_us():
    timer = timeit.Timer("sum(i*i for i in range(1000))", timer=time.process_time)
    return min(timer.repeat(repeat=15, number=300)) / 300 * 1e6


def load_time(path):
    """Reading, checking and compiling: the least, with the modules already imported."""
    times = []
    for _ in range(LOADS):
        start = time.process_time()
        rules = engine.load(path, schema=FOLDER / "schema.json")
        times.append(time.process_time() - start)
    return rules, min(times)


def run_time(rules, fact_sets, **options):
    """The least of warm passes, each on fresh facts built beforehand."""
    times = []
    for _ in range(PASSES):
        fresh = deepcopy(fact_sets)
        start = time.process_time()
        for facts in fresh:
            rules.run(facts, **options)
        times.append(time.process_time() - start)
    return min(times) / len(fact_sets)


def rule_files(name, scratch):
    packed = FOLDER / f"{name}.rules.gz"
    xml, text = scratch / f"{name}.rules", scratch / f"{name}.ruleset"
    xml.write_bytes(gzip.decompress(packed.read_bytes()) if packed.exists() else (FOLDER / xml.name).read_bytes())
    text.write_text(recorded_as_text(json.loads((FOLDER / f"{name}.json").read_bytes())), encoding="utf-8")
    return xml, text


def measure(name):
    """Each measure with our seconds, and WF's where it was timed."""
    recorded = json.loads((FOLDER / "timings.json").read_bytes())
    scale, wf = yardstick_us() / recorded["yardstick"]["us"], recorded["workloads"][name]
    with tempfile.TemporaryDirectory() as scratch:
        xml, text = rule_files(name, Path(scratch))
        (rules, from_xml), (_, from_text) = load_time(xml), load_time(text)
        text.write_text(text.read_text(encoding="utf-8") + rule("true", "Idle()"), encoding="utf-8")
        hosted = engine.load(text, schema=FOLDER / "schema.json", host=[Idle])
    fact_sets = json_lines(FOLDER / f"{name}.facts.jsonl.gz")
    for facts, expect in zip(fact_sets, json_lines(FOLDER / f"{name}.expect.jsonl.gz"), strict=True):
        for each in (rules, hosted):
            assert_as_recorded(each, deepcopy(facts), {"expect": expect}, trace=False)
    wf_run, wf_load = wf["execute_us"] / 1e6 * scale, (wf["deserialize_ms"] + wf["validate_ms"]) / 1e3 * scale
    return [
        ("", run_time(rules, fact_sets), wf_run),
        ("objects", run_time(rules, [as_objects(each, rules.root) for each in fact_sets]), wf_run),
        ("host call", run_time(hosted, fact_sets), wf_run),
        ("traced", run_time(rules, fact_sets, trace=True), None),
        ("load .rules", from_xml, wf_load),
        ("load .ruleset", from_text, None),
    ]
