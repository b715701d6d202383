import random
from dataclasses import replace
from decimal import Decimal

import pytest

from engine.facts.tabular.dialect import AmbiguityError, Dialect
from engine.facts.values import ABSENT
from engine.model.documents import Scenario
from engine.scenarios.cells import (
    OWN_DIALECT,
    CellEdit,
    CellsError,
    editable_text,
    edits_by_name,
    headed_columns,
    with_cells,
)
from engine.scenarios.generating import expectations_from_run
from engine.scenarios.rerunning import ResultCache
from engine.scenarios.table import ScenarioTable
from tests.engine.scenarios.benches import LOANS, ORDERS, bench_of

QUOTES = """\
format 2
ruleset "Quotes"
enum Tier: Basic, Gold
fact Driver
    Born: datetime shown "d mmm yyyy"
    Level: Tier
fact this
    Driver: Driver
    Value: decimal from "Vehicle value" shown "£#,##0.00"
    Discount: decimal shown "0%"
    Note: string?
    Premium: decimal = 0 shown "£#,##0.00"
    Due: datetime? shown "dd/mm/yyyy"
    Share: double = 0
    Referred: bool = false
    Reasons: list of string = []
rule "Price"
    once
    if Value > 0
    then Premium = Value * (1 - Discount) / 3
         Share = 0.1
         Due = Driver.Born.AddDays(1)
rule "Dear, or new"
    once
    if Value > 1000
    then Reasons.Add("Dear; \\"very\\"")
         Referred = true
"""
GIVEN = '{"Driver": {"Born": "1971-04-06", "Level": "Gold"}, "Vehicle value": 1200.5, "Discount": 0.05}'


class Sheet:
    """Scenarios whose cells are reached by their headings."""

    def __init__(self, text, *scenarios):
        self.runner, self.scenarios = bench_of(text), scenarios
        self.table = ScenarioTable(self.runner.checked, scenarios)
        self.columns = {each.heading: each for each in (*self.table.further_columns(), *self.table.columns)}

    def row(self, number=0):
        scenario = self.scenarios[number]
        result = self.runner.verdict(scenario, keeps_outcome=True)
        return {each.heading: self.table.text(scenario, each, result) for each in self.table.columns}

    def typed(self, heading, text, **options):
        return with_cells(self.table, self.scenarios, [CellEdit(0, self.columns[heading], text)], **options)[0]


def test_each_kind_of_expectation_has_its_column():
    expected = "this.Premium == 1  # agreed", "Reasons.Count == 0", "not Referred", 'fired "Price"', "Premium > 5"
    sheet = Sheet(QUOTES, Scenario("A", GIVEN, expected), Scenario("B", '"b.json"'))
    row = sheet.row()
    assert [*row] == [
        *("Result", "Scenario", "Expected Premium", "Actual Premium", "Expected Referred", "Actual Referred"),
        *("Expected Reasons", "Actual Reasons", "Expected fired", "Other expectations", "Facts from"),
        *("Driver.Born", "Driver.Level", "Value", "Discount"),
    ]
    assert [*row.values()][:4] == ["Failed", "A", "£1.00", "380.15833333333333333333333333"]
    assert Sheet(QUOTES, Scenario("A", GIVEN)).row()["Actual Premium"] == "£380.16"
    assert [*row.values()][8:] == ["Price", "Premium > 5", "", "6 Apr 1971", "Gold", "£1,200.50", "5%"]
    assert [sheet.row(1)[each] for each in ("Result", "Facts from", "Value")] == ["Sample", "b.json", ""]


@pytest.mark.parametrize(
    "expected", ["Premium == Value", 'Premium == "5"', "Premium == 1 + 2", "Reasons.Count == 2", "Nothing == 1", "Note"]
)
def test_what_states_no_plain_value_is_never_shown_as_one(expected):
    row = Sheet(QUOTES, Scenario("A", GIVEN, (expected,))).row()
    assert row["Other expectations"] == expected and not row["Expected Premium"]


