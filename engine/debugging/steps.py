"""The record of one run: its steps, and the facts and the agenda between any two of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from engine.debugging.changes import Change, apply
from engine.model.errors import RuleError, RunError
from engine.model.types import Type
from engine.runtime.budget import Cancel

if TYPE_CHECKING:
    from engine.runtime.match_events import Event


@dataclass(slots=True)
class Step:
    """One evaluation with the actions that followed, or in inference mode one firing."""

    rule: int  # index in the ruleset
    name: str
    position: int  # in the agenda
    repeat: int  # earlier evaluations of this rule
    result: bool | None = None  # None if the condition failed
    acted: bool = False
    changes: tuple[Change, ...] = ()
    woke: tuple[int, ...] = ()
    output: str = ""
    facts: tuple[str, ...] = ()  # the labels of the facts that it fired for
    activity: tuple[tuple[str, str], ...] = ()  # "asserted", "updated" or "retracted", with a fact's label


@dataclass(frozen=True, slots=True)
class Waiting:
    rule: int
    name: str
    priority: int
    reason: str
    facts: tuple[str, ...] = ()


class Timeline(ABC):
    """Grows while the run is recorded. An error struck in the last step."""

    def __init__(self, start: Any, cancel: Cancel | None) -> None:
        self.steps: list[Step] = []
        self.halted = False
        self.error: RuleError | None = None
        self.warnings: Sequence[str] = ()
        self.events: list[Event] = []
        self.fact_types: dict[str, Type] = {}  # in inference mode, by label
        self._facts, self._facts_at = start, 0
        self._cancel = cancel

    def facts_at(self, count: int) -> Any:
        """The facts after that many steps."""
        for step in self.steps[self._facts_at : count]:
            apply(self._facts, step.changes)
        for step in reversed(self.steps[count : self._facts_at]):
            apply(self._facts, (each.reversed() for each in reversed(step.changes)))
        self._facts_at = count
        return deepcopy(self._facts)

    @abstractmethod
    def agenda_at(self, count: int) -> list[Waiting]:
        """What waits after that many steps, the next one first. Halt leaves nothing."""

    @abstractmethod
    def run(self) -> None:
        """Runs the rules once, recording."""

    def write(self, text: str) -> None:
        """Takes what the rules print."""
        if self.steps:
            self.steps[-1].output += text

    def _stop_if_cancelled(self) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise RunError("Cancelled", "The run was cancelled.")
