"""Excel's functions in rules: their types, blanks, errors and names. Another file compares their values with Calc's."""

from datetime import datetime
from decimal import Decimal

import pytest

import engine
from engine.execution.expressions import ExpressionEvaluator
from engine.formats.files import read_bytes
from engine.formats.plain_language.expressions import ExpressionParaphraser
from engine.formats.saving import bytes_for
from engine.language.checking.rulesets import check
from engine.language.functions.catalogue import EXCEL_FUNCTIONS, LACKING
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import Printer
from engine.model.documents import RuleSet
from tests.engine.formats.wf.exports import as_plain_wf
from tests.support import checked, document, infer, load, rule

TYPES = """enum Tier: Basic, Gold
fact F
    A: int = 7
    B: int = 2
    Zero: int = 0
    X: decimal = 2.50
    D: double = 2.675
    S: string = "ab"
    On: datetime = "2026-01-31T17:30:00"
    Level: Tier = "Gold"
    None: decimal?
    Some: int? = 4
    NoText: string?
    NoDate: datetime?
    List: list of int = [3, 9, 4]
    Empty: list of decimal = []
    Names: list of string = ["a", "b"]
    Int: int = 0
    Dec: decimal = 0
    Dbl: double = 0
    Text: string = ""
    Yes: bool = false
"""
ACTIONS = {
    "Dec = ROUND(A / B, 1)": "3.5",
    "Dec = ROUNDUP(1 / 3 * 2, 2)": "0.67",
    "Dec = INT(A / 3 * 3) + ROUNDUP(B / 3 * 3, 0)": "9",
    "Dec = MAX((int)(A / B), 1)": "3",
    "Dec = MAX(A, B) / 2": "3.5",
    "Dec = round(D, 2)": "2.68",
    "Dec = Round(A * 1.1, 2)": "7.7",
    "Dec = ROUND(X * (1 + 12%), B)": "2.8",
    "Dbl = ROUND(D, 2) * D / D": 2.68,
    "Dbl = SQRT(X * X)": 2.5,
    "Int = ROUND(X, 0) + INT(-X) * CEILING(X, 2)": -9,
    "Int = MOD(A, B) + MIN(A, B) + ABS(-A) + (int)MOD(X + 0.5, 2)": 11,
    "Int = EDATE(On, 1).AddDays(INT(X)).Day": 2,
    "Text = S.Substring(0, MIN(A, 1))": "a",
    'Text = CONCAT(S, X, A, TRUE, Level, NoText, None, Some, "!")': "ab2.57TRUEGold4!",
    "Int = LEN(NoText) + LEN(LEFT(12345, 2.9))": 2,
    "Yes = AND(ISBLANK(None), ISBLANK(NoText), NOT(ISBLANK(Some)), OR(FALSE, A <> B))": True,
    "Yes = A > 1 and (B = 2) or (A mod (2) = 0)": True,
    "Yes = X > 10% and (A between MOD(9, 5) and (8)) or (false)": True,
    "Dec = IF(A / B > 3, 1.1, 0) + X": "3.6",
    "Dec = IF(Zero = 0, 0, A / Zero)": "0",
    "Dec = IF(ISBLANK(None), 1, None * 2) + IF(Some <> null, Some * 1.5, 0)": "7",
    "Int = IF(A > B, INT(X), B)": 2,
    "Yes = IF(A > B, B > 0)": True,
    'Text = IFS(A < 0, "a", A < 9, "b", 1 / Zero > 0, "c")': "b",
    "Dec = IFS(A < 0, X, A > 0, 1.5)": "1.5",
    "Dec = AVERAGE(None, Some, 1) + MIN(None, Some) + MAX(None) + SUM(None, X)": "9",
    "Dec = SUM(List) + MAX(List, 1) + MIN(Empty, List) + MAX(Empty) + AVERAGE(List, Empty, 4)": "33",
    "Text = CONCAT(Names, S)": "abab",
}


def result_of(rules, action):
    return rules.run({}).facts[action.partition(" ")[0]]


@pytest.mark.parametrize(("action", "expected"), ACTIONS.items())
def test_an_action_gives_excels_result(action, expected):
    expected = Decimal(expected) if action.startswith("Dec") else expected
    found = result_of(load(TYPES + rule("true", action), "this F"), action)
    assert (found, type(found)) == (expected, type(expected))
    (node,) = parse_condition(action).nodes
    assert parse_condition(Printer(RuleSet("")).node(node)).nodes == (node,)


@pytest.mark.parametrize("action", ACTIONS)
def test_an_export_gives_the_same(action):
    content = document(TYPES + rule("true", action), "this F")
    exported = as_plain_wf(bytes_for(content, "test.rules"))
    assert result_of(engine.load(exported), action) == result_of(engine.load(content), action)


@pytest.mark.parametrize("function", EXCEL_FUNCTIONS.values(), ids=EXCEL_FUNCTIONS)
def test_each_example_gives_its_result(function):
    test = ExpressionEvaluator(checked(TYPES, "this F"), f"{function.example} == {function.example_result}")
    assert test.values({}) == [True]
    assert function.name not in LACKING


