"""Terms when they are checked and run, and expressions that stand alone."""

from dataclasses import replace
from decimal import Decimal

import pytest
from lxml import etree

import engine
from engine.execution.expressions import ExpressionEvaluator
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from engine.language.desugaring import without_terms
from engine.language.syntax.printer import Printer
from engine.model.errors import CheckError
from tests.support import checked, document, fired, infer, load, rule

WORDS = """
fact Line
    Qty: int
fact Order
    Total: decimal = 0
    Count: int = 0
    Rate: decimal = 0
    Ratio: double = 0
    Note: string = ""
    Lines: list of Line = []
values Percent: decimal = [0..100]
values Zone: string = "EU", "US"
term [VAT] = 0.2
term [the order is large] = Total > 1000
term [half of {n: decimal}] = n / 2
term [whole half of {n: int}] = (int)(n / 2)
term [give {percent: Percent} percent off] does Rate = percent / 100
term [be generous by {percent: Percent}] does [give {percent} percent off]
    Note = "generous"
term [send to {zone: Zone}] does Note = zone
term [raise {amount: decimal}] does amount = amount + 1
term [lines over {least: int}] = count(x in Lines where x.Qty > least)
term [the count] = Count
term [the customer's #1 \\[best\\] "offer", etc...] = 7
"""


@pytest.mark.parametrize(
    ("action", "member", "value", "written_out"),
    [
        ("[give {5} percent off]", "Rate", "0.05", "Rate = 5m / 100"),
        ("[ Give {2.5}  PERCENT off ]", "Rate", "0.025", "Rate = 2.5m / 100"),
        ("[give {[VAT]} percent off]", "Rate", "0.002", "Rate = 0.2m / 100"),
        ("[be generous by {50}]", "Rate", "0.5", 'Rate = 50m / 100\nNote = "generous"'),
        ("Rate = [half of {Count}]", "Rate", "1.5", "Rate = (decimal)Count / 2"),
        ("Rate = [half of {1 + 2}] * 2", "Rate", "3.0", "Rate = (decimal)(1 + 2) / 2 * 2"),
        ("Rate = [half of {0.1 + 0.2}]", "Rate", "0.15", "Rate = (decimal)(0.1m + 0.2m) / 2"),
        ("Rate = [whole half of {Count}]", "Rate", "1", "Rate = (int)(Count / 2)"),
        ("Rate = [half of {[half of {Total}]}]", "Rate", "2.5", "Rate = Total / 2 / 2"),
        ("Rate = Total * [VAT]", "Rate", "2.0", "Rate = Total * 0.2"),
        ("Ratio = (double)[half of {1}]", "Ratio", "0.5", "Ratio = (double)(1m / 2)"),
        ("[raise {Total}]", "Total", "11", "Total = Total + 1"),
        ('[send to {"EU"}]', "Note", "EU", 'Note = "EU"'),
        ('Count = [the customer\'s #1 \\[best\\] "offer", etc...]', "Count", "7", "Count = 7"),
        (
            "Count = sum([lines over {x.Qty}] for x in Lines)",
            "Count",
            "1",
            "Count = sum(count(x_ in Lines where x_.Qty > x.Qty) for x in Lines)",
        ),
        ("Count = sum([the count] for Count in Lines)", "Count", "6", "Count = sum(this.Count for Count in Lines)"),
    ],
)
def test_a_term_means_the_same_as_its_expansion(action, member, value, written_out):
    for text in (action, written_out.replace("\n", "; ")):
        rules = load(WORDS + rule("true", text), "this Order")
        facts = rules.run({"Total": 10, "Count": 3, "Lines": [{"Qty": 1}, {"Qty": 2}]}).facts
        assert str(facts[member]) == value
    result = checked(WORDS + rule("true", action), "this Order")
    assert result.diagnostics == ()
    assert Printer(result.ruleset).text(without_terms(result, result.ruleset.rules[0]).then) == written_out


def test_chaining_and_named_conditions_see_through_terms():
    text = WORDS + 'condition "Large" = [the order is large]\n' + rule("[the order is large]", "Count = 1", name="A")
    rules = load(text + rule("true", "[raise {Total}]", name="B"), "this Order")
    assert fired(rules, facts := {"Total": 1000}) == ["A", "B", "A"]
    assert facts["Count"] == 1 and rules.condition("Large", facts)


@pytest.mark.parametrize(
    ("action", "marked", "advice"),
    [
        ("[give {5} per cent of]", "[give {5} per cent of]", "Did you mean [give {percent} percent off]?"),
        ('[give {"5"} percent off]', '"5"', "a decimal is needed"),
        ("Count = [whole half of {2.5}]", "2.5", "an int is needed"),
        ("[give {101} percent off]", "101", "limited to Percent: [0..100]"),
        ("[be generous by {-1}]", "-1", "limited to Percent"),
        ("[give {Total} percent off]", "Total", "Write the value itself"),
        ('[send to {"UK"}]', '"UK"', '"EU", "US"'),
        ("[raise {Count}]", "Count", "a member that is a decimal"),
        ("[the order is large]", "[the order is large]", "a value, not an action"),
        ("Rate = [give {5} percent off]", "[give {5} percent off]", "is an action"),
        ("Note = [the order is large]", "[the order is large]", "text is needed"),
        ("[give {5} percent off", "[", "never closed"),
        ("[give {} percent off]", "{}", "A value is missing"),
    ],
)
def test_a_faulty_use(action, marked, advice):
    (fault,) = checked(WORDS + rule("true", action), "this Order").diagnostics
    assert (fault.item, action[slice(*fault.span)]) == (("rule", 0), marked) and advice in fault.message


