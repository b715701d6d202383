"""Tables as people lay them out: what is proposed, what is imported, and what a refresh finds."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from random import Random
from typing import get_args

import pytest

import engine
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.formats.workbook.columns import Headings, checked_without_rows
from engine.formats.workbook.layouts.finding import heading_rows
from engine.formats.workbook.layouts.grids import SheetArea, SheetGrid, read_grids
from engine.formats.workbook.layouts.importing import imported_tables
from engine.formats.workbook.layouts.mappings import FieldRole
from engine.formats.workbook.layouts.proposing import proposed_mapping, proposed_mappings
from engine.formats.workbook.layouts.refreshing import found_again, picked
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError
from tests.engine.formats.workbook.samples import BANDS, imported, workbook
from tests.support import document

_ = None
MATRIX = [["Prices"], [], [_, "Zone"], ["Size", "A", "B"], ["S", 1, 2], ["L", 3, 4], [], ["Source: Sales"]]
TOUCHING = [["Min weight", "Max weight", "Fee"], [0, 5, 1], [5, 10, 2]]


def said(result):
    assert not result.faults
    tables = (each.table for each in result.ruleset.rules if each.table)
    return " / ".join("; ".join(" ".join(map(str, row)) for row in (each.columns, *each.rows)) for each in tables)


def refreshed(ruleset, rows, tmp_path, **further):
    (tmp_path / "new.xlsx").write_bytes(workbook(rows, **further))
    return engine.refresh_tables(ruleset, tmp_path / "new.xlsx")


LAYOUTS = {
    "look-up": (
        [["Country code", "VAT %", "Notes"], ["DE", 0.19, "x"], ["FR", 0.2]],
        "",
        'if CountryCode then VAT; "DE" 0.19; "FR" 0.2',
    ),
    "two keys": (
        [["Plan", "Term", "Fee", "Cap"], ["A", 1, 5, 9], ["A", 2, 6, 9], ["B", 1, 7, 9]],
        "",
        'if Plan if Term then Fee then Cap; "A" 1 5 9; "A" 2 6 9; "B" 1 7 9',
    ),
    "bands": (BANDS, "", "if Age then Factor; [17..20] 2.4; [21..69] 1; >= 70 1.2"),
    "named bands": (
        [["Grade", "Min score", "Max score"], ["A", 90, 100], ["B", 0, 89]],
        "",
        'if Score then Grade; [90..100] "A"; [0..89] "B"',
    ),
    "over, but not over": (
        [["Income over", "But not over", "Rate"], [0, 100, 0.1], [100, "and above", 0.2]],
        "",
        "if Income then Rate; (0..100] 0.1; > 100 0.2",
    ),
    "a heading merged over both ends": (
        [["Income", _, "Rate"], [0, 99, 0.1], [100, 199, 0.2], [200, 299, 0.3]],
        "A1:B1",
        "if Income then Rate; [0..99] 0.1; [100..199] 0.2; [200..299] 0.3",
    ),
    "two rows of headings": (
        [["Age", _, "Rate"], ["From", "To"], [0, 17, 1], [18, 99, 2]],
        "A1:B1 C1:C2",
        "if Age then Rate; [0..17] 1; [18..99] 2",
    ),
    "lower bounds": (
        [["Min quantity", "Discount"], [10, 0.05], [1, 0], [100, 0.1]],
        "",
        "if Quantity then Discount; [10..100) 0.05; [1..10) 0; >= 100 0.1",
    ),
    "a blank lower bound": (
        [["Min quantity", "Discount"], [_, 0], [10, 1], [100, 2]],
        "",
        "if Quantity then Discount; < 10 0; [10..100) 1; >= 100 2",
    ),
    "a bound without a result": (
        [["Min quantity", "Discount"], [1, 0], [10], [100, 2]],
        "",
        "if Quantity then Discount; [1..10) 0; >= 100 2",
    ),
    "a band that one zone lacks": (
        [["Weight up to", "Zone 1", "Zone 2"], [1, 5, "-"], [2, _, 8]],
        "",
        'if Weight if Zone then Rate; <= 1 "Zone 1" 5; (1..2] "Zone 2" 8',
    ),
    "quantity breaks": (
        [["Quantity", "Fee"], ["1+", 3], ["10+", 2], ["100+", 1]],
        "",
        "if Quantity then Fee; [1..10) 3; [10..100) 2; >= 100 1",
    ),
    "breaks across a matrix": (
        [["Size \\ Weight", "up to 1", "up to 5"], ["S", 1, 2], ["L", _, 4]],
        "",
        'if Size if Weight then Rate; "S" <= 1 1; "S" <= 5 2; "L" (1..5] 4',
    ),
    "upper bounds down a matrix": (
        [["Weight up to (kg)", "Zone 1", "Zone 2"], [1, 5, 6], [2, 7, 8]],
        "",
        'if Weight if Zone then Rate; <= 1 "Zone 1" 5; <= 1 "Zone 2" 6; (1..2] "Zone 1" 7; (1..2] "Zone 2" 8',
    ),
    "matrix": (MATRIX, "B3:C3", 'if Size if Zone then Rate; "S" "A" 1; "S" "B" 2; "L" "A" 3; "L" "B" 4'),
    "numbers each way": (
        [["Age \\ Term", 10, 20], ["18-29", 1, 2], ["30+", 3, _]],
        "",
        "if Age if Term then Rate; [18..29] 10 1; [18..29] 20 2; >= 30 10 3",
    ),
    "two headings each way": (
        [
            [_, _, "Male", _, "Female"],
            ["Plan", "Age", "Yes", "No", "Yes", "No"],
            ["P", 1, 1, 2, 3, 4],
            [_, 2, 5, _, _, 6],
        ],
        "C1:D1 E1:F1 A3:A4",
        'if Plan if Age if Column if Column2 then Rate; "P" 1 "Male" "Yes" 1; "P" 1 "Male" "No" 2; '
        '"P" 1 "Female" "Yes" 3; "P" 1 "Female" "No" 4; "P" 2 "Male" "Yes" 5; "P" 2 "Female" "No" 6',
    ),
    "beside and below each other": (
        [
            ["All our fees"],
            ["Size", "Fee", _, "Land", "Tax"],
            ["S", 1, _, "DE", 2],
            [],
            ["Extras"],
            ["Item", "Cost"],
            ["Box", 3],
        ],
        "A1:E1",
        'if Size then Fee; "S" 1 / if Land then Tax; "DE" 2 / if Item then Cost; "Box" 3',
    ),
    "a blank row and totals": (
        [["Land", "Fee"], ["DE", 1], ["FR", 2], [], ["US", 3], ["Total", 6]],
        "",
        'if Land then Fee; "DE" 1; "FR" 2; "US" 3',
    ),
    "bands for each product": (
        [["Product", "Min age", "Max age", "Rate"], ["A", 18, 30, 1], ["A", 31, 60, 2], ["B", 18, 40, 3]],
        "",
        'if Product if Age then Rate; "A" [18..30] 1; "A" [31..60] 2; "B" [18..40] 3',
    ),
    "limits that are results": (
        [["Product", "Min fee", "Max fee"], ["A", 30, 100], ["B", 60, 200]],
        "",
        'if Product then MinFee then MaxFee; "A" 30 100; "B" 60 200',
    ),
    "bands with names": (
        [["Band", "Income", "Rate"], ["Free", "Up to £12,570", 0], ["Basic", "over £12,570", 0.2]],
        "",
        'if Income then Band then Rate; <= 12570 "Free" 0; > 12570 "Basic" 0.2',
    ),
    "no headings": ([[1, "F"], [2, "D"]], "", 'if ColumnA then ColumnB; 1 "F"; 2 "D"'),
    "on its side": ([["Weight", 1, 2], ["Price", 3, 4]], "", "if Weight then Price; 1 3; 2 4"),
    "captions along both sides": (
        [[_, _, "Impact"], [_, _, "Low", "Big"], ["Chance", "Rare", "a", "b"], [_, "Often", "c", "d"]],
        "C1:D1 A3:A4",
        'if Chance if Impact then Rate; "Rare" "Low" "a"; "Rare" "Big" "b"; "Often" "Low" "c"; "Often" "Big" "d"',
    ),
    "groups": (
        [["Land", "Size", "Fee"], ["DE", "S", 1], [_, "L", 2], ["FR", "S", 3], [_, "L", 4]],
        "",
        'if Land if Size then Fee; "DE" "S" 1; "DE" "L" 2; "FR" "S" 3; "FR" "L" 4',
    ),
    "Drools": (
        [
            ["RuleSet", "shop"],
            ["Import", "shop.Order"],
            [],
            ["RuleTable Discounts"],
            ["NAME", "CONDITION", "CONDITION", "CONDITION", "ACTION"],
            [_, "$o: Order"],
            [_, 'kind == "$param"', "years >= $1", "years < $1", "$o.setDiscount($param);"],
            ["Name", "Kind", "Since", "Until", "Off"],
            ["New", "A", 0, 3, 5],
            ["Old", _, 3, _, 15],
        ],
        "B6:D6",
        'if Kind if Years then Discount; "A" [0..3) 5;  >= 3 15',
    ),
    "Drools with remarks, two parameters and no labels": (
        [
            [_, "RuleTable Wealth"],
            [_, "CONDITION", "CONDITION", "CONDITION", "ACTION"],
            [_, "p: Person"],
            [_, "income >= $1, income <= $2", "land != $1", "land", 'p.setClass("$param") ;'],
            [],
            ["The poor", "1, 100", '"DE"', _, "Low"],
            [_, "101, 500", _, "FR", "High"],
        ],
        "",
        'if Income if Land then Class; [1..100] not("DE") "Low"; [101..500] "FR" "High"',
    ),
    "blank columns between": (
        [["Size", _, "Fee", _, "Cap"], ["S", _, 1, _, 2]],
        "",
        'if Size then Fee then Cap; "S" 1 2',
    ),
    "a blank column in a matrix": (
        [["Size", _, "Zone 1", "Zone 2"], ["S", _, 1, 2], ["L", _, 3, _]],
        "",
        'if Size if Zone then Rate; "S" "Zone 1" 1; "S" "Zone 2" 2; "L" "Zone 1" 3',
    ),
    "types below the headings": (
        [["Size", "Fee"], ["string", "double"], ["S", 1], ["L", 2]],
        "",
        'if Size then Fee; "S" 1; "L" 2',
    ),
    "a member that is tested twice": (
        [["If", _, "If", _, "Then"], ["Age", _, "Age", _, "Fee"], [">", 0, "<=", 17, 1], [">", 17, _, _, 2]],
        "A1:B1 C1:D1 A2:B2 C2:D2",
        "if Age then Fee; (0..17] 1; > 17 2",
    ),
    "Drools with getters": (
        [["RuleTable T"], ["CONDITION", "ACTION"], ["p: P"], ["$p.getAge() >= $param", "p.setFee($1);"], [], [18, 2]],
        "",
        "if Age then Fee; >= 18 2",
    ),
    "OpenL": (
        [
            ["Rules Double Risk (int age)"],
            ["C1", "C2", "RET1"],
            ["min <= age", "age < max"],
            ["int min", "int max"],
            ["From", "To", "Score"],
            [0, 30, 5],
            [30, 99, 1],
            [],
            ["SimpleRules Double Body (String kind, int doors)"],
            ["Kind", "Doors", "Score"],
            ["Van", _, 2],
            ["Car", 3, 4],
        ],
        "A1:C1 A9:C9",
        'if Age then RiskScore; [0..30) 5; [30..99) 1 / if Kind if Doors then BodyScore; "Van"  2; "Car" 3 4',
    ),
    "OpenRules": (
        [
            ["DecisionTable Greet"],
            ["Condition", _, "Conclusion"],
            ["Current Hour", _, "Greeting"],
            ["<", 12, "Is", "Morning"],
            [">=", 12, "Is", "Day"],
        ],
        "A1:D1 A2:B2 C2:D2 A3:B3 C3:D3",
        'if CurrentHour then Greeting; < 12 "Morning"; >= 12 "Day"',
    ),
}


@pytest.mark.parametrize(("rows", "merged", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_is_proposed_and_is_found_again(rows, merged, expected, tmp_path):
    result = imported(rows, merged)
    assert said(result) == expected
    (saved,) = read_bytes(document_bytes(Document((result.ruleset,)), ".ruleset"), "rates.ruleset").rulesets
    engine.load(Document((saved,)))
    (tmp_path / "rates.xlsx").write_bytes(workbook(rows, lambda sheet: [*map(sheet.merge_cells, merged.split())]))
    assert engine.refresh_tables(saved, tmp_path / "rates.xlsx").ruleset == saved


def test_a_matrix_is_required_and_all_around_it_is_listed():
    result = imported(MATRIX, Notes=[["Nothing here"]])
    table = result.ruleset.rules[0].table
    assert (table.required, table.across) == (True, "Zone")
    assert result.left_out == ('Rates!A1 ("Prices").', 'Rates!A8 ("Source: Sales").', "The sheet Notes.")
    assert b"someone" not in document_bytes(Document((result.ruleset,)), ".ruleset")


def test_a_column_for_each_period_gives_a_table_for_each():
    result = imported([["Size", "Fee 2025", "Fee Apr 2026", "Fee Q3 2026"], ["S", 1, 2, 3]])
    assert [(each.name, each.effective) for each in result.ruleset.rules] == [
        ("Rates 2025", "< 2026-04-01"),
        ("Rates Apr 2026", "[2026-04-01..2026-07-01)"),
        ("Rates Q3 2026", ">= 2026-07-01"),
    ]
    assert engine.load(Document((result.ruleset,))).run({"Size": "S", "StartDate": "2026-06-30"}).facts["Fee"] == 2


@pytest.mark.parametrize(
    ("rows", "ends", "expected"),
    [
        (TOUCHING, "start", ["[0..5)", "[5..10]"]),
        (TOUCHING, "end", ["[0..5]", "(5..10]"]),
        ([["Weight", "Fee"], ["0-5", 1], ["5+", 2]], "end", ["[0..5]", "> 5"]),
        (
            [["From", "To", "Fee"], [date(2026, 1, 1), date(2026, 2, 1), 1], [date(2026, 2, 1), _, 2]],
            "start",
            ["[2026-01-01..2026-02-01)", ">= 2026-02-01"],
        ),
    ],
)
def test_bands_that_meet_are_asked_about(rows, ends, expected):
    assert "Say which includes it" in imported(rows).faults[0]
    result = imported(rows, change=lambda each: replace(each, ends=ends))
    assert ([row[0] for row in result.ruleset.rules[0].table.rows], result.faults) == (expected, ())


@pytest.mark.parametrize(
    ("rows", "role", "expected"),
    [
        ([["Sales", "Rate"], [0, 1], [1000, 2], [5000, 3]], "from", [1, 2, 2, 3]),
        ([["Threshold", "Rate"], [1000, 1], [5000, 2], [_, 3]], "to", [1, 1, 2, 3]),
    ],
)
def test_bare_thresholds_are_asked_about(rows, role, expected):
    assert [each.endswith("where bands start or end.") for each in imported(rows).faults] == [True]
    rules = engine.load(Document((imported(rows, change=lambda each: each.with_field(0, role=role)).ruleset,)))
    assert [rules.run({rows[0][0]: each}).facts["Rate"] for each in (999, 1000, 1001, 9000)] == expected


@pytest.mark.parametrize(
    "rows",
    [[["Size \\ Quantity", 1, 10, 100], ["S", 3, 2, 1], ["L", 6, 5, 4]], [["Weight", "Fee"], [1, 5], [2, 9], [1.5, 7]]],
)
def test_thresholds_across_or_out_of_order_are_asked_about(rows):
    assert [each.endswith("where bands start or end.") for each in imported(rows).faults] == [True]


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        (BANDS, "Rates, Age: No band has the values between 20 and 21."),
        (
            [["Min age", "Max age", "Fee"], [0, 10, 1], [5, 20, 2]],
            "Rates, Age: Two bands share the values just above 5.",
        ),
        ([["Land", "Fee"], ["DE", "€5"], ["UK", "£5"]], "Rates!B2 (€), Rates!B3 (£) are in different units."),
        ([["Land", "Tax"], ["DE", "19%"], ["UK", 20]], "Rates!B2 (%), Rates!B3 (no sign) are in different units."),
    ],
)
def test_gaps_overlaps_and_mixed_units_are_named(rows, warning):
    assert [each[: len(warning)] for each in imported(rows).warnings] == [warning]


def test_bands_of_whole_numbers_have_no_gaps():
    (ruleset,) = document("fact Q\n    Age: int\n    Factor: decimal", "this Q").rulesets
    assert imported(BANDS, ruleset=ruleset).warnings == ()


def test_covers_and_instructions_are_left_out():
    cover = [["Prepared by", "Pricing"], ["Version", 3], ["Region:", "North"]]
    result = imported(BANDS, Cover=cover, Instructions=[["Step", "What"], ["First", "Read"]])
    assert result.left_out == ("The sheet Cover.", "The sheet Instructions.")


def test_a_turned_sheet_is_named_by_the_workbooks_addresses():
    (grid,) = read_grids(workbook([["Size", "S", "Total"], ["Fee", 1, 1], ["Who", "x"]]), "r.xlsx")
    ruleset = RuleSet("R")
    mapping = proposed_mapping(grid.turned, SheetArea(0, 0, 2, 2), Headings(checked_without_rows(ruleset, None)))
    result = imported_tables(ruleset, None, [grid.turned], [mapping.with_field(2, role="left out")], "r.xlsx")
    assert result.left_out == ('Rates: column C ("Total"), which gives no result.', 'Rates: row 3 ("Who").')


def test_remarks_below_the_headings_do_not_make_the_first_row_one():
    rows = [["Lane", "Port", "Mode", "Fee"], [_, _, _, "USD"], ["L1", "X", _, 1], ["L2", "Y", "sea", 2]]
    (grid,) = read_grids(workbook(rows), "r.xlsx")
    assert heading_rows(grid, SheetArea(0, 0, 3, 3)) <= 2


def test_notes_come_with_their_rows_and_a_refresh_keeps_ones_own(tmp_path):
    (rule,) = (old := imported([["Size", "Fee", "Notes"], ["S", 1, "trial"], ["L", 2]]).ruleset).rules
    assert rule.table.notes == ("trial",)
    old = replace(old, rules=(replace(rule, table=replace(rule.table, notes=("trial", "mine"))),))
    new = refreshed(old, [["Size", "Fee", "Notes"], ["L", 2], ["S", 1, "agreed"]], tmp_path)
    assert new.ruleset.rules[0].table.notes == ("mine", "agreed")


def test_a_result_that_can_be_null_is_declared_so():
    rules = engine.load(Document((imported([["Size", "Fee"], ["S", 1.5], ["L", "null"], ["M", 2]]).ruleset,)))
    assert [rules.run({"Size": each}).facts["Fee"] for each in "SL"] == [1.5, None]


def test_tables_that_would_overwrite_each_other_are_named():
    assert "each set Fee" in imported([["Size", "Fee"], ["S", 1]], Other=[["Land", "Fee"], ["DE", 2]]).warnings[0]


def test_every_unread_cell_is_named_and_can_be_left_out():
    rows = [["Size", "Fee"], ["S", 1], ["M", "on request"], ["L", "#N/A"], ["XL", 4], ["XL", 5]]
    assert sorted(each.partition(":")[0] for each in imported(rows).faults) == ["Rates!B3", "Rates!B4", "Rates!B6"]
    result = imported(rows, change=lambda each: replace(each, skipped=("on request", "#ERROR", "5")))
    assert (said(result), len(result.left_out)) == ('if Size then Fee; "S" 1; "XL" 4', 3)


def test_members_are_matched_or_declared_and_tables_run_in_order():
    ruleset = document(
        'fact Q\n    Land: string\nrule "R"\n    if true\n    then Due = Fee * 2', "this Q\n    mode sequential"
    )
    ruleset = replace(ruleset.rulesets[0], this="", facts=())
    result = imported([["Zone", "Fee (£)"], ["A", 1.5]], ruleset=ruleset, Zones=[["land", "Zone"], ["DE", "A"]])
    assert engine.load(Document((result.ruleset,))).run({"Land": "DE"}).facts["Due"] == 3


def test_a_drools_column_with_other_code_is_asked_about():
    rows = [["RuleTable T"], ["CONDITION", "ACTION"], ["p: P"], ["age(p) > $1", "p.setX($1);"], ["Age", "X"], [1, 2]]
    assert "Say what column A" in imported(rows).faults[0]


def test_other_tables_stay_as_they_are():
    (ruleset,) = document('table "Own"\n    | if A | then B |\n    | 1 | 2 |').rulesets
    result = imported([["Size", "Fee 2025", "Fee 2026"], ["S", 1, 2]], ruleset=ruleset)
    assert (result.ruleset.rules[0], result.faults) == (ruleset.rules[0], ())


def test_a_refresh_follows_headings_and_keeps_settings(tmp_path):
    old = imported(BANDS).ruleset
    rule = replace(old.rules[0], name="Ages", priority=7, table=replace(old.rules[0].table, hit="unique"))
    rows = [["New rates"], [], [_, "factor", "Who", "Age To", "Age From"], [_, 2.5, "x", 20, 17], [_, 1, "y", _, 21]]
    result = refreshed(replace(old, rules=(rule,)), rows, tmp_path)
    (new,) = result.ruleset.rules
    assert (said(result), result.hand_edited) == ("if Age then Factor; [17..20] 2.5; >= 21 1", ())
    assert (new.name, new.priority, new.table.hit) == ("Ages", 7, "unique")
    assert 'Rates: column C ("Who").' in result.left_out


def test_a_refresh_tells_of_hand_edits_and_follows_a_renamed_member(tmp_path):
    text = document_bytes(Document((imported(BANDS).ruleset,)), ".ruleset")
    text = text.replace(b"then Factor", b"then Load").replace(b"Factor: ", b"Load: ").replace(b"2.4", b"9.9")
    result = refreshed(read_bytes(text, "r.ruleset").rulesets[0], BANDS, tmp_path)
    assert (said(result)[:31], result.hand_edited) == ("if Age then Load; [17..20] 2.4;", ("Rates",))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["Age From", "Age To", "Load"], *BANDS[1:]], 'no table with the heading "Factor"'),
        ([*BANDS, [], *BANDS], "could be any of A1:C4, A6:C9"),
        ([*BANDS, [80, 90, "tbc"]], "Rates!C5"),
    ],
)
def test_a_refresh_never_guesses(rows, cause, tmp_path):
    with pytest.raises(FileError, match=cause):
        refreshed(imported(BANDS).ruleset, rows, tmp_path)


PERIODS = [["Size", "Fee 2025", "Fee 2026"], ["S", 1, 2]]
ZONES = [["Land", "Zone"], ["DE", "A"], ["FR", "B"], ["US", "C"], ["CA", "C"]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (PERIODS, [[*PERIODS[0], "Fee 2027"], ["S", 1, 2, 3]], '"Fee 2027" is a new period'),
        (ZONES, [*ZONES[:3], [], *ZONES[3:]], 'go on outside A1:B3, where "CA" stands'),
        ([["Parcels"], *ZONES], [["Letters"], *ZONES], 'stood under "Parcels"'),
    ],
)
def test_a_refresh_asks_though_the_headings_fit(old, new, cause, tmp_path):
    with pytest.raises(FileError, match=cause):
        refreshed(imported(old).ruleset, new, tmp_path)


def test_periods_may_change_places_and_a_title_its_date(tmp_path):
    old = imported([["Fees, issue 3 of May 2025"], *PERIODS]).ruleset
    new = refreshed(old, [["Fees, issue 4 of May 2026"], ["Size", "Fee 2026", "Fee 2025"], ["S", 4, 3]], tmp_path)
    assert said(new) == 'if Size then Fee; "S" 3 / if Size then Fee; "S" 4'


def test_a_renamed_member_is_followed_when_its_column_has_moved(tmp_path):
    rows = [["Size", "Fee", "Cap"], ["S", 1, 2]]
    text = document_bytes(Document((imported(rows).ruleset,)), ".ruleset").replace(b"    Fee: ", b"    Due: ")
    text = text.replace(b"then Fee | then Cap", b"then Cap | then Due")
    assert (
        said(refreshed(read_bytes(text, "r.ruleset").rulesets[0], rows, tmp_path))
        == 'if Size then Due then Cap; "S" 1 2'
    )


def test_a_copy_of_a_table_is_not_refreshed_unasked(tmp_path):
    old = imported(BANDS).ruleset
    with pytest.raises(FileError, match="the same cells"):
        refreshed(replace(old, rules=(*old.rules, replace(old.rules[0], name="Last year"))), BANDS, tmp_path)


def test_a_picked_range_is_found_again_up_to_what_stood_below_it(tmp_path):
    rows, ruleset = [["Size", "Fee"], ["S", 1], ["Old", 9], ["M", 8]], RuleSet("R")
    (grid,) = grids = read_grids(workbook(rows), "r.xlsx")
    mapping = proposed_mapping(grid, SheetArea.parse("A1:B2"), Headings(checked_without_rows(ruleset, None)))
    old = imported_tables(ruleset, None, grids, [picked(mapping, grid)], "r.xlsx").ruleset
    new = [[], ["Fee", "Size"], [2, "S"], [3, "L"], [_, "Old"], [8, "M"]]
    assert said(refreshed(old, new, tmp_path)) == 'if Size then Fee; "S" 2; "L" 3'


def test_a_damaged_mapping_is_refused(tmp_path):
    text = document_bytes(Document((imported(BANDS).ruleset,)), ".ruleset").replace(b"A1:C4", b"there")
    with pytest.raises(FileError, match="damaged"):
        refreshed(read_bytes(text, "r.ruleset").rulesets[0], BANDS, Path(tmp_path))


@pytest.mark.parametrize("ending", [".rules", ".xlsx"])
def test_other_formats_keep_the_mapping(ending):
    (ruleset,) = document("fact Q\n    Age: int\n    Factor: decimal", "this Q").rulesets
    old = imported(BANDS, ruleset=ruleset).ruleset
    (read,) = read_bytes(document_bytes(Document((old,)), ending, keep_drafts=True), f"r{ending}").rulesets
    assert read.rules[0].details == old.rules[0].details


@pytest.mark.slow
def test_a_repository_keeps_the_mapping(tmp_path):
    with engine.Repository(tmp_path / "rules.db") as repository:
        (version,) = repository.add(Document((imported(BANDS).ruleset,)))
        (stored,) = repository.open(version.address).document.rulesets
    new = refreshed(stored, [*BANDS[:3], [70, _, 1.5]], tmp_path)
    assert (said(new)[-9:], new.hand_edited) == (">= 70 1.5", ())


def test_brl_keeps_the_mapping(tmp_path):
    (ruleset,) = document(
        'fact Q\n    clr "Shop.Q, Shop"\n    Age: int\n    Factor: decimal', "mode inference"
    ).rulesets
    members = iter(["Q.Age", "Q.Age", "Q.Factor"])

    def of_the_fact(mapping):
        return replace(mapping, fields=tuple(replace(each, member=next(members)) for each in mapping.fields))

    old = imported(BANDS, ruleset=ruleset, change=of_the_fact).ruleset
    (rule,) = old.rules
    old = replace(old, rules=(replace(rule, table=replace(rule.table, required=False)),))  # BizTalk's rules cannot fail
    (read,) = read_bytes(document_bytes(Document((old,)), ".xml", keep_drafts=True), "r.xml").rulesets
    new = refreshed(read, [*BANDS[:3], [70, _, 1.5]], tmp_path)
    assert (said(new)[-9:], new.hand_edited) == (">= 70 1.5", ())


@pytest.mark.parametrize("seed", range(3))
def test_any_cells_in_any_shape_give_rows_or_a_reason(seed):
    random, ruleset = Random(seed), RuleSet("R")
    headings = Headings(checked_without_rows(ruleset, None))
    values = ["", "", "", 1, 5, 2.5, 2026, "0-5", "5+", "From", "To", "Fee 2025", "Total", "if", "A", "%", "-", True]
    values += [date(2026, 1, 1), date.max, "CONDITION", "RuleTable", "A \\ B", "Zone 1", "_", "(x)", "a, b"]
    for _attempt in range(60):
        width, height = random.randint(2, 5), random.randint(1, 6)
        grid = SheetGrid("S", [(row + 1, random.choices(values, k=width)) for row in range(height)], [(1, 1, 2, 1)])
        layout, count = random.choice(["list", "matrix", "rules"]), random.randint(0, 3)
        own = proposed_mapping(grid, SheetArea(0, 0, height - 1, width - 1), headings, layout, count)
        own = own.with_field(0, role=random.choice(get_args(FieldRole)), member="M")
        for mapping in (*proposed_mappings([grid], headings), picked(replace(own, ends="end"), grid)):
            result = imported_tables(ruleset, None, [grid], [mapping], "r.xlsx")
            if not result.faults:
                assert all(each.table.rows for each in result.ruleset.rules)
                again, doubts = found_again(result.ruleset, [grid], "r.xlsx")
                same = imported_tables(result.ruleset, None, [grid], again, "r.xlsx")
                assert doubts or same.faults or said(same) == said(result), (grid.rows, mapping)
