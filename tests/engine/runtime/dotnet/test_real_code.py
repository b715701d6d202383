"""Rules on a compiled assembly. The runs in depot.jsonl were recorded from Microsoft's engine, on Mono 6.8."""

import pickle
import shutil
import threading
from copy import deepcopy
from decimal import Decimal
from functools import partial
from pathlib import Path

import pytest

import engine
from engine.batch.recipes import Recipe
from engine.debugging.explaining.why import outline, why_value
from engine.debugging.explaining.why_not import why_rule
from engine.debugging.recording.recorders import record
from engine.facts.json_codec import parse_json
from engine.model.errors import FactError, FileError, RunError
from engine.scenarios.running import ScenarioRunner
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
    # Only for the call that hangs, as on a busy machine any other may take as long.
    shorten = partial(monkeypatch.setattr, "engine.runtime.dotnet.process.CALL_SECONDS", 0.5)
    with pytest.raises(RunError, match=r'rule "R3".*stopped after 0.5 seconds in Depot.Order.Hang'):
        rules.run({"Pieces": 3}, tracking=lambda *each: each == ("R3", True) and shorten())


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


def test_why_reads_the_record_and_calls_nothing_again(rules, monkeypatch):
    timeline = record(rules.checked, RUNS[1]["given"])
    monkeypatch.setattr("engine.runtime.dotnet.process.DotnetProcess.ask", None)
    said = "\n".join(outline([why_value(timeline, ("Total",), len(timeline.steps))], 3))
    assert "Subtotal" in said and "“Add up”" in said, said
    assert "Customer.Tier" in "\n".join(outline(why_rule(timeline, 4), 3))


def test_scenarios_are_judged_on_the_real_objects(depot, tmp_path):
    scenario = 'scenario "S"\n    given {"Customer": {}, "Lines": [{"Price": 4, "Count": 1}]}\n'
    expected = '    expect subtotal == 4 and Lines[0].Count == 1 and Customer.Name == "nobody"\n    expect Total == 4\n'
    (tmp_path / "a.ruleset").write_text((DATA / "depot.ruleset").read_text() + scenario + expected)
    checked = engine.load(tmp_path / "a.ruleset", host=f"{depot}:Order").checked
    verdict = ScenarioRunner(checked).verdict(checked.ruleset.scenarios[0])
    assert [each.status for each in verdict.results] == ["passed", "failed"]
    assert "14.45" in verdict.complaints[0]


def test_another_process_of_a_batch_makes_the_same_rules(depot):
    recipe = Recipe(DATA / "depot.ruleset", f"{depot}:Order", host=str(depot))
    assert pickle.loads(pickle.dumps(recipe)).rules.run({"Customer": {}}).facts["Shipping"] == Decimal("10.45")
    assert depot in recipe.files


def test_inference_matches_real_objects(depot, tmp_path):
    rule = 'rule "R"\n    if Line.Worth() > 10 and Line.Count > 1\n    then Line.Price = Tariff.Sum(Line.Price, 1)\n'
    (tmp_path / "a.ruleset").write_text(f'ruleset "A"\n    mode inference\n{rule}')
    rules = engine.load(tmp_path / "a.ruleset", host=depot)
    facts = {"Line": [{"Price": 6, "Count": 2}, {"Price": 3, "Count": 2}]}
    assert [each["Price"] for each in rules.plain(rules.run(deepcopy(facts)).facts)["Line"]] == [7, 3]
    assert [each.new for step in record(rules.checked, facts).steps for each in step.log][-1] == 7


