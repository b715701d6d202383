"""Mutation testing, held against plainly running every scenario on every changed ruleset."""

import json
from concurrent.futures import CancelledError
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from itertools import product
from random import Random

import pytest

import engine
from composer.cli.options import RulesOptions
from composer.cli.sources import recipe_for
from engine.analysis.mutations import running
from engine.analysis.mutations.changes import mutations_of
from engine.analysis.mutations.reports import with_proposals
from engine.analysis.solver.examples import ExampleRunner
from engine.background import between_items
from engine.language.checking.rulesets import check
from engine.model.documents import Scenario
from engine.scenarios.generating import expectations_from_run
from engine.scenarios.running import ScenarioRunner
from tests.engine.analysis.planted_faults import SAMPLES, case, rules, table
from tests.engine.analysis.random_rules import Maker
from tests.support import checked, load

INPUTS = [
    dict(zip(("A", "B", "N", "Level", "On"), each, strict=True))
    for each in product((-1, 0, 1, 2, 3), (0, 1, 2), (None, 0, 1, 2), ("Basic", "Gold"), (False, True))
]
SHOP = """
fact this
    Age: int
    Price: decimal
    Region: string = "EU"
    Fee: decimal = 0
    Adult: bool = false
"""
ADULT = SHOP + rules("Adult | - | Age >= 18 | Adult = true")
BANDS = table("first", "if Age | then Fee", "[0..18) | 5", "[18..65) | 12.50", "- | 8")


def scenario(name, facts, *expectations):
    return Scenario(name, json.dumps(facts), expectations)


def tried(body, *scenarios, header="", **options):
    return engine.try_mutations(checked(body, header), scenarios=scenarios, **options)


def advice(report):
    return {each.mutation.words: each.advice for each in report.unnoticed}


def passes(rules, scenarios):
    return [each.status == "passed" for each in ScenarioRunner(rules).run(scenarios).verdicts]


def assert_as_plain_runs(rules, scenarios, inputs=()):
    report = engine.try_mutations(rules, scenarios=scenarios)
    tests = [each for each in scenarios if each.expectations]
    passing = [each for each, passed in zip(tests, passes(rules, tests), strict=True) if passed]
    changed = {str(each): check(each.applied(rules.ruleset)) for each in mutations_of(rules, 10**6)[0]}
    sound = {words: each for words, each in changed.items() if not each.errors}
    others = [*report.harmless, *(each.mutation for each in report.unnoticed)]
    assert {*map(str, (*report.noticed, *others))} == sound.keys()
    for mutation in (*report.noticed, *others):
        is_noticed = not all(passes(check(mutation.applied(rules.ruleset)), passing))
        assert is_noticed == (mutation in report.noticed), mutation
    for each in (each for each in report.unnoticed if each.scenario):
        mutant = check(each.mutation.applied(rules.ruleset))
        assert (passes(rules, [each.scenario]), passes(mutant, [each.scenario])) == ([True], [False]), each
    before = [*map(ExampleRunner(rules), inputs if report.harmless else ())]
    for mutation in report.harmless:
        after = map(ExampleRunner(check(mutation.applied(rules.ruleset))), inputs)
        assert not any(old.differs_from(new) for old, new in zip(before, after, strict=True)), mutation
    return report


def accepted(rules, random, inputs):
    """Scenarios that each expect a part of their outcome, or that a rule fired."""
    runner = ScenarioRunner(rules)
    for number, facts in enumerate(inputs):
        with suppress(engine.RuleError):
            one = scenario(f"S{number}", facts)
            fired = [f'fired "{name}"' for name, result in runner.outcome(one).result.evaluations if result]
            yield replace(one, expectations=(random.choice([*expectations_from_run(runner, one), *fired]),))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_rules_on_one_fact(seed, monkeypatch):
    monkeypatch.setattr(running, "_SEARCH_WORK", 80)
    monkeypatch.setattr(running, "_PROOF_WORK", 40)
    random = Random(seed)
    while True:
        body, _ = Maker([random.randrange(1000) for _ in range(300)]).ruleset()
        mode = ("chaining", "explicit", "sequential")[seed % 3]
        rules = checked(body, f"mode {mode}" + "\n    limit 600" * (seed == 3))
        scenarios = [] if rules.errors or not rules.tables else [*accepted(rules, random, random.sample(INPUTS, 6))]
        if len(scenarios) == 6:
            break
    assert assert_as_plain_runs(rules, scenarios, INPUTS[::3]).noticed


