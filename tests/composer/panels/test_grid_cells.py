"""Tests that are typed or pasted into the grid, and the questions and lists of a workbook's import."""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from tests.composer.dialogs import push, working
from tests.composer.grid import GRID, RATES, ROWS, click, paste, rows
from tests.engine.formats.workbook.samples import workbook

BANDS = [["if Total", "then Fee", "Notes"], ["0 - 11,600", 1, "agreed"]]


@pytest.fixture
def fees(analyst):
    analyst.open_text("rates.ruleset", RATES)
    click(analyst, 0, 0)
    return analyst


def test_a_typed_test_is_that_test(fees):
    fees.type("not RU, BY\tat least 5\n")
    click(fees, 1, 0)
    fees.type("any\n")
    assert [each[:2] for each in rows(fees)[:2]] == [('not("RU", "BY")', ">= 5"), ("-", "-")]


@pytest.mark.parametrize(
    ("column", "typed", "cause"),
    [
        (1, "4,90", "two ways"),
        (1, "20-10", "lower end first"),
        (0, "Other", "in quotes"),
        (0, "> 5", "holds text"),
        (0, "EU and Asia", "two ways"),
    ],
)
def test_a_refused_cell_is_kept_and_marked_though_it_would_parse(fees, column, typed, cause):
    click(fees, 2, column)
    fees.type(f"{typed}\n")
    fees.settle()
    shown = fees.rows(GRID)[2][column]
    assert shown.startswith(f"{typed} ")
    assert cause in shown
    assert fees.window.context.checks.fresh.errors


def test_a_paste_is_read_in_the_dialect_that_its_column_shows(fees):
    click(fees, 0, 1)
    paste(fees, ">= 1.000\n>= 9,90\n4,90\n")
    assert [each[1] for each in rows(fees)] == [">= 1000", ">= 9.90", "4.90"]


def test_a_paste_with_two_readings_asks(fees):
    click(fees, 0, 1)
    with working(fees, lambda: push("Cancel")):
        paste(fees, "0 - 11,600\n")
    assert rows(fees) == ROWS
    with fees.answering("Decimal point"):
        paste(fees, "0 - 11,600\n")
    assert rows(fees)[0][1] == "[0..11600]"


def test_an_import_asks_and_lists_what_it_left_out(fees):
    (path := Path("bands.xlsx").resolve()).write_bytes(workbook(BANDS))
    with fees.answering(path, "Decimal point", "OK", Qt.Key.Key_Return) as said:
        fees.command("Import tables")
    assert any('Left out column C ("Notes")' in each for each in said)
    assert fees.rule("Rates").table.rows == (("[0..11600]", "1"),)


def test_opening_a_workbook_asks_and_lists_what_it_left_out(analyst):
    (path := Path("bands.xlsx").resolve()).write_bytes(workbook(BANDS))
    with analyst.answering(path, "Decimal point", "OK") as said:
        analyst.press("Ctrl+O")
    assert any('Left out column C ("Notes")' in each for each in said)
    assert analyst.rows(GRID)[0] == ("[0..11600]", "1")
