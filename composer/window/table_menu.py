"""The tools of a decision table's grid, which are part of the Table menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.table_tools import TableTools
from composer.commands.tables import TableCommands
from composer.state.context import Context
from composer.window.actions import Command


def tools_group(context: Context, window: QWidget) -> list[Command]:
    grid, tools, add_column = (
        context.grid,
        TableTools(context, window),
        TableCommands(context, window).add_matrix_column,
    )
    command = partial(Command, submenu="Tools of the gr&id", is_enabled=lambda: bool(grid.layout.columns))
    edit = partial(command, edits=True)
    return [
        edit("add_matrix_column", "Add column to the matrix…", add_column, is_enabled=lambda: grid.layout.matrix),
        command("sort_rows", "Sort the view by this column", tools.sort),
        command("filter_rows", "Filter the table’s rows", grid.filter_wanted.emit),
        edit("replace_cells", "Find and replace in the table…", tools.replace),
        edit(
            "adjust_cells", "Change numbers by an amount or a percentage…", tools.adjust, is_enabled=lambda: grid.rows
        ),
        edit("row_note", "Note on this row…", tools.edit_note, is_enabled=lambda: grid.current_row is not None),
        edit("add_missing_rows", "Add the missing rows", tools.add_missing_rows),
    ]
