"""A repository with a ruleset in it, and ways to reach it in the window."""

from engine.formats.saving import ruleset_text
from tests.composer.dialogs import dialog_button, push, working
from tests.support import rule

EXPLORER = "Open files"
FEES = rule("Amount > 10", "Fee = 1", name="Fee") + rule("Amount > 50", "Review = true", name="Review")
FEES += 'scenario "Small"\n    given {"Amount": 20}\n    expect Fee == 1\n'


def search(analyst, text):
    def choose():
        analyst.type(text)
        analyst.until(dialog_button("Open").isEnabled)
        push("Open")

    with working(analyst, choose):
        analyst.press("Ctrl+Shift+O")
    caught_up(analyst)


def caught_up(analyst):
    catalogue = analyst.window.context.catalogue
    catalogue.refresh()
    analyst.until(lambda: not catalogue.job.is_busy)
    analyst.settle()


def explorer(analyst):
    caught_up(analyst)
    return analyst.column(EXPLORER, 0)


def stored(repository, address="Test@1.0"):
    return ruleset_text(repository.open(address).document)
