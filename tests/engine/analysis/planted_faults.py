"""Rulesets that each hold one planted fault, and short ways to write them."""

from tests.support import PROJECT

SAMPLES = PROJECT / "resources" / "samples"
ORDER = """
enum Tier: Basic, Silver, Gold

fact Customer
    Age: int

fact this
    Level: Tier
    Region: string
    Coupon: string?
    Buyer: Customer?
    Quantity: int
    Boxes: int
    Price: decimal
    Limit: decimal
    Placed: datetime
    Tags: list of string
    Discount: decimal = 0
    Total: decimal = 0
    Count: int = 0
    Review: bool = false
"""
LOANS = """
fact Loan
    Amount: decimal
    Months: int
    Status: string = "Open"
    Rate: decimal = 0

fact Letter
    Amount: decimal
"""


def rules(*lines):
    """Each is `name | settings | condition | actions | else`."""
    text = ""
    for line in lines:
        name, settings, condition, *branches = (each.strip() for each in line.split(" | "))
        text += f'\nrule "{name}"\n' + "".join(f"    {each}\n" for each in settings.split(", ") if each != "-")
        text += f"    if {condition}\n"
        for word, actions in zip(("then", "else"), branches, strict=False):
            text += f"    {word} " + "\n         ".join(actions.split("; ")) + "\n"
    return text


def table(hit, *rows, settings=""):
    return f'\ntable "T"\n    hit {hit}\n    {settings}\n' + "".join(f"    | {each} |\n" for each in rows)


def as_in_wf(body):
    return ORDER + body, "arithmetic wf"


def case(body, mode="chaining"):
    return (LOANS if mode == "inference" else ORDER) + body, f"mode {mode}"


