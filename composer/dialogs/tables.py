"""The dialogs of decision tables: what a column tests or sets, and what an import would change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from composer.dialogs.dialects import ImportNotes
from composer.widgets.controls import Label, combo_box, tab_bar, text_field
from composer.widgets.item_views import Cell, Row, Table, dialog_size
from composer.widgets.prompts import FormDialog, require
from composer.wording import type_words
from engine.language.syntax.literals import word_text
from engine.language.syntax.printer import name_text
from engine.model.documents import Rule
from engine.model.tables import Column
from engine.model.types import FactType, Type, without_null

if TYPE_CHECKING:
    from engine.analysis.comparison import Change
    from engine.language.checking.rulesets import Checked

_DEEPEST = 3


def ask_column(parent: QWidget, title: str, column: Column, checked: Checked, rule: Rule) -> Column:
    from engine.formats.workbook.columns import Headings

    side = combo_box("Kind of column", ["If: each row tests this", "Then: each row sets this"])
    side.setCurrentIndex(column.part == "then")
    field = text_field("Member", column.text, "Type or pick a member")
    members = Table("Members", {"Member": 0})
    every, listed = [*_member_paths(_starts(checked, rule))], list[tuple[str, Type]]()
    advice = Label("An If column may also test a calculation, such as Price * Quantity.", "muted", wraps=True)
    ranks = text_field("Ranked values", column.ranks, 'Ranked values, the highest first: "Declined", "Approved"')
    has_ranks = bool(column.ranks or (rule.table and rule.table.policy.is_ranked))
    dialog = FormDialog(parent, title, side, field, members, ranks, advice)
    ranks.setVisible(has_ranks and column.part == "then")
    side.currentIndexChanged.connect(lambda at: ranks.setVisible(has_ranks and bool(at)))

    def narrow(text: str) -> None:
        listed[:] = [each for each in every if text.strip().casefold() in each[0].casefold()]
        members.rows.show(len(listed), lambda at: Row((Cell(listed[at][0], note=type_words(listed[at][1])),)))

    narrow("")
    field.textEdited.connect(narrow)
    field.textChanged.connect(lambda text: dialog.accept_button.setEnabled(bool(text.strip())))
    members.visited.connect(lambda at: field.setText(listed[at][0]))
    members.doubleClicked.connect(dialog.accept)
    members.entered_by_key.connect(dialog.accept_button.click)
    members.setVisible(bool(every))
    if every:
        dialog.resize(dialog_size(26, 26))
    dialog.accept_button.setEnabled(bool(column.text))
    field.setFocus()
    field.selectAll()
    require(dialog)
    text = Headings(checked).rule_text(field.text().strip())
    return Column("then", text, ranks.text().strip()) if side.currentIndex() else Column("if", text)


def _starts(checked: Checked, rule: Rule) -> Mapping[str, Type]:
    if not checked.scope.has_working_memory:
        return {name: each.type for name, each in checked.root.members.items()}
    facts = checked.fact_types
    return {each.name: facts[each.type.name] for each in rule.slots if each.type.name in facts} or facts


def _member_paths(members: Mapping[str, Type], owner: str = "", depth: int = 1) -> Iterator[tuple[str, Type]]:
    for name, type_ in members.items():
        path = f"{owner}.{word_text(name)}" if owner else name_text(name)
        if not isinstance(fact := without_null(type_), FactType):
            yield path, type_
        elif depth < _DEEPEST:
            yield from _member_paths({key: each.type for key, each in fact.members.items()}, path, depth + 1)


def confirm_import(
    window: QWidget,
    changes: Sequence[Change],
    titles: tuple[str, str],
    verb: str,
    warnings: Sequence[str],
    left_out: Sequence[str],
) -> None:
    from composer.editors.diff_view import ChangesView
    from engine.analysis.comparison import summary

    view = ChangesView()
    view.show_changes(changes, titles, "")
    words = f"Tables: {summary(changes)}. Rules, and tables that the workbook lacks, stay as they are."
    notes, pages = ImportNotes(), QStackedWidget()
    notes.show_notes((), warnings, left_out)
    tabs = tab_bar("Parts of the import", "Changes", notes.title)
    tabs.setVisible(bool(warnings or left_out))
    tabs.currentChanged.connect(pages.setCurrentIndex)
    for page in (view, notes):
        pages.addWidget(page)
    parts, foot = (Label(words, wraps=True), tabs, pages), (notes.warning, notes.omitted)
    dialog = FormDialog(window, f"{verb} {titles[1]}", *parts, foot=foot, answer=verb)
    dialog.resize(dialog_size(58, 36))
    pages.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
    require(dialog)
