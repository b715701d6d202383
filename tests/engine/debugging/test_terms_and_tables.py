import pytest

import engine
from engine.debugging.explaining.inspection import actions_in, condition_in
from engine.debugging.explaining.replay import Watch
from engine.debugging.explaining.why import outline, table_in, why_value
from engine.debugging.recording.coverage import CoverageRunner
from engine.debugging.traces import read_trace, write_trace
from tests.engine.debugging.looking import INFERENCE, run, state, why
from tests.support import checked, rule

TERMS = """
term [the limit] = Base * 2
term [the order is large] = Total > [the limit] and Total < 1000
term [give {percent: decimal} percent off] does Discount = percent / 100
"""
CONDITION = "Gold and [the order is large]"
VOLUME = TERMS + rule(CONDITION, "[give {Base} percent off]")
ORDER = (
    "fact {}\n    Region: string\n    Total: decimal\n    Free: decimal = 100\n"
    "    Fee: decimal = 0\n    Notes: list of string = []\n"
)
SHIPPING = """
table "Shipping"
    hit {hit}
    | if {o}Region | if {o}Total | then {o}Fee |
    | "EU"       | >= {o}Free | 0     |
    | "EU"       | -          | 4.90  |
    | "US", "CA" | [0..50)    | 12.50 |
    | "EU"       | < 50       | -     |
"""
MODES = pytest.mark.parametrize("header", ["mode chaining", "mode explicit", "mode sequential", INFERENCE])


def shipping(header, region, total, hit="first"):
    is_inference = header == INFERENCE
    body = ORDER.format("Order" if is_inference else "this") + SHIPPING.format(hit=hit, o="Order." * is_inference)
    facts = f'{{"Region": "{region}", "Total": {total}}}'
    return run(body, f'{{"Order": {facts}}}' if is_inference else facts, header)


def test_a_term_is_one_clause_in_the_authors_words_and_opens_into_its_definition():
    timeline = run(VOLUME, '{"Gold": true, "Total": 15, "Base": 10}')
    assert [
        (each.text, each.verdict, CONDITION[slice(*each.span)]) for each in condition_in(timeline, 1).clauses()
    ] == [
        ("Gold", "true", "Gold"),
        ("[the order is large]", "false", "[the order is large]"),
    ]
    assert why(timeline, "R") == [
        "Its condition was false in step 1",
        "  [the order is large] is false",
        "    Total > Base * 2 is false",
        "      Total is 15, as at the start",
        "      Base * 2 is 20",
        "      Base is 10, as at the start",
    ]
    assert Watch(timeline.checked, "[the limit] + 1").at(timeline, 0)[0].words == "21"


def test_an_action_that_is_a_term_shows_old_and_new_at_its_use():
    timeline = run(VOLUME, '{"Gold": true, "Total": 25, "Base": 10, "Discount": 0}')
    (action,) = actions_in(timeline, 1)
    assert (action.text, action.span, action.meaning, action.words) == (
        "[give {Base} percent off]",
        (0, 25),
        "Discount = Base / 100",
        "0 → 0.1",
    )
    assert why_value(timeline, ("Discount",), 1).children[0].words == "Base is 10, as at the start"


@MODES
def test_a_table_shows_the_row_that_hit_and_the_cell_that_failed_in_the_others(header):
    timeline = shipping(header, "EU", 20)
    table = table_in(timeline, 1)
    assert [(each.verdict, each.column) for each in map(table.row, range(4))] == [
        ("false", 1),
        ("hit", None),
        ("false", 0),
        ("fits", None),
    ]
    assert table.row(2).words.endswith('Region is "EU", but the row asks for "US", "CA"')
    assert [(each.cell, each.words) for each in actions_in(timeline, 1)] == [((1, 2), "0 → 4.90")]
    path = ("Order 1", "Fee") if header == INFERENCE else ("Fee",)
    assert [*outline([why_value(timeline, path, 1)], 2)] == ["Step 1: “Shipping” set it", "  because row 2 fits"]


@MODES
def test_a_table_without_a_hit_names_the_nearest_row(header):
    told = [each.replace("Order.", "") for each in why(shipping(header, "US", 70), "Shipping")]
    assert "  Row 3: Total is 70, but the row asks for [0..50)" in told


@MODES
def test_each_row_that_acts_has_its_own_actions(header):
    timeline = shipping(header, "EU", 200, "all")
    assert timeline.steps[0].rows == (0, 1)
    assert [(each.cell, each.words) for each in actions_in(timeline, 1)] == [((0, 2), "0 → 0"), ((1, 2), "0 → 4.90")]
    facts = {"Region": "EU", "Total": 20}
    assert CoverageRunner(timeline.checked).run({"Order": facts} if header == INFERENCE else facts).rows == {
        (0, 1): 1,
        (0, 3): 1,
    }


def test_two_hits_under_unique_are_an_error_that_shows_both():
    timeline = shipping("", "EU", 200, "unique")
    told = why(timeline, "Shipping")
    assert "Rows 1 and 2 both fit" in told[0]
    assert {"  Row 1: it fits", "  Row 2: it fits"} <= {*told}


def test_a_trace_holds_terms_and_tables_and_knows_when_they_change(tmp_path):
    body = (
        ORDER.format("this")
        + "term [small] = Total < 50\n"
        + rule("[small]", 'Notes.Add("s")')
        + SHIPPING.format(hit="all", o="")
    )
    timeline = run(body, '{"Region": "EU", "Total": 20}')
    write_trace(timeline, tmp_path / "run.trace")
    opened = read_trace(tmp_path / "run.trace", checked(body.replace(">= Free", ">=Free").replace("< 50  ", "<50")))
    assert [state(opened, each) for each in (1, 2)] == [state(timeline, each) for each in (1, 2)]
    assert table_in(opened, 2).row(0).column == 1
    for old, new, name in (("Total < 50", "Total < 60", "R"), ("12.50", "13", "Shipping")):
        with pytest.raises(engine.FileError, match=f"“{name}” has changed"):
            read_trace(tmp_path / "run.trace", checked(body.replace(old, new)))
