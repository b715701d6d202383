import pytest

from engine.analysis.proposals import propose_facts, propose_scenarios
from engine.facts.json_codec import parse_facts
from engine.formats.files import read_document
from engine.language.checking.rulesets import check
from engine.scenarios.running import ScenarioRunner
from tests.engine.analysis.planted_faults import SAMPLES, case, rules
from tests.support import checked


def sample(name):
    return check(read_document(SAMPLES / f"{name}.ruleset").rulesets[0])


def proposal(rules, name, facts):
    return propose_facts(rules, [each.name for each in rules.ruleset.rules].index(name), facts)


def test_an_input_is_changed_and_not_what_the_rules_work_out_from_it():
    given = parse_facts('{"Level": "Basic", "Region": "EU", "Coupon": "WINTER", "Quantity": 3, "Price": 19.90}')
    found = proposal(sample("order-pricing"), "Volume discount", given)
    changed = {name for name, value in found.facts.items() if given.get(name) != value}
    assert changed in ({"Quantity"}, {"Price"})
    assert 10000 < found.facts["Quantity"] * found.facts["Price"] < 25000


def test_the_change_is_the_nearest_that_will_do():
    found = proposal(
        checked(*case(rules('A | - | Quantity > 25 and Region == "EU" | Total = 1'))),
        "A",
        {"Quantity": 3, "Region": "EU", "Note": "x"},
    )
    assert (found.words, found.facts) == (
        "It fires if Quantity is 26 instead of 3.",
        {"Quantity": 26, "Region": "EU", "Note": "x"},
    )


def test_a_fact_in_working_memory_is_changed():
    loans = checked(*case(rules("A | - | Loan.Amount > 500 | Loan.Rate = 1"), "inference"))
    assert proposal(loans, "A", {"Loan": {"Amount": 20}}).words == "It fires if Loan.Amount is 501 instead of 20."


@pytest.mark.parametrize(
    ("line", "words"), [("A | - | Price > 2 and Price < 1", "No facts can"), ("A | inactive | true", "switched off")]
)
def test_a_rule_that_cannot_fire_gets_no_facts(line, words):
    found = proposal(checked(*case(rules(f"{line} | Total = 1"))), "A", {"Price": 1})
    assert found.facts is None and words in found.words


@pytest.mark.parametrize("name", ["order-pricing", "chaining", "loan-decision", "purchase-orders"])
def test_proposed_scenarios_pass_and_reach_everything(name):
    bench = ScenarioRunner(sample(name))
    proposed = propose_scenarios(bench, ())
    report = bench.run(proposed.scenarios)
    assert report.passed == len(proposed.scenarios)
    assert (proposed.unreached, [each.rule.name for each in report.coverage.values() if each.missed]) == (0, [])
    assert propose_scenarios(bench, proposed.scenarios).scenarios == ()
