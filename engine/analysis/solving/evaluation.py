"""The facts part-way through a run, as formulas over its inputs."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from engine.analysis.solving.logic import Term, Truth
from engine.analysis.solving.values import Path, Value, sort_of
from engine.analysis.solving.world import World
from engine.language.typed import CheckedColumn, Typed, Variable
from engine.model.types import FactMember, Type, is_value_type


@dataclass(frozen=True, slots=True)
class Hazard:
    """Where a run fails with an error of that kind, or a whole number wraps."""

    node: Typed
    kind: str
    when: Truth


class Evaluation:
    """Everything happens only if `guard` holds, so that one pass covers all the ways through the rules.

    Once code that we cannot see into has run, the facts are `lost`: any member may then have any value.
    """

    def __init__(self, world: World, *, has_working_memory: bool) -> None:
        self.world, self.logic = world, world.logic
        self.has_working_memory = has_working_memory
        self.guard: Truth = True
        self.written: dict[Path, Value] = {}
        self.unset: dict[
            Path, Truth
        ] = {}  # of members that may be absent and have been written, whether they still are
        self.variables: dict[Variable, Value] = {}
        self.retracted: dict[Path | None, Truth] = {}
        self.halted: Truth = False
        self.failed: Truth = False
        self.error: Term = self.logic.number(0)  # a code for its kind
        self.lost: Truth = False
        self.hazards: list[Hazard] = []
        # Of the table that was last tested: its `if` columns' values, whether each row fits, and whether it acts.
        self.headings: dict[CheckedColumn, Value] = {}
        self.fits: list[Truth] = []
        self.rows: list[Truth] = []
        self._guesses: dict[Path, Value] = {}
        self._excluded: dict[int, Truth] = {}

    @contextmanager
    def only_if(self, truth: Truth) -> Iterator[None]:
        outer, self.guard = self.guard, self.logic.all_of(self.guard, truth)
        try:
            yield
        finally:
            self.guard = outer

    def current(self, path: Path) -> Value:
        return self.written.get(path) or self.world.inputs[path].value

    def lacks(self, path: Path) -> Truth:
        return self.unset.get(path, self.world.absent.get(path, False))

    def read(self, path: Path, member: FactMember) -> Value:
        value = self.written.get(path) or self.world.input(path, member)
        if self.lost is False:
            return value
        if path not in self._guesses:
            self._guesses[path] = replace(self.anything(member.type), place=value.place)
        return self.logic.either(self.lost, self._guesses[path], value)

    def is_short(self, items: Value) -> Truth:
        """Whether a list is as it was given, with no more items than are told apart."""
        assert items.place is not None
        untouched = self.logic.apply(items.term, "==", self.world.inputs[items.place].value.term)
        return self.logic.all_of(untouched, self.world.length(items.term) <= self.world.most_items)

    def item(self, items: Value, at: int, type_: Type) -> Value:
        assert items.place is not None
        return self.read((*items.place, at), FactMember("", type_, accepts_null=not is_value_type(type_)))

    def write(self, path: Path, member: FactMember, value: Value) -> None:
        old = self.written.get(path) or self.world.input(path, member)
        self.written[path] = self.logic.either(self.guard, value, old)
        if path in self.world.absent:
            self.unset[path] = self.logic.unless(self.lacks(path), self.guard)
        self._guesses = {}  # two paths may by now lead to one fact

    def fail(self, node: Typed, kind: str, truth: Truth) -> None:
        if truth is False or id(truth) in self._excluded:
            return
        logic = self.logic
        if self.guard is True:
            self._excluded[id(truth)] = truth
        when = self.note(node, kind, truth)
        self.error = logic.choose(when, logic.named(("error", kind), "Int"), self.error)
        self.failed = logic.any_of(self.failed, when)

    def note(self, node: Typed, kind: str, truth: Truth) -> Truth:
        when = self.logic.unless(self.logic.all_of(self.guard, truth), self.failed)
        self.hazards.append(Hazard(node, kind, when))
        return when

    def lose(self, type_: Type) -> Value:
        self.lost, self._guesses = self.logic.any_of(self.lost, self.guard), {}
        return self.anything(type_)

    def anything(self, type_: Type) -> Value:
        null = not is_value_type(type_) and self.logic.fresh("Bool")
        return Value(self.logic.fresh(sort_of(type_)), null, is_rough=True)

    def unknown(self, name: Hashable, type_: Type, arguments: Sequence[Value], node: Typed | None = None) -> Value:
        """What a function gives that depends on its arguments alone. With a node, it may fail there."""
        logic = self.logic
        terms = [term for each in arguments for term in (each.term, each.null)]
        null = not is_value_type(type_) and logic.named(("null", name), "Bool", terms)
        fails = node is not None and logic.named(("fails", name), "Bool", terms)
        if node is not None:
            self.fail(node, str(name), fails)
        self.world.uneventful.append(logic.negated(logic.any_of(null, fails)))
        return Value(logic.named(name, sort_of(type_), terms), null, is_rough=sort_of(type_) == "Real")
