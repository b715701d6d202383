"""Lines up the items, or the rows, of a version with those of two that were made from it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from engine.analysis.meaning import Wording, label_of
from engine.analysis.pairing import aligned, moved, paired
from engine.language.canonical import canonical_rows
from engine.model.tables import Row

Side: TypeAlias = Literal["mine", "theirs"]
T = TypeVar("T")


class Three(NamedTuple, Generic[T]):
    base: T
    mine: T
    theirs: T

    def field(self, name: str) -> Three[Any]:
        return Three(*(getattr(each, name) for each in self))

    def newer(self) -> Side | None:
        """The side to take, unless both changed it in different ways."""
        if self.mine in (self.base, self.theirs):
            return "theirs"
        return "mine" if self.theirs == self.base else None


Wordings: TypeAlias = Three[Wording]


@dataclass(frozen=True, slots=True)
class Lists:
    """For each item, `places` tells where it is in the three lists and `rows` what it is there, or None."""

    items: Three[Any]
    places: list[Three[Any]]
    rows: list[Three[Any]]

    @classmethod
    def of(cls, items: Three[Any], wordings: Wordings) -> Lists:
        """What both added under one name is one item."""
        to_mine, to_theirs = (paired(items.base, items[at], (wordings.base, wordings[at])) for at in (1, 2))
        places: list[Three[Any]] = [Three(at, to_mine.get(at), to_theirs.get(at)) for at in range(len(items.base))]
        added: dict[tuple[str, str], list[int]] = defaultdict(list)
        for at in sorted(set(range(len(items.theirs))) - set(to_theirs.values()), reverse=True):
            added[label_of(items.theirs[at])].append(at)
        for at in sorted(set(range(len(items.mine))) - set(to_mine.values())):
            found = added.get(label_of(items.mine[at]))
            places.append(Three(None, at, found.pop() if found else None))
        places += [Three(None, None, at) for each in added.values() for at in each]
        rows = [
            Three(*(None if at is None else side[at] for side, at in zip(items, each, strict=True))) for each in places
        ]
        return cls(items, places, rows)

    def has_moved(self, side: int) -> bool:
        """Whether rules changed their order where it breaks ties."""
        pairs = {each.base: each[side] for each in self.places if None not in (each.base, each[side])}
        return bool(moved(self.items[side], pairs))

    def order(self, leader: Side) -> Iterator[int]:
        """The rows in the leader's order. What only the other has follows the item that it followed there."""
        followers: dict[int | None, list[int]] = defaultdict(list)
        latest = None
        for at in self._listed("mine" if leader == "theirs" else "theirs"):
            if getattr(self.places[at], leader) is None:
                followers[latest].append(at)
            else:
                latest = at
        yield from followers[None]
        for at in self._listed(leader):
            yield at
            yield from followers.get(at, ())

    def _listed(self, side: Side) -> list[int]:
        rows = {getattr(each, side): at for at, each in enumerate(self.places)}
        return [rows[place] for place in range(len(getattr(self.items, side)))]


def namesakes(rows: list[Three[Any]]) -> Iterator[tuple[int, int]]:
    """Pairs of different items to which the two gave the same new name."""

    def newly_named(side: int) -> dict[tuple[str, str], int]:
        named = ((label_of(each[side]), each.base, at) for at, each in enumerate(rows) if each[side])
        return {label: at for label, base, at in named if not base or label_of(base) != label}

    theirs = newly_named(2)
    return ((at, theirs[name]) for name, at in newly_named(1).items() if theirs.get(name, at) != at)


def row_stretches(rows: Three[tuple[Row, ...]]) -> Iterator[Three[tuple[Row, ...]]]:
    """The three lists of a table's rows, cut at each row that neither side changed."""
    base, mine, theirs = map(canonical_rows, rows)
    to_mine, to_theirs = aligned(base, mine), aligned(base, theirs)
    stable = [(at, to_mine[at], to_theirs[at]) for at in to_mine if at in to_theirs]
    starts = 0, 0, 0
    for ends in (*stable, tuple(map(len, rows))):
        stretch = Three(*(side[start:end] for side, start, end in zip(rows, starts, ends, strict=True)))
        if len(set(map(len, stretch))) == 1:  # edited in place, so neighbours do not clash
            yield from (Three(*(side[at : at + 1] for side in stretch)) for at in range(len(stretch.base)))
        else:
            yield stretch
        yield Three(*(side[end : end + 1] for side, end in zip(rows, ends, strict=True)))
        starts = ends[0] + 1, ends[1] + 1, ends[2] + 1
