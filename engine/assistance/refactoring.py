"""Renames a member, type, enum value, term, rule or ruleset within one ruleset, and extracts a term from rule text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from engine.assistance.search import Passage, TextOccurrence, edited, occurrences, term_words
from engine.assistance.snippets import Snippet
from engine.assistance.symbols import Symbol, fact_labels, ruleset_symbol
from engine.background import paced
from engine.language.bindings import DOUBLES
from engine.language.checking.rulesets import Checked, check
from engine.language.declarations import declaration_of
from engine.language.syntax.lexer import is_keyword
from engine.language.syntax.literals import quoted_text, word_text, wording_text
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.syntax.printer import Printer, name_text
from engine.language.type_traversal import reachable_facts
from engine.library.clr_types import TYPE_NAMES
from engine.library.xpaths import NAME
from engine.model import syntax
from engine.model.documents import FactDeclaration, MemberDeclaration, RuleSet, Term
from engine.model.errors import RuleError
from engine.model.syntax import Action, Span, wording_key
from engine.model.types import EnumType, FactType, ListType, lineage


def why_bound(checked: Checked, symbol: Symbol) -> str:
    """Why the facts hold the symbol to its name, or nothing."""
    schema = checked.scope.given_schema
    given = [*schema.types, *reachable_facts(filter(None, (schema.root, *schema.types)))] if schema else []
    for each in given:
        names = {"member": getattr(each, "members", ()), "value": getattr(each, "numbers", ())}.get(symbol.kind, ())
        if symbol == Symbol("type", each.name) or (each.name == symbol.owner and symbol.name in names):
            return "It comes from the schema or the host module, which the facts must match. Rename it there."
    fact = _fact(checked, symbol)
    if fact and _is_xml(checked, fact):
        member = fact.members[symbol.name]
        if isinstance(member.type, ListType) and not member.source:
            return f'Its name finds its XML elements. First say where they are, as in {symbol.name}: … from "path".'
    return ""


def name_problem(checked: Checked, symbol: Symbol, new: str) -> str:
    """Why the new name will not do, or nothing."""
    scope = checked.scope
    if not new.strip():
        return "A name cannot be empty."
    taken: Iterable[str] = ()
    if symbol.kind == "rule":
        taken = (each.name for each in checked.ruleset.rules)
    elif symbol.kind == "term":
        if re.findall(r"\{.*?\}", new) != re.findall(r"\{.*?\}", symbol.name):
            return "Keep the parameters in braces as they are, and in their order."
        other = scope.terms.visible.get(wording_key(term_words(new)))
        taken = [new] if other and other.name != symbol.name else []
    elif symbol.kind == "value":
        enums = (each for each in scope.named_types if isinstance(each, EnumType) and each.name == symbol.owner)
        taken = (name for each in enums for name in each.numbers)
    elif symbol.kind == "type":
        variables = (each.name for slots in checked.slots.values() for each in slots)
        taken = {*TYPE_NAMES, *scope.root.members, *scope.terms.value_sets, *variables, "this"}
        taken |= {each.name for each in scope.named_types}
    elif fact := _fact(checked, symbol):
        if new.startswith("__") or "/" in new:
            return "A member's name cannot start with two underscores, or hold a slash."
        taken = (name for each in fact_labels(scope) if fact in lineage(each) for name in each.members)
    return f"The name “{new}” is taken. Choose another." if new != symbol.name and new in taken else ""


def with_new_name(checked: Checked, symbol: Symbol, new: str, chosen: Iterable[TextOccurrence]) -> RuleSet:
    """The ruleset with a symbol renamed in the `chosen` occurrences. The caller has checked that the name will do."""
    ruleset = respelled(checked, symbol, new, chosen)
    if not (fact := _fact(checked, symbol)) or new == symbol.name:
        return ruleset
    facts = tuple(_with_double_renamed(each, symbol.name, new) for each in ruleset.facts)
    return _with_binding(checked, replace(ruleset, facts=facts), fact, symbol.name, new)


def _with_double_renamed(fact: FactDeclaration, old: str, new: str) -> FactDeclaration:
    """Lists the new name among the doubles. The old one stays, as another fact's member may have it too."""
    details = dict(fact.details)
    if old not in details.get(DOUBLES, "").split():
        return fact
    return replace(fact, details=tuple((details | {DOUBLES: f"{details[DOUBLES]} {new}"}).items()))


def with_uses_reworded(ruleset: RuleSet, old: Term, new: Term) -> RuleSet:
    """The ruleset with a term's uses in its new wording, which has as many blanks. The term may be anywhere."""
    checked, symbol = check(replace(ruleset, terms=(old, *ruleset.terms))), Symbol("term", old.name)
    uses = (each for each in occurrences(checked, symbol) if not each.is_definition)
    changed = respelled(checked, symbol, new.name, uses)
    return replace(changed, terms=changed.terms[1:])


