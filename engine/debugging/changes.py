"""Recorded facts as plain trees: what differs between two states, and how values and paths are spelled."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain
from typing import Any, TypeAlias

from engine.facts.display import exact_text
from engine.facts.json_codec import json_text
from engine.facts.values import ABSENT
from engine.model.types import DATETIME, TIMESPAN, UNKNOWN, EnumType, Type, without_null
from engine.model.words import counted

_PART = 64

Path: TypeAlias = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class FactChange:
    """One value of the facts that was set, added or removed."""

    path: Path
    old: Any  # or ABSENT
    new: Any
    action: int = field(default=0, compare=False)  # which of its step's actions made it, from 1; 0 for the condition


@dataclass(frozen=True, slots=True)
class SampledSize:
    """What is sampled of a list, a map or a fact."""

    items: int | None  # None for a fact


def is_same(old: Any, new: Any) -> bool:
    """Whether two values are equal and look it: 1.0 and 1.00 differ, since a decimal keeps its scale."""
    return old is new or (str(old) == str(new) and (old == new or type(old) is type(new) is float))


def changes_between(old: Any, new: Any, path: Path = ()) -> Iterator[FactChange]:
    """What turns one tree into the other, in an order in which it can be applied."""
    if old is new:
        return
    if type(old) is dict and type(new) is dict:
        for key in old | new:
            yield from changes_between(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif isinstance(old, Items) and isinstance(new, Items):
        for index, item in enumerate(new):
            yield from changes_between(old[index] if index < len(old) else ABSENT, item, (*path, index))
        for index in reversed(range(len(new), len(old))):
            yield FactChange((*path, index), old[index], ABSENT)
    elif not is_same(old, new):
        yield FactChange(path, old, new)


def applied(tree: dict[Any, Any], changes: Iterable[FactChange]) -> tuple[dict[Any, Any], int]:
    """A changed copy that shares whatever did not change, and how many items had to be copied for it."""
    tree = {**tree}
    copies: dict[int, Any] = {}
    for change in changes:
        *steps, last = change.path
        owner: Any = tree
        for step in steps:
            if id(inner := owner[step]) not in copies:
                is_long = type(inner) is list and len(inner) > 4 * _PART
                inner = owner[step] = LongList.of(inner) if is_long else inner.copy()
                copies[id(inner)] = inner
            owner = inner
        if change.new is ABSENT:
            del owner[last]
        elif change.old is ABSENT and isinstance(last, int):
            owner.append(change.new)
        else:
            owner[last] = change.new
    return tree, sum(each.unshared if type(each) is LongList else len(each) for each in copies.values())


def value_in(tree: Any, path: Path) -> Any:
    try:
        for step in path:
            tree = tree[step] if type(tree) in (dict, list, LongList) else ABSENT
    except (LookupError, TypeError):
        return ABSENT
    return tree


def overlap(first: Path, second: Path) -> bool:
    """Whether one lies within the other."""
    return first[: len(second)] == second[: len(first)]


class LongList(Sequence[Any]):
    """A list whose copies share all but the parts that differ, so that a changed copy costs the same at any length.

    It holds parts of parts of items, and grows and shrinks only at its end, as recorded lists do.
    """

    __slots__ = ("_length", "_own", "_top")

    def __init__(self, top: list[Any], length: int) -> None:
        self._top, self._length = top, length
        self._own: set[int] = set()  # the ids of the parts that no other copy has

    @classmethod
    def of(cls, items: list[Any]) -> LongList:
        return cls(_in_parts(_in_parts(items)), len(items))

    @property
    def unshared(self) -> int:
        """About how many items it does not share with its original."""
        return len(self._top) + _PART * len(self._own)

    def copy(self) -> LongList:
        return LongList(self._top.copy(), self._length)

    def append(self, item: Any) -> None:
        self._part_for(self._length).append(item)
        self._length += 1

    def __setitem__(self, at: int, item: Any) -> None:
        self._part_for(at)[at % _PART] = item

    def __delitem__(self, last: int) -> None:
        self._part_for(last).pop()
        self._length -= 1

    def __getitem__(self, at: Any) -> Any:
        at = range(self._length)[at]
        if isinstance(at, range):
            return [self[each] for each in at]
        return self._top[at // _PART // _PART][at // _PART % _PART][at % _PART]

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(chain.from_iterable(self._top))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Items) and [*self] == [*other]

    def __repr__(self) -> str:
        return repr([*self])

    def __deepcopy__(self, memo: dict[int, Any]) -> list[Any]:
        """A plain list, on which rules can run."""
        return [deepcopy(each, memo) for each in self]

    def _part_for(self, at: int) -> list[Any]:
        part = self._top
        for key in divmod(at // _PART, _PART):
            if key == len(part):
                part.append([])
            if id(part[key]) not in self._own:
                part[key] = part[key].copy()
                self._own.add(id(part[key]))
            part = part[key]
        return part


Items = list | LongList  # type: ignore[type-arg]  # for isinstance, which takes no list[Any]


def _in_parts(items: list[Any]) -> list[Any]:
    return [items[at : at + _PART] for at in range(0, len(items), _PART)]


def value_words(value: Any, *, is_name: bool = False, shown: str = "") -> str:
    """A value as the window spells it. `is_name` leaves the quotation marks off an enum's value or a date.

    `shown` is the display format of its member, which is used unless it would round.
    """
    if value is ABSENT:
        return "not set"
    match value:
        case bool():
            return "yes" if value else "no"
        case list() | LongList():
            return counted(len(value), "item")
        case SampledSize(items=items):
            return "a fact" if items is None else counted(items, "item")
        case dict():
            return counted(len(value), "value")
        case str() if is_name:
            return exact_text(value, TIMESPAN if ":" in value[:9] else DATETIME, shown) if shown else value
        case int() | float() | Decimal() if shown:
            return exact_text(value, UNKNOWN, shown)
    return json_text(value)


def path_words(path: Sequence[str | int]) -> str:
    return "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in path).removeprefix(".")


def for_facts(labels: Sequence[str]) -> str:
    return f" for {' and '.join(labels)}" if labels else ""


def is_name(type_: Type) -> bool:
    return isinstance(without_null(type_), EnumType) or without_null(type_) in (DATETIME, TIMESPAN)
