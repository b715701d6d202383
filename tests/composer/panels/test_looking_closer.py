"""What the debugger shows of a rule that never fired, of XML, and of a trace that is dropped on it."""

import json

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from tests.composer.analyst import LEFT
from tests.composer.debugging import FACTS, ORDER, answer, pills, production_trace
from tests.composer.recovery import kept, recovered

JOIN = """ruleset "Shop"
    mode inference
fact Order
    Buyer: string
    Total: decimal
fact Customer
    Name: string
rule "Reward"
    if Order.Buyer == Customer.Name and Order.Total > 100
    then Order.Total = 0
scenario "Two"
    given {"Order": [{"Buyer": "Cy", "Total": 5}, {"Buyer": "Ann", "Total": 90}], "Customer": {"Name": "Ann"}}
"""
DOCUMENT = "<Order><Status>new</Status><Total>5</Total></Order>"
XML = f"""ruleset "Shop"
    mode inference
fact Order
    document "Orders"
    selector "/Order"
    Status: string
    Total: decimal
rule "Hold"
    if Order.Total > 1
    then Order.Status = "held"
rule "Halve"
    if Order.Total > 1
    then Order.Total = Order.Total / 2
scenario "One"
    given {json.dumps({"Orders": DOCUMENT})}
"""


def test_a_rule_that_never_fired_shows_the_values_of_the_nearest_facts(analyst):
    analyst.open_text("shop.ruleset", JOIN)
    analyst.press("F5")
    analyst.until(lambda: pills(analyst, "If") == ['✓ "Ann", "Ann"', "✗ 90"])
    assert analyst.reads("Values shown") == "Values of Order 2, Customer 1"
    analyst.press("Shift+F5")
    assert (pills(analyst, "If"), analyst.reads("Values shown")) == ([], "")


def test_a_field_of_a_document_can_be_asked_about_at_any_step(analyst):
    analyst.open_text("shop.ruleset", XML)
    analyst.press("F5")
    analyst.click_row(FACTS, "Values that rules use")
    analyst.press("Right", "Down", "Down", "Return")
    assert answer(analyst, 'Why is Order.Status "held"?')[0].startswith("Step 1: “Hold” set it")


def test_a_trace_can_be_dropped_on_the_window(analyst, tmp_path):
    trace, rules = production_trace(tmp_path)
    analyst.open(rules)
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(trace)])
    analyst.window.dropEvent(
        QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
    )
    analyst.until(lambda: analyst.reads("Source of the run") == "From the trace run.trace")


def test_a_value_that_is_still_in_its_box_outlives_a_crash(analyst):
    analyst.open_text("orders.ruleset", ORDER)
    analyst.click_row("Test facts", "Amount", column=1)
    analyst.press("Ctrl+A")
    analyst.type("4321")
    kept(analyst, 1)
    assert not analyst.document.is_modified and '"Amount": 4321' in recovered()
    analyst.press("Escape")
    kept(analyst, 0)
