"""Holds `compare` and `check` against runs of random rulesets on many facts, strange ones among them."""

import random
from collections import Counter
from copy import deepcopy
from decimal import Decimal

import pytest

import engine
from engine.analysis.behaviour import compare_behaviour
from engine.analysis.checks.running import find_faults
from engine.execution.loading import rules_for
from tests.engine.analysis.random_rules import WideMaker
from tests.support import checked

USUAL = {
    "A": (-3, 0, 1, 2, 7, 70_000),
    "B": (-1, 0, 1, 2, 70_000),
    "N": (None, 0, 2),
    "D": tuple(map(Decimal, ("0", "0.5", "1", "2", "2.5"))),
    "F": (0.0, 0.1, 1.0, 2.5),
    "Level": ("Basic", "Gold"),
    "On": (False, True),
    "Text": ("a", "b", "other"),
    "When": ("2026-01-01T00:00:00", "2026-01-01T23:30:00Z"),
    "List": ([], [1], [0, 2, 5]),
    "Result": (0, 1, 5),
}
# Each with the words of the assumption that leaves it out.
STRANGE = [
    ("A", 2**31 - 1, "a million"),
    ("B", -(2**31), "a million"),
    ("D", Decimal("0." + "3" * 28), "28 digits"),
    ("D", Decimal(7 * 10**28), "28 digits"),
    ("F", "NaN", "NaN"),
    ("Level", 5, "named values"),
    *((name, ..., "the facts give") for name in USUAL),
]
CODES = {
    "DivideByZero": "division-by-zero",
    "Overflow": "int-wrap",
    "MultipleHits": "table-overlap",
    "Loop": "loop",
    "InvalidOperation": "empty-list",
    "RuleEvaluation": "null",
    "NullReference": "null",
}


def sound_mutants(chance):
    while True:
        choices = [chance.randrange(5040) for _ in range(600)]
        old = (maker := WideMaker(choices)).ruleset()
        while (new := WideMaker(choices).ruleset()) == old:
            choices[chance.randrange(maker.used)] += 1
        versions = checked(*old), checked(*new)
        if not versions[0].errors + versions[1].errors:
            return versions


def some_facts(chance, count):
    """Each with the assumption that it breaks, if any."""
    for _ in range(count):
        facts = {name: chance.choice(values) for name, values in USUAL.items()}
        name, value, words = chance.choice(STRANGE) if chance.random() < 0.4 else ("", None, None)
        if name:
            facts[name] = value
        yield {name: each for name, each in facts.items() if each is not ...}, words


def ending(loaded, facts):
    try:
        result = loaded.run(loaded.conformed(deepcopy(facts)))
    except engine.RuleError as error:
        return error.with_traceback(None)
    after = loaded.plain(result.facts).items()
    return {
        name: Decimal(str(each)) if type(each) is float else each for name, each in after if each is not None
    }, result.halted


@pytest.mark.slow
def test_versions_that_are_called_the_same_agree_on_all_facts_that_were_not_assumed_away(seeds=range(40)):
    verdicts = Counter()
    for seed in seeds:
        old, new = sound_mutants(chance := random.Random(seed))
        found, loaded = compare_behaviour([old], [new]), (rules_for(old), rules_for(new))
        differs = False
        for facts, words in some_facts(chance, 150):
            first, second = (getattr(end := ending(each, facts), "kind", end) for each in loaded)
            differs |= first != second
            is_excused = words is not None and any(words in each for each in found.assumed)
            assert first == second or found.verdict != "same" or is_excused, (seed, facts)
        verdicts[found.verdict + " if" * bool(found.assumed), differs] += 1
    assert verdicts["same", False] >= 3
    assert verdicts["different", True] > 2 * verdicts["undecided", True]


@pytest.mark.slow
def test_a_failure_that_some_facts_provoke_is_found_or_said_not_to_be_ruled_out(seeds=range(30)):
    answers = Counter()
    for seed in seeds:
        ruleset, _ = sound_mutants(chance := random.Random(seed))
        report, loaded = find_faults(ruleset), rules_for(ruleset)
        ends = (ending(loaded, facts) for facts, words in some_facts(chance, 150) if words in (None, "a million"))
        for kind, rule in {(each.kind, each.rule) for each in ends if getattr(each, "kind", "") in CODES}:
            lists = {"found": report.findings, "not checked": report.doubts, "assumed": report.assumed}
            said = (
                name
                for name, items in lists.items()
                for e in items
                if e.code == CODES[kind] and (kind == "Loop" or rule in e.rules)
            )
            answers[answer := next(said, None)] += 1
            assert answer, (seed, kind, rule)
    assert answers["found"] > answers["not checked"]
