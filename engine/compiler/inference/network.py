"""The plan of a matcher: slot memories, their indexes, and how each rule joins them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.compiler.options import CompilerOptions
from engine.language.checking.rulesets import Checked
from engine.language.queries import ExpressionShapes, Key
from engine.language.typed import Actions, Aggregate, Typed, Variable
from engine.model.documents import Rule
from engine.model.types import Type
from engine.runtime.agenda import FIRST_VALUE, Production


class MemoryAttributes(dict[str, Callable[[], Any]]):
    """The attributes that each memory gets, and what makes their first values."""

    def new(self, make: Callable[[], Any]) -> str:
        self[name := f"c{len(self)}"] = make
        return name


class AlphaExpression(NamedTuple):
    """An expression about one fact, and the first rule to use it, which an error names."""

    node: Typed
    rule: Rule
    is_test: bool = True


@dataclass(eq=False)
class HashIndex:
    """Entries by the values at `positions`. With no positions, all of them are under the key None."""

    cell: str
    positions: tuple[int, ...]
    is_listed: bool = False  # otherwise rules ask only whether a key is there, and it holds no entries
    watchers: str | None = None  # told of every change under a key
    blocked: str | None = None  # watchers that are told only when an entry leaves
    results: list[str] = field(default_factory=list)  # aggregates' results, to forget when a key's entries change


@dataclass(eq=False)
class AlphaMemory:
    """`reads` are the members whose update matches the fact again: None for any, and none for a slot of the actions."""

    number: int
    type: Type
    tests: tuple[AlphaExpression, ...]
    is_in_condition: bool
    reads: frozenset[str] | None
    can_lose: bool  # if it cannot, its entries are tuples, and its indexes hold no dicts
    needs: frozenset[str]  # members without which its rules skip a database's row
    values: dict[Hashable, AlphaExpression] = field(default_factory=dict)
    indexes: dict[tuple[int, ...], HashIndex] = field(default_factory=dict)
    feeds: list[tuple[ProductionPlan, DeltaJoin | None]] = field(default_factory=list)  # no seed: each entry is a match

    def keep(self, shape: Hashable, use: AlphaExpression) -> int:
        """Has entries keep this value, and gives its position in them."""
        self.values.setdefault(shape, use)
        return FIRST_VALUE + [*self.values].index(shape)

    def index(self, positions: tuple[int, ...], cells: MemoryAttributes, *, is_listed: bool = True) -> HashIndex:
        if positions not in self.indexes:
            self.indexes[positions] = HashIndex(cells.new(dict), positions)
        self.indexes[positions].is_listed |= is_listed
        return self.indexes[positions]


class IndexLookup(NamedTuple):
    memory: AlphaMemory
    found_in: HashIndex
    probes: tuple[Typed, ...]


class JoinStep(NamedTuple):
    slot: Key
    lookup: IndexLookup
    tests: tuple[Typed, ...]


@dataclass(eq=False)
class DeltaJoin:
    """How to find the matches in which a new entry of one slot is the youngest."""

    slot: Key | None  # None for a rule without slots
    news: str  # the cell that collects those entries
    tests: tuple[Typed, ...]
    steps: tuple[JoinStep, ...]
    last_tests: tuple[Typed, ...]  # these can fail, so they wait for every other test
    is_in_slot_order: bool
    is_streamed: bool


@dataclass(eq=False)
class AggregatePlan:
    """An aggregate over working memory."""

    lookup: IndexLookup
    tests: tuple[Typed, ...]
    asks_only_for_key: bool  # an `any` that the look-up answers
    results: str | None = None


@dataclass(eq=False)
class ProductionPlan:
    """One production. `kept` says which expressions are found in an entry: whose, and at which position."""

    options: CompilerOptions
    production: Production
    rule: Rule
    condition: Typed
    slots: tuple[Variable, ...]
    actions: Actions
    memories: dict[Key, AlphaMemory] = field(default_factory=dict)
    kept: dict[Typed, tuple[Key, int]] = field(default_factory=dict)
    worked_keys: list[tuple[Typed, Typed]] = field(default_factory=list)  # each a key, with the probe for it
    searches: dict[Aggregate, AggregatePlan] = field(default_factory=dict)
    aggregate_tests: tuple[Typed, ...] = ()
    watches: list[tuple[str, tuple[Typed, ...]]] = field(default_factory=list)  # watchers' cells, with their probes
    seeds: list[DeltaJoin] = field(default_factory=list)
    is_eager: bool = False
    carries_hits: bool = False  # a table's rows are found by a join, and wait on the agenda in place of an activation
    is_in_order: bool = False  # matches are found in agenda order, so a queue of entries serves in place of a heap
    fires_as_found: bool = False  # its turn is the join itself, which pauses when a more urgent rule is woken

    @property
    def label(self) -> str:
        return f'{"" if self.production.evaluation[1] else "the else of "}rule "{self.rule.name}"'


@dataclass(frozen=True, slots=True)
class MatcherConfig:
    checked: Checked
    options: CompilerOptions
    shapes: ExpressionShapes
    is_session: bool
    with_events: bool
    only_grows: bool  # it runs on a `GrowingMemory`
    has_reviews: bool  # a firing can leave work in `Memory.due`
