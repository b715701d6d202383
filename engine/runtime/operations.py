"""The parts of calls, operators, aggregates and table searches that are too long to write inline.

An aggregate takes the items, a test or None, and a function that gives an item's value or None. A set of a table's
rows is a bit mask, in which bit n is row n.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from threading import get_ident
from typing import Any, NoReturn, TypeAlias

from engine.facts.values import MismatchError, converter
from engine.language.syntax.cells import BLANKS
from engine.language.tables import ColumnIndex, clashing_rows, mask_of
from engine.language.typed import CheckedColumn, CheckedTable
from engine.library.boxes import unboxed
from engine.library.enumerators import items_of
from engine.library.errors import check_length
from engine.library.operators import ARITHMETIC, Operator
from engine.model.errors import RunError
from engine.model.types import Ref, Type
from engine.runtime.budget import until_cancelled
from engine.runtime.members import null_owner

# For each thread that is in a run, what to tell of each rule in which a whole number has wrapped around.
WrapLog: TypeAlias = dict[int, dict[str, str]]

OfItem: TypeAlias = Callable[[Any], Any] | None
OfTwo: TypeAlias = Callable[[Any, Any], Any]


def admitting(type_: Type, what: str) -> Callable[[Any], Any]:
    """Converts a value that comes from a host, or whose type nothing declares."""
    convert = converter(type_)

    def admit(value: Any) -> Any:
        try:
            return convert(value)
        except MismatchError as misfit:
            raise RunError("InvalidCast", f"{what} does not fit: {misfit}.") from None

    return admit


def unboxed_for_host(value: Any) -> Any:
    value = unboxed(value)
    if isinstance(value, list):
        value[:] = map(unboxed, value)
    return value


class Output(Ref):
    """An `out` or `ref` argument, which knows where its value goes."""

    __slots__ = ("_convert", "_place", "_store")

    def __init__(
        self, load: Callable[..., Any], store: Callable[..., None], convert: Callable[[Any], Any], *place: Any
    ) -> None:
        super().__init__(load(*place))
        self._store, self._convert, self._place = store, convert, place

    def commit(self) -> None:
        self._store(*self._place, self._convert(self.value))


def call_with_outputs(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    for each in arguments:
        if isinstance(each, Output):
            each.commit()
    return result


def on_owner(name: str, function: Callable[..., Any], owner: Any, *arguments: Any) -> Any:
    """Calls a setter, and notices a null owner only once the arguments are worked out, as WF's assignments do."""
    return null_owner(name) if owner is None else function(owner, *arguments)


def sized_array(filler: Any, size: int, items: list[Any]) -> list[Any]:
    if size < len(items):
        raise RunError("ArgumentOutOfRange", f"An array of {len(items)} given values cannot have the size {size}.")
    check_length(size)
    return items + [filler] * (size - len(items))


def three_valued(decisive: bool, left: bool | None, right: bool | None) -> bool | None:
    """`&` (which false decides) or `|` (which true decides), where a side is null."""
    return decisive if decisive in (left, right) else None


def null_condition() -> NoReturn:
    raise RunError("InvalidCast", "The condition is null, neither true nor false. Add == true.")


def noting_wrap(log: WrapLog, rule: str, symbol: str, operator: Operator, left: int, right: int) -> int:
    """Applies a whole-number operator, and logs the rule's first result that wraps around."""
    result: int = operator.call(left, right)
    if result != (exact := ARITHMETIC[symbol](left, right)):
        words = f"{left} {symbol} {right} is {exact}, which is outside the range of {operator.returns}"
        log.setdefault(get_ident(), {}).setdefault(rule, f'Rule "{rule}": {words}, so it wrapped around to {result}.')
    return result


def listed(items: Iterable[Any] | None) -> Iterable[Any]:
    if items is None:
        raise RunError("NullReference", "The list is null. Test for null first.")
    return items if type(items) is list else items_of(items)


def _values(items: Iterable[Any], where: OfItem, value: OfItem) -> Iterator[Any]:
    chosen = until_cancelled(items) if where is None else filter(where, until_cancelled(items))
    return chosen if value is None else map(value, chosen)


def any_of(items: Iterable[Any], where: OfItem, value: OfItem) -> bool:
    return any(_values(items, where, value or (lambda item: True)))


def all_of(items: Iterable[Any], where: OfItem, value: OfItem) -> bool:
    return all(_values(items, where, value))


def count_of(items: Iterable[Any], where: OfItem, value: OfItem) -> int:
    return sum(1 for _ in _values(items, where, None))


def sum_of(add: OfTwo, total: Any, items: Iterable[Any], where: OfItem, value: OfItem) -> Any:
    """Adds up the values. Nulls are left out, here and in `extreme_of`."""
    for each in _values(items, where, value):
        if each is not None:
            total = add(total, each)
    return total


def extreme_of(
    function: str, is_less: OfTwo, may_be_null: bool, items: Iterable[Any], where: OfItem, value: OfItem
) -> Any:
    best = None
    for each in _values(items, where, value):
        if each is not None and (best is None or (is_less(each, best) if function == "min" else is_less(best, each))):
            best = each
    if best is None and not may_be_null:
        raise RunError("InvalidOperation", f"There is nothing to take the {function} of. Test with any(…) first.")
    return best


def rows_where(masks: Sequence[int], results: Sequence[bool]) -> int:
    return sum(mask for mask, result in zip(masks, results, strict=True) if result)


def refuse_several(table: CheckedTable, hits: int) -> None:
    """Fails unless these rows may fit together."""
    if not (clash := clashing_rows(table, hits)):
        return
    first, second, *others = (row + 1 for row in clash)
    more = f", and so {'does 1 other' if len(others) == 1 else f'do {len(others)} others'}" if others else ""
    advice = "Under `hit unique` only one may. Narrow one of them, or choose `hit first`."
    if table.policy.allows_agreement:
        advice = "Under `hit any` they must have the same results. Narrow one of them, or make them agree."
    raise RunError("MultipleHits", f"Rows {first} and {second} both fit{more}. {advice}")


class RowSearch:
    """Finds the rows that fit, row by row and left to right, so that what can fail is reached only where it matters.

    Each value and each answer rules out all the rows that it can, so few rows are looked at.
    """

    def __init__(self, columns: Sequence[tuple[CheckedColumn, ColumnIndex]], row_count: int, *, stops_at_first: bool):
        self._every_row = (1 << row_count) - 1
        self._stops_at_first = stops_at_first
        self._columns = []
        for number, (column, index) in enumerate(columns):
            computed = {text: (case, mask_of(column.rows_by_text[text])) for case, text in enumerate(column.computed)}
            computed_rows = sum(rows for _, rows in computed.values())
            self._columns.append((1 << number, number, column.cells, index.rows_for, computed, computed_rows))

    def hits(self, *functions: Callable[[int | None], Any]) -> int:
        """The rows that fit. A column's function gives its value for None, and for a number that cell's answer."""
        waiting, hits, have_read = self._every_row, 0, 0
        while waiting:
            bit = waiting & -waiting
            table_row = bit.bit_length() - 1  # an error finds its row by this name
            for flag, number, cells, rows_for, computed, computed_rows in self._columns:
                text = cells[table_row]
                if text in computed:
                    case, rows = computed[text]
                    if not functions[number](case):
                        waiting &= ~rows
                        break
                elif not have_read & flag and text not in BLANKS:
                    have_read |= flag
                    waiting &= rows_for(functions[number](None)) | computed_rows
                    if not waiting & bit:
                        break
            else:
                if self._stops_at_first:
                    return bit
                hits |= bit
                waiting ^= bit
        return hits
