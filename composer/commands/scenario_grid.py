"""Commands on the rows and cells of the grid of scenarios. Each change is one step to undo."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication, QWidget

from composer.commands.base import Commands
from composer.dialogs.dialects import read_asking
from composer.document.edits import as_new, unused_name
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.prompts import ask_choice, wait_for_rows
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.model.documents import Scenario
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.batch.workers import Progress
    from engine.scenarios.cells import CellEdit
    from engine.scenarios.table import ScenarioTable


class ScenarioGridCommands(Commands):
    """Adds, duplicates and deletes scenarios, arranges them, and copies and pastes their cells."""

    _copied = ""  # what was last put on the clipboard from here

    def __init__(self, context: Context, window: QWidget) -> None:
        super().__init__(context, window)
        self._rows = context.scenario_grid

    @property
    def _table(self) -> ScenarioTable:
        assert self._rows.table is not None
        return self._rows.table

    def add(self) -> None:
        """Adds a row of blank facts, with its name ready to be typed."""
        from engine.scenarios.cells import blank_scenario

        self._workspace.reveal(Spot.SCENARIOS)
        rows, name = self._rows, unused_name("New scenario", self._fact_sets.names)
        new = blank_scenario(rows.table, name) if rows.table else Scenario(name, self._fact_sets.blank_text())
        rows.edit("new scenario", (*rows.scenarios, new), len(rows.scenarios))
        rows.cell_wanted.emit(rows.row_of(len(rows.scenarios) - 1), 1)

    def duplicate(self) -> None:
        chosen, taken, scenarios = set(self._rows.chosen), set(self._fact_sets.names), []
        for at, each in enumerate(self._rows.scenarios):
            scenarios.append(each)
            if at in chosen:
                taken.add(name := unused_name(f"{each.name} copy", taken))
                scenarios.append(replace(as_new(each), name=name))
        self._rows.edit(f"duplication of {counted(len(chosen), 'scenario')}", tuple(scenarios), min(chosen) + 1)

    def delete(self) -> None:
        rows, chosen = self._rows, set(self._rows.chosen)
        first = rows.chosen_rows[0]
        nearest = (*rows.order[first:], *reversed(rows.order[:first]))
        current = next((each for each in nearest if each not in chosen), 0)
        kept = tuple(each for at, each in enumerate(rows.scenarios) if at not in chosen)
        count = counted(len(chosen), "scenario")
        rows.edit(f"deletion of {count}", kept, current - sum(each < current for each in chosen), pins=False)
        self._announce(f"Deleted {count}. Undo brings {'them' if len(chosen) > 1 else 'it'} back.")

    def switch_failures_only(self) -> None:
        self._workspace.reveal(Spot.SCENARIOS)
        self._rows.switch_failures_only()

    def next_failure(self) -> None:
        is_shown = self._rows.is_shown
        self._workspace.reveal(Spot.SCENARIOS)
        self._rows.go_to_failure(is_next=is_shown)
        if not self._context.scenario_runs.failure_count:
            self._announce("No scenario fails.")

    def sort(self) -> None:
        self._rows.sort_by(self._rows.columns[self._rows.column])

    def add_column(self) -> None:
        columns = {each.heading: each for each in self._table.further_columns()}
        if not columns:
            self._refuse("There is no column to add.", "Every member of the facts has its columns already.")
        question = "What do you want to give, or to expect? The column stays once a scenario has a value in it."
        self._rows.add_column(columns[ask_choice(self._window, "Add a column", question, [*columns])])

    def copy(self, *, with_headings: bool = False) -> None:
        """Copies the selected rows under the selected columns. With headings, it copies the whole of those rows."""
        from engine.formats.workbook.sheets import block_text
        from engine.scenarios.cells import editable_text

        table, results = self._table, self._context.scenario_runs.results
        scenarios = [self._rows.scenarios[each] for each in self._rows.chosen]
        places = sorted({at for each in self._rows.areas for at in each.columns})
        columns = table.columns if with_headings else [table.columns[at] for at in places]

        def lines(progress: Progress) -> Iterator[list[str]]:
            if with_headings:
                yield [each.heading for each in columns]
            for done, scenario in enumerate(scenarios):
                progress("Copying", done, len(scenarios))
                yield [editable_text(table, scenario, each, results.get(id(scenario))) for each in columns]

        self._copied = wait_for_rows(self._window, "Copying scenarios", lambda progress: block_text(lines(progress)))
        QApplication.clipboard().setText(self._copied)

    def paste(self) -> None:
        """Pastes from the first selected cell on. One cell fills the selection, and rows with headings go by name."""
        from engine.formats.workbook.sheets import read_block
        from engine.scenarios.cells import OWN_DIALECT, CellsError, edits_by_name, headed_columns

        if not (text := QApplication.clipboard().text()):
            return
        rows, table, is_own = self._rows, self._table, text == self._copied
        with self._reporting("Nothing was pasted."):
            block = self._wait("Pasting", read_block, text)
            if len(block) > 1 and (columns := headed_columns(table, block[0])):
                edits = partial(edits_by_name, rows.scenarios, columns, block[1:])
            elif not rows.areas:
                raise CellsError(["Select the cell at which to paste, or copy the headings too."])
            elif len(block) == len(block[0]) == 1:
                edits = partial(self._filling, block[0][0])
            else:
                edits = partial(self._laid_out, block, skips_results=is_own)
            self._change("paste into scenarios", edits, OWN_DIALECT if is_own else UNSTATED)

    def clear(self) -> None:
        with self._reporting("Nothing was cleared."):
            self._change("clearing of scenarios' cells", partial(self._filling, ""))

    def _filling(self, text: str) -> Iterator[CellEdit]:
        """The same text in each selected cell. Among several, those that a run gives are passed over."""
        from engine.scenarios.cells import CellEdit

        rows = self._rows
        places = {at for each in rows.areas for at in each.columns}
        skipped = {at for at in places if rows.columns[at].kind in ("result", "actual")}
        for area in rows.areas:
            columns = [at for at in area.columns if at not in skipped or skipped == places]
            yield from (CellEdit(rows.order[row], rows.columns[at], text) for row in area.rows for at in columns)

    def _laid_out(self, block: Sequence[Sequence[str]], *, skips_results: bool) -> Iterator[CellEdit]:
        """The block from the first selected cell on. Without a filter, rows beyond the last become new scenarios."""
        from engine.scenarios.cells import CellEdit, CellsError

        rows = self._rows
        top, left = min((each.rows.start, each.columns.start) for each in rows.areas)
        columns = rows.columns[left : left + len(block[0])]
        if len(columns) < len(block[0]):
            room = f"there is room for {len(columns):,} from {columns[0].heading} on"
            raise CellsError([f"You copied {len(block[0]):,} columns, but {room}."])
        if len(block) > (shown := len(rows.order) - top) and len(rows.order) < len(rows.scenarios):
            room = f"the filter shows {shown:,} from here on"
            raise CellsError([f"You copied {len(block):,} rows, but {room}. To add scenarios, take the filter off."])
        for row, cells in enumerate(block, top):
            index = rows.order[row] if row < len(rows.order) else len(rows.scenarios) + row - len(rows.order)
            for column, text in zip(columns, cells, strict=True):
                if not (skips_results and column.kind in ("result", "actual")):
                    yield CellEdit(index, column, text)

    def _change(self, label: str, edits: Callable[[], Iterator[CellEdit]], dialect: Dialect = UNSTATED) -> None:
        from engine.scenarios.cells import with_cells

        rows, table, old = self._rows, self._table, self._rows.scenarios

        def read(dialect: Dialect, progress: Progress) -> tuple[Scenario, ...]:
            return with_cells(table, old, edits(), dialect, progress=partial(progress, "Reading"))

        rows.set_typing(True)  # the edits go by the rows and columns as they are now
        try:
            new, _ = read_asking(self._window, "Changing scenarios", read, dialect, wait_for_rows)
        finally:
            rows.set_typing(False)
        rows.edit(label, new)
        changed, added = sum(a is not b for a, b in zip(old, new, strict=False)), len(new) - len(old)
        self._announce(f"Changed {counted(changed, 'scenario')}{f', and added {added:,}' if added else ''}.")
