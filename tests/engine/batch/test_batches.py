import csv
import json
import os
import pickle
import random
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

import engine
from engine.batch.workers import CHUNK
from tests.engine.batch.samples import documents

TEXTS = ["007", "=1+1", "+44 20", "@home", "#N/A", "a;=b", "Zoë", "-5"]


@pytest.fixture
def rows():
    lines = [{"Quantity": 2, "Price": 1, "Note": each} for each in TEXTS]
    lines += [{"Quantity": 0, "Price": 1}, {"Quantity": 3, "Price": 1, "Who": {"Id": 12345678901234567, "Tags": ["a"]}}]
    Path("rows.jsonl").write_text("".join(json.dumps(each) + "\n" for each in lines))
    return "rows.jsonl"


def test_a_workbook_keeps_text_as_text_and_every_digit(command, rows):
    assert command("run", "orders.ruleset", rows, "--output", "out.xlsx").status == 1
    headings, *found = openpyxl.load_workbook("out.xlsx").active.iter_rows()
    table = [dict(zip((each.value for each in headings), row, strict=True)) for row in found]
    assert [(row["Note"].value, row["Note"].data_type) for row in table[: len(TEXTS)]] == [(e, "s") for e in TEXTS]
    assert (table[0]["Total"].value, table[0]["Total"].number_format) == (0.5, "0.0")
    failed, last = table[-2:]
    assert (failed["(input)"].value, "zero" in failed["(error)"].value) == ("rows.jsonl:9", True)
    assert [last[each].value for each in ("Total", "Who.Id", "Who.Tags")] == [
        "0." + "3" * 28,
        "12345678901234567",
        "a",
    ]


