import random
from decimal import Decimal, Inexact, localcontext
from itertools import product
from threading import Event

import pytest

import engine
from engine.analysis.checks.findings import unwaived, waived
from engine.analysis.checks.running import find_faults
from engine.analysis.comparison import compare
from engine.analysis.merging import merge
from engine.execution.loading import RuleSource
from engine.formats.files import read_bytes, read_document
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import linked
from engine.language.checking.rulesets import check
from engine.model.documents import Document
from tests.engine.analysis.planted_faults import PLANTED, SAMPLES, as_in_wf, case, rules, table
from tests.support import checked, document, load

OTHER_FAILURES = {"a product with null": "RuleEvaluation", "a null argument": "ArgumentNull"}
FAILURES = {
    "loop": "Loop",
    "null": "NullReference",
    "division-by-zero": "DivideByZero",
    "table-overlap": "MultipleHits",
    "empty-list": "InvalidOperation",
}

SOUND = {
    "an argument that may be null": case(
        rules("A | - | Region.Equals(Coupon) | Region = string.Concat(Coupon, Region); Halt")
    ),
    "calls on a text": case(
        rules(
            'A | - | Region.ToUpper() == "EU" and Coupon != "eu" and Placed.Month == 12 | Total = 1',
            "B | - | Region.Length > 30 | Count = 1",
        )
    ),
    "other facts are retracted": case(
        rules("A | priority 2 | Loan.Amount > 1000 | Retract(Loan)", "B | - | Loan.Amount > 100 | Loan.Rate = 2"),
        "inference",
    ),
    "a special case follows in memory": case(
        rules("A | priority 2 | Loan.Amount > 100 | Loan.Rate = 1", "B | - | Loan.Amount > 1000 | Loan.Rate = 2"),
        "inference",
    ),
    "a cap": case(rules("A | - | Discount > 0.25 | Discount = 0.25")),
    "a short count": case(rules("A | - | Quantity >= 0 and Quantity < 5 | Quantity = Quantity + 1")),
    "once": case(rules("A | once | Price > 5 | Price = Price + 1")),
    "a guarded division": case(rules("A | - | Quantity != 0 and Price / Quantity > 5 | Total = Price / Quantity")),
    "a Halt guards": case(
        rules("A | priority 1 | Quantity <= 0 | Halt", "B | - | Price > 0 | Total = Price / Quantity")
    ),
    "a rule mends": case(
        rules("A | priority 1 | Quantity == 0 | Quantity = 1", "B | - | Price > 0 | Total = Price / Quantity")
    ),
    "a guarded null": case(
        rules('A | - | Coupon != null and Coupon.StartsWith("W") and Region.Length > 1 | Total = 1')
    ),
    "a guarding cell": case(table("first", "if Buyer | if Buyer.Age | then Total", "not(null) | > 5 | 1", "- | - | 2")),
    "small sums": case(rules("A | - | Price > 0 | Count = Count + Quantity * 100 + 1")),
    "whole boxes": as_in_wf(rules("A | - | Quantity / 12 > 3 | Total = Price * (int)(Quantity / 12)")),
    "a quotient that comes out even": as_in_wf(rules("A | - | Quantity % 12 == 0 | Total = Price * (Quantity / 12)")),
    "a cap on what is worked out later": case(
        rules("A | priority 1 | Total > 500 | Total = 500", "B | - | Price > 0 | Total = Price * 2")
    ),
    "a state that moves on": case(
        rules('A | priority 1 | Region == "Paid" | Region = "Sent"', 'B | - | Price > 0 | Region = "Paid"')
    ),
    "a woken rule that leaves the case out": case(
        rules("A | priority 1 | Total < 300 and not Review | Total = 300", "B | - | Review | Total = 0")
    ),
    "a write that halts": case(rules("A | priority 1 | Total < 300 | Total = 300", "B | - | Review | Total = 0; Halt")),
    "an input that is capped afterwards": case(
        rules("A | priority 1 | Quantity > 100 | Review = true", "B | - | Quantity > 100 | Quantity = 100"),
        "sequential",
    ),
    "a discount that goes into the price it came of": case(
        rules("A | priority 1 | true | Discount = Price * 0.1", "B | - | Boxes > 5 | Price = Price - Discount"),
        "sequential",
    ),
    "the old value is kept by an earlier rule": case(
        rules("A | priority 1 | true | Total = Price", "B | - | Boxes > 5 | Price = Price - 10"), "sequential"
    ),
    "the old value is kept": case(rules("A | - | Boxes > 0 | Limit = Price; Price = Boxes * 2.5"), "sequential"),
    "the first that applies": case(
        rules(
            "A | priority 1 | Discount == 0 and Price > 9 | Discount = 0.1", "B | - | Discount == 0 | Discount = 0.05"
        ),
        "sequential",
    ),
    "two bounds in two columns": case(
        table("all", "if Price | if Price | then Tags", '>= 1 | < 5 | "a"', '>= 5 | - | "b"')
    ),
    "a list that is not empty": case(rules("A | - | Tags.Count > 0 | Count = max(t.Length for t in Tags)")),
    "ties that add up": case(rules("A | - | Price > 5 | Total = Total + 1", "B | - | Limit > 5 | Total = Total + 2")),
    "ties that exclude": case(rules("A | - | Price > Limit | Total = 1", "B | - | Price <= Limit | Total = 2")),
    "ties that chain": case(rules("A | - | Discount > 0 | Total = 1", "B | - | Price > 5 | Discount = 0.1")),
    "the narrower rule last": case(
        rules("A | priority 1 | Price > 100 | Discount = 0.05", "B | - | Price > 1000 | Discount = 0.1")
    ),
    "a value used before it is replaced": case(
        rules(
            "A | priority 2 | true | Total = Price", "B | priority 1 | true | Limit = Total", "C | - | true | Total = 0"
        )
    ),
    "whole bands that meet": case(
        table("unique", "if Quantity | then Total", "[0..10] | 1", "[11..20] | 2", "> 20 | 3")
    ),
    "thresholds over a default": case(table("first", "if Price | then Discount", ">= 1000 | 0.1", ">= 500 | 0.05")),
    "a lone threshold over a default": case(table("first", "if Price | then Discount", ">= 1000 | 0.1")),
    "rates from a date on": case(
        table("first", "if Placed | if Review | then Limit", ">= 2026-04-01 | true | 1", ">= 2026-04-01 | false | 2")
    ),
    "some texts": case(table("unique", "if Region | then Total", '"EU" | 1', '"US" | 2')),
    "all rows may act": case(table("all", "if Price | then Tags", '> 5 | "a"', '> 10 | "b"', '< 0 | "c"')),
    "dates": case(
        table("unique", "if Placed | then Total", "[2024-01-01..2025-01-01) | 1", "[2025-01-01..2026-01-01) | 2")
    ),
    "the Update is there": case(
        rules("A | priority 1 | Discount > 0 | Total = 1", "B | - | Price > 5 | Discount = 0.1; Update(Discount)"),
        "explicit",
    ),
    "a ratio in memory": case(rules("A | - | Loan.Amount / Loan.Months > 5 | Loan.Rate = 1"), "inference"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_fault_is_found_and_nothing_else(name):
    code, names, text = PLANTED[name]
    (finding,) = find_faults(checked(*text)).findings
    assert (finding.code, finding.rules) == (code, tuple(names))
    assert (finding.example is None) == (
        code in ("never-true", "unused-term") or name == "a row for a value that is never set"
    )
    if code in FAILURES:
        loaded = load(*text)
        with pytest.raises(engine.RuleError) as failure:
            loaded.run(loaded.conformed(finding.example))
        assert failure.value.kind == OTHER_FAILURES.get(name, FAILURES[code])


@pytest.mark.parametrize("name", SOUND)
def test_sound_rules_raise_nothing_and_leave_no_doubt(name):
    report = find_faults(checked(*SOUND[name]))
    assert (report.findings, report.doubts) == ((), ())


@pytest.mark.parametrize(
    "path", sorted(e for e in SAMPLES.iterdir() if e.suffix in (".ruleset", ".rules", ".xml")), ids=lambda e: e.name
)
def test_the_samples_are_clean(path):
    for ruleset in linked(read_document(path), None).rulesets:
        assert find_faults(check(ruleset)).findings == ()


def test_a_rating_in_steps_has_no_false_findings():
    members = ["Age: int", "Group: int", "Claims: int", "Cover: string", "Birth: datetime", "Start: datetime"]
    members += [f"{each}: decimal" for each in ("Base", "Factor", "Loading", "Risk", "Premium")]
    body = "fact this\n" + "".join(f"    {each}\n" for each in (*members, "Reasons: list of string = []"))
    body += rules(
        "Age | priority 90 | true | Age = Start.Year - Birth.Year",
        'Too young | priority 80 | Age < 18 or (Age < 25 and Group > 8) | Reasons.Add("Too young")',
        'Too many claims | priority 80 | Claims > 3 | Reasons.Add("Claims")',
        "Old rates | priority 60 | Start < new DateTime(2026, 4, 1) | Base = 260m + Group * 45m",
        "New rates | priority 60 | Start >= new DateTime(2026, 4, 1) | Base = 275m + Group * 48m",
        "Risk | priority 50 | true | Risk = Base * Factor * (1 + Loading)",
        "Premium | priority 40 | Reasons.Count > 0 | Premium = 0 | Premium = Math.Round(Math.Max(Risk, 300) * 1.12, 2)",
    )
    for name, *rows in (
        ("Ages", "if Age | then Factor", "<= 20 | 2.4", "[21..69] | 1", ">= 70 | 1.2"),
        ("Loading", "if Claims | then Loading", "0 | 0", "1 | 0.2", ">= 2 | 0.9"),
    ):
        body += table("first", *rows, settings="priority 60").replace('"T"', f'"{name}"')
    for mode in ("sequential", "chaining"):
        report = find_faults(checked(body, f"mode {mode}"))
        assert (report.findings, report.doubts) == ((), ())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (case(rules("A | - | true | Count = Quantity + Boxes")), "stay within a million"),
        (case(rules("A | - | true | Count = sum(Boxes for t in Tags)")), "stay within a million"),
        (case(rules("A | - | Loan.Amount / Loan.Months > 5 | Loan.Rate = 1"), "inference"), "Loan.Months is never 0"),
        (case(rules("A | - | (double)Price / Boxes > 1 | Total = 1")), "Boxes is never 0"),
        (case(table("first", "if Region | then Limit", '"EU" | 1', '"US" | 2')), "outside what the cells speak of"),
        (case(rules("A | priority 1 | Review | Limit = 5", "B | - | true | Total = Limit")), "the facts give Limit"),
        (
            case(rules("A | priority 1 | Price > 5 | Count = 2", "B | - | true | Total = Price / (Count + 1m)")),
            "at their defaults",
        ),
        ((rules('A | - | Name.StartsWith("a") | Hit = true'), "target rules"), "are never null"),
    ],
)
def test_what_was_assumed_is_said(text, words):
    report = find_faults(checked(*text))
    assert report.headline == "checked with assumptions, nothing found"
    assert [each for each in report.assumed if words in str(each)]


