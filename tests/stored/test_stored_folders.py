"""The files in folders were written by the first release with `folder` and `shown`. Never change them."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import engine
from engine.formats.files import read_document
from engine.formats.saving import document_bytes

FOLDER = Path(__file__).with_name("folders")
RATES = "Rates/From April 2026"


def assert_is_whole(rules, rates=("Base rate",)):
    ruleset = rules.checked.ruleset
    folders = {"Too young": "Eligibility", **dict.fromkeys(rates, RATES), "Premium": ""}
    assert {each.name: each.folder for each in ruleset.rules} == folders
    assert [each.shown for each in ruleset.facts[0].members] == ["", "£#,##0.00", "£#,##0.00", ""]
    assert [rules.run({"Age": age}).facts["Premium"] for age in (17, 30)] == [0, Decimal("462.50")]


@pytest.mark.parametrize("name", ["cover.ruleset", "saved.rules", "cover.xlsx"])
def test_each_file_keeps_its_folders_formats_and_results(name):
    assert_is_whole(engine.load(FOLDER / name))


def test_an_export_has_a_tables_rows_in_its_folder():
    assert_is_whole(engine.load(FOLDER / "exported.rules"), ("Base rate row 1", "Base rate row 2"))


def test_a_policy_keeps_the_folder_of_a_rule_with_an_else():
    folders = {each.name: each.folder for each in read_document(FOLDER / "checks.xml").rulesets[0].rules}
    assert folders == dict.fromkeys(("Too young", "Too young (else)"), "Eligibility/Driver")


def test_so_does_the_repository(tmp_path):
    with engine.Repository(shutil.copy(FOLDER / "repository.db", tmp_path)) as repository:
        assert_is_whole(repository.deployed("Cover").current)


@pytest.mark.parametrize("name", ["cover.ruleset", "saved.rules", "exported.rules", "checks.xml"])
def test_an_unedited_file_saves_to_the_same_bytes(name):
    path = FOLDER / name
    assert document_bytes(read_document(path), path.suffix, keep_drafts=True) == path.read_bytes()
