import random
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product

import pytest

import engine
from engine.analysis.behaviour import compare_behaviour
from engine.execution.loading import rules_for
from engine.language.checking.rulesets import check
from engine.model.documents import Rule
from tests.engine.analysis.planted_faults import ORDER, case, rules, table
from tests.engine.analysis.random_rules import Maker
from tests.support import checked

EVERY_INPUT = [
    dict(zip(("A", "B", "N", "Level", "On"), each, strict=True))
    for each in product((-3, -1, 0, 1, 2, 3), (-1, 0, 1, 2), (None, 0, 2), ("Basic", "Gold"), (False, True))
]


def outcome(loaded, facts):
    try:
        result = loaded.run(loaded.conformed(deepcopy(facts)))
    except engine.RuleError as error:
        return error.kind
    return loaded.plain(result.facts), result.halted


def behaviour(old, new):
    """Holds a difference to its example."""
    versions = checked(*old), checked(*new)
    assert not versions[0].errors + versions[1].errors
    found = compare_behaviour(versions[:1], versions[1:])
    if found.verdict == "different" and "condition" not in found.words:
        assert outcome(rules_for(versions[0]), found.example) != outcome(rules_for(versions[1]), found.example)
    return found


def mutants(seed):
    chance = random.Random(seed)
    choices = [chance.randrange(840) for _ in range(200)]
    old = (maker := Maker(choices)).ruleset()
    while (new := Maker(choices).ruleset()) == old:
        choices[chance.randrange(maker.used)] += 1
    return old, new


@pytest.mark.slow
def test_a_difference_that_brute_force_finds_is_never_called_the_same(seeds=range(40)):
    verdicts = Counter()
    for seed in seeds:
        old, new = mutants(seed)
        first, second = (rules_for(checked(*each)) for each in (old, new))
        differs = any(outcome(first, each) != outcome(second, each) for each in EVERY_INPUT)
        verdict = behaviour(old, new).verdict
        assert not (differs and verdict == "same"), seed
        verdicts[differs, verdict] += 1
    assert verdicts[True, "different"] > 10 * verdicts[True, "undecided"]
    assert verdicts[False, "same"] >= 3


def one(condition, actions="Total = 1", mode="chaining"):
    return case(rules(f"A | - | {condition} | {actions}"), mode)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (one("Quantity > 9"), one("Quantity >= 10"), "same"),
        (one("Price > 9"), one("Price >= 10"), "different"),
        (one("Region.Length > 30"), one("Region.Length >= 30"), "different"),
        (one('Region == "EU"'), one('Region.ToUpper() == "EU"'), "different"),
        (one('Region.StartsWith("DE")'), one('Region.Contains("DE")'), "different"),
        (one('Tags.Contains("a")'), one('Tags.Contains("b")'), "different"),
        (one('count(t in Tags where t == "a") > 2'), one('count(t in Tags where t == "a") > 3'), "different"),
        (
            one("Price == Limit", "Region = Price.ToString()"),
            one("Price == Limit", "Region = Limit.ToString()"),
            "undecided",
        ),
        (one("not (Price > 9 or Review)"), one("Price <= 9 and not Review"), "same"),
        (one("Quantity + 1 > Quantity"), one("true"), "different"),
        (one("true", "Total = Price * Limit"), one("true", "Total = Limit * Price"), "same"),
        (one("true", "Total = Price / 4"), one("true", "Total = Price * 0.25"), "same"),
        (one("true", "Total = Price / 3 * 3"), one("true", "Total = Price"), "different"),
        (
            one("true", "Total = Math.Round(Price, 2)"),
            one("true", "Total = Math.Round(Price, 2, MidpointRounding.AwayFromZero)"),
            "different",
        ),
        (one('Region.StartsWith("E") and Price > 1'), one('Price > 1 and Region.StartsWith("E")'), "undecided"),
        (one('Region.StartsWith("E")'), one('Region.StartsWith("EU")'), "different"),
        (one("Placed.Month >= 11"), one("Placed.Month > 11"), "different"),
        (one("Placed > new DateTime(2024, 1, 1)"), one("Placed >= new DateTime(2024, 1, 1)"), "different"),
        (one('any(t in Tags where t == "x")'), one('any(t in Tags where t == "y")'), "different"),
        (
            one('any(t in Tags where t == "x") and Boxes > 1'),
            one('any(t in Tags where t == "x") and Boxes >= 2'),
            "same",
        ),
        (one('count(t in Tags where t == "x") > 40'), one('count(t in Tags where t == "x") > 41'), "undecided"),
        (one("true", "Placed = DateTime.Now"), one("1 == 1", "Placed = DateTime.Now"), "same"),
        (
            one("Quantity < 100", "Quantity = Quantity + 1"),
            one("Quantity <= 99", "Quantity = 1 + Quantity"),
            "undecided",
        ),
        (one("Price > 1"), (one("Price > 1")[0].replace("Count: int = 0", "Count: int = 1"), ""), "different"),
        (
            one("Quantity / 2 > 1"),
            (one("Quantity / 2 > 1")[0].replace("Quantity: int", "Quantity: decimal"), ""),
            "different",
        ),
        (
            one("Price > 5", "Total = 1 | Total = 2"),
            case(table("first", "if Price | then Total", "<= 5 | 2", "- | 1")),
            "same",
        ),
        (
            one("Loan.Amount > 5", "Loan.Rate = 1", "inference"),
            one("Loan.Amount >= 5", "Loan.Rate = 1", "inference"),
            "different",
        ),
        (
            one("Loan.Months > 5", "Loan.Rate = 1", "inference"),
            one("Loan.Months >= 6", "Loan.Rate = 1", "inference"),
            "undecided",
        ),
        ((ORDER + 'condition "C" = Price > 5', ""), (ORDER + 'condition "C" = Price >= 5', ""), "different"),
    ],
)
def test_the_verdict(old, new, verdict):
    assert behaviour(old, new).verdict == verdict


