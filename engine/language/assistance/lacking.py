"""The member that rule text names, and its fact does not have yet."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from engine.language.assistance.snippets import Snippet
from engine.language.parsing import parse_actions, parse_condition
from engine.language.typed import Refusal
from engine.model import syntax
from engine.model.errors import Diagnostic
from engine.model.types import BOOL, DATETIME, DECIMAL, STRING, TIMESPAN, EnumType, FactType, Type, without_null


@dataclass(frozen=True, slots=True)
class Lacking:
    fact: str  # the root fact goes by no name
    name: str
    type: Type  # a guess, from what it is set to or compared with
    is_set: bool


def lacking_member(snippet: Snippet, fault: Diagnostic) -> Lacking | None:
    """Only a fact that the ruleset itself declares can be given one."""
    if fault.code != "unknown-member":
        return None
    clause = (parse_actions if snippet.kind == "actions" else parse_condition)(snippet.text)
    nodes, scope = [*syntax.walk(*clause.nodes)], snippet.checked.scope
    node = next((each for each in nodes if each.span == fault.span), None)
    match node:
        case syntax.Name(name) if not scope.has_working_memory:
            owner: Type | None = scope.root
        case syntax.Member(target, name):
            owner = _type_of(snippet, target)
        case _:
            return None
    if not isinstance(owner, FactType) or owner not in scope.declarations or name in owner.members:
        return None
    type_, is_set = _use_of(snippet, node, nodes)
    return Lacking("" if owner is scope.root else owner.name, name, type_, is_set)


def _use_of(snippet: Snippet, node: syntax.Node, nodes: list[syntax.Node]) -> tuple[Type, bool]:
    for each in nodes:
        match each:
            case syntax.Assign(left, right) | syntax.Binary(_, left, right) if node is left or node is right:
                other = _type_of(snippet, right if node is left else left)
                is_plain = isinstance(other, EnumType) or other in (STRING, BOOL, DATETIME, TIMESPAN)
                return other if other and is_plain else DECIMAL, isinstance(each, syntax.Assign) and node is left
    return BOOL if snippet.kind == "condition" else DECIMAL, False


def _type_of(snippet: Snippet, node: syntax.Expression) -> Type | None:
    with suppress(Refusal):
        return without_null(snippet.checker().check(node).type)
    return None
