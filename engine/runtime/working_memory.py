"""The facts of one run or session, and the control functions that change them.

An XML document is a fact itself, and so is each node that a selector of the rules finds in it. Texts and numbers can
be facts too. Equal ones are separate facts, though Python may hold them as one object.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from heapq import heappush
from itertools import chain, groupby, islice, takewhile
from operator import itemgetter
from typing import Any, Literal, Protocol, TypeAlias

from engine.facts.xml.documents import XmlDocument
from engine.language.checking.rulesets import Checked
from engine.library.boxes import boxed, type_of, unboxed
from engine.model.errors import FactError
from engine.model.types import FactType, NodeFact, Type, lineage
from engine.runtime.agenda import (
    ENTRIES,
    HOLDS,
    IS_QUEUED,
    PLACE,
    PRODUCTION,
    Activation,
    Entries,
    Entry,
    Production,
    discard_all,
    oldest,
    pruned,
)
from engine.runtime.budget import (
    Budget,
    Cancel,
    FactGrowth,
    check_matching,
    first_check,
    stop_if_cancelled,
    until_cancelled,
)

Operation: TypeAlias = Literal["Assert", "Update", "Retract"]
Dropper: TypeAlias = Callable[["WorkingMemory", Entry], None]  # takes an entry out of one alpha memory
RunOther: TypeAlias = Callable[[str, Sequence[tuple[Any, Type]], "WorkingMemory"], None]

_FIRINGS_PER_FACT = 32
TRIED_AT_ONCE = 16_384  # combinations between two checks, which all count for the rule that tries the last
_COUNTED_AT_ONCE = 256
_FEW_MATCHES = 4
_FIRST_LOOK = 32  # firings, after which facts may already be large
_SAMPLED = 8
_LOADED_AT_ONCE = 256  # in a run that can be cancelled

_VALUES = (str, int, float, Decimal, date, timedelta)


class FactKind(Protocol):
    """Facts that fill the same slots, with the code that matches them."""

    name: str
    types: tuple[Type, ...]
    is_used: bool  # by any rule
    droppers: Mapping[int, Dropper]  # by alpha memory
    updates: Mapping[str | None, Callable[[WorkingMemory, Record], None]]  # by member, or by None for the whole fact

    @property
    def load(self) -> Callable[[WorkingMemory, Sequence[Any]], None]: ...

    @property
    def insert(self) -> Callable[[WorkingMemory, Any], None]: ...


# A record is the fact, its kind, its place in the order of facts, and its entries by alpha memory.
Record: TypeAlias = tuple[Any, FactKind, int, dict[int, Entry]]


class CompiledNetwork(Protocol):
    """Compiled rules, as a memory sees them."""

    checked: Checked
    productions: list[Production]  # the most urgent first
    turns: Mapping[int, Callable[[WorkingMemory], None]]  # by the length of a production's bit
    memories: dict[Type, Any]  # its keys are the types that rules use
    attributes: dict[str, Callable[[], Any]]  # what each memory needs of its own, by attribute name
    starters: list[tuple[str, Production]]  # productions without slots, each with its list of delta

    def kind_of(self, fact: Any, stated: Type | None, name: str = "") -> FactKind: ...

    def wanted_rows(self, fact: FactType) -> list[list[tuple[str, str, Any]]]: ...


class MemoryObserver(Protocol):
    """What a working memory itself reports to. `MatchObserver` is one."""

    def fact_changed(self, operation: Operation, fact: Any, kind: FactKind | None) -> None: ...
    def activated(self, production: Production, entries: Entries) -> None: ...
    def withdrawn(self, production: Production, entries: Entries) -> None: ...
    def agenda_cleared(self) -> None: ...


class WorkingMemory:
    """The facts and the agenda. Generated code keeps its indexes in attributes of it, and reads its counters."""

    def __init__(self, network: CompiledNetwork, observer: MemoryObserver | None, run_other: RunOther) -> None:
        self.network = network
        self.observer = observer
        self.records: dict[int, Record] = {}
        self.cache: dict[str, dict[int, Any]] = {}  # values read under SideEffects=false, by member and fact
        self.warnings: list[str] = []  # from the rulesets that this one ran
        self.clock = self.dirty = self.firings = self.check_at = 0
        self.tried = 0  # combinations of facts, since the last check of them
        self._tried_by: dict[Production, int] = {}
        self.settled = 0  # the clock when aggregates were last up to date
        self.urgent: dict[Callable[[WorkingMemory], None], None] = {}  # joins to run after this change
        self.due: dict[Any, Any] = {}  # joins, and lists of activations to review, for after this firing
        self.must_clear_agenda = False  # after Halt(true), for whoever means to go on
        self.log: list[tuple[str, bool]] | None = None
        self.run_other = run_other
        self._halt_bit = 1 << len(network.productions)
        self.cancel: Cancel | None = None
        self._guards: tuple[Budget, FactGrowth] | None = None
        self._facts_at_start: int | None = None  # of the firing that is under way
        self._swept: dict[Type, int] = {}  # the clock at the last RetractByType
        self._loaded: dict[int, FactKind] = {}
        self._first_check = min(first_check(network.checked), _FIRST_LOOK)
        for name, make in network.attributes.items():
            setattr(self, name, make())

    def start(self) -> None:
        """Gives the rules that need no facts their turn."""
        for delta, production in self.network.starters:
            assert production.join is not None
            getattr(self, delta).append(())
            self.due[production.join] = None
            self.dirty |= production.bit

    def load(self, facts: Sequence[Any], kind: FactKind) -> None:
        """Asserts facts before any matching has been done. One that is given twice counts once."""
        fresh = dict.fromkeys(map(id, facts), kind)
        if len(fresh) < len(facts) or not fresh.keys().isdisjoint(self._loaded.keys()):
            for key in fresh.keys() & self._loaded.keys():
                refuse_two_kinds(self._loaded[key], kind)
            facts = [*{id(each): each for each in facts if id(each) not in self._loaded}.values()]
        self._loaded |= fresh
        if self.cancel is None or len(facts) <= _LOADED_AT_ONCE:
            self._load(facts, kind)
        else:
            for start in until_cancelled(range(0, len(facts), _LOADED_AT_ONCE)):
                self._load(facts[start : start + _LOADED_AT_ONCE], kind)

    def _load(self, facts: Sequence[Any], kind: FactKind) -> None:
        if self.observer is None:
            kind.load(self, facts)
        for fact in facts if self.observer is not None else ():
            kind.insert(self, fact)

    def add(self, fact: Any, kind: FactKind) -> None:
        if id(fact) in self.records:
            self.retract(fact)
        kind.insert(self, fact)

    def assert_fact(self, fact: Any, stated: Type) -> None:
        known = self.records.get(id(fact))
        self.add(fact, self.network.kind_of(fact, stated) if known is None else known[1])

    def update(self, fact: Any, member: str | None) -> None:
        record = self.records.get(id(fact))
        if record is not None:
            record[1].updates[member](self, record)
        elif self.observer is not None:
            self.observer.fact_changed("Update", fact, None)

    def retract(self, fact: Any) -> None:
        record = self.records.pop(id(fact), None)
        if self.observer is not None:
            self.observer.fact_changed("Retract", fact, record and record[1])
        if record is not None:
            if self.cache:
                self.forget_fact(fact)
            for number, entry in record[3].items():
                record[1].droppers[number](self, entry)

    def count(self) -> int:
        return len(self.records)

    def groups(self) -> Iterable[tuple[str, list[Any]]]:
        """The facts in order, in runs that go by one name."""
        for kind, records in groupby(self.records.values(), itemgetter(1)):
            yield kind.name, [*map(itemgetter(0), records)]

    def retract_type(self, type_: Type) -> None:
        """Retracts all facts of a type. Only those asserted since the last time need looking at."""
        since, self._swept[type_] = self._swept.get(type_, 0), self.clock
        recent = [*takewhile(lambda record: abs(record[2]) > since, reversed(self.records.values()))]
        for fact, kind, _, _ in reversed(recent):
            if type_ in kind.types:
                self.retract(fact)

    def clear(self) -> None:
        for fact, *_ in [*self.records.values()]:
            self.retract(fact)
        self.clear_agenda()

    def halt(self, *, clears: bool = False) -> None:
        self.dirty |= self._halt_bit
        self.must_clear_agenda |= clears

    def pause(self) -> None:
        """Ends `fire` after this firing, as Halt does, but without counting as one."""
        self.dirty |= self._halt_bit << 1

    def clear_agenda(self) -> None:
        self.must_clear_agenda = False
        self.settle()
        for production in self.network.productions:
            if production.join is not None:
                production.join(self)
            discard_all(getattr(self, production.agenda))
        if self.observer is not None:
            self.observer.agenda_cleared()

    def fire(self, cancel: Cancel | None = None) -> bool:
        """Fires until the agenda is empty or a rule halts, and gives whether one did. `firings` counts them."""
        self.firings = 0
        self.check_at = self._first_check if cancel is None else first_check(self.network.checked, can_cancel=True)
        self.cancel = cancel
        self._guards = None
        if self._tried_by:
            self._tried_by = {}
        self.settled = self.clock
        self._facts_at_start = self.count()
        turns, halt_bit = self.network.turns, self._halt_bit
        try:
            if self.urgent:
                self.join_now()
            if self.due:
                self.settle()
            while 0 < (dirty := self.dirty) < halt_bit:
                turns[dirty.bit_length()](self)
        finally:
            self._facts_at_start = None
            if self.dirty:
                self.dirty &= halt_bit - 1
        return dirty & halt_bit > 0

    def check(self, production: Production) -> None:
        """Stops a run that is too long or cancelled. Called before a firing, once `firings` reaches `check_at`."""
        checked, position = self.network.checked, production.position
        self._guards = self._guards or (
            Budget(checked, self._allowance(), self.cancel),
            FactGrowth(checked, self._facts_at_start or 0),
        )
        budget, growth = self._guards
        room = growth.check(position, self.count(), self.newest(), self._every_fact())
        self.check_at = min(budget.check(0, self.firings, position), self.firings + min(room, 3 * self.firings))

    def newest(self) -> Iterable[Any]:
        """A few of the facts that came last."""
        return map(itemgetter(0), islice(reversed(self.records.values()), _SAMPLED))

    def _every_fact(self) -> Iterator[Any]:
        for _, facts in self.groups():
            yield from facts

    def _allowance(self) -> int:
        """The firings that the facts earn. Before firing starts, each change so far counts as a fact."""
        return _FIRINGS_PER_FACT * (self.clock if self._facts_at_start is None else self._facts_at_start)

    def check_tries(self, production: Production) -> None:
        """Stops a search that is too large or cancelled, since it may go on for ever without a firing."""
        stop_if_cancelled(self.cancel)
        if self.tried > TRIED_AT_ONCE:
            tried = self._tried_by[production] = self._tried_by.get(production, 0) + self.tried
            self.tried = 0
            queued = sum(len(getattr(self, each.agenda) or ()) for each in self._tried_by if not each.watchers)
            watched = sum(getattr(self, name).filed for name in {each.watchers for each in self._tried_by} - {""})
            check_matching(self.network.checked, self._allowance(), tried, queued + watched)

    def trying(self, production: Production, entries: Collection[Entry]) -> Iterable[Entry]:
        """Counts entries as they are reached, for a search that may end early."""
        if len(entries) > _COUNTED_AT_ONCE:
            return chain.from_iterable(self._in_parts(production, iter(entries)))
        self.tried += len(entries)
        if self.tried > TRIED_AT_ONCE:
            self.check_tries(production)
        return entries

    def _in_parts(self, production: Production, entries: Iterator[Entry]) -> Iterator[Iterable[Entry]]:
        size = 1
        while part := [*islice(entries, size)]:
            yield self.trying(production, part)
            size = min(2 * size, _COUNTED_AT_ONCE)

    def settle(self) -> None:
        """Brings aggregates up to date. What held only between two changes of one firing is never seen."""
        due, self.due, self.settled = self.due, {}, self.clock
        for key, activations in due.items():
            if activations is None:
                key(self)
            else:
                self._review(activations)

    def _review(self, activations: list[Activation]) -> None:
        """Tests the aggregates of these matches again, and puts those that have come to hold on the agenda."""
        if len(activations) > _FEW_MATCHES and (first := oldest(activations)):
            production = first[PRODUCTION]
            held = first[HOLDS] and not production.rechecks_negations
            if production.matches_hold_alike and production.holds(self, first[ENTRIES]) == held:
                return
        for activation in pruned(activations):
            entries, production, held, is_queued = activation
            activation[HOLDS] = holds = production.holds(self, entries)
            if holds == (held and not production.rechecks_negations):
                continue
            if holds and not is_queued:
                activation[IS_QUEUED] = True
                places = [each[PLACE] for each in entries]
                heappush(getattr(self, production.agenda), (*places, entries, activation, None))
                self.dirty |= production.bit
            if self.observer is not None:
                (self.observer.activated if holds else self.observer.withdrawn)(production, entries)

    def join_now(self) -> None:
        urgent, self.urgent = self.urgent, {}
        for join in urgent:
            join(self)

    def cached(self, fact: Any, name: str, read: Callable[[Any], Any]) -> Any:
        values = self.cache.setdefault(name, {})
        if id(fact) not in values:
            values[id(fact)] = read(fact)
        return values[id(fact)]

    def forget(self, fact: Any, name: str) -> None:
        """Drops a cached member. The XML field that one fact wrote may be another's too, as `../Total` is."""
        if isinstance(fact, NodeFact):
            self.cache.pop(name, None)
        else:
            self.cache.get(name, {}).pop(id(fact), None)

    def forget_fact(self, fact: Any) -> None:
        for values in self.cache.values():
            values.pop(id(fact), None)

    def label(self, fact: Any) -> str:
        """A fact's name in messages, such as "Order 2"."""
        if isinstance(fact, NodeFact):
            return fact.label
        counts: Counter[str] = Counter()
        for name, facts in self.groups():
            for each in facts:
                counts[name] += 1
                if each is fact:
                    return f"{name} {counts[name]}"
        return "a retracted fact"