@pytest.mark.parametrize(
    ("value", "kind", "words"),
    [
        ("MOD(A, Zero)", "DivideByZero", "MOD gives #DIV/0! here: the divisor is 0"),
        ("SQRT(-X)", "Argument", "SQRT gives #NUM! here: the number is negative"),
        ("AVERAGE(Empty)", "DivideByZero", "there are no numbers"),
        ("VALUE(S)", "Argument", "VALUE gives #VALUE!"),
        ('VALUE("1,5")', "Argument", "VALUE gives #VALUE!"),
        ('DATEDIF(On, DATE(2020, 1, 1), "y")', "Argument", "start date is after the end date"),
        ("ROUND(None, 2)", "MissingValue", "ROUND has no value for its number"),
        ("SUM(None + 5, 1)", "MissingValue", "SUM has no value for its number"),
        ("YEAR(NoDate)", "MissingValue", "YEAR has no value for its date"),
        ("IFS(A < 0, 1, B < 0, 2)", "Argument", "IFS gives #N/A"),
    ],
)
def test_an_error_value_stops_the_run_by_name(value, kind, words):
    rules = load(TYPES + rule("true", f"Dec = 1 + {value}"), "this F")
    with pytest.raises(engine.RunError) as caught:
        rules.run({})
    assert (caught.value.kind, words in caught.value.message, caught.value.rule) == (kind, True, "R")


@pytest.mark.parametrize(
    ("action", "excerpt", "words"),
    [
        ("Dec = ROUND(X)", "ROUND(X)", "lacks its digits. Write ROUND(number, digits)"),
        ("Dec = ABS(X, 3)", "3", "one value too many"),
        ("Dec = IFS(Yes, 1, Yes)", "IFS(Yes, 1, Yes)", "lacks its value"),
        ("Dec = IF(Yes, 1)", "IF(Yes, 1)", "Add the value"),
        ("Dec = IF(A, 1, 2)", "A", "true or false is needed"),
        ('Dec = IF(Yes, 1, "no")', '"no"', "the other result is an int"),
        ("Dec = ROUND(S, 2)", "S", "VALUE"),
        ("Dec = MAX(On, On)", "On", "IF(A > B, A, B)"),
        ("Dec = SUM(Names)", "Names", "needs a number"),
        ('Int = YEAR("2026-01-01")', '"2026-01-01"', "without quotes"),
        ('Int = DATEDIF(On, On, "W")', '"W"', '"Y" for years'),
        ("Int = WEEKDAY(On, 4)", "4", "Monday is 1"),
        ("Int = ROUND(X, 1)", "ROUND(X, 1)", "an int is needed"),
        ("Int = INT(X) / 2", "INT(X) / 2", "an int is needed"),
        ("ROUND(X, 2)", "ROUND(X, 2)", "only gives a value"),
        ("Dec = VLOOKUP(A, B, 2)", "VLOOKUP(A, B, 2)", "decision table"),
        ("Dec = iferror(A, 0)", "iferror(A, 0)", "test for its cause"),
        ("Dec = RUOND(X, 2)", "RUOND(X, 2)", "Did you mean ROUND?"),
        ("Dec = =ROUND(X, 2)", "=", "Remove it"),
        ("Dec = ROUND(X; 2)", ";", "Put commas"),
        ("Dec = SUM(A1:A5)", "A1:A5", "no cells"),
        ("Yes = TRUE()", "TRUE()", "without brackets"),
        ("Dec = ABS(out X)", "out X", "only reads"),
        ("Dec = X ^ 2", "^", "POWER"),
        ('Text = S & "x"', 'S & "x"', "CONCAT"),
        ('Text = "a""b"', '""', "quotation mark"),
    ],
)
def test_a_fault_is_marked_at_its_place(action, excerpt, words):
    (error,) = checked(TYPES + rule("true", action), "this F").errors
    assert (error.place.excerpt, words in error.message) == (excerpt, True), error.message


def test_functions_work_in_terms_and_cells():
    body = """
term [the mean] = A / B
term [{amount: decimal} in cents] = ROUND(amount, 2)
table "T"
    | if LEFT(S) | if On               | then Dec                              | then Int |
    | "a"        | >= DATE(2026, 1, 1) | [{X / 3} in cents] + ABS([the mean]) | INT(X)   |
"""
    content = document(TYPES + body, "this F")
    for each in (content, read_bytes(bytes_for(content, "test.rules"), "test.rules")):
        facts = engine.load(each).run({}).facts
        assert (facts["Dec"], facts["Int"]) == (Decimal("4.33"), 2)


@pytest.mark.parametrize("mode", ["chaining", "explicit", "sequential"])
def test_a_branch_that_is_not_taken_reads_nothing(mode):
    body = "fact F\n    A: int\n    Lacking: int\n    R: int = 0\n" + rule("IF(A > 0, A, Lacking) > 1", "R = MAX(A, 5)")
    assert load(body, f"this F\n    mode {mode}").run({"A": 2}).facts["R"] == 5