@pytest.mark.parametrize(
    ("end", "said"),
    [("Start", "Born is never after Start"), ("TODAY()", "Born is never after TODAY()"), ("Due", "Not checked")],
)
def test_dates_of_the_facts_are_assumed_to_be_in_order(end, said):
    text = "fact F\n    Born: datetime\n    Start: datetime\n    Due: datetime\n    Years: int\n"
    text += f'formula Due = Start\n    priority 1\nformula Years = DATEDIF(Born, {end}, "Y")'
    report = find_faults(checked(text, "this F"))
    assert [said in str(each) for each in (*report.assumed, *report.doubts)] == [True]


@pytest.mark.parametrize("value", ["Region.Substring(2)", "Tags[0]", "int.Parse(Region).ToString()"])
def test_a_call_that_can_fail_is_not_called_fine(value):
    report = find_faults(checked(*case(rules(f"A | - | true | Coupon = {value}"))))
    assert report.headline == "not fully checked, nothing found"
    assert "Not checked for calls and indexes that can fail: “A”." in map(str, report.doubts)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a product that fails", "Quantity * Boxes can be too large for int, and the run then fails."),
        ("a product that wraps", "Quantity * Boxes can be too large for int, and it then wraps round"),
        (
            "a condition reads too early",
            "“A” reads Region before “B” sets it, and is not tried again. With the later value, Total is 9 instead",
        ),
        (
            "a minimum prices a declined quote",
            "“B” sets Total and wakes “A”, which sets it again. If it were not woken, Total is 0 instead of 300.",
        ),
    ],
)
def test_a_finding_says_what_happens(name, words):
    (finding,) = find_faults(checked(*PLANTED[name][2])).findings
    assert finding.message.startswith(words)


