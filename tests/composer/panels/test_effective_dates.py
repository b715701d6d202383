"""Effective dates in the window."""

from PySide6.QtCore import Qt

from tests.composer.dialogs import dialog_button, push, working

RULES = """format 2

ruleset "Fees"
    mode sequential
    this Quote

fact Quote
    Birth: datetime
    Start: datetime
    Fee: decimal
    Tax: decimal

rule "Standard fee"
    folder "Rates"
    if true
    then Fee = 25

rule "Tax"
    folder "Rates"
    if true
    then Tax = 5
"""


def periods(analyst):
    return [(each.name, each.folder, each.effective) for each in analyst.document.ruleset.rules]


def test_a_rule_gets_dates_and_its_ruleset_the_date_that_decides(analyst):
    analyst.open_text("fees.ruleset", RULES)
    analyst.select("Tax")
    with analyst.answering("2026-04-01"):
        analyst.click("Effective dates…")
    assert (analyst.rule("Tax").effective, analyst.document.ruleset.dated_by) == (">= 2026-04-01", "Start")
    assert analyst.find("In effect from 1 April 2026…").isVisible()
    analyst.press("Ctrl+Z")
    assert (analyst.rule("Tax").effective, analyst.document.ruleset.dated_by) == ("", "")


def test_a_folder_gets_a_new_period_in_one_step_and_the_tree_shows_one_day(analyst):
    analyst.open_text("fees.ruleset", RULES)
    before = periods(analyst)
    analyst.click_row("Rules", "Rates")
    with analyst.answering(Qt.Key.Key_Return, "2027-04-01"):
        analyst.click("New period…")
    assert periods(analyst)[:2] == [
        ("Standard fee", "Rates", "< 2027-04-01"),
        ("Standard fee from 1 April 2027", "Rates/From April 2027", ">= 2027-04-01"),
    ]
    with analyst.answering("2027-03-31"):
        analyst.command("in effect on a day")
    assert [("from" in each, "until 31 March" in each) for each in analyst.column("Rules", 0)[1:]] == [
        (False, True)
    ] * 2
    analyst.press("Ctrl+Z")
    assert periods(analyst) == before


def test_which_of_two_dates_decides_is_not_guessed(analyst):
    analyst.open_text("fees.ruleset", RULES.replace("Start", "Paid"))
    analyst.select("Tax")

    def choose():
        assert not dialog_button("OK").isEnabled()
        analyst.press("Down", "Down", settle=False)
        push("OK")

    with working(analyst, choose, lambda: push("OK")):
        analyst.command("New period")
    assert analyst.document.ruleset.dated_by == "Paid"


def test_a_formula_that_is_not_in_effect_does_not_show_the_value_of_another(analyst):
    formulas = "formula Fee = 5\n    effective < 2030-01-01\nformula Fee = 6\n    effective >= 2030-01-01\n"
    analyst.open_text(
        "fees.ruleset", RULES.partition('rule "')[0].replace("Quote", "Quote\n    dated by Start", 1) + formulas
    )
    analyst.until(lambda: analyst.reads("Value of the formula") == "= 5")
    analyst.find("Rules").setFocus()
    analyst.press("End")
    analyst.until(lambda: analyst.reads("Value of the formula") == "It is not in effect for these test facts.")
