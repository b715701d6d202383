"""The plan of an inference ruleset as data: alpha memories, their indexes, and how each rule joins them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.compiler.code import Code
from engine.compiler.options import CompilerOptions
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import ExpressionShapes, Key, can_fail
from engine.language.typed import Actions, Aggregate, Typed, Variable
from engine.model.documents import Rule
from engine.model.types import Type
from engine.runtime.agenda import Production


@dataclass(eq=False)
class NetworkPlan:
    """The whole plan, and what its code is compiled for."""

    checked: Checked
    options: CompilerOptions
    with_events: bool
    with_rows: bool  # it can take a database's rows, so rules that skip different rows share no alpha memory
    shapes: ExpressionShapes = field(default_factory=ExpressionShapes)
    memories: dict[Hashable, AlphaMemory] = field(default_factory=dict)
    plans: list[ProductionPlan] = field(default_factory=list)  # the most urgent first
    attributes: dict[str, Callable[[], Any]] = field(default_factory=dict)  # of a working memory, with their makers
    followers: dict[str, Callable[..., None]] = field(default_factory=dict)  # to call on setting a member, by its name
    only_grows: bool = False  # it runs on a `GrowingMemory`
    has_reviews: bool = False  # a firing can leave work in `WorkingMemory.due`

    def new_code(self) -> Code:
        """Each function has a `Code` of its own, since its errors are found by their line."""
        return Code(self.checked, self.options)

    def new_attribute(self, purpose: str, make: Callable[[], Any]) -> str:
        """Gives every working memory one more attribute for generated code to use, and returns its name."""
        self.attributes[name := f"{purpose}{len(self.attributes)}"] = make
        return name

    def index(self, memory: AlphaMemory, positions: tuple[int, ...], *, holds_entries: bool = True) -> HashIndex:
        """The memory's index on those positions of its entries, which is added if it is the first."""
        if positions not in memory.indexes:
            memory.indexes[positions] = HashIndex(self.new_attribute("index", dict), positions)
        memory.indexes[positions].holds_entries |= holds_entries
        return memory.indexes[positions]


@dataclass(eq=False)
class AlphaMemory:
    """The facts of one type that pass some tests of their own. Each has an entry, which keeps `values`."""

    number: int
    type: Type
    tests: tuple[AlphaExpression, ...]
    is_in_condition: bool
    reads: frozenset[str] | None  # the members whose update matches a fact again: None for any
    can_lose: bool  # if it cannot, its entries are tuples, and its indexes hold no dicts
    needs: frozenset[str]  # members without which its rules skip a database's row
    values: dict[Hashable, AlphaExpression] = field(default_factory=dict)
    followed: dict[str, set[int]] = field(default_factory=dict)  # by member, the values that setting it changes
    indexes: dict[tuple[int, ...], HashIndex] = field(default_factory=dict)
    successors: list[tuple[ProductionPlan, DeltaJoin | None]] = field(default_factory=list)  # None: each entry matches

    def is_updated_by(self, member: str | None) -> bool:
        """Whether an Update of that member, or with None of the whole fact, matches a fact again."""
        return self.is_in_condition and (member is None or self.reads is None or member in self.reads)


class AlphaExpression(NamedTuple):
    """An expression about one fact, and the first rule to use it, which an error names."""

    node: Typed
    rule: Rule
    is_test: bool = True


@dataclass(eq=False)
class HashIndex:
    """An alpha memory's entries by the values at `positions`. With no positions, all are under the key None."""

    attribute: str
    positions: tuple[int, ...]
    holds_entries: bool = False  # otherwise rules ask only whether a key is there
    is_computed: bool = False  # its keys are attempts
    # Watchers, by the production that has them to itself, or by None.
    watchers: dict[Production | None, str] = field(default_factory=dict)  # told of every change under a key
    blocked: dict[Production | None, str] = field(default_factory=dict)  # told only when an entry leaves
    results: list[str] = field(default_factory=list)  # what to forget when a key's entries change
    in_order: str | None = None  # one of those: each key's entries in agenda order


class IndexLookup(NamedTuple):
    """Finds the entries whose key equals the values of `probes`."""

    memory: AlphaMemory
    found_in: HashIndex
    probes: tuple[Typed, ...]


class JoinStep(NamedTuple):
    """One loop of a join: the look-up that fills a slot, and the tests that can be decided then."""

    slot: Key
    lookup: IndexLookup
    tests: tuple[Typed, ...]


@dataclass(eq=False)
class DeltaJoin:
    """How to find the matches in which a new entry of one slot is the youngest."""

    slot: Key | None  # None for a rule without slots
    delta: str  # the attribute that collects those entries
    tests: tuple[Typed, ...]
    steps: tuple[JoinStep, ...]
    last_tests: tuple[Typed, ...]  # these can fail, so they wait for every other test
    is_streamed: bool = False  # it is worked out only as far as its matches fire

    @property
    def is_in_slot_order(self) -> bool:
        return (order := [each.slot for each in self.steps]) == sorted(order)


@dataclass(eq=False)
class AggregatePlan:
    """How to work out an aggregate over working memory."""

    lookup: IndexLookup
    tests: tuple[Typed, ...]
    asks_only_for_key: bool  # an `any` that the look-up answers
    results: str | None = None  # the attribute that caches its result for each key


@dataclass(eq=False)
class ProductionPlan:
    """How to match one production. `kept` says which expressions are found in an entry: whose, and where in it."""

    production: Production
    rule: Rule
    condition: Typed
    slots: tuple[Variable, ...]
    actions: Actions
    memories: dict[Key, AlphaMemory] = field(default_factory=dict)
    kept: dict[Typed, tuple[Key, int]] = field(default_factory=dict)
    aggregates: dict[Aggregate, AggregatePlan] = field(default_factory=dict)
    aggregate_tests: tuple[Typed, ...] = ()
    watches: list[tuple[str, tuple[Typed, ...]]] = field(default_factory=list)  # watchers, with their probes
    joins: list[DeltaJoin] = field(default_factory=list)
    is_eager: bool = False  # its joins run after each change, and do not wait for its turn
    carries_hits: bool = False  # a table's rows are found by a join, and wait on the agenda in place of an activation
    is_in_order: bool = False  # matches are found in agenda order, so a queue of entries serves in place of a heap
    fires_as_found: bool = False  # its turn is the join itself, which pauses when a more urgent rule is woken

    @property
    def label(self) -> str:
        return f'{"" if self.production.evaluation[1] else "the else of "}rule "{self.rule.name}"'

    def can_fail(self, test: Typed) -> bool:
        return can_fail(test, self.kept.__contains__)


def slots_used(shapes: ExpressionShapes, rule: CheckedRule, result: bool) -> tuple[Variable, ...]:
    """The slots that a match of a rule's Then or Else fills: those that it names, and those in the rule's `for`."""
    if not rule.slots or rule.condition is None:
        return ()
    used = frozenset().union(*map(shapes.keys, (rule.condition, *rule.branch(result).actions)))
    return tuple(each for each in rule.slots if each.number in used or each.number < len(rule.rule.slots))
