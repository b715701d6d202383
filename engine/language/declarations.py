"""Edits a ruleset's declarations of facts, as when a user chooses a member's type."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from engine.language.type_traversal import leaf_types
from engine.model.documents import ROOT, FactDeclaration, MemberDeclaration, RuleSet
from engine.model.syntax import TypeName
from engine.model.types import FactType, lineage

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked


def declaration_of(checked: Checked, fact: FactType) -> FactDeclaration:
    """A fact's declaration. One that comes from a schema or from the rules has an empty one."""
    return checked.scope.declarations.get(fact) or FactDeclaration(fact.name, is_external=True)


def declare_member(checked: Checked, path: tuple[str, ...], type_: TypeName) -> RuleSet:
    """The ruleset with a member's type declared. `path` starts at `this`, or in inference mode with a fact."""
    start, path = (checked.fact_types[path[0]], path[1:]) if checked.scope.has_working_memory else (checked.root, path)
    return with_line(checked, start, path, replace(member_line(checked, start, path), type=type_))


def member_line(checked: Checked, start: FactType, path: tuple[str, ...]) -> MemberDeclaration:
    """The line that declares the member, or a new one without a type."""
    fact, rest = _declarer(checked, start, path)
    return next((each for each in fact.members if each.path == rest), MemberDeclaration(rest))


def is_external_line(checked: Checked, start: FactType, path: tuple[str, ...]) -> bool:
    """Whether the member's line belongs to an external fact, and so needs no type."""
    return _declarer(checked, start, path)[0].is_external


def with_line(checked: Checked, start: FactType, path: tuple[str, ...], line: MemberDeclaration | None) -> RuleSet:
    """The ruleset with a new line for a member. None removes its line."""
    return with_fact(checked, with_member(*_declarer(checked, start, path), line))


def with_lines(
    checked: Checked, lines: Iterable[tuple[FactType, tuple[str, ...], MemberDeclaration | None]]
) -> RuleSet:
    """As `with_line`, for several members. A nameless root that this leaves with nothing to say is dropped."""
    changed: dict[str, FactDeclaration] = {}
    for start, path, line in lines:
        fact, rest = _declarer(checked, start, path)
        changed[fact.name] = with_member(changed.get(fact.name, fact), rest, line)
    for fact in changed.values():
        ruleset = with_fact(checked, fact)
        if fact == FactDeclaration(ROOT, is_external=True):
            ruleset = replace(ruleset, facts=tuple(each for each in ruleset.facts if each is not fact))
        checked = replace(checked, ruleset=ruleset)
    return checked.ruleset


def with_member(fact: FactDeclaration, path: tuple[str, ...], line: MemberDeclaration | None) -> FactDeclaration:
    """The declaration with a member's line replaced or added. None removes it."""
    members = [line if each.path == path else each for each in fact.members]
    members += [line] * all(each.path != path for each in fact.members)
    return replace(fact, members=tuple(filter(None, members)))


def with_fact(checked: Checked, new: FactDeclaration) -> RuleSet:
    """The ruleset with `new` in the place of its namesake, or added."""
    facts = checked.ruleset.facts
    if not facts and checked.scope.has_working_memory:  # once one is declared, an undeclared name is no longer a fact
        unknown = (each for each in checked.fact_types.values() if each not in checked.scope.schema.types)
        facts = tuple(declaration_of(checked, each) for each in unknown)
    at = next((at for at, each in enumerate(facts) if each.name == new.name), len(facts))
    return replace(checked.ruleset, facts=(*facts[:at], new, *facts[at + 1 :]))


def _declarer(checked: Checked, start: FactType, path: tuple[str, ...]) -> tuple[FactDeclaration, tuple[str, ...]]:
    """The last declared fact on the path, or the base of it that has the member, and the path from there."""
    declared = checked.scope.declarations
    owner: FactType | None = start
    last, rest = start, path
    for depth, name in enumerate(path[:-1], start=1):
        held = leaf_types(owner.members[name].type) if owner and name in owner.members else []
        owner = next((each for each in held if isinstance(each, FactType)), None)
        if owner is not None and owner in declared:
            last, rest = owner, path[depth:]
    lines = (declared[each] for each in lineage(last) if each in declared)
    if found := next((each for each in lines if any(line.path == rest for line in each.members)), None):
        return found, rest
    if last is checked.root and last not in declared:
        nameless = (each for each in checked.ruleset.facts if each.name == ROOT)
        return next(nameless, FactDeclaration(ROOT, is_external=True)), rest
    return declaration_of(checked, last), rest
