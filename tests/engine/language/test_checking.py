"""Type errors say what to write instead, and exports spell out what text leaves unsaid."""

from decimal import Decimal

import pytest

from engine.language.desugaring import ExplicitForm
from engine.model import syntax
from engine.model.documents import Clause
from tests.support import checked, conformance_schema, load, rule


def errors_in(condition, *actions):
    return checked(rule(condition, *actions), schema=conformance_schema()).errors


@pytest.mark.parametrize(
    ("condition", "marked", "remedy"),
    [
        ("NOT A == 1", "NOT A", "not (A == 1)"),
        ("Flag and Prise > 1", "Prise", "Did you mean Price?"),
        ("math.Abs(A) > 1", "math", "Did you mean Math?"),
        ('Level == "Gold"', 'Level == "Gold"', "Write Tier.Gold."),
        ("Level == Tier.Platinum", "Tier.Platinum", "Basic, Silver, Gold"),
        ('When > "2024-01-01"', 'When > "2024-01-01"', "without quotes, like 2024-01-31"),
        ("1 < A < 5", "1 < A < 5", "1 < A and A < 5"),
        ("Price > Ratio * 1.5", "Price > Ratio * 1.5", "(decimal) or (double)"),
        ("Tags.Count() > 0", "Tags.Count()", "Leave out the brackets"),
        ("A", "A", "> 0"),
    ],
)
def test_an_error_marks_its_cause_and_says_what_to_write(condition, marked, remedy):
    (error,) = errors_in(condition)
    assert condition[slice(*error.span)] == marked
    assert remedy in error.message


def test_each_faulty_action_has_its_own_error():
    errors = errors_in("true", "A = 1.5", "B = 1", "Weight = 0.5", "Halt", "C = 1")
    assert [each.place.line for each in errors] == [8, 10, 12]
    assert "Put (int) before it" in errors[0].message
    assert "Write 0.5f" in errors[1].message


def test_inactive_rules_and_duplicate_names_are_checked_too():
    errors = checked(rule("1").replace("\n", "\n    inactive\n", 1) + rule("true")).errors
    assert sorted(each.code for each in errors) == ["name", "name", "type"]


@pytest.mark.parametrize(
    ("value", "result"),
    [
        ("Price * 1.10", "11.0000"),
        ("Price * -1.1", "-11.000"),
        ("Price * (1 - 0.1)", "9.000"),
        ("A * 0.1", "0.3"),
        ("Math.Max(Price, 10.5)", "10.5"),
        ("Math.Round(A * 0.335, 2)", "1.00"),
        ("0.1234567890123456789", "0.1234567890123456789"),
    ],
)
def test_a_fraction_is_a_decimal_where_it_has_to_be_and_is_exported_as_one(value, result):
    rules = load(rule("true", f"Price = {value}"), schema=conformance_schema())
    assert str(rules.run({"Price": Decimal("10.00"), "A": 3}).facts["Price"]) == result
    exported = Clause(tuple(map(ExplicitForm(rules.checked).action, rules.checked.ruleset.rules[0].then.nodes)))
    types = {each.type.name for each in syntax.walk(*exported.nodes) if isinstance(each, syntax.Literal)}
    assert "decimal" in types
    assert "double" not in types


def test_a_member_named_like_its_type_hides_it_only_as_far_as_it_can():
    rules = load(
        "enum Tier: Basic, Gold\nfact F\n    Tier: Tier\n" + rule("Tier == Tier.Basic", "Tier = Tier.Gold"), "this F"
    )
    assert rules.run({"Tier": "Basic"}).facts == {"Tier": "Gold"}


@pytest.mark.parametrize(
    ("declarations", "cause"),
    [
        ("fact F\n    A: decmal", "Did you mean decimal?"),
        ("fact F extends G\nfact G extends F", "leads back to it"),
        ("fact F\nfact F", "declared twice"),
        ("fact F\n    A: int\n    A: string", "two members named A"),
        ("fact G", "`this` names F"),
    ],
)
def test_faulty_declarations(declarations, cause):
    (error,) = checked(declarations, "this F").errors
    assert cause in error.message
    assert error.place.line is not None


def test_wakes_and_woken_by_name_the_members():
    result = checked(rule("Order.Total > 0", "Big = true", name="A") + rule("true", "Order.Total = 1", name="B"))
    assert result.wakes(1) == {0: ("Order.Total",)}
    assert result.woken_by(0) == {1: ("Order.Total",)}
    assert result.wakes(0) == result.woken_by(1) == {}
