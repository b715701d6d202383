"""Effective dates: what runs, what is exported, what is found, and new periods."""

from datetime import datetime
from random import Random

import pytest

import engine
from engine.analysis.behaviour import compare_behaviour
from engine.analysis.checks.running import find_faults
from engine.assistance.periods import with_new_period
from engine.debugging.explaining.why_not import why_rule
from engine.debugging.recording.recorders import record
from engine.formats.files import read_bytes
from engine.formats.saving import bytes_for, ruleset_text
from engine.language.periods import period_words
from engine.model.documents import Document
from engine.model.errors import CheckError, RunError
from tests.support import checked, document, load

FACT = 'fact Q\n    clr "Shop.Q, Shop"\n    Start: datetime\n    A: int = 0\n    B: int = 0\n    C: int = 0\n'
HEADER = "this Q\n    dated by Start"
INFERENCE = "mode inference\n    dated by Q.Start"
ELSE = 'rule "R"\n    effective {}\n    if @A == 0\n    then @B = 1\n    else @B = 2\n'
TABLE = 'table "T"\n    effective {}\n    required\n    | if @A | then @B |\n    | 0 | 1 |\n'


def result(body, facts, header=HEADER):
    rules = load(FACT + body.replace("@", "Q." * (header is INFERENCE)), header)
    return rules.run({"Q": [facts]}).facts["Q"][0] if header is INFERENCE else rules.run(facts).facts


@pytest.mark.parametrize("header", [HEADER, INFERENCE], ids=["root", "inference"])
@pytest.mark.parametrize(
    ("period", "inside", "outside"),
    [
        ("< 2026-04-01", "2026-03-31T23:59:59", "2026-04-01"),
        ("<= 2026-03-31", "2026-03-31T23:59:59", "2026-04-01"),
        ("> 2026-03-31", "2026-04-01", "2026-03-31T12:00:00"),
        ("2026-03-31", "2026-03-31T12:00:00", "2026-04-01"),
        ("[2026-01-01..2026-03-31T17:00]", "2026-03-31T17:00:00", "2026-03-31T17:00:01"),
        ("not([2026-12-24..2026-12-26])", "2026-12-27", "2026-12-26T08:00:00"),
    ],
)
def test_outside_its_period_nothing_of_an_item_runs(header, period, inside, outside):
    def b(body, start, a):
        return result(body.format(period), {"Start": start, "A": a}, header)["B"]

    assert [b(ELSE, start, a) for start in (inside, outside) for a in (0, 1)] == [1, 2, 0, 0]
    assert [b(TABLE, inside, 0), b(TABLE, outside, 0), b(TABLE, outside, 1)] == [1, 0, 0]
    with pytest.raises(RunError, match="No row"):
        b(TABLE, inside, 1)


@pytest.mark.parametrize("mode", ["chaining", "inference"])
def test_the_clock_can_decide(mode):
    header = f"mode {mode}\n    dated by Today" + "\n    this Q" * (mode == "chaining")
    for period, expected in ((">= 2020-01-01", 1), ("< 2020-01-01", 0)):
        rules = load(FACT + TABLE.format(period).replace("@", "Q." * (mode == "inference")), header)
        facts = rules.run({"Q": [{"A": 0}]} if mode == "inference" else {"A": 0}).facts
        assert (facts["Q"][0] if mode == "inference" else facts)["B"] == expected


@pytest.mark.parametrize("facts", [{}, {"Start": None}])
def test_a_missing_date_fails_the_run(facts):
    rules = load(FACT.replace("datetime", "datetime?") + ELSE.format("< 2026-04-01").replace("@", ""), HEADER)
    with pytest.raises(RunError, match="at `dated by Start`") as raised:
        rules.run(facts)
    assert raised.value.message.startswith("Start is null, but a value is needed")


def test_a_write_to_the_date_wakes_the_rule():
    later = 'rule "Later"\n    priority -1\n    if true\n    then Start = 2026-05-01\n'
    assert result(ELSE.format(">= 2026-04-01") + later, {"Start": "2026-01-01"})["B"] == 1


def test_an_undeclared_date_is_worked_out_and_the_line_may_follow_then():
    rules = load('rule "R"\n    if true\n    then B = 1\n    effective >= 2026-04-01', "dated by Start")
    assert ["B" in rules.run({"Start": each}).facts for each in ("2026-04-01", "2026-03-01")] == [True, False]


@pytest.mark.parametrize(
    ("period", "header", "words"),
    [
        (">= 2026-02-30", HEADER, "is not a date"),
        ("[2026-05-01..2026-04-01)", HEADER, "No day lies"),
        (">= 2026-04-01", "this Q", "dated by Start"),
        (">= 2026-04-01", "this Q\n    dated by A", "needs a date"),
        (">= 2026-04-01", "this Q\n    dated by Strat", "Did you mean Start"),
        (">= 5", HEADER, "cannot be compared"),
    ],
)
def test_a_fault_is_reported_at_its_rule(period, header, words):
    (error,) = checked(FACT + ELSE.format(period).replace("@", ""), header).errors
    assert (error.place.rule, words in error.message) == ("R", True)


def random_rules(random, at):
    parts = []
    for number in range(4):
        a, b = at + random.choice("ABC"), at + random.choice("ABC")
        period = random.choice(["< 2026-04-01", ">= 2026-04-01", "[2026-03-01..2026-04-30]", "not(2026-04-01)"])
        settings = f"    priority {random.randrange(2)}\n    effective {period}\n"
        test, value = f"{a} in (0, {random.randrange(4)})", random.randrange(4)
        kinds = [
            f'rule "R{number}"\n{settings}    if {test}\n    then {b} = {value}\n',
            f'rule "R{number}"\n{settings}    if {test}\n    then {b} = {value}\n    else {at}C = 7\n',
            f'table "R{number}"\n{settings}    | if {at}A | then {at}B |\n    | 0 | {value} |\n    | 1 | 5 |\n',
        ]
        parts.append(random.choice(kinds))
    return "".join(parts)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["sequential", "chaining", "explicit", "inference"])
