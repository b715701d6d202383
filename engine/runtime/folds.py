"""Aggregates. Each takes the items, a test or None, and a function that gives an item's value or None."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from engine.library.enumerators import items_of
from engine.model.errors import RunError
from engine.runtime.budget import until_cancelled

OfItem: TypeAlias = Callable[[Any], Any] | None
OfTwo: TypeAlias = Callable[[Any, Any], Any]


def listed(items: Iterable[Any] | None) -> Iterable[Any]:
    if items is None:
        raise RunError("NullReference", "The list is null. Test for null first.")
    return items if type(items) is list else items_of(items)


def _values(items: Iterable[Any], where: OfItem, value: OfItem) -> Iterator[Any]:
    chosen = until_cancelled(items) if where is None else filter(where, until_cancelled(items))
    return chosen if value is None else map(value, chosen)


def any_of(items: Iterable[Any], where: OfItem, value: OfItem) -> bool:
    return any(_values(items, where, value or (lambda item: True)))


def all_of(items: Iterable[Any], where: OfItem, value: OfItem) -> bool:
    return all(_values(items, where, value))


def count_of(items: Iterable[Any], where: OfItem, value: OfItem) -> int:
    return sum(1 for _ in _values(items, where, None))


def sum_of(add: OfTwo, total: Any, items: Iterable[Any], where: OfItem, value: OfItem) -> Any:
    """Nulls are left out, here and in `extreme_of`."""
    for each in _values(items, where, value):
        if each is not None:
            total = add(total, each)
    return total


def extreme_of(
    function: str, is_less: OfTwo, may_be_null: bool, items: Iterable[Any], where: OfItem, value: OfItem
) -> Any:
    best = None
    for each in _values(items, where, value):
        if each is not None and (best is None or (is_less(each, best) if function == "min" else is_less(best, each))):
            best = each
    if best is None and not may_be_null:
        raise RunError("InvalidOperation", f"There is nothing to take the {function} of. Test with any(…) first.")
    return best
