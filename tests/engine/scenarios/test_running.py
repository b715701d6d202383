import json
from threading import Event

import pytest

from engine.execution.loading import RuleSource
from engine.formats.files import read_document
from engine.language.checking.rulesets import check
from engine.model.documents import Scenario
from engine.model.errors import RuleError, RunError
from engine.scenarios.generating import expectations_from_run
from engine.scenarios.given import moved
from engine.scenarios.running import ScenarioRunner, coverage_words, failure_messages
from tests.engine.scenarios.benches import LOANS, ORDERS, bench_of
from tests.support import CORPUS

EXAMPLES = sorted((CORPUS.parent / "examples").glob("*.ruleset"))
ORDER = '{"Level": "Gold", "Quantity": 2, "Price": 10.50}'
APPLICANTS = '{"Application": [{"Id": "a", "Income": 10}, {"Id": "b", "Income": 90}]}'


def verdict(text, given, *expectations, folder=None):
    return bench_of(text, folder).run([Scenario("S", given, expectations)]).verdicts[0]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_pass_their_scenarios(path):
    document = read_document(path)
    ruleset = document.rulesets[0]
    report = ScenarioRunner(check(ruleset), RuleSource(document)).run(ruleset.scenarios)
    assert [each.complaints for each in report.verdicts] == [[]] * max(len(ruleset.scenarios), 1)


@pytest.mark.parametrize(
    ("expected", "status", "actual"),
    [
        ("Total == 21", "passed", ""),
        ("Total == 20", "failed", "Total is 21.00"),
        ("20 == Total", "failed", "Total is 21.00"),
        (
            "Total > Price * 3 or Level == Tier.Basic",
            "failed",
            "Total is 21.00; Price * 3 is 31.50; Level is Tier.Gold",
        ),
        ("Large", "failed", "Large is false"),
        ("false", "failed", "it is false"),
        ('fired "Total"', "passed", ""),
        ('not  fired "Total"  # why', "failed", "it fired"),
        ('fired "Large"', "failed", "it did not fire"),
        ('not fired "Totl"', "error", 'There is no rule named "Totl". Did you mean Total?'),
    ],
)
def test_an_expectation_shows_what_was_found(expected, status, actual):
    (finding,) = verdict(ORDERS, ORDER, expected).results
    assert (finding.status, finding.actual) == (status, actual)


@pytest.mark.parametrize("expected", ["Totl == 21", "Total", "Total ==", "", "1 / (Quantity - 2) == 0"])
def test_an_expectation_that_cannot_be_checked_is_an_error(expected):
    assert verdict(ORDERS, ORDER, "true", expected).status == "error"


@pytest.mark.parametrize(
    ("text", "given", "cause"),
    [
        (ORDERS, '{"Level": "Gold", "Quantity": 2}', "Price"),
        (ORDERS, '{"Level": "Gold",', "It cannot run"),
        (ORDERS, '"order.json"', "saved in a file"),
        (ORDERS.replace("Quantity * Price", "Quantty * Price"), ORDER, "The rules have an error"),
    ],
)
def test_a_scenario_that_cannot_run_is_an_error(text, given, cause):
    found = verdict(text, given, "true")
    assert found.status == "error"
    assert cause in found.error


def test_a_scenario_that_expects_nothing_is_a_sample_and_neither_passes_nor_fails():
    report = bench_of(ORDERS).run([Scenario("Sample", "{}"), Scenario("S", ORDER, ("true",))])
    assert (report.summary, report.samples) == ("1 of 1 pass", 1)
    scenarios = f'scenario "A"\n    given {ORDER}\nscenario "B"\n    given {ORDER}\n    expect Total == 1\n'
    assert failure_messages(bench_of(ORDERS + scenarios)) == ('Scenario "B": Expected Total == 1, but Total is 21.00.',)


def test_in_inference_mode_a_failure_shows_the_candidates():
    found = verdict(LOANS, APPLICANTS, "count(l: Letter) == 2", 'any(l: Letter where l.Id == "a")').results
    assert [each.actual for each in found] == ["count(l: Letter) is 1", 'count(each: Letter) is 1; Letter.Id is "b"']


def test_given_names_a_file_beside_the_rules(tmp_path):
    (tmp_path / "facts").mkdir()
    (tmp_path / "facts" / "one.csv").write_text("level;quantity;price\nGold;2;10,50\n")
    assert verdict(ORDERS, '"facts/one.csv"', "Total == 21", folder=tmp_path).status == "passed"
    checked = bench_of(f'{ORDERS}scenario "S"\n    given "facts/one.csv"\n').checked
    assert json.loads(moved(checked.ruleset, None, tmp_path, tmp_path / "facts").scenarios[0].given) == json.loads(
        ORDER
    )
    assert moved(checked.ruleset, None, tmp_path, tmp_path / "facts" / "..") is checked.ruleset


