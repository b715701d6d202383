"""The Table menu. The grid gives most of these commands keys of its own."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.files import FileCommands
from composer.commands.rules import RuleCommands
from composer.commands.tables import TableCommands
from composer.state.context import Context
from composer.window.menus.command import Command, Menu
from engine.model.documents import Clause, Rule
from engine.model.tables import DecisionTable


def table_menu(context: Context, window: QWidget, files: FileCommands, rules: RuleCommands) -> Menu:
    grid, workspace, table = context.grid, context.workspace, TableCommands(context, window)

    def add_table() -> None:
        rules.add("new table", Rule("New table", Clause(), priority=rules.next_priority(), table=DecisionTable()))

    def import_workbook() -> None:
        from composer.dialogs.table_import import import_tables

        import_tables(workspace, window, files.saving.folder())

    def has_columns() -> bool:
        return bool(grid.table and grid.table.columns)

    def has_rows() -> bool:
        return bool(grid.rows)

    def can_fill() -> bool:
        return has_columns() and grid.area.rows.stop > 1

    def edit(
        name: str, text: str, run: Callable[[], object], is_possible: Callable[[], bool] = lambda: True
    ) -> Command:
        return Command(name, text, run, "", lambda: grid.table and is_possible(), edits=True)

    def move(name: str, text: str, by: int) -> Command:
        if name.startswith("rows"):
            return edit(name, text, partial(table.move_rows, by), partial(table.can_move_rows, by))
        return edit(name, text, partial(table.move_columns, by), partial(table.can_move_columns, by))

    return [
        [
            Command("add_table", "Add table", add_table, "Ctrl+Shift+T", edits=True),
            Command("import_tables", "Import tables from Excel…", import_workbook, edits=True),
            Command(
                "enlarge_table",
                "Enlarge the table",
                grid.switch_size,
                "F11",
                lambda: grid.table,
                lambda: grid.is_enlarged,
            ),
        ],
        [
            edit("add_if_column", "Add If column…", partial(table.add_column, "if")),
            edit("add_then_column", "Add Then column…", partial(table.add_column, "then")),
            edit("change_column", "Change column…", table.change_column, has_columns),
            move("columns_left", "Move column left", -1),
            move("columns_right", "Move column right", 1),
            edit("delete_columns", "Delete column", table.delete_columns, has_columns),
        ],
        [
            edit("insert_rows", "Insert rows above", table.insert_rows, has_columns),
            move("rows_up", "Move rows up", -1),
            move("rows_down", "Move rows down", 1),
            edit("delete_rows", "Delete rows", table.delete_rows, has_rows),
        ],
        [
            edit("cut_cells", "Cut cells", table.cut, has_rows),
            Command("copy_cells", "Copy cells", table.copy, "", has_rows),
            Command("copy_table", "Copy table with headings", table.copy_all, "", has_columns),
            edit("paste_cells", "Paste cells", table.paste),
            edit("clear_cells", "Clear cells", table.clear, has_rows),
            edit("fill_down", "Fill down", table.fill_down, can_fill),
        ],
    ]