def test_a_difference_is_put_in_words():
    found = behaviour(one("Price > 100"), one("Price >= 100"))
    assert (found.example, found.words) == ({"Price": 100}, "Results differ: Total is 1 instead of 0.")


def declaring(members, condition, actions, header=""):
    lines = "".join(f"    {each}\n" for each in members.split(", "))
    return f"fact this\n{lines}" + rules(f"A | - | {condition} | {actions}"), header


def with_header(text, line):
    return text, (text[0], line)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (*with_header(one("true", "Count = Quantity * 2"), "arithmetic wf"), "the run no longer fails (Overflow)"),
        (*with_header(one("true", "Total = 100 * (1 + 3/100)"), "arithmetic wf"), "Total is 100 instead of 103"),
        (*with_header(one("Placed.Day == 1"), 'timezone "Asia/Tokyo"'), "Placed is"),
        (*with_header(one("true", "Count = DateTime.Now.Hour"), 'timezone "Asia/Tokyo"'), "Count is"),
        (*with_header(one("Count < 3", "Count = Count + 1"), "limit 2"), "the run fails (Loop)"),
        (one("true", "Limit = 5"), one("Limit != 5", "Limit = 5"), "the run fails (MissingValue)"),
        (
            *(declaring("X: double, Y: int = 0", each, "Y = 1") for each in ("X > 1", "not (X <= 1)")),
            "Y is 1 instead of 0",
        ),
    ],
)
def test_a_difference_in_a_setting_or_on_strange_facts_is_found(old, new, words):
    assert words in behaviour(old, new).words


@pytest.mark.parametrize(
    ("old", "new", "assumed"),
    [
        (one("Quantity > 9", "Total = Price * Limit + 1"), one("Quantity >= 10", "Total = 1 + Limit * Price"), ()),
        (*with_header(one("Quantity > 9"), "arithmetic wf"), ()),
        (*with_header(declaring("X: int", "X > 9", "X = 9"), 'timezone "Asia/Tokyo"'), ()),
        (
            *((one("true", f"Count = {each}")[0], "arithmetic wf") for each in ("Boxes * 3", "Boxes + Boxes + Boxes")),
            (),
        ),
        (one("Price > 1 and Count > 1"), one("Count > 1 and Price > 1"), ("the facts give Price",)),
        (
            one("true", "Total = Price / 4"),
            one("true", "Total = Price * 0.25"),
            ("no calculation needs more than 28 digits",),
        ),
        (
            *(declaring("X: double, Y: int = 0", each, "Y = 1") for each in ("X > 1", "1 < X")),
            ("no number is NaN or infinite",),
        ),
    ],
)
def test_only_what_a_proof_needs_is_assumed(old, new, assumed):
    found = behaviour(old, new)
    assert (found.verdict, found.assumed) == ("same", assumed)
    assert ("for any facts" in found.words) == (not assumed)


def test_an_enum_value_without_a_name_is_not_passed_over():
    found = behaviour(one("Level == Tier.Basic"), one("Level != Tier.Silver and Level != Tier.Gold"))
    assert found.verdict == "different" or found.assumed == ("each Tier is one of its named values",)


def test_a_ruleset_that_is_run_and_not_given_is_assumed_to_be_the_same():
    text = one("Loan.Amount > 5", 'Run("Rates", Loan)', "inference")
    assert behaviour(text, text).assumed == ("both run the same “Rates”",)


@pytest.mark.parametrize(
    ("change", "verdict"), [('from "Area"', "undecided"), ("?", "different"), ('= "US"', "different")]
)
def test_another_way_of_taking_facts_is_not_the_same(change, verdict):
    old = one('Region == "EU"')
    assert behaviour(old, (old[0].replace("Region: string", f"Region: string {change}"), "")).verdict == verdict


def test_a_cell_that_a_row_above_keeps_from_failing_is_followed():
    rows = "if Quantity | if Boxes | then Total", "0 | {} | -", "< 9 / Count | 1 | 0"
    old, new = (case(table("all", *rows).format(each), "sequential") for each in ("2", "-"))
    assert "DivideByZero" in behaviour(old, new).words


def test_a_field_that_the_model_gains_counts_as_bearing_on_runs():
    @dataclass(frozen=True)
    class LocalRule(Rule):
        country: str = ""

    old = checked(*one("Price > 5"))
    (rule,) = old.ruleset.rules
    new = check(replace(old.ruleset, rules=(LocalRule(rule.name, rule.condition, rule.then, country="NO"),)))
    assert compare_behaviour([old], [new]).words.endswith("the search cannot follow a change of country.")
