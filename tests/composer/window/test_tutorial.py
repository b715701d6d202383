"""Follows docs/tutorial.md, step by step."""

from decimal import Decimal
from pathlib import Path

import engine
from tests.composer.dialogs import replay
from tests.composer.tutorial import ENTER, deploy_and_start_a_draft, raise_the_discount
from tests.manual.pages import ROOT

FACTS = "Facts at this step"
ORDER = {"Level": "Gold", "Region": "US", "Quantity": 40, "Price": 300}


def test_following_a_run(pricing):
    pricing.press(*["F10"] * 4)
    assert pricing.player.recording.timeline.facts_at(3)["Discount"] == Decimal("0.05")
    assert pricing.reads("State of the run").startswith("Paused after step 3")
    assert pricing.column("Agenda", 0)[0].lstrip("▸ ").startswith("Total")
    pricing.press("F8")
    pricing.click_row(FACTS, "Total")
    pricing.until(lambda: pricing.reads("Question") == "Why is Total $11,167.50?")
    pricing.select("Winter coupon")
    pricing.press("F6")
    pricing.until(lambda: "switched off" in str(pricing.rows("Answer")))


def test_changing_testing_comparing_publishing_and_exporting(pricing):
    deploy_and_start_a_draft(pricing)
    raise_the_discount(pricing)
    pricing.until(lambda: "2 of 3 pass" in pricing.reads("State of the scenarios"))
    pricing.click("State of the scenarios")
    pricing.click("Accept actual outcome")
    pricing.until(lambda: "3 of 3 pass" in pricing.reads("State of the scenarios"))
    pricing.command("Compare")
    replay(pricing, ROOT / "docs/examples/orders.csv")
    assert pricing.reads("Outcomes that change") == "2 of 8 outcomes change (25%)."
    pricing.find("Outcomes that change").window().close()
    pricing.settle()
    with pricing.answering("A better discount"):
        pricing.click("Publish…")
    with pricing.answering(ENTER):
        pricing.command("Deploy")
    with pricing.answering(Path("pricing.rules").resolve()):
        pricing.press("Ctrl+E")
    with engine.Repository() as repository:
        for rules in (repository.deployed("Order pricing"), engine.load("pricing.rules")):
            assert rules.run(dict(ORDER)).facts["Total"] == Decimal("10807.50")


def test_writing_your_own(analyst):
    analyst.press("Ctrl+N")
    analyst.click("Add a formula")
    analyst.type("Net = Price * Quantity")
    analyst.press("Return")
    analyst.window.context.fact_sets.write('{"Price": 10, "Quantity": 3}')
    analyst.press("Ctrl+=")
    analyst.type("Gross = Net * 1.2")
    analyst.until(lambda: analyst.reads("Value of the formula").startswith("= 36"))
    analyst.press("Alt+Up")
    analyst.until(lambda: bool(analyst.all("Order by dependencies")))
    with analyst.answering("Reorder"):
        analyst.click("Order by dependencies")
    analyst.until(lambda: analyst.reads("Value of the formula").startswith("= 36"))
