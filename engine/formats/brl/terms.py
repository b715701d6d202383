"""A BRL vocabulary's definitions as terms: made from them, linked to them, and found in imported rules.

A definition names its class, selector or table, and a term names a fact. So the terms depend on the ruleset.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from engine.formats.brl import links
from engine.formats.brl.bindings import Binding, PolicyFacts, identity, split_clr
from engine.formats.brl.elements import TYPES, read_constant
from engine.formats.brl.links import LinkSubject, constant_subject, linked_constants
from engine.formats.brl.vocabularies import id_of
from engine.formats.markup.tree import ElementError
from engine.language.syntax.literals import literal_text
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.terms import keys_used_by, terms_by_key
from engine.model import syntax, types
from engine.model.documents import (
    Clause,
    Definition,
    FactDeclaration,
    Rule,
    RuleSet,
    Term,
    TermParameter,
    Vocabulary,
    clause_nodes,
)
from engine.model.syntax import Action, Literal, Name, Node, TermUse, walk

_DEFINITION = "definition"  # the detail that gives the id of a term's definition

_SLOT = re.compile(r"\{([0-9]{1,4})\}")
_FACT_DETAILS = ("alias", "schema", "server", "connection", "dataset")


def _is_bare_text(definition: Definition) -> bool:
    """Whether it names the string that a host asserts as a fact."""
    return split_clr(definition.clr)[0] == types.STRING.clr and not definition.member


def with_terms(vocabularies: Sequence[Vocabulary], ruleset: RuleSet) -> tuple[list[Vocabulary], list[FactDeclaration]]:
    """The vocabularies, with a term for each definition that can be one, and the facts as those terms need them.

    Of two definitions that read alike and mean different things, the second goes by its name.
    """
    every = [definition for each in vocabularies for definition in each.definitions]
    bound = {id(each): fact for each in every if (fact := _fact_of(each))}
    known = {identity(each): each.name for each in reversed(ruleset.facts)}
    new = {identity(each): each for each in reversed(bound.values()) if identity(each) not in known}
    table = PolicyFacts([Binding(repr(key), each) for key, each in reversed(new.items())], ruleset)
    known |= {key: table.bindings[repr(key)].fact.name for key in new}
    taken = {term.key: term for term in chain(ruleset.terms, *(each.terms for each in vocabularies))}

    def terms(definitions: Iterable[Definition]) -> Iterator[Term]:
        for each in definitions:
            if body := _body(each, known[identity(bound[id(each)])] if id(each) in bound else "", table):
                candidates = (_term(each, wording, body) for wording in (each.reads or each.name, each.name))
                for term in filter(None, candidates):
                    if taken.setdefault(term.key, term) is term:
                        yield term
                    if taken[term.key].body == term.body:
                        break

    worded = [replace(each, terms=(*each.terms, *terms(each.definitions))) for each in vocabularies]
    return worded, list(table.facts.values())


def term_links(ruleset: RuleSet) -> dict[str, tuple[str, LinkSubject]]:
    """By the key of each term that stands for a definition: the link to that, and what the link labels."""
    found, visible = {}, terms_by_key(ruleset)
    for vocabulary in ruleset.shared:
        definitions = {each.id or each.name: each for each in vocabulary.definitions}
        for term in (each for each in vocabulary.terms if visible[each.key] is each):
            if definition := definitions.get(dict(term.details).get(_DEFINITION, "")):
                link = f"{id_of(vocabulary)} {id_of(vocabulary, definition)}"
                found[term.key] = link, _subject(term.body.nodes[0], definition)
    return found


def _subject(body: Action, definition: Definition) -> LinkSubject:
    if isinstance(body, Literal):
        return constant_subject(body)
    fact = next(each.name for each in walk(body) if isinstance(each, Name))
    if definition.clr or not definition.member:
        return LinkSubject(fact, definition.member)
    field = next(each.name for each in walk(body) if isinstance(each, syntax.Member))
    return LinkSubject(fact, f"set_{field}" if isinstance(body, syntax.Assign) else field)


def _fact_of(definition: Definition) -> FactDeclaration | None:
    if not (definition.clr or definition.selector or definition.table) or _is_bare_text(definition):
        return None
    return FactDeclaration(
        "",
        clr=definition.clr,
        is_external=bool(definition.clr),
        document=definition.document,
        selector=definition.selector,
        table=definition.table,
        details=tuple(each for each in definition.details if each[0] in _FACT_DETAILS),
    )


def constant_of(definition: Definition) -> Literal | None:
    if definition.constant is not None:
        with suppress(ElementError):
            return read_constant("string" if definition.type == "object" else definition.type, definition.constant)
    return None


def _body(definition: Definition, fact: str, table: PolicyFacts) -> Action | None:
    if not fact:
        return constant_of(definition)
    target, member = Name(fact), definition.member
    arguments = tuple(Name(_parameter_name(at)) for at in range(len(definition.parameters)))
    if not member:
        return target
    if definition.clr:
        accessor, _, name = member.partition("_")
        if not name or (accessor, len(arguments)) not in (("get", 0), ("set", 1)):
            return syntax.Call(target, member, arguments)
    elif definition.type in TYPES and len(arguments) < 2:
        name = table.field(fact, member, definition.type, dict(definition.details).get("fieldalias", ""))
    else:
        return None
    return syntax.Assign(syntax.Member(target, name), *arguments) if arguments else syntax.Member(target, name)


def _parameter_name(position: int) -> str:
    return f"value{position + 1}"


def shown_parameters(definition: Definition, wording: str) -> list[int] | None:
    """The parameters that a wording shows, in its order. None if it repeats one, or the definition lacks one."""
    shown = [int(each) for each in _SLOT.findall(wording)]
    return shown if len(set(shown)) == len(shown) and all(at < len(definition.parameters) for at in shown) else None


def _term(definition: Definition, wording: str, body: Action) -> Term | None:
    """The term for a wording. A parameter that the wording leaves out follows it, so that nothing is hidden."""
    shown, wanted = shown_parameters(definition, wording), range(len(definition.parameters))
    if shown is None:
        return None
    missing = [at for at in wanted if at not in shown]
    wording = re.sub(r"\A\s*\(([^()]*)\)\s*\Z", r"\1", wording)
    wording = " ".join((wording + "".join(f" {{{at}}}" for at in missing)).split())
    words = tuple(_SLOT.split(wording)[::2])
    if not "".join(words).strip():
        return None
    spelled = {at: TYPES.get(definition.parameters[at][0], types.OBJECT).name for at in wanted}
    return Term(
        words,
        Clause((body,)),
        tuple(TermParameter(_parameter_name(at), syntax.TypeName(spelled[at])) for at in (*shown, *missing)),
        is_action=isinstance(body, syntax.Assign) or (isinstance(body, syntax.Call) and definition.type == "void"),
        description=definition.description,
        details=((_DEFINITION, definition.id or definition.name),),
    )


class TermLinker:
    """Links rules to the definitions that their terms stand for."""

    def __init__(self, ruleset: RuleSet) -> None:
        self._terms, self._links = terms_by_key(ruleset), term_links(ruleset)

    def linked(self, typed: Rule, written: list[Rule]) -> list[Rule]:
        """The rules that were written for one that has terms, or for a table, with the links of those terms."""
        keys = sorted(keys_used_by([typed], self._terms) & self._links.keys()) if self._links else []
        used = {subject: link for link, subject in map(self._links.__getitem__, keys)}
        if not used:
            return written
        own = {id(literal): link for literal, link in linked_constants(typed)}
        in_turn: links.Uses = {}
        for literal, link in self._constants(clause_nodes(typed), frozenset()):
            in_turn.setdefault(constant_subject(literal), []).append(link or own.get(id(literal), ""))
        # A table's rows do not tell a term from the same value typed out, which must not follow the vocabulary.
        cells = "\n".join({cell for row in typed.table.rows for cell in row}) if typed.table else ""
        used = {each: link for each, link in used.items() if each.fact or not _has_word(cells, each.label.strip('"m'))}

        def with_links(rule: Rule) -> Rule:
            enough = sum(1 for _ in walk(*clause_nodes(rule)))
            details = dict(
                links.rule_details({each: in_turn.get(each, [link] * enough) for each, link in used.items()}, {})
            )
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
    """The ruleset linked to another version of a vocabulary.

    Definitions go by name, and a constant takes its new value. A link stays if its member is gone or another.
    """
    newer = {each.name: each for each in new.definitions}
    pairs = {
        f"{old.id} {each.id}".lower(): (each, newer[each.name])
        for each in old.definitions
        if each.name in newer and _member(each) == _member(newer[each.name])
    }
    successors = {link: f"{new.id} {after.id}" for link, (_, after) in pairs.items()}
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
                details=links.with_constant_links(rule.details, now, (literal for literal, _ in constants)),
            )
        details = links.relinked(rule.details, successors)
        return rule if details == rule.details else replace(rule, details=details)

    return replace(
        ruleset,
        rules=tuple(map(moved, ruleset.rules)),
        facts=tuple(replace(each, details=links.relinked(each.details, successors)) for each in ruleset.facts),
        details=links.relinked(ruleset.details, successors),
    )


def _member(definition: Definition) -> object:
    owner = split_clr(definition.clr)[0], definition.document, definition.selector, definition.table
    return owner, definition.member, len(definition.parameters)


def _with_values(clause: Clause, values: dict[int, Literal], *, is_condition: bool = False) -> Clause:
    def changed(node: Any) -> Any:
        return values.get(id(node)) or syntax.map_children(node, changed)

    if clause.text is None:
        return Clause(tuple(map(changed, clause.nodes)))
    text = clause.text
    for node in reversed(list(walk(*clause.nodes))):
        if id(node) in values and node.span:
            text = text[: node.span[0]] + literal_text(values[id(node)]) + text[node.span[1] :]
    return (parse_condition if is_condition else parse_actions)(text)


class ImportedTerms:
    """The terms of a ruleset's BRL vocabularies, found by the shape of what each stands for."""

    def __init__(self, ruleset: RuleSet) -> None:
        definitions = [definition for each in ruleset.shared for definition in each.definitions]
        self._text = next((each.reads or each.name for each in definitions if _is_bare_text(each)), "")
        terms = [term for each in ruleset.shared for term in each.terms if _DEFINITION in dict(term.details)]
        self._by_key = {each.key: each for each in terms}
        # A definition that reads like one of another version has no term of its own.
        self._constants = {
            each.id.lower(): self._by_key.get(syntax.wording_key((each.reads or each.name,))) for each in definitions
        }
        self._constants |= {dict(each.details)[_DEFINITION].lower(): each for each in terms}
        self._terms = {_shape(each.body.nodes[0])[0]: each for each in reversed(terms)}  # the first of a shape wins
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
        for node in walk(*clause_nodes(rule)):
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


def _shape(node: Node) -> tuple[Hashable, tuple[syntax.Expression, ...]]:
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
