"""Times the WF workloads beside Microsoft's engine: `python -m tests.benchmarks.wf`.

WF's figures were taken on another machine, with a yardstick. The same yardstick, timed here, carries them over.
"""

import gzip
import json
import statistics
import tempfile
import time
import timeit
from copy import deepcopy
from pathlib import Path

import engine
from tests.execution.test_conformance import Idle, as_objects, assert_as_recorded
from tests.support import DATA, json_lines, recorded_as_text, rule

FOLDER = DATA / "workloads/wf"
PASSES = 15
LOADS = 3


def yardstick_us():
    timer = timeit.Timer("sum(i*i for i in range(1000))", timer=time.process_time)
    return min(timer.repeat(repeat=7, number=2000)) / 2000 * 1e6


def load_ms(path):
    """Reading, checking and compiling: the median, with the modules already imported."""
    times = []
    for _ in range(LOADS + 1):
        start = time.process_time()
        rules = engine.load(path, schema=FOLDER / "schema.json")
        times.append(time.process_time() - start)
    return rules, statistics.median(times[1:]) * 1e3


def run_us(rules, fact_sets, **options):
    """The median of warm passes, each on fresh facts built beforehand."""
    times = []
    for _ in range(PASSES + 1):
        fresh = deepcopy(fact_sets)
        start = time.process_time()
        for facts in fresh:
            rules.run(facts, **options)
        times.append(time.process_time() - start)
    return statistics.median(times[1:]) / len(fact_sets) * 1e6


def rule_files(name, scratch):
    packed = FOLDER / f"{name}.rules.gz"
    xml, text = scratch / f"{name}.rules", scratch / f"{name}.ruleset"
    xml.write_bytes(gzip.decompress(packed.read_bytes()) if packed.exists() else (FOLDER / xml.name).read_bytes())
    text.write_text(recorded_as_text(json.loads((FOLDER / f"{name}.json").read_bytes())), encoding="utf-8")
    return xml, text


def main():
    recorded = json.loads((FOLDER / "timings.json").read_bytes())
    here = yardstick_us()
    scale = here / recorded["yardstick"]["us"]
    print(f"Yardstick: {here:.1f} µs here, {recorded['yardstick']['us']} µs where WF was timed\n")
    print("| Workload | Measure | Ours | WF | Times as fast |\n|---|---|---|---|---|")
    for name, wf in recorded["workloads"].items():
        with tempfile.TemporaryDirectory() as scratch:
            xml, text = rule_files(name, Path(scratch))
            (rules, from_xml), (_, from_text) = load_ms(xml), load_ms(text)
            text.write_text(text.read_text(encoding="utf-8") + rule("true", "Idle()"), encoding="utf-8")
            hosted = engine.load(text, schema=FOLDER / "schema.json", host=[Idle])
        fact_sets = json_lines(FOLDER / f"{name}.facts.jsonl.gz")
        for facts, expect in zip(fact_sets, json_lines(FOLDER / f"{name}.expect.jsonl.gz"), strict=True):
            assert_as_recorded(rules, deepcopy(facts), {"expect": expect}, trace=False)
        wf_run, wf_load = wf["execute_us"] * scale, (wf["deserialize_ms"] + wf["validate_ms"]) * scale
        rows = [
            ("run, dicts", run_us(rules, fact_sets), wf_run, "µs"),
            ("run, objects", run_us(rules, [as_objects(each, rules.root) for each in fact_sets]), wf_run, "µs"),
            ("run, with a call to a host", run_us(hosted, fact_sets), None, "µs"),
            ("run, traced", run_us(rules, fact_sets, trace=True), None, "µs"),
            ("load `.rules`", from_xml, wf_load, "ms"),
            ("load `.ruleset`", from_text, None, "ms"),
        ]
        for measure, ours, theirs, unit in rows:
            beside = "| |" if theirs is None else f"| {theirs:,.0f} {unit} | {theirs / ours:.1f}"
            print(f"| `{name}` | {measure} | {ours:,.1f} {unit} {beside} |")


if __name__ == "__main__":
    main()