def test_a_csv_file_holds_no_formula_and_can_be_run_again(command, rows):
    command("run", "orders.ruleset", rows, "--output", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        table = [*csv.DictReader(file)]
    assert [row["Note"] for row in table[: len(TEXTS)]] == ["007", "'=1+1", "'+44 20", "'@home", *TEXTS[4:]]
    assert table[-1]["Total"] == "0." + "3" * 28
    assert command("run", "orders.ruleset", "out.csv", "--json").lines[0]["facts"]["Note"] == "007"


def test_what_xml_cannot_hold_is_escaped_in_a_workbook(command):
    command(
        "run", "orders.ruleset", "-", "--output", "o.xlsx", stdin='{"Quantity": 1, "Price": 1, "N": "a\\u0001_x0041_"}'
    )
    assert "a_x0001__x005F_x0041_" in [each.value for each in openpyxl.load_workbook("o.xlsx").active[2]]


@pytest.mark.parametrize(
    ("facts", "cause"), [("rows.jsonl", "holds 5 results"), ("-", "holds 5"), ("long.json", "32,767")]
)
def test_what_a_sheet_cannot_hold_is_refused_and_the_earlier_file_stays(
    command, monkeypatch, rows, folder, facts, cause
):
    monkeypatch.setattr("engine.batch.result_tables.MOST_SHEET_ROWS", 5)
    Path("long.json").write_text(json.dumps({"Quantity": 1, "Price": 1, "Note": "x" * 40_000}))
    Path("out.xlsx").write_text("earlier")
    before = set(folder.iterdir())
    ending = command("run", "orders.ruleset", facts, "--output", "out.xlsx", "--force", stdin=Path(rows).read_text())
    assert (ending.status, cause in ending.err) == (2, True)
    assert (Path("out.xlsx").read_text(), set(folder.iterdir())) == ("earlier", before)


@pytest.mark.parametrize("argument", ["inbox", "Orders=inbox"])
def test_each_document_of_a_folder_is_one_run(command, argument):
    documents(9, "<", 1)
    ending = command("run", "policy.ruleset", argument, "--json")
    large, broken, small = ending.lines
    assert (ending.status, "1.xml" in broken["error"]["message"]) == (1, True)
    assert ["Large" in each["facts"]["Orders"][0] for each in (large, small)] == [True, False]


def test_a_folder_without_documents_is_refused(command):
    Path("inbox").mkdir()
    assert command("run", "orders.ruleset", "inbox").status == 2


@pytest.mark.parametrize("phase", ["Running", "Writing"])
def test_cancelling_leaves_nothing(folder, rows, phase):
    def cancel(doing, done, total):
        assert total == len(TEXTS) + 2
        if doing == phase:
            raise KeyboardInterrupt

    before = set(folder.iterdir())
    with pytest.raises(KeyboardInterrupt):
        engine.Batch(engine.Recipe("orders.ruleset"), [rows]).write("out.xlsx", progress=cancel)
    assert set(folder.iterdir()) == before


def test_a_copy_of_a_batch_needs_none_of_its_files():
    Path("rules.ruleset").write_text(
        'ruleset "R"\nrule "Half"\n    if true\n    then Half = (int)(Count / 2) + Extra\n'
    )
    members = {"Count": {"type": "integer", "format": "int32"}, "Half": {"type": "number"}}
    members["Extra"] = {"type": "number", "default": 0.5}
    Path("schema.json").write_text(json.dumps({"type": "object", "properties": members}))
    Path("facts.json").write_text('{"Count": 7}')
    batch = engine.Batch(engine.Recipe("rules.ruleset", schema="schema.json"), ["facts.json"])
    sent, (entry,) = pickle.dumps(batch.runner), batch.feed.entries()
    for each in ("rules.ruleset", "schema.json", "facts.json"):
        Path(each).unlink()
    assert pickle.loads(sent)(entry).value["facts"]["Half"] == Decimal("3.5")


def test_a_host_serves_each_process_and_what_it_prints_stays_out_of_the_results(process):
    Path("twice.py").write_text(
        'print("hello")\nclass Sums:\n    @staticmethod\n    def Twice(n: int) -> int: return 2 * n\n'
    )
    Path("r.ruleset").write_text(
        'ruleset "R"\nfact this\n    N: int\nrule "R"\n    if true\n    then N = Sums.Twice(N)\n'
    )
    Path("n.csv").write_text("N\n" + "".join(f"{each}\n" for each in range(CHUNK + 1)))
    with process("run", "r.ruleset", "n.csv", "--host", "twice", "--jobs", "2", "--json", env=_finding_us()) as started:
        lines = started.communicate()[0].splitlines()
    assert [json.loads(each)["facts"]["N"] for each in lines] == [*range(0, 2 * CHUNK + 1, 2)]


def _finding_us():
    return os.environ | {"PYTHONPATH": str(Path(engine.__file__).parents[1])}


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_a_progress_bar(command, monkeypatch, rows, is_terminal):
    monkeypatch.setattr("composer.cli.console._QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    said = command("run", "orders.ruleset", rows, "--output", "out.jsonl").err
    assert ("Running" in said, "rows.jsonl:9" in said) == (is_terminal, True)


POLICIES = """\
format 2

ruleset "Policies"
    this Policy
    timezone "Europe/Paris"

enum Cover: Basic, Full

fact Holder
    Age: int
    Rate: decimal = 1.50

fact Policy
    Premium: decimal = 0
    Holder: Holder
    Cover: Cover = "Basic"
    Start: datetime
    Note: string?
    Old: bool = false
    Reasons: list of string = []

rule "Premium"
    if true
    then Premium = Holder.Rate * 100 / Holder.Age

rule "Old"
    if Holder.Age > 60
    then Old = true
         Reasons.Add("Age")
         Reasons.Add("Health & safety")
"""


def _policies(*rows):
    Path("p.ruleset").write_text(POLICIES)
    Path("p.csv").write_text("\n".join(["Key,note,start,Holder Age,COVER", *rows, ""]))


def test_results_have_the_columns_of_the_input_and_then_the_outputs(command):
    _policies("A,,2024-01-31,0,full", "B,hi,2024-02-01 10:30,75,", "C,,soon,30,Basic")
    for _ in range(2):  # the second run knows the file for its own
        assert command("run", "p.ruleset", "p.csv", "--output", "out.csv").status == 1
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        headings, failed, fine, refused = csv.reader(file)
    assert headings == [
        *("Key", "note", "start", "Holder Age", "COVER"),
        *("Holder.Rate", "Premium", "Old", "Reasons", "(halted)", "(input)", "(error)"),
    ]
    assert fine[:5] == ["B", "hi", "2024-02-01T10:30:00", "75", "Basic"]
    assert fine[5:] == ["1.50", "2.00", "true", "Age; Health & safety", "false", "p.csv:3", ""]
    assert (failed[:6], refused[:4]) == (["A", "", "2024-01-31", "0", "Full", ""], ["C", "", "soon", "30"])


def test_a_workbook_has_real_dates_and_truths(command):
    _policies("A,,2024-01-31,30,", "B, <a> ,2024-02-01 10:30,75,", "C,,1850-01-01,30,")
    for _ in range(2):
        assert command("run", "p.ruleset", "p.csv", "--output", "out.xlsx").status == 0
    headings, *found = openpyxl.load_workbook("out.xlsx").active.iter_rows()
    table = {each.value: [row[at] for row in found] for at, each in enumerate(headings)}
    assert [(each.value, each.number_format) for each in table["start"]] == [
        (datetime(2024, 1, 31), "yyyy-mm-dd"),
        (datetime(2024, 2, 1, 10, 30), "yyyy-mm-dd hh:mm:ss"),
        ("1850-01-01T00:00:00", "General"),
    ]
    assert [(each.value, each.data_type) for each in table["Old"][:2]] == [(False, "b"), (True, "b")]
    assert [table[each][1].value for each in ("note", "Reasons")] == ["<a>", "Age; Health & safety"]


def _mixed_policies():
    pick = random.Random(1)
    notes, covers = ["", "x", '"a ""b"""', "é"], ["", "Full", "basic", "1", "Gold"]
    starts = ["2024-01-31", "2024-07-01T10:00:00Z", "31 Jan 2024", "2024-01-31 00:00:00.1234567", "", "x"]
    ages = ["30", "61", "7", "0", "", "1.5", "99999999999"]
    _policies(*(f"K{n}," + ",".join(map(pick.choice, (notes, starts, ages, covers))) for n in range(3 * CHUNK)))


def test_a_file_of_results_is_what_the_rules_give_row_by_row(monkeypatch):
    _mixed_policies()
    engine.Batch(engine.Recipe("p.ruleset"), ["p.csv"]).write("out.jsonl")
    monkeypatch.setattr("engine.batch.conforming._MOST_SHAPES", 0)
    expected = [each.value for each in engine.Batch(engine.Recipe("p.ruleset"), ["p.csv"]).outcomes(form="json")]
    assert Path("out.jsonl").read_text("utf-8").splitlines(keepends=True) == expected
    assert sum('"facts"' in each for each in expected) > 100


def test_a_table_of_results_does_not_depend_on_how_its_rows_are_grouped(monkeypatch):
    _mixed_policies()
    engine.Batch(engine.Recipe("p.ruleset"), ["p.csv"]).write("many.csv")
    monkeypatch.setattr("engine.batch.workers._CHUNK_SECONDS", 0)
    engine.Batch(engine.Recipe("p.ruleset"), ["p.csv"]).write("single.csv")
    assert Path("many.csv").read_bytes() == Path("single.csv").read_bytes()


@pytest.mark.parametrize("at", [127, 128, 129, 130, 200, 399])
@pytest.mark.parametrize(
    ("odd", "said"),
    [("Total,{0},{0}", "totals"), ("Id,Quantity,Price", "repeats the header"), ("X,1,€1", "is not in $")],
)
def test_an_odd_row_is_found_far_down_a_table(command, at, odd, said):
    rows = ["A,1,$1"] * 400
    rows[at] = odd.format(at)
    Path("long.csv").write_text("\n".join(["Id,Quantity,Price", *rows]), "utf-8")
    err = command("run", "orders.ruleset", "long.csv", "--output", "out.jsonl").err
    assert (said in err, f"long.csv:{at + 2}:" in err) == (True, True)


def test_facts_that_cannot_be_written_cost_only_their_own_row(command):
    Path("c.ruleset").write_text(
        'ruleset "C"\n    this Node\nfact Node\n    N: int\n    Next: Node?\n'
        'rule "R"\n    if N == 2\n    then Next = this\n'
    )
    Path("n.csv").write_text("N\n0\n1\n2\n3\n")
    for output in ("out.csv", "out.jsonl"):
        ending = command("run", "c.ruleset", "n.csv", "--output", output)
        assert ("n.csv:4: The facts refer" in ending.err, "1 of 4 runs" in ending.err) == (True, True)
