from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication

from tests.composer.analyst import RULES, copy_of_sample
from tests.composer.text_tab import open_tab


@pytest.mark.parametrize(
    ("editor", "text"),
    [
        ("If", "true"),
        ("Then", "Halt"),
        ("Else", "Total = 1"),
        ("Name", "Sum"),
        ("Priority", "7"),
        ("Description", "x y"),
    ],
)
def test_ctrl_z_undoes_what_was_typed_in_any_editor_and_nothing_else(pricing, editor, text):
    pricing.click("Active")
    before = pricing.document.content
    pricing.fill(editor, text)
    pricing.press("Ctrl+Z")
    assert pricing.document.content is before
    pricing.press("Ctrl+Shift+Z")
    assert pricing.document.content != before
    shown = pricing.find(editor)
    assert (shown.toPlainText() if hasattr(shown, "toPlainText") else shown.text()) == text


def test_ctrl_z_in_the_json_editor(pricing):
    before = pricing.document.content
    pricing.click_tab("View of the test facts", 1)
    pricing.fill("Test facts as JSON", '{"Level"')
    pricing.press("Ctrl+Z")
    assert pricing.document.content is before
    assert '"Gold"' in pricing.find("Test facts as JSON").toPlainText()


def test_typing_is_one_step_until_the_cursor_moves(pricing):
    pricing.press("Ctrl+2")
    pricing.type(" and true")
    pricing.press("Home")
    pricing.type("true and ")
    pricing.press("Ctrl+Z")
    assert pricing.find("If").toPlainText() == "Quantity > 0 and true"
    assert pricing.find("If").textCursor().position() == 0
    pricing.press("Ctrl+Z")
    assert pricing.find("If").toPlainText() == "Quantity > 0"
    assert not pricing.find("Undo").isEnabled()


def test_undo_shows_the_rule_that_it_changes(pricing):
    pricing.fill("If", "true")
    pricing.select("ƒ Total")
    pricing.click("Undo")
    assert pricing.workspace.item.name == "Subtotal"


def test_a_half_typed_name_goes_to_its_own_rule_when_another_is_chosen(pricing):
    pricing.fill("Name", "Zed")
    pricing.command("shipping")
    assert pricing.column(RULES, 2)[0] == "Zed"
    assert pricing.workspace.item.name == "Shipping"


@pytest.mark.parametrize("way", ["keys", "toolbar", "menu", "palette"])
def test_every_way_to_undo_does_the_same(pricing, way):
    before = pricing.document.content
    pricing.fill("If", "Quantity >")
    if way == "menu":
        pricing.press("Alt+E")
        pricing.until(lambda: QApplication.activePopupWidget() is not None)
        pricing.pick("Undo typing")
    else:
        {"keys": pricing.press, "toolbar": pricing.click, "palette": pricing.command}[way](
            "Ctrl+Z" if way == "keys" else "Undo"
        )
    assert pricing.document.content is before


@pytest.mark.parametrize("name", ["order-pricing.ruleset", "expense-claims.rules", "product-returns.xml"])
def test_opening_and_looking_add_nothing_to_undo(analyst, tmp_path, name):
    analyst.open(copy_of_sample(name, tmp_path))
    analyst.press("Ctrl+B", "Ctrl+1", "Down", "Ctrl+2", "Ctrl+Space", "Escape", "F5")
    open_tab(analyst)
    analyst.press("Ctrl+1", "Ctrl+H")
    assert analyst.document.history.count() == 0


@pytest.mark.parametrize("leave", ["Ctrl+S", "F5", "Ctrl+4", "Ctrl+3", "Ctrl+W"])
@pytest.mark.parametrize(("editor", "text"), [("Name", "Zed"), ("Priority", "731"), ("If", "Total > (")])
def test_what_is_being_typed_is_kept_however_the_box_is_left(analyst, editor, text, leave):
    analyst.open_text("a.ruleset", 'ruleset "R"\nrule "r"\n  if true\n')
    analyst.fill(editor, text)
    with analyst.answering(*["Save"] * (leave == "Ctrl+W")):
        analyst.press(leave)
    analyst.press("Ctrl+S")
    assert text in Path("a.ruleset").read_text(encoding="utf-8")
