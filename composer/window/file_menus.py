"""The commands of the File, Version, View and Help menus."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialogButtonBox, QMessageBox, QWidget

from composer.commands.files import FileCommands
from composer.commands.repository import RepositoryCommands
from composer.commands.rule_book import BookCommands
from composer.document.samples import SAMPLES
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.item_views import Cell, Row, Table, line_height
from composer.widgets.prompts import FormDialog, require
from composer.window.actions import Command, Handler, Key, Menu, View, document_command, global_command
from engine.formats.registry import EXPORT_ORDER, RULE_BOOK, RULESET, WF

_EXPORT_KEYS = {WF: "Ctrl+E", RULESET: "Ctrl+Shift+E"}

_PANELS = {
    Spot.EXPLORER: "rulesets",
    Spot.RULES: "rules",
    Spot.CLAUSE: "rule editor",
    Spot.TEXT: "text",
    Spot.MEMBERS: "facts and terms",
    Spot.FACTS: "test facts",
    Spot.AGENDA: "agenda",
    Spot.TIMELINE: "timeline",
    Spot.PROBLEMS: "problems",
    Spot.TRACE: "trace",
    Spot.SCENARIOS: "scenarios",
    Spot.GRAPH: "graph",
}
_FLOW_PANELS = {Spot.RULES: Spot.DIAGRAM, Spot.TEXT: Spot.FLOW_TEXT, Spot.PROBLEMS: Spot.FLOW_PROBLEMS}


def file_menu(context: Context, window: QWidget, files: FileCommands) -> Menu:
    return [
        [
            global_command("new_from_data", "New ruleset…", files.new_from_data, "Ctrl+Shift+N"),
            global_command("new", "New empty ruleset", files.new, Key.New),
            global_command("new_flow", "New flow", files.new_flow),
            global_command("open", "Open…", files.open, Key.Open),
        ],
        [
            global_command(each.file, f"Open sample: {each.title}", partial(files.open_sample, each), submenu="Samples")
            for each in SAMPLES
        ],
        [
            document_command("save", "Save", files.saving.save, Key.Save),
            document_command("save_as", "Save as…", files.saving.save_as, "Ctrl+Shift+S"),
            *(
                Command(
                    f"export_{each.name}",
                    f"Export as {each.export_label}…",
                    partial(files.saving.export, each),
                    _EXPORT_KEYS.get(each, ""),
                )
                for each in EXPORT_ORDER
            ),
        ],
        _book_commands(context, window),
        [
            document_command("close", "Close file", files.close, "Ctrl+W"),
            global_command("quit", "Quit", window.close, "Ctrl+Q"),
        ],
    ]


def _book_commands(context: Context, window: QWidget) -> list[Command]:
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


def version_menu(context: Context, window: QWidget, files: FileCommands) -> Menu:
    workspace = context.workspace
    repository = RepositoryCommands(context, window, files)

    def when(*states: str) -> Callable[[], bool]:
        return lambda: workspace.document.version is not None and workspace.document.version.state in states

    def is_outside() -> bool:
        return workspace.document.version is None

    is_draft, is_stored = when("draft"), when("draft", "published", "deployed")
    return [
        [
            global_command(
                "search_repository", "Open from or search the repository…", repository.search, "Ctrl+Shift+O"
            ),
            Command("add_to_repository", "Add to the repository", repository.add, "", is_outside),
            global_command("import", "Import files into the repository…", repository.import_files),
        ],
        [
            Command("save_with_note", "Save with a note…", repository.save_with_note, "", is_draft),
            Command("copy_minor", "Edit as new version", repository.copy, "", is_stored),
            Command("copy_major", "Edit as new major version", partial(repository.copy, major=True), "", is_stored),
        ],
        [
            Command("publish", "Publish…", repository.publish, "", lambda: is_draft() or is_outside()),
            Command("deploy", "Deploy…", partial(repository.set_deployed, True), "", when("published")),
            Command("undeploy", "Undeploy…", partial(repository.set_deployed, False), "", when("deployed")),
        ],
        [
            Command("show_compare", "Compare", partial(workspace.reveal, Spot.COMPARE)),
            Command("show_history", "History", partial(workspace.reveal, Spot.HISTORY)),
        ],
        [
            Command("rename_stored", "Rename in the repository…", repository.rename, "", is_stored),
            Command("delete_draft", "Delete this draft", repository.delete, "", is_draft),
            Command(
                "reverse",
                "Undo renaming or deletion",
                repository.reverse,
                "",
                lambda: repository.reversals,
                applies_to=View.WELCOME | View.RULES,
            ),
            global_command("bring_back", "Bring back a deleted draft…", repository.bring_back),
        ],
        [global_command("choose_repository", "Choose another repository…", repository.choose)],
    ]


def view_menu(context: Context) -> Menu:
    workspace = context.workspace

    return [
        [
            global_command("palette", "Search or command…", partial(workspace.reveal, Spot.PALETTE), "Ctrl+K"),
            Command("filter", "Filter rules", partial(workspace.reveal, Spot.FILTER), Key.Find),
        ],
        [
            Command(
                f"show_{spot.name.lower()}",
                f"Go to {title}",
                partial(workspace.reveal, spot),
                f"Ctrl+{number}" if number < 10 else "",
                applies_to=View.DOCUMENT if spot is Spot.EXPLORER else View.RULES,
                on_flow=Handler(partial(workspace.reveal, _FLOW_PANELS[spot])) if spot in _FLOW_PANELS else None,
            )
            for number, (spot, title) in enumerate(_PANELS.items())
        ],
    ]


def help_menu(context: Context, window: QWidget) -> Menu:
    return [
        [
            global_command("list_keys", "Keyboard shortcuts", partial(_list_keys, context, window), "F1"),
            global_command("about", "About Rule Composer", partial(_about, window)),
        ]
    ]


def _list_keys(context: Context, window: QWidget) -> None:
    native = QKeySequence.SequenceFormat.NativeText
    rows = [
        Row((Cell(each.iconText()), Cell(" or ".join(keys.toString(native) for keys in each.shortcuts()))))
        for each in context.actions.values()
        if each.shortcuts()
    ]
    table = Table("Keyboard shortcuts", {"Command": 0, "Keys": 24})
    table.rows.show(len(rows), rows.__getitem__)
    table.setMinimumSize(line_height() * 34, line_height() * 26)
    require(FormDialog(window, "Keyboard shortcuts", table, buttons=QDialogButtonBox.StandardButton.Close))


def _about(window: QWidget) -> None:
    from importlib.metadata import metadata

    product = metadata("rule-composer")
    QMessageBox.about(window, "About Rule Composer", f"Rule Composer {product['Version']}\n\n{product['Summary']}")
