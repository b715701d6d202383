"""The one table of commands behind the menus, the toolbar, the shortcuts and the palette."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from PySide6.QtGui import QKeySequence, QUndoStack
from PySide6.QtWidgets import QWidget

from composer.document.samples import SAMPLES
from composer.panels.explorer.commands import FactTypeCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.edit_commands import FactSetCommands, RuleCommands, RulesetCommands
from composer.window.file_commands import FileCommands
from engine.model.documents import Rule

Key = QKeySequence.StandardKey


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    text: str
    run: Callable[[], object]
    keys: str | Key = ""  # several are separated by "; "
    is_enabled: Callable[[], object] | None = None  # left out: whenever a file is open
    is_checked: Callable[[], bool] | None = None  # for a setting that is on or off


Menus: TypeAlias = dict[str, list[list[Command]]]  # each menu's commands, in groups


def command_table(context: Context, window: QWidget, files: FileCommands, rules: RuleCommands) -> Menus:
    workspace, player, sets = context.workspace, context.player, context.fact_sets
    rulesets, facts = RulesetCommands(context, window), FactSetCommands(context, window)
    fact_types = FactTypeCommands(context, window)

    def always() -> bool:
        return True

    def is_inference() -> bool:
        return workspace.is_inference

    def has_item() -> bool:
        return workspace.item is not None

    def has_rule() -> bool:
        return isinstance(workspace.item, Rule)

    def can_move(by: int) -> bool:
        return has_rule() and 0 <= rules.place + by < len(workspace.ruleset.rules)

    def can_advance() -> bool:
        return not player.is_at_end

    def can_step() -> bool:
        return can_advance() if player.recording else bool(workspace.ruleset.rules)

    def has_several_rulesets() -> bool:
        return len(workspace.document.content.rulesets) > 1

    def history() -> QUndoStack:
        return workspace.document.history

    def show(spot: Spot) -> Callable[[], None]:
        return partial(workspace.reveal, spot)

    return {
        "&File": [
            [
                Command("new", "New", files.new, Key.New, always),
                Command("open", "Open…", files.open, Key.Open, always),
            ],
            [
                Command(each.file, f"Open sample: {each.title}", partial(files.open_sample, each), "", always)
                for each in SAMPLES
            ],
            [
                Command("save", "Save", files.save, Key.Save),
                Command("save_as", "Save as…", files.save_as, "Ctrl+Shift+S"),
                Command("export_rules", "Export as .rules…", partial(files.export, ".rules"), "Ctrl+E"),
                Command("export_brl", "Export as BRL policy (.xml)…", partial(files.export, ".xml")),
                Command("export_ruleset", "Export as .ruleset…", partial(files.export, ".ruleset"), "Ctrl+Shift+E"),
            ],
            [
                Command("close", "Close file", files.close, "Ctrl+W"),
                Command("quit", "Quit", window.close, "Ctrl+Q", always),
            ],
        ],
        "&Edit": [
            [
                Command("undo", "Undo", lambda: history().undo(), "Ctrl+Z", lambda: history().canUndo()),
                Command("redo", "Redo", lambda: history().redo(), "Ctrl+Shift+Z; Ctrl+Y", lambda: history().canRedo()),
            ],
            [
                Command("add_ruleset", "Add ruleset…", rulesets.add),
                Command("rename_ruleset", "Rename ruleset…", rulesets.rename),
                Command("delete_ruleset", "Delete ruleset", rulesets.delete, "", has_several_rulesets),
            ],
        ],
        "R&ule": [
            [
                Command("add_rule", "Add rule", rules.add_rule, "Ctrl+R"),
                Command("add_condition", "Add named condition", rules.add_condition, "Ctrl+Shift+R"),
                Command("duplicate", "Duplicate", rules.duplicate, "Ctrl+D", has_item),
                Command("rename", "Rename", show(Spot.NAME), "F2", has_item),
                Command("delete", "Delete", rules.delete, "Del", has_item),
            ],
            [
                Command("switch", "Switch on or off", rules.switch, "Ctrl+/", has_rule),
                Command("set_priority", "Set priority", show(Spot.PRIORITY), "Ctrl+P", has_rule),
                Command("move_up", "Move up", lambda: rules.move_to(rules.place - 1), "Alt+Up", lambda: can_move(-1)),
                Command(
                    "move_down", "Move down", lambda: rules.move_to(rules.place + 1), "Alt+Down", lambda: can_move(1)
                ),
            ],
        ],
        "F&acts": [
            [
                Command("choose_facts", "Choose test facts", show(Spot.FACT_SETS), "Ctrl+L"),
                Command("new_facts", "New test facts…", facts.add),
                Command("copy_facts", "Duplicate test facts…", facts.duplicate),
                Command("load_facts", "Load test facts from JSON…", files.load_facts),
                Command("load_document", "Load an XML test document…", files.load_document, "", is_inference),
                Command("rename_facts", "Rename test facts…", facts.rename),
                Command("delete_facts", "Delete test facts", sets.delete, "", lambda: sets.stored),
            ],
            [
                Command("add_fact_type", "Add fact type…", fact_types.add_type, "", is_inference),
                Command("add_member", "Add member…", fact_types.add_member),
            ],
            [
                Command("choose_schema", "Use a JSON Schema, XSD or sample XML…", files.choose_schema),
                Command("choose_host", "Use a host module…", files.choose_host),
                Command(
                    "forget_types",
                    "Use no schema or host",
                    files.forget_types,
                    "",
                    lambda: workspace.document.types.names,
                ),
            ],
        ],
        "&Run": [
            [
                Command("run", "Run", player.run, "F5", workspace.listed_items),
                Command("step", "Step", player.step, "F10", can_step),
                Command("back", "Back", player.back, "F9", lambda: player.position),
                Command("continue", "Continue", player.finish, "F8", can_advance),
                Command("stop", "Stop", player.stop, "Shift+F5", lambda: player.is_active),
            ],
            [
                Command(
                    "test_conditions",
                    "Test named conditions",
                    player.test_conditions,
                    "Ctrl+T",
                    lambda: workspace.ruleset.conditions,
                ),
                Command("save_trace", "Save the trace…", files.save_trace, "", lambda: player.events),
            ],
            [
                Command(
                    "ties",
                    "Ties go to the newest fact",
                    rulesets.switch_ties,
                    is_enabled=is_inference,
                    is_checked=lambda: workspace.ruleset.ties_newest,
                ),
                Command("set_limit", "Set the limit of a run…", rulesets.set_limit),
            ],
        ],
        "&View": [
            [
                Command("palette", "Search or command…", show(Spot.PALETTE), "Ctrl+K", always),
                Command("filter", "Filter rules", show(Spot.FILTER), Key.Find),
            ],
            [
                Command(f"show_{spot.name.lower()}", f"Go to {title}", show(spot), f"Ctrl+{number}")
                for number, (spot, title) in enumerate(_PANELS.items())
            ],
        ],
    }


_PANELS = {
    Spot.EXPLORER: "rulesets",
    Spot.RULES: "rules",
    Spot.CLAUSE: "rule editor",
    Spot.TEXT: "text",
    Spot.MEMBERS: "fact members",
    Spot.FACTS: "facts",
    Spot.AGENDA: "agenda",
    Spot.TIMELINE: "timeline",
    Spot.PROBLEMS: "problems",
    Spot.TRACE: "trace",
}
