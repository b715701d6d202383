"""The Rule menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.rules import RuleClipboard, RuleCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.menus.command import Command, Menu
from composer.window.menus.flow import FlowHandlers
from engine.model.documents import Rule


def rule_menu(context: Context, rules: RuleCommands, flow: FlowHandlers) -> Menu:
    workspace = context.workspace
    window = workspace.parent()
    assert isinstance(window, QWidget)
    clipboard = RuleClipboard(context, window, rules)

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
            Command("add_rule", "Add rule", rules.add_rule, "Ctrl+R", edits=True),
            Command("add_condition", "Add named condition", rules.add_condition, "Ctrl+Shift+R", edits=True),
            Command("duplicate", "Duplicate", rules.duplicate, "Ctrl+D", has_item, edits=True),
            Command(
                "rename",
                "Rename",
                partial(workspace.reveal, Spot.NAME),
                "F2",
                has_item,
                edits=True,
                on_flow=flow.rename,
            ),
            Command("delete", "Delete", rules.delete, "Del", has_item, edits=True),
        ],
        [
            Command("cut_rules", "Cut rules", clipboard.cut, "Ctrl+X", has_item, edits=True),
            Command("copy_rules", "Copy rules", clipboard.copy, "Ctrl+C", has_item),
            Command("paste_rules", "Paste rules", clipboard.paste, "Ctrl+V", can_paste, edits=True),
        ],
        [
            Command("switch", "Switch on or off", rules.switch, "Ctrl+/", has_rule, edits=True),
            Command("switch_once", "Fire at most once, or again", rules.switch_once, "", can_repeat, edits=True),
            Command(
                "set_priority", "Set priority", partial(rules.set_priority, window), "Ctrl+P", has_rule, edits=True
            ),
            Command(
                "shift_priority",
                "Raise or lower priority…",
                partial(rules.shift_priority, window),
                "",
                has_rule,
                edits=True,
            ),
            Command("move_up", "Move up", partial(rules.move_by, -1), "Alt+Up", partial(can_move, -1), edits=True),
            Command("move_down", "Move down", partial(rules.move_by, 1), "Alt+Down", partial(can_move, 1), edits=True),
        ],
        [Command("list_options", "Show and sort rules…", partial(workspace.reveal, Spot.LIST_OPTIONS))],
    ]
