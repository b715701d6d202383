"""Changed copies of a ruleset's declarations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

from composer.document.edits import spliced
from engine.facts.declarations import declared_member
from engine.language.declarations import declaration_of, member_line, with_fact, with_line
from engine.model.documents import EnumDeclaration, RuleSet
from engine.model.types import FactType

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked


def with_settings(checked: Checked, fact: FactType, **settings: Any) -> RuleSet:
    old = declaration_of(checked, fact)
    new = replace(old, **settings)
    return checked.ruleset if new == old else with_fact(checked, new)


def with_side_effects(checked: Checked, fact: FactType, member: str, side_effects: bool) -> RuleSet:
    line = replace(member_line(checked, fact, (member,)), side_effects=side_effects)
    if line.type is None and member in fact.members and not declaration_of(checked, fact).is_external:
        line = replace(line, type=declared_member(fact.members[member], {}).type)
    return with_line(checked, fact, (member,), line)


def with_choices(ruleset: RuleSet, enum: str, names: Sequence[str]) -> RuleSet:
    """Sets the values of an enum, which is added if it is not there. Values that stay keep their numbers."""
    at = next((at for at, each in enumerate(ruleset.enums) if each.name == enum), len(ruleset.enums))
    old = (*ruleset.enums, EnumDeclaration(enum, ()))[at]
    numbers = dict(old.values)
    unused = count(max(numbers.values(), default=-1) + 1)
    values = tuple((each, numbers[each] if each in numbers else next(unused)) for each in names)
    return replace(ruleset, enums=spliced(ruleset.enums, at, replace(old, values=values)))


def without_type(ruleset: RuleSet, name: str) -> RuleSet:
    return replace(
        ruleset,
        facts=tuple(each for each in ruleset.facts if each.name != name),
        enums=tuple(each for each in ruleset.enums if each.name != name),
        this="" if ruleset.this == name else ruleset.this,
    )