ODD = """
using System; using System.Collections.Generic;
public struct Money {
    public decimal Amount;
    public Money(decimal amount) { Amount = amount; }
    public Money Negated { get { return new Money(-Amount); } }
    public static Money operator +(Money a, Money b) { return new Money(a.Amount + b.Amount); }
}
public class Part { public Odd Owner; public int Size; public virtual string Say() { return "part"; } }
public class Bolt : Part { public override string Say() { return "bolt"; } }
public class Box<T> { public T Held; public T Take() { return Held; } }
public class Odd {
    public int Pieces; public string Text; public char Letter; public float Small; public ulong Large;
    public object Any;
    public Money Cash; public int[] Sizes = { 1, 2 }; public IList<Part> Parts = new List<Part>();
    List<Money> coins = new List<Money>(); public List<Money> Coins { get { return coins; } }
    public Box<int> Boxed = new Box<int> { Held = 4 }; public const int Most = 12; public Guid Id;
    public Odd() { Parts.Add(new Bolt { Owner = this }); }
    public string this[int at] { get { return "at" + at; } }
    public int Broken { get { throw new InvalidOperationException("Not yet."); } }
    public void Double(ref int number) { number *= 2; }
    public int Far() { return Elsewhere.Rate(); }
}
"""


@pytest.fixture(scope="module")
def odd():
    elsewhere = compiled("public class Elsewhere { public static int Rate() { return 19; } }", "Rates")
    return compiled(ODD, "Odd", (elsewhere,)), elsewhere


@pytest.mark.slow
def test_values_of_every_kind_pass_both_ways(doing, odd):
    actions = (
        "Text = Parts[0].Say() + this[3] + Parts[0].Owner.Letter + Boxed.Take() + Odd.Most",
        "Cash = Cash + new Money(0.50)",
        "Sizes[1] = 9",
        "Pieces = 4",
        "Double(ref Pieces)",
        "Any = new Bolt()",
        "Parts.Insert(0, (Part)Any)",
        "Small = Small * 2",
    )
    rules = doing("\n         ".join(actions), host=f"{odd[0]}:Odd")
    given = {"Letter": "é", "Small": Decimal("0.1"), "Large": 2**64 - 1, "Cash": {"Amount": 2}}
    given["Coins"] = [{"Amount": each} for each in (1, 2, 5)]
    for facts in (rules.run(deepcopy(given)).facts, record(rules.checked, given).facts_at(1)):
        assert (facts["Text"], facts["Pieces"], facts["Sizes"]) == ("boltat3é412", 8, [1, 9])
        assert (facts["Cash"]["Amount"], facts["Small"], facts["Large"]) == (Decimal("2.50"), 0.2, 2**64 - 1)
        assert facts["Parts"] == [{"Owner": None, "Size": 0}, {"Size": 0}]
        assert [each["Amount"] for each in facts["Coins"]] == [1, 2, 5]
        assert "Broken" not in facts


@pytest.mark.slow
def test_a_missing_dependency_is_named_and_then_found_beside_the_host(doing, odd, tmp_path):
    rules = doing("Pieces = Far()", "Pieces = Broken", host=f"{shutil.copy(odd[0], tmp_path)}:Odd")
    with pytest.raises(RunError, match=r'rule "R0".*needs the assembly Rates.*Put Rates\.dll in'):
        rules.run({})
    with pytest.raises(RunError, match=r'rule "R1".*InvalidOperationException in Odd\.get_Broken: Not yet\.'):
        rules.run({"Pieces": 1})
    shutil.copy(odd[1], tmp_path)
    assert doing("Pieces = Far()", host=f"{tmp_path / 'Odd.dll'}:Odd").run({}).facts["Pieces"] == 19


def test_a_file_that_is_no_assembly_and_a_misspelt_class_are_named(doing, depot, tmp_path):
    (tmp_path / "Text.dll").write_text("hello")
    with pytest.raises(FileError, match=r"Text\.dll: This is not a \.NET assembly"):
        doing("Waive()", host=tmp_path / "Text.dll")
    with pytest.raises(FileError, match=r"no class named Depot\.Ordr\. Did you mean"):
        doing("Waive()", host=f"{depot}:Depot.Ordr")


def test_an_assembly_that_is_named_alone_runs_the_declared_class_with_its_private_members(tmp_path, depot):
    (path := tmp_path / "a.ruleset").write_text(
        'ruleset "A"\n    mode sequential\n    this Order\nfact Order external\n    clr "Depot.Order"\n'
        'rule "R"\n    if true\n    then Shipping = baseCharge\n'
    )
    assert engine.load(path, host=depot).run({}).facts["Shipping"] == Decimal("10.45")
