import json

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.composer.analyst import LEFT
from tests.composer.scenario_grid import names, rows

FEES = """\
format 2
ruleset "Fees"
    mode sequential
fact this
    Price: decimal shown "£#,##0.00"
    Discount: decimal shown "0%"
    Start: datetime shown "d mmm yyyy"
    Fee: decimal = 0 shown "£#,##0.00"
rule "Fee"
    if Price > 0
    then Fee = Price * (1 - Discount)
"""


def scenario(number, fee):
    given = json.dumps({"Price": number * 100, "Discount": 0, "Start": f"2026-04-{number % 28 + 1:02}"})
    return f'scenario "Q{number}"\n    given {given}\n' + (f"    expect Fee == {fee}\n" if fee else "")


def click_heading(analyst, column):
    headings = analyst.find("Headings of the scenarios")
    point = QPoint(headings.sectionViewportPosition(column) + 20, 10)
    QTest.mouseClick(headings.viewport(), LEFT, pos=point)


@pytest.fixture
def quotes(analyst):
    """Twelve scenarios, of which Q4 and Q9 fail and Q12 is a sample. The status bar has led to the first failure."""
    fees = {number: number * 100 for number in range(1, 12)} | {4: 1, 9: 2, 12: 0}
    analyst.open_text("fees.ruleset", FEES + "".join(scenario(*each) for each in fees.items()))
    analyst.until(lambda: analyst.reads("State of the scenarios") == "✕ Scenarios: 9 of 11 pass")
    analyst.click("State of the scenarios")
    return analyst


@pytest.mark.slow
def test_failures_are_found_sorted_filtered_and_accepted(quotes):
    view = quotes.find("Scenarios")
    assert (view.currentIndex().row(), view.currentIndex().column(), view.hasFocus()) == (3, 2, True)
    assert rows(quotes)[3] == ("✕ Failed", "Q4", "£1.00", "✕ £400.00", "£400.00", "0%", "5 Apr 2026")
    assert rows(quotes)[11][:4] == ("Sample", "Q12", "", "£1,200.00")
    quotes.press("F4")
    assert quotes.find("Set of test facts").currentText() == "Q9"

    click_heading(quotes, 2)
    assert names(quotes)[:3] + names(quotes)[-2:] == ["Q4", "Q9", "Q1", "Q11", "Q12"]
    click_heading(quotes, 1)
    click_heading(quotes, 1)
    assert names(quotes)[:4] == ["Q12", "Q11", "Q10", "Q9"]
    quotes.fill("Filter the scenarios", "q1 passed")
    assert names(quotes) == ["Q11", "Q10", "Q1"]
    quotes.click("State of the scenarios")  # the filter hides every failure, and so gives way
    assert len(names(quotes)) == 12 and quotes.find("Set of test facts").currentText() == "Q9"

    quotes.press("Shift+F4")
    assert names(quotes) == ["Q9", "Q4"]
    quotes.fill("Expect", "Fee == 900")  # it passes now, but must stay while it is being worked on
    assert [each[:2] for each in rows(quotes)] == [("✓ Passed", "Q9"), ("✕ Failed", "Q4")]
    quotes.press("Ctrl+Z")
    assert [each[0] for each in rows(quotes)] == ["✕ Failed"] * 2
    quotes.click_row("Scenarios", "Q4")
    quotes.press("Ctrl+A", "Ctrl+Return")
    assert rows(quotes) == [] and quotes.reads("State of the scenarios") == "✓ Scenarios: 11 of 11 pass"
    quotes.press("Ctrl+Z")
    assert names(quotes) == ["Q9", "Q4"] and not quotes.document.is_modified


def test_the_cursor_stays_where_it_was_put_while_the_rows_were_being_arranged(quotes):
    quotes.turn_to("Edit")
    QTest.mouseClick(quotes.find("State of the scenarios"), LEFT)
    quotes.press("Down", settle=False)
    assert rows(quotes) and quotes.find("Set of test facts").currentText() == "Q5"


def test_cells_are_typed_and_a_bad_one_changes_nothing(quotes):
    quotes.type("£380\t")  # Tab passes over the actual value
    quotes.press("Right")
    quotes.type("5%\t16 Apr 2026\n")
    assert rows(quotes)[3] == ("✓ Passed", "Q4", "£380.00", "£380.00", "£400.00", "5%", "16 Apr 2026")
    before = quotes.workspace.ruleset
    quotes.type("soon\n")
    assert quotes.reads("Problem in the cell").startswith('✕ Start of “Q5”: "soon" is not a date')
    assert quotes.reads("Start of Q5") == "soon"
    quotes.press("Escape", "Left", "Left", "Left")
    quotes.type("1")
    assert "comes from the run" in quotes.reads("Problem in the cell")
    quotes.press("Left", "F2", "Return")
    assert quotes.workspace.ruleset is before
    quotes.press("Del")
    assert rows(quotes)[5][:3] == ("Sample", "Q6", "")
    quotes.press("Ctrl+Return")
    assert rows(quotes)[5][:3] == ("✓ Passed", "Q6", "£600.00")
    quotes.type("7")
    quotes.press("Up")
    quotes.type("none")
    quotes.press("Down")
    assert quotes.reads("Expected Fee of Q5") == "none" and rows(quotes)[5][2] == "£7.00"
    quotes.click_row("Scenarios", "Q8")
    assert "Expected Fee of “Q5”" in quotes.reads("Problem in the cell")
    assert quotes.find("Set of test facts").currentText() == "Q8"
    quotes.press(*["Ctrl+Z"] * 6)
    assert not quotes.document.is_modified


