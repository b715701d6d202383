"""An analyst gets from a CSV sample to an exported ruleset, with no help and no Text tab."""

from decimal import Decimal

import pytest
from PySide6.QtTest import QTest

import engine
from tests.composer.analyst import LEFT, RULES
from tests.composer.forms import filling

SAMPLE = """Web orders, January

Order no;Region;Quantity;Unit price;Ordered on;Coupon
00417;US;40;1.300,50;31.01.2024;
00418;EU;3;19,90;15.01.2024;WINTER
"""


@pytest.mark.slow
def test_from_a_csv_sample_to_an_exported_ruleset_with_a_term_a_rule_and_a_table(analyst, tmp_path):
    (tmp_path / "orders.csv").write_text(SAMPLE, encoding="utf-8-sig")

    def start(form):
        with form.answering(tmp_path / "orders.csv"):
            QTest.mouseClick(form.find("Choose a file"), LEFT)
        form.finish("Create")

    with filling(analyst, "New ruleset", start):
        analyst.click("New ruleset")

    def start_at_zero(form):  # as the dialog advises for a value that rules only sometimes set
        form.fill("Name", "Discount")
        form.tick("Has a starting value")
        form.finish()

    with filling(analyst, "New member", start_at_zero):
        analyst.click("Add member")
    with analyst.answering("Shipping"):
        analyst.click("Add member")

    def define(form):
        form.fill("Wording", "the order is large")
        form.fill("Means", "Quantity * UnitPrice > 10000")
        form.finish()

    analyst.click_row("Terms", "Add a term…")
    with filling(analyst, "", define):
        analyst.pick("Add term")

    analyst.click("Add the first rule")
    analyst.type("Volume discount\n")
    analyst.fill("If", "[the order is large]")
    analyst.fill("Then", "Discount = 0.05")

    analyst.press("Ctrl+Shift+T")
    analyst.type("Shipping\n")
    for side, member in (("Then", "Shipping"), ("If", "Region")):
        with analyst.answering(member):
            analyst.click(f"{side} column")
    analyst.type("EU\t0\t-\t7.50\n")
    analyst.settle()
    assert analyst.column(RULES, 3) == ["if the order is large then set Discount to 0.05", "2 rows, first match"]
    assert analyst.reads("State of the rules") == "No errors so far"

    analyst.press("F5")
    shown = {name: value.split()[0] for name, value in analyst.rows("Facts at this step") if value}
    assert (shown["OrderNo"], shown["Discount"], shown["Shipping"]) == ("00417", "0.05", "7.50")

    with analyst.answering(tmp_path / "orders.rules"):
        analyst.press("Ctrl+E")
    exported = engine.load(tmp_path / "orders.rules")
    for region, quantity, results in (("US", 40, (Decimal("0.05"), Decimal("7.50"))), ("EU", 3, (0, 0))):
        facts = exported.run({"Region": region, "Quantity": quantity, "UnitPrice": 300}).facts
        assert (facts["Discount"], facts["Shipping"]) == results
