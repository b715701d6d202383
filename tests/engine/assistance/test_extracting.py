"""Making a term of selected text."""

import pytest

from engine.assistance.refactoring import term_for


@pytest.mark.parametrize(
    ("text", "piece", "is_condition", "is_action"),
    [
        ("A and B > 1 and C", "B > 1 and C", True, False),
        ("A * B + C > 1", "A * B", True, False),
        ("A * B + C > 1", "B + C", True, None),
        ("A or B and C", "A or B", True, None),
        ('Name == "a b"', "b", True, None),
        ("Total > 100", "10", True, None),
        ("A = 1\nB = 2\nC = 3", "B = 2\nC = 3", False, True),
        ("A = B + 1", "B + 1", False, False),
        ("A = B + 1", "A = B", False, None),
        ("A = B + 1", "A", False, None),
        ("A = 1", "", False, None),
    ],
)
def test_only_a_piece_that_keeps_the_meaning_becomes_a_term(text, piece, is_condition, is_action):
    start = text.index(piece)
    term = term_for(text, (start, start + len(piece)), is_condition=is_condition)
    assert (term and (term.body.text, term.is_action)) == (None if is_action is None else (piece, is_action))
