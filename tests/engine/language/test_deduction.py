"""Types worked out from the rules alone."""

from decimal import Decimal

import pytest

import engine
from engine.execution.loading import RuleSource
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.language.checking.rulesets import check
from engine.language.declarations import declare_member
from engine.model.documents import Document
from engine.model.syntax import TypeName
from tests.support import checked, load, rule

IMPORTED = "target rules"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("X > 5", "decimal"),
        ("X > 1.5", "decimal"),
        ("X > 1.5d", "double"),
        ("X == Y and Y > 2m", "decimal"),
        ("X", "bool"),
        ('X == "a"', "string"),
        ('"Dear " + X == Y', "string"),
        ("int.Parse(X) > 1", "string"),
        ('X.StartsWith("a")', "string"),
        ('X.ToString("F2") == "1.00"', "decimal"),
        ("X != null and X > 1", "decimal?"),
        ("X.HasValue and X.Value > 1", "decimal?"),
        ("X > DateTime.Today", "datetime"),
        ("X.AddDays(1) > Y", "datetime"),
        ("(X - Y).Days > 30", "datetime"),
        ("X.DayOfWeek == DayOfWeek.Monday", "datetime"),
        ('Y[X + 1] == "a"', "int"),
        ('X[0] == "a"', "list of string"),
        ('X["eu"] > 0.2m', "map of decimal"),
        ("X == Y", "any value"),
    ],
)
def test_a_members_type_follows_from_its_use(condition, expected):
    result = checked(rule(condition))
    assert not result.diagnostics
    assert str(result.root.members["X"].type) == expected


def test_a_fraction_in_an_imported_file_is_the_double_that_it_was():
    assert str(checked(rule("X > 1.5"), IMPORTED).root.members["X"].type) == "double"


def test_whole_number_literals_do_not_make_division_truncate():
    assert load(rule("Total > 0", "Half = Total / 2")).run({"Total": 7}).facts["Half"] == Decimal("3.5")


@pytest.mark.parametrize(
    "action",
    [
        "B = A / 2",
        "B = 100 / (A + 1)",
        "B = Math.Abs(A) / 2",
        "B = (int)A",
        'S = "No. " + A',
        "S = A.ToString()",
        'S = string.Format("{0}", A)',
    ],
)
def test_an_imported_file_asks_where_a_guess_would_change_the_result(action):
    errors = checked(rule("A > 1", action), IMPORTED).errors
    assert [(each.code, each.member) for each in errors] == [("type-needed", ("A",))]


@pytest.mark.parametrize("action", ["B = A * 2 + 1", "B = A / 2.0", "B = A / 2m", "A = 1.5m; B = A / 2"])
def test_and_only_there(action):
    assert not checked(rule("A > 1", action), IMPORTED).errors


@pytest.mark.parametrize(
    ("member", "facts"), [("A", {"A": 7}), ("O.A", {"O": {"A": 7}}), ("L[0].A", {"L": [{"A": 7}]})]
)
@pytest.mark.parametrize(("type_name", "half"), [("int", 3), ("decimal", Decimal("3.5"))])
def test_the_answer_settles_it_and_is_saved_with_the_file(member, facts, type_name, half):
    asked = checked(rule(f"{member} > 1", f"B = {member} / 2"), IMPORTED)
    ruleset = declare_member(asked, asked.errors[0].member, TypeName(type_name))
    saved = document_bytes(Document((ruleset,)), ".rules")
    assert engine.load(read_bytes(saved, "saved.rules")).run(dict(facts)).facts["B"] == half


def test_a_guessed_number_may_meet_both_decimals_and_doubles():
    rules = load(rule("true", "Cost = Count * 1.50m", "Weight = Count * 0.25"), IMPORTED)
    assert rules.run({"Count": 2}).facts == {"Count": 2, "Cost": Decimal("3.00"), "Weight": 0.5}


@pytest.mark.parametrize("value", ["a vip", ["vip"]])
def test_what_could_be_text_or_a_list_is_settled_by_the_run(value):
    assert load(rule('Tags.Contains("vip")', "Found = true")).run({"Tags": value}).facts["Found"] is True


@pytest.mark.parametrize("value", [{"Year": 2024}, "2024-01-31"])
def test_what_could_be_a_date_or_a_fact_is_settled_by_the_run(value):
    assert load(rule("Built.Year == 2024", "Found = true")).run({"Built": value}).facts["Found"] is True


def test_an_enum_that_only_the_rules_show_takes_other_names_but_no_slips():
    rules = load("fact Tier external\n" + rule("Level == Tier.Gold", "Vip = true"), IMPORTED)
    assert [rules.run({"Level": each}).facts.get("Vip") for each in ("Gold", "gold", "Silver")] == [True, True, None]
    with pytest.raises(engine.FactError, match="Level does not fit"):
        rules.run({"Level": "Glod"})


def test_uses_that_contradict_each_other_are_an_error_in_one_rule_only():
    result = checked(rule("X > 5", name="A") + rule('X == "five"', name="B"))
    assert [each.place.rule for each in result.errors] == ["B"]


def test_checking_leaves_a_shared_schema_as_it_was():
    class Open:
        pass

    schema = RuleSource(schema=Open).types
    assert "X" in check(checked(rule("X > 5")).ruleset, schema).root.members
    assert not schema.root.members


def test_what_is_joined_is_a_list_of_text():
    assert load(rule("true", 'Note = string.Join("-", Tags)')).run({"Tags": ["a", "b"]}).facts["Note"] == "a-b"


def test_a_ulong_meets_an_int_literal_and_keeps_its_digits():
    assert load(rule("5UL > 2", "Most = ulong.MaxValue - 1")).run({}).facts["Most"] == 2**64 - 2


def test_a_name_that_looks_like_a_slip_is_warned_of():
    sound = rule("Discount > 0", "Discount = 5", name="A")
    (warning,) = checked(sound + rule("true", "Discont = 1", "Line1 = Line2", name="B")).diagnostics
    assert (warning.severity, warning.place.rule, warning.message) == (
        "warning",
        "B",
        "Discont is used only here. Did you mean Discount?",
    )
