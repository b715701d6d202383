"""The File menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.files import FileCommands, new_from_data
from composer.document.samples import SAMPLES
from composer.state.context import Context
from composer.window.menus.command import (
    Command,
    Key,
    Menu,
    document_command,
    global_command,
)
from composer.window.menus.terms import book_commands
from engine.formats.registry import EXPORT_ORDER, RULESET, WF

_EXPORT_KEYS = {WF: "Ctrl+E", RULESET: "Ctrl+Shift+E"}


def file_menu(context: Context, window: QWidget, files: FileCommands) -> Menu:
    return [
        [
            global_command(
                "new_from_data", "New ruleset…", partial(new_from_data, context.workspace, window), "Ctrl+Shift+N"
            ),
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
        book_commands(context, window),
        [
            document_command("close", "Close file", files.close, "Ctrl+W"),
            global_command("quit", "Quit", window.close, "Ctrl+Q"),
        ],
    ]
