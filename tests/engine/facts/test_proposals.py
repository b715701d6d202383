"""Fact types and test facts from a sample, a schema or classes."""

import json
from datetime import datetime
from decimal import Decimal

import pytest
from openpyxl import Workbook

import engine
from engine.facts.files import read_records
from engine.facts.json_codec import parse_facts
from engine.facts.json_schema import read_schema
from engine.facts.proposing import Corrections, corrected, propose
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect
from engine.formats.files import read_bytes
from engine.formats.ruleset.declarations import member_text
from engine.formats.saving import ruleset_text
from engine.language.checking.rulesets import check
from engine.model.documents import Document
from engine.model.syntax import TypeName
from engine.repository.schemas import with_declared_types

CSV = "Zip,Unit price,Due,Paid,Note,Rate (%),Buyer.Name\n"
CSV += "01234,1234.5,2024-01-31,yes,,5,Ann\n99999,2,2024-02-01,no,a,7,Bo\n"
MEMBERS = ["Zip: string", "UnitPrice: decimal", "Due: datetime", "Paid: bool", "Note: string?"]
MEMBERS += ['RatePercent: decimal from "Rate (%)"']
FIRST = {"Zip": "01234", "UnitPrice": Decimal("1234.5"), "Due": "2024-01-31T00:00:00", "Paid": True, "RatePercent": 5}


def made(path, text=None, mode=None, dialect=UNSTATED, **changes):
    """The ruleset as it reads back from its text, which must be free of problems."""
    if text is not None:
        path.write_bytes(text.encode())
    proposal = propose(path, dialect)
    ruleset, faults = corrected(proposal, Corrections("R", mode or proposal.ruleset.mode, **changes))
    ruleset = read_bytes(ruleset_text(Document((ruleset,))).encode(), "r.ruleset").rulesets[0]
    assert not check(ruleset).diagnostics
    return ruleset, [parse_facts(each.given) for each in ruleset.scenarios], faults


