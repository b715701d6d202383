"""Has a table tell which of its rows act."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from engine.debugging import listening
from engine.debugging.trees import python_call
from engine.language.typed import ApplyRows, CellValue, CheckedColumn, ColumnActions, Typed
from engine.model import syntax
from engine.model.types import INTEGER, VOID


def with_row_notes(action: ApplyRows, rule: int, columns: Iterable[ColumnActions | Typed]) -> ApplyRows:
    """The table gains a first column, which holds each row's number. Any other node is run for every row."""
    numbers = {str(row): row for row in range(action.table.row_count)}
    column = CheckedColumn("then", (*numbers,), syntax.Name(""), constants=numbers)
    note = python_call(VOID, action, partial(listening.acting_row, rule), CellValue(INTEGER, action.source, column, ()))
    parts = (
        e if isinstance(e, ColumnActions) else ColumnActions(VOID, e.source, column, (e,)) for e in (note, *columns)
    )
    return replace(action, columns=tuple(parts))
