"""Finding the vocabularies that a ruleset uses, and moving between them."""

import pytest

import engine
from engine.analysis.vocabulary_changes import moved_to, sharing_terms, vocabulary_impact
from engine.formats.files import read_bytes
from engine.formats.saving import ruleset_text
from engine.formats.vocabularies import among, in_folder, linked
from engine.language.checking.terms import check_vocabulary
from engine.model.documents import Document, Vocabulary
from tests.engine.formats.shared_vocabularies import RULES, limit_of, words, written
from tests.support import document, rule


def read(text):
    return read_bytes(f"format 1\n{text}".encode(), "x.ruleset")


@pytest.mark.parametrize(("use", "limit"), [('"Sales words" 1.9', 9), ('"Sales words"', 10)])
def test_a_use_gets_its_version_or_else_the_highest(use, limit):
    assert limit_of(engine.load(read(words("1.9", 9) + words("1.10", 10) + RULES.format(use)))) == limit


def test_the_same_file_comes_first_then_what_is_given_then_the_folder_then_a_finder(tmp_path):
    rules = RULES.format('"Sales words"')
    path = written(tmp_path / "orders.ruleset", rules)
    given = written(tmp_path / "given.ruleset", words("1.0", 2))
    written(tmp_path / "sales words 1.0.ruleset", words("1.0", 3))
    assert limit_of(engine.load(path)) == 3
    assert limit_of(engine.load(path, vocabularies=[given])) == 2
    elsewhere = among(read(words("1.0", 4)).vocabularies)
    assert limit_of(engine.load(path, vocabularies=elsewhere)) == 3
    assert limit_of(engine.load(read(rules), vocabularies=elsewhere)) == 4
    assert limit_of(engine.load(written(path, words("1.0", 1) + rules), vocabularies=[given])) == 1


def test_a_name_is_never_read_as_a_path(tmp_path):
    (tmp_path / "rules").mkdir()
    written(tmp_path / "outside.ruleset", words("1.0", 3, name="../outside"))
    with pytest.raises(engine.RuleError, match=r"\.\./outside"):
        engine.load(written(tmp_path / "rules/orders.ruleset", RULES.format('"../outside"')))


def test_a_move_tells_what_changes_and_what_breaks():
    same = "term [too much] = Total > [the limit]\nterm [cut {by: Share}] does Total = Total - by\n"
    old = words("1.0", 100, f"{same}values Share: decimal = [0..9]\nterm [gone] = true")
    new = words("2.0", 200, f"{same}values Share: decimal = [0..20]\nterm [fresh] = true")
    rules = (
        RULES.format('"Sales words" 1.0') + rule("[too much]", "[cut {5}]", name="Deep") + rule("[gone]", name="Old")
    )
    content = linked(read(old + new + rules))
    before = content.rulesets[0]
    after = linked(Document((moved_to(before, content.vocabularies[1]),)), content.vocabularies).rulesets[0]
    effects = vocabulary_impact(before, after)
    assert [(each.wording, each.kind, each.before, each.after, each.rules) for each in effects.changes] == [
        ("the limit", "changed", "100", "200", ("R", "Deep")),
        ("gone", "removed", "true", "", ("Old",)),
        ("Share", "changed", "at least 0 but at most 9", "at least 0 but at most 20", ("Deep",)),
        ("fresh", "added", "", "true", ()),
    ]
    assert [name for name, _ in effects.broken] == ["Old"]
    assert after.uses[0].version == "2.0"


def test_terms_that_are_shared_still_run_once_saved():
    content = document("term [the limit] = 7\n" + rule("Total > [the limit]", "Review = true"))
    ruleset, vocabulary = sharing_terms(content.rulesets[0], Vocabulary("Words", version="1.0"))
    again = read_bytes(ruleset_text(Document((ruleset,), vocabularies=(vocabulary,))).encode(), "x.ruleset")
    assert not again.rulesets[0].terms
    assert limit_of(engine.load(again)) == 7


def test_sharing_never_overwrites_another_meaning():
    with pytest.raises(engine.RuleError, match="another meaning to: the limit"):
        sharing_terms(document("term [the limit] = 7").rulesets[0], read(words("1.0", 8)).vocabularies[0])


def test_a_vocabularys_own_faults_need_no_ruleset():
    more = "term [The  Limit] = 2\nterm [sound] = Level == Tier.Gold\nterm [cut] = A >\nvalues V: int = [1..\nrule"
    faults = check_vocabulary(read(words("1.0", 1, more)).vocabularies[0])
    assert [each.item for each in faults] == [None, ("term", 0), ("term", 1), ("term", 3), ("values", 0)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_neighbour_is_listed_and_found_however_it_was_saved(tmp_path, encoding):
    path = written(tmp_path / "orders.ruleset", RULES.format('"Sales words"'))
    (tmp_path / "SALES WORDS.RULESET").write_text(words("1.0", 3), encoding=encoding, newline="\r\n")
    (tmp_path / "broken.xml").write_bytes(b"<vocabulary \xff")
    assert [each.name for _, each in in_folder(str(path))] == ["Sales words"]
    assert limit_of(engine.load(path)) == 3
