"""Declarations for XML facts that only a schema describes."""

from __future__ import annotations

from dataclasses import replace

from engine.facts.declarations import declared_member
from engine.language.checking.rulesets import Checked
from engine.language.declarations import declaration_of
from engine.language.scope import mentioned_facts
from engine.language.type_traversal import reachable_facts
from engine.model.documents import FactDeclaration
from engine.model.types import FactType


def undeclared_xml_facts(checked: Checked) -> list[FactType]:
    """The XML facts that the rules use or can reach, and that only a schema describes."""
    known = checked.fact_types
    only_in_schema = {each for each in known.values() if each.selector and not declaration_of(checked, each).selector}
    mentioned = mentioned_facts(checked.ruleset, checked.scope.terms) if only_in_schema else []
    used = [known[name] for name in mentioned if name in known]
    return [each for each in reachable_facts(used) if each in only_in_schema]


def with_xml_facts(checked: Checked) -> tuple[FactDeclaration, ...]:
    """The ruleset's facts with those declared too, so that the rules no longer need the schema."""
    new = {each.name: _xml_declaration(each, declaration_of(checked, each)) for each in undeclared_xml_facts(checked)}
    return (*(new.pop(each.name, each) for each in checked.ruleset.facts), *new.values())


def _xml_declaration(fact: FactType, old: FactDeclaration) -> FactDeclaration:
    lines = {each.path: each for each in old.members}
    for name, member in fact.members.items():
        new = declared_member(member, {})
        own = lines.get((name,), new)
        lines[name,] = replace(
            new, binding=own.binding, side_effects=own.side_effects, details=own.details, shown=own.shown
        )
    members = tuple(lines.values())
    return replace(old, members=members, is_external=False, document=fact.document, selector=fact.selector)
