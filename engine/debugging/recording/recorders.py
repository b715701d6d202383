"""Records a run, in any mode."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cache, cached_property, lru_cache
from threading import get_ident
from typing import Any, TypeAlias

from engine.compiler.inference.matcher import Matcher
from engine.compiler.root.stepwise import StepwiseProgram
from engine.debugging.changes import FactChange, SampledSize
from engine.debugging.recording.change_tracker import ChangeTracker
from engine.debugging.recording.listener import Listener, listening
from engine.debugging.recording.probes import probed
from engine.debugging.recording.stand_ins import Answers, answered_rules
from engine.debugging.timeline import (
    NEVER,
    PAST,
    AgendaEntry,
    FactLifetime,
    RecordedCall,
    RecordedStep,
    Timeline,
    moment,
)
from engine.execution.inference_rules import InferenceRules, condition_rules
from engine.execution.loading import RuleSource
from engine.execution.root_rules import RootRules, condition_program
from engine.execution.rules import Result, Rules
from engine.facts.json_codec import json_value
from engine.facts.validation import validated
from engine.facts.values import ABSENT
from engine.language.checking.rulesets import Checked
from engine.language.dependencies import positions_in
from engine.language.type_traversal import reachable_facts
from engine.library.dates import in_zone
from engine.model.documents import ROOT
from engine.model.errors import FactError, RuleError, RunError
from engine.model.process import collector_paused
from engine.model.types import UNKNOWN, NodeFact
from engine.runtime.agenda import FACT, PLACE, Entries, Production
from engine.runtime.budget import Cancel, cancellable, stop_if_cancelled
from engine.runtime.events import Observer, PendingRules
from engine.runtime.tracking import MatchObserver, activation_key
from engine.runtime.working_memory import FactKind, Operation, Record, document_of

Progress: TypeAlias = Callable[[int], object]  # is told the number of steps so far

_REPORT_EVERY = 256
_MOST_CHARACTERS = 500_000_000  # each state of a text is kept, so one that grows in a loop soon fills the memory

# A host may change any fact. Up to this many, all are compared after a call; beyond it, those that it was handed.
_ALL_COMPARED = 200
_CONTROLS = {
    "Assert": ("assert", "assert new"),
    "Update": ("update",),
    "Retract": ("retract", "retract type", "clear", "assert"),
}


def record(
    checked: Checked,
    facts: dict[str, Any],
    cancel: Cancel | None = None,
    source: RuleSource | None = None,
    *,
    answers: Answers = (),
    progress: Progress | None = None,
) -> Timeline:
    """Runs a copy of facts that were read from JSON. Raises only if the run cannot start.

    `source` has the rulesets that this one runs. A run that is cancelled keeps the steps that it took.
    """
    rules = answered_rules(checked, answers, source)
    running = rules.conformed(deepcopy(facts))
    timeline = recorder_for(rules, running, cancel, progress).record(running)
    if timeline.error is not None and not timeline.steps:
        raise timeline.error
    return timeline


def recorder_for(rules: Rules, facts: Any, cancel: Cancel | None = None, progress: Progress | None = None) -> Recorder:
    if isinstance(rules, InferenceRules):
        return _InferenceRecorder(rules, cancel, progress)
    assert isinstance(rules, RootRules)
    return _RootRecorder(rules, facts, cancel, progress)


def try_condition(checked: Checked, index: int, facts: dict[str, Any]) -> bool:
    if checked.scope.has_working_memory:
        rules = condition_rules(checked, index)
        return rules.run(rules.conformed(deepcopy(facts))).halted
    test = in_zone(
        checked.ruleset.timezone, lambda: condition_program(checked, index)(validated(deepcopy(facts), checked.root))
    )
    return bool(test())


class Recorder(Listener, ABC):
    """Builds a `Timeline` from one run. Each mode has a subclass."""

    def __init__(self, timeline: Timeline, cancel: Cancel | None, progress: Progress | None) -> None:
        self.timeline = timeline
        self.samples = {}
        self.result: Result | None = None
        self._steps = timeline.steps
        self._cancel = cancel
        self._progress = progress
        self._tracker = ChangeTracker()
        self._touched: dict[tuple[int, object], Any] = {}
        self._is_all_touched = False
        self._turns: Counter[int] = Counter()
        self._characters = 0
        self._skipped = 0  # the labels at the start of a path that the record leaves out
        self._action = 0  # the one that is running, from 1

    def record(self, facts: Any) -> Timeline:
        """Runs the rules on the facts themselves. An error ends the record, and is kept in it."""
        return in_zone(self.timeline.checked.ruleset.timezone, self._record)(facts)

    def _record(self, facts: Any) -> Timeline:
        timeline = self.timeline
        try:
            with listening(self, self._write):
                self.result = self._run(facts)
            timeline.halted, timeline.warnings = self.result.halted, self.result.warnings
        except RuleError as error:
            timeline.was_cancelled = error.kind == "Cancelled"
            timeline.error = None if timeline.was_cancelled else error
        if self._steps:
            self._log(self._read_all(is_last=True))
        else:
            self._note_start()
        for entry in timeline.entries if timeline.halted else ():
            if entry.end == NEVER:
                entry.end, entry.fate = len(self._steps), "halted"
        timeline.close()
        return timeline

    @abstractmethod
    def _run(self, facts: Any) -> Result: ...

    @abstractmethod
    def _read_all(self, *, is_last: bool) -> Iterable[FactChange]: ...

    @abstractmethod
    def _note_start(self) -> None:
        """Takes the facts as they are before the first step."""

    def _begin(self, entry: AgendaEntry) -> RecordedStep:
        stop_if_cancelled(self._cancel)
        if not self._steps:
            self._touched, self._is_all_touched = {}, False
            self._note_start()
        else:
            if self._progress is not None and len(self._steps) % _REPORT_EVERY == 0:
                self._progress(len(self._steps))
            self._check_size(self._steps[-1])
        step = RecordedStep(entry.rule, entry.name, self._turns[entry.rule], entry)
        self._steps.append(step)
        self._turns[entry.rule] += 1
        self.samples, self._action = step.samples, 0
        entry.end, entry.fate = len(self._steps), "taken"
        return step

    def _check_size(self, step: RecordedStep) -> None:
        self._characters += len(step.output)
        for each in step.log:
            if type(each.new) is str:
                self._characters += len(each.new)
        if self._characters > _MOST_CHARACTERS:
            cause = f"The record of this run is over the limit of {_MOST_CHARACTERS:,} characters."
            raise RunError("OutOfMemory", f'{cause} Does "{step.name}" keep adding to a text?')

    def _note_changes(self) -> None:
        if self._is_all_touched or (self._touched and self._has_computed_members):
            self._log(self._read_all(is_last=False))
        for (_, member), value in self._touched.items():
            self._log(self._tracker.touch(value, member))
        self._touched, self._is_all_touched = {}, False

    @cached_property
    def _has_computed_members(self) -> bool:
        """Whether a fact has a computed member, which any change may change."""
        facts = reachable_facts([self.timeline.checked.root, *self.timeline.checked.fact_types.values()])
        return any(member.is_computed for fact in facts for member in fact.members.values())

    def _log(self, changes: Iterable[FactChange]) -> None:
        self._steps[-1].log += tuple(FactChange(e.path[self._skipped :], e.old, e.new, self._action) for e in changes)

    def _write(self, text: str) -> None:
        if self._steps:
            self._steps[-1].output += text

    def touch(self, value: Any, member: object = None) -> None:
        self._touched[id(value), member] = value

    def touch_all(self) -> None:
        self._is_all_touched = True

    def note_action(self) -> None:
        self._note_changes()
        self._steps[-1].done += 1
        self._action += 1

    def note_wrap(self) -> None:
        self._steps[-1].wrapped = True

    def note_row(self, rule: int, row: int) -> None:
        step, self.samples = self._steps[-1], {}
        step.rows += (row,)
        step.row_samples += (self.samples,)

    def note_call(self, name: str, target: Any, arguments: Sequence[Any], result: Any, is_stand_in: bool) -> None:
        shown = self._shown(target), tuple(map(self._shown, arguments)), self._shown(result)
        self.timeline.calls.append(RecordedCall(len(self._steps), self._action, name, *shown, is_stand_in))

    def _shown(self, value: Any) -> Any:
        with suppress(FactError):  # it refers to itself
            if not isinstance(value, NodeFact):
                return value if value is ABSENT else json_value(value, UNKNOWN)
        return SampledSize(None)


class _RootRecorder(Recorder, Observer):
    def __init__(self, rules: RootRules, facts: Any, cancel: Cancel | None, progress: Progress | None) -> None:
        rules, self._root = rules.bound_to(facts)
        checked = self._checked = rules.checked
        super().__init__(Timeline(checked), cancel, progress)
        self._probed, self.timeline.probes = probed(checked)
        self._pending = PendingRules(checked.agenda)
        self._through = cache(
            lambda by, result, woken: checked.through(checked.agenda[by].branch(result).writes, woken)
        )
        self._waiting = [self._enter(position) for position in range(len(checked.agenda))]
        document = document_of(self._root)
        self.timeline.root_document = document.root_name if document else ""
        self._label, self._skipped = self.timeline.root_document or ROOT, 0 if document else 1
        self._tracker.hold(self._label, document or self._root, checked.root)

    def _run(self, facts: Any) -> Result:
        program = _program(self._probed)
        try:
            halted = cancellable(self._cancel, program, self._root, self, self._cancel)
        finally:
            wrapped = program.wraps.pop(get_ident(), {})
        return Result(facts, halted, warnings=tuple(wrapped.values()))

    def _note_start(self) -> None:
        self._tracker.refresh(self._label)
        known = self._tracker.known
        self.timeline.start = deepcopy(known if self.timeline.root_document else known[ROOT] or {})

    def _read_all(self, *, is_last: bool) -> Iterable[FactChange]:
        return self._tracker.refresh(self._label)

    def _shown(self, value: Any) -> Any:
        return ROOT if value is self._root else super()._shown(value)

    def _enter(self, position: int, cause: str = "", through: tuple[str, ...] = ()) -> AgendaEntry:
        rule = self._checked.agenda[position]
        entry = AgendaEntry(
            rule.index, rule.rule.name, rule.rule.priority, (position,), len(self._steps), cause, through
        )
        self.timeline.entries.append(entry)
        return entry

    def evaluating(self, position: int) -> None:
        self._begin(self._waiting[position])
        self._pending.take(position)

    def hit(self, position: int, rows: int) -> None:
        self._pending.hits = rows

    def evaluated(self, position: int, result: bool) -> None:
        step = self._steps[-1]
        step.result, step.acted = result, bool(self._checked.agenda[position].branch(result).actions)
        self._note_changes()
        self._action = int(step.acted)

    def passed_over(self, position: int) -> None:
        self._steps[-1].result = False
        self._note_changes()

    def acted(self, position: int, result: bool) -> None:
        step = self._steps[-1]
        self._action = step.done = len(self.timeline.actions_of(step))
        for woken in positions_in(self._pending.wake(position, result)):
            self._waiting[woken] = self._enter(woken, f"“{step.name}”", self._through(position, result, woken))
            step.woke += (self._waiting[woken].rule,)


@lru_cache(maxsize=4)
@collector_paused()
def _program(checked: Checked) -> StepwiseProgram:
    return StepwiseProgram(checked)


class _InferenceRecorder(Recorder, MatchObserver):
    def __init__(self, rules: InferenceRules, cancel: Cancel | None, progress: Progress | None) -> None:
        Recorder.__init__(self, Timeline(rules.checked), cancel, progress)
        MatchObserver.__init__(self, rules.name, self.timeline.events.append)
        self._rules = rules
        self._on_agenda: dict[tuple[int, ...], AgendaEntry] = {}
        self._labels: dict[int, tuple[str, Any]] = {}  # keeps each fact, so that its id is not used again
        self._counts: Counter[str] = Counter()
        self._present: dict[int, FactLifetime] = {}
        self._cause = ""
        self._is_control_spent = self._is_closing = False

    def _run(self, facts: Any) -> Result:
        return self._rules.execute(facts, self, self._cancel, matcher_for=self._matcher)

    def _matcher(self, checked: Checked) -> Matcher:
        self.timeline.checked = checked
        copy, self.timeline.probes = probed(checked)
        return _matcher(copy)

    def _note_start(self) -> None:
        self._read_all(is_last=True)
        self.timeline.start = deepcopy(self._tracker.known)

    def _read_all(self, *, is_last: bool) -> Iterable[FactChange]:
        labels = self._tracker.known if is_last or len(self._present) <= _ALL_COMPARED else self._steps[-1].facts
        return [change for label in [*labels] for change in self._tracker.refresh(label)]

    def _shown(self, value: Any) -> Any:
        return self._labels[id(value)][0] if id(value) in self._labels else super()._shown(value)

    def fact_changed(self, operation: Operation, fact: Any, kind: FactKind | None) -> None:
        super().fact_changed(operation, fact, kind)
        if kind is None or self._is_closing:
            return
        if not self._steps:
            stop_if_cancelled(self._cancel)
        if id(fact) not in self._labels:
            self._counts[kind.name] += 1
            name = fact.label if isinstance(fact, NodeFact) else self._counts[kind.name]
            self._labels[id(fact)] = f"{kind.name} {name}", fact
        label = self._labels[id(fact)][0]
        if self._steps:
            self._find_control(operation)
            self._steps[-1].activity += ((PAST[operation], label),)
            self._cause = f"“{self._steps[-1].name}” {PAST[operation]} {label}"
        now, document = moment(len(self._steps), self._action), document_of(fact)
        if operation == "Retract":
            self._present.pop(id(fact)).end = now
        elif id(fact) not in self._present:
            types = tuple(dict.fromkeys((*map(str, kind.types), kind.name)))
            holder = self._labels[id(document)][0] if document else ""
            self._present[id(fact)] = FactLifetime(label, types, now, document=holder)
            self.timeline.lifetimes.append(self._present[id(fact)])
        if document is None and operation != "Update":
            held = ABSENT if operation == "Retract" else fact
            changes = self._tracker.hold(label, held, kind.types[0] if kind.types else UNKNOWN)
            if self._steps:
                self._log(changes)

    def _find_control(self, operation: Operation) -> None:
        """Finds the action that made a change. Controls run last and in order, and most end with one change."""
        step = self._steps[-1]
        actions = self.timeline.actions_of(step)
        later = range(self._action + self._is_control_spent, len(actions) + 1)
        if found := next((each for each in later if actions[each - 1].probe.control in _CONTROLS[operation]), None):
            self._action, step.done = found, found - 1
            self._is_control_spent = actions[found - 1].probe.control.removesuffix(" new") == operation.lower()

    def activated(self, production: Production, entries: Entries) -> None:
        super().activated(production, entries)
        rule, steps = self.timeline.checked.agenda[production.position], self._steps
        order = (-production.bit, *(each[PLACE] for each in entries))
        labels = tuple(self._labels[id(each[FACT])][0] for each in entries)
        name, branch = production.evaluation
        entry = AgendaEntry(rule.index, name, production.priority, order, len(steps), self._cause, (), labels, branch)
        self.timeline.entries.append(entry)
        self._on_agenda[activation_key(production, entries)] = entry
        if steps and rule.index not in steps[-1].woke:
            steps[-1].woke += (rule.index,)

    def withdrawn(self, production: Production, entries: Entries) -> None:
        super().withdrawn(production, entries)
        if entry := self._on_agenda.pop(activation_key(production, entries), None):
            entry.end, entry.fate, entry.withdrawal = len(self._steps), "withdrawn", self._cause

    def firing(self, production: Production, entries: Entries) -> None:
        step = self._begin(self._on_agenda.pop(activation_key(production, entries)))
        step.result, step.acted, self._action = production.evaluation[1], True, 1
        self._cause, self._is_control_spent = f"“{step.name}” fired", False
        super().firing(production, entries)

    def fired(self) -> None:
        step = self._steps[-1]
        self._action = step.done = len(self.timeline.actions_of(step))
        self._note_changes()

    def closing(self, records: Iterable[Record]) -> None:
        self._is_closing = True
        super().closing(records)


@lru_cache(maxsize=4)
def _matcher(checked: Checked) -> Matcher:
    return Matcher(checked, is_session=False, with_events=True)
