"""Every step on a line of its own."""

from __future__ import annotations

from composer.panels.timeline.summaries import step_summary, step_title
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.rows import Cell, Row
from composer.widgets.table import ListModel, Table
from composer.wording import listing

_RESULTS = {True: Cell("✓ true", "good"), False: Cell("– false", "muted"), None: Cell("✕ error", "error")}


class TracePanel(Table):
    def __init__(self, context: Context) -> None:
        super().__init__("Trace", ListModel(("Step", "Rule", "If", "What happened", "Woke")), (10, 28, 10, 0, 36))
        self._workspace, self._player = context.workspace, context.player
        self.empty_text = "After a run, every step is listed here with what it changed and printed. Press F5 to run."
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.visited.connect(lambda number: self._player.go_to(number + 1))
        context.on_reveal(Spot.TRACE, self.setFocus)
        self._player.changed.connect(self._refresh)

    def _refresh(self) -> None:
        self.rows.show(len(self._player.steps), self._row)
        self.mark(self._player.position - 1)

    def _row(self, index: int) -> Row:
        step, rules = self._player.steps[index], self._workspace.ruleset.rules
        woke = f"woke {listing([rules[each].name for each in step.woke])}" if step.woke else ""
        title = Cell(step_title(step), "text" if index < self._player.position else "muted")
        summary = step_summary(self._player, index + 1)
        return Row((Cell(f"{index + 1:,}", "muted"), title, _RESULTS[step.result], summary, Cell(woke, "muted")))
