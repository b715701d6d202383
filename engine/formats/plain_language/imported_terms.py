"""Finds the terms in an imported policy, whose rules hold what the terms stand for."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from engine.formats.brl.links import linked_constants
from engine.formats.brl.terms import DEFINITION, is_bare_text
from engine.model import syntax
from engine.model.documents import Rule, RuleSet, Term, clause_nodes
from engine.model.syntax import Expression, Name, Node, TermUse, wording_key


class ImportedTerms:
    """The terms of a ruleset's BRL vocabularies, found by the shape of what each stands for."""

    def __init__(self, ruleset: RuleSet) -> None:
        definitions = [definition for each in ruleset.shared for definition in each.definitions]
        self._text = next((each.reads or each.name for each in definitions if is_bare_text(each)), "")
        terms = [term for each in ruleset.shared for term in each.terms if DEFINITION in dict(term.details)]
        self._by_key = {each.key: each for each in terms}
        # A definition that reads like one of another version has no term of its own.
        self._constants = {
            each.id.lower(): self._by_key.get(wording_key((each.reads or each.name,))) for each in definitions
        }
        self._constants |= {dict(each.details)[DEFINITION].lower(): each for each in terms}
        self._terms: dict[Hashable, Term] = {}
        for term in terms:
            self._terms.setdefault(_shape(term.body.nodes[0])[0], term)
        self._terms.pop(None, None)

    def used_in(self, rules: Iterable[Rule]) -> list[Term]:
        keys = {use.key for rule in rules for use in self.in_rule(rule).values()}
        return [term for key, term in self._by_key.items() if key in keys]

    def in_rule(self, rule: Rule) -> dict[int, TermUse]:
        """The use of a term for each node that one stands for, by the node's id."""
        found: dict[int, TermUse] = {}
        for literal, link in linked_constants(rule):
            term = self._constants.get(link.partition(" ")[2].lower())
            # The rule runs with its own value, so a term that has another must not speak for it.
            if term and term.body.nodes == (literal,):
                found[id(literal)] = TermUse(term.words)
        owners: set[int] = set()
        texts = [each.name for each in rule.slots if each.type.name == "string"]
        for node in syntax.walk(*clause_nodes(rule)):
            if isinstance(node, syntax.Member | syntax.Call):
                owners.add(id(node.target))
            shape, arguments = _shape(node)
            if id(node) in owners and isinstance(node, Name):
                continue
            if isinstance(node, Name) and [node.name] == texts and self._text:
                found[id(node)] = TermUse((self._text,))
            elif term := self._terms.get(shape):
                given = dict(zip(_shape(term.body.nodes[0])[1], arguments, strict=True))
                found[id(node)] = TermUse(term.words, tuple(given[Name(each.name)] for each in term.parameters))
        return found


def _shape(node: Node) -> tuple[Hashable, tuple[Expression, ...]]:
    """What a node has in common with the body of its term, and its arguments."""
    match node:
        case Name(fact):
            return fact, ()
        case syntax.Member(Name(fact), name):
            return (fact, name, "get"), ()
        case syntax.Assign(syntax.Member(Name(fact), name), value):
            return (fact, name, "set"), (value,)
        case syntax.Call(Name(fact), name, arguments):
            return (fact, name, len(arguments)), arguments
    return None, ()
