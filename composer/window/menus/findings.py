"""The commands on findings, and those that propose facts, which end the Run menu."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from composer.commands.findings import FindingCommands
from composer.state.context import Context
from composer.state.questions import ForFacts
from composer.state.workspace import Spot
from composer.window.menus.command import Command, Menu, edit_command


def findings_menu(context: Context, window: QWidget) -> Menu:
    workspace, findings = context.workspace, FindingCommands(context, window)

    def propose() -> None:
        workspace.reveal(Spot.WHY, ForFacts(workspace.rule_name()))

    return [
        [
            Command("propose_facts", "Propose facts that fire this rule", propose, "Ctrl+F6", workspace.rule_name),
            Command("check_rules", "Check for loops, gaps and other faults", findings.check),
            Command("cancel_checks", "Cancel the check", context.findings.cancel),
            Command("debug_finding", "Debug the finding’s example", findings.debug),
            edit_command("waive_finding", "Waive the finding, or unwaive it…", findings.waive),
        ]
    ]
