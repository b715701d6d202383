"""The commands on files of facts, which end the Test menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.batch import run_on_facts
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.window.menus.command import Command, Menu


def batch_menu(context: Context, window: QWidget) -> Menu:
    run, has_rules = partial(run_on_facts, context, window), context.workspace.listed_items
    return [
        [
            Command("run_on_file", "Run on a file of facts…", run, is_enabled=has_rules),
            Command("run_on_folder", "Run on a folder of XML…", partial(run, is_folder=True), is_enabled=has_rules),
            Command("impact", "Impact on real data…", partial(context.workspace.reveal, Spot.IMPACT), "", has_rules),
        ]
    ]
