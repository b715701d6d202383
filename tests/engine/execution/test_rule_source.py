"""A RuleSource reads each of its parts when that is first needed, and only then."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from engine.execution.loading import RuleSource
from engine.model.errors import FileError

RULES = """ruleset "First"
    mode inference

rule "Hands on"
    if Order.Total > 0
    then Run("Second", Order)

ruleset "Second"
    mode inference

rule "Doubles"
    if Order.Total == 1
    then Order.Total = 2
"""


@pytest.fixture
def files(tmp_path):
    (rules := tmp_path / "a.ruleset").write_text(RULES)
    order = {"type": "object", "properties": {"Total": {"type": "integer"}}}
    (schema := tmp_path / "a.schema.json").write_text(json.dumps({"$defs": {"Order": order}}))
    return rules, schema


def test_nothing_is_read_before_it_is_needed(tmp_path):
    source = RuleSource(tmp_path / "absent.ruleset")
    assert source.types is None
    with pytest.raises(FileError, match=r"absent\.ruleset"):
        source.load()


def test_a_ruleset_that_is_run_later_needs_no_file_again(files):
    rules = RuleSource(*files).load("First")
    for each in files:
        each.unlink()
    assert rules.run({"Order": {"Total": 1}}).facts["Order"] == [{"Total": 2}]


def test_a_slow_load_holds_up_no_other_thread(files, tmp_path):
    (slow := tmp_path / "slow.ruleset").write_text('ruleset "Slow"\n    uses "Words"\n')
    asked, answered = Event(), Event()

    def find(use):
        asked.set()
        assert answered.wait(10)

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(lambda: RuleSource(slow, vocabularies=find).document)
        assert asked.wait(10)
        assert RuleSource(*files).load("Second").name == "Second"
        answered.set()
        waiting.result()
