from itertools import count

import pytest

from engine.background import paced
from engine.execution.loading import RuleSource
from engine.repository.repository import Repository
from tests.composer.dialogs import push, working
from tests.composer.repositories import search
from tests.engine.analysis.planted_faults import ORDER, rules, table
from tests.support import document, rule

FAULTY = 'ruleset "Orders"\n' + ORDER + rules("Per item | - | Price > 0 | Total = Price / Quantity")


@pytest.fixture(autouse=True)
def no_pause(monkeypatch, private_folders):
    monkeypatch.setattr("composer.state.checks._SOLVER_PAUSE_MS", 0)


def problems(analyst):
    analyst.settle()
    analyst.until(lambda: analyst.window.context.findings.is_fresh)
    analyst.turn_to("Problems")
    return analyst.rows("Problems")


@pytest.fixture
def orders(analyst):
    analyst.open_text("orders.ruleset", FAULTY)
    return analyst


@pytest.mark.slow
def test_a_finding_opens_its_example_in_one_click_and_goes_when_mended(orders):
    message = "Quantity can be 0, and Price / Quantity then fails. Test for that first."
    assert problems(orders) == [("⚠ Finding", "Per item", message, "Debug example", "Waive…")]
    assert orders.reads("State of the rules") == "1 finding"
    orders.click_row("Problems", "Per item", column=3)
    assert orders.player.recording.timeline.error.kind == "DivideByZero"
    assert not orders.document.is_modified
    orders.press("Shift+F5")
    orders.fill("If", "Quantity > 0")
    assert problems(orders) == []


def test_a_look_up_that_leaves_a_zero_is_made_required_in_one_click(analyst):
    facts = "fact this\n    Area: string\n    Rate: decimal = 0\n    Due: decimal = 0\n"
    rates = table("first", "if Area | then Rate", '"A" | 1', settings="priority 1")
    analyst.open_text("rates.ruleset", f'ruleset "Rates"\n{facts}{rates}' + rule("true", "Due = Rate"))
    assert problems(analyst)[0][-1] == "Make required"
    analyst.click_row("Problems", "T", column=4)
    assert analyst.workspace.ruleset.rules[0].table.required
    assert [each[0] for each in problems(analyst)] == ["? Assumed"]


def test_a_finding_is_waived_with_a_reason_and_unwaived_from_the_keyboard(orders):
    problems(orders)
    with orders.answering("Orders are never empty"):
        orders.click_row("Problems", "Per item", column=4)
    ((kind, _, message, _, link),) = problems(orders)
    assert (kind, message.partition(" ·")[0], link) == ("✓ Waived", "“Orders are never empty”", "Unwaive")
    orders.press("Ctrl+S")
    assert 'waive division-by-zero "Orders are never empty"' in orders.document.file.path.read_text()
    orders.click_row("Problems", "Per item")
    orders.command("Waive the finding")
    assert problems(orders)[0][0] == "⚠ Finding"
    orders.press("Ctrl+Z")
    assert problems(orders)[0][0] == "✓ Waived"


def test_a_hidden_row_leads_to_its_place(analyst):
    rows = table("first", "if Price | then Total", "> 10 | 1", "> 20 | 2", "- | 3")
    analyst.open_text("orders.ruleset", FAULTY.replace("Price > 0", "Quantity > 0") + rows.replace("Total", "Count"))
    problems(analyst)
    analyst.click_row("Problems", "T · Row 2")
    assert analyst.workspace.item.name == "T"


def test_a_long_check_is_cancelled_and_then_not_called_fine(analyst, monkeypatch):
    def endless(*_):
        for _ in paced(count()):
            pass

    monkeypatch.setattr("composer.state.checks._report", endless)
    analyst.open_text("orders.ruleset", FAULTY)
    analyst.until(lambda: analyst.window.context.findings.job.is_busy)
    analyst.turn_to("Problems")
    analyst.click_row("Problems", "Cancel", column=4)
    assert [(row[0], row[4]) for row in analyst.rows("Problems")] == [("? Not checked", "Check now")]
    assert analyst.reads("State of the rules") == "Not fully checked"


def test_what_was_assumed_is_listed_and_is_not_called_no_problems(analyst):
    analyst.open_text("orders.ruleset", FAULTY.replace("Total = Price / Quantity", "Count = Boxes + Quantity"))
    ((kind, _, message, *_),) = problems(analyst)
    assert (kind, message.partition(",")[0]) == (
        "? Assumed",
        "Assumed for “Per item”: numbers in the facts stay within a million",
    )
    assert analyst.reads("State of the rules") == "Checked with assumptions"


