"""The window asks how a table is written, keeps the answer, and says what it left out."""

import json
from pathlib import Path

from openpyxl import Workbook
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.composer.analyst import LEFT
from tests.composer.forms import filling

RULES = 'ruleset "R"\nfact this\n Amount: decimal\n Big: bool = false\nrule "r"\n if Amount > 100\n then Big = true\n'
OK = Qt.Key.Key_Return


def test_one_message_tells_of_failed_rows_and_of_what_was_left_out(analyst):
    analyst.open_text("r.ruleset", RULES)
    Path("f.csv").write_text("Sales\nName;Amount\na;5\nb;lots\n")
    with analyst.answering(Path("f.csv").resolve(), "out.jsonl", OK) as said:
        analyst.command("Run on a file of facts")
    assert said[0].startswith("1 of 2 runs failed.")
    assert said[0].endswith('What stands above the header was left out: "Sales".')


def test_a_batch_asks_once(analyst):
    analyst.open_text("r.ruleset", RULES)
    Path("f.csv").write_text("Sales\nName;Amount\na;1.125\n")
    with analyst.answering(Path("f.csv").resolve(), "out.jsonl", "Decimal comma", OK) as said:
        analyst.command("Run on a file of facts")
    assert json.loads(Path("out.jsonl").read_text())["facts"]["Amount"] == 1125
    assert said[0].endswith('\nf.csv:1: What stands above the header was left out: "Sales".')
    analyst.press("Ctrl+S")
    assert 'detail "decimal of f.csv" "comma"' in Path("r.ruleset").read_text()
    with analyst.answering(Path("f.csv").resolve(), "again.jsonl", OK):
        analyst.command("Run on a file of facts")
    assert Path("again.jsonl").read_text() == Path("out.jsonl").read_text()


def test_an_import_of_scenarios_asks(analyst):
    analyst.open_text("r.ruleset", RULES)
    Path("f.csv").write_text("Scenario;Amount;expect Big\nA;1.125;no\n")
    with analyst.answering(Path("f.csv").resolve(), "Decimal point", OK):
        analyst.command("Import scenarios")
    analyst.until(lambda: analyst.rows("Scenarios")[0][:2] == ("✓ Passed", "A"))


def test_the_file_of_a_scenario_says_what_it_leaves_out_and_asks_when_it_is_copied(analyst):
    Path("f.csv").write_text("Sales\nName;Amount\na;1.125\n")
    analyst.open_text("r.ruleset", f'{RULES}scenario "S"\n given "f.csv"\n')
    analyst.until(lambda: "above the header was left out" in analyst.reads("Source of the test facts"))
    with analyst.answering("Decimal comma"):
        analyst.click("Copy them into the scenario")
    assert json.loads(analyst.document.content.rulesets[0].scenarios[0].given)["Amount"] == 1125


def test_a_new_ruleset_asks_for_the_sheet_and_then_the_dates(analyst):
    book = Workbook()
    for sheet, name in ((book.active, "Ann"), (book.create_sheet("Feb"), "Bo")):
        for row in (["Report"], ["Name", "Day", "Rate (%)"], [name, "01/02/2024", 5]):
            sheet.append(row)
    book.save("f.xlsx")

    def steps(form):
        with form.answering(Path("f.xlsx").resolve(), "Feb"):
            QTest.mouseClick(form.find("Choose a file"), LEFT)
        assert form.reads("How the sample was read").startswith("f.xlsx:1: What stands above the header")
        with form.answering("Day first"):
            form.finish("Create")

    with filling(analyst, "New ruleset", steps):
        analyst.press("Ctrl+Shift+N")
    (ruleset,) = analyst.document.content.rulesets
    assert json.loads(ruleset.scenarios[0].given) == {"Name": "Bo", "Day": "2024-02-01T00:00:00", "RatePercent": 5}
    assert ruleset.details == (("sheet of f.xlsx", "Feb"), ("dates of f.xlsx", "dmy"))


def test_a_batch_asks_once_what_a_column_is(analyst):
    analyst.open_text("r.ruleset", RULES)
    Path("f.csv").write_text("Name,Betrag\na,500\n")

    def steps(form):
        assert "The rules need Amount" in form.reads("What is wrong")
        QTest.keyClick(form.find("Columns"), Qt.Key.Key_Down)
        QTest.keyClick(form.find("What the column is"), Qt.Key.Key_Down)
        form.finish("OK")

    with filling(analyst, "What the columns are", steps), analyst.answering(Path("f.csv").resolve(), "out.jsonl"):
        analyst.command("Run on a file of facts")
    assert json.loads(Path("out.jsonl").read_text())["facts"] == {"Name": "a", "Amount": 500, "Big": True}
    assert ("column Betrag", "Amount") in analyst.document.content.rulesets[0].details
    with analyst.answering(Path("f.csv").resolve(), "again.jsonl"):
        analyst.command("Run on a file of facts")
    assert Path("again.jsonl").read_text() == Path("out.jsonl").read_text()
