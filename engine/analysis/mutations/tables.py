"""What a table's own cells tell about a change to it: who can meet the change, and on which values it matters.

The table is that of a `Switchboard`, in which each changed row stands below its original. Sets of rows, and sets of
scenarios, are bit masks.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal, localcontext
from functools import cached_property, reduce
from itertools import islice, pairwise, product
from operator import and_, or_
from typing import Any, TypeAlias

from engine.analysis.mutations.changes import EXACT, Mutation
from engine.language.queries import is_root_member
from engine.language.tables import ColumnIndex, acting_rows, clashing_rows, mask_of, rows_in
from engine.language.typed import CheckedColumn, CheckedTable, Field, Variable
from engine.model import types

_Choice: TypeAlias = tuple[int, Any]  # the rows that a value passes, and the value
Witness: TypeAlias = tuple[_Choice, ...]  # for each `if` column

_MOST_COMBINATIONS = 2000
_MOST_WITNESSES = 12
_TIMES = (types.DATETIME, types.TIMESPAN)


class IfColumn:
    """An `if` column, with a value for each set of its rows that some value passes."""

    def __init__(self, column: CheckedColumn) -> None:
        self.column, self._index = column, ColumnIndex(column)
        self._type = types.without_null(column.type)
        self._computed = mask_of(row for text in column.computed for row in column.rows_by_text[text])
        self.read: list[int] = []  # in the present run, the rows that each value may have passed
        self.scenarios: dict[int, int] = defaultdict(int)  # by the rows that their last value may have passed
        self._choices: dict[tuple[str, ...], list[_Choice]] = {}

    def rows_for(self, value: Any) -> int:
        return self._index.rows_for(value) | self._computed

    @property
    def is_known(self) -> bool:
        """Whether the choices leave no case out, and reading the column cannot fail on complete facts."""
        value, type_ = self.column.value, self._type
        is_member = is_root_member(value) or (isinstance(value, Field) and isinstance(value.owner, Variable))
        is_listed = type_ in (*types.NUMBERS, *_TIMES, types.BOOL, types.STRING) or isinstance(type_, types.EnumType)
        return is_member and is_listed and not self._computed and not getattr(type_, "is_open", False)

    def choices(self, rows: Sequence[int]) -> list[_Choice]:
        """A value for each way to pass any of these rows, the most natural first."""
        texts = tuple(self.column.cells[each] for each in rows)
        if texts not in self._choices:
            found: dict[int, Any] = {}
            wanted = mask_of(rows)
            for value in islice(self._worth_trying(texts), _MOST_COMBINATIONS * 8):
                if (passed := self.rows_for(value)) & wanted:
                    found.setdefault(passed, value)
            self._choices[texts] = [*found.items()]
        return self._choices[texts]

    def has_tried_all(self, rows: Sequence[int]) -> bool:
        return len(self._worth_trying([self.column.cells[each] for each in rows])) <= _MOST_COMBINATIONS * 8

    def _worth_trying(self, texts: Sequence[str]) -> Sequence[Any]:
        """The values that may pass these cells. In a long table, few lie within a cell's own range."""
        found = set()
        for test in map(self.column.constants.get, texts):
            if test is None or test.is_negated or None in test.operands:
                return self._values
            for (symbol, low), *upper in test.alternatives:
                if symbol != "==" and not upper:
                    return self._values
                high = upper[0].operand if upper else low
                is_scale = self._type in (*types.NUMBERS, *_TIMES)
                scale = self._scale if is_scale else [low]
                found.update(scale[bisect_left(scale, low) : bisect_right(scale, high)] if is_scale else scale)
        return sorted(found, key=self._ranks.__getitem__)

    @cached_property
    def _ranks(self) -> dict[Any, int]:
        return {value: rank for rank, value in enumerate(self._values)}

    @cached_property
    def _scale(self) -> list[Any]:
        return sorted(each for each in self._values if each is not None and each == each)

    @cached_property
    def _values(self) -> list[Any]:
        named = dict.fromkeys(e for test in self.column.constants.values() for e in test.operands if e is not None)
        member = getattr(self.column.value, "member", None)
        can_be_null = not types.is_value_type(self.column.type) or self.column.type != self._type
        null = [None] if can_be_null or (member and member.is_optional) else []
        with localcontext(EXACT):
            return [*dict.fromkeys([*_around([*named], self._type), *null])]


