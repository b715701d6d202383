"""The place of a new rule, and the promise that folders never change a result."""

import random
from dataclasses import replace

import pytest

import engine
from composer.document.edits import LOWEST, priority_beside
from composer.document.folder_edits import common_folder, outermost, refiled
from engine.formats.files import read_bytes
from engine.formats.saving import ruleset_text
from engine.model.documents import Clause, Rule
from engine.model.folders import is_within, joined, name_of
from engine.model.outline import Outline

FOLDERS = ("", "A", "AB", "A/B", "A/B/A", "C/2026")


@pytest.mark.parametrize(
    ("folders", "common"), [(["A/B", "A/B/C"], "A/B"), (["A/B", "A/BC"], "A"), (["A", "AB"], ""), (["", "A"], "")]
)
def test_the_common_folder_goes_by_whole_names(folders, common):
    assert common_folder(folders) == common


@pytest.mark.parametrize(
    ("numbers", "index", "priority"),
    [
        ([100, 50], 0, 90),
        ([100, 96], 0, 98),
        ([100, 99], 0, 100),
        ([100, 100, 0], 1, 100),
        ([100, 50], 1, 40),
        ([100, 50], None, 40),
        ([LOWEST], 0, LOWEST),
        ([], None, 0),
    ],
)
def test_a_new_rule_is_tried_next_where_there_is_room(numbers, index, priority):
    assert priority_beside([Rule("r", Clause(), priority=each) for each in numbers], index) == priority


def tied_rules(chance, mode):
    """Rules that share few priorities, and whose result spells out the order in which they fired."""
    is_inference = mode == "inference"
    head = f'format 2\nruleset "R"\n  mode {mode}\n{"" if is_inference else "  this T"}\nfact T\n  Order: string\n'
    member = "T.Order" if is_inference else "Order"
    return head + "".join(
        f'rule "{name}"\n  priority {chance.randrange(2)}\n  folder "{chance.choice(FOLDERS[1:])}"\n'
        f'  if {"T.Order != null" if is_inference else "true"}\n  then {member} = {member} + "{name}"\n'
        for name in chance.sample("abcdefgh", 8)
    )


def fired(text, mode):
    rules = engine.load(read_bytes(text.encode(), "r.ruleset"))
    if mode == "inference":
        return rules.run({"T": [{"Order": ""}]}).facts["T"][0]["Order"]
    return rules.run({"Order": ""}).facts["Order"]


@pytest.mark.parametrize("mode", ["chaining", "sequential", "inference"])
@pytest.mark.parametrize("seed", range(4))
def test_no_move_between_folders_changes_a_result(mode, seed):
    chance = random.Random(seed)
    text = tied_rules(chance, mode)
    document, order = read_bytes(text.encode(), "r.ruleset"), fired(text, mode)
    (first,) = (ruleset,) = document.rulesets
    assert sorted(order) == [*"abcdefgh"]
    for _ in range(8):
        target, before = chance.choice(FOLDERS), ruleset
        picked = {each for each in Outline(ruleset).folders if chance.random() < 0.3 and not is_within(target, each)}
        moves = {each: joined(target, name_of(each)) for each in outermost(picked)}
        loose = {("rule", at) for at in chance.sample(range(8), 3)}
        ruleset = refiled(ruleset, moves, loose, target)
        for at, (old, new) in enumerate(zip(before.rules, ruleset.rules, strict=True)):
            assert replace(new, folder="") == replace(first.rules[at], folder="")
            if carrier := next((each for each in moves if is_within(old.folder, each)), None):
                assert new.folder == moves[carrier] + old.folder.removeprefix(carrier)
            else:
                assert new.folder == (target if ("rule", at) in loose else old.folder)
        assert fired(ruleset_text(replace(document, rulesets=(ruleset,))), mode) == order
