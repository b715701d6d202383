"""Lists the definitions of the selected vocabulary, read-only."""

from __future__ import annotations

from PySide6.QtWidgets import QLineEdit, QWidget

from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.parts import Label, column, named
from composer.widgets.rows import Cell, Row
from composer.widgets.table import ListModel, Table
from composer.wording import counted
from engine.model.documents import Definition


class VocabularyPanel(QWidget):
    def __init__(self, context: Context, filter_box: QLineEdit) -> None:
        super().__init__()
        self._workspace, self._filter = context.workspace, filter_box
        self._summary = named(Label(look="muted", wraps=True), "About the vocabulary")
        titles = ("Name", "Reads as", "Kind", "Stands for")
        self._table = Table("Definitions", ListModel(titles), (22, 0, 12, 0), has_header=True)
        self.setLayout(column(column(self._summary, margins=(16, 10, 16, 4)), self._table))
        filter_box.textChanged.connect(self._refresh)
        context.on_reveal(Spot.RULES, lambda: self._table.setFocus() if self._workspace.vocabulary else None)
        self._workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        vocabulary = self._workspace.vocabulary
        if vocabulary is None:
            return
        words = self._filter.text().casefold().split()
        shown = [each for each in vocabulary.definitions if _matches(each, words)]
        self._table.empty_text = "No definition matches the filter." if words else "It has no definitions."
        self._table.rows.show(len(shown), lambda number: _row(shown[number]))
        sentences = (
            "" if self._workspace.document.content.rulesets else "This file holds no rules, only vocabulary.",
            f"{counted(len(vocabulary.definitions), 'definition')}, shown read-only.",
            "They give wording to rules in Microsoft's composer, and have no bearing on a run.",
        )
        self._summary.setText(f"{' '.join(sentences).strip()}\n{vocabulary.description}".strip())


def _matches(definition: Definition, words: list[str]) -> bool:
    return all(word in f"{definition.name} {definition.reads or ''}".casefold() for word in words)


def _row(definition: Definition) -> Row:
    kind, meaning = _meaning(definition)
    cells = (
        Cell(definition.name),
        Cell(definition.reads or definition.name),
        Cell(kind, "muted"),
        Cell(meaning, "muted"),
    )
    return Row(cells, tip="\n".join(filter(None, (definition.name, definition.description, definition.reads, meaning))))


def _meaning(definition: Definition) -> tuple[str, str]:
    if definition.constant is not None:
        return "constant", definition.constant
    if definition.table:
        kind, owner = "column", definition.table
    elif definition.selector:
        kind, owner = "XML", definition.document
    else:
        kind, owner = ".NET", definition.clr.partition(",")[0].rpartition(".")[2]
    return kind, " · ".join(filter(None, (owner, definition.member)))
