"""Runs the selected ruleset on a file of facts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from composer.dialogs.batch import ask_facts, workers_for
from composer.dialogs.dialects import read_facts, tell_left_out, without_folder
from composer.state.comparison_sides import as_it_is
from composer.state.context import Context
from composer.widgets.prompts import ask_target, reporting, tell, wait_for_rows
from composer.wording import ruleset_title
from engine.model.errors import RuleError
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.batch.batches import BatchOutcome, Tally
    from engine.batch.workers import Progress
    from engine.facts.tabular.dialect import Dialect

_RESULTS = (("Excel workbook", ".xlsx"), ("CSV", ".csv"), ("JSON lines", ".jsonl"))
_MOST_FAULTS, _FAULTS_IN_VIEW = 200, 3


def run_on_facts(context: Context, window: QWidget, *, is_folder: bool = False) -> None:
    """Asks for the facts and for a file of results, writes that, and tells of any runs that failed."""
    from engine.batch.batches import Batch
    from engine.batch.inputs import FactsFile
    from engine.overwriting import note_results

    workspace = context.workspace
    workspace.committing.emit()
    facts = ask_facts(context, window, is_folder)
    target = ask_target(window, "Save the results", facts.with_name(f"{facts.stem} results.xlsx"), _RESULTS)
    source, ruleset, types = as_it_is(workspace.document), workspace.ruleset, workspace.document.types
    notes: dict[str, None] = {}

    def note(outcome: BatchOutcome) -> None:
        if len(notes) < _MOST_FAULTS:
            notes.update(dict.fromkeys(filter(None, (outcome.error, *outcome.warnings))))

    def work(dialect: Dialect, progress: Progress) -> tuple[Tally, list[str]]:
        notes.clear()
        batch = Batch(source.recipe(ruleset, types), [FactsFile(str(facts), dialect=dialect)])
        batch.feed.can_ask = True
        try:
            tally = batch.write(target, workers_for(batch.feed), progress, note)
        except RuleError as error:
            error.message = "\n".join((error.message, *[*notes][:_FAULTS_IN_VIEW]))
            raise
        note_results(target)
        return tally, batch.feed.warnings

    with reporting(window, f"{target.name} was not written."):
        doing = f"Running “{ruleset_title(ruleset)}” on {facts.name}"
        tally, notices = read_facts(workspace, window, doing, facts, work, wait_for_rows)
    fine, failed = tally.count("fine"), tally.count("failed", "refused")
    workspace.announced.emit(f"Wrote {counted(fine + failed, 'result')} to {target}")
    if notes:
        headline = f"{failed:,} of {counted(fine + failed, 'run')} failed." if failed else "Some facts were not used."
        whole, shown = [*notes, *notices], [*[*notes][:_FAULTS_IN_VIEW], *notices[:_FAULTS_IN_VIEW]]
        explanation = "\n\n".join((f"All the results are in {target.name}.", *map(without_folder, shown)))
        tell(window, headline, explanation, "\n".join(whole) if whole != shown else "")
    else:
        tell_left_out(window, notices)
