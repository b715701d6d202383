"""Shows the test facts for editing, and during a run the facts at its step."""

from __future__ import annotations

from PySide6.QtWidgets import QStackedWidget

from composer.panels.facts.at_step import FactsAtStep
from composer.panels.facts.editor import FactsEditor
from composer.state.context import Context
from composer.state.workspace import Spot


class FactsPanel(QStackedWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._player = context.player
        self._editor, self._at_step = FactsEditor(context), FactsAtStep(context)
        self.addWidget(self._editor)
        self.addWidget(self._at_step)
        context.on_reveal(Spot.FACTS, self._focus)
        self._player.changed.connect(self._refresh)

    def _refresh(self) -> None:
        self.setCurrentWidget(self._at_step if self._player.recording else self._editor)

    def _focus(self) -> None:
        if self._player.recording:
            self._at_step.setFocus()
        else:
            self._editor.focus()
