"""Commands that bring a workbook's tables into a ruleset, and read them again. Each is one step to undo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from composer.commands.base import Commands
from composer.dialogs.dialects import read_asking, tell_left_out
from composer.dialogs.tables import confirm_import
from composer.dialogs.time_zone import own_zone
from composer.document.rules_document import RulesDocument
from composer.widgets.prompts import require
from composer.wording import ruleset_title
from engine.facts.input_files import TABLE_PATTERNS, file_bytes
from engine.facts.tabular.dialect import Dialect
from engine.formats.registry import RULESET
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError, NoTableError
from engine.model.types import Schema
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.formats.workbook.layouts.grids import SheetGrid
    from engine.formats.workbook.layouts.importing import TableImport
    from engine.formats.workbook.layouts.mappings import TableMapping

_WORKBOOKS = f"Workbooks and CSV files ({TABLE_PATTERNS})"
_CLIPBOARD = Path("the clipboard")


class WorkbookCommands(Commands):
    """Sheets with `if` and `then` headings are read as they are. Any others go through the wizard."""

    def import_tables(self) -> None:
        path = self._ask_file("Import tables from Excel", _WORKBOOKS)
        old, schema, notices = self._ruleset, self._document.types.schema, list[str]()

        def read(dialect: Dialect) -> RuleSet | None:
            from engine.formats.workbook.reading import with_workbook_tables

            try:
                return with_workbook_tables(old, file_bytes(path), str(path), schema, dialect, notices.extend)
            except NoTableError:
                return None

        with self._reporting(f"{path.name} could not be imported. Nothing was changed."):
            new, _ = read_asking(self._window, f"Reading {path.name}", read)
        if new is None:
            self.import_with_wizard(path)
            return
        tell_left_out(self._window, notices)
        self._take("Import", old, new, path)

    def import_with_wizard(self, path: Path | None = None) -> None:
        path, old = path or self._ask_file("Import tables with the wizard", _WORKBOOKS), self._ruleset
        outcome = self._mapped(old, self._document.types.schema, path)
        replaces = _replaces_rows(old, outcome.ruleset)
        self._take("Import", old, outcome.ruleset, path, outcome.warnings, shows_changes=replaces)

    def open_with_wizard(self, path: Path) -> None:
        """Opens a new ruleset with the workbook's tables."""
        ruleset = self._mapped(RuleSet(path.stem, timezone=own_zone()), None, path).ruleset
        document = RulesDocument(Document(), path.stem + RULESET.ending, None)
        document.show(Document((ruleset,)), document.selection.on(("rule", 0)))  # it is unsaved work
        self._workspace.add(document)
        self._announce(f"Imported {counted(len(ruleset.rules), 'table')}. Saving leaves {path.name} as it is.")

    def paste_table(self, block: Sequence[Sequence[str]]) -> None:
        """Fills the selected table, which is empty, from cells whose headings do not say `if` and `then`."""
        from engine.formats.workbook.layouts.grids import SheetGrid

        old, empty = self._ruleset, self._workspace.item
        assert empty
        cells = SheetGrid(empty.name, enumerate(([each.strip() for each in row] for row in block), 1))
        if cells.height < 2 or cells.width < 2:
            self._refuse("Nothing was pasted.", "Copy the whole table: its headings, its tests and its results.")
        new = self._mapped(old, self._document.types.schema, _CLIPBOARD, pasted=cells).ruleset
        new = replace(new, rules=tuple(each for each in new.rules if each != empty))  # the wizard chose other names
        self._take("Import", old, new, _CLIPBOARD, shows_changes=_replaces_rows(old, new))

    def refresh(self) -> None:
        from engine.formats.workbook.layouts.mappings import workbook_of

        old = self._ruleset
        if not (names := dict.fromkeys(filter(None, map(workbook_of, old.rules)))):
            self._refuse("There is nothing to refresh.", "Refresh reads again the tables that the wizard imported.")
        path = self._ask_file(f"Refresh the tables from a newer {' or '.join(names)}", _WORKBOOKS)
        outcome = self._mapped(old, self._document.types.schema, path, is_refresh=True)
        self._take("Refresh", old, outcome.ruleset, path, outcome.warnings, outcome.left_out)

    def _mapped(
        self,
        ruleset: RuleSet,
        schema: Schema | None,
        path: Path,
        *,
        is_refresh: bool = False,
        pasted: SheetGrid | None = None,
    ) -> TableImport:
        """The import that the user settles on in the wizard, which a refresh needs only if something is in doubt."""

        def read(dialect: Dialect) -> tuple[WorkbookSource, list[TableMapping], list[str]]:
            from engine.formats.workbook.columns import Headings, checked_without_rows
            from engine.formats.workbook.layouts.grids import read_grids
            from engine.formats.workbook.layouts.proposing import proposed_mappings
            from engine.formats.workbook.layouts.refreshing import found_again, newer_grids

            if is_refresh:
                grids = newer_grids(ruleset, str(path), dialect)
            else:
                grids = [pasted] if pasted else read_grids(file_bytes(path), str(path), dialect)
            if not grids:
                raise FileError("The workbook is empty.")
            source = WorkbookSource(path, grids, checked_without_rows(ruleset, schema))
            if is_refresh:
                return source, *found_again(ruleset, grids, str(path))
            found = [replace(each, dialect=dialect) for each in proposed_mappings(grids, Headings(source.checked))]
            return source, [replace(found[0], name=pasted.title)] if pasted and len(found) == 1 else found, []

        def work_out(mappings: Sequence[TableMapping], dated_by: str = "") -> TableImport:
            from engine.formats.workbook.layouts.importing import imported_tables

            return imported_tables(ruleset, schema, source.grids, mappings, "" if pasted else str(path), dated_by)

        self._wait(f"Reading {path.name}", __import__, "engine.formats.workbook.layouts.refreshing")  # which is slow
        from composer.dialogs.import_wizard import ImportWizard, WorkbookSource

        with self._reporting(f"{path.name} could not be read. Nothing was changed."):
            (source, mappings, doubts), _ = read_asking(self._window, f"Reading {path.name}", read)
        if is_refresh and not doubts:
            if not (outcome := self._wait(f"Reading {path.name}", work_out, mappings)).faults:
                return outcome
            doubts = ["The changes are shown next."]
        require(wizard := ImportWizard(self._window, source, mappings, work_out, doubts))
        assert wizard.outcome
        return wizard.outcome

    def _take(
        self,
        verb: str,
        old: RuleSet,
        new: RuleSet,
        path: Path,
        warnings: Sequence[str] = (),
        left_out: Sequence[str] = (),
        *,
        shows_changes: bool = True,
    ) -> None:
        """Edits the ruleset, once the user has seen what that changes."""
        from engine.analysis.comparison import compare, summary

        changes = self._wait("Comparing", compare, Document((old,)), Document((new,)))
        if changes and shows_changes:
            confirm_import(self._window, changes, (ruleset_title(old), path.name), verb, warnings, left_out)
        if self._ruleset != old:
            self._refuse("Nothing was changed.", "The rules have changed since the workbook was read. Try again.")
        if new != old:  # even without changes, a mapping may now know other headings
            first = next((at for at, each in enumerate(new.rules) if old.rules[at : at + 1] != (each,)), 0)
            self._workspace.edit_ruleset(
                f"{verb.lower()} of tables", new, self._workspace.selection.on(("rule", first))
            )
        same = f"The tables of {path.name} are the same as those here."
        self._announce(f"{verb}ed {path.name}: {summary(changes)}." if changes else same)


def _replaces_rows(old: RuleSet, new: RuleSet) -> bool:
    return any(each.table and each.table.rows and each not in new.rules for each in old.rules)
