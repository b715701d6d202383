"""Debugging what cannot be run here: a trace from production, and rules that call code which is not at hand."""

from engine.formats.files import read_document
from engine.formats.saving import write_document
from tests.composer.debugging import FACTS, ORDER, answer, pills, production_trace, run_again, state
from tests.support import document, rule

CALLING = """ruleset "Credit"
rule "Score"
    if this.Score(Name) > 600
    then this.Log("fine")
         Approved = true
"""


def test_a_trace_opens_with_its_rules_in_any_order(analyst, tmp_path):
    analyst.window.files.open_with_types(production_trace(tmp_path), None, None)
    analyst.settle()
    assert analyst.reads("Source of the run") == "From the trace run.trace"
    analyst.press("F9")
    assert ("Total", "900.0 was 1000") in analyst.rows(FACTS)
    analyst.click_row(FACTS, "Discount")
    assert answer(analyst, "Why is Discount 0.1?")[0].startswith("Step 2: “Volume” set it")
    analyst.fill("If", "true")
    assert not analyst.player.is_active


def test_a_trace_that_cannot_be_opened_is_refused_with_the_reason(analyst, tmp_path):
    trace, rules = production_trace(tmp_path)
    with analyst.answering("OK") as said:
        analyst.window.files.open_paths([trace])
    assert "Open the rules “Orders” first" in said[0]
    analyst.open(rules)
    analyst.fill("If", "Amount > 1")
    with analyst.answering(trace, "OK") as said:
        analyst.command("open a trace")
    assert "from other rules" in said[0]
    trace.write_bytes(trace.read_bytes()[:-40])
    with analyst.answering(trace, "OK") as said:
        analyst.press("Ctrl+O")
    assert "damaged" in said[0]


def test_a_run_is_saved_and_opened_again(analyst, tmp_path):
    analyst.open_text("orders.ruleset", ORDER)
    analyst.press("F5")
    facts = analyst.rows(FACTS)
    with analyst.answering(tmp_path / "mine.trace"):
        analyst.command("save the trace")
    analyst.press("Shift+F5")
    analyst.open(tmp_path / "mine.trace")
    assert (state(analyst), analyst.rows(FACTS)) == ("Finished after 4 steps", facts)


def test_stand_ins_are_asked_for_shown_at_work_and_kept_beside_a_rules_file(analyst, tmp_path):
    (tmp_path / "credit.ruleset").write_text(CALLING)
    write_document(read_document(tmp_path / "credit.ruleset"), path := tmp_path / "credit.rules")
    analyst.open(path)
    analyst.press("F5")
    assert "Score is .NET code" in state(analyst)
    analyst.until(lambda: bool(analyst.all("Answer of Score")))
    analyst.fill("Answer of Score", "700")
    run_again(analyst)
    analyst.click("◂ Back to the run")
    assert pills(analyst, "If") == ["✓ 700"]
    calls = [name for name, _ in analyst.rows(FACTS) if name.endswith("stand-in")]
    assert [each.split("(")[0] for each in calls] == ["called Score", "called Log"]
    assert "→ 700" in calls[0]
    analyst.press("Ctrl+S", "Ctrl+W")
    analyst.open(path)
    assert dict(analyst.workspace.ruleset.scenarios[0].answers) == {"Score": "700", "Log": "null"}


def test_an_answer_settles_the_kind_of_a_number_while_it_is_typed(analyst, tmp_path):
    write_document(
        document(rule("true", "Half = this.Score() / 2"), "target rules"),
        path := tmp_path / "half.rules",
        keep_drafts=True,
    )
    analyst.open(path)
    analyst.until(lambda: bool(analyst.all("Answer of Score")))
    analyst.fill("Answer of Score", "7")
    assert not analyst.window.context.checks.fresh.errors
    analyst.type(".5")
    analyst.press("F5")
    assert ("Half", "3.75 was 0") in analyst.rows(FACTS)
