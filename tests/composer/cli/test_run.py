import json
from pathlib import Path

import pytest

from engine.batch.workers import CHUNK

RESULT = '{"facts": {"Quantity": 2, "Price": 10.50, "Total": 5.25}, "halted": false}\n'
ROWS = "Quantity,Price\n2,1\n0,1\nmany,1\n4,1\n"


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_json_is_one_exact_line(command):
    ending = command("run", "orders.ruleset", "order.json", "--json")
    assert (ending.status, ending.out, ending.err) == (0, RESULT, "")


def test_trace_lists_the_evaluations(command):
    (line,) = command("run", "orders.ruleset", "-", "--json", "--trace", stdin='{"Quantity": -1, "Price": 1}').lines
    assert (line["halted"], line["evaluations"]) == (True, [["Total", False]])


def test_the_account_tells_what_changed(command):
    write("more.jsonl", '{"Quantity": 1, "Price": 3, "Total": 1}\n{"Quantity": -1, "Price": 1, "Total": 1}\n')
    assert command("run", "orders.ruleset", "more.jsonl", "--trace").out.splitlines() == [
        "more.jsonl:1",
        "  1. Total: true",
        "  Total: 1 → 3",
        "more.jsonl:2",
        "  1. Total: false",
        "  Stopped by Halt.",
        "  Nothing changed.",
    ]


def test_rows_after_a_failure_still_run(command):
    ending = command("run", "orders.ruleset", write("rows.csv", ROWS), "--json")
    first, failed, refused, last = ending.lines
    assert (ending.status, first["facts"]["Total"], last["facts"]["Total"]) == (1, "0.5", "0.25")
    assert (failed["error"]["kind"], failed["error"]["rule"]) == ("DivideByZero", "Total")
    assert (refused["error"]["kind"], refused["error"]["rule"]) == ("InvalidFact", None)
    assert refused["error"]["message"].startswith("rows.csv:4: ")
    assert ending.err.splitlines() == [failed["error"]["message"], refused["error"]["message"], "2 of 4 runs failed."]


@pytest.mark.parametrize(
    ("name", "text", "status", "cause"),
    [
        ("f.json", '{"Quantity": 0, "Price": 1}', 1, "zero"),
        ("f.csv", "Quantity,Price\n1,\n", 1, "Price"),
        ("f.json", '{"Quantity": "two", "Price": 1}', 2, "Quantity"),
        ("f.json", '{"Quantity": 1, "Price": 1, "Totl": 1}', 2, "Totl"),
        ("f.json", '{"Quantity": ', 2, "f.json:1:14"),
        ("f.csv", "Quantity,Price\nmany,1\n", 2, "f.csv:2"),
        ("f.csv", "Ann,Bob\n1,2\n", 2, "No row names a member"),
        ("f.jsonl", "nonsense\nnonsense\n", 1, "f.jsonl:2:1"),
    ],
)
def test_the_status_tells_a_failed_run_from_refused_input(command, name, text, status, cause):
    ending = command("run", "orders.ruleset", write(name, text), "order.json", "--json")
    assert ending.status == status
    assert cause in ending.err
    assert "error" in ending.lines[0]
    assert ending.out.endswith(RESULT)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["orders.ruleset"], "FACTS"),
        (["absent.ruleset", "order.json"], "absent.ruleset"),
        (["orders.ruleset", "order.json", "absent.json"], "absent.json: There is no such file"),
        (["orders.ruleset", "order.json", "--jobs", "0"], "--jobs"),
        (["orders.ruleset", "order.json", "--name", "Absent"], "Absent"),
        (["orders.ruleset", "order.json", "--schema", "absent.json"], "absent.json"),
        (["orders.ruleset", "order.json", "--host", "absent_host"], "absent_host"),
        (["orders.ruleset", "order.json", "--output", "absent/out.jsonl"], "out.jsonl"),
        (["orders.ruleset", "order.json", "--output", "out.xls"], "JSON lines"),
        (["orders.ruleset", "order.json", "--output", "."], "cannot be written"),
    ],
)
def test_a_bad_call_is_refused_before_anything_runs(command, arguments, cause):
    ending = command("run", *arguments)
    assert (ending.status, ending.out) == (2, "")
    assert cause in ending.err


