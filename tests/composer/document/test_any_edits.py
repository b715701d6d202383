"""Any sequence of edits, undone, saves the original bytes. Commands are drawn from the menus, so new ones join in."""

import os
import random
from contextlib import contextmanager

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu

from engine.formats.saving import ruleset_text
from tests.composer.analyst import LEFT, copy_of_sample
from tests.composer.text_tab import open_tab

SEEDS = range(int(os.environ.get("UNDO_SEEDS", "2")))
EDITING_MENUS = ("Edit", "Rule", "Facts", "Terms", "Table", "Test")
# These go to a printer, to other documents, to files of facts or to the solver.
NOT_EDITS = ("Print", "vocabular", "Run on", "Impact", "Check for", "Propose facts")
WORDS = ("Other", "7", "a & <b>", "é😀", "Total", "-")


@contextmanager
def answering_anyhow(analyst, chance):
    """Types a word in each dialog and presses Enter. One that stays open is cancelled."""
    seen = []

    def fill_in(dialog):
        analyst.type(chance.choice(WORDS))
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    def answer():
        dialog = QApplication.activeModalWidget()
        if dialog is None or dialog.windowTitle() == "Please wait" or not dialog.isActiveWindow():
            return
        if dialog in seen or isinstance(dialog, QFileDialog):
            dialog.done(0)
        else:
            seen.append(dialog)
            QTimer.singleShot(0, dialog, lambda: fill_in(dialog))  # which may open another dialog

    timer = QTimer()
    timer.timeout.connect(answer)
    timer.start(5)
    try:
        yield
    finally:
        timer.stop()


def random_edit(analyst, chance):
    def type_in(chord, *texts):
        analyst.press(chord, settle=False)
        analyst.type(chance.choice(texts))

    def press(*chords):
        analyst.press(chance.choice(chords), settle=False)

    def click(*names):
        if found := [each for name in names for each in analyst.all(name)]:
            QTest.mouseClick(chance.choice(found), LEFT)

    def command():
        menus = analyst.window.menuBar().findChildren(QMenu)
        actions = (each for menu in menus if menu.title().replace("&", "") in EDITING_MENUS for each in menu.actions())
        edits = [each for each in actions if each.text() and not any(word in each.text() for word in NOT_EDITS)]
        chance.choice([each for each in edits if each.isEnabled()]).trigger()

    def in_text():
        box = open_tab(analyst)
        box.select((box.text.index("\n", chance.randrange(box.text.rindex("\n"))),) * 2)
        analyst.type(chance.choice([" and true", " # why", "\n", '\nrule "Typed"\n  if true']))

    def replace_all():
        analyst.settle()  # a run that ends turns to the timeline
        type_in("Ctrl+H", "0", " and ", "Total")
        analyst.fill("Replace with", chance.choice(WORDS))
        analyst.until(lambda: bool(analyst.reads("Number found")))
        click("Replace all")

    chance.choice(
        [
            lambda: type_in("Ctrl+2", " and true", " +", "é😀", "\n or (", '"', " and to\n", "12\n"),
            lambda: type_in("F2", "Other\n", "a & <b>", "\n"),
            lambda: type_in("Ctrl+P", "5\n", "-3", "-"),
            lambda: press("Ctrl+R", "Ctrl+Shift+R", "Ctrl+D", "Ctrl+/", "Alt+Up", "Alt+Down"),
            lambda: (press("Ctrl+1"), press("Up", "Down", "End", "Del", "Shift+Down")),
            lambda: (press("Ctrl+5"), press("Down", "End"), type_in("Return", "1\n", "x\n")),
            lambda: press("Ctrl+Z", "Ctrl+Y", "Ctrl+S", "F5", "F10", "Backspace"),
            lambda: (press("Ctrl+2"), press("Home"), press("Shift+F2", "Ctrl+.")),
            lambda: (press("Ctrl+B"), click("Add test", "Add group", "Remove test", "Field or value")),
            in_text,
            replace_all,
            *[command] * 4,
        ]
    )()
    if popup := QApplication.activePopupWidget():
        popup.close()
        analyst.window.activateWindow()
    QApplication.processEvents()
    if not analyst.window.isActiveWindow():
        analyst.settle()


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["order-pricing.ruleset", "expense-claims.rules", "product-returns.xml"])
def test_any_edits_fully_undone_save_to_the_original_bytes(analyst, tmp_path, name, seed):
    path = copy_of_sample(name, tmp_path)
    original = path.read_bytes()
    analyst.open(path)
    chance, document, text = random.Random(seed), analyst.document, ruleset_text(analyst.document.content)
    with answering_anyhow(analyst, random.Random(seed)):
        analyst.press("Ctrl+R", "Ctrl+S")
        assert path.read_bytes() != original
        for _ in range(40):
            random_edit(analyst, chance)
        analyst.press("Ctrl+1", "Ctrl+S")
        while analyst.find("Undo").isEnabled():
            analyst.press("Ctrl+Z", settle=False)
        analyst.press("Ctrl+S")
    assert analyst.document is document
    assert ruleset_text(document.content) == text
    assert path.read_bytes() == original
