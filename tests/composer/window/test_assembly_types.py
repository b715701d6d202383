"""Taking types from an assembly, and handing classes over, in the window."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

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


def test_the_classes_are_exported(analyst, tmp_path):
    analyst.open(copy_of_sample("order-pricing.ruleset", tmp_path))
    with analyst.answering(tmp_path / "Order.cs"):
        analyst.command("Export as .rules")
    assert "public partial class" in (tmp_path / "Order.cs").read_text()
