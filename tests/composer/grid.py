"""Works the grid of a decision table."""

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.composer.analyst import LEFT

GRID = "Decision table"
RATES = """format 1

ruleset "Rates"
    this Order

enum Tier: Basic, Silver, Gold

fact Order
    Level: Tier
    Region: string
    Total: decimal
    Due: datetime
    Rush: bool
    Fee: decimal = 0

table "Fees"
    priority 10
    hit first
    | if Region  | if Total | then Fee |
    | "EU"       | >= 100   | 0        |
    | "EU"       | -        | 4.90     |
    | "US", "CA" | [0..50)  | 12.50    |

rule "Other"
    if Fee > 100
    then Rush = true

scenario "Small"
    given {"Level": "Gold", "Region": "EU", "Total": 5, "Due": "2024-01-01", "Rush": false}
"""
MATRIX = """format 2
ruleset "Motor"
fact this
    Age: int
    Area: string
    Rate: decimal shown "£#,##0.00"
table "Fees"
    required
    across Area
    | if Age   | if Area | then Rate |
    | [17..25) | "A"     | 910       |
    | [17..25) | "C"     | 1240.50   |
    | [25..60) | "A"     | 420       |
    | [25..60) | "B"     | 465       |
    | [25..60) | "C"     | 530       |
scenario "Commuter"
    given {"Age": 40, "Area": "B"}
"""
ROWS = [('"EU"', ">= 100", "0"), ('"EU"', "-", "4.90"), ('"US", "CA"', "[0..50)", "12.50")]


def click(analyst, row, column):
    view = analyst.find(GRID)
    index = view.model().index(row, column)
    view.scrollTo(index)
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(index).center())


def rows(analyst):
    return list(analyst.rule("Fees").table.rows)


def paste(analyst, text):
    QApplication.clipboard().setText(text)
    analyst.press("Ctrl+V")
