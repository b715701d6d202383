"""Editing the rules and the fact types of inference mode."""

from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from composer.state import checks
from engine.formats.saving import ruleset_text
from tests.composer.analyst import LEFT, RULES
from tests.composer.forms import open_menu

TYPES = "Fact members"


def test_choosing_inference_changes_the_order_and_the_editor(analyst):
    analyst.open_text("a.ruleset", 'ruleset "R"\nrule "b"\n  if true\nrule "a"\n  if true\n')
    assert analyst.column(RULES, 2) == ["a", "b"]
    assert analyst.all("Fire at most once")
    assert not analyst.all("For")
    analyst.find("Mode").setFocus()
    analyst.press("End")
    assert analyst.column(RULES, 2) == ["b", "a"]
    assert not analyst.all("Fire at most once")
    assert analyst.all("For")


def test_dragging_among_equal_priorities_moves_the_rule_in_the_file(loans):
    viewport, start = loans.point_at(RULES, "Reward no debt")
    _, target = loans.point_at(RULES, "Make an offer")
    QTest.mousePress(viewport, LEFT, pos=start)
    QTest.mouseMove(viewport, target - QPoint(0, 10))
    QTest.mouseRelease(viewport, LEFT, pos=target - QPoint(0, 10))
    assert loans.column(RULES, 1) == ["30", "20", "10 1st", "10 2nd", "0"]
    assert loans.column(RULES, 2)[2] == loans.workspace.item.name == "Reward no debt"
    text = ruleset_text(loans.document.content)
    assert text.index("Reward no debt") < text.index("Make an offer")
    loans.press("Ctrl+Z")
    assert not loans.document.is_modified


def test_the_for_line_shows_its_faults_and_keeps_a_draft(loans):
    loans.select("Make an offer")
    assert loans.reads("Uses") == "Uses Request"
    loans.fill("For", "d: Debt")
    assert loans.reads("Uses") == "Uses d (Debt), Request"
    loans.type("s")
    loans.settle()
    assert "Did you mean Debt?" in loans.reads("Problems in For")
    loans.type(", e")
    loans.select("Approve")
    assert loans.find("For").toPlainText() == "r: Request, i: Income"
    loans.select("Make an offer")
    assert loans.find("For").toPlainText() == "d: Debts, e"
    assert "a name and a type" in loans.reads("Problems in For")
    loans.press("Ctrl+Z")
    assert loans.rule("Make an offer").slots == ()
    assert loans.find("For").toPlainText() == loans.reads("Problems in For") == ""


def test_a_for_line_that_does_not_parse_stops_the_run_and_is_saved(loans, tmp_path):
    loans.select("Make an offer")
    loans.fill("For", "d: Debt, e # which?")
    loans.press("F5")
    assert "cannot run" in loans.reads("State of the run")
    with loans.answering(tmp_path / "loans.ruleset"):
        loans.press("Ctrl+S")
    loans.press("Ctrl+W")
    loans.open(tmp_path / "loans.ruleset")
    loans.select("Make an offer")
    assert loans.find("For").toPlainText() == "d: Debt, e # which?"
    assert "a name and a type" in loans.reads("Problems in For")
    loans.fill("For", "d: Debt")
    assert loans.reads("Uses") == "Uses d (Debt), Request"
    assert "which?" not in ruleset_text(loans.document.content)


def test_side_effects_instances_and_selectivity_are_each_one_undo_step(loans):
    open_menu(loans, "Amount")
    loans.pick("Read once and keep")
    assert ("Amount decimal, kept",) in loans.rows(TYPES)
    for entry, answer in (("How many to expect", "1,200"), ("How many pass", "5")):
        open_menu(loans, "Request")
        with loans.answering(answer):
            loans.pick(entry)
    request = loans.workspace.ruleset.facts[0]
    assert (request.members[1].side_effects, request.instances, request.selectivity) == (False, 1200, 5)
    loans.press("Ctrl+Z", "Ctrl+Z")
    assert loans.document.is_modified
    loans.press("Ctrl+Z")
    assert not loans.document.is_modified


def test_a_setting_on_an_undeclared_fact_leaves_the_other_facts_known(analyst):
    analyst.open_text("a.ruleset", 'ruleset "R"\n  mode inference\nrule "r"\n  if A.N > 1\n  then B.M = 2\n')
    open_menu(analyst, "N")
    analyst.pick("Read once and keep")
    assert analyst.reads("State of the rules") == "No errors so far"
    assert analyst.column(TYPES, 0)[:4] == ["A ⋯", "N ≈ decimal, kept", "B ⋯", "M ≈ decimal"]


def test_a_fact_type_and_its_members_are_added_and_removed(loans):
    with loans.answering("Branch", "Limit"):
        loans.command("add fact type")
    with loans.answering("Branch", "Staff"):
        loans.command("add member")
    assert "Staff decimal" in loans.column(TYPES, 0)
    loans.fill("If", "Branch.Limit > Branch.Staff")
    assert loans.reads("State of the rules") == "No errors so far"
    for name, fault in (("Staff", "Staff"), ("Branch", "no fact named Branch")):
        open_menu(loans, name)
        with loans.answering("Delete it anyway") as said:
            loans.pick("Delete")
        assert fault in said[0]
        assert fault in loans.reads("Problems in If")


def test_types_come_from_a_sample_document(analyst, tmp_path):
    (tmp_path / "order.xml").write_text('<Order><Line qty="1"/><Line qty="2"/></Order>', encoding="utf-8")
    analyst.open_text("a.ruleset", 'ruleset "R"\n  mode inference\nrule "r"\n  if Line.qty > 1\n  then Line.qty = 9\n')
    with analyst.answering(tmp_path / "order.xml"):
        analyst.command("sample xml")
    assert "Line XML  ⋯" in analyst.column(TYPES, 0)
    with analyst.answering(tmp_path / "order.xml"):
        analyst.command("load an xml")
    analyst.press("F5")
    assert analyst.marked_xml() == ['qty="9"']
    assert analyst.rows("Facts at this step")[1] == ("Line[2]/@qty", "9 was 2")

    analyst.fill("If", "Line.qty > 1 and Order.Line.Count == 2")
    analyst.click("Keep these types in the file")
    analyst.press("Ctrl+S", "Ctrl+W")
    analyst.open(tmp_path / "a.ruleset")
    analyst.press("F5")
    assert analyst.marked_xml() == ['qty="9"']


def test_a_check_that_raises_does_not_stay_at_checking(loans, qtbot, monkeypatch):
    with monkeypatch.context() as patch, qtbot.captureExceptions() as raised:
        patch.setattr(checks.CheckInputs, "check", lambda *_: 1 / 0)
        loans.press("Ctrl+/", settle=False)
        assert loans.reads("State of the rules") == "Checking…"
        loans.until(lambda: bool(raised))
    assert loans.reads("State of the rules") == "✕ The rules could not be checked"
    loans.press("Ctrl+Z")
    assert loans.reads("State of the rules") == "No errors so far"
