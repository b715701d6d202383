"""Runs a file of facts through the selected ruleset, or through two versions to show the impact of a change."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QToolButton, QWidget

from composer.dialogs.dialects import read_facts, tell_left_out, without_folder
from composer.state.comparison_sides import ComparisonSide, as_it_is
from composer.state.context import Context
from composer.widgets.controls import menu_button
from composer.widgets.prompts import (
    ask_files,
    ask_target,
    cancellable,
    checked_now,
    choose,
    reporting,
    require,
    tell,
    wait_for_rows,
)
from composer.wording import ruleset_title
from engine.facts.input_files import TABLE_PATTERNS
from engine.model.errors import RuleError
from engine.model.words import counted

if TYPE_CHECKING:
    from composer.dialogs.impact_report import ImpactReport
    from engine.analysis.impact import Impact, Replay
    from engine.batch.batches import BatchOutcome, Tally
    from engine.batch.inputs import Feed
    from engine.batch.workers import Progress, Workers
    from engine.facts.tabular.dialect import Dialect

_FACTS = f"Facts ({TABLE_PATTERNS} *.jsonl *.ndjson *.json *.xml)"
_FEW_ROWS = 5000  # these are done before other processes would have started
_RESULTS = (("Excel workbook", ".xlsx"), ("CSV", ".csv"), ("JSON lines", ".jsonl"))
_MOST_FAULTS, _FAULTS_IN_VIEW = 200, 3


def run_on_facts(context: Context, window: QWidget, *, is_folder: bool = False) -> None:
    """Asks for the facts and for a file of results, writes that, and tells of any runs that failed."""
    from engine.batch.batches import Batch
    from engine.batch.inputs import FactsFile
    from engine.overwriting import note_results

    workspace = context.workspace
    answers, facts = _ask_stand_ins(context, window), _ask_facts(context, window, is_folder)
    target = ask_target(window, "Save the results", facts.with_name(f"{facts.stem} results.xlsx"), _RESULTS)
    source, ruleset, types = as_it_is(workspace.document), workspace.ruleset, workspace.document.types
    notes: dict[str, None] = {}

    def note(outcome: BatchOutcome) -> None:
        if len(notes) < _MOST_FAULTS:
            notes.update(dict.fromkeys(filter(None, (outcome.error, *outcome.warnings))))

    def work(dialect: Dialect, progress: Progress) -> tuple[Tally, list[str]]:
        notes.clear()
        batch = Batch(replace(source.recipe(ruleset, types), answers=answers), [FactsFile(str(facts), dialect=dialect)])
        batch.feed.can_ask = True
        try:
            tally = batch.write(target, _workers_for(batch.feed), progress, note)
        except RuleError as error:
            error.message = "\n".join((error.message, *[*notes][:_FAULTS_IN_VIEW]))
            raise
        note_results(target)
        return tally, batch.feed.warnings

    with reporting(window, f"{target.name} was not written."):
        doing = f"Running “{ruleset_title(ruleset)}” on {facts.name}"
        tally, notices = read_facts(workspace, window, doing, facts, work, wait_for_rows, checked_now(context, window))
    fine, failed = tally.count("fine"), tally.count("failed", "refused")
    workspace.announced.emit(f"Wrote {counted(fine + failed, 'result')} to {target}")
    if notes:
        headline = f"{failed:,} of {counted(fine + failed, 'run')} failed." if failed else "Some facts were not used."
        whole, shown = [*notes, *notices], [*[*notes][:_FAULTS_IN_VIEW], *notices[:_FAULTS_IN_VIEW]]
        explanation = "\n\n".join((f"All the results are in {target.name}.", *map(without_folder, shown)))
        tell(window, headline, explanation, "\n".join(whole) if whole != shown else "")
    else:
        tell_left_out(window, notices)


def _ask_stand_ins(context: Context, window: QWidget) -> tuple[tuple[str, str], ...]:
    """The stand-ins of the chosen test facts, if they are wanted. Results that rest on them must be no surprise."""
    scenario = context.fact_sets.stored
    if not (scenario and scenario.answers):
        return ()
    headline, explanation = f"Use the stand-ins of “{scenario.name}”?", "They answer for missing code in every run."
    return scenario.answers if choose(window, headline, explanation, "Use them", "Run without") == "Use them" else ()


def impact_button(
    context: Context,
    pair: Callable[[], tuple[ComparisonSide, ComparisonSide]],
    shown: Callable[[ImpactReport], object] = id,
) -> QToolButton:
    """Offers to replay facts through the earlier and the later rules. `shown` is given the report."""

    @cancellable
    def replay(is_folder: bool) -> None:
        shown(_report(context, result.window(), *pair(), is_folder))

    actions = QAction("On a CSV, Excel or JSON file…"), QAction("On a folder of XML…")
    result = menu_button("Impact on real data", "Impact on real data", actions)
    for is_folder, action in enumerate(actions):
        action.setParent(result)
        action.triggered.connect(lambda _=False, is_folder=is_folder: replay(bool(is_folder)))
    return result


def _report(
    context: Context, parent: QWidget, old: ComparisonSide, new: ComparisonSide, is_folder: bool
) -> ImpactReport:
    from composer.dialogs.impact_report import ImpactReport
    from engine.analysis.impact import Replay
    from engine.batch.inputs import FactsFile

    workspace = context.workspace
    answers = _ask_stand_ins(context, parent)
    facts, ruleset, types = _ask_facts(context, parent, is_folder), workspace.ruleset, workspace.document.types

    def work(dialect: Dialect, progress: Progress) -> tuple[Replay, Impact]:
        inputs = [FactsFile(str(facts), dialect=dialect)]
        before, after = (replace(each.recipe(ruleset, types), answers=answers) for each in (old, new))
        replay = Replay(before, after, inputs)
        replay.feed.can_ask = True
        return replay, replay.measure(_workers_for(replay.feed), progress)

    with reporting(parent, f"{facts.name} could not be replayed."):
        doing = f"Replaying {facts.name} through both versions"
        replay, impact = read_facts(workspace, parent, doing, facts, work, wait_for_rows, checked_now(context, parent))
    tell_left_out(parent, replay.feed.warnings)
    report = ImpactReport(context, parent, replay, impact, f"{facts.name} · before: {old.title} · after: {new.title}")
    report.show()
    return report


def _ask_facts(context: Context, parent: QWidget, is_folder: bool) -> Path:
    context.workspace.committing.emit()
    start = context.workspace.document.folder or Path.cwd()
    if not is_folder:
        return ask_files(parent, "Choose a file with one set of facts a row", start, _FACTS)[0]
    dialog = QFileDialog(parent, "Choose a folder of XML documents", str(start))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    require(dialog)
    return Path(dialog.selectedFiles()[0])


def _workers_for(feed: Feed) -> Workers:
    """How many processes to use. A host may carry something from one run to the next, so it stays in one."""
    from engine.batch.workers import ALONE, Workers

    is_few = (feed.estimated_runs() or _FEW_ROWS) < _FEW_ROWS
    return ALONE if is_few or feed.recipe.host else Workers(os.cpu_count() or 1)
