"""Moving through a run, stopping it, and asking why."""

import json

import pytest
from PySide6.QtCore import Qt

from tests.composer.analyst import RULES
from tests.composer.debugging import FACTS, ORDER, answer, choose_for_fact, click_gutter, pills, run_again, state

STOPS = "Breakpoints and watches"
LOOP = """ruleset "Loop"
    limit 50
fact this
    A: int = 0
    B: int = 0
rule "Ping"
    if A >= 0
    then B = A + 1
rule "Pong"
    if B >= 0
    then A = B + 1
scenario "Zeros"
    given {}
"""


@pytest.fixture
def orders(analyst):
    analyst.open_text("orders.ruleset", ORDER)
    return analyst


def test_actions_are_stepped_one_by_one_in_both_directions(orders):
    orders.press("F10", "F10")
    seen = []
    for _ in range(3):
        orders.press("Ctrl+F10")
        seen.append((state(orders), pills(orders, "Then"), dict(orders.rows(FACTS))["Discount"]))
    assert seen == [
        ("Paused in step 2 of 4, before action 1 of 2", ["◂ next"], "0"),
        ("Paused in step 2 of 4, before action 2 of 2", ["0 → 0.1", "◂ next"], "0.1 was 0"),
        ("Paused after step 2 of 4", ["0 → 0.1", "no → yes"], "0.1 was 0"),
    ]
    for expected in reversed(seen[:2]):
        orders.press("Ctrl+F9")
        assert (state(orders), pills(orders, "Then"), dict(orders.rows(FACTS))["Discount"]) == expected
    orders.press("Ctrl+F9")
    assert state(orders) == "Paused after step 1 of 4"


def test_a_rule_shows_its_latest_evaluation_so_far(orders):
    orders.press("F5")
    orders.select("Tiny")
    assert pills(orders, "If") == ["✗ 200", "skipped"]
    orders.select("Total")
    assert (orders.reads("Values shown"), pills(orders, "Then")) == ("Values of step 3", ["200 → 180.0"])
    orders.press("F9", "F9")
    orders.select("Total")
    assert (orders.reads("Values shown"), pills(orders, "Then")) == ("Values of step 1", ["0 → 200"])
    orders.select("Tiny")
    assert pills(orders, "If") == []


def test_breakpoints_stop_both_ways_and_follow_a_renamed_rule(orders):
    click_gutter(orders, "Total")
    orders.fill("Name", "Sum")
    orders.press("Return", "F5")
    assert state(orders) == "Paused after step 1 of 4 · ● Breakpoint at “Sum”"
    positions = []
    for key in ("F8", "F8", "Shift+F8", "Shift+F8", "Shift+F8"):
        orders.press(key)
        positions.append(orders.player.position)
    assert positions == [3, 4, 3, 1, 0]
    orders.turn_to("Breakpoints")
    orders.click_row(STOPS, "at “Sum”")
    orders.press("Delete", "F8")
    assert (orders.rows(STOPS), state(orders)) == ([], "Finished after 4 steps")


def test_a_fact_is_watched_and_stopped_at_from_its_menu(orders):
    orders.press("F10")
    choose_for_fact(orders, "Discount", "Stop when Discount changes")
    choose_for_fact(orders, "Total", "Watch it")
    orders.click_row(FACTS, "Total")
    orders.press("Ctrl+F7")
    orders.type("Amount - Totl\n")
    assert "Did you mean" in orders.reads("Problem in what was typed")
    orders.fill("Watch", "Amount / Discount\n")
    assert orders.rows(FACTS)[1][1].startswith("✕")
    orders.press("F8")
    assert orders.player.position == 2
    assert orders.rows(FACTS)[:2] == [("◉ Total", "200"), ("◉ Amount / Discount", "2000")]


def test_a_breakpoint_on_nothing_is_pointed_out_and_the_others_still_stop(orders):
    orders.press("Shift+F7")
    orders.type("Totl changes\nReview\n")
    orders.press("F5")
    assert state(orders).startswith("Paused after step 2 of 4 · ● Breakpoint when Review · ⚠ Cannot stop when Totl")