def refuse_two_kinds(first: FactKind, second: FactKind) -> None:
    if first.name != second.name:
        raise FactError(f"One object is given both as {first.name} and as {second.name}. Give each its own copy.")


class GrowingMemory(WorkingMemory):
    """The working memory of a run that only adds facts. It needs no records, only a list for each name."""

    def __init__(self, network: CompiledNetwork, run_other: RunOther) -> None:
        super().__init__(network, None, run_other)
        self.lists: defaultdict[str, list[Any]] = defaultdict(list)

    def _load(self, facts: Sequence[Any], kind: FactKind) -> None:
        self.lists[kind.name] += facts
        kind.load(self, facts)

    def count(self) -> int:
        return sum(map(len, self.lists.values()))

    def groups(self) -> Iterable[tuple[str, list[Any]]]:
        return self.lists.items()

    def newest(self) -> Iterable[Any]:
        return [fact for facts in self.lists.values() for fact in facts[-_SAMPLED:]]


def assert_document(memory: WorkingMemory, document: XmlDocument, *, is_first: bool = False) -> None:
    """Asserts a document and its nodes. `is_first` says that no matching has been done yet.

    Asserted again, it asserts the nodes that are new or that a rule wrote to, and retracts those that are gone.
    """
    network = memory.network
    is_known = id(document) in memory.records
    if not is_known:
        memory.add(document, network.kind_of(document, None, document.type_name))
    elif memory.observer is not None:
        memory.observer.fact_changed("Assert", document, memory.records[id(document)][1])
    selected = [
        (node, fact)
        for fact in network.checked.fact_types.values()
        if fact.document == document.type_name and any(each in network.memories for each in lineage(fact))
        for node in document.select(fact)
    ]
    still_there = {id(node) for node, _ in selected}
    for node in _nodes_of(memory, document) if is_known else ():
        if id(node) not in still_there:
            memory.retract(node)
    for node, fact in selected:
        if is_first:
            node.is_written = False
            memory.load([node], network.kind_of(node, fact))
        elif node.is_written or node.element is None or id(node) not in memory.records:
            node.is_written = False
            memory.add(node, network.kind_of(node, fact))


