"""Walks a collection one `MoveNext` at a time, which is how WF rules loop."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, KeysView, ValuesView
from typing import Any

from engine.library.characters import units
from engine.model.errors import RunError

# A Python list does not count its changes, so it is compared with a copy. To keep a long walk linear, a collection
# beyond this size is compared only by its length until the last step.
_COMPARED_AT_EACH_STEP = 256


def items_of(collection: Iterable[Any]) -> list[Any]:
    """A fresh list of what .NET would enumerate."""
    if isinstance(collection, dict):
        return list(collection.items())
    return list(units(collection) if isinstance(collection, str) else collection)


class Enumerator:
    """.NET's IEnumerator. An array may be written to during the walk; any other collection may not."""

    def __init__(self, collection: Iterable[Any], box: Callable[[Any], Any] | None, is_array: bool = False) -> None:
        self._box = box
        self._items = collection if is_array and isinstance(collection, list) else items_of(collection)
        self._watched = collection if isinstance(collection, list | dict | KeysView | ValuesView) else self._items
        self._place = -1

    @property
    def progress(self) -> tuple[Iterable[Any], int]:
        """What it walks, and how many steps it has taken."""
        return self._watched, self._place + 1

    def move_next(self) -> bool:
        count = len(self._items)
        self._check_unchanged(in_full=count <= _COMPARED_AT_EACH_STEP or self._place + 1 >= count)
        self._place = min(self._place + 1, count)
        return self._place < count

    def reset(self) -> None:
        self._check_unchanged(in_full=True)
        self._place = -1

    def current_or(self, default: Any) -> Any:
        return self._items[self._place] if 0 <= self._place < len(self._items) else default

    def current_object(self) -> Any:
        if self._place < 0:
            raise RunError("InvalidOperation", "The enumerator has no Current item yet. Call MoveNext first.")
        if self._place == len(self._items):
            raise RunError("InvalidOperation", "The enumerator has passed the last item, so it has no Current item.")
        item = self._items[self._place]
        return self._box(item) if self._box else item

    def _check_unchanged(self, in_full: bool) -> None:
        watched, items = self._watched, self._items
        if watched is not items and (len(watched) != len(items) or (in_full and not _holds(watched, items))):
            raise RunError("InvalidOperation", "The collection was changed while an enumerator was walking it.")


def _holds(collection: Iterable[Any], items: list[Any]) -> bool:
    if isinstance(collection, dict):
        return all(key in collection and collection[key] is value for key, value in items)
    return all(map(operator.is_, collection, items))
