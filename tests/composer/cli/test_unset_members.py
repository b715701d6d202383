"""A member that a rule without an Else leaves unset, and a number whose comma parts it."""

from pathlib import Path

import pytest

from engine.analysis.checks.findings import fixed
from engine.analysis.checks.running import find_faults
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from tests.engine.analysis.samples import PAY


def checked(text):
    return check(read_bytes(text.encode(), "pay.ruleset").rulesets[0])


def test_it_is_found_and_mended_by_a_starting_value():
    (finding,) = find_faults(before := checked(PAY)).findings
    assert (finding.code, finding.rules, finding.fix) == ("unset", ("Total", "Loyalty"), "Start at 0")
    assert finding.example["Years"] < 5
    assert "Bonus" not in finding.example
    after = fixed(before.ruleset, finding)
    assert [each.default for each in after.facts[0].members] == [None, "0", None]
    assert find_faults(check(after)).headline == "no findings"


@pytest.mark.parametrize(
    "text",
    [
        PAY.replace("= 75", "= 75\n    else Bonus = 0"),
        PAY + '\nrule "New"\n    priority 2\n    if Years < 5\n    then Bonus = 5\n',
        PAY.replace("Years >= 5", "Bonus > 75"),
        PAY + '\nscenario "Given"\n    given {"Years": 1, "Bonus": 3}\n',
    ],
)
def test_an_input_or_a_member_that_is_always_set_is_no_finding(text):
    assert find_faults(checked(text)).findings == ()


@pytest.mark.parametrize(("start", "is_named"), [("", True), (" = 0", False)])
def test_an_export_names_it(command, start, is_named):
    Path("pay.ruleset").write_text(PAY.replace("Bonus: decimal", f"Bonus: decimal{start}"))
    done = command("convert", "pay.ruleset", "pay.rules")
    assert done.status == 0
    assert ("may leave Bonus without a value" in done.out + done.err) is is_named


@pytest.mark.parametrize(
    ("value", "mended"),
    [
        ("MAX(Years, 1,000)", ["1000"]),
        ("MAX(Years,12,000,500.5)", ["12000500.5"]),
        ("MIN(2 * 1,500, Years)", ["1500"]),
        ("IF(Years in (1,000, 7), 1, 2)", ["1000"]),
        ("IF(Years>1,1,500)", []),
        ("MAX(Years, 1, 500)", []),
        ('LEN(CONCAT("1,000", "a"))  # 2,000', []),
    ],
)
def test_a_comma_within_a_number_is_marked(value, mended):
    found = checked(PAY.replace("900 + Bonus", value)).diagnostics
    assert [(each.code, each.replacement) for each in found] == [("thousands", each) for each in mended]


@pytest.mark.parametrize(("type_", "value", "fix"), [("string", '"A"', "Start empty"), ("bool", "true", "Start as no")])
def test_a_text_and_a_flag_have_their_own_starts(type_, value, fix):
    text = PAY.replace("decimal", type_).replace("75", value).replace("900 + ", "")
    assert [each.fix for each in find_faults(checked(text)).findings] == [fix]
