"""The Run menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.files import FileCommands
from composer.commands.rules import RulesetCommands
from composer.commands.traces import TraceCommands
from composer.state.context import Context
from composer.state.questions import AboutRule
from composer.state.stops import on_rule
from composer.state.workspace import Spot
from composer.window.menus.command import Command, Menu, edit_command
from composer.window.menus.flow import FlowHandlers


def run_menu(context: Context, window: QWidget, files: FileCommands, flow: FlowHandlers) -> Menu:
    workspace, player, stops = context.workspace, context.player, context.player.stops
    traces = TraceCommands(context, window, files.saving.folder)
    rulesets = RulesetCommands(context, window)

    def can_advance() -> bool:
        return not player.is_at_end

    def can_step() -> bool:
        return can_advance() if player.recording else bool(workspace.ruleset.rules)

    def can_go_back() -> bool:
        return bool(player.position)

    def has_facts() -> bool:
        return bool(player.recording and player.recording.timeline.has_facts)

    return [
        [
            Command("run", "Run", player.run, "F5", workspace.listed_items, on_flow=flow.run),
            Command("step", "Step", player.step, "F10", can_step),
            Command("back", "Back", player.back, "F9", can_go_back),
            Command("step_into", "Step one action", player.step_into, "Ctrl+F10", can_step),
            Command("action_back", "Back one action", player.action_back, "Ctrl+F9", can_go_back),
            Command("continue", "Continue", player.go_on, "F8", can_advance),
            Command(
                "continue_back", "Continue backwards", partial(player.go_on, backwards=True), "Shift+F8", can_go_back
            ),
            Command("stop", "Stop", player.stop, "Shift+F5", lambda: player.is_active, on_flow=flow.stop),
        ],
        [
            Command(
                "why_not",
                "Why did this rule fire, or not?",
                lambda: workspace.reveal(Spot.WHY, AboutRule(workspace.rule_name())),
                "F6",
                workspace.rule_name,
            ),
            Command("show_why", "Go to the answer", partial(workspace.reveal, Spot.WHY), "Shift+F6", has_facts),
            Command(
                "run_again", "Run again to the same step", player.run_again, "Ctrl+Shift+F5", lambda: player.is_outdated
            ),
            Command(
                "next_difference",
                "Next step that the edit changed",
                player.next_difference,
                "Ctrl+F8",
                lambda: player.recording and player.recording.differing,
            ),
        ],
        [
            Command(
                "break_on_rule",
                "Breakpoint on this rule",
                lambda: stops.switch(on_rule(workspace.rule_name())),
                "F7",
                workspace.rule_name,
                lambda: stops.has(on_rule(workspace.rule_name())),
            ),
            Command(
                "break_when",
                "Breakpoint on a condition or a change…",
                partial(workspace.reveal, Spot.BREAKPOINTS, "stop"),
                "Shift+F7",
            ),
            Command("watch", "Watch an expression…", partial(workspace.reveal, Spot.BREAKPOINTS, "watch"), "Ctrl+F7"),
            Command("clear_breakpoints", "Remove all breakpoints", stops.clear, "", lambda: stops.breakpoints),
        ],
        [
            Command(
                "test_conditions",
                "Test named conditions",
                player.test_conditions,
                "Ctrl+T",
                lambda: workspace.ruleset.conditions,
            ),
            Command("save_trace", "Save the trace…", traces.save, "", has_facts),
            Command("open_trace", "Open a trace…", traces.open),
        ],
        [
            edit_command(
                "ties",
                "Ties go to the newest fact",
                rulesets.switch_ties,
                is_enabled=lambda: workspace.is_inference,
                is_checked=lambda: workspace.ruleset.ties_newest,
                submenu="O&ptions of the ruleset",
            ),
            edit_command(
                "arithmetic",
                "Whole numbers wrap and truncate, as in WF",
                rulesets.switch_arithmetic,
                is_checked=lambda: bool(workspace.ruleset.arithmetic),
            ),
            edit_command("set_timezone", "Set the time zone…", rulesets.set_timezone),
            edit_command("set_limit", "Set the limit of a run…", rulesets.set_limit),
        ],
    ]
