"""Compiles a thing when it is first needed."""

import threading
from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

# Compiling adds to tables that a ruleset's functions share, so threads take turns at it.
_COMPILING = threading.RLock()


class OnDemand(dict[K, V]):
    def __init__(self, make: Callable[[K], V]) -> None:
        self._make = make

    def __missing__(self, key: K) -> V:
        with _COMPILING:
            if key not in self:
                self[key] = self._make(key)
        return self[key]
