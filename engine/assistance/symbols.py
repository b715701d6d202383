"""What a word of rule text stands for. Hover help, definitions, uses and renaming all ask here."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from engine.assistance.snippets import Snippet
from engine.language.built_ins import FUNCTIONS, XML_HELPER
from engine.language.checking.expressions import members_of
from engine.language.scope import TypeScope, UnknownTypeError
from engine.language.syntax.literals import read_wording
from engine.language.type_traversal import leaf_types
from engine.language.typed import Root, Static, Typed
from engine.model.documents import VERSION_NUMBER, Term
from engine.model.syntax import Span, This, TypeName, wording_key
from engine.model.types import EnumType, FactMember, FactType, Function, ListType, Property, Type, lineage, without_null

Offer = FactMember | Property | tuple[Function, ...] | EnumType


@dataclass(frozen=True, slots=True)
class Symbol:
    """Something that rules refer to by name. It is plain data, so it outlasts the check that it came from.

    `owner` is a member's fact, a value's enum, or the version that a `Run` names. A set of values is a type, and a
    term goes by `Term.name`.
    """

    kind: Literal["member", "type", "value", "term", "rule", "ruleset"]
    name: str
    owner: str = ""


def member_symbol(scope: TypeScope, fact: FactType, name: str) -> Symbol:
    """A member's symbol. An inherited member belongs to the base that brings it in."""
    owner = [each for each in lineage(fact) if isinstance(each, FactType) and name in each.members][-1]
    return Symbol("member", name, fact_labels(scope).get(owner, owner.name))


@lru_cache(maxsize=2)
def fact_labels(scope: TypeScope) -> dict[FactType, str]:
    """A name for each fact. Those that were worked out from the rules may share theirs, and then go by their paths."""
    waiting = [(each, each.name) for each in (*scope.named_types, scope.root) if isinstance(each, FactType)]
    labels: dict[FactType, str] = {}
    taken = set()
    for fact, path in waiting:
        if fact not in labels:
            labels[fact] = path if fact.name in taken else fact.name
            taken.add(fact.name)
            for member in fact.members.values():
                held = (each for each in leaf_types(member.type) if isinstance(each, FactType))
                waiting += [(each, f"{path}.{member.name}") for each in held]
    return labels


@dataclass(frozen=True, slots=True)
class Meaning:
    """What a word stands for. Only what a ruleset can define has a `symbol`, and only a term has several spans."""

    spans: tuple[Span, ...]
    name: str
    symbol: Symbol | None = None
    type: Type | None = None
    member: FactMember | None = None
    overloads: tuple[Function, ...] = ()
    term: Term | None = None


def offers(owner: Typed) -> dict[str, Offer]:
    """What may follow the owner and a dot. An enum stands for each of its values."""
    type_, members = owner.type, members_of(owner)
    if isinstance(owner, Static):
        values: dict[str, Offer] = dict.fromkeys(type_.numbers, type_) if isinstance(type_, EnumType) else {}
        return {**members, **values}
    return {**type_.statics, **members, **type_.members} if isinstance(type_, FactType) else {**members}


def meaning_at(snippet: Snippet, position: int) -> Meaning | None:
    """The meaning of the word at a position."""
    at = snippet.token_at(position)
    if at is None:
        return None
    if snippet.type_of(at) in ("WORDING", "RSQB") and snippet.openers(at):
        at = snippet.openers(at)[-1]
    found = [*meanings(snippet, at)]
    if snippet.type_of(at) == "STRING":
        found = [each for each in found if each.spans[0][0] <= position <= each.spans[0][1]]
    return found[0] if found else None


def meanings(snippet: Snippet, at: int) -> Iterator[Meaning]:
    """The meanings of one token. A path in `Update("this/A/B")` has several."""
    kind = snippet.type_of(at)
    if kind == "NAME" and (meaning := _of_name(snippet, at)):
        yield meaning
    elif kind == "TERM":
        yield from _of_term(snippet, at)
    elif kind == "STRING" and snippet.piece(at - 1, at - 1) == "fired":
        with suppress(ValueError):
            name = json.loads(snippet.tokens[at].text)
            yield Meaning((snippet.tokens[at].span,), name, Symbol("rule", name))
    elif kind == "STRING" and re.fullmatch(r"Run\s*\(", snippet.piece(at - 2, at - 1)):
        yield from _of_run(snippet, at)
    elif kind == "STRING" and re.fullmatch(r"(?i)update\s*\(", snippet.piece(at - 2, at - 1)):
        yield from _of_path(snippet, at)


def wording_spans(snippet: Snippet, opener: int) -> tuple[Span, ...]:
    """Where the words of a term stand, before, between and after its arguments, as far as it has been typed."""
    ends = [opener, *(snippet.partner(at) for at in snippet.inside(opener) if snippet.type_of(at) == "LBRACE")]
    return tuple(
        snippet.tokens[at + 1].span if snippet.type_of(at + 1) == "WORDING" else (snippet.tokens[at].span[1],) * 2
        for at in ends
        if at is not None
    )


def wording(snippet: Snippet, opener: int) -> tuple[str, ...]:
    """The words of the term that opens at that token, around its arguments."""
    return tuple(read_wording(snippet.text[start:end]) for start, end in wording_spans(snippet, opener))


def _of_term(snippet: Snippet, at: int) -> Iterator[Meaning]:
    term = snippet.checked.scope.terms.visible.get(wording_key(wording(snippet, at)))
    if term is not None:
        typed = None if (closer := snippet.partner(at)) is None else snippet.typed(at, closer)
        type_ = typed.type if typed and not term.is_action else None
        yield Meaning(wording_spans(snippet, at), term.name, Symbol("term", term.name), type_, term=term)


