"""Words that became keywords after format 1 was fixed still name members in its files."""

import pytest

from engine.model.settings import ENTRY_KEYWORDS
from tests.support import document, load


@pytest.mark.parametrize("action", ["waive = true", "waive=true", "waive = true  # why"])
def test_an_action_may_start_with_waive(action):
    rules = load(f'rule "R"\n    if true\n    then A = 1\n    {action}\n    waive loop "It ends"\n    else A = 2')
    assert rules.run({}).facts == {"A": 1, "waive": True}


FIRST_KEYWORDS = {"priority", "once", "inactive", "description", "for", "detail", "if", "then", "else"}


@pytest.mark.parametrize("word", sorted({*ENTRY_KEYWORDS["rule"]} - FIRST_KEYWORDS))
def test_an_action_may_start_with_any_later_keyword(word):
    assert load(f'rule "R"\n    if true\n    then A = 1\n    {word} = 3').run({}).facts == {"A": 1, word: 3}


@pytest.mark.parametrize("line", ["answer", "answer == 3", "answer.Count > 0", "answer OR B"])
def test_an_expectation_may_go_on_with_answer(line):
    scenario = document(f'scenario "S"\n    expect A and\n    {line}\n    answer Score = 7').rulesets[0].scenarios[0]
    assert (scenario.expectations, scenario.answers) == ((f"A and\n{line}",), (("Score", "7"),))