def test_given_reaches_no_file_outside_the_folder_and_takes_one_run(tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "order.json").write_text(ORDER)
    (tmp_path / "rules" / "two.jsonl").write_text(f"{ORDER}\n{ORDER}\n")
    for name, cause in (
        ("../order.json", "must lie"),
        (str(tmp_path / "order.json"), "must lie"),
        ("two.jsonl", "several"),
    ):
        assert cause in verdict(ORDERS, json.dumps(name), "true", folder=tmp_path / "rules").error


def test_coverage_counts_rules_branches_and_rows():
    report = bench_of(ORDERS).run([Scenario("S", ORDER, ("true",)), Scenario("No test", ORDER.replace("2", "200"))])
    assert coverage_words(report.coverage.values()) == "2 of 3 rules, 1 of 3 branches, 1 of 3 table rows"
    assert [each.gap for each in report.coverage.values()] == ["Else", "Then", "rows 1, 3"]


def test_cancelling_gives_no_report():
    cancel = Event()
    cancel.set()
    with pytest.raises(RunError, match="cancelled"):
        bench_of(ORDERS).run([Scenario("S", ORDER, ("true",))], cancel)


def test_a_kept_outcome_states_what_rules_set_or_could_have():
    kept = expectations_from_run(bench_of(ORDERS), Scenario("S", ORDER))
    assert kept == ("Total == 21.00", "Large == false", 'Lane == "fast"')


def test_a_kept_outcome_spells_every_kind_of_value():
    text = """ruleset "Kinds"
enum Tier: Basic, Gold
fact Line
    Qty: int
fact this
    Tier: Tier
    `Due on`: datetime
    Note: string?
    Share: double
    Lines: list of Line
    Rates: map of decimal
rule "R"
    once
    if true
    then this.Tier = Tier.Gold
         `Due on` = `Due on`.AddHours(1.5)
         Note = null
         Share = Share / 3
         Lines[0].Qty = -1
         Rates["a\\"b"] = 2
"""
    given = '{"Tier": "Basic", "Due on": "2024-02-29", "Note": "", "Share": 1, "Lines": [{"Qty": 1}], "Rates": {}}'
    kept = expectations_from_run(bench_of(text), Scenario("S", given))
    assert [each.partition(" ==")[0] for each in kept] == [
        *("this.Tier", "`Due on`", "Note", "Share", "Lines[0].Qty", "Rates.Count", 'Rates["a\\"b"]')
    ]


def test_a_kept_outcome_in_inference_mode_fails_once_the_rules_change():
    kept = expectations_from_run(bench_of(LOANS), Scenario("S", APPLICANTS))
    assert "count(each: Letter) == 1" in kept
    assert verdict(LOANS, APPLICANTS, *kept).status == "passed"
    for limit in ("> 5", "> 500"):
        assert verdict(LOANS.replace("> 50", limit), APPLICANTS, *kept).status == "failed"


def test_a_kept_outcome_sees_into_xml():
    text = """ruleset "Xml"
    mode inference
fact Line
    document "Order"
    selector "/Order/Line"
    Qty: int
    Bulk: bool
rule "Bulk"
    if Line.Qty > 5
    then Line.Bulk = true
"""
    given = json.dumps({"Order": "<Order><Line><Qty>9</Qty><Bulk>false</Bulk></Line></Order>"})
    assert expectations_from_run(bench_of(text), Scenario("S", given)) == (
        "any(each: Line where each.Qty == 9 and each.Bulk == true)",
    )


def test_a_failed_run_has_no_outcome_to_keep():
    with pytest.raises(RuleError, match="Price"):
        expectations_from_run(bench_of(ORDERS), Scenario("S", '{"Level": "Gold", "Quantity": 2}'))


@pytest.mark.parametrize(
    ("expected", "status"),
    [
        ("Application.Approved", "passed"),
        ("not Application.Approved", "failed"),
        ('Application.Id != "a"', "failed"),
        ('Application.Id != "x" and not (Application.Income < 0)', "passed"),
        ('Application.Id == "a" and not Application.Approved', "passed"),
    ],
)
def test_what_is_denied_is_denied_of_every_fact(expected, status):
    assert verdict(LOANS, APPLICANTS, expected).status == status


@pytest.mark.parametrize(
    ("expected", "status"),
    [
        ("Total == 21.000", "passed"),
        ("Total == 21.001", "failed"),
        ("Total == -21", "failed"),
        ('Lane == "fast"', "passed"),
        ('Lane == "Fast"', "failed"),
        ('Total == "21.00"', "error"),
        ("Large == 0", "error"),
        ('Level == "Gold"', "error"),
    ],
)
def test_a_stated_value_is_judged_as_a_rule_would_judge_it(expected, status):
    assert verdict(ORDERS, ORDER, expected).status == verdict(ORDERS, ORDER, f"({expected})").status == status