def test_an_example_is_small_and_round():
    (finding,) = find_faults(
        checked(*case(rules("A | - | Price * 3 > 1 and Limit > 250 | Total = Price / Quantity")))
    ).findings
    assert finding.example == {"Quantity": 0, "Price": 10, "Limit": 251}


def test_what_cannot_be_decided_is_not_called_fine():
    report = find_faults(checked(*case(rules("A | - | Quantity < Boxes | Quantity = Quantity + 1"))))
    assert report.findings == ()
    assert "Not checked for endless loops: “A”." in map(str, report.doubts)


def test_a_hosts_code_never_meets_made_up_facts():
    calls = []

    class Order:
        Price: int
        Total: int

        def Send(self) -> None:
            calls.append(self)

    report = find_faults(
        checked(rules("A | - | Price >= 0 | this.Send(); Total = 5 / Price"), schema=RuleSource(schema=Order).types)
    )
    assert (calls, report.findings, [each.code for each in report.doubts]) == ([], (), ["division-by-zero"])


def test_one_gap_and_one_overlap_are_found_among_ten_thousand_rows():
    rows = [
        f'"R{region}" | {"<" if band == 0 else f"[{band}.."}{"1" if band == 0 else f"{band + 1})"} | {band}'
        for region in range(100)
        for band in range(99)
    ]
    rows += [f'"R{region}" | >= 99 | 0' for region in range(100)]
    rows[5000], rows[7000] = rows[5000].replace("[", "("), rows[7000].replace(")", "]")
    found = find_faults(checked(*case(table("unique", "if Region | if Price | then Total", *rows)))).findings
    assert [(each.code, each.example) for each in found] == [
        ("table-gap", {"Region": "R50", "Price": 50}),
        ("table-overlap", {"Region": "R70", "Price": 71}),
    ]


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("no guard", ".ruleset"),
        ("no guard", ".rules"),
        ("a term", ".ruleset"),
        ("a term", ".rules"),
        ("an edge in no row", ".rules"),
        ("an edge in no row", ".xlsx"),
        ("a tie in memory", ".xml"),
    ],
)
def test_a_waiver_is_kept_in_the_file(name, ending):
    body, header = PLANTED[name][2]
    if ending == ".xml":
        body = body.replace("fact Loan\n", 'fact Loan\n    clr "Bank.Loan, Bank"\n').replace(
            "fact Letter\n", 'fact Letter\n    clr "Bank.Letter, Bank"\n'
        )
    (ruleset,) = document(body, header).rulesets
    (finding,) = find_faults(check(ruleset)).findings
    saved = document_bytes(Document((waived(ruleset, finding, 'Sales said "fine"'),)), ending, keep_drafts=True)
    (ruleset,) = read_bytes(saved, f"saved{ending}").rulesets
    report = find_faults(check(ruleset))
    assert (report.findings, [reason for _, reason in report.waived]) == ((), ['Sales said "fine"'])
    assert len(find_faults(check(unwaived(ruleset, finding))).findings) == 1