@pytest.mark.parametrize("trace", [False, True])
def test_inference_takes_one_branch_too(trace):
    body = "fact P\n    A: int\n    Lacking: int\n    R: decimal = 0\nfact Q\n    B: int\n"
    body += rule("IF(P.A > 0, P.A, P.Lacking) > 1", "P.R = P.R + POWER(P.A, 2) + Power(P.A, 3)", name="One")
    body += rule("IF(Q.B = 0, count(x: Q), P.Lacking / Q.B) < P.A", "P.R = P.R + sum(P.A, 100)", name="Pair")
    assert infer(body).run({"P": [{"A": 2}], "Q": [{"B": 0}]}, trace=trace).facts["P"][0]["R"] == 114


def test_types_are_worked_out():
    actions = 'Age = DATEDIF(Birth, Start, "Y")', "Due = IF(ISBLANK(Note), ROUND(Price * 1.1, 1), SUM(Parts))"
    rules = load(rule('LEFT(Code) = "L"', *actions, "Next = eomonth(Start, 0)"))
    given = {"Birth": "2000-03-01", "Start": "2026-02-01", "Note": None, "Price": 3, "Parts": [1], "Code": "L1"}
    facts = rules.run(given).facts
    assert (facts["Age"], facts["Due"], facts["Next"]) == (25, Decimal("3.3"), datetime(2026, 2, 28))


def test_an_argument_is_worked_out_once():
    class Counter:
        Calls: int = 0
        Text: str = ""

        def Next(self) -> str:
            self.Calls += 1
            return "abc"

    content, counter = document(rule("true", "Text = MID(Next(), 2, 1)")), Counter()
    engine.load(content, host=[Counter]).run(counter)
    assert (counter.Text, counter.Calls) == ("b", 1)
    with pytest.raises(engine.RuleError, match="would call Next more than once"):
        bytes_for(content, "test.rules")


def test_nesting_costs_little_and_has_a_limit():
    def nested(levels):
        return TYPES + rule("true", f"Text = {'MID(' * levels}S{', 1, 5)' * levels}")

    assert load(nested(64), "this F").run({}).facts["Text"] == "ab"
    with pytest.raises(engine.RuleError, match="too long"):
        bytes_for(document(nested(64), "this F"), "test.rules")
    assert "64 levels" in checked(nested(65), "this F").errors[0].message
    choices = ", ".join(f"A = {each}, {each}.5" for each in range(127))
    assert load(TYPES + rule("true", f"Dec = IFS({choices})"), "this F").run({}).facts["Dec"] == Decimal("7.5")


def test_a_hosts_function_wins():
    class Shop:
        Total: int = 0

        def MAX(self, first: int, second: int) -> int:
            return -1

    shop = Shop()
    load(rule("true", "Total = MAX(1, 2) + MIN(10, 20)"), host=[Shop]).run(shop)
    assert shop.Total == 9


def test_methods_of_an_unknown_class_keep_their_meaning():
    written = document(rule("true", "A = this.MAX(1, 2)", "B = Round(1)", "TRIM(1)"))
    imported = read_bytes(bytes_for(written, "test.rules"), "test.rules")
    saved = read_bytes(bytes_for(imported, "test.ruleset"), "test.ruleset")
    released = document(rule("(MAX(1, 2)) > 1", "B = Round(1)", "TRIM(1)"), "target rules")
    for each in (written, imported, saved, released):
        assert {*check(each.rulesets[0]).root.methods} == {"MAX", "Round", "TRIM"}


def test_the_rule_book_shows_a_function_as_written():
    content = document(TYPES + rule("round(A / B, 0) > 1"), "this F")
    (node,) = content.rulesets[0].rules[0].condition.nodes
    assert ExpressionParaphraser(content.rulesets[0]).condition(node).text == "ROUND(A ÷ B, 0) > 1"


@pytest.mark.parametrize(
    ("condition", "is_possible"),
    [
        ("MAX(X, 300) < 300", False),
        ("IF(A > 0, 1, 2) = 3", False),
        ("ROUND(X, 0) > 5 and X < 5.5", False),
        ("MOD(A, 7) = 7 or ABS(X) < 0", False),
        ("ROUND(X, 0) > 5 and CEILING(X, 0.25) = 5.5", True),
        ('LEFT(S, 2) = "YO" and LEN(S) > 3', True),
        ('DATEDIF(On, 2026-01-01, "Y") = 17', True),
        ("IF(A = 0, 0, 1 / A) > 0.4", True),
    ],
)
def test_check_sees_into_functions(condition, is_possible):
    report = engine.find_faults(checked(TYPES + rule(condition, "Yes = true"), "this F\n    mode sequential"))
    assert [each.code for each in report.findings] == ["never-true"] * (not is_possible)
