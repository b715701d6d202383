"""The types that a ruleset was tested with, which its export expects of the .NET classes."""

from __future__ import annotations

from engine.facts.json_writing import json_text
from engine.formats.vocabularies import linked
from engine.language.checking.rulesets import Checked, check
from engine.language.queries import every_node, find_all, member_path
from engine.language.syntax.printer import name_text
from engine.language.typed import Field, Invoke, Unbound
from engine.model.documents import Document, Rule
from engine.model.types import NO_DEFAULT, FactMember, FactType, Function, Schema, Type
from engine.model.words import listing


def tested_types(checked: Checked) -> dict[str, str]:
    """Each member that the rules use, as `Total` or `Line.Price`, with its type."""
    found = {}
    for node in every_node(checked.all_nodes):
        if isinstance(node, Field):
            owner = "" if node.owner.type is checked.root else f"{name_text(str(node.owner.type))}."
            if not (node.member.is_inferred and isinstance(node.type, FactType)):
                found[owner + name_text(node.member.name)] = f"{node.type}{_remark(node.member)}"
        elif isinstance(node, Invoke) and isinstance(node.callee, Function) and isinstance(node.callee.call, Unbound):
            found[f"{name_text(node.callee.name)}()"] = "a stand-in that reads and sets nothing"
    return dict(sorted(found.items()))


def _remark(member: FactMember) -> str:
    """WF knows no defaults, so the class must start with any that is not .NET's own."""
    if member.default is not NO_DEFAULT and member.default not in (None, 0):
        return f" (starts as {json_text(member.default)})"
    return " (assumed)" if member.is_inferred else ""


def assumed_types(checked: Checked) -> dict[tuple[str, ...], tuple[Type, Rule]]:
    """The members whose type was worked out, each with that type and a rule that uses it."""
    found = {}
    for each in reversed(checked.agenda):
        for node in find_all(Field, each.nodes):
            if node.member.is_inferred and (path := member_path(node)):
                found[path] = node.type, each.rule
    return found


def types_comment(checked: Checked) -> str:
    lines = [f"#   {' '.join(f'{name}: {type_}'.split())}\n" for name, type_ in tested_types(checked).items()]
    return "".join(["# Tested in the invariant culture, with these types:\n", *lines]) if lines else ""


def types_sentence(document: Document, schema: Schema | None, known: Checked | None = None) -> str:
    """What a command or the window says after an export. `known` saves checking a lone ruleset again."""
    rulesets = linked(document).rulesets
    checks = [known] if known and len(rulesets) == 1 else (check(each, schema) for each in rulesets)
    found = (each for checked in checks for each in tested_types(checked).items())
    listed = [*dict.fromkeys(f"{name}: {type_}" for name, type_ in found)]
    return f"Tested with these types: {listing(listed, most=40)}." if listed else ""
