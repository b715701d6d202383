"""A ruleset's declarations in a `.rules` file: those that its XML implies, and those kept in a note."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from engine.formats.ruleset.reading import read_ruleset_file
from engine.formats.ruleset.writing import document_text
from engine.formats.source import Source
from engine.model.documents import ROOT, Document, EnumDeclaration, FactDeclaration, RuleSet, UnreadItem

Declaration = TypeVar("Declaration", FactDeclaration, EnumDeclaration)


def says_more_than_xml(ruleset: RuleSet) -> bool:
    has_types = any(
        not fact.is_external or fact.base or any(member.type or member.default for member in fact.members)
        for fact in ruleset.facts
    )
    has_header = ruleset.this or ruleset.version or ruleset.limit is not None or ruleset.mode == "inference"
    return bool(has_types or has_header or ruleset.enums)


def declarations_text(ruleset: RuleSet, unread: tuple[UnreadItem, ...]) -> str:
    declared = RuleSet(
        "",
        facts=ruleset.facts,
        enums=ruleset.enums,
        unread=unread,
        mode="inference" if ruleset.mode == "inference" else "chaining",
        this=ruleset.this,
        version=ruleset.version,
        limit=ruleset.limit,
    )
    return document_text(Document((declared,)), brief=True).replace("\r\n", "\n").rstrip("\n")


def with_declarations(ruleset: RuleSet, text: str, first_line: int) -> RuleSet:
    """Lays a note's declarations over the external facts that the ruleset's XML implies."""
    noted = read_ruleset_file(Source(text), first_line).rulesets[0]
    facts, enums = list(noted.facts), list(noted.enums)
    for implied in ruleset.facts:
        if implied.name == ROOT and noted.this and not implied.members:
            continue
        if not (_absorb(enums, implied) or _absorb(facts, implied)):
            name = implied.name
            while any(each.name == name for each in facts) or any(each.name == name for each in enums):
                name += "_"
            facts.append(replace(implied, name=name))
    return replace(
        ruleset,
        facts=tuple(facts),
        enums=tuple(enums),
        unread=ruleset.unread + noted.unread,
        mode="inference" if noted.mode == "inference" else ruleset.mode,
        this=noted.this,
        version=noted.version,
        limit=noted.limit,
    )


def _absorb(declarations: list[Declaration], implied: FactDeclaration) -> bool:
    """Adds what the XML tells to the declaration of the same type, if there is one."""
    full_name = implied.clr.partition(",")[0]
    names = (implied.name, full_name.replace("+", ".").rpartition(".")[2])
    for at, known in enumerate(declarations):
        if known.clr.partition(",")[0] == full_name if known.clr and full_name else known.name in names:
            if not known.clr and known.name != implied.clr:
                known = replace(known, clr=implied.clr)
            if isinstance(known, FactDeclaration) and known.is_external:
                stated = {(each.path, each.binding) for each in known.members}
                added = tuple(each for each in implied.members if (each.path, each.binding) not in stated)
                known = replace(known, members=known.members + added)
            declarations[at] = known
            return True
    return False
