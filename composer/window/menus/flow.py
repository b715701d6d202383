"""The Flow menu, and what Run, Stop and Rename do while a flow is in view."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from composer.commands.files import FileCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.menus.command import (
    Command,
    Handler,
    Menu,
    flow_command,
)

if TYPE_CHECKING:
    from composer.commands.flows import FlowCommands


class FlowHandlers:
    """The way to the commands on flows, which are imported only when one is first run, as flows are slow to import."""

    def __init__(self, context: Context, window: QWidget, files: FileCommands) -> None:
        self._context, self._window, self._files = context, window, files
        self.run = Handler(lambda: self.commands.run(), lambda: not context.flows.session.is_running)
        self.stop = Handler(lambda: context.flows.stop(), lambda: context.flows.session.run)
        self.rename = Handler(lambda: self.commands.rename_action(), lambda: context.flows.editable)

    @cached_property
    def commands(self) -> FlowCommands:
        from composer.commands.flows import FlowCommands

        return FlowCommands(self._context, self._window, self._files)


def flow_menu(context: Context, flow: FlowHandlers) -> Menu:
    workspace = context.workspace

    def can_edit() -> bool:
        return context.flows.session.refusal is None

    def has_action() -> bool:
        return context.flows.editable is not None

    def can_retry() -> bool:
        return bool((action := context.flows.editable) and action.can_retry)

    def runs_rules() -> bool:
        return bool((action := context.flows.editable) and action.runs_rules)

    def calls_out() -> bool:
        return bool((action := context.flows.editable) and action.calls_out)

    def has_run_rules() -> bool:
        return bool((record := context.flows.record) and record.rules_call)

    def has_run() -> bool:
        return context.flows.session.run is not None

    def is_live() -> bool:
        return workspace.flow is not None and context.flows.session.is_live

    return [
        [
            flow_command("add_action", "Add an action…", lambda: flow.commands.add_action(), "Ctrl+Shift+A", can_edit),
            flow_command("rename_action", "Rename this action…", flow.rename.run, "", has_action),
            flow_command("remove_action", "Remove this action", lambda: flow.commands.remove_action(), "", has_action),
            flow_command(
                "set_run_after", "Set what it runs after…", lambda: flow.commands.set_run_after(), "", has_action
            ),
            flow_command("set_retries", "Set its retry policy…", lambda: flow.commands.set_retries(), "", can_retry),
            flow_command("set_ruleset", "Choose its ruleset…", lambda: flow.commands.set_ruleset(), "", runs_rules),
        ],
        [
            flow_command("set_input", "Set the trigger’s input…", lambda: flow.commands.set_input()),
            flow_command(
                "set_answers", "Choose its simulated answers…", lambda: flow.commands.set_answers(), "", calls_out
            ),
            flow_command("switch_live", "Make live calls", lambda: flow.commands.switch_live(), is_checked=is_live),
        ],
        [
            flow_command(
                "debug_rules", "Step into its rules", lambda: flow.commands.step_into(), "Ctrl+F11", has_run_rules
            ),
            Command(
                "back_to_flow",
                "Back to the flow",
                lambda: context.flows.go_back(),
                "Shift+F11",
                lambda: workspace.flows,
            ),
            flow_command("save_log", "Save the run log…", lambda: flow.commands.save_log(), "", has_run),
        ],
        [
            flow_command("show_diagram", "Go to the diagram", partial(workspace.reveal, Spot.DIAGRAM)),
            flow_command("save_picture", "Save the diagram as a picture…", lambda: flow.commands.save_picture()),
        ],
    ]
