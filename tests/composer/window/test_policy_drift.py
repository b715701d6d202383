"""A policy that has come apart from its vocabulary, or from what BizTalk runs."""

import shutil

from tests.engine.formats.brl.linked_policies import SKIPPED, capped, links_in, write_limits


def test_a_constant_that_its_vocabulary_has_changed_is_mended_by_a_quick_fix(analyst, tmp_path):
    path = capped(tmp_path)
    write_limits(tmp_path, 12)
    analyst.open(path)
    assert "“Cap” is now 12 in its vocabulary, but this rule still runs with 15." in analyst.reads("Problems in If")
    analyst.click("If")
    analyst.press("Ctrl+.")
    assert analyst.find("If").toPlainText() == "Head.Days > [the cap]"
    analyst.press("Ctrl+S")
    assert ("<int>12</int>" in path.read_text(), links_in(path.read_text(), "Late")[1]) == (True, "cap")
    assert not analyst.window.context.checks.diagnostics


def test_a_rule_that_biztalk_skips_is_shown_with_its_text_and_a_warning(analyst, tmp_path):
    analyst.open(shutil.copy(SKIPPED, tmp_path / "claims.xml"))
    assert analyst.find("Then").toPlainText() == "Head.Points = Head.Points * 2"
    assert any("BizTalk skips this rule" in each.message for each in analyst.window.context.checks.diagnostics)
