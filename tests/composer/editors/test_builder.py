"""Building a condition from choices."""

import pytest

from tests.composer.builders import choose, choose_kind, click_last, type_value
from tests.composer.editors import test_assistance

shop = test_assistance.shop


@pytest.mark.slow
def test_a_nested_condition_is_built_without_syntax(shop):
    shop.press("Ctrl+R", "Return", "Ctrl+B")
    shop.click("Add test")
    choose(shop, "Value", "Gold")
    shop.click("Add group")
    choose(shop, "Field", "Region")
    type_value(shop, 'E"U')
    click_last(shop, "Add test")
    choose(shop, "Field", "Placed")
    choose(shop, "Comparison", "is before")
    type_value(shop, "2024-03-01")
    click_last(shop, "Add test")
    choose(shop, "Field", "it goes to …")
    choose(shop, "zone", "US")
    choose(shop, "Value", "no")
    choose(shop, "Tests that must hold", "None")
    assert shop.rule("New rule").condition.text == (
        'Level == Tier.Gold\nand not (Region == "E\\"U" or Placed < 2024-03-01 or not [it goes to {"US"}])'
    )
    assert not shop.reads("Problems in If")


def test_opening_changes_nothing_and_other_parts_are_kept(shop):
    shop.fill("If", "Total/2>1 and Total>5 # why")
    before = shop.document.content
    shop.click("Build If")
    assert shop.find("Test as text").text == "Total/2>1"
    assert shop.document.content is before
    type_value(shop, "12.5")
    assert shop.find("If").text == "Total/2>1\nand Total > 12.5\n# why"
    choose_kind(shop, "Member")
    choose(shop, "Value from member", "Discount")
    assert shop.find("If").text == "Total/2>1\nand Total > Discount\n# why"
    while shop.document.content is not before:
        shop.press("Ctrl+Z")
    assert shop.reads("Value") == "5"


def test_the_builder_follows_the_text_and_the_selection(returns):
    before = returns.document.content
    returns.press("Ctrl+B")
    assert [each.currentText() for each in returns.all("Field")] == ["Return.DaysSinceSale", "Item.IsOpened"]
    returns.select("Review large refunds")
    assert returns.reads("Value") == "150"
    assert returns.document.content is before
    returns.fill("If", "Item.Price < 3")
    returns.until(lambda: returns.reads("Value") == "3")
    returns.click("Remove test")
    assert returns.find("If").text == "true"


def test_the_tab_key_goes_through_the_rows_and_on_to_then(shop):
    shop.fill("If", "Review and Total > 1")
    shop.press("Ctrl+B")
    choose(shop, "Field", "Placed", 0)
    names = []
    while "Then" not in names and len(names) < 20:
        shop.press("Tab")
        names.append(shop.window.focusWidget().accessibleName())
    row = ["Comparison", "Value", "Kind of value", "Remove test"]
    assert names == [*row, "Field", *row, "Then"]


def test_a_range_and_a_list_are_built_from_choices(shop):
    shop.fill("If", "Total > 1")
    shop.press("Ctrl+B")
    choose(shop, "Comparison", "is between")
    shop.fill("Other value", "20")
    assert shop.find("If").text == "Total between 1 and 20"
    choose(shop, "Comparison", "is one of")
    shop.click("Add value")
    shop.type("30")
    assert shop.find("If").text == "Total in (1, 20, 30)"
    click_last(shop, "Remove value")
    assert shop.find("If").text == "Total in (1, 20)"
    choose(shop, "Comparison", "is at most")
    assert shop.find("If").text == "Total <= 1"
    assert not shop.all("Other value")
