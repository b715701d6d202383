"""Rules in plain language."""

from itertools import product

import pytest

from engine.formats.files import read_bytes, read_document
from engine.formats.plain_language.sentences import Paraphraser
from engine.formats.saving import document_bytes
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.model.documents import Clause, Rule, Term
from engine.model.syntax import Binary, Logical, Name, TermUse, Unary
from engine.model.tables import DecisionTable
from tests.support import CORPUS, document, rule

TYPES = "enum Tier: Basic, Gold\nfact Order\n    Level: Tier\n    Name: string\n    Lines: list of Order\n"
ROOT = Paraphraser(document(TYPES).rulesets[0])
INFERENCE = Paraphraser(document(TYPES, "mode inference").rulesets[0])


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("Level == Tier.Gold and Discount < 0.15m", "Level is Gold and Discount < 0.15"),
        ("A or B and not C", "A is true or (B is true and C is false)"),
        ("not (A > 1 or B >= 2)", "not (A > 1 or B ≥ 2)"),
        ("not (A < 1)", "not (A < 1)"),  # which is not A ≥ 1 when A is null
        ('Name != null && !Name.StartsWith("x")', 'Name has a value and Name does not start with "x"'),
        ("!String.IsNullOrEmpty(Name)", "Name is not empty"),
        ("Lines.Count + 1 > Name.Length", "(the number of Lines) + 1 > the length of Name"),
        ("Other.Count > 0", "Other.Count > 0"),
        ("A - (B - C) * 2 <= A / 2m % 3", "A - (B - C) × 2 ≤ the remainder of (A ÷ 2.0) ÷ 3"),
        ("Math.Max(A, B) > 1", "(the larger of A and B) > 1"),
        ("Due.AddDays(30) < new DateTime(2024, 1, 31)", "30 days after Due < 31 January 2024"),
        ("(int)A == 1", "A without its fraction is 1"),
        ("not any(x in Lines where x.A or x.B)", "there is no x in Lines where (x.A is true or x.B is true)"),
        ("all(x.A > 1 for x in Lines) and B", "(for every x in Lines, x.A > 1) and B is true"),
        ("count(x in Lines where x.A > 1) > 2", "(the count of each x in Lines where x.A > 1) > 2"),
        ("Match(A, B)", "Match(A, B)"),
    ],
)
def test_a_condition(text, reading):
    assert ROOT.condition(parse_condition(text).nodes[0]) == reading


@pytest.mark.parametrize(
    ("reader", "text", "reading"),
    [
        (ROOT, "A = sum(x.A * 2 for x in Lines)", "set A to the sum of x.A × 2 over each x in Lines"),
        (ROOT, "A = B > 1", "set A to whether (B > 1)"),
        (
            ROOT,
            "A = Math.Round(A, MidpointRounding.ToEven)",
            "set A to A rounded to a whole number (halves to the even digit)",
        ),
        (ROOT, 'Tags.Add("late")', 'add "late" to Tags'),
        (ROOT, "Halt", "stop the run"),
        (INFERENCE, 'Assert(new Order(Name: "a"))', 'add a new Order (Name: "a") to the facts'),
        (INFERENCE, "RetractByType(Order)", "remove all Order facts"),
        (INFERENCE, "Update(Order.Name)", "recheck the rules that read Order.Name"),
        (INFERENCE, 'Run("Other", Order)', 'run the ruleset "Other" on Order'),
    ],
)
def test_an_action(reader, text, reading):
    assert reader.action(parse_actions(text).nodes[0]) == reading


def test_whole_items():
    text = 'rule "R"\n    for o: Order\n    if o.A > 1\n    then o.B = 1; Halt\n    else o.B = 2\n'
    rules = document(text + rule("true", "A = 1") + rule("A >", "A = 1"), "mode inference").rulesets[0].rules
    assert [INFERENCE.item(each) for each in rules] == [
        "for each Order o, if o.A > 1 then set o.B to 1; stop the run otherwise set o.B to 2",
        "always set A to 1",
        "if ‹unfinished: A >› then set A to 1",
    ]
    assert ROOT.item(Rule("T", Clause(), table=DecisionTable(rows=((),) * 4))) == "4 rows, first match"
    assert ROOT.item(Term(("large",), parse_condition("A >= 1"))) == "A ≥ 1"


