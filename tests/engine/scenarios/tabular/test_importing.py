from dataclasses import replace

import pytest
from openpyxl import Workbook

from engine.assistance.symbols import Symbol, fact_labels
from engine.facts.proposing import Corrections, corrected, propose
from engine.facts.tabular.dialect import AmbiguityError, Dialect
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.formats.scenario_files import ScenarioFile
from engine.language.checking.rulesets import check
from engine.model.documents import Document, Scenario
from engine.model.errors import FileError, RuleError
from engine.scenarios.cells import CellEdit, CellsError, with_cells
from engine.scenarios.generating import expectations_from_run
from engine.scenarios.table import ScenarioTable
from engine.scenarios.tabular import importing
from engine.scenarios.tabular.importing import differences, offered_formats, scenario_table
from engine.scenarios.tabular.mapping import LEFT_OUT, ColumnRole, Roles, remembered_dialect
from tests.engine.assistance.one_ruleset import renamed
from tests.engine.scenarios.benches import LOANS, ORDERS, bench_of
from tests.engine.scenarios.sheets import MOTOR, QUOTE_HEADINGS, QUOTES, import_into, write_quotes

CLEAN = "Scenario,Level,Quantity,Price,expect Total,expect Lane,expect fired\nSmall,Gold,2,10.50,21.00,fast,Total\n"
PREMIUM = "Expected Premium (£)"


def ruleset_of(text):
    return bench_of(text).checked.ruleset


