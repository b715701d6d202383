"""The constants in a decision table's cells, and the index that finds the rows that a value passes.

A set of rows is a bit mask, in which bit n is row n.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from operator import xor
from typing import Any, cast

from engine.language.syntax.cells import (
    BLANKS,
    CellTest,
    Comparison,
    condition_for,
    range_between,
    read_result,
    read_test,
)
from engine.language.syntax.literals import RuleSyntaxError, date_literal
from engine.language.typed import (
    CheckedColumn,
    CheckedTable,
    Constant,
    Convert,
    Invoke,
    Operation,
    SemanticError,
    Typed,
)
from engine.library import decimals
from engine.library.characters import upper
from engine.library.operators import COMPARING
from engine.model import syntax, types
from engine.model.errors import RunError
from engine.model.syntax import BinaryOperator, Expression, Literal
from engine.model.types import EnumType, Function, Type, without_null

NOT_CONSTANT: Any = object()
NO_HIT = "NoHit"  # the error of a required table, and the name of the function that raises it
MATH, TEXT = (syntax.TypeReference(syntax.TypeName(each)) for each in ("System.Math", "System.String"))

_LITERAL = re.compile(r'"[^"\\]*"|\b\d{1,9}\b')
_NUMBER = r"((?:-(?=0?\.?0*[1-9]))?[0-9]{1,9}(?:\.[0-9]{1,18})?)"  # exact as an int or a decimal, and never -0
_NUMBERS = re.compile(rf"([<>]=?)? ?{_NUMBER}|([\[(]){_NUMBER}\.\.{_NUMBER}([\])])")
_LETTER = re.compile(r"[^\W\d]")
_WIDENED: dict[Type, Callable[[Any], Any]] = {
    types.LONG: int,
    types.INTEGER: int,
    types.DECIMAL: Decimal,
    types.DOUBLE: float,
}

_MOST_BYTES = 2**24  # of masks that one column keeps


def in_column(node: Expression, type_: Type) -> Expression:
    """A cell's value, or a term's argument, as it is meant for a type.

    It may name an enum's value without its type, and may quote that or a date.
    """
    plain = without_null(type_)
    text = node.value if isinstance(node, Literal) and node.type is types.STRING else None
    if isinstance(plain, EnumType):
        name = node.name if isinstance(node, syntax.Name) else text
        if name is not None and (text is not None or name in plain.numbers):
            owner = syntax.TypeReference(syntax.TypeName(plain.name), span=node.span)
            return syntax.Member(owner, name, span=node.span)
    if plain is types.DATETIME and text is not None:
        try:
            return date_literal(text, node.span or (0, 0))
        except RuleSyntaxError as fault:
            raise SemanticError(node, "type", fault.message) from None
    return node


@lru_cache(maxsize=128)
def literal_cells(cells: tuple[str, ...], type_: Type, is_test: bool) -> tuple[Mapping[str, Any], Sequence[str]]:
    """The constants that most cells are, found without the checker and kept for the next check, and the other cells."""
    found = {text: literal_cell(text, type_, is_test) for text in dict.fromkeys(cells) if text not in BLANKS}
    others = [text for text, constant in found.items() if constant is NOT_CONSTANT]
    return {text: constant for text, constant in found.items() if constant is not NOT_CONSTANT}, others


@lru_cache(maxsize=2**19)
def literal_cell(text: str, type_: Type, is_test: bool) -> Any:
    """The value or the test that a cell of plain literals stands for, or `NOT_CONSTANT`."""
    if (
        type_ in (types.INT, *_WIDENED)
        and (numbers := _NUMBERS.fullmatch(text))
        and (type_ is types.DECIMAL or "." not in text.replace("..", ""))
    ):
        return _number_cell(numbers, _WIDENED.get(type_, int), is_test)
    if not is_test:
        return _literal_value(read_result(text), type_)
    test = read_test(text)
    if not isinstance(test, CellTest):
        return NOT_CONSTANT
    values = test.mapped(lambda node: _literal_value(node, type_))
    is_ordered = type_ in (types.INT, types.DATETIME, *_WIDENED)
    comparisons = (each for alternative in values.alternatives for each in alternative)
    is_plain = all(value is not NOT_CONSTANT and (is_ordered or symbol == "==") for symbol, value in comparisons)
    return values if is_plain else NOT_CONSTANT


def _number_cell(cell: re.Match[str], number: Callable[[str], Any], is_test: bool) -> Any:
    """Reads a cell of numbers without the parser. Large tables are mostly made of these."""
    symbol, single, opener, low, high, closer = cell.groups()
    if not is_test:
        return number(single) if single and not symbol else NOT_CONSTANT
    if single:
        return CellTest(((Comparison(cast(BinaryOperator, symbol or "=="), number(single)),),))
    return CellTest((range_between(opener, number(low), number(high), closer),))


def _literal_value(node: Expression | None, type_: Type) -> Any:
    if isinstance(node, Literal):
        if node.type is type_:
            return node.value
        if node.type is types.INT and type_ in _WIDENED:
            return _WIDENED[type_](node.value)
        if node.written and type_ is types.DECIMAL:
            with suppress(RunError):
                return decimals.fit(Decimal(node.written))
    return NOT_CONSTANT


def constant_of(node: Typed) -> Any:
    """A value that is the same in every run, or `NOT_CONSTANT`."""
    if node.type is types.OBJECT:
        return NOT_CONSTANT
    if isinstance(node, Convert) and node.function is None:
        return constant_of(node.operand)
    is_time = node.type in (types.DATETIME, types.TIMESPAN) and isinstance(node.source, syntax.New)
    if is_time and isinstance(node, Invoke) and isinstance(node.callee, Function):
        arguments = [*map(constant_of, node.arguments)]
        try:
            return NOT_CONSTANT if NOT_CONSTANT in arguments else node.callee.call(*arguments)
        except RunError as error:
            raise SemanticError(node.source, "type", error.message) from None
    return node.value if isinstance(node, Constant) else NOT_CONSTANT


def compared_constant(comparison: Typed, column: Typed) -> Any:
    """What the column is compared with, if Python's own comparison of the two gives the right answer."""
    if not (isinstance(comparison, Operation) and comparison.operator.is_native):
        return NOT_CONSTANT
    left, value = comparison.left, constant_of(comparison.right)
    if isinstance(left, Convert) and left.operand is column:
        is_int_to_double = without_null(column.type) is types.INT and without_null(left.type) is types.DOUBLE
        left = column if left.function is None or is_int_to_double else left
    has_place = value == value and (value is not None or comparison.symbol == "==")  # NaN and null have no order
    return value if left is column and has_place else NOT_CONSTANT


