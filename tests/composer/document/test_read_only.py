"""Whatever would change a published version is greyed out, and comes back in its copy."""

from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication

from composer.state.workspace import Spot
from engine.formats.files import read_document
from engine.repository.records import Address
from engine.repository.repository import Repository
from tests.composer.analyst import RULES, copy_of_sample

EDITS = {
    *("add_rule", "add_table", "duplicate", "delete", "switch", "set_priority", "set_limit", "rename_symbol"),
    *("build_clause", "insert_function", "add_member", "add_term", "share_terms", "keep_scenario", "import_scenarios"),
}


@pytest.fixture
def published(analyst):
    with Repository() as repository:
        repository.add(read_document(copy_of_sample("order-pricing.ruleset", Path.cwd())))
        repository.publish("Order pricing@1.0")
    analyst.window.context.catalogue.opening.emit(Address.of("Order pricing@1.0"), None)
    analyst.settle()
    return analyst


def enabled(analyst):
    return {name for name, action in analyst.window.context.actions.items() if action.isEnabled()}


def test_commands_that_edit(published):
    assert not EDITS & enabled(published)
    assert {"run", "find", "copy_rules", "export_rules", "new_facts"} <= enabled(published)
    assert not published.find(RULES).movable_rows
    published.click("Edit as new version")
    assert enabled(published) >= EDITS
    assert "add_ruleset" not in enabled(published)


@pytest.mark.parametrize(
    ("spot", "detail", "names"),
    [
        (Spot.FIND, "Discount", ("Replace with", "Replace", "Replace all")),
        (Spot.SCENARIOS, None, ("Expectation", "Remove expectation")),
        (
            Spot.RULES,
            None,
            (
                "Build If",
                "Build Then",
            ),
        ),
    ],
)
def test_buttons_that_edit(published, spot, detail, names):
    published.workspace.reveal(spot, detail)
    if spot is Spot.FIND:
        published.until(lambda: bool(published.rows("Found")))
    assert not any(published.find(each).isEnabled() for each in names)
    published.click("Edit as new version")
    published.until(lambda: all(published.find(each).isEnabled() for each in names))


def test_a_members_menu_only_finds_its_uses(published):
    published.workspace.reveal(Spot.MEMBERS, ("Discount",))
    menu = QApplication.activePopupWidget()
    assert [each.text() for each in menu.actions() if each.isEnabled() and each.text()] == ["Find uses"]
    menu.close()
