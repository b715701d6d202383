"""Commands that start the checks, and debug or waive a finding."""

from __future__ import annotations

from typing import TYPE_CHECKING

from composer.commands.base import Commands
from composer.state.workspace import Spot
from composer.widgets.prompts import Cancelled, ask_text

if TYPE_CHECKING:
    from engine.analysis.checks.findings import Finding


class FindingCommands(Commands):
    """Acts on the finding that is chosen in Problems."""

    def check(self) -> None:
        self._workspace.reveal(Spot.PROBLEMS)
        self._context.findings.start()

    def debug(self) -> None:
        finding = self._chosen()
        if finding.example is None:
            self._announce("This finding holds for all facts, so it has no example.")
        else:
            self._player.debug(finding.example, f"Example for “{finding.rules[0]}”", finding.shown_at)

    def waive(self) -> None:
        """Waives the finding, or takes its waiver back."""
        from engine.analysis.checks.findings import reason_to_waive, unwaived, waived

        finding, workspace = self._chosen(), self._workspace
        if not self._context.findings.is_fresh:  # the rules that it names may have moved
            self._announce("The rules are still being checked. Try again in a moment.")
        elif not finding.can_be_waived:
            self._announce("A finding on a named condition cannot be waived.")
        elif reason_to_waive(workspace.ruleset, finding) is not None:
            workspace.edit_ruleset("removal of waiver", unwaived(workspace.ruleset, finding))
        else:
            question = f"{finding.message}\n\nWhy is this as it should be?"
            reason = ask_text(self._window, "Waive the finding", question, "", _fault_in_reason)
            workspace.edit_ruleset("waiver", waived(workspace.ruleset, finding, reason))

    def _chosen(self) -> Finding:
        if self._context.findings.chosen is None:
            self._workspace.reveal(Spot.PROBLEMS)
            self._announce("Choose a finding in Problems first.")
            raise Cancelled
        return self._context.findings.chosen


def _fault_in_reason(text: str) -> str:
    return "" if text else "Give a reason. It is kept with the rules, for whoever reads them next."