@pytest.mark.slow
@pytest.mark.parametrize(("hit", "mode"), [("first", "inference"), ("all", "inference"), ("unique", "chaining")])
def test_tables_with_many_facts_and_under_each_policy(hit, mode):
    own = "Loan." * (mode == "inference")
    body = (
        f"fact {own[:-1] or 'this'}\n    Amount: decimal\n    Kind: string\n    Rate: decimal = 0\n    Fee: int = 0\n"
    )
    rows = '< 100 | "A", "B" | 1', '[100..500] | not("B") | 2.5', f"> 500 | - | {own}Amount / 100"
    body += table(hit, f"if {own}Amount | if {own}Kind | then {own}Rate", *rows)
    body += rules(f"Fee | priority -1 | {own}Amount > 300 | {own}Fee = 7")
    random, loans = Random(hit), [{"Amount": a, "Kind": k} for a, k in product((50, 99, 100, 500, 501, 900), "ABC")]
    inputs = [{"Loan": random.sample(loans, 2)} if own else random.choice(loans) for _ in range(4)]
    ruleset = checked(body, f"mode {mode}")
    report = assert_as_plain_runs(ruleset, [*accepted(ruleset, random, inputs)], () if own else loans)
    assert (
        report.noticed and report.unnoticed and any(each.scenario and not each.is_existing for each in report.unnoticed)
    )


@pytest.mark.parametrize("hit", ["any", "priority", "output order", "sum", "min", "count"])
def test_tables_whose_rows_are_weighed_against_each_other(hit):
    body = "fact this\n    Amount: int\n    Kind: string\n    Rate: int = 0\n"
    rows = '< 100 | "a" | 1', f"< 500 | - | {1 if hit == 'any' else 2}", "> 50 | - | 1"
    body += table(hit, "if Amount | if Kind | then Rate ranked 3, 1, 2", *rows, settings="required\n    ignore case")
    ruleset, loans = checked(body), [{"Amount": a, "Kind": k} for a, k in product((50, 99, 100, 500), "Ab")]
    assert assert_as_plain_runs(ruleset, [*accepted(ruleset, Random(hit), loans[:6])], loans).noticed


@pytest.mark.slow
@pytest.mark.parametrize("name", ["order-pricing.ruleset", "expense-claims.rules", "product-returns.xml"])
def test_adding_the_proposals_leaves_none_of_their_changes_unnoticed(name):
    rules = recipe_for(str(SAMPLES / name), RulesOptions()).rule_source.load()
    before = engine.try_mutations(rules, limit=16)
    scenarios = with_proposals(rules.checked.ruleset.scenarios, before.unnoticed)
    after = engine.try_mutations(rules, scenarios=scenarios, limit=16)
    proposed = {str(each.mutation) for each in before.unnoticed if each.scenario}
    assert proposed and proposed <= {*map(str, after.noticed)}
    assert after.failing == 0 and with_proposals(scenarios, before.unnoticed) == scenarios


