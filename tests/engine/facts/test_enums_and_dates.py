"""A number given for an enum, and dates that would be compared as text."""

import enum
from dataclasses import dataclass, replace

import pytest

import engine
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from engine.repository.upgrading import format_1_settings


def loaded(values, actions="Seen = Level"):
    text = (
        f'ruleset "R"\n this F\nenum E: {values}\nfact F\n Level: E\n Seen: E?\nrule "r"\n if true\n then {actions}\n'
    )
    return engine.load(read_bytes(text.encode(), "r.ruleset"))


@pytest.mark.parametrize(
    ("values", "number", "seen"),
    [
        ("Basic, Silver, Gold", 1, "Silver"),
        ("Low = 10, High = 20", 20, "High"),
        ("Low = 10, High = 20", 0, 0),
        ("Read = 1, Write = 2, Delete = 4", 5, 5),
        ("None = 0, Read = 1, Write = 2", 3, 3),
    ],
)
def test_a_number_gives_its_name_or_flags(values, number, seen):
    assert loaded(values).run({"Level": number}).facts["Seen"] == seen


@pytest.mark.parametrize(
    ("values", "number"),
    [
        *(("Basic, Silver, Gold", each) for each in (3, 99, -1)),
        ("A, B, C, D, E, F", 7),
        ("Low = 10, High = 20", 30),
        ("Read = 1, Write = 2, Delete = 4", 8),
    ],
)
def test_a_number_that_has_no_name_is_refused(values, number):
    rules = loaded(values)
    for use in (rules.run, rules.conformed):
        with pytest.raises(engine.FactError, match=f"Level does not fit: it is {number}, but one of"):
            use({"Level": number})


def test_a_rule_may_still_make_such_a_number():
    @dataclass
    class F:
        Level: object = "Basic"
        Seen: object = None

    assert loaded("Basic, Gold", "Level = (E)99; Seen = Level").run(F()).facts.Seen == 99


def test_an_enum_of_digits_is_given_by_name():
    schema = {"properties": {"Zone": {"title": "Zone", "enum": ["1", "2", "3"]}}}
    rules = engine.load(read_bytes(b'ruleset "R"\n', "r.ruleset"), schema=schema)
    assert rules.conformed({"Zone": 1}) == {"Zone": "1"}
    with pytest.raises(engine.FactError, match="one of 1, 2, 3"):
        rules.conformed({"Zone": 0})


class Rights(enum.Flag):
    Read = 1
    Write = 2


@dataclass
class User:
    Can: Rights


def test_flags_of_python_combine():
    rules = engine.load(read_bytes(b'ruleset "R"\n', "r.ruleset"), schema=User)
    assert rules.conformed({"Can": 3}).Can == Rights.Read | Rights.Write
    with pytest.raises(engine.FactError, match="it is 4"):
        rules.conformed({"Can": 4})


def test_a_version_of_format_1_still_orders_them_as_text():
    document = read_bytes(b'ruleset "R"\nrule "r"\n if Due > "06-Apr-2021"\n then Late = true\n', "r.ruleset")
    old = replace(document.rulesets[0], **format_1_settings(document.rulesets[0], None))
    assert engine.load(replace(document, rulesets=(old,))).run({"Due": "07-Apr-2020"}).facts["Late"] is True


def severities(condition, declarations="", head=""):
    text = f'format 2\nruleset "R"\n{head}{declarations}rule "r"\n if {condition}\n then Late = true\n'
    found = check(read_bytes(text.encode(), "r.ruleset").rulesets[0]).diagnostics
    return [each.severity for each in found if "letter by letter" in each.message]


@pytest.mark.parametrize("date", ["06-Apr-2021", "6/4/2021", "06.04.2021", "April 6, 2021", "2021-04-06"])
def test_dates_are_not_ordered_as_text(date):
    assert severities(f'Due > "{date}"') == severities(f'"{date}" <= Due') == ["error"]
    assert severities(f'Due > "{date}"', head=" arithmetic wf\n") == ["warning"]
    assert severities(f'Due == "{date}"') == []
    assert severities(f'Due > "{date}"', "fact this\n Due: string\n Late: bool\n") == ["error"] * (date != "2021-04-06")