def test_facts_are_proposed_beside_why_not(pricing):
    pricing.workspace.select_facts(1)
    pricing.select("Gold bonus")
    pricing.press("F6")
    pricing.until(lambda: bool(pricing.all("Propose facts")))
    pricing.settle()
    pricing.click("Propose facts")
    pricing.until(lambda: bool(pricing.all("Debug with them")))
    assert pricing.reads("Proposal") == 'It fires if Level is "Gold" instead of "Basic".'
    pricing.click("Debug with them")
    recording = pricing.player.recording
    assert recording.count(pricing.workspace.selection.item[1], True, len(recording.timeline.steps)) == 1


def test_proposed_facts_can_be_kept(pricing):
    pricing.workspace.select_facts(1)
    pricing.select("Volume discount")
    pricing.press("Ctrl+F6")
    pricing.until(lambda: bool(pricing.all("Keep as test facts")))
    pricing.click("Keep as test facts")
    assert pricing.workspace.ruleset.scenarios[-1].name == "Fires Volume discount"


def test_scenarios_are_proposed_in_one_step(pricing):
    before, runs = pricing.workspace.ruleset.scenarios, pricing.window.context.scenario_runs
    pricing.command("Propose scenarios")
    pricing.until(lambda: len(pricing.workspace.ruleset.scenarios) > len(before) and runs.is_fresh)
    assert not any(each.missed for each in runs.report.coverage.values())
    pricing.press("Ctrl+Z")
    assert pricing.workspace.ruleset.scenarios == before


@pytest.mark.parametrize(("condition", "mark"), [("Quantity >= 1", "✓"), ("Quantity > 1", "≠")])
def test_the_compare_tab_tells_whether_results_differ(pricing, condition, mark):
    pricing.select("Subtotal")
    pricing.fill("If", condition)
    pricing.command("Compare")
    pricing.until(lambda: pricing.reads("Behaviour")[:1] in ("✓", "≠", "?"))
    assert pricing.reads("Behaviour")[0] == mark
    if mark == "≠":
        pricing.click("Debug example")
        assert '"Quantity": 1' in pricing.player.source.given


def test_the_compare_tab_says_what_it_assumed(pricing):
    pricing.select("Subtotal")
    pricing.fill("Then", "Subtotal = Quantity * Price * 4 / 4")
    pricing.command("Compare")
    pricing.until(lambda: pricing.reads("Behaviour")[:1] in ("✓", "≈", "≠", "?"))
    assert pricing.reads("Behaviour").startswith(
        "≈ Both give the same results, assuming that no calculation needs more"
    )


def test_versions_that_differ_only_in_their_schema_are_not_called_the_same(analyst):
    def types(default):
        fee = {"type": "number", "default": default}
        return RuleSource(schema={"type": "object", "properties": {"Amount": {"type": "number"}, "Fee": fee}}).types

    with Repository(author="Author") as repository:
        repository.add(document(rule("Amount > 10", "Fee = 1")), schema=types(0))
        repository.publish(repository.review("Test@1.0"))
        repository.copy("Test@1.0")
        draft = repository.open("Test@1.1")
        repository.save("Test@1.1", draft.document, base=draft.revision, schema=types(5))
    search(analyst, "")
    analyst.command("Compare")
    analyst.until(lambda: analyst.reads("Behaviour")[:1] in ("✓", "≈", "≠", "?"))
    assert analyst.reads("Behaviour").startswith("≠ Results differ: Fee is 5 instead of 0.")

    def look():
        assert "the types that come from a schema have changed" in analyst.reads("Summary of changes")
        push("Cancel")

    with working(analyst, look):
        analyst.click("Publish…")


def test_no_problems_is_said_only_once_the_search_has_answered(orders, monkeypatch):
    orders.fill("If", "Quantity > 0")
    assert (problems(orders), orders.reads("State of the rules")) == ([], "No problems")
    monkeypatch.setattr("composer.state.checks._SOLVER_PAUSE_MS", 10**7)
    orders.fill("If", "Quantity >= 0")
    assert orders.reads("State of the rules") == "No errors so far"
    orders.window.context.findings.cancel()
    assert orders.reads("State of the rules") == "Not fully checked"
