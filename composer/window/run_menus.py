"""The commands of the Run, Test and Flow menus."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from composer.commands.batch import run_on_facts
from composer.commands.files import FileCommands
from composer.commands.findings import FindingCommands
from composer.commands.rules import RulesetCommands
from composer.commands.scenarios import ScenarioCommands
from composer.state.breakpoints import on_rule
from composer.state.context import Context
from composer.state.why_questions import AboutRule, ForFacts
from composer.state.workspace import Spot
from composer.window.actions import Command, Handler, Menu, edit_command, flow_command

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


def run_menu(context: Context, window: QWidget, files: FileCommands, flow: FlowHandlers) -> Menu:
    workspace, player, stops = context.workspace, context.player, context.player.stops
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
            Command("save_trace", "Save the trace…", files.traces.save, "", has_facts),
            Command("open_trace", "Open a trace…", files.traces.open),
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


def test_menu(context: Context, window: QWidget) -> Menu:
    workspace = context.workspace
    scenarios, findings = ScenarioCommands(context, window), FindingCommands(context, window)
    run = partial(run_on_facts, context, window)
    has_items = workspace.listed_items

    def has_rules() -> bool:
        return bool(workspace.ruleset.rules)

    def has_scenario() -> bool:
        return has_rules() and bool(workspace.ruleset.scenarios)

    def propose_facts() -> None:
        workspace.reveal(Spot.WHY, ForFacts(workspace.rule_name()))

    return [
        [
            edit_command("keep_scenario", "Keep as scenario", scenarios.keep, "Ctrl+Shift+K", has_rules),
            edit_command("accept_outcome", "Accept actual outcome", scenarios.accept, "", has_scenario),
            Command("debug_scenario", "Debug this scenario", scenarios.debug, "", has_scenario),
            Command("run_scenarios", "Run all scenarios", scenarios.run_all, "Ctrl+F5", has_scenario),
            Command("propose_scenarios", "Propose scenarios for what none reaches", scenarios.propose, "", has_rules),
            edit_command("import_scenarios", "Import scenarios from CSV or Excel…", scenarios.import_table),
        ],
        [
            Command(
                "propose_facts", "Propose facts that fire this rule", propose_facts, "Ctrl+F6", workspace.rule_name
            ),
            Command("check_rules", "Check for loops, gaps and other faults", findings.check),
            Command("cancel_checks", "Cancel the check", context.findings.cancel),
            Command("debug_finding", "Debug the finding’s example", findings.debug),
            edit_command("waive_finding", "Waive the finding, or unwaive it…", findings.waive),
        ],
        [
            Command("run_on_file", "Run on a file of facts…", run, is_enabled=has_items),
            Command("run_on_folder", "Run on a folder of XML…", partial(run, is_folder=True), is_enabled=has_items),
            Command("impact", "Impact on real data…", partial(workspace.reveal, Spot.IMPACT), "", has_items),
        ],
    ]


def flow_menu(context: Context, flow: FlowHandlers) -> Menu:
    workspace = context.workspace

    def can_edit() -> bool:
        return context.flows.session.read_error is None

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
