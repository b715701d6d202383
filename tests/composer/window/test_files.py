import json

import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from engine.formats.files import read_document
from tests.composer.analyst import LEFT, RULES, copy_of_sample


@pytest.fixture
def claims(analyst, tmp_path):
    path = copy_of_sample("expense-claims.rules", tmp_path)
    analyst.open(path)
    return path


@pytest.mark.parametrize("name", ["order-pricing.ruleset", "expense-claims.rules"])
def test_text_that_does_not_parse_is_saved_and_comes_back(analyst, tmp_path, name):
    path = copy_of_sample(name, tmp_path)
    analyst.open(path)
    analyst.fill("Then", "Total = (1 +")
    analyst.press("Ctrl+S", "Ctrl+W")
    analyst.click_row("Recent files", name)
    assert analyst.find("Then").toPlainText() == "Total = (1 +"


@pytest.mark.parametrize(
    ("editor", "text", "field", "value"), [("Name", "Pay", "name", "Pay"), ("Priority", "77", "priority", 77)]
)
def test_saving_commits_the_open_editor(analyst, claims, editor, text, field, value):
    analyst.fill(editor, text)
    analyst.press("Ctrl+S")
    assert getattr(read_document(claims).rulesets[0].rules[0], field) == value
    assert analyst.reads("State of the file") == "Saved"


def test_export_names_the_rule_that_it_refuses_and_writes_nothing(pricing, tmp_path):
    pricing.select("Gold bonus")
    pricing.fill("If", "Level ==")
    with pricing.answering("OK") as said:
        pricing.press("Ctrl+E")
    assert "Gold bonus" in said[0]
    assert not list(tmp_path.glob("*.rules"))


def test_a_sample_is_saved_under_a_new_name_with_its_facts(pricing, tmp_path):
    with pricing.answering(tmp_path / "mine"):
        pricing.press("Ctrl+S")
    assert len(read_document(tmp_path / "mine.ruleset").rulesets[0].scenarios) == 3
    assert pricing.window.windowTitle() == "mine.ruleset – Rule Composer"


def test_closing_asks_about_unsaved_work(analyst, claims):
    analyst.fill("Name", "Unfinished")
    with analyst.answering("Cancel"):
        analyst.press("Ctrl+Q")
    assert analyst.window.isVisible()
    with analyst.answering("Save"):
        analyst.press("Ctrl+W")
    assert not analyst.workspace.documents
    assert b"Unfinished" in claims.read_bytes()


def test_discarding_leaves_the_file_alone(analyst, claims):
    original = claims.read_bytes()
    analyst.fill("If", "true")
    with analyst.answering("Discard"):
        analyst.window.close()
    assert not analyst.window.isVisible()
    assert claims.read_bytes() == original


def test_a_failed_save_keeps_the_work(analyst, tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    path = copy_of_sample("order-pricing.ruleset", folder)
    analyst.open(path)
    analyst.fill("If", "true")
    path.unlink()
    folder.rmdir()
    with analyst.answering("Save", "Cancel") as said:
        analyst.press("Ctrl+W")
    assert "could not be saved" in said[1]
    assert analyst.reads("State of the file") == "Unsaved changes"
    with analyst.answering("Save", "Save as…", tmp_path / "rescued.ruleset"):
        analyst.press("Ctrl+W")
    assert "if true" in (tmp_path / "rescued.ruleset").read_text()


def test_opening_a_file_again_shows_what_changed_on_disk(analyst, claims):
    claims.write_bytes(claims.read_bytes().replace(b"HotelCap", b"HotelTop"))
    analyst.open(claims)
    assert "HotelTop" in analyst.column(RULES, 2)
    analyst.fill("If", "true")
    claims.write_bytes(claims.read_bytes().replace(b"HotelTop", b"HotelMax"))
    with analyst.answering(claims, Qt.Key.Key_Return):
        analyst.press("Ctrl+O")
    assert analyst.find("If").toPlainText() == "true"
    with analyst.answering(claims, "Read it again"):
        analyst.press("Ctrl+O")
    assert "HotelMax" in analyst.column(RULES, 2)
    assert len(analyst.workspace.documents) == 1


def test_a_vocabulary_is_not_lost_by_saving_as_rules(analyst, tmp_path):
    analyst.open_text("a.ruleset", 'vocabulary "Words"\nruleset "R"\nrule "r"\n  if true\n')
    with analyst.answering(tmp_path / "a.rules", "Cancel") as said:
        analyst.press("Ctrl+Shift+S")
    assert '"Words" is a vocabulary' in said[0]
    assert not (tmp_path / "a.rules").exists()


@pytest.mark.parametrize(("command", "answers"), [("Delete ruleset", ()), ("Rename ruleset", ("Other",))])
def test_test_facts_outlive_a_discarded_change_to_their_ruleset(analyst, claims, command, answers):
    name = analyst.workspace.ruleset.name
    analyst.click_row("Test facts", "Amount", column=1)
    analyst.type("12.50")
    with analyst.answering("Second"):
        analyst.command("Add ruleset")
    analyst.press("Ctrl+S", "Ctrl+W")
    analyst.open(claims)
    with analyst.answering(*answers):
        analyst.command(command)
    with analyst.answering("Discard"):
        analyst.press("Ctrl+W")
    analyst.open(claims)
    assert analyst.workspace.ruleset.name == name
    assert ("Amount", "12.50") in analyst.rows("Test facts")


def test_a_cut_off_file_is_reported_with_its_name(analyst, tmp_path):
    path = copy_of_sample("expense-claims.rules", tmp_path)
    path.write_bytes(path.read_bytes()[:3000])
    with analyst.answering(path, "OK") as said:
        analyst.press("Ctrl+O")
    assert f"{path}:" in said[0]
    assert not analyst.workspace.documents


def test_a_dropped_file_opens_once(analyst, tmp_path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(copy_of_sample("parcel-packing.ruleset", tmp_path)))] * 2)
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPoint(9, 99), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(analyst.window, event)
    analyst.until(lambda: bool(analyst.workspace.documents))
    assert [each.name for each in analyst.workspace.documents] == ["parcel-packing.ruleset"]


