"""An explanation is a tree of lines. Each can lead to its step, its rule and its place in that rule's text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from engine.model.errors import Part
from engine.model.syntax import Span

Kind: TypeAlias = Literal[
    "set",  # a value that a step set
    "given",  # or that none did
    "condition",
    "clause",
    "value",  # worked out within a clause
    "row",
    "cause",  # what put an entry on the agenda
    "order",
    "fired",
    "false",
    "error",
    "off",
    "had its turn",
    "cut off",
    "waiting",
    "withdrawn",
    "unnoticed change",
    "missing fact",
    "near match",
    "note",
]


@dataclass(frozen=True, slots=True)
class Line:
    """`more` works out the lines below it, since a chain can be as long as the run. It is None if there are none."""

    kind: Kind
    words: str
    step: int | None = None
    rule: int | None = None  # index in the ruleset
    part: Part | None = None
    span: Span | None = None
    cell: tuple[int, int] | None = None  # of a table: row and column from 0
    more: Callable[[], Iterable[Line]] | None = field(default=None, compare=False, repr=False)

    @property
    def children(self) -> list[Line]:
        return [*self.more()] if self.more else []


def outline(lines: Iterable[Line], depth: int) -> Iterator[str]:
    """As indented text, down to that many levels. A clause always comes with its parts and their values."""
    for line in lines:
        yield line.words
        left = max(depth - 1, line.kind == "clause")
        yield from (f"  {each}" for each in outline(line.children if left else (), left))