@pytest.fixture
def csv(tmp_path):
    def write(text, name="cases.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def imported(csv):
    return lambda table, rules=ORDERS: import_into(ruleset_of(rules), csv(table))[0].scenarios


def proposed(ruleset, path):
    roles = Roles(check(ruleset))
    mapping, notes = roles.proposed(scenario_table(roles, path))
    return {heading: each.text for heading, each in mapping.items()}, notes


def test_a_row_is_a_scenario(imported):
    (scenario,) = imported(CLEAN)
    assert (scenario.name, scenario.given) == ("Small", '{"Level": "Gold", "Quantity": 2, "Price": 10.50}')
    assert scenario.expectations == ('fired "Total"', "Total == 21.00", 'Lane == "fast"')
    assert bench_of(ORDERS).run([scenario]).passed == 1


def test_a_table_as_people_save_it_gives_the_same(imported):
    header = "NAME;level;QUANTITY;price;Expected total;EXPECT_LANE;Expected Fired"
    assert imported(f"\ufeffCases\n\n{header}\n\nSmall;gold;2;10,50;21,00;fast;Total\n") == imported(CLEAN)


def test_a_workbook_keeps_text_as_text_and_a_blank_expects_nothing(tmp_path):
    book = Workbook()
    book.active.append(["Level", "Quantity", "Price", "expect Total", "expect Lane", "expect not fired"])
    book.active.append(["Gold", 2, 10.5, None, '"fast"', "Large, Total"])
    book.active.append(["Gold", 3, 10.5, None, '" or true or "x'])
    book.save(tmp_path / "cases.xlsx")
    scenarios = import_into(ruleset_of(ORDERS), tmp_path / "cases.xlsx")[0].scenarios
    assert scenarios[0].name == "cases, row 2"
    verdicts = bench_of(ORDERS).run(scenarios).verdicts
    assert [[each.status for each in one.results] for one in verdicts] == [["passed", "failed", "failed"], ["failed"]]


def test_in_inference_mode_columns_name_the_type(csv):
    table = "Application.Id,Application.Income,expect Application.Approved,expect Letter.Id\na,90,yes,a\nb,10,yes,\n"
    plan, ruleset = import_into(ruleset_of(LOANS), csv(table))
    assert [each.status for each in bench_of(LOANS).run(plan.scenarios).verdicts] == ["passed", "failed"]
    accepted = expectations_from_run(bench_of(LOANS), plan.scenarios[1], expected=plan.scenarios[1].expectations)
    plan, _ = import_into(ruleset, csv(table.replace("10,yes", "10,no")))
    assert accepted == plan.scenarios[1].expectations
    assert plan.summary == "0 new, 1 changed, 1 unchanged"
    assert bench_of(LOANS).run(plan.scenarios).passed == 2


@pytest.mark.parametrize("heading", ["expect Totl", "Expected.Totl", "expect_Totl", "ExpectedTotl", "Expcet Total"])
def test_a_misspelt_expectation_must_be_settled(imported, heading):
    with pytest.raises(RuleError, match=f"Choose what “{heading}” is"):
        imported(CLEAN.replace("expect Total", heading))


def test_a_look_alike_is_left_out_and_listed(csv):
    plan, _ = import_into(ruleset_of(ORDERS), csv(CLEAN.replace("expect Total", "Expert notes")))
    assert plan.left_out == ["The column “Expert notes”."]


@pytest.mark.parametrize(
    "heading",
    ["Total expected", "Total (expected)", "ExpectedTotal", "Expected: Total", "Exp Total", "Expected total (€)"],
)
def test_an_expectation_may_be_headed_in_other_ways(imported, heading):
    assert "Total == 21.00" in imported(CLEAN.replace("expect Total", heading))[0].expectations


def test_every_faulty_cell_is_named(imported):
    with pytest.raises(CellsError) as caught:
        imported(f"{CLEAN}B,Tin,two,1,1,,\nC,Gold,2,1,lots,,Totl\nD,Gold,2\n")
    places = [each.partition(":")[0] for each in caught.value.faults]
    assert places == ["B3 (Level)", "C3 (Quantity)", "E4 (expect Total)", "G4 (expect fired)", "Row 5"]


@pytest.mark.parametrize("sources", [False, True])
def test_an_analysts_workbook_is_read_as_it_stands(tmp_path, sources):
    rules = MOTOR.replace("Group: int", 'Group: int from "Vehicle Group (1-10)"') if sources else MOTOR
    path = write_quotes(tmp_path / "quotes.xlsx")
    assert [*proposed(ruleset_of(rules), path)[0].values()] == [
        *("name, given Ref", "given Birth", "left out", "given Group"),
        *("given Value", "given Discount", "expected Premium"),
    ]
    plan, _ = import_into(ruleset_of(rules), path)
    assert [each.name for each in plan.scenarios] == ["Q1", "Q2", "Q3"]
    assert bench_of(rules).run(plan.scenarios).passed == 2
    assert plan.warnings[0].startswith("1 row expects nothing, and so cannot fail: Q3.")
    assert "“Licence Date”" in plan.left_out[0]


def test_members_without_a_format_take_the_sheets(tmp_path):
    roles = Roles(bench_of(MOTOR.replace("Value: decimal", 'Value: decimal shown "0"')).checked)
    table = scenario_table(roles, write_quotes(tmp_path / "quotes.xlsx"))
    formats = offered_formats(roles, table, roles.proposed(table)[0])
    assert formats == {("Birth",): "dd/mm/yyyy", ("Discount",): "0%", ("Premium",): "£#,##0.00"}
    assert table.sample_texts(PREMIUM) == ["£304.00", "£350.00"]


def test_what_has_two_readings_is_asked(csv):
    mapping, notes = proposed(ruleset_of(MOTOR), csv("Old Group,New Group,Value,Premium\n1,2,3,4\n"))
    assert [*mapping.values()] == ["undecided", "undecided", "given Value", "undecided"]
    assert notes["Premium"] == "It could be what you expect of Premium, or the value that it starts with."
    _, notes = proposed(ruleset_of(MOTOR), csv("Value,Date of Birth\n1,29940\n"))
    assert notes["Date of Birth"] == "By its heading it is Birth, but its values do not fit."
    both = {"A": ColumnRole("given", ("Group",)), "B": ColumnRole("given", ("Group",))}
    with pytest.raises(RuleError, match="“A” and “B” are both “Input: Group”"):
        import_into(ruleset_of(MOTOR), csv("A,B\n1,2\n"), both)


def test_the_next_import_updates_by_name_and_keeps_what_has_no_column(tmp_path):
    _, ruleset = import_into(ruleset_of(MOTOR), write_quotes(tmp_path / "a.xlsx"), {"Date of Birth": LEFT_OUT})
    first, second, third = ruleset.scenarios
    own = replace(first, expectations=("Premium == 304  # agreed", "Premium > 5"), answers=(("X.Y", "1"),))
    own = replace(own, given=own.given.replace("{", '{"Birth": "1990-01-01", '))
    ruleset = replace(ruleset, scenarios=(own, second, third))
    rows = [(*QUOTES[0][:3], 3, 57700, 0.05, 313.5), ("Q4", *QUOTES[1][1:]), QUOTES[1]]
    moved = write_quotes(tmp_path / "b.xlsx", [each[::-1] for each in rows], QUOTE_HEADINGS[::-1])
    plan, after = import_into(ruleset, moved)
    assert plan.summary == "1 new, 1 changed, 1 unchanged"
    assert [(each.status, each.scenario.name) for each in plan.changes] == [
        ("changed", "Q1"),
        ("new", "Q4"),
        ("absent", "Q3"),
    ]
    given, expectations = own.given.replace('"Group": 2', '"Group": 3'), ("Premium == 313.5  # agreed", "Premium > 5")
    assert after.scenarios[0] == replace(own, given=given, expectations=expectations)
    assert after.scenarios[1] is second
    assert differences(Roles(check(ruleset)), plan.changes[0]) == ["Expected Premium: 304 → 313.5", "Group: 2 → 3"]
    assert differences(Roles(check(ruleset)), plan.changes[0]._replace(before=None))[0] == "Expected Premium: 313.5"
    assert [each.name for each in plan.without({2})] == ["Q1", "Q2", "Q4"]
    assert import_into(after, moved)[1] == after


def test_a_mapping_follows_a_renamed_member_or_else_asks(tmp_path):
    path = write_quotes(tmp_path / "quotes.xlsx")
    checked = check(import_into(ruleset_of(MOTOR), path)[1])
    symbol = Symbol("member", "Premium", fact_labels(checked.scope)[checked.root])
    ruleset = renamed(checked, symbol, "Cost")
    assert proposed(ruleset, path)[0][PREMIUM] == "expected Cost"
    mapping, notes = proposed(replace(ruleset, details=checked.ruleset.details), path)
    assert (mapping[PREMIUM], "“Expected: Premium”" in notes[PREMIUM]) == ("undecided", True)


def test_a_mapping_lies_beside_a_rules_file_and_stays_out_of_exports(tmp_path):
    data = document_bytes(Document((ruleset_of(MOTOR),)), ".rules", keep_drafts=True)
    document = read_bytes(data, "motor.rules")
    _, ruleset = import_into(document.rulesets[0], write_quotes(tmp_path / "quotes.xlsx"))
    assert document_bytes(replace(document, rulesets=(ruleset,)), ".rules", keep_drafts=True) == data
    beside = ScenarioFile.beside(tmp_path / "motor.rules", document).holding([ruleset], tmp_path / "motor.rules")
    assert beside.joined(document).rulesets[0] == ruleset
    _, own = import_into(ruleset_of(MOTOR), tmp_path / "quotes.xlsx")
    assert b"Licence" not in document_bytes(Document((own,)), ".rules")


def test_rows_with_double_or_no_names_are_known_by_their_inputs(csv):
    head, rows = "Scenario,Level,Quantity,Price,expect Total\n", ["A,Gold,1,1,1\n", "A,Gold,2,1,2\n", ",Gold,3,1,3\n"]
    plan, ruleset = import_into(ruleset_of(ORDERS), csv(head + "".join(rows)))
    assert [each.name for each in plan.scenarios] == ["A", "A #2", "cases, row 4"]
    assert [each[:17] for each in plan.warnings] == ["1 row has no name", "Several rows are "]
    plan, _ = import_into(ruleset, csv(head + "".join([",Gold,4,1,4\n", *rows[::-1]]), "other.csv"))
    assert (plan.summary, plan.scenarios[:3]) == ("1 new, 0 changed, 3 unchanged", ruleset.scenarios)


def test_a_blank_may_expect_zero_and_a_number_may_be_compared_rounded(tmp_path):
    rows = [(*QUOTES[0][:5], 0.0333, 309.344), QUOTES[2]]
    path = write_quotes(tmp_path / "quotes.xlsx", rows)
    plan, ruleset = import_into(ruleset_of(MOTOR), path)
    assert plan.warnings[-1].startswith(f"G4 ({PREMIUM}) holds 309.344, and shows 309.34.")
    plan, ruleset = import_into(ruleset, path, {PREMIUM: ColumnRole("expected", ("Premium",), places=2, blank="empty")})
    assert plan.scenarios[0].expectations == ("Math.Round(Premium, 2, MidpointRounding.AwayFromZero) == 309.34",)
    assert (bench_of(MOTOR).run(plan.scenarios).passed, plan.warnings) == (2, [])
    assert import_into(ruleset, path)[0].unchanged == 2
    plan, _ = import_into(ruleset, path, {PREMIUM: ColumnRole("expected", ("Premium",))})
    assert [each.expectations for each in plan.scenarios] == [("Premium == 309.344",), ()]
    assert "1 scenario will expect less than now: Q3." in plan.warnings


def test_a_rounded_number_has_its_columns_in_the_grid_and_stays_rounded_when_it_is_typed(tmp_path):
    path = write_quotes(tmp_path / "quotes.xlsx", [(*QUOTES[0][:5], 0.0333, 309.34)])
    ruleset = import_into(ruleset_of(MOTOR), path, {PREMIUM: ColumnRole("expected", ("Premium",), places=2)})[1]
    (scenario,), table = ruleset.scenarios, ScenarioTable(check(ruleset), ruleset.scenarios)
    result = bench_of(MOTOR).verdict(scenario, keeps_outcome=True)
    assert [table.text(scenario, each, result) for each in table.columns[:5]] == ["Passed", "Q1", *["309.34"] * 2, "Q1"]
    typed = [with_cells(table, [scenario], [CellEdit(0, table.columns[2], each)])[0] for each in ("310", "9.3445", "")]
    assert bench_of(MOTOR).verdict(typed[0]).results[0].actual == "Premium, rounded, is 309.34"
    assert [each.expectations for each in typed] == [
        ("Math.Round(Premium, 2, MidpointRounding.AwayFromZero) == 310.00",),
        ("Premium == 9.3445",),
        (),
    ]


@pytest.mark.parametrize(("result", "added"), [("ExpectedPremium", ""), ("Premium", "    Premium: decimal = 0\n")])
def test_the_workbook_that_a_ruleset_was_started_from_tests_it(tmp_path, result, added):
    path = write_quotes(tmp_path / "quotes.xlsx")
    started = corrected(propose(path), Corrections("Motor", "sequential"))[0]
    assert proposed(started, path)[0][PREMIUM] == "undecided"
    text = document_bytes(Document((started,)), ".ruleset").decode()
    rule = f'rule "Price"\n    if DiscountPercent > 0\n    then {result} = 304\n\n'
    text = text.replace("\nscenario ", f"{added}\n{rule}scenario ", 1)
    assert proposed(ruleset_of(text), path)[0][PREMIUM] == f"expected {result}"
    scenarios = import_into(ruleset_of(text), path)[0].scenarios
    assert [bench_of(text).verdict(each).status for each in scenarios[:2]] == ["passed", "failed"]
    assert not any("Premium" in each.given for each in scenarios)


def test_a_test_that_checks_nothing_is_pointed_out(csv):
    plan, _ = import_into(ruleset_of(ORDERS), csv("Test,Quantity,Price,Total,expect Price\nA,1,2,2,2\n"))
    assert plan.warnings == [
        "No rule sets Price, so expecting it only repeats the input.",
        "The rules set Total. As an input it is only a value to start with, and is not checked.",
        "No column gives Level, which the rules read.",
    ]


def test_a_row_of_totals_is_left_out_and_listed(csv):
    plan, _ = import_into(ruleset_of(ORDERS), csv(f"{CLEAN}B,Gold,3,2,6,,\nTotal,,5,12.50,27.00,,\n"))
    assert (len(plan.scenarios), plan.left_out) == (2, ["Row 4, which looks like a row of totals."])


def test_an_ambiguous_number_is_asked_about_and_the_answer_kept(csv):
    path = csv("Scenario;Price;expect Total\nA;1.125;1\n")
    with pytest.raises(AmbiguityError):
        import_into(ruleset_of(ORDERS), path)
    plan, ruleset = import_into(ruleset_of(ORDERS), path, dialect=Dialect(decimal="comma"))
    assert (plan.scenarios[0].given, remembered_dialect(ruleset, str(path)).decimal) == ('{"Price": 1125}', "comma")


def test_facts_that_a_row_cannot_hold_are_not_replaced(csv):
    ruleset = replace(ruleset_of(ORDERS), scenarios=(Scenario("Small", '"small.json"'),))
    with pytest.raises(CellsError, match=r"Row 2 cannot update “Small”\. Its facts are in small\.json"):
        import_into(ruleset, csv(CLEAN))


def test_too_many_rows_and_none_are_refused(imported, monkeypatch):
    monkeypatch.setattr(importing, "MOST_SCENARIOS", 1)
    assert imported(f"Title\n{CLEAN}")
    with pytest.raises(FileError, match="more than 1 rows"):
        imported(f"{CLEAN}B,Gold,3,2,6,,\n")
    with pytest.raises(FileError, match="no rows"):
        imported(CLEAN.splitlines()[0])


RATES = """\
ruleset "Rates"
    mode inference

fact Line
    Size: int

fact Quote
    Base: int
    Rates: map of decimal = {}
    Lines: list of Line = []
    First: Line

rule "Rate"
    if Quote.Base > 0
    then Quote.Rates["EU"] = Quote.Base
         Quote.Rates["St. Kitts"] = Quote.Base / 3.0
"""
RATES_IN_ROOT = RATES.replace("Quote.", "").replace("fact Quote", "fact this").replace("    mode inference\n", "")


def test_a_column_can_expect_one_entry_of_a_map(csv):
    table, kitts = "Name,Base,expect Rates.EU,expect Rates.St. Kitts\nA,1,1,0.33\n", "expect Rates.St. Kitts"
    rounded = {kitts: ColumnRole("expected", ("Rates", "St. Kitts"), places=2)}
    plan, ruleset = import_into(ruleset_of(RATES_IN_ROOT), csv(table), rounded)
    assert plan.scenarios[0].expectations[0] == 'Rates["EU"] == 1'
    assert [each.status for each in bench_of(RATES_IN_ROOT).verdict(plan.scenarios[0]).results] == ["passed"] * 2
    assert import_into(ruleset, csv(table))[0].unchanged == 1
    assert import_into(ruleset, csv(table.replace("1,0.33", "2,")))[0].scenarios[0].expectations == (
        'Rates["EU"] == 2',
    )


def test_in_inference_mode_an_entry_is_expected_of_the_same_fact(csv):
    table = "Name,Quote.Base,expect Quote.Base,expect Quote.Rates.EU,expect Quote.Lines\nA,1,1,1,[]\n"
    plan, ruleset = import_into(ruleset_of(RATES), csv(table))
    whole = 'any(each: Quote where each.Base == 1 and each.Rates["EU"] == 1 and each.Lines.Count == 0)'
    assert whole in plan.scenarios[0].expectations
    assert bench_of(RATES).run(plan.scenarios).passed == 1
    assert import_into(ruleset, csv(table))[0].unchanged == 1
    again = import_into(ruleset, csv(table.replace("1,1,1", "2,2,2")))[0].scenarios
    assert (len(again[0].expectations), bench_of(RATES).run(again).passed) == (2, 1)


@pytest.mark.parametrize(
    ("member", "first", "second"),
    [
        ("Lines", "[]", '[{"Size": 1}]'),
        ("First", '{"Size": 1}', '{"Size": 2}'),
        ("Rates", '{"St. Kitts": 1}', '{"EU": 1}'),
    ],
)
def test_a_cell_of_json_replaces_what_it_expected_before(csv, member, first, second):
    def table(cell):
        return csv('Name,Base,expect {}\nA,1,"{}"\n'.format(member, cell.replace('"', '""')))

    blank = ruleset_of(RATES_IN_ROOT)
    ruleset = import_into(blank, table(first))[1]
    assert import_into(ruleset, table(first))[0].unchanged == 1
    assert import_into(ruleset, table(second))[0].scenarios == import_into(blank, table(second))[0].scenarios


def test_a_list_that_the_rules_fill_starts_empty_unless_a_column_gives_it(csv):
    rules = 'ruleset "R"\nrule "Big"\n    if Value > Limit\n    then Reasons.Add("big")\n'
    plan, _ = import_into(ruleset_of(rules), csv("Scenario,Value\nA,9\n"))
    assert plan.scenarios[0].given == '{"Value": 9, "Reasons": []}'
    assert "No column gives Limit, which the rules read." in plan.warnings
    plan, _ = import_into(ruleset_of(rules), csv('Scenario,Value,Reasons\nA,9,"[""old""]"\n'))
    assert plan.scenarios[0].given == '{"Value": 9, "Reasons": ["old"]}'
