"""Commands on the cells, rows and columns of the selected decision table. Each is one step to undo."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Literal

from PySide6.QtWidgets import QApplication

from composer.commands.base import Commands
from composer.dialogs.dialects import read_asking
from composer.dialogs.tables import ask_column
from composer.document import table_edits as edits
from composer.document.edits import spliced
from composer.document.table_edits import Area
from composer.state.workspace import Spot
from composer.widgets.prompts import checked_now
from engine.model.documents import Rule
from engine.model.tables import Column, DecisionTable


class TableCommands(Commands):
    """Edits the selected area of the grid."""

    _copied = ""  # what was last put on the clipboard from here

    @property
    def _table(self) -> DecisionTable:
        return self._grid.table or DecisionTable()

    def copy(self) -> None:
        self._copy(self._grid.rows, self._grid.area.columns, [])

    def copy_all(self) -> None:
        table = self._table
        self._copy(range(len(table.rows)), range(len(table.columns)), [[*map(str, table.columns)]])
        self._announce("Copied the table with its headings.")

    def cut(self) -> None:
        self.copy()
        self.clear("cut")

    def paste(self) -> None:
        """Pastes cells. Those with headings are read as a sheet and replace the table; a single one fills the area."""
        from engine.formats.workbook.columns import Headings
        from engine.formats.workbook.sheets import headed_sheet, read_block

        if not (text := QApplication.clipboard().text()):
            return
        table, block, (rows, columns) = self._table, read_block(text), self._grid.area
        is_own, notices = text == self._copied, list[str]()
        if sheet := headed_sheet(block, is_own):
            headings = sheet.named_columns(Headings(checked_now(self._context, self._window)))
            if sheet.faults:
                self._refuse("Nothing was pasted.", "\n".join(sheet.messages()))
            table = replace(table, columns=headings, rows=(), lines=(), **(stated := sheet.stated(DecisionTable)))
            notices = ["The pasted cells have headings, so they replaced the table.", *sheet.notices()]
            if unused := sorted(sheet.settings.keys() - stated.keys()):
                notices.append(f"A paste does not set: {', '.join(unused)}.")
            block, (rows, columns) = [*map(list, zip(*(each.cells for each in sheet.columns), strict=True))], Area()
        elif not table.columns:
            self._announce('Copy the headings too, such as "if Region" and "then Shipping".')
            return
        elif len(block) == len(block[0]) == 1:
            block = [block[0] * len(columns)] * max(len(self._grid.rows), 1)
        width, end = len(block[0]) if block else 1, len(table.columns)
        table = edits.with_columns(table, range(end, end), [Column("then", "")] * (columns.start + width - end))
        area = Area(range(rows.start, rows.start + max(len(block), 1)), range(columns.start, columns.start + width))
        read = partial(self._grid.read_into, table, rows.start, columns.start, block)
        if is_own:
            pasted, remarks = self._wait("Pasting", read)
        else:
            (pasted, remarks), _ = read_asking(self._window, "Pasting", read)
        self._grid.edit("paste", pasted, area)
        if notices or remarks:
            more = [f"Check {len(remarks) - 1:,} more like it."] if remarks[1:] else []
            self._announce(" ".join([*notices, *remarks[:1], *more]))

    def clear(self, label: str = "clearing of cells") -> None:
        self._fill(label, self._grid.rows, ("",) * len(self._grid.area.columns))

    def fill_down(self) -> None:
        """Copies the top row of the area down. As in Excel, a single row is filled from the one above."""
        rows, columns = self._grid.area
        source = rows.start - (len(rows) == 1)
        cells = self._table.rows[source][columns.start : columns.stop]
        self._fill("fill down", rows if len(rows) == 1 else self._grid.rows, cells)

    def insert_rows(self) -> None:
        table, top = self._table, self._grid.rows.start
        new = edits.blank_rows(table, max(len(self._grid.rows), 1))
        self._grid.edit("insertion of rows", edits.with_rows(table, range(top, top), new), self._grid.area)

    def delete_rows(self) -> None:
        rows = self._grid.rows
        area = Area.of(rows.start, self._grid.area.columns.start)
        self._grid.edit("deletion of rows", edits.with_rows(self._table, rows), area)

    def can_move_rows(self, by: int) -> bool:
        rows = edits.shifted(self._grid.rows, by)
        return bool(rows) and rows.start >= 0 and rows.stop <= len(self._table.rows)

    def move_rows(self, by: int) -> None:
        rows = self._grid.rows
        area = Area(edits.shifted(rows, by), self._grid.area.columns)
        self._grid.edit("move of rows", edits.with_rows_moved(self._table, rows, by), area)

    def add_column(self, side: Literal["if", "then"]) -> None:
        """Asks for a column, and adds it after the others of its kind."""
        column, table = self._ask("Add a column", Column(side, "")), self._table
        tests = [at + 1 for at, each in enumerate(table.columns) if each.part == "if"]
        at = max(tests, default=0) if column.part == "if" else len(table.columns)
        self._grid.edit("new column", edits.with_columns(table, range(at, at), [column]))
        self._workspace.reveal(Spot.CELL, (self._grid.area.rows.start, at))

    def change_column(self) -> None:
        at, table = self._grid.area.columns.start, self._table
        columns = spliced(table.columns, at, self._ask("Change the column", table.columns[at]))
        across = columns[at].text * (columns[at].part == "if") if at == table.across_column else table.across
        self._grid.edit("change of column", replace(table, columns=columns, across=across))

    def delete_columns(self) -> None:
        rows, columns = self._grid.area
        self._grid.edit("deletion of columns", edits.with_columns(self._table, columns), Area.of(rows[0], columns[0]))

    def can_move_columns(self, by: int) -> bool:
        columns = edits.shifted(self._grid.area.columns, by)
        return columns.start >= 0 and columns.stop <= len(self._table.columns)

    def move_columns(self, by: int) -> None:
        rows, columns = self._grid.area
        moved = edits.with_columns_moved(self._table, columns, by)
        self._grid.edit("move of columns", moved, Area(rows, edits.shifted(columns, by)))

    def _fill(self, label: str, rows: range, cells: tuple[str, ...]) -> None:
        left = self._grid.area.columns.start
        self._grid.edit(label, edits.with_block(self._table, rows.start, left, [cells] * len(rows)))

    def _copy(self, rows: range, columns: range, above: list[list[str]]) -> None:
        from engine.formats.workbook.sheets import block_text

        table, shown = self._table, self._grid.shown
        cells = ([shown(table.columns[at], table.rows[row][at]) for at in columns] for row in rows)
        self._copied = block_text([*above, *cells])
        QApplication.clipboard().setText(self._copied)

    def _ask(self, title: str, column: Column) -> Column:
        rule = self._workspace.item
        assert isinstance(rule, Rule)
        return ask_column(self._window, title, column, checked_now(self._context, self._window), rule)
