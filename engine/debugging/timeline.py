"""The record of one run: its steps, and the facts and the agenda between any two of them.

Steps count from 1, and 0 is the start. A *moment* is finer: it also tells how many of a step's actions have run.
The parts of a record are plain data, which a trace file can hold.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Protocol, TypeAlias, TypeVar, overload

from engine.background import paced
from engine.debugging.changes import FactChange, Path, applied, is_same, overlap, value_in
from engine.facts.values import ABSENT
from engine.language.checking.rulesets import Checked
from engine.model.errors import RuleError
from engine.model.syntax import Span
from engine.model.types import UNKNOWN, Type

if TYPE_CHECKING:
    from engine.runtime.tracking import TrackingEvent

NEVER = 1 << 62
_ACTIONS = 1 << 24
PAST = {"Assert": "asserted", "Update": "updated", "Retract": "retracted"}  # as a step's activity words them

ProbeKind: TypeAlias = Literal["and", "or", "not", "term", "test", "table", "column", "value", "action", "wrap"]

_FEWEST_BETWEEN_MARKS = 8
_ITEMS_PER_CHANGE = 64  # that a mark may copy, which keeps memory in line with the changes
_BRANCHES = 8


def moment(step: int, action: int | None = None) -> int:
    """The moment after that action of the step, which counts from 1, or else after the whole step."""
    return step * _ACTIONS + (_ACTIONS - 1 if action is None else action)


def step_and_action(at: int) -> tuple[int, int]:
    return divmod(at, _ACTIONS)


@dataclass(slots=True)
class RecordedStep:
    """One evaluation with the actions that followed, or in inference mode one firing."""

    rule: int  # index in the ruleset
    name: str
    repeat: int  # earlier evaluations of this rule
    entry: AgendaEntry  # of the agenda, which this step took
    result: bool | None = None  # None if the condition failed
    acted: bool = False
    done: int = 0  # how many of its actions ran to their end
    log: tuple[FactChange, ...] = ()  # every change, in order
    woke: tuple[int, ...] = ()
    output: str = ""
    activity: tuple[tuple[str, str], ...] = ()  # "asserted", "updated" or "retracted", with a fact's label
    wrapped: bool = False  # a whole number passed the end of its range and came round
    rows: tuple[int, ...] = ()  # of a table, that hit
    samples: dict[int, Any] = field(default_factory=dict)  # by probe
    row_samples: tuple[dict[int, Any], ...] = ()  # of the actions of each of those rows

    @property
    def facts(self) -> tuple[str, ...]:
        """The labels of the facts that it fired for."""
        return self.entry.facts

    @property
    def changes(self) -> tuple[FactChange, ...]:
        """What the step as a whole changed."""
        net: dict[Path, FactChange] = {}
        for each in self.log:
            net[each.path] = FactChange(each.path, net.get(each.path, each).old, each.new, each.action)
        return tuple(each for each in net.values() if not is_same(each.old, each.new))


@dataclass(slots=True)
class AgendaEntry:
    """An entry of the agenda. It is there after step `first`, and gone after step `end`."""

    rule: int
    name: str
    priority: int
    order: tuple[int, ...]  # the lowest goes first
    first: int
    cause: str = ""  # what step `first` did to put it there: "“Gold” updated Order 1", or for a root the rule's name
    through: tuple[str, ...] = ()  # the members by which it was woken
    facts: tuple[str, ...] = ()
    branch: bool | None = None  # in inference mode, false for an Else
    end: int = NEVER
    fate: Literal["", "taken", "withdrawn", "halted"] = ""
    withdrawal: str = ""  # worded like `cause`

    @property
    def reason(self) -> str:
        if self.branch is None:
            woken = f"woken by {self.cause} in step {self.first:,}, through {', '.join(self.through)}"
            return woken if self.first else "not evaluated yet"
        matched = f"{self.cause} in step {self.first:,}" if self.first else "matched by the given facts"
        return matched if self.branch else f"its Else: {matched}"


@dataclass(slots=True)
class FactLifetime:
    """A fact's time in working memory, in moments."""

    label: str
    types: tuple[str, ...]  # its own first
    first: int
    end: int = NEVER
    document: str = ""  # for a node of an XML document, the document's label


@dataclass(frozen=True, slots=True)
class RecordedCall:
    """A call to a host, a stand-in or the clock. A fact of working memory is given by its label."""

    step: int
    action: int
    name: str
    target: Any
    arguments: tuple[Any, ...]
    result: Any
    is_stand_in: bool


