"""The grid of scenarios, as its panel and its commands see it: which rows it lists, and which cells are selected."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QLocale, QObject, Signal

from composer.document.table_edits import Area
from composer.document.table_layout import next_sort, sorted_rows
from composer.state.background import LatestJob
from composer.state.checks import Checks
from composer.state.scenarios import ScenarioRuns
from composer.state.workspace import Workspace
from engine.background import paced
from engine.model.documents import Scenario

if TYPE_CHECKING:
    from engine.scenarios.running import ScenarioResult
    from engine.scenarios.table import ScenarioColumn, ScenarioTable

_FIRST_ROWS = 100  # give the columns at once, while the rest are looked through
_PAUSE_MS = 200


@dataclass(frozen=True, slots=True)
class ScenarioListing:
    """Which scenarios are listed, and in what order."""

    words: tuple[str, ...] = ()
    failures_only: bool = False
    sorted_by: ScenarioColumn | None = None
    is_descending: bool = False

    @property
    def goes_by_results(self) -> bool:
        return self.failures_only or (self.sorted_by is not None and self.sorted_by.kind in ("result", "actual"))

    def order(
        self,
        table: ScenarioTable,
        scenarios: Sequence[Scenario],
        verdict: Callable[[Scenario], ScenarioResult | None],
        pinned: int | None,
    ) -> Sequence[int]:
        """The indexes of the scenarios to list. The pinned one is among them even if it does not match."""
        if self == ScenarioListing():
            return range(len(scenarios))

        def matches(scenario: Scenario) -> bool:
            if self.failures_only and not is_failure(verdict(scenario)):
                return False
            return not self.words or table.has(scenario, self.words, verdict(scenario))

        order = [at for at, each in enumerate(paced(scenarios)) if at == pinned or matches(each)]
        if self.sorted_by is None:
            return order
        column = table.column(self.sorted_by.kind, self.sorted_by.path)
        keys = {at: table.sort_key(scenarios[at], column, verdict(scenarios[at])) for at in paced(order)}
        return sorted_rows(keys, is_descending=self.is_descending)


def is_failure(result: ScenarioResult | None) -> bool:
    return result is not None and result.status != "passed" and bool(result.scenario.expectations)


class ScenarioGrid(QObject):
    """The listed scenarios and the selected cells. It does no work for them while the grid is out of view.

    Whatever takes a look at every scenario is done in the background, so `table` and `order` may lag behind an edit.
    `order` always holds indexes of `scenarios`, however.
    """

    changed = Signal()
    selection_changed = Signal()
    commands_changed = Signal()  # which of them apply. Most changes of the selection leave that alone
    cell_wanted = Signal(int, int)  # a row and a column of the grid

    def __init__(self, workspace: Workspace, checks: Checks, runs: ScenarioRuns) -> None:
        super().__init__(workspace)
        self._workspace, self._checks, self._runs = workspace, checks, runs
        self.job = LatestJob(self, cuts_short=True)
        self.is_shown = False
        self.listing = ScenarioListing()
        self.table: ScenarioTable | None = None
        self.scenarios: tuple[Scenario, ...] = ()
        self.order: Sequence[int] = range(0)
        self.areas: list[Area] = []  # the selected cells
        self.column = 0  # of the current cell
        self._added_columns: dict[ScenarioColumn, None] = {}  # they stay even while they are empty
        self._pinned: int | None = None  # the scenario that is being worked on, which no filter must take away
        self._is_table_stale = self._is_editing = False
        self._is_typing, self._is_overdue = False, False
        self._wants_failure = self._wants_top = False
        self._place: object = None
        self._ruleset, self._facts = workspace.ruleset, 0
        self._checked: object = None
        self._results: object = None
        for signal in (workspace.changed, checks.changed, runs.changed):
            signal.connect(self._follow)
        self._offered: object = None
        self.selection_changed.connect(self._follow_offer)

    @property
    def columns(self) -> Sequence[ScenarioColumn]:
        from engine.scenarios.table import NAME, RESULT

        return self.table.columns if self.table else (RESULT, NAME)

    @property
    def listed(self) -> list[Scenario]:
        """The scenarios as they are filtered and sorted. A filter that is out of view leaves none out."""
        return [self.scenarios[each] for each in self.order] if self.is_shown else [*self.scenarios]

    @property
    def has_cells(self) -> bool:
        return self.is_shown and self.table is not None and bool(self.areas)

    @property
    def has_chosen(self) -> bool:
        return bool(self.areas if self.is_shown else self.scenarios)

    @property
    def chosen_rows(self) -> list[int]:
        return sorted({row for each in self.areas for row in each.rows})

    @property
    def chosen_count(self) -> int:
        return len(self.areas[0].rows) if len(self.areas) == 1 else len(self.chosen_rows)

    @property
    def chosen(self) -> list[int]:
        """The indexes of the scenarios that a command acts on: those selected, or out of view just the test facts."""
        return [self.order[row] for row in self.chosen_rows] if self.is_shown else [self._facts][: len(self.scenarios)]

    def row_of(self, index: int) -> int:
        """Where a scenario is listed, or -1."""
        try:
            return self.order.index(index)
        except ValueError:
            return -1

    def set_shown(self, is_shown: bool) -> None:
        self.is_shown = is_shown
        self._runs.include_samples(is_shown)
        if is_shown:
            self._make_first_table()
            self._arrange()
            self.changed.emit()
        else:
            self.job.cancel()
            self._wants_failure = self._wants_top = False
        self.selection_changed.emit()

    def set_typing(self, is_typing: bool) -> None:
        """Rows and columns stay where they are while a cell is open."""
        self._is_typing = is_typing
        if not is_typing and self._is_overdue:
            self._arrange(_PAUSE_MS)

    def select(self, areas: list[Area], column: int) -> None:
        self.areas, self.column = areas, column
        self.selection_changed.emit()

    def visit(self, row: int) -> None:
        """Makes the scenario in that row the test facts."""
        if self.order[row] != self._facts:
            self._facts, self._pinned = self.order[row], None
            self._workspace.select_facts(self._facts)

    def arrange(self, listing: ScenarioListing) -> None:
        if listing != self.listing:
            is_typed = listing.words != self.listing.words
            self.listing, self._pinned = listing, None
            self._arrange(_PAUSE_MS if is_typed and listing.words else 0)
            self.changed.emit()
            self.selection_changed.emit()

    def switch_failures_only(self) -> None:
        self.arrange(replace(self.listing, failures_only=not self.listing.failures_only))

    def sort_by(self, column: ScenarioColumn) -> None:
        old, self._wants_top = self.listing, True
        sorted_by, is_descending = next_sort(column, old.sorted_by, is_descending=old.is_descending)
        self.arrange(replace(old, sorted_by=sorted_by, is_descending=is_descending))

    def add_column(self, column: ScenarioColumn) -> None:
        from engine.scenarios.table import ScenarioTable

        if self.table:
            self._added_columns[column] = None
            kept = (each for each in self.table.columns if each.kind != "actual")
            self.table = ScenarioTable(self.table.checked, (), (*kept, column))
            self.changed.emit()
            self.cell_wanted.emit(max(self.row_of(self._facts), 0), self.table.columns.index(column))

    def go_to_failure(self, *, is_next: bool = False) -> None:
        """Goes to the first failure, or the one after the current row. A filter that hides them all is taken off."""
        self._wants_failure = False
        start = self.row_of(self._facts) + 1 if is_next else 0
        for row in (*range(start, len(self.order)), *range(start)):
            if is_failure(result := self._runs.verdict(scenario := self.scenarios[self.order[row]])):
                faults = (self.table and self.table.status(scenario, each, result) for each in self.columns)
                self.cell_wanted.emit(row, next((at for at, e in enumerate(faults) if e in ("failed", "error")), 0))
                return
        if self.listing.words and self._runs.failure_count:
            self.arrange(replace(self.listing, words=()))
        self._wants_failure = self.job.is_pending and self._runs.failure_count > 0

    def type_into(self, row: int, column: int, text: str) -> None:
        """Changes one cell. Raises CellsError."""
        from engine.scenarios.cells import CellEdit, with_cells

        if self.table:
            edit = CellEdit(self.order[row], self.columns[column], text)
            has_point = QLocale.system().decimalPoint() == "."  # where it is a comma, 1.000 may be meant as a thousand
            scenarios = with_cells(self.table, self.scenarios, [edit], usual_mark="point" if has_point else "")
            self._added_columns[edit.column] = None
            self._is_editing = True  # as in a spreadsheet, the row is not sorted away from under the cursor
            try:
                self.edit("change of a scenario's cell", scenarios)
            finally:
                self._is_editing = False

    def edit(
        self, label: str, scenarios: tuple[Scenario, ...], current: int | None = None, *, pins: bool = True
    ) -> None:
        """Makes one undoable change. Unless it `pins` the current scenario, a filter may then leave that out."""
        workspace = self._workspace
        facts = max(0, min(self._facts if current is None else current, len(scenarios) - 1))
        ruleset = replace(workspace.ruleset, scenarios=scenarios)
        workspace.edit_ruleset(label, ruleset, replace(workspace.selection, facts=facts))
        if not pins:
            self._pinned = None

    def _follow(self) -> None:
        ruleset, facts, place = self._workspace.ruleset, self._workspace.selection.facts, self._checks.subject.place
        old, new, checked, results = self.scenarios, ruleset.scenarios, self._checks.checked, self._runs.results
        is_stale = (new is not old and not self._is_editing) or checked is not self._checked
        is_due = is_stale or (results is not self._results and self.listing.goes_by_results)
        if place != self._place:
            self.listing, self.table, self._added_columns, self._pinned = ScenarioListing(), None, {}, None
            self.order, is_stale, is_due = range(len(new)), True, True
        elif new is not old or (facts != self._facts and ruleset is self._ruleset):
            self._pinned = facts
            if len(new) != len(old):
                self.order = self._carried_over(new)
            is_due = is_due or self.row_of(facts) < 0
        self._place, self._ruleset, self._facts, self.scenarios = place, ruleset, facts, new
        self._checked, self._results = checked, results
        self._is_table_stale |= is_stale
        if self.is_shown:
            self._make_first_table()
            if is_due:
                self._arrange(_PAUSE_MS if new is not old and len(new) == len(old) else 0)
            self.changed.emit()

    def _follow_offer(self) -> None:
        offered = self.is_shown, self.table is None, self.has_cells, self.listing.failures_only
        if offered != self._offered:
            self._offered = offered
            self.commands_changed.emit()

    def _carried_over(self, new: tuple[Scenario, ...]) -> Sequence[int]:
        """The order after scenarios came or went, for until they are arranged anew."""
        if isinstance(self.order, range):
            return range(len(new))
        places, known = {id(each): at for at, each in enumerate(new)}, set(map(id, self.scenarios))
        kept = [places[key] for key in (id(self.scenarios[at]) for at in self.order) if key in places]
        return kept + [at for key, at in places.items() if key not in known]

    def _make_first_table(self) -> None:
        from engine.scenarios.table import ScenarioTable

        checked = self._checks.checked
        if checked and self.scenarios and self.table is None:
            self.table = ScenarioTable(checked, self.scenarios[:_FIRST_ROWS], self._added_columns)
            self.selection_changed.emit()

    def _arrange(self, pause_ms: int = 0) -> None:
        self._is_overdue = False
        if self.is_shown:
            self.job.debounce(pause_ms, self._start)

    def _start(self) -> None:
        from engine.scenarios.table import ScenarioTable

        checked, scenarios, results = self._checks.checked, self.scenarios, self._runs.results
        if checked is None:
            return
        known, added = None if self._is_table_stale else self.table, [*self._added_columns]
        order = partial(self.listing.order, verdict=lambda each: results.get(id(each)), pinned=self._pinned)

        def work(_: object) -> tuple[ScenarioTable, Sequence[int]]:
            table = known or ScenarioTable(checked, scenarios, added)
            return table, order(table, scenarios)

        self.job.start(work, lambda answer: self._accept(*answer, added))

    def _accept(self, table: ScenarioTable, order: Sequence[int], added: list[ScenarioColumn]) -> None:
        if self._is_typing or (added != [*self._added_columns] and {*self._added_columns} - {*table.columns}):
            self._is_overdue = True
            self.set_typing(self._is_typing)
            return
        row = self.row_of(self._facts) if self.listing.failures_only and len(self.order) < len(self.scenarios) else 0
        self.table, self._is_table_stale = table, False
        if order != self.order:  # the view keeps its selection for as long as this is the same object
            self.order = order
        if order and self.row_of(self._facts) < 0:
            self.visit(max(0, min(row, len(order) - 1)))
        self.changed.emit()
        if self._wants_top:
            self._wants_top = False
            self.cell_wanted.emit(0, self.column)
        if self._wants_failure:
            self.go_to_failure()
