"""Gives members the display formats that a ruleset declares for them, once their types are known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from engine.language.type_traversal import leaf_types, reachable_facts
from engine.library.excel_formats import format_fault
from engine.model.documents import ROOT, FactDeclaration, MemberDeclaration, RuleSet, Slot
from engine.model.types import OBJECT, UNKNOWN, FactMember, FactType, Type, lineage

if TYPE_CHECKING:
    from engine.language.scope import TypeScope


def member_at(start: Type, path: Sequence[str]) -> FactMember | None:
    """The member that the path leads to, through any lists and maps on the way."""
    owner = leaf_types(start)[-1]
    member = owner.members.get(path[0]) if isinstance(owner, FactType) and path else None
    return member_at(member.type, path[1:]) if member and path[1:] else member


def declared_format(ruleset: RuleSet, text: str, slots: Sequence[Slot] = ()) -> str:
    """The format of a member such as `Order.Total`, from the declarations alone, which needs no check of the rules."""
    facts = {each.name: each for each in ruleset.facts}

    def within(name: str, path: tuple[str, ...], seen: tuple[str, ...] = ()) -> str:
        if name not in facts or name in seen:
            return ""
        for line in facts[name].members:
            if line.path == path and line.shown:
                return line.shown
            if line.type and line.path == path[:1] and path[1:]:
                return within(line.type.name, path[1:])
        return within(facts[name].base, path, (*seen, name))

    path = tuple(each.strip("` ") for each in text.removeprefix("this.").split("."))
    if ruleset.mode == "inference":
        return within(next((each.type.name for each in slots if each.name == path[0]), path[0]), path[1:])
    return within(ruleset.this, path) or within(ROOT, path)


def member_format_fault(shown: str, type_: Type) -> str:
    """Why a member of that type cannot have the format, or "". The format of a list is that of its items."""
    leaf = leaf_types(type_)[-1]
    return format_fault(shown, None if leaf in (OBJECT, UNKNOWN) else leaf)


def apply_formats(scope: TypeScope, ruleset: RuleSet) -> dict[int, tuple[MemberDeclaration, str]]:
    """Sets `shown` on the scope's members. Gives the lines whose format is left out, by their ids, with the reason."""
    if not any(line.shown for fact in ruleset.facts for line in fact.members):
        return {}
    facts = [*reachable_facts([scope.root, *scope.named_types])]
    formatted: dict[FactMember, FactMember] = {}
    faults = {}
    for fact in facts:
        for line in (each for found in _declarations(scope, ruleset, fact) for each in found.members if each.shown):
            member = member_at(fact, line.path)
            if fault := member_format_fault(line.shown, member.type if member else UNKNOWN):
                faults[id(line)] = line, f"The format {line.shown} of {line.path[-1]} is not used. {fault}"
            elif member:
                formatted[member] = replace(member, shown=line.shown)
    for fact in facts:
        fact.members = {name: formatted.get(each, each) for name, each in fact.members.items()}
    return faults


def _declarations(scope: TypeScope, ruleset: RuleSet, fact: FactType) -> Iterator[FactDeclaration]:
    yield from (scope.declarations[each] for each in reversed(lineage(fact)) if each in scope.declarations)
    yield from (each for each in ruleset.facts if each.name == ROOT and fact is scope.root)
