"""Taking types from an assembly, and handing classes over, in the window."""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

import engine
from composer.document.rules_document import load_types
from composer.state.scenarios import blank_set
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from engine.model.documents import Document
from tests.composer.analyst import _answer, copy_of_sample
from tests.composer.dialogs import dialog_button, push, working
from tests.dotnet import compiled

ENTER = Qt.Key.Key_Return
SOURCE = (Path(__file__).parents[2] / "data/dotnet/Shop.cs").read_text()


def test_the_proposed_class_is_kept_and_can_be_undone(analyst, tmp_path):
    path = tmp_path / "r.ruleset"
    path.write_text('format 2\nruleset "R"\nrule "a"\n    if Seen > 1\n    then Step = 1\n')
    analyst.open(path)

    def choose_file(*_):
        _answer(QApplication.activeModalWidget(), assembly)

    def apply(*_):
        analyst.until(dialog_button("Apply").isEnabled)
        push("Apply")

    assembly = compiled(SOURCE)
    with working(analyst, choose_file, lambda *_: push("OK"), apply):
        analyst.command("Update types from a sample")
    assert analyst.document.content.rulesets[0].this == "Order"
    with analyst.answering(tmp_path / "r.rules"):
        analyst.command("Export as .rules")
    assert 'FieldName="Step"' in (tmp_path / "r.rules").read_text()
    analyst.command("Undo")
    assert not analyst.document.content.rulesets[0].facts


def test_a_file_that_is_no_assembly_changes_nothing(analyst, tmp_path):
    (tmp_path / "x.dll").write_text("text")
    analyst.open(copy_of_sample("order-pricing.ruleset", tmp_path))
    with analyst.answering(tmp_path / "x.dll", ENTER) as said:
        analyst.command("Update types from a sample")
    assert "x.dll: This is not a .NET assembly" in said[0]
    assert not analyst.document.is_modified


def test_the_classes_are_exported_beside_the_rules(analyst, tmp_path):
    analyst.open(copy_of_sample("order-pricing.ruleset", tmp_path))
    with analyst.answering(tmp_path / "Order.rules"):
        analyst.command("Export .rules with its C# classes")
    assert "<RuleSet" in (tmp_path / "Order.rules").read_text()
    assert "public partial class" in (tmp_path / "Order.classes.cs").read_text()


def test_a_newer_assembly_shows_what_breaks_while_an_older_one_runs(analyst, tmp_path):
    pytest.importorskip("pythonnet")
    path = tmp_path / "r.ruleset"
    path.write_text('format 2\nruleset "R"\nrule "a"\n    if Days > 1\n    then Step = 1\n')
    analyst.open(path)
    analyst.document.use_types(load_types(None, f"{compiled(SOURCE)}:Shop.Order"))
    analyst.settle()
    newer, said = compiled(SOURCE.replace("Days", "Weeks")), []

    def pick():
        dialog = QApplication.activeModalWidget()
        QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Down)
        assert dialog.chosen() != "Shop.Order"
        QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Up)
        QTest.keyClick(dialog.focusWidget(), ENTER)

    def apply():
        analyst.until(dialog_button("Apply").isEnabled)
        said.extend(each.text() for each in QApplication.activeModalWidget().findChildren(QLabel))
        push("Apply")

    with working(analyst, lambda: _answer(QApplication.activeModalWidget(), newer), pick, apply):
        analyst.command("Update types from a sample")
    assert "no member named Days" in " ".join(said)
    assert analyst.document.types.host_name is None


def test_blank_facts_leave_out_a_private_field_that_no_rule_uses():
    text = 'format 2\nruleset "R"\n    this O\nfact O\n    a: int field private\n    b: int field private\n    B: int\n'
    ruleset = read_bytes(f'{text}rule "r"\n    if a > 1\n    then Halt\n'.encode(), "r.ruleset").rulesets[0]
    assert blank_set(check(ruleset, None)) == {"a": 0, "B": 0}
    engine.load(Document((ruleset,))).run({"a": 0, "B": 0})