def test_each_line_of_a_why_leads_to_its_step(orders):
    orders.press("F5")
    orders.click_row(FACTS, "Total")
    lines = answer(orders, "Why is Total 180.0?")
    assert lines[0] == "Step 3: “Total” set it, using"
    orders.click_row("Answer", "Discount is 0.1, from “Volume”, step 2")
    assert (orders.player.position, orders.workspace.item.name) == (2, "Volume")
    assert answer(orders, "Why is Total 180.0?") == lines
    orders.click_row("Agenda", "▸ Total")
    assert answer(orders, "Why is “Total” waiting?")[:2] == [
        "It was woken by “Volume” in step 2, through Discount",
        "It is next",
    ]
    orders.press("Shift+F5")
    assert not orders.all("Answer")


def test_why_not_needs_no_run_first(orders):
    orders.select("Tiny")
    orders.click("Why or why not")
    assert answer(orders, "Why did “Tiny” not fire?")[1] == "Amount < 10 is false"
    assert orders.workspace.item.name == "Tiny"


def test_an_edit_runs_again_to_the_same_place_and_marks_what_differs(orders):
    orders.press("F10", "F10", "F10", "F10")
    orders.select("Volume")
    orders.fill("Then", "Discount = 0.")
    assert state(orders) == "The run is out of date because of an edit."
    orders.type("25")
    run_again(orders)
    assert (state(orders), orders.workspace.item.name) == ("Paused after step 3 of 4", "Volume")
    assert orders.find("Then").hasFocus()
    assert ("Total", "150.00 ≠ 180.0 before the edit") in orders.rows(FACTS)
    assert orders.reads("Next step that the edit changed") == "≠ 2 steps changed"
    orders.click("Next step that the edit changed")
    assert orders.player.position == 2


def test_the_test_facts_stay_in_view_while_they_are_edited(orders):
    orders.press("F5")
    orders.click("Edit test facts")
    orders.click_tab("View of the test facts", 1)
    orders.fill("Test facts as JSON", '{"Amount": 50}')
    run_again(orders)
    assert orders.find("Test facts as JSON").hasFocus()
    assert orders.reads("Next step that the edit changed").endswith("1 step gone")
    orders.click("◂ Back to the run")
    assert ("Total", "50 ≠ 180.0 before the edit") in orders.rows(FACTS)


def test_with_a_host_the_run_waits_to_be_asked(orders, tmp_path):
    (tmp_path / "quiet_host.py").write_text("")
    orders.window.files.open_with_types([], None, str(tmp_path / "quiet_host.py"))
    orders.press("F10", "F10")
    orders.fill("If", "Amount > 1 and Discount < 1")
    assert orders.player.is_outdated
    assert not orders.player.is_running
    orders.click("Run again to the same step")
    assert state(orders) == "Paused after step 1 of 4"


def test_a_loop_is_drawn_and_a_way_out_is_one_undoable_edit(analyst):
    analyst.open_text("loop.ruleset", LOOP)
    before = analyst.workspace.ruleset
    analyst.press("F5")
    answer(analyst, "Why does the run not end?")
    links = sorted(analyst.find("The loop").accessibleDescription().splitlines())
    assert links == ["“Ping” wakes “Pong” through B", "“Pong” wakes “Ping” through A"]
    analyst.find("The loop").grab()
    analyst.click_row("Answer", "→ Let “Ping” fire at most once")
    run_again(analyst)
    assert state(analyst) == "Finished after 2 steps"
    assert analyst.workspace.ruleset.scenarios == before.scenarios
    analyst.until(lambda: not analyst.all("Answer"))
    analyst.press("Ctrl+Z")
    assert analyst.workspace.ruleset == before


def test_an_error_and_a_wrapped_number_are_marked(analyst):
    rules = 'rule "Grow"\n    if true\n    then B = B + 1\nrule "Split"\n    if B < 0 and 1 / A > 0\n    then Halt\n'
    types = "fact this\n    A: int = 0\n    B: int = 2147483647\n"
    analyst.open_text("a.ruleset", f'ruleset "T"\n    arithmetic wf\n{types}{rules}')
    analyst.press("Shift+F7")
    analyst.find("Stop at wrapped numbers").click()
    analyst.press("F5")
    assert (analyst.player.position, pills(analyst, "Then")) == (1, ["2147483647 → -2147483648 ⚠ wrapped"])
    analyst.press("F8")
    assert pills(analyst, "If") == ["✓ -2147483648", "⚠ error"]
    assert answer(analyst, "Why did the run stop?")[0].startswith("Its condition failed in step 2")