def test_rules_with_an_error_are_refused_with_their_brackets_intact(command, folder):
    write("bad.ruleset", (folder / "orders.ruleset").read_text().replace("Price /", "Price[bold] /"))
    ending = command("run", "bad.ruleset", "order.json", "--json")
    assert (ending.status, ending.out) == (2, "")
    assert ending.err.startswith("bad.ruleset:")
    assert 'rule "Total"' in ending.err


def test_a_named_condition_gives_its_verdict(command):
    arguments = ("run", "orders.ruleset", "order.json", "--name", "Is large")
    assert command(*arguments).out == "order.json\n  Is large: false\n"
    (line,) = command(*arguments, "--json").lines
    assert (line["condition"], line["result"], line["facts"]["Price"]) == ("Is large", False, "10.50")


def test_a_file_of_conditions_gives_every_verdict(command):
    write("only.ruleset", 'ruleset "R"\ncondition "Few" = Quantity < 3\ncondition "Free" = Price == 0\n')
    (line,) = command("run", "only.ruleset", "order.json", "--json").lines
    assert line["conditions"] == {"Few": True, "Free": False}


def test_printed_text_stays_out_of_the_json(command):
    write(
        "noisy_host.py", 'print("imported")\nclass Noise:\n    @staticmethod\n    def Make() -> None: print("host")\n'
    )
    actions = 'Console.WriteLine("rule")\n        Noise.Make()'
    write("noisy.ruleset", f'ruleset "R"\nrule "Say"\n    if true\n    then {actions}\n')
    arguments = ("run", "noisy.ruleset", "order.json", "--host", "noisy_host.py")
    ending = command(*arguments, "--json")
    assert (len(ending.lines), ending.err.split()) == (1, ["imported", "rule", "host"])
    assert command(*arguments).out.split()[:3] == ["rule", "host", "order.json"]


def test_output_goes_to_a_file(command):
    ending = command("run", "orders.ruleset", "order.json", "--output", "out.jsonl")
    assert (ending.status, ending.out, Path("out.jsonl").read_text()) == (0, "", RESULT)


@pytest.mark.parametrize("name", ["orders.ruleset", "order.json", "schema.json", "empty_host.py", "link.jsonl"])
def test_output_never_overwrites_an_input(command, name):
    Path("link.jsonl").symlink_to("order.json")
    inputs = ("--schema", write("schema.json", "{}"), "--host", write("empty_host.py", ""))
    before = Path(name).read_bytes()
    ending = command("run", "orders.ruleset", "order.json", *inputs, "--output", f"./{name}")
    assert (ending.status, Path(name).read_bytes()) == (2, before)
    assert "one of the inputs" in ending.err


def test_earlier_output_is_kept_when_nothing_ran(command, folder):
    write("out.jsonl", RESULT)
    assert command("run", "orders.ruleset", write("cut.json", "{"), "--output", "out.jsonl").status == 2
    assert Path("out.jsonl").read_text() == RESULT
    assert len(list(folder.iterdir())) == 4


def test_several_processes_give_what_one_gives(command):
    quantities = [*range(-1, CHUNK * 2), "many"]
    write("rows.csv", "Quantity;Price\n" + "".join(f"{each};1,5\n" for each in quantities))
    write("rows.jsonl", "".join(json.dumps({"Quantity": each, "Price": 1}) + "\n" for each in quantities))
    arguments = ("run", "orders.ruleset", "rows.csv", write("cut.json", "{"), "rows.jsonl", "--json", "--trace")
    alone = command(*arguments)
    assert len(alone.lines) == len(quantities) * 2 + 1
    assert command(*arguments, "--jobs", "2") == alone
