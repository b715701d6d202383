"""Commands on the cells, rows and columns of the selected decision table. Each is one step to undo."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Literal

from PySide6.QtWidgets import QApplication

from composer.commands.base import Commands
from composer.commands.workbooks import WorkbookCommands
from composer.dialogs.dialects import read_asking
from composer.dialogs.tables import ask_column
from composer.document import table_edits as edits
from composer.document.edits import spliced
from composer.document.table_edits import Area
from composer.document.table_layout import NOTE, TableLayout, TableListing
from composer.state.workspace import Spot
from composer.widgets.prompts import ask_text, checked_now
from engine.facts.display import in_per_cent, with_per_cent
from engine.facts.tabular.dialect import Dialect
from engine.model.documents import Rule
from engine.model.matrices import Crossing, Matrix
from engine.model.tables import TO_FILL, Column, DecisionTable


def _has_corner(layout: TableLayout, block: list[list[str]]) -> bool:
    """Whether the block is a matrix with its headings: above the lines' tests there is nothing, or their names."""
    keys = layout.matrix.keys if layout.matrix and len(layout.matrix.results) == 1 else []
    names = (layout.table.columns[at].text.casefold() for at in keys)
    is_corner = all(not cell.strip() or name in cell.casefold() for name, cell in zip(names, block[0], strict=False))
    return is_corner and len(block) > 1 and 0 < len(keys) < len(block[0]) and all(block[0][len(keys) :])


