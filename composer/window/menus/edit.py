"""The Edit menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QWidget

from composer.commands.editor import EditorCommands
from composer.commands.rules import RulesetCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.menus.command import (
    Command,
    Menu,
    document_command,
    edit_command,
)

_SUGGEST = "Ctrl+Space; Meta+Space"  # on macOS, Qt calls the Control key Meta


def edit_menu(context: Context, window: QWidget) -> Menu:
    workspace = context.workspace
    rulesets = RulesetCommands(context, window)
    editors = EditorCommands(context, window)

    def has_condition() -> bool:
        return workspace.item is not None and not getattr(workspace.item, "table", None)

    def is_file() -> bool:
        """A version holds one ruleset, under the repository's name."""
        return workspace.document.version is None

    def has_several_rulesets() -> bool:
        return len(workspace.document.content.rulesets) > 1

    def history() -> QUndoStack:
        return workspace.in_view.history

    return [
        [
            document_command("undo", "Undo", lambda: history().undo(), "Ctrl+Z", lambda: history().canUndo()),
            document_command(
                "redo", "Redo", lambda: history().redo(), "Ctrl+Shift+Z; Ctrl+Y", lambda: history().canRedo()
            ),
        ],
        [
            Command("find", "Find and replace…", editors.find, "Ctrl+H; Ctrl+Shift+F"),
            Command("find_uses", "Find uses", partial(editors.reveal_symbol, Spot.USES), "Shift+F12"),
            Command("go_to_definition", "Go to definition", editors.go_to_definition, "F12"),
            edit_command(
                "rename_symbol", "Rename everywhere…", partial(editors.reveal_symbol, Spot.RENAME), "Shift+F2"
            ),
        ],
        [
            edit_command(
                "complete", "Suggest what to type", partial(editors.in_editor, lambda box: box.complete()), _SUGGEST
            ),
            Command(
                "explain_name", "Explain this name", partial(editors.in_editor, lambda box: box.explain()), "Ctrl+I"
            ),
            edit_command(
                "quick_fix", "Quick fix", partial(editors.in_editor, lambda box: box.fix()), "Ctrl+.; Alt+Return"
            ),
            edit_command(
                "build_condition", "Build the If from choices", editors.build_condition, "Ctrl+B", has_condition
            ),
        ],
        [
            Command("add_ruleset", "Add ruleset…", rulesets.add, "", is_file),
            Command("rename_ruleset", "Rename ruleset…", rulesets.rename, "", is_file),
            Command("delete_ruleset", "Delete ruleset", rulesets.delete, "", has_several_rulesets),
        ],
    ]
