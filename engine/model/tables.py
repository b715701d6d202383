"""Decision tables. Cells stay text, as typed, so that a large table is cheap to hold, compare and edit."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

Hit: TypeAlias = Literal["first", "unique", "all", "any", "priority", "output order", "sum", "min", "max", "count"]
Row: TypeAlias = tuple[str, ...]

MAX_CELLS = 5_000_000
HEADING = -1  # the row number of the headings, where a cell is named by row and column from 0
TO_FILL = "?"  # a cell that awaits its value. It is a fault until then, so that a new row cannot act unfinished
_RANKED = re.compile(r'((?:[^"`[]|"(?:[^"\\]|\\.)*"|`[^`]*`|\[[^]]*\])+?) ranked (.+)', re.IGNORECASE | re.DOTALL)


class HitPolicy(NamedTuple):
    """Which of the rows that fit act, and how that is said.

    Most code needs only these properties. What must be written anew for each policy matches on `Hit` exhaustively.
    """

    summary: str  # after a table's number of rows
    label: str  # in the table editor
    sentence: str  # in the rule book
    stops_at_first: bool = False  # no row after the first that fits is tested, so a last row can mean "otherwise"
    refuses_overlap: bool = False  # it is an error if two rows fit
    allows_agreement: bool = False  # unless they have the same results
    collects: bool = False  # every row that fits acts, and can add to a list
    totals: bool = False  # the rows that fit make one number together
    is_ranked: bool = False  # rows go by the ranks of their results, and only then from the top
    expects_hit: bool = True  # that no row fits is a gap
    outranked: str = ""  # why a row that fits does not act, with {} for the number of the row that does
    format: int = 1  # the least `.ruleset` format that can state it

    @property
    def has_one_hit(self) -> bool:
        return not (self.collects or self.totals)

    @property
    def weighs_results(self) -> bool:
        """Whether the results of a row that fits can matter, although it does not act."""
        return self.is_ranked or self.allows_agreement


def _total(summary: str, label: str, sentence: str, *, expects_hit: bool) -> HitPolicy:
    return HitPolicy(summary, label, sentence, totals=True, expects_hit=expects_hit, format=2)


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
    "all": HitPolicy(
        "every match",
        "Every matching row acts",
        "Every row that matches acts, in order.",
        collects=True,
        expects_hit=False,
    ),
    "any": HitPolicy(
        "matches must agree",
        "Matching rows must agree",
        "Rows that match must have the same results, which are set once. It is an error if they differ.",
        refuses_overlap=True,
        allows_agreement=True,
        outranked="row {} does the same",
        format=2,
    ),
    "priority": HitPolicy(
        "best ranked match",
        "The best ranked match acts",
        "Of the rows that match, the one whose results rank highest acts.",
        is_ranked=True,
        outranked="row {} goes before it by rank",
        format=2,
    ),
    "output order": HitPolicy(
        "all matches by rank",
        "Every match acts, by rank",
        "All rows that match act, starting with the one whose results rank highest.",
        collects=True,
        is_ranked=True,
        expects_hit=False,
        format=2,
    ),
    "sum": _total("sum of matches", "Add up the matches", "The rows that match are added up.", expects_hit=False),
    "min": _total("least match", "Take the least match", "The least value that matches is set.", expects_hit=True),
    "max": _total(
        "greatest match", "Take the greatest match", "The greatest value that matches is set.", expects_hit=True
    ),
    "count": _total("number of matches", "Count the matches", "The rows that match are counted.", expects_hit=False),
}


@dataclass(frozen=True, slots=True)
class Column:
    """A table's heading: `if Subtotal` tests an expression, and `then Shipping` sets a member."""

    part: Literal["if", "then"]
    text: str
    ranks: str = ""  # a `then` column's values from the highest down, as in `then Status ranked "No", "Yes"`

    @classmethod
    def read(cls, part: Literal["if", "then"], text: str) -> Column:
        """The column whose heading has this text after its first word."""
        ranked = _RANKED.fullmatch(text) if part == "then" else None
        return cls(part, ranked[1].strip(), ranked[2].strip()) if ranked else cls(part, text)

    def __str__(self) -> str:
        return f"{self.part} {self.text}".rstrip() + (self.ranks and f" ranked {self.ranks}")


@dataclass(frozen=True, slots=True)
class DecisionTable:
    """Columns, rows of cells, and the hit policy that says which rows act.

    Every row has a cell for each column. A cell is one line of the rule language, without space around it.

    `lines` gives the line in the file of the headings and then of each row, as they were read.
    `notes` has a note for each row from the top, and ends with the last that is not empty. They change no result.
    """

    columns: tuple[Column, ...] = ()
    rows: tuple[Row, ...] = ()
    hit: Hit = "first"
    lines: tuple[int, ...] = field(default=(), compare=False, repr=False)
    required: bool = False  # it is an error if no row fits
    ignore_case: bool = False  # in the text of `if` columns
    across: str = ""  # the heading of the `if` column whose values go across, when it is shown as a matrix
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        end = min(len(self.notes), len(self.rows))
        while end and not self.notes[end - 1]:
            end -= 1
        object.__setattr__(self, "notes", self.notes[:end])

    def note(self, row: int) -> str:
        return self.notes[row] if row < len(self.notes) else ""

    @property
    def all_notes(self) -> tuple[str, ...]:
        """One for each row."""
        return self.notes + ("",) * (len(self.rows) - len(self.notes))

    @property
    def noted_rows(self) -> tuple[Row, ...]:
        """The rows, each with its note as one more cell."""
        return tuple((*row, note) for row, note in zip(self.rows, self.all_notes, strict=True))

    def with_noted_rows(self, rows: Sequence[Row]) -> DecisionTable:
        return replace(self, rows=tuple(each[:-1] for each in rows), notes=tuple(each[-1] for each in rows))

    def with_notes_of(self, old: DecisionTable) -> DecisionTable:
        """Gives each row the note of the old row that has its tests."""
        shared = [each for each in self.columns if each.part == "if" and each in old.columns]
        before, after = ([table.columns.index(each) for each in shared] for table in (old, self))
        notes = defaultdict[Row, deque[str]](deque)
        for row in old.noted_rows:
            notes[tuple(row[at] for at in before)].append(row[-1])
        found = (notes.get(tuple(row[at] for at in after)) for row in self.rows)
        return replace(self, notes=tuple(each.popleft() if each else "" for each in found))

    def without_rows(self, gone: Collection[int]) -> DecisionTable:
        if not gone:
            return self
        rows = tuple(each for at, each in enumerate(self.rows) if at not in gone)
        notes = tuple(each for at, each in enumerate(self.notes) if at not in gone)
        return replace(self, rows=rows, notes=notes, lines=())

    @property
    def policy(self) -> HitPolicy:
        return HIT_POLICIES[self.hit]

    @property
    def across_column(self) -> int | None:
        """The number of the column that `across` names, if there is one."""
        headings = [each.text.replace(" ", "") if each.part == "if" else None for each in self.columns]
        return headings.index(text) if (text := self.across.replace(" ", "")) and text in headings else None

    @property
    def cells_by_column(self) -> list[tuple[str, ...]]:
        return [*zip(*self.rows, strict=True)] if self.rows else [()] * len(self.columns)
