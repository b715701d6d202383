"""The grid of a decision table, and workbooks in the window."""

from pathlib import Path

import pytest
from openpyxl import Workbook, load_workbook
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSlider, QApplication, QLineEdit

from composer.state.grid import TableEvaluation
from tests.composer.analyst import LEFT, TREE
from tests.composer.grid import GRID, RATES, ROWS, click, paste, rows


@pytest.fixture
def fees(analyst):
    analyst.open_text("rates.ruleset", RATES)
    click(analyst, 0, 0)
    return analyst


def headings(analyst):
    return [*map(str, analyst.workspace.item.table.columns)]


def add_column(analyst, side, member):
    with analyst.answering(member):
        analyst.click(f"{side} column")


def test_the_grid_takes_the_place_of_the_clauses(fees, qtmodeltester):
    assert fees.rows(GRID)[:3] == [("EU", ">= 100", "0"), ("EU", "any", "4.90"), ("US, CA", "[0..50)", "12.50")]
    assert not fees.all("If")
    qtmodeltester.check(fees.find(GRID).model())
    fees.select("Other")
    assert fees.all("If")
    assert not fees.all(GRID)


def test_a_new_table_is_built_from_the_keyboard_and_runs(fees):
    fees.press("Ctrl+Shift+T")
    add_column(fees, "Then", "fee")
    add_column(fees, "If", "Level")
    assert headings(fees) == ["if Level", "then Fee"]
    fees.type("go\t5%\n")
    assert fees.workspace.item.table.rows == (("Gold", "0.05"),)
    fees.press("F5")
    assert ("Fee", "0.05") in [(name, value.split()[0]) for name, value in fees.rows("Facts at this step") if value]


def test_a_new_table_is_required_until_a_miss_is_usual(fees):
    fees.press("Ctrl+Shift+T")
    assert fees.workspace.item.table.required
    fees.find("Hit policy").setFocus()
    fees.type("Add")
    assert (fees.workspace.item.table.hit, fees.find("Required").isChecked()) == ("sum", False)


@pytest.mark.parametrize(("name", "field"), [("Required", "required"), ("Ignore case", "ignore_case")])
def test_a_setting_is_one_step_to_undo(fees, name, field):
    fees.find(name).setFocus()
    fees.press("Space")
    assert getattr(fees.workspace.item.table, field)
    fees.press("Ctrl+Z")
    assert not fees.find(name).isChecked()


def test_ranks_start_from_the_cells_and_are_changed_in_the_columns_dialog(analyst):
    grid = '    | if A | then Status |\n    | - | "Yes" |\n    | > 1 | "On hold" |\n'
    analyst.open_text("s.ruleset", f'ruleset "S"\nfact this\n    A: int\n    Status: string\ntable "T"\n{grid}')
    click(analyst, 0, 1)
    analyst.find("Hit policy").setFocus()
    analyst.type("The b")
    assert headings(analyst)[1] == 'then Status ranked "Yes", "On hold"'

    def rank():
        dialog = QApplication.activeModalWidget()
        (field,) = (each for each in dialog.findChildren(QLineEdit) if each.accessibleName() == "Ranked values")
        field.setText('"On hold", "Yes"')
        dialog.accept()

    analyst.settle()
    click(analyst, 0, 1)
    QTimer.singleShot(50, rank)
    analyst.press("Ctrl+F2")
    assert headings(analyst)[1] == 'then Status ranked "On hold", "Yes"'


def test_each_cell_is_one_step_to_undo_and_enter_moves_down(fees):
    fees.type("New Zealand, AU\nJP\n")
    fees.settle()
    assert [each[0] for each in rows(fees)] == ['"New Zealand", "AU"', '"JP"', '"US", "CA"']
    fees.settle()
    fees.press("Ctrl+Z")
    assert rows(fees)[1] == ROWS[1]
    assert fees.find(GRID).currentIndex().row() == 1
    fees.press("Ctrl+Z")
    assert rows(fees) == ROWS


def test_opening_and_leaving_a_cell_changes_nothing(fees):
    fees.press("F2", "Return", "Right", "Return", "Return")
    fees.type("junk")
    fees.press("Escape")
    assert not fees.document.history.count()


def test_the_editor_suits_the_column(fees):
    add_column(fees, "If", "Rush")
    fees.type("y\n")
    add_column(fees, "If", "Due")
    fees.type(">= 31 Jan 2024")
    assert type(fees.find("Cell")).__name__ == "DateBox"
    fees.press("Return")
    add_column(fees, "If", "Level")
    fees.type("Gold, s")
    popup = QApplication.activePopupWidget()
    QTest.keyClick(popup, Qt.Key.Key_Down)
    QTest.keyClick(popup, Qt.Key.Key_Return)
    assert [rows(fees)[at][at + 2] for at in range(3)] == ["true", ">= 2024-01-31", "Gold, Silver"]
    assert not fees.window.context.checks.diagnostics


