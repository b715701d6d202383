from pathlib import Path

import pytest

SCORING = """ruleset "Scoring"

rule "Approve"
    if Customer.Score() > 600
    then Approved = true

scenario "Low"
    given {"Customer": {}}
    answer Customer.Score = 550
    expect not fired "Approve"
"""
FIRED = """“Total” fired once in a run of 1 step.
  It fired in step 1
    Quantity >= 0 is true
      Quantity is 2, as at the start
    Total = Price / Quantity: 0 → 5.25
"""


def test_why_explains_a_rule_from_facts_and_from_their_saved_trace(command):
    assert command("why", "orders.ruleset", "order.json", "Total").out == FIRED
    plain = command("run", "orders.ruleset", "order.json", "--json", "--trace")
    assert command("run", "orders.ruleset", "order.json", "--json", "--trace", "--save-trace", "run.trace") == plain
    assert command("why", "orders.ruleset", "run.trace", "Total").out == FIRED
    Path("orders.ruleset").write_text(Path("orders.ruleset").read_text().replace(">= 0", "> 0"))
    refusal = command("why", "orders.ruleset", "run.trace", "Total")
    assert (refusal.status, "the rule “Total” has changed" in refusal.err) == (2, True)


def test_why_answers_for_a_step_and_for_a_row(command):
    Path("orders.csv").write_text("Quantity,Price\n2,3\n-1,3\n")
    assert "It is still waiting" in command("why", "orders.ruleset", "order.json", "Total", "--step", 0).out
    assert "Quantity is -1" in command("why", "orders.ruleset", "orders.csv", "Total", "--row", 2).out
    assert "--row 1 is the first" in command("why", "orders.ruleset", "orders.csv", "Total").err


def test_why_uses_the_answers_of_a_scenario(command):
    Path("scoring.ruleset").write_text(SCORING)
    ending = command("why", "scoring.ruleset", "scenario:Low", "Approve")
    assert (ending.status, ending.out.splitlines()[-1]) == (0, "      Customer.Score() is 550")


def test_a_failed_run_is_explained_and_saved_and_is_still_a_failure(command):
    Path("zero.json").write_text('{"Quantity": 0, "Price": 1}')
    assert command("run", "orders.ruleset", "zero.json", "--save-trace", "run.trace").status == 1
    ending = command("why", "orders.ruleset", "run.trace", "Total")
    assert (ending.status, "An action failed in step 1: A number was divided by zero." in ending.out) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["why", "orders.ruleset", "order.json", "Totl"], "Did you mean Total?"),
        (["why", "orders.ruleset", "order.json", "Total", "--step", 5], "no step 5"),
        (["why", "orders.ruleset", "order.json", "Total", "--row", 2], "fewer than 2 runs"),
        (["why", "orders.ruleset", "scenario:None", "Total"], 'no scenario named "None"'),
        (["why", "orders.ruleset", "empty.trace", "Total"], "not a trace"),
        (["run", "orders.ruleset", "order.json", "--save-trace", "order.json"], "never overwritten"),
        (["run", "orders.ruleset", "order.json", "order.json", "--save-trace", "run.trace"], "several runs"),
    ],
)
def test_a_call_that_cannot_be_answered_is_refused(command, arguments, problem):
    Path("empty.trace").touch()
    ending = command(*arguments)
    assert (ending.status, ending.out, problem in ending.err) == (2, "", True), ending.err
