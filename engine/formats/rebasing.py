"""Rebases changes made to `.ruleset` text onto the items that remember the XML they came from."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

from engine.model.documents import Item


def rebased(own: Any, before: Any, after: Any) -> Any:
    """`own`, with the changes that lead from `before`, which is how its text reads, to `after`."""
    if before == after:
        return own
    if isinstance(after, Item):
        names = (each.name for each in fields(after) if each.compare)
        return replace(own, **{n: rebased(getattr(own, n), getattr(before, n), getattr(after, n)) for n in names})
    if isinstance(after, tuple) and len(own) == len(before) and all(isinstance(each, Item) for each in after):
        pairs = zip(_former_places(before, after), after, strict=True)
        return tuple(new if at is None else rebased(own[at], before[at], new) for at, new in pairs)
    return after


def _former_places(before: tuple[Item, ...], after: tuple[Item, ...]) -> list[int | None]:
    """Where each item stood before, by name. One with a new name that stands where a name has gone was renamed."""
    unclaimed: dict[object, list[int]] = {}
    for at, each in enumerate(before):
        unclaimed.setdefault(_identity(each), []).append(at)
    places = [found.pop(0) if (found := unclaimed.get(_identity(each))) else None for each in after]
    gone = {at for found in unclaimed.values() for at in found}
    return [at if place is None and at in gone else place for at, place in enumerate(places)]


def _identity(item: Item) -> object:
    return tuple(getattr(item, each, None) for each in ("name", "version", "path"))
