"""A DMN model in the window."""

from pathlib import Path

from PySide6.QtCore import Qt

from engine.formats.files import read_document
from tests.composer.grid import MATRIX

MODEL = b"""<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="Fees"><decision name="Fee">
<decisionTable hitPolicy="FIRST"><input><inputExpression><text>size</text></inputExpression></input><output/>
<rule><inputEntry><text>&lt; 5</text></inputEntry><outputEntry><text>1</text></outputEntry></rule>
<rule><inputEntry><text/></inputEntry><outputEntry><text>2</text></outputEntry></rule>
</decisionTable></decision></definitions>"""


def test_a_model_opens_is_exported_and_is_never_saved_over(analyst):
    path = Path("fees.dmn").resolve()
    path.write_bytes(MODEL)
    analyst.open(path)
    with analyst.answering(Qt.Key.Key_Return):
        analyst.press("Ctrl+S")
    with analyst.answering(Path("out.dmn").resolve()):
        analyst.command("Export as DMN")
    assert path.read_bytes() == MODEL
    for name in ("fees.ruleset", "out.dmn"):
        assert read_document(name).rulesets[0].rules[0].table.rows == (("< 5", "1"), ("-", "2"))


def test_an_export_says_what_its_file_cannot_do(analyst):
    analyst.open_text("motor.ruleset", MATRIX)
    with analyst.answering(Path("out.dmn").resolve()):
        analyst.command("Export as DMN")
    assert "if no row of “Fees” fits" in analyst.window.statusBar().currentMessage()
