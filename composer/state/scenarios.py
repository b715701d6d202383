"""The selected ruleset's sets of test facts, and the runs of those that are scenarios with expectations.

In inference mode a set goes by type name, and each value is one fact or a list. An XML document is a string.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, TypeAlias

from PySide6.QtCore import QObject, QTimer, Signal

from composer.document.edits import spliced, unused_name, with_ruleset
from composer.document.rules_document import source_maker
from composer.state.background import LatestJob
from composer.state.checks import Checks
from composer.state.workspace import Workspace
from engine.background import paced
from engine.facts.blank import blank_facts, blank_working_memory
from engine.facts.json_codec import json_text, parse_facts
from engine.model.documents import Document, Scenario

if TYPE_CHECKING:
    from engine.execution.loading import RuleSource
    from engine.language.checking.rulesets import Checked
    from engine.scenarios.rerunning import ResultCache
    from engine.scenarios.running import ScenarioReport, ScenarioResult, ScenarioRunner

Memory: TypeAlias = dict[str, list[Any]]
FactKey: TypeAlias = tuple[str, int]  # a type's name, and a place in its list
_Answer: TypeAlias = "tuple[ScenarioReport | None, dict[int, ScenarioResult]]"

BLANK = "Blank facts"
_OWN = "My facts"

_PAUSE_MS = 250
_PROGRESS_MS = 300


class FactSets:
    """Reads and edits the test facts. A ruleset without any is offered a blank set, which an edit adds to it."""

    def __init__(self, workspace: Workspace, checks: Checks) -> None:
        self._workspace = workspace
        self._checks = checks
        self.shown_document: FactKey = ("", 0)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self._workspace.ruleset.scenarios]

    @property
    def stored(self) -> Scenario | None:
        scenarios = self._workspace.ruleset.scenarios
        return scenarios[self._workspace.selection.facts] if scenarios else None

    @property
    def current(self) -> Scenario:
        return self.stored or Scenario(BLANK, self.blank_text())

    def reader(self) -> Callable[[Checked], dict[str, Any]]:
        """Gives the chosen facts as they are now, on any thread, or raises RuleError."""
        from engine.scenarios.given import given_facts

        stored, folder = self.stored, self._workspace.document.folder
        return partial(given_facts, scenario=stored, folder=folder) if stored else blank_set

    def blank_text(self) -> str:
        checked = self._checks.checked
        return json_text(blank_set(checked) if checked else {}, indent=2)

    def write(self, given: str, burst: object = None) -> None:
        facts = self.stored or Scenario(_OWN)
        self._splice("edit of test facts", self._workspace.selection.facts, replace(facts, given=given), burst=burst)

    def note_typing(self, given: Callable[[], str] | None) -> None:
        """Gives the facts as a value that is still in its box would leave them, for recovery after a crash."""
        content, selection = self._workspace.document.content, self._workspace.selection
        ruleset, facts = self._workspace.ruleset, self.stored or Scenario(_OWN)

        def typed(given: Callable[[], str]) -> Document:
            scenarios = spliced(ruleset.scenarios, selection.facts, replace(facts, given=given()))
            return with_ruleset(content, selection.ruleset, replace(ruleset, scenarios=scenarios))

        self._workspace.typing.emit(given and partial(typed, given))

    def put_document(self, type_name: str, text: str, burst: object = None) -> None:
        """Replaces the document in view if it is of that type, and otherwise the type's first. Raises FileError."""
        memory = in_lists(parse_facts(self.current.given))
        documents = memory.setdefault(type_name, [])
        name, index = self.shown_document
        index = min(index, len(documents)) if name == type_name else 0
        documents[index : index + 1] = [text]
        self.shown_document = type_name, index
        self.write(json_text(memory, indent=2), burst)

    def add(self, name: str, given: str) -> None:
        self.extend([Scenario(name, given)])

    def extend(self, scenarios: Iterable[Scenario]) -> None:
        taken, added = set(self.names), []
        for each in scenarios:
            taken.add(name := unused_name(each.name, taken))
            added.append(replace(each, name=name))
        self._splice("new test facts", len(self.names), *added)

    def expect(self, expectations: tuple[str, ...], burst: object = None) -> None:
        scenario = replace(self.stored or Scenario(_OWN, self.blank_text()), expectations=expectations)
        self._splice("edit of expectations", self._workspace.selection.facts, scenario, burst=burst)

    def answer(self, answers: tuple[tuple[str, str], ...], burst: object = None) -> None:
        scenario = replace(self.stored or Scenario(_OWN, self.blank_text()), answers=answers)
        self._splice("edit of stand-ins", self._workspace.selection.facts, scenario, burst=burst)

    def rename(self, name: str) -> None:
        self._splice("renaming of test facts", self._workspace.selection.facts, replace(self.current, name=name))

    def delete(self) -> None:
        self._splice("deletion of test facts", self._workspace.selection.facts)

    def _splice(self, label: str, index: int, *new: Scenario, burst: object = None) -> None:
        workspace = self._workspace
        scenarios = spliced(workspace.ruleset.scenarios, index, *new)
        selection = replace(workspace.selection, facts=max(0, min(index, len(scenarios) - 1)))
        workspace.edit_ruleset(label, replace(workspace.ruleset, scenarios=scenarios), selection, burst)


