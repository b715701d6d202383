import random
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from io import BytesIO

import pytest
from openpyxl import load_workbook

from engine.facts.json_codec import json_text, json_value, parse_json
from engine.formats.saving import document_bytes
from engine.model.documents import Document, Scenario
from engine.model.errors import FileError
from engine.overwriting import work_at, work_under_scenarios
from engine.scenarios.tabular.exporting import scenario_workbook
from tests.engine.scenarios.benches import LOANS, ORDERS, bench_of
from tests.engine.scenarios.sheets import MOTOR, import_into, write_quotes

EVERY_TYPE = """\
ruleset "All"
enum Tier: Basic, Gold
fact Person
    Name: string?
fact this
    Result: string
    Scenario: string?
    ExpectedPrice: int
    Price: decimal shown "£#,##0.00"
    Count: long?
    Ratio: double
    Day: datetime shown "d mmm yyyy"
    Span: timespan
    Flag: bool
    Level: Tier
    Tags: list of string
    Any: object
    Owner: Person?
rule "A; b"
    if Flag
    then Price = 1
rule "C"
    if Flag
    then Count = 1
"""
TEXTS = [
    "",
    " a",
    "null",
    '""',
    '"q"',
    "=1+1",
    "007",
    "1,234",
    "a\r\nb",
    "a\nb",
    "e\u0301\xa0",
    "\x01",
    "_x000A_",
    "Total",
    "#N/A",
]
VALUES = {
    "Result": TEXTS,
    "Scenario": [None, *TEXTS],
    "ExpectedPrice": [0, -5, "lots"],
    "Price": [3, *map(Decimal, ("10.50", "1.125", "-0.000001", "1234567890123456789.123", "0.1234567890123456789"))],
    "Count": [None, 2**62, 10**12],
    "Ratio": [Decimal("0.30000000000000004"), Decimal("1e300"), 2, "NaN"],
    "Day": [
        "2026-04-16",
        "2026-04-16T10:30:15",
        "1800-01-01",
        "2026-01-01T00:00:00.123456",
        "2026-01-01T10:00:00+02:00",
    ],
    "Span": ["01:30:00", "2.00:00:00"],
    "Flag": [True, False],
    "Level": ["Gold", "Tin"],
    "Tags": [[], ["a", " b"]],
    "Any": [1, "1", "text", True, [1], Decimal("1.5")],
    "Owner": [None, {}, {"Name": "Ann"}, {"Name": None}],
}
EXPECTATIONS = [
    *("Price == 21.00  # agreed", "Price > 5", "Count == null", 'Result == " a"', 'Scenario == "null"', "not Flag"),
    *("Level == Tier.Gold", "Tags.Count == 0", 'Owner.Name == ""', "Day == new DateTime(2026, 4, 16)", "Ratio == 0.1"),
    *('fired "A; b"', 'fired "C"', 'not fired "Gone"', "Price > 1\nand Flag", "[a term]", "nonsense ("),
    "Math.Round(Price, 2, MidpointRounding.AwayFromZero) == 1.00",
    "Math.Round(Price, 0, MidpointRounding.AwayFromZero) == 3  # about",
    "Math.Round(Ratio, 1, MidpointRounding.AwayFromZero) == 0.3",
]


def random_scenario(chance):
    facts = {name: chance.choice(each) for name, each in VALUES.items() if chance.random() < 0.35}
    given = chance.choice(['"facts.json"', "{ half", json_text(facts, indent=2), *[json_text(facts)] * 12])
    expectations = tuple(chance.sample(EXPECTATIONS, chance.randrange(5)))
    name = chance.choice([*TEXTS[1:], *(f"S{each}" for each in range(60))])
    return Scenario(name, given, expectations, (("X.Y", "1"),) * chance.randrange(2))


