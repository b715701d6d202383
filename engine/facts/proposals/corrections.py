"""The changes that a user makes to proposed types, and the ruleset that comes of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from engine.facts.admission import conformed
from engine.facts.declared import named_types
from engine.facts.dialect import AmbiguityError, keeping_dialect
from engine.facts.files import Record, read_records
from engine.facts.json_writing import json_text
from engine.facts.proposals.sources import Proposal
from engine.facts.spelling import plain
from engine.facts.xml.documents import XmlDocument
from engine.language.checking import check
from engine.language.retyping import leaf_types
from engine.library.zones import in_zone
from engine.model.documents import FactDeclaration, MemberDeclaration, Mode, RuleSet, Scenario
from engine.model.errors import RuleError
from engine.model.syntax import TypeName
from engine.model.types import FactType, ListType, MapType, NodeFact, Type

MOST_TEST_FACTS = 20

MemberKey = tuple[str, str]  # a fact's name and a member's, as proposed


@dataclass(slots=True)
class Corrections:
    """Everything here goes by the names that were proposed."""

    title: str
    mode: Mode
    timezone: str = field(default="", kw_only=True)
    type_names: dict[str, str] = field(default_factory=dict)
    member_names: dict[MemberKey, str] = field(default_factory=dict)
    member_types: dict[MemberKey, TypeName] = field(default_factory=dict)


def with_type_names(ruleset: RuleSet, names: Mapping[str, str]) -> RuleSet:
    """For a ruleset that has only declarations."""

    def renamed(fact: FactDeclaration) -> FactDeclaration:
        members = tuple(replace(each, type=each.type and renamed_type(each.type, names)) for each in fact.members)
        return replace(
            fact, name=names.get(fact.name, fact.name), base=names.get(fact.base, fact.base), members=members
        )

    enums = tuple(replace(each, name=names.get(each.name, each.name)) for each in ruleset.enums)
    facts = tuple(map(renamed, ruleset.facts))
    return replace(ruleset, facts=facts, enums=enums, this=names.get(ruleset.this, ruleset.this))


def renamed_type(type_: TypeName, names: Mapping[str, str]) -> TypeName:
    return TypeName(names.get(type_.name, type_.name), tuple(renamed_type(each, names) for each in type_.arguments))


def corrected(proposal: Proposal, corrections: Corrections) -> tuple[RuleSet, list[str]]:
    """The ruleset with its test facts, and why some of those had to be left out. Raises RuleError."""
    retyped = _with_members(proposal, replace(corrections, member_names={}))
    root = check(replace(retyped, mode="chaining")).root
    is_inference, is_xml = corrections.mode == "inference", bool(root.document)
    given, faults = [], []
    if proposal.sample:
        for label, record in _labelled(proposal, root):
            try:
                given.append((label, in_zone(corrections.timezone, _facts)(record, root, corrections)))
            except AmbiguityError:
                raise
            except RuleError as error:
                faults.append(f"{label}: {error.message}")

    ruleset = _with_members(proposal, corrections)
    if not is_inference and is_xml:  # only working memory can hold a whole document
        reachable = {each.name for each in named_types([root])}
        ruleset = replace(ruleset, facts=tuple(each for each in ruleset.facts if each.name in reachable))
    if is_inference and is_xml:
        given = [(label, {root.document: text}) for label, text in given]
    elif is_inference and (held := _held_facts(root, corrections)):
        ruleset = replace(ruleset, facts=tuple(each for each in ruleset.facts if each.name != root.name))
        given = [(label, {held[name]: each for name, each in facts.items() if each}) for label, facts in given]
    elif is_inference and given:
        given = [("Sample", {corrections.type_names.get(root.name, root.name): [facts for _, facts in given]})]
    ruleset = with_type_names(ruleset, corrections.type_names)
    scenarios = tuple(Scenario(label, json_text(facts, indent=2)) for label, facts in given)
    this = "" if is_inference else ruleset.this
    ruleset = keeping_dialect(replace(ruleset, timezone=corrections.timezone), str(proposal.sample), proposal.dialect)
    return replace(ruleset, name=corrections.title, mode=corrections.mode, this=this, scenarios=scenarios), faults


def _with_members(proposal: Proposal, corrections: Corrections) -> RuleSet:
    has_names = proposal.sample is not None and proposal.sample.suffix.lower() != ".xml"

    def member(fact: FactDeclaration, old: MemberDeclaration) -> MemberDeclaration:
        key = fact.name, old.path[0]
        new = replace(old, path=(corrections.member_names.get(key, key[1]),))
        if (type_ := corrections.member_types.get(key, old.type)) != old.type:
            new = replace(new, type=type_, default=None)
        return replace(new, source=old.source or key[1]) if has_names and new.path != old.path else new

    facts = proposal.ruleset.facts
    facts = tuple(replace(each, members=tuple(member(each, line) for line in each.members)) for each in facts)
    return replace(proposal.ruleset, facts=facts)


def _labelled(proposal: Proposal, root: FactType) -> Iterator[tuple[str, Record]]:
    records = list(islice(read_records(str(proposal.sample), root, proposal.dialect), MOST_TEST_FACTS))
    for number, each in enumerate(records, 1):
        yield f"Row {each.line}" if each.line else f"Sample {number}" if len(records) > 1 else "Sample", each


def _facts(record: Record, root: FactType, corrections: Corrections) -> Any:
    facts = record.facts(root)
    if isinstance(facts, XmlDocument):
        if corrections.mode == "inference":
            return facts.text()
        facts = _node_values(facts.root_fact(), root)
    return _with_member_names(plain(conformed(facts, root), root), root, corrections.member_names)


def _node_values(value: Any, type_: Type) -> Any:
    if isinstance(type_, ListType):
        return [_node_values(each, type_.item) for each in value]
    if isinstance(type_, FactType) and isinstance(value, NodeFact):
        members = (each for each in type_.members.values() if value.has(each) or isinstance(each.type, ListType))
        return {each.name: _node_values(value.read(each), each.type) for each in members}
    return value


def _with_member_names(value: Any, type_: Type, names: Mapping[MemberKey, str]) -> Any:
    match type_, value:
        case ListType(item), list():
            return [_with_member_names(each, item, names) for each in value]
        case MapType(_, item), dict():
            return {key: _with_member_names(each, item, names) for key, each in value.items()}
        case FactType(name, members=members), dict():
            return {
                names.get((name, key), key): _with_member_names(each, members[key].type, names)
                for key, each in value.items()
                if key in members
            }
    return value


def _held_facts(root: FactType, corrections: Corrections) -> dict[str, str]:
    """If the root only holds facts of several types, as working memory does: the name of each member's type."""
    held = {name: leaf_types(each.type)[-1] for name, each in root.members.items()}
    kinds = set(held.values())
    if len(kinds) < len(held) or not all(isinstance(each, FactType) for each in kinds):
        return {}
    if root in named_types(kinds) or any(isinstance(each.type, MapType) for each in root.members.values()):
        return {}
    return {
        corrections.member_names.get((root.name, name), name): corrections.type_names.get(str(each), str(each))
        for name, each in held.items()
    }
