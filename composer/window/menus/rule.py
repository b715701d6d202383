"""The Rule menu."""

from __future__ import annotations

from functools import partial

from composer.commands.rules import RuleCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.menus.command import Command, Menu, edit_command
from composer.window.menus.flow import FlowHandlers
from engine.model.documents import Rule


def rule_menu(context: Context, rules: RuleCommands, flow: FlowHandlers) -> Menu:
    workspace = context.workspace

    def has_item() -> bool:
        return workspace.item is not None

    def has_rule() -> bool:
        return isinstance(workspace.item, Rule)

    def can_repeat() -> bool:
        return has_rule() and not workspace.is_inference

    def can_paste() -> bool:
        return workspace.vocabulary is None

    def can_move(step: int) -> bool:
        if not has_rule():
            return False
        edge = workspace.listed_items()[0 if step < 0 else len(workspace.ruleset.rules) - 1]
        return edge != workspace.selection.item and edge not in workspace.selection.also

    return [
        [
            edit_command("add_rule", "Add rule", rules.add_rule, "Ctrl+R"),
            edit_command("add_condition", "Add named condition", rules.add_condition, "Ctrl+Shift+R"),
            edit_command("duplicate", "Duplicate", rules.duplicate, "Ctrl+D", has_item),
            edit_command("rename", "Rename", partial(workspace.reveal, Spot.NAME), "F2", has_item, on_flow=flow.rename),
            edit_command("delete", "Delete", rules.delete, "Del", has_item),
        ],
        [
            edit_command("cut_rules", "Cut rules", rules.cut, "Ctrl+X", has_item),
            Command("copy_rules", "Copy rules", rules.copy, "Ctrl+C", has_item),
            edit_command("paste_rules", "Paste rules", rules.paste, "Ctrl+V", can_paste),
        ],
        [
            edit_command("switch", "Switch on or off", rules.switch, "Ctrl+/", has_rule),
            edit_command("switch_once", "Fire at most once, or again", rules.switch_once, "", can_repeat),
            edit_command("set_priority", "Set priority", rules.set_priority, "Ctrl+P", has_rule),
            edit_command("shift_priority", "Raise or lower priority…", rules.shift_priority, "", has_rule),
            edit_command("move_up", "Move up", partial(rules.move_by, -1), "Alt+Up", partial(can_move, -1)),
            edit_command("move_down", "Move down", partial(rules.move_by, 1), "Alt+Down", partial(can_move, 1)),
        ],
        [Command("list_options", "Show and sort rules…", partial(workspace.reveal, Spot.LIST_OPTIONS))],
    ]
