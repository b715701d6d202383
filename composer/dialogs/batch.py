"""Asks for a file of facts to run, and replays it through two versions to show the impact of a change."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QToolButton, QWidget

from composer.dialogs.dialects import read_facts, tell_left_out
from composer.state.comparison_sides import ComparisonSide
from composer.state.context import Context
from composer.widgets.controls import menu_button
from composer.widgets.prompts import ask_files, cancellable, reporting, require, wait_for_rows

if TYPE_CHECKING:
    from composer.dialogs.impact_report import ImpactReport
    from engine.analysis.impact import Impact, Replay
    from engine.batch.inputs import Feed
    from engine.batch.workers import Progress, Workers
    from engine.facts.tabular.dialect import Dialect

_FACTS = "Facts (*.csv *.tsv *.txt *.xlsx *.xlsm *.jsonl *.ndjson *.json *.xml)"
_FEW_ROWS = 5000  # these are done before other processes would have started


def ask_facts(context: Context, parent: QWidget, is_folder: bool) -> Path:
    file = context.workspace.document.file
    start = file.path.parent if file else Path.cwd()
    if not is_folder:
        return ask_files(parent, "Choose a file with one set of facts a row", start, _FACTS)[0]
    dialog = QFileDialog(parent, "Choose a folder of XML documents", str(start))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    require(dialog)
    return Path(dialog.selectedFiles()[0])


def workers_for(feed: Feed) -> Workers:
    """How many processes to use. A host may carry something from one run to the next, so it stays in one."""
    from engine.batch.workers import ALONE, Workers

    is_few = (feed.estimated_runs() or _FEW_ROWS) < _FEW_ROWS
    return ALONE if is_few or feed.recipe.host else Workers(os.cpu_count() or 1)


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
    workspace.committing.emit()
    facts, ruleset, types = ask_facts(context, parent, is_folder), workspace.ruleset, workspace.document.types

    def work(dialect: Dialect, progress: Progress) -> tuple[Replay, Impact]:
        replay = Replay(
            old.recipe(ruleset, types), new.recipe(ruleset, types), [FactsFile(str(facts), dialect=dialect)]
        )
        replay.feed.can_ask = True
        return replay, replay.measure(workers_for(replay.feed), progress)

    with reporting(parent, f"{facts.name} could not be replayed."):
        doing = f"Replaying {facts.name} through both versions"
        replay, impact = read_facts(workspace, parent, doing, facts, work, wait_for_rows)
    tell_left_out(parent, replay.feed.warnings)
    report = ImpactReport(context, parent, replay, impact, f"{facts.name} · before: {old.title} · after: {new.title}")
    report.show()
    return report