@pytest.mark.parametrize(
    ("heading", "text", "expected"),
    [
        ("Expected Premium", "£582.49", ("Premium == 582.49  # agreed", "Share > 0")),
        ("Expected Premium", "", ("Share > 0",)),
        ("Expected Due", "01/02/2026", ("Premium == 1  # agreed", "Share > 0", "Due == new DateTime(2026, 2, 1)")),
        ("Expected Note", "=1+1", ("Premium == 1  # agreed", "Share > 0", 'Note == "=1+1"')),
        ("Expected fired", "Dear, or new", ("Premium == 1  # agreed", "Share > 0", 'fired "Dear, or new"')),
    ],
)
def test_a_typed_expectation_leaves_the_others_alone(heading, text, expected):
    sheet = Sheet(QUOTES, Scenario("A", GIVEN, ("Premium == 1  # agreed", "Share > 0")))
    assert sheet.typed(heading, text).expectations == expected


def test_given_values_are_typed_as_people_write_them():
    sheet = Sheet(QUOTES, Scenario("A", GIVEN))
    assert sheet.typed("Discount", "7.5%").given == GIVEN.replace("0.05", "0.075")
    assert sheet.typed("Value", "£1,234", usual_mark="point").given == GIVEN.replace("1200.5", "1234")
    assert sheet.typed("Driver.Born", "16 Apr 2026").given == GIVEN.replace("1971-04-06", "2026-04-16T00:00:00")
    assert sheet.typed("Discount", "").given == GIVEN.replace(', "Discount": 0.05', "")


@pytest.mark.parametrize(
    ("heading", "text", "cause"),
    [
        ("Value", "lots", 'Value of “A”: "lots" is not a number'),
        ("Value", "1,234", "a fraction or thousands"),
        ("Driver.Born", "01/02/2026", "either of two days"),
        ("Driver.Level", "Tin", "one of Basic, Gold"),
        ("Discount", "null", "does not fit"),
        ("Expected fired", "Prise", "Did you mean Price?"),
        ("Actual Premium", "1", "comes from the run"),
        ("Scenario", "B", "is taken"),
        ("Scenario", " ", "cannot be empty"),
    ],
)
def test_a_bad_cell_is_named(heading, text, cause):
    with pytest.raises(CellsError) as refusal:
        Sheet(QUOTES, Scenario("A", GIVEN), Scenario("B", GIVEN)).typed(heading, text)
    assert cause in refusal.value.message


@pytest.mark.parametrize("note", ['"null"', '" padded "', '""', '"\\"quoted\\""', '"two\\nlines"', "null"])
def test_a_copied_row_pastes_to_the_last_digit(note):
    first = Scenario("A", GIVEN.replace("0.05", f'0.0512345, "Note": {note}'))
    first = replace(first, expectations=expectations_from_run(bench_of(QUOTES), first))
    sheet = Sheet(QUOTES, first)
    table, columns = sheet.table, [each for each in sheet.table.columns[2:] if each.kind != "actual"]
    assert "Other expectations" not in sheet.row()
    edits = [CellEdit(1, each, editable_text(table, first, each)) for each in columns]
    _, second = with_cells(table, [first], edits, OWN_DIALECT)
    assert [table.value(second, each) for each in columns] == [table.value(first, each) for each in columns]
    assert sheet.runner.verdict(second).status == "passed"


def test_rows_with_headings_go_by_name_and_ask_what_is_not_clear():
    sheet = Sheet(QUOTES, Scenario("A", GIVEN), Scenario("B", GIVEN))
    columns = headed_columns(sheet.table, ["scenario", "Value", "Actual premium"])
    edits = [*edits_by_name(sheet.scenarios, columns, [["B", "1.250", "9"], ["C", "7", "9"]])]
    with pytest.raises(AmbiguityError):
        with_cells(sheet.table, sheet.scenarios, edits)
    pasted = with_cells(sheet.table, sheet.scenarios, edits, Dialect(decimal="comma"))
    assert [(each.name, sheet.table.value(each, columns[1])) for each in pasted] == [
        ("A", Decimal("1200.5")),
        ("B", 1250),
        ("C", 7),
    ]
    with pytest.raises(CellsError, match='No column is headed "Discont"'):
        headed_columns(sheet.table, ["Scenario", "Value", "Discont"])


