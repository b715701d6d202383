"""The declarations that go with copied rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from engine.language.bindings import PROPOSED
from engine.model.documents import EnumDeclaration, FactDeclaration, Item, RuleSet
from engine.model.syntax import TypeName

_Item = TypeVar("_Item", bound=Item)
_NAME = re.compile(r'"(?:[^"\\\n]|\\.)*"|`([^`\n]+)`|(\w+)')


def as_new(item: _Item) -> _Item:
    """The item without its place in a file, so that a save writes it afresh."""
    return replace(item, origin=None, line=None)


def with_needed_types(copy: RuleSet, text: str, source: RuleSet) -> RuleSet:
    """The copy, with the members that its text names, and the facts and enums that have or describe them."""
    words = {quoted or plain for quoted, plain in _NAME.findall(text)}
    facts = {
        each.name: replace(
            each,
            members=tuple(as_new(line) for line in each.members if line.path[-1] in words),
            details=tuple(detail for detail in each.details if detail[0] != PROPOSED),  # of the source's own sample
        )
        for each in source.facts
    }
    needed, waiting = set[str](), {source.this, *words}
    while waiting:
        needed.add(name := waiting.pop())
        if fact := facts.get(name):
            waiting |= {fact.base, *(each for line in fact.members for each in _names(line.type))} - needed
    return replace(
        copy,
        this=source.this if source.this in facts else "",
        facts=tuple(as_new(each) for name, each in facts.items() if name and name in needed),
        enums=tuple(as_new(each) for each in source.enums if each.name in needed),
    )


def with_types_of(copy: RuleSet, ruleset: RuleSet) -> tuple[RuleSet, list[str]]:
    """The ruleset with what it lacks of the copy's declarations, and the names of those. Its own stay as they are.

    One whose types are worked out from its rules gets none, since a declaration would shut out its other members.
    """
    is_inference = ruleset.mode == "inference"
    is_declared = any(is_inference or each.name == ruleset.this != "" for each in ruleset.facts)
    is_empty = not (ruleset.rules or ruleset.conditions or ruleset.terms or ruleset.facts or ruleset.this)
    if is_inference != (copy.mode == "inference") or not (is_declared or is_empty):
        return ruleset, []
    this, added = ruleset.this or copy.this, list[str]()
    facts: dict[str, FactDeclaration] = {each.name: each for each in ruleset.facts}
    for fact in copy.facts:
        name = this if fact.name == copy.this else fact.name
        old = facts.get(name) or replace(as_new(fact), name=name, members=())
        taken = {line.path for each in _lineage(old, facts) for line in each.members}
        lacking = [as_new(line) for line in fact.members if line.path not in taken]
        facts[name] = replace(old, members=(*old.members, *lacking)) if lacking else old
        added += (line.path[-1] for line in lacking)
    known = {*facts, *(each.name for each in ruleset.enums)}
    enums: list[EnumDeclaration] = [as_new(each) for each in copy.enums if each.name not in known]
    changed = replace(ruleset, this=this, facts=tuple(facts.values()), enums=(*ruleset.enums, *enums))
    return changed, added + [each.name for each in enums]


def _lineage(fact: FactDeclaration, facts: dict[str, FactDeclaration]) -> list[FactDeclaration]:
    found = [fact]
    while (base := facts.get(found[-1].base)) and base not in found:
        found.append(base)
    return found


def _names(type_: TypeName | None) -> Iterator[str]:
    if type_:
        yield type_.name
        for each in type_.arguments:
            yield from _names(each)
