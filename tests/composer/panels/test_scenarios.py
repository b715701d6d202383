from pathlib import Path

import pytest
from PySide6.QtCore import Qt

import engine
from tests.engine.scenarios.benches import LOANS, ORDERS

GIVEN = '{"Level": "Gold", "Quantity": 2, "Price": 10.50}'


def results(analyst):
    analyst.settle()
    analyst.until(lambda: analyst.window.context.scenario_runs.is_fresh)
    return analyst.reads("State of the scenarios")


@pytest.fixture
def orders(analyst):
    analyst.open_text("orders.ruleset", f'{ORDERS}scenario "Small"\n    given {GIVEN}\n')
    return analyst


@pytest.fixture
def kept(orders):
    orders.press("F5")
    orders.click("Keep as scenario")
    assert results(orders) == "✓ Scenarios: 1 of 1 pass"
    return orders


def test_a_run_is_kept_in_one_click_and_one_undo(kept):
    assert kept.workspace.ruleset.scenarios[0].expectations[0] == "Total == 21.00"
    assert kept.player.recording is not None
    kept.press("Ctrl+Z")
    assert (results(kept), kept.document.is_modified) == ("", False)


def test_an_edit_that_breaks_a_scenario_shows_expected_beside_actual(kept):
    kept.select("Total")
    kept.fill("Then", "Total = Quantity + Price")
    assert results(kept) == "✕ Scenarios: 0 of 1 pass"
    kept.click("State of the scenarios")
    assert kept.rows("Expectations")[0] == ("✕ Failed", "Total == 21.00", "Total is 12.50")
    kept.click("Debug")
    assert ("Total", "12.50") in kept.rows("Facts at this step")
    kept.click("State of the scenarios")
    kept.click("Accept actual outcome")
    assert results(kept) == "✓ Scenarios: 1 of 1 pass"


def test_keeping_another_outcome_leaves_the_first_expectations_alone(kept):
    kept.fill("Then", "Total = 1")
    kept.press("Ctrl+Shift+K")
    assert results(kept) == "✕ Scenarios: 1 of 2 pass"


def test_expectations_are_typed_and_removed(orders):
    orders.command("Go to scenarios")
    assert orders.column("Scenarios", 0) == ["Sample"]
    for text in ("Total > 5", 'fired "Large"', "Large"):
        orders.click("Expectation")
        orders.type(text)
    orders.click_row("Expectations", "Total > 5")
    orders.click("Expect")
    orders.press("Ctrl+A", "Backspace")
    orders.type("Total < 30")
    orders.click_row("Expectations", "Large", column=1)
    orders.click("Remove expectation")
    results(orders)
    assert orders.rows("Expectations") == [
        ("✓ Passed", "Total < 30", "as expected"),
        ("✕ Failed", 'fired "Large"', "it did not fire"),
    ]


def test_coverage_shows_in_the_rule_list(kept):
    assert kept.column("Rules in firing order", -1) == ["no Else", "✕ never", "1 of 3"]


def test_scenarios_are_imported_from_a_table(orders):
    Path("cases.csv").write_text("Scenario;Level;Quantity;Price;expect Lane\nA;Gold;1;1,5;fast\nB;Basic;1;1;fast\n")
    with orders.answering(Path("cases.csv").resolve(), Qt.Key.Key_Return):
        orders.command("Import scenarios")
    assert results(orders) == "✕ Scenarios: 1 of 2 pass"
    orders.until(lambda: orders.rows("Scenarios")[2][:4] == ("✕ Failed", "B", "fast", "✕ slow"))


def test_facts_from_a_file_run_and_can_be_copied_in(analyst):
    Path("small.json").write_text(GIVEN)
    analyst.open_text("orders.ruleset", f'{ORDERS}scenario "S"\n    given "small.json"\n    expect Total == 21\n')
    assert results(analyst) == "✓ Scenarios: 1 of 1 pass"
    analyst.press("F5")
    assert ("Total", "21.00") in analyst.rows("Facts at this step")
    analyst.press("Shift+F5")
    analyst.click("Copy them into the scenario")
    assert ("Price", "10.50") in analyst.rows("Test facts")


def test_with_a_host_scenarios_run_only_when_asked(kept):
    Path("counting.py").write_text("def Note(value: int) -> None:\n    pass\n")
    with kept.answering(Path("counting.py").resolve()):
        kept.command("Use a host module")
    runs = kept.window.context.scenario_runs
    assert not runs.is_running and not runs.is_fresh
    kept.press("Ctrl+F5")
    assert results(kept) == "✓ Scenarios: 1 of 1 pass"


def test_keeping_a_run_does_not_call_the_host_again(analyst):
    Path("ticket.py").write_text(
        "calls = []\ndef Next(step: int) -> int:\n    calls.append(step)\n    return len(calls)\n"
    )
    rules = 'ruleset "T"\nfact this\n    N: int\nrule "R"\n    if true\n    then N = N.Next()\n'
    analyst.open_text("t.ruleset", rules + 'scenario "S"\n    given {"N": 9}\n')
    with analyst.answering(Path("ticket.py").resolve()):
        analyst.command("Use a host module")
    analyst.press("F5", "Ctrl+Shift+K")
    assert analyst.workspace.ruleset.scenarios[0].expectations == ("N == 1",)


@pytest.mark.parametrize(
    ("rules", "facts", "expected"),
    [
        (ORDERS, {"Level": "Basic", "Quantity": 3, "Price": 2}, "Total == 6"),
        (LOANS, {"Application": [{"Id": "a", "Income": 90}]}, "count(each: Letter) == 1"),
    ],
    ids=["chaining", "inference"],
)
def test_a_trace_is_kept_with_its_own_facts(analyst, rules, facts, expected):
    analyst.open_text("rules.ruleset", rules)
    engine.save_trace(engine.load("rules.ruleset"), facts, "live.trace")
    analyst.open(Path("live.trace").resolve())
    analyst.press("Ctrl+Shift+K")
    (scenario,) = analyst.workspace.ruleset.scenarios
    assert scenario.name == "live.trace" and expected in scenario.expectations
    assert results(analyst) == "✓ Scenarios: 1 of 1 pass"


def test_facts_from_a_file_go_along_to_another_folder(analyst):
    Path("small.json").write_text(GIVEN)
    Path("other").mkdir()
    analyst.open_text("orders.ruleset", f'{ORDERS}scenario "S"\n    given "small.json"\n    expect Total == 21\n')
    with analyst.answering(Path("other/orders.ruleset").resolve()):
        analyst.press("Ctrl+Shift+S")
    assert '"Price": 10.50' in Path("other/orders.ruleset").read_text()
    assert (results(analyst), analyst.document.is_modified) == ("✓ Scenarios: 1 of 1 pass", False)


def test_a_duplicate_keeps_the_answers(analyst):
    analyst.open_text("orders.ruleset", f'{ORDERS}scenario "S"\n    given {GIVEN}\n    answer Score = 7\n')
    with analyst.answering("Other"):
        analyst.command("Duplicate test facts")
    assert analyst.workspace.ruleset.scenarios[1].answers == (("Score", "7"),)
