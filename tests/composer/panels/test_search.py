"""Going to a definition, finding uses and text, replacing and renaming."""

from pathlib import Path

from tests.composer.editors import test_assistance
from tests.composer.forms import filling
from tests.composer.text_tab import TEXT, put_cursor
from tests.engine.assistance.shop import SHOP

shop = test_assistance.shop


def test_a_rename_is_previewed_can_spare_a_use_and_is_one_step(shop):
    before = shop.document.content
    put_cursor(shop.find("Then"), "Tot")

    def answer(form):
        form.type("Region")
        assert not form.button("Rename").isEnabled()
        form.fill("New name", "Sum")
        uses = form.rows("Uses to rename")
        assert uses[:3] == [
            ("☑", "Fact Order", "‹Sum› definition"),
            ("☑", "Term the order is large", "‹Sum› > 1000"),
            ("☑", "Second look · If", "Review and ‹Sum› > 5"),
        ]
        form.press("Tab", "Down", "Down", "Space", "Return")

    with filling(shop, "Rename", answer):
        shop.press("Shift+F2")
    ruleset = shop.workspace.ruleset
    assert ruleset.conditions[0].condition.text == "Review and Total > 5"
    assert ruleset.scenarios[0].expectations[0] == "Sum == 2000"
    assert shop.find("Then").text.startswith("Sum = sum(line.Total")
    shop.press("Ctrl+Z")
    assert shop.document.content is before


def test_scenarios_follow_the_name_box(shop):
    shop.fill("Name", "Sum up\n")
    shop.press("Ctrl+S")
    assert Path("shop.ruleset").read_text(encoding="utf-8") == SHOP.replace("Add up", "Sum up")


def test_going_to_a_definition(shop):
    put_cursor(shop.find("Then"), "line.Tot")
    shop.press("F12")
    shop.until(lambda: shop.find(TEXT).textCursor().selectedText() == "Total")
    assert shop.find(TEXT).text[: shop.find(TEXT).position].endswith("Sku: string\n    Total")


def test_each_use_leads_to_its_place(shop):
    put_cursor(shop.find("If"), "Reg")
    shop.press("Shift+F12")
    shop.until(lambda: shop.reads("Number found") == "3 uses of Region")
    assert shop.column("Found", 0) == ["Fact Order", "Term it goes to {zone}", "Add up · If", "Scenario Gold · Facts"]
    shop.select("Gold bonus")
    shop.click_row("Found", "Add up · If")
    assert shop.find("If").textCursor().selectedText() == "Region"


def test_replacing_one_and_all(shop):
    before = shop.document.content
    shop.press("Ctrl+H")
    shop.type("Total >")
    shop.until(lambda: shop.reads("Number found") == "3 places")
    shop.fill("Replace with", "Total <")
    shop.click("Replace")
    shop.until(lambda: shop.reads("Number found") == "2 places")
    shop.press("Ctrl+S")
    assert Path("shop.ruleset").read_text(encoding="utf-8") == SHOP.replace("Total >", "Total <", 1)
    shop.click("Undo")
    shop.click("Replace all")
    shop.press("Ctrl+S")
    assert Path("shop.ruleset").read_text(encoding="utf-8") == SHOP.replace("Total >", "Total <")
    shop.click("Undo")
    assert shop.document.content is before


def test_a_large_window_has_room_for_what_is_found_and_for_the_list_above_the_builder(shop):
    shop.window.resize(1920, 1080)
    shop.press("Ctrl+H")
    assert shop.find("Found").height() > 200
    shop.press("Ctrl+B")
    assert shop.find("Rules in firing order").height() > 100
