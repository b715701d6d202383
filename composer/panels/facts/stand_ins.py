"""Asks what the methods that no host supplies should return."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QScrollArea, QWidget

from composer.editors.run_outcomes import short_name
from composer.panels.facts.nodes import FactNode
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.widgets.controls import ElidedLabel, Label, button, named, styled, text_field, tooltip
from composer.widgets.layouts import STRETCH, boxed, column, heading, row
from composer.wording import type_words
from engine.debugging.recording.stand_ins import MissingMethod, missing_methods
from engine.facts.json_codec import json_text, parse_json
from engine.language.checking.rulesets import Checked
from engine.model.errors import FileError
from engine.model.types import DECIMAL, LONG, VOID
from engine.model.words import listing

_MOST_IN_VIEW = 4


class StandIns(QWidget):
    """A box for the answer of each missing method. It is hidden while none is missing."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._checks, self._sets = context.checks, context.fact_sets
        self._job = LatestJob(self)
        self._checked: Checked | None = None
        self._needs: Sequence[MissingMethod] = ()
        self._boxes: dict[str, QLineEdit] = {}
        self._fill = named(button("Fill in the rest", lambda: self._write({}, fills=True)), "Fill in the stand-ins")
        self._fill.setToolTip("Each method without an answer returns 0, no or nothing, until you change that.")
        words = "What should the missing code return?"
        self._hint = Label(words, "muted", wraps=True)
        self._list = QScrollArea()
        self._list.setWidgetResizable(True)
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        hint = column(self._hint, margins=(14, 0, 8, 2))
        self.setLayout(column(heading("STAND-INS", self._fill), hint, self._list, spacing=0))
        self.hide()
        context.follow(self._refresh)

    def focus(self) -> None:
        boxes = (self._boxes[each.name] for each in self._missing() if each.name in self._boxes)
        next(boxes, self._fill).setFocus()

    def _answers(self) -> dict[str, str]:
        return dict(self._sets.stored.answers) if self._sets.stored else {}

    def _missing(self) -> list[MissingMethod]:
        answers = self._answers()
        return [each for each in self._needs if each.name not in answers]

    def _refresh(self) -> None:
        checked = self._checks.checked
        if checked is not self._checked:
            self._checked = checked
            # Only imported rules make .NET objects, and the search is too slow to repeat for nothing.
            if checked and (self._checks.subject.target or any(e.code == "host-needed" for e in checked.diagnostics)):
                self._job.start(lambda _: missing_methods(checked), self._show_needs)
            else:
                self._job.cancel()
                self._show_needs([])
        self._show_answers()

    def _show_needs(self, needs: Sequence[MissingMethod]) -> None:
        is_same = [(e.name, _words(e)) for e in needs] == [(e.name, _words(e)) for e in self._needs]
        self._needs = needs
        if not is_same:
            self._boxes = {}
            lines = [self._line(each) for each in needs]
            self._list.setWidget(boxed(column(*lines, STRETCH, margins=(14, 0, 8, 4), spacing=2), "clear"))
            self._list.setFixedHeight(sum(each.sizeHint().height() + 2 for each in lines[:_MOST_IN_VIEW]) + 6)
        self.setVisible(bool(needs))
        self._show_answers()

    def _line(self, need: MissingMethod) -> QWidget:
        name = ElidedLabel()
        name.say(short_name(need.name))
        rules = self._checked.ruleset.rules if self._checked else ()
        name.setToolTip(tooltip(f"{need.name}, called by {listing([rules[each].name for each in need.rules])}"))
        answer: QWidget = Label("returns nothing", "muted")
        if need.type is not VOID:
            answer = box = self._boxes[need.name] = text_field(f"Answer of {need.name}", placeholder=_words(need))
            box.textEdited.connect(partial(self._type, need))
        answer.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 15)
        return boxed(row(name, answer, grow=[name]))

    def _show_answers(self) -> None:
        answers, is_wanting = self._answers(), bool(self._missing())
        self._fill.setVisible(is_wanting)
        self._hint.setVisible(is_wanting)
        for need in (each for each in self._needs if each.name in self._boxes):
            box, answer = self._boxes[need.name], answers.get(need.name, "")
            node = _node(need, answer) if answer else None
            if _as_json(need, box.text()) != answer:
                box.setText(node.editable_text if node else "")
            box.setToolTip(tooltip(node.fault if node else ""))
            styled(box, "faulty" if node and node.fault else "")

    def _type(self, need: MissingMethod, text: str) -> None:
        self._write({need.name: _as_json(need, text)}, burst=self._boxes[need.name])

    def _write(self, changes: dict[str, str], *, fills: bool = False, burst: object = None) -> None:
        """Stores the answers. A method that returns nothing has nothing to ask, so it is answered with any other."""
        blanks = {each.name: each.blank for each in self._missing() if fills or each.type is VOID}
        answers = self._answers() | blanks | changes
        self._sets.answer(tuple((name, text) for name, text in answers.items() if text), burst)


def _words(need: MissingMethod) -> str:
    """The type of an answer. All numbers read alike, since an answer may change their kind while it is typed."""
    return "number" if need.type in (DECIMAL, LONG) else type_words(need.type)


def _node(need: MissingMethod, answer: str) -> FactNode:
    try:
        return FactNode((need.name,), parse_json(answer), need.type)
    except FileError:
        return FactNode((need.name,), answer, need.type)


def _as_json(need: MissingMethod, typed: str) -> str:
    node = FactNode((need.name,), None, need.type)
    choices = {words.casefold(): value for words, value in node.choices.items()}
    return json_text(choices.get(typed.strip().casefold(), node.parsed(typed))) if typed.strip() else ""
