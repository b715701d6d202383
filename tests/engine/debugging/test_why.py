from itertools import pairwise

import pytest

from engine.debugging.explaining.loops import cycle_in
from engine.debugging.explaining.why import outline, why_value, why_waiting
from engine.debugging.explaining.why_not import why_rule
from engine.debugging.recording.recorders import record
from engine.facts.json_codec import parse_facts
from engine.language.checking.rulesets import check
from tests.engine.debugging.looking import INFERENCE, run, why
from tests.engine.debugging.samples import CUSTOMERS, JOIN, SHOP, XML
from tests.support import rule

LATE = rule("Total > 10", "Big = true", name="A") + rule("true", "Total = Price * 2", name="B")


def test_a_silent_rule_names_the_clause_that_failed_with_its_values():
    timeline = run(
        rule('Region == "EU" and Total > 100 and Vip', name="R") + rule("true", "Total = 40", name="A"),
        '{"Region": "EU"}',
    )
    assert why(timeline, "R") == [
        "Its condition was false in step 2",
        "  Total > 100 is false",
        "    Total is 40, from “A”, step 1",
    ]


def test_each_line_leads_to_the_authors_own_text():
    text = "A  >  1 or B<0"
    (line,) = why_rule(run(rule(text), '{"A": 0, "B": 0}'), 0)
    assert [(each.step, each.rule, each.part, text[slice(*each.span)]) for each in line.children] == [
        (1, 0, "if", "A  >  1"),
        (1, 0, "if", "B<0"),
    ]


def test_a_broken_expression_is_no_business_no():
    timeline = run(rule("A / B > 1", name="A") + rule("true", name="B"), '{"A": 1, "B": 0}')
    assert why(timeline, "A", depth=1) == ["Its condition failed in step 1: A number was divided by zero."]
    assert why(timeline, "B", depth=1) == [
        "It was still waiting when an error stopped the run in step 1: A number was divided by zero."
    ]


def test_a_rule_may_be_off_cut_off_by_halt_or_still_waiting():
    timeline = run(rule("true", "Halt", name="A") + rule("true", name="B") + 'rule "C"\n    inactive\n    if true\n')
    assert why(timeline, "C") == ["It is switched off. Make it active to give it a turn"]
    assert why(timeline, "B", depth=1) == ["It was still waiting when “A” stopped the run with Halt in step 1"]
    assert why(timeline, "B", 0) == [
        "It is still waiting",
        "  Every rule waits for its first turn from the start",
        "  It comes after “A”: both have priority 0, so they go in the order of their names",
    ]


def test_an_else_uses_up_the_one_turn():
    body = 'rule "A"\n    once\n    if Total > 10\n    then Big = true\n    else Big = false\n' + rule(
        "true", "Total = 50", name="B"
    )
    assert why(run(body, '{"Total": 0}'), "A", depth=1) == [
        "Its condition was false in step 1, so its Else ran",
        "It fires at most once, and had its turn in step 1",
    ]


@pytest.mark.parametrize(
    ("mode", "reason"), [("explicit", "only an Update wakes"), ("sequential", "evaluated only once")]
)
def test_a_change_that_this_mode_does_not_follow_is_named(mode, reason):
    line = why_rule(run(LATE, '{"Total": 0, "Price": 8}', f"mode {mode}"), 0)[-1]
    assert (line.kind, line.step, line.rule) == ("unnoticed change", 2, 1)
    assert line.words.startswith("“B” changed Total in step 2 (0 → 16), but") and reason in line.words


def test_in_chaining_mode_a_method_changes_a_list_unnoticed():
    timeline = run(rule("Notes.Count > 0", name="A") + rule("true", 'Notes.Add("x")', name="B"), '{"Notes": []}')
    assert why(timeline, "A")[-1].startswith("“B” changed Notes in step 2, but only an assignment")


def test_a_change_that_would_not_have_mattered_is_not_blamed():
    body = (
        "fact L\n    N: int\nfact this\n    Lines: list of L\n"
        + rule("Lines.Count > 5", name="A")
        + rule("true", "Lines[0].N = 2", name="B")
    )
    assert [each.kind for each in why_rule(run(body, '{"Lines": [{"N": 1}]}', "mode sequential"), 0)] == ["false"]


def test_a_value_leads_back_through_the_firings_that_produced_it():
    body = rule("true", "Discount = 0.05", name="A") + rule("Gold", "Discount = Discount + 0.02", name="B")
    body += rule("true", "Total = Price * (1 - Discount)", name="C")
    timeline = run(body, '{"Gold": true, "Price": 100}')
    assert [*outline([why_value(timeline, ("Total",), 3)], 3)] == [
        "Step 3: “C” set it, using",
        "  Price is 100, as at the start",
        "  Discount is 0.07, from “B”, step 2",
        "    Discount is 0.05, from “A”, step 1",
        "    because Gold",
    ]
    assert why_value(timeline, ("Total",), 2).words == "No rule has set it yet"


