"""Keys such as F2 and Ctrl+D, in a part of the window that is not about the selected rule."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QWidget

from composer.widgets.controls import W

Commands = Mapping[str, Callable[[], object]]  # by the names of the window's commands, whose keys they take


class _OwnKeys(QObject):
    def __init__(self, widget: QWidget, commands: Commands) -> None:
        super().__init__(widget)
        self.commands = commands


def with_own_keys(widget: W, **commands: Callable[[], object]) -> W:
    """While the focus is within the widget, no key changes the selected rule, and these commands have their keys."""
    _OwnKeys(widget, commands)
    return widget


def own_keys(widget: QWidget | None) -> Commands | None:
    """The commands of the nearest part around the widget that has keys of its own."""
    if widget is None:
        return None
    found = widget.findChild(_OwnKeys, options=Qt.FindChildOption.FindDirectChildrenOnly)
    return found.commands if isinstance(found, _OwnKeys) else own_keys(widget.parentWidget())
