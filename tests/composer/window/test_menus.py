"""The menus as a whole."""

from collections import Counter

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from tests.composer.dialogs import push, working


def menus(analyst):
    return {each.title(): each for each in analyst.window.menuBar().findChildren(QMenu) if each.title()}


def test_no_two_menus_share_a_letter_and_no_two_commands_a_text(analyst):
    actions = analyst.window.context.actions.values()
    keys = [QKeySequence.mnemonic(title).toString() for title in menus(analyst)]
    uses = Counter([*keys, *(each.text() for each in actions)])
    assert [each for each, count in uses.items() if count > 1] == []


def test_every_menu_fits_the_smallest_screen(analyst):
    assert [title for title, menu in menus(analyst).items() if menu.sizeHint().height() > 660] == []


def test_help_lists_the_keys(analyst):
    def read():
        assert ("Step", "F10") in analyst.rows("Keyboard shortcuts")
        push("Close")

    with working(analyst, read):
        analyst.press("F1")


def test_the_whole_toolbar_shows_in_the_smallest_window(pricing):
    assert pricing.window.width() == 1280 and pricing.all("Export")