def test_rows_are_pasted_added_duplicated_and_deleted_in_one_step_each(quotes):
    clipboard, before = QApplication.clipboard(), quotes.workspace.ruleset
    clipboard.setText("£10\t5%\nmuch\t5%\n£30\tsome\n")
    quotes.press("Shift+F4")
    assert names(quotes) == ["Q4", "Q9"]
    with quotes.answering("OK") as said:
        quotes.press("Ctrl+V")
    assert "You copied 3 rows, but the filter shows 2" in said[0]
    quotes.press("Shift+F4")
    assert len(names(quotes)) == 12
    quotes.click_row("Scenarios", "Q12", column=4)
    with quotes.answering("OK") as said:
        quotes.press("Ctrl+V")
    assert "Price of “Scenario 13”" in said[0] and "Discount of “Scenario 14”" in said[0]
    assert quotes.workspace.ruleset is before
    clipboard.setText("£10\t5%\n£582.49\t0%\n")
    quotes.press("Ctrl+V")
    assert [each[3:6] for each in rows(quotes)[11:]] == [("£9.50", "£10.00", "5%"), ("£582.49", "£582.49", "0%")]

    quotes.click_row("Scenarios", "Q1")
    quotes.press("Shift+Down", "Ctrl+Shift+C")
    assert clipboard.text().splitlines()[:2] == [
        "Result\tScenario\tExpected Fee\tActual Fee\tPrice\tDiscount\tStart",
        "Passed\tQ1\t£100.00\t£100.00\t£100.00\t0%\t2 Apr 2026",
    ]
    clipboard.setText(clipboard.text().replace("Q2\t£200.00", "Q2\t£7.00"))
    quotes.press("Ctrl+V")
    assert rows(quotes)[1][:3] == ("✕ Failed", "Q2", "£7.00")
    quotes.press("Ctrl+D")
    assert names(quotes)[:5] == ["Q1", "Q1 copy", "Q2", "Q2 copy", "Q3"]
    quotes.press("Shift+Down", "Shift+Down", "Del")
    assert names(quotes)[:2] == ["Q1", "Q3"] and quotes.find("Set of test facts").currentText() == "Q3"
    quotes.click("Scenario")
    quotes.type("Mine\n")
    assert rows(quotes)[-1][:2] == ("Sample", "Mine")
    quotes.press(*["Ctrl+Z"] * 6)
    assert quotes.workspace.ruleset is before


def test_the_toolbar_lists_the_nearest_of_many_and_leads_to_the_rest(analyst):
    analyst.open_text("fees.ruleset", FEES + "".join(scenario(each, 0) for each in range(1, 301)))
    analyst.press("Ctrl+L", "End", "Return")
    analyst.type("q250\n")
    assert names(analyst) == ["Q250"] and analyst.find("Set of test facts").currentText() == "Q250"
    assert analyst.reads("State of the scenarios") == ""
    analyst.press("Ctrl+L", "Down", "Return")  # the filter must not hide what was chosen
    assert names(analyst) == ["Q250", "Q251"]


def test_a_long_run_shows_its_progress_and_can_be_cancelled(analyst):
    endless = (
        'ruleset "Loop"\n    limit 2000000000\nfact this\n    N: long\nrule "Up"\n    if N > 0\n    then N = N + 1\n'
    )
    facts = "".join(f'scenario "S{each}"\n    given {{"N": {each}}}\n    expect N == 0\n' for each in (0, 1))
    analyst.open_text("loop.ruleset", endless + facts)
    analyst.until(lambda: analyst.reads("State of the scenarios") == "Scenarios: Running 1 of 2…")
    analyst.turn_to("Scenarios")
    analyst.until(lambda: analyst.reads("Coverage") == "Running 0 of 1…")  # the first is not run again
    analyst.click("Cancel the scenarios")
    assert analyst.reads("Coverage").endswith("Not run since the last edit")
    analyst.click_row("Scenarios", "S1", column=4)
    analyst.type("0\n")
    assert [each[0] for each in rows(analyst)] == ["✓ Passed"] * 2
