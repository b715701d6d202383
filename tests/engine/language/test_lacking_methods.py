"""Advice for methods that people know from elsewhere, and which the library of .NET Framework 4 lacks."""

import pytest

import engine
from tests.support import load, rule

DECLARED = "fact this\n    Country: string\n    Sizes: list of int\n    Ok: bool?\n"


@pytest.mark.parametrize("declarations", ["", DECLARED])
@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ('Country.Contains("india", StringComparison.OrdinalIgnoreCase)', "not in .NET Framework 4.*IndexOf.*>= 0"),
        ('Country.Replace("a", "b", StringComparison.Ordinal) == ""', "not in .NET Framework 4"),
        ('Country.Split(",").Length > 1', "single quotes"),
        ('Country.Left(2) == "IN"', r"Substring\(0, 2\)"),
        ('Country.ToUper() == "IN"', "Did you mean ToUpper"),
        ("Sizes.Sum() > 1", r"sum\(x for x in"),
        ("Math.Clamp(5, 1, 2) > 1", r"Math\.Min\(Math\.Max"),
    ],
)
def test_the_advice_is_what_to_write_and_not_to_choose_a_host(declarations, condition, advice):
    with pytest.raises(engine.RuleError, match=advice) as refusal:
        load(declarations + rule(condition, "Ok = true")).run({"Country": "INDIA", "Sizes": [1]})
    assert "host module" not in str(refusal.value)


def test_an_unknown_method_may_still_be_the_hosts():
    with pytest.raises(engine.RunError, match="host module"):
        load(rule("Country.IsSanctioned()", "Ok = true")).run({"Country": "INDIA"})
