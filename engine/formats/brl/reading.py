"""A BRL file to a document."""

from __future__ import annotations

from engine.formats.brl import spelling
from engine.formats.brl.bindings import read_binding
from engine.formats.brl.fact_table import FactTable
from engine.formats.brl.rule_reading import RuleReader
from engine.formats.brl.spelling import named
from engine.formats.brl.versions import read_version
from engine.formats.source import Source
from engine.formats.wf.xml_tree import Element
from engine.model.documents import Clause, Document, Rule, RuleSet


def read_brl_file(source: Source, root: Element) -> Document:
    return Document(tuple(map(_policy, named(root, "ruleset"))), source.name)


def _policy(element: Element) -> RuleSet:
    found = [read_binding(each) for holder in named(element, "bindings") for each in holder.children()]
    table = FactTable([each for each in found if each], ())
    rules = []
    for each in named(element, "rule"):
        reader = RuleReader(table, {})
        condition = Clause((reader.condition(next(iter(named(each, "if")), None)),))
        then = Clause(reader.actions(next(iter(named(each, "then")), None)))
        name, priority = each.attributes.get("name", ""), int(each.attributes.get("priority", "0"))
        active = spelling.truth(each.attributes.get("active", "")) is not False
        rules.append(Rule(name, condition, then, priority=priority, active=active, slots=reader.slots))
    version = read_version(element)
    return RuleSet(
        element.attributes.get("name", ""),
        tuple(rules),
        facts=tuple(table.facts.values()),
        mode="inference",
        description=version.description,
        version=version.number,
        target="brl",
        details=version.details,
    )
