from pathlib import Path

import pytest

from engine.library import patterns
from engine.library.patterns import find_all, find_first, is_match, pattern_problem
from engine.model.errors import RunError
from tests.support import json_lines

# A pattern, a text, and what Regex.Matches gave under Mono in the invariant culture: null if it refused the pattern.
RECORDED = json_lines(Path(__file__).with_name("recorded_patterns.jsonl"))


def test_patterns_mean_what_they_do_in_dotnet():
    found = [
        [pattern, text, None if pattern_problem(pattern) else find_all(pattern, text)] for pattern, text, _ in RECORDED
    ]
    assert found == RECORDED


def test_an_empty_match_is_a_match():
    assert (is_match("a*", "b"), find_first("a*", "b")) == (True, "")
    assert (is_match("a", "b"), find_first("a", "b")) == (False, None)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(?<a>x)(?<b-a>y)", "balancing group"),
        ("(a)?(?(1)b|c)", "conditional group"),
        (r"\Ga", r"anchor \G"),
        (r"\1(a)", "backreference"),
        ("[[:alpha:]]", "POSIX class"),
        ("(a*)+?b", "lazy repeat"),
        ("(a{1000}){1000}", "over 100,000 times"),
        ("(" * 500 + ")" * 500, "nested"),
        ("a" * 10_001, "characters long"),
    ],
    ids=range(9),
)
def test_what_is_not_supported_is_refused_by_name(pattern, cause):
    assert cause in pattern_problem(pattern)
    with pytest.raises(RunError) as caught:
        is_match(pattern, "a")
    assert (caught.value.kind, caught.value.message) == ("Argument", pattern_problem(pattern))


def test_a_pattern_cannot_hang_a_run(monkeypatch):
    monkeypatch.setattr(patterns, "TIME_LIMIT", 0.01)
    with pytest.raises(RunError) as caught:
        is_match("(a|aa)+$", "a" * 200 + "!")
    assert caught.value.kind == "RegexMatchTimeout"


def test_null_is_refused():
    with pytest.raises(RunError, match="text to search is null"):
        is_match("a", None)
