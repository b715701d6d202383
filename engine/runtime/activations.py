"""The agenda of inference mode, as far as it is not generated code.

A fact that passes a slot's own tests has an *entry* there: a list of its birth, the fact (None once it is gone), its
place in the order of facts, and the values that joins need. A rule's agenda is a heap of items: the places of the
entries, the entries, an `Activation` if an aggregate can withdraw it, and the stream of further matches it came from.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from engine.runtime.working_memory import Memory

BIRTH, FACT, PLACE, FIRST_VALUE = range(4)

Entry: TypeAlias = list[Any]
Entries: TypeAlias = tuple[Entry, ...]
Item: TypeAlias = tuple[Any, ...]

_SWEEP_AFTER = 1024


@dataclass(eq=False, slots=True)
class Production:
    """A rule's Then, or its Else as a rule of its own. Its code is filled in once it is compiled."""

    position: int  # of its rule, in the checked agenda
    evaluation: tuple[str, bool]
    priority: int
    bit: int = 0  # in `Memory.dirty`; the most urgent production has the highest
    agenda: str = ""  # the name of its heap in a memory
    turn: Callable[[Memory], None] = field(init=False)
    match: Callable[[Memory], None] | None = None
    holds: Callable[[Memory, Entries], bool] | None = None


def is_alive(entries: Entries) -> bool:
    for entry in entries:  # noqa: SIM110 - three times as fast as `all`
        if entry[FACT] is None:
            return False
    return True


class Activation:
    """A match that aggregates watch over. It fires once, and again only after its aggregates have failed in between."""

    __slots__ = ("head", "holds", "is_queued", "production")

    def __init__(self, production: Production, head: Item, holds: bool) -> None:
        self.production = production
        self.head = head  # an item, up to its entries
        self.holds = self.is_queued = holds

    def take(self) -> bool:
        """Called when its item leaves the heap. Gives whether it fires."""
        self.is_queued = False
        return self.holds

    def review(self, memory: Memory) -> None:
        production, entries = self.production, self.head[-1]
        assert production.holds is not None
        if production.holds(memory, entries) == self.holds:
            return
        self.holds = not self.holds
        if self.holds and not self.is_queued:
            self.is_queued = True
            heappush(getattr(memory, production.agenda), (*self.head, self, None))
            memory.dirty |= production.bit
        if memory.observer is not None:
            (memory.observer.activated if self.holds else memory.observer.withdrawn)(production, entries)


class Watchers(dict[Any, list[Activation]]):
    """The activations that depend on the facts under each key of an index."""

    __slots__ = ("_until_sweep",)

    def __init__(self) -> None:
        self._until_sweep = _SWEEP_AFTER

    def add(self, key: Any, activation: Activation) -> None:
        self.setdefault(key, []).append(activation)
        self._until_sweep -= 1
        if not self._until_sweep:  # or a long session would keep every match it ever had
            for each, activations in [*self.items()]:
                activations[:] = [one for one in activations if is_alive(one.head[-1])]
                if not activations:
                    del self[each]
            self._until_sweep = _SWEEP_AFTER + 2 * sum(map(len, self.values()))


def review(memory: Memory, activations: list[Activation]) -> None:
    activations[:] = [each for each in activations if is_alive(each.head[-1])]
    for each in activations:
        each.review(memory)


def advance(agenda: list[Item], stream: Iterator[Item]) -> None:
    """A stream gives matches in agenda order, so only its next one need wait in the heap."""
    head = next(stream, None)
    if head is not None:
        heappush(agenda, (*head, stream))


def discard_all(agenda: list[Item]) -> None:
    while agenda:
        *_, activation, stream = heappop(agenda)
        if activation is not None:
            activation.take()
        if stream is not None:
            advance(agenda, stream)
