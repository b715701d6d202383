"""The Terms menu, and the rule book's part of the File menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.rule_book import BookCommands
from composer.commands.terms import TermCommands
from composer.commands.vocabularies import SharingCommands
from composer.state.context import Context
from composer.window.menus.command import (
    Command,
    Menu,
    edit_command,
    global_command,
)
from engine.formats.registry import RULE_BOOK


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


def book_commands(context: Context, window: QWidget) -> list[Command]:
    book = BookCommands(context, window)

    def on_ruleset() -> bool:
        return bool(context.workspace.document.content.rulesets) and context.workspace.vocabulary is None

    return [
        Command("export_book_pdf", "Export rule book as PDF…", partial(book.export, ".pdf"), "", on_ruleset),
        Command(
            "export_book_html", "Export rule book as web page…", partial(book.export, RULE_BOOK.ending), "", on_ruleset
        ),
        Command("print_book", "Print rule book…", book.print, "Ctrl+Shift+P", on_ruleset),
        Command(
            "book_with_facts",
            "Include test facts in rule books",
            book.toggle_facts,
            "",
            on_ruleset,
            lambda: book.with_facts,
        ),
    ]
