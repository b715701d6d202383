"""The commands find the scenarios that lie beside a `.rules` or BRL file."""

import shutil
from pathlib import Path

import pytest

from composer.document.samples import samples_folder

SAMPLES = samples_folder()


@pytest.fixture(autouse=True)
def claims(folder):
    shutil.copy(SAMPLES / "expense-claims.rules", "e.rules")
    shutil.copy(SAMPLES / "expense-claims.scenarios", "e.rules.scenarios")


@pytest.mark.parametrize("name", ["expense-claims.rules", "product-returns.xml"])
def test_the_samples_are_tested(command, name):
    ending = command("test", SAMPLES / name)
    assert (ending.status, "2 of 2" in ending.out, ending.err) == (0, True, "")


def test_why_convert_and_import_find_them(command):
    assert "fired once" in command("why", "e.rules", "scenario:Hotel stay", "HotelCap").out
    command("convert", "e.rules", "e.ruleset")
    command("repo", "import", "e.rules")
    for rules in ("e.ruleset", "repo:Expense claims@1.0"):
        assert "2 of 2" in command("test", rules).out


def test_saving_an_export_with_some_scenarios_keeps_the_others(command):
    command("repo", "import", "e.rules")
    command("repo", "export", "Expense claims@1.0", "x.rules")
    Path("x.rules.scenarios").write_text('ruleset "Expense claims"\nscenario "New"\n    given {}\n')
    command("repo", "save", "Expense claims@1.0", "x.rules")
    assert command("show", "repo:Expense claims@1.0").out.count('scenario "') == 3


def test_they_are_found_after_a_rename_but_not_taken_for_a_copy(command):
    shutil.copy("e.rules", "copy.rules")
    assert "looked for in copy.rules.scenarios" in command("test", "copy.rules").err
    Path("e.rules").rename("q.rules")
    ending = command("test", "q.rules")
    assert (ending.status, "come from e.rules.scenarios" in ending.err) == (0, True)


def test_of_two_that_were_left_behind_neither_is_guessed(command):
    shutil.copy("e.rules.scenarios", "f.rules.scenarios")
    Path("e.rules").rename("q.rules")
    ending = command("test", "q.rules")
    assert (ending.status, "e.rules.scenarios, f.rules.scenarios" in ending.err) == (2, True)


def test_those_of_another_file_with_the_same_stem_are_not_used(command):
    Path("e.rules.scenarios").rename("e.scenarios")
    shutil.copy(SAMPLES / "product-returns.xml", "e.xml")
    assert (command("test", "e.rules").status, command("test", "e.xml").status) == (0, 2)


def test_rules_can_be_read_though_their_scenarios_cannot_be_opened(command):
    Path("e.rules.scenarios").unlink()
    Path("e.rules.scenarios").mkdir()
    ending = command("show", "e.rules")
    assert (ending.status, "e.rules.scenarios" in ending.err, command("test", "e.rules").status) == (0, True, 2)


def test_a_fault_in_them_stops_a_test_but_not_the_rules(command):
    with Path("e.rules.scenarios").open("a") as file:
        file.write("<<<<<<< HEAD\n")
    ending = command("test", "e.rules")
    assert (ending.status, "e.rules.scenarios:36" in ending.err) == (2, True)
    assert command("show", "e.rules").status == 0