def _around(named: list[Any], type_: types.Type) -> Iterator[Any]:
    """The values that cells name, and one in each gap that those leave."""
    if type_ in types.WHOLE_NUMBERS:
        whole = [int(each) for each in named if math.isfinite(each)]
        yield from (each + step for step in (0, 1, -1) for each in whole or [1])
        return
    yield from named
    if type_ in types.FRACTIONS or type_ in _TIMES:
        cent = Decimal("0.01") if type_ is types.DECIMAL else 0.01
        sizes: Sequence[Any] = (timedelta(1), timedelta(minutes=1), timedelta.resolution) if type_ in _TIMES else [cent]
        for size, sign, each in product(sizes, (1, -1), named):
            with suppress(OverflowError):
                yield each + sign * size
        yield from (low + (high - low) / 2 for low, high in pairwise(sorted(named)))
        yield from (math.inf, -math.inf, math.nan) if type_ in (types.DOUBLE, types.FLOAT) else ()
    elif isinstance(type_, types.EnumType):
        yield from map(type_.value_numbered, type_.numbers.values())
    elif type_ is types.BOOL:
        yield from (False, True)
    elif type_ is types.STRING:
        yield "Other" if {"Other", "OTHER"}.isdisjoint(named) else f"{max(named, key=len)}?"


class TableChanges:
    """One table's changes. `rows` has for each the number of the original row, and of the changed one if it has one."""

    def __init__(self, table: CheckedTable, rows: Mapping[Mutation, tuple[int, ...]]) -> None:
        self._table, self._rows = table, rows
        self.columns = [IfColumn(each) for each in table.columns[1:] if each.part == "if" and each.filled]
        self._results = [each.cells for each in table.columns if each.part == "then"]
        self._originals = (1 << table.row_count) - 1 - mask_of(row for each in rows.values() for row in each[1:])
        # Where results decide which row acts, a change to them can matter wherever the row fits.
        self._weighs_results = table.policy.weighs_results
        self._retested = mask_of({each[-1] for mutation, each in rows.items() if self._is_retested(mutation)})
        self._fitting: dict[int, list[int]] = defaultdict(list)
        self.turns = 0  # of the table, in the present run
        self.tested_by = 0

    def _is_retested(self, mutation: Mutation) -> bool:
        return mutation.part == "if" or self._weighs_results

    def end_run(self, scenario: int) -> None:
        """Files what the run of the scenario with that number has read."""
        fitting = self._retested if self.turns or any(each.read for each in self.columns) else 0
        self.tested_by |= bool(self.turns) << scenario
        for each in self.columns:
            if each.read:
                each.scenarios[each.read[-1]] |= 1 << scenario
            if len(each.read) >= max(self.turns, 1):  # a value that was not needed may have been any
                fitting &= reduce(or_, each.read)
            each.read = []
        self.turns = 0
        for row in rows_in(fitting):
            self._fitting[row].append(scenario)

    def may_fit(self, mutation: Mutation) -> Sequence[int]:
        """The scenarios whose values may fit a row once its test is changed."""
        return self._fitting.get(self._rows[mutation][-1], ()) if self._is_retested(mutation) else ()

    def witnesses(self, mutation: Mutation) -> list[Witness] | None:
        """Some values of the columns on which the table acts otherwise. None is a proof that there are none."""
        rows, found = self._rows[mutation], []
        choices = [each.choices(rows) for each in self.columns]
        changed = self._originals ^ mask_of(rows)
        for witness in islice(product(*choices), _MOST_COMBINATIONS):
            fitting = reduce(and_, (passed for passed, _ in witness), -1)
            if self._effect(fitting & self._originals) != self._effect(fitting & changed):
                found.append(witness)
                if len(found) == _MOST_WITNESSES:
                    break
        if found or math.prod(map(len, choices)) > _MOST_COMBINATIONS:
            return found
        return None if all(each.is_known and each.has_tried_all(rows) for each in self.columns) else []

    def _effect(self, fitting: int) -> Hashable:
        if clashing_rows(self._table, fitting):
            return None
        acting = acting_rows(self._table, fitting & -fitting if self._table.policy.stops_at_first else fitting)
        return tuple(tuple(cells[row] for cells in self._results) for row in acting)
