"""The state of symbolic execution: the inputs that formulas share, and the facts part-way through a run."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from engine.analysis.solver.formulas import Encoder, Path, Sort, Symbolic, Term, Truth, is_simple, sort_of
from engine.language.typed import CheckedColumn, Typed, Variable
from engine.library.dates import ticks_of
from engine.model import types
from engine.model.types import EnumType, FactMember, FactType, ListType, Nullable, Type, is_value_type, without_null

SHORT_LIST = 2  # items
_RANGES = {**types.INTEGER_RANGES, types.DATETIME: range(ticks_of(datetime.max) + 10)}


@dataclass(frozen=True, slots=True, eq=False)
class Input:
    """A member of the given facts, and the unknown that stands for its value."""

    member: FactMember
    value: Symbolic


@dataclass(frozen=True, slots=True, eq=False)
class SampledFunction:
    """A function that z3 knows nothing of, with one argument that varies. Running it fills in some of its results."""

    argument: Symbolic
    type: Type
    result: Symbolic
    returns: Type
    call: Callable[[Any], Any]
    hints: tuple[Any, ...]  # its other arguments
    tidies: bool  # it leaves its own results as they are, as ToUpper does


class World:
    """The inputs that some symbolic runs share, and what is known about the terms in them.

    Products and the like are first taken for unknown functions, which is quick, and enough for most proofs. `exact`
    says what they are. `ideal` is only nearly true, or usually: it helps to find examples, and proves nothing. A strict
    world also has facts that lack a member, enums without a name and decimals that run out of digits.
    """

    def __init__(self, logic: Encoder, most_items: int = SHORT_LIST, *, is_strict: bool = False) -> None:
        self.logic, self.is_strict = logic, is_strict
        self.assumptions: dict[Hashable, list[Truth]] = {}  # what a strict world leaves open, and others take for given
        self.absent: dict[Path, Truth] = {}  # in a strict world, whether the facts lack a member that they should give
        self.most_items = most_items  # of a list, that are told apart
        self.inputs: dict[Path, Input] = {}
        self.slots: dict[Path, FactType] = {}
        self.certain: list[Truth] = []
        self.exact: list[Truth] = []
        self.ideal: list[Truth] = []
        self.uneventful: list[Truth] = []  # that no unknown function fails or gives null
        self.degrees: dict[int, int] = {}  # how many unknowns each product multiplies
        self.sampled: list[SampledFunction] = []
        self.constants: dict[Hashable, dict[Any, None]] = {}  # their codes, by kind

    def input(self, path: Path, member: FactMember) -> Symbolic:
        if path not in self.inputs:
            logic, type_ = self.logic, without_null(member.type)
            may_be_null = member.accepts_null or member.is_optional or isinstance(member.type, Nullable)
            term = logic.named(path, sort_of(type_))
            null = may_be_null and logic.named(("null", path), "Bool")
            self.inputs[path] = Input(member, Symbolic(term, null, place=path))
            if bounds := _RANGES.get(type_):
                self.certain.append(self.within(term, bounds))
            elif isinstance(type_, EnumType) and type_.numbers and not type_.is_open:
                self.certain.append(self.within(term, _RANGES[types.INT]))
                self.assume(type_, self.among(term, [*type_.numbers.values()], type_))
            elif isinstance(type_, ListType):
                self.certain.append(self.length(term) >= 0)
            if self.is_strict and member.name and member.default is types.NO_DEFAULT and not member.is_optional:
                self.absent[path] = logic.fresh("Bool")
                self.assume(path, logic.negated(self.absent[path]))
        return self.inputs[path].value

    def assume(self, subject: Hashable, truth: Truth) -> None:
        (self.assumptions.setdefault(subject, []) if self.is_strict else self.certain).append(truth)

    def length(self, token: Term) -> Term:
        return self.logic.named("length", "Int", [token])

    def within(self, term: Term, bounds: range) -> Truth:
        logic = self.logic
        low, high = logic.number(bounds.start), logic.number(bounds.stop)
        return logic.all_of(logic.apply(term, ">=", low), logic.apply(term, "<", high))

    def among(self, term: Term, codes: Sequence[Any], type_: Type) -> Truth:
        logic = self.logic
        return logic.any_of(*(logic.apply(term, "==", logic.term_of(each, type_)) for each in codes))

    def constant(self, value: Any, type_: Type) -> Symbolic:
        if value is not None and is_simple(type_):
            self.constants.setdefault(kind_of(type_), {})[self.logic.code_of(value, type_)] = None
        return self.logic.constant(value, type_)

    def labelled(self, truth: Truth) -> Truth:
        """The same truth under a name. z3 would spell out each link of a long chain of `or` in full."""
        if type(truth) is bool:
            return truth
        label = self.logic.named(("label", self.logic.identity(truth)), "Bool")
        self.certain.append(label == truth)
        return label

    def defined(self, name: Hashable, sort: Sort, arguments: Sequence[Term], meaning: Term, *, is_exact: bool) -> Term:
        term = self.logic.named(name, sort, arguments)
        (self.exact if is_exact else self.ideal).append(term == meaning)
        return term

    def real_result(self, name: Hashable, arguments: list[Term], meaning: Term, *, is_exact: bool = False) -> Symbolic:
        """The result of a calculation with fractions, which may have been rounded unless it `is_exact`."""
        return Symbolic(self.defined(name, "Real", arguments, meaning, is_exact=is_exact), is_rough=not is_exact)

    def of_operands(self, name: str, symbol: str, sort: Sort, first: Term, second: Term) -> Term:
        """An unknown function of an operator's operands, whose order matters only where it does to the operator."""
        found = self.logic.named((name, symbol), sort, (first, second))
        if symbol in "+*":
            self.certain.append(found == self.logic.named((name, symbol), sort, (second, first)))
        return found


