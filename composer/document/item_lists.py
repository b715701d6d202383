"""Changed copies of a ruleset, with many rules or named conditions added or removed."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import replace

from composer.document.edits import unused_name
from composer.document.selection import Editable
from engine.model.documents import ItemKey, Rule, RuleSet


def with_added(ruleset: RuleSet, items: Iterable[Editable]) -> tuple[RuleSet, list[ItemKey]]:
    """The ruleset with the items appended, and their keys. A name that is taken gets a number."""
    rules, conditions = list(ruleset.rules), list(ruleset.conditions)
    names = {"rule": {each.name for each in rules}, "condition": {each.name for each in conditions}}
    keys: list[ItemKey] = []
    for item in items:
        keys.append(("rule", len(rules)) if isinstance(item, Rule) else ("condition", len(conditions)))
        taken = names[keys[-1][0]]
        name = unused_name(item.name, taken)
        taken.add(name)
        if isinstance(item, Rule):
            rules.append(replace(item, name=name))
        else:
            conditions.append(replace(item, name=name))
    return replace(ruleset, rules=tuple(rules), conditions=tuple(conditions)), keys


def without_items(ruleset: RuleSet, keys: Container[ItemKey]) -> RuleSet:
    return replace(
        ruleset,
        rules=tuple(each for at, each in enumerate(ruleset.rules) if ("rule", at) not in keys),
        conditions=tuple(each for at, each in enumerate(ruleset.conditions) if ("condition", at) not in keys),
    )
