"""An explanation must name what decided, and nothing that did not."""

import json

import pytest

from engine.debugging.explaining.why import why_value
from tests.engine.debugging.looking import INFERENCE, run, why
from tests.support import rule

LINES = "fact Line\n    Cost: int\n    Ok: bool = true\nfact this\n    Lines: list of Line\n    N: int = 0\n"
GIVEN = '{"Lines": [{"Cost": 10}, {"Cost": 90, "Ok": false}, {"Cost": 30, "Ok": false}]}'
ORDERS = "fact Order\n    Id: int\n    Total: int\n    Status: string\n"
SHOP = """fact Customer
    document "Shop"
    selector "/Shop/Customer"
    Level: string
fact Shop
    document "Shop"
    selector "/Shop"
    First: string from "Customer[1]/Level"
"""


def flat(lines):
    return [each.strip() for each in lines]


@pytest.mark.parametrize(
    ("condition", "items"),
    [
        ("all(x.Ok for x in Lines)", ["Lines[1] does not fit", "Lines[2] does not fit"]),
        ("all(x.Ok for x in Lines where x.Cost < 50)", ["Lines[2] does not fit"]),
        ("any(x in Lines where x.Cost > 100)", [f"Lines[{each}] does not fit" for each in (1, 2, 0)]),
        ("not any(x.Cost == 30 for x in Lines)", ["Lines[2] fits"]),
        ("sum(x.Cost for x in Lines where x.Ok) > 50", ["Lines[0] fits"]),
    ],
)
def test_an_aggregate_names_the_items_that_decided_it(condition, items):
    lines = flat(why(run(LINES + rule(condition), GIVEN), "R"))
    assert [each for each in lines if each.startswith("Lines[")] == items
    assert not any(each.endswith(") is no") for each in lines)


def test_the_value_of_an_item_leads_to_the_step_that_set_it():
    body = LINES + rule("N == 0", "Lines[0].Cost = 7", name="A") + rule("all(x.Cost > 8 for x in Lines)")
    assert "x.Cost is 7, from “A”, step 1" in flat(why(run(body, GIVEN, "mode sequential"), "R"))


def test_a_list_of_plain_values_shows_each():
    body = "fact this\n    L: list of int\n" + rule("all(x > 1 for x in L)")
    assert flat(why(run(body, '{"L": [5, 1]}'), "R"))[-3:] == [
        "L[1] does not fit",
        "x > 1 is false",
        "x is 1, as at the start",
    ]


def test_terms_within_terms_come_with_their_values():
    terms = "term [a] = not (N < 5)\nterm [b] = [a]\nterm [c] = [b]\n"
    assert flat(why(run(terms + rule("[c]"), '{"N": 1}'), "R"))[-1] == "N is 1, as at the start"


def test_a_wrap_is_told_where_its_value_is_used():
    body = "fact this\n    N: int\n" + rule("true", "N = N + N", name="A") + rule("N > 0")
    timeline = run(body, '{"N": 2000000000}', "arithmetic wf")
    assert "N + N is 4000000000, which wrapped around to -294967296" in flat(why(timeline, "R"))


@pytest.mark.parametrize(("least", "ending"), [(1, "there was none for it"), (50, "false all the same")])
def test_a_missing_update_is_blamed_only_if_it_made_the_difference(least, ending):
    body = rule(f"N > {least}", name="A") + rule("true", "N = 3", name="B")
    assert why(run(body, '{"N": 0}', "mode explicit"), "A")[-1].endswith(ending)


def test_a_loop_counts_then_and_else_apart_and_tells_its_error_once():
    lines = why(run(rule("On", "On = false") + "    else On = true\n", '{"On": true}', "limit 9"), "R", depth=1)
    assert lines[0] == "It fired 5 times and its Else ran 4 times, first in step 1"
    assert lines[-1] == "It was still waiting when the run passed its limit in step 9"


def test_a_match_fails_on_the_values_that_the_matcher_saw():
    swap = rule("Order.Id == 1", "Order.Total = 500", 'Order.Status = "sent"', name="A")
    body = ORDERS + swap + rule('Order.Total > 100 and Order.Status == "new"')
    assert flat(why(run(body, '{"Order": {"Id": 1, "Total": 5, "Status": "new"}}', INFERENCE), "R"))[1:] == [
        "Order.Total > 100 is false",
        "Order.Total is 5, as at the start",
        "“A” changed Order 1.Total in step 1 (5 → 500), "
        "but there was no Update for it, so the facts were not matched again",
    ]


def test_a_fact_is_not_offered_as_its_own_partner():
    body = ORDERS + 'rule "R"\n    for a: Order, b: Order\n    if a.Id < b.Id and a.Status == b.Status\n'
    given = {"Order": [{"Id": 1, "Status": "a"}, {"Id": 2, "Status": "b"}]}
    assert why(run(body, json.dumps(given), INFERENCE), "R", depth=1) == ["It does not match for Order 1 and Order 2"]


def test_a_missing_document_is_told_once():
    timeline = run(SHOP + rule("Shop.First == Customer.Level"), "{}", INFERENCE)
    assert why(timeline, "R") == ["It needs an XML document of type Shop, and there is none"]


def test_a_field_that_was_set_through_another_selector_is_traced_to_its_step():
    body = SHOP + rule("true", 'Shop.First = "gold"', name="A") + rule('Customer.Level == "gold"')
    given = {"Shop": "<Shop><Customer><Level>a</Level></Customer><Customer><Level>b</Level></Customer></Shop>"}
    timeline = run(body, json.dumps(given), INFERENCE)
    origins = [why_value(timeline, (f"Customer /Shop/Customer[{each}]", "Level"), 1).step for each in (1, 2)]
    assert origins == [1, 0]
    assert why(timeline, "R")[1].startswith("  “A” changed Customer /Shop/Customer[1].Level in step 1, but")
