from threading import Event

from PySide6.QtWidgets import QApplication

from composer.state.scenarios import ScenarioRuns
from engine.analysis.mutations import running
from engine.background import give_way
from tests.composer.repositories import search
from tests.support import document

LIST, SCORE, STATE = "Unnoticed changes", "Score of the scenarios", "State of the test"
FEES = """\
ruleset "Fees"

fact this
    Age: int
    Region: string
    Fee: int = 0
    Post: int = 0

rule "Adult"
    if Age >= 18
    then Fee = 5

table "Postage"
    | if Region | then Post |
    | "EU"      | 3         |
    | "US"      | 9         |

scenario "Forty"
    given {"Age": 40, "Region": "EU"}
    expect Fee == 5
"""


def score(analyst):
    analyst.until(lambda: "notice" in analyst.reads(SCORE))
    return analyst.reads(SCORE)


def names(analyst):
    return [each.name for each in analyst.workspace.ruleset.scenarios]


def test_unnoticed_changes_lead_to_their_place_and_their_scenarios_are_added(analyst):
    analyst.open_text("fees.ruleset", FEES)
    analyst.turn_to("Scenarios")
    analyst.click("How good are they?")
    assert score(analyst) == "The scenarios notice 3 of 10 small changes (30%)"
    assert analyst.rows(LIST)[0] == ("Adult · If", "Bound moved: Age >= 18 becomes Age > 18", "Add scenario")
    assert analyst.reads("Proposed scenario").startswith(
        "As “Forty”, but Age is 18 instead of 40.\nIt expects Fee == 5"
    )
    analyst.press("Return")
    assert QApplication.focusWidget().textCursor().selectedText() == "Age >= 18"

    analyst.click_row(LIST, "Value changed: Post 9 becomes 10", 1)
    assert analyst.workspace.item.name == "Postage" and analyst.find(LIST).hasFocus()
    analyst.click_row(LIST, "Value changed: Post 3 becomes 4", 2)
    assert analyst.workspace.ruleset.scenarios[0].expectations == ("Fee == 5", "Post == 3")
    assert analyst.column(LIST, 2)[3:5] == ["✓ Added"] * 2 and "Test again" in analyst.reads(STATE)

    analyst.press("Ctrl+Home", "Shift+Down")
    analyst.click("Add scenario")
    assert names(analyst) == ["Forty", "Adult: Age is 18", "Adult: Age is 17"]
    analyst.press("Ctrl+Z", "Ctrl+Z")
    assert not analyst.document.is_modified and not analyst.reads(STATE) and "✓ Added" not in analyst.column(LIST, 2)

    analyst.click("Add all")
    assert {*analyst.column(LIST, 2)} == {"✓ Added"}
    analyst.click("Test again")
    assert score(analyst).endswith("10 of 10 small changes (100%)") and not analyst.rows(LIST)
    analyst.press("Ctrl+Z")
    assert not analyst.document.is_modified


def test_an_edit_outdates_the_list_and_an_error_stops_the_test(analyst):
    analyst.open_text("fees.ruleset", FEES)
    analyst.command("How good are my scenarios")
    score(analyst)
    analyst.press("Ctrl+Shift+G")
    analyst.until(lambda: analyst.find(LIST).height() > 150)
    analyst.select("Adult")
    analyst.fill("If", "Agee > 1")
    assert "Out of date" in analyst.reads(STATE) and not analyst.find("Add all").isEnabled()
    analyst.command("Add scenarios for all unnoticed")
    assert names(analyst) == ["Forty"]
    analyst.click("Test again")
    analyst.until(lambda: "cannot be tested" in analyst.reads(STATE))
    assert "Agee" in analyst.reads(STATE)


def test_a_published_version_is_tested_but_takes_no_proposal(analyst, repository):
    repository.add(document(FEES))
    repository.publish("Fees@1.0")
    search(analyst, "")
    analyst.command("How good are my scenarios")
    score(analyst)
    analyst.click_row(LIST, "Add scenario", 2)
    assert names(analyst) == ["Forty"] and "is published" in analyst.window.statusBar().currentMessage()


def test_a_test_with_a_host_asks_first_shows_its_progress_and_is_cancelled(analyst, monkeypatch):
    ended = Event()

    def endless(*_, progress, **options):
        progress("Trying small changes", 5, 1200)
        try:
            while not ended.wait(0.01):
                give_way()
        finally:
            ended.set()

    monkeypatch.setattr(running, "try_mutations", endless)
    analyst.open_text("fees.ruleset", FEES)
    monkeypatch.setattr(ScenarioRuns, "waits_to_be_asked", True)  # as with a host module
    with analyst.answering("Cancel") as said:
        analyst.command("How good are my scenarios")
    assert "host module" in said[0] and not analyst.all(SCORE)
    with analyst.answering("Test"):
        analyst.click("Test the scenarios")
    analyst.until(lambda: analyst.reads(SCORE) == "Trying small changes: 5 of 1,200…")
    analyst.click("Cancel the test")
    analyst.until(ended.is_set)
    assert analyst.all("Test the scenarios") and not analyst.all(SCORE)
