"""The results beside the editor: worked out after each edit, formatted, and traced to a table's row."""

from decimal import Decimal

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QWidget

from engine.facts.json_codec import parse_facts
from tests.composer.debugging import FACTS, answer, pills
from tests.composer.text_tab import put_cursor

GIVEN, CAUSE = "Test facts", "Why there are no results"
MOTOR = """format 2
ruleset "Motor rating"
    mode sequential
fact this
    Birth: datetime
    Postcode: string
    Group: int
    Start: datetime
    Value: decimal shown "£#,##0"
    Discount: decimal shown "0%"
    Age: int
    District: string
    BaseRate: decimal = 0 shown "£#,##0.00"
    AgeFactor: decimal = 1
    Loading: decimal = 0 shown "0%"
    Risk: decimal = 0 shown "£#,##0.00"
    Premium: decimal = 0 shown "£#,##0.00"
    Reasons: list of string = []
rule "Age"
    priority 91
    if true
    then Age = Start.Year - Birth.Year
rule "District"
    priority 90
    if true
    then District = Postcode.Substring(0, 2)
rule "Too young"
    priority 80
    if Age < 18
    then Reasons.Add("Too young for this car")
rule "Age factor"
    priority 70
    if Age > 50 and District != "E1"
    then AgeFactor = 0.88
rule "Loading"
    priority 55
    if Value > 10000
    then Loading = 0.12
rule "Risk"
    priority 50
    if true
    then Risk = BaseRate * AgeFactor
rule "Premium"
    priority 40
    if Reasons.Count == 0 or Value > 0
    then Premium = Risk * (1 + Loading) * (1 - Discount)
scenario "Q1005"
    given {"Birth": "1971-04-06", "Postcode": "YO14 8AH", "Group": 45, "Start": "2026-04-16", "Value": 12500,
           "Discount": 0}
table "Base rates"
    priority 60
    | if Group | then BaseRate |
    | 1 | 151.005 |
""" + "".join(f"    | {group} | {141 + 10 * group} |\n" for group in range(2, 61))


def results(analyst):
    analyst.until(lambda: analyst.window.context.results.latest is not None)
    return analyst.rows("Results") if analyst.all("Results") else []


def give(analyst, member, text):
    analyst.click_row(GIVEN, member, column=1)
    typed = QApplication.focusWidget().text()
    QApplication.focusWidget().insert(text)  # QTest cannot type a pound sign
    analyst.press("Return")
    return typed


def tip(analyst, name, row, column=1):
    return analyst.find(name).model().index(row, column).data(Qt.ItemDataRole.AccessibleDescriptionRole)


@pytest.fixture
def motor(analyst):
    analyst.open_text("motor.ruleset", MOTOR)
    results(analyst)
    return analyst


def test_a_result_that_is_only_renamed_has_no_former_value(motor):
    motor.select("Premium")
    put_cursor(motor.find("Then"), "Prem")
    with motor.answering("Price"):
        motor.press("Shift+F2")
    assert results(motor)[0] == ("Price", "£582.49")
    assert not motor.window.context.results.latest.earlier


def test_results_follow_each_edit_without_the_debugger(motor):
    assert results(motor) == [
        ("Premium", "£582.49"),
        ("Risk", "£520.08"),
        ("Loading", "12%"),
        ("BaseRate", "£591.00"),
        ("AgeFactor", "0.88"),
        ("Age", "55"),
        ("2 more", ""),
    ]
    assert "exactly 582.4896" in tip(motor, "Results", 0)
    assert motor.rows(GIVEN) == [
        ("Birth", "6 Apr 1971"),
        ("Postcode", "YO14 8AH"),
        ("Group", "45"),
        ("Start", "16 Apr 2026"),
        ("Value", "£12,500"),
        ("Discount", "0%"),
        ("8 set by the rules", ""),
    ]
    assert give(motor, "Discount", "5.5%") == "0%"
    assert results(motor)[:2] == [("Premium", "£550.45 was £582.49"), ("Risk", "£520.08")]
    assert ("Discount", "0.055") in motor.rows(GIVEN)  # 6% would not be what was given
    assert (give(motor, "Value", "£80,000"), give(motor, "Birth", "1 May 2009")) == ("12500", "6 Apr 1971")
    given = parse_facts(motor.workspace.ruleset.scenarios[0].given)
    assert (given["Discount"], given["Value"], given["Birth"]) == (Decimal("0.055"), 80000, "2009-05-01T00:00:00")
    assert ("Reasons", "Too young for this car was none") in results(motor)

    motor.select("Premium")
    motor.click("Then")
    motor.press("Ctrl+End")
    motor.type(" +")
    assert motor.reads("State of the results").strip() == "Out of date"
    assert results(motor)[0][0] == "Premium"
    assert motor.reads(CAUSE) == "✕ The rules have 1 error."
    motor.type(" 1")
    assert " was " in results(motor)[0][1]
    assert (motor.reads(CAUSE), motor.player.is_active, motor.all("Agenda")) == ("", False, [])


def test_a_click_asks_why_and_stepping_shows_what_is_set_so_far(motor):
    motor.click_row("Results", "Premium")
    assert "Premium" in answer(motor, "Why is Premium ≈ £582.49?")[0]
    assert motor.all(GIVEN)
    motor.select("Premium")
    assert pills(motor, "Then") == ["£0.00 → ≈ £582.49"]
    motor.press("Shift+F5", "F10", "F10", "F10")
    names = motor.column(FACTS, 0)
    assert names[:4] == ["Age", "District", "GIVEN", "Birth"]
    assert names.index("NOT SET YET") < names.index("Premium")
    motor.press("F8")
    assert motor.rows(FACTS)[0] == ("Premium", "£582.49 was £0.00")


