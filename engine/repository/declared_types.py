"""Writes a version's types from a schema into its ruleset, for an export that must run without them."""

from __future__ import annotations

from dataclasses import replace

from engine.facts.proposing import declarations_of
from engine.language.optional_members import allow_tests_for_null
from engine.language.type_traversal import copy_schema, reachable_facts
from engine.model.documents import ROOT, FactDeclaration, RuleSet
from engine.model.types import Schema


def with_declared_types(ruleset: RuleSet, schema: Schema) -> RuleSet:
    schema = copy_schema(schema)
    if schema.root and ruleset.this:
        schema.root.name = ruleset.this
    allow_tests_for_null(reachable_facts([*filter(None, [schema.root]), *schema.types]), ruleset)
    given = declarations_of(schema)
    facts = {each.name: each for each in given.facts}
    enums = {each.name: each for each in (*ruleset.enums, *given.enums)}
    for own in ruleset.facts:
        name = given.this if own.name == ROOT and given.this else own.name
        if name in enums:  # XML names an enum as it does any other type
            enums[name] = replace(enums[name], clr=own.clr or enums[name].clr)
        else:
            facts[name] = _joined(facts[name], own) if name in facts else own
    this = "" if ruleset.mode == "inference" else given.this or ruleset.this
    return replace(ruleset, facts=tuple(facts.values()), enums=tuple(enums.values()), this=this)


def _joined(given: FactDeclaration, own: FactDeclaration) -> FactDeclaration:
    """As in a run, the schema gives the types, and a declaration adds what it leaves out."""
    members = {each.path: each for each in given.members}
    for line in own.members:
        known = members.get(line.path)
        members[line.path] = (
            replace(line, type=known.type, default=known.default or line.default, source=known.source or line.source)
            if known
            else line
        )
    return replace(
        own,
        name=given.name,
        members=tuple(members.values()),
        is_external=given.is_external or any(len(path) > 1 or not each.type for path, each in members.items()),
        base=own.base or given.base,
        clr=own.clr or given.clr,
        document=own.document or given.document,
        selector=own.selector or given.selector,
    )
