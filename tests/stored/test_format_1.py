"""The files in format-1 were written by the first release with a repository. Never change them."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import engine
from engine.formats.files import read_document
from engine.formats.saving import document_bytes
from engine.repository.errors import FrozenError
from engine.scenarios.running import ScenarioRunner, failure_messages
from tests.engine.repository.stock import edit, start, text_of

FOLDER = Path(__file__).with_name("format-1")


@pytest.fixture
def repository(tmp_path):
    return engine.Repository(shutil.copy(FOLDER / "repository.db", tmp_path))


def total(rules):
    return rules.run({"Level": "Gold", "Region": "US", "Lines": [{"Quantity": 2, "Price": 100}]}).facts["Total"]


def test_the_ruleset_file_opens_whole():
    document = read_document(FOLDER / "shop.ruleset")
    (words,), (checkout, reminders) = document.vocabularies, document.rulesets
    assert not any(each.unread for each in (words, checkout, reminders))
    assert (words.version, len(words.terms), len(words.value_sets)) == ("1.2", 2, 1)
    assert (checkout.description, checkout.limit, reminders.ties_newest) == ("Prices a “web” order.", 5000, True)
    assert [(each.name, each.priority, each.active, each.once) for each in checkout.rules] == [
        ("Add up", 10, True, True),
        ("Large gold order", 5, True, False),
        ("Coupon", 0, False, False),
        ("Shipping", 1, True, False),
        ("Total", 0, True, False),
    ]
    assert [len(each.expectations) for ruleset in document.rulesets for each in ruleset.scenarios] == [2, 0, 1]
    assert document_bytes(document, ".ruleset") == (FOLDER / "shop.ruleset").read_bytes()
    assert total(engine.load(document, name="Checkout")) == Decimal("237.5")
    for ruleset in document.rulesets:
        assert failure_messages(ScenarioRunner(engine.load(document, name=ruleset.name).checked)) == ()


def test_the_repository_has_its_versions_and_history(repository):
    assert {str(each): each.state for each in repository.versions(with_deleted=True)} == {
        "Checkout@3.0": "draft",
        "Checkout@2.2": "published",
        "Checkout@2.1": "deployed",
        "Example@1.1": "draft",
        "Example@1.0": "deployed",
        "Reminders@1.1": "deleted",
        "Reminders@1.0": "deployed",
        "Shop words@1.2": "published",
    }
    assert [(each.action, each.author, each.why, each.detail) for each in repository.history("Checkout@2.2")] == [
        ("published", "analyst", "", "although 1 of its scenarios failed: The scenario is out of date"),
        ("saved", "analyst", "Dearer freight", ""),
        ("copied", "analyst", "", "from 2.1"),
    ]
    saves = [text_of(repository, "Checkout@3.0", each.revision) for each in repository.history("Checkout@3.0")]
    assert [("{6}" in each, "Lines.Count >\n" in each) for each in saves] == [
        (True, True),
        (False, True),
        (True, False),
        (False, False),
    ]
    assert [str(each.version) for each in repository.search("7000")] == ["Example@1.1"] * 2


def test_its_versions_run_with_their_terms_tables_types_and_scenarios(repository):
    assert total(repository.deployed("Checkout")) == Decimal("237.5")
    assert total(repository.load("Checkout@2.2")) == 240
    assert repository.deployed("Reminders").run({"Invoice": {"Number": 4}}).facts["Reminder"] == [{"Number": 4}]
    example = repository.deployed("Example")
    assert (example.run(start()).facts["E"], str(example.current.root.members["E"].type)) == (7, "int")
    assert repository.review("Example@1.1").failures == ()


def test_its_imports_export_as_they_came(repository):
    original = (FOLDER / "example.rules").read_bytes()
    assert repository.open("Example@1.0").file_bytes(".rules") == original
    assert repository.open("Example@1.1").file_bytes(".rules") == original.replace(b">7<", b">7000<")
    whole = repository.open("Checkout@2.1").file_bytes(".ruleset", whole_file=True)
    assert whole == (FOLDER / "shop.ruleset").read_bytes()


def test_work_in_it_can_go_on(repository):
    edit(repository, "Checkout@3.0", "Lines.Count >\n", "Lines.Count > 0\n")
    repository.publish("Checkout@3.0", despite="New prices")
    repository.deploy("Checkout@3.0")
    assert total(repository.deployed("Checkout")) == Decimal("237.6")
    with pytest.raises(FrozenError):
        repository.delete("Checkout@2.2")