def test_a_fault_is_marked_in_its_cell_and_problems_leads_there(fees):
    click(fees, 1, 2)
    fees.type("free\n")
    fees.settle()
    assert fees.rows(GRID)[1][2].startswith("free Order has no member")
    fees.select("Other")
    fees.turn_to("Problems")
    fees.click_row("Problems", "Fees · Row 2")
    view = fees.find(GRID)
    assert (view.hasFocus(), view.currentIndex().row(), view.currentIndex().column()) == (True, 1, 2)
    assert fees.reads("About this cell").startswith("✕")


def test_delete_and_fill_down_act_on_cells_and_not_on_the_table(fees):
    fees.press("Right", "Shift+Down", "Shift+Down", "Ctrl+D")
    assert [each[1] for each in rows(fees)] == [">= 100"] * 3
    fees.press("Del")
    assert [each[1] for each in rows(fees)] == [""] * 3
    assert [each.name for each in fees.workspace.ruleset.rules] == ["Fees", "Other"]
    assert fees.document.history.count() == 2


def test_rows_are_moved_inserted_and_deleted(fees):
    fees.press("Alt+Down", "Alt+Down", "Alt+Down")
    assert rows(fees) == [ROWS[1], ROWS[2], ROWS[0]]
    assert fees.rule("Fees").priority == 10
    fees.press("Ctrl+Return")
    assert rows(fees) == [ROWS[1], ROWS[2], ("", "", ""), ROWS[0]]
    fees.press("Shift+Up", "Ctrl+Del")
    assert rows(fees) == [ROWS[1], ROWS[0]]


def test_columns_are_moved_changed_and_deleted(fees):
    fees.press("Alt+Right")
    assert (headings(fees), rows(fees)[0]) == (["if Total", "if Region", "then Fee"], (">= 100", '"EU"', "0"))
    with fees.answering("Region.ToUpper()"):
        fees.press("Ctrl+F2")
    assert headings(fees)[1] == "if Region.ToUpper()"
    fees.command("Delete column")
    assert rows(fees)[0] == (">= 100", "0")


def test_the_hit_policy_is_chosen_in_words(fees):
    fees.find("Hit policy").setFocus()
    fees.press("Down", "Down")
    assert (fees.find("Hit policy").currentText(), fees.rule("Fees").table.hit) == ("Every matching row acts", "all")


def test_a_paste_grows_the_table_in_one_step(fees):
    click(fees, 2, 0)
    paste(fees, '"UK,\nIE"\t< 5\t€1,50\r\nJP\t\t2\r\n""\t-\t3\r\n')
    assert rows(fees)[2:] == [('"UK", "IE"', "< 5", "1.50"), ('"JP"', "", "2"), ('""', "-", "3")]
    fees.press("Ctrl+Z")
    assert rows(fees) == ROWS


def test_what_is_copied_pastes_back_the_same(fees):
    fees.press("Ctrl+A", "Ctrl+C")
    assert QApplication.clipboard().text() == "EU\t>= 100\t0\nEU\t-\t4.90\nUS, CA\t[0..50)\t12.50\n"
    click(fees, 3, 0)
    fees.press("Ctrl+V")
    assert rows(fees) == ROWS + ROWS


def test_cells_with_headings_fill_a_new_table(fees):
    QTimer.singleShot(0, lambda: fees.pick("Add table"))
    fees.click("Add to the rules")
    QApplication.clipboard().setText("IF level\tthen rush\ngold\tyes\n")
    fees.click("Paste from Excel")
    assert (headings(fees), fees.workspace.item.table.rows) == (["if Level", "then Rush"], (("Gold", "true"),))


@pytest.mark.parametrize("leave", ["save", "run", "scroll", "tab", "select", "close"])
def test_an_open_cell_is_never_lost(fees, leave):
    click(fees, 1, 2)
    fees.type("77")
    if leave == "close":
        with fees.answering("Save"):
            fees.press("Ctrl+W")
        assert "| 77 " in Path("rates.ruleset").read_text()
        return
    {
        "save": lambda: fees.press("Ctrl+S"),
        "run": lambda: fees.press("F5"),
        "scroll": lambda: (
            fees.find(GRID).verticalScrollBar().triggerAction(QAbstractSlider.SliderAction.SliderToMaximum)
        ),
        "tab": lambda: fees.click_tab("View of the rules", 1),
        "select": lambda: fees.select("Other"),
    }[leave]()
    assert rows(fees)[1][2] == "77"
    assert ("| 77 " in Path("rates.ruleset").read_text()) == (leave == "save")


def test_any_edits_undone_save_the_original_bytes(fees):
    fees.press("Alt+Down", "Ctrl+Return", "Alt+Right", "Ctrl+A", "Ctrl+X", "Ctrl+V", "Ctrl+Del", "Ctrl+S")
    assert Path("rates.ruleset").read_text() != RATES
    fees.press(*["Ctrl+Z"] * fees.document.history.count(), "Ctrl+S")
    assert Path("rates.ruleset").read_text() == RATES


