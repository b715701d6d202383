"""The open files, with their rulesets, named conditions and vocabularies."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from composer.document.open_document import OpenDocument
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.parts import column, heading, menu_button, offer_in_context_menu
from composer.widgets.rows import Cell, Index, Row
from composer.widgets.tree import Tree
from composer.wording import ruleset_title


class FilesPanel(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace = context.workspace
        actions = [context.actions[name] for name in ("add_ruleset", "rename_ruleset", "delete_ruleset", "close")]
        self._place: object = None
        self._tree = Tree("Open files")
        self._tree.pressed.connect(self._go)
        self._tree.entered_by_key.connect(self._go)
        offer_in_context_menu(self._tree, actions)
        self.setLayout(
            column(heading("RULESETS", menu_button("Edit", "Edit rulesets", actions)), self._tree, spacing=0)
        )
        context.on_reveal(Spot.EXPLORER, self._tree.setFocus)
        self._workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        self._tree.rows.show([self._file_row(each) for each in self._workspace.documents])
        place = id(self._workspace.document), self._workspace.selection.ruleset
        if place != self._place:
            self._place = place
            self._tree.open_to(place)

    def _go(self, index: Index) -> None:
        self._tree.rows.row_at(index).subject()

    def _show(self, document: OpenDocument, ruleset: int | None = None, condition: int | None = None) -> None:
        self._workspace.switch_to(document, ruleset)
        if condition is not None:
            self._workspace.select(("condition", condition))

    def _show_vocabulary(self, document: OpenDocument, number: int) -> None:
        self._workspace.switch_to(document)
        self._workspace.select_vocabulary(number)

    def _file_row(self, document: OpenDocument) -> Row:
        is_current = document is self._workspace.document
        parts = [self._ruleset_row(document, number) for number in range(len(document.content.rulesets))]
        parts += [self._vocabulary_row(document, number) for number in range(len(document.content.vocabularies))]
        return Row(
            (
                Cell(
                    document.name,
                    is_bold=is_current,
                    note="edited" if document.is_modified or document.unread_text else "",
                    note_tone="warning",
                ),
            ),
            key=id(document),
            subject=partial(self._show, document),
            tip=str(document.file.path) if document.file else "Not saved to a file yet",
            children=(lambda: parts) if parts else None,
            starts_open=True,
        )

    def _ruleset_row(self, document: OpenDocument, number: int) -> Row:
        ruleset = document.content.rulesets[number]
        is_current = document is self._workspace.document and number == document.selection.ruleset
        names = [each.name for each in ruleset.conditions]
        return Row(
            (Cell(ruleset_title(ruleset), note=ruleset.version, keeps_end=True),),
            key=number,
            subject=partial(self._show, document, number),
            fill="selected" if is_current and document.selection.vocabulary is None else "",
            children=partial(self._condition_rows, document, number, names) if names else None,
            starts_open=True,
        )

    def _vocabulary_row(self, document: OpenDocument, number: int) -> Row:
        vocabulary = document.content.vocabularies[number]
        is_current = document is self._workspace.document and number == document.selection.vocabulary
        return Row(
            (Cell(f"{vocabulary.name} {vocabulary.version}".strip(), note="vocabulary", keeps_end=True),),
            key=("vocabulary", number),
            subject=partial(self._show_vocabulary, document, number),
            fill="selected" if is_current else "",
            tip=f"Vocabulary: {vocabulary.name} {vocabulary.version}",
        )

    def _condition_rows(self, document: OpenDocument, ruleset: int, names: list[str]) -> list[Row]:
        show = partial(self._show, document, ruleset)
        return [
            Row((Cell(name, "muted"),), key=number, subject=partial(show, number), tip=f"Named condition: {name}")
            for number, name in enumerate(names)
        ]