def test_an_export_and_a_save_give_the_same_results(mode):
    def outcome(rules, start):
        try:
            facts = {"Start": start, "A": 0, "B": 0, "C": 0}
            return rules.run({"Q": [facts]} if mode == "inference" else facts).facts
        except RunError as error:
            return error.kind

    random, compared, name = Random(16), 0, "t.xml" if mode == "inference" else "t.rules"
    header = INFERENCE if mode == "inference" else f"mode {mode}\n    {HEADER}"
    for _ in range(12):
        content = document(FACT + random_rules(random, "Q." * (mode == "inference")), header)
        try:
            exported = read_bytes(bytes_for(content, name), name)
        except CheckError as refusal:
            assert refusal.place.rule and "become" in refusal.message
            continue
        saved = read_bytes(bytes_for(content, name, keep_drafts=True), name)
        assert [each.effective for each in saved.rulesets[0].rules] == [e.effective for e in content.rulesets[0].rules]
        ours, theirs = engine.load(content), engine.load(exported)
        for start in ("2026-02-01", "2026-04-01T09:00:00", "2026-04-30T23:00:00"):
            assert outcome(theirs, start) == outcome(ours, start)
        compared += 1
    assert compared >= 8


def findings(*items):
    body = "".join(f'rule "{name}"\n    effective {period}\n    if true\n    then B = 1\n' for name, period in items)
    return [(each.code, each.rules, each.message) for each in find_faults(checked(FACT + body, HEADER)).findings]


def test_gaps_and_overlaps_are_found():
    assert findings(("Old", "<= 2026-03-31"), ("New", ">= 2026-04-01")) == []
    gap = "Neither “Old” nor “New” is in effect on 31 March 2026, so nothing sets B then."
    assert findings(("Old", "< 2026-03-31"), ("New", ">= 2026-04-01")) == [("period-gap", ("New", "Old"), gap)]
    code, rules, message = findings(("Old", "< 2026-04-03"), ("New", ">= 2026-04-01"))[0]
    assert (code, rules) == ("period-overlap", ("New", "Old"))
    assert "from 1 April 2026 until 2 April 2026" in message


@pytest.mark.parametrize("header", [HEADER, INFERENCE], ids=["root", "inference"])
@pytest.mark.parametrize("body", [ELSE, TABLE], ids=["rule", "table"])
def test_why_not_says_that_it_was_not_in_effect(body, header):
    rules = load(FACT + body.format(">= 2026-04-01").replace("@", "Q." * (header is INFERENCE)), header)
    for start, a, is_out in (("2026-03-02", 1, True), ("2026-04-01", 0, False)):
        facts = {"Start": start, "A": a}
        lines = why_rule(record(rules.checked, {"Q": [facts]} if header is INFERENCE else facts), 0)
        assert ("not in effect" in lines[0].words and "from 1 April 2026" in lines[0].words) == is_out
        assert lines[0].children
        assert ("Start is 2 March 2026" in lines[0].words) == (is_out and header is HEADER)


def test_compare_proves_two_spellings_of_a_period_the_same_and_shows_a_moved_one():
    old, same, moved = (
        [checked(FACT + ELSE.format(each).replace("@", ""), HEADER)]
        for each in ("< 2026-04-01", "not(>= 2026-04-01)", "< 2026-04-02")
    )
    assert [compare_behaviour(old, each).verdict for each in (same, moved)] == ["same", "different"]


def test_period_words():
    assert period_words("not(2026-04-01)") == "until 31 March 2026 and from 2 April 2026"


def test_a_new_period_closes_copies_and_keeps_scenarios_true():
    body = f"""{FACT}
rule "Rates 2026"
    folder "Rates/From April 2026"
    effective >= 2026-04-01
    if true
    then B = 1
rule "Ended"
    effective < 2026-04-01
    if true
formula C = 2
    priority -1
scenario "Early"
    given {{"Start": "2026-05-01"}}
    expect fired "Rates 2026"
    expect fired "C"
scenario "Late"
    given {{"Start": "2027-04-01"}}
    expect fired "Rates 2026"
"""
    new, copies = with_new_period(document(body, HEADER).rulesets[0], range(3), datetime(2027, 4, 1))
    assert copies == [1, 4]
    assert [(each.name, each.folder, each.effective) for each in new.rules] == [
        ("Rates 2026", "Rates/From April 2026", "[2026-04-01..2027-04-01)"),
        ("Rates 2027", "Rates/From April 2027", ">= 2027-04-01"),
        ("Ended", "", "< 2026-04-01"),
        ("C (< 2027-04-01)", "", "< 2027-04-01"),
        ("C (>= 2027-04-01)", "", ">= 2027-04-01"),
    ]
    expected = [('fired "Rates 2026"', 'fired "C (< 2027-04-01)"'), ('fired "Rates 2027"',)]
    assert [each.expectations for each in new.scenarios] == expected
    assert read_bytes(ruleset_text(Document((new,))).encode(), "t.ruleset").rulesets == (new,)


def test_a_copy_keeps_its_place_among_equal_priorities():
    body = FACT + 'rule "Fee"\n    if true\n    then B = 1\nrule "Fee cap"\n    if true\n    then B = 2\n'
    new, _ = with_new_period(document(body, HEADER).rulesets[0], [0], datetime(2027, 4, 1))
    assert engine.load(Document((new,))).run({"Start": "2027-05-01"}).facts["B"] == 2
