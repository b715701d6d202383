"""Matrices and the notes of rows: in edits, files, workbooks, comparisons and merges."""

import random
from dataclasses import replace
from io import BytesIO

import pytest
from openpyxl import load_workbook

from engine.analysis.comparison import compare
from engine.analysis.merging import merge
from engine.formats.files import read_bytes
from engine.formats.registry import WORKBOOK
from engine.formats.saving import document_bytes, export_notice
from engine.model.errors import FileError
from engine.model.matrices import Matrix

TEXT = """format 2
ruleset "R"
fact this
    Area: string
    Age: int
    Rate: decimal shown "£#,##0.00"
    Share: decimal shown "0.0%"
table "T"
    across Area
    | if Area | if Age | then Rate |
    | "B"     | < 25   | 4.90      |
    | "A"     | >= 25  | 1         |
    | "B"     | >= 25  | 2.125     |
"""
START = read_bytes(TEXT.encode(), "r.ruleset")


def table_of(document):
    return document.rulesets[0].rules[0].table


def edited(**changes):
    (ruleset,) = START.rulesets
    rule = replace(ruleset.rules[0], table=replace(table_of(START), **changes))
    return replace(START, rulesets=(replace(ruleset, rules=(rule,)),))


def test_a_hole_moves_no_column_and_is_filled_in_its_place():
    matrix = Matrix(table := replace(table_of(START), notes=("first",)))
    assert (matrix.lines, matrix.values) == ([("< 25",), (">= 25",)], ['"A"', '"B"'])
    filled = matrix.with_results(table, {(("< 25",), '"A"'): {2: "7"}})
    assert (filled.rows, filled.notes) == ((('"A"', "< 25", "7"), *table.rows), ("", "first"))


@pytest.mark.parametrize("seed", range(12))
def test_any_matrix_comes_back_from_its_workbook(seed):
    chance, columns = random.Random(seed), table_of(START).columns
    crossings = [(area, age) for area in ('"A"', '"B", "C"', "-", "") for age in ("< 25", "30", "-")]
    crossings.sort(key=lambda each: each[seed % 2])
    cells = ("", "-", "4.90", "0", "0.050", "0.12345", "-3", "Age * 2")
    rows = tuple((*each, chance.choice(cells), chance.choice(cells)) for each in crossings if chance.random() < 0.8)
    document = edited(columns=(*columns, replace(columns[2], text="Share")), rows=rows)
    assert table_of(read_bytes(document_bytes(document, ".xlsx"), "r.xlsx")) == table_of(document)


def test_a_workbook_has_the_matrix_in_its_members_format_and_names_a_bad_cell():
    book = load_workbook(BytesIO(document_bytes(START, ".xlsx")))
    sheet = book["T"]
    assert [*sheet.values][-4:] == [
        ("across Area", "A", "B"),
        ("if Age", "then Rate", "then Rate"),
        ("< 25", None, 4.9),
        (">= 25", 1, 2.125),
    ]
    assert [sheet[at].number_format for at in ("B9", "C8", "C9")] == ["£#,##0.00", "£#,##0.00_._.", "General"]
    sheet["C9"] = "cheap"
    book.save(data := BytesIO())
    with pytest.raises(FileError, match="T!C9"):
        read_bytes(data.getvalue(), "r.xlsx")


def test_a_note_is_a_change_that_bears_on_no_run():
    (change,) = compare(START, edited(notes=("", "agreed")))
    assert (change.part, change.bears_on_runs) == ("note of row 2", False)


def test_notes_follow_their_tests_into_new_rows():
    old = replace(table_of(START), notes=("young", "", "old"))
    new = replace(old, rows=(('"C"', "-", "1"), ('"B"', ">= 25", "3"), ('"B"', "< 25", "5")))
    assert new.with_notes_of(old).notes == ("", "old", "young")


def test_a_setting_and_a_note_merge_with_an_edit_of_that_row():
    rows = (('"B"', "< 25", "5"), *table_of(START).rows[1:])
    merged = merge(START, edited(required=True, notes=("agreed",)), edited(rows=rows))
    assert not merged.clashes
    saved = read_bytes(document_bytes(merged.content, ".ruleset"), "r.ruleset")
    assert table_of(saved) == table_of(edited(required=True, notes=("agreed",), rows=rows))
    assert [each.cause for each in merge(START, edited(hit="all"), edited(hit="any")).clashes] == [
        "Both changed “Hit policy”."
    ]


@pytest.mark.parametrize("note", ["", "agreed"])
def test_an_export_says_when_a_matrix_became_a_list(note):
    text = 'format 2\nruleset "R"\ntable "T"\n    across B\n'
    text += f"    | if A | if B | then C | note |\n    | 1 | 2 | 3 | {note} |\n"
    assert ("“T” are written as a list" in export_notice(WORKBOOK, read_bytes(text.encode(), "a"), b"")) == bool(note)
