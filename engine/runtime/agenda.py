"""The agenda of inference mode, as far as it is not generated code.

A fact that is in an alpha memory has an *entry* there: a list of its birth, the fact (None once it is gone), its
place in the order of facts, and the values that joins need. A rule's agenda is a heap of items: the places of the
entries, the entries, an *activation* if an aggregate can withdraw it, and the stream of further matches it came from.

An activation is a list of the entries, the production, whether its aggregates hold, and whether it is in the heap.
It fires once, and again only after its aggregates have failed in between.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from operator import itemgetter
from typing import Any, TypeAlias

BIRTH, FACT, PLACE, FIRST_VALUE = range(4)
ENTRIES, PRODUCTION, HOLDS, IS_QUEUED = range(4)

Entry: TypeAlias = list[Any]
Entries: TypeAlias = tuple[Entry, ...]
Activation: TypeAlias = list[Any]
Item: TypeAlias = tuple[Any, ...]

BY_PLACE = itemgetter(PLACE)
MOST_UNFILED = 1024
_FAILED = object()
_SWEEP_AFTER = 1024


@dataclass(eq=False, slots=True)
class Production:
    """A rule's Then, or its Else as a rule of its own. Its code is filled in once it is compiled."""

    position: int  # of its rule, in the checked agenda
    evaluation: tuple[str, bool]
    priority: int
    bit: int = 0  # in `WorkingMemory.dirty`; the most urgent production has the highest
    agenda: str = ""  # the name of its heap in a memory
    rechecks_negations: bool = False  # as it fires, so it is told only when a fact that blocked it leaves
    matches_hold_alike: bool = False  # those under one key hold or fail together, and have watchers of their own
    watchers: str = ""  # the name of some that keep all its matches, if it has any
    join: Callable[..., None] | None = None  # takes a working memory, and finds the new matches there
    holds: Callable[..., bool] | None = None  # takes one and a match's entries, and tests its aggregates


def attempted(work: Callable[[None], tuple[Any, ...]]) -> Any:
    """Works out a computed key, which is the last of the values, or gives a mark if that fails."""
    try:
        return work(None)[-1]
    except Exception:  # the test itself will meet it, if this fact is ever paired
        return _FAILED


def under_attempt(index: dict[Any, Any], key: Any) -> Iterable[Any]:
    """What is kept under a key that was `attempted`. A failed attempt rules nothing out."""
    return index.values() if key is _FAILED else [index[each] for each in (key, _FAILED) if each in index]


def candidates(index: dict[Any, Any], key: Any, order: Callable[[Entry], Any]) -> list[Entry]:
    """The entries under a key that was `attempted`."""
    buckets = under_attempt(index, key)
    return sorted((entry for each in buckets for entry in (each.values() if type(each) is dict else each)), key=order)


def by_arrival(entry: Entry) -> tuple[int, int]:
    """The order in which an index holds the entries of one key."""
    return entry[BIRTH], abs(entry[PLACE])


def _is_alive(entries: Entries) -> bool:
    for entry in entries:  # noqa: SIM110 - three times as fast as `all`
        if entry[FACT] is None:
            return False
    return True


class Watchers(dict[Any, list[Activation]]):
    """The activations that depend on the facts under each key of an index.

    Many are gone before anything changes under their key, so they wait in `unfiled`, each with its key.
    """

    __slots__ = ("_sweep_at", "filed", "unfiled")

    def __init__(self) -> None:
        self.unfiled: list[tuple[Any, Activation]] = []
        self.filed = 0  # some of which may have gone since the last sweep
        self._sweep_at = _SWEEP_AFTER

    def file(self) -> None:
        for key, activation in self.unfiled:
            if _is_alive(activation[ENTRIES]):
                self.setdefault(key, []).append(activation)
                self.filed += 1
        self.unfiled.clear()
        if self.filed >= self._sweep_at:  # or a long session would keep every match it ever had
            for key, activations in [*self.items()]:
                if not pruned(activations):
                    del self[key]
            self.filed = sum(map(len, self.values()))
            self._sweep_at = _SWEEP_AFTER + 3 * self.filed


def pruned(activations: list[Activation]) -> list[Activation]:
    activations[:] = [each for each in activations if _is_alive(each[ENTRIES])]
    return activations


def oldest(activations: list[Activation]) -> Activation | None:
    """The first that is alive. Those before it are removed."""
    gone = next((at for at, each in enumerate(activations) if _is_alive(each[ENTRIES])), len(activations))
    del activations[:gone]
    return activations[0] if activations else None


def advance(agenda: list[Item], stream: Iterator[Item]) -> None:
    """Puts a stream's next match on the agenda. They come in agenda order, so only that one need wait there."""
    head = next(stream, None)
    if head is not None:
        heappush(agenda, (*head, stream))


def resume(attribute: str, firings: Callable[..., Iterator[bool]], memory: object) -> None:
    """The turn of a production that fires as it joins. While it gives way, it is kept in that attribute."""
    paused = getattr(memory, attribute) or firings(memory)
    setattr(memory, attribute, paused if next(paused, False) else None)


def discard_all(agenda: list[Item]) -> None:
    while agenda:
        *_, activation, stream = heappop(agenda)
        if activation is not None:
            activation[IS_QUEUED] = False
        if stream is not None:
            advance(agenda, stream)
