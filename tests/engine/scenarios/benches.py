"""Rules that the tests of scenarios share."""

from engine.execution.loading import RuleSource
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from engine.scenarios.running import ScenarioRunner

ORDERS = """\
ruleset "Orders"

enum Tier: Basic, Gold

fact this
    Level: Tier
    Quantity: int
    Price: decimal
    Total: decimal = 0
    Large: bool = false
    Lane: string?

rule "Total"
    priority 2
    if Quantity > 0
    then Total = Quantity * Price
    else Halt

rule "Large"
    priority 1
    if Total > 1000
    then Large = true

table "Lane"
    | if Level | if Large | then Lane |
    | Gold     | true     | "escort"  |
    | Gold     | -        | "fast"    |
    | -        | -        | "slow"    |

"""
LOANS = """\
ruleset "Loans"
    mode inference

fact Application
    Id: string
    Income: decimal
    Approved: bool = false

fact Letter
    Id: string

rule "Approve"
    if Application.Income > 50
    then Application.Approved = true
         Assert(new Letter(Id: Application.Id))

"""


def bench_of(text, folder=None):
    document = read_bytes(text.encode(), "test.ruleset")
    return ScenarioRunner(check(document.rulesets[0]), RuleSource(document), folder)
