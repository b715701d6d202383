"""Builds and solves z3 formulas, and encodes the values of rules as z3's numbers and truths.

What is already known stays a Python bool, which keeps formulas small.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import count
from typing import Any, Literal, TypeAlias

import z3  # type: ignore[import-untyped]

from engine.analysis.solver.process import solver_query
from engine.library import dates
from engine.model import types
from engine.model.types import EnumType, Type, without_null

Term: TypeAlias = Any
Truth: TypeAlias = Any  # a bool, or a formula
Sort: TypeAlias = Literal["Bool", "Int", "Real"]

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_LONGEST_MS = 3000  # z3's count of steps ends nearly every hard question, and alike on any machine; this ends the rest

# From `this`, or in inference mode from a slot, which is a type's name and a number. A list's items have numbers too.
Path: TypeAlias = tuple[str | int, ...]

_fraction = lru_cache(10_000)(Fraction)

NOT_KNOWN: Any = object()
DAY = 864_000_000_000  # in ticks


class Logic:
    """Builds formulas in a z3 context. Each piece of work has its own, since only one thread may use a context."""

    def __init__(self) -> None:
        self._context = z3.Context()
        # Python may collect a formula on any thread.
        z3.Z3_enable_concurrent_dec_ref(self._context.ref())
        self._sorts = {each: getattr(z3, f"{each}Sort")(self._context) for each in ("Bool", "Int", "Real")}
        self._truths = {each: z3.BoolVal(each, self._context) for each in (False, True)}
        # Thousands of rules make the same few tests, and z3's Python is slow. What a key has the id of is kept too.
        self._made: dict[Hashable, Any] = {}
        self._serials = count()

    def number(self, value: int | Fraction, sort: Sort = "Int") -> Term:
        if (key := (sort, value.as_integer_ratio())) not in self._made:
            self._made[key] = getattr(z3, f"{sort}Val")(str(value), self._context)
        return self._made[key]

    def named(self, name: Hashable, sort: Sort, arguments: Sequence[Term] = ()) -> Term:
        """A value of which nothing is known, but that the same name and arguments give it again."""
        terms = [*map(self.formula, arguments)]
        if (call := ("call", name, sort, *map(id, terms))) not in self._made:
            if (key := ("named", name, sort, *(each.sort_kind() for each in terms))) not in self._made:
                sorts = (*(each.sort() for each in terms), self._sorts[sort])
                self._made[key] = z3.Function(f"v{next(self._serials)}", *sorts)
            made = z3.Z3_mk_app(self._context.ref(), self._made[key].ast, len(terms), _array_of(terms))
            self._made[call] = (z3.BoolRef if sort == "Bool" else z3.ArithRef)(made, self._context), terms
        return self._made[call][0]

    def identity(self, term: Term) -> int:
        """A number that equal formulas share. z3 would give it to another if the formula were not kept."""
        self._made["kept", term.get_id()] = term
        return int(term.get_id())

    def fresh(self, sort: Sort) -> Term:
        return z3.Const(f"v{next(self._serials)}", self._sorts[sort])

    def formula(self, truth: Truth) -> Term:
        return self._truths[truth] if type(truth) is bool else truth

    def apply(self, left: Term, symbol: str, right: Term) -> Term:
        """An operation on two terms."""
        if symbol == "==" and left is right:
            return True
        if type(left) is bool or type(right) is bool:
            return self.choose(left, right, self.negated(right))
        if (key := (id(left), symbol, id(right))) not in self._made:
            made = _OPERATORS[symbol](left, right)
            if z3.is_bool(made) and all(isinstance(each, z3.IntNumRef | z3.RatNumRef) for each in (left, right)):
                made = z3.is_true(z3.simplify(made))
            self._made[key] = made, left, right
        return self._made[key][0]

    def negated(self, truth: Truth) -> Truth:
        if type(truth) is bool:
            return not truth
        if (key := ("not", id(truth))) not in self._made:
            self._made[key] = z3.BoolRef(z3.Z3_mk_not(self._context.ref(), truth.ast), self._context), truth
        return self._made[key][0]

    def unequal(self, left: Term, right: Term) -> Truth:
        return self.negated(self.apply(left, "==", right))

    def all_of(self, *truths: Truth) -> Truth:
        return self._joined(z3.Z3_mk_and, truths, neutral=True)

    def any_of(self, *truths: Truth) -> Truth:
        return self._joined(z3.Z3_mk_or, truths, neutral=False)

    def unless(self, truth: Truth, exception: Truth) -> Truth:
        return False if truth is False else self.all_of(truth, self.negated(exception))

    def _joined(self, make: Any, truths: Iterable[Truth], *, neutral: bool) -> Truth:
        kept = [each for each in truths if each is not neutral]
        if bool in map(type, kept):
            return not neutral
        if len(kept) < 2:
            return kept[0] if kept else neutral
        if (key := (neutral, *map(id, kept))) not in self._made:
            self._made[key] = z3.BoolRef(make(self._context.ref(), len(kept), _array_of(kept)), self._context), kept
        return self._made[key][0]

    def choose(self, truth: Truth, first: Term, second: Term) -> Term:
        if first is second or type(truth) is bool:
            return second if truth is False else first
        first, second = self.formula(first), self.formula(second)
        kind = z3.BoolRef if isinstance(first, z3.BoolRef) else z3.ArithRef
        return kind(z3.Z3_mk_ite(self._context.ref(), truth.ast, first.ast, second.ast), self._context)

    def rounded(self, term: Term, mode: str) -> Term:
        """The whole number that a real becomes: by Floor, Ceiling or Truncate, or at a half ToEven or AwayFromZero."""
        if mode == "Floor":
            return z3.ToInt(term)
        if mode == "Ceiling":
            return -z3.ToInt(-term)
        if mode == "Truncate":
            return self.choose(term >= 0, z3.ToInt(term), -z3.ToInt(-term))
        half = self.number(Fraction(1, 2), "Real")
        if mode == "AwayFromZero":
            return self.choose(term >= 0, z3.ToInt(term + half), -z3.ToInt(half - term))
        up = z3.ToInt(term + half)
        return self.choose(self.all_of(real(up) == term + half, up % 2 == 1), up - 1, up)

    def solver(self, steps: int) -> Solver:
        solver = z3.SimpleSolver(ctx=self._context)
        solver.set(rlimit=steps, timeout=_LONGEST_MS, ctrl_c=False)
        return Solver(self, solver)


def _array_of(terms: Sequence[Term]) -> Any:
    return (z3.Ast * len(terms))(*[each.ast for each in terms])


def real(term: Term) -> Term:
    return z3.ToReal(term) if term.is_int() else term


class Solver:
    """A z3 solver with a limit on its steps."""

    def __init__(self, logic: Logic, solver: Any) -> None:
        self._logic, self._solver = logic, solver

    def add(self, truths: Iterable[Truth]) -> None:
        self._solver.add(self._logic.formula(self._logic.all_of(*truths)))

    def can_hold(self, *truths: Truth) -> bool | None:
        """Whether the truths can hold together, or None if z3 cannot tell."""
        asked = [self._logic.formula(each) for each in truths if each is not True]
        context = self._solver.ctx.ref()
        with solver_query(self._solver.ctx.interrupt):
            answer = z3.Z3_solver_check_assumptions(context, self._solver.solver, len(asked), _array_of(asked))
        return None if answer == z3.Z3_L_UNDEF else bool(answer == z3.Z3_L_TRUE)

    def blamed(self, truths: Sequence[Truth]) -> list[int]:
        """The unsatisfiable core after a no: the places of the truths that stood in the way."""
        core = {each.get_id() for each in self._solver.unsat_core()}
        return [at for at, each in enumerate(truths) if self._logic.formula(each).get_id() in core]

    def solution(self) -> Callable[[Term], Any]:
        """The model after a yes: it gives the bool or Fraction that a term has."""
        model = self._solver.model()

        def value_of(term: Term) -> Any:
            if type(term) is bool:
                return term
            found = model.eval(term, model_completion=True)
            if z3.is_bool(found):
                return z3.is_true(found)
            return Fraction((found.approx(12) if z3.is_algebraic_value(found) else found).as_string())

        return value_of


@dataclass(frozen=True, slots=True, eq=False)
class Symbolic:
    """A value as a z3 term, which means nothing while `null` holds. For a fact, list or object it is a mere token."""

    term: Term
    null: Truth = False
    is_rough: bool = False  # it may have been rounded, as 1 / 3 is
    place: Path | None = None  # of the input that it is
    known: Any = NOT_KNOWN


def sort_of(type_: Type) -> Sort:
    type_ = without_null(type_)
    return "Bool" if type_ is types.BOOL else "Real" if type_ in types.FRACTIONS else "Int"


def is_text(type_: Type) -> bool:
    """Whether values are encoded as texts. So are the names of an open enum, whose numbers are not known."""
    type_ = without_null(type_)
    return type_ in (types.STRING, types.CHAR) or (isinstance(type_, EnumType) and type_.is_open)


def is_ordered(type_: Type) -> bool:
    """Whether values lie on a scale, as numbers, times and durations do."""
    type_ = without_null(type_)
    return type_ in types.NUMBERS or type_ in (types.DATETIME, types.TIMESPAN)


def is_simple(type_: Type) -> bool:
    """Whether a term stands for the value itself, and is not a mere token."""
    type_ = without_null(type_)
    return is_ordered(type_) or type_ in (types.BOOL, types.STRING, types.CHAR) or isinstance(type_, EnumType)


class Encoder(Logic):
    """Encodes values as terms. Texts are numbered as they are met, and any other number is some other text."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: dict[Any, int] = {}

    def code_of(self, value: Any, type_: Type) -> Any:
        """The number or bool that stands for a value. Raises ValueError for NaN and the infinities."""
        type_ = without_null(type_)
        if is_text(type_):
            return self.texts.setdefault(value, len(self.texts))
        if isinstance(type_, EnumType):
            return type_.number_of(value)
        if type_ in (types.DATETIME, types.TIMESPAN):
            return dates.ticks_of(value)
        return _fraction(str(value)) if type_ in types.FRACTIONS else value

    def term_of(self, code: Any, type_: Type) -> Term:
        return code if without_null(type_) is types.BOOL else self.number(code, sort_of(type_))

    def constant(self, value: Any, type_: Type) -> Symbolic:
        if value is None:
            return Symbolic(self.term_of(False if sort_of(type_) == "Bool" else 0, type_), True, known=None)
        return Symbolic(self.term_of(self.code_of(value, type_), type_), known=value)

    def meant_by(self, code: Any, type_: Type) -> Any:
        """The value that a code stands for."""
        type_ = without_null(type_)
        if is_text(type_):
            return [*self.texts][int(code)] if 0 <= code < len(self.texts) else f"Other {abs(code)}"
        if isinstance(type_, EnumType):
            return type_.value_numbered(int(code))
        if type_ in (types.DATETIME, types.TIMESPAN):
            return (dates.date_at if type_ is types.DATETIME else dates.span_of)(int(code))
        if type_ is types.DECIMAL:
            return Decimal(code.numerator) / code.denominator
        return code if type_ is types.BOOL else float(code) if type_ in types.FRACTIONS else int(code)

    def either(self, truth: Truth, first: Symbolic, second: Symbolic) -> Symbolic:
        if first is second or type(truth) is bool:
            return second if truth is False else first
        term, null = self.choose(truth, first.term, second.term), self.choose(truth, first.null, second.null)
        return Symbolic(term, null, first.is_rough or second.is_rough, first.place or second.place)

    def same(self, first: Symbolic, second: Symbolic) -> Truth:
        both_null = self.all_of(first.null, second.null)
        equal = self.unless(self.apply(first.term, "==", second.term), self.any_of(first.null, second.null))
        return self.any_of(both_null, equal)
