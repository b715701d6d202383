"""Records a run on a working memory. The facts are a tree by label, such as "Order 2"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from engine.debugging.changes import changes_between
from engine.debugging.steps import Step, Timeline, Waiting
from engine.execution.inference_rules import InferenceRules
from engine.facts.xml.documents import XmlDocument
from engine.model.errors import RuleError
from engine.model.types import UNKNOWN, NodeFact
from engine.runtime.activations import FACT, PLACE, Entries, Production
from engine.runtime.budget import Cancel
from engine.runtime.document_facts import document_of
from engine.runtime.match_events import MatchObserver, Operation, activation_key
from engine.runtime.working_memory import Kind, Record

# A rule can change a fact that it reaches through another. Up to this many facts, all are compared after each firing.
_ALL_COMPARED = 200
_PAST = {"Assert": "asserted", "Update": "updated", "Retract": "retracted"}


@dataclass(slots=True)
class _Stay:
    """An activation's time on the agenda, in numbers of steps."""

    order: tuple[int, ...]
    waiting: Waiting
    first: int
    end: int | None = None


class MemoryTimeline(Timeline):
    def __init__(self, rules: InferenceRules, facts: Any, cancel: Cancel | None) -> None:
        super().__init__({}, cancel)
        self._rules = rules
        self._given = facts
        self._stays: list[_Stay] = []
        self._on_agenda: dict[tuple[int, ...], _Stay] = {}
        self._labels: dict[int, tuple[str, Any]] = {}
        self._counts: Counter[str] = Counter()
        self._turns: Counter[int] = Counter()
        self._live: dict[str, Any] = {}
        self._touched: set[str] = set()
        self._known: dict[str, Any] = {}
        self._cause = "matched by the given facts"

    def run(self) -> None:
        try:
            result = self._rules.execute(self._given, _Recorder(self, self._rules.name), self._cancel)
        except RuleError:
            self.note_changes()
            raise
        self.halted, self.warnings = result.halted, result.warnings
        self.note_changes()

    def agenda_at(self, count: int) -> list[Waiting]:
        if self.halted and count == len(self.steps):
            return []
        stays = (each for each in self._stays if each.first <= count and (each.end is None or count < each.end))
        return [each.waiting for each in sorted(stays, key=lambda each: each.order)]

    def note_fact(self, operation: Operation, fact: Any, kind: Kind) -> None:
        if id(fact) not in self._labels:
            self._counts[kind.name] += 1
            label = f"{kind.name} {self._counts[kind.name]}"
            self._labels[id(fact)] = f"{kind.name} {fact.label}" if isinstance(fact, NodeFact) else label, fact
            self.fact_types[label] = kind.types[0] if kind.types else UNKNOWN
        label = self._labels[id(fact)][0]
        if not isinstance(fact, NodeFact):
            self._touched.add(label)
            if operation == "Retract":
                del self._live[label]
            else:
                self._live[label] = fact
        if self.steps:
            self.steps[-1].activity += ((_PAST[operation], label),)
            self._cause = f"“{self.steps[-1].name}” {_PAST[operation]} {label} in step {len(self.steps):,}"

    def note_activation(self, production: Production, entries: Entries) -> None:
        rule = self._rules.checked.agenda[production.position]
        reason = self._cause if production.evaluation[1] else f"its Else: {self._cause}"
        waiting = Waiting(rule.index, rule.rule.name, production.priority, reason, self._labels_of(entries))
        stay = _Stay((-production.bit, *(each[PLACE] for each in entries)), waiting, len(self.steps))
        self._stays.append(stay)
        self._on_agenda[activation_key(production, entries)] = stay
        if self.steps and rule.index not in self.steps[-1].woke:
            self.steps[-1].woke += (rule.index,)

    def note_leaving(self, production: Production, entries: Entries) -> None:
        if stay := self._on_agenda.pop(activation_key(production, entries), None):
            stay.end = len(self.steps)

    def note_firing(self, production: Production, entries: Entries) -> None:
        self._stop_if_cancelled()
        if not self.steps:
            self.note_changes()
        rule, (name, result) = self._rules.checked.agenda[production.position], production.evaluation
        step = Step(rule.index, name, production.position, self._turns[rule.index], result, acted=True)
        step.facts = self._labels_of(entries)
        self.steps.append(step)
        self._turns[rule.index] += 1
        self._touched.update(self._labels[id(document_of(each[FACT]) or each[FACT])][0] for each in entries)
        self.note_leaving(production, entries)

    def note_changes(self) -> None:
        """Before the first step, this gives the facts at the start."""
        labels = self._touched | self._live.keys() if len(self._live) <= _ALL_COMPARED else self._touched
        self._touched = set()
        ordered = sorted(labels) if self.steps else [*self._live]
        old = {label: self._known.pop(label) for label in ordered if label in self._known}
        new = {label: self._plain(label) for label in ordered if label in self._live}
        self._known |= new
        if self.steps:
            self.steps[-1].changes += tuple(changes_between(old, new))
        else:
            self._facts = deepcopy(self._known)

    def _plain(self, label: str) -> Any:
        """A document is written out after each firing, so it goes the quick way, which may respell its tags."""
        fact = self._live[label]
        return self._rules.intake.plain_fact(
            fact.tree if isinstance(fact, XmlDocument) else fact, self.fact_types[label]
        )

    def _labels_of(self, entries: Entries) -> tuple[str, ...]:
        return tuple(self._labels[id(each[FACT])][0] for each in entries)


class _Recorder(MatchObserver):
    def __init__(self, timeline: MemoryTimeline, ruleset: str) -> None:
        super().__init__(ruleset, timeline.events.append)
        self._timeline = timeline
        self._is_closing = False

    def fact_changed(self, operation: Operation, fact: Any, kind: Kind | None) -> None:
        super().fact_changed(operation, fact, kind)
        if kind is not None and not self._is_closing:
            self._timeline.note_fact(operation, fact, kind)

    def activated(self, production: Production, entries: Entries) -> None:
        super().activated(production, entries)
        self._timeline.note_activation(production, entries)

    def withdrawn(self, production: Production, entries: Entries) -> None:
        super().withdrawn(production, entries)
        self._timeline.note_leaving(production, entries)

    def firing(self, production: Production, entries: Entries) -> None:
        super().firing(production, entries)
        self._timeline.note_firing(production, entries)

    def fired(self) -> None:
        self._timeline.note_changes()

    def closing(self, records: Iterable[Record]) -> None:
        self._is_closing = True
        super().closing(records)
