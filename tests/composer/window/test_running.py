from threading import Event

from composer.state.background import LatestJob
from tests.composer.analyst import RULES


def open_text(analyst, folder, text):
    (folder / "test.ruleset").write_text(f'ruleset "Test"\nfact this\n    A: int = 0\n{text}')
    analyst.open(folder / "test.ruleset")


def test_stepping_shows_the_agenda_and_what_changed(pricing):
    pricing.press("F10")
    assert pricing.column("Agenda", 1) == ["not evaluated yet"] * 5
    pricing.press("F10", "F10", "F10")
    assert pricing.reads("State of the run") == "Paused after step 3 of 8"
    assert pricing.rows("Agenda")[0] == (
        "▸ Total priority 50",
        "woken by “Volume discount” in step 3, through Discount",
    )
    assert ("Discount", "5% was 0%") in pricing.rows("Facts at this step")
    assert pricing.column(RULES, 4)[:6] == ["✓ fired", "▸ next", "✓ fired", "waiting", "waiting", "off"]
    assert pricing.workspace.item.name == "Volume discount"
    pricing.press("F9")
    assert ("Discount", "0%") in pricing.rows("Facts at this step")
    pricing.press("F8")
    assert pricing.column(RULES, 4)[:5] == ["✓ fired", "✓ fired ×4", "✓ fired", "✓ fired", "✓ fired"]
    pricing.press("Shift+F5")
    assert ("Quantity", "40") in pricing.rows("Test facts")


def test_the_slider_the_cards_and_the_trace_move_through_the_run(pricing):
    pricing.press("F5", "Ctrl+7", "Home", "Right")
    assert pricing.player.position == 1
    pricing.click_row("Steps", "1  Subtotal", column=3)
    assert pricing.player.position == 4
    pricing.press("Ctrl+9", "Down")
    assert pricing.player.position == 5
    assert pricing.rows("Trace")[4] == (
        "5",
        "Gold bonus",
        "✓ true",
        "Discount 5% → 7%, Review no → yes",
        "woke Total",
    )


def test_an_error_shows_on_its_step_with_what_was_printed_before(analyst, tmp_path):
    open_text(
        analyst,
        tmp_path,
        'rule "Greet"\n    if true\n    then Console.WriteLine("<b>hi")\n'
        'rule "Split"\n    if 1 / A > 0\n    then Halt\n',
    )
    analyst.press("F5", "Ctrl+9")
    assert analyst.column("Trace", 2) == ["✓ true", "✕ error"]
    assert analyst.column("Trace", 3)[0] == "printed “<b>hi”"
    assert analyst.workspace.item.name == "Split"
    assert analyst.reads("Outcome").startswith("✕ Step 2:")
    analyst.press("F9")
    assert analyst.reads("Outcome") == ""


def test_a_loop_is_shown_without_making_a_row_for_each_step(analyst, tmp_path):
    open_text(analyst, tmp_path, 'rule "Again"\n    if A >= 0\n    then A = A + 1\n')
    analyst.press("F5")
    assert len(analyst.player.steps) >= 65_536
    assert "Again" in analyst.reads("Outcome")
    analyst.find("Steps").grab()
    assert 0 < analyst.find("Steps").rows.row_at.cache_info().misses < 50
    analyst.press("Ctrl+7", "Home", "Right")
    assert analyst.rows("Facts at this step") == [("A", "1 was 0")]


def test_a_long_run_can_be_cancelled(analyst, tmp_path):
    path = tmp_path / "long.ruleset"
    path.write_text('ruleset "Long"\n    limit 2000000000\nrule "Again"\n    if A >= 0\n    then A = A + 1\n')
    analyst.open(path)
    analyst.press("F5", settle=False)
    assert analyst.reads("State of the run").startswith("Running…")
    analyst.click("Cancel")
    assert not analyst.player.is_running


def test_a_stale_answer_is_dropped(qapp, qtbot):
    job, answers, started = LatestJob(qapp), [], Event()
    job.start(lambda cancel: (started.set(), cancel.wait()) and "stale", answers.append)
    started.wait()
    job.start(lambda _: "skipped", answers.append)
    job.start(lambda _: "fresh", answers.append)
    qtbot.waitUntil(lambda: not job.is_busy)
    assert answers == ["fresh"]


def test_results_are_gone_before_any_panel_sees_changed_rules(pricing):
    pricing.press("Ctrl+T")
    assert pricing.column(RULES, 4)[-1] == "✓ true"
    pricing.press("Ctrl+Shift+R")
    assert pricing.column(RULES, 4)[-2:] == ["", ""]