def test_a_long_chain_is_followed_only_as_far_as_it_is_asked_for():
    line = why_value(run(rule("N < 3000", "N = N + 1"), '{"N": 0}'), ("N",), 3000)
    steps = [(line := line.children[0]).step for _ in range(1500)]
    assert steps[0] == 2999 and all(first - second == 1 for first, second in pairwise(steps))


def test_an_asserted_fact_leads_back_to_the_facts_that_it_was_made_from():
    body = SHOP + rule("Order.Amount > 5", "Assert(new Customer(Id: Order.Customer))")
    timeline = run(body, '{"Order": {"Customer": "x", "Amount": 9}}', INFERENCE)
    assert [*outline([why_value(timeline, ("Customer 1", "Id"), 1)], 2)] == [
        "Step 1: “R” asserted it, using",
        '  Order.Customer is "x", as at the start',
        "  because Order.Amount > 5",
    ]


def test_the_agenda_explains_its_order():
    body = SHOP + rule("Order.Amount > 0", name="Allow") + rule("Order.Amount > 1", name="Deny")
    body += 'rule "First"\n    priority 5\n    if Order.Amount > 1\n'
    timeline = run(body, '{"Order": [{"Amount": 1}, {"Amount": 2}]}', INFERENCE)
    assert [[line.words for line in why_waiting(timeline, each, 0)[1:]] for each in timeline.agenda_at(0)[1:3]] == [
        [
            "It comes after “First” for Order 2: priority 5 is higher than 0",
            "It comes before “Allow” for Order 2: the facts that were asserted first go first",
        ],
        [
            "It comes after “Allow” for Order 1: the facts that were asserted first go first",
            "It comes before “Deny” for Order 2: both have priority 0, "
            "so they go in the order in which they are written",
        ],
    ]


def test_a_missing_fact_suggests_the_nearest_type_name():
    timeline = run(JOIN, '{"Customers": {"Id": "a"}, "Order": {"Customer": "a", "Amount": 500}}', INFERENCE)
    assert why(timeline, "Gold") == [
        "It needs a fact of type Customer, and there is none. One was given as Customers. Did you mean Customer?"
    ]


def test_a_document_type_without_its_project_prefix_is_recognised():
    timeline = run(XML + rule("Customer.Spent > 100"), f'{{"Customers": "{CUSTOMERS}"}}', INFERENCE)
    assert why(timeline, "R")[0].endswith("One was given as Customers. Did you mean Shop.Customers?")


def test_of_several_customers_the_one_that_does_not_qualify_is_explained():
    body = XML + rule("Customer.Spent > 100", 'Customer.Level = "b"')
    assert why(run(body, f'{{"Shop.Customers": "{CUSTOMERS}"}}', INFERENCE), "R", depth=3) == [
        "It fired in step 1 for Customer /Customers/Customer[2]",
        "  It matched from the start",
        "    Customer.Spent > 100 is true",
        "      Customer.Spent is 500, as at the start",
        '  Customer.Level = "b": "a" → "b"',
        "It does not match for Customer /Customers/Customer[1]",
        "  Customer.Spent > 100 is false",
        "    Customer.Spent is 5, as at the start",
    ]


def test_a_failed_join_lists_the_nearest_candidates_first():
    customers = '[{"Id": "ZZZ"}, {"Id": "A-17 "}]'
    orders = '[{"Customer": "Q", "Amount": 1}, {"Customer": "A-17", "Amount": 500}]'
    assert why(run(JOIN, f'{{"Customer": {customers}, "Order": {orders}}}', INFERENCE), "Gold")[:5] == [
        "It does not match for Order 2 and Customer 2",
        "  Order.Customer == Customer.Id is false",
        '    Order.Customer is "A-17", as at the start',
        '    Customer.Id is "A-17 ", as at the start',
        "It does not match for Order 2 and Customer 1",
    ]


@pytest.mark.parametrize(
    ("actions", "told"),
    [
        (
            ["Order.Amount = 0", "Update(Order)"],
            "Its match for Order 1 was withdrawn in step 1, when “A” updated Order 1",
        ),
        (["Retract(Order)"], "Its match for Order 1 was withdrawn in step 1, when “A” retracted Order 1"),
    ],
)
def test_a_withdrawn_match_says_by_whom(actions, told):
    body = SHOP + rule("Order.Amount > 5", *actions, name="A") + rule("Order.Amount > 1", name="B")
    assert why(run(body, '{"Order": {"Amount": 9}}', INFERENCE), "B", depth=1) == [told]


