"""Facts that a host's retriever keeps from one run to the next."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from engine.execution.intake import Group, Intake
from engine.facts.rows.sources import RowSource
from engine.model.errors import FactError, RuleError, RunError


class LongTermFacts:
    """Each run asserts these before its own facts, so that no result depends on the runs before it."""

    def __init__(self, retriever: Callable[[LongTermFacts, Any], Any], intake: Intake) -> None:
        self._retriever = retriever
        self._intake = intake
        self._lock = threading.RLock()
        self._facts: dict[int, tuple[str, Any]] = {}
        self._handle: Any = None

    def add(self, type_name: str, fact: Any) -> Any:
        """Keeps a fact, a list of them or a table's rows, which are read now. Gives it back."""
        ((_, group),) = self._intake.groups({type_name: fact})
        if isinstance(group, RowSource):
            fact = group = self._intake.rows(type_name, group, None)
        self._facts |= {id(each): (type_name, each) for each in group}
        return fact

    def retract(self, fact: Any) -> None:
        if self._facts.pop(id(fact), None) is None:
            raise FactError("This is not a long-term fact. Give the very object that was added, not a copy.")

    def clear(self) -> None:
        self._facts.clear()

    @contextmanager
    def refreshed(self) -> Iterator[list[Group]]:
        """Rules may change these facts, so runs take turns."""
        with self._lock:
            try:
                self._handle = self._retriever(self, self._handle)
            except RuleError:
                raise
            except Exception as error:
                raise RunError("Host", f"The fact retriever failed: {type(error).__name__}: {error}") from error
            by_type: dict[str, list[Any]] = {}
            for type_name, fact in self._facts.values():
                by_type.setdefault(type_name, []).append(fact)
            yield [*by_type.items()]
