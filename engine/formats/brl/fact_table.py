"""The facts of a policy, gathered while its bindings and rules are read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from engine.formats.brl import naming
from engine.formats.brl.bindings import (
    XML_HELPER,
    Binding,
    all_members,
    enum_types,
    identity,
    kind_of,
    selector_of,
    source_of,
)
from engine.formats.brl.constants import type_spelling
from engine.formats.brl.spelling import TYPES, own_details
from engine.library.clr_types import find_type
from engine.model.documents import FactDeclaration, MemberDeclaration, RuleSet
from engine.model.syntax import TypeName
from engine.model.types import Primitive


def member_type(member: MemberDeclaration) -> str:
    """As BRL spells it, if it can."""
    type_ = find_type(member.type.name) if member.type and not member.type.arguments else None
    return type_spelling(type_) if isinstance(type_, Primitive) else ""


class FactTable:
    """`noted` has the declarations of a note. They give names and types; the XML has the last word on the rest."""

    def __init__(self, bindings: Sequence[Binding], noted: RuleSet) -> None:
        self.facts = {each.name: replace(each, origin=None) for each in noted.facts}
        self.bindings: dict[str, Binding] = {}
        self._read: set[tuple[str, str]] = set()
        known = {identity(each): each for each in reversed(self.facts.values())}
        bound = {identity(each): each for each in (XML_HELPER, *enum_types(noted))}
        for binding in bindings:
            key = identity(binding.fact)
            if key not in bound:
                fact = bound[key] = self._declared(binding.fact, known.get(key))
                self.facts[fact.name] = fact
            self.bindings[binding.ref] = replace(binding, fact=replace(binding.fact, name=bound[key].name))

    def _declared(self, bound: FactDeclaration, noted: FactDeclaration | None) -> FactDeclaration:
        if noted is None:
            return replace(bound, name=naming.fact_name(bound, self.facts))
        clr = bound.clr or noted.clr
        return replace(
            bound,
            name=noted.name,
            members=noted.members,
            base=noted.base,
            is_external=noted.is_external,
            clr=clr,
            selector=noted.selector,
            details=bound.details + own_details(noted.details),
        )

    def binding(self, kind: str, ref: str | None) -> Binding | None:
        found = self.bindings.get(ref or "")
        return found if found and kind_of(found.fact) == kind else None

    def field(self, fact_name: str, source: str, type_: str, alias: str) -> str:
        """The name of the member for an XML field or a column."""
        fact = self.facts[fact_name]
        members = list(all_members(fact, self.facts))
        same_source = [each for each in members if source_of(fact, each) == source]
        if found := next((each for each in same_source if member_type(each) == type_), None):
            return found.path[0]
        taken = {each.path[0] for each in members}
        suffix = TYPES[type_].name if same_source else ""
        name = naming.member_name(alias if selector_of(fact) else naming.word(source, ""), source, suffix, taken)
        details = (("alias", alias),) if selector_of(fact) and alias != name else ()
        member = MemberDeclaration((name,), TypeName(TYPES[type_].name), details=details)
        member = member if source_of(fact, member) == source else replace(member, source=source)
        self.facts[fact_name] = replace(fact, members=(*fact.members, member))
        return name

    def note_read(self, fact_name: str, name: str, side_effects: bool) -> None:
        """Where the reads of a member disagree, it is read afresh."""
        fact = self.facts.get(fact_name)
        if fact is None or ((fact_name, name) in self._read and not side_effects):
            return
        self._read.add((fact_name, name))
        default = kind_of(fact) == "class"
        stated = next((each for each in all_members(fact, self.facts) if each.path == (name,)), None)
        if side_effects == (default if stated is None or stated.side_effects is None else stated.side_effects):
            return
        member = replace(
            stated or MemberDeclaration((name,)), side_effects=None if side_effects == default else side_effects
        )
        if stated is None and fact.is_external:
            members = (*fact.members, member)
        else:
            members = tuple(member if each is stated else each for each in fact.members)
        self.facts[fact_name] = replace(
            fact, members=tuple(each for each in members if each != MemberDeclaration(each.path))
        )
