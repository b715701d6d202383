"""Files from Microsoft's serializer: the recorded cases, and the corpus where it is present."""

from dataclasses import replace

import pytest

from engine.formats.files import read_bytes, read_document
from engine.formats.saving import document_bytes, ruleset_text
from engine.model import syntax
from tests.engine.formats.samples import clause_texts, opened, with_rule
from tests.support import CORPUS, conformance_cases

FILES = sorted(each for each in (CORPUS / "wf").rglob("*") if each.suffix in (".rules", ".module", ".xml"))
EXAMPLES = sorted((CORPUS.parent / "examples").glob("*.ruleset"))


def bindings(document):
    """What text does not show."""
    items = [item for ruleset in document.rulesets for item in (*ruleset.rules, *ruleset.conditions)]
    nodes = list(syntax.walk(*(node for item in items for clause in item.clauses.values() for node in clause.nodes)))
    members = {(each.name, each.is_field) for each in nodes if isinstance(each, syntax.Member)}
    members |= {each.on_array for each in nodes if isinstance(each, syntax.Index)}
    return members | {(each.name, each.extension) for each in nodes if isinstance(each, syntax.Call)}


def through_ruleset(document):
    text = read_bytes(document_bytes(document, ".ruleset"), "a.ruleset")
    return read_bytes(document_bytes(text, ".rules"), "a.rules")


@pytest.mark.parametrize("path", FILES, ids=lambda each: each.name)
def test_a_real_file_saves_unchanged_and_survives_conversion(path):
    document = read_document(path)
    assert document_bytes(document, path.suffix) == path.read_bytes()
    assert "opaque(" not in ruleset_text(document)
    again = through_ruleset(document)
    assert ruleset_text(again) == ruleset_text(document)
    assert bindings(again) == bindings(document)


@pytest.mark.parametrize("path", FILES, ids=lambda each: each.name)
def test_retyping_a_real_file_changes_nothing(path):
    document = read_document(path)
    for index in range(len(document.rulesets[0].rules)):
        document = with_rule(
            document, index, **dict(zip(("condition", "then", "otherwise"), clause_texts(document, index), strict=True))
        )
    assert document_bytes(document, path.suffix, keep_drafts=True) == path.read_bytes()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda each: each.name)
def test_an_example_saves_unchanged(path):
    document = read_document(path)
    (ruleset,) = document.rulesets
    copied = replace(ruleset, rules=tuple(map(replace, ruleset.rules)), facts=tuple(map(replace, ruleset.facts)))
    assert document_bytes(replace(document, rulesets=(copied,)), ".ruleset") == path.read_bytes()


@pytest.mark.slow
def test_recorded_files_survive_conversion_without_their_types():
    for case in conformance_cases()[:220]:
        document = opened(case["rules_xml"])
        again = through_ruleset(document)
        assert ruleset_text(again) == ruleset_text(document), case["id"]
        assert bindings(again) == bindings(document), case["id"]
