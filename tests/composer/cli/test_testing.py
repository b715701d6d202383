from pathlib import Path

from lxml import etree

from tests.engine.scenarios.benches import ORDERS

GOOD = 'scenario "Good"\n    given {"Level": "Gold", "Quantity": 2, "Price": 1}\n    expect Total == 2\n'
BAD = 'scenario "<Bad>\\u0001"\n    given "gold.json"\n    expect Total == 3\n'
BROKEN = 'scenario "Broken"\n    given {}\n    expect Total == 3\n'
SAMPLE = 'scenario "Idle"\n    given {}\n'


def test_passing_scenarios_end_with_their_coverage(command):
    Path("a.ruleset").write_text(ORDERS + GOOD)
    ending = command("test", "a.ruleset")
    assert (ending.status, ending.out.splitlines()) == (
        0,
        [
            "Orders: 1 of 1 pass",
            "  pass  Good",
            "  Covered: 2 of 3 rules, 1 of 3 branches, 1 of 3 table rows",
            '  Not reached: Else of "Total"',
            '  Not reached: Then of "Large"',
            '  Not reached: rows 1, 3 of "Lane"',
        ],
    )


def test_junit_tells_failures_from_errors(command):
    Path("rules").mkdir()
    Path("rules/gold.json").write_text('{"Level": "Gold", "Quantity": 2, "Price": 1}')
    Path("rules/a.ruleset").write_text(ORDERS + GOOD + BAD + BROKEN + SAMPLE)
    assert command("test", "rules/a.ruleset", "--junit", "out.xml").status == 1
    suites = etree.parse("out.xml").getroot()
    assert [suites.get(each) for each in ("tests", "failures", "errors")] == ["3", "1", "1"]
    failure = suites.find(".//failure")
    assert (failure.getparent().get("name"), failure.text) == ("<Bad>\ufffd", "Expected Total == 3, but Total is 2.")
    assert "It cannot run" in suites.find(".//error").get("message")


def test_rules_without_scenarios_do_not_pass(command):
    ending = command("test", "orders.ruleset")
    assert (ending.status, ending.err) == (2, "orders.ruleset: There are no scenarios, so nothing was tested.\n")


def test_samples_are_not_counted_and_alone_test_nothing(command):
    Path("a.ruleset").write_text(ORDERS + GOOD + SAMPLE)
    ending = command("test", "a.ruleset")
    assert (ending.status, ending.out.splitlines()[0]) == (0, "Orders: 1 of 1 pass")
    assert "1 sample with no expectation, not counted" in ending.out
    Path("a.ruleset").write_text(ORDERS + SAMPLE)
    ending = command("test", "a.ruleset")
    assert ending.status == 2 and "nothing was tested" in ending.err


def test_the_results_never_replace_the_rules(command):
    Path("a.ruleset").write_text(ORDERS + GOOD)
    assert command("test", "a.ruleset", "--junit", "./a.ruleset").status == 2
    assert Path("a.ruleset").read_text() == ORDERS + GOOD
