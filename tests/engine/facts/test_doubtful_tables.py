"""Rule workbooks and tables of facts that look plain, but whose authors may have meant something else."""

import json

import pytest
from openpyxl import Workbook

from composer.cli import main

ORDERS = """ruleset "Orders"
    mode sequential
    this Order

fact Order
    Name: string
    Amount: decimal?
    Quantity: int = 1
    IsBig: bool = false

rule "Big"
    if Amount > 100 or Quantity > 5
    then IsBig = true
"""


@pytest.fixture
def run(tmp_path, capsys):
    def run(rules, facts):
        """The facts of each run that ended well, and all that was said."""
        path = tmp_path / ("rules.ruleset" if rules is ORDERS else "rules.xlsx")
        if rules is ORDERS:
            path.write_text(rules)
        else:
            book = Workbook()
            for row in rules:
                book.active.append(row)
            book.save(path)
        (tmp_path / "facts.csv").write_text(facts, encoding="utf-8")
        with pytest.raises(SystemExit):
            main(["run", str(path), str(tmp_path / "facts.csv"), "--json"])
        out, said = capsys.readouterr()
        return [each["facts"] for each in map(json.loads, out.splitlines()) if "facts" in each], said

    return run


def table(*cells):
    return [["if Value", "then Row"], *([cell, number] for number, cell in enumerate(cells, 1))]


@pytest.mark.parametrize(
    "cells",
    [("$0 - $1,600", "$1,601+"), ("< £1,250", ">= £1,250"), ("0-999", "1,000-4,999"), ("501 - 1.000", "1.001 - 3.000")],
)
def test_bands_that_can_only_be_thousands_are_read_so(run, cells):
    assert run(table(*cells), "Value\n2000\n") == ([{"Value": 2000, "Row": 2}], "")


@pytest.mark.parametrize("cell", ["S-XL", "exclude RU, BY", "ohne Bayern, Hessen", "-RU, -BY", "hors UE", "Anywhere"])
def test_a_test_in_other_words_is_refused(run, cell):
    results, said = run(table("EU", cell), "Value\nBY\n")
    assert results == []
    assert "Sheet!A3: " in said


@pytest.mark.parametrize(("cell", "is_listed"), [("ROW", True), ("Gold to Silver", True), ("Door to Door", False)])
def test_text_that_may_stand_for_many_values_is_listed(run, cell, is_listed):
    results, said = run(table("EU", cell), f"Value\n{cell}\n")
    assert results == [{"Value": cell, "Row": 2}]
    assert ("Sheet!A3: " in said) == is_listed


def test_a_blank_cell_under_a_group_is_questioned(run):
    rules = [["if Region", "if Weight", "then Fee"], ["EU", "< 5", 1], [None, ">= 5", 2], ["US", "< 5", 3]]
    facts = "Region,Weight\nUS,7\n"
    assert "Sheet!A3: This blank cell is read as any value." in run(rules, facts)[1]
    results, said = run([*rules, [None, ">= 5", 4]], facts)
    assert results == []
    assert "Sheet!A5: This blank cell gives the row the same tests as row 3." in said
    assert run(rules[:3], facts) == ([{"Region": "US", "Weight": 7, "Fee": 2}], "")


def test_truths_do_not_slip_past_a_table_of_yes_and_no(run):
    assert "has true, but a table tests it for the text No or Yes" in run(table("Yes", "No"), "Value\ntrue\n")[1]
    assert run(table("Yes", "-"), "Value\nNo\nYes\n") == ([{"Value": "No", "Row": 2}, {"Value": "Yes", "Row": 1}], "")


@pytest.mark.parametrize(("other", "amounts"), [("7", [1.234, 7]), ('"0,5"', [1234, 0.5])])
def test_commas_between_cells_make_a_point_the_decimal_mark_unless_a_decimal_comma_occurs(run, other, amounts):
    results, _ = run(ORDERS, f"Name,Amount\nlamp,1.234\nrug,{other}\n")
    assert [each["Amount"] for each in results] == amounts


def test_a_column_has_one_currency_unless_another_names_it(run):
    results, said = run(ORDERS, 'Name,Amount\nlamp,"$1,250"\nrug,€90\n')
    assert [each["Amount"] for each in results] == [1250]
    assert 'facts.csv:3: In the column "Amount", "€90" is not in $' in said
    assert len(run(ORDERS, "Name,Amount,Currency\nlamp,$120,USD\nrug,€90,EUR\n")[0]) == 2


@pytest.mark.parametrize(
    ("amounts", "names"),
    [
        ("60.5 70.25 130.75 11", "abd"),
        ("60 70 130 11 12 23 153", "abde"),
        ("19.99 39.98 59.97 5", "abcd"),
        ("99.99 0.01 100 5", "abcd"),
    ],
)
def test_subtotals_are_found_under_any_label_if_they_are_hardly_chance(run, amounts, names):
    rows = "".join(f"{name},{amount}\n" for name, amount in zip("abcdefg", amounts.split(), strict=False))
    assert "".join(each["Name"] for each in run(ORDERS, f"Name,Amount\n{rows}")[0]) == names


@pytest.mark.parametrize("heading", ["Qty", "QTY.", "Order qty", "Quantities"])
def test_a_shortened_heading_does_not_leave_its_member_at_the_default(run, heading):
    results, said = run(ORDERS, f"Name,{heading}\nlamp,9\n")
    assert results == []
    assert f'The column "{heading}" may be Quantity' in said


@pytest.mark.parametrize("mark", ["na", "n.a.", "N.A.", "<NA>", "nan", "Null"])
def test_other_marks_of_a_missing_value_are_null_in_an_optional_column(run, mark):
    results, _ = run(ORDERS, f"Name,Amount\n{mark},{mark}\n")
    assert [(each["Name"], each["Amount"]) for each in results] == [(mark, None)]
