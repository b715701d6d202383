"""Stepping through rules that run on a working memory."""

import json

import pytest
from PySide6.QtCore import Qt

from tests.composer.analyst import RULES
from tests.support import CORPUS

FACTS = "Facts at this step"
LOAN_EXAMPLE = CORPUS.parent / "examples" / "loan.ruleset"


def set_so_far(analyst):
    rows = analyst.rows(FACTS)
    return rows[: rows.index(("GIVEN", ""))]


def facts_named(analyst):
    return [name for name, value in analyst.rows(FACTS) if not value and name not in ("GIVEN", "Nothing yet")]


def card(analyst, number):
    return analyst.find("Steps").model().index(0, number - 1).data(Qt.ItemDataRole.ToolTipRole)


def test_stepping_through_the_loan_sample(loans):
    assert loans.reads("State of the rules") == "No errors so far"
    loans.click("Step")
    assert loans.rows("Agenda") == [
        ("▸ Drop settled debts priority 30", "for Debt 1"),
        ("Approve priority 20", "for Request 1, Income 1"),
        ("Decline the rest priority 0", "for Request 1"),
        ("Decline the rest priority 0", "for Request 2"),
    ]
    assert loans.column(RULES, 4) == ["▸ next", "waiting", "– no match", "– no match", "waiting"]

    loans.click("Step")
    assert "Debt 1 ✕ retracted" in facts_named(loans)

    loans.click("Step")
    assert facts_named(loans) == ["Request 1 ↻ updated", "Request 2", "Income 1", "Income 2", "Debt 2"]
    assert ("Status", "Approved was Open") in loans.rows(FACTS)
    assert loans.column("Agenda", 1) == ["for Request 1", "for Request 2"]
    assert "Request 1\nIncome 1" in card(loans, 2)

    loans.click("Step")
    assert set_so_far(loans)[-3:] == [("Offer 1 + asserted", ""), ("Borrower", "B-17"), ("Rate", "5.2")]
    loans.click("Step")
    assert set_so_far(loans)[-1] == ("Rate", "4.8 was 5.2")
    loans.click("Continue")
    assert loans.reads("State of the run") == "Finished after 5 steps"
    assert ("Status", "Declined was Open") in loans.rows(FACTS)

    loans.press(*["F9"] * 5)
    assert facts_named(loans) == ["Request 1", "Request 2", "Income 1", "Income 2", "Debt 1", "Debt 2"]


@pytest.mark.skipif(not LOAN_EXAMPLE.exists(), reason="the shared examples are absent")
def test_stepping_through_the_shared_loan_example(analyst):
    analyst.open(LOAN_EXAMPLE)
    analyst.press("F10")
    assert analyst.rows("Agenda") == [
        ("▸ Evaluate income priority 0", "for StaffApplication 1, Property 1, BureauScore 1")
    ]
    analyst.press("F10")
    assert "CreditRating 1 + asserted" in facts_named(analyst)
    analyst.press("F10")
    assert "StaffApplication 1 ↻ updated" in facts_named(analyst)
    assert ("Approved", "yes was no") in analyst.rows(FACTS)
    analyst.press("F10")
    assert "Letter 1 + asserted" in facts_named(analyst)
    assert analyst.reads("State of the run") == "Finished after 3 steps"

    analyst.press("Ctrl+L", "Down", "Return", "F5")
    assert analyst.reads("State of the run") == "Finished. No rule matched these facts."