def test_in_inference_mode_a_change_without_update_is_named():
    body = SHOP + rule("Order.Amount > 100", name="Big") + rule("Order.Amount < 10", "Order.Amount = 500", name="Raise")
    assert why(run(body, '{"Order": {"Amount": 9}}', INFERENCE), "Big") == [
        "Its condition holds now for Order 1, but did not when the facts were last matched",
        "  “Raise” changed Order 1.Amount in step 1 (9 → 500), "
        "but there was no Update for it, so the facts were not matched again",
    ]


def test_an_aggregate_over_working_memory_is_worked_out_on_the_record():
    body = SHOP + rule("count(o: Order where o.Customer == Customer.Id) > 2")
    timeline = run(body, '{"Customer": {"Id": "a"}, "Order": [{"Customer": "a"}, {"Customer": "b"}]}', INFERENCE)
    assert why(timeline, "R")[1:] == [
        "  count(o: Order where o.Customer == Customer.Id) > 2 is false: it finds Order 1",
        "    count(o: Order where o.Customer == Customer.Id) is 1",
        "    Order 1 fits",
        "      o.Customer == Customer.Id is true",
        '        o.Customer is "a", as at the start',
        '        Customer.Id is "a", as at the start',
    ]


def test_a_match_on_values_that_changed_without_update_shows_those_values():
    body = SHOP + rule("Order.Amount > 5", "Order.Amount = 0", 'Assert(new Customer(Id: "a"))', name="A")
    timeline = run(
        body + rule('Order.Amount > 1 and Customer.Id == "a"', name="B"), '{"Order": {"Amount": 9}}', INFERENCE
    )
    assert why(timeline, "B")[2:4] == [
        "    Order.Amount > 1 is true: it was matched on values that have changed since, without an Update",
        "      Order.Amount is 9, as at the start",
    ]


def test_the_warning_about_unrelated_selectors_is_part_of_the_answer():
    body = (
        XML + 'fact Status\n    document "Shop.Customers"\n    selector "/Customers/Customer/Level"\n    Note: string\n'
    )
    timeline = run(
        body + rule("Customer.Spent > 100", 'XmlHelper.AddAttribute(Status, ".", "up", "1")'),
        f'{{"Shop.Customers": "{CUSTOMERS}"}}',
        INFERENCE,
    )
    lines = why_rule(timeline, 0)
    assert [each.kind for each in lines] == ["fired", "fired", "note"]
    assert lines[-1].words == timeline.checked.diagnostics[0].message
    assert timeline.facts_at(1)["Shop.Customers 1"].count('up="1"') == 1


LOOPS = {
    "two rules re-trigger each other": (
        "limit 200",
        rule("Shipping >= 0", "Discount = 1", name="Discount")
        + rule("Discount > 0", "Shipping = 0", name="Free")
        + rule("Discount > 5", name="Bystander"),
        '{"Shipping": 5, "Discount": 0}',
        {(0, 1, ("Discount",)), (1, 0, ("Shipping",))},
    ),
    "an always-true rule updates its own fact": (
        f"limit 200\n    {INFERENCE}",
        SHOP + rule('Customer.Id != ""', "Customer.Gold = true", "Update(Customer)"),
        '{"Customer": {"Id": "a"}}',
        {(0, 0, ("Customer",))},
    ),
    "sound rules meet circular data": (
        "limit 200\n    mode explicit",
        "fact this\n    At: string\n    Next: map of string\n"
        + rule("Next.ContainsKey(At)", "At = Next[At]", "Update(At)"),
        '{"At": "A", "Next": {"A": "B", "B": "C", "C": "A"}}',
        {(0, 0, ("At",))},
    ),
}


@pytest.mark.parametrize(("header", "body", "facts", "links"), LOOPS.values(), ids=LOOPS)
def test_a_loop_gives_its_cycle_and_every_way_out_ends_it(header, body, facts, links):
    cycle = cycle_in(run(body, facts, header))
    assert {(each.source, each.target, each.fields) for each in cycle.links} == links
    assert cycle.is_stuck and len(cycle.remedies) >= 2
    for way in cycle.remedies:
        assert record(check(way.ruleset), parse_facts(facts)).error is None, way.words


def test_a_run_that_is_only_long_is_offered_a_higher_limit():
    cycle = cycle_in(run(rule("N < 500", "N = N + 1"), '{"N": 0}', "limit 100"))
    assert not cycle.is_stuck
    assert record(check(cycle.remedies[-1].ruleset), {"N": 0}).facts_at(501) == {"N": 500}


def test_functions_are_shown_as_written_and_a_branch_only_if_it_is_taken():
    timeline = run(rule("IF(A > 1, ROUND(X, 0), MAX(A, 2)) > 1"), '{"A": 2, "X": 2.5}')
    text = "\n".join(outline(why_rule(timeline, 0), 3))
    assert ("ROUND(X, 0) is 3" in text, "A > 1 is yes" in text) == (True, True)
    assert ("Math" in text, "MAX(A, 2) is" in text) == (False, False)
