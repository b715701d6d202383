"""An analyst's own workbook becomes 300 scenarios, of which one edit breaks 40."""

import random
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from tests.composer.scenario_grid import names, rows
from tests.engine.scenarios.sheets import write_quotes

MOTOR = """\
ruleset "Motor rating"
    mode sequential
    this Quote

fact Quote
    Birth: datetime from "Date of Birth"
    Group: int from "Vehicle Group (1-10)"
    Value: decimal from "Vehicle Value (£)"
    Discount: decimal from "Discount %"
    Rate: decimal = 0
    Premium: decimal = 0

table "Base rate"
    priority 30
    | if Group | then Rate |
    | [1..4]   | 323.5     |
    | [5..10]  | 514.25    |

rule "Valuable car"
    priority 20
    if Value > 60000
    then Rate = Rate + 100

rule "Premium"
    priority 10
    if true
    then Premium = Math.Round(Rate * (1 - Discount), 2, MidpointRounding.AwayFromZero)
"""


def premium(group, discount, loading):
    rate = Decimal("323.5" if group < 5 else "514.25") + loading
    return (rate * (1 - discount)).quantize(Decimal("0.01"), ROUND_HALF_UP)


def workbook_at(path):
    """Writes 300 quotes, and gives the group and the discount of each that is for a valuable car."""
    chance, quotes, valuable = random.Random(15), [], {}
    dear = chance.sample(range(300), 40)
    for at in range(300):
        name, group, discount = f"Q{1001 + at}", chance.randint(1, 10), Decimal(chance.choice(["0", "0.05", "0.1"]))
        born, value = date(1950, 1, 1) + timedelta(chance.randrange(18_000)), 61_000 if at in dear else 9000 + at
        licensed = born + timedelta(7000)
        quotes.append((name, born, licensed, group, value, discount, premium(group, discount, 100 * (at in dear))))
        if at in dear:
            valuable[name] = group, discount
    write_quotes(path, quotes)
    return valuable


@pytest.mark.slow
def test_300_are_imported_and_the_40_that_an_edit_breaks_are_reviewed_and_accepted(analyst):
    valuable = workbook_at(path := Path("quotes.xlsx").resolve())
    analyst.open_text("motor.ruleset", MOTOR)
    with analyst.answering(path, Qt.Key.Key_Return):
        analyst.command("Import scenarios")
    assert names(analyst) == [f"Q{1001 + at}" for at in range(300)]
    assert analyst.reads("State of the scenarios") == "✓ Scenarios: 300 of 300 pass"
    imported = analyst.workspace.ruleset.scenarios

    analyst.select("Valuable car")
    analyst.fill("Then", "Rate = Rate + 150")
    analyst.until(lambda: analyst.reads("State of the scenarios") == "✕ Scenarios: 260 of 300 pass")
    analyst.click("State of the scenarios")
    assert analyst.find("Set of test facts").currentText() == min(valuable)
    analyst.press("Shift+F4")
    assert [each[:4] for each in rows(analyst)] == [
        ("✕ Failed", name, f"£{premium(*quote, 100)}", f"✕ £{premium(*quote, 150)}") for name, quote in valuable.items()
    ]

    analyst.click("Accept all that are shown")
    assert rows(analyst) == []
    assert analyst.reads("State of the scenarios") == "✓ Scenarios: 300 of 300 pass"
    changed = [new for old, new in zip(imported, analyst.workspace.ruleset.scenarios, strict=True) if new != old]
    assert {each.name: [Decimal(e.removeprefix("Premium == ")) for e in each.expectations] for each in changed} == {
        name: [premium(*quote, 150)] for name, quote in valuable.items()
    }
    analyst.press("Ctrl+Z")
    assert analyst.workspace.ruleset.scenarios == imported and names(analyst) == [*valuable]
