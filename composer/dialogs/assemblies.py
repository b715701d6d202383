"""Asks which class of a .NET assembly the rules run on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from composer.widgets.controls import Label, text_field
from composer.widgets.item_views import MOVES, Cell, Row, Table, dialog_size
from composer.widgets.prompts import FormDialog, require, wait_for
from engine.facts.dotnet.keeping import likely_classes
from engine.model.documents import RuleSet


def ask_class(window: QWidget, ruleset: RuleSet, assembly: Path, further: Sequence[str] = ()) -> str:
    """Gives a class's full name, or one of the `further` choices."""
    classes = wait_for(window, f"Reading {assembly.name}", lambda: likely_classes(ruleset, assembly))
    question = "Which class do these rules run on? The one that fits them best comes first."
    if ruleset.rules and not any(classes.values()):
        question = f"No class in {assembly.name} has a name that these rules use. Is it the right file?"
    dialog = _ClassPicker(window, question, classes | {each: [] for each in further})
    require(dialog)
    return dialog.chosen()


class _ClassPicker(FormDialog):
    """Classes, each with its names that the rules use. Typing narrows them, and the arrow keys choose."""

    def __init__(self, window: QWidget, question: str, classes: Mapping[str, Sequence[str]]) -> None:
        search, listing = text_field("Find a class", "", "Part of its name"), Table("Classes", {"Class": 0.6, "Has": 0})
        super().__init__(window, "Class of the facts", Label(question, wraps=True), search, listing)
        self.resize(dialog_size(42, 24))
        self._classes, self._list = classes, listing
        search.textChanged.connect(self._narrow)
        listing.doubleClicked.connect(lambda _: self.accept())
        listing.entered_by_key.connect(self.accept)
        self._narrow("")

    def chosen(self) -> str:
        return self._shown[self._list.currentIndex().row()]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in MOVES:
            self._list.move_by(MOVES[Qt.Key(event.key())])
        else:
            super().keyPressEvent(event)

    def _narrow(self, text: str) -> None:
        words = text.casefold().split()
        self._shown = shown = [each for each in self._classes if all(word in each.casefold() for word in words)]

        def row(at: int) -> Row:
            used = ", ".join(self._classes[shown[at]])
            return Row((Cell(shown[at]), Cell(used and f"has {used}", "muted")))

        self._list.rows.show(len(shown), row)
        if shown:
            self._list.mark(0)
        self.accept_button.setEnabled(bool(shown))
