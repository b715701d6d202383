"""The dialogs of decision tables: a column, a change of many cells, and what an import would change."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from composer.dialogs.dialects import ImportNotes
from composer.document.table_edits import Adjustment
from composer.document.table_layout import GridPlace
from composer.widgets.controls import Label, check_box, combo_box, tab_bar, text_field
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import boxed, row
from composer.widgets.prompts import FormDialog, ask_form, require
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
_PREVIEWED = 100
_ROUNDINGS = {"to the nearest": ROUND_HALF_UP, "up to": ROUND_CEILING, "down to": ROUND_FLOOR}


class CellChange(NamedTuple):
    """What a command would do to one cell: how it looks before and after, and its new rule text."""

    place: GridPlace
    name: str
    old: str
    new: str
    text: str


def _preview() -> tuple[Table, Callable[[Iterator[CellChange]], None]]:
    """A list of the first changes, and the function that fills it. That raises ValueError if there are none."""
    table = Table("Preview", {"Cell": 0, "Now": 0, "Will be": 0})
    table.setMinimumSize(line_height() * 28, line_height() * 12)

    def fill(changes: Iterator[CellChange]) -> None:
        found = [*islice(changes, _PREVIEWED + 1)]
        rows = [Row((Cell(each.name), Cell(each.old, "muted"), Cell(each.new, is_bold=True))) for each in found]
        rows[_PREVIEWED:] = [Row((Cell("and more", "muted"), Cell(), Cell()))] * (len(rows) > _PREVIEWED)
        table.rows.show(len(rows), rows.__getitem__)
        if not rows:
            raise ValueError("No cell would change.")

    return table, fill


def ask_replacement(
    parent: QWidget, scope: str, changes: Callable[[re.Pattern[str], str], Iterator[CellChange]]
) -> tuple[re.Pattern[str], str]:
    old, new, (preview, fill) = text_field("Find"), text_field("Replace with"), _preview()
    is_whole, has_case = check_box("Whole cells only"), check_box("Match case")

    def answer() -> tuple[re.Pattern[str], str]:
        wanted = (r"\A{}\Z" if is_whole.isChecked() else "{}").format(re.escape(old.text()))
        pattern = re.compile(wanted, re.NOFLAG if has_case.isChecked() else re.IGNORECASE)
        fill(changes(pattern, new.text()) if old.text() else iter(()))
        return pattern, new.text()

    options = boxed(row(is_whole, has_case, spacing=10))
    parts = Label(f"Find in {scope}"), old, Label("Replace with"), new, options, preview
    signals = old.textChanged, new.textChanged, is_whole.toggled, has_case.toggled
    return ask_form(parent, "Find and replace in the table", answer, signals, parts)


def ask_adjustment(parent: QWidget, changes: Callable[[Adjustment], Iterator[CellChange]]) -> Adjustment:
    by, step = text_field("Change by", placeholder="3.5% or -10"), text_field("Step", placeholder="0.01, 0.05 or 1")
    rounding, (preview, fill) = combo_box("Rounding", _ROUNDINGS), _preview()

    def number(text: str) -> Decimal:
        if not re.fullmatch(r"[-+]?(?:[0-9]{1,15}(?:\.[0-9]{0,12})?|\.[0-9]{1,12})", text := text.strip()):
            raise ValueError("Type a number such as 3.5 or -10, with a point before any fraction.")
        return Decimal(text)

    def answer() -> Adjustment:
        preview.rows.show(0, lambda _: Row(()))
        typed, size = by.text().strip(), number(step.text()) if step.text().strip() else None
        if size is not None and size <= 0:
            raise ValueError("Round to a number above 0, or leave it empty.")
        found = Adjustment(
            number(typed.removesuffix("%")), typed.endswith("%"), size, _ROUNDINGS[rounding.currentText()]
        )
        fill(changes(found))
        return found

    note = Label("In a column shown in per cent, an amount and the rounding count in points.", "muted", wraps=True)
    rounded = boxed(row(Label("Round"), rounding, step, spacing=8))
    parts = Label("Change the selected numbers by an amount, or by a percentage with %"), by, rounded, note, preview
    signals = by.textChanged, step.textChanged, rounding.currentIndexChanged
    return ask_form(parent, "Change numbers", answer, signals, parts)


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
    dialog.resize(dialog_size(76, 40))
    pages.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
    require(dialog)