def test_the_trace_names_facts_shows_the_four_events_and_is_saved(loans, tmp_path):
    loans.press("F5", "Ctrl+9")
    changes = 'Request 1.Status "Open" → "Approved", updated Request 1'
    assert loans.rows("Trace")[1] == ("2", "Approve", "for Request 1, Income 1", changes, "woke Make an offer")
    loans.click("Show tracking events")
    kinds = {"Fact activity", "Condition test", "Agenda update", "Rule fired"}
    assert set(loans.column("Tracking events", 1)) == kinds
    loans.click_row("Tracking events", "3")
    assert loans.reads("State of the run") == "Paused after step 3 of 5"

    with loans.answering(tmp_path / "trace.jsonl"):
        loans.click("Save the trace")
    events = [json.loads(line) for line in (tmp_path / "trace.jsonl").read_text(encoding="utf-8").splitlines()[1:]]
    assert len(events) == len(loans.rows("Tracking events"))
    assert [each["rule"] for each in events if each["event"] == "RULE FIRED"] == [e.name for e in loans.player.steps]


def test_a_fact_that_no_rule_can_use_is_pointed_out(loans):
    loans.click_tab("View of the test facts", 1)
    loans.fill("Test facts as JSON", '{"Reqest": {"Amount": 1}}')
    loans.click_tab("View of the test facts", 0)
    assert "Did you mean Request?" in loans.column("Test facts", 0)[-2]
    loans.press("F5")
    warning = loans.reads("Warnings about the facts")
    assert "No rule can use a fact of type Reqest" in warning
    assert "Did you mean Request?" in warning


def test_facts_are_added_edited_and_removed(loans):
    loans.click_row("Test facts", "Offer")
    loans.click("Add")
    loans.click("Add")
    loans.press("Down", "Down", "Return")
    loans.type("7\n")
    loans.click_row("Test facts", "Debt 1")
    loans.click("Remove")
    given = json.loads(loans.workspace.ruleset.scenarios[0].given)
    assert given["Offer"] == [{"Borrower": "", "Rate": 0}, {"Borrower": "", "Rate": 7}]
    assert given["Debt"] == [{"Borrower": "B-42", "Balance": 24000}]
    loans.press(*["Ctrl+Z"] * 4)
    assert not loans.document.is_modified


def test_text_can_be_a_fact(analyst):
    rule = 'rule "r"\n  for s: string\n  if s == "<go"\n  then Retract(s)\n'
    analyst.open_text("a.ruleset", f'ruleset "R"\n  mode inference\n{rule}')
    analyst.click_row("Test facts", "string")
    analyst.click("Add")
    analyst.press("Return")
    analyst.type("<go\n")
    analyst.press("F10")
    assert analyst.rows(FACTS) == [("Nothing yet", ""), ("GIVEN", ""), ("string 1 <go", "")]
    analyst.press("F10")
    assert analyst.rows(FACTS) == [("string 1 ✕ retracted", "")]


def test_the_limit_stops_a_loop_and_can_be_lifted(loans):
    loans.select("Reward no debt")
    loans.fill("If", "Offer.Rate > -10")
    loans.fill("Then", "Offer.Rate = Offer.Rate - 1\nUpdate(Offer)")
    with loans.answering("10"):
        loans.command("limit of a run")
    assert loans.reads("Options in force") == "limit 10"
    loans.press("F5")
    assert loans.reads("State of the run").startswith("✕ Stopped by an error")
    assert "Reward no debt" in loans.reads("State of the run")
    with loans.answering(""):
        loans.command("limit of a run")
    loans.press("F5")
    assert loans.reads("State of the run") == "Finished after 20 steps"


def test_ties_can_go_to_the_newest_fact(loans):
    loans.command("ties go to the newest")
    loans.press("F10")
    assert loans.column("Agenda", 1)[-2:] == ["for Request 2", "for Request 1"]
    loans.press("Ctrl+Z")
    assert not loans.window.context.actions["ties"].isChecked()


def test_a_rule_can_run_another_ruleset_of_the_file(analyst):
    half = 'ruleset "{}"\n  mode inference\nfact A\n  N: int\nrule "r"\n  if true\n  then {}\n'
    analyst.open_text("two.ruleset", half.format("Outer", 'Run("Inner", A)') + half.format("Inner", "A.N = 4"))
    analyst.press("F5")
    assert analyst.rows(FACTS) == [("A 1", ""), ("N", "4 was 0")]
