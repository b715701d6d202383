"""A rule's text in a comment, for what its XML cannot say."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from engine.formats.brl.spelling import own_details, parts
from engine.formats.markup import notes
from engine.formats.markup.noted_text import note_text, noted_ruleset
from engine.formats.markup.tree import Element
from engine.language.canonical import clause_trees
from engine.language.syntax.lexer import scan
from engine.language.syntax.printer import Printer
from engine.model.documents import Rule, RuleSet
from engine.model.settings import RULE_SETTINGS, values_of

_IN_ATTRIBUTES = [each for each in RULE_SETTINGS if each.field in ("priority", "active")]
NOTED_SETTINGS = [each for each in RULE_SETTINGS if each not in _IN_ATTRIBUTES]


def label(elements: Sequence[Element]) -> str:
    """Tells whether the XML of a rule, and of its `else`, is still what the note was written for."""
    outline, pending = [], [*parts(elements[0]), *elements[1:]]
    while pending:
        element = pending.pop()
        children = parts(element)
        outline.append((element.name, sorted(element.attributes.items()), len(children) or element.text))
        pending += children
    return f"rule {zlib.crc32(ascii(outline).encode()):08x}"


def rule_note(rule: Rule, elements: Sequence[Element], newline: str) -> str:
    defaults: dict[str, Any] = {each.field: each.default for each in _IN_ATTRIBUTES}
    text = note_text(RuleSet("", (replace(rule, name="", origin=None, **defaults),)))
    return notes.note_xml(label(elements), text, newline)


def noted_rule(stored: Rule, note: notes.Note, first_line: int) -> Rule:
    noted = next(iter(noted_ruleset(note.text, first_line).rules), stored)
    return replace(noted, name=stored.name, line=stored.line, **values_of(stored, _IN_ATTRIBUTES))


def says_more(rule: Rule, stored: Rule, printer: Printer) -> bool:
    """Whether something would be lost if the rule came back as `stored`."""

    def content(each: Rule) -> object:
        return clause_trees(each, printer), each.slots, values_of(each, NOTED_SETTINGS), own_details(each.details)

    texts = [each.text for each in rule.clauses.values() if each.text and "#" in each.text]
    return content(rule) != content(stored) or any(token.type == "COMMENT" for each in texts for token in scan(each))


def needs_note_in_export(rule: Rule) -> bool:
    """Whether it has a waiver, a detail or a setting that its XML lacks. An export withholds the description."""
    stated = (each for each in NOTED_SETTINGS if each.field != "description" and each.is_stated_in(rule))
    return bool(own_details(rule.details)) or any(stated)


def as_exported(rule: Rule, printer: Printer) -> Rule:
    """The rule without its description and its comments."""
    condition, then, otherwise = (
        replace(clause, text=text)
        for clause, text in zip(rule.clauses.values(), clause_trees(rule, printer), strict=True)
    )
    return replace(rule, condition=condition, then=then, otherwise=otherwise, description="")