def test_a_waiver_is_a_line_that_is_compared_and_merged():
    base = document(*PLANTED["no guard"][2])
    text = document_bytes(base, ".ruleset")
    mine = read_bytes(text.replace(b"    if", b'    waive division-by-zero "Never empty"\n    if'), "mine.ruleset")
    theirs = read_bytes(text.replace(b'rule "A"', b'rule "Per item"'), "theirs.ruleset")
    (change,) = compare(base, mine)
    assert (str(change), change.bears_on_runs) == ('Rule "A" waivers: nothing → division-by-zero (Never empty)', False)
    ((finding, reason),) = find_faults(check(merge(base, mine, theirs).content.rulesets[0])).waived
    assert (finding.rules, reason) == (("Per item",), "Never empty")


def test_a_waiver_is_kept_by_a_repository_and_in_a_copy(tmp_path):
    (ruleset,) = document(*PLANTED["no guard"][2]).rulesets
    (finding,) = find_faults(check(ruleset)).findings
    with engine.Repository(tmp_path / "rules.db", author="Author") as repository:
        repository.add(Document((waived(ruleset, finding, "Never empty"),)))
        repository.publish(repository.review("Test@1.0"))
        repository.copy("Test@1.0")
        report = find_faults(check(repository.open("Test@1.1").document.rulesets[0]))
    assert (report.findings, [reason for _, reason in report.waived]) == ((), ["Never empty"])