def test_a_faulty_term_is_marked_where_it_is_defined_and_stops_only_its_users():
    faulty = WORDS + "term [late] = 1 + Dayz\n"
    assert load(faulty + rule("true", "Count = 1"), "this Order").run({}).facts["Count"] == 1
    own, use = checked(faulty + rule("[late] > 1"), "this Order").diagnostics
    assert (own.item[0], own.span, own.place.term) == ("term", (4, 8), "late")
    assert (use.item, use.span) == (("rule", 0), (0, 6)) and 'rule "R", term [late], if' in str(use)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("definitions", "advice"),
    [
        ("term [a] = [b]\nterm [b] = not [a]", "[a] uses [b] uses [a]"),
        ("term [a] = true\nterm [A] = false", "Two terms read"),
        ("term [a] = [t {1}] > 0\nterm [t {x: Amount}] = x", "no type named Amount"),
        ("values V: int = [t {1}]\nterm [t {x: V}] = x\nterm [a] = [t {1}] > 0", "leads back to itself"),
        ("values V: int = > Count\nterm [t {x: V}] = x\nterm [a] = [t {1}] > 0", "lists constants"),
        (
            "term [a] = [t 60] > 0\nterm [t 0] = 1\n"
            + "".join(f"term [t {n + 1}] = [t {n}] + [t {n}]\n" for n in range(20)).replace("[t 20] =", "[t 60] ="),
            "written out",
        ),
    ],
)
def test_terms_that_cannot_be_used(definitions, advice):
    with pytest.raises(CheckError, match=advice.replace("[", r"\[")):
        load(f"{WORDS}{definitions}\n{rule('[a]')}", "this Order")


def test_types_are_worked_out_through_terms():
    text = 'term [give {p: decimal} off] does Discount = p / 100\nterm [local] = Zone == "EU"\n'
    assert load(text + rule("[local]", "[give {Points} off]")).run({"Zone": "EU", "Points": 5}).facts[
        "Discount"
    ] == Decimal("0.05")


@pytest.mark.parametrize("declared", ["", "fact Order\n    Total: decimal\n    Big: bool = false\n"])
def test_terms_in_inference_mode(declared):
    terms = "term [a large order] = Order.Total > 10\nterm [flag {o: Order}] does o.Big = true\n"
    facts = (
        infer(declared + terms + rule("[a large order]", "[flag {Order}]"))
        .run({"Order": [{"Total": 11}, {"Total": 1}]})
        .facts
    )
    assert [each.get("Big", False) for each in facts["Order"]] == [True, False]


def test_an_enum_value_needs_no_type_as_an_argument():
    text = "enum Tier: Basic, Silver, Gold\nvalues Paid: Tier = Silver, Gold\nterm [is {t: Paid}] = Level == t\n"
    assert load(text + rule("[is {Gold}]")).run({"Level": "Gold"}, trace=True).evaluations == [("R", True)]
    assert "limited to Paid" in checked(text + rule("[is {Tier.Basic}]")).errors[0].message


def test_shared_terms():
    text = 'vocabulary "Words"\nterm [low] = 1\nterm [high] = 2\nterm [unused] = Nothing.Here\n'
    shared = read_bytes(text.encode(), "words.ruleset").vocabularies
    source = document(
        "fact F\n    A: int\nterm [high] = 30\n" + rule("true", "A = [low] + [high]"), 'this F\n    uses "Words" 1.0'
    )
    assert '"Words" 1.0' in check(source.rulesets[0]).errors[0].message
    result = check(replace(source.rulesets[0], shared=shared))
    assert result.diagnostics == () and ExpressionEvaluator(result, "[low] + [high]").values({}) == [31]


def test_an_expression_on_its_own():
    result = checked(WORDS + rule("Broken"), "this Order")
    half = ExpressionEvaluator(result, "[half of {Total}]")
    assert (str(half.type), half.values({"Total": 3})) == ("decimal", [Decimal("1.5")])
    assert ExpressionEvaluator(result, "[the order is large]", is_condition=True).values({}) == [False]
    with pytest.raises(CheckError, match="Did you mean Total") as caught:
        ExpressionEvaluator(result, "1 + Totl")
    assert caught.value.diagnostics[0].span == (4, 8)
    with pytest.raises(engine.RuleError, match=r"^at `1 / Count`"):
        ExpressionEvaluator(result, "1 / Count").values({})


def test_an_expression_over_working_memory():
    result, facts = checked("fact Line\n    Qty: int", "mode inference"), {"Line": [{"Qty": 1}, {"Qty": 2}]}
    assert ExpressionEvaluator(result, "sum(x.Qty for x: Line)").values(facts) == [3]
    assert ExpressionEvaluator(result, "Line.Qty").values(facts) == [1, 2]
    assert any(ExpressionEvaluator(result, "Line.Qty > 1", is_condition=True).values(facts))


def test_an_expression_over_the_documents_that_a_run_gives():
    declared = 'fact Item\n    document "Orders"\n    selector "/Orders/Item"\n    Qty: int\n'
    rules = infer(declared + rule("Item.Qty == 1", "Item.Qty = 5"))
    result = rules.run(
        {"Orders": etree.fromstring("<Orders><Item><Qty>1</Qty></Item><Item><Qty>2</Qty></Item></Orders>")}
    )
    assert ExpressionEvaluator(rules.checked, "sum(x.Qty for x: Item)").values(result.facts) == [7]


def test_an_accent_may_be_typed_either_way_in_a_wording():
    assert load('term [gro\u0308ßer] = A > 1\ncondition "c" = [größer]').condition("c", {"A": 2})
