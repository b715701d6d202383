"""The files in format-2 were written by the first release with `arithmetic` and `timezone`. Never change them."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import engine
from engine.formats.files import read_document
from engine.formats.saving import document_bytes
from engine.formats.scenario_files import ScenarioFile
from engine.scenarios.running import ScenarioRunner, failure_messages

FOLDER = Path(__file__).with_name("format-2")
NOTE = (
    "<Note><Crates/><Dock> North   2 </Dock><Remark>keep\tdry</Remark>"
    "<Due>2024-02-28</Due><Opens>08:30:00</Opens></Note>"
)
NEXT_DAY = NOTE.replace("02-28", "02-29").replace("08:30", "09:30")


@pytest.fixture
def repository(tmp_path):
    return engine.Repository(shutil.copy(FOLDER / "repository.db", tmp_path))


def booked(rules):
    facts = rules.run({"Crates": 18, "Arrival": "2024-06-30T22:30:00Z"}).facts
    return facts["Pallets"], facts["Day"], facts["Fee"]


def noted(rules):
    return rules.run({"Note": NOTE}).facts["Note"][0].text()


@pytest.mark.parametrize("name", ["depot.ruleset", "storage.rules", "storage.xlsx"])
def test_each_file_keeps_its_arithmetic_zone_table_and_scenario(name):
    document = read_document(FOLDER / name)
    if name.endswith(".rules"):
        document = ScenarioFile.beside(FOLDER / name, document).joined(document)
    storage, rules = document.rulesets[0], engine.load(document, name="Storage")
    assert (storage.arithmetic, storage.timezone, storage.unread) == ("wf", "Europe/Berlin", ())
    assert {each.name: bool(each.table) for each in storage.rules} == {"Pallets": False, "Fee": True}
    assert booked(rules) == (1, 1, Decimal("4.50"))
    assert [each.name for each in storage.scenarios] == ["Late arrival"]
    assert failure_messages(ScenarioRunner(rules.checked)) == ()


@pytest.mark.parametrize("name", ["depot.ruleset", "storage.rules"])
def test_an_unedited_file_saves_to_the_same_bytes(name):
    path = FOLDER / name
    assert document_bytes(read_document(path), path.suffix, keep_drafts=True) == path.read_bytes()


def test_the_options_of_xml_members_hold():
    assert noted(engine.load(FOLDER / "depot.ruleset", name="Notes")) == NEXT_DAY


def test_the_repository_has_its_versions_and_history(repository):
    states = {str(each): each.state for each in repository.versions()}
    assert states == {"Notes@1.0": "deployed", "Storage@1.1": "draft", "Storage@1.0": "deployed"}
    assert [(each.action, each.author, each.why) for each in repository.history("Storage@1.1")] == [
        ("saved", "analyst", "Count part pallets"),
        ("copied", "analyst", ""),
    ]


def test_its_versions_give_their_results_and_work_can_go_on(repository):
    assert booked(repository.deployed("Storage")) == (1, 1, Decimal("4.50"))
    assert noted(repository.deployed("Notes")) == NEXT_DAY
    repository.publish("Storage@1.1")
    repository.deploy("Storage@1.1")
    assert booked(repository.deployed("Storage")) == (Decimal("1.5"), 1, Decimal("4.50"))
    assert repository.deployed("Storage").current.checked.ruleset.arithmetic == ""
