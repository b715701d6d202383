"""Python code for decision tables. The rows stay data: code is written only for headings and for computed cells."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, assert_never
from weakref import WeakKeyDictionary

from engine.compiler.code import Code, Variable
from engine.compiler.options import DEFAULT_OPTIONS
from engine.compiler.table_blocks import MOST_ROWS, ColumnLookup, compile_finder
from engine.language.syntax.cells import BLANKS
from engine.language.tables import ColumnIndex, mask_of, rows_in
from engine.language.typed import AnyHit, ApplyRows, CellValue, CheckedColumn, CheckedTable, Hits, RowsPassing, Update
from engine.model.tables import Hit
from engine.runtime.table_rows import RowSearch, refuse_several, rows_where

if TYPE_CHECKING:
    from engine.compiler.expressions import ExpressionWriter

HITS = Variable("hits")  # set by a table's condition, for its action
ROW = Variable("table_row")

# A ruleset's programs share these.
_indexes: WeakKeyDictionary[CheckedColumn, ColumnIndex] = WeakKeyDictionary()
_finders: WeakKeyDictionary[CheckedTable, Callable[..., int]] = WeakKeyDictionary()


def _acting_template(hit: Hit) -> str:
    """Code that runs BODY for each ROW that acts."""
    match hit:
        case "first":
            return "if HITS:\n ROW = HITS.bit_length() - 1\n BODY"
        case "unique":
            return "if HITS:\n ROW = HITS.bit_length() - 1\n if HITS != 1 << ROW: REFUSE(HITS)\n BODY"
        case "all":
            return "for ROW in ROWS(HITS):\n BODY"
        case _:
            assert_never(hit)


def _index_of(column: CheckedColumn) -> ColumnIndex:
    if column not in _indexes:
        _indexes[column] = ColumnIndex(column)
    return _indexes[column]


class TableWriter:
    def __init__(self, code: Code, expressions: ExpressionWriter) -> None:
        self._code = code
        self._expressions = expressions

    def any_hit(self, node: AnyHit) -> ast.expr:
        return self._code.expression("(HITS := VALUE) != 0", HITS=HITS, VALUE=self._expressions.value(node.operand))

    def hits(self, node: Hits) -> ast.expr:
        """Where no read can fail, or none guards another anyway, all columns are looked up at once."""
        code, expressions, table = self._code, self._expressions, node.table
        tested = [
            (lookup, tests) for lookup, tests in zip(node.lookups, node.tests, strict=True) if lookup.column.filled
        ]
        cannot_fail = all(not tests and expressions.is_at_hand(each.operand) for each, tests in tested)
        if expressions.guards and not (cannot_fail and code.options.table_masks):
            columns = [(each.column, _index_of(each.column)) for each, _ in tested]
            search = RowSearch(columns, table.row_count, stops_at_first=table.policy.stops_at_first)
            functions = []
            for lookup, tests in tested:
                value = expressions.value(lookup.operand)
                if tests:
                    value = code.choice(
                        code.is_none(code.load("case")), value, self._cases([*map(expressions.value, tests)])
                    )
                functions.append(code.function("case", value))
            expressions.enter(node)
            return code.call(search.hits, *functions)
        if tested and table.row_count > MOST_ROWS and expressions.guards and code.options.table_blocks:
            lookups = [each for each, _ in tested]
            finders = _finders if code.options is DEFAULT_OPTIONS else {}
            if table not in finders:
                finders[table] = compile_finder(
                    code.options, lookups, table.row_count, stops_at_first=table.policy.stops_at_first
                )
            return code.call(finders[table], *(expressions.value(each.operand) for each in lookups))
        masks = []
        for lookup, tests in tested:
            mask = expressions.value(lookup)
            if tests:
                rows = [mask_of(lookup.column.rows_by_text[text]) for text in lookup.column.computed]
                results = code.tuple_of([*map(expressions.value, tests)])
                mask = code.expression(
                    "MASK | WHERE(ROWS, RESULTS)", MASK=mask, WHERE=rows_where, ROWS=rows, RESULTS=results
                )
            masks.append(mask)
        found = self._intersection(masks) if masks else code.constant((1 << table.row_count) - 1)
        return (
            code.expression("(HITS := FOUND) & -HITS", HITS=HITS, FOUND=found) if table.policy.stops_at_first else found
        )

    def _intersection(self, masks: Sequence[ast.expr]) -> ast.expr:
        half = len(masks) // 2
        if not half:
            return masks[0]
        return ast.BinOp(
            self._intersection(masks[:half]), ast.BitAnd(), self._intersection(masks[half:]), **self._code.at
        )

    def rows_passing(self, node: RowsPassing) -> ast.expr:
        code, row_count = self._code, len(node.column.cells)
        value = self._expressions.value(node.operand)
        if row_count > MOST_ROWS or not isinstance(value, ast.Name) or not code.options.inline_columns:
            return code.call(_index_of(node.column).rows_for, value)
        lookup = ColumnLookup(node)
        return lookup.written(code, value, lookup.holes(range(row_count)))

    def apply_rows(self, node: ApplyRows) -> ast.stmt:
        code, expressions = self._code, self._expressions
        body: list[ast.stmt] = []
        for each in node.columns:
            actions = [line for one in each.actions if not isinstance(one, Update) for line in expressions.acting(one)]
            is_filled = [text not in BLANKS for text in each.column.cells]
            body += actions if all(is_filled) else code.fill("if IS[ROW]:\n BODY", IS=is_filled, ROW=ROW, BODY=actions)
        expressions.enter(node)
        holes = {"HITS": HITS, "ROW": ROW, "ROWS": rows_in, "REFUSE": refuse_several}
        return code.fill(_acting_template(node.table.hit), BODY=body or code.fill("pass"), **holes)[0]

    def cell_value(self, node: CellValue) -> ast.expr:
        code, column = self._code, node.column
        constant = code.expression("VALUES[ROW]", VALUES=[*map(column.constants.get, column.cells)], ROW=ROW)
        if not node.computed:
            return constant
        numbers = {text: number for number, text in enumerate(column.computed, 1)}
        value = self._cases([constant, *map(self._expressions.value, node.computed)], "cell_case")
        holes = {"CASES": [numbers.get(text, 0) for text in column.cells], "ROW": ROW, "VALUE": value}
        return code.expression("(cell_case := CASES[ROW], VALUE)[1]", **holes)

    def _cases(self, values: Sequence[ast.expr], variable: str = "case", first: int = 0) -> ast.expr:
        """The value whose number the variable holds, found by halving."""
        code, half = self._code, len(values) // 2
        if not half:
            return values[0]
        is_low = code.compare(code.load(variable), ast.Lt(), code.constant(first + half))
        low, high = self._cases(values[:half], variable, first), self._cases(values[half:], variable, first + half)
        return code.choice(is_low, low, high)
