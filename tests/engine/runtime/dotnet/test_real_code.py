"""Rules on a compiled assembly. The runs in depot.jsonl were recorded from Microsoft's engine, on Mono 6.8."""

import shutil
import threading
from copy import deepcopy
from decimal import Decimal
from pathlib import Path

import pytest

import engine
from engine.debugging.recording.recorders import record
from engine.facts.json_codec import parse_json
from engine.model.errors import FactError, FileError, RunError
from tests.dotnet import compiled

pytest.importorskip("pythonnet")

DATA = Path(__file__).parents[3] / "data" / "dotnet"
RUNS = [parse_json(line) for line in (DATA / "depot.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def depot():
    return compiled((DATA / "Depot.cs").read_text())


@pytest.fixture(scope="module")
def rules(depot):
    return engine.load(DATA / "depot.ruleset", host=f"{depot}:Depot.Order")


@pytest.fixture
def doing(tmp_path, depot):
    def load(*actions, host=f"{depot}:Depot.Order"):
        lines = (f'rule "R{n}"\n    if Pieces == {n}\n    then {each}\n' for n, each in enumerate(actions))
        (tmp_path / "a.ruleset").write_text('ruleset "A"\n    mode sequential\n' + "".join(lines))
        return engine.load(tmp_path / "a.ruleset", host=host)

    return load


@pytest.mark.parametrize("run", RUNS)
def test_facts_and_order_are_those_of_microsofts_engine(rules, run):
    facts, evaluations, error = deepcopy(run["given"]), [], None
    try:
        rules.run(facts, tracking=lambda *each: evaluations.append([*each]))
    except RunError as raised:
        error = raised.kind
    assert (evaluations, error) == (run["evaluations"], run.get("error"))
    assert {name: repr(facts[name]) for name in ("Total", "Shipping")} == {
        name: repr(Decimal(run["facts"][name])) for name in ("Total", "Shipping")
    }
    assert {name: facts[name] for name in run["facts"]} == run["facts"]


@pytest.mark.parametrize("run", RUNS)
def test_stepping_changes_no_result_though_a_property_counts_its_reads(rules, run):
    timeline = record(rules.checked, run["given"])
    assert [[step.name, step.result] for step in timeline.steps] == run["evaluations"]
    assert timeline.facts_at(len(timeline.steps))["Ticket"] == run["facts"]["Ticket"]


def test_a_step_shows_what_a_method_changed(rules):
    timeline = record(rules.checked, {"Customer": {}, "Lines": [{"Price": Decimal("19.99"), "Count": 2}]})
    step = next(each for each in timeline.steps if each.name == "Add up")
    assert {each.path: each.new for each in step.log} == {
        ("subtotal",): Decimal("39.98"),
        ("Subtotal",): Decimal("39.98"),
    }
    assert timeline.facts_at(0)["subtotal"] == 0


def test_facts_may_give_private_fields_and_else_the_class_sets_them(rules):
    assert rules.run({"Customer": {}}).facts["Shipping"] == Decimal("10.45")
    assert rules.run({"Customer": {}, "baseCharge": 3}).facts["Shipping"] == 3


def test_a_misspelt_fact_is_refused(rules):
    with pytest.raises(FactError, match=r"Customer\.Nmae.*Did you mean Name"):
        rules.run({"Customer": {"Nmae": "Ann"}})


def test_an_exception_is_named_with_its_rule(rules):
    with pytest.raises(RunError, match=r'rule "Share".*threw DivideByZeroException in Order\.Share'):
        rules.run({})


def test_what_the_code_prints_is_output_and_leaves_the_channel_whole(doing, capsys):
    assert doing('Say("héllo")\n         Ticket = 4').run({}).facts["Ticket"] == 4
    assert capsys.readouterr().out == "héllo\n"


@pytest.mark.slow
def test_a_crash_an_exit_and_a_hang_end_only_that_run(doing, monkeypatch):
    rules = doing("Ticket = 7", "Leave()", "Recurse(0)", "Hang()")
    cancel = threading.Event()
    for pieces, kinds in ((1, {"HostCrashed"}), (2, {"HostCrashed", "StackOverflow"}), (3, {"Cancelled"})):
        with pytest.raises(RunError) as raised:
            rules.run({"Pieces": pieces}, cancel=cancel, tracking=lambda *each: each == ("R3", True) and cancel.set())
        assert raised.value.kind in kinds
        assert pieces == 3 or raised.value.rule == f"R{pieces}"
        assert rules.run({}).facts["Ticket"] == 7
    monkeypatch.setattr("engine.runtime.dotnet.process.CALL_SECONDS", 0.5)
    with pytest.raises(RunError, match=r'rule "R3".*stopped after 0.5 seconds in Depot.Order.Hang'):
        rules.run({"Pieces": 3})


def test_the_file_can_be_replaced_while_its_code_runs(doing, depot, tmp_path):
    copy = Path(shutil.copy(depot, tmp_path))
    rules = doing("Ticket = NextTicket", host=f"{copy}:Order")
    assert rules.run({}).facts["Ticket"] == 1
    copy.write_bytes(b"half built")
    assert rules.run({}).facts["Ticket"] == 1


def test_a_missing_runtime_or_extra_says_what_to_install(doing, monkeypatch):
    monkeypatch.setenv("PYTHONNET_RUNTIME", "none")
    with pytest.raises(RunError, match=r"No \.NET runtime could be started\. Install"):
        doing("Waive()").run({})
    monkeypatch.setattr("engine.runtime.dotnet.binding.find_spec", lambda name: None)
    with pytest.raises(FileError, match=r"rule-composer\[dotnet\]"):
        doing("Waive()")
