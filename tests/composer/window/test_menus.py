"""The menus as a whole."""

from collections import Counter

import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from composer.state.workspace import Spot
from composer.window.view_menu import _PANELS
from tests.composer.dialogs import push, working


def menus(analyst):
    return {each.title(): each for each in analyst.window.menuBar().findChildren(QMenu) if each.title()}


def test_no_two_menus_share_a_letter_and_no_two_commands_a_text(analyst):
    actions = analyst.window.context.actions.values()
    keys = [QKeySequence.mnemonic(title).toString() for title in menus(analyst) if "&" in title]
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


@pytest.mark.parametrize("spot", _PANELS, ids=lambda each: each.name)
def test_going_to_a_panel_gives_it_the_focus(pricing, spot):
    """The spot needs a page, and a panel that answers `on_reveal`. A bare QWidget is only the page around it."""
    pricing.press("F5", "F9")  # the agenda shows only during a run
    pricing.command("Go to rule editor" if spot is Spot.RULES else "Go to rules")
    before = QApplication.focusWidget()
    pricing.command(f"Go to {_PANELS[spot][0]}")
    after = QApplication.focusWidget()
    assert after not in (None, before) and type(after) is not QWidget
