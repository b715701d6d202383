"""Declarations for XML facts that only a schema describes."""

from __future__ import annotations

from dataclasses import replace

from engine.facts.json_text import json_text
from engine.language.checking import Checked
from engine.language.declaring import declaration_of
from engine.language.mentions import mentioned_facts
from engine.language.retyping import reachable_facts
from engine.model.documents import FactDeclaration, MemberDeclaration
from engine.model.syntax import OPTIONAL, TypeName
from engine.model.types import NO_DEFAULT, FactType, ListType, Type, without_null


def undeclared_xml_facts(checked: Checked) -> list[FactType]:
    """The XML facts that the rules use or can reach, and that only a schema describes."""
    known = checked.fact_types
    only_in_schema = {each for each in known.values() if each.selector and not declaration_of(checked, each).selector}
    used = [known[name] for name in mentioned_facts(checked.ruleset) if name in known] if only_in_schema else []
    return [each for each in reachable_facts(used) if each in only_in_schema]


def with_xml_facts(checked: Checked) -> tuple[FactDeclaration, ...]:
    """Writes those out, so that the rules no longer need the schema."""
    new = {each.name: _xml_declaration(each, declaration_of(checked, each)) for each in undeclared_xml_facts(checked)}
    return (*(new.pop(each.name, each) for each in checked.ruleset.facts), *new.values())


def _written(type_: Type) -> TypeName:
    """Less any `?`. A fact's name comes from an element, and need not be one that parses."""
    match without_null(type_):
        case ListType(item):
            return TypeName("List", (_written(item),))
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
