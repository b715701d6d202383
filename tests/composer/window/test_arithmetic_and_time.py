"""A ruleset's arithmetic and time zone, as the window shows and changes them."""

from PySide6.QtCore import QByteArray, QTimeZone

RULES = """ruleset "R"
    this F
{}
fact F
    A: int = 7
    Total: decimal = 0
rule "Old"
    if false
    then Total = A / 4
rule "New"
    if true
    then Total = 1
"""


def test_under_wf_a_quotient_that_is_typed_must_be_settled_but_an_old_one_runs(analyst):
    analyst.open_text("r.ruleset", RULES.format("    arithmetic wf"))
    assert analyst.reads("Options in force") == "WF arithmetic"
    assert not analyst.window.context.checks.diagnostics
    analyst.select("New")
    analyst.fill("Then", "Total = A / 2")
    analyst.press("Ctrl+S")
    analyst.fill("If", "A > 0")
    assert "drops the remainder" in analyst.reads("Problems in Then")
    analyst.click("Keep the remainder")
    assert analyst.rule("New").then.text == "Total = (decimal)A / 2"
    assert not analyst.window.context.checks.diagnostics


def test_an_old_quotient_is_mended_by_a_fix_or_by_choosing_wfs_arithmetic(analyst):
    analyst.open_text("r.ruleset", RULES.format(""))
    analyst.select("Old")
    analyst.click("Drop the remainder")
    assert analyst.rule("Old").then.text == "Total = (int)(A / 4)"
    analyst.press("Ctrl+Z")
    assert [each.code for each in analyst.window.context.checks.diagnostics] == ["whole-quotient"]
    analyst.command("whole numbers wrap")
    assert not analyst.window.context.checks.diagnostics
    analyst.press("Ctrl+S")
    assert "    arithmetic wf\n" in analyst.document.file.path.read_text()


def test_the_zone_is_chosen_shown_and_undone(pricing):
    with pricing.answering("America/New_York"):
        pricing.command("set the time zone")
    assert pricing.workspace.ruleset.timezone == "America/New_York"
    assert pricing.reads("Options in force") == "New York time"
    pricing.press("Ctrl+Z")
    assert pricing.workspace.ruleset.timezone == ""


def test_a_new_ruleset_is_in_the_users_zone(analyst, monkeypatch):
    monkeypatch.setattr(QTimeZone, "systemTimeZoneId", lambda: QByteArray(b"Asia/Kolkata"))
    analyst.press("Ctrl+N")
    assert analyst.workspace.ruleset.timezone == "Asia/Kolkata"
