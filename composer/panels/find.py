"""Lists the places where a text stands or a name is used, and replaces text."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QShowEvent

from composer.editors.occurrences import excerpt, go_to, place_words
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import ElidedLabel, button, check_box, named, search_box
from composer.widgets.item_views import Cell, Row, Table, line_height
from composer.widgets.layouts import STRETCH, boxed, column, row, take_share
from composer.widgets.panel import Panel
from composer.widgets.prompts import cancellable, tell, wait_for
from engine.assistance.search import TextOccurrence, find_text, occurrences, replaced
from engine.assistance.symbols import Symbol
from engine.model.documents import RuleSet
from engine.model.errors import RuleError
from engine.model.words import counted

_SHARE = 0.3  # of the window's height


class FindPanel(Panel):
    """The Find tab. While in view, its list follows edits each time that they have been checked."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._symbol: Symbol | None = None
        self._asked: tuple[object, ...] = ()
        self._searched = context.workspace.ruleset
        self._found: list[TextOccurrence] = []
        self.job = LatestJob(self)
        self._list = Table("Found", {"Place": 34, "Text": 0}, padding=7)
        self._list.chosen.connect(self._go)
        self._query = search_box("Find", "Find in rules, tables and terms")
        self._query.textChanged.connect(self._look_for_text)
        self._query.returnPressed.connect(lambda: self._go(max(self._list.currentIndex().row(), 0)))
        self._new = search_box("Replace with", "Replace with")
        self._case, self._word = check_box("Match case"), check_box("Whole word")
        for each in (self._case, self._word):
            each.clicked.connect(self._look_for_text)
        self._replacers = (
            button("Replace", partial(self._replace, False)),
            button("Replace all", partial(self._replace, True)),
        )
        self._count = named(ElidedLabel(look="muted"), "Number found")
        lines = row(self._query, self._case, self._word), row(self._new, *self._replacers, spacing=10)
        controls = boxed(column(*lines, self._count, STRETCH, margins=(14, 4, 6, 0), spacing=3))
        controls.setFixedWidth(line_height() * 30)
        self.setLayout(row(controls, self._list))
        context.on_reveal(Spot.FIND, self._focus)
        context.on_reveal(Spot.USES, self._look_for_uses)
        context.follow(self._search)
        context.follow(self._offer_replacing)

    def showEvent(self, event: QShowEvent) -> None:
        take_share(self, _SHARE)
        self._search()

    def _focus(self, text: str = "") -> None:
        self._query.setText(text or self._query.text())
        self._look_for_text()
        self._query.setFocus()
        self._query.selectAll()

    def _look_for_text(self) -> None:
        self._symbol = None
        self._search()

    def _look_for_uses(self, symbol: Symbol) -> None:
        self._query.clear()
        self._symbol = symbol
        self._search()
        self._list.setFocus()

    def _text_finder(self, ruleset: RuleSet) -> Callable[[], list[TextOccurrence]]:
        case, word = self._case.isChecked(), self._word.isChecked()
        return partial(find_text, ruleset, self._query.text(), match_case=case, whole_word=word)

    def _search(self) -> None:
        ruleset, checked = self._workspace.ruleset, self._checks.fresh
        asked = id(ruleset), self._symbol, self._query.text(), self._case.isChecked(), self._word.isChecked()
        if not self.isVisible() or checked is None or asked == self._asked:
            return
        self._asked, find = asked, self._text_finder(ruleset)
        if self._symbol:
            find = partial(occurrences, replace(checked, ruleset=ruleset), self._symbol)
        self.job.start(lambda _: find(), partial(self._show, ruleset))

    def _show(self, ruleset: RuleSet, found: list[TextOccurrence]) -> None:
        place = max(self._list.currentIndex().row(), 0)
        self._searched, self._found = ruleset, found
        is_asked = bool(self._symbol or self._query.text())
        self._list.empty_text = (
            "Nothing was found in this ruleset."
            if is_asked
            else "Type what to find, or put the cursor on a name in a rule and press Shift+F12 to list its uses."
        )
        self._list.rows.show(len(found), lambda at: _row(ruleset, found[at]))
        self._list.mark(min(place, len(found) - 1))
        self._list.viewport().update()
        uses = counted(sum(not each.is_definition for each in found), "use" if self._symbol else "place")
        self._count.say(f"{uses} of {self._symbol.name}" if self._symbol else uses if is_asked else "")
        self._offer_replacing()

    def _offer_replacing(self) -> None:
        is_editable = not self._workspace.document.is_read_only
        self._new.setEnabled(is_editable)
        for each in self._replacers:
            each.setEnabled(is_editable and bool(self._found) and not self._symbol)

    def _is_current(self) -> bool:
        self._workspace.committing.emit()
        return self._searched is self._workspace.ruleset and not self.job.is_busy

    def _go(self, number: int) -> None:
        if self._is_current() and number < len(self._found):
            go_to(self._workspace, self._searched, self._found[number])

    @cancellable
    def _replace(self, is_all: bool) -> None:
        is_current, ruleset, new = self._is_current(), self._workspace.ruleset, self._new.text()
        if is_all:
            found = wait_for(self, "Finding", self._text_finder(ruleset))
        else:
            found = self._found[self._list.currentIndex().row() :][:1] if is_current else []
        try:
            result = wait_for(self, "Replacing", partial(replaced, ruleset, found, new))
        except RuleError as error:
            tell(self, "Nothing was replaced.", error.message)
        else:
            self._workspace.edit_ruleset("replacing", result)
            self._workspace.announced.emit(f"Replaced the text in {counted(len(found), 'place')}.")


def _row(ruleset: RuleSet, found: TextOccurrence) -> Row:
    text = Cell(excerpt(found), is_code=True, note="definition" * found.is_definition)
    return Row((Cell(place_words(ruleset, found), keeps_end=True), text))
