"""Renaming and building on other people's files."""

from dataclasses import replace

import pytest

from engine.assistance.condition_builder import condition_text, field_choices, read_group
from engine.assistance.refactoring import why_bound
from engine.assistance.search import occurrences
from engine.assistance.snippets import Snippet
from engine.assistance.symbols import fact_labels, member_symbol
from engine.formats.files import read_bytes, read_document
from engine.formats.saving import document_bytes, ruleset_text
from engine.language.checking.rulesets import check
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import Printer
from engine.model.errors import FileError
from tests.engine.assistance.one_ruleset import renamed
from tests.engine.formats.brl import test_corpus
from tests.engine.formats.wf import test_real_files

FILES = [*test_real_files.FILES, *test_corpus.FILES]


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda each: each.name)
def test_a_renamed_member_leaves_the_rules_as_sound_as_they_were(path):
    try:
        document = read_document(path)
    except FileError:
        pytest.skip("not a file of rules")
    for ruleset in document.rulesets[:1]:
        checked = check(ruleset)
        members = (
            member_symbol(checked.scope, fact, name) for fact in fact_labels(checked.scope) for name in fact.members
        )
        for symbol in [each for each in members if not why_bound(checked, each)][:3]:
            result = replace(document, rulesets=(renamed(checked, symbol, "Zebra"), *document.rulesets[1:]))
            saved = read_bytes(document_bytes(result, path.suffix, keep_drafts=True), path.name)
            assert "Zebra" in ruleset_text(result)
            assert len(check(saved.rulesets[0]).errors) == len(checked.errors), symbol
            assert not occurrences(check(result.rulesets[0]), symbol)
        for rule in ruleset.rules[:5]:
            snippet = Snippet(checked, Printer(ruleset).text(rule.condition), variables=rule.slots)
            rebuilt = condition_text(read_group(snippet, field_choices(snippet)))
            assert parse_condition(rebuilt).nodes == parse_condition(snippet.text).nodes
