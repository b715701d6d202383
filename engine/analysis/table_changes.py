"""Sums up how a table's numbers change, so that a rise across a whole tariff is one sentence."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal, localcontext
from statistics import median_low
from typing import NamedTuple

from engine.analysis.impact import amount_words
from engine.background import paced
from engine.model.tables import DecisionTable, Row
from engine.model.words import growth_words

_NUMBER = re.compile(r"(-?[0-9]{1,20}(?:\.[0-9]{1,20})?)(%?)").fullmatch
_FEWEST_IN_A_TREND = 3
_MOST_DRIFT = Decimal("0.005")  # by which rounding may move one cell's rise from that of all


class ChangedResult(NamedTuple):
    """A result that differs in a row whose tests are the same."""

    tests: Row
    column: int
    old: str
    new: str

    @property
    def numbers(self) -> tuple[Decimal, Decimal] | None:
        old, new = _number(self.old), _number(self.new)
        return None if old is None or new is None else (old, new)


class TableDifferences(NamedTuple):
    """What differs between two tables of the same columns, whose rows are known by their tests."""

    cells: list[ChangedResult]
    added: list[Row]
    removed: list[Row]
    shared: int  # how many rows both have
    is_reordered: bool


class Trend(NamedTuple):
    """One step that many cells of a column take."""

    words: str  # "rise by 3%"
    cells: list[ChangedResult]


def table_changes(old: DecisionTable, new: DecisionTable) -> TableDifferences | None:
    """None if the columns differ, or the tests do not tell the rows apart."""
    if old.columns != new.columns:
        return None
    tests = [at for at, each in enumerate(new.columns) if each.part == "if"]
    before, after = ({tuple(row[at] for at in tests): row for row in paced(each.rows)} for each in (old, new))
    if (len(before), len(after)) != (len(old.rows), len(new.rows)):
        return None
    shared = [each for each in after if each in before]
    cells = [
        ChangedResult(key, at, was, now)
        for key in paced(shared)
        for at, (was, now) in enumerate(zip(before[key], after[key], strict=True))
        if was != now
    ]
    added, removed = ([row for key, row in a.items() if key not in b] for a, b in ((after, before), (before, after)))
    return TableDifferences(cells, added, removed, len(shared), shared != [each for each in before if each in after])


def trend_of(cells: Sequence[ChangedResult], shown: str) -> Trend | None:
    """The step that most of one column's changes take, if there is one. The others are exceptions to it."""
    with localcontext(Context()):  # the caller's may round or trap
        pairs = [(each, *numbers) for each in cells if (numbers := each.numbers) and numbers[0] != numbers[1]]
        best = max(_trends(pairs, shown), key=lambda each: len(each.cells), default=None) if pairs else None
    return best if best and len(best.cells) >= max(_FEWEST_IN_A_TREND, len(cells) / 2) else None


def _trends(pairs: Sequence[tuple[ChangedResult, Decimal, Decimal]], shown: str) -> Iterator[Trend]:
    """The candidates, the plainest first."""
    step = Counter(new - old for _, old, new in pairs).most_common(1)[0][0]
    in_points = "%" in shown or pairs[0][0].new.endswith("%")
    amount = f"{(100 * abs(step)).normalize():f} in percentage points" if in_points else amount_words(abs(step), shown)
    yield Trend(f"{_verb(step)} by {amount}", [each for each, old, new in pairs if new - old == step])
    if not (positive := [each for each in pairs if each[1] > 0]):
        return
    middle = median_low(new / old - 1 for _, old, new in positive)
    places = median_low(min(int(new.normalize().as_tuple().exponent), 0) for _, _, new in positive)
    slack = Decimal("0.5").scaleb(places)
    for rate in (Decimal(f"{middle:.{each}f}") for each in (2, 3, 4)):
        gaps = ((each, old, abs(new - old * (1 + rate))) for each, old, new in positive if (new - old) * rate > 0)
        fitting = [(each, gap) for each, old, gap in gaps if gap <= min(slack, old * _MOST_DRIFT)]
        rounding = ", after rounding" if any(gap for _, gap in fitting) else ""
        yield Trend(f"{_verb(rate)} by {(100 * abs(rate)).normalize():f}%{rounding}", [each for each, _ in fitting])


def cell_growth(cell: ChangedResult) -> str:
    return growth_words(*numbers) if (numbers := cell.numbers) else ""


def size_of_change(cell: ChangedResult) -> Decimal:
    """How far a cell moves, for its size. What cannot be measured counts as the furthest."""
    old, new = cell.numbers or (0, 0)
    return Context().divide(Context().subtract(new, old), old).copy_abs() if old else Decimal("Infinity")


def _verb(step: Decimal) -> str:
    return "rise" if step > 0 else "fall"


def _number(text: str) -> Decimal | None:
    found = _NUMBER(text)
    return Decimal(f"{found[1]}e-2" if found[2] else found[1]) if found else None
