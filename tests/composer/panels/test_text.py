"""Editing a whole file in the Text tab."""

from threading import Event

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from composer.panels import text
from tests.composer.analyst import RULES, copy_of_sample
from tests.composer.text_tab import TEXT, open_tab


@pytest.mark.slow
def test_typing_is_applied_after_a_pause_as_one_undo_step(loans):
    box = open_tab(loans)
    loans.press("Ctrl+End")
    loans.type("\nfact Branch\n")
    loans.until(lambda: ("Branch ⋯",) in loans.rows("Fact members"))
    loans.type("    Staff: int\n")
    loans.click_tab("View of the rules", 0)
    loans.settle()
    assert "Staff whole number" in loans.column("Fact members", 0)
    open_tab(loans)
    loans.press("Ctrl+Z")
    assert not loans.document.is_modified
    loans.until(lambda: "Branch" not in box.toPlainText())


@pytest.mark.parametrize("by_mouse", [True, False])
def test_the_window_goes_on_while_text_that_is_slow_to_read_is_left(loans, monkeypatch, by_mouse):
    read, is_told, waits = text._read, Event(), []
    monkeypatch.setattr(text, "_read", lambda *given: (waits.append(is_told.wait(5)), read(*given))[1])
    monkeypatch.setattr(text, "_PAUSE_MS", 60_000)
    open_tab(loans)
    loans.press("Ctrl+End")
    loans.type("\nfact Branch\n")
    timer = QTimer(interval=10, timeout=lambda: QApplication.activeModalWidget() and is_told.set())
    timer.start()
    loans.click_tab("View of the rules", 0) if by_mouse else loans.press("Ctrl+1")
    timer.stop()
    assert all(waits) and loans.document.history.count() == 1
    assert loans.workspace.ruleset.facts[-1].name == "Branch" and len(loans.rows(RULES)) == 5


def test_comments_and_lines_that_cannot_be_read_are_saved(analyst, tmp_path):
    path = tmp_path / "a.ruleset"
    path.write_bytes(b'ruleset "R"\r\nrule "r"\r\n  if Nothing ==\r\n')
    analyst.open(path)
    open_tab(analyst)
    analyst.press("Ctrl+Home")
    analyst.type("# why\n")
    analyst.press("Ctrl+1")
    assert analyst.document.is_modified
    assert analyst.column(RULES, 2) == ["r ✕"]
    open_tab(analyst)
    analyst.press("Ctrl+End")
    analyst.type("rubbish")
    analyst.press("Ctrl+S")
    assert path.read_bytes() == b'# why\r\nruleset "R"\r\nrule "r"\r\n  if Nothing ==\r\nrubbish'


def test_text_that_is_no_document_stays_until_it_is_discarded(loans):
    box = open_tab(loans)
    loans.fill(TEXT, "my notes")
    loans.press("Ctrl+1")
    assert len(loans.rows(RULES)) == 5
    with loans.answering(Qt.Key.Key_Return) as said:
        loans.press("Ctrl+W")
    assert "cannot be saved" in said[0]
    assert box.toPlainText() == "my notes"
    assert "holds no rules" in loans.reads("Problem in the text")
    loans.click("Discard these edits")
    loans.until(lambda: 'rule "Approve"' in box.toPlainText())
    loans.press("Ctrl+Z")
    loans.until(lambda: box.toPlainText() == "my notes")


def test_undo_takes_back_text_that_is_no_document_and_nothing_else(pricing):
    pricing.fill("Description", "Mine")
    box = open_tab(pricing)
    pricing.fill(TEXT, "oops")
    pricing.press("Ctrl+Z")
    pricing.until(lambda: 'description "Mine"' in box.toPlainText())
    assert not pricing.all("Problem in the text")


def test_text_that_is_not_applied_is_never_called_saved(analyst):
    analyst.open_text("a.ruleset", 'ruleset "R"\nrule "r"\n  if true\n')
    open_tab(analyst)
    analyst.fill(TEXT, "my notes")
    analyst.press("Ctrl+S", "Ctrl+1")
    assert "not used or saved" in analyst.reads("State of the file")
    analyst.fill("If", "false")
    assert open_tab(analyst).toPlainText() == "my notes"
    assert "reverses those edits" in analyst.reads("Problem in the text")


def test_a_comment_that_an_xml_file_cannot_keep_is_not_dropped(returns):
    open_tab(returns)
    returns.press("Ctrl+Home")
    returns.type("# ask legal\n")
    returns.press("Ctrl+1")
    box = open_tab(returns)
    assert box.toPlainText().startswith("# ask legal")
    assert "Move “# ask legal”" in returns.reads("Problem in the text")
    returns.press("Ctrl+Home", "Shift+Down", "Backspace")
    box.select((box.text.index("\n    then"),) * 2)
    returns.type(" # ask legal")
    returns.press("Ctrl+1")
    assert "# ask legal" in returns.find("If").toPlainText()


def test_removing_the_selected_rule_in_the_text_selects_another(loans):
    loans.select("Decline the rest")
    open_tab(loans)
    loans.fill(TEXT, 'ruleset "R"\nrule "only"\n  if true')
    loans.press("Ctrl+1")
    assert loans.find("Name").text() == "only"


def test_an_edit_of_the_text_changes_only_its_own_part_of_an_xml_file(analyst, tmp_path):
    path = copy_of_sample("product-returns.xml", tmp_path)
    original = path.read_bytes().replace(b"<then>", b"<then><!-- kept -->")
    path.write_bytes(original)
    analyst.open(path)
    box = open_tab(analyst)
    for old, new in (("150m", "175m"), ("Refuse late", "Deny late")):
        box.select((box.text.index(old), box.text.index(old) + len(old)))
        analyst.type(new)
    analyst.press("Ctrl+S")
    assert path.read_bytes() == original.replace(b">150<", b">175<").replace(b"Refuse late", b"Deny late")
