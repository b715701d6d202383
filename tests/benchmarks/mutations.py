"""Times mutation testing: `python -m tests.benchmarks.mutations [SIZE...]`, where a size is small, job or large."""

import json
import sys
import time
from dataclasses import replace
from random import Random

from engine.analysis.mutations.running import try_mutations
from engine.model.documents import Scenario
from engine.scenarios.running import ScenarioRunner
from tests.support import checked

# Rules, vehicle groups, and scenarios. Each group has ten rows of base rates.
SIZES = {"small": (3, 1, 10), "job": (18, 25, 300), "large": (93, 300, 1000)}
AREAS = "ABCDEFGHIJ"
COVERS = {"Comprehensive": "1.00", "Third party, fire and theft": "0.85", "Third party": "0.70"}
FACTS = """
fact this
    Age: int
    District: int
    Group: int
    Claims: int
    Cover: string
    Value: decimal
    Miles: int
    Area: string = ""
    BaseRate: decimal = 0
    AgeFactor: decimal = 1
    Loading: decimal = 0
    CoverFactor: decimal = 1
    Extras: decimal = 0
    Declined: bool = false
    Premium: decimal = 0

term [the driver is young] = Age < 25

rule "Too young for a car in one of the highest groups"
    priority 80
    if Age < 18 or ([the driver is young] and Group > 20)
    then Declined = true

rule "Premium"
    if not Declined
    then Premium = Math.Round(BaseRate * AgeFactor * (1 + Loading) * CoverFactor + Extras, 2)
    else Premium = 0
"""


def table(name, priority, *rows):
    return f'\ntable "{name}"\n    priority {priority}\n' + "".join(f"    | {each} |\n" for each in rows)


def rating(rules, groups):
    """The text of a motor tariff, less its header."""
    rates = (f'{g} | "{a}" | {300 + 37 * g + 11 * at}' for g in range(1, groups + 1) for at, a in enumerate(AREAS))
    areas = (f'[{10 * at}..{10 * at + 9}] | "{area}"' for at, area in enumerate(AREAS))
    ages = (f"[{age}..{age + 4}) | {2.4 - age / 50:.2f}" for age in range(17, 89, 4))
    text = FACTS + table("Rating area", 70, "if District | then Area", *areas)
    text += table("Base rates from April 2026", 60, "if Group | if Area | then BaseRate", *rates)
    text += table("Age factors", 60, "if Age | then AgeFactor", *ages)
    text += table("Claims loading", 60, "if Claims | then Loading", "0 | 0", "1 | 0.20", "2 | 0.45", ">= 3 | 0.80")
    text += table("Cover", 60, "if Cover | then CoverFactor", *(f'"{name}" | {e}' for name, e in COVERS.items()))
    for at in range(rules):
        test = f"Value > {20000 + 2500 * (at % 20)} and Miles >= {4000 + 500 * (at % 31)}"
        text += f'\nrule "Surcharge {at + 1} for a valuable car"\n    priority 50\n    if {test}\n'
        text += f"    then Extras = Extras + {5 + at}\n"
    return text


def quotes(rules, groups, count):
    """Scenarios on seeded facts, each of which expects its premium."""
    random, runner = Random(1), ScenarioRunner(rules)
    for number in range(count):
        facts = {"Age": random.randint(17, 85), "District": random.randint(0, 99), "Group": random.randint(1, groups)}
        facts |= {"Claims": random.randint(0, 3), "Cover": random.choice([*COVERS])}
        facts |= {"Value": random.randint(20, 800) * 100, "Miles": random.randint(10, 200) * 100}
        scenario = Scenario(f"Q{1001 + number}", json.dumps(facts))
        yield replace(scenario, expectations=(f"Premium == {runner.outcome(scenario).result.facts['Premium']}",))


def measure(name):
    count, groups, scenarios = SIZES[name]
    rules, stages = checked(rating(count, groups), "mode sequential"), {}
    given, start = [*quotes(rules, groups, scenarios)], time.process_time()
    report = try_mutations(
        rules, scenarios=given, progress=lambda doing, *_: stages.setdefault(doing, time.process_time())
    )
    end, proposed = time.process_time(), sum(each.scenario is not None for each in report.unnoticed)
    print(f"{name}: {end - start:.1f} s. {report.summary}, and {proposed:,} have a proposal.", *report.notes)
    for (doing, began), ended in zip(stages.items(), [*[*stages.values()][1:], end], strict=True):
        print(f"  {doing}: {ended - began:.1f} s")


if __name__ == "__main__":
    for size in sys.argv[1:] or SIZES:
        measure(size)