def _of_run(snippet: Snippet, at: int) -> Iterator[Meaning]:
    if snippet.checked.scope.has_working_memory and snippet.type_of(at - 3) != "DOT":
        with suppress(ValueError):
            symbol = ruleset_symbol(json.loads(snippet.tokens[at].text))
            yield Meaning((snippet.tokens[at].span,), symbol.name, symbol)


def ruleset_symbol(label: str) -> Symbol:
    """The symbol of a ruleset that is named as `Pricing` or `Pricing@1.2`."""
    name, _, version = label.rpartition("@")
    return Symbol("ruleset", name, version) if name and VERSION_NUMBER.fullmatch(version) else Symbol("ruleset", label)


def _of_path(snippet: Snippet, at: int) -> Iterator[Meaning]:
    scope = snippet.checked.scope
    owner: Type = scope.root
    for step in re.compile(r'/([^/"]+)').finditer(snippet.text, *snippet.tokens[at].span):
        while isinstance(owner, ListType):
            owner = owner.item
        if not isinstance(owner, FactType) or step[1] not in owner.members:
            return
        yield _of_offer(scope, step.span(1), owner, step[1], owner.members[step[1]])
        owner = owner.members[step[1]].type


def _of_name(snippet: Snippet, at: int) -> Meaning | None:
    scope, name, span = snippet.checked.scope, snippet.name(at), snippet.tokens[at].span
    before, after = snippet.type_of(at - 1), snippet.type_of(at + 1)
    if before == "DOT":
        if overloads := FUNCTIONS.get(f"{XML_HELPER}.{name}") if snippet.piece(at - 2, at - 2) == XML_HELPER else None:
            return Meaning((span,), name, overloads=overloads)
        return _of_member(scope, span, snippet.owner(at - 1, name), name)
    if after in ("COLON", "IN"):
        made = made_fact(snippet, at)
        return _of_offer(scope, span, made, name, made.members[name]) if made and name in made.members else None
    if names_type(snippet, at):
        return _of_type(snippet, span, name)
    if variable := snippet.checker(at).variables.get(name):
        return Meaning((span,), name, type=variable.type)
    if after == "LPAR" and (overloads := FUNCTIONS.get(name) if scope.has_working_memory else None):
        return Meaning((span,), name, overloads=overloads)
    is_owner = after == "DOT" and snippet.type_of(at + 2) == "NAME"
    if is_owner and isinstance(snippet.owner(at + 1, snippet.name(at + 2)), Static):
        return _of_type(snippet, span, name)
    found = _of_member(scope, span, Root(scope.root, This()), name)
    if not found and isinstance(enum := snippet.wanted and without_null(snippet.wanted), EnumType):
        found = _of_offer(scope, span, enum, name, enum) if name in enum.numbers else None
    return found or _of_type(snippet, span, name)


def made_fact(snippet: Snippet, at: int) -> FactType | None:
    """The fact of the `new Letter(…)` in whose brackets the token stands."""
    opener = (snippet.openers(at) or (0,))[-1]
    first = snippet.chain_start(opener - 1) if opener else 0
    made = snippet.named_type(first, opener - 1) if snippet.type_of(first - 1) == "NEW" else None
    return made if isinstance(made, FactType) else None


def names_type(snippet: Snippet, at: int) -> bool:
    """Whether only a type can stand at that token."""
    first = at
    while snippet.type_of(first - 1) in ("LESSTHAN", "COMMA") and snippet.type_of(first - 2) == "NAME":
        first -= 2  # as in `new Dictionary<string, Line>()`
    opener = (snippet.openers(at) or (0,))[-1]
    is_cast = (
        snippet.type_of(at - 1) == "LPAR"
        and snippet.type_of(at - 2) != "NAME"
        and snippet.type_of(at + 1) == "RPAR"
        and snippet.type_of(at + 2) in ("NAME", "NUMBER", "THIS", "LPAR")
        and "\n" not in snippet.piece(at + 1, at + 2)
    )
    is_searched = snippet.type_of(at - 1) == "COLON" and snippet.type_of(opener - 1) == "AGGREGATE"
    is_declared = snippet.kind == "type" or (snippet.kind == "slots" and snippet.type_of(at - 1) == "COLON")
    return is_declared or snippet.type_of(first - 1) == "NEW" or is_cast or is_searched


def _of_type(snippet: Snippet, span: Span, name: str) -> Meaning | None:
    scope = snippet.checked.scope
    if name in scope.terms.value_sets:
        return Meaning((span,), name, Symbol("type", name), snippet.resolve(TypeName(name)))
    with suppress(UnknownTypeError):
        if (type_ := scope.find(name)) is not None:
            is_own = isinstance(type_, FactType | EnumType) and type_ in scope.named_types
            return Meaning((span,), name, Symbol("type", name) if is_own else None, type_)
    return None


def _of_member(scope: TypeScope, span: Span, owner: Typed | None, name: str) -> Meaning | None:
    if owner is None:
        return None
    offer = offers(owner).get(name) or scope.schema.extensions.get(name)
    return _of_offer(scope, span, owner.type, name, offer) if offer else None


def _of_offer(scope: TypeScope, span: Span, owner: Type, name: str, offer: Offer) -> Meaning:
    match offer:
        case FactMember() if isinstance(owner, FactType):
            return Meaning((span,), name, member_symbol(scope, owner, name), offer.type, member=offer)
        case EnumType():
            symbol = Symbol("value", name, offer.name) if offer in scope.named_types else None
            return Meaning((span,), name, symbol, offer)
        case tuple():
            return Meaning((span,), name, overloads=offer)
    return Meaning((span,), name, type=offer.type)
