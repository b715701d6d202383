"""The line above the tabs, with the ruleset's name, version, mode and options."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import QSize
from PySide6.QtGui import QPainter, QPaintEvent

from composer.state.context import Context
from composer.widgets.controls import ElidedLabel, Label, action_button, combo_box, menu_button, named, styled
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.painting import badge_size, paint_badge
from composer.widgets.panel import Panel
from composer.wording import MODES, ruleset_title

_READ_ONLY = "Read-only: {}. Changes to test facts are not kept."
_RECOVERED = "Recovered after a crash. These edits are not saved yet."

_LONGEST_VERSION = 16
_OPTIONS = ("ties", "arithmetic", "set_timezone", "set_limit")


class _Badge(Label):
    def sizeHint(self) -> QSize:
        return badge_size(self.text()) + QSize(0, 2)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_badge(painter, self.rect(), self.text())


class RulesetHeader(Panel):
    """Shows the selected ruleset or vocabulary, and changes the mode."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._title = ElidedLabel(look="title")
        self._mode = styled(combo_box("Mode", [title for title, _ in MODES.values()]), "quiet")
        self._mode.activated.connect(self._choose_mode)
        self._version = named(_Badge(), "Version")
        self._options = ElidedLabel(look="muted")
        options = menu_button("Options", "Options of a run", (context.actions[name] for name in _OPTIONS))
        self._running = boxed(row(Label("Mode:", "muted"), self._mode, options, spacing=2))
        self._words = named(ElidedLabel(), "Notice")
        self._edit, self._save = action_button(context.actions["copy_minor"]), action_button(context.actions["save"])
        notice = row(self._words, self._edit, self._save, margins=(10, 1, 10, 1), spacing=10, grow=[self._words])
        self._notice = boxed(notice, "question")
        parts = self._title, self._version, STRETCH, named(self._options, "Options in force"), self._running
        self.setLayout(column(row(*parts, spacing=10), self._notice, margins=(16, 8, 12, 0)))
        self._workspace.changed.connect(self._refresh)

    def _show_notice(self) -> None:
        """Says that the version in view is read-only, or that its edits were recovered."""
        document = self._workspace.document
        self._notice.setVisible(document.is_read_only or (document.is_recovered and document.has_unsaved_work))
        stored = document.version
        self._words.say(_READ_ONLY.format(stored.state) if stored and document.is_read_only else _RECOVERED)
        self._edit.setVisible(document.is_read_only)
        self._save.setVisible(not document.is_read_only)

    def _refresh(self) -> None:
        self._show_notice()
        ruleset = self._workspace.ruleset
        vocabulary = self._workspace.vocabulary
        self._title.say(vocabulary.name if vocabulary else ruleset_title(ruleset))
        title, explanation = MODES[ruleset.mode]
        self._mode.setCurrentIndex(self._mode.findText(title))
        self._mode.setToolTip(explanation)
        stored = self._workspace.document.version
        self._version.setText(
            f"{stored.number} {stored.state}" if stored else (vocabulary or ruleset).version[:_LONGEST_VERSION]
        )
        self._version.setVisible(bool(self._version.text()))
        self._mode.setEnabled(not self._workspace.document.is_read_only)
        ties = "newest fact first" if ruleset.ties_newest and self._workspace.is_inference else ""
        limit, arithmetic = f"limit {ruleset.limit:,}" if ruleset.limit else "", ruleset.arithmetic and "WF arithmetic"
        zone = ruleset.timezone and f"{ruleset.timezone.rpartition('/')[2].replace('_', ' ')} time"
        self._options.say(", ".join(filter(None, (ties, limit, arithmetic, zone))))
        for each in (self._options, self._running):
            each.setVisible(not vocabulary and (bool(ruleset.rules) or not ruleset.conditions))

    def _choose_mode(self, number: int) -> None:
        self._workspace.edit_ruleset("change of mode", replace(self._workspace.ruleset, mode=list(MODES)[number]))
