import pytest

import engine
from engine.debugging.alignment import Alignment, StepDifference
from engine.debugging.breakpoints import OnChange, OnCondition, OnError, OnRule, next_stop
from engine.debugging.explaining.replay import Watch
from tests.engine.debugging.looking import INFERENCE, run
from tests.engine.debugging.samples import CUSTOMERS, SHOP, XML
from tests.support import rule

WALK = "fact Line\n    Price: decimal\nfact this\n    Lines: list of Line\n    I: int = 0\n    Sum: decimal = 0\n"
WALK += rule("I < Lines.Count", "Lines[I].Price = Lines[I].Price * 2", "I = I + 1", name="Walk")
WALK += rule("I == 2", "Sum = Lines[0].Price + Lines[1].Price", name="Add")
LINES = '{"Lines": [{"Price": 1.5}, {"Price": 0}, {"Price": 4}]}'


def stops(timeline, breakpoint):
    found, back = [0], [len(timeline.steps) + 1]
    for steps, backwards in ((found, False), (back, True)):
        while stop := next_stop(timeline, [breakpoint], steps[-1], backwards=backwards):
            steps.append(stop.step)
    assert found[1:] == back[:0:-1]
    return found[1:]


@pytest.mark.parametrize(
    ("breakpoint", "steps"),
    [
        (OnRule("Add"), [5]),
        (OnRule("Add", "evaluated"), [1, 3, 5, 7]),
        (OnCondition("I >= 2"), [4]),
        (OnCondition("any(l in Lines where l.Price > 5)"), [6]),
        (OnChange("Lines.Price"), [2, 6]),
        (OnChange("Sum"), [5]),
        (OnError(), []),
    ],
)
def test_breakpoints_are_found_forwards_and_backwards(breakpoint, steps):
    assert stops(run(WALK, LINES), breakpoint) == steps


def test_breakpoints_in_inference_mode_speak_of_any_fact_of_a_type():
    body = SHOP + rule("Order.Amount < 3", "Order.Amount = Order.Amount + 1", "Update(Order)")
    timeline = run(body, '{"Order": [{"Amount": 1}, {"Amount": 0}]}', INFERENCE)
    assert stops(timeline, OnCondition("Order.Amount >= 2")) == [1, 4]
    assert stops(timeline, OnCondition("sum(o.Amount for o: Order) > 4")) == [4]
    assert stops(timeline, OnChange("Order 2.Amount")) == [3, 4, 5]
    assert stops(timeline, OnChange("Order.Customer")) == []
    assert [(each.facts, each.words) for each in Watch(timeline.checked, "Order.Amount * 2").at(timeline, 3)] == [
        (("Order 1",), "6"),
        (("Order 2",), "2"),
    ]


def test_breakpoints_see_the_fields_of_an_xml_document():
    timeline = run(
        XML + rule("Customer.Spent > 100", 'Customer.Level = "b"'), f'{{"Shop.Customers": "{CUSTOMERS}"}}', INFERENCE
    )
    assert [stops(timeline, OnChange(f"Customer.{each}")) for each in ("Level", "Spent")] == [[1], []]
    assert stops(timeline, OnCondition('Customer.Level == "b"')) == [1]


def test_an_error_stops_on_its_step():
    assert stops(run(rule("true", name="A") + rule("1 / Z > 0", name="B"), '{"Z": 0}'), OnError()) == [2]


@pytest.mark.parametrize(
    ("breakpoint", "problem"),
    [
        (OnChange("Summ"), "Did you mean Sum"),
        (OnCondition("Sum >"), ""),
        (OnCondition("Sum"), ""),
        (OnCondition("DateTime.Now.Year > 1"), "cannot be watched"),
    ],
)
def test_a_faulty_breakpoint_is_refused(breakpoint, problem):
    with pytest.raises(engine.RuleError, match=problem or "."):
        next_stop(run(WALK, LINES), [breakpoint], 0)


def test_a_watch_sees_any_step_and_changes_nothing():
    timeline = run(WALK, LINES)
    watch = Watch(timeline.checked, "Lines[I].Price")
    assert [watch.at(timeline, step)[0].words for step in (0, 2, 4, 6)] == ["1.5", "0", "4", "error"]
    assert watch.at(timeline, 2, action=1)[0].words == "3.0"
    assert Watch(timeline.checked, "Lines.Remove(Lines[0])").at(timeline, 0)[0].value is True
    assert len(timeline.facts_at(0)["Lines"]) == 3


def test_after_an_edit_the_same_place_is_found_and_what_differs_is_marked():
    old = run(WALK, LINES)
    new = run(WALK.replace("I == 2", "I == 3") + rule("true", "Sum = 0", name="AAA"), LINES)
    alignment = Alignment(old, new)
    assert [alignment.place(each) for each in (0, 4, len(old.steps))] == [0, 5, len(new.steps)]
    assert [*alignment.differences()] == [
        StepDifference("added", None, 1),
        StepDifference("verdict", 5, 6),
        StepDifference("verdict", 7, 8),
    ]
    assert str(alignment.old_value(("Sum",), 6)) == "3.0"
    assert not [*Alignment(old, run(WALK, LINES)).differences()]
