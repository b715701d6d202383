"""The Scenarios tab: the grid, with its tools above it and the current scenario's expectations below."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QProgressBar

from composer.panels.scenarios.expectations import ExpectationsPane
from composer.panels.scenarios.grid import ScenarioView
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import (
    ElidedLabel,
    Message,
    action_button,
    button,
    check_box,
    menu_button,
    named,
    search_box,
)
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, boxed, column, row, splitter
from composer.widgets.panel import Hint, Panel
from engine.model.words import counted
from engine.scenarios.running import coverage_words

_MORE = (
    "add_scenario",
    "run_scenarios",
    "next_failure",
    "add_scenario_column",
    "copy_scenarios",
    "duplicate_scenarios",
    "delete_scenarios",
    "import_scenarios",
    "export_scenarios",
    "propose_scenarios",
    "test_mutations",
)
_DETAIL_LINES, _FILTER_LINES = 8, 4
_LOW_LINES, _LOWEST_LINES = 20, 12  # in a lower panel the expectations are folded, and then hidden
_GAP = 8
_MARGINS = 14, 0, 12, 0


class ScenariosPanel(Panel):
    """Shows the scenarios as a grid, above what the current one expects."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._runs, self._grid, actions = context.scenario_runs, context.scenario_grid, context.actions
        self._view, self._detail = ScenarioView(context), ExpectationsPane(context)
        self._filter = search_box("Filter the scenarios", "Filter")
        self._filter.textChanged.connect(self._filter_by)
        self._filter.returnPressed.connect(self._view.setFocus)
        self._failures = check_box("Failures only")
        self._failures.clicked.connect(self._grid.switch_failures_only)
        self._tools = [
            action_button(actions["add_scenario"], text="+ Scenario"),
            action_button(actions["import_scenarios"], text="Import…"),
            action_button(actions["export_scenarios"], text="Export…"),
            action_button(actions["test_mutations"], text="How good are they?"),
        ]
        for each in self._tools:
            each.setMinimumWidth(1)  # in a narrow window they give way, since More has them too
        self._more = menu_button("More", "More for scenarios", (actions[name] for name in _MORE))
        bar = row(self._filter, self._failures, STRETCH, *self._tools, self._more, margins=(14, 6, 12, 4), spacing=_GAP)
        self._objection = named(Message(), "Problem in the cell")
        self._summary = named(ElidedLabel(look="muted"), "Coverage")
        self._progress = named(QProgressBar(), "Scenarios run so far")
        self._progress.setTextVisible(False)
        self._progress.setFixedSize(120, 8)
        self._cancel = named(button("Cancel", self._runs.cancel), "Cancel the scenarios")
        self._run = action_button(actions["run_scenarios"], text="Run all")
        self._accept = named(button("", self._view.selectAll), "Accept all that are shown")
        self._accept.clicked.connect(actions["accept_outcome"].trigger)
        foot = row(
            self._summary,
            self._progress,
            self._cancel,
            self._accept,
            self._run,
            margins=_MARGINS,
            spacing=10,
            grow=[self._summary],
        )
        upper = boxed(
            column(bar, self._view, column(self._objection, margins=_MARGINS), foot, spacing=0, grow=[self._view])
        )
        self._body = splitter(
            Qt.Orientation.Vertical, (upper, 400, 1), (self._detail, _DETAIL_LINES * line_height(), 0)
        )
        self._hint = Hint(
            "A scenario is a set of test facts with the outcome that you expect of them. "
            "Scenarios run again after each edit, and show what it broke.",
            action_button(actions["keep_scenario"], "primary", "Keep the test facts"),
            action_button(actions["add_scenario"], text="+ Scenario"),
            action_button(actions["propose_scenarios"], text="Propose scenarios"),
            action_button(actions["import_scenarios"], text="Import…"),
        )
        self.setLayout(column(self._hint, self._body))
        self._view.objected.connect(self._objection.say)
        self._detail.folded.connect(self._share_height)
        self._view.detail_wanted.connect(self._detail.focus)
        context.on_reveal(Spot.SCENARIOS, self._reveal)
        self._is_shared_by_hand = False
        self._body.splitterMoved.connect(lambda *_: setattr(self, "_is_shared_by_hand", True))
        self._grid.changed.connect(self._refresh)
        self._grid.job.busy_changed.connect(self._show_progress)
        self._runs.progressed.connect(self._show_progress)

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._grid.set_shown(True)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._view.commit()
            self._objection.say("")
            self._grid.set_shown(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._detail.set_low(self.height() < _LOW_LINES * line_height())
        self._share_height()
        self._share_width()

    def _share_width(self) -> None:
        """Shows as many of the tools as leave the filter its room."""
        kept = sum(each.sizeHint().width() + _GAP for each in (self._failures, self._more))
        room, least = self.width() - kept - sum(_MARGINS) - _GAP, _FILTER_LINES * line_height()
        for each in self._tools:
            needed = each.sizeHint().width() + _GAP
            each.setVisible(fits := room - needed >= least)
            room -= needed * fits
        self._filter.setMaximumWidth(max(least, min(room, 3 * least)))

    def _share_height(self) -> None:
        """The expectations get the room that a few scenarios leave, up to half."""
        is_crowded = self._detail.is_folded and self.height() < _LOWEST_LINES * line_height()
        self._detail.setVisible(bool(self._grid.order) and not is_crowded)
        if self._detail.is_folded:
            self._body.setSizes([self.height(), 1])
        elif not self._is_shared_by_hand:
            rows = (len(self._grid.scenarios) + 1) * self._view.verticalHeader().defaultSectionSize()
            spare = self.height() - rows - _DETAIL_LINES * line_height()  # the bars and the headings take as much
            least = max(min(_DETAIL_LINES * line_height(), self.height() // 4), self._detail.minimumSizeHint().height())
            below = max(least, min(spare, self.height() // 2))
            if self._detail.isVisible() and abs(self._body.sizes()[1] - below) > 1:
                self._body.setSizes([self.height() - below, below])

    def _reveal(self, detail: str = "") -> None:
        (self._filter if detail == "filter" else self._view).setFocus()
        if detail == "filter":
            self._filter.selectAll()
        elif detail == "failure":
            self._grid.go_to_failure()

    def _filter_by(self, text: str) -> None:
        self._grid.arrange(replace(self._grid.listing, words=tuple(text.casefold().split())))

    def _refresh(self) -> None:
        grid, listing, failures = self._grid, self._grid.listing, self._runs.failure_count
        self._hint.setVisible(not grid.scenarios)
        self._body.setVisible(bool(grid.scenarios))
        self._share_height()
        if self._filter.text().strip() and not listing.words:
            self._filter.clear()
        self._failures.setChecked(listing.failures_only)
        self._failures.setText(f"Failures only ({failures:,})" if failures else "Failures only")
        is_reviewing = listing.failures_only and bool(failures and grid.order) and not grid.job.is_pending
        self._accept.setVisible(is_reviewing and not self._workspace.document.is_read_only)
        self._accept.setText(f"Accept all {len(grid.order):,}" if len(grid.order) > 1 else "Accept it")
        self._share_width()
        if listing.words:
            self._view.empty_text = f"No {'failure' if listing.failures_only else 'scenario'} matches the filter."
        else:
            self._view.empty_text = "✓ No scenario fails." if self._runs.is_fresh else "No failure is known so far."
        self._show_progress()

    def _show_progress(self) -> None:
        runs, is_long = self._runs, bool(self._runs.progress_words)
        self._progress.setVisible(is_long)
        self._progress.setRange(0, runs.progress[1] or 1)
        self._progress.setValue(runs.progress[0])
        self._cancel.setVisible(is_long)
        self._run.setVisible(not is_long)
        self._summary.say(" · ".join(filter(None, (self._count_words(), runs.progress_words or self._run_words()))))

    def _count_words(self) -> str:
        listed, every = len(self._grid.order), len(self._grid.scenarios)
        if self._grid.job.is_busy and self._grid.listing.words:
            return "Filtering…"
        if listed < every:
            return f"{listed:,} of {every:,} shown"
        if self._runs.report is None and not self._runs.is_fresh:
            return ""
        samples = self._runs.report.samples if self._runs.report else every
        tests = counted(every - samples, "scenario") if every > samples else ""
        return ", ".join(filter(None, (tests, counted(samples, "sample") if samples else "")))

    def _run_words(self) -> str:
        runs = self._runs
        if runs.is_fresh and runs.report is None:
            return "Type an expected value, or accept the actual ones, to make a test."
        if runs.is_fresh and runs.report:
            return f"They reach {coverage_words(runs.report.coverage.values()) or 'no rule'}"
        if runs.is_running or not runs.waits_to_be_asked:
            return "Running…" if runs.is_running else "Not run since the last edit"
        return "With a host module, scenarios run only when you ask."