def test_a_table_shows_the_row_that_hit_and_the_cell_that_failed(analyst):
    rows = "    | if Zone | if Kilos | then Fee |\n    | 1 | - | 5 |\n    | 2 | < 1 | 6 |\n    | 2 | - | 7 |\n"
    types = "fact this\n    Zone: int = 2\n    Kilos: int = 3\n    Fee: int = 0\n"
    analyst.open_text(
        "a.ruleset", f'ruleset "T"\n{types}table "Fee"\n    hit first\n{rows}scenario "S"\n    given {{}}\n'
    )
    analyst.press("F5")
    evaluation = analyst.window.context.grid.evaluation
    assert (set(evaluation.hits), [*map(evaluation.failed_column, range(4))]) == ({2}, [0, 1, None, None])
    analyst.press("F9")
    assert not analyst.window.context.grid.evaluation.hits


def test_a_cancelled_run_keeps_its_steps(analyst):
    analyst.open_text("loop.ruleset", LOOP.replace("limit 50", "limit 2000000000"))
    analyst.press("F5", settle=False)
    analyst.until(lambda: "steps so far" in state(analyst))
    analyst.click("Cancel")
    assert state(analyst) == f"Cancelled after {len(analyst.player.steps):,} steps"


def test_other_facts_are_debugged_without_changing_the_document(orders):
    orders.player.debug({"Amount": 5}, "A small order", "Tiny")
    orders.settle()
    assert (state(orders), orders.workspace.item.name) == ("Paused after step 3 of 5", "Tiny")
    assert orders.reads("Source of the run") == "A small order"
    assert not orders.document.is_modified
    orders.click("Keep as test facts")
    kept = orders.workspace.ruleset.scenarios[-1]
    assert (kept.name, json.loads(kept.given)) == ("A small order", {"Amount": 5})


def test_many_facts_are_listed_in_pages(analyst):
    rule = 'rule "Mark"\n    if A.N == 230\n    then A.N = -1\n'
    analyst.open_text("a.ruleset", f'ruleset "T"\n    mode inference\nfact A\n    N: int\n{rule}')
    analyst.player.debug({"A": [{"N": each} for each in range(250)]}, "Many")
    analyst.settle()
    assert analyst.column(FACTS, 0) == ["1 to 100", "101 to 200", "201 to 250", "A 231", "N"]
    analyst.click_row(FACTS, "201 to 250")
    analyst.press("Right")
    assert analyst.column(FACTS, 0)[3] == "A 201"
    assert analyst.find(RULES).model().index(0, 4).data(Qt.ItemDataRole.DisplayRole) == "✓ fired"


def test_an_xml_node_is_explained_and_stopped_at(returns):
    returns.press("F10", "F10", "F10", "F10")
    returns.click_row(FACTS, "Decision/Total")
    lines = answer(returns, "Why is Decision.Total 140?")
    assert any(each.startswith("Item.Refund is 140") for each in lines)
    choose_for_fact(returns, "Decision/Total", "Stop when")
    returns.click("Continue")
    assert state(returns).startswith("Paused after step 4 of 5 · ● Breakpoint when Decision")


def test_a_change_is_stopped_at_in_a_type_whose_name_has_dots(analyst):
    rules = 'rule "A"\n    for o: `Shop.Order`\n    if o.N == 0\n    then o.N = 1\n'
    analyst.open_text("a.ruleset", f'ruleset "T"\n    mode inference\nfact `Shop.Order`\n    N: int\n{rules}')
    analyst.press("F10")
    choose_for_fact(analyst, "N", "Stop when")
    choose_for_fact(analyst, "N", "Watch it")
    analyst.click("Continue")
    assert state(analyst).endswith("Breakpoint when Shop.Order 1.N changes")
    assert analyst.rows(FACTS)[0][1] == "1"
