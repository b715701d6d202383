"""Every command tells of a whole number that wrapped around, and reads times in the ruleset's zone."""

from pathlib import Path

import pytest

WRAPPING = """ruleset "Cents"
    arithmetic wf
fact this
    Count: int
    Total: int = 0
condition "Large" = Count * 1500000 > 0
rule "Total"
    if true
    then Total = Count * 1500000
scenario "Many"
    given {"Count": 1500}
    expect fired "Total"
"""
WRAP = "1500 * 1500000 is 2250000000, which is outside the range of int, so it wrapped around to -2044967296."


@pytest.fixture(autouse=True)
def wrapping(folder):
    Path("cents.ruleset").write_text(WRAPPING)
    Path("counts.csv").write_text("Count\n1500\n1\n1500\n")


@pytest.mark.parametrize(("options", "name"), [((), "Total"), (("--name", "Large"), "Large")])
def test_a_batch_names_each_row_that_wrapped(command, options, name):
    ending = command("run", "cents.ruleset", "counts.csv", "--output", "results.csv", *options)
    assert ending.err.splitlines() == [f'Warning: counts.csv:{row}: Rule "{name}": {WRAP}' for row in (2, 4)]


def test_a_scenario_that_passes_tells_of_its_wrap(command):
    ending = command("test", "cents.ruleset", "--junit", "results.xml")
    assert (ending.status, WRAP in ending.out) == (0, True)
    assert f'<system-err>Warning: Rule "Total": {WRAP}' in Path("results.xml").read_text()


def test_check_finds_a_percentage_that_is_always_0(command):
    Path("cents.ruleset").write_text(WRAPPING.replace("Total = Count * 1500000", "Total = 5 / Count * 100"))
    assert "integer-division" in [
        each["code"] for each in command("check", "cents.ruleset", "--json").lines[0]["findings"]
    ]


def test_why_explains_a_time_as_the_run_saw_it(command):
    Path("due.ruleset").write_text(
        'ruleset "Due"\n    mode inference\n    timezone "Asia/Tokyo"\nfact Order\n    At: datetime\n'
        'rule "Late"\n    if Order.At > DateTime.Parse("2024-06-30T22:00:00Z")\n    then Halt\n'
    )
    Path("at.json").write_text('{"At": "2024-06-30T22:30:00Z"}')
    assert '22:00:00Z") is 2024-07-01T07:00:00' in command("why", "due.ruleset", "Order=at.json", "Late").out