def lines(ruleset):
    return {fact.name: [member_text(each) for each in fact.members] for fact in ruleset.facts}


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "Orders, first quarter\nMade on,31.03.2024\n\n" + CSV.replace("Ann\n", "Ann\n,,,,,,\n"),
        CSV.replace(",", ";").replace("1234.5", "1.234,5").replace("2024-01-31", "31.01.2024"),
        CSV.replace(",", "\t").replace("yes", "YES").replace("1234.5", "$1,234.5"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_types_and_facts(tmp_path, text):
    ruleset, given, faults = made(tmp_path / "web orders 2024.csv", text)
    assert lines(ruleset) == {"WebOrder": [*MEMBERS, "Buyer: Buyer"], "Buyer": ["Name: string"]}
    assert (ruleset.this, given[0], len(given), faults) == ("WebOrder", FIRST | {"Buyer": {"Name": "Ann"}}, 2, [])


def test_commas_among_the_values_do_not_pass_for_the_separator(tmp_path):
    _, given, _ = made(tmp_path / "a.csv", "Name;Sum\nSmith, Ann, Dr;1,5\nLee, Bo, Mr;2,5\n")
    assert given[0] == {"Name": "Smith, Ann, Dr", "Sum": Decimal("1.5")}


def test_a_space_that_does_not_break_is_a_space(tmp_path):
    assert made(tmp_path / "a.csv", "City\nNew\xa0York\n")[1] == [{"City": "New York"}]


def test_a_workbook_gives_types_by_its_stored_values(tmp_path):
    book = Workbook()
    for row in (["Report"], [], ["Code", "Day", "Share", "Open"], ["007", datetime(2024, 1, 31), 0.1, True]):
        book.active.append(row)
    book.active.append(["8", datetime(2024, 2, 1), "#N/A", False])
    book.save(tmp_path / "claims.xlsx")
    ruleset, given, faults = made(tmp_path / "claims.xlsx")
    assert lines(ruleset) == {"Claim": ["Code: string", "Day: datetime", "Share: decimal", "Open: bool"]}
    assert len(given) == 1
    assert faults[0].startswith('Row 5: In the column "Share"')


def test_an_ambiguous_cell_is_named_and_never_guessed(tmp_path):
    with pytest.raises(AmbiguityError, match=r"a\.csv:2: .* either of two days"):
        made(tmp_path / "a.csv", "Day,Sum\n01/02/2024,n/a\n03/03/2024,1\n04/04/2024,?\n")
    ruleset, given, faults = made(tmp_path / "a.csv", dialect=Dialect(dates="dmy"))
    assert lines(ruleset) == {"A": ["Day: datetime", "Sum: decimal?"]}
    assert (given[0], ruleset.details) == ({"Day": "2024-02-01T00:00:00", "Sum": None}, (("dates of a.csv", "dmy"),))
    assert '"?" is not a number' in faults[0]


NAMES = {
    "Rate (%)": "RatePercent",
    "Rate %": "RatePercent2",
    "2024 sales": "Sales2024",
    "2025": "Value2025",
    "class": "Class",
    "Unit price": "UnitPrice2",
    "UnitPrice": "UnitPrice",
    "unitprice": "unitprice",
    "Größe (m²)": "GrößeM2",
    "#": "Number",
    "Owner's no.": "OwnersNo",
    "€": "Value",
}


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json"])
def test_proposed_names_suit_dot_net_and_the_sample_and_its_results_still_run(tmp_path, ending):
    sample, row = tmp_path / f"a.{ending}", {heading: number for number, heading in enumerate(NAMES)}
    if ending == "xlsx":
        book = Workbook()
        book.active.append([*row])
        book.active.append([*row.values()])
        book.save(sample)
    else:
        table = f"{','.join(row)}\n{','.join(map(str, row.values()))}\n"
        sample.write_text(table if ending == "csv" else json.dumps(row), encoding="utf-8")
    ruleset, given, _ = made(sample)
    expected = {NAMES[heading]: number for heading, number in row.items()}
    assert given == [expected]

    text = ruleset_text(Document((ruleset,))) + 'rule "r"\n if Sales2024 == 2\n then Class = RatePercent2 + 40\n'
    recipe = engine.Recipe(read_bytes(text.encode(), "r.ruleset"))
    engine.Batch(recipe, [sample]).write(tmp_path / "out.csv")
    for facts in (sample, tmp_path / "out.csv"):
        (outcome,) = engine.Batch(recipe, [facts]).outcomes(form="json")
        assert json.loads(outcome.value)["facts"].items() >= (expected | {"Class": 41}).items()
    assert recipe.rules.run(dict(row)).facts["Class"] == 41


def test_json_gives_nested_facts_lists_and_optional_members(tmp_path):
    rows = [
        {"order-id": "007", "if": 1, "Entries": [{"Qty": 1}, {"Qty": 2.5, "At": "2024-01-31"}], "Tags": ["a"], "X": 1},
        {"order-id": "8", "if": None, "Entries": [], "Tags": [], "X": "one", "ByYear": {"2024": 3}},
    ]
    ruleset, given, _ = made(tmp_path / "strings.jsonl", "\n".join(map(json.dumps, rows)))
    assert lines(ruleset) == {
        "StringFact": [
            'OrderId: string from "order-id"',
            'If: decimal? from "if"',
            "Entries: list of Entry",
            "Tags: list of string",
            "X: object",
            "ByYear: Dictionary<string, decimal>?",
        ],
        "Entry": ["Qty: decimal", "At: datetime?"],
    }
    assert given[1] == {"OrderId": "8", "If": None, "Entries": [], "Tags": [], "X": "one", "ByYear": {"2024": 3}}


def test_corrections_reach_the_test_facts_and_the_file_still_reads(tmp_path):
    changes = {
        "type_names": {"Buyer": "Customer"},
        "member_names": {("A", "RatePercent"): "Rate", ("A", "Buyer"): "Client"},
        "member_types": {("A", "RatePercent"): TypeName("string")},
    }
    ruleset, given, _ = made(tmp_path / "a.csv", CSV, **changes)
    assert lines(ruleset)["A"][-2:] == ['Rate: string from "Rate (%)"', 'Client: Customer from "Buyer"']
    assert (given[0]["Rate"], given[0]["Client"]) == ("5", {"Name": "Ann"})
    root = check(ruleset).root
    assert next(read_records(str(tmp_path / "a.csv"), root)).facts(root) == given[0]


def test_in_inference_mode_rows_and_lists_are_facts_in_working_memory(tmp_path):
    ruleset, given, _ = made(tmp_path / "loans.csv", "Amount\n1\n2\n", "inference")
    assert (ruleset.this, given) == ("", [{"Loan": [{"Amount": 1}, {"Amount": 2}]}])
    ruleset, given, _ = made(tmp_path / "a.json", '{"Loans": [{"Amount": 1}], "House": {"Price": 2}}', "inference")
    assert (list(lines(ruleset)), given) == (["Loan", "House"], [{"Loan": [{"Amount": 1}], "House": {"Price": 2}}])


@pytest.mark.parametrize("mode", ["inference", "chaining"])
def test_an_xml_sample_runs_in_either_kind_of_mode(tmp_path, mode):
    text = '<Order xmlns="urn:a" zip="007"><Line><Qty>1</Qty></Line><Line><Qty>2.5</Qty></Line></Order>'
    ruleset, given, _ = made(tmp_path / "po.xml", text, mode)
    values = {"Line": [{"Qty": 1}, {"Qty": Decimal("2.5")}], "zip": "007"}
    assert given == [{"Order": text} if mode == "inference" else values]
    rule = 'rule "r"\n if Line.Qty > 2\n' if mode == "inference" else 'rule "r"\n if Line[1].Qty > 2\n'
    rules = engine.load(read_bytes((ruleset_text(Document((ruleset,))) + rule).encode(), "r.ruleset"))
    assert rules.run(given[0], trace=True).evaluations == [("r", True)]


def test_a_json_schema_is_told_from_a_sample_and_written_out_whole(tmp_path):
    schema = {
        "title": "Web order",
        "properties": {
            "Level": {"title": "Tier", "type": "string", "enum": ["Basic", "Gold"], "default": "Basic"},
            "Count": {"type": ["integer", "null"], "format": "int32"},
            "Lines": {"type": "array", "items": {"properties": {"Price": {"type": "number"}}}},
        },
    }
    ruleset, given, _ = made(tmp_path / "a.json", json.dumps(schema))
    assert lines(ruleset)["WebOrder"] == ['Level: Tier = "Basic"', "Count: int?", "Lines: list of LinesItem"]
    assert (ruleset.enums[0].values, given) == ((("Basic", 0), ("Gold", 1)), [])


def test_python_classes_become_declarations(tmp_path):
    text = (
        "import enum\nfrom dataclasses import dataclass\nfrom decimal import Decimal\n"
        "class Tier(enum.Enum):\n  Basic = 1\n"
        "@dataclass\nclass Line:\n  Price: Decimal\n"
        "@dataclass\nclass Cart:\n  Lines: list[Line]\n  Level: Tier = Tier.Basic\n"
    )
    ruleset, _, _ = made(tmp_path / "cart_classes.py", text)
    assert (ruleset.this, lines(ruleset)["Cart"]) == ("Cart", ["Lines: list of Line", 'Level: Tier = "Basic"'])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "A,B\n", "no facts"),
        ("a.csv", "A,A\n1,2\n", "both give"),
        ("a.json", "{}", "no named values"),
        ("a.json", "[1]", "item 1"),
        ("a.jsonl", '{"A": 1}\n{"A": }', "a.jsonl:2"),
        ("a.xlsx", "text", "not an Excel workbook"),
        ("a.docx", "", "Types come from"),
    ],
)
def test_what_gives_no_types_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(engine.RuleError, match=cause):
        made(tmp_path / name, text)


