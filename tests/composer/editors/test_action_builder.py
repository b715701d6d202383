"""Building a Then from choices, typing percentages, and finding functions."""

import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.composer.builders import choose, choose_kind, click_last, type_value
from tests.composer.text_tab import TEXT, offered, open_tab, put_cursor
from tests.engine.assistance.shop import LOANS

QUOTE = """format 2

ruleset "Quote"
    mode sequential
    this Quote

enum Cover: Basic, Full

fact Quote
    Kind: Cover = Basic
    Start: datetime
    Rate: decimal = 0 shown "0%"
    Price: decimal = 0 shown "£#,##0.00"
    Band: string = ""
    Reasons: list of string = []

rule "First"
    if true

table "Rates"
    | if Price | then Rate | then Band |
    | -        | 0.055     | "A"       |

scenario "One"
    given {"Start": "2026-01-01", "Price": 100, "Rate": 0.125}
    expect Price >= 0
"""


@pytest.fixture
def quote(analyst):
    analyst.open_text("quote.ruleset", QUOTE)
    analyst.select("First")
    return analyst


def pick(analyst, name, entry):
    """Chooses from the open list, and so passes no other entry on the way."""
    box = analyst.all(name)[-1]
    box.setFocus()
    box.showPopup()
    box.view().setCurrentIndex(box.model().index(box.findText(entry), 0))
    analyst.press("Return")
    analyst.window.activateWindow()  # which the offscreen platform does not do by itself
    analyst.until(lambda: QApplication.focusWidget() is not None)


def add(analyst, verb, subject=""):
    analyst.click("Add action")
    pick(analyst, "Action", verb)
    if subject:
        pick(analyst, "Subject", subject)


@pytest.mark.slow
def test_actions_are_built_without_syntax(quote):
    before = quote.document.content
    quote.click("Build Then")
    assert quote.document.content is before
    pick(quote, "Subject", "Rate")
    type_value(quote, "5")
    quote.press("Tab")
    assert quote.reads("Value") == "5%"
    add(quote, "Set", "Kind")
    choose(quote, "Value", "Full")
    add(quote, "Set", "Start")
    type_value(quote, "1 April 2026")
    add(quote, "Increase", "Price")
    type_value(quote, "£1,200")
    add(quote, "Decrease by %", "Price")
    choose_kind(quote, "Member")
    add(quote, "Add to list", "Reasons")
    type_value(quote, "Too young")
    add(quote, "Stop the run")
    assert quote.find("Then").text.splitlines() == [
        "Rate = 5%",
        "Kind = Cover.Full",
        "Start = 2026-04-01",
        "Price = Price + 1200",
        "Price = Price * (1 - Rate)",
        'Reasons.Add("Too young")',
        "Halt",
    ]
    assert not quote.reads("Problems in Then")


def test_moving_and_removing_keep_other_text_and_comments(quote):
    quote.fill("Else", "# first\nRate=0.05;Halt\nPrice=1 # why")
    quote.press("Ctrl+B")
    type_value(quote, "2")
    click_last(quote, "Move action up")
    assert quote.find("Else").text == "# first\nPrice = 2 # why\nRate=0.05;Halt"
    quote.press("Ctrl+Z")
    quote.until(lambda: quote.find("Action builder").isEnabled())
    click_last(quote, "Remove action")
    assert quote.find("Else").text == "# first\nRate=0.05;Halt\n# why"


def test_a_member_is_made_on_the_spot_and_set_by_a_function(quote):
    quote.click("Build Then")
    with quote.answering("Tax"):
        pick(quote, "Subject", "New member…")
    assert quote.find("Then").text == "Tax = 0"
    choose_kind(quote, "Member")
    choose(quote, "Value from member", "Price")
    choose_kind(quote, "Function")
    quote.type("round")
    quote.press("Return")
    quote.type(", 2")
    assert "<u>digits</u>" in quote.reads("Help")
    quote.settle()
    assert quote.find("Then").text == "Tax = ROUND(Price, 2)"
    assert not quote.reads("Problems in Then")


