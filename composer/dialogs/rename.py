"""Renames a member, a type, a value, a term or a rule, after showing each use, which can be left out."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from composer.editors.occurrences import excerpt, place_words
from composer.state.context import Context
from composer.widgets.controls import Label, Message, is_enter, text_field
from composer.widgets.item_views import Cell, Row, Table, line_height
from composer.widgets.prompts import FormDialog, cancellable, checked_now, require, tell, wait_for
from engine.assistance.refactoring import name_problem, renamed, spelled, why_not_renamable
from engine.assistance.search import TextOccurrence, occurrences
from engine.assistance.symbols import Symbol
from engine.language.checking.rulesets import Checked
from engine.model.errors import RuleError
from engine.model.words import counted


class _Uses(Table):
    def __init__(self, checked: Checked, symbol: Symbol, found: list[TextOccurrence]) -> None:
        super().__init__("Uses to rename", {"": 5, "Place": 28, "Becomes": 0}, has_header=True)
        self._checked, self._symbol, self._found = checked, symbol, found
        self._new = symbol.name
        self._declined: set[int] = set()
        self.setMinimumSize(line_height() * 44, line_height() * 16)
        self.chosen.connect(self._switch)

    @property
    def accepted(self) -> list[TextOccurrence]:
        return [each for at, each in enumerate(self._found) if at not in self._declined]

    def preview(self, new: str) -> None:
        self._new = new
        self.rows.show(len(self._found), self._row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event):
            event.ignore()
        elif event.key() == Qt.Key.Key_Space and self.currentIndex().isValid():
            self._switch(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def _switch(self, number: int) -> None:
        if not self._found[number].is_definition:
            self._declined ^= {number}
            self.preview(self._new)

    def _row(self, number: int) -> Row:
        found, is_declined = self._found[number], number in self._declined
        new = () if is_declined else spelled(self._checked, self._symbol, self._new, found)
        tone, note = ("muted", "left as it is") if is_declined else ("text", "definition" * found.is_definition)
        mark = Cell("☐" if is_declined else "☑", "muted" if found.is_definition else "accent")
        place = Cell(place_words(self._checked.ruleset, found), tone, keeps_end=True)
        return Row((mark, place, Cell(excerpt(found, new), tone, is_code=True, note=note)))


@cancellable
def rename(context: Context, window: QWidget, symbol: Symbol) -> None:
    checked = checked_now(context, window)
    headline = f"“{symbol.name}” cannot be renamed."
    if reason := why_not_renamable(checked, symbol):
        tell(window, headline, reason)
        return
    found = wait_for(window, "Finding the uses", partial(occurrences, checked, symbol))
    uses = _Uses(checked, symbol, found)
    new = _ask(window, checked, symbol, uses)
    chosen = uses.accepted
    try:
        ruleset = wait_for(window, "Renaming", partial(renamed, checked, symbol, new, chosen))
    except RuleError as error:
        tell(window, headline, error.message)
    else:
        context.workspace.edit_ruleset("renaming", ruleset)
        context.workspace.announced.emit(f"Renamed {symbol.name} to {new} in {counted(len(chosen), 'place')}.")


def _ask(window: QWidget, checked: Checked, symbol: Symbol, uses: _Uses) -> str:
    field, fault = text_field("New name", symbol.name), Message()
    advice = "Click a use, or press Space on it, to leave it as it is."
    if symbol.kind in ("member", "value", "type"):
        advice += " Facts that other systems send must use the new name, unless they are XML or database rows."
    question = Label(f"New name for the {symbol.kind} {symbol.name}{symbol.owner and f' of {symbol.owner}'}")
    dialog = FormDialog(
        window, "Rename", question, field, fault, uses, Label(advice, "muted", wraps=True), answer="Rename"
    )

    def validate() -> None:
        new = field.text().strip()
        fault.say(name_problem(checked, symbol, new))
        dialog.accept_button.setEnabled(not fault.text())
        uses.preview(symbol.name if fault.text() else new)

    field.textChanged.connect(validate)
    field.selectAll()
    validate()
    dialog.setMinimumWidth(uses.minimumWidth() + 32)
    require(dialog)
    return field.text().strip()
