"""The comments of `.ruleset` text, which the model leaves to an item's origin, and their places in a merged file."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from engine.formats.ruleset.blocks import Block, Line
from engine.formats.ruleset.reading import RulesetFile
from engine.language.tokens import scan
from engine.model.documents import Clause, Item


def comments_in(value: object) -> tuple[str, ...]:
    """Those of a field, or of an origin. An origin's leave out the ones that its item's fields hold."""
    match value:
        case Clause(text=str(text)) if "#" in text:
            return tuple(each.text.rstrip() for each in scan(text) if each.type == "COMMENT")
        case Block():
            return _comments(
                [*value.lead, *(line for each in value.entries if not each.holds_text for line in each.lines)]
            )
        case RulesetFile():
            return tuple(each.strip() for each in value.preamble.splitlines() if "#" in each)
    return ()


def _comments(lines: Iterable[Line]) -> tuple[str, ...]:
    return tuple(line.comment.strip() for line in lines if "#" in line.text and line.comment)


class Places:
    """A merged file is laid out as theirs is. This finds the places in it for what was read from mine."""

    def __init__(self, mine: Item, theirs: Item, shared: Iterable[tuple[Item | None, Item | None]]) -> None:
        origins = ((own.origin, other.origin) for own, other in shared if own and other)
        pairs = sorted((a.position, b.position) for a, b in origins if isinstance(a, Block) and isinstance(b, Block))
        self._mine, self._theirs = [each for each, _ in pairs], [each for _, each in pairs]
        self._top = theirs.origin.position if isinstance(theirs.origin, Block) else 0
        self._loose = sorted(each.position for each in mine.origin.loose) if isinstance(mine.origin, Block) else []

    def beside_neighbour(self, origin: Any) -> Any:
        if not isinstance(origin, Block):
            return origin
        at = bisect_right(self._mine, origin.position)
        is_under_comment = at and bisect_left(self._loose, self._mine[at - 1]) < bisect_left(
            self._loose, origin.position
        )
        return (
            self._before_neighbour(origin)
            if is_under_comment
            else placed(origin, self._theirs[at - 1] if at else self._top)
        )

    def with_loose_comments(self, header: Any, base: Any, mine: Any, theirs: Any, *, keeps: bool) -> Any:
        """Comments that belong to no item: theirs, less those that I removed, with those that I added or `keeps`."""
        if not isinstance(header, Block):
            return header
        before, own, other = (each.loose if isinstance(each, Block) else [] for each in (base, mine, theirs))
        had, have = (set(map(comments_in, each)) for each in (before, own))
        kept = [each for each in other if comments_in(each) not in had - have or not comments_in(each)]
        known = {(), *(() if keeps else had), *map(comments_in, other)}
        added = [self._before_neighbour(each) for each in own if comments_in(each) not in known]
        return replace(header, loose=kept + added)

    def _before_neighbour(self, block: Block) -> Block:
        at = bisect_left(self._mine, block.position)
        return placed(block, self._theirs[at] - 1 if at < len(self._theirs) else max(self._theirs, default=self._top))


def placed(block: Block, position: int) -> Block:
    name = "lines" if block.lines else "lead"
    first, *rest = getattr(block, name)
    lines: dict[str, Any] = {name: [first._replace(number=position), *rest]}
    return replace(block, **lines)