@pytest.mark.parametrize(("part", "box"), [("Then", "Subject"), ("If", "Field")])
def test_a_new_member_and_its_use_are_undone_together(quote, part, box):
    quote.click(f"Build {part}")
    if part == "If":
        quote.click("Add test")
    before = quote.document.content
    with quote.answering("Tax"):
        pick(quote, box, "New member…")
    assert "Tax" in quote.find(part).text
    quote.press("Ctrl+Z")
    assert quote.document.content == before


def test_facts_are_asserted_and_retracted(analyst):
    analyst.open_text("loans.ruleset", LOANS)
    analyst.click("Build Then")
    assert analyst.find("SSN from member").currentText() == "s.SSN"
    add(analyst, "Retract", "s")
    assert analyst.find("Then").text == "Assert(new Letter(SSN: s.SSN))\nRetract(s)"


def test_a_function_is_found_by_its_purpose(quote):
    quote.fill("Then", "Price = ")
    quote.command("insert function")
    quote.type("age")
    assert quote.reads("How it is written").startswith("DATEDIF(")
    assert " gives " in quote.reads("Example")
    quote.press("Return")
    quote.type("Start")
    assert quote.find("Then").text == "Price = DATEDIF(Start)"


def test_functions_and_tests_are_completed(quote):
    quote.fill("If", "mrou")
    quote.press("Tab")
    assert "<u>number</u>" in quote.reads("Help")
    quote.fill("If", "Price bet")
    assert offered(quote) == ["between"]
    quote.fill("If", "Kind in (")
    assert offered(quote)[:2] == ["Cover.Basic", "Cover.Full"]


def test_the_text_tab_completes_settings_and_formulas(quote):
    put_cursor(open_tab(quote), "if true")
    quote.press("Ctrl+End")
    quote.type("\nform")
    quote.press("Tab")
    quote.type(" Price = eomo")
    quote.press("Tab", "End", "Return")
    quote.type("    fol")
    quote.press("Tab")
    assert quote.find(TEXT).text.endswith("formula Price = EOMONTH()\n    folder")


def test_a_cell_takes_per_cent_and_functions(quote):
    quote.select("▦ Rates")
    quote.find("Decision table").setFocus()
    quote.press("Right", "F2")
    assert quote.reads("Cell") == "5.5%"
    quote.press("Return")
    assert quote.rule("Rates").table.rows[0][1] == "0.055"
    quote.press("Up")
    quote.type("7\n")
    assert quote.rule("Rates").table.rows[0][1] in ("0.07", "7%")
    quote.press("Up", "Right", "Shift+F3")
    quote.type("upper\n")
    assert "<u>text</u>" in quote.reads("Help")
    quote.press("Ctrl+A")
    quote.type("=lowe")
    QTest.keyClick(QApplication.activePopupWidget(), Qt.Key.Key_Down)
    quote.type("Band)\n")
    assert quote.rule("Rates").table.rows[0][2] == "LOWER(Band)"


def test_a_number_typed_for_a_percentage_is_in_per_cent_in_scenarios_and_test_facts(quote):
    def given():
        return json.loads(quote.workspace.ruleset.scenarios[0].given)["Rate"]

    quote.click_row("Test facts", "Rate", 1)
    quote.press("Ctrl+A")
    quote.type("5\n")
    assert given() == 0.05
    quote.until(lambda: bool(quote.all("State of the scenarios")))
    quote.click("State of the scenarios")
    grid = quote.find("Scenarios")
    headings = [grid.model().headerData(at, Qt.Orientation.Horizontal) for at in range(grid.model().columnCount())]
    cell = grid.model().index(0, headings.index("Rate"))
    for typed, meant in (("7.5\n", 0.075), ("", 0.075)):
        grid.setFocus()
        grid.setCurrentIndex(cell)
        quote.type(typed) if typed else quote.press("F2", "Return")
        assert given() == meant
