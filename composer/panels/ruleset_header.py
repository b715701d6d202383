"""What is said of the ruleset as a whole: its name and version, a notice, and its mode and options."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent

from composer.document.rules_document import RulesDocument
from composer.state.background import soon
from composer.state.context import Context
from composer.widgets.controls import (
    ElidedLabel,
    Label,
    Message,
    action_button,
    add_menu_item,
    combo_box,
    menu_button,
    named,
)
from composer.widgets.item_views import line_height
from composer.widgets.layouts import boxed, column, row
from composer.widgets.painting import badge_size, paint_badge
from composer.widgets.panel import Panel
from composer.wording import MODES, ruleset_title, time_text
from engine.model.words import counted, shortened

_READ_ONLY = "Read-only: {}. Changes to test facts are not kept."
_RECOVERED = "Recovered after a crash{}. These edits are not saved yet."

_LONGEST_VERSION = 16
_MOST_LISTED = 15  # rulesets of a file; the Files tab has them all
_ROOMY_LINES = 14  # a narrower panel needs the room of "Options" for the mode
_OPTIONS = ("ties", "arithmetic", "set_timezone", "set_limit")


class _Badge(Label):
    def sizeHint(self) -> QSize:
        return badge_size(self.text()) + QSize(0, 2)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_badge(painter, self.rect(), self.text())


class RulesetTitle(Panel):
    """The name and version of what is in view, with a menu of the other open rulesets and flows."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._title = named(ElidedLabel(look="subtitle"), "Title")
        self._version = named(_Badge(), "Version")
        others = menu_button("", "Open rulesets", (), "close")
        self._menu = others.menu()
        self._menu.aboutToShow.connect(self._list_others)
        self._commands = [context.actions[name] for name in ("open", "search_repository", "show_explorer")]
        self.setLayout(row(self._title, others, self._version, margins=(8, 0, 6, 0), spacing=2))
        self._workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        workspace = self._workspace
        ruleset, vocabulary, stored = workspace.ruleset, workspace.vocabulary, workspace.document.version
        if workspace.flow:
            self._title.say(Path(workspace.flow.name).stem)
        else:
            self._title.say(vocabulary.name if vocabulary else ruleset_title(ruleset))
        self._version.setText(
            f"{stored.number} {stored.status}" if stored else (vocabulary or ruleset).version[:_LONGEST_VERSION]
        )
        self._version.setVisible(bool(self._version.text()))

    def _list_others(self) -> None:
        workspace, menu = self._workspace, self._menu
        menu.clear()
        for document in workspace.open_documents:
            is_in_view = document is workspace.in_view
            rulesets = document.content.rulesets if isinstance(document, RulesDocument) else ()
            for number, each in enumerate(rulesets[:_MOST_LISTED]):
                title = shortened(f"{ruleset_title(each)} {each.version}".strip())
                is_current = is_in_view and number == workspace.selection.ruleset and not workspace.vocabulary
                switch = partial(workspace.switch_to, document, number)
                add_menu_item(menu, f"{title} · {document.name}", switch, is_current)
            if not rulesets:
                add_menu_item(menu, document.name, partial(workspace.switch_to, document), is_in_view)
        menu.addSeparator()
        menu.addActions(self._commands)


class DocumentNotice(Panel):
    """Says that the version in view is read-only or in review, or was recovered. Otherwise it takes no room."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._words = named(ElidedLabel(), "Notice")
        self._edit, self._save = action_button(context.actions["copy_minor"]), action_button(context.actions["save"])
        self._save_all = action_button(context.actions["save_all"])
        self._review = action_button(context.actions["review"], text="Open the review")
        parts = self._words, self._review, self._edit, self._save, self._save_all
        notice = row(*parts, margins=(10, 1, 10, 1), spacing=10, grow=[self._words])
        self.setLayout(column(boxed(notice, "question"), margins=(14, 6, 14, 0)))
        self._workspace.changed.connect(self._refresh)
        self._catalogue.changed.connect(self._refresh)
        self.hide()
        soon(self, self._refresh)  # a flow's is made after the change that brings it into view

    def _refresh(self) -> None:
        document, rules = self._workspace.in_view, self._workspace.document
        stored = rules.version if document is rules and rules.is_read_only else None
        is_recovered = not stored and document.is_recovered and document.has_unsaved_work
        is_plain = document is rules and not stored and not is_recovered
        sign_off = self._catalogue.listing.sign_off(rules.version) if is_plain else None
        self.setVisible(bool(stored or is_recovered or sign_off))
        others = sum(each.is_recovered and each is not document for each in self._workspace.open_documents)
        recovered = _RECOVERED.format(f", with {counted(others, 'other file')}" if others else "")
        if stored:
            state = f"goes live on {time_text(stored.scheduled)}" if stored.scheduled else stored.status
            self._words.say(_READ_ONLY.format(state))
        else:
            self._words.say(sign_off.summary if sign_off else recovered)
        self._review.setVisible(bool(sign_off))
        self._edit.setVisible(bool(stored))
        self._save.setVisible(is_recovered and not others)
        self._save_all.setVisible(is_recovered and bool(others))  # they may share a rename


class RulesetMode(Panel):
    """Shows how the selected ruleset runs, and changes its mode."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._mode = combo_box("Mode", [title for title, _ in MODES.values()], least_characters=6)
        for number, (_, explanation) in enumerate(MODES.values()):
            self._mode.setItemData(number, explanation, Qt.ItemDataRole.ToolTipRole)
        self._mode.setMinimumWidth(1)
        self._mode.activated.connect(self._choose_mode)
        self._options = named(Message(), "Options in force")
        self._more = menu_button("Options", "Options of a run", (context.actions[name] for name in _OPTIONS))
        self._more.setToolTip("Options of a run")
        line = row(self._mode, self._more, spacing=4, grow=[self._mode])
        self.setLayout(column(self._options, line, margins=(10, 4, 6, 6), spacing=2))
        self._workspace.changed.connect(self._refresh)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._more.setText("Options ▾" if self.width() >= _ROOMY_LINES * line_height() else "⋯")

    def _refresh(self) -> None:
        ruleset = self._workspace.ruleset
        title, explanation = MODES[ruleset.mode]
        self._mode.setCurrentIndex(self._mode.findText(title))
        self._mode.setToolTip(f"Mode: {explanation}")
        self._mode.setEnabled(not self._workspace.document.is_read_only)
        ties = "newest fact first" if ruleset.ties_newest and self._workspace.is_inference else ""
        limit, arithmetic = f"limit {ruleset.limit:,}" if ruleset.limit else "", ruleset.arithmetic and "WF arithmetic"
        zone = ruleset.timezone and f"{ruleset.timezone.rpartition('/')[2].replace('_', ' ')} time"
        self._options.say(", ".join(filter(None, (ties, limit, arithmetic, zone))), "muted")
        self.setVisible(bool(ruleset.rules) or not ruleset.conditions)

    def _choose_mode(self, number: int) -> None:
        self._workspace.edit_ruleset("change of mode", replace(self._workspace.ruleset, mode=list(MODES)[number]))
        self._workspace.announced.emit(": ".join(MODES[self._workspace.ruleset.mode]))
