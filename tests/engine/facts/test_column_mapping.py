"""A file of facts is read by the headings that a ruleset remembers."""

from dataclasses import replace
from pathlib import Path

import pytest

from engine.assistance.refactoring import with_new_name
from engine.assistance.search import occurrences
from engine.assistance.symbols import Symbol, fact_labels
from engine.facts.files import read_records
from engine.facts.tabular.dialect import kept_dialect
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from engine.scenarios.tabular.mapping import with_mapping_renamed

TEXT = b'ruleset "R"\nfact this\n A: int\n C: int\n Sum: int = 0\nrule "r"\n if true\n then Sum = A + C\n'
FIRST = check(read_bytes(TEXT, "r.ruleset").rulesets[0])


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def renamed(*pairs):
    checked = FIRST
    for old, new in pairs:
        symbol = Symbol("member", old, fact_labels(checked.scope)[checked.root])
        ruleset = with_new_name(checked, symbol, new, occurrences(checked, symbol))
        checked = check(with_mapping_renamed(checked, ruleset, symbol, new))
    return checked


def first_row(checked, header, notices=None):
    Path("f.csv").write_text(f"{header}\n1,2\n")
    notify = id if notices is None else notices.append
    return next(read_records("f.csv", checked.root, kept_dialect(checked.ruleset, "f.csv"), notify, checked))


@pytest.mark.parametrize("header", ["A,C", "b,C", "D,C"])
def test_each_earlier_name_is_read_by_both_versions(header):
    checked = renamed("AB", "BD")
    row = first_row(checked, header)
    assert (row.facts(checked.root), row.facts(FIRST.root)) == ({"D": 1, "C": 2}, {"A": 1, "C": 2})


@pytest.mark.parametrize("header", ["A,C", "B,A"])
def test_a_name_that_has_passed_to_another_member(header):
    checked = renamed("AB", "CA")
    assert first_row(checked, header).facts(checked.root) == {"B": 1, "A": 2}


def test_renaming_back_leaves_nothing_for_the_name_in_use():
    assert renamed("AB", "BA").ruleset.details == (("column B", "A"),)


def test_the_notice_gives_the_line_that_settles_it():
    first_row(FIRST, "Menge,C", notices := [])
    assert notices[0].endswith('detail "column Menge" "A"')
    checked = check(replace(FIRST.ruleset, details=(("column Menge", "A"),)))
    assert first_row(checked, "Menge,C", notices := []).facts(checked.root) == {"A": 1, "C": 2}
    assert not notices