@dataclass(slots=True)
class Probe:
    """A piece of a rule whose value a step samples.

    Its path may hold ("slot", n) for a fact's label and ("probe", n) for an index. An action samples the value that it
    stores, and its `target` the one before.
    """

    number: int
    kind: ProbeKind
    text: str
    span: Span | None  # None inside a term's definition
    is_name: bool = False  # its values are shown without quotation marks
    path: tuple[str | int | tuple[str, int], ...] | None = None
    parts: tuple[Probe, ...] = ()  # the clauses within a clause
    values: tuple[Probe, ...] = ()
    target: Probe | None = None
    column: int | None = None  # of a table
    meaning: str = ""  # of an action that is written as a term
    control: str = ""  # which, if the action is a change to working memory
    shown: str = ""  # the display format of its values

    def path_in(self, labels: Mapping[int, str], samples: Mapping[int, Any]) -> Path | None:
        """Where in the facts it read its value. The path stops short at an index that is not known."""
        path: list[str | int] = []
        for each in self.path or ():
            key = (labels if each[0] == "slot" else samples).get(each[1]) if isinstance(each, tuple) else each
            if not isinstance(key, str | int):
                break
            path.append(key)
        return tuple(path) or None


@dataclass(slots=True)
class RuleProbes:
    """A rule's probes. Actions are in running order, and `slots` are those that each branch's facts fill."""

    condition: Probe | None  # None in inference mode, where the matcher takes conditions apart
    then: tuple[Probe, ...]
    otherwise: tuple[Probe, ...]
    slots: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())  # for Else, and for Then


class StepAction(NamedTuple):
    """One action of one step. In a table it is a `then` cell, even a blank one, of a row that hit."""

    probe: Probe
    samples: dict[int, Any]
    row: int | None = None


class _History:
    """The past values of one member of the root, or of one fact.

    Some are kept whole and the rest replayed from those, so finding one costs the same however long the run.
    """

    __slots__ = ("_changes", "_due", "_key", "_last", "_marked", "_marks", "_moments")

    def __init__(self, key: str, start: Any) -> None:
        self._key = key
        self._moments: list[int] = []
        self._changes: list[FactChange] = []
        self._marked, self._marks = [0], [{} if start is ABSENT else {key: start}]
        self._due = _FEWEST_BETWEEN_MARKS
        self._last = 0, self._marks[0]  # the tree that was last asked for, from which the next step is near

    def add(self, moment: int, change: FactChange) -> None:
        self._moments.append(moment)
        self._changes.append(change)
        if len(self._changes) == self._due:
            tree, copied = applied(self._marks[-1], self._changes[self._marked[-1] :])
            self._marked.append(self._due)
            self._marks.append(tree)
            self._due += _FEWEST_BETWEEN_MARKS + copied // _ITEMS_PER_CHANGE

    def at(self, moment: int) -> Any:
        count = bisect_right(self._moments, moment)
        mark = bisect_right(self._marked, count) - 1
        start, tree = self._last
        if not self._marked[mark] <= start <= count:
            start, tree = self._marked[mark], self._marks[mark]
        tree = applied(tree, self._changes[start:count])[0]
        self._last = count, tree
        return tree.get(self._key, ABSENT)

    def moments(self, after: int, up_to: int) -> Sequence[int]:
        return self._moments[bisect_right(self._moments, after) : bisect_right(self._moments, up_to)]

    def last_change(self, path: Path, moment: int) -> int:
        """When the value, or anything in or around it, last changed. 0 if it never did."""
        earlier = reversed(range(bisect_right(self._moments, moment)))
        return next((self._moments[each] for each in earlier if overlap(self._changes[each].path, path)), 0)


class _Interval(Protocol):
    first: int
    end: int


L = TypeVar("L", bound=_Interval)