def test_a_published_version_can_be_copied_but_not_changed(fees, monkeypatch):
    monkeypatch.setattr(type(fees.document), "is_read_only", True)
    fees.workspace.changed.emit()
    fees.type("x")
    fees.press("Return", "Del", "Alt+Down", "Ctrl+C")
    assert (rows(fees), len(fees.rows(GRID)), QApplication.clipboard().text()) == (ROWS, 3, "EU\n")
    assert not fees.all("Cell")
    assert not fees.find("If column").isEnabled()


def test_an_evaluation_marks_the_hit_and_the_failed_test(fees):
    fees.window.context.grid.show_evaluation(TableEvaluation({1}, {0: 1}.get))
    assert fees.rows(GRID)[0][1] == ">= 100 This test failed."
    assert fees.find(GRID).model().headerData(1, Qt.Orientation.Vertical) == "✓ 2"
    fees.type("JP\n")
    assert fees.rows(GRID)[0][1] == ">= 100"


def test_a_table_can_have_the_whole_window(fees):
    small = fees.find(GRID).size()
    fees.press("F11")
    assert fees.find(GRID).width() > 1.5 * small.width()
    assert not fees.all(TREE)
    fees.press("F11")
    assert fees.find(GRID).size() == small


def test_a_reimport_shows_its_differences_and_is_one_step(fees):
    path = Path("rates.xlsx").resolve()
    with fees.answering(path):
        fees.command("Export as Excel")
    with fees.answering(path):
        fees.command("Import tables")
    assert not fees.document.history.count()
    book = load_workbook(path)
    book["Fees"]["C7"], book["Fees"]["B2"] = 5, "all"
    book.save(path)
    with fees.answering(path, Qt.Key.Key_Return):
        fees.command("Import tables")
    assert (rows(fees)[1][2], fees.rule("Fees").table.hit) == ("5.00", "all")
    fees.press("Ctrl+Z")
    assert not fees.document.is_modified


def test_an_opened_workbook_is_never_saved_over(analyst):
    book, path = Workbook(), Path("plain.xlsx").resolve()
    for row in (["if Size", "then Price"], ["small", 1]):
        book.active.append(row)
    book.save(path)
    before = path.read_bytes()
    analyst.open(path)
    assert analyst.rows(GRID)[0] == ("small", "1")
    with analyst.answering(Qt.Key.Key_Return):
        analyst.press("Ctrl+S")
    assert (path.read_bytes(), '"small"' in Path("plain.ruleset").read_text()) == (before, True)


@pytest.mark.parametrize(
    ("row", "gap", "order"), [(0, 3, (1, 2, 0)), (2, 1, (0, 2, 1)), (0, 9, (1, 2, 0)), (1, 2, None)]
)
def test_a_selected_row_is_dragged_by_its_number(fees, row, gap, order):
    numbers = fees.find("Row numbers")
    height, strip = numbers.defaultSectionSize(), numbers.viewport()
    grip, end = QPoint(8, row * height + height // 2), QPoint(8, gap * height)
    QTest.mouseClick(strip, LEFT, pos=grip)
    QTest.mousePress(strip, LEFT, pos=grip)
    QTest.mouseMove(strip, end)
    QTest.mouseRelease(strip, LEFT, pos=end)
    assert rows(fees) == [ROWS[each] for each in order or range(3)]
    assert fees.document.history.count() == bool(order)


def test_a_whole_sheet_is_pasted_with_its_title_and_notes_and_its_new_member_is_added(fees):
    paste(fees, "Fees (hit all)\n\nIF region\tThen Carrier\tNotes\nEU\tDHL\tagreed\n\nUS\tUPS\t\n")
    assert (headings(fees), fees.rule("Fees").table.hit) == (["if Region", "then Carrier"], "all")
    assert rows(fees) == [('"EU"', '"DHL"'), ('"US"', '"UPS"')]
    with fees.answering(Qt.Key.Key_Return):
        fees.click("Add the member")
    added = fees.workspace.ruleset.facts[0].members[-1]
    assert (added.path, added.type.name, added.default) == (("Carrier",), "string", None)
    assert (fees.reads("State of the rules"), fees.all("Add the member")) == ("No errors so far", [])


def test_a_paste_with_an_unclear_heading_changes_nothing(fees):
    with fees.answering("OK") as said:
        paste(fees, "if Region\tWeight\tthen Fee\nEU\t5\t1\n")
    assert '"Weight" is not a heading' in said[0]
    assert rows(fees) == ROWS


def test_a_member_is_completed_in_a_calculation(fees):
    click(fees, 0, 2)
    fees.type("2 * ")
    assert not QApplication.activePopupWidget()
    fees.type("to")
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(QApplication.activePopupWidget(), key)
    fees.settle()
    assert rows(fees)[0][2] == "2 * Total"
