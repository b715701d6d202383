from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from tests.composer.analyst import LEFT, RULES

ORDER = ["Subtotal", "ƒ Total", "Volume discount", "Gold bonus", "▦ Shipping", "Winter coupon", "Needs a second look"]


def names(analyst):
    return analyst.column(RULES, 2)


def test_rules_come_in_firing_order_then_conditions(pricing):
    assert names(pricing) == ORDER
    assert pricing.rows(RULES)[2][1:5] == ("30", "Volume discount", "if the order is large then give 5 percent off", "")
    assert pricing.rows(RULES)[4][3] == "4 rows, first match"
    assert pricing.rows(RULES)[5][4] == "off"


def test_duplicate_rename_switch_off_and_delete(pricing):
    pricing.select("▦ Shipping")
    pricing.press("Ctrl+D")
    pricing.type("Express\n")
    assert pricing.rule("Express").table == pricing.rule("Shipping").table
    assert pricing.rule("Express").origin is None
    pricing.press("Ctrl+/")
    assert not pricing.rule("Express").active
    pricing.select("▦ Express")
    pricing.press("Del")
    assert names(pricing) == ORDER
    assert pricing.workspace.item.name == "Shipping"  # which its name put after the copy


def test_delete_key_removes_no_rule_from_another_panel(pricing):
    pricing.press("Ctrl+5", "Del", "Ctrl+4", "Del")
    assert names(pricing) == ORDER


def test_dragging_changes_one_priority_in_one_step(pricing):
    viewport, start = pricing.point_at(RULES, "Volume discount")
    _, target = pricing.point_at(RULES, "ƒ Total")
    QTest.mousePress(viewport, LEFT, pos=start)
    QTest.mouseMove(viewport, target - QPoint(0, 10))
    QTest.mouseRelease(viewport, LEFT, pos=target - QPoint(0, 10))
    assert pricing.column(RULES, 1)[:4] == ["100", "75", "50", "20"]
    assert names(pricing)[1] == pricing.workspace.item.name == "Volume discount"
    pricing.press("Ctrl+Z")
    assert names(pricing) == ORDER


def test_the_keyboard_moves_a_rule_but_not_among_the_conditions(pricing):
    pricing.select("▦ Shipping")
    pricing.press("Alt+Down", "Alt+Down")
    assert names(pricing)[4:] == ["Winter coupon", "▦ Shipping", "Needs a second look"]
    assert pricing.document.history.count() == 1


def test_the_filter_looks_at_names_and_text(pricing):
    pricing.click_row(RULES, "ƒ Total", column=2)
    pricing.press("Ctrl+F")
    pricing.type("region")
    assert names(pricing) == ["▦ Shipping", "Needs a second look"]
    pricing.press("Return")
    assert pricing.workspace.item.name == "Shipping"
    pricing.press("Ctrl+R")
    assert "New rule" in names(pricing)


def test_a_taken_name_is_refused(pricing):
    pricing.press("F2")
    pricing.type("Total\n")
    assert names(pricing) == ORDER
    assert "is taken" in pricing.window.statusBar().currentMessage()


def test_the_mode_is_changed_and_undone(pricing):
    pricing.find("Mode").setFocus()
    pricing.press("End", "Up")
    assert pricing.workspace.ruleset.mode == "sequential"
    assert pricing.reads("Wakes") == ""
    pricing.press("Ctrl+Z", "Ctrl+Z")
    assert pricing.find("Mode").currentText() == "Full chaining"


def test_rulesets_are_added_renamed_and_deleted(pricing):
    with pricing.answering("Returns"):
        pricing.command("add ruleset")
    with pricing.answering("Refunds"):
        pricing.command("rename ruleset")
    assert pricing.column("Open files", 0)[1:] == ["Order pricing", "Needs a second look", "Refunds"]
    assert "Quantity whole number" in pricing.column("Fact members", 0)
    pricing.click_row("Open files", "Needs a second look")
    assert pricing.workspace.item.name == "Needs a second look"
    pricing.command("delete ruleset")
    assert [each.name for each in pricing.document.content.rulesets] == ["Refunds"]


def test_the_palette_finds_a_rule(pricing):
    pricing.command("gold")
    assert pricing.workspace.item.name == "Gold bonus"
    assert pricing.find("If").hasFocus()
