"""A BRL vocabulary's definitions as terms."""

from dataclasses import replace

import pytest
from lxml import etree

import engine
from engine.analysis.vocabulary_changes import moved_to, vocabulary_impact
from engine.formats.files import read_bytes, read_document
from engine.formats.plain_language.sentences import Paraphraser
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import linked
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.syntax.printer import Printer
from engine.model.syntax import Name, TermUse
from tests.engine.formats.brl.vocabulary_samples import POLICY, imported, vocabulary
from tests.support import CORPUS


def reading(content):
    return Paraphraser(content.rulesets[0]).item(content.rulesets[0].rules[0])


def test_an_imported_policy_reads_in_its_vocabularys_words_and_saves_as_it_came():
    content, data = imported(vocabulary("1.0", 100) + POLICY)
    assert reading(content) == 'if the order\'s total > the [largest] order then send 100 parcels to "Leeds" true'
    assert document_bytes(content, ".xml") == data


def test_a_constant_does_not_speak_for_a_value_that_it_does_not_have():
    assert reading(imported(vocabulary("1.0", 99) + POLICY)[0]).startswith("if the order's total > 100 then")


def test_two_versions_of_a_constant_never_read_alike():
    other = 'rule "Larger"\n    detail "link 250" "v1.1 limit1.1"\n    if Order.Total > 250\n'
    (ruleset,) = imported(vocabulary("1.0", 100) + vocabulary("1.1", 250) + POLICY + other)[0].rulesets
    assert Paraphraser(ruleset).item(ruleset.rules[1]) == "if the order's total > Limit then do nothing"


def test_a_new_rule_can_use_terms_about_facts_that_the_ruleset_never_declared():
    text = rf"""format 1
{vocabulary("1.0", 100)}
ruleset "New"
    mode inference
    uses "Shop words"
rule "Large"
    if [the order's total] > [the \[largest\] order]
    then [mark the order as {{"Held"}}]
"""
    content = read_bytes(text.encode(), "x.ruleset")
    assert [each.name for each in linked(content).rulesets[0].facts] == ["Order"]
    for each in (content, read_bytes(document_bytes(linked(content), ".xml"), "x.xml")):
        order = etree.fromstring("<Order><Total>101</Total><Status/></Order>")
        engine.load(each).run({"Shop": order})
        assert order.findtext("Status") == "Held"


def test_a_policy_moves_to_a_newer_vocabulary_with_its_links_and_constants():
    content, _ = imported(vocabulary("1.0", 100) + vocabulary("1.1", 250) + POLICY)
    moved = linked(replace(content, rulesets=(moved_to(content.rulesets[0], content.vocabularies[1]),)), to_read=True)
    (change,) = vocabulary_impact(content.rulesets[0], moved.rulesets[0]).changes
    assert (change.before, change.after, change.rules) == ("100", "250", ("Large",))
    data = document_bytes(moved, ".xml")
    assert b'uri="v1.0"' not in data
    again = linked(read_bytes(data, "x.xml"), to_read=True)
    ruleset, printer = again.rulesets[0], Printer(again.rulesets[0])
    assert printer.text(ruleset.rules[0].condition) == "Order.Total > 250"
    assert printer.text(ruleset.rules[0].then) == 'Courier.Book("Leeds", 100, true)'
    assert reading(again) == reading(content)


@pytest.mark.skipif(not CORPUS.exists(), reason="needs the corpus")
def test_every_term_of_a_real_vocabulary_can_be_written_in_a_rule():
    path = next((CORPUS / "brl").rglob("All_Test_Artifacts.xml"))
    content = linked(read_document(path), to_read=True)
    assert document_bytes(content, ".xml") == path.read_bytes()
    terms = [term for ruleset in content.rulesets for each in ruleset.shared for term in each.terms]
    assert len(terms) > 100
    for term in terms:
        use = TermUse(term.words, (Name("A"),) * len(term.parameters))
        parse = parse_actions if term.is_action else parse_condition
        assert parse(Printer(content.rulesets[0]).node(use)).nodes == (use,)


def test_a_policy_finds_its_vocabulary_by_id_in_its_folder_only_when_it_is_to_be_read(tmp_path):
    def with_id(text):
        return text.replace("v1.0", "DA8124E1-36a8-4c26-871b-b0eafa758d87")

    (tmp_path / "any name.xml").write_bytes(imported(with_id(vocabulary("1.0", 100)))[1])
    (tmp_path / "policy.xml").write_bytes(imported(with_id(POLICY))[1])
    content = read_document(tmp_path / "policy.xml")
    assert not linked(content).rulesets[0].shared
    assert reading(linked(content, to_read=True)).startswith("if the order's total > the [largest] order")
