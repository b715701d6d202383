"""Folders in comparing and merging."""

import pytest

from engine.analysis.comparison import change_lines, compare, summary
from engine.analysis.losses import gains, losses
from engine.analysis.merging import merge
from engine.formats.files import read_bytes
from engine.formats.saving import ruleset_text
from tests.support import document, filed, rule

PATHS = {"A": "Rates", "B": "Rates/2026", "C": "Rates/2026", "D": "Checks", "E": ""}
TEXT = ruleset_text(filed(document("\n".join(rule(f"{n} > 1", f"{n} = 0", name=n) for n in PATHS)), PATHS.get))


def version(*edit, without="", **moves):
    content = filed(read_bytes(TEXT.encode(), "test.ruleset"), (PATHS | moves).get)
    items = ruleset_text(content).replace(*edit or ("", "")).split("\n\n")
    return read_bytes("\n\n".join(e for e in items if f'rule "{without}"' not in e).encode(), "test.ruleset")


@pytest.mark.parametrize(
    ("moves", "line", "counts"),
    [
        ({"A": "Fees", "B": "Fees/2026", "C": "Fees/2026"}, 'Folder "Fees" renamed from "Rates"', "1 folder renamed"),
        ({"B": "Rates/27", "C": "Rates/27"}, 'Folder "Rates/27" renamed from "Rates/2026"', "1 folder renamed"),
        ({"B": "2026", "C": "2026"}, 'Folder "2026" moved from "Rates/2026"', "1 folder moved"),
        ({"E": "New"}, 'Rule "E" moved from the top level to the folder "New"', "1 rule moved"),
        ({"B": ""}, 'Rule "B" moved from the folder "Rates/2026" to the top level', "1 rule moved"),
        (
            {"B": "Checks", "C": "Checks"},
            '2 rules moved from the folder "Rates/2026" to the folder "Checks": "B", "C"',
            "2 rules moved",
        ),
    ],
)
def test_a_move_is_one_line(moves, line, counts):
    changes = compare(version(), version(**moves))
    assert ([*change_lines(changes)], summary(changes)) == ([f"{line}. This changes no result."], counts)
    assert changes[0].as_json()["rules"] == [*moves]


def test_a_folder_whose_rules_part_ways_was_not_renamed():
    assert [each.subject for each in compare(version(), version(B="X", C="Y"))] == ['Rule "B"', 'Rule "C"']


def test_other_changes_stand_under_the_folder_as_it_is_called_now():
    new = version("> 1\n    then B", "> 2\n    then B", without="C", A="Fees", B="Fees/2026")
    changes = compare(version("E = 0", "E = 1"), new)
    assert [*change_lines(changes)] == [
        'Folder "Fees" renamed from "Rates". This changes no result.',
        'Rule "E" then: E = 1 → E = 0',
        'In the folder "Fees/2026":',
        '  Rule "B" if: B > 1 → B > 2',
        '  Rule "C" removed',
    ]
    assert summary(changes) == "2 changed, 1 removed, 1 folder renamed"
    assert [each.as_json().get("folder") for each in changes] == ["Fees", "Fees/2026", None, "Fees/2026"]


def test_replacing_a_file_loses_its_folders_and_not_its_lack_of_them():
    assert (losses(version(), version(E="New")), len(gains(version(), version(E="New")))) == ([], 1)
    assert len(losses(version(E="New"), version())) == 1


@pytest.mark.parametrize("path", ["Elsewhere", "Rates", ""])
@pytest.mark.parametrize("edit", [("B > 1", "B > 2"), ('"B"', '"Renamed"'), ("B > 1", "B > 1  # why")])
def test_a_move_and_an_edit_of_one_rule_merge(edit, path):
    for sides in ((version(B=path), version(*edit)), (version(*edit), version(B=path))):
        merged = merge(version(), *sides)
        assert (merged.clashes, merged.removals()) == ((), [])
        assert ruleset_text(merged.content) == ruleset_text(version(*edit, B=path))


def test_a_move_does_not_bring_back_a_deleted_rule():
    merged = merge(version(), version(B="X"), version(without="B"))
    assert (merged.clashes, merged.removals()) == ((), ['Rule "B" removed'])
    assert ruleset_text(merged.resolved([], keeps=True)).count('folder "X"') == 1


def test_two_names_for_a_folder_are_one_clash_that_costs_no_edit():
    merged = merge(version(), version("B > 1", "B > 2", B="Mine", C="Mine"), version(B="Theirs", C="Theirs"))
    assert [*map(str, merged.clashes)] == [
        'Rule "B": You moved it to the folder "Mine", and they to the folder "Theirs", with 1 other rule.'
    ]
    assert ruleset_text(merged.resolved(["theirs"])) == ruleset_text(version("B > 1", "B > 2", B="Theirs", C="Theirs"))


def test_a_clash_of_edits_costs_no_move():
    merged = merge(version(), version("B > 1", "B > 2", B="X"), version("B > 1", "B > 3"))
    assert ruleset_text(merged.resolved(["theirs"], keeps=True)) == ruleset_text(version("B > 1", "B > 3", B="X"))


def test_a_rule_that_was_cut_off_above_its_folder_is_kept_in_it():
    cut = read_bytes(TEXT[: TEXT.index('    folder "Checks"')].encode(), "test.ruleset")
    assert compare(version(), merge(version(), version(), cut).resolved([], keeps=True)) == []
