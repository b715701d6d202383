import json
from pathlib import Path

import pytest

from tests.composer.cli.conftest import ORDERS


def test_a_finding_comes_with_facts_that_run_can_take(command):
    ending = command("check", "orders.ruleset", "--json")
    ((finding,),) = ending.lines[0].values()
    assert (ending.status, [*finding]) == (1, ["code", "rules", "message", "example"])
    assert (finding["code"], finding["rules"]) == ("division-by-zero", ["Total"])
    Path("example.json").write_text(json.dumps(finding["example"]))
    assert command("run", "orders.ruleset", "example.json", "--json").lines[0]["error"]["kind"] == "DivideByZero"


def test_sound_rules_and_waived_findings_pass(command):
    Path("sound.ruleset").write_text(ORDERS.replace(">= 0", "> 0"))
    ending = command("check", "sound.ruleset", "--json")
    assert (ending.status, ending.lines, ending.err) == (0, [{"findings": []}], "")
    Path("waived.ruleset").write_text(ORDERS.replace("    if", '    waive division-by-zero "Never 0"\n    if'))
    ending = command("check", "waived.ruleset")
    assert (ending.status, ending.out) == (0, "Orders: no findings, 1 waived\n")


def test_an_error_is_a_finding_and_leaves_the_rest_not_checked(command):
    Path("slip.ruleset").write_text(ORDERS.replace("Price /", "Prise /"))
    ending = command("check", "slip.ruleset", "--json")
    (finding,) = ending.lines[0]["findings"]
    assert (ending.status, finding["code"], finding["rules"]) == (1, "unknown-member", ["Total"])
    assert "Not checked for division by zero" in ending.err


def test_no_findings_is_not_said_of_what_was_not_checked_or_was_assumed(command):
    text = 'ruleset "R"\nfact this\n    A: int\n    B: int\nrule "Count"\n    if {}\n    then A = A + 1\n'
    Path("long.ruleset").write_text(text.format("A < B"))
    ending = command("check", "long.ruleset")
    assert (ending.status, ending.out.splitlines()[0]) == (0, "R: not fully checked, nothing found")
    doubt = {"code": "loop", "rules": ["Count"], "message": "Not checked for endless loops: “Count”."}
    assert doubt in command("check", "long.ruleset", "--json").lines[0]["not_checked"]
    Path("sum.ruleset").write_text(text.format("B > 0"))
    assert command("check", "sum.ruleset").out.startswith("R: checked with assumptions, nothing found\n  Assumed for")
    assert [each["code"] for each in command("check", "sum.ruleset", "--json").lines[0]["assumed"]] == ["int-wrap"]


def test_a_waiver_needs_a_reason(command):
    Path("bare.ruleset").write_text(ORDERS.replace("    if", "    waive division-by-zero\n    if"))
    assert "a check's code and a reason" in command("check", "bare.ruleset").out


def test_a_missing_file_is_refused(command):
    assert command("check", "gone.ruleset").status == 2


@pytest.mark.parametrize(
    ("condition", "codes"),
    [
        ("Quantity != 1 or Quantity != 2", ["always-true"]),
        ("Price > 0 and (Quantity != 1 or Price > 9 or Quantity <> 2)", ["always-true"]),
        ("Quantity != 1 and Quantity != 2", []),
        ("Quantity != 1 or Price != 2", []),
    ],
)
def test_not_this_or_not_that_is_found_to_be_always_true(command, condition, codes):
    Path("or.ruleset").write_text(ORDERS.replace("Quantity >= 0", condition).replace(" / ", " * ").replace("else", "#"))
    assert [each["code"] for each in command("check", "or.ruleset", "--json").lines[0]["findings"]] == codes


def test_an_error_is_not_buried_under_a_line_for_each_check(command):
    Path("slip.ruleset").write_text(ORDERS.replace("Price /", "Prise /"))
    assert command("check", "slip.ruleset").out.splitlines()[2:] == ["  Most checks wait until the errors are mended."]


@pytest.mark.parametrize("mode", ["chaining", "inference"])
def test_a_named_condition_that_can_fail_is_a_finding(command, mode):
    fact, at = ("this", "") if mode == "chaining" else ("O", "O.")
    Path("named.ruleset").write_text(
        f'ruleset "C"\n    mode {mode}\nfact {fact}\n    Count: int\n    Coupon: string?\n'
        f'condition "Winter" = {at}Coupon.Length > 3\ncondition "Any" = {at}Count > 0\n'
        f'rule "Winter"\n    if {at}Count > 0\n    then Halt\n'
    )
    (finding,) = command("check", "named.ruleset", "--json").lines[0]["findings"]
    assert (finding["code"], finding["rules"]) == ("null", ["Winter"])
    Path("example.json").write_text(json.dumps(finding["example"]))
    assert "error" in command("run", "named.ruleset", "example.json", "--name", "Winter", "--json").lines[0]


@pytest.mark.parametrize("words", [("check", "terms.ruleset"), ("compare", "terms.ruleset", "terms.ruleset")])
def test_a_schema_that_cannot_be_read_is_refused_where_there_are_no_rules(command, words):
    Path("terms.ruleset").write_text('vocabulary "Terms" version 1.0\n')
    ending = command(*words, "--schema", "absent.json")
    assert (ending.status, ending.err) == (2, "absent.json: There is no such file.\n")