def cell_test_syntax(column: CheckedColumn, test: CellTest[Expression]) -> Expression:
    """The test of a cell in this column as an ordinary condition."""
    return (
        condition_for(column.heading, test, _in_any_case)
        if column.ignores_case
        else condition_for(column.heading, test)
    )


def _in_any_case(comparison: syntax.Binary) -> Expression:
    sides, span = (comparison.left, comparison.right), comparison.span
    null = Literal(types.NULL, None)
    if comparison.right == null:
        return comparison
    if comparison.operator in ("==", "!="):
        mode = syntax.Member(syntax.TypeReference(syntax.TypeName("System.StringComparison")), "OrdinalIgnoreCase")
        same = syntax.Call(TEXT, "Equals", (*sides, mode), span=span)
        return same if comparison.operator == "==" else syntax.Unary("not", same, span=span)
    # Joined to "" first, since in inference mode no test guards another.
    texts = (syntax.Call(TEXT, "Concat", (each, Literal(types.STRING, "")), span=span) for each in sides)
    left, right = (syntax.Call(each, "ToUpperInvariant", (), span=span) for each in texts)
    given = [syntax.Binary("!=", each, null, span=span) for each in sides if not isinstance(each, Literal)]
    tests = (*given, syntax.Binary(comparison.operator, left, right, span=span))
    return syntax.Logical("and", tests, span=span) if given else tests[0]


def folded(text: str | None) -> str | None:
    """The form in which a column that ignores case keeps its constants, and looks up its value."""
    return text and upper(text)


def passes(test: CellTest[Any], value: Any) -> bool:
    """Whether a value passes a cell's test. Null equals only null, and is neither less nor more than anything."""

    def holds(symbol: str, operand: Any) -> bool:
        if symbol in ("==", "!="):
            return bool(value == operand) == (symbol == "==")
        return value is not None and bool(COMPARING[symbol](value, operand))

    return any(all(holds(*each) for each in alternative) for alternative in test.alternatives) != test.is_negated


def unlike_cells(cells: Iterable[str]) -> Iterable[str]:
    """One of each set of cells that differ only in their literals, which tell the same about types."""
    found: dict[str, str] = {}
    for text in dict.fromkeys(cells):
        if text not in BLANKS:
            shape = _LITERAL.sub(lambda each: '""' if each[0][0] == '"' else "0", text)
            found.setdefault(text if _LETTER.search(shape) else shape, text)
    return found.values()


