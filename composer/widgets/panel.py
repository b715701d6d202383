"""What panels have in common: the shared state, a heading, a hint while they are empty, and keys of their own."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QLayout, QWidget

from composer.state.context import Context
from composer.widgets.controls import Label, W
from composer.widgets.layouts import STRETCH, column, row

KeyHandlers = Mapping[str, Callable[[], object]]  # by the names of the window's commands, whose keys they take


class Panel(QWidget):
    """A part of the window that shows the shared state, with the most used parts of that at hand."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._workspace, self._catalogue = context.workspace, context.catalogue
        self._checks, self._player, self._fact_sets = context.checks, context.player, context.fact_sets


class _OwnKeys(QObject):
    def __init__(self, widget: QWidget, commands: KeyHandlers) -> None:
        super().__init__(widget)
        self.commands = commands


def with_own_keys(widget: W, **commands: Callable[[], object]) -> W:
    """While the focus is within the widget, no key changes the selected rule, and these commands have their keys."""
    _OwnKeys(widget, commands)
    return widget


def own_keys(widget: QWidget | None) -> KeyHandlers | None:
    """The commands of the nearest part around the widget that has keys of its own."""
    if widget is None:
        return None
    found = widget.findChild(_OwnKeys, options=Qt.FindChildOption.FindDirectChildrenOnly)
    return found.commands if isinstance(found, _OwnKeys) else own_keys(widget.parentWidget())


class Hint(QWidget):
    """Stands in an empty panel: says what goes there, and offers the first step."""

    def __init__(self, text: str, *offers: QWidget) -> None:
        super().__init__()
        self.setLayout(column(Label(text, "muted", wraps=True), row(*offers, STRETCH), STRETCH, margins=(14, 8, 14, 4)))


def heading(title: str | QWidget, *tools: QWidget) -> QLayout:
    label = Label(title, "heading") if isinstance(title, str) else title
    label.setMinimumHeight(26)
    return row(label, STRETCH, *tools, margins=(14, 8, 8, 2), spacing=2)
