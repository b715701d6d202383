"""What inference mode adds to the worked examples: its errors, sessions, hosts and limits."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

import pytest
from lxml import etree

import engine
from engine.debugging.recording.recorders import record
from engine.formats.files import read_bytes
from engine.runtime.tracking import AgendaUpdate, FactActivity
from tests.support import checked, fired, infer, load, rule

SHOP = """
fact Customer
    Id: int
    Name: string?
    Total: decimal = 0
fact Order
    Customer: int
    Amount: decimal
    Count: int = 0
"""


def shop(*orders):
    return {"Customer": [{"Id": 1}, {"Id": 2}], "Order": [{"Customer": a, "Amount": b} for a, b in orders]}


def test_thirty_pairs_of_ors_compile_at_once_and_fire_once():
    condition = " and ".join(f"(A.x{n} == 1 or B.y{n} == 1)" for n in range(30))
    facts = {"A": {f"x{n}": 1 for n in range(30)}, "B": {f"y{n}": 1 for n in range(30)}}
    assert fired(infer(rule(condition)), facts) == ["R"]


def test_a_rule_can_join_many_facts():
    condition = " and ".join(f"T{n}.x == T{n + 1}.x" for n in range(40))
    assert fired(infer(rule(condition)), {f"T{n}": [{"x": 1}, {"x": n + 2}] for n in range(41)}) == ["R"]


def test_an_assignment_without_update_does_not_withdraw_a_rule():
    rules = infer(rule("A.x == 1", "A.x = 2", name="First") + rule("A.x == 1 and A.x == B.x", name="Second"))
    assert fired(rules, {"A": {"x": 1}, "B": {"x": 1}}) == ["First", "Second"]


def test_else_needs_only_the_facts_that_it_uses():
    rules = infer(rule("A.x == 1", "B.y = 1") + "    else A.y = 2\n")
    assert rules.run({"A": [{"x": 1}, {"x": 2}]}, trace=True).evaluations == [("R", False)]


def test_an_aggregate_in_an_action_sees_the_facts_as_they_are():
    total = "Customer.Total = sum(o.Amount for o: Order where o.Customer == Customer.Id)"
    rules = infer(SHOP + rule("Order.Amount > 5", "Order.Amount = 5", name="Cap") + rule("true", total))
    result = rules.run(shop((1, Decimal("1.50")), (1, 9)))
    assert [str(each["Total"]) for each in result.facts["Customer"]] == ["6.50", "0"]


def test_an_aggregate_within_an_aggregate():
    rules = infer(SHOP + rule("all(c: Customer where any(o: Order where o.Customer == c.Id))"))
    session = rules.session()
    for name, facts in shop((1, 1)).items():
        session.add(name, facts)
    assert session.fire() == 0
    session.add("Order", {"Customer": 2, "Amount": 1})
    assert session.fire() == 1


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("sum(l.Qty * l.Price for l in Lines)", "7.50"),
        ("sum(l.Qty * 0.5 for l in Lines where l.Qty > 1)", "1.0"),
        ("count(l in Lines where l.Price > 3)", "1"),
        ("min(l.Price for l in Lines)", "2.00"),
        ("max(l.Price for l in Lines)", "3.50"),
        ("count(l in Lines where any(m in Lines where m.Qty > l.Qty) and all(m in Lines where m.Qty > 0))", "1"),
    ],
)
@pytest.mark.parametrize(
    "declared",
    ["", "fact Line\n    Qty: int\n    Price: decimal\nfact this\n    Lines: list of Line\n    Total: decimal\n"],
)
def test_aggregates_over_a_list_in_the_root_modes(declared, expression, expected):
    lines = [{"Qty": 2, "Price": Decimal("2.00")}, {"Qty": 1, "Price": Decimal("3.50")}]
    assert str(load(declared + rule("true", f"Total = {expression}")).run({"Lines": lines}).facts["Total"]) == expected


def test_a_write_to_an_item_wakes_an_aggregate_over_its_list():
    rules = load(
        rule("any(l in Lines where l.Qty > 5)", "Big = true", name="A") + rule("true", "Lines[0].Qty = 9", name="B")
    )
    assert rules.run({"Lines": [{"Qty": 1}]}).facts["Big"] is True


def test_the_least_of_an_empty_list_is_an_error():
    with pytest.raises(engine.RunError, match="nothing to take the min of"):
        load(rule("min(p for p in Prices) > 0")).run({"Prices": []})


@pytest.mark.parametrize(
    ("condition", "action", "kind", "facts"),
    [
        ("10 / Order.Count > 1", "", "DivideByZero", ("Order 1",)),
        ("Order.Count != 0 and 10 / Order.Count > 1", "", "DivideByZero", ("Order 1",)),
        ("Customer.Id == 2 and Customer.Id / Order.Count > 1", "", "DivideByZero", ("Customer 2", "Order 1")),
        ("Customer.Id == 2", "Customer.Id = Customer.Id * 2147483647", "Overflow", ("Customer 2",)),
        ("Customer.Id == 2", "Customer.Total = Customer.Name.Length", "NullReference", ("Customer 2",)),
    ],
)
def test_an_error_names_the_rule_and_its_facts(condition, action, kind, facts):
    # A rule that halts first must not hide an error that matching would have met by then.
    halting = 'rule "Stop"\n    priority 1\n    if true\n    then Halt\n' * (not action)
    for tracking in (None, engine.Trace()):
        with pytest.raises(engine.RunError) as failure:
            infer(SHOP + halting + rule(condition, *filter(None, [action]))).run(shop((1, 1)), tracking=tracking)
        assert (failure.value.kind, failure.value.rule, failure.value.place.facts) == (kind, "R", facts)


def test_a_value_of_the_wrong_type_names_the_rule_and_the_fact():
    with pytest.raises(engine.FactError, match=r'rule "R".*for Order 2: Amount does not fit: it is the text "lots"'):
        infer(SHOP + rule("Order.Amount > 1")).run(shop((1, 1), (1, "lots")))


def test_a_loop_names_the_rule_and_the_fact():
    with pytest.raises(engine.RunError, match='65,536 firings: "R" keeps waking itself through Order'):
        infer(SHOP + rule("Order.Amount > 0", "Update(Order)")).run(shop((1, 1)))


def test_text_is_ordered_by_its_codes():
    assert fired(infer(rule('T.Name < "a"')), {"T": [{"Name": "B"}, {"Name": "b"}]}) == ["R"]


@pytest.mark.parametrize(
    "condition",
    [
        "Range(T.N, 1, 2)",
        'Match("^a.$", T.Name) and FindFirst("[b-z]", T.Name) == "b" and FindAll(".", T.Name).Count == 2',
        "Power(T.N, 10) == 1024 and Power(1.1m, 2) == 1.21",
        "Before(T.Day, DateTime.Today) and not After(T.Day, T.Day) and Between(T.Day, T.Day, DateTime.Today)",
    ],
)
def test_biztalks_predicates_and_functions(condition):
    assert fired(infer(rule(condition)), {"T": {"N": 2, "Name": "ab", "Day": "2020-01-01"}}) == ["R"]


XML = 'fact Line\n    document "Shop.Order"\n    selector "/Orders/Order/Line"\n    Id: int\n'


def test_xml_helper_adds_nodes():
    actions = ['XmlHelper.AddNodeIfNotThere(Line, ".", "Note")'] * 2 + ['XmlHelper.AddAttribute(Line, "Note", "by", 7)']
    tree = etree.fromstring('<Orders><Order><Line Id="1"/></Order></Orders>')
    infer(XML + rule('not Exists(Line, "Note")', *actions)).run(tree)
    assert etree.tostring(tree[0][0]) == b'<Line Id="1"><Note by="7"/></Line>'


def test_a_root_mode_runs_on_xml():
    tree = etree.fromstring("<Order><Price>2.50</Price><Total>0</Total></Order>")
    assert load(rule("Price > 0", "Total = Price * 2")).run(tree).facts is tree
    assert tree.findtext("Total") == "5.00"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SHOP + rule("Custmer.Id > 0"), "Did you mean Customer?"),
        (SHOP + rule("Amount > 0"), "Order.Amount"),
        (SHOP + rule("true", "Assert(new Order(Amont: 1))"), "Did you mean Amount?"),
        (SHOP + rule("true", "Assert(5)"), "a fact is needed"),
        (SHOP + rule('Exists(Order, "x")'), "`selector`"),
        (SHOP + rule('Match("(", "a")'), "pattern"),
        (XML + rule('Exists(Line, "a[")'), "XPath"),
        (XML.replace("/Line", "/[") + rule("Line.Id > 0"), "XPath"),
    ],
)
def test_faults_that_show_before_a_run(text, cause):
    (error,) = checked(text, "mode inference").errors
    assert cause in error.message


def test_a_fact_that_no_rule_can_use_is_traced_and_warned_of():
    trace = engine.Trace()
    result = infer(SHOP + XML + rule("Line.Id > 0 and Customer.Id > 0")).run(
        {"Custmer": {"Id": 1}, "Shop_Order": etree.fromstring("<Orders/>")}, tracking=trace
    )
    assert [each.rpartition("Did you mean ")[2] for each in result.warnings] == ["Customer?", "Shop.Order?"]
    assert not any(each.is_recognized for each in trace if isinstance(each, FactActivity))


@pytest.mark.parametrize(("condition", "warns"), [("Line.Id > 0", True), ("Line.Id == Buyer.Id", False)])
def test_unrelated_repeating_selectors_are_warned_of(condition, warns):
    buyer = XML.replace("fact Line", "fact Buyer").replace("/Line", "/Buyer")
    diagnostics = checked(XML + buyer + rule(condition, "Buyer.Id = 1"), "mode inference").diagnostics
    assert [(each.code, each.severity) for each in diagnostics] == [("unrelated-selectors", "warning")] * warns


class Priced(Protocol):
    Price: Decimal


@dataclass
class Book:
    Price: Decimal


def test_a_protocol_matches_whatever_has_its_members():
    rules = infer(rule("Priced.Price > 1", "Priced.Price = 1"), host=[Priced])
    rules.run([book := Book(Decimal(2)), "something else"])
    assert book.Price == 1


def test_an_abstract_base_class_matches_what_is_registered_with_it():
    class Sellable(ABC):
        Price: Decimal

        @abstractmethod
        def Describe(self): ...

    Sellable.register(Book)
    infer(rule("Sellable.Price > 1", "Sellable.Price = 1"), host=[Sellable]).run(book := Book(Decimal(2)))
    assert book.Price == 1


def test_a_shared_test_runs_once_for_each_fact():
    calls = []

    class Account:
        def IsOpen(self) -> bool:
            calls.append(self)
            return True

    rules = infer("".join(rule(f"Account.IsOpen() and Other.x == {n}", name=f"R{n}") for n in range(5)))
    assert fired(rules, {"Account": [Account(), Account()], "Other": {"x": 3}}) == ["R3", "R3"]
    assert len(calls) == 2


@pytest.mark.parametrize(("halt", "second"), [("Halt", 1), ("Halt(false)", 1), ("Halt(true)", 0)])
def test_a_session_carries_on_after_halt_unless_it_cleared_the_agenda(halt, second):
    session = infer(rule("T.x == 1", halt, "T.y = 1", name="A") + rule("T.x == 1", name="B")).session()
    fact = session.add("T", {"x": 1})
    assert (session.fire(), session.halted, fact["y"]) == (1, True, 1)
    assert (session.fire(), session.halted) == (second, False)


def test_a_session_refuses_what_would_go_unnoticed():
    session = infer(SHOP + rule("Order.Amount > 1")).session()
    order = session.add("Order", {"Customer": 1, "Amount": 0})
    with pytest.raises(engine.FactError, match="Did you mean Amount"):
        session.update(order, "Amont")
    session.retract(dict(order))
    assert "it is a copy" in session.warnings[0]
    with pytest.raises(engine.FactError, match="does not fit"):
        session.add("Order", {"Amount": "lots"})
    assert session.facts["Order"] == [order]
    with pytest.raises(engine.RuleError, match="inference mode"):
        load(rule("true")).session()


def test_long_term_facts_stay_and_short_term_ones_do_not():
    handles = []

    class Treasury:
        def UpdateFacts(self, facts, handle):
            handles.append(handle)
            return handle or facts.add("Rate", {"Percent": 10})

    rules = infer(
        rule("Order.Net > 0", "Assert(new Tax(Amount: Order.Net * Rate.Percent / 100))"),
        'retriever "Treasury"',
        host=[Treasury],
    )
    assert [rules.run({"Order": {"Net": net}}).facts["Tax"] for net in (50, 70)] == [[{"Amount": 5}], [{"Amount": 7}]]
    assert handles == [None, {"Percent": 10}]


CALLS = b"""format 1
ruleset "Parent"
    mode inference
