"""Decision tables. Cells stay text, as typed, so that a large table is cheap to hold, compare and edit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

Hit: TypeAlias = Literal["first", "unique", "all"]
Row: TypeAlias = tuple[str, ...]

MAX_CELLS = 5_000_000
HEADING = -1  # the row number of the headings, where a cell is named by row and column from 0


class HitPolicy(NamedTuple):
    """Which of the rows that fit act, and how that is said.

    Most code needs only these properties. What must be written anew for each policy matches on `Hit` exhaustively.
    """

    summary: str  # after a table's number of rows
    label: str  # in the table editor
    sentence: str  # in the rule book
    stops_at_first: bool = False  # no row after the first that fits is tested, so a last row can mean "otherwise"
    refuses_overlap: bool = False  # it is an error if two rows fit
    collects: bool = False  # several rows can act, and add to a list; that none fits is no gap
    outranked: str = ""  # why a row that fits does not act, with {} for the number of the row that does
    format: int = 1  # the least `.ruleset` format that can state it


HIT_POLICIES: Mapping[Hit, HitPolicy] = {
    "first": HitPolicy(
        "first match",
        "The first matching row acts",
        "Only the first row that matches acts.",
        stops_at_first=True,
        outranked="row {} comes first",
    ),
    "unique": HitPolicy(
        "only one may match",
        "Only one row may match",
        "The row that matches acts. It is an error if two match.",
        refuses_overlap=True,
    ),
    "all": HitPolicy("every match", "Every matching row acts", "Every row that matches acts, in order.", collects=True),
}


@dataclass(frozen=True, slots=True)
class Column:
    """A table's heading: `if Subtotal` tests an expression, and `then Shipping` sets a member."""

    part: Literal["if", "then"]
    text: str
    ranks: str = ""  # a `then` column's values from the highest down, as in `then Status ranked "No", "Yes"`

    def __str__(self) -> str:
        return f"{self.part} {self.text}".rstrip()


@dataclass(frozen=True, slots=True)
class DecisionTable:
    """Columns, rows of cells, and the hit policy that says which rows act.

    Every row has a cell for each column. A cell is one line of the rule language, without space around it.

    `lines` gives the line in the file of the headings and then of each row, as they were read.
    """

    columns: tuple[Column, ...] = ()
    rows: tuple[Row, ...] = ()
    hit: Hit = "first"
    lines: tuple[int, ...] = field(default=(), compare=False, repr=False)
    required: bool = False  # it is an error if no row fits
    ignore_case: bool = False  # in the text of `if` columns
    across: str = ""  # the heading of the `if` column whose values go across, when it is shown as a matrix

    @property
    def policy(self) -> HitPolicy:
        return HIT_POLICIES[self.hit]

    @property
    def cells_by_column(self) -> list[tuple[str, ...]]:
        return [*zip(*self.rows, strict=True)] if self.rows else [()] * len(self.columns)