def test_the_callers_decimal_context_does_not_reach_an_example():
    rows = table("first", "if Price | then Total", "< 1234.56 | 1", "> 1234.56 | 2")
    with localcontext(prec=2, traps=[Inexact]):
        (finding,) = find_faults(checked(*case(rows))).findings
    assert finding.example == {"Price": Decimal("1234.56")}


def test_a_condition_that_no_tried_text_meets_is_not_called_fine():
    report = find_faults(
        checked(*case(rules('A | - | Region.StartsWith("EU") and Region.StartsWith("US") | Total = 1')))
    )
    assert [each.code for each in report.doubts] == ["never-true"]


def test_a_waived_tie_does_not_excuse_a_new_one():
    body = rules(
        'A | waive order "x" | Price > 1 | Total = 1',
        'B | waive order "x" | Limit > 1 | Total = 2',
        "C | - | Boxes > 1 | Total = 3",
    )
    assert {each.rules for each in find_faults(checked(*case(body))).findings} == {("A", "C"), ("B", "C")}


def test_a_solver_that_does_not_come_back_leaves_the_rules_not_checked(monkeypatch):
    released = Event()
    monkeypatch.setattr("engine.analysis.solver.process._QUERY_SECONDS", 0.1)
    monkeypatch.setattr("z3.Z3_solver_check_assumptions", lambda *_: released.wait())
    report = find_faults(checked(*PLANTED["no guard"][2]))
    released.set()
    assert report.findings == ()
    assert "Not checked for division by zero: “A”." in map(str, report.doubts)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_overlaps_and_hidden_rows_are_those_that_brute_force_finds(seed):
    chance = random.Random(seed)
    cells = ("-", "2", "1, 4", "< 3", ">= 3", "[1..3]", "(2..5)", "not(2)", "!= 4")
    rows = [
        f"{chance.choice(cells)} | {chance.choice(cells)} | {chance.choice(('-', 'Gold', 'not(Basic)'))}"
        for _ in range(4)
    ]
    rows = ["if Quantity | if Boxes | if Level | then Tags", *(f'{each} | "{at}"' for at, each in enumerate(rows))]
    every = load(*case(table("all", *rows)))
    inputs = product(range(7), range(7), ("Basic", "Silver", "Gold"))
    fitting = [every.run({"Quantity": a, "Boxes": b, "Level": c, "Tags": []}).facts["Tags"] for a, b, c in inputs]
    first, unique = (
        find_faults(checked(*case(table(hit, *rows).replace("Tags", "Region")))).findings for hit in ("first", "unique")
    )
    assert {each.row for each in first if each.code == "hidden"} == {0, 1, 2, 3} - {int(e[0]) for e in fitting if e}
    assert any(each.code == "table-overlap" for each in unique) == any(len(each) > 1 for each in fitting)
    assert not all(fitting) or not any(each.code == "table-gap" for each in first)


def test_a_high_power_and_deep_aggregates_end():
    nested = "".join(f"any(x{at} in Tags where " for at in range(30)) + "Price > 1" + ")" * 30
    for condition in (" * ".join(["Price"] * 100) + " > 0", nested):
        assert find_faults(checked(*case(rules(f"A | - | {condition} | Total = 1")))).findings == ()
