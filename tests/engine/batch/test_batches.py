import csv
import json
import os
import pickle
import sys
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