rule "Call"
    if Order.Net > 0
    then Run("Child", Order)
         Run("Root child", Order)
         Update(Order.Tax)
rule "React"
    if Order.Tax > 0
    then Order.Seen = true
ruleset "Child"
    mode inference
rule "Tax"
    if Order.Net > 0
    then Order.Tax = 10 / Order.Net
ruleset "Root child"
rule "Double"
    if true
    then Tax = Tax * 2
ruleset "Endless"
    mode inference
rule "Again"
    if true
    then Run("Endless", Order)
"""


def test_one_ruleset_runs_another():
    document = read_bytes(CALLS, "calls.ruleset")
    result = engine.load(document, name="Parent").run({"Order": {"Net": 5, "Tax": 0}})
    assert result.facts["Order"] == [{"Net": 5, "Tax": 4, "Seen": True}]
    with pytest.raises(engine.RunError, match="called each other 32 deep") as failure:
        engine.load(document, name="Endless").run({"Order": {}})
    assert failure.value.kind == "Loop"
    with pytest.raises(engine.RuleError, match=r'no ruleset or condition named "Chil".*not look in other files'):
        engine.load(read_bytes(CALLS.replace(b'Run("Child', b'Run("Chil'), "calls.ruleset"), name="Parent")


def test_a_named_condition_holds_if_any_facts_match():
    rules = infer(SHOP + 'condition "Has a big order" = Order.Customer == Customer.Id and Order.Amount > 5\n')
    assert [rules.condition("Has a big order", shop((each, 9))) for each in (2, 3)] == [True, False]


WITHDRAWING = (
    SHOP
    + rule("Order.Amount > 5", "Order.Amount = 0", "Update(Order.Amount)", "Assert(new Customer(Id: 3))", name="A")
    + rule("Order.Amount > 1", name="B")
    + rule("Customer.Id == 3", "Retract(Customer)", name="C")
)


def test_a_trace_can_be_saved(tmp_path):
    infer(WITHDRAWING).run(shop((1, 9)), tracking=(trace := engine.Trace()))
    assert [(each.operation, each.rule) for each in trace if isinstance(each, AgendaUpdate)] == [
        ("Add", "A"),
        ("Add", "B"),
        ("Remove", "B"),
        ("Add", "C"),
    ]
    trace.save(tmp_path / "run.jsonl")
    header, *lines = map(json.loads, (tmp_path / "run.jsonl").read_text().splitlines())
    assert (header, len(lines)) == ({"trace": 1}, len(trace.events))
    test = next(each for each in lines if each.get("expression") == "Order.Amount > 5")
    assert (test["left"], test["right"], test["result"], test["ruleset"]) == (9, 5, True, "Test")
    assert "RULE FIRED\n" in trace.text()


def test_a_timeline_shows_activations_and_working_memory():
    timeline = record(checked(WITHDRAWING, "mode inference"), {"Order": {"Customer": 1, "Amount": 9}})
    assert [(each.name, each.facts, each.activity) for each in timeline.steps] == [
        ("A", ("Order 1",), (("updated", "Order 1"), ("asserted", "Customer 1"))),
        ("C", ("Customer 1",), (("retracted", "Customer 1"),)),
    ]
    assert [[(each.name, each.reason) for each in timeline.agenda_at(count)] for count in range(3)] == [
        [("A", "matched by the given facts"), ("B", "matched by the given facts")],
        [("C", "“A” asserted Customer 1 in step 1")],
        [],
    ]
    assert [[*timeline.facts_at(count)] for count in (2, 1, 0)] == [["Order 1"], ["Order 1", "Customer 1"], ["Order 1"]]
    assert timeline.facts_at(0)["Order 1"]["Amount"] == 9
