"""The rows of a decision table as formulas."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine.analysis.solving.logic import Truth
from engine.analysis.solving.values import is_simple, is_text, sort_of
from engine.background import paced
from engine.language.cells import BLANKS, CellTest
from engine.language.typed import ApplyRows, CheckedColumn, Hits
from engine.model.types import DECIMAL, INT, WHOLE_NUMBERS, without_null

if TYPE_CHECKING:
    from engine.analysis.solving.translation import Translation

_LINKS = 8


def look_up(state: Translation, node: Hits) -> list[bool]:
    """Fills in `headings`, and tells for each column whether reading it can fail."""
    trials = [(each.column, *state.tried(each.operand)) for each in node.lookups]
    state.headings = {column: value for column, value, _ in trials}
    return [fails or bool(column.computed) for column, _, fails in trials]


def any_hit(state: Translation, node: Hits) -> Truth:
    """A cell is reached only if those to its left pass and, under `hit first`, no row above has fitted.

    Nor is it if what was read for a row above already rules out its row.
    """
    logic, table = state.logic, node.table
    may_fail = look_up(state, node)
    is_lazy = any(may_fail) and state.is_guarded
    answers: dict[tuple[int, str], Truth] = {}
    is_read: dict[tuple[int, str], Truth] = {}  # of a computed cell, or with no text of a column
    state.fits, state.rows, earlier = [], [], False
    for row in paced(range(table.row_count)):
        cells = [(at, e, text) for at, e in enumerate(node.lookups) if (text := e.column.cells[row]) not in BLANKS]
        keys = [(at, text * (text in each.column.computed)) for at, each, text in cells]
        for at, lookup, text in cells:
            if (at, text) not in answers and text not in lookup.column.computed:
                answers[at, text] = _passes(state, lookup.column, text)
        known = (
            (is_read[key], answers[at, text]) for key, (at, _, text) in zip(keys, cells, strict=True) if key in is_read
        )
        is_reached = not is_lazy or logic.negated(logic.any_of(earlier, *(logic.unless(*each) for each in known)))
        for key, (at, lookup, text) in zip(keys, cells, strict=True):
            if may_fail[at]:
                with state.only_if(is_reached):
                    value = state.value(lookup.column.computed.get(text, lookup.operand))
                if key[1]:
                    answers[key] = value.term
            if is_lazy:
                is_read[key] = _chained(state, is_read.get(key, False), is_reached, row)
                is_reached = logic.all_of(is_reached, answers[at, text])
        tests = [answers[at, text] for at, _, text in cells]
        state.fits.append(fits := logic.all_of(*tests))
        state.rows.append(logic.unless(fits, earlier))
        if table.policy.stops_at_first:
            earlier = _chained(state, earlier, fits, row)
    return logic.any_of(*state.fits)


def _chained(state: Translation, earlier: Truth, truth: Truth, row: int) -> Truth:
    either = state.logic.any_of(earlier, truth)
    return state.world.labelled(either) if row % _LINKS == _LINKS - 1 else either


def _passes(state: Translation, column: CheckedColumn, text: str) -> Truth:
    logic, value = state.logic, state.headings[column]
    test: CellTest[Any] = column.constants[text]

    def holds(symbol: str, constant: Any) -> Truth:
        is_fraction = (
            sort_of(column.type) == "Int"
            and not isinstance(constant, int)
            and without_null(column.type) in WHOLE_NUMBERS
        )
        other = state.constant(constant, DECIMAL if is_fraction else column.type)
        if symbol in ("==", "!="):
            return logic.same(value, other) if symbol == "==" else logic.negated(logic.same(value, other))
        if is_text(column.type):
            return state.lose(column.type).term > 0
        return logic.unless(logic.apply(value.term, symbol, other.term), value.null)

    if not is_simple(column.type) and any(each is not None for each in test.operands):
        return state.lose(INT).term > 0
    found = logic.any_of(*(logic.all_of(*(holds(*one) for one in each)) for each in test.alternatives))
    return logic.negated(found) if test.is_negated else found


def apply_rows(state: Translation, node: ApplyRows) -> None:
    logic, rows = state.logic, state.rows
    if node.table.policy.refuses_overlap:
        one, several = False, [False] * len(rows)
        for row, each in paced(enumerate(rows)):
            one, several[row] = _chained(state, one, each, row), logic.all_of(one, each)
        state.fail(node, "MultipleHits", logic.any_of(*several))
    if node.table.policy.collects:
        steps = [(each, each.column.cells[row], rows[row]) for row in range(len(rows)) for each in node.columns]
    else:  # one row acts, so rows that write alike can go together
        texts = ((each, *pair) for each in node.columns for pair in each.column.rows_by_text.items())
        steps = [(each, text, logic.any_of(*(rows[row] for row in alike))) for each, text, alike in texts]
    for column, state.cell, acts in paced(steps):
        with state.only_if(acts):
            for action in column.actions if state.cell not in BLANKS else ():
                state.act(action)
