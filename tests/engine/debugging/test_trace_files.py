import json
from dataclasses import dataclass, field
from decimal import Decimal

import pytest
from lxml import etree

import engine
from engine.debugging.explaining.inspection import actions_in, condition_in
from engine.debugging.traces import read_trace, write_trace
from tests.engine.debugging.looking import INFERENCE, run, state, why
from tests.engine.debugging.samples import CUSTOMERS, JOIN, XML, Account
from tests.support import checked, infer, load, rule

TYPES = "fact this\n    Price: decimal\n    Ratio: double\n    Due: datetime\n"
PRICING = TYPES + rule(
    "Price > 1 and Ratio < 1", "Price = Price * 1.10", "Ratio = Ratio / 0", "Due = Due.AddDays(1)", name="Up"
)
PRICING += rule("Price > 100", name="Big")
FACTS = '{"Price": 12.50, "Ratio": 0.1, "Due": "2024-01-31"}'


@pytest.fixture
def saved(tmp_path):
    write_trace(run(PRICING, FACTS), tmp_path / "run.trace")
    return tmp_path / "run.trace"


@pytest.mark.parametrize(
    ("header", "body", "facts"),
    [
        *((f"mode {mode}", PRICING, FACTS) for mode in ("chaining", "explicit", "sequential")),
        (INFERENCE, JOIN, '{"Customer": {"Id": "a"}, "Order": [{"Customer": "a", "Amount": 500.00}]}'),
        (INFERENCE, XML + rule("Customer.Spent > 100", 'Customer.Level = "é"'), f'{{"Shop.Customers": "{CUSTOMERS}"}}'),
        ("", rule("1 / Z > 0"), '{"Z": 0}'),
    ],
)
def test_a_saved_run_opens_as_the_same_record(tmp_path, header, body, facts):
    timeline = run(body, facts, header)
    write_trace(timeline, tmp_path / "run.trace")
    opened = read_trace(tmp_path / "run.trace", checked(body, header))
    every = range(len(timeline.steps) + 1)
    assert [state(opened, each) for each in every] == [state(timeline, each) for each in every]
    assert (opened.steps, opened.events, str(opened.error)) == (timeline.steps, timeline.events, str(timeline.error))


@pytest.mark.parametrize("owner", ["", "Account."])
def test_a_hosts_run_opens_without_the_host(tmp_path, owner):
    body = rule(f"{owner}Score(7) > 600", f"{owner}Limit = 1.50", name="Yes") + rule(
        f"{owner}Score(1) > 600", name="No"
    )
    account = Account()
    rules = infer(body) if owner else load(body)
    result = engine.save_trace(rules, [account] if owner else account, tmp_path / "run.trace")
    opened = read_trace(tmp_path / "run.trace", checked(body, INFERENCE * bool(owner)))
    assert (account.Limit, ("Yes", True) in result.evaluations) == (Decimal("1.50"), True)
    assert f"  {owner}Limit = 1.50: 0 → 1.50" in why(opened, "Yes")
    assert f"    {owner}Score(1) is 100" in why(opened, "No")


@dataclass(eq=False)
class Part:
    Price: Decimal
    Whole: "Whole | None" = None


@dataclass(eq=False)
class Whole:
    Parts: list[Part] = field(default_factory=list)


def test_objects_that_refer_to_each_other_can_be_traced(tmp_path):
    whole = Whole()
    whole.Parts.append(Part(Decimal(1), whole))
    rules = load(rule("Parts.Count > 0", "Parts[0].Price = 2"), schema=Whole)
    engine.save_trace(rules, whole, tmp_path / "run.trace")
    assert read_trace(tmp_path / "run.trace", rules.checked).facts_at(1) == {
        "Parts": [{"Price": 2, "Whole": "(shown elsewhere)"}]
    }


def test_a_run_on_one_xml_document_is_saved(tmp_path):
    rules, order = (
        load("fact this\n    Total: int\n" + rule("Total < 2", "Total = Total + 1")),
        etree.fromstring("<Order><Total>0</Total></Order>"),
    )
    assert engine.save_trace(rules, order, tmp_path / "run.trace").facts is order
    opened = read_trace(tmp_path / "run.trace", rules.checked)
    assert opened.facts_at(1) == {"Order": "<Order><Total>1</Total></Order>"}
    assert "    Total is 2, from “R”, step 2" in why(opened, "R")


