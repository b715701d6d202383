"""The record of one run: its steps, and the facts and the agenda between any two of them."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from engine.debugging.changes import Path, value_in
from engine.debugging.history import Crowd, History, Present
from engine.debugging.steps import Acting, Call, Presence, Probe, RuleProbes, Step, Waiting, moment
from engine.facts.access import ABSENT
from engine.language.checking.rulesets import Checked
from engine.model.errors import RuleError
from engine.model.types import UNKNOWN, Type

if TYPE_CHECKING:
    from engine.runtime.match_events import Event


class Timeline:
    """An error struck in the last step. The trees that it gives share their parts, so they must not be changed.
    A list in them may be a `LongList`.

    In inference mode the facts are a tree by label, such as "Order 2". An XML document is its text.
    """

    def __init__(self, checked: Checked) -> None:
        self.checked = checked
        self.start: dict[str, Any] = {}
        self.entries: list[Waiting] = []  # all that were ever on the agenda, as they came
        self.steps: list[Step] = []
        self.presences: list[Presence] = []
        self.calls: list[Call] = []
        self.probes: dict[int, RuleProbes] = {}  # by rule
        self.events: list[Event] = []
        self.root_document = ""  # the one key of the facts, if the root fact is an XML document
        self.has_facts = True  # a trace of tracking events has none
        self.halted = self.was_cancelled = False
        self.error: RuleError | None = None
        self.warnings: Sequence[str] = ()

    def close(self) -> None:
        """Indexes what was recorded."""
        self._histories = {key: History(key, value) for key, value in self.start.items()}
        self._stores: dict[Path, list[int]] = defaultdict(list)
        self._steps_by_rule: dict[int, list[int]] = defaultdict(list)
        for number, step in enumerate(self.steps, 1):
            self._index(number, step)
        self._agenda = Crowd(sorted(self.entries, key=lambda each: each.order))
        self.fact_types: dict[str, Type] = {}  # in inference mode, by label
        for each in self.presences:
            if not each.document:
                self.fact_types[each.label] = self.checked.fact_types.get(each.types[0]) or _named(self.checked, each)
        ranks = {label: rank for rank, label in enumerate(self.fact_types)}
        self._facts = Crowd(sorted((e for e in self.presences if not e.document), key=lambda e: ranks[e.label]))
        self._by_type: dict[str, list[Presence]] = defaultdict(list)
        self._by_label: dict[str, list[Presence]] = defaultdict(list)
        self._documents = {each.document for each in self.presences} | {self.root_document}
        self.has_documents = any(self._documents)
        for each in self.presences:
            self._by_label[each.label].append(each)
            for name in each.types:
                self._by_type[name].append(each)

    def _index(self, number: int, step: Step) -> None:
        self._steps_by_rule[step.rule].append(number)
        for change in step.log:
            if (key := str(change.path[0])) not in self._histories:
                self._histories[key] = History(key, ABSENT)
            self._histories[key].add(moment(number, change.action), change)
        for action, (probe, samples, _) in enumerate(self.actions_of(step)[: step.done] if step.done else (), 1):
            if probe.number in samples and probe.target and (path := self.path_of(probe.target, step, samples)):
                self._stores[path].append(moment(number, action))

    @property
    def is_inference(self) -> bool:
        return self.checked.scope.has_working_memory

    def facts_at(self, step: int, action: int | None = None) -> Mapping[str, Any]:
        """The facts after that step, or within it after that action, which counts from 1."""
        at = moment(step, action)
        if self.is_inference:
            return WorkingMemory(self._histories, Present(self._facts, at), at)
        return {key: value for key, each in self._histories.items() if (value := each.at(at)) is not ABSENT}

    def value_at(self, path: Path, step: int, action: int | None = None) -> Any:
        history = self._histories.get(str(path[0]))
        return ABSENT if history is None else value_in(history.at(moment(step, action)), path[1:])

    def agenda_at(self, step: int) -> Sequence[Waiting]:
        """What waits after that step, the next one first. Halt leaves nothing."""
        return Present(self._agenda, step)

    def steps_of(self, rule: int, up_to: int | None = None) -> Sequence[int]:
        """The steps in which a rule was evaluated, or in inference mode fired."""
        steps = self._steps_by_rule.get(rule, [])
        return steps if up_to is None else steps[: bisect_right(steps, up_to)]

    def calls_in(self, step: int) -> Sequence[Call]:
        first, end = (bisect_right(self.calls, each, key=lambda call: call.step) for each in (step - 1, step))
        return self.calls[first:end]

    def presences_of(self, type_name: str) -> Sequence[Presence]:
        return self._by_type.get(type_name, ())

    def presences_labelled(self, label: str) -> Sequence[Presence]:
        """A fact that is asserted again has several."""
        return self._by_label.get(label, ())

    def presence_of(self, label: str) -> Presence:
        return self.presences_labelled(label)[0]

    def is_document(self, key: str) -> bool:
        """Whether that key of the facts holds the text of an XML document that rules use."""
        return key in self._documents

    def document_of(self, label: str) -> str:
        """The label of the XML document that this fact is a node of, if it is one."""
        return next((each.document for each in self.presences_labelled(label)), "")

    def changes_to(self, key: str, after: int, up_to: int) -> Sequence[int]:
        """The moments, between those two, at which that key of the facts changed."""
        return self._histories[key].moments(after, up_to) if key in self._histories else ()

    def answer_to(self, name: str, target: Any, arguments: tuple[Any, ...], step: int) -> Any:
        """What such a call last gave, up to that step. ABSENT if there was none."""
        calls = self._calls_by_question.get(repr((name, target, arguments)), ())
        return next((each.result for each in reversed(calls) if each.step <= step), ABSENT)

    @cached_property
    def _calls_by_question(self) -> dict[str, list[Call]]:
        found = defaultdict(list)
        for each in self.calls:
            found[repr((each.name, each.target, each.arguments))].append(each)
        return found

    def last_change(self, path: Path, at: int) -> int:
        """The last moment, up to this one, at which a value changed. 0 if it is as given."""
        history = self._histories.get(str(path[0]))
        return 0 if history is None else history.last_change(path, at)

    def last_set(self, path: Path, at: int) -> int:
        """As `last_change`, but setting a member to the value that it had counts too."""
        stores = self._stores.get(path, ())
        count = bisect_right(stores, at)
        return max(stores[count - 1] if count else 0, self.last_change(path, at))

    def can_replay(self, rule: int) -> bool:
        """Whether a rule's condition can be tried on the record. Without its host, a rule may not even check."""
        return self.has_facts and not any(each.item == ("rule", rule) for each in self.checked.errors)

    def actions_of(self, step: Step) -> list[Acting]:
        probes = self.probes.get(step.rule)
        if probes is None or step.result is None:
            return []
        if step.rule not in self.checked.tables:
            return [Acting(each, step.samples) for each in (probes.then if step.result else probes.otherwise)]
        rows = zip(step.rows, step.row_samples, strict=True)
        return [Acting(each, samples, row) for row, samples in rows for each in probes.then]

    def labels_of(self, entry: Waiting) -> dict[int, str]:
        """By the number of the slot that each fact fills."""
        return dict(zip(self.probes[entry.rule].slots[bool(entry.branch)], entry.facts, strict=True))

    def path_of(self, probe: Probe, step: Step, samples: Mapping[int, Any]) -> Path | None:
        return filled_path(probe, self.labels_of(step.entry), samples) if probe.path else None


def filled_path(probe: Probe, labels: Mapping[int, str], samples: Mapping[int, Any]) -> Path | None:
    """It stops short at an index that is not known."""
    path: list[str | int] = []
    for each in probe.path or ():
        key = (labels if each[0] == "slot" else samples).get(each[1]) if isinstance(each, tuple) else each
        if not isinstance(key, str | int):
            break
        path.append(key)
    return tuple(path) or None


def _named(checked: Checked, presence: Presence) -> Type:
    return checked.scope.find(presence.types[0]) or UNKNOWN


class WorkingMemory(Mapping[str, Any]):
    """The facts at one moment, by label. `present` can be indexed, and a fact is worked out only when asked for."""

    def __init__(self, histories: Mapping[str, History], present: Sequence[Presence], at: int) -> None:
        self._histories, self.present, self._at = histories, present, at

    def __len__(self) -> int:
        return len(self.present)

    def __iter__(self) -> Iterator[str]:
        return (each.label for each in self.present)

    def __getitem__(self, label: str) -> Any:
        if (fact := self._histories[label].at(self._at)) is ABSENT:
            raise KeyError(label)
        return fact
