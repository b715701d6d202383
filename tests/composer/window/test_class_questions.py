"""The window asks what a `.rules` file must know of the .NET classes."""

import pytest
from PySide6.QtWidgets import QApplication, QLineEdit

from engine.formats.files import read_document
from tests.composer.dialogs import dialog_button, push, working
from tests.composer.forms import Form

RULES = """format 1
ruleset "Fees"
enum Tier: Basic, Gold
rule "Repeat"
    once
    if _visits > 3
    then Fee = Fee * 0.9
         Level = Tier.Gold
"""


@pytest.fixture
def fees(analyst):
    analyst.open_text("fees.ruleset", RULES)
    return analyst


def test_an_export_asks_once_and_says_which_types_it_was_tested_with(fees, qtbot, tmp_path):
    def answer():
        form = Form(QApplication.activeModalWidget(), qtbot)
        form.choose("WF must know whether _visits is a field or a property.", "Field")
        form.choose("Which type of number is Fee?", "Decimal")
        assert not dialog_button("OK").isEnabled()
        form.fill("What is the full .NET name of Tier?", "Shop.Tier")
        push("OK")

    def name_the_file():
        QApplication.activeModalWidget().accept()

    said = []
    fees.workspace.announced.connect(said.append)
    with working(fees, answer, name_the_file):
        fees.press("Ctrl+E")
    text = (tmp_path / "fees.rules").read_text(encoding="utf-8")
    assert all(each in text for each in ('FieldName="_visits"', 'Type="Shop.Tier"', ">0.9</ns1:Decimal>"))
    assert said[-1].endswith(
        "Tested with these types: Fee: decimal, Level: Tier (assumed), _visits: decimal (assumed)."
    )
    assert "_visits: decimal (assumed)." in fees.window.statusBar().toolTip()
    fees.press("Ctrl+Z")
    assert fees.document.content == read_document(tmp_path / "fees.ruleset")


def test_nothing_is_written_without_the_answers(fees, tmp_path):
    with working(fees, lambda: push("Cancel")):
        fees.press("Ctrl+E")
    assert not (tmp_path / "fees.rules").exists()
    assert not fees.document.is_modified


def test_a_save_without_the_answers_offers_a_ruleset_file(fees, tmp_path):
    def name_the_file():
        QApplication.activeModalWidget().findChild(QLineEdit, "fileNameEdit").setText("out.rules")
        QApplication.activeModalWidget().accept()

    def read_the_offer():
        assert dialog_button("Save as .ruleset…").isEnabled()
        push("Cancel")

    with working(fees, name_the_file, lambda: push("Cancel"), read_the_offer):
        fees.press("Ctrl+Shift+S")
    assert not (tmp_path / "out.rules").exists()
