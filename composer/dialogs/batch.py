"""Runs a file of facts through the selected ruleset, or through two versions to show the impact of a change."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QToolButton, QWidget

from composer.dialogs.dialects import read_facts, tell_left_out, without_folder, workers_for
from composer.state.comparison_sides import ComparisonSide, as_it_is
from composer.state.context import Context
from composer.widgets.controls import Label, check_box, combo_box, menu_button
from composer.widgets.prompts import (
    LabelledForm,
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
    from engine.batch.inputs import FactsFile
    from engine.batch.recipes import Recipe
    from engine.batch.workers import Progress
    from engine.facts.tabular.dialect import Dialect
    from engine.repository.records import Version

_Source: TypeAlias = Literal["file", "folder", "scenarios"]

_FACTS = f"Facts ({TABLE_PATTERNS} *.jsonl *.ndjson *.json *.xml)"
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
            tally = batch.write(target, workers_for(batch.feed), progress, note)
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
    def replay(source: _Source) -> None:
        shown(_report(context, result.window(), *pair(), source))

    titles: dict[_Source, str] = {
        "file": "On a CSV, Excel or JSON file…",
        "folder": "On a folder of XML…",
        "scenarios": "On the scenarios' facts",
    }
    actions = [*map(QAction, titles.values())]
    result = menu_button("Impact on real data", "Impact on real data", actions)
    for source, action in zip(titles, actions, strict=True):
        action.setParent(result)
        action.triggered.connect(lambda _=False, source=source: replay(source))
    return result


def _report(
    context: Context, parent: QWidget, old: ComparisonSide, new: ComparisonSide, source: _Source
) -> ImpactReport:
    from composer.dialogs.impact_report import ImpactReport
    from engine.analysis.impact import Replay
    from engine.analysis.scenario_impact import ScenarioReplay

    context.workspace.committing.emit()
    ruleset, types = context.workspace.ruleset, context.workspace.document.types
    answers = () if source == "scenarios" else _ask_stand_ins(context, parent)

    def recipes() -> tuple[Recipe, Recipe]:
        before, after = (replace(each.recipe(ruleset, types), answers=answers) for each in (old, new))
        return before, after

    def of_scenarios(progress: Progress) -> tuple[Replay, Impact]:
        replay = ScenarioReplay(*recipes())
        return replay, replay.measure(progress=progress)

    if source == "scenarios":
        name = "The scenarios' facts"
        with reporting(parent, f"{name} could not be replayed."):
            replay, impact = wait_for_rows(parent, "Replaying the scenarios through both versions", of_scenarios)
    else:
        name = (facts := _ask_facts(context, parent, source == "folder")).name
        replay, impact = measure_impact(context, parent, facts, lambda inputs: Replay(*recipes(), inputs))
    report = ImpactReport(context, parent, replay, impact, f"{name} · before: {old.title} · after: {new.title}")
    report.show()
    return report


def measure_impact(
    context: Context, parent: QWidget, facts: Path, replay_of: Callable[[list[FactsFile]], Replay], by: str = ""
) -> tuple[Replay, Impact]:
    """Replays the facts, and asks whatever is needed to read them."""
    from engine.batch.inputs import FactsFile

    def work(dialect: Dialect, progress: Progress) -> tuple[Replay, Impact]:
        replay = replay_of([FactsFile(str(facts), dialect=dialect)])
        replay.feed.can_ask = True
        return replay, replay.measure(workers_for(replay.feed), progress, by=by)

    with reporting(parent, f"{facts.name} could not be replayed."):
        doing, checked = f"Replaying {facts.name} through both versions", checked_now(context, parent)
        replay, impact = read_facts(context.workspace, parent, doing, facts, work, wait_for_rows, checked)
    tell_left_out(parent, replay.feed.warnings)
    return replay, impact


def ask_report_options(context: Context, parent: QWidget, earlier: Version | None) -> tuple[Path | None, str, bool]:
    """The facts for a release report's impact, the member to break that down by, and whether to show test data."""
    from engine.scenarios.given import row_type

    root = row_type(checked_now(context, parent))
    names = [
        f"{name}.{each}" if each else name
        for name, member in root.members.items()
        for each in getattr(member.type, "members", None) or [""]
    ]
    source = combo_box("Impact", ["Leave it out", "Replay a CSV, Excel or JSON file…", "Replay a folder of XML…"])
    by, with_facts = combo_box("Break it down by", ["", *names]), check_box("Include test data, such as example rows")
    by.setEditable(True)  # a column that is no member can be typed
    source.currentIndexChanged.connect(by.setEnabled)
    source.setCurrentIndex(1 if earlier else 0)
    for each in (source, by):
        each.setEnabled(earlier is not None)
    dialog = LabelledForm(parent, "Release report")
    compared = Label(f"{earlier.name} {earlier.number}" if earlier else "Nothing, as this is the first version")
    dialog.add({"Compared with": compared, "Impact": source, "Break it down by": by, "": with_facts})
    source.setFocus()
    require(dialog)
    chosen, member, is_ticked = source.currentIndex(), by.currentText().strip(), with_facts.isChecked()
    return _ask_facts(context, parent, chosen == 2) if chosen else None, member, is_ticked


def _ask_facts(context: Context, parent: QWidget, is_folder: bool) -> Path:
    context.workspace.committing.emit()
    start = context.workspace.document.folder or Path.cwd()
    if not is_folder:
        return ask_files(parent, "Choose a file with one set of facts a row", start, _FACTS)[0]
    dialog = QFileDialog(parent, "Choose a folder of XML documents", str(start))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    require(dialog)
    return Path(dialog.selectedFiles()[0])
