"""Links rules to the definitions that their terms stand for, and moves links to another version of a vocabulary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from engine.formats.brl.bindings import split_clr
from engine.formats.brl.links import (
    Uses,
    constant_subject,
    linked_constants,
    relinked,
    rule_details,
    with_constant_links,
)
from engine.formats.brl.terms import constant_of, term_links
from engine.language.syntax.literals import literal_text
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.terms import keys_used_by, terms_by_key
from engine.model.documents import Clause, Definition, Rule, RuleSet, Vocabulary, clause_nodes
from engine.model.syntax import Literal, Node, TermUse, map_children, walk


class TermLinker:
    def __init__(self, ruleset: RuleSet) -> None:
        self._terms, self._links = terms_by_key(ruleset), term_links(ruleset)

    def linked(self, typed: Rule, written: list[Rule]) -> list[Rule]:
        """The rules that were written for one that has terms, or for a table, with the links of those terms."""
        keys = sorted(keys_used_by([typed], self._terms) & self._links.keys()) if self._links else []
        used = {subject: link for link, subject in map(self._links.__getitem__, keys)}
        if not used:
            return written
        own = {id(literal): link for literal, link in linked_constants(typed)}
        in_turn: Uses = {}
        for literal, link in self._constants(clause_nodes(typed), frozenset()):
            in_turn.setdefault(constant_subject(literal), []).append(link or own.get(id(literal), ""))
        # A table's rows do not tell a term from the same value typed out, which must not follow the vocabulary.
        cells = "\n".join({cell for row in typed.table.rows for cell in row}) if typed.table else ""
        used = {each: link for each, link in used.items() if each.fact or not _has_word(cells, each.label.strip('"m'))}

        def with_links(rule: Rule) -> Rule:
            enough = sum(1 for _ in walk(*clause_nodes(rule)))
            details = dict(rule_details({each: in_turn.get(each, [link] * enough) for each, link in used.items()}, {}))
            return replace(rule, details=(*details.items(), *(each for each in rule.details if each[0] not in details)))

        return [*map(with_links, written)]

    def _constants(self, nodes: Iterable[Node], within: frozenset[str]) -> Iterator[tuple[Literal, str]]:
        for node in walk(*nodes):
            if isinstance(node, Literal):
                yield node, ""
            elif isinstance(node, TermUse) and node.key in self._terms and node.key not in within:
                link = self._links[node.key][0] if node.key in self._links else ""
                inner = self._constants(self._terms[node.key].body.nodes, within | {node.key})
                yield from ((literal, link or own) for literal, own in inner)


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def moved_links(ruleset: RuleSet, old: Vocabulary, new: Vocabulary) -> RuleSet:
    """Definitions go by name, and a constant takes its new value. A link stays if its member is gone or another."""
    newer = {each.name: each for each in new.definitions}
    pairs = {
        f"{old.id} {each.id}".lower(): (each, newer[each.name])
        for each in old.definitions
        if each.name in newer and _member(each) == _member(newer[each.name])
    }
    links = {link: f"{new.id} {after.id}" for link, (_, after) in pairs.items()}
    values = {link: (constant_of(before), constant_of(after)) for link, (before, after) in pairs.items()}

    def moved(rule: Rule) -> Rule:
        constants = list(linked_constants(rule))
        changes = (values.get(link.lower(), (None, None)) for _, link in constants)
        changed = {
            id(literal): after
            for (literal, _), (before, after) in zip(constants, changes, strict=True)
            if after and literal == before != after
        }
        if changed:
            now = ((changed.get(id(literal), literal), link) for literal, link in constants)
            rule = replace(
                rule,
                condition=_with_values(rule.condition, changed, is_condition=True),
                then=_with_values(rule.then, changed),
                otherwise=_with_values(rule.otherwise, changed),
                details=with_constant_links(rule.details, now, (literal for literal, _ in constants)),
            )
        details = relinked(rule.details, links)
        return rule if details == rule.details else replace(rule, details=details)

    return replace(
        ruleset,
        rules=tuple(map(moved, ruleset.rules)),
        facts=tuple(replace(each, details=relinked(each.details, links)) for each in ruleset.facts),
        details=relinked(ruleset.details, links),
    )


def _member(definition: Definition) -> object:
    owner = split_clr(definition.clr)[0], definition.document, definition.selector, definition.table
    return owner, definition.member, len(definition.parameters)


def _with_values(clause: Clause, values: dict[int, Literal], *, is_condition: bool = False) -> Clause:
    def changed(node: Any) -> Any:
        return values.get(id(node)) or map_children(node, changed)

    if clause.text is None:
        return Clause(tuple(map(changed, clause.nodes)))
    text = clause.text
    for node in reversed(list(walk(*clause.nodes))):
        if id(node) in values and node.span:
            text = text[: node.span[0]] + literal_text(values[id(node)]) + text[node.span[1] :]
    return (parse_condition if is_condition else parse_actions)(text)
