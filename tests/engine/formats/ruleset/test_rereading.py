"""Edited text is read in part, with the same outcome as reading all of it."""

import random
from importlib.resources import files

import pytest

from composer.document.rules_document import with_text
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text
from tests.engine.assistance.shop import SHOP

LINES = ["", "# note", "  # inner", "    ", "    once", "    rubbish", "rubbish", 'rule "New"', 'ruleset "Next"']


def edited(text, chance, new_lines):
    lines = text.split("\n")
    start = chance.randrange(4, len(lines))
    piece = lines[start : start + chance.randint(0, 5)]
    del lines[start : start + len(piece) * chance.randint(0, 1)]
    at = chance.randrange(4, len(lines) + 1)
    lines[at:at] = chance.choice([piece, [chance.choice(new_lines)]])
    return "\n".join(lines)


@pytest.mark.slow
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_text_file_holds_what_was_typed(newline):
    chance = random.Random(3)
    for _ in range(25):
        shown, document = SHOP, read_bytes(SHOP.replace("\n", newline).encode(), "a.ruleset")
        for _ in range(6):
            text = edited(shown, chance, LINES)
            document, shown = with_text(document, shown, text, is_text_file=True), text
            whole = read_bytes(text.replace("\n", newline).encode(), "a.ruleset")
            assert document == whole, text
            assert document_bytes(document, ".ruleset") == document_bytes(whole, ".ruleset")


def test_rules_that_were_not_touched_are_not_read_again():
    document = read_bytes(SHOP.encode(), "a.ruleset")
    old, new = (
        each.rulesets[0].rules
        for each in (document, with_text(document, SHOP, SHOP.replace("Count > 0", "Count\n  > 1"), is_text_file=True))
    )
    assert new[0].condition != old[0].condition
    assert new[1].condition is old[1].condition
    assert new[2].table is old[2].table


@pytest.mark.slow
@pytest.mark.parametrize("name", ["expense-claims.rules", "product-returns.xml"])
def test_an_xml_file_holds_what_was_typed(name):
    chance = random.Random(4)
    for _ in range(25):
        document = read_bytes((files("resources") / "samples" / name).read_bytes(), name)
        shown = ruleset_text(document)
        for _ in range(4):
            text = edited(shown, chance, [each for each in LINES if "#" not in each])
            document, shown = with_text(document, shown, text, is_text_file=False), text
            assert outline(document) == outline(read_bytes(text.encode(), "a.ruleset")), text


def outline(document):
    lines = (line.strip() for line in ruleset_text(document).splitlines())
    return [[rule.name for rule in each.rules] for each in document.rulesets], sorted(set(filter(None, lines)))
