"""The File menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.files import FileCommands, new_from_data
from composer.document.samples import SAMPLES
from composer.state.context import Context
from composer.window.menus.command import Command, Key, Menu, View
from composer.window.menus.terms import book_commands
from engine.formats.registry import EXPORT_ORDER, RULESET, WF

_EXPORT_KEYS = {WF: "Ctrl+E", RULESET: "Ctrl+Shift+E"}


def file_menu(context: Context, window: QWidget, files: FileCommands) -> Menu:

    return [
        [
            Command(
                "new_from_data",
                "New ruleset…",
                partial(new_from_data, context.workspace, window),
                "Ctrl+Shift+N",
                applies_to=View.ANY,
            ),
            Command("new", "New empty ruleset", files.new, Key.New, applies_to=View.ANY),
            Command("new_flow", "New flow", files.new_flow, applies_to=View.ANY),
            Command("open", "Open…", files.open, Key.Open, applies_to=View.ANY),
        ],
        [
            Command(
                each.file,
                f"Open sample: {each.title}",
                partial(files.open_sample, each),
                applies_to=View.ANY,
                submenu="Samples",
            )
            for each in SAMPLES
        ],
        [
            Command("save", "Save", files.save, Key.Save, applies_to=View.DOCUMENT),
            Command("save_as", "Save as…", files.save_as, "Ctrl+Shift+S", applies_to=View.DOCUMENT),
            *(
                Command(
                    f"export_{each.name}",
                    f"Export as {each.export_label}…",
                    partial(files.export, each),
                    _EXPORT_KEYS.get(each, ""),
                )
                for each in EXPORT_ORDER
            ),
        ],
        book_commands(context, window),
        [
            Command("close", "Close file", files.close, "Ctrl+W", applies_to=View.DOCUMENT),
            Command("quit", "Quit", window.close, "Ctrl+Q", applies_to=View.ANY),
        ],
    ]
