from decimal import Decimal

import pytest

import engine
from engine.debugging.changes import FactChange
from engine.debugging.recording.recorders import record, try_condition
from engine.facts.values import ABSENT
from tests.support import checked, rule

CHAIN = (
    rule("Total > 10", 'Notes.Add("big")', 'Console.WriteLine("Big!")', name="A")
    + rule("Price > 0", "Total = Price", name="B")
    + rule("true", "Done = true", "Halt", name="C")
    + rule("true", name="D")
)


@pytest.fixture
def timeline():
    return record(checked(CHAIN), {"Total": 0, "Price": Decimal("20.50"), "Notes": []})


def test_steps_say_what_they_changed_and_woke(timeline):
    assert [(each.name, each.result, each.repeat, each.woke, each.changes, each.output) for each in timeline.steps] == [
        ("A", False, 0, (), (), ""),
        ("B", True, 0, (0,), (FactChange(("Total",), 0, Decimal("20.50")),), ""),
        ("A", True, 1, (), (FactChange(("Notes", 0), ABSENT, "big"),), "Big!\n"),
        ("C", True, 0, (), (FactChange(("Done",), ABSENT, True),), ""),
    ]


def test_the_agenda_says_why_each_rule_waits(timeline):
    assert [(each.name, each.reason) for each in timeline.agenda_at(2)] == [
        ("A", "woken by “B” in step 2, through Total"),
        ("C", "not evaluated yet"),
        ("D", "not evaluated yet"),
    ]
    assert not timeline.agenda_at(4)


def test_facts_can_be_visited_in_any_order(timeline):
    assert [timeline.facts_at(count)["Notes"] for count in (4, 0, 3, 2)] == [["big"], [], ["big"], []]


def test_an_error_ends_the_record_on_its_step():
    timeline = record(checked(rule("true", "A = 1", "B = 1 / Zero")), {"Zero": 0})
    assert timeline.error.kind == "DivideByZero"
    assert timeline.facts_at(1) == {"Zero": 0, "A": 1}


def test_a_condition_can_be_tried_while_a_rule_is_broken():
    result = checked('condition "Big" = Total > 10\n' + rule("Total >"))
    assert try_condition(result, 0, {"Total": 11}) is True
    with pytest.raises(engine.CheckError):
        record(result, {})
