"""The grid as a spreadsheet: matrices, sorting and filtering, changes of many cells, notes and missing rows."""

from decimal import ROUND_CEILING, Decimal

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from composer.document.table_edits import Adjustment
from composer.state.grid import TableEvaluation
from tests.composer.grid import GRID, MATRIX, RATES, ROWS, click, paste, rows


@pytest.fixture
def motor(analyst):
    analyst.open_text("motor.ruleset", MATRIX)
    click(analyst, 0, 0)
    return analyst


@pytest.fixture
def fees(analyst):
    analyst.open_text("rates.ruleset", RATES)
    click(analyst, 0, 2)
    return analyst


def results(analyst):
    return [each[2] for each in rows(analyst)]


def test_a_hole_is_filled_in_its_place_and_cleared_again(motor, qtmodeltester):
    assert motor.rows(GRID)[0][1:] == ("£910.00", "no row", "£1,240.50")
    qtmodeltester.check(motor.find(GRID).model())
    before = rows(motor)
    click(motor, 0, 2)
    motor.type("1000\n")
    assert rows(motor) == [before[0], ("[17..25)", '"B"', "1000"), *before[1:]]
    motor.press("Up", "Del")
    assert rows(motor) == before


def test_headings_are_changed_added_and_deleted(motor):
    motor.type("[18..25)\n")
    click(motor, 0, 1)
    with motor.answering("North"):
        motor.press("Ctrl+F2")
    assert [each[:2] for each in rows(motor)[:2]] == [("[18..25)", '"North"'), ("[18..25)", '"C"')]
    with motor.answering("South"):
        motor.command("Add column to the matrix")
    motor.settle()
    assert motor.reads("About this cell") == "✕ Fill in this cell."
    motor.type("7\n")
    assert ("[18..25)", '"South"', "7") in rows(motor)
    motor.command("Delete column")
    click(motor, 2, 0)
    motor.type(">= 60\t300\n")
    click(motor, 1, 0)
    motor.press("Ctrl+Del")
    assert results(motor) == ["910", "1240.50", "300"]


def test_a_pasted_matrix_goes_by_its_headings(motor):
    paste(motor, "Age\tC\tA\n[25..60)\t1\t2\n>= 60\t3\t4\n")
    assert results(motor) == ["910", "1240.50", "2", "465", "1", "4", "3"]
    click(motor, 0, 1)
    paste(motor, "5\t6\n7\t8\n")
    assert results(motor) == ["5", "6", "1240.50", "7", "8", "1", "4", "3"]
    assert motor.document.history.count() == 2


def test_the_hit_is_marked_in_its_cell(motor):
    motor.window.context.grid.show_evaluation(TableEvaluation({3}))
    assert [motor.find(GRID).model().appearance(1, at)[0].note for at in (1, 2, 3)] == ["", "✓", ""]


def test_a_table_that_cannot_be_a_matrix_says_why(analyst):
    analyst.open_text("motor.ruleset", MATRIX.replace('"B"     |', '"A"     |'))
    assert "Rows 3 and 4 have the same tests" in analyst.reads("About the matrix")
    analyst.find("List or matrix").setFocus()
    analyst.type("L")
    assert (analyst.rule("Fees").table.across, analyst.all("About the matrix")) == ("", [])


def test_missing_rows_are_added_and_are_faults_until_filled(analyst):
    analyst.open_text("motor.ruleset", MATRIX.replace("[25..60)", "[30..60)"))
    analyst.command("Add the missing rows")
    added = [each[:2] for each in rows(analyst) if each[2] == "?"]
    assert added == [("[17..25)", '"B"'), *(("[25..30)", f'"{each}"') for each in "ABC")]
    analyst.settle()
    assert analyst.window.context.checks.checked.errors


def test_sorting_and_filtering_move_no_row_and_edits_find_theirs(fees):
    fees.press("Alt+Shift+Down", "Alt+Shift+Down")
    assert [each[2] for each in fees.rows(GRID)[:3]] == ["12.50", "4.90", "0"]
    fees.press("Alt+Down", "Ctrl+Return")
    assert rows(fees) == ROWS
    fees.press("Ctrl+F")
    fees.type("eu\n")
    fees.type("5\n")
    assert (results(fees), fees.reads("Rows shown")[:6]) == (["0", "5", "12.50"], "2 of 3")
    fees.press("Ctrl+Del")
    fees.click("Show all")
    assert [each[2] for each in fees.rows(GRID)[:2]] == ["5", "12.50"]


def test_a_filter_finds_what_is_shown(analyst):
    analyst.open_text("motor.ruleset", MATRIX.replace("    across Area\n", ""))
    click(analyst, 0, 0)
    analyst.press("Ctrl+F")
    analyst.type("1,240\n")
    assert (analyst.rows(GRID)[0][2], analyst.reads("Rows shown")[:6]) == ("£1,240.50", "1 of 5")


def test_a_note_stays_with_its_row(fees):
    with fees.answering("agreed"):
        fees.press("Shift+F2")
    fees.press("Alt+Down", "Ctrl+Return")
    click(fees, 0, 3)
    fees.type("=first\n")
    assert fees.rule("Fees").table.notes == ("=first", "", "agreed")


def test_text_is_replaced_and_numbers_are_changed_in_one_step_each(fees):
    def fill():
        dialog = QApplication.activeModalWidget()
        for field, text in zip(dialog.findChildren(QLineEdit), ("eu", "Europe"), strict=True):
            QTest.keyClicks(field, text)
        dialog.accept()

    QTimer.singleShot(50, fill)
    fees.press("Ctrl+H")
    fees.press("Ctrl+A")
    with fees.answering("10%"):
        fees.command("Change numbers")
    assert rows(fees) == [('"Europe"', ">= 100", "0"), ('"Europe"', "-", "5.39"), ('"US", "CA"', "[0..50)", "13.75")]
    assert fees.document.history.count() == 2


@pytest.mark.parametrize(
    ("cell", "adjustment", "unit", "expected"),
    [
        ("4.90", Adjustment(Decimal("3.5"), True, Decimal("0.05")), "1", "5.05"),
        ("101", Adjustment(Decimal(1), True, Decimal(10), ROUND_CEILING), "1", "110"),
        ("[0..50)", Adjustment(Decimal(-5), False), "1", "[-5..45)"),
        ("0.05", Adjustment(Decimal(1), False), "0.01", "0.06"),
        ("5%", Adjustment(Decimal(1), False), "0.01", "6%"),
        ("Total * 2", Adjustment(Decimal(1), False), "1", None),
    ],
)
def test_an_adjustment_is_exact(cell, adjustment, unit, expected):
    assert adjustment.applied(cell, Decimal(unit)) == expected