def test_the_test_facts_of_a_rules_file_are_saved_beside_it(analyst, claims):
    original = claims.read_bytes()
    analyst.click_row("Test facts", "Amount", column=1)
    analyst.type("12.50")
    with analyst.answering("Save"):
        analyst.press("Ctrl+W")
    assert "12.50" in claims.with_name(f"{claims.name}.scenarios").read_text()
    assert claims.read_bytes() == original
    analyst.open(claims)
    assert ("Amount", "12.50") in analyst.rows("Test facts")
    assert analyst.reads("State of the file") == "Saved"


def test_a_file_of_conditions_opens_on_them(analyst, tmp_path):
    path = tmp_path / "gate.ruleset"
    path.write_text('ruleset "Gate"\ncondition "Is open" = Level > 2\ncondition "Is shut" = Level == 0\n')
    analyst.open(path)
    assert analyst.find("If").toPlainText() == "Level > 2"
    analyst.press("F5")
    assert analyst.column(RULES, 4) == ["– false", "✓ true"]
    assert analyst.reads("Outcome") == "– False for these facts."


def test_a_type_that_matters_is_asked_for_and_kept(analyst, claims):
    analyst.fill("Then", "share = parts / 2")
    assert "parts which type?" in analyst.column("Fact members", 0)
    analyst.click("Whole number (int)")
    assert "parts whole number" in analyst.column("Fact members", 0)
    analyst.press("Ctrl+S", "Ctrl+W")
    analyst.open(claims)
    assert "parts whole number" in analyst.column("Fact members", 0)


def test_a_worked_out_type_is_marked_and_can_be_chosen(analyst, claims):
    analyst.fill("Then", "parts = 2")
    assert "parts ≈ decimal" in analyst.column("Fact members", 0)
    analyst.click_row("Fact members", "parts")
    analyst.press("Return")
    analyst.pick("Whole number")
    assert "parts whole number" in analyst.column("Fact members", 0)


def test_a_schema_and_a_host_are_used_only_when_named(analyst, tmp_path):
    (tmp_path / "a.ruleset").write_text('ruleset "A"\nrule "R"\n    if true\n    then Size = Tools.Twice(Size)\n')
    (tmp_path / "schema.json").write_text(
        json.dumps({"type": "object", "properties": {"Size": {"type": "integer", "default": 4}}})
    )
    (tmp_path / "tools.py").write_text(
        "class Tools:\n    @staticmethod\n    def Twice(number: int) -> int:\n        return 2 * number\n"
    )
    analyst.open(tmp_path / "a.ruleset")
    assert analyst.document.types.schema is None
    with analyst.answering(tmp_path / "schema.json"):
        analyst.command("json schema")
    with analyst.answering(tmp_path / "tools.py"):
        analyst.command("host module")
    analyst.press("F5")
    assert analyst.rows("Facts at this step") == [("Size", "8 was 4"), ("called Twice(4) → 8", "")]
    assert not analyst.document.is_modified


def test_an_export_follows_the_ending_that_was_typed(pricing, tmp_path):
    with pricing.answering(tmp_path / "out.ruleset"):
        pricing.press("Ctrl+E")
    assert 'rule "Subtotal"' in (tmp_path / "out.ruleset").read_text(encoding="utf-8")


def test_rules_are_saved_even_if_their_test_facts_cannot_be_kept(pricing, tmp_path):
    (tmp_path / "out.rules.scenarios").mkdir()
    with pricing.answering(tmp_path / "out.rules", "Cancel") as said:
        pricing.press("Ctrl+Shift+S")
    assert len(read_document(tmp_path / "out.rules").rulesets[0].rules) == 6
    assert "out.rules.scenarios" in said[0]
    assert pricing.document.file is None
