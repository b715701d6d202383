"""The one line in which a list of changes says each."""

from composer.editors.diff_view import _gist
from engine.analysis.comparison import compare
from tests.support import document


def test_a_changed_row_is_told_by_its_tests():
    table = 'table "T"\n    | if Weight | if Zone | then Price |\n    | <= 0.5 | "Zone 1" | {} |'
    (change,) = compare(document(table.format(125)), document(table.format(126)))
    assert _gist(change) == 'row 1: <= 0.5 | "Zone 1" | 125 → 126'
