"""Recorded cases, and short ways to build rules in tests."""

import gzip
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from textwrap import dedent

import engine
from engine.facts.json_schema import read_schema
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from engine.language.functions.catalogue import EXCEL_FUNCTIONS

PROJECT = Path(__file__).parents[1]
DATA = PROJECT / "tests" / "data"
STORED = PROJECT / "tests" / "stored"
CORPUS = PROJECT.parent / "shared" / "corpus"
MODES = {"Full": "chaining", "UpdateOnly": "explicit", "None": "sequential"}


def json_lines(path):
    """Fractions are read as decimals, with their scale."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line, parse_float=Decimal) for line in lines]


@cache
def conformance_cases():
    return json_lines(DATA / "conformance/wf/cases.jsonl.gz")


@cache
def conformance_schema():
    return read_schema(DATA / "conformance/wf/schema.json")


def recorded_as_text(case):
    """A recorded case or workload as a .ruleset file."""
    lines = ['format 2\n\nruleset "Recorded"', "    arithmetic wf", f"    mode {MODES[case['chaining']]}"]
    for rule in case["rules"]:
        lines += [f"\nrule {json.dumps(rule['name'])}", f"    priority {rule['priority']}"]
        lines += ["    once"] * (rule["reevaluation"] == "Never") + ["    inactive"] * (not rule["active"])
        lines.append(f"    if {rule['condition']}")
        lines += [f"    {part} " + "\n         ".join(rule[part]) for part in ("then", "else") if rule[part]]
    return "\n".join(lines) + "\n"


def document(body, header=""):
    has_functions = "target" not in header and EXCEL_FUNCTIONS.keys() & re.findall(r"(\w+)\(", body)
    text = f'format {2 if has_functions else 1}\n\nruleset "Test"\n    {header}\n\n{dedent(body).strip()}\n'
    return read_bytes(text.encode(), "test.ruleset")


def load(body, header="", **options):
    return engine.load(document(body, header), **options)


def checked(body, header="", schema=None):
    return check(document(body, header).rulesets[0], schema, "test.ruleset")


def rule(condition, *actions, name="R"):
    then = "\n    then " + "\n         ".join(actions) if actions else ""
    return f'rule "{name}"\n    if {condition}{then}\n'


def filed(content, folder_of):
    """The document with each rule in the folder that its name gives."""
    rulesets = (
        replace(e, rules=tuple(replace(r, folder=folder_of(r.name)) for r in e.rules)) for e in content.rulesets
    )
    return replace(content, rulesets=tuple(rulesets))


def infer(body, header="", **options):
    return load(body, f"mode inference\n    {header}", **options)


def fired(rules, facts):
    return [name for name, _ in rules.run(facts, trace=True).evaluations]


def python(code, **environment):
    hidden = ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")
    environment |= {name: value for name, value in os.environ.items() if name not in hidden}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False)


def work_of(function, *arguments):
    """The lines of Python that a call runs, which unlike its time is the same on every machine."""
    count, before = 0, sys.gettrace()

    def counting(frame, event, argument):
        nonlocal count
        count += 1
        return counting

    sys.settrace(counting)
    try:
        function(*arguments)
    finally:
        sys.settrace(before)
    return count
