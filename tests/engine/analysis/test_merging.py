import random
from dataclasses import replace
from importlib.resources import files

import pytest

from engine.analysis.comparison import compare
from engine.analysis.merging import merge
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text
from tests.engine.analysis.samples import table
from tests.support import document, rule

A, B, C = (rule(f"{name} > 1", f"{name} = 0", name=name) + "\n" for name in "ABC")
BASE = f"fact Order\n    A: int\n    B: int\n\n{A}# Second part\n\n{B}{C}"


def merged(mine, theirs, base=BASE, header=""):
    return merge(*(document(each, header) for each in (base, mine, theirs)))


def text(body):
    return ruleset_text(document(body))


@pytest.mark.parametrize(
    ("my_edit", "their_edit"),
    [
        (("A > 1", "A > 2"), ("B > 1", "B > 3")),
        (('"A"', '"First"'), (B, "")),
        ((A, A + rule("true", name="New") + "\n"), ("C = 0", "C = 5")),
        (("A: int", "A: long"), ("B: int", "B: int\n    C: int")),
        (('rule "A"', '# Ask sales\nrule "A"'), ("A > 1", "A > 2")),
        (("A > 1", "A > 1  # why"), ("A = 0", "A = 1")),
        (("# Second part", "# Part two"), ('rule "C"', '# Theirs\nrule "C"')),
    ],
)
def test_changes_to_different_things_merge_to_the_text_that_has_both(my_edit, their_edit):
    mine, theirs = BASE.replace(*my_edit), BASE.replace(*their_edit)
    for result in (merged(mine, theirs), merged(theirs, mine)):
        assert not result.clashes
        assert ruleset_text(result.content) == text(mine.replace(*their_edit))


@pytest.mark.parametrize(
    ("my_edit", "their_edit", "cause"),
    [
        (("A > 1", "A > 2"), ("A > 1", "A > 3"), "Both changed it."),
        (("A > 1", "A > 2"), ("A = 0", "A = 3"), "Both changed it."),
        (('"A"', '"First"'), ("A > 1", "A > 3"), 'You renamed it from "A", and they changed it too.'),
        ((B, ""), ("B > 1", "B > 3"), "You deleted it, and they changed it."),
        (("B > 1", "B > 3"), (B, ""), "You changed it, and they deleted it."),
        ((C, C + rule("true", name="N")), (C, C + rule("false", name="N")), "Both added one with this name."),
        (('"A"', '"N"'), (C, C + rule("false", name="N")), "Both gave this name to something"),
        (('"A"', '"N"'), ('"B"', '"N"'), "Both gave this name to something"),
        (("A: int", "A: long"), ("A: int", "A: decimal"), "Both changed it."),
        (('rule "A"', '# Mine\nrule "A"'), ('rule "A"', '# Theirs\nrule "A"'), "Both changed it."),
    ],
)
def test_a_clash_is_settled_by_choosing_a_side(my_edit, their_edit, cause):
    mine, theirs = BASE.replace(*my_edit), BASE.replace(*their_edit)
    result = merged(mine, theirs)
    assert [each.cause[: len(cause)] for each in result.clashes] == [cause]
    assert result.clashes[0].mine != result.clashes[0].theirs
    assert ruleset_text(result.resolved(["mine"])) == text(mine)
    assert ruleset_text(result.resolved(["theirs"])) == text(theirs)


def test_the_same_change_made_twice_is_no_clash():
    assert not merged(
        BASE.replace("A > 1", "A>2") + rule("true"), BASE.replace("A > 1", "A > 2") + rule("true")
    ).clashes


def test_headings_clash_apart_from_the_rules_below_them():
    mine, theirs = document(BASE.replace("A > 1", "A > 2"), "limit 5"), document(BASE, "limit 6\n    mode explicit")
    result = merge(document(BASE), mine, theirs)
    assert [each.item for each in result.clashes] == ["ruleset"]
    assert result.resolved(["theirs"]) == document(BASE.replace("A > 1", "A > 2"), "limit 6\n    mode explicit")
    assert result.content == document(BASE.replace("A > 1", "A > 2"), "limit 5\n    mode explicit")


def test_a_vocabulary_taken_into_use_survives_their_edit():
    theirs = BASE.replace("A > 1", "A > 2")
    result = merge(document(BASE), document(BASE, 'uses "Words" 1.0'), document(theirs))
    assert read_bytes(document_bytes(result.content, ".ruleset"), "a.ruleset") == document(theirs, 'uses "Words" 1.0')


def test_order_is_merged_and_clashes_where_it_breaks_ties():
    assert merged(C + A + B, A + B.replace("1", "2") + C, A + B + C).content == document(C + A + B.replace("1", "2"))
    assert not merged(C + A + B, B + A + C, A + B + C).clashes
    assert len(merged(C + A + B, B + A + C, A + B + C, "mode inference").clashes) == 1


def test_tables_merge_row_by_row():
    base = table("1 | 1", "2 | 2", "3 | 3", "4 | 4")
    result = merge(base, table("1 | 5", "2 | 2", "3 | 6", "4 | 4"), table("1 | 1", "2 | 7", "3 | 8", "4 | 4", "5 | 5"))
    assert [(each.mine, each.theirs) for each in result.clashes] == [("| 3 | 6 |", "| 3 | 8 |")]
    assert result.resolved(["theirs"]) == table("1 | 5", "2 | 7", "3 | 8", "4 | 4", "5 | 5")


@pytest.mark.parametrize("name", ["expense-claims.rules", "product-returns.xml"])
def test_an_imported_file_keeps_its_bytes_around_both_changes(name):
    def with_priority(content, at, priority):
        ruleset, *others = content.rulesets
        rules = tuple(replace(each, priority=priority) if n == at else each for n, each in enumerate(ruleset.rules))
        return replace(content, rulesets=(replace(ruleset, rules=rules), *others))

    def saved(content):
        return document_bytes(content, name[name.rindex(".") :])

    base = read_bytes((files("resources") / "samples" / name).read_bytes(), name)
    mine, theirs = (read_bytes(saved(with_priority(base, *each)), name) for each in ((0, 77), (1, 88)))
    assert saved(merge(base, mine, theirs).content) == saved(with_priority(with_priority(base, 0, 77), 1, 88))


@pytest.mark.parametrize("seed", range(40))
def test_nothing_is_lost_or_invented_whatever_is_edited(seed):
    chance = random.Random(seed)

    def edited(own):
        rules = {
            f"R{n}": chance.choice([f"A{n} > 1"] * 3 + [f"A{n} > {own}"]) for n in range(8) if chance.random() > 0.1
        }
        return rules | {f"N{chance.randrange(3)}": f"New{own} > 0"}

    def built(rules):
        return document("\n".join(rule(condition, name=name) for name, condition in rules.items()))

    base, mine, theirs = {f"R{n}": f"A{n} > 1" for n in range(8)}, edited(2), edited(3)
    result = merge(built(base), built(mine), built(theirs))
    for side, first, second in (("mine", mine, theirs), ("theirs", theirs, mine)):
        names = sorted({*base, *mine, *theirs})
        expected = {name: (first if first.get(name) != base.get(name) else second).get(name) for name in names}
        reread = read_bytes(document_bytes(result.resolved([side] * len(result.clashes)), ".ruleset"), "a.ruleset")
        assert compare(reread, built({name: each for name, each in expected.items() if each})) == []
