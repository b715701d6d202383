"""Dates, times, percentages, `between` and `in`."""

from dataclasses import replace
from decimal import Decimal

import pytest

import engine
from engine.analysis.mutations.changes import mutations_of
from engine.assistance.condition_builder import condition_text, field_choices, read_group
from engine.assistance.snippets import Snippet
from engine.formats.files import read_bytes
from engine.formats.plain_language.sentences import Paraphraser
from engine.formats.ruleset.writing import document_text
from engine.formats.saving import bytes_for
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.syntax.printer import Printer
from engine.model.documents import RuleSet
from tests.support import checked, document, load, rule

TYPES = """enum Tier: Basic, Silver, Gold
fact F
    N: int
    D: double
    S: string
    On: datetime
    Level: Tier
    between: int
    Yes: bool = false
    Sum: decimal = 0
"""
FACTS = {"N": 5, "D": 50.0, "S": "EU", "On": "2026-04-01T17:30:00", "Level": "Gold", "between": 3}
CASES = {
    "N between 1 and 5": True,
    "N between 5 and 6 and N between -1 and 4": False,
    "N not between 1 and 4": True,
    "(N) between between and N + 1": True,
    "N in (1, 5)": True,
    "(N) not in (1, 5)": False,
    "not (N in (5))": False,
    "N in [1..5)": False,
    "N in (1..5]": True,
    "N in (5..9)": False,
    "N in [between..N]": True,
    "D in [0.5..50.0]": True,
    'S in ("EU", "US")': True,
    'S between "A" and "F"': True,
    "Level in (Silver, Tier.Gold)": True,
    "On >= 2026-04-01 and On < 2026-04-01 17:31": True,
    "On in [2026-01-01..2026-04-01)": False,
    "On > 2026-03-31.AddDays(2)": False,
    "On.TimeOfDay between 9:00 and 17:00": False,
    "10% + 20% == 30%": True,
    "100 * 7% == 7": True,
    "12% between 0 and 1 and 12% not in (1, 2)": True,
    "D * 50% == 25": True,
    "12 % 5 == 2 and 12%5 == 2 and 12%N == 2 and 12%(5) == 2": True,
}


@pytest.mark.parametrize(("condition", "expected"), CASES.items())
def test_a_condition_gives_the_same_as_typed_printed_and_exported(condition, expected):
    (node,) = parse_condition(condition).nodes
    assert parse_condition(Printer(RuleSet("")).node(node)).nodes == (node,)
    content = document(TYPES + rule(condition, "Yes = true"), "this F")
    for each in (content, read_bytes(bytes_for(content, "test.rules"), "test.rules")):
        assert engine.load(each).run(dict(FACTS)).facts["Yes"] is expected


@pytest.mark.parametrize(
    ("condition", "excerpt", "words"),
    [
        ("On < 2026-02-30", "2026-02-30", "is not a date"),
        ("On.TimeOfDay < 25:00", "25:00", "is not a time"),
        ("On < 2026-4-1", "On < 2026-4-1", "like 2024-01-31"),
        ("N between 5 and 1", "N between 5 and 1", "lower end first"),
        ("N between 5", "between", "both ends"),
        ("N in [1, 5]", "in [1,", "[18..65)"),
        ('N in (1, "a")', '"a"', "cannot be compared"),
    ],
)
def test_a_fault_is_marked_at_its_place(condition, excerpt, words):
    text = f'format 2\nruleset "T"\n    this F\n{TYPES}{rule(condition)}'
    with pytest.raises(engine.CheckError) as caught:
        engine.load(read_bytes(text.encode(), "t.ruleset"))
    assert (caught.value.place.excerpt, words in caught.value.message) == (excerpt, True)


def test_a_member_may_be_named_between():
    assert len(parse_actions("A = B between = 2 between(1) C = D and E").nodes) == 4


def test_types_are_worked_out():
    result = load(rule('Age between 1 and 5 and Zone in ("EU")', "Rate = 12%")).run({"Age": 2, "Zone": "EU"})
    assert result.facts["Rate"] == Decimal("0.12")


@pytest.mark.parametrize("condition", ["N in (1, 2)", "On < 2026-04-01", "D > 5%", "On.TimeOfDay > 17:00"])
def test_a_file_that_uses_them_is_format_2(condition):
    content = document(TYPES + rule(condition), "this F")
    assert document_text(content).startswith("format 2\n")
    assert document_text(replace(content, origin=None), brief=True).startswith("format 2\n")


def test_format_1_keeps_its_arithmetic_through_a_save_as_format_2():
    content = document(TYPES + rule("On >= 2026-04-01", "Sum = 2026-04-01", "N = 12%-5"), "this F")
    assert "arithmetic" in content.notices[0]
    for each in (content, read_bytes(document_text(content).encode(), "t.ruleset")):
        facts = engine.load(each).run(dict(FACTS)).facts
        assert (facts["Sum"], facts["N"]) == (2021, 2)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [("N in [1..5)", "N >= 1\nand N < 5"), ('S not in ("EU", null)', 'not (S == "EU"\nor S == null)')],
)
def test_the_builder_shows_a_row_for_each_comparison(condition, rows):
    snippet = Snippet(checked(TYPES, "this F"), condition)
    assert condition_text(read_group(snippet, field_choices(snippet))) == rows


def test_plain_language():
    said = Paraphraser(RuleSet("")).condition(parse_condition("A not in (1, 2) or B in [5%..2026-04-01)").nodes[0])
    assert said == "A is not one of (1, 2) or B is from 5% to below 1 April 2026"


def test_mutations_move_each_end_and_drop_each_value():
    found, _ = mutations_of(checked(TYPES + rule("N between 1 and 5 or N in (7, 9)"), "this F"), 99)
    after = {each.detail.rpartition(" becomes ")[2] for each in found}
    assert after >= {"N in (1..5]", "N in [1..5)", "N between 0 and 5", "N between 1 and 6", "N in (7)"}
