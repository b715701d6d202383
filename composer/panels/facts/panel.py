"""Shows the test facts for editing, and during a run the facts at its step."""

from __future__ import annotations

from PySide6.QtWidgets import QApplication, QStackedWidget

from composer.panels.facts.at_step import FactsAtStep
from composer.panels.facts.editor import FactsEditor, StandIns
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import button
from composer.widgets.layouts import STRETCH, boxed, column, row


class FactsPanel(QStackedWidget):
    """Turns between the test facts and the run. While they are edited, the run shows again only on a move in it."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._player = context.player
        self._editor, self._at_step, self._stand_ins = FactsEditor(context), FactsAtStep(context), StandIns(context)
        self._back = boxed(row(button("◂ Back to the run", self._show_run), STRETCH, margins=(12, 2, 8, 2)))
        self._editing = boxed(column(self._editor, self._stand_ins, self._back, spacing=0, grow=[self._editor]))
        self._is_editing = False
        self._place: tuple[object, ...] = (None,)
        self._was_outdated = False
        self.addWidget(self._editing)
        self.addWidget(self._at_step)
        self._at_step.editing_wanted.connect(self._edit)
        context.on_reveal(Spot.FACTS, self._focus)
        self._player.changed.connect(self._follow)
        self._show()

    def _follow(self) -> None:
        player = self._player
        previous, self._place = self._place, (player.recording, player.position, player.action)
        if self._place != previous and player.recording:
            was_editing = self._was_outdated and (self._is_editing or self._editing is self.currentWidget())
            self._is_editing = was_editing or (player.lacks_code and not self._stand_ins.isHidden())
        self._was_outdated = player.is_outdated
        self._show()

    def _show(self) -> None:
        player = self._player
        if player.is_outdated:
            is_run = self.currentWidget() is self._at_step and not (player.start_error or self._is_editing)
        else:
            is_run = player.recording is not None and not self._is_editing
        self._back.setVisible(player.recording is not None or player.is_outdated)
        had_focus = self.isAncestorOf(QApplication.focusWidget())
        if self.currentWidget() is not (page := self._at_step if is_run else self._editing):
            self.setCurrentWidget(page)
            if had_focus:
                self._focus()

    def _edit(self) -> None:
        self._is_editing = True
        self._show()
        self._focus()

    def _show_run(self) -> None:
        self._player.ensure_run()
        self._is_editing = self._was_outdated = False
        self.setCurrentWidget(self._at_step)
        self._at_step.setFocus()

    def _focus(self) -> None:
        if self.currentWidget() is self._at_step:
            self._at_step.setFocus()
        elif self._player.lacks_code and self._stand_ins.isVisible():
            self._stand_ins.focus()
        else:
            self._editor.focus()
