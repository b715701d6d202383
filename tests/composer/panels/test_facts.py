import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.facts.json_codec import parse_facts


def given(analyst):
    return parse_facts(analyst.window.context.fact_sets.current.given)


def enter(analyst, member, text):
    analyst.click_row("Test facts", member, column=1)
    analyst.type(text)
    analyst.settle()


def test_an_enum_and_a_yes_no_are_chosen_from_lists(pricing):
    pricing.click_row("Test facts", "5 set by the rules")
    for member, keys in (("Level", ("Up", "Return")), ("Review", ("Home", "Return"))):
        pricing.click_row("Test facts", member, column=1)
        pricing.press(*keys)
    assert (given(pricing)["Level"], given(pricing)["Review"]) == ("Silver", True)


def test_a_decimal_keeps_its_digits_and_digits_stay_text(pricing):
    enter(pricing, "Price", "19.90\n")
    enter(pricing, "Region", "007\n")
    assert (str(given(pricing)["Price"]), given(pricing)["Region"]) == ("19.90", "007")
    enter(pricing, "Price", "1.299,50 €\n")
    assert str(given(pricing)["Price"]) == "1299.50"


def test_running_commits_the_open_value(pricing):
    enter(pricing, "Quantity", "2")
    pricing.press("F5")
    assert ("Subtotal", "$600.00") in pricing.rows("Facts at this step")


def test_a_bad_value_shows_beside_its_member_and_stops_the_run(pricing):
    enter(pricing, "Quantity", "2.5\n")
    assert ("Quantity", "2.5 ✕ It is 2.5, but a whole number is needed.") in pricing.rows("Test facts")
    pricing.press("F5")
    assert pricing.player.recording is None
    assert "Quantity" in pricing.reads("State of the run")


def test_null_is_offered_only_where_it_is_allowed(pricing):
    pricing.click_row("Test facts", "Quantity")
    assert not pricing.find("Set to null").isEnabled()
    pricing.press("Escape")
    pricing.click_row("Test facts", "Coupon")
    pricing.click("Set to null")
    assert given(pricing)["Coupon"] is None


def test_list_items_are_added_and_removed(analyst):
    analyst.click("Sample: Parcel packing")
    analyst.click_row("Test facts", "Articles")
    analyst.click("Add")
    analyst.click_row("Test facts", "[0]")
    analyst.click("Remove")
    assert [each["Name"] for each in given(analyst)["Articles"]] == ["Glass jug", "Whisk", ""]


@pytest.mark.parametrize(
    ("text", "words"), [('{"Quantity": }', "JSON, line 1"), ("[1]", "one JSON object"), ("", "nothing here")]
)
def test_bad_json_is_kept_and_explained(pricing, text, words):
    pricing.click_tab("View of the test facts", 1)
    pricing.fill("Test facts as JSON", " ")
    pricing.press("Backspace")
    pricing.type(text)
    assert words in pricing.reads("Problem in the test facts")
    assert pricing.workspace.ruleset.scenarios[0].given == text


def test_a_misspelt_name_is_pointed_out(pricing):
    pricing.click_tab("View of the test facts", 1)
    pricing.fill("Test facts as JSON", '{"Cupon": "WINTER"}')
    pricing.click_tab("View of the test facts", 0)
    assert "Did you mean Coupon?" in dict(pricing.rows("Test facts"))["Cupon"]


def test_sets_are_loaded_renamed_chosen_and_deleted(pricing, tmp_path):
    (tmp_path / "bulk.json").write_text('{"Level": "Basic", "Region": "EU", "Quantity": 1000, "Price": 0.10}')
    with pricing.answering(tmp_path / "bulk.json"):
        pricing.command("load test facts")
    assert pricing.find("Set of test facts").currentText() == "bulk"
    assert ("Price", "$0.10") in pricing.rows("Test facts")
    with pricing.answering("Wholesale"):
        pricing.command("rename test facts")
    pricing.press("Ctrl+L", "Home", "Return")
    pricing.command("delete test facts")
    assert pricing.window.context.fact_sets.names == ["Small order with a coupon", "Empty order", "Wholesale"]


def test_a_date_is_picked_from_a_calendar_and_keeps_its_time(analyst):
    analyst.open_text(
        "due.ruleset",
        'ruleset "Due"\nfact this\n    Due: datetime\nscenario "S"\n    given {"Due": "2024-02-28T09:30:00"}\n',
    )
    analyst.click_row("Test facts", "Due", column=1)
    analyst.press("Alt+Down")
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Return):
        QTest.keyClick(QApplication.activePopupWidget().focusWidget(), key)
    assert given(analyst) == {"Due": "2024-03-01T09:30:00"}
