"""One entry of the table of commands."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from functools import partial
from typing import NamedTuple, TypeAlias

from PySide6.QtGui import QKeySequence

Key = QKeySequence.StandardKey


class View(Flag):
    """What the window can have in view. Each command applies to some of these, and is greyed out for the others."""

    WELCOME = auto()
    RULES = auto()
    FLOW = auto()
    DOCUMENT = RULES | FLOW
    ANY = WELCOME | RULES | FLOW


class Handler(NamedTuple):
    """What a command does, and when it can."""

    run: Callable[[], object]
    is_enabled: Callable[[], object] | None = None


@dataclass(frozen=True, slots=True)
class Command:
    """One item of a menu. Panels find its action under `name` in `Context.actions`."""

    name: str
    text: str
    run: Callable[[], object]
    keys: str | Key = ""  # several are separated by "; "
    is_enabled: Callable[[], object] | None = None  # left out: whenever it applies
    is_checked: Callable[[], bool] | None = None  # for a setting that is on or off
    edits: bool = False  # it changes the rules, and so is greyed out on a published version
    submenu: str = ""  # the title under which its group is folded away
    applies_to: View = View.RULES
    on_flow: Handler | None = None  # for a command on rules that does something else while a flow is in view

    def handler(self, view: View) -> Handler | None:
        """None if the command does not apply to what is in view."""
        if view in self.applies_to:
            return Handler(self.run, self.is_enabled)
        return self.on_flow if view is View.FLOW else None


edit_command = partial(Command, edits=True)
document_command = partial(Command, applies_to=View.DOCUMENT)
global_command = partial(Command, applies_to=View.ANY)
flow_command = partial(Command, applies_to=View.FLOW)

FLOW_MENU = "F&low"  # it shows only while a flow is open
Menu: TypeAlias = list[list[Command]]  # in groups
