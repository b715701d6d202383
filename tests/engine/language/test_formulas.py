"""Formulas: how they are read, named, checked, woken, saved and exported."""

import random
from dataclasses import replace

import pytest

import engine
from engine.assistance.refactoring import with_new_name
from engine.assistance.search import occurrences
from engine.assistance.symbols import Symbol
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.language.syntax.parser import parse_actions
from engine.model.documents import Document
from tests.support import checked, document, fired, load

FACT = 'fact Order\n    clr "Shop.Order"\n' + "".join(f"    {each}: int = 0\n" for each in "ABCDE") + "\n"
FOLLOWS = (
    FACT + 'formula C = A + B\n    priority 9\n\nrule "Raise"\n    if B == 0\n    then A = 5\n         Update(A)\n'
)


def through(content, ending, *, keep_drafts):
    return read_bytes(document_bytes(content, ending, keep_drafts=keep_drafts), f"test{ending}")


def messages(body):
    return [each.message for each in checked(FACT + body, "this Order").errors]


@pytest.mark.parametrize(("mode", "result"), [("chaining", 5), ("explicit", 5), ("sequential", 1)])
def test_a_write_to_what_it_reads_wakes_a_formula(mode, result):
    assert load(FOLLOWS, f"this Order\n    mode {mode}").run({"A": 1}).facts["C"] == result


def test_in_inference_it_is_worked_out_for_each_fact_and_exports_to_brl():
    content = document(FACT.replace('Order"', 'Order, Shop"') + "formula Order.C = Order.A + Order.A", "mode inference")
    for each in (content, through(content, ".xml", keep_drafts=False)):
        facts = engine.load(each).run({"Order": [{"A": 1}, {"A": 4}]}).facts
        assert [order["C"] for order in facts["Order"]] == [2, 8]
    assert through(content, ".xml", keep_drafts=True).rulesets[0].rules[0].is_formula


@pytest.mark.parametrize("text", ["C = A\n  + B # why", "C = (A +", "", "C = A +\npriority 3", "# first\n`C` = 1"])
@pytest.mark.parametrize("ending", [".ruleset", ".rules", ".xlsx"])
def test_whatever_is_typed_is_saved_and_comes_back_as_a_formula(text, ending):
    ruleset = document(FACT + "formula C = 1\n    priority 4", "this Order").rulesets[0]
    ruleset = replace(ruleset, rules=(replace(ruleset.rules[0], then=parse_actions(text)),))
    (read,) = through(Document((ruleset,)), ending, keep_drafts=True).rulesets
    (rule,) = read.rules
    assert (rule.is_formula, rule.priority, rule.name, read.unread) == (True, 4, "C" if text else "New formula", ())
    assert rule.then.nodes == ruleset.rules[0].then.nodes


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("formula A = A + 1", "needs its own result: A → A"),
        ("formula A = B\nformula B = C\nformula C = A + D", "each needs the next: A → B → C → A"),
        ("formula A = 1\nformula A = 2", "Another formula sets A"),
        ("formula Basic pay = 1", "A name has no spaces. Write BasicPay."),
        ("formula A = (decimal)(2026-04-01 - 2026-01-01)", "write DAYS(End, Start)"),
        ("formula A = YEAR(Today)", "write TODAY()"),
        ("formula A = Now.Hour", "write DateTime.Now"),
        ("formula A = 12.5 %", "put % straight after a number"),
        ("formula A = DAY(2026-04-01T10:00Z)", "without a zone"),
        ("formula A = DAY(DATE(2026, 4, 1) + 30)", "To add days, write Start.AddDays(30)"),
        ("formula A = DATE(2026, 4, 1) - DATE(2026, 1, 1) + 1", "write DAYS(End, Start)"),
        ("formula A = IF(DATE(2026, 4, 1) > 1/4/2026, 1, 0)", "with its year first"),
        ("formula A == 1", "sets one member"),
        ("formula A = 1; B = 2", "a formula or a rule of its own"),
        ("formula A = 1\n    if B > 0", "has no If"),
    ],
)
def test_faults(body, words):
    assert words in messages(body)[0]


def test_a_formula_that_is_switched_off_closes_no_circle():
    assert not messages("formula A = B\nformula B = A\n    inactive")


@pytest.mark.parametrize("mode", ["chaining", "explicit", "sequential"])
@pytest.mark.parametrize("seed", range(8))
def test_an_export_has_the_same_results_and_agenda(mode, seed):
    chance, body = random.Random(seed), FACT
    for at, name in enumerate("CDE", 2):
        first, second = chance.choices("ABCDE"[:at], k=2)
        value = chance.choice([f"{first} + {second}", f"Math.Max({first}, {second} - 3)", f"{first} * 2", "7"])
        body += f"formula {name} = {value}\n    priority {chance.randrange(4)}\n"
    for name in "AB":
        body += f'rule "Set {name}"\n    priority {chance.randrange(4)}\n    once\n    if {chance.choice("CDE")} < 9\n'
        body += f"    then {name} = {name} + 4\n" + f"         Update({name})\n" * chance.randrange(2)
    content = document(body, f"this Order\n    mode {mode}")
    own, exported = engine.load(content), engine.load(through(content, ".rules", keep_drafts=False))
    assert own.run({"A": 1, "B": 2}).facts == exported.run({"A": 1, "B": 2}).facts
    assert fired(own, {"A": 1, "B": 2}) == fired(exported, {"A": 1, "B": 2})


def test_renaming_its_member_renames_a_formula_and_what_scenarios_expect():
    found = checked(f'{FOLLOWS}scenario "S"\n    expect fired "C"', "this Order")
    symbol = Symbol("member", "C", "Order")
    renamed = with_new_name(found, symbol, "Sum", occurrences(found, symbol))
    assert (renamed.rules[0].name, renamed.scenarios[0].expectations) == ("Sum", ('fired "Sum"',))


def test_formulas_of_different_periods_set_one_member_under_names_of_their_own():
    periods = "formula A = 1\n    effective < 2026-04-01\nformula A = 2\n    effective >= 2026-04-01"
    content = document(FACT.replace("B: int = 0", "B: datetime") + periods, "this Order\n    dated by B")
    assert [each.name for each in content.rulesets[0].rules] == ["A (< 2026-04-01)", "A (>= 2026-04-01)"]
    for each in (content, *(through(content, ".rules", keep_drafts=keeps) for keeps in (True, False))):
        assert [engine.load(each).run({"B": day}).facts["A"] for day in ("2026-03-31", "2026-04-01")] == [1, 2]
