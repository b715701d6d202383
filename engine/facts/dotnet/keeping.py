"""Keeps an assembly's types with the rules, as declarations, so that nobody else needs the assembly."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from engine.facts.dotnet.metadata import AssemblyTypes, assembly_types, class_members
from engine.language.scope import full_name
from engine.language.type_traversal import ACTIVITIES
from engine.model import syntax
from engine.model.documents import ROOT, EnumDeclaration, FactDeclaration, MemberDeclaration, RuleSet, clause_nodes


def kept_class(ruleset: RuleSet) -> str:
    """The full name of the .NET class of `this`, if the ruleset states it."""
    return next((full_name(each.clr) for each in ruleset.facts if each.name == ruleset.this), "")


def likely_classes(ruleset: RuleSet, path: Path) -> dict[str, list[str]]:
    """The assembly's classes, each with its names that the rules use: first the one in use, then those with most."""
    nodes = [*syntax.walk(*clause_nodes(*ruleset.clause_owners))]
    used = {each.name for each in nodes if isinstance(each, syntax.Name)}
    used |= {e.name for e in nodes if isinstance(e, syntax.Member | syntax.Call) and isinstance(e.target, syntax.This)}
    used |= {line.path[0] for each in ruleset.facts if each.name in (ROOT, ruleset.this) for line in each.members}
    classes, kept = class_members(path), kept_class(ruleset)
    order = sorted(classes, key=lambda name: (name != kept, -len(classes[name] & used), len(classes[name]), name))
    return {name: sorted(classes[name] & used) for name in order}


def with_assembly_types(ruleset: RuleSet, path: Path, root: str | None) -> AssemblyTypes:
    """Reads those of the assembly's types that the ruleset needs, and puts them in as `with_declarations` does."""
    own: list[FactDeclaration | EnumDeclaration] = [*ruleset.enums, *ruleset.facts]
    names = {full_name(each.clr): each.name for each in own if each.clr and each.name != ROOT}
    nodes = syntax.walk(*clause_nodes(*ruleset.clause_owners))
    wanted = {
        *names,
        *(each.name for each in own),
        *(e.name for e in nodes if isinstance(e, syntax.Name | syntax.Member)),
    }
    is_inference = ruleset.mode == "inference"  # where any class that is declared could be a fact
    given, notices = assembly_types(path, None if is_inference else root, wanted, names, is_sparing=is_inference)
    return AssemblyTypes(with_declarations(ruleset, given), notices)


def with_declarations(ruleset: RuleSet, given: RuleSet) -> RuleSet:
    """The ruleset with an assembly's declarations in the place of its own. Defaults and display formats stay."""
    old, root = {each.name: each for each in ruleset.facts}, given.this
    old_roots = [old.pop(name) for name in (ruleset.this, ROOT) if root and name in old]
    root_lines = [line for each in old_roots for line in each.members]
    by_name = {each.name: each for each in given.facts}
    lineage = [by_name[given.this]] if root else []
    while lineage and lineage[-1].base:
        lineage.append(by_name[lineage[-1].base])
    facts = []
    for new in given.facts:
        before = old.pop(new.name, None)
        lines = [*(before.members if before else ()), *(root_lines if new in lineage else ())]
        is_bound = before and (before.selector or before.table or any(e.binding == "extension" for e in lines))
        if before and not before.assembly and (is_bound or not new.assembly):
            facts.append(before)  # it says more than the assembly does
            continue
        by_path = {each.path: each for each in reversed(lines)}
        members = [_with_own_parts(each, by_path.get(each.path)) for each in new.members]
        is_activity = new in lineage and lineage[-1].clr in ACTIVITIES  # whose own members need no line
        if new.is_external and not is_activity and (new.name == root or new not in lineage):  # an unknown base's?
            known = {line.path[0] for each in (lineage if new in lineage else [new]) for line in each.members}
            were_read = {e.path for fact in ruleset.facts if fact.assembly for e in fact.members if e.type}
            members += (each for path, each in by_path.items() if path[0] not in known and path not in were_read)
        if before and ruleset.mode == "inference":  # its binding in a policy
            new = replace(before, base=new.base, is_external=new.is_external, assembly=new.assembly, code=new.code)
            new = replace(new, clr=before.clr or by_name[new.name].clr)
        facts.append(replace(new, members=tuple(members)))
    taken = {*by_name, *(each.name for each in given.enums)}
    facts += (each for name, each in old.items() if name not in taken and not each.assembly)
    enums = (*given.enums, *(each for each in ruleset.enums if each.name not in taken))
    return replace(ruleset, facts=tuple(facts), enums=enums, this=root or ruleset.this)


def _with_own_parts(new: MemberDeclaration, old: MemberDeclaration | None) -> MemberDeclaration:
    """The assembly's member, with what no metadata holds."""
    if old is None:
        return new
    new = replace(new, side_effects=old.side_effects, details=old.details)
    if old.type not in (None, new.type):
        return new
    return replace(new, default=old.default, shown=old.shown, source=old.source)
