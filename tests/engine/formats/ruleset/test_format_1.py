"""Files of format 1 mean what they did, although expressions have gained dates, percentages and functions."""

import pytest

import engine
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.formats.workbook.sheets import FORMAT_1_MARK
from engine.language.checking.rulesets import check
from engine.scenarios.running import ScenarioRunner
from tests.engine.formats.workbook.samples import workbook

HEAD = 'ruleset "R"\n    mode sequential\n'
FACT = "    this F\nfact F\n    A: int = 7\n    B: int = 2\n    N: int = 0\n    Yes: bool = false\n    On: datetime\n"


def read(number, text):
    return read_bytes(f"format {number}\n{HEAD}{text}".encode(), "t.ruleset")


def before_and_after_a_save(content):
    return content, read_bytes(document_bytes(content, ".ruleset"), "t.ruleset")


def result(content):
    return engine.load(content).run({"On": "2026-04-02"}).facts


@pytest.mark.parametrize("name", ["MAX", "max"])
@pytest.mark.parametrize(
    "item",
    ['rule "A"\n    if true\n    then N = 1 + {}(A, 2)', 'table "T"\n    | if A | then N |\n    | 1 | {}(A, 2) |'],
)
def test_a_method_of_an_unknown_class_is_no_function(item, name):
    old, new = (read(number, item.format(name)) for number in (1, 2))
    assert "format 2" in old.notices[0]
    for each in before_and_after_a_save(old):
        assert {*check(each.rulesets[0]).root.methods} == {name}
    assert not check(new.rulesets[0]).root.methods


@pytest.mark.parametrize("name", ["MAX", "max"])
def test_a_file_that_uses_a_function_is_saved_as_format_2(name):
    unstated = read_bytes(f'{HEAD}rule "A"\n    if {name}(A, 2) > 3\n    then N = 1\n'.encode(), "t.ruleset")
    assert document_bytes(unstated, ".ruleset").startswith(b"format 2")


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ("| if A | then N |\n    | 7 | 12%-5 |", 2),
        ("| if A | then N |\n    | 1, 17%-10 | A + 2026-04-01 |", 2028),
        ("| if A + 12%-5 | then N |\n    | 9 | 1 |", 1),
        ("| if On | then N |\n    | [2026-04-01..2026-05-01) | (On - 2026-04-01).Days |", 1),
    ],
)
def test_cells_keep_their_arithmetic_and_their_dates(grid, expected):
    for each in before_and_after_a_save(read(1, f'{FACT}table "T"\n    {grid}\n')):
        assert result(each)["N"] == expected


def test_expectations_keep_their_arithmetic():
    scenario = 'scenario "S"\n    given {"On": "2026-04-01"}\n    expect B == 12%-5\n    expect On == 2026-04-01\n'
    (ruleset,) = read(1, FACT + scenario).rulesets
    assert ruleset.scenarios[0].expectations == ("B == 12 % -5", "On == 2026-04-01")
    assert ScenarioRunner(check(ruleset)).verdict(ruleset.scenarios[0], None).status == "passed"


@pytest.mark.parametrize(("number", "expected"), [(1, True), (2, False)])
def test_not_divides_exactly_as_a_function(number, expected):
    for each in before_and_after_a_save(
        read(number, f'{FACT}rule "A"\n    if true\n    then Yes = NOT((A / B) > 3)\n')
    ):
        assert result(each)["Yes"] is expected


def test_an_exported_workbook_keeps_its_arithmetic():
    text = [[each] for each in (FORMAT_1_MARK, *f"format 1\n{HEAD}{FACT}".splitlines())]
    rows = [["Table", "T"], ["if A", "then N"], [7, "A + 2026-04-01 + 12%-5"]]
    assert result(read_bytes(workbook(rows, Ruleset=text), "t.xlsx"))["N"] == 2030