PLANTED = {
    "a text and its start": (
        "never-true",
        "A",
        case(rules('A | - | Region == "US" and Region.StartsWith("EU") | Total = 1')),
    ),
    "capitals that are small": ("never-true", "A", case(rules('A | - | Region.ToUpper() == "eu" | Total = 1'))),
    "a thirteenth month": ("never-true", "A", case(rules("A | - | Placed.Month > 12 | Total = 1"))),
    "a count below none": ("never-true", "A", case(rules("A | - | count(t in Tags) < 0 | Total = 1"))),
    "an item of an empty list": (
        "never-true",
        "A",
        case(rules('A | - | Tags.Count == 0 and Tags.Contains("a") | Total = 1')),
    ),
    "a null argument": ("null", "A", case(rules("A | - | Region.Contains(Coupon) | Total = 1"))),
    "whole hundredths": ("integer-division", "A", as_in_wf(rules("A | - | true | Total = Price * (Boxes / 100)"))),
    "a quotient in a heading": (
        "integer-division",
        "T",
        as_in_wf(table("first", "if Boxes / 10 | then Total", "< 0.5 | 1", ">= 0.5 | 2")),
    ),
    "a product with null": (
        "null",
        "A",
        ("fact this\n    X: decimal?\n    Y: decimal = 0\n" + rules("A | - | true | Y = (decimal)(X * 2)"), ""),
    ),
    "a fact that is retracted first": (
        "hidden",
        "BA",
        case(
            rules("A | priority 2 | Loan.Amount > 10 | Retract(Loan)", "B | - | Loan.Amount > 100 | Loan.Rate = 2"),
            "inference",
        ),
    ),
    "a write that is replaced in memory": (
        "hidden",
        "AB",
        case(
            rules("A | priority 2 | Loan.Amount > 1000 | Loan.Rate = 1", "B | - | Loan.Amount > 100 | Loan.Rate = 2"),
            "inference",
        ),
    ),
    "a tie with a retraction": (
        "order",
        "AB",
        case(
            rules(
                "A | - | Loan.Amount > 5 | Retract(Loan)", "B | - | Loan.Months > 12 | Assert(new Letter(Amount: 1))"
            ),
            "inference",
        ),
    ),
    "a rule wakes itself": ("loop", "A", case(rules("A | - | Price > 100 | Price = Price + 1"))),
    "a rule stores what it tests": ("loop", "A", case(rules("A | - | Discount < 1 | Discount = 0.5"))),
    "two wake each other": (
        "loop",
        "AB",
        case(rules("A | priority 1 | Review | Review = false", "B | - | not Review and Price > 5 | Review = true")),
    ),
    "a count misses its end": ("loop", "A", case(rules("A | - | Quantity != 10 | Quantity = Quantity + 2"))),
    "a step of nothing": ("loop", "A", case(rules("A | - | Price > 0 | Price = Price - Limit"))),
    "an Update of itself": (
        "loop",
        "A",
        case(rules("A | - | Loan.Amount > 5 | Loan.Rate = 1; Update(Loan)"), "inference"),
    ),
    "an empty range": ("never-true", "A", case(rules("A | - | Price > 10 and Price < 5 | Total = 1"))),
    "no whole number between": ("never-true", "A", case(rules("A | - | Quantity > 1 and Quantity < 2 | Total = 1"))),
    "two texts at once": ("never-true", "A", case(rules('A | - | Region == "EU" and Region == "US" | Total = 1'))),
    "a division truncates": (
        "never-true",
        "A",
        case(rules("A | - | Quantity == -7 and Quantity / 2 == -4 | Total = 1")),
    ),
    "an Else never runs": ("never-true", "A", case(rules("A | - | Price > 1 or Price < 2 | Total = 1 | Total = 2"))),
    "never true in memory": (
        "never-true",
        "A",
        case(rules("A | - | Loan.Amount > 5 and Loan.Amount < 1 | Loan.Rate = 1"), "inference"),
    ),
    "a later rule overwrites": (
        "hidden",
        "AB",
        case(rules("A | priority 2 | Price > 1000 | Discount = 0.1", "B | priority 1 | Price > 100 | Discount = 0.05")),
    ),
    "an earlier rule halts": (
        "hidden",
        "BA",
        case(rules("A | priority 2 | Price > 100 | Halt", "B | priority 1 | Price > 1000 | Discount = 0.1")),
    ),
    "an earlier rule caps": (
        "hidden",
        "BA",
        case(
            rules("A | priority 2 | Quantity > 100 | Quantity = 100", "B | priority 1 | Quantity > 500 | Review = true")
        ),
    ),
    "a tie sets one member": (
        "order",
        "AB",
        case(rules("A | - | Price > 100 | Discount = 0.1", "B | - | Level == Tier.Gold | Discount = 0.2")),
    ),
    "a tie uses what the other sets": (
        "order",
        "AB",
        case(rules("A | - | Price > 0 | Total = Price * (1 - Discount)", "B | - | Quantity > 5 | Discount = 0.2")),
    ),
    "a tie in memory": (
        "order",
        "AB",
        case(rules("A | - | Loan.Amount > 5 | Loan.Rate = 1", "B | - | Loan.Months > 5 | Loan.Rate = 2"), "inference"),
    ),
    "an edge in no row": ("table-gap", "T", case(table("first", "if Price | then Total", "< 100 | 1", "> 100 | 2"))),
    "a band in no row": ("table-gap", "T", case(table("unique", "if Quantity | then Total", "<= 10 | 1", ">= 20 | 2"))),
    "nothing above the top": (
        "table-gap",
        "T",
        case(table("unique", "if Quantity | then Total", "< 18 | 1", "[18..65] | 2")),
    ),
    "a tier in no row": ("table-gap", "T", case(table("unique", "if Level | then Total", "Basic | 1", "Gold | 2"))),
    "a gap at a computed cell": (
        "table-gap",
        "T",
        case(table("unique", "if Price | then Total", "< Limit | 1", "> Limit | 2")),
    ),
    "an edge in two rows": (
        "table-overlap",
        "T",
        case(table("unique", "if Price | then Total", "<= 100 | 1", ">= 100 | 2")),
    ),
    "computed cells overlap": (
        "table-overlap",
        "T",
        case(table("unique", "if Price | then Total", "<= Limit | 1", ">= Limit | 2")),
    ),
    "a row below a wider one": (
        "hidden",
        "T",
        case(table("first", "if Price | then Total", "> 10 | 1", "> 20 | 2", "- | 3")),
    ),
    "a row below two": (
        "hidden",
        "T",
        case(table("first", "if Price | then Total", "< 10 | 1", ">= 10 | 2", "[5..15] | 3")),
    ),
    "a row that cannot fit": ("never-true", "T", case(table("all", "if Quantity | then Total", "(1..2) | 1", "5 | 2"))),
    "an optional text": ("null", "A", case(rules('A | - | Coupon.StartsWith("W") | Total = 1'))),
    "an optional fact": ("null", "A", case(rules("A | - | Price > 5 | Count = Buyer.Age"))),
    "the wrong guard": ("null", "A", case(rules("A | - | Buyer != null or Buyer.Age > 5 | Count = 1"))),
    "no guard": ("division-by-zero", "A", case(rules("A | - | Price > 0 | Total = Price / Quantity"))),
    "a difference": ("division-by-zero", "A", case(rules("A | - | Quantity > 0 | Total = Price / (Quantity - Boxes)"))),
    "a count of nothing": (
        "division-by-zero",
        "B",
        case(rules("A | priority 1 | Price > 5 | Count = 2", "B | - | Limit > 0 | Total = Price / Count")),
    ),
    "a guard in memory": (
        "division-by-zero",
        "A",
        case(rules("A | - | Loan.Months != 0 and Loan.Amount / Loan.Months > 5 | Loan.Rate = 1"), "inference"),
    ),
    "a product": ("int-wrap", "A", case(rules("A | - | Quantity > 0 | Count = Quantity * Boxes"))),
    "milliseconds": ("int-wrap", "A", case(rules("A | - | Quantity > 0 | Count = Quantity * 86400000"))),
    "a share": (
        "integer-division",
        "A",
        as_in_wf(rules("A | - | Boxes > 0 and Quantity / Boxes > 0.5 | Review = true")),
    ),
    "a percentage": ("integer-division", "A", as_in_wf(rules("A | - | Quantity > 0 | Discount = Quantity / 100"))),
    "no Update": (
        "missing-update",
        "BA",
        case(rules("A | priority 1 | Discount > 0 | Total = 1", "B | - | Price > 5 | Discount = 0.1"), "explicit"),
    ),
    "a list grows unheard": (
        "missing-update",
        "BA",
        case(rules("A | priority 1 | Tags.Count > 1 | Total = 1", 'B | - | Price > 5 | Tags.Add("x")')),
    ),
    "no Update in memory": (
        "missing-update",
        "AB",
        case(
            rules(
                'A | priority 1 | Loan.Amount < 5 | Loan.Status = "Approved"',
                'B | - | Loan.Status == "Approved" | Assert(new Letter(Amount: Loan.Amount))',
            ),
            "inference",
        ),
    ),
    "a limit that is too low": (
        "loop",
        "B",
        (ORDER + rules("A | priority 1 | true | Total = 1", "B | - | true | Count = 1"), "limit 1"),
    ),
    "a rise of nothing": ("integer-division", "A", as_in_wf(rules("A | - | true | Total = 100 * (1 + 3/100)"))),
    "dozens at a price": ("integer-division", "A", as_in_wf(rules("A | - | true | Total = Price * (Quantity / 12)"))),
    "a product that wraps": ("int-wrap", "A", as_in_wf(rules("A | - | true | Total = Quantity * Boxes"))),
    "a product that fails": ("int-wrap", "A", case(rules("A | - | true | Total = Quantity * Boxes"))),
    "a narrow cast": ("int-wrap", "A", case(rules("A | - | true | Count = (short)Quantity"))),
    "a sum of what has grown": (
        "int-wrap",
        "B",
        case(rules("A | priority 1 | true | Count = Quantity * 2000", "B | - | true | Boxes = Count + Count")),
    ),
    "the longest of none": ("empty-list", "A", case(rules("A | - | true | Count = max(t.Length for t in Tags)"))),
    "an overlap at a default": (
        "table-overlap",
        "T",
        (
            'fact this\n    Amount: decimal\n    Status: string = "New"\n'
            + table(
                "unique", "if Amount | if Status | then Status", '> 1000 | - | "Review"', '- | not("Closed") | "Open"'
            ),
            "mode sequential",
        ),
    ),
    "an overlap away from a default": (
        "table-overlap",
        "T",
        case(table("unique", "if Count | then Count", "<= 5 | 1", ">= 5 | 2"), "sequential"),
    ),
    "an overlap beyond a Halt": (
        "table-overlap",
        "T",
        case(
            rules("A | priority 1 | Price < 50 | Halt") + table("unique", "if Price | then Total", "> 10 | 1", "- | 2")
        ),
    ),
    "a gap beyond a Halt": (
        "table-gap",
        "T",
        case(
            rules("A | priority 1 | Level == Tier.Basic | Halt")
            + table("unique", "if Level | if Price | then Total", "- | < 9 | 1", "- | > 9 | 2", "Gold | 9 | 3")
        ),
    ),
    "bounds that are taken for values": (
        "never-true",
        "T",
        case(table("first", "if Price | if Price | then Total", "17 | 20 | 2.4", "- | - | 1")),
    ),
    "a thirteenth month in a row": (
        "never-true",
        "T",
        case(table("all", "if Placed.Month | then Total", "12 | 1", "13 | 2")),
    ),
    "a row for a value that is never set": (
        "hidden",
        "T",
        case(
            rules('A | priority 1 | Price > 5 | Region = "EU" | Region = "US"')
            + table("first", "if Region | then Total", '"EU" | 1', '"USA" | 2', "- | 3")
        ),
    ),
    **{
        f"an action reads too early, {mode}": (
            "early-read",
            "AB",
            case(
                rules(
                    "A | priority 1 | true | Total = Price * (1 - Discount)", "B | - | Quantity > 5 | Discount = 0.2"
                ),
                mode,
            ),
        )
        for mode in ("sequential", "explicit", "chaining")
    },
    "an action reads too early in memory": (
        "early-read",
        "AB",
        case(
            rules(
                "A | priority 1 | Loan.Amount > 5 | Assert(new Letter(Amount: Loan.Rate))",
                "B | - | Loan.Months > 5 | Loan.Rate = 2",
            ),
            "inference",
        ),
    ),
    **{
        f"a tax is worked out before {change}, {mode}": (
            "early-read",
            "AB",
            case(rules("A | priority 1 | true | Total = Price * 0.2", f"B | - | Boxes > 5 | {change}"), mode),
        )
        for change in ("Price = Price - 10", "Price = Price * 0.9")
        for mode in ("sequential", "chaining")
    },
    "a tax is worked out from a total that changes": (
        "early-read",
        "BC",
        case(
            rules(
                "A | priority 2 | true | Total = Price * 2",
                "B | priority 1 | true | Discount = Total * 0.2",
                "C | - | Boxes > 5 | Total = Total - 10",
            ),
            "sequential",
        ),
    ),
    "a quotient in a text": ("integer-division", "A", as_in_wf(rules('A | - | true | Coupon = "x" + Boxes / 8'))),
    "a condition reads too early": (
        "early-read",
        "AB",
        case(rules('A | priority 1 | Region == "Far" | Total = 9', 'B | - | Boxes > 5 | Region = "Far"'), "sequential"),
    ),
    "a table reads too early": (
        "early-read",
        "TB",
        case(
            table("first", "if Count | then Total", "> 5 | 1", "- | 2", settings="priority 1")
            + rules("B | - | true | Count = Boxes"),
            "sequential",
        ),
    ),
    "a list is counted too early": (
        "early-read",
        "AB",
        case(rules("A | priority 1 | Tags.Count == 0 | Total = 9", 'B | - | Price > 5 | Tags.Add("x")'), "sequential"),
    ),
    "a list is counted too early in a tie": (
        "early-read",
        "AB",
        case(rules("A | - | Tags.Count == 0 | Total = 9", 'B | - | Price > 5 | Tags.Add("x")'), "sequential"),
    ),
    "a total is read before it is complete": (
        "early-read",
        "AB",
        case(
            rules("A | priority 1 | Count > 5 | Review = true", "B | - | Price > 5 | Count = Count + 10"), "sequential"
        ),
    ),
    "a rule that fires once reads too early": (
        "early-read",
        "AB",
        case(rules("A | priority 1, once | not Review | Total = 9", "B | - | Price > 5 | Review = true")),
    ),
    "actions in the wrong order": (
        "early-read",
        "A",
        case(rules("A | - | true | Limit = Total * 2; Total = Price + 1")),
    ),
    "a minimum prices a declined quote": (
        "undone",
        "BA",
        case(rules("A | priority 1 | Total < 300 | Total = 300", "B | - | Review | Total = 0")),
    ),
    "a table's decline is priced": (
        "undone",
        "TA",
        case(
            rules("A | priority 1 | Total < 300 | Total = 300")
            + table("first", "if Review | then Total", "true | 0", "- | 400")
        ),
    ),
    "an Update undoes": (
        "undone",
        "BA",
        case(
            rules("A | priority 1 | Total < 300 | Total = 300", "B | - | Review | Total = 0; Update(Total)"), "explicit"
        ),
    ),
    "undone by way of a third": (
        "undone",
        "CA",
        case(
            rules(
                "A | priority 2 | Count >= 0 | Total = Price",
                "B | priority 1 | Review | Count = 1",
                "C | - | Boxes > 5 | Total = Total - 5; Review = true",
            )
        ),
    ),
    "undone in memory": (
        "undone",
        "BA",
        case(
            rules(
                "A | priority 1 | Loan.Rate < 3 | Loan.Rate = 3",
                "B | - | Loan.Months > 60 | Loan.Rate = 0; Update(Loan.Rate)",
            ),
            "inference",
        ),
    ),
    "a term": ("unused-term", "", case("\nterm [it is large] = Price > 5\n" + rules("A | - | Price > 5 | Total = 1"))),
}
