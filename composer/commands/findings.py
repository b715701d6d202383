"""Commands that start the checks, and debug or waive a finding."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.prompts import Cancelled, ask_text

if TYPE_CHECKING:
    from engine.analysis.checks.findings import Finding


class FindingCommands:
    """Acts on the finding that is chosen in Problems."""

    def __init__(self, context: Context, window: QWidget) -> None:
        self._context, self._window = context, window
        self._workspace, self._findings = context.workspace, context.findings

    def check(self) -> None:
        self._workspace.reveal(Spot.PROBLEMS)
        self._findings.start()

    def debug(self) -> None:
        finding = self._chosen()
        if finding.example is None:
            self._workspace.announced.emit("This finding holds for all facts, so it has no example.")
        else:
            self._context.player.debug(finding.example, f"Example for “{finding.rules[0]}”", finding.shown_at)

    def waive(self) -> None:
        """Waives the finding, or takes its waiver back."""
        from engine.analysis.checks.findings import reason_to_waive, unwaived, waived

        finding, workspace = self._chosen(), self._workspace
        if not self._findings.is_fresh:  # the rules that it names may have moved
            workspace.announced.emit("The rules are still being checked. Try again in a moment.")
        elif not finding.can_be_waived:
            workspace.announced.emit("A finding on a named condition cannot be waived.")
        elif reason_to_waive(workspace.ruleset, finding) is not None:
            workspace.edit_ruleset("removal of waiver", unwaived(workspace.ruleset, finding))
        else:
            question = f"{finding.message}\n\nWhy is this as it should be?"
            reason = ask_text(self._window, "Waive the finding", question, "", _fault_in_reason)
            workspace.edit_ruleset("waiver", waived(workspace.ruleset, finding, reason))

    def _chosen(self) -> Finding:
        if self._findings.chosen is None:
            self._workspace.reveal(Spot.PROBLEMS)
            self._workspace.announced.emit("Choose a finding in Problems first.")
            raise Cancelled
        return self._findings.chosen


def _fault_in_reason(text: str) -> str:
    return "" if text else "Give a reason. It is kept with the rules, for whoever reads them next."