def test_a_failed_run_is_saved_and_still_raises(tmp_path, capsys):
    rules = load(rule("true", 'Console.WriteLine("hi")', "A = 1 / Z"))
    with pytest.raises(engine.RunError, match="divided by zero"):
        engine.save_trace(rules, {"Z": 0}, tmp_path / "run.trace")
    assert read_trace(tmp_path / "run.trace", rules.checked).error.kind == "DivideByZero"
    assert capsys.readouterr().out == "hi\n"


def test_layout_comments_and_order_in_the_file_do_not_count(saved):
    condition = "Price>1 # cheap\n        and   Ratio<1"
    body = (
        TYPES
        + rule("Price > 100", name="Big")
        + rule(condition, "Price=Price*1.10", "Ratio = Ratio / 0", "Due = Due.AddDays(1)", name="Up")
    )
    opened = read_trace(saved, checked(body))
    assert [(each.name, each.rule) for each in opened.steps[:2]] == [("Big", 0), ("Up", 1)]
    text = opened.checked.ruleset.rules[1].condition.text
    assert [text[slice(*each.span)] for each in condition_in(opened, 2).clauses()] == ["Price>1", "Ratio<1"]
    assert actions_in(opened, 2)[0].words == "12.50 → 13.7500"


@pytest.mark.parametrize(
    ("body", "header", "reason"),
    [
        (PRICING.replace("100", "101"), "", "the rule “Big” has changed"),
        (PRICING + rule("true", name="More"), "", "the rule “More” is new"),
        (PRICING.replace('rule "Big"', 'rule "Big"\n    inactive'), "", "the rule “Big” is gone or off"),
        (PRICING.replace("Ratio: double", "Ratio: decimal"), "", "the fact this has changed"),
        (PRICING, "mode explicit", "the mode has changed"),
    ],
)
def test_a_trace_from_other_rules_is_refused_with_the_reason(saved, body, header, reason):
    with pytest.raises(engine.FileError, match=f"from other rules.*{reason}"):
        read_trace(saved, checked(body, header))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda data: data[:-40], "damaged"),
        (lambda data: data[:30], "damaged"),
        (lambda data: data.replace(b"12.50", b"12.51"), "damaged"),
        (lambda data: data.replace(b"checksum", b"check"), "damaged"),
        (lambda data: data + b"\xff", "damaged"),
        (lambda data: data.replace(b'"trace": 2', b'"trace": 3'), "later Rule Composer"),
        (lambda data: b"", "not a trace"),
        (lambda data: b'{"Price": 1}', "not a trace"),
    ],
)
def test_a_damaged_trace_is_refused_with_the_reason(saved, spoil, reason):
    saved.write_bytes(spoil(saved.read_bytes()))
    with pytest.raises(engine.FileError, match=f"run.trace.*{reason}"):
        read_trace(saved, checked(PRICING))


def test_line_endings_and_a_byte_order_mark_do_no_damage(saved):
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    assert read_trace(saved, checked(PRICING)).steps


def test_a_file_of_tracking_events_shows_what_it_holds(tmp_path):
    body = JOIN + rule("Order.Amount > 1", "Retract(Order)", name="Drop") + rule("Order.Amount > 2", name="Late")
    rules, trace, file = infer(body), engine.Trace(), tmp_path / "run.jsonl"
    rules.run({"Customer": {"Id": "a"}, "Order": {"Customer": "a", "Amount": 500}}, tracking=trace)
    trace.save(file)
    opened = read_trace(file, rules.checked)
    assert json.loads(file.read_text().splitlines()[0]) == {"trace": 1}
    assert ([each.name for each in opened.steps], opened.events) == (["Gold", "Drop"], trace.events)
    assert [each.name for each in opened.agenda_at(1)] == ["Drop", "Late"]
    assert why(opened, "Late", depth=1)[0].startswith("It was withdrawn in step 2")
    with pytest.raises(engine.FileError, match="“Late” is gone"):
        read_trace(file, infer(body.replace("Late", "Later")).checked)
    file.write_text(file.read_text()[:-20])
    with pytest.raises(engine.FileError, match=r"run.jsonl:\d+: This trace is damaged"):
        read_trace(file, rules.checked)
