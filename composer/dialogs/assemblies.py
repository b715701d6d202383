"""Asks which class of a .NET assembly the rules run on."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QListWidget, QWidget

from composer.widgets.controls import Label, named, text_field
from composer.widgets.item_views import dialog_size
from composer.widgets.prompts import FormDialog, require, wait_for
from engine.facts.dotnet.keeping import likely_classes
from engine.model.documents import RuleSet


def ask_class(window: QWidget, ruleset: RuleSet, assembly: Path, further: Sequence[str] = ()) -> str:
    """Gives a class's full name, or one of the `further` choices."""
    classes = [*wait_for(window, f"Reading {assembly.name}", lambda: likely_classes(ruleset, assembly)), *further]
    search, listing = text_field("Find a class", "", "Part of its name"), named(QListWidget(), "Classes")
    listing.setUniformItemSizes(True)
    question = Label("Which class do these rules run on? The one that fits them best comes first.", wraps=True)
    dialog = FormDialog(window, "Class of the facts", question, search, listing)
    dialog.resize(dialog_size(34, 24))

    def narrow(*_: object) -> None:
        words = search.text().casefold().split()
        listing.clear()
        listing.addItems([each for each in classes if all(word in each.casefold() for word in words)])
        listing.setCurrentRow(0)
        dialog.accept_button.setEnabled(bool(listing.count()))

    search.textChanged.connect(narrow)
    listing.itemDoubleClicked.connect(lambda _: dialog.accept())
    narrow()
    require(dialog)
    return listing.currentItem().text()
