"""The commands on scenarios, which start the Test menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.scenarios import ScenarioCommands, add_proposed_scenarios
from composer.state.context import Context
from composer.window.menus.command import Command, Menu, edit_command


def scenario_menu(context: Context, window: QWidget) -> Menu:
    workspace, scenarios = context.workspace, ScenarioCommands(context, window)
    propose = partial(add_proposed_scenarios, context, window)

    def has_rules() -> bool:
        return bool(workspace.ruleset.rules)

    def has_scenario() -> bool:
        return has_rules() and bool(workspace.ruleset.scenarios)

    return [
        [
            edit_command("keep_scenario", "Keep as scenario", scenarios.keep, "Ctrl+Shift+K", has_rules),
            edit_command("accept_outcome", "Accept actual outcome", scenarios.accept, "", has_scenario),
            Command("debug_scenario", "Debug this scenario", scenarios.debug, "", has_scenario),
            Command("run_scenarios", "Run all scenarios", scenarios.run_all, "Ctrl+F5", has_scenario),
            Command("propose_scenarios", "Propose scenarios for what none reaches", propose, "", has_rules),
            edit_command("import_scenarios", "Import scenarios from CSV or Excel…", scenarios.import_table),
        ]
    ]