def exported(tmp_path, bench, scenarios):
    path = tmp_path / "out.xlsx"
    path.write_bytes(scenario_workbook(bench.checked, scenarios, lambda each: bench.verdict(each, keeps_outcome=True)))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_exporting_and_importing_again_changes_nothing(tmp_path, seed):
    chance, bench = random.Random(seed), bench_of(EVERY_TYPE)
    scenarios = tuple(random_scenario(chance) for _ in range(40))
    path, ruleset = exported(tmp_path, bench, scenarios), replace(bench.checked.ruleset, scenarios=scenarios)
    plan, after = import_into(ruleset, path)
    assert (plan.changes, after) == ([], ruleset)

    def meaning(scenario):
        """Where there are no scenarios yet, the same are made."""
        try:
            facts = json_value(parse_json(scenario.given), bench.checked.root)
        except FileError:
            facts = scenario.given
        return facts, len(scenario.expectations), bench.verdict(replace(scenario, answers=())).status

    assert [*map(meaning, import_into(bench.checked.ruleset, path)[1].scenarios)] == [*map(meaning, scenarios)]


def test_working_memory_comes_back_too(tmp_path):
    one, bench = '{"Id": "a", "Income": 90}', bench_of(LOANS)
    scenarios = (
        Scenario("One", f'{{"Application": [{one}]}}', ("Application.Approved", "count(each: Letter) == 1")),
        Scenario("Two", f'{{"Application": [{one}, {one}]}}', ('any(each: Letter where each.Id == "a")',)),
    )
    path, ruleset = exported(tmp_path, bench, scenarios), replace(bench.checked.ruleset, scenarios=scenarios)
    assert import_into(ruleset, path)[1] == ruleset
    assert bench.run(import_into(bench.checked.ruleset, path)[1].scenarios).passed == 2


def test_a_row_has_the_result_inputs_expected_and_actual_in_the_members_formats(tmp_path):
    bench = bench_of(MOTOR.replace("Premium: decimal = 0", 'Premium: decimal = 0 shown "£#,##0.00"'))
    scenario = Scenario("=A1", '{"Ref": "007", "Birth": "1981-12-10", "Group": 2, "Value": 1}', ("Premium == 1.5",))
    headings, cells = load_workbook(exported(tmp_path, bench, [scenario])).active.rows
    assert {heading.value: cell.value for heading, cell in zip(headings, cells, strict=True)} == {
        "Result": "Failed",
        "Scenario": "=A1",
        "Ref": "007",
        "Birth": datetime(1981, 12, 10),
        "Group": 2,
        "Value": 1,
        "Expected Premium": 1.5,
        "Actual Premium": 320,
    }
    assert (cells[1].data_type, cells[-1].number_format, cells[-1].fill.fill_type) == ("s", "£#,##0.00", "solid")


def test_an_edit_in_the_workbook_comes_back(tmp_path):
    bench = bench_of(ORDERS)
    scenario = Scenario("A", '{"Quantity": 2}', ("Total == 1", "Total > 0", 'fired "Total"'))
    book = load_workbook(path := exported(tmp_path, bench, [scenario]))
    book.active["C2"], book.active["D2"], book.active["F2"], book.active["G2"] = 3, 7.25, "Large", None
    book.save(path)
    _, after = import_into(replace(bench.checked.ruleset, scenarios=(scenario,)), path)
    assert after.scenarios == (Scenario("A", '{"Quantity": 3}', ("Total == 7.25", 'fired "Large"')),)


def test_only_an_unedited_export_is_replaced_unasked(tmp_path):
    bench = bench_of(ORDERS)
    path = exported(tmp_path, bench, [Scenario("A")])
    rules = document_bytes(Document((bench.checked.ruleset,)), ".xlsx")
    assert work_under_scenarios(path) == work_under_scenarios(tmp_path / "none.xlsx") == []
    assert work_at(path, rules)
    load_workbook(BytesIO(path.read_bytes())).save(path)
    assert "edited" in work_under_scenarios(path)[0]
    assert "someone's workbook" in work_under_scenarios(write_quotes(path))[0]
    path.write_bytes(rules)
    assert work_under_scenarios(path) == ["It is a workbook of rules."]