def test_times_of_day_and_the_truths_of_another_excel_are_proposed_as_such(tmp_path):
    ruleset, facts, _ = made(tmp_path / "shift.csv", "Start;Paid\n2:30 PM;WAHR\n9:00 AM;FALSCH\n")
    assert (lines(ruleset)["Shift"], facts[0]) == (
        ["Start: timespan", "Paid: bool"],
        {"Start": "14:30:00", "Paid": True},
    )


@pytest.mark.parametrize(("required", "rebate"), [(["Price"], "Rebate: decimal?"), ([], "Rebate: decimal")])
def test_what_a_schema_does_not_require_may_be_missing(tmp_path, required, rebate):
    schema = {"title": "Order", "properties": {"Price": {"type": "number"}, "Rebate": {"type": "number"}}}
    ruleset, _, _ = made(tmp_path / "s.json", json.dumps({**schema, "required": required}))
    assert lines(ruleset)["Order"] == ["Price: decimal", rebate]


def test_a_test_for_null_still_works_when_a_schemas_types_are_written_into_the_rules(tmp_path):
    (tmp_path / "s.json").write_text('{"properties": {"Rebate": {"type": "number"}, "None": {"type": "boolean"}}}')
    text = b'ruleset "R"\nrule "r"\n    if Rebate == null\n    then None = true\n'
    ruleset = with_declared_types(read_bytes(text, "r.ruleset").rulesets[0], read_schema(tmp_path / "s.json"))
    assert engine.load(Document((ruleset,))).run({}).facts["None"] is True


def test_rows_are_named_by_their_key_column_if_there_is_one(tmp_path):
    def names(text):
        (tmp_path / "quotes.csv").write_text(text)
        ruleset, _ = corrected(propose(tmp_path / "quotes.csv"), Corrections("Quotes", "chaining"))
        return [each.name for each in ruleset.scenarios]

    rows = "".join(f"5,Q{each}\n" for each in (1, 2, 3, 4, 5, 6, 1))
    assert names(f"Claims,Quote Ref\n{rows}5,\n") == ["Q1", "Q2", "Q3", "Q4", "Q5", "Q6", "Row 8", "Row 9"]
    assert names("Level,Number of claims\nGold,1\nBasic,2\n") == ["Row 2", "Row 3"]
