"""Where in a document the user is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias

from engine.language.ordering import firing_order
from engine.model.documents import Document, ItemKey, NamedCondition, Rule, RuleSet
from engine.model.errors import Diagnostic

Editable: TypeAlias = Rule | NamedCondition


@dataclass(frozen=True, slots=True)
class Selection:
    """The ruleset, item, test facts or vocabulary that is selected in a document of rules."""

    ruleset: int = 0
    item: ItemKey | None = None
    facts: int = 0  # which of the ruleset's scenarios
    vocabulary: int | None = None  # shown in place of the ruleset
    also: frozenset[ItemKey] = frozenset()  # selected together with `item`

    def on(self, item: ItemKey | None, also: frozenset[ItemKey] = frozenset()) -> Selection:
        return replace(self, item=item, vocabulary=None, also=also - {item})


def listed_items(ruleset: RuleSet) -> list[ItemKey]:
    """The rules in firing order, then the named conditions."""
    rules: list[ItemKey] = [("rule", index) for index in firing_order(ruleset.rules, ruleset.mode)]
    return rules + [("condition", index) for index in range(len(ruleset.conditions))]


def first_item(ruleset: RuleSet) -> ItemKey | None:
    return next(iter(listed_items(ruleset)), None)


def first_selection(content: Document) -> Selection:
    if content.rulesets:
        return Selection(item=first_item(content.rulesets[0]))
    return Selection(vocabulary=0 if content.vocabularies else None)


def nearest_selection(content: Document, old: Selection) -> Selection:
    """The old selection, as far as the content still has that place."""
    if old.vocabulary is not None and content.vocabularies:
        return Selection(vocabulary=min(old.vocabulary, len(content.vocabularies) - 1))
    if old.ruleset >= len(content.rulesets):
        return first_selection(content)
    ruleset = content.rulesets[old.ruleset]
    is_there = old.item is not None and old.item[1] < len(siblings(ruleset, old.item))
    facts = old.facts if old.facts < len(ruleset.scenarios) else 0
    return Selection(old.ruleset, old.item if is_there else first_item(ruleset), facts)


def siblings(ruleset: RuleSet, key: ItemKey) -> tuple[Editable, ...]:
    """All the ruleset's items of the key's kind."""
    return ruleset.rules if key[0] == "rule" else ruleset.conditions


def item_at(ruleset: RuleSet, key: ItemKey) -> Editable:
    return siblings(ruleset, key)[key[1]]


def key_of(diagnostic: Diagnostic) -> ItemKey | None:
    """The rule or the named condition that a diagnostic is about."""
    match diagnostic.item:
        case ("rule" | "condition" as kind, index):
            return kind, index
    return None
