"""Renames a member, type, value, term, rule or ruleset in the open files, after showing each use, to be left out."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from composer.editors.occurrences import excerpt, place_words
from composer.state.context import Context
from composer.widgets.controls import Label, Message, is_enter, named, text_field, tooltip
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.prompts import FormDialog, cancellable, reporting, require, wait_for
from engine.assistance.symbols import Symbol
from engine.model.errors import RuleError
from engine.model.words import counted, first_lines, listing
from engine.projects.renaming import Renaming
from engine.projects.uses import SymbolUses

_MOST_NOTES = 4


class _Line(NamedTuple):
    """A row of the preview: one place of a group, or with no `at` the heading of a file's groups."""

    groups: list[SymbolUses]
    at: int | None = None


class _Preview(Table):
    """Each place as it would become, under its file. A click or Space leaves out either, or takes it in."""

    def __init__(self, renaming: Renaming) -> None:
        super().__init__("Uses to rename", {"": 5, "Place": 0.42, "Becomes": 0}, has_header=True, padding=9)
        self._renaming, self._new = renaming, renaming.symbol.name
        by_file: dict[object, list[SymbolUses]] = {}
        for each in renaming.groups:
            by_file.setdefault(each.section.file, []).append(each)
        self._lines: list[_Line] = []
        for groups in by_file.values():
            self._lines += [_Line(groups)] if len(by_file) > 1 else []
            for own in ([each] for each in groups):
                self._lines += (_Line(own, at) for at in range(len(own[0].found)))
        self.setMinimumHeight(line_height() * 10)
        self.chosen.connect(self._switch)

    def preview(self, new: str) -> None:
        self._new = new
        self.rows.show_items(self._lines, self._row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event):
            event.ignore()
        elif event.key() == Qt.Key.Key_Space and self.currentIndex().isValid():
            self.chosen.emit(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def _switch(self, number: int) -> None:
        groups, at = self._lines[number]
        if at is None:
            self._renaming.switch_groups(groups)
        else:
            self._renaming.switch_place(groups[0], at)

    def _row(self, line: _Line) -> Row:
        if line.at is None:
            return self._heading(line.groups)
        renaming, (group,) = self._renaming, line.groups
        found, is_chosen = group.found[line.at], renaming.is_chosen(group, line.at)
        new = renaming.spelled(group, found, self._new) if is_chosen else ()
        remark = renaming.remarks.get(group, "")
        note = "definition" * found.is_definition if is_chosen else remark or "left as it is"
        tone, is_fixed = (
            "text" if is_chosen else "muted",
            group in renaming.barred or renaming.is_needed(group, line.at),
        )
        mark = Cell("☑" if is_chosen else "–" if is_fixed else "☐", "muted" if is_fixed else "accent")
        place = Cell(place_words(group.section, found), tone, keeps_end=True)
        return Row((mark, place, Cell(excerpt(found, new), tone, is_code=True, note=note)))

    def _heading(self, groups: list[SymbolUses]) -> Row:
        renaming, file = self._renaming, groups[0].section.file
        count, total = renaming.count(groups), sum(len(each.found) for each in groups)
        is_barred = all(each in renaming.barred for each in groups)
        mark = "–" if is_barred else "☑" if count == total else "▣" if count else "☐"
        words = counted(total, "place") if count == total else f"{count:,} of {counted(total, 'place')}"
        remark = next((renaming.remarks[each] for each in groups if each in renaming.remarks), "")
        summary = Cell(f"Not changed: {remark}", "warning") if remark and not count else Cell(words, "muted")
        cells = Cell(mark, "muted" if is_barred else "accent"), Cell(file.name, is_bold=True, keeps_end=True), summary
        return Row(cells, fill="hover")


@cancellable
def rename(context: Context, window: QWidget, symbol: Symbol) -> None:
    workspace = context.workspace
    workspace.committing.emit()
    files, checked = workspace.open_files(), context.checks.fresh
    # The check omits the scenarios.
    checked = replace(checked, ruleset=workspace.ruleset) if checked and not workspace.vocabulary else None
    with reporting(window, f"“{symbol.name}” cannot be renamed."):
        if files.selected is None:
            raise RuleError("Select a ruleset or a vocabulary that has it.")
        renaming = wait_for(window, "Finding the uses", partial(Renaming, files.files, files.selected, symbol, checked))
        new = _ask(window, renaming)
        contents = wait_for(window, "Renaming", partial(renaming.contents, new))
        if not files.is_current(workspace.open_documents):
            raise RuleError("The rules have changed meanwhile, so nothing was renamed. Try again.")
    if contents:
        workspace.edit_files("renaming of ruleset" if symbol.kind == "ruleset" else "renaming", files, contents)
        further = f" of {len(contents):,} files. Save all saves them" if len(contents) > 1 else ""
        places = counted(renaming.count(renaming.groups), "place")
        workspace.announced.emit(f"Renamed {symbol.name} to {new} in {places}{further}.")


def _ask(window: QWidget, renaming: Renaming) -> str:
    symbol, preview = renaming.symbol, _Preview(renaming)
    field, fault, notes = text_field("New name", symbol.name), Message(), named(Message(), "What is not renamed")
    advice = "Click a file or a place, or press Space on it, to leave it as it is."
    if symbol.kind in ("member", "value", "type"):
        advice += " Facts that other systems send must use the new name, unless they are XML or database rows."
    owner = f" of {symbol.owner}" if symbol.owner and symbol.kind != "ruleset" else ""
    question, total = Label(f"New name for the {symbol.kind} {symbol.name}{owner}", wraps=True), Label(wraps=True)
    parts = question, field, fault, preview, Label(advice, "muted", wraps=True)
    dialog = FormDialog(window, "Rename", *parts, foot=[named(total, "Number to rename"), notes], answer="Rename")

    def validate() -> None:
        new = field.text().strip()
        fault.say(renaming.problem(new))
        dialog.accept_button.setEnabled(not fault.text())
        preview.preview(symbol.name if fault.text() else new)
        files = {each.section.file for each in renaming.groups if renaming.count([each])}
        spared = [*dict.fromkeys(each.section.file.name for each in renaming.groups if each.section.file not in files)]
        places = f"{counted(renaming.count(renaming.groups), 'place')} in {counted(len(files), 'file')} will change."
        total.setText(f"{places} Left out: {listing(spared, 3)}." if spared else places)
        lines = renaming.notes
        if stranded := renaming.stranded:
            lines = [f"The old name stays in {counted(stranded, 'place')}, where it will no longer work.", *lines]
        notes.say(first_lines(lines, _MOST_NOTES), "warning")
        notes.setToolTip(tooltip("\n".join(lines)))

    field.textChanged.connect(validate)
    preview.chosen.connect(validate)
    field.selectAll()
    validate()
    dialog.resize(dialog_size(52, 32 if len(renaming.groups) > 1 else 26))
    require(dialog)
    return field.text().strip()
