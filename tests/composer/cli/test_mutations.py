from pathlib import Path
from textwrap import dedent

RULES = """\
ruleset "Fees"

fact this
    Age: int
    Fee: int = 0

rule "Adult"
    if Age >= 18
    then Fee = 5

scenario "Forty"
    given {"Age": 40}
    expect Fee == 5
"""


def test_unnoticed_changes_fail_until_their_printed_scenarios_are_pasted_in(command):
    Path("a.ruleset").write_text(RULES)
    assert command("test", "a.ruleset").status == 0
    ending = command("test", "a.ruleset", "--mutations")
    lines = ending.out.splitlines()
    assert ending.status == 1
    assert lines[3:9] == [
        "  The scenarios notice 3 of 6 small changes (50%).",
        "  Unnoticed: Adult · If: Bound moved: Age >= 18 becomes Age > 18",
        "      As “Forty”, but Age is 18 instead of 40.",
        '      scenario "Adult: Age is 18"',
        '          given {"Age": 18}',
        "          expect Fee == 5",
    ]
    assert [command("test", "a.ruleset", "--min-score", each).status for each in (50, 51, 101)] == [0, 1, 2]
    proposed = [each for each in lines if each.startswith(("      scenario", " " * 10))]
    Path("a.ruleset").write_text(RULES + dedent("\n".join(proposed)) + "\n")
    ending = command("test", "a.ruleset", "--mutations")
    assert (ending.status, ending.out.splitlines()[-1]) == (0, "  The scenarios notice 6 of 6 small changes (100%).")


def test_a_failing_scenario_fails_whatever_the_score(command):
    Path("a.ruleset").write_text(RULES.replace("Fee == 5", "Fee == 6"))
    ending = command("test", "a.ruleset", "--min-score", 0)
    assert ending.status == 1 and "1 failing scenario can notice nothing" in ending.out


def test_rules_with_an_error_are_not_changed(command):
    Path("a.ruleset").write_text(RULES.replace("if Age", "if Agee"))
    ending = command("test", "a.ruleset", "--mutations")
    assert ending.status == 1 and "Agee" in ending.out and "small change" not in ending.out
