"""The inputs that some formulas share, and what is known about the terms in them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from engine.analysis.solving.logic import Sort, Term, Truth
from engine.analysis.solving.values import Coding, Path, Value, is_simple, sort_of
from engine.library.dates import ticks_of
from engine.model.types import (
    DATETIME,
    INT,
    INTEGER_RANGES,
    NO_DEFAULT,
    NUMBERS,
    EnumType,
    FactMember,
    FactType,
    ListType,
    Nullable,
    Type,
    without_null,
)

SHORT_LIST = 2  # items
_RANGES = {**INTEGER_RANGES, DATETIME: range(ticks_of(datetime.max) + 10)}


@dataclass(frozen=True, slots=True, eq=False)
class Input:
    member: FactMember
    value: Value


@dataclass(frozen=True, slots=True, eq=False)
class Sampled:
    """A function that z3 knows nothing of, with one argument that varies. Running it fills in some of its results."""

    argument: Value
    type: Type
    result: Value
    returns: Type
    call: Callable[[Any], Any]
    hints: tuple[Any, ...]  # its other arguments
    tidies: bool  # it leaves its own results as they are, as ToUpper does


class World:
    """Products and the like are first taken for unknown functions, which is quick, and enough for most proofs.

    `exact` says what they are. `ideal` is only nearly true, or usually: it helps to find examples, and proves nothing.
    A strict world also has facts that lack a member, enums without a name and decimals that run out of digits.
    """

    def __init__(self, logic: Coding, most_items: int = SHORT_LIST, *, is_strict: bool = False) -> None:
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
        self.sampled: list[Sampled] = []
        self.constants: dict[Hashable, dict[Any, None]] = {}  # their codes, by kind

    def input(self, path: Path, member: FactMember) -> Value:
        if path not in self.inputs:
            logic, type_ = self.logic, without_null(member.type)
            may_be_null = member.accepts_null or member.is_optional or isinstance(member.type, Nullable)
            term = logic.named(path, sort_of(type_))
            self.inputs[path] = Input(
                member, Value(term, may_be_null and logic.named(("null", path), "Bool"), False, path)
            )
            if bounds := _RANGES.get(type_):
                self.certain.append(self.within(term, bounds))
            elif isinstance(type_, EnumType) and type_.numbers and not type_.is_open:
                self.certain.append(self.within(term, _RANGES[INT]))
                self.assume(type_, self.among(term, [*type_.numbers.values()], type_))
            elif isinstance(type_, ListType):
                self.certain.append(self.length(term) >= 0)
            if self.is_strict and member.name and member.default is NO_DEFAULT and not member.is_optional:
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

    def constant(self, value: Any, type_: Type) -> Value:
        if value is not None and is_simple(type_):
            self.constants.setdefault(kind_of(type_), {})[self.logic.code_of(value, type_)] = None
        return self.logic.constant(value, type_)

    def labelled(self, truth: Truth) -> Truth:
        """The same under a name. z3 would spell out each link of a long chain of `or` in full."""
        if type(truth) is bool:
            return truth
        label = self.logic.named(("label", self.logic.identity(truth)), "Bool")
        self.certain.append(label == truth)
        return label

    def defined(self, name: Hashable, sort: Sort, arguments: Sequence[Term], meaning: Term, *, is_exact: bool) -> Term:
        term = self.logic.named(name, sort, arguments)
        (self.exact if is_exact else self.ideal).append(term == meaning)
        return term


def kind_of(type_: Type) -> Hashable:
    type_ = without_null(type_)
    return "number" if type_ in NUMBERS else type_.name if isinstance(type_, EnumType) else type_
