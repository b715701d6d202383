"""What differs between two states of the facts, given as plain trees."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from engine.facts.access import ABSENT

__all__ = ["ABSENT", "Change", "apply", "changes_between"]


@dataclass(frozen=True, slots=True)
class Change:
    path: tuple[str | int, ...]
    old: Any  # or ABSENT
    new: Any

    def reversed(self) -> Change:
        return Change(self.path, self.new, self.old)


def changes_between(old: Any, new: Any, path: tuple[str | int, ...] = ()) -> Iterator[Change]:
    """In an order in which they can be applied. 1.0 and 1.00 differ, since a decimal keeps its scale."""
    if type(old) is dict and type(new) is dict:
        for key in old | new:
            yield from changes_between(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif type(old) is list and type(new) is list:
        for index, item in enumerate(new):
            yield from changes_between(old[index] if index < len(old) else ABSENT, item, (*path, index))
        for index in reversed(range(len(new), len(old))):
            yield Change((*path, index), old[index], ABSENT)
    elif old is not new and (old != new or str(old) != str(new)):
        yield Change(path, old, new)


def apply(tree: Any, changes: Iterable[Change]) -> None:
    for change in changes:
        *steps, last = change.path
        owner = tree
        for step in steps:
            owner = owner[step]
        if change.new is ABSENT:
            del owner[last]
        elif change.old is ABSENT and isinstance(owner, list):
            owner.append(deepcopy(change.new))
        else:
            owner[last] = deepcopy(change.new)