def respelled(checked: Checked, symbol: Symbol, new: str, chosen: Iterable[TextOccurrence]) -> RuleSet:
    """The ruleset with the new name in those occurrences, and no other change."""
    edits: list[tuple[Passage, Span, str]] = []
    known: dict[object, tuple[str, ...]] = {}
    for each in paced(chosen):
        key = "json" if each.passage.kind == "json" else (each.passage.shape, each.spans, each.is_definition)
        if key not in known:
            known[key] = spelled(checked, symbol, new, each)
        edits += ((each.passage, span, text) for span, text in zip(each.spans, known[key], strict=True))
    return edited(checked.ruleset, edits)


def spelled(checked: Checked, symbol: Symbol, new: str, occurrence: TextOccurrence) -> tuple[str, ...]:
    """The new text for each span of an occurrence."""
    passage, (start, end) = occurrence.passage, occurrence.spans[0]
    if symbol.kind == "term":
        return term_words(new) if occurrence.is_definition else tuple(map(wording_text, term_words(new)))
    if passage.kind == "name":
        return (new,)
    if passage.kind == "json" or symbol.kind == "rule":
        return (quoted_text(new),)
    if symbol.kind == "ruleset":
        version = ruleset_symbol(passage.text[start + 1 : end - 1]).owner
        return (quoted_text(f"{new}@{version}" if version else new),)
    snippet = Snippet(checked, passage.text, "condition" if passage.kind == "type" else passage.kind, passage.variables)  # type: ignore[arg-type]
    at = snippet.token_at(start + 1) or 0
    if snippet.type_of(at) == "STRING":
        return (quoted_text(new)[1:-1],)
    if snippet.type_of(at - 1) == "DOT" or snippet.type_of(at + 1) == "COLON":
        return (word_text(new),)
    is_hidden = new in snippet.checker(at).variables or is_keyword(new) or Printer(checked.ruleset).needs_this(new)
    return (f"this.{word_text(new)}" if symbol.kind == "member" and is_hidden else name_text(new),)


def _fact(checked: Checked, symbol: Symbol) -> FactType | None:
    labels = fact_labels(checked.scope) if symbol.kind == "member" else {}
    return next((each for each, label in labels.items() if label == symbol.owner and symbol.name in each.members), None)


def _is_xml(checked: Checked, fact: FactType) -> bool:
    nodes = reachable_facts(each for each in fact_labels(checked.scope) if each.selector)
    return any(fact in lineage(each) for each in nodes)


def _with_binding(checked: Checked, ruleset: RuleSet, fact: FactType, old: str, new: str) -> RuleSet:
    """Makes a member whose name found its column, element or attribute say where that is."""
    is_xml = _is_xml(checked, fact)
    if fact.members[old].source or not (is_xml or fact.table):
        return ruleset
    source = f"{old} | @{old}" if is_xml and re.fullmatch(NAME, old) else old
    name = declaration_of(checked, fact).name
    facts = ruleset.facts
    at = next((at for at, each in enumerate(facts) if each.name == name), None)
    if at is None:
        raise RuleError(f"{old} cannot be renamed. Its name finds its XML, so first declare {name} as a fact.")
    members = facts[at].members
    if not any(each.path == (new,) for each in members):
        members += (MemberDeclaration((new,)),)
    members = tuple(replace(each, source=source) if each.path == (new,) else each for each in members)
    return replace(ruleset, facts=(*facts[:at], replace(facts[at], members=members), *facts[at + 1 :]))


def term_for(text: str, span: Span, *, is_condition: bool) -> Term | None:
    """A term, as yet without wording, for a span of the text.

    None if a term there would change the meaning, as for `B + C` in `A * B + C`.
    """
    before, piece, after = text[: span[0]], text[slice(*span)], text[span[1] :]
    parse = parse_condition if is_condition else parse_actions
    whole = _flat(parse(text).nodes)
    if not piece.strip() or any(isinstance(each, syntax.Unparsed) for each in whole):
        return None
    actions = parse_actions(piece.strip())
    if not is_condition and _flat((*parse(before).nodes, *actions.nodes, *parse(after).nodes)) == whole:
        return Term(("",), actions, is_action=True)
    is_target = any(isinstance(each, syntax.Assign) and each.target.span == span for each in parse(text).nodes)
    if _flat(parse(f"{before}({piece}){after}").nodes) == whole and not is_target:
        return Term(("",), parse_condition(piece.strip()))
    return None


def _flat(nodes: tuple[Action, ...]) -> tuple[Action, ...]:
    return tuple(map(_flattened, nodes))


def _flattened(node: Any) -> Any:
    """The node with `A and (B and C)` as `A and B and C`, which means the same."""
    node = syntax.map_children(node, _flattened)
    if not isinstance(node, syntax.Logical):
        return node
    groups = (
        each.operands if isinstance(each, syntax.Logical) and each.operator == node.operator else (each,)
        for each in node.operands
    )
    return replace(node, operands=tuple(each for group in groups for each in group))