def test_a_table_opens_at_the_row_that_hit(motor):
    motor.select("▦ Base rates")
    grid = motor.find("Decision table")
    motor.until(lambda: grid.currentIndex().row() == 44)
    assert grid.viewport().rect().contains(grid.visualRect(grid.currentIndex()))
    assert grid.model().headerData(44, Qt.Orientation.Vertical) == "✓ 45"
    assert (motor.rows("Decision table")[44], tip(motor, "Decision table", 44)) == (
        ("45", "£591.00"),
        "This row matched.",
    )
    assert motor.rows("Decision table")[0] == ("1", "151.005")
    give(motor, "Group", "2")
    motor.until(lambda: grid.currentIndex().row() == 1)
    motor.click_row("Decision table", "60")
    motor.press("Home")
    motor.type("61\n")
    results(motor)
    motor.settle()
    assert grid.viewport().rect().contains(grid.visualRect(grid.model().index(59, 0)))


def test_each_reason_for_no_results_has_a_way_there(analyst):
    fact = 'ruleset "R"\n    limit 600\nfact this\n    Price: decimal\n    Count: int = 0\n'
    rule = 'rule "Grow"\n    if Price > 5 and Count >= 0\n    then Count = Count + 1\n'
    analyst.open_text("r.ruleset", f'{fact}{rule}scenario "S"\n    given {{}}\n')
    assert results(analyst) == []
    assert "Price" in analyst.reads(CAUSE)
    analyst.click("Go to the value")
    analyst.type("1\n")
    assert results(analyst) == [("Count", "0")]
    give(analyst, "Price", "9")
    results(analyst)
    assert "Grow" in analyst.reads(CAUSE)
    analyst.click("Show where it stops")
    assert answer(analyst, "Why does the run not end?")


def test_an_endless_run_is_given_up_and_a_host_is_never_called_unasked(analyst, monkeypatch, tmp_path):
    monkeypatch.setattr("composer.state.results._LONGEST_RUN", 0.05)
    head = 'ruleset "R"\n    limit 100000000000\nfact this\n    Size: long = 4\nrule "R"\n    if Size > 0\n'
    analyst.open_text("endless.ruleset", f"{head}    then Size = Size + 1\n")
    assert (results(analyst), analyst.reads(CAUSE)) == ([], "This run is too long to repeat after each edit.")
    (tmp_path / "shop_host.py").write_text("class Shop:\n    pass\n")
    with analyst.answering(tmp_path / "shop_host.py"):
        analyst.command("host module")
    assert "host module" in analyst.reads(CAUSE)
    assert not analyst.window.context.results.job.is_pending


def test_many_rules_run_in_a_child_process(loans, monkeypatch):
    here = results(loans)
    monkeypatch.setattr("composer.state.results._MOST_COMPILED_HERE", 0)
    loans.press("Ctrl+W")
    loans.click("Sample: Loan decision")
    assert results(loans) == here
    assert ("Debt 1", "✕ retracted") in here


def test_inference_and_xml_have_results(loans):
    assert ("Offer 1", "+ asserted") in results(loans)
    assert ("Request 1.Status", "Approved") in results(loans)
    loans.command("Product returns")
    found = dict(results(loans))
    name = next(each for each in found if each.endswith(".Total"))
    loans.click_row("Results", name)
    assert answer(loans, f"Why is {name} {found[name]}?")


def test_a_format_is_chosen_with_a_preview_and_undone(motor):
    seen = []

    def choose():
        dialog = QApplication.activeModalWidget()
        labels = {each.accessibleName(): each for each in dialog.findChildren(QWidget)}
        QTest.keyClicks(field := dialog.findChild(QLineEdit), "0 x")
        seen.append((labels["What is wrong"].text(), dialog.accept_button.isEnabled()))
        QTest.keyClick(choices := dialog.findChild(QComboBox), Qt.Key.Key_Home)
        for _ in range(4):
            QTest.keyClick(choices, Qt.Key.Key_Down)
        seen.append(labels["Preview"].text())
        QTest.keyClick(field, Qt.Key.Key_Return)

    viewport, point = motor.point_at("Results", "AgeFactor")
    QTest.mouseClick(viewport, Qt.MouseButton.RightButton, pos=point)
    QApplication.sendEvent(
        viewport, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, viewport.mapToGlobal(point))
    )
    QTimer.singleShot(0, choose)
    motor.pick("Display format")
    assert "quotation marks" in seen[0][0]
    assert (seen[0][1], seen[1]) == (False, "0.88 is shown as 88%")
    assert ("AgeFactor", "88%") in results(motor)
    motor.press("Ctrl+Z")
    assert ("AgeFactor", "0.88") in results(motor)


def test_results_and_scenarios_follow_a_change_to_a_ruleset_that_is_run(analyst):
    half = 'ruleset "{}"\n  mode inference\nfact A\n  N: int\nrule "r"\n  if true\n  then {}\n'
    test = 'scenario "S"\n  given {"A": {"N": 0}}\n  expect A.N == 41\n'
    analyst.open_text(
        "two.ruleset", half.format("Outer", 'Run("Inner", A)') + test + half.format("Inner", "A.N = 17 + 24")
    )
    analyst.until(lambda: "1 of 1" in analyst.reads("State of the scenarios"))
    analyst.press("Ctrl+H")
    analyst.type("17")
    analyst.until(lambda: analyst.reads("Number found") == "1 place")
    analyst.fill("Replace with", "18")
    analyst.click("Replace all")
    analyst.until(lambda: "0 of 1" in analyst.reads("State of the scenarios"))
    assert results(analyst) == [("A 1.N", "42 was 41")]