def test_each_kind_of_change_is_worded():
    body = rules(
        'R | - | not Review and (Level == Tier.Gold or -5 < Price) | Region = "EU"; Placed = new DateTime(2026, 1, 31)'
    )
    body += table(
        "first", "if Placed | if Price | then Total", ">= 2026-04-01 | (0.5..9.99], 20 | 1.50", "- | 1 | Price"
    )
    body += rules("Off | inactive | Price > 1 | Total = 1")
    mutations, count = mutations_of(checked(*case(body)), 99)
    assert count == len(mutations) == 30 and {*map(str, mutations)} >= {
        "R · If: And/or swapped: Level == Tier.Gold or -5 < Price becomes Level == Tier.Gold and -5 < Price",
        "R · If: Bound moved: -5 < Price becomes -4 < Price",
        "R · If: Bound moved: -5 < Price becomes -5 <= Price",
        "R · If: Comparison turned: not Review becomes Review",
        "R · If: Test dropped: not Review",
        "R · If: Value changed: Tier.Gold becomes Tier.Silver in Level == Tier.Gold",
        'R · Then: Action dropped: Region = "EU"',
        "T · Row 1: Bound moved: Placed >= 2026-04-01 becomes >= 2026-03-31",
        "T · Row 1: Bound moved: Price (0.5..9.99], 20 becomes (0.5..10.00], 20",
        "T · Row 1: Bound moved: Price (0.5..9.99], 20 becomes [0.5..9.99], 20",
        "T · Row 1: Test dropped: 20 is left out of Price (0.5..9.99], 20",
        "T · Row 1: Test dropped: Placed >= 2026-04-01 becomes any value",
        "T · Row 1: Value changed: Total 1.50 becomes 1.51",
        "T · Row 2: Action dropped: Total = Price",
        "T · Row 2: Row dropped: Price 1",
    }
    assert any("new DateTime(2026, 1, 31) becomes new DateTime(2026, 2, 1)" in each.words for each in mutations)


def test_a_proposal_starts_from_the_nearest_scenario():
    old, young = (scenario(f"Aged {e}", {"Age": e, "Price": e}, f"Adult == {str(e > 18).lower()}") for e in (70, 15))
    found = advice(tried(ADULT, old, young))
    assert found["Bound moved: Age >= 18 becomes Age > 18"] == "As “Aged 15”, but Age is 18 instead of 15."


def test_facts_that_show_a_change_only_need_an_expectation():
    own = scenario("Forty", {"Age": 40, "Price": 1}, "Price == 1")
    report = tried(ADULT, own)
    (dropped,) = (each for each in report.unnoticed if each.mutation.kind == "Action dropped")
    assert dropped.advice == "“Forty” has facts that show it, and only needs to expect Adult == true."
    assert with_proposals([own], [dropped, dropped]) == (replace(own, expectations=("Price == 1", "Adult == true")),)
    edited = replace(own, given='{"Age": 4, "Price": 1}')
    assert [each.name for each in with_proposals([edited], [dropped])] == ["Forty", "Forty 2"]


def test_a_change_that_makes_no_difference_is_not_counted():
    body = SHOP + BANDS + rules("Twice | - | Price > 5 and Price > 1 | Adult = true")
    report = tried(body, scenario("One", {"Age": 40, "Price": 9}, "Fee == 12.50"))
    harmless = {each.words for each in report.harmless}
    assert {"Bound moved: Age [18..65) becomes [17..65)", "Test dropped: Price > 1"} <= harmless
    assert all(each.scenario for each in report.unnoticed)
    assert report.notes == [f"Not counted: {len(harmless)} changes proved to make no difference."]


def test_a_change_for_which_nothing_is_found_says_so():
    body = "fact Loan\n    Amount: int\n    Seen: bool = false\n" + rules(
        "R | - | Loan.Amount > 5 | Loan.Seen = true; Loan.Seen = true"
    )
    report = tried(body, scenario("S", {"Loan": {"Amount": 9}}, "Loan.Seen"), header="mode inference")
    assert advice(report)["Action dropped: Loan.Seen = true"].endswith("was found, but there may be one.")


def test_changed_rules_that_loop_or_fail_are_noticed():
    body = SHOP + rules("Count | - | Age != 3 | Age = Age + 1", "Share | - | Price > 0 | Fee = 1 / Price")
    report = tried(body, scenario("S", {"Age": 2, "Price": 0}, 'Region == "EU"'))
    assert {"Value changed: 1 becomes 2 in Age = Age + 1", "Bound moved: Price > 0 becomes Price >= 0"} <= {
        e.words for e in report.noticed
    }


