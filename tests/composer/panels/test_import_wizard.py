"""The import wizard and Refresh, worked as an analyst would."""

from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
from openpyxl import load_workbook
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import engine
from composer.commands.workbooks import WorkbookCommands
from engine.facts.files import read_records
from engine.formats.saving import write_document
from engine.model.documents import Document
from tests.composer.analyst import LEFT, _answer
from tests.composer.dialogs import dialog_button, push, working
from tests.engine.formats.workbook.samples import workbook
from tests.support import CORPUS

MOTOR = CORPUS.parent / "examples" / "motor"
PRICES = [["Parcel prices"], [], [None, "Zone"], ["Weight", "A", "B"], ["0-5", 4, 6], ["5-20", 9, 12]]
ZONES = [["Country", "Zone"], ["DE", "A"], ["FR", "B"]]


def saved(name, rows, **further):
    Path(name).write_bytes(workbook(rows, **further))
    return Path(name).resolve()


def choosing(path):
    return lambda: _answer(QApplication.activeModalWidget(), path)


def worked_out(analyst):
    analyst.until(lambda: QApplication.activeModalWidget().outcome is not None)


def click(analyst, name, *at):
    """Clicks a part of the dialog, or one of its cells."""
    view = analyst.find(name)
    point = view.visualRect(view.model().index(*at)).center() if at else view.rect().center()
    QTest.mouseClick(view.viewport() if at else view, LEFT, pos=point)


def fill(analyst, name, text):
    click(analyst, name)
    analyst.press("Ctrl+A", settle=False)
    analyst.type(text)
    if popup := QApplication.activePopupWidget():
        popup.hide()


def select(analyst, name, text):
    box = analyst.find(name)
    box.setFocus()
    analyst.press("Home", *["Down"] * box.findText(text), settle=False)


def finishing(analyst, answer):
    worked_out(analyst)
    assert dialog_button(answer).isEnabled(), analyst.reads("What to check")
    push(answer)


def price(analyst, **facts):
    return engine.load(Document((analyst.workspace.ruleset,))).run(facts).facts["Price"]


@pytest.fixture
def parcels(analyst):
    def wizard():
        worked_out(analyst)
        assert "Two bands meet at 5" in analyst.reads("What to check")
        assert not dialog_button("Import").isEnabled()
        select(analyst, "Which band has the value at which two meet", "the band that ends there")
        click(analyst, "Columns", 3, 0)
        fill(analyst, "Member", "Price")
        worked_out(analyst)
        analyst.click_tab("Parts of the import", 1)
        assert analyst.rows("Resulting rows")[2] == ("(5..20]", '"A"', "9")
        assert not analyst.workspace.documents
        finishing(analyst, "Import")

    with working(analyst, choosing(saved("parcels.xlsx", PRICES, Zones=ZONES)), wizard):
        analyst.press("Ctrl+O")
    return analyst


def test_an_opened_workbook_prices_and_is_refreshed_in_one_step(parcels):
    assert (price(parcels, Country="FR", Weight=5), parcels.document.is_modified) == (6, True)
    prices = [[None, "Zone"], ["Weight", "B", "A"], ["0-5", 7, 4], ["5-20", 12, 9], ["20+", 30, 25]]
    newer = saved("next.xlsx", prices, Zones=[each[::-1] for each in ZONES])

    def differences():
        assert parcels.rows("Changes")
        assert price(parcels, Country="FR", Weight=5) == 6
        push("Refresh")

    with working(parcels, choosing(newer), differences):
        parcels.command("Refresh tables")
    assert [price(parcels, Country="FR", Weight=each) for each in (5, 20, 21)] == [7, 12, 30]
    parcels.press("Ctrl+Z")
    assert price(parcels, Country="FR", Weight=5) == 6


def test_a_refresh_asks_for_a_heading_that_has_gone(parcels):
    def wizard():
        worked_out(parcels)
        assert "The heading of Country is no longer there" in parcels.reads("What to check")
        select(parcels, "What the column is", "If: a value or a test")
        finishing(parcels, "Continue")

    newer = saved("next.xlsx", PRICES, Zones=[["Land", "Zone"], ["FR", "A"]])
    with working(parcels, choosing(newer), wizard, lambda: push("Refresh")):
        parcels.command("Refresh tables")
    assert price(parcels, Country="FR", Weight=5) == 4
    assert ("import column Land", "if: Country") in parcels.rule("Zones").details


def test_a_range_is_picked_and_unread_cells_are_left_out(analyst):
    def wizard():
        fill(analyst, "Range", "A1:B4\n")
        worked_out(analyst)
        assert "Rates!B3" in analyst.reads("What to check")
        assert analyst.rows("Cells of the sheet")[2] == ("M", "✕ ask us")
        click(analyst, "Leave out the rows of unread cells")
        finishing(analyst, "Import")

    rows = [["Size", "Price"], ["S", 1], ["M", "ask us"], ["L", 3], ["Draft", 4]]
    with working(analyst, choosing(saved("sizes.xlsx", rows)), wizard):
        analyst.press("Ctrl+O")
    assert analyst.rule("Rates").table.rows == (('"S"', "1"), ('"L"', "3"))