class TableCommands(Commands):
    """Edits the selected area of the grid."""

    _copied = ""  # what was last put on the clipboard from here

    @property
    def _table(self) -> DecisionTable:
        return self._grid.table or DecisionTable()

    def copy(self) -> None:
        self._copy(self._grid.layout, self._grid.rows, self._grid.area.columns, [])

    def copy_all(self) -> None:
        from engine.formats.workbook.sheets import NOTES

        layout = TableLayout(replace(self._table, across=""), TableListing())
        headings = [*map(str, self._table.columns), *[NOTES] * bool(self._table.notes)]
        self._copy(layout, range(layout.size), layout.columns, [headings])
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
        layout, notes = self._grid.layout, tuple[str, ...]()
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
            layout, notes = TableLayout(replace(table, across=""), TableListing()), tuple(sheet.notes)
        elif not table.columns:
            WorkbookCommands(self._context, self._window).paste_table(block)
            return
        elif len(block) == len(block[0]) == 1:
            block = [block[0] * len(columns)] * max(len(self._grid.rows), 1)
        width, end = len(block[0]) if block else 1, len(table.columns)
        area = Area(range(rows.start, rows.start + max(len(block), 1)), range(columns.start, columns.start + width))
        read: Callable[..., tuple[DecisionTable, list[str]]]
        if layout.matrix and not is_own and rows.start == columns.start == 0 and _has_corner(layout, block):
            notices = ["The first pasted row was read as headings, and each cell went to its own."]
            read, area = partial(self._read_matrix, layout.matrix, block), Area()
        else:
            if (extra := area.columns.stop - len(layout.columns)) > 0:
                if layout.matrix or layout.table.notes:
                    advice = "Add columns first. A matrix with its headings and a blank corner goes in the first cell."
                    self._refuse("The pasted cells are too wide.", advice if layout.matrix else "Add columns first.")
                wider = edits.with_columns(layout.table, range(end, end), [Column("then", "")] * extra)
                layout = layout.widened(wider)
            read = partial(self._grid.read_into, layout, rows.start, columns.start, block)
        try:
            pasted, remarks = self._wait("Pasting", read) if is_own else read_asking(self._window, "Pasting", read)[0]
        except ValueError as cause:
            self._refuse("Nothing was pasted.", str(cause))
        if sheet:
            pasted, area = replace(pasted, across=table.across, notes=notes), Area() if table.across else area
        self._grid.edit("paste", pasted, area)
        if notices or remarks:
            more = [f"Check {len(remarks) - 1:,} more like it."] if remarks[1:] else []
            self._announce(" ".join([*notices, *remarks[:1], *more]))

    def _read_matrix(self, matrix: Matrix, block: list[list[str]], dialect: Dialect) -> tuple[DecisionTable, list[str]]:
        """Puts a matrix's cells where their headings say, and adds the lines and columns that are new."""
        table, keys, (above, *lines) = self._table, len(matrix.keys), block
        columns = [table.columns[at] for at in (*matrix.keys, *matrix.results * (len(above) - keys))]
        values, doubts = self._grid.read_cells([table.columns[matrix.across]], [[e] for e in above[keys:]], dialect)
        rows, remarks = self._grid.read_cells(columns, lines, dialect)
        results: dict[Crossing, dict[int, str]] = {
            (row[:keys], value): {matrix.results[0]: cell}
            for row in rows
            for (value,), cell in zip(values, row[keys:], strict=True)
        }
        if len(results) < len(rows) * len(values):
            raise ValueError("Two of the pasted rows, or columns, have one heading.")
        return matrix.with_results(table, results), [*doubts, *remarks]

    def clear(self, label: str = "clearing of cells") -> None:
        self._fill(label, self._grid.rows, ("",) * len(self._grid.area.columns))

    def fill_down(self) -> None:
        """Copies the top row of the area down. As in Excel, a single row is filled from the one above."""
        rows, columns = self._grid.area
        source = rows.start - (len(rows) == 1)
        cells = tuple(self._grid.layout.text(source, at) or "" for at in columns)
        self._fill("fill down", rows if len(rows) == 1 else self._grid.rows, cells)

    def insert_rows(self) -> None:
        table, top = self._table, self._grid.rows.start
        if not isinstance(self._grid.layout.order, range):  # there is no telling where the row would act
            self._announce("Rows cannot be inserted while the view is sorted or filtered. Press Esc to show all.")
            return
        if matrix := self._grid.layout.matrix:
            line, value = (TO_FILL,) * len(matrix.keys), next(iter(matrix.values), TO_FILL)
            lines = [*matrix.lines[:top], line, *matrix.lines[top:]]
            if line in matrix.lines:
                self._refuse("No row was added.", "Fill in the tests of the last new row first.")
            added = matrix.with_results(table, {(line, value): {matrix.results[0]: TO_FILL}}, lines)
            self._grid.edit("insertion of rows", added)
            self._grid.show_cell([*map(matrix.crossing, added.rows)].index((line, value)), matrix.keys[0])
            return
        new = edits.blank_rows(table, max(len(self._grid.rows), 1))
        self._grid.edit("insertion of rows", edits.with_rows(table, range(top, top), new), self._grid.area)

    def delete_rows(self) -> None:
        rows = self._grid.rows
        area = Area.of(rows.start, self._grid.area.columns.start)
        layout = self._grid.layout
        gone = layout.rows_in(rows, range(len(layout.columns) if layout.matrix else 1))
        self._grid.edit("deletion of rows", self._table.without_rows(gone), area)

    def can_move_rows(self, by: int) -> bool:
        rows = edits.shifted(self._grid.rows, by)
        return self._grid.layout.is_plain and bool(rows) and rows.start >= 0 and rows.stop <= len(self._table.rows)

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
        self._workspace.reveal(Spot.CELL, (self._grid.current_row or 0, at))

    def add_matrix_column(self) -> None:
        """Adds a column after the selected one, with a cell to fill in."""
        grid, layout, matrix = self._grid, self._grid.layout, self._grid.layout.matrix
        assert matrix is not None
        value, before = self._ask_value(matrix, "Add a column to the matrix", None), layout.value(grid.area.columns[-1])
        at, line = 0 if before is None else matrix.values.index(before) + 1, next(iter(matrix.lines), None)
        crossing = line or (TO_FILL,) * len(matrix.keys), value
        values = [*matrix.values[:at], value, *matrix.values[at:]]
        added = matrix.with_results(self._table, {crossing: {matrix.results[0]: TO_FILL}}, values=values)
        grid.edit("new column", added)
        grid.show_cell([*map(matrix.crossing, added.rows)].index(crossing), matrix.results[0])

    def _ask_value(self, matrix: Matrix, title: str, old: str | None) -> str:
        """Asks for the test that heads a column of the matrix."""
        grid, column = self._grid, self._table.columns[matrix.across]
        shown = grid.fraction_format(column)

        def read(typed: str) -> str:
            return grid.read_cells([column], [[with_per_cent(typed, shown) or "-"]])[0][0][0]

        def fault_in(typed: str) -> str:
            return "The matrix has this column already." * (read(typed) != old and read(typed) in matrix.values)

        typed = in_per_cent(grid.spelling(column, old or ""), shown)
        return read(ask_text(self._window, title, f"If {column.text} is", typed, fault_in))

    def change_column(self) -> None:
        layout, left, table = self._grid.layout, self._grid.area.columns.start, self._table
        if layout.matrix and (old := layout.value(left)) is not None:
            new = self._ask_value(layout.matrix, "Change the heading", old)
            self._grid.edit("change of heading", layout.matrix.with_headings(table, {}, {old: new}))
            return
        if layout.heading(left) is NOTE:
            return
        at = layout.columns[left]
        columns = spliced(table.columns, at, self._ask("Change the column", table.columns[at]))
        across = columns[at].text * (columns[at].part == "if") if at == table.across_column else table.across
        self._grid.edit("change of column", replace(table, columns=columns, across=across))

    def delete_columns(self) -> None:
        rows, columns = self._grid.area
        layout, table = self._grid.layout, self._table
        if matrix := layout.matrix:
            values = {*map(layout.value, columns)} - {None}
            table = table.without_rows({at for (_, value), at in matrix.rows.items() if value in values})
            for at in () if values else reversed(matrix.keys[columns.start : columns.stop]):
                table = edits.with_columns(table, range(at, at + 1))
        else:
            table = edits.with_columns(replace(table, notes=()) if len(table.columns) in columns else table, columns)
        self._grid.edit("deletion of columns", table, Area.of(rows[0], columns[0]))

    def can_move_columns(self, by: int) -> bool:
        columns = edits.shifted(self._grid.area.columns, by)
        last = max(columns.stop, self._grid.area.columns.stop)
        return not self._grid.layout.matrix and columns.start >= 0 and last <= len(self._table.columns)

    def move_columns(self, by: int) -> None:
        rows, columns = self._grid.area
        moved = edits.with_columns_moved(self._table, columns, by)
        self._grid.edit("move of columns", moved, Area(rows, edits.shifted(columns, by)))

    def _fill(self, label: str, rows: range, cells: tuple[str, ...]) -> None:
        left = self._grid.area.columns.start
        try:
            self._grid.edit(label, self._grid.layout.with_block(rows.start, left, [cells] * len(rows)))
        except ValueError as cause:
            self._refuse("Nothing was changed.", str(cause))

    def _copy(self, layout: TableLayout, rows: range, columns: Iterable[int], above: list[list[str]]) -> None:
        from engine.formats.workbook.sheets import block_text

        headings, spelling = {at: layout.heading(at) for at in columns}, self._grid.spelling
        cells = ([spelling(each, layout.text(row, at) or "") for at, each in headings.items()] for row in rows)
        self._copied = block_text([*above, *cells])
        QApplication.clipboard().setText(self._copied)

    def _ask(self, title: str, column: Column) -> Column:
        rule = self._workspace.item
        assert isinstance(rule, Rule)
        return ask_column(self._window, title, column, checked_now(self._context, self._window), rule)
