"""Two rulesets that have one of everything."""

from functools import cache

from engine.assistance.snippets import Snippet
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check

SHOP = """format 1

ruleset "Shop"
    this Order

enum Tier: Basic, Silver, Gold

fact Line
    Sku: string
    Total: decimal
    Grade: Tier = Gold

fact Order
    Level: Tier
    Region: string
    Coupon: string?
    Placed: datetime
    Lines: list of Line
    Best: Line?
    Items: integer = 1
    Boxes: integer = 1
    Discount: decimal = 0
    Total: decimal = 0
    Review: bool = false

values Zone: string = "EU", "US"

term [the order is large] = Total > 1000
term [it goes to {zone: Zone}] = Region == zone
term [give {percent: decimal} percent off] does Discount = percent / 100

condition "Second look" = Review and Total > 5

rule "Add up"
    priority 10
    if Lines.Count > 0 and Region != "Total"  # Total so far
    then Total = sum(line.Total for line in Lines)
         Update("this/Total")

rule "Gold bonus"
    if Level == Tier.Gold and [The order  is large] and [it goes to {"EU"}]
    then [give {5} percent off]

table "Review"
    priority -5
    | if Level  | if Total       | then Review |
    | Tier.Gold | [0..Total + 1) | Total > 9   |
    | -         | -              | false       |

scenario "Gold"
    given {"Level": "Gold", "Region": "Gold", "Placed": "2024-05-01", "Total": 1,
           "Lines": [{"Sku": "Total", "Total": 2000, "Grade": "Gold"}]}
    expect Total == 2000
    expect fired "Add up"
    expect not fired "Gold bonus"
"""

LOANS = """format 1

ruleset "Loans"
    mode inference

fact Application
    SSN: string
    Income: decimal

fact Staff extends Application
    Grade: int

fact Letter
    SSN: string

rule "Write"
    for s: Staff
    if s.SSN == Application.SSN and not any(l: Letter where l.SSN == s.SSN)
    then Assert(new Letter(SSN: s.SSN))

scenario "One"
    given {"Staff": [{"SSN": "1", "Income": 5, "Grade": 1}], "Letter": {"SSN": "2"}}
    expect count(l: Letter) == 2
"""


def read(text):
    return read_bytes(text.encode(), "test.ruleset")


@cache
def checked(text=SHOP):
    return check(read(text).rulesets[0])


def at_bar(marked, kind="condition", text=SHOP):
    """The snippet, and the position that a bar marks in it."""
    slots = checked(text).ruleset.rules[0].slots
    return Snippet(checked(text), marked.replace("|", ""), kind, slots), marked.find("|")
