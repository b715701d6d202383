"""Whole numbers mean what the ruleset's header says: by default they neither wrap nor truncate unseen."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

import pytest

import engine
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from tests.support import checked, infer, load, rule

FACTS = """
fact F
    A: int = 7
    B: int = 2
    Maybe: int? = 7
    Big: long = 4000000000
    Any: integer = 7
    Counts: list of int = [2000000000, 2000000000]
    Price: decimal = 200
    Real: double = 200
    Whole: int = 0
    Total: decimal = 0
    Ratio: double = 0
    Single: float = 0
    Yes: bool = false
    Text: string = ""
    Due: datetime = "2024-01-01"
term [three percent] = 3 / 100
term [{n: int} percent] = n / 100
"""
WF = "this F\n    arithmetic wf"


def result(action, header="this F", **facts):
    return load(FACTS + rule("true", action), header).run(facts)


def value(action, header="this F", **facts):
    return result(action, header, **facts).facts[action.partition(" =")[0]]


@pytest.mark.parametrize(
    ("action", "exact", "in_wf"),
    [
        ("Total = 100 * (1 + 3/100)", Decimal(103), 100),
        ("Total = Price * (1 + 3/100)", Decimal(206), 200),
        ("Total = Price * (1.5 + 3/100)", Decimal(306), 300),
        ("Total = -3/100", Decimal("-0.03"), 0),
        ("Total = A * (3/100)", Decimal("0.21"), 0),
        ("Total = 6/100/12", Decimal("0.005"), 0),
        ("Total = 1/2 + 1/4", Decimal("0.75"), 0),
        ("Total = (decimal)(7/2)", Decimal("3.5"), 3),
        ("Total = Convert.ToDecimal(7/2)", Decimal("3.5"), 3),
        ("Total = Math.Max(0m, 7/2)", Decimal("3.5"), 3),
        ("Total = Math.Abs(-7/2)", Decimal("3.5"), 3),
        ("Total = Price * [three percent]", Decimal(6), 0),
        ("Total = Price * (1 + [{3} percent])", Decimal(206), 200),
        ("Total = Maybe.Value * (1/2)", Decimal("3.5"), 0),
        ("Ratio = Math.Pow(16, 1/2)", 4.0, 1.0),
        ("Ratio = Real * (1/8)", 25.0, 0.0),
        ("Single = 1/4", 0.25, 0.0),
        ("Yes = 0.25m < 1/2", True, False),
        ("Whole = 7/2", 3, 3),
        ("Whole = A / B", 3, 3),
        ("Whole = 1234 * A / 100 * 100", 8600, 8600),
        ("Whole = B * 100 / A", 28, 28),
        ("Whole = (int)(A / B) * 100", 300, 300),
        ("Total = (int)(A / B)", 3, 3),
        ("Total = (decimal)A / B", Decimal("3.5"), Decimal("3.5")),
    ],
)
def test_a_quotient_of_literals_is_exact_where_it_meets_a_fraction(action, exact, in_wf):
    assert (value(action), value(action, WF)) == (exact, in_wf)


@pytest.mark.parametrize(
    ("action", "excerpt", "in_wf"),
    [
        ("Total = A / B", "A / B", 3),
        ("Total = Price * (1 - A / 100)", "A / 100", 200),
        ("Total = 1 + Any / B", "Any / B", 4),
        ("Total = Big / 3000000000", "Big / 3000000000", 1),
        ("Total = (decimal)(A / B)", "(A / B)", 3),
        ("Total = Math.Min(A / B, 9)", "A / B", 3),
        ("Total = sum(n / 3 for n in Counts)", "n / 3", 1333333332),
        ("Ratio = Math.Sqrt(A / 4)", "A / 4", 1.0),
        ("Yes = Maybe / B > 3.2", "Maybe / B", False),
        ("Whole = A * (1 + 3/100)", "3/100", 7),
        ("Yes = A * (1/2) > 0", "(1/2)", False),
        ("Yes = B / A * 100 > 20", "B / A", False),
        ("Whole = 100 * (B / A)", "(B / A)", 0),
        ('Text = "x" + A / B', "A / B", "x3"),
        ('Text = (A / B).ToString("0.00")', "(A / B)", "3.00"),
        ('Text = string.Format("{0:0.0}", A / B + 1).Trim()', "A / B", "4.0"),
    ],
)
def test_any_other_quotient_must_say_whether_it_keeps_its_remainder(action, excerpt, in_wf):
    (fault,) = checked(FACTS + rule("true", action), "this F").errors
    assert (fault.code, fault.place.excerpt) == ("whole-quotient", excerpt)
    assert "(decimal)" in fault.message
    assert value(action, WF) == in_wf


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('A / 3 + " rest " + A % 3', "2 rest 1"),
        ('"x" + (int)(A / B)', "x3"),
        ('((decimal)A / B).ToString("0.00")', "3.50"),
        ('"x" + 10 / 2', "x5"),
        ('"abcdef".Substring(A / B)', "def"),
    ],
)
def test_a_quotient_in_text_that_has_one_meaning(text, expected):
    assert value(f"Text = {text}") == expected


def test_quotients_in_a_table():
    table = 'table "T"\n    | if Price | then Total |\n    | < 1/2 | 1/4 |\n    | - | 3/100 |\n'
    rules = load(FACTS + table, "this F")
    assert [rules.run({"Price": each}).facts["Total"] for each in ("0.4", 1)] == [Decimal("0.25"), Decimal("0.03")]
    heading = 'table "T"\n    | if A / B | then Total |\n    | > 3.2 | 1 |\n'
    assert [each.code for each in checked(FACTS + heading, "this F").errors] == ["whole-quotient"]


def test_quotients_in_inference():
    body = "fact O\n    N: int = 7\n    T: decimal = 0\n"
    assert infer(body + rule("true", "O.T = 3/100")).run({"O": {}}).facts["O"][0]["T"] == Decimal("0.03")
    with pytest.raises(engine.CheckError, match="drops the remainder"):
        infer(body + rule("true", "O.T = O.N / 2"))
    assert infer(body + rule("true", "O.T = O.N / 2"), "arithmetic wf").run({"O": {}}).facts["O"][0]["T"] == 3
    with pytest.raises(engine.RunError, match="outside the range of int"):  # BizTalk's never wrap
        infer(body + rule("true", "O.N = O.N * 2000000000"), "arithmetic wf").run({"O": {}})


@pytest.mark.parametrize(
    ("action", "facts", "exact", "wrapped"),
    [
        ("Total = A * B", {"A": 1500, "B": 1500000}, 2250000000, -2044967296),
        ("Total = A + B", {"A": 2**31 - 1}, 2**31 + 1, -(2**31) + 1),
        ("Total = -A", {"A": -(2**31)}, 2**31, -(2**31)),
        ("Total = Big * Big", {}, 16 * 10**18, 16 * 10**18 - 2**64),
        ("Total = (Maybe * 2000000000).Value", {}, 14 * 10**9, 1115098112),
        ("Total = sum(n for n in Counts)", {}, 4 * 10**9, -294967296),
    ],
)
def test_an_overflow_is_an_error_or_under_wf_a_warning(action, facts, exact, wrapped):
    with pytest.raises(engine.RunError, match=f"{exact} is outside the range") as failure:
        result(action, **facts)
    assert (failure.value.kind, failure.value.rule) == ("Overflow", "R")
    in_wf = result(action, WF, **facts)
    (warning,) = in_wf.warnings
    assert in_wf.facts["Total"] == wrapped
    assert warning.startswith('Rule "R": ') and f"is {exact}, " in warning and warning.endswith(f"to {wrapped}.")


def test_a_wrap_is_told_only_to_the_run_that_had_it():
    rules = load(FACTS + rule("true", "Whole = A * A", "Whole = 1 / B"), WF)
    with pytest.raises(engine.RunError):
        rules.run({"A": 10**5, "B": 0})
    assert rules.run({"A": 46340}).warnings == ()
    assert len(rules.run({"A": 10**5}, trace=True).warnings) == 1
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda n: len(rules.run({"A": 10**5 if n % 2 else 3}).warnings), range(2000))
    assert [*counts] == [0, 1] * 1000


def saved(text, **changes):
    document = read_bytes(text.encode(), "r.ruleset")
    edited = replace(document, rulesets=(replace(document.rulesets[0], **changes),)) if changes else document
    data = document_bytes(edited, ".ruleset")
    assert read_bytes(data, "r.ruleset").rulesets == edited.rulesets
    return data.decode()


def test_a_file_becomes_format_2_only_when_it_needs_to():
    plain = '# Ours\nformat 1\n\nruleset "R"\n'
    assert saved(plain, limit=5) == plain + "    limit 5\n"
    assert saved(plain, arithmetic="wf") == plain.replace("1", "2") + "    arithmetic wf\n"
    assert saved(plain, timezone="Asia/Tokyo") == plain.replace("1", "2") + '    timezone "Asia/Tokyo"\n'


def test_a_format_1_conversion_of_a_rules_file_keeps_wfs_arithmetic():
    old = 'format 1\n\nruleset "R"\n    target rules\n'
    new = old.replace("1", "2")
    assert [read_bytes(each.encode(), "").rulesets[0].arithmetic for each in (old, new)] == ["wf", ""]
    assert saved(old) == old
    assert saved(old, arithmetic="") == new
    assert saved(old, target="") == 'format 2\n\nruleset "R"\n    arithmetic wf\n'
    assert saved(old, timezone="UTC") == new + '    arithmetic wf\n    timezone "UTC"\n'
