"""Two people, each at a window, take a change from a draft to production and back."""

import pytest
from PySide6.QtCore import Qt

from composer.window.main_window import MainWindow
from engine.repository.repository import Repository
from tests.composer.analyst import Analyst
from tests.composer.dialogs import dialog_button, push, working
from tests.composer.repositories import FEES, caught_up, explorer, search
from tests.engine.repository.conftest import _connected, as_user, location, server, server_location  # noqa: F401
from tests.support import document

ENTER = Qt.Key.Key_Return


@pytest.fixture
def team(analyst, qtbot, location):  # noqa: F811
    window = MainWindow()
    window.resize(1280, 720)
    window.show()
    reviewer = Analyst(window, qtbot)
    with (
        Repository(as_user(location, "first"), author="first") as first,
        Repository(as_user(location, "second"), author="second") as second,
    ):
        first.add(document(FEES))
        first.deploy(first.publish("Test@1.0").address)
        for person, repository in ((analyst, first), (reviewer, second)):
            person.window.context.catalogue.use(repository)
        yield analyst, reviewer, first
        for person in (analyst, reviewer):
            caught_up(person)
    window.hide()
    window.deleteLater()


def answer(person, button, note=""):
    person.find("Why").setFocus()
    person.type(note)
    push(button)


@pytest.mark.slow
def test_a_draft_is_sent_back_approved_scheduled_and_rolled_back(team, location):  # noqa: F811
    author, reviewer, repository = team
    caught_up(author)
    with working(author, lambda: author.type("1\n")):
        author.command("Approval policy")
    search(author, "")
    author.click("Edit as new version")
    author.select("Fee")
    author.fill("If", "Amount > 30")

    def refused():
        assert "needs 1 approval, from someone other than first" in dialog_button("Cancel").window().text()
        push("Open the review")

    with working(author, refused, lambda: answer(author, "Ask for review", "Fewer fees")):
        author.click("Publish…")

    def send_back():
        dialog = dialog_button("Approve").window()
        assert dialog.width() <= 1280 and dialog.height() <= 720
        reviewer.until(lambda: "set Fee to 1" in reviewer.find("After").toPlainText())
        assert any('Scenario "Small"' in each for each in reviewer.column("Scenarios and findings", 0))
        assert reviewer.all("Impact on real data")
        reviewer.until(lambda: "1 of 1 outcome changes" in reviewer.reads("Impact found"))
        reviewer.find("Changes").setFocus()
        reviewer.press("Return", settle=False)
        reviewer.find("Comment").setFocus()
        reviewer.type("<b>Why 30?</b>\n")
        assert 'second on "Fee"' in reviewer.find("Discussion").toPlainText()
        answer(reviewer, "Send back", "Small orders pay too")

    caught_up(reviewer)
    with working(reviewer, lambda: push("Open"), send_back):
        reviewer.click("1 draft for you to review…")
    caught_up(author)
    assert author.reads("Notice").startswith("Sent back by second: “Small orders pay too”")
    author.fill("If", "Amount > 15")

    def ask_again():
        assert "<b>Why 30?</b>" in author.find("Discussion").toPlainText()
        push("Ask for review")

    def cannot_approve():
        assert not dialog_button("Approve").isEnabled()
        push("Close")

    for script in (ask_again, cannot_approve):
        with working(author, script):
            author.click("Open the review")
    caught_up(reviewer)
    with working(reviewer, lambda: answer(reviewer, "Approve")):
        reviewer.click("Open the review")
    caught_up(author)
    with author.answering(ENTER):
        author.click("Publish…")

    def confirm():
        assert "callers of Test get 1.1. Approved by second." in author.reads("Effect")
        assert author.column("Changes", 2) == ["if: Amount > 10 → Amount > 15"]
        push("Schedule")

    def schedule():
        with working(author, lambda: author.type("2090-04-01\n"), confirm):
            author.command("Deploy later")
        assert explorer(author) == ["Test", "1.1 scheduled", "1.0 live"]

    schedule()
    with author.answering("Too soon"):
        author.command("Cancel the scheduled")
    assert explorer(author) == ["Test", "1.1 published", "1.0 live"]
    schedule()
    with _connected(location) as sql:  # as if the moment had come
        sql("UPDATE rule_deployments SET moment = NULL WHERE event = (SELECT max(event) FROM rule_deployments)")
    assert explorer(author) == ["Test", "1.1 live", "1.0 published"]
    with author.answering("Complaints"):
        author.command("Roll back")
    assert explorer(author) == ["Test", "1.1 published", "1.0 live"]
    assert [(each.action, each.author) for each in repository.history("Test@1.1") if each.author != "first"] == [
        ("approved", "second"),
        ("rejected", "second"),
        ("commented", "second"),
    ]


def test_a_reviewer_who_tries_a_change_does_not_end_the_review_unasked(analyst, repository):
    repository.add(document(FEES))
    with Repository(repository.label, author="someone else") as other:
        other.submit("Test@1.0")
    search(analyst, "")
    analyst.select("Fee")
    analyst.fill("If", "Amount > 15")
    with working(analyst, lambda: push("Review it without my changes"), lambda: push("Close")):
        analyst.click("Open the review")
    with working(analyst, lambda: push("Cancel")):
        analyst.click("Publish…")
    assert repository.sign_off("Test@1.0").stage == "waiting" and analyst.document.is_modified
    with working(analyst, lambda: push("Save, and end the review"), lambda: push("Close")):
        analyst.click("Open the review")
    assert repository.sign_off("Test@1.0").stage == "changed"
