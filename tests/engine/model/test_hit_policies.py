"""Every hit policy does the same in a run, the debugger, the solver, the checks, the exports and the rule book."""

from typing import NamedTuple, get_args

import pytest

import engine
from engine.analysis.behaviour import compare_behaviour
from engine.analysis.checks.running import find_faults
from engine.debugging.explaining.why import table_in
from engine.formats.files import read_bytes
from engine.formats.registry import BRL, DMN, READABLE, RULE_BOOK
from engine.formats.saving import document_bytes
from engine.model.errors import CheckError, RunError
from engine.model.tables import HIT_POLICIES, Hit
from tests.engine.debugging.looking import run
from tests.support import checked, document, load

ORDER = 'fact Order\n    clr "Shop.Order, Shop"\n    A: int\n    X: int = 0\n\n'
# All rows fit where A is 3. Rows 2 and 4 lie within row 1, which lies within row 3.
ROWS = "| < 10 | 1 |\n    | < 5 | 2 |\n    | < 20 | 3 |\n    | [0..4] | 4 |"
FITTING = {-1: {1, 2, 3}, 3: {1, 2, 3, 4}, 7: {1, 3}, 15: {3}, 25: set()}  # the rows that fit each A


class Expected(NamedTuple):
    results: dict[int, int | None]  # X for each A, or None for an error
    explained: list[str]  # what the debugger says of rows 1 and 3, which fit where A is 7
    findings: set[tuple[str, int | None]]  # each code and row


EXPECTED = {
    "first": Expected(
        {-1: 1, 3: 1, 7: 1, 15: 3, 25: 0},
        ["hit: it fits", "fits: it fits, but row 1 comes first"],
        {("hidden", 1), ("hidden", 3), ("table-gap", None)},
    ),
    "unique": Expected(
        {-1: None, 3: None, 7: None, 15: 3, 25: 0},
        ["fits: it fits"] * 2,
        {("table-overlap", 1), ("table-overlap", 2), ("table-gap", None)},
    ),
    "all": Expected({-1: 3, 3: 4, 7: 3, 15: 3, 25: 0}, ["hit: it fits"] * 2, set()),
    "any": Expected(
        {-1: None, 3: None, 7: None, 15: 3, 25: 0},
        ["fits: it fits"] * 2,
        {("table-overlap", 1), ("table-overlap", 2), ("table-gap", None)},
    ),
    "priority": Expected(
        {-1: 2, 3: 2, 7: 3, 15: 3, 25: 0},
        ["fits: it fits, but row 3 goes before it by rank", "hit: it fits"],
        {("hidden", 0), ("hidden", 3), ("table-gap", None)},
    ),
    "output order": Expected({-1: 1, 3: 1, 7: 1, 15: 3, 25: 0}, ["hit: it fits"] * 2, set()),
    "sum": Expected({-1: 6, 3: 10, 7: 4, 15: 3, 25: 0}, ["hit: it fits"] * 2, set()),
    "min": Expected({-1: 1, 3: 1, 7: 1, 15: 3, 25: 0}, ["hit: it fits"] * 2, {("table-gap", None)}),
    "max": Expected({-1: 3, 3: 4, 7: 3, 15: 3, 25: 0}, ["hit: it fits"] * 2, {("table-gap", None)}),
    "count": Expected({-1: 3, 3: 4, 7: 2, 15: 1, 25: 0}, ["hit: it fits"] * 2, set()),
}

pytestmark = pytest.mark.parametrize("hit", get_args(Hit))


def table(hit, order="", rows=ROWS):
    ranks = " ranked 2, 4, 3, 1" * HIT_POLICIES[hit].is_ranked
    return f'{ORDER}table "T"\n    hit {hit}\n    | if {order}A | then {order}X{ranks} |\n    {rows}\n'


def results(rules, hit, is_inference=False):
    def result(a):
        try:
            if is_inference:
                return rules.run({"Order": [{"A": a}]}).facts["Order"][0]["X"]
            return rules.run({"A": a}).facts["X"]
        except RunError:
            return None

    return {a: result(a) for a in EXPECTED[hit].results}


def test_a_run(hit):
    assert results(load(table(hit), "this Order"), hit) == EXPECTED[hit].results
    assert results(load(table(hit, "Order."), "mode inference"), hit, True) == EXPECTED[hit].results


@pytest.mark.parametrize("extra", [["A * 2 + 100"], range(100, 1300)], ids=["computed", "in blocks"])
def test_a_run_that_finds_rows_in_another_way(hit, extra):
    rows = ROWS + "".join(f"\n    | {each} | 9 |" for each in extra)
    assert results(load(table(hit, rows=rows), "this Order"), hit) == EXPECTED[hit].results


def test_the_debugger(hit):
    reading = table_in(run(table(hit), '{"A": 7}', "this Order"), 1)
    assert [f"{each.verdict}: {each.words}" for each in map(reading.row, (0, 2))] == EXPECTED[hit].explained


def test_the_solver(hit):
    """It proves the table equal to one that spells out each result, in rows that do not overlap."""
    spans = zip(("< 0", "[0..4]", "[5..9]", "[10..19]"), EXPECTED[hit].results.values(), strict=False)
    rows = "\n    ".join(f"| {span} | {x} |" for span, x in spans if x is not None)
    rows += "\n    | - | 0 |" * (hit == "count")
    given, spelled_out = checked(table(hit), "this Order"), checked(table("first", rows=rows), "this Order")
    verdict = "different" if None in EXPECTED[hit].results.values() else "same"
    assert compare_behaviour([given], [spelled_out]).verdict == verdict


def test_the_checks(hit):
    report = find_faults(checked(table(hit), "this Order"))
    assert {(each.code, each.row) for each in report.findings} == EXPECTED[hit].findings


@pytest.mark.parametrize("format_", READABLE, ids=lambda each: each.name)
def test_an_export(hit, format_):
    is_inference = format_ is BRL
    original = document(table(hit, "Order." * is_inference), "mode inference" if is_inference else "this Order")
    if HIT_POLICIES[hit].refuses_overlap and not format_.holds_tables:
        with pytest.raises(CheckError, match="can both match"):
            document_bytes(original, format_.ending)
    elif is_inference and hit in ("min", "max"):
        with pytest.raises(CheckError, match="BizTalk has no"):
            document_bytes(original, format_.ending)
    elif format_ is DMN and HIT_POLICIES[hit].collects:
        with pytest.raises(CheckError, match="X must be a list that starts empty"):
            document_bytes(original, format_.ending)
        listing = document(table(hit).replace("X: int = 0", "X: List<int> = []"), "this Order")
        exported = read_bytes(document_bytes(listing, format_.ending), "test.dmn")
        at_3 = [2, 4, 3, 1] if HIT_POLICIES[hit].is_ranked else [1, 2, 3, 4]
        expected = {a: [x for x in at_3 if x in fit] for a, fit in FITTING.items()}
        assert results(engine.load(exported), hit) == results(engine.load(listing), hit) == expected
    else:
        exported = read_bytes(document_bytes(original, format_.ending), f"test{format_.ending}")
        assert results(engine.load(exported), hit, is_inference) == EXPECTED[hit].results


def test_the_rule_book(hit):
    book = document_bytes(document(table(hit), "this Order"), RULE_BOOK.ending).decode()
    assert [each for each, policy in HIT_POLICIES.items() if policy.sentence in book] == [hit]
    assert f"4 rows, {HIT_POLICIES[hit].summary}" in book
