"""Keeps the selected ruleset checked: at once for diagnostics, and for findings when the typing has stopped."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from composer.document.edits import Editable, item_at, key_of, spliced
from composer.document.open_document import TypeSource
from composer.document.rules_document import RulesDocument
from composer.document.storage import StoredFile
from composer.state.background import LatestJob
from composer.state.workspace import Workspace
from engine.background import paced
from engine.formats.registry import TARGETS, ExportTarget, format_by_path
from engine.formats.saving import has_terms_or_tables
from engine.model.documents import Clause, Document, FileOrigin, ItemKey, Rule, RuleSet, Scenario, Vocabulary
from engine.model.errors import Diagnostic, Place
from engine.model.tables import DecisionTable

if TYPE_CHECKING:
    from engine.analysis.checks.findings import CheckReport, Finding
    from engine.analysis.checks.verdicts import Verdicts
    from engine.language.checking.rulesets import Checked

_SAMPLED_ROWS = 100  # of a table that is written out to look for what stops an export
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
    others: tuple[RuleSet, ...]  # of the file, which `Run` may name, and Replace all may change
    opened: Document = field(compare=False)  # as it first came into view

    def check(self) -> Checked:
        from engine.language.checking.rulesets import check

        checked = check(self.ruleset, self.types.schema, in_edit=self._typed())
        flags = _export_warnings(checked, self.target)
        if self.target == "brl":
            from engine.formats.policy_drift import missing_vocabularies, policy_warnings

            flags = [*policy_warnings(checked, is_as_read=self.is_as_read), *flags, *missing_vocabularies(checked)]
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


def _target_of(ruleset: RuleSet, file: StoredFile | None) -> str:
    """The format that the ruleset names, or else the one in which it is saved."""
    saved_as = format_by_path(file.path) if file else None
    return ruleset.target or (saved_as.target.name if saved_as and saved_as.target else "")


def _export_warnings(checked: Checked, target: str) -> list[Diagnostic]:
    """Warnings of what stops an export, but not a run. Whatever the checker has already said is left out."""
    ruleset, format_ = checked.ruleset, TARGETS.get(target)
    if format_ is None or format_.target is None:
        return []
    keys: dict[str | None, ItemKey] = {each.name: ("condition", at) for at, each in enumerate(ruleset.conditions)}
    keys |= {each.name: ("rule", at) for at, each in enumerate(ruleset.rules)}
    faulty = {(each.item, each.place.part) for each in checked.errors if each.item}
    said = {each.message for each in checked.diagnostics}
    if not format_.holds_tables and has_terms_or_tables(ruleset):
        errors: Iterable[Diagnostic] = _errors_written_out(checked, format_.target, keys)
    else:
        errors = format_.target.errors(checked)
    placed = (replace(each, item=each.item or keys.get(each.place.rule)) for each in errors)
    new = (each for each in placed if each.message not in said and (each.item, each.place.part) not in faulty)
    prefix = f"Cannot be exported as {format_.nickname or format_.ending}"
    return [replace(each, code="export", message=f"{prefix}: {each.message}", severity="warning") for each in new]


def _errors_written_out(
    checked: Checked, target: ExportTarget, keys: dict[str | None, ItemKey]
) -> Iterator[Diagnostic]:
    """What is said of a rule that was written for a table, or without its terms, is said of the original, once."""
    from engine.formats.expansion.documents import expanded, without_wording
    from engine.language.checking.rulesets import check

    expansion = expanded(checked, most_rows=_SAMPLED_ROWS)
    yield from expansion.faults
    sources = {each.name: key for key, written in expansion.written.items() for each in written}
    faulty, said = {each.item for each in expansion.faults}, set()
    plain = check(without_wording(expansion.ruleset), checked.scope.given_schema) if sources else checked
    for fault in target.errors(plain):
        key = sources.get(fault.place.rule or "")
        if key is None:
            yield replace(fault, item=keys.get(fault.place.rule))
        elif key not in faulty and (key, fault.message) not in said:
            said.add((key, fault.message))
            item = item_at(checked.ruleset, key)
            part = None if isinstance(item, Rule) and item.table else fault.place.part
            yield replace(fault, item=key, span=None, place=Place(line=item.line, rule=item.name, part=part))


class Checks(QObject):
    """Checks the selected ruleset in the background. `checked` may lag behind an edit, but `fresh` never does."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.job = LatestJob(self, cuts_short=True)
        self._opened: WeakKeyDictionary[RulesDocument, Document] = WeakKeyDictionary()
        self._telling: tuple[object, tuple[Scenario, ...]] = (), ()  # some scenarios, and what checking needs of them
        self.subject = self._current_subject()
        self.checked: Checked | None = None
        self.fresh: Checked | None = None
        self._by_item: dict[int, list[Diagnostic]] = {}
        workspace.changed.connect(self._follow)

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return self.checked.diagnostics if self.checked else ()

    @property
    def has_failed(self) -> bool:
        """Whether the last check raised, so that no answer is coming."""
        return self.fresh is None and not self.job.is_pending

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

            if self._telling[0] is not ruleset.scenarios:
                answering = tuple(filter(attrgetter("answers"), ruleset.scenarios))
                self._telling = ruleset.scenarios, telling_scenarios(replace(ruleset, scenarios=answering))
            ruleset = replace(ruleset, scenarios=self._telling[1])
        opened = self._opened.setdefault(document, document.saved)
        target = _target_of(ruleset, document.file)
        origin, file = document.content.origin, document.file
        is_as_read = target == "brl" and not document.is_modified and bool(file and origin and _holds(file, origin))
        others = spliced(document.content.rulesets, document.selection.ruleset)
        return CheckInputs(
            place, ruleset, document.types, target, id(origin), ruleset.shared, is_as_read, others, opened
        )

    def _follow(self) -> None:
        previous, self.subject = self.subject, self._current_subject()
        if self.subject == previous:
            return
        self.fresh = None
        if self.subject.place == previous.place:
            self.job.debounce(_PAUSE_MS, self._start)
        else:
            self.checked, self._by_item = None, {}
            self.job.debounce(0, self._start)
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
        self._verdicts: Verdicts = {}
        self.job.busy_changed.connect(self.changed)
        checks.changed.connect(self._follow)

    def start(self) -> None:
        if checked := self._checked:
            scenarios, self.is_cancelled = self._workspace.ruleset.scenarios, False
            self.job.start(lambda _: _report(checked, scenarios, self._verdicts), self._accept)

    def cancel(self) -> None:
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
        self.job.cancel()
        if checked and self._workspace.documents:
            self.job.debounce(_SOLVER_PAUSE_MS, self.start)
        self.changed.emit()

    def _accept(self, answer: tuple[CheckReport, Verdicts]) -> None:
        (self.report, self._verdicts), self.is_fresh = answer, True
        self.changed.emit()


def _report(checked: Checked, scenarios: tuple[Scenario, ...], earlier: Verdicts) -> tuple[CheckReport, Verdicts]:
    """Analyses with the expectations that use terms put back, since one may be all that uses its term."""
    from engine.analysis.checks.running import find_faults_again
    from engine.analysis.solver.process import run_in_solver_process

    worded = dict.fromkeys(text for each in paced(scenarios) for text in each.expectations if "[" in text)
    ruleset = replace(checked.ruleset, scenarios=(*checked.ruleset.scenarios, Scenario("", expectations=(*worded,))))
    return run_in_solver_process(find_faults_again, replace(checked, ruleset=ruleset), earlier)
