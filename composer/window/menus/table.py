"""The Table menu. The grid gives most of these commands keys of its own."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.files import FileCommands
from composer.commands.rules import RuleCommands
from composer.commands.tables import TableCommands
from composer.state.context import Context
from composer.window.menus.command import Command, Menu, edit_command


def table_menu(context: Context, window: QWidget, files: FileCommands, rules: RuleCommands) -> Menu:
    grid, workspace, table = context.grid, context.workspace, TableCommands(context, window)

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
        return edit_command(name, text, run, "", lambda: grid.table and is_possible())

    def move_rows(name: str, text: str, by: int) -> Command:
        return edit(name, text, partial(table.move_rows, by), partial(table.can_move_rows, by))

    def move_columns(name: str, text: str, by: int) -> Command:
        return edit(name, text, partial(table.move_columns, by), partial(table.can_move_columns, by))

    return [
        [
            edit_command("add_table", "Add table", rules.add_table, "Ctrl+Shift+T"),
            edit_command("import_tables", "Import tables from Excel…", import_workbook),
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
            move_columns("columns_left", "Move column left", -1),
            move_columns("columns_right", "Move column right", 1),
            edit("delete_columns", "Delete column", table.delete_columns, has_columns),
        ],
        [
            edit("insert_rows", "Insert rows above", table.insert_rows, has_columns),
            move_rows("rows_up", "Move rows up", -1),
            move_rows("rows_down", "Move rows down", 1),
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
