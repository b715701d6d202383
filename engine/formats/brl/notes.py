"""What a policy keeps in our comments: the declarations, and the text of rules, that its XML cannot say."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from engine.formats.brl.bindings import kind_of
from engine.formats.brl.elements import own_details, parts
from engine.formats.markup.notes import Note, note_text, note_xml, noted_ruleset, with_stored_clauses
from engine.formats.markup.tree import Element
from engine.language.canonical import clause_trees
from engine.language.syntax.lexer import scan
from engine.language.syntax.printer import Printer
from engine.model.documents import VERSION_NUMBER, FactDeclaration, MemberDeclaration, Rule, RuleSet
from engine.model.settings import RULE_SETTINGS, values_of

# Attributes hold two of these. The folder has a note of its own, so that a move does not make a rule count as typed.
_HELD_APART = [each for each in RULE_SETTINGS if each.field in ("priority", "active", "folder")]
NOTED_SETTINGS = [each for each in RULE_SETTINGS if each not in _HELD_APART]


def noted_declarations(ruleset: RuleSet) -> RuleSet:
    """The ruleset without its rules, and without what attributes of the XML hold."""
    return replace(
        ruleset,
        name="",
        description="",
        rules=(),
        scenarios=(),
        facts=tuple(map(_declaration, ruleset.facts)),
        version="" if VERSION_NUMBER.fullmatch(ruleset.version) else ruleset.version,
        target="",
        details=own_details(ruleset.details),
        origin=None,
    )


def _declaration(fact: FactDeclaration) -> FactDeclaration:
    if not kind_of(fact):
        return fact
    return replace(fact, instances=None, selectivity=None, details=own_details(fact.details), origin=None)


def declares_more(ruleset: RuleSet, stored: RuleSet, unmissed: Collection[tuple[str, MemberDeclaration]]) -> bool:
    """Whether something would be lost if the ruleset came back as `stored`, other than these members of facts."""

    def content(each: RuleSet) -> object:
        facts = {
            fact.name: (replace(fact, members=()), {_plain_member(fact, member) for member in fact.members} - {None})
            for fact in noted_declarations(each).facts
        }
        return replace(noted_declarations(each), facts=()), facts

    used = {(fact.name, member.path) for fact in stored.facts for member in fact.members}
    gone = {(name, member) for name, member in unmissed if (name, member.path) not in used}
    facts = tuple(
        replace(fact, members=tuple(each for each in fact.members if (fact.name, each) not in gone))
        for fact in ruleset.facts
    )
    return content(replace(ruleset, facts=facts)) != content(stored)


def _plain_member(fact: FactDeclaration, member: MemberDeclaration) -> MemberDeclaration | None:
    """A member without a SideEffects setting that is the default. None if its line then says nothing."""
    if member.side_effects == (kind_of(fact) == "class"):
        member = replace(member, side_effects=None)
    return None if member == MemberDeclaration(member.path) else member


def rule_label(elements: Sequence[Element]) -> str:
    """The label of a rule's note: a digest that tells whether the XML, with its `else`, has changed since."""
    outline, pending = [], [*parts(elements[0]), *elements[1:]]
    while pending:
        element = pending.pop()
        children = parts(element)
        outline.append((element.name, sorted(element.attributes.items()), len(children) or element.text))
        pending += children
    return f"rule {zlib.crc32(ascii(outline).encode()):08x}"


def rule_note(rule: Rule, elements: Sequence[Element], newline: str) -> str:
    defaults: dict[str, Any] = {each.field: each.default for each in _HELD_APART}
    text = note_text(RuleSet("", (replace(rule, name="", origin=None, **defaults),)))
    return note_xml(rule_label(elements), text, newline)


def noted_rule(stored: Rule, note: Note, first_line: int) -> Rule:
    noted = with_stored_clauses(next(iter(noted_ruleset(note.text, first_line).rules), stored), stored)
    return replace(noted, name=stored.name, line=stored.line, **values_of(stored, _HELD_APART))


def rule_says_more(rule: Rule, stored: Rule, printer: Printer) -> bool:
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
    texts = zip(rule.clauses.values(), clause_trees(rule, printer), strict=True)
    condition, then, otherwise = (replace(clause, text=text) for clause, text in texts)
    return replace(rule, condition=condition, then=then, otherwise=otherwise, description="")
