"""What goes to colleagues and to production is seen first."""

from pathlib import Path

import pytest

from engine.repository.repository import Repository
from tests.composer.dialogs import dialog_button, push, working
from tests.composer.repositories import search
from tests.engine.repository.stock import callee, caller, parsed, published

RULES = 'ruleset "Fees"\nfact this\n    Born: int\nrule "r"\n    if Born > 0\n    then Born = 1\n'


@pytest.fixture
def repository():
    with Repository() as repository:
        yield repository


def test_a_deployment_that_breaks_a_caller_asks_for_a_reason(analyst, repository):
    for document in (callee(1), caller("Main", "Sub")):
        repository.deploy(published(repository, document).address)
    published(repository, callee(2))
    search(analyst, "O.X = 2")

    def go_ahead():
        assert not dialog_button("Deploy").isEnabled()
        analyst.press("Tab", settle=False)
        analyst.type("New tariff")
        push("Deploy")

    with working(analyst, go_ahead):
        analyst.command("Deploy")
    assert "New tariff" in repository.history("Sub@1.1")[0].detail


def test_the_files_that_scenarios_name_are_shown_before_they_are_stored(analyst, repository):
    Path("work").mkdir()
    Path("work/jo.json").write_text('{"Born": 19800229}')
    analyst.open_text("work/fees.ruleset", f'{RULES}scenario "s"\n    given "jo.json"\n')

    def refuse():
        assert "jo.json" in dialog_button("Cancel").window().text()
        push("Cancel")

    with working(analyst, refuse):
        analyst.command("Add to the repository")
    assert repository.versions() == []
    with analyst.answering("Add all"):
        analyst.command("Add to the repository")
    assert b"19800229" in repository.open("Fees@1.0").packed.givens


def test_a_version_that_was_just_published_exports_with_its_vocabulary_pinned(analyst, repository):
    published(repository, parsed('vocabulary "V"\nterm [k] = 1\n'))
    repository.add(parsed(RULES.replace("\n", '\n    uses "V"\n', 1)))
    search(analyst, "Born > 0")
    with analyst.answering("First"):
        analyst.command("Publish")
    assert b'uses "V" 1.0' in analyst.document.stored.file_bytes(".ruleset")


def test_the_rule_book_has_test_facts_only_when_that_is_ticked(analyst):
    analyst.open_text("fees.ruleset", f'{RULES}scenario "s"\n    given {{"Born": 19800229}}\n    expect Born == 1\n')
    with analyst.answering("without.html"):
        analyst.command("book as web")
    analyst.command("Include test facts")
    with analyst.answering("with.html"):
        analyst.command("book as web")
    assert ["19800229" in Path(each).read_text(encoding="utf-8") for each in ("without.html", "with.html")] == [
        False,
        True,
    ]
