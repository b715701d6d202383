"""Changed copies of the immutable model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from composer.document.selection import Editable, siblings
from engine.model.documents import Clause, Document, ItemKey, RuleSet
from engine.model.errors import Part
from engine.model.words import free_name

T = TypeVar("T")

_CLAUSE_FIELDS = {"if": "condition", "then": "then", "else": "otherwise"}


def spliced(items: tuple[T, ...], index: int, *new: T) -> tuple[T, ...]:
    """The items, with `new` in place of the one at `index`. Just past the end, it is appended."""
    return (*items[:index], *new, *items[index + 1 :])


def with_ruleset(content: Document, index: int, ruleset: RuleSet) -> Document:
    return replace(content, rulesets=spliced(content.rulesets, index, ruleset))


def with_items(ruleset: RuleSet, key: ItemKey, *new: Editable) -> RuleSet:
    changes: dict[str, Any] = {f"{key[0]}s": spliced(siblings(ruleset, key), key[1], *new)}
    return replace(ruleset, **changes)


def with_clause(item: Editable, part: Part, clause: Clause) -> Editable:
    changes: dict[str, Any] = {_CLAUSE_FIELDS[part]: clause}
    return replace(item, **changes)


def unused_name(wanted: str, names: Iterable[str]) -> str:
    taken = names if isinstance(names, set) else set(names)
    return free_name([wanted], taken, f"{wanted} ")


def name_fault(name: str, others: Iterable[str]) -> str:
    """Why the name cannot be used, or nothing."""
    if not name.strip():
        return "A name cannot be empty."
    return f"The name “{name}” is taken. Choose another." if name in others else ""
