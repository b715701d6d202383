"""Compiles decision tables. The rows stay data: code is written only for headings and for computed cells.

A set of rows is a bit mask. Masks as wide as a long table are slow to combine, and too large to work out beforehand,
so its rows are cut into *blocks* with masks of their own. If the cells of one column, the *pivot*, mostly name one
value, the rows go into blocks by that value, and a run visits only the blocks that can fit.
"""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeAlias, assert_never
from weakref import WeakKeyDictionary

from engine.compiler.code import HITS, ROW, Code, Local
from engine.compiler.options import DEFAULT_OPTIONS
from engine.language import typed
from engine.language.syntax.cells import BLANKS
from engine.language.tables import ColumnIndex, acting_rows, best_row, folded, has_order, mask_of, rows_in
from engine.language.typed import CheckedColumn, CheckedTable, RowsPassing, Typed
from engine.model.tables import Hit
from engine.model.types import DOUBLE, FLOAT, is_value_type
from engine.runtime.operations import RowSearch, refuse_several, rows_where

_MOST_ROWS = 1024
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

_Rows: TypeAlias = list[int]


# A ruleset's programs share these.
_indexes: WeakKeyDictionary[CheckedColumn, ColumnIndex] = WeakKeyDictionary()
_finders: WeakKeyDictionary[CheckedTable, Callable[..., int]] = WeakKeyDictionary()


class _Expressions(Protocol):
    """What tables need of the compiler of expressions."""

    short_circuits: bool

    def value(self, node: Typed) -> ast.expr: ...
    def acting(self, node: Typed) -> list[ast.stmt]: ...
    def enter(self, node: Typed) -> None: ...
    def is_at_hand(self, node: Typed) -> bool: ...


class TableWriter:
    """Writes the code that finds the rows that fit, and the code that runs their actions."""

    def __init__(self, code: Code, expressions: _Expressions) -> None:
        self._code = code
        self._expressions = expressions

    def any_hit(self, node: typed.AnyHit) -> ast.expr:
        return self._code.expression("(HITS := VALUE) != 0", HITS=HITS, VALUE=self._expressions.value(node.operand))

    def hits(self, node: typed.Hits) -> ast.expr:
        found, policy = self._fitting(node), node.table.policy
        return (
            self._code.call(partial(best_row, node.table), found) if policy.is_ranked and policy.has_one_hit else found
        )

    def _fitting(self, node: typed.Hits) -> ast.expr:
        """The rows that fit. Where no read can fail, or none guards another, all columns are looked up at once."""
        code, expressions, table = self._code, self._expressions, node.table
        tested = [(each, tests) for each, tests in zip(node.lookups, node.tests, strict=True) if each.column.filled]
        cannot_fail = all(not tests and expressions.is_at_hand(each.operand) for each, tests in tested)
        if expressions.short_circuits and not (cannot_fail and code.options.table_masks):
            columns = [(each.column, _index_of(each.column)) for each, _ in tested]
            search = RowSearch(columns, table.row_count, stops_at_first=table.policy.stops_at_first)
            functions = []
            for lookup, tests in tested:
                value = expressions.value(lookup.operand)
                if tests:
                    value = code.choice(code.is_none(code.load("case")), value, self._cases("case", tests))
                functions.append(code.function("case", value))
            expressions.enter(node)
            return code.call(search.hits, *functions)
        if tested and table.row_count > _MOST_ROWS and expressions.short_circuits and code.options.table_blocks:
            lookups = [each for each, _ in tested]
            finders = _finders if code.options is DEFAULT_OPTIONS else {}
            if table not in finders:
                finders[table] = _compile_finder(Code(code.checked, code.options), lookups, table)
            return code.call(finders[table], *(expressions.value(each.operand) for each in lookups))
        masks = []
        for lookup, tests in tested:
            mask = expressions.value(lookup)
            if tests:
                rows = [mask_of(lookup.column.rows_by_text[text]) for text in lookup.column.computed]
                results = code.tuple_of([*map(expressions.value, tests)])
                passing = code.call(rows_where, code.constant(rows), results)
                mask = ast.BinOp(mask, ast.BitOr(), passing, **code.at)
            masks.append(mask)
        found = self._intersection(masks) if masks else code.constant((1 << table.row_count) - 1)
        lowest = code.expression("(HITS := FOUND) & -HITS", HITS=HITS, FOUND=found)
        return lowest if table.policy.stops_at_first else found

    def _intersection(self, masks: Sequence[ast.expr]) -> ast.expr:
        half = len(masks) // 2
        if not half:
            return masks[0]
        left, right = self._intersection(masks[:half]), self._intersection(masks[half:])
        return ast.BinOp(left, ast.BitAnd(), right, **self._code.at)

    def rows_passing(self, node: RowsPassing) -> ast.expr:
        code, row_count = self._code, len(node.column.cells)
        value = self._expressions.value(node.operand)
        if row_count > _MOST_ROWS or not isinstance(value, ast.Name) or not code.options.inline_columns:
            return code.call(_index_of(node.column).rows_for, value)
        lookup = _ColumnLookup(node)
        return lookup.written(code, value, lookup.holes(range(row_count)))

    def apply_rows(self, node: typed.ApplyRows) -> ast.stmt:
        code, expressions = self._code, self._expressions
        body: list[ast.stmt] = []
        for each in node.columns:
            actions = [
                line for one in each.actions if not isinstance(one, typed.Update) for line in expressions.acting(one)
            ]
            is_filled = [text not in BLANKS for text in each.column.cells]
            body += actions if all(is_filled) else code.fill("if IS[ROW]:\n BODY", IS=is_filled, ROW=ROW, BODY=actions)
        expressions.enter(node)
        rows = partial(acting_rows, node.table) if node.table.policy.is_ranked else rows_in
        holes = {"HITS": HITS, "ROW": ROW, "ROWS": rows, "REFUSE": partial(refuse_several, node.table)}
        return code.fill(_acting_template(node.table.hit), BODY=body or code.fill("pass"), **holes)[0]

    def cell_value(self, node: typed.CellValue) -> ast.expr:
        if node.combined is None:
            return self._own_value(node)
        holes = {
            "TOTAL": self._expressions.value(node.combined),
            "OWN": self._own_value(node),
            "HITS": HITS,
            "ROW": ROW,
        }
        return self._code.expression(
            "TOTAL if HITS & FILLED & (1 << ROW) - 1 else OWN", FILLED=node.column.filled, **holes
        )

    def _own_value(self, node: typed.CellValue) -> ast.expr:
        code, column = self._code, node.column
        constant = code.expression("VALUES[ROW]", VALUES=[*map(column.constants.get, column.cells)], ROW=ROW)
        if not node.computed:
            return constant
        numbers = {text: number for number, text in enumerate(column.computed, 1)}
        value = self._cases("cell_case", node.computed, constant)
        holes = {"CASES": [numbers.get(text, 0) for text in column.cells], "ROW": ROW, "VALUE": value}
        return code.expression("(cell_case := CASES[ROW], VALUE)[1]", **holes)

    def _cases(self, variable: str, nodes: Sequence[Typed], *first: ast.expr) -> ast.expr:
        """The value whose number the variable holds."""
        return self._code.halving(variable, [*first, *map(self._expressions.value, nodes)], 0, self._code.choice)


