"""The toolbar."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QSizePolicy, QToolBar, QToolButton, QWidget

from composer.panels.facts.selector import FactsSelector
from composer.state.context import Context
from composer.widgets import theme
from composer.widgets.controls import action_button, menu_button, named, styled
from engine.formats.registry import EXPORT_ORDER

_Style = Qt.ToolButtonStyle
_HISTORY = ("undo", "redo")
_PLAYER = ("run", "back", "step", "continue", "stop")
_STEPS = ("back", "step", "continue")


class Toolbar(QToolBar):
    """Buttons for the commonest commands. Those that need rules are hidden while a flow is in view."""

    def __init__(self, context: Context) -> None:
        super().__init__("Toolbar")
        self._actions = actions = context.actions
        self.setMovable(False)
        self.toggleViewAction().setVisible(False)
        self.setIconSize(QSize(14, 14))
        self._workspace = context.workspace
        self._for_rules: list[QAction] = []
        self._add(("open", "save"), _Style.ToolButtonTextOnly)
        self._add(_HISTORY, _Style.ToolButtonIconOnly)
        self._add_gap()
        self._for_rules.append(self.addWidget(FactsSelector(context)))
        self._add(_PLAYER, _Style.ToolButtonTextBesideIcon)
        self._add_gap()
        keys = actions["palette"].shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        self.addWidget(action_button(actions["palette"], "search", f"Search or command · {keys}"))
        publish = action_button(actions["publish"], "", "Publish…")
        export = menu_button("Export", "Export", (actions[f"export_{each.name}"] for each in EXPORT_ORDER), "")
        self._for_rules += map(self.addWidget, (publish, export))
        self._tint_icons()
        context.follow(self._fit_document)

    def _fit_document(self) -> None:
        for each in self._for_rules:
            each.setVisible(not self._workspace.flow)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._tint_icons()

    def _add(self, names: tuple[str, ...], style: Qt.ToolButtonStyle) -> None:
        for name in names:
            action = self._actions[name]
            action.setIconVisibleInMenu(False)
            button = named(styled(QToolButton(), "primary" if name == "run" else ""), action.iconText())
            button.setDefaultAction(action)
            button.setToolButtonStyle(style)
            button.setIconSize(self.iconSize())
            place = self.addWidget(button)
            if name in _STEPS:
                self._for_rules.append(place)

    def _add_gap(self) -> None:
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(gap)

    def _tint_icons(self) -> None:
        for name in (*_HISTORY, *_PLAYER):
            self._actions[name].setIcon(theme.icon(name, "on_accent" if name == "run" else "text"))
