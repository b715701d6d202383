"""What is a fact does not depend on Python's identities, nor on the runs before."""

import threading
from dataclasses import dataclass, field
from decimal import Decimal

import pytest
from lxml import etree

from engine.model.errors import RunError
from tests.support import infer, rule

COUNTER = 'fact S\n    T: int = 0\nrule "Count"\n    for s: {}\n    if true\n    then S.T = S.T + 1\n'


@pytest.mark.parametrize("options", [{}, {"tracking": lambda event: None}])
@pytest.mark.parametrize("value", ["", "A", "AB", 1, 10**6, 0.5, True, Decimal("1.5")])
def test_equal_values_each_count(value, options):
    name = "string" if isinstance(value, str) else "object"
    result = infer(COUNTER.format(name)).run({name: [value] * 3, "S": {}}, **options)
    assert result.facts["S"][0]["T"] == 3 + (name == "object")  # S is an object too
    assert [(type(each), each) for each in result.facts[name]] == [(type(value), value)] * 3


def test_a_rule_retracts_the_text_that_it_matched_and_asserts_new_ones():
    body = COUNTER.format("string") + 'rule "Swap"\n    priority 1\n    for s: string\n    if s == "A"\n'
    result = infer(body + '    then Retract(s)\n         Assert("B")\n').run({"string": ["A", "B", "A"], "S": {}})
    assert (result.facts["string"], result.facts["S"][0]["T"]) == (["B", "B", "B"], 3)


def test_a_text_that_is_retracted_by_value_is_one_that_equals_it():
    given = {"string": ["".join("AB"), "C", "".join("AB")], "S": {}}
    assert infer(COUNTER.format("string") + rule("S.T == 0", 'Retract("AB")')).run(given).facts["string"] == [
        "C",
        "AB",
    ]


def test_equal_long_term_texts_each_count():
    rules = infer(COUNTER.format("string"), retriever=lambda facts, handle: handle or facts.add("string", ["A", "A"]))
    assert rules.run({"string": "A", "S": {}}).facts["S"][0]["T"] == 3


RATES = """
fact Rate
    {}Percent: decimal
    Bands: list of decimal
fact Order
    Gold: bool
    Discount: decimal = 0
rule "Gold gets more"
    priority 1
    if Order.Gold
    then {}
rule "Apply"
    if true
    then Order.Discount = {}
"""
RAISE = "Rate.Percent = Rate.Percent + 2"


@dataclass
class Rate:
    Percent: int = 5
    Bands: list = field(default_factory=lambda: [Decimal(5)])
    lock: object = field(default_factory=threading.Lock)  # which cannot be copied


def discounts(rules):
    return [rules.run({"Order": {"Gold": each}}).facts["Order"][0]["Discount"] for each in (False, True, True, False)]


def keeping(fact):
    return lambda facts, handle: handle or [facts.add("Rate", fact)]


@pytest.mark.parametrize("make", [Rate, lambda: {"Percent": 5, "Bands": [Decimal(5)]}])
@pytest.mark.parametrize(
    ("change", "reading"),
    [
        (RAISE, "Rate.Percent"),
        ("Rate.Bands.Add(2)", "sum(b for b in Rate.Bands)"),
        ("Rate.Bands[0] = Rate.Bands[0] + 2", "Rate.Bands[0]"),
    ],
)
def test_what_rules_change_in_a_long_term_fact_lasts_for_one_run(make, change, reading):
    assert discounts(infer(RATES.format("", change, reading), retriever=keeping(make()))) == [5, 7, 7, 5]


def test_the_result_shows_a_long_term_fact_as_the_run_left_it():
    rate = {"Percent": 5, "Bands": [Decimal(5)]}
    rules = infer(RATES.format("", "Rate.Bands.Add(2)", "1"), retriever=keeping(rate))
    assert rules.run({"Order": {"Gold": True}}).facts["Rate"] == [{"Percent": 5, "Bands": [5, 2]}]
    assert rules.run({"Order": {"Gold": False}}).facts["Rate"][0] is rate
    rules = infer(RATES.format("", RAISE, "1"), retriever=keeping(host := Rate()))
    assert (rules.run({"Order": {"Gold": True}}).facts["Rate"][0].Percent, host.Percent) == (7, 5)


def test_a_long_term_document_starts_each_run_as_it_was():
    body = RATES.format('document "Rate"\n    selector "/Rate"\n    ', RAISE, "Rate.Percent")
    assert discounts(infer(body, retriever=keeping(etree.XML("<Rate><Percent>5</Percent></Rate>")))) == [5, 7, 7, 5]


def test_a_run_that_fails_leaves_no_change_and_the_hosts_own_changes_count():
    rate = {"Percent": 5, "Bands": []}
    rules = infer(RATES.format("", RAISE, "35 / (7 - Rate.Percent)"), retriever=keeping(rate))
    with pytest.raises(RunError):
        rules.run({"Order": {"Gold": True}})
    assert rate["Percent"] == 5
    rate["Percent"] = 0
    assert discounts(rules) == [5, 7, 7, 5]


def test_a_session_holds_equal_texts_until_each_is_retracted():
    session = infer(COUNTER.format("string")).session()
    for each in "AABA":
        session.add("string", each)
    for each in "AA":
        session.retract(each)
    assert (session.facts["string"], session.warnings) == (["B", "A"], [])


def test_equal_texts_each_reach_another_ruleset():
    body = "fact S\n    T: int = 0\n    Tags: list of string\n" + rule("true", 'Run("Count", S, S.Tags)')
    rules = infer(body, resolver=lambda name: infer(COUNTER.format("string")))
    assert rules.run({"S": {"Tags": ["A", "A"]}}).facts["S"][0]["T"] == 2


def test_a_session_retracts_the_very_text_that_it_is_given_without_a_search(monkeypatch):
    session = infer(COUNTER.format("string")).session()
    texts = session.add("string", [f"code {each}" for each in range(3)])
    monkeypatch.setattr("engine.execution.sessions.meant_by", None)
    session.retract(texts[-1])
    assert session.facts["string"] == texts[:-1]


@pytest.mark.parametrize("named", [(), ("Rate",), ("Rate (%)",)])
def test_a_session_sees_a_value_that_is_set_again_under_its_other_name(named):
    body = 'fact Loan\n    Rate: int from "Rate (%)"\n    Dear: bool = false\n'
    session, loan = infer(body + rule("Loan.Rate > 5", "Loan.Dear = true")).session(), {"Rate (%)": 3}
    session.add("Loan", loan)
    assert session.fire() == 0
    loan["Rate (%)"] = 9
    session.update(loan, *named)
    assert (session.fire(), loan) == (1, {"Rate": 9, "Dear": True})
