"""The commands of the Edit, Rule, Table, Facts and Terms menus."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QWidget

from composer.commands.editor import EditorCommands
from composer.commands.fact_types import FactTypeCommands
from composer.commands.files import FileCommands
from composer.commands.rules import FactSetCommands, RuleCommands, RulesetCommands
from composer.commands.tables import TableCommands
from composer.commands.terms import TermCommands
from composer.commands.vocabularies import SharingCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.actions import Command, Menu, document_command, edit_command, global_command
from composer.window.run_menus import FlowHandlers
from engine.model.documents import Rule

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
            edit_command("complete", "Suggest what to type", lambda: editors.assistant().complete(), _SUGGEST),
            Command("explain_name", "Explain this name", lambda: editors.assistant().explain(), "Ctrl+I"),
            edit_command("quick_fix", "Quick fix", lambda: editors.assistant().fix(), "Ctrl+.; Alt+Return"),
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


def table_menu(context: Context, window: QWidget, rules: RuleCommands) -> Menu:
    """The Table menu. The grid gives most of these commands keys of its own."""
    grid, table = context.grid, TableCommands(context, window)

    def has_columns() -> bool:
        return bool(grid.table and grid.table.columns)

    def has_rows() -> bool:
        return bool(grid.rows)

    def can_fill() -> bool:
        return has_columns() and grid.area.rows.stop > 1

    def edit(
        name: str, text: str, run: Callable[[], object], is_possible: Callable[[], bool] = lambda: True
    ) -> Command:
        return edit_command(name, text, run, "", lambda: grid.table and is_possible())

    def move_rows(name: str, text: str, by: int) -> Command:
        return edit(name, text, partial(table.move_rows, by), partial(table.can_move_rows, by))

    def move_columns(name: str, text: str, by: int) -> Command:
        return edit(name, text, partial(table.move_columns, by), partial(table.can_move_columns, by))

    return [
        [
            edit_command("add_table", "Add table", rules.add_table, "Ctrl+Shift+T"),
            edit_command("import_tables", "Import tables from Excel…", table.import_workbook),
            Command(
                "enlarge_table",
                "Enlarge the table",
                grid.switch_size,
                "F11",
                lambda: grid.table,
                lambda: grid.is_enlarged,
            ),
        ],
        [
            edit("add_if_column", "Add If column…", partial(table.add_column, "if")),
            edit("add_then_column", "Add Then column…", partial(table.add_column, "then")),
            edit("change_column", "Change column…", table.change_column, has_columns),
            move_columns("columns_left", "Move column left", -1),
            move_columns("columns_right", "Move column right", 1),
            edit("delete_columns", "Delete column", table.delete_columns, has_columns),
        ],
        [
            edit("insert_rows", "Insert rows above", table.insert_rows, has_columns),
            move_rows("rows_up", "Move rows up", -1),
            move_rows("rows_down", "Move rows down", 1),
            edit("delete_rows", "Delete rows", table.delete_rows, has_rows),
        ],
        [
            edit("cut_cells", "Cut cells", table.cut, has_rows),
            Command("copy_cells", "Copy cells", table.copy, "", has_rows),
            Command("copy_table", "Copy table with headings", table.copy_all, "", has_columns),
            edit("paste_cells", "Paste cells", table.paste),
            edit("clear_cells", "Clear cells", table.clear, has_rows),
            edit("fill_down", "Fill down", table.fill_down, can_fill),
        ],
    ]


def facts_menu(context: Context, window: QWidget, files: FileCommands) -> Menu:
    workspace, sets = context.workspace, context.fact_sets
    facts, fact_types = FactSetCommands(context, window), FactTypeCommands(context, window)

    def reload_types() -> None:
        from composer.dialogs.type_update import reload_types  # its readers are slow to import

        reload_types(context, window)

    return [
        [
            Command("choose_facts", "Choose test facts", partial(workspace.reveal, Spot.FACT_SETS), "Ctrl+L"),
            Command("new_facts", "New test facts…", facts.add),
            Command("copy_facts", "Duplicate test facts…", facts.duplicate),
            Command("load_facts", "Load test facts from JSON…", files.load_facts),
            Command(
                "load_document", "Load an XML test document…", files.load_document, "", lambda: workspace.is_inference
            ),
            Command("rename_facts", "Rename test facts…", facts.rename),
            Command("delete_facts", "Delete test facts", sets.delete, "", lambda: sets.stored),
        ],
        [
            edit_command("add_member", "Add member…", fact_types.add_member, "Ctrl+M"),
            edit_command("add_fact_type", "Add fact type…", fact_types.add_type),
            edit_command("add_enum", "Add list of choices (enum)…", fact_types.add_enum),
            edit_command("reload_types", "Update types from a sample or schema…", reload_types),
        ],
        [
            Command("choose_schema", "Use a JSON Schema, XSD or sample XML…", files.choose_schema),
            document_command("choose_host", "Use a host module…", files.choose_host),
            Command(
                "forget_types", "Use no schema or host", files.forget_types, "", lambda: workspace.document.types.names
            ),
        ],
    ]


def terms_menu(context: Context, window: QWidget) -> Menu:
    workspace, terms, sharing = context.workspace, TermCommands(context, window), SharingCommands(context, window)

    def on_ruleset() -> bool:
        return workspace.vocabulary is None

    def on_vocabulary() -> bool:
        """The repository names and deletes its own."""
        return workspace.vocabulary is not None and not workspace.document.stored

    def has_terms() -> bool:
        return on_ruleset() and bool(workspace.ruleset.terms or workspace.ruleset.value_sets)

    def has_shared() -> bool:
        return on_ruleset() and bool(workspace.ruleset.shared)

    def takes_values() -> bool:
        return not terms.holds_definitions

    return [
        [
            edit_command("add_term", "Add term…", terms.add_term, "Ctrl+J"),
            edit_command(
                "extract_term",
                "Make a term from the selected text…",
                terms.term_from_selection,
                "Ctrl+Shift+J",
                lambda: on_ruleset() and workspace.item,
            ),
            edit_command("add_values", "Add range or set…", terms.add_values, "", takes_values),
        ],
        [
            edit_command("choose_vocabularies", "Choose vocabularies…", sharing.choose, "", on_ruleset),
            edit_command("newer_vocabulary", "Move to a newer vocabulary…", sharing.move_to_newer, "", has_shared),
            edit_command("share_terms", "Move terms to a shared vocabulary…", sharing.share_terms, "", has_terms),
        ],
        [
            global_command("new_vocabulary", "New vocabulary…", sharing.new_vocabulary),
            Command("describe_vocabulary", "Vocabulary name and version…", sharing.describe, "", on_vocabulary),
            Command("delete_vocabulary", "Delete vocabulary", sharing.delete, "", on_vocabulary),
        ],
    ]