def test_failing_scenarios_and_samples_notice_nothing():
    report = tried(
        ADULT, scenario("Wrong", {"Age": 18, "Price": 1}, "not Adult"), scenario("Row 2", {"Age": 17, "Price": 1})
    )
    assert (report.noticed, report.score, report.failing, report.samples) == ((), 0, 1, 1)
    assert report.notes == [
        "1 failing scenario can notice nothing.",
        "1 sample with no expectation can notice nothing.",
    ]
    assert advice(report)["Bound moved: Age >= 18 becomes Age >= 17"] == "A new scenario with the facts of “Row 2”."


def test_a_limit_shares_the_changes_among_the_rules_and_counts_the_rest(monkeypatch):
    body, one = ADULT + BANDS, scenario("One", {"Age": 40, "Price": 9}, "Adult")
    total = mutations_of(checked(body), 99)[1]
    first, second = (tried(body, one, limit=4) for _ in range(2))
    made = [*first.noticed, *first.harmless, *(each.mutation for each in first.unnoticed)]
    assert (sorted(each.rule for each in made), first.untried) == ([0, 0, 1, 1], total - 4)
    assert advice(first) == advice(second) and f"Not tried: {total - 4} more" in first.notes[-1]
    monkeypatch.setattr(running, "_MOST_WORK", 100)
    assert 0 < tried(body, one).untried < total


def test_a_host_gets_no_made_up_facts():
    ages = set()

    def Score(facts: object, age: int) -> int:
        ages.add(age)
        return age

    rules_ = load(SHOP + rules("Adult | - | Score(Age) >= 18 | Adult = true"), host=[Score])
    report = engine.try_mutations(
        rules_, scenarios=[scenario("S", {"Age": 40, "Price": 1}, "Adult"), scenario("R", {"Age": 3})]
    )
    assert ages == {40} and report.noticed
    assert {*advice(report).values()} == {
        "No scenario's facts show it, and made-up facts are not given to a host module."
    }


def test_stand_ins_and_files_of_facts_are_used(tmp_path):
    (tmp_path / "a.json").write_text('{"Age": 40}')
    own = Scenario("S", '"a.json"', ("Adult",), (("Score", "700"),))
    report = tried(rules("Adult | - | Score() > 5 and Age >= 18 | Adult = true"), own, folder=tmp_path)
    (bound,) = (each for each in report.unnoticed if each.mutation.detail == "Age >= 18 becomes Age > 18")
    assert (json.loads(bound.scenario.given), bound.scenario.answers) == ({"Age": 18}, own.answers)


def test_rules_with_an_error_are_refused():
    with pytest.raises(engine.CheckError, match="Agee"):
        tried(SHOP + rules("R | - | Agee > 1 | Fee = 1"))


def test_it_can_be_cancelled():
    done = []

    def pause():
        if len(done) > 3:
            raise CancelledError

    context = copy_context()
    context.run(between_items.set, pause)
    with pytest.raises(CancelledError):
        context.run(tried, ADULT + BANDS, progress=lambda *each: done.append(each))
    assert [each[:2] for each in done] == [("Trying small changes", number) for number in (1, 2, 3, 4)]


def test_each_end_of_a_period_is_moved_by_a_day():
    text = "fact F\n    On: datetime\n    Fee: int = 0\nformula Fee = 5\n    effective [2026-04-01..2026-04-30]\n"
    text += 'scenario "First day"\n    given {"On": "2026-04-01"}\n    expect Fee == 5\n'
    report = engine.try_mutations(load(text, "this F\n    dated by On"))
    (noticed,) = (each for each in report.noticed if each.is_of_period)
    assert str(noticed).startswith(
        "Fee · Effective dates: Bound moved: from 1 April 2026 until 30 April 2026 becomes from 2"
    )
    assert [bool(each.scenario) for each in report.unnoticed if each.mutation.is_of_period] == [True] * 3