def blank_set(checked: Checked) -> dict[str, Any]:
    """Facts in which every member is blank, for a ruleset of any mode. A blank would hide that a result is not set."""
    from engine.language.dependencies import shown  # the window starts without the checker
    from engine.language.dependency_order import DataFlow
    from engine.language.queries import asked_paths, find_all
    from engine.language.typed import Field

    if checked.scope.has_working_memory:
        return blank_working_memory(checked.fact_types, asked_paths(checked.nodes))
    blank, root = blank_facts(checked.root), checked.root
    worked_out = {each.rule.member for each in checked.agenda if each.rule.is_formula}
    look_ups = (each.rule.table for each in checked.agenda if each.rule.table and each.rule.table.required)
    worked_out.update(each.text for table in look_ups for each in table.columns if each.part == "then")
    declared = checked.scope.declarations.get(root)
    worked_out.update(each.path[0] for each in (declared.members if declared and not declared.is_external else ()))
    results = worked_out.intersection(map(shown, DataFlow(checked).results())) if worked_out else set()
    # A private field that no rule uses most often stands behind a property, which real code would then override.
    private = {name for name, each in root.members.items() if each.is_private}
    unused = private and private - {each.member.name for each in find_all(Field, checked.all_nodes)}
    return {name: value for name, value in blank.items() if name not in results and name not in unused}


def in_lists(facts: dict[str, Any]) -> Memory:
    return {name: each if isinstance(each, list) else [] if each is None else [each] for name, each in facts.items()}


def document_types(checked: Checked) -> list[str]:
    return list(dict.fromkeys(each.document for each in checked.fact_types.values() if each.document))


def is_document(checked: Checked, name: str, fact: Any) -> bool:
    """Whether a fact is an XML document. Text under a name that nothing declares is one if it looks like one."""
    if not isinstance(fact, str):
        return False
    known = checked.fact_types.get(name)
    if name in document_types(checked) or (known and known.document):
        return True
    return fact.lstrip().startswith("<") and checked.scope.find(name) is None


def fact_label(key: FactKey) -> str:
    """The fact's name in a run."""
    return f"{key[0]} {key[1] + 1}"


