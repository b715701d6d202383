"""The entries of the table of commands, and the Qt actions and menus that are made of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from functools import partial
from typing import NamedTuple, TypeAlias

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from composer.state.context import Context
from composer.widgets.controls import SEARCH_BOX
from composer.widgets.panel import own_keys
from composer.widgets.prompts import cancellable

Key = QKeySequence.StandardKey

_KEY_EVENTS = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
_HISTORY = ("undo", "redo")
_ON_RULE = ("rename", "duplicate", "switch", "set_priority", "move_up", "move_down", "move_to_folder")
_CONTESTED = (*_HISTORY, *_ON_RULE, "delete", "rename_symbol", "find_uses")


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


FLOW_MENU = "F&low"  # it shows only while a flow is open
Menu: TypeAlias = list[list[Command]]  # in groups


class Actions(QObject):
    """Makes a QAction of each command, puts it in its menu, and keeps it enabled and checked as is right."""

    def __init__(self, context: Context, window: QMainWindow, menus: dict[str, Menu]) -> None:
        super().__init__(window)
        self._workspace, self._actions, self._window = context.workspace, context.actions, window
        self._commands = [command for groups in menus.values() for group in groups for command in group]
        self._menus = {title: window.menuBar().addMenu(title) for title in menus}
        for title, groups in menus.items():
            menu = self._menus[title]
            for group in groups:
                home = menu.addMenu(group[0].submenu) if group[0].submenu else menu
                home.addActions([self._action(each) for each in group])
                menu.addSeparator()
        self._contested = {name: self._actions[name] for name in _CONTESTED}
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._watch_focus)
        for signal in (
            self._workspace.history_changed,
            context.grid.area_changed,
            context.scenario_grid.commands_changed,
            context.arrangement.changed,
        ):
            signal.connect(self._refresh)
        context.follow(self._refresh)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Settles whether a key goes to a command of the window, or to what has the focus."""
        if event.type() not in _KEY_EVENTS or not isinstance(event, QKeyEvent) or not isinstance(watched, QWidget):
            return False
        pressed, is_offer = QKeySequence(event.keyCombination()), event.type() == QEvent.Type.ShortcutOverride
        name = next((name for name, action in self._contested.items() if pressed in action.shortcuts()), "")
        if name in _HISTORY:  # a text box claims Ctrl+Z for a history of its own, but the document has only one
            return is_offer
        own = own_keys(watched) if name and watched.hasFocus() else None
        if own is None or (name not in own and name not in _ON_RULE):
            return False
        if is_offer:
            event.accept()
        elif name in own:
            self._workspace.committing.emit()
            cancellable(own[name])()
        return is_offer or name in own

    def _watch_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        if new and new.window() is self._window and new.property("look") != SEARCH_BOX:
            new.installEventFilter(self)

    def _action(self, command: Command) -> QAction:
        action = self._actions[command.name] = QAction(command.text, self._window)
        if isinstance(command.keys, str):
            action.setShortcuts(QKeySequence.listFromString(command.keys) if command.keys else [])
        else:
            action.setShortcuts(command.keys)
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setIconText(command.text.removesuffix("…"))
        action.setToolTip(f"{action.iconText()} ({keys})" if keys else action.iconText())
        action.setCheckable(command.is_checked is not None)
        action.triggered.connect(partial(self._run, command))
        return action

    @cancellable
    def _run(self, command: Command, *_: object) -> None:
        self._workspace.committing.emit()
        if handler := self._enabled_handler(command):  # what was just committed may have changed that
            handler.run()

    def _enabled_handler(self, command: Command) -> Handler | None:
        workspace = self._workspace
        handler = command.handler(
            View.FLOW if workspace.flow else View.RULES if workspace.open_documents else View.WELCOME
        )
        if handler is None or (command.edits and workspace.document.is_read_only):
            return None
        return handler if handler.is_enabled is None or handler.is_enabled() else None

    def _refresh(self) -> None:
        for command in self._commands:
            self._actions[command.name].setEnabled(self._enabled_handler(command) is not None)
            if command.is_checked:
                self._actions[command.name].setChecked(command.is_checked())
        self._menus[FLOW_MENU].menuAction().setVisible(bool(self._workspace.flows))
        history = self._workspace.in_view.history
        self._actions["undo"].setText(f"Undo {history.undoText()}".strip())
        self._actions["redo"].setText(f"Redo {history.redoText()}".strip())
