"""The one table of commands behind the menus, the toolbar, the shortcuts and the palette."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from composer.commands.files import FileCommands
from composer.commands.rules import RuleCommands
from composer.state.context import Context
from composer.window.menus.batch import batch_menu
from composer.window.menus.command import FLOW_MENU, Menu
from composer.window.menus.edit import edit_menu
from composer.window.menus.facts import facts_menu
from composer.window.menus.file import file_menu
from composer.window.menus.findings import findings_menu
from composer.window.menus.flow import FlowHandlers, flow_menu
from composer.window.menus.help import help_menu
from composer.window.menus.rule import rule_menu
from composer.window.menus.run import run_menu
from composer.window.menus.scenarios import scenario_menu
from composer.window.menus.table import table_menu
from composer.window.menus.terms import terms_menu
from composer.window.menus.version import version_menu
from composer.window.menus.view import view_menu


def command_table(context: Context, window: QWidget, files: FileCommands, rules: RuleCommands) -> dict[str, Menu]:
    flow = FlowHandlers(context, window, files)
    return {
        "&File": file_menu(context, window, files),
        "&Edit": edit_menu(context, window),
        "R&ule": rule_menu(context, rules, flow),
        "Ta&ble": table_menu(context, window, files, rules),
        "F&acts": facts_menu(context, window, files),
        "&Terms": terms_menu(context, window),
        "&Run": run_menu(context, window, files, flow),
        "Te&st": scenario_menu(context, window) + findings_menu(context, window) + batch_menu(context, window),
        "Versi&on": version_menu(context, window, files),
        FLOW_MENU: flow_menu(context, flow),
        "&View": view_menu(context),
        "&Help": help_menu(context, window),
    }