class _IntervalTree(Generic[L]):
    """Things that come and go, in a fixed order. Each subtree can count those that are there at a time."""

    __slots__ = ("_ends", "_firsts", "_members", "_parts")

    def __init__(self, members: Sequence[L]) -> None:
        self._firsts, self._ends = sorted(each.first for each in members), sorted(each.end for each in members)
        size = -(-len(members) // _BRANCHES)
        is_leaf = size <= _BRANCHES
        self._members = members if is_leaf else ()
        self._parts = [] if is_leaf else [_IntervalTree(members[at : at + size]) for at in range(0, len(members), size)]

    def count(self, time: int) -> int:
        return bisect_right(self._firsts, time) - bisect_right(self._ends, time)

    def present(self, time: int, skip: int = 0) -> Iterator[L]:
        yield from [each for each in self._members if each.first <= time < each.end][skip:]
        for part in self._parts:
            if skip < (count := part.count(time)):
                yield from part.present(time, skip)
            skip = max(0, skip - count)


class _IntervalsAt(Sequence[L]):
    """Those of a tree that are there at one time. Only the ones asked for are looked up."""

    def __init__(self, tree: _IntervalTree[L], time: int) -> None:
        self._tree, self._time = tree, time

    def __len__(self) -> int:
        return self._tree.count(self._time)

    def __iter__(self) -> Iterator[L]:
        return self._tree.present(self._time)

    @overload
    def __getitem__(self, at: int) -> L: ...
    @overload
    def __getitem__(self, at: slice) -> list[L]: ...
    def __getitem__(self, at: int | slice) -> L | list[L]:
        wanted = range(len(self))[at]
        if isinstance(wanted, int):
            return next(self._tree.present(self._time, wanted))
        if wanted.step != 1:
            return [self[each] for each in wanted]
        return [*islice(self._tree.present(self._time, wanted.start), len(wanted))]


class Timeline:
    """A recorded run. If it has an error, that struck in the last step.

    The trees that it gives share their parts, so they must not be changed. A list in them may be a `LongList`.
    In inference mode the facts are a tree by label, such as "Order 2". An XML document is its text.
    """

    def __init__(self, checked: Checked) -> None:
        self.checked = checked
        self.start: dict[str, Any] = {}
        self.entries: list[AgendaEntry] = []  # all that were ever on the agenda, as they came
        self.steps: list[RecordedStep] = []
        self.lifetimes: list[FactLifetime] = []
        self.calls: list[RecordedCall] = []
        self.probes: dict[int, RuleProbes] = {}  # by rule
        self.events: list[TrackingEvent] = []
        self.root_document = ""  # the one key of the facts, if the root fact is an XML document
        self.has_facts = True  # a trace of tracking events has none
        self.halted = self.was_cancelled = False
        self.error: RuleError | None = None
        self.warnings: Sequence[str] = ()

    def close(self) -> None:
        """Indexes what was recorded."""
        self._histories = {key: _History(key, value) for key, value in self.start.items()}
        self._stores: dict[Path, list[int]] = defaultdict(list)
        self._steps_by_rule: dict[int, list[int]] = defaultdict(list)
        for number, step in enumerate(self.steps, 1):
            self._index(number, step)
        self._agenda = _IntervalTree(sorted(self.entries, key=lambda each: each.order))
        whole = [each for each in self.lifetimes if not each.document]
        self.fact_types: dict[str, Type] = {}  # in inference mode, by label
        for each in whole:
            name = each.types[0]
            self.fact_types[each.label] = self.checked.fact_types.get(name) or self.checked.scope.find(name) or UNKNOWN
        ranks = {label: rank for rank, label in enumerate(self.fact_types)}
        self._facts = _IntervalTree(sorted(whole, key=lambda each: ranks[each.label]))
        self._by_type: dict[str, list[FactLifetime]] = defaultdict(list)
        self._by_label: dict[str, list[FactLifetime]] = defaultdict(list)
        self._documents = {each.document for each in self.lifetimes} | {self.root_document}
        self.has_documents = any(self._documents)
        for each in self.lifetimes:
            self._by_label[each.label].append(each)
            for name in each.types:
                self._by_type[name].append(each)

    def _index(self, number: int, step: RecordedStep) -> None:
        self._steps_by_rule[step.rule].append(number)
        for change in step.log:
            if (key := str(change.path[0])) not in self._histories:
                self._histories[key] = _History(key, ABSENT)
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
            return RecordedMemory(self._histories, _IntervalsAt(self._facts, at), at)
        return {key: value for key, each in self._histories.items() if (value := each.at(at)) is not ABSENT}

    def value_at(self, path: Path, step: int, action: int | None = None) -> Any:
        history = self._histories.get(str(path[0]))
        return ABSENT if history is None else value_in(history.at(moment(step, action)), path[1:])

    def agenda_at(self, step: int) -> Sequence[AgendaEntry]:
        """What waits after that step, the next one first. Halt leaves nothing."""
        return _IntervalsAt(self._agenda, step)

    def steps_of(self, rule: int, up_to: int | None = None) -> Sequence[int]:
        """The steps in which a rule was evaluated, or in inference mode fired."""
        steps = self._steps_by_rule.get(rule, [])
        return steps if up_to is None else steps[: bisect_right(steps, up_to)]

    def calls_in(self, step: int) -> Sequence[RecordedCall]:
        first, end = (bisect_right(self.calls, each, key=lambda call: call.step) for each in (step - 1, step))
        return self.calls[first:end]

    def lifetimes_of(self, type_name: str) -> Sequence[FactLifetime]:
        return self._by_type.get(type_name, ())

    def lifetimes_labelled(self, label: str) -> Sequence[FactLifetime]:
        """The lifetimes of one fact, which has several if it is asserted again."""
        return self._by_label.get(label, ())

    def lifetime_of(self, label: str) -> FactLifetime:
        return self.lifetimes_labelled(label)[0]

    def is_document(self, key: str) -> bool:
        """Whether that key of the facts holds the text of an XML document that rules use."""
        return key in self._documents

    def document_of(self, label: str) -> str:
        """The label of the XML document that this fact is a node of, if it is one."""
        return next((each.document for each in self.lifetimes_labelled(label)), "")

    def changes_to(self, key: str, after: int, up_to: int) -> Sequence[int]:
        """The moments, between those two, at which that key of the facts changed."""
        return self._histories[key].moments(after, up_to) if key in self._histories else ()

    def answer_to(self, name: str, target: Any, arguments: tuple[Any, ...], step: int) -> Any:
        """What such a call last gave, up to that step. ABSENT if there was none."""
        calls = self._calls_by_question.get(repr((name, target, arguments)), ())
        return next((each.result for each in reversed(calls) if each.step <= step), ABSENT)

    @cached_property
    def _calls_by_question(self) -> dict[str, list[RecordedCall]]:
        found = defaultdict(list)
        for each in self.calls:
            found[repr((each.name, each.target, each.arguments))].append(each)
        return found

    def last_set(self, path: Path, at: int) -> int:
        """The last moment, up to this one, at which a value changed or was set to what it was. 0 if it is as given."""
        stores, history = self._stores.get(path, ()), self._histories.get(str(path[0]))
        count = bisect_right(stores, at)
        return max(stores[count - 1] if count else 0, history.last_change(path, at) if history else 0)

    def places_set(self) -> dict[Path, tuple[int, int]]:
        """The first and the last moment at which each place was set or changed. An item counts as its list."""
        changes = ((e.path, moment(number, e.action)) for number, step in enumerate(self.steps, 1) for e in step.log)
        stores = ((path, at) for path, moments in self._stores.items() for at in (moments[0], moments[-1]))
        found: dict[Path, tuple[int, int]] = {}
        for path, at in paced(chain(changes, stores)):
            while isinstance(path[-1], int):
                path = path[:-1]
            first, last = found.get(path, (at, at))
            found[path] = min(first, at), max(last, at)
        return found

    def can_replay(self, rule: int) -> bool:
        """Whether a rule's condition can be tried on the record. Without its host, a rule may not even check."""
        return self.has_facts and not any(each.item == ("rule", rule) for each in self.checked.errors)

    def actions_of(self, step: RecordedStep) -> list[StepAction]:
        probes = self.probes.get(step.rule)
        if probes is None or not (step.result or step.acted):
            return []
        if step.rule not in self.checked.tables or not step.result:
            return [StepAction(each, step.samples) for each in (probes.then if step.result else probes.otherwise)]
        rows = zip(step.rows, step.row_samples, strict=True)
        return [StepAction(each, samples, row) for row, samples in rows for each in probes.then]

    def labels_of(self, entry: AgendaEntry) -> dict[int, str]:
        """The labels of an entry's facts, by the number of the slot that each fills."""
        return dict(zip(self.probes[entry.rule].slots[bool(entry.branch)], entry.facts, strict=True))

    def path_of(self, probe: Probe, step: RecordedStep, samples: Mapping[int, Any]) -> Path | None:
        return probe.path_in(self.labels_of(step.entry), samples) if probe.path else None


class RecordedMemory(Mapping[str, Any]):
    """The facts at one moment, by label. `present` can be indexed, and a fact is worked out only when asked for."""

    def __init__(self, histories: Mapping[str, _History], present: Sequence[FactLifetime], at: int) -> None:
        self._histories, self.present, self._at = histories, present, at

    def __len__(self) -> int:
        return len(self.present)

    def __iter__(self) -> Iterator[str]:
        return (each.label for each in self.present)

    def __getitem__(self, label: str) -> Any:
        if (fact := self._histories[label].at(self._at)) is ABSENT:
            raise KeyError(label)
        return fact
