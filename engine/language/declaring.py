"""Records the type that a user chooses for a member."""

from dataclasses import replace

from engine.language.checking import Checked
from engine.language.retyping import leaf_types
from engine.model.documents import ROOT, FactDeclaration, MemberDeclaration, RuleSet
from engine.model.syntax import TypeName
from engine.model.types import FactType


def declaration_of(checked: Checked, fact: FactType) -> FactDeclaration:
    """A fact that comes from a schema or from the rules has an empty one."""
    return checked.scope.declarations.get(fact) or FactDeclaration(fact.name, is_external=True)


def declare_member(checked: Checked, path: tuple[str, ...], type_: TypeName) -> RuleSet:
    """`path` starts at `this`, or in inference mode with a fact's name. The last declared fact in it gets the type."""
    ruleset = checked.ruleset
    of_root = next((each for each in ruleset.facts if each.name == ROOT), FactDeclaration(ROOT, is_external=True))
    old, rest = checked.scope.declarations.get(checked.root, of_root), path
    owner: FactType | None = checked.root
    if checked.scope.has_working_memory:
        owner, rest, path = checked.fact_types[path[0]], path[1:], path[1:]
        old = declaration_of(checked, owner)
        if not ruleset.facts:  # once one fact is declared, an undeclared name no longer counts as a fact
            others = (name for name in checked.fact_types if name != owner.name)
            ruleset = replace(ruleset, facts=tuple(FactDeclaration(name, is_external=True) for name in others))
    for depth, name in enumerate(path[:-1], start=1):
        held = leaf_types(owner.members[name].type) if owner and name in owner.members else []
        owner = next((each for each in held if isinstance(each, FactType)), None)
        if owner is not None and owner in checked.scope.declarations:
            old, rest = checked.scope.declarations[owner], path[depth:]
    members = old.members if any(each.path == rest for each in old.members) else (*old.members, MemberDeclaration(rest))
    new = replace(old, members=tuple(replace(each, type=type_) if each.path == rest else each for each in members))
    if any(each is old for each in ruleset.facts):
        return replace(ruleset, facts=tuple(new if each is old else each for each in ruleset.facts))
    return replace(ruleset, facts=(*ruleset.facts, new))
