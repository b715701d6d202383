"""A key acts on what the user is looking at."""

import pytest
from PySide6.QtWidgets import QApplication

from tests.composer.analyst import RULES


def names(analyst):
    return [each.name for each in analyst.workspace.ruleset.rules]


def click_on(analyst, name, text):
    analyst.click_row(name, text)
    if QApplication.activePopupWidget():
        analyst.press("Escape")
    assert analyst.find(name).isAncestorOf(QApplication.focusWidget())


@pytest.mark.parametrize(("keys", "row"), [("Ctrl+End", -1), ("End", -1), ("Ctrl+Down", 1), ("Ctrl+PgDown", None)])
def test_del_deletes_the_rule_at_the_cursor(pricing, keys, row):
    listed = pricing.column(RULES, 2)
    pricing.click_row(RULES, listed[0], column=2)
    pricing.press(keys)
    row = row or pricing.find(RULES).currentIndex().row()
    pricing.press("Del")
    assert set(listed) - set(pricing.column(RULES, 2)) == {listed[row]}


def test_f2_on_a_member_renames_the_member(pricing):
    before = names(pricing)
    click_on(pricing, "Fact members", "Quantity")
    with pricing.answering("Units"):
        pricing.press("F2")
    assert (names(pricing), "Units" in pricing.rule("Subtotal").then.text) == (before, True)


def test_f2_on_a_ruleset_renames_the_ruleset(pricing):
    pricing.click_row("Open files", "Order pricing")
    with pricing.answering("Prices"):
        pricing.press("F2")
    assert pricing.workspace.ruleset.name == "Prices"


def test_keys_in_the_list_of_scenarios_act_on_the_scenario(pricing):
    before = names(pricing)
    pricing.press("Ctrl+F5")
    pricing.press("F2", "Ctrl+A")
    pricing.type("First\n")
    pricing.press("Ctrl+Home", "Ctrl+D")
    scenarios = [each.name for each in pricing.workspace.ruleset.scenarios]
    assert scenarios[0] == "First" and sum(each.startswith("First") for each in scenarios) == 2
    pricing.press("Del")
    assert (len(pricing.workspace.ruleset.scenarios), names(pricing)) == (3, before)


@pytest.mark.parametrize("place", ["Text", "Test facts", "Fact members"])
def test_keys_elsewhere_leave_the_selected_rule_alone(pricing, place):
    pricing.select("Gold bonus")
    if place == "Text":
        pricing.turn_to("Text")
        pricing.command("Go to the text")
    else:
        click_on(pricing, place, "Quantity")
    pricing.press("Ctrl+D", "Ctrl+/", "Alt+Up", "Alt+Down", "Alt+Down")
    assert not pricing.document.history.canUndo()


def test_tab_passes_an_offered_fix(pricing):
    pricing.select("Subtotal")
    pricing.fill("If", "Quantty > 1")
    assert "Quantity" in pricing.reads("Problems in If")
    pricing.press("Tab", "Ctrl+A")
    pricing.type("Subtotal = 1")
    assert [each.text for each in pricing.rule("Subtotal").clauses.values()][:2] == ["Quantty > 1", "Subtotal = 1"]


def test_accepting_the_outcome_mends_only_what_failed(analyst):
    lines = ["A == 5  # agreed", "B > 0", "A > 9 and B == 2", 'not fired "R"', "Nothing == 1"]
    rules = 'ruleset "S"\nfact this\n    A: int\n    B: int\n    C: int\nrule "R"\n    if true\n    then A = 1\n'
    scenario = 'scenario "S"\n    given {"A": 0, "B": 2, "C": 0}\n' + "".join(f"    expect {each}\n" for each in lines)
    analyst.open_text("s.ruleset", f"{rules}         C = 3\n{scenario}")
    analyst.command("Accept actual outcome")
    accepted = "A == 1  # agreed", "B > 0", "A == 1 and B == 2", 'fired "R"', "Nothing == 1"
    assert analyst.workspace.ruleset.scenarios[0].expectations == accepted


def test_accepting_the_outcome_of_a_policy_keeps_one_expectation(returns):
    scenario = returns.workspace.ruleset.scenarios[0]
    returns.press("Ctrl+F5")
    returns.fill("Expect", scenario.expectations[0].replace("165", "1"))
    returns.click("Accept actual outcome")
    (accepted,) = returns.workspace.ruleset.scenarios[0].expectations
    assert "Total == 165" in accepted
