from dataclasses import replace
from importlib.resources import files

import pytest

from engine.analysis.comparison import compare, summary
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from tests.engine.analysis.samples import table
from tests.support import document, rule

RULES = """
enum Tier: Basic, Gold

fact Order
    Total: decimal = 0

condition "Large" = Total > 1000

rule "Discount"
    priority 5
    if Total > 100 and Level == Tier.Gold
    then Rate = 1.0
         Note = "large order"

scenario "One"
    given {"Total": 5}
    expect Rate == 0
"""


def said(old, new, header=""):
    return [str(each) for each in compare(document(old, header), document(new, header))]


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ('"Discount"', '"Rebate"', 'Rule "Rebate" renamed from "Discount"'),
        ("priority 5", "priority 6", 'Rule "Discount" priority: 5 → 6'),
        ("priority 5", "priority 5\n    inactive", 'Rule "Discount" switched off'),
        ("priority 5", "priority 5\n    once", 'Rule "Discount" once: no → yes'),
        ("1.0", "1.00", 'Rule "Discount" then: Rate = 1.0; Note = "large order" → Rate = 1.00; Note = "large order"'),
        ("> 1000", ">= 1000", 'Condition "Large" if: Total > 1000 → Total >= 1000'),
        ("decimal = 0", "int = 0", 'Member "Order.Total" type: decimal → int'),
        ("Basic, Gold", "Gold", 'Enum "Tier" values: Basic = 0, Gold = 1 → Gold = 0'),
        ("Rate == 0", "Rate == 1", 'Scenario "One" expect: Rate == 0 → Rate == 1'),
        ('condition "Large" = Total > 1000', "", 'Condition "Large" removed'),
        ("enum Tier", "nonsense\n\nenum Tier", 'Unread text "nonsense" added'),
    ],
)
def test_each_kind_of_change_is_named(before, after, message):
    assert said(RULES, RULES.replace(before, after)) == [message]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Total > 100 and", "(this.Total>100)  # why\n        &&"),
        ('rule "Discount"', '# A remark\nrule "Discount"'),
        ('{"Total": 5}', '{ "Total":5 }'),
        ("Rate == 0", "Rate==0"),
    ],
)
def test_layout_and_comments_are_not_changes(before, after):
    assert said(RULES, RULES.replace(before, after)) == []


def test_terms_are_compared_but_not_how_their_uses_are_typed():
    old = "term [give {n: int} off] does Rate = n\n" + rule("true", "[give {5} off]")
    assert said(old, old.replace("[give {5}", "[Give  { 5 }")) == []
    assert said(old, old.replace("Rate = n", "Rate = -n")) == ['Term "give {n} off" meaning: Rate = n → Rate = -n']
    assert len(said(old, old.replace("{5}", "{6}"))) == 1


def test_space_within_text_is_a_change():
    assert said(RULES, RULES.replace("large order", "large  order"))


def test_a_rule_that_was_renamed_and_edited_is_still_one_rule():
    changes = compare(document(RULES), document(RULES.replace('"Discount"', '"Rebate"').replace("100 ", "200 ")))
    assert [each.kind for each in changes] == ["renamed", "changed"]
    assert summary(changes) == "1 changed"


def test_unrelated_rules_with_one_clause_in_common_are_not_a_renaming():
    assert said(rule("true", "A = 1", name="X"), rule("true", "B = C * 2", name="Y")) == [
        'Rule "Y" added',
        'Rule "X" removed',
    ]


def test_order_counts_only_where_it_breaks_ties():
    a, b, c = (rule("true", "Halt", name=name) for name in "ABC")
    assert said(a + b + c, c + a + b) == []
    assert said(a + b + c, c + a + b, "mode inference") == ['Rule "C" moved among the rules of its priority']
    c = c.replace("    if", "    priority 1\n    if")
    assert said(a + b + c, c + a + b, "mode inference") == []


def test_only_wording_and_scenarios_are_said_to_leave_runs_alone():
    new = RULES.replace("priority 5", 'priority 5\n    description "Why"').replace("Rate == 0", "Rate == 1")
    assert [each.bears_on_runs for each in compare(document(RULES), document(new))] == [False, False]
    assert [each.bears_on_runs for each in compare(document(RULES), document(RULES, "mode sequential"))] == [True]


@pytest.mark.parametrize(
    ("name", "ending"),
    [("expense-claims.rules", ".ruleset"), ("product-returns.xml", ".ruleset"), ("parcel-packing.ruleset", ".rules")],
)
def test_the_format_is_not_a_change(name, ending):
    original = read_bytes((files("resources") / "samples" / name).read_bytes(), name)
    converted = read_bytes(document_bytes(original, ending), f"converted{ending}")
    assert [str(each) for each in compare(original, converted) if each.item != "scenario"] == []


def test_a_change_is_found_across_formats():
    exported = read_bytes(document_bytes(document(rule("A > 1", "B = 15")), ".rules"), "a.rules")
    assert [each.part for each in compare(exported, document(rule("A > 2", "B = 15")))] == ["if"]


def test_tables_are_compared_row_by_row():
    old = table("[0..5) | 1", "6 | 2", "7 | 3", "8 | 4", "9 | 5", "10 | 6")
    new = table("10 | 6", "[ 0 .. 5 ) | 1", "6 | 2.0", "7 | 3", "9 | 5", "11 | 7")
    assert [each.detail for each in compare(old, new)] == [
        "row 1 moved: 10 | 6",
        "row 3: 6 | 2 → 6 | 2.0",
        "row 4 removed: 8 | 4",
        "row 6 added: 11 | 7",
    ]


def test_a_new_column_changes_only_the_rows_that_use_it():
    new = table("1 | - | 1", "2 | 5 | 2", columns=("if Total", "if Age", "then Rate"))
    assert [each.part for each in compare(table("1 | 1", "2 | 2"), new)] == ["columns", "row 2"]


def test_a_version_number_is_not_a_change():
    old = document(RULES)
    assert compare(old, replace(old, rulesets=(replace(old.rulesets[0], version="2.0"),))) == []
