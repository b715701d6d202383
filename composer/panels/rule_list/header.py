"""The ruleset's name and mode."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QWidget

from composer.state.context import Context
from composer.widgets.parts import STRETCH, ElidedLabel, Label, named, row, styled
from composer.wording import ruleset_title
from engine.model.documents import Mode

_MODES: dict[Mode, tuple[str, str]] = {
    "chaining": ("Full chaining", "A rule is tried again whenever another changes something that its If reads."),
    "explicit": ("Explicit Update only", "A rule is tried again only when an Update action names what its If reads."),
    "sequential": ("Sequential", "Each rule is tried once, in order."),
}


class RulesetHeader(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace = context.workspace
        self._title = ElidedLabel(look="title")
        self._mode = named(styled(QComboBox(), "quiet"), "Mode")
        self._mode.addItems([title for title, _ in _MODES.values()])
        self._mode.setPlaceholderText("Inference")
        self._mode.activated.connect(self._choose_mode)
        self._mode_label = Label("Mode:", "muted")
        self.setLayout(row(self._title, STRETCH, self._mode_label, self._mode, margins=(16, 8, 12, 0), spacing=2))
        self._workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        ruleset = self._workspace.ruleset
        self._title.say(ruleset_title(ruleset))
        title, explanation = _MODES.get(ruleset.mode, ("", ""))
        self._mode.setCurrentIndex(self._mode.findText(title))
        self._mode.setToolTip(explanation)
        for each in (self._mode, self._mode_label):
            each.setVisible(bool(ruleset.rules) or not ruleset.conditions)

    def _choose_mode(self, number: int) -> None:
        self._workspace.edit_ruleset("change of mode", replace(self._workspace.ruleset, mode=list(_MODES)[number]))