def test_in_inference_mode_a_row_is_about_one_fact_of_each_type():
    one = Scenario("A", '{"Application": [{"Id": "a", "Income": 90}]}', ('any(a: Application where a.Id == "a")',))
    two = Scenario("B", '{"Application": [{"Id": "a", "Income": 1}, {"Id": "b", "Income": 2}]}')
    sheet = Sheet(LOANS, one, two)
    assert [sheet.row(each)["Application.Income"] for each in (0, 1)] == ["90", "1; 2"]
    assert sheet.typed("Application.Income", "5").given == one.given.replace("90", "5")
    both = 'any(each: Application where each.Id == "a" and each.Approved == true)'
    assert sheet.typed("Expected Application.Approved", "yes").expectations == (both,)
    with pytest.raises(CellsError, match="2 facts of the type Application"):
        with_cells(sheet.table, [two], [CellEdit(0, sheet.columns["Application.Income"], "5")])
    apart = replace(one, expectations=(both, both.replace('"a"', '"b"')))
    assert sheet.table.value(apart, sheet.columns["Expected Application.Id"]) is ABSENT


def orders(count):
    chance = random.Random(15)
    given = '{{"Level": "{}", "Quantity": {}, "Price": {}}}'.format
    return [
        Scenario(f"S{at}", given(chance.choice(["Basic", "Gold"]), chance.randrange(4), at * 20), ('Lane == "fast"',))
        for at in range(count)
    ]


def run_again(cache, text, scenarios):
    """How many had to run. Whatever was kept must be what a whole run gives."""
    due, runner = [0], bench_of(text)
    report, _ = cache.run(runner, scenarios, progress=lambda done, total: due.append(total))
    whole, _ = ResultCache().run(runner, scenarios)
    assert [replace(each, seconds=0) for each in report.verdicts] == [replace(e, seconds=0) for e in whole.verdicts]
    assert report.coverage == whole.coverage
    return due[-1]


@pytest.mark.parametrize(
    ("old", "new", "due"),
    [
        ("priority 1", 'priority 1\n    description "Over a thousand"', lambda after: False),
        ("Total > 1000", "Total>1000  # agreed", lambda after: False),
        ('"escort"', '"convoy"', lambda after: "escort" in after),
        ("Large = true", "Large = false", lambda after: '"Large": true' in after),
        ("Total > 1000", "Total > 100", lambda after: True),
        ("| Gold     | - ", "| Basic    | - ", lambda after: True),
        ("priority 1", "priority 3", lambda after: True),
        ("Total: decimal = 0", "Total: decimal = 1", lambda after: True),
    ],
)
def test_an_edit_runs_again_only_the_scenarios_that_it_bears_on(old, new, due):
    cache, scenarios = ResultCache(), orders(60)
    _, results = cache.run(bench_of(ORDERS), scenarios)
    assert run_again(cache, ORDERS.replace("Price\n", "Prise\n"), scenarios) == 60  # a slip on the way loses nothing
    assert run_again(cache, ORDERS.replace(old, new), scenarios) == sum(due(each.after) for each in results)


def test_an_edited_scenario_runs_alone_and_a_renamed_one_not_at_all():
    cache, scenarios = ResultCache(), orders(10)
    assert run_again(cache, ORDERS, scenarios) == 10
    scenarios[:2] = replace(scenarios[0], name="Other"), replace(scenarios[1], expectations=("Large",))
    assert run_again(cache, ORDERS, scenarios) == 1


@pytest.mark.parametrize(
    ("value", "before", "after"),
    [
        ("5", ("Reasons.Count == 1", 'Reasons[0] == "Old"'), ("Reasons.Count == 0",)),
        ("5000", ("Reasons.Count == 0",), ("Reasons.Count == 1", 'Reasons[0] == "Dear; \\"very\\""')),
    ],
)
def test_a_list_is_accepted_whole(value, before, after):
    scenario = Scenario("A", GIVEN.replace("1200.5", value), before)
    assert expectations_from_run(bench_of(QUOTES), scenario, expected=before) == after


def test_a_per_cent_sign_that_the_format_only_quotes_does_not_divide():
    sheet = Sheet(QUOTES.replace('"0%"', '"0.0\\"%\\""'), Scenario("A", GIVEN.replace("0.05", "5")))
    assert sheet.row()["Discount"] == "5.0%"
    assert sheet.table.value(sheet.typed("Discount", "6.5%"), sheet.columns["Discount"]) == Decimal("6.5")


@pytest.mark.parametrize("member", ["Result", "scenario", "ExpectedPremium"])
def test_a_member_that_is_named_like_another_column_has_its_own(member):
    scenario = Scenario("A", GIVEN.replace('"Discount"', f'"{member}"'), ("Premium == 1",))
    table = Sheet(QUOTES.replace("Discount", member), scenario).table
    assert headed_columns(table, [each.heading for each in table.columns]) == [*table.columns]
