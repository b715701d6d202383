"""Takes the manual's pictures: `QT_QPA_PLATFORM=xcb pytest tests/composer/window/screenshots.py`."""

from pathlib import Path

import pytest
from PySide6.QtGui import QCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.repository.repository import Repository
from tests.composer.analyst import _answer
from tests.composer.dialogs import push, working
from tests.composer.flow_analyst import FlowAnalyst
from tests.composer.grid import MATRIX
from tests.composer.scenario_grid import rows
from tests.composer.tutorial import deploy_and_start_a_draft, raise_the_discount
from tests.engine.formats.workbook.samples import workbook
from tests.manual.pages import ROOT

_BACKGROUND_WORK_MS = 2500
_ORDERS = (1, 20), (5, 45), (12, 80), (25, 400), (26, 400), (60, 250)  # quantities and prices


@pytest.fixture
def take(analyst):
    analyst.window.resize(1440, 860)

    def take(name):
        QCursor.setPos(0, 0)  # so that nothing is pointed at
        QTest.qWait(_BACKGROUND_WORK_MS)
        if (findings := analyst.window.context.findings).job.is_pending:  # tests put the search for faults off
            findings.start()
            analyst.until(lambda: not findings.job.is_pending)
        analyst.window.statusBar().clearMessage()
        assert analyst.window.grab().save(str(ROOT / "docs" / f"{name}.png"))

    return take


def test_order_pricing(take, pricing):
    deploy_and_start_a_draft(pricing)
    pricing.press(*["F10"] * 7)
    pricing.click_row("Facts at this step", "Total")
    pricing.select("Gold bonus")
    take("window")
    pricing.click("Close the answer")
    pricing.turn_to("Graph")
    take("graph")
    pricing.press("Shift+F5", "Ctrl+1")
    pricing.select("▦ Shipping")
    pricing.press("F5")
    take("table")
    pricing.press("Shift+F5")
    raise_the_discount(pricing)
    pricing.command("Accept actual outcome")
    pricing.command("Compare")
    take("compare")


def test_review(monkeypatch, pricing):
    monkeypatch.setenv("RULE_COMPOSER_AUTHOR", "Analyst")
    deploy_and_start_a_draft(pricing)
    raise_the_discount(pricing)
    pricing.press("Ctrl+S")
    draft = "Order pricing@1.1"
    author, reviewer = Repository(), Repository(author="Reviewer")
    author.set_policy(1)
    author.submit(draft, why="A larger discount for the spring")
    reviewer.comment(draft, "Was this agreed with sales?", rule="Volume discount")
    pricing.window.context.catalogue.use(reviewer)

    def take():
        QTest.qWait(_BACKGROUND_WORK_MS * 2)
        assert QApplication.activeModalWidget().grab().save(str(ROOT / "docs" / "review.png"))
        push("Close")

    with working(pricing, take):
        pricing.command("Review…")


def test_matrix(take, analyst):
    ages = "[17..21)", "[21..25)", "[25..30)", "[30..40)", "[40..50)", "[50..60)", "[60..70)", ">= 70"
    rates = 1180, 860, 610, 455, 410, 385, 402, 520
    cells = [
        f'    | {age} | "{area}" | {rate + rate * at // 8} |\n'
        for age, rate in zip(ages, rates, strict=True)
        for at, area in enumerate("ABCD")
    ]
    del cells[3]
    head, rest = MATRIX.replace("Fees", "Base rates").split("    | [17..25)", 1)
    analyst.open_text("motor.ruleset", "".join([head, *cells, rest[rest.index("scenario") :]]))
    analyst.press("F5")
    take("matrix")


def test_why_not(take, pricing):
    pricing.press("Ctrl+L", "Down", "Return", "Ctrl+1")
    pricing.select("Gold bonus")
    pricing.press("F7", "F5")
    pricing.select("Volume discount")
    pricing.press("F6")
    take("debugging")


def test_scenarios(take, pricing):
    orders = [(level, quantity, price) for level in ("Basic", "Silver") for quantity, price in _ORDERS]
    lines = (f"{level} {n} at ${price},{level},US,{n},{price},{5 * (n * price > 10000)}%" for level, n, price in orders)
    Path("orders.csv").write_text("\n".join(("Name,Level,Region,Quantity,Price,Expected Discount", *lines)))
    with working(pricing, lambda: _answer(QApplication.activeModalWidget(), "orders.csv"), lambda: push("Import")):
        pricing.command("Import scenarios")
    pricing.turn_to("Edit")
    raise_the_discount(pricing)
    rows(pricing)
    pricing.click("State of the scenarios")
    take("scenarios")


def test_inference(take, returns):
    returns.press(*["F10"] * 4)
    take("inference")


def test_flow(take, analyst):
    analyst = FlowAnalyst(analyst.window, analyst.qtbot)
    analyst.click("Sample: Loan flow")
    analyst.run()
    analyst.click_card("Ask_the_bureau")
    take("flow")


def test_wizard(analyst):
    prices = [["Parcel prices 2026"], [], [None, "Zone"], ["Weight up to (kg)", *"ABCD"]]
    prices += [[weight, *(4 + weight + 2.5 * zone for zone in range(4))] for weight in (1, 2, 5, 10, 20)]
    zones = [["Country", "Zone"], ["DE", "A"], ["FR", "B"], ["ES", "C"], ["US", "D"]]
    data = workbook([["Agreed with the carrier"]], Prices=[*prices, [], ["Source: Logistics"]], Zones=zones)
    (path := Path("parcels.xlsx").resolve()).write_bytes(data)

    def take():
        QTest.qWait(_BACKGROUND_WORK_MS)
        dialog = QApplication.activeModalWidget()
        assert dialog.grab().save(str(ROOT / "docs" / "wizard.png"))
        dialog.reject()

    with working(analyst, lambda: _answer(QApplication.activeModalWidget(), path), take):
        analyst.press("Ctrl+O")
