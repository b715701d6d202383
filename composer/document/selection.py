"""Where in a document the user is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from engine.language.ordering import firing_order
from engine.model.documents import NamedCondition, Rule, RuleSet

ItemKey: TypeAlias = tuple[Literal["rule", "condition"], int]
Editable: TypeAlias = Rule | NamedCondition


@dataclass(frozen=True, slots=True)
class Selection:
    ruleset: int = 0
    item: ItemKey | None = None
    facts: int = 0  # which of the ruleset's scenarios


def listed_items(ruleset: RuleSet) -> list[ItemKey]:
    """The rules in firing order, then the named conditions."""
    rules: list[ItemKey] = [("rule", index) for index in firing_order(ruleset.rules)]
    return rules + [("condition", index) for index in range(len(ruleset.conditions))]


def first_item(ruleset: RuleSet) -> ItemKey | None:
    return next(iter(listed_items(ruleset)), None)


def siblings(ruleset: RuleSet, key: ItemKey) -> tuple[Editable, ...]:
    """Every item of that kind."""
    return ruleset.rules if key[0] == "rule" else ruleset.conditions


def item_at(ruleset: RuleSet, key: ItemKey) -> Editable:
    return siblings(ruleset, key)[key[1]]
