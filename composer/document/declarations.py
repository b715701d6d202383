"""Changed copies of the fact declarations of an inference ruleset."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from engine.language.checking import Checked
from engine.language.declaring import declaration_of
from engine.language.parsing import parse_type
from engine.model.documents import FactDeclaration, MemberDeclaration
from engine.model.types import FactType, lineage

Declarations = tuple[FactDeclaration, ...]


def declarer_of(checked: Checked, fact: FactType, member: str) -> FactDeclaration | None:
    """The fact's own declaration or a base's, whichever has a line for the member."""
    found = (checked.scope.declarations.get(each) for each in lineage(fact))
    return next((each for each in found if each and any(line.path == (member,) for line in each.members)), None)


def with_fact(checked: Checked, new: FactDeclaration) -> Declarations:
    """`new` takes the place of its namesake, or is added."""
    facts = checked.ruleset.facts
    if not facts and not checked.scope.schema.types:  # once one fact is declared, an undeclared name is no longer one
        facts = tuple(declaration_of(checked, each) for each in checked.fact_types.values())
    at = next((at for at, each in enumerate(facts) if each.name == new.name), len(facts))
    return (*facts[:at], new, *facts[at + 1 :])


def with_settings(checked: Checked, fact: FactType, **settings: Any) -> Declarations:
    old = declaration_of(checked, fact)
    new = replace(old, **settings)
    return checked.ruleset.facts if new == old else with_fact(checked, new)


def with_side_effects(checked: Checked, fact: FactType, member: str, side_effects: bool) -> Declarations:
    owner = declarer_of(checked, fact, member)
    if owner is None:
        owner = declaration_of(checked, fact)
        needs_type = not owner.is_external and member in fact.members
        line = MemberDeclaration((member,), parse_type(str(fact.members[member].type)) if needs_type else None)
        owner = replace(owner, members=(*owner.members, line))
    lines = (replace(each, side_effects=side_effects) if each.path == (member,) else each for each in owner.members)
    return with_fact(checked, replace(owner, members=tuple(lines)))


def without_member(checked: Checked, owner: FactDeclaration, member: str) -> Declarations:
    return with_fact(checked, replace(owner, members=tuple(each for each in owner.members if each.path[0] != member)))
