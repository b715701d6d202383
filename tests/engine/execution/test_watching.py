"""Tracking, the trace in `logging`, and named conditions."""

import logging

import pytest

import engine
from engine.formats.files import read_bytes
from tests.support import load, rule

CHAIN = rule("Total > 10", "Big = true", name="A") + rule("Price > 0", "Total = Price", name="B")


def test_tracking_hears_of_each_result_before_its_actions():
    facts, heard = {"Total": 0, "Price": 20}, []
    load(CHAIN).run(facts, tracking=lambda name, result: heard.append((name, result, facts["Total"])))
    assert heard == [("A", False, 0), ("B", True, 0), ("A", True, 20)]


def test_an_error_in_the_callback_is_the_callers_own():
    with pytest.raises(ZeroDivisionError):
        load(CHAIN).run({"Total": 0, "Price": 20}, tracking=lambda name, result: 1 / 0)


def test_a_callback_that_counts_as_false_is_called_while_the_trace_is_on(caplog):
    class Collector(list):
        def __call__(self, name, result):
            self.append(name)

    with caplog.at_level(logging.INFO, "engine.trace"):
        load(CHAIN).run({"Total": 0, "Price": 20}, tracking=(names := Collector()))
    assert names == ["A", "B", "A"]


@pytest.mark.parametrize("trace", [False, True])
def test_tracking_may_be_false(trace):
    assert load(CHAIN).run({"Total": 0, "Price": 20}, trace=trace, tracking=False).facts["Total"] == 20


def test_the_trace_has_results_at_info(caplog):
    with caplog.at_level(logging.INFO, "engine.trace"):
        load(CHAIN).run({"Total": 0, "Price": 20})
    results = [f'Rule "{name}": the condition is {result}' for name, result in (("A", False), ("B", True), ("A", True))]
    assert caplog.messages == ['Running ruleset "Test"', *results]


def test_the_trace_has_dependencies_and_wakes_at_debug(caplog):
    with caplog.at_level(logging.DEBUG, "engine.trace"):
        load(CHAIN).run({"Total": 0, "Price": 20})
    assert [each for each in caplog.messages if each.startswith('Rule "B"')] == [
        'Rule "B": the condition reads this/Price/',
        'Rule "B": Then writes this/Total/',
        'Rule "B": Then wakes rule "A"',
        'Rule "B": evaluating the condition',
        'Rule "B": the condition is True',
        'Rule "B": running Then',
        'Rule "B": rule "A" is waiting again',
    ]


SEVERAL = b"""format 1
ruleset "First"
condition "Is big" = Total > 10
condition "Is broken" = Total >
rule "R"
    if Total >
ruleset "Second"
rule "R"
    if true
    then Total = 1
"""


def test_a_condition_is_found_anywhere_in_its_file_and_needs_only_itself_to_be_sound():
    document = read_bytes(SEVERAL, "several.ruleset")
    for name in ("Second", "Is big"):
        rules = engine.load(document, name=name)
        assert [rules.condition("Is big", {"Total": each}) for each in (5, 50)] == [False, True]
        with pytest.raises(engine.CheckError, match="Is broken"):
            rules.condition("Is broken", {})
        with pytest.raises(engine.RuleError, match="Did you mean Is big"):
            rules.condition("is Big", {})


def test_a_file_with_several_rulesets_needs_a_name():
    document = read_bytes(SEVERAL, "several.ruleset")
    with pytest.raises(engine.FileError, match='Choose one by name: "First", "Second"'):
        engine.load(document)
    with pytest.raises(engine.FileError, match="Did you mean Second"):
        engine.load(document, name="Secnd")