def kind_of(type_: Type) -> Hashable:
    """The key under which constants of this type are kept. All numbers share one."""
    type_ = without_null(type_)
    return "number" if type_ in types.NUMBERS else type_.name if isinstance(type_, EnumType) else type_


@dataclass(frozen=True, slots=True)
class Hazard:
    """Where a run fails with an error of that kind, or a whole number wraps."""

    node: Typed
    kind: str
    when: Truth


class SymbolicState:
    """The facts as formulas. Everything happens only if `guard` holds, so one pass covers all ways through.

    Once code that we cannot see into has run, the facts are `lost`: any member may then have any value.
    """

    def __init__(self, world: World, *, has_working_memory: bool) -> None:
        self.world, self.logic = world, world.logic
        self.has_working_memory = has_working_memory
        self.guard: Truth = True
        self.written: dict[Path, Symbolic] = {}
        self.unset: dict[Path, Truth] = {}  # whether a member that may be absent still is, after its writes
        self.variables: dict[Variable, Symbolic] = {}
        self.retracted: dict[Path | None, Truth] = {}
        self.halted: Truth = False
        self.failed: Truth = False
        self.error: Term = self.logic.number(0)  # a code for its kind
        self.lost: Truth = False
        self.hazards: list[Hazard] = []
        # Of the table that was last tested: its `if` columns' values, whether each row fits, and whether it acts.
        self.headings: dict[CheckedColumn, Symbolic] = {}
        self.fits: list[Truth] = []
        self.rows: list[Truth] = []
        self._guesses: dict[Path, Symbolic] = {}
        self._excluded: dict[int, Truth] = {}

    @contextmanager
    def only_if(self, truth: Truth) -> Iterator[None]:
        outer, self.guard = self.guard, self.logic.all_of(self.guard, truth)
        try:
            yield
        finally:
            self.guard = outer

    def current(self, path: Path) -> Symbolic:
        return self.written.get(path) or self.world.inputs[path].value

    def lacks(self, path: Path) -> Truth:
        return self.unset.get(path, self.world.absent.get(path, False))

    def read(self, path: Path, member: FactMember) -> Symbolic:
        value = self.written.get(path) or self.world.input(path, member)
        if self.lost is False:
            return value
        if path not in self._guesses:
            self._guesses[path] = replace(self.anything(member.type), place=value.place)
        return self.logic.either(self.lost, self._guesses[path], value)

    def is_short(self, items: Symbolic) -> Truth:
        """Whether a list is as it was given, with no more items than are told apart."""
        assert items.place is not None
        untouched = self.logic.apply(items.term, "==", self.world.inputs[items.place].value.term)
        return self.logic.all_of(untouched, self.world.length(items.term) <= self.world.most_items)

    def item(self, items: Symbolic, at: int, type_: Type) -> Symbolic:
        assert items.place is not None
        return self.read((*items.place, at), FactMember("", type_, accepts_null=not is_value_type(type_)))

    def write(self, path: Path, member: FactMember, value: Symbolic) -> None:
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

    def lose(self, type_: Type) -> Symbolic:
        self.lost, self._guesses = self.logic.any_of(self.lost, self.guard), {}
        return self.anything(type_)

    def anything(self, type_: Type) -> Symbolic:
        null = not is_value_type(type_) and self.logic.fresh("Bool")
        return Symbolic(self.logic.fresh(sort_of(type_)), null, is_rough=True)

    def unknown(
        self, name: Hashable, type_: Type, arguments: Sequence[Symbolic], node: Typed | None = None
    ) -> Symbolic:
        """What a function gives that depends on its arguments alone. With a node, it may fail there."""
        logic = self.logic
        terms = [term for each in arguments for term in (each.term, each.null)]
        null = not is_value_type(type_) and logic.named(("null", name), "Bool", terms)
        fails = node is not None and logic.named(("fails", name), "Bool", terms)
        if node is not None:
            self.fail(node, str(name), fails)
        self.world.uneventful.append(logic.negated(logic.any_of(null, fails)))
        return Symbolic(logic.named(name, sort_of(type_), terms), null, is_rough=sort_of(type_) == "Real")