def update_document(memory: WorkingMemory, document: XmlDocument) -> None:
    document.labels.forget()  # the host may have edited the tree
    for fact in (document, *_nodes_of(memory, document)):
        memory.update(fact, None)


def retract_document(memory: WorkingMemory, document: XmlDocument) -> None:
    for fact in (document, *_nodes_of(memory, document)):
        memory.retract(fact)


def retract_documents(memory: WorkingMemory, type_: FactType) -> None:
    for fact, *_ in [*memory.records.values()]:
        if isinstance(fact, XmlDocument) and fact.type_name == type_.document:
            retract_document(memory, fact)


def document_of(fact: object) -> XmlDocument | None:
    return getattr(fact, "document", None) if isinstance(fact, NodeFact) else None


def _nodes_of(memory: WorkingMemory, document: XmlDocument) -> list[NodeFact]:
    records = (memory.records[id(node)] for node in document.nodes if id(node) in memory.records)
    return [record[0] for record in sorted(records, key=lambda record: abs(record[2]))]


def is_value(fact: Any) -> bool:
    return isinstance(unboxed(fact), _VALUES)


def separate(value: Any, memory: WorkingMemory, taken: set[int]) -> Any:
    """The value, in a box of its own if that object is a fact already. Its id joins `taken`."""
    if id(value) in taken or id(value) in memory.records:
        value = boxed(value, type_of(value))
    taken.add(id(value))
    return value


def assert_value(memory: WorkingMemory, fact: Any, stated: Type) -> None:
    """Asserts what may be a value, or an object."""
    if is_value(fact):
        memory.add(separate(unboxed(fact), memory, set()), memory.network.kind_of(unboxed(fact), stated))
    else:
        memory.assert_fact(fact, stated)


def meant_by(memory: WorkingMemory, fact: Any) -> Any:
    """The fact that a value stands for: the oldest that equals it."""
    if not is_value(fact):
        return fact
    value = unboxed(fact)
    held = (record[0] for record in memory.records.values())
    return next((each for each in held if type(unboxed(each)) is type(value) and unboxed(each) == value), fact)
