"""What everyday policies need: arithmetic, mixed operands, worked-out fields, versions and documents to try."""

import pytest

import engine
from engine.facts.xml.documents import XmlDocument
from engine.facts.xml.skeletons import skeleton
from engine.formats.brl.versions import as_new_version, inferred_notice, next_version, version_fault
from engine.formats.plain_language.sentences import Paraphraser
from engine.formats.policy_drift import missing_vocabularies
from engine.formats.vocabularies import linked
from engine.language.checking.rulesets import check
from engine.language.queries import asked_paths
from tests.engine.formats.brl.samples import POLICY, exported, opened, saved
from tests.engine.formats.samples import with_ruleset

FACT = """ruleset "P"
    mode inference
    {}

fact O
    document "O"
    selector "/O"
    Total: decimal
    Count: int
    Code: string
    Day: datetime
    Out: string
    {}

rule "r"
    if {}
    then {}
"""
ORDER = "<O><Total>80.10</Total><Count>7</Count><Code>600</Code><Day>2024-02-01</Day><Out/><L>0.1</L><L>0.2</L></O>"


def rules(condition, then, header="", member=""):
    return FACT.format(header, member, condition, then)


def result(folder, name, text):
    (folder / name).write_text(text)
    return engine.load(folder / name).run({"O": ORDER}).facts["O"][0].text()


@pytest.mark.parametrize(
    ("condition", "then", "expected", "inferred"),
    [
        ("true", "O.Total = O.Total - O.Total * 10%", "<Total>72.09", "`-`, `*`"),
        ("true", "O.Total = O.Total * (1 - 0.1)", "<Total>72.09", "`-`, `*`"),
        ("O.Total / 1000 < 0.2", "O.Count = O.Count % 4", "<Count>3<", "`/`, `%`"),
        ("true", "O.Total = (decimal)O.Count / 2", "<Total>3.5<", "`*`, `/`"),
        ("Range(O.Count, 1, 7)", "O.Count = -O.Count", "<Count>-7<", "`-`, Range"),
        ("After(O.Day, 2024-01-01)", "O.Count = 1\n         Halt(true)", "<Count>1<", "After, Halt"),
        ("true", "O.Count = 1\n         Halt\n         Clear()", "<Count>1<", "Clear, Halt"),
    ],
)
def test_an_export_gives_the_same_result_and_names_what_is_inferred(tmp_path, condition, then, expected, inferred):
    document = opened(text := rules(condition, then), "a.ruleset")
    policy = exported(document)
    assert expected in result(tmp_path, "a.ruleset", text)
    assert result(tmp_path, "a.xml", policy) == result(tmp_path, "a.ruleset", text)
    assert f"spells {inferred} is inferred" in inferred_notice(policy.encode(), document)


@pytest.mark.parametrize(
    ("condition", "then", "member", "expected"),
    [
        ("O.Code > 70", 'O.Out = "yes"', "", "<Out>yes<"),
        ('O.Day > "2024-01-01"', 'O.Out = "yes"', "", "<Out>yes<"),
        ("true", "O.Out = O.Count", "", "<Out>7<"),
        ("true", "O.Count = O.Code", "", "<Count>600<"),
        ("true", "O.Count = O.N", 'N: int from "count(L)"', "<Count>2<"),
        ("true", "O.Total = O.N", 'N: decimal from "sum(L)"', "<Total>0.3<"),
        ("O.N", 'O.Out = "yes"', 'N: bool from "count(L) > 1"', "<Out>yes<"),
    ],
)
def test_a_policy_converts_operands_and_works_out_fields(tmp_path, condition, then, member, expected):
    policy = exported(opened(rules(condition, then, "target brl", member), "a.ruleset"))
    assert expected in result(tmp_path, "a.xml", policy)
    assert check(opened(rules(condition, then, "", member), "a.ruleset").rulesets[0]).errors


def test_a_constant_that_is_no_number_stays_an_error():
    assert check(opened(rules('O.Count > "many"', "Halt", "target brl"), "a.ruleset").rulesets[0]).errors


def test_a_new_version_changes_only_its_number_author_and_date():
    document = opened(POLICY)
    old = document.rulesets[0]
    assert version_fault(document, old, "1.4")
    new = as_new_version(old, next_version(document, old), "Pricing")
    text = saved(with_ruleset(document, version=new.version, details=new.details))
    [line] = set(text.splitlines()) - set(POLICY.splitlines())
    assert all(each in line for each in ('minor="5"', '"Pricing"', dict(new.details)["date"]))


def test_a_skeleton_has_what_exists_asks_for_and_sentences_name_it_plainly():
    paths = ["/*[local-name()='O' and namespace-uri()='']/*[local-name()='A']", "//B/C", "D/@id", "Count"]
    condition = " and ".join([*(f'Exists(O, "{each}")' for each in paths), 'not Exists(O, "Z")'])
    ruleset = opened(rules(condition, "Halt"), "a.ruleset").rulesets[0]
    checked = check(ruleset)
    text = skeleton("O", [checked.fact_types["O"]], asked_paths(checked.nodes))
    assert [XmlDocument(text).root_fact().exists(each) for each in (*paths, "Z")] == [True] * 4 + [False]
    assert "<Count>0<" in text
    assert '"/O/A" is present' in Paraphraser(ruleset).item(ruleset.rules[0])


def test_a_missing_vocabulary_is_named():
    document = opened(POLICY)
    [warning] = missing_vocabularies(check(document.rulesets[0]))
    assert document.vocabularies[0].id.lower() in warning.message
    assert not [*missing_vocabularies(check(linked(document, to_read=True).rulesets[0]))]
