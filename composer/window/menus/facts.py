"""The Facts menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.fact_types import FactTypeCommands
from composer.commands.files import FileCommands
from composer.commands.rules import FactSetCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.menus.command import (
    Command,
    Menu,
    document_command,
    edit_command,
)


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
