"""Keeps the selected ruleset checked: at once for diagnostics, and for findings when the typing has stopped."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from composer.document.edits import Editable, item_at, key_of
from composer.document.export_warnings import export_warnings, target_of
from composer.document.open_document import TypeSource
from composer.document.rules_document import RulesDocument
from composer.document.storage import StoredFile
from composer.state.background import LatestJob, pause_timer
from composer.state.workspace import Workspace
from engine.model.documents import Clause, Document, FileOrigin, RuleSet, Scenario, Vocabulary
from engine.model.errors import Diagnostic
from engine.model.tables import DecisionTable

if TYPE_CHECKING:
    from engine.analysis.checks.findings import CheckReport, Finding
    from engine.language.checking.rulesets import Checked

_PAUSE_MS = 200  # checking waits for a pause in the typing

_SOLVER_PAUSE_MS = 700


@dataclass(frozen=True, slots=True)
class CheckInputs:
    """All that a check depends on."""

    place: tuple[RulesDocument, int]
    ruleset: RuleSet
    types: TypeSource
    target: str
    reading: int  # changes when the text is read anew, which gives items that are equal but not the same
    shared: tuple[Vocabulary, ...]  # which comparing rulesets leaves out
    is_as_read: bool  # neither edited nor saved since it was read
    opened: Document = field(compare=False)  # as it first came into view

    def check(self) -> Checked:
        from engine.language.checking.rulesets import check

        checked = check(self.ruleset, self.types.schema, typed=self._typed())
        flags = export_warnings(checked, self.target)
        if self.target == "brl":
            from engine.formats.policy_drift import policy_warnings

            flags = [*policy_warnings(checked, is_as_read=self.is_as_read), *flags]
        return replace(checked, diagnostics=(*checked.diagnostics, *flags)) if flags else checked

    def _typed(self) -> set[int]:
        """The ids of the clauses and tables that were typed since then, where that makes a difference."""
        if not self.ruleset.arithmetic:
            return set()
        known = {each for ruleset in self.opened.rulesets for each in _written(ruleset)}
        return {id(each) for each in _written(self.ruleset) if each not in known}


def _written(ruleset: RuleSet) -> Iterator[Clause | DecisionTable]:
    """The clauses and tables that were typed with a division sign."""
    items: tuple[Editable, ...] = (*ruleset.rules, *ruleset.conditions)
    for item in items:
        yield from (each for each in item.clauses.values() if "/" in (each.text or ""))
    for table in (each.table for each in ruleset.rules if each.table):
        if any("/" in "".join(row) for row in (*table.rows, map(str, table.columns))):
            yield table


def _holds(file: StoredFile, origin: FileOrigin) -> bool:
    """Whether the file starts with the text that was read. A save leaves the origin alone, and a note may follow."""
    return file.data.startswith(origin.source.data)


class Checks(QObject):
    """Checks the selected ruleset in the background. `checked` may lag behind an edit, but `fresh` never does."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.job = LatestJob(self, cuts_short=True)
        self._opened: WeakKeyDictionary[RulesDocument, Document] = WeakKeyDictionary()
        self.subject = self._current_subject()
        self.checked: Checked | None = None
        self.fresh: Checked | None = None
        self._by_item: dict[int, list[Diagnostic]] = {}
        self._pause = pause_timer(self, self._start)
        workspace.changed.connect(self._follow)

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return self.checked.diagnostics if self.checked else ()

    @property
    def has_failed(self) -> bool:
        """Whether the last check raised, so that no answer is coming."""
        return self.fresh is None and not self._pause.isActive() and not self.job.is_busy

    def checker(self) -> Callable[[], Checked]:
        """Gives the check of the rules as they are now, on any thread. It checks them only if that is still to do."""
        fresh = self.fresh
        return self.subject.check if fresh is None else lambda: fresh

    def about(self, item: Editable) -> list[Diagnostic]:
        """The item's diagnostics. They go by identity, so none is about an earlier state of it."""
        return self._by_item.get(id(item), [])

    def _current_subject(self) -> CheckInputs:
        document, ruleset = self._workspace.document, self._workspace.ruleset
        place = document, document.selection.ruleset
        if ruleset.scenarios:  # the welcome page has none, and so starts without the checker
            from engine.language.scope import telling_scenarios

            ruleset = replace(ruleset, scenarios=telling_scenarios(ruleset))
        opened = self._opened.setdefault(document, document.saved)
        target = target_of(ruleset, document.file)
        origin, file = document.content.origin, document.file
        is_as_read = target == "brl" and not document.is_modified and bool(file and origin and _holds(file, origin))
        return CheckInputs(place, ruleset, document.types, target, id(origin), ruleset.shared, is_as_read, opened)

    def _follow(self) -> None:
        previous, self.subject = self.subject, self._current_subject()
        if self.subject == previous:
            return
        self.fresh = None
        self.job.cancel()
        if self.subject.place == previous.place:
            self._pause.start(_PAUSE_MS)
        else:
            self.checked, self._by_item = None, {}
            self._pause.start(0)
        self.changed.emit()

    def _start(self) -> None:
        subject = self.subject
        self.job.start(lambda _: subject.check(), self._accept)

    def _accept(self, checked: Checked) -> None:
        self.checked = self.fresh = checked
        self._by_item = defaultdict(list)
        for each in checked.diagnostics:
            if key := key_of(each):
                self._by_item[id(item_at(checked.ruleset, key))].append(each)
        self.changed.emit()


class Findings(QObject):
    """Runs the solver's checks in the background. `report` lags behind an edit unless `is_fresh`."""

    changed = Signal()

    def __init__(self, workspace: Workspace, checks: Checks) -> None:
        super().__init__(workspace)
        self._workspace, self._checks = workspace, checks
        self.job = LatestJob(self, cuts_short=True)
        self.report: CheckReport | None = None
        self.chosen: Finding | None = None  # in the Problems panel
        self.is_fresh = self.is_cancelled = False
        self._place, self._checked = checks.subject.place, checks.fresh
        self._pause = pause_timer(self, self.start)
        self.job.busy_changed.connect(self.changed)
        checks.changed.connect(self._follow)

    @property
    def is_searching(self) -> bool:
        """Whether the search is under way, or about to start."""
        return self.job.is_busy or self._pause.isActive()

    def start(self) -> None:
        self._pause.stop()
        if checked := self._checked:
            scenarios, self.is_cancelled = self._workspace.ruleset.scenarios, False
            self.job.start(lambda _: _report(checked, scenarios), self._accept)

    def cancel(self) -> None:
        self._pause.stop()
        self.is_cancelled = True
        self.job.cancel()
        self.changed.emit()

    def _follow(self) -> None:
        checked, place = self._checks.fresh, self._checks.subject.place
        if checked is self._checked and place == self._place:
            return
        if place != self._place:
            self.report = self.chosen = None
        self._place, self._checked, self.is_fresh, self.is_cancelled = place, checked, False, False
        self._pause.stop()
        self.job.cancel()
        if checked and self._workspace.documents:
            self._pause.start(_SOLVER_PAUSE_MS)
        self.changed.emit()

    def _accept(self, report: CheckReport) -> None:
        self.report, self.is_fresh = report, True
        self.changed.emit()


def _report(checked: Checked, scenarios: tuple[Scenario, ...]) -> CheckReport:
    """Analyses with the scenarios put back, since one may be all that uses a term."""
    from engine.analysis.checks.running import find_faults
    from engine.analysis.solver.process import run_in_solver_process

    return run_in_solver_process(find_faults, replace(checked, ruleset=replace(checked.ruleset, scenarios=scenarios)))