class ScenarioRuns(QObject):
    """Runs the scenarios in the background, after an edit only those that it bears on.

    `report` and `results` lag behind unless `is_fresh`. There is no report while no scenario expects anything.
    """

    changed = Signal()
    progressed = Signal()

    def __init__(self, workspace: Workspace, checks: Checks) -> None:
        super().__init__(workspace)
        self._workspace, self._checks = workspace, checks
        self.job = LatestJob(self, cuts_short=True)
        self.report: ScenarioReport | None = None
        self.results: Mapping[int, ScenarioResult] = {}  # by the id of the scenario. It is replaced, and never changed
        self.is_fresh = False
        self.progress = 0, 0  # how many have run, of those that must
        self._is_long = self._includes_samples = False
        self._cache: ResultCache | None = None
        self._place: object = None
        self._checked: Checked | None = None
        self._scenarios: tuple[Scenario, ...] = ()
        self._runner = self.runner_maker()
        self._ticks = QTimer(self)
        self._ticks.timeout.connect(self._tick)
        self.job.busy_changed.connect(self._tick_while_busy)
        workspace.changed.connect(self._follow)
        checks.changed.connect(self._follow)

    @property
    def is_running(self) -> bool:
        return self.job.is_pending

    @property
    def waits_to_be_asked(self) -> bool:
        """Whether there is a host. Its methods may reach the world outside, so typing must not call them."""
        return self._workspace.document.types.host_name is not None

    @property
    def failure_count(self) -> int:
        return len(self.report.verdicts) - self.report.passed if self.report else 0

    @property
    def progress_words(self) -> str:
        """How far a run has come, once it has taken long enough to be noticed."""
        done, total = self.progress
        return "" if not self._is_long else f"Running {done:,} of {total:,}…" if total else "Running…"

    def verdict(self, scenario: Scenario) -> ScenarioResult | None:
        """The scenario's result. It goes by identity, so it is never about an earlier state of the scenario."""
        return self.results.get(id(scenario))

    def runner_maker(self) -> Callable[[], ScenarioRunner]:
        """Gives a runner for the rules as they are now. The result is called off the UI thread."""
        source = source_maker(self._workspace.document)
        return cache(partial(_runner, self._checks.checker(), source, self._workspace.document.folder))

    def include_samples(self, is_wanted: bool) -> None:
        """Has samples run too, for as long as their actual values are in view."""
        self._includes_samples = is_wanted
        is_due = self.is_fresh or self.job.is_busy
        if is_wanted and is_due and not self.waits_to_be_asked and len(self.results) < len(self._scenarios):
            self._start()

    def start(self) -> None:
        """Runs them all afresh, since a result may also depend on the clock, a file or a host."""
        self._cache = None
        self._start()

    def cancel(self) -> None:
        self.job.cancel()
        self.changed.emit()

    def _start(self) -> None:
        scenarios, runs_samples = (
            self._workspace.ruleset.scenarios,
            self._includes_samples and not self.waits_to_be_asked,
        )
        if not any(runs_samples or each.expectations for each in scenarios):
            self.job.cancel()
            self._accept((None, {}))
            return
        from engine.scenarios.rerunning import ResultCache

        runner, known = self._runner, self._cache or ResultCache()
        self._cache, self.progress = known, (0, 0)

        def work(cancel: Event) -> _Answer:
            def note(done: int, total: int) -> None:
                self.progress = self.progress if cancel.is_set() else (done, total)

            report, results = known.run(runner(), scenarios, cancel, note, runs_samples=runs_samples)
            return report if report.verdicts else None, {id(each.scenario): each for each in paced(results)}

        self.job.start(work, self._accept)
        self.changed.emit()

    def _follow(self) -> None:
        checked, scenarios, place = self._checks.fresh, self._workspace.ruleset.scenarios, self._checks.subject.place
        if checked is self._checked and scenarios is self._scenarios and place == self._place:
            return
        if checked is None or checked is not self._checked:
            self._runner = self.runner_maker()
        if place != self._place:
            self.report, self.results, self._cache = None, {}, None
        self._place, self._checked, self._scenarios, self.is_fresh = place, checked, scenarios, False
        self.job.cancel()
        if checked and not self.waits_to_be_asked:
            self.job.debounce(_PAUSE_MS if self.results else 0, self._start)
        self.changed.emit()

    def _accept(self, answer: _Answer) -> None:
        (self.report, self.results), self.is_fresh = answer, True
        self.changed.emit()

    def _tick_while_busy(self) -> None:
        if not self.job.is_busy:
            self._ticks.stop()
            self._is_long = False
        elif not self._ticks.isActive():
            self._ticks.start(_PROGRESS_MS)

    def _tick(self) -> None:
        self._is_long = True
        self.progressed.emit()


def _runner(checked: Callable[[], Checked], source: Callable[[], RuleSource], folder: Path | None) -> ScenarioRunner:
    from engine.scenarios.running import ScenarioRunner

    return ScenarioRunner(checked(), source(), folder)