def test_a_terms_own_and_is_not_taken_for_the_rules():
    large, both = TermUse(("the order is large",)), TermUse(("", " is new and paid"), (Name("A"),))
    assert ROOT.condition(Logical("or", (large, both))) == "the order is large or (A is new and paid)"


def test_an_imported_rule_reads_as_it_did_when_typed():
    typed = document(rule('A != 1 and not (B > 2 or Name.Contains("x"))', "A = 2"))
    imported = read_bytes(document_bytes(typed, ".rules"), "x.rules").rulesets[0]
    assert Paraphraser(imported).item(imported.rules[0]) == ROOT.item(typed.rulesets[0].rules[0])


def trees(leaves, joins, depth):
    below = trees(leaves, joins, depth - 1) if depth > 1 else leaves
    return [*leaves, *(join(a, b) for join in joins for a, b in product(below, repeat=2))]


def truth(node, values):
    if isinstance(node, Logical):
        return (all if node.operator == "and" else any)(truth(each, values) for each in node.operands)
    return not truth(node.operand, values) if isinstance(node, Unary) else values[node.name]


def test_conditions_that_read_alike_mean_the_same():
    joins = [lambda a, b: Logical("and", (a, b)), lambda a, b: Logical("or", (a, b)), lambda a, _: Unary("not", a)]
    meanings = {}
    for tree in trees([Name(each) for each in "ABC"], joins, 2):
        table = [truth(tree, dict(zip("ABC", each, strict=True))) for each in product((False, True), repeat=3)]
        assert meanings.setdefault(ROOT.condition(tree), table) == table


def test_no_two_sums_read_alike():
    joins = [lambda a, b, sign=sign: Binary(sign, a, b) for sign in ("+", "-", "*", "/", "%", "<", "&")]
    every = set(trees([Name("A"), Name("B")], joins, 2))
    assert len({ROOT.value(each) for each in every}) == len(every)


@pytest.mark.skipif(not CORPUS.exists(), reason="needs the corpus")
def test_every_real_rule_has_a_reading():
    for path in (CORPUS / "wf").rglob("*.rules"):
        for ruleset in read_document(path).rulesets:
            for each in (*ruleset.rules, *ruleset.conditions):
                reading = Paraphraser(ruleset).item(each)
                assert reading.startswith(("if ", "always ", "true if ")) and "==" not in reading


NUMBERS = "fact F\n    N: int\n    M: int?\n    Price: decimal\n"
DROPPED = "with any remainder dropped"


@pytest.mark.parametrize(
    ("header", "text", "reading"),
    [
        ("", "Price = Math.Round(Price, 2)", "Price rounded to 2 decimal places (halves to the even digit)"),
        ("", "Price = System.Decimal.Round(Price)", "Price rounded to a whole number (halves to the even digit)"),
        ("", "N = Convert.ToInt32(Price)", "Price rounded to a whole number (halves to the even digit)"),
        (
            "",
            "Price = Decimal.Round(Price, 1, System.MidpointRounding.AwayFromZero)",
            "Price rounded to 1 decimal places (halves away from zero)",
        ),
        ("", "N = (int)Price", "Price without its fraction"),
        ("", "Price = Math.Floor(Price)", "the nearest whole number at or below Price"),
        ("", "N = M / 12", f"M ÷ 12 {DROPPED}"),
        ("", "N = 7 / 2", f"7 ÷ 2 {DROPPED}"),
        ("", "Price = Price / 12", "Price ÷ 12"),
        ("", "Price = Price * (3 / 100)", "Price × (3 ÷ 100)"),
        ("arithmetic wf", "Price = Price * (3 / 100)", f"Price × (3 ÷ 100 {DROPPED})"),
        ("arithmetic wf", "Price = Other / N", f"Other ÷ N {DROPPED} if both are whole numbers"),
        ("", "Born = DateTime.Now.AddYears(-40)", "40 years before the time now"),
        ("", "Born = Start.AddDays(-N)", "N days before Start"),
    ],
)
def test_a_reading_says_where_a_spreadsheet_would_differ(header, text, reading):
    reader = Paraphraser(document(NUMBERS, header).rulesets[0])
    assert reader.action(parse_actions(text).nodes[0]).partition(" to ")[2] == reading
