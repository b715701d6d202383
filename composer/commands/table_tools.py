"""Commands that work a decision table as a spreadsheet would: many cells at once, notes, and what is shown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import product

from composer.commands.base import Commands
from composer.dialogs.tables import CellChange, ask_adjustment, ask_replacement
from composer.document import table_edits as edits
from composer.document.table_edits import Adjustment, Area
from composer.document.table_layout import NOTE, GridPlace, TableListing, next_sort
from composer.widgets.prompts import ask_text, checked_now
from engine.facts.display import in_per_cent, is_percentage, with_per_cent
from engine.model import types
from engine.model.tables import TO_FILL, Column
from engine.model.words import counted


class TableTools(Commands):
    """Sorts and filters the grid, and changes many of its cells as one step to undo."""

    def sort(self) -> None:
        old = self._grid.layout.listing
        sort = next_sort(self._grid.area.columns.start, old.sorted_by, is_descending=old.is_descending)
        self._grid.arrange(TableListing(old.words, *sort))

    def edit_note(self) -> None:
        grid, table = self._grid, self._grid.layout.table
        if (row := grid.current_row) is not None:
            note = ask_text(self._window, "Note", f"Note on row {row + 1}", table.note(row), lambda _: "")
            grid.edit("change of note", edits.with_notes(table, {row: note}), grid.area)

    def replace(self) -> None:
        """Replaces text in the selected cells or, if only one is selected, in all that are shown."""
        grid, layout = self._grid, self._grid.layout
        is_all = len(grid.rows) * len(grid.area.columns) <= 1
        area = Area(range(len(layout.order)), range(len(layout.columns))) if is_all else grid.area

        def changes(wanted: re.Pattern[str], new: str) -> Iterator[CellChange]:
            @cache
            def replaced(column: Column, is_note: bool, text: str) -> str:
                column = NOTE if is_note else column
                typed, shown = grid.spelling(column, text), grid.fraction_format(column)
                changed, found = wanted.subn(lambda _: new, in_per_cent(typed, shown))
                return grid.read_cells([column], [[with_per_cent(changed, shown)]])[0][0][0] if found else text

            for place, column, text in self._cells(area):
                if (changed := replaced(column, column is NOTE, text)) != text:
                    yield self._change(place, changed)

        scope = "all cells that are shown" if is_all else "the selected cells"
        self._apply("replacement", changes(*ask_replacement(self._window, scope, changes)))

    def adjust(self) -> None:
        """Changes the selected numbers. Bands in If columns stay, unless only they are selected."""
        grid, layout = self._grid, self._grid.layout
        columns = [each for each in map(layout.heading, grid.area.columns) if each is not NOTE]
        part = "then" if any(each.part == "then" for each in columns) else "if"
        kinds = {each: grid.value_type(each) for each in columns if each.part == part}
        numeric = [each for each, kind in kinds.items() if kind in types.NUMBERS]
        units = {each: Decimal("0.01" if is_percentage(grid.fraction_format(each)) else 1) for each in numeric}
        if not units:
            self._refuse("There are no numbers to change.", "Select cells in a column of numbers first.")
        area, skipped = grid.area, set[GridPlace]()

        def changes(adjustment: Adjustment) -> Iterator[CellChange]:
            for place, column, text in self._cells(area):
                if column is NOTE or column not in units:
                    continue
                if (new := adjustment.applied(text, units[column])) is None:
                    skipped.add(place)
                elif new != text:
                    if kinds[column] in types.WHOLE_NUMBERS and re.search(r"[0-9]\.[0-9]", new):
                        raise ValueError(f"{column.text} holds whole numbers, and {text} would be {new}. Round to 1.")
                    yield self._change(place, new)

        self._apply("change by an amount", changes(ask_adjustment(self._window, changes)), skipped)

    def add_missing_rows(self) -> None:
        from engine.analysis.checks.tables import missing_rows

        grid, checked, key = self._grid, checked_now(self._context, self._window), self._workspace.selection.item
        layout, table = grid.layout, grid.layout.table
        assert key is not None
        try:
            found = self._wait("Looking for gaps", missing_rows, checked, key[1])
        except ValueError as cause:
            self._refuse("No rows were added.", str(cause))
        if not found:
            self._announce("No rows are missing.")
            return
        if matrix := layout.matrix:
            new = matrix.with_results(
                table, {matrix.crossing(e): dict.fromkeys(matrix.results, TO_FILL) for e in found}
            )
        else:
            new = edits.with_rows(table, range(len(table.rows), len(table.rows)), found)
        grid.edit("addition of missing rows", new)
        grid.show_cell(new.rows.index(found[0]), found[0].index(TO_FILL))
        self._announce(f"Added {counted(len(found), 'row')}. Fill in the marked cells.")

    def _cells(self, area: Area) -> Iterator[tuple[GridPlace, Column, str]]:
        layout = self._grid.layout
        for place in product(area.rows, area.columns):
            if (text := layout.text(*place)) and text != "-":
                yield place, layout.heading(place[1]), text

    def _change(self, place: GridPlace, text: str) -> CellChange:
        grid, layout = self._grid, self._grid.layout
        row = grid.line_words(place[0]) if layout.matrix else f"Row {layout.order[place[0]] + 1}"
        column = layout.heading(place[1])
        old, new = (grid.displayed(column, each) for each in (layout.text(*place) or "", text))
        return CellChange(place, f"{row} · {grid.value_words(place[1]) or column.text}", old, new, text)

    def _apply(self, label: str, changes: Iterator[CellChange], skipped: set[GridPlace] | None = None) -> None:
        grid = self._grid
        try:
            cells = self._wait("Changing cells", lambda: {each.place: each.text for each in changes})
            grid.edit(label, self._wait("Changing cells", grid.layout.with_cells, cells), grid.area)
        except ValueError as cause:
            self._refuse("Nothing was changed.", str(cause))
        left = f" Left {counted(len(skipped), 'cell')} without a plain number alone." if skipped else ""
        self._announce(f"Changed {counted(len(cells), 'cell')}.{left}")
