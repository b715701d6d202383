"""Real policies and vocabularies, where the corpus is present."""

import re
from dataclasses import replace

import pytest

from engine.formats.files import read_document
from engine.formats.saving import document_bytes, ruleset_text
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.syntax.printer import Printer
from tests.engine.formats.brl.samples import opened, through_ruleset
from tests.support import CORPUS

FILES = sorted(each for each in (CORPUS / "brl").rglob("*.xml") if "documents" not in each.parts)


def identities(text):
    """Ids, serialised constants, and the links that are not Microsoft's own."""
    live = re.sub(r"(?s)<!--.*?-->", "", text)
    return re.findall(r' id="[^"]+"|"base64">[^<]+|uri="(?!3f0e9bcc|aee857f2)[^"]+" element="[^"]+"', live)


def retyped(ruleset):
    text = Printer(ruleset).text
    rules = (
        replace(each, condition=parse_condition(text(each.condition)), then=parse_actions(text(each.then)))
        for each in ruleset.rules
    )
    return replace(ruleset, rules=tuple(rules))


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda each: each.name)
def test_a_real_file_saves_unchanged_and_survives_conversion(path):
    document, data = read_document(path), path.read_bytes()
    shown = ruleset_text(document)
    assert "opaque(" not in shown
    assert document_bytes(document, ".xml") == data
    typed = replace(document, rulesets=tuple(map(retyped, document.rulesets)))
    assert document_bytes(typed, ".xml", keep_drafts=True) == data
    again = through_ruleset(document)
    assert ruleset_text(opened(again)) == shown
    assert identities(again) == identities(data.decode())
