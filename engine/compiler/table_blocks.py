"""Finds the rows of a table that fit, where all its columns can be looked up at once.

Masks as wide as a long table are slow to combine, and too large to work out beforehand. So its rows are cut into
*blocks* with masks of their own. If the cells of one column, the *pivot*, mostly name one value, the rows go into
blocks by that value, and a run visits only the blocks that can fit.
"""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from engine.compiler.code import Code, Variable
from engine.compiler.options import CompilerOptions
from engine.language.tables import ColumnIndex, has_order
from engine.language.typed import CheckedColumn, RowsPassing
from engine.model.types import DOUBLE, FLOAT, is_value_type

MOST_ROWS = 1024
_FEWEST_ROWS = 512  # values with few rows share a block
_OTHERS = object()

_BY_EQUALITY = "GET(VALUE, OTHER)"
_BY_ORDER = "(AT if PADDED[rank := BISECT(POINTS, VALUE)] == VALUE else BELOW)[rank]"
_BY_CALL = "ROWS_FOR(VALUE)"
_FIND_FIRST = """
first = ROW_COUNT
for PARTS in BLOCKS:
    if rows[0] > first:
        break
    if TESTS:
        row = rows[(found & -found).bit_length() - 1]
        if row < first:
            first = row
return 1 << first if first < ROW_COUNT else 0
"""
_FIND_ALL = """
hits = 0
for PARTS in BLOCKS:
    if TESTS:
        while found:
            bit = found.bit_length() - 1
            found ^= 1 << bit
            hits |= 1 << rows[bit]
return hits
"""

Rows: TypeAlias = list[int]


class ColumnLookup:
    """`template` gives the rows of a block that VALUE passes, once its other holes are filled for that block."""

    def __init__(self, node: RowsPassing) -> None:
        self._column, type_ = node.column, node.operand.type
        self._is_ordered = has_order(node.column)
        if self._is_ordered:
            self.template = _BY_ORDER if is_value_type(type_) and type_ not in (DOUBLE, FLOAT) else _BY_CALL
        else:  # a value that is only tested for null may be a list, which has no hash
            operands = (each for test in node.column.constants.values() for each in test.operands)
            self.template = _BY_EQUALITY if any(each is not None for each in operands) else _BY_CALL

    def holes(self, rows: Sequence[int]) -> dict[str, Any]:
        cells, tests = tuple([self._column.cells[each] for each in rows]), self._column.constants
        part = replace(self._column, cells=cells, constants={each: tests[each] for each in cells if each in tests})
        index = ColumnIndex(part, is_ordered=self._is_ordered)
        if self.template is _BY_CALL:
            return {"ROWS_FOR": index.rows_for}
        masks, points = index.every_mask(), index.points
        if self.template is _BY_EQUALITY:
            by_value = {value: masks[stop] for value, stop in index.stop_by_value.items()}
            return {"GET": by_value.get, "OTHER": masks[index.stops[0]]}
        by_rank = [masks[each] for each in index.stops[:-1]]
        return {"POINTS": points, "PADDED": [*points, None], "BELOW": by_rank[::2], "AT": by_rank[1::2]}

    def written(self, code: Code, value: ast.expr, holes: dict[str, Any]) -> ast.expr:
        """`value` may be used twice."""
        return code.expression(self.template, VALUE=value, BISECT=bisect_left, **holes)


def compile_finder(
    options: CompilerOptions, nodes: Sequence[RowsPassing], row_count: int, *, stops_at_first: bool
) -> Callable[..., int]:
    """Its function takes each column's value, and gives the rows that fit."""
    code, lookups = Code(options), [ColumnLookup(each) for each in nodes]
    pivot, rows_by_value = _pivot([each.column for each in nodes if options.table_pivot], row_count)
    names: dict[str, None] = {}

    def block(rows: Rows) -> tuple[Any, ...]:
        holes = {f"{name}{at}": part for at, each in enumerate(lookups) for name, part in each.holes(rows).items()}
        names.update(dict.fromkeys(holes))
        return rows, *holes.values()

    others = rows_by_value.pop(_OTHERS)
    shared = [*map(block, _cut(others))]
    # A few rows that any value may fit go into every block, which spares each run a second one.
    copied, beside = (others, []) if len(others) <= _FEWEST_ROWS // 2 else ([], shared)
    blocks: dict[Any, list[tuple[Any, ...]]] = {}
    for values, rows in _packed(rows_by_value):
        own = map(block, _cut(rows + copied))
        blocks |= dict.fromkeys(values, sorted([*beside, *own], key=lambda each: each[0][0]))
    tests: list[ast.expr] = []
    for at in sorted(range(len(lookups)), key=lambda at: lookups[at].template is not _BY_EQUALITY):
        variables = {name: Variable(f"{name}{at}") for name in lookups[at].holes([])}
        mask = lookups[at].written(code, code.load(f"value{at}"), variables)
        tests.append(code.expression("(found := found & MASK)" if tests else "(found := MASK)", MASK=mask))
    body = code.fill(
        _FIND_FIRST if stops_at_first else _FIND_ALL,
        PARTS=code.tuple_of([*map(code.store, ("rows", *names))], is_target=True),
        BLOCKS=code.expression("GET(VALUE, SHARED)", GET=blocks.get, VALUE=Variable(f"value{pivot}"), SHARED=shared)
        if blocks
        else shared,
        TESTS=code.all_of(tests),
        ROW_COUNT=row_count,
    )
    parameters = ", ".join(f"value{at}" for at in range(len(lookups)))
    return code.define(
        code.fill(f"def find({parameters}):\n BODY", BODY=body), "Finds the rows of a long table that fit"
    )


def _pivot(columns: Sequence[CheckedColumn], row_count: int) -> tuple[int, dict[Any, Rows]]:
    """The column that leaves the fewest rows to look at, with its rows by value. It must rule out half of them."""
    best, fewest = (0, {_OTHERS: [*range(row_count)]}), row_count // 2
    for at, column in enumerate(columns):
        rows_by_value: dict[Any, Rows] = {}
        others: Rows = []
        for text, rows in column.rows_by_text.items():
            match column.constants.get(text):
                case (((("==", value),),), False):
                    rows_by_value.setdefault(value, []).extend(rows)
                case _:
                    others += rows
        if (left := len(others) + max(map(len, rows_by_value.values()), default=0)) < fewest:
            best, fewest = (at, rows_by_value | {_OTHERS: others}), left
    return best


def _packed(rows_by_value: dict[Any, Rows]) -> list[tuple[list[Any], Rows]]:
    packs: list[tuple[list[Any], Rows]] = []
    for value, rows in rows_by_value.items():
        if not packs or len(packs[-1][1]) >= _FEWEST_ROWS:
            packs.append(([], []))
        packs[-1][0].append(value)
        packs[-1][1].extend(rows)
    return packs


def _cut(rows: Rows) -> list[Rows]:
    rows = sorted(rows)
    return [rows[start : start + MOST_ROWS] for start in range(0, len(rows), MOST_ROWS)]
