"""Commands that import scenarios from a table, and export them to one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from composer.commands.base import Commands
from composer.dialogs.dialects import read_asking
from composer.state.workspace import Spot
from composer.widgets.prompts import ask_choice, ask_target, checked_now, choose_over, require, wait_for_rows
from engine.facts.input_files import TABLE_PATTERNS
from engine.formats.atomic import write_atomically
from engine.model.documents import Scenario
from engine.model.words import counted

if TYPE_CHECKING:
    from composer.dialogs.scenario_import import ImportDraft
    from engine.batch.workers import Progress
    from engine.facts.tabular.dialect import Dialect
    from engine.scenarios.running import ScenarioResult

_TABLES = f"Tables ({TABLE_PATTERNS})"


class ScenarioTableCommands(Commands):
    """An import is one step to undo, with the mapping that it remembers and the formats that it takes."""

    def import_table(self) -> None:
        from composer.dialogs.scenario_import import ImportDialog
        from engine.facts.declarations import with_formats
        from engine.formats.scenario_files import needs_scenario_file
        from engine.scenarios.tabular.importing import ImportPlan, offered_formats

        path = self._ask_file("Import scenarios from a table with a row for each", _TABLES)
        document, started_from = self._document, self._draft(path)
        # A format is part of the rules, and a file of Microsoft's should not change for the sake of its tests.
        dialog = ImportDialog(self._window, started_from, takes_formats=not needs_scenario_file(document.content))
        require(dialog)
        draft = dialog.draft
        roles, plan = draft.roles, draft.outcome
        assert isinstance(plan, ImportPlan)
        if self._document is not document or self._ruleset is not roles.checked.ruleset:
            self._refuse("Nothing was imported.", "The rules have changed since the table was read. Import it again.")
        ruleset = self._ruleset
        if dialog.takes_formats.isChecked():
            ruleset = with_formats(roles.checked, offered_formats(roles, draft.table, draft.mapping))
        ruleset = roles.remembering(ruleset, draft.table, draft.mapping, draft.dialect)
        scenarios, selection = plan.without(dialog.deleted), self._workspace.selection
        first = next((each.position for each in plan.changes if each.status != "absent"), selection.facts)
        facts = max(0, min(first - sum(each < first for each in dialog.deleted), len(scenarios) - 1))
        ruleset = replace(ruleset, scenarios=scenarios)
        self._workspace.edit_ruleset("import of scenarios", ruleset, replace(selection, facts=facts))
        self._workspace.reveal(Spot.SCENARIOS)
        self._announce(
            f"Imported {path.name}: {plan.summary}{f', {len(dialog.deleted):,} deleted' * bool(dialog.deleted)}."
        )

    def _draft(self, path: Path) -> ImportDraft:
        from composer.dialogs.scenario_import import ImportDraft
        from engine.facts.tabular.dialect import AmbiguityError
        from engine.scenarios.tabular.importing import scenario_table
        from engine.scenarios.tabular.mapping import Roles, remembered_dialect

        checked = checked_now(self._context, self._window)

        def read(dialect: Dialect, progress: Progress) -> ImportDraft:
            roles = Roles(checked)
            table = scenario_table(roles, path, dialect, lambda count: progress("Reading", count, None))
            progress("Comparing the rows with the scenarios", 0, None)
            draft = ImportDraft(roles, table, *roles.proposed(table), dialect).worked_out()
            if isinstance(draft.outcome, AmbiguityError):
                raise draft.outcome
            return draft

        with self._reporting(f"The scenarios in {path.name} could not be imported."):
            kept = remembered_dialect(checked.ruleset, str(path))
            return read_asking(self._window, f"Reading {path.name}", read, kept, wait_for_rows)[0]

    def export(self) -> None:
        from engine.overwriting import work_under_scenarios
        from engine.scenarios.tabular.exporting import scenario_workbook

        checked, runs = checked_now(self._context, self._window), self._context.scenario_runs
        scenarios = self._scenarios_to_export()
        suggestion = self._start_folder() / f"{Path(self._document.file_name).stem or 'Rules'} scenarios.xlsx"
        path = ask_target(self._window, "Export scenarios to Excel", suggestion, (("Excel workbook", ".xlsx"),))
        if path.suffix.lower() != ".xlsx":
            self._refuse(
                f"{path.name} was not written.", "Scenarios are exported as a workbook. End the name with .xlsx."
            )
        if lost := self._wait(f"Looking at {path.name}", work_under_scenarios, path):
            headline = f"Replacing {path.name} would lose work that is not in these scenarios:"
            choose_over(self._window, headline, lost, "Replace it", loses=True)
        # With a host nothing runs unasked, and results that an edit has overtaken are not written as if they held.
        known = {id(each): runs.verdict(each) for each in scenarios} if runs.is_fresh else {}
        runner = None if runs.waits_to_be_asked else runs.runner_maker()

        def result_of(scenario: Scenario) -> ScenarioResult | None:
            return known.get(id(scenario)) or (runner().verdict(scenario, keeps_outcome=True) if runner else None)

        def work(progress: Progress) -> bytes:
            return scenario_workbook(
                checked, scenarios, result_of, lambda doing, done: progress(doing, done, len(scenarios))
            )

        with self._reporting(f"{path.name} was not written."):
            write_atomically(path, wait_for_rows(self._window, f"Exporting to {path.name}", work))
        self._announce(f"Exported {counted(len(scenarios), 'scenario')} to {path}")

    def _scenarios_to_export(self) -> Sequence[Scenario]:
        """All of them, unless the grid lists or has selected only some, and the user wants those."""
        grid, every = self._context.scenario_grid, self._ruleset.scenarios
        listed, selected = grid.listed, [every[at] for at in grid.chosen]
        groups: dict[str, Sequence[Scenario]] = {}
        if 1 < len(selected) < len(listed):
            groups[f"The {len(selected):,} that are selected"] = selected
        if 0 < len(listed) < len(every):
            groups[f"The {len(listed):,} shown by the filter"] = listed
        groups[f"All {len(every):,}"] = listed if len(listed) == len(every) else every
        if len(groups) == 1:
            return next(iter(groups.values()))
        return groups[ask_choice(self._window, "Export scenarios to Excel", "Which scenarios?", [*groups])]