def test_a_table_that_was_not_found_is_selected_with_the_keys(analyst):
    def wizard():
        worked_out(analyst)
        assert analyst.reads("What the import does").startswith("No table was found")
        click(analyst, "Cells of the sheet", 0, 0)
        analyst.press(*["Shift+Right"] * 3, "Shift+Down", settle=False)
        click(analyst, "Table from selection")
        finishing(analyst, "Import")

    with working(analyst, choosing(saved("gap.xlsx", [["Size", None, None, "Price"], ["S", None, None, 1]])), wizard):
        analyst.press("Ctrl+O")
    assert price(analyst, Size="S") == 1


@pytest.mark.slow
@pytest.mark.skipif(not MOTOR.exists(), reason="The motor example is not there.")
def test_the_motor_rates_price_300_quotes_and_are_refreshed(analyst):
    (whole,) = engine.read_document(MOTOR / "motor.ruleset").rulesets
    rules = tuple(each for each in whole.rules if not each.table or each.name == "Cover")
    rules = tuple(replace(each, origin=None) for each in rules)
    write_document(Document((replace(whole, rules=rules, scenarios=(), origin=None),)), "motor.ruleset")
    analyst.open(Path("motor.ruleset").resolve())
    quotes = [*load_workbook(MOTOR / "quotes.xlsx").active.iter_rows(min_row=5, values_only=True)]

    def premiums():
        loaded = engine.load(Document((analyst.workspace.ruleset,)))
        root = loaded.checked.root
        return [loaded.run(each.facts(root)).facts for each in read_records(str(MOTOR / "quotes.xlsx"), root)]

    def wizard():
        click(analyst, "Tables to import", 3, 0)
        click(analyst, "Columns", 0, 0)
        fill(analyst, "Member", "District")
        analyst.find("Text matches in any letter case").setFocus()
        analyst.press("Space", settle=False)
        finishing(analyst, "Import")

    with working(analyst, choosing(MOTOR / "rates.xlsx"), wizard):
        analyst.command("Import tables")
    before = premiums()
    assert [each["Premium"] for each in before] == [round(Decimal(row[-1] or 0), 2) for row in quotes]
    assert (len(before), analyst.document.history.count()) == (300, 1)

    book = load_workbook(MOTOR / "rates.xlsx")
    book["Postcodes"].append(["ZE", "A"])
    book["Age bands"].move_range("A3:A9", cols=4)
    for row in book["Base rates Apr 2026"]["B5:F14"]:
        for cell in row:
            cell.value += 10
    book.save("rates July.xlsx")
    with working(analyst, choosing(Path("rates July.xlsx").resolve()), lambda: push("Refresh")):
        analyst.command("Refresh tables")
    for old, new in zip(before, premiums(), strict=True):
        rise = 10 * (str(old["Start"]) >= "2026-04")
        assert (new["BaseRate"], new["AgeFactor"]) == (old["BaseRate"] + rise, old["AgeFactor"])
    assert analyst.rule("Postcodes").table.rows[-1] == ('"ZE"', '"A"')


def test_pasted_cells_with_any_headings_fill_an_empty_table(analyst):
    analyst.open_text("p.ruleset", 'format 2\nruleset "P"\n    mode sequential\n')
    analyst.press("Ctrl+Shift+T")
    analyst.type("Price")
    analyst.press("Return")
    cells = [["Weight", "Zone A", "Zone B"], ["0-5", "4", "6"], ["6-20", "9", "12"]]
    before = analyst.workspace.ruleset
    with working(analyst, lambda: finishing(analyst, "Import")):
        WorkbookCommands(analyst.window.context, analyst.window).paste_table(cells)
    (rule,) = analyst.workspace.ruleset.rules
    assert (rule.name, rule.details, rule.table.required, rule.table.across) == ("Price", (), True, "Zone")
    assert price(analyst, Weight=7, Zone="Zone B") == 12
    analyst.press("Ctrl+Z")
    assert analyst.workspace.ruleset == before


def test_rules_that_run_across_are_turned_and_refreshed(analyst):
    def wizard():
        analyst.find("Each rule is a column").setFocus()
        analyst.press("Space", settle=False)
        worked_out(analyst)
        assert "Rates!C1" in analyst.reads("What to check")
        assert analyst.find("Range").text() == "A1:D3"
        select(analyst, "What the column is", "If: exactly this text")
        finishing(analyst, "Import")

    rows = [["Kind", "Box", "Other", "Box"], ["Size", "S", "S", "L"], ["Price", 1, 2, 3]]
    with working(analyst, choosing(saved("across.xlsx", rows)), wizard):
        analyst.press("Ctrl+O")
    assert [price(analyst, Kind=each, Size="S") for each in ("Box", "Other")] == [1, 2]
    newer = [[*row, more] for row, more in zip(rows, ("Tube", "L", 9), strict=True)]
    with working(analyst, choosing(saved("next.xlsx", newer)), lambda: push("Refresh")):
        analyst.command("Refresh tables")
    assert price(analyst, Kind="Tube", Size="L") == 9


def test_a_workbook_whose_if_and_then_sheet_is_refused_can_go_to_the_wizard(analyst):
    def wizard():
        click(analyst, "Tick none")
        worked_out(analyst)
        assert analyst.reads("What the import does") == "Tick a table"
        click(analyst, "Tick all")
        finishing(analyst, "Import")

    path = saved("own.xlsx", [["if Size", "then Price", "Agreed by"], ["S", 1, "Sales"]])
    with working(analyst, choosing(path), lambda: push("Pick its tables…"), wizard):
        analyst.press("Ctrl+O")
    assert price(analyst, Size="S") == 1
