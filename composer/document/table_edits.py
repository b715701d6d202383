"""Changed copies of a decision table. Rows that do not change stay the same objects."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import compress, count
from operator import is_not, ne
from typing import NamedTuple, TypeVar

from engine.language.syntax.cells import BLANKS
from engine.model.tables import Column, DecisionTable, Hit, Row

T = TypeVar("T")

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?%?"
_IS_NUMERIC = re.compile(rf"(?:[<>]=?)? *{_NUMBER}|[][(]{_NUMBER} *\.\. *{_NUMBER}[][)]").fullmatch


class Area(NamedTuple):
    """A block of cells."""

    rows: range = range(1)
    columns: range = range(1)

    @classmethod
    def of(cls, row: int, column: int) -> Area:
        return cls(range(row, row + 1), range(column, column + 1))


class Adjustment(NamedTuple):
    """A change of numbers by an amount or a percentage, rounded to a multiple of `step` if there is one."""

    by: Decimal
    is_relative: bool
    step: Decimal | None = None
    rounding: str = ROUND_HALF_UP

    def applied(self, cell: str, unit: Decimal) -> str | None:
        """None unless the cell is a number, a comparison or a range. Amounts and steps count in the `unit`."""

        def changed(found: re.Match[str]) -> str:
            is_per_cent = found[0].endswith("%")
            old, scale = Decimal(found[0].removesuffix("%")), unit.scaleb(2 * is_per_cent).normalize()
            new = old * (1 + self.by / 100) if self.is_relative else old + self.by * scale
            if self.step:
                new = (new / (self.step * scale)).to_integral_value(self.rounding) * self.step * scale
            whole, _, fraction = f"{new.normalize() + 0:f}".partition(".")
            fraction = fraction.ljust(len(f"{old:f}".partition(".")[2]), "0")
            return f"{whole}.{fraction}".removesuffix(".") + "%" * is_per_cent

        with localcontext(prec=100):
            return re.sub(_NUMBER, changed, cell) if _IS_NUMERIC(cell) else None


def with_block(table: DecisionTable, top: int, left: int, block: Sequence[Sequence[str]]) -> DecisionTable:
    """Puts in a block of cells. The table grows by as many rows as the block needs."""
    rows = table.rows + blank_rows(table, top + len(block) - len(table.rows))
    changed = ((*row[:left], *cells, *row[left + len(cells) :]) for row, cells in zip(rows[top:], block, strict=False))
    return replace(table, rows=_spliced(rows, range(top, top + len(block)), changed), lines=())


def blank_rows(table: DecisionTable, number: int) -> tuple[Row, ...]:
    return (("",) * len(table.columns),) * number


def with_rows(table: DecisionTable, span: range, rows: Sequence[Row] = ()) -> DecisionTable:
    notes = _spliced(table.notes, span, ("",) * len(rows))
    return replace(table, rows=_spliced(table.rows, span, rows), notes=notes, lines=())


def with_notes(table: DecisionTable, notes: Mapping[int, str]) -> DecisionTable:
    return replace(table, notes=tuple(notes.get(at, old).strip() for at, old in enumerate(table.all_notes)))


def with_columns(table: DecisionTable, span: range, columns: Sequence[Column] = ()) -> DecisionTable:
    """Replaces a span of columns with blank ones."""
    blanks = ("",) * len(columns)
    left = _spliced(table.columns, span, columns)
    rows = tuple(_spliced(row, span, blanks) for row in table.rows) if left else ()
    across = "" if table.across_column in span else table.across
    return replace(table, columns=left, rows=rows, lines=(), across=across)


def with_policy(table: DecisionTable, hit: Hit) -> DecisionTable:
    """Another hit policy, and what goes with it: where a miss is usual no row is required, and ranks have a start."""
    changed = replace(table, hit=hit)
    if table.policy.expects_hit and not changed.policy.expects_hit:
        changed = replace(changed, required=False)
    at = next((at for at, each in enumerate(table.columns) if each.part == "then"), None)
    if at is None or not changed.policy.is_ranked or any(each.ranks for each in table.columns):
        return changed
    values = dict.fromkeys(each for each in table.cells_by_column[at] if each not in BLANKS)
    ranked = replace(table.columns[at], ranks=", ".join(values))
    return replace(changed, columns=_spliced(table.columns, range(at, at + 1), [ranked]))


def shifted(span: range, by: int) -> range:
    return range(span.start + by, span.stop + by)


def with_rows_moved(table: DecisionTable, span: range, by: int) -> DecisionTable:
    return replace(table, rows=_moved(table.rows, span, by), notes=_moved(table.all_notes, span, by), lines=())


def with_columns_moved(table: DecisionTable, span: range, by: int) -> DecisionTable:
    rows = tuple(_moved(row, span, by) for row in table.rows)
    return replace(table, columns=_moved(table.columns, span, by), rows=rows)


def first_difference(old: DecisionTable, new: DecisionTable) -> tuple[int, int] | None:
    """The row and column at which two tables with the same columns part."""
    for at in compress(count(), map(is_not, old.rows, new.rows)):
        if old.rows[at] != new.rows[at]:
            return at, [*map(ne, old.rows[at], new.rows[at])].index(True)
    return None if len(old.rows) == len(new.rows) else (min(len(old.rows), len(new.rows)), 0)


def _spliced(items: tuple[T, ...], span: range, new: Iterable[T]) -> tuple[T, ...]:
    return items[: span.start] + tuple(new) + items[span.stop :]


def _moved(items: tuple[T, ...], span: range, by: int) -> tuple[T, ...]:
    gap = span.start + by
    return _spliced(_spliced(items, span, ()), range(gap, gap), items[span.start : span.stop])
