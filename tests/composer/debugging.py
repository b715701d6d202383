"""Reads the debugger's panels."""

from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import engine
from tests.composer.analyst import LEFT, RULES

FACTS = "Facts at this step"

ORDER = """ruleset "Orders"
fact this
    Amount: decimal = 0
    Discount: decimal = 0
    Total: decimal = 0
    Review: bool = false
rule "Total"
    priority 50
    if Amount > 0 and Discount < 1
    then Total = Amount * (1 - Discount)
rule "Volume"
    priority 20
    if Amount > 100 and Amount < 5000
    then Discount = 0.1
         Review = true
rule "Tiny"
    priority 10
    if Amount < 10 and Discount == 0
    then Discount = 0.5
scenario "Large"
    given {"Amount": 200}
"""


def state(analyst):
    return analyst.reads("State of the run")


def pills(analyst, part):
    return [words for each in analyst.all(f"Values in {part}") for words in each.accessibleDescription().splitlines()]


def answer(analyst, question):
    """The open lines of the answer, once it has that title."""
    analyst.until(lambda: analyst.reads("Question") == question)
    return analyst.column("Answer", 0)


def why_not(analyst, rule):
    analyst.click_row(RULES, rule, column=4)
    return answer(analyst, f"Why did “{rule}” not fire?")


def click_gutter(analyst, rule):
    viewport, point = analyst.point_at(RULES, rule)
    QTest.mouseClick(viewport, LEFT, pos=QPoint(analyst.find(RULES).columnWidth(0) - 7, point.y()))


def choose_for_fact(analyst, name, entry):
    analyst.click_row(FACTS, name)
    viewport, point = analyst.point_at(FACTS, name)
    QApplication.sendEvent(
        viewport, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, viewport.mapToGlobal(point))
    )
    analyst.pick(entry)


def run_again(analyst):
    """Waits for the run that follows an edit."""
    analyst.until(lambda: analyst.player.recording is not None)
    analyst.settle()


def production_trace(folder):
    (folder / "orders.ruleset").write_text(ORDER)
    engine.save_trace(engine.load(folder / "orders.ruleset"), {"Amount": 1000}, folder / "run.trace")
    return folder / "run.trace", folder / "orders.ruleset"
