"""The quick fixes for a fault, as links beside its message."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from composer.widgets.parts import STRETCH, Label, button, menu_text, named, row
from engine.model.words import shortened

_MOST_FIXES = 3
_LONGEST_TITLE = 36


class FixBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._fixes: Sequence[tuple[str, Callable[[], None]]] = ()
        self._buttons = [button("Fix", partial(self._apply, number)) for number in range(_MOST_FIXES)]
        for each in self._buttons:  # Tab leads on to the next box, or a typed space would apply a fix
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(row(Label("Fix (Ctrl+.):", "muted"), *self._buttons, STRETCH, spacing=12))
        self.setMinimumWidth(1)
        self.hide()

    def offer(self, fixes: Sequence[tuple[str, Callable[[], None]]]) -> None:
        self._fixes = fixes
        for number, each in enumerate(self._buttons):
            title = fixes[number][0] if number < len(fixes) else ""
            named(each, title or "Fix").setVisible(bool(title))
            each.setText(menu_text(shortened(title, _LONGEST_TITLE)))
        self.setVisible(bool(fixes))

    def _apply(self, number: int) -> None:
        self._fixes[number][1]()
