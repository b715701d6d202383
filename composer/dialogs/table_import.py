"""Brings a workbook's tables into the selected ruleset, once the user has seen what that changes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QSizePolicy, QWidget

from composer.dialogs.dialects import read_asking, tell_left_out
from composer.editors.diff_view import ChangesView
from composer.state.workspace import Workspace
from composer.widgets.controls import Label
from composer.widgets.prompts import FormDialog, ask_files, reporting, require
from composer.wording import ruleset_title
from engine.analysis.comparison import Change, compare, summary
from engine.facts.input_files import file_bytes
from engine.facts.tabular.dialect import Dialect
from engine.model.documents import Document, RuleSet


def import_tables(workspace: Workspace, window: QWidget, folder: Path) -> None:
    path = ask_files(window, "Import tables from Excel", folder, "Excel workbook (*.xlsx *.xlsm)")[0]
    old, schema = workspace.ruleset, workspace.document.types.schema

    notices: list[str] = []

    def read(dialect: Dialect) -> tuple[RuleSet, list[Change]]:
        from engine.formats.workbook.reading import with_workbook_tables

        new = with_workbook_tables(old, file_bytes(path), str(path), schema, dialect, notices.extend)
        return new, compare(Document((old,)), Document((new,)))

    with reporting(window, f"{path.name} could not be imported. Nothing was changed."):
        (new, changes), _ = read_asking(window, f"Reading {path.name}", read)
    tell_left_out(window, notices)
    if not changes:
        workspace.announced.emit(f"The tables of {path.name} are the same as those here.")
        return
    _confirm(window, changes, (ruleset_title(old), path.name))
    first = next(at for at, each in enumerate(new.rules) if old.rules[at : at + 1] != (each,))
    workspace.edit_ruleset("import of tables", new, workspace.selection.on(("rule", first)))
    workspace.announced.emit(f"Imported {path.name}: {summary(changes)}.")


def _confirm(window: QWidget, changes: Sequence[Change], titles: tuple[str, str]) -> None:
    view = ChangesView()
    view.show_changes(changes, titles, "")
    words = f"Tables: {summary(changes)}. Rules, and tables that the workbook lacks, stay as they are."
    dialog = FormDialog(window, f"Import {titles[1]}", Label(words, wraps=True), view, answer="Import")
    dialog.resize(window.size() * 0.8)
    view.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
    require(dialog)
