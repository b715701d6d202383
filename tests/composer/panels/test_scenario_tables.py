"""Scenarios come from a workbook as it stands, and go back to one."""

from pathlib import Path

from openpyxl import load_workbook
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox

from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from tests.composer.forms import filling
from tests.engine.scenarios.sheets import MOTOR, QUOTES, write_quotes

ENTER = Qt.Key.Key_Return


def import_with(analyst, path, steps):
    def choose_file(form):
        field = form.window.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, ENTER)

    choosing = filling(analyst, "Import scenarios from a table", choose_file)
    with choosing, filling(analyst, f"Import scenarios from {path.name}", steps):
        analyst.command("Import scenarios")


def says(form, name):
    form.until(lambda: form.reads("What the import does") != "Reading the rows…")
    return form.reads(name)


def test_columns_are_corrected_once_and_the_next_import_updates(analyst):
    analyst.open_text("motor.ruleset", f'{MOTOR}scenario "Mine"\n    given {{}}\n')

    def correct(form):
        assert form.rows("Columns")[-1] == ("Expected Premium (£)", "£304.00 · £350.00", "Expected: Premium proposed")
        assert says(form, "What to check").startswith("⚠ 1 row expects nothing")
        assert "“Licence Date”" in says(form, "What is left out")
        form.click_row("Columns", "Licence Date")
        form.choose("What the column is", "I")
        form.press("Down")
        assert "are both “Input: Birth”" in says(form, "What to check")
        assert not form.button("Import").isEnabled()
        form.click_row("Columns", "Date of Birth")
        form.find("What the column is").setFocus()
        form.press("Home")
        form.click_row("Columns", "Expected Premium (£)")
        form.choose("A blank cell expects", "0")
        assert (says(form, "What the import does"), says(form, "What to check")) == (
            "3 new, 0 changed, 0 unchanged",
            "",
        )
        form.finish("Import")

    import_with(analyst, write_quotes(Path("quotes.xlsx").resolve()), correct)
    first = analyst.workspace.ruleset
    assert [each.expectations for each in first.scenarios[1:]] == [(f"Premium == {e}",) for e in (304, 350, 0)]
    assert '"Birth": "2000-02-18' in first.scenarios[1].given
    assert first.facts[0].members[-1].shown == "£#,##0.00"

    def update(form):
        assert says(form, "What the import does") == "0 new, 1 changed, 1 unchanged"
        form.tick("Delete those that are not in the table")
        assert form.rows("Changes")[0] == ("Changed", "Q1", "Expected Premium: £304.00 → £305.00 row 4")
        form.click_row("Changes", "Mine")
        assert [each[:2] for each in form.rows("Changes")[1:]] == [("Kept", "Mine"), ("✕ Deleted", "Q2")]
        form.finish("Import")

    import_with(analyst, write_quotes(Path("later.xlsx").resolve(), [(*QUOTES[0][:-1], 305), QUOTES[2]]), update)
    assert [each.name for each in analyst.workspace.ruleset.scenarios] == ["Mine", "Q1", "Q3"]
    analyst.press("Ctrl+Z")
    assert analyst.workspace.ruleset == first
    analyst.press("Ctrl+Z")
    assert not analyst.document.is_modified


def test_what_cannot_be_read_names_its_cells_and_changes_nothing(analyst):
    analyst.open_text("motor.ruleset", MOTOR)

    def look(form):
        assert says(form, "What to check").startswith('✕ G4 (Expected Premium (£)): "refer" is not a number.')
        assert not form.button("Import").isEnabled()
        form.press("Escape")

    import_with(analyst, write_quotes(Path("quotes.xlsx").resolve(), [(*QUOTES[0][:-1], "refer"), QUOTES[1]]), look)
    assert not analyst.document.is_modified


def test_a_rules_file_keeps_its_bytes_and_an_export_asks_before_it_replaces_work(analyst):
    data = document_bytes(read_bytes(MOTOR.encode(), "motor.ruleset"), ".rules", keep_drafts=True)
    (rules := Path("motor.rules").resolve()).write_bytes(data)
    analyst.open(rules)
    quotes = write_quotes(Path("quotes.xlsx").resolve())
    with analyst.answering(quotes, ENTER):
        analyst.command("Import scenarios")
    analyst.press("Ctrl+S")
    analyst.until(lambda: not analyst.document.is_modified)
    assert rules.read_bytes() == data
    assert '"scenario column Quote Ref" "name, given Ref"' in Path("motor.rules.scenarios").read_text(encoding="utf-8")

    def agree():  # to the file dialog's own question, which comes while that is being answered
        if isinstance(box := QApplication.activeModalWidget(), QMessageBox) and isinstance(box.parent(), QFileDialog):
            box.button(QMessageBox.StandardButton.Yes).click()

    held = quotes.read_bytes()
    QTimer(analyst.window, interval=5, timeout=agree).start()
    with analyst.answering(quotes, "Cancel") as said:
        analyst.command("Export scenarios")
    assert ("someone's workbook" in said[0], quotes.read_bytes()) == (True, held)
    with analyst.answering(Path("out.xlsx").resolve()):
        analyst.command("Export scenarios")
    rows = [each[:2] for each in load_workbook("out.xlsx").active.values]
    assert rows == [("Result", "Scenario"), ("Passed", "Q1"), ("Passed", "Q2"), ("Sample", "Q3")]
    with analyst.answering(Path("out.xlsx").resolve(), ENTER):
        analyst.command("Import scenarios")
    assert not analyst.document.is_modified