def _acting_template(hit: Hit) -> str:
    """Code that runs BODY for each ROW that acts."""
    match hit:
        case "first" | "priority":
            return "if HITS:\n ROW = HITS.bit_length() - 1\n BODY"
        case "unique" | "any":
            return "if HITS:\n ROW = (HITS & -HITS).bit_length() - 1\n if HITS != 1 << ROW: REFUSE(HITS)\n BODY"
        case "all" | "output order" | "sum" | "min" | "max" | "count":
            return "for ROW in ROWS(HITS):\n BODY"
        case _:
            assert_never(hit)


def _index_of(column: CheckedColumn) -> ColumnIndex:
    if column not in _indexes:
        _indexes[column] = ColumnIndex(column)
    return _indexes[column]


class _ColumnLookup:
    """Looks up the rows of a block that VALUE passes: `template`, with the `holes` for that block."""

    def __init__(self, node: RowsPassing) -> None:
        self._column, type_ = node.column, node.operand.type
        self._is_ordered = has_order(node.column)
        if node.column.ignores_case:
            self.template = _BY_CALL
        elif self._is_ordered:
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
        """The look-up as code, which may use `value` twice."""
        return code.expression(self.template, VALUE=value, BISECT=bisect_left, **holes)


def _compile_finder(code: Code, nodes: Sequence[RowsPassing], table: CheckedTable) -> Callable[..., int]:
    """A function that takes each column's value, and gives the rows of a long table that fit."""
    row_count, lookups = table.row_count, [_ColumnLookup(each) for each in nodes]
    pivot, rows_by_value = _pivot([each.column for each in nodes if code.options.table_pivot], row_count)
    names: dict[str, None] = {}

    def block(rows: _Rows) -> tuple[Any, ...]:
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
        variables = {name: Local(f"{name}{at}") for name in lookups[at].holes([])}
        mask = lookups[at].written(code, code.load(f"value{at}"), variables)
        tests.append(code.expression("(found := found & MASK)" if tests else "(found := MASK)", MASK=mask))
    key: ast.expr = code.load(f"value{pivot}")
    key = code.call(folded, key) if nodes[pivot].column.ignores_case else key
    body = code.fill(
        _FIND_FIRST if table.policy.stops_at_first else _FIND_ALL,
        PARTS=code.tuple_of([*map(code.store, ("rows", *names))], is_target=True),
        BLOCKS=code.call(blocks.get, key, code.constant(shared)) if blocks else shared,
        TESTS=code.all_of(tests),
        ROW_COUNT=row_count,
    )
    parameters = ", ".join(f"value{at}" for at in range(len(lookups)))
    return code.define(f"find({parameters})", body, "Finds the rows of a long table that fit")


def _pivot(columns: Sequence[CheckedColumn], row_count: int) -> tuple[int, dict[Any, _Rows]]:
    """The column that leaves the fewest rows to look at, with its rows by value. It must rule out half of them."""
    best, fewest = (0, {_OTHERS: [*range(row_count)]}), row_count // 2
    for at, column in enumerate(columns):
        rows_by_value: dict[Any, _Rows] = {}
        others: _Rows = []
        for text, rows in column.rows_by_text.items():
            match column.constants.get(text):
                case (((("==", value),),), False):
                    rows_by_value.setdefault(value, []).extend(rows)
                case _:
                    others += rows
        if (left := len(others) + max(map(len, rows_by_value.values()), default=0)) < fewest:
            best, fewest = (at, rows_by_value | {_OTHERS: others}), left
    return best


def _packed(rows_by_value: dict[Any, _Rows]) -> list[tuple[list[Any], _Rows]]:
    packs: list[tuple[list[Any], _Rows]] = []
    for value, rows in rows_by_value.items():
        if not packs or len(packs[-1][1]) >= _FEWEST_ROWS:
            packs.append(([], []))
        packs[-1][0].append(value)
        packs[-1][1].extend(rows)
    return packs


def _cut(rows: _Rows) -> list[_Rows]:
    rows = sorted(rows)
    return [rows[start : start + _MOST_ROWS] for start in range(0, len(rows), _MOST_ROWS)]