class ColumnIndex(dict[int, int]):
    """The rows whose cell is blank, or is a constant test that a value passes.

    The values that cells name are `points`. A value's *rank* is odd at a point and even between two; null and NaN
    come last. Going up the ranks, each row flips in and out of the set. `stops` gives for each rank how many flips
    have been made, and this dict the mask after that many, which is worked out from a snapshot when first needed.
    """

    def __init__(self, column: CheckedColumn, *, is_ordered: bool = False) -> None:
        tests: dict[str, CellTest[Any]] = column.constants
        self.is_ordered = is_ordered or has_order(column)
        self._ignores_case = column.ignores_case
        values = {operand for test in tests.values() for each in test.alternatives for _, operand in each} - {None}
        self.points = sorted(values) if self.is_ordered else [*values]
        self._null = 2 * len(values) + 1
        self._ranks = {value: 2 * at + 1 for at, value in enumerate(self.points)} | {None: self._null}
        flips: list[list[int]] = [[] for _ in range(self._null + 3)]
        for text, rows in column.rows_by_text.items():
            for rank in self._edges(tests[text]) if text in tests else (0,) if text in BLANKS else ():
                flips[rank] += rows
        self._flips = [*chain.from_iterable(flips[:-1])]
        self.stops = [*accumulate(map(len, flips))]
        self.stop_by_value = {value: self.stops[rank] for value, rank in self._ranks.items()}
        self._size = len(column.cells) // 8 + 1
        self._stride, self._room = max(64, self._size // 16), _MOST_BYTES // self._size

    @cached_property
    def _snapshots(self) -> list[bytes]:
        bits, snapshots = bytearray(self._size), []
        for start in range(0, len(self._flips) + 1, self._stride):
            snapshots.append(bytes(bits))
            _flip(bits, self._flips[start : start + self._stride])
        return snapshots

    def every_mask(self) -> list[int]:
        """The masks for all stops. For a short column, this is the quicker way."""
        return [*accumulate([1 << row for row in self._flips], xor, initial=0)]

    def __missing__(self, stop: int) -> int:
        bits = bytearray(self._snapshots[stop // self._stride])
        _flip(bits, self._flips[stop - stop % self._stride : stop])
        rows = int.from_bytes(bits, "little")
        if len(self) < self._room:
            self[stop] = rows
        return rows

    def rows_for(self, value: Any) -> int:
        if self._ignores_case:
            value = folded(value)
        if not self.is_ordered or value is None:
            return self[self.stop_by_value.get(value, self.stops[0]) if self.points or value is None else self.stops[0]]
        if value != value:
            return self[self.stops[self._null + 1]]
        return self[self.stops[bisect_left(self.points, value) + bisect_right(self.points, value)]]

    def rows_meeting(self, test: CellTest[Any]) -> int:
        """The rows that some value passes along with one of the column's own constant tests."""
        edges, rows = sorted([*self._edges(test), self._null + 2]), 0
        for start, stop in zip(edges[::2], edges[1::2], strict=False):
            if start < stop:
                rows |= self[self.stops[start]] | mask_of({*self._flips[self.stops[start] : self.stops[stop - 1]]})
        return rows

    def _edges(self, test: CellTest[Any]) -> list[int]:
        """The ranks at which a test's answer changes."""
        edges = [0] if test.is_negated else []
        reached = -1
        for start, stop in sorted(span for each in test.alternatives for span in self._spans(each)):
            if start >= stop or stop <= reached:
                continue
            if start <= reached:
                edges[-1] = stop
            else:
                edges += (start, stop)
            reached = stop
        return edges

    def _spans(self, alternative: Iterable[tuple[str, Any]]) -> Iterator[tuple[int, int]]:
        start, stop = 0, self._null
        for symbol, value in alternative:
            rank = self._ranks[value]
            if symbol == "!=":
                yield 0, rank
                start, stop = rank + 1, self._null + 2
            elif symbol == "==":
                start, stop = rank, rank + 1
            elif symbol[0] == "<":
                stop = rank + (symbol == "<=")
            else:
                start = rank + (symbol == ">")
        yield start, stop


def has_order(column: CheckedColumn) -> bool:
    """Whether any of the column's constant tests is more than an equality."""
    tests = column.constants.values()
    return any(symbol not in ("==", "!=") for test in tests for each in test.alternatives for symbol, _ in each)


def _flip(bits: bytearray, rows: Iterable[int]) -> None:
    for row in rows:
        bits[row >> 3] ^= 1 << (row & 7)


def mask_of(rows: Iterable[int]) -> int:
    """These rows as a bit mask."""
    return sum(1 << row for row in rows)


def best_row(table: CheckedTable, hits: int) -> int:
    """Of these rows, the one that ranks highest, as a mask."""
    return hits and 1 << min(rows_in(hits), key=table.places.__getitem__)


def acting_rows(table: CheckedTable, hits: int) -> list[int]:
    """The rows that act if these fit, in that order."""
    rows = sorted(rows_in(hits), key=table.places.__getitem__)
    return rows[:1] if table.policy.has_one_hit else rows


def clashing_rows(table: CheckedTable, hits: int) -> list[int]:
    """The first of these rows and those that must not fit along with it, or none if there are no such."""
    rows = rows_in(hits) if table.policy.refuses_overlap else []
    others = [each for each in rows if table.kinds[each] != table.kinds[rows[0]]]
    return others and [rows[0], *others]


def rows_in(mask: int) -> list[int]:
    """The rows of a bit mask, in order."""
    rows = []
    while mask:
        rows.append(row := mask.bit_length() - 1)
        mask ^= 1 << row
    rows.reverse()
    return rows
