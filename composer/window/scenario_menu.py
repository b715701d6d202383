"""The commands of the grid of scenarios, which are part of the Test menu."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.scenario_grid import ScenarioGridCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.actions import Command, Menu


def scenario_groups(context: Context, window: QWidget) -> Menu:
    grid, commands = context.scenario_grid, ScenarioGridCommands(context, window)
    command = partial(Command, submenu="The gri&d of scenarios")

    def edit(name: str, text: str, run: Callable[[], object], is_enabled: Callable[[], object]) -> Command:
        return command(name, text, run, is_enabled=is_enabled, edits=True)

    def has_any() -> bool:
        return bool(grid.scenarios)

    def has_table() -> bool:
        return grid.is_shown and grid.table is not None

    def has_cells() -> bool:
        return grid.has_cells

    def is_failures_only() -> bool:
        return grid.listing.failures_only

    to_filter = partial(context.workspace.reveal, Spot.SCENARIOS, "filter")
    copy_rows = partial(commands.copy, with_headings=True)
    return [
        [
            Command("next_failure", "Go to the next failing scenario", commands.next_failure, "F4", has_any),
            Command(
                "failures_only",
                "Show failures only",
                commands.switch_failures_only,
                "Shift+F4",
                has_any,
                is_failures_only,
            ),
        ],
        [
            command("add_scenario", "Add a scenario", commands.add, edits=True),
            edit("duplicate_scenarios", "Duplicate the selected scenarios", commands.duplicate, has_cells),
            edit("delete_scenarios", "Delete the selected scenarios", commands.delete, has_cells),
            edit("add_scenario_column", "Add a column to the scenarios…", commands.add_column, has_table),
            command("copy_scenario_cells", "Copy the scenarios’ cells", commands.copy, is_enabled=has_cells),
            command("copy_scenarios", "Copy the scenarios with headings", copy_rows, is_enabled=has_cells),
            edit("paste_scenario_cells", "Paste into the scenarios", commands.paste, has_table),
            edit("clear_scenario_cells", "Clear the scenarios’ cells", commands.clear, has_cells),
            command("sort_scenarios", "Sort the scenarios by this column", commands.sort, is_enabled=has_cells),
            command("filter_scenarios", "Filter the scenarios", to_filter, is_enabled=has_any),
        ],
    ]
