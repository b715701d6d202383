"""Changed copies of the fact declarations of an inference ruleset."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from engine.facts.json_text import json_text
from engine.language.checking import Checked
from engine.language.mentions import mentioned_facts
from engine.language.parsing import parse_type
from engine.language.retyping import reachable_facts
from engine.model.documents import FactDeclaration, MemberDeclaration
from engine.model.syntax import OPTIONAL, TypeName
from engine.model.types import NO_DEFAULT, FactType, ListType, Type, lineage, without_null

Declarations = tuple[FactDeclaration, ...]


def declaration_of(checked: Checked, fact: FactType) -> FactDeclaration:
    """A fact that comes from a schema or from the rules has an empty one."""
    return checked.scope.declarations.get(fact) or FactDeclaration(fact.name, is_external=True)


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


def undeclared_xml_facts(checked: Checked) -> list[FactType]:
    """The XML facts that the rules use or can reach, and that only a schema describes."""
    known = checked.fact_types
    only_in_schema = {each for each in known.values() if each.selector and not declaration_of(checked, each).selector}
    used = [known[name] for name in mentioned_facts(checked.ruleset) if name in known] if only_in_schema else []
    return [each for each in reachable_facts(used) if each in only_in_schema]


def with_xml_facts(checked: Checked) -> Declarations:
    """Writes those out, so that the rules no longer need the schema."""
    new = {each.name: _xml_declaration(each, declaration_of(checked, each)) for each in undeclared_xml_facts(checked)}
    return (*(new.pop(each.name, each) for each in checked.ruleset.facts), *new.values())


def _written(type_: Type) -> TypeName:
    """Less any `?`. A fact's name comes from an element, and need not be one that parses."""
    match without_null(type_):
        case ListType(item):
            return replace(parse_type("list of string"), arguments=(_written(item),))
        case other:
            return TypeName(str(other))


def _xml_declaration(fact: FactType, old: FactDeclaration) -> FactDeclaration:
    lines = {each.path: each for each in old.members}
    for name, member in fact.members.items():
        may_be_null = member.is_optional or member.accepts_null
        type_ = TypeName(OPTIONAL, (_written(member.type),)) if may_be_null else _written(member.type)
        default = None if member.default is NO_DEFAULT else json_text(member.default)
        line = lines.get((name,), MemberDeclaration((name,)))
        lines[name,] = replace(line, type=type_, default=default, source=member.source)
    members = tuple(lines.values())
    return replace(old, members=members, is_external=False, document=fact.document, selector=fact.selector)
