"""Records a run on a working memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from copy import deepcopy
from functools import lru_cache
from typing import Any

from engine.compiler.matching.matcher import Matcher
from engine.debugging.changes import Change
from engine.debugging.probes import probed
from engine.debugging.recorded_run import Timeline
from engine.debugging.recorder import Progress, Recorder
from engine.debugging.steps import Presence, Waiting, moment
from engine.execution.inference_rules import InferenceRules
from engine.execution.rules import Result
from engine.facts.access import ABSENT
from engine.language.checking.rulesets import Checked
from engine.model.errors import RunError
from engine.model.types import UNKNOWN, NodeFact
from engine.runtime.activations import FACT, PLACE, Entries, Production
from engine.runtime.budget import Cancel
from engine.runtime.document_facts import document_of
from engine.runtime.match_events import MatchObserver, Operation, activation_key
from engine.runtime.working_memory import Kind, Record

PAST = {"Assert": "asserted", "Update": "updated", "Retract": "retracted"}
# A host may change any fact. Up to this many, all are compared after a call; beyond it, those that it was handed.
_ALL_COMPARED = 200
_CONTROLS = {
    "Assert": ("assert", "assert new"),
    "Update": ("update",),
    "Retract": ("retract", "retract type", "clear", "assert"),
}


@lru_cache(maxsize=4)
def _matcher(checked: Checked) -> Matcher:
    return Matcher(checked, is_session=False, with_events=True)


class MemoryRecorder(Recorder):
    def __init__(self, rules: InferenceRules, cancel: Cancel | None, progress: Progress | None) -> None:
        super().__init__(Timeline(rules.checked), cancel, progress)
        self._rules = rules
        self._on_agenda: dict[tuple[int, ...], Waiting] = {}
        self._labels: dict[int, tuple[str, Any]] = {}  # keeps each fact, so that its id is not used again
        self._counts: Counter[str] = Counter()
        self._present: dict[int, Presence] = {}
        self._cause = ""
        self._is_control_spent = False

    def _run(self, facts: Any) -> Result:
        return self._rules.execute(facts, _Observer(self, self._rules.name), self._cancel, matcher_for=self._matcher)

    def _matcher(self, checked: Checked) -> Matcher:
        self.timeline.checked = checked
        copy, self.timeline.probes = probed(checked)
        return _matcher(copy)

    def _note_start(self) -> None:
        self._read_all(is_last=True)
        self.timeline.start = deepcopy(self._mirror.known)

    def _read_all(self, *, is_last: bool) -> Iterable[Change]:
        labels = self._mirror.known if is_last or len(self._present) <= _ALL_COMPARED else self._steps[-1].facts
        return [change for label in [*labels] for change in self._mirror.refresh(label)]

    def _shown(self, value: Any) -> Any:
        return self._labels[id(value)][0] if id(value) in self._labels else super()._shown(value)

    def note_fact(self, operation: Operation, fact: Any, kind: Kind) -> None:
        if not self._steps and self._cancel is not None and self._cancel.is_set():
            raise RunError("Cancelled", "The run was cancelled.")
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
            self._present[id(fact)] = Presence(label, types, now, document=holder)
            self.timeline.presences.append(self._present[id(fact)])
        if document is None and operation != "Update":
            held = ABSENT if operation == "Retract" else fact
            changes = self._mirror.hold(label, held, kind.types[0] if kind.types else UNKNOWN)
            if self._steps:
                self._log(changes)

    def _find_control(self, operation: Operation) -> None:
        """Controls run last and in order, but nothing tells when one ends. Most end with their one change."""
        step = self._steps[-1]
        actions = self.timeline.actions_of(step)
        later = range(self._action + self._is_control_spent, len(actions) + 1)
        if found := next((each for each in later if actions[each - 1].probe.control in _CONTROLS[operation]), None):
            self._action, step.done = found, found - 1
            self._is_control_spent = actions[found - 1].probe.control.removesuffix(" new") == operation.lower()

    def note_activation(self, production: Production, entries: Entries) -> None:
        rule, steps = self.timeline.checked.agenda[production.position], self._steps
        order = (-production.bit, *(each[PLACE] for each in entries))
        labels = tuple(self._labels[id(each[FACT])][0] for each in entries)
        name, branch = production.evaluation
        entry = Waiting(rule.index, name, production.priority, order, len(steps), self._cause, (), labels, branch)
        self.timeline.entries.append(entry)
        self._on_agenda[activation_key(production, entries)] = entry
        if steps and rule.index not in steps[-1].woke:
            steps[-1].woke += (rule.index,)

    def note_withdrawal(self, production: Production, entries: Entries) -> None:
        if entry := self._on_agenda.pop(activation_key(production, entries), None):
            entry.end, entry.fate, entry.withdrawal = len(self._steps), "withdrawn", self._cause

    def note_firing(self, production: Production, entries: Entries) -> None:
        step = self._begin(self._on_agenda.pop(activation_key(production, entries)))
        step.result, step.acted, self._action = production.evaluation[1], True, 1
        self._cause, self._is_control_spent = f"“{step.name}” fired", False

    def note_fired(self) -> None:
        step = self._steps[-1]
        self._action = step.done = len(self.timeline.actions_of(step))
        self._note_changes()


class _Observer(MatchObserver):
    def __init__(self, recorder: MemoryRecorder, ruleset: str) -> None:
        super().__init__(ruleset, recorder.timeline.events.append)
        self._recorder = recorder
        self._is_closing = False

    def fact_changed(self, operation: Operation, fact: Any, kind: Kind | None) -> None:
        super().fact_changed(operation, fact, kind)
        if kind is not None and not self._is_closing:
            self._recorder.note_fact(operation, fact, kind)

    def activated(self, production: Production, entries: Entries) -> None:
        super().activated(production, entries)
        self._recorder.note_activation(production, entries)

    def withdrawn(self, production: Production, entries: Entries) -> None:
        super().withdrawn(production, entries)
        self._recorder.note_withdrawal(production, entries)

    def firing(self, production: Production, entries: Entries) -> None:
        self._recorder.note_firing(production, entries)
        super().firing(production, entries)

    def fired(self) -> None:
        self._recorder.note_fired()

    def closing(self, records: Iterable[Record]) -> None:
        self._is_closing = True
        super().closing(records)
