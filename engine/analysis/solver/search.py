"""Proves that something cannot happen, or finds inputs on which it does that a person could have typed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import chain, islice, product
from typing import Any, TypeAlias

from engine.analysis.solver.formulas import DAY, Solver, Term, Truth, is_ordered, is_simple, is_text, real, sort_of
from engine.analysis.solver.state import Input, SampledFunction, World, kind_of
from engine.background import paced
from engine.debugging.changes import value_in
from engine.facts.values import ABSENT, converter
from engine.library.dates import ticks_of
from engine.model import types
from engine.model.errors import RuleError
from engine.model.types import BOOL, CHAR, DATETIME, NUMBERS, STRING, TIMESPAN, EnumType, ListType, Type, without_null

_ROUND = [1, 0, *(digit * 10**power for power in range(7) for digit in (1, 2, 3, 5))]
_SMALL = [Fraction(1, 2), Fraction(1, 10), Fraction(1, 100), -1, -10]
_TEXTS = ("Other", "", "A", "Some longer text", "other")
_DATES = [ticks_of(datetime(2025, month, 1)) for month in range(1, 13)]
_DATES += [ticks_of(datetime(year, 6, day)) for year, day in {2024: 15, 2020: 28, 2000: 30, 1950: 20, 2030: 9}.items()]

Solution: TypeAlias = Callable[[Term], Any]

_STEPS = 2_000_000  # up to a second
_QUICK_STEPS = 300_000
_SECONDS, _QUICK_SECONDS = 4, 1  # of the processor's time, for all the questions of one search
_MOST_DEFEATS = 4
_TRIES = 3
_ONE_BY_ONE = 25  # preferences are given up singly this often, and then in groups
_MOST_ROUNDS = 60

_USUAL = {"number": 10, BOOL: False, STRING: "Other", CHAR: "A", DATETIME: datetime(2025, 1, 1), TIMESPAN: timedelta(1)}
_MOST_CONSTANTS = 40
_MOST_PROBED, _LONGEST_PROBE = 5, 1000


class SolverSearch:
    """Asks z3 about the formulas of one world, within a budget of time."""

    def __init__(self, world: World) -> None:
        self._world, self._logic = world, world.logic
        self._defeats, self._spent = 0, 0.0
        self._solvers: dict[tuple[int, int], tuple[Solver, list[int]]] = {}

    def _solver(self, knowing: int, steps: int = _STEPS) -> Solver:
        """A solver that knows the first so many of the world's lists, which may have grown since the last query."""
        world = self._world
        if (knowing, steps) not in self._solvers:
            self._solvers[knowing, steps] = self._logic.solver(steps), [0] * knowing
        solver, told = self._solvers[knowing, steps]
        for at, truths in enumerate((world.certain, world.exact, world.ideal)[:knowing]):
            if len(truths) > told[at]:
                solver.add(truths[told[at] :])
                told[at] = len(truths)
        return solver

    def is_impossible(self, goal: Truth, *, is_quick: bool = False) -> bool:
        """Whether the goal is proved impossible. False may mean only that no proof was found."""
        if not is_quick or type(goal) is bool:
            return self.can_be(goal) is False
        return self._asked(self._solver(1, _QUICK_STEPS), goal, seconds=_QUICK_SECONDS) is False

    def _asked(self, solver: Solver, *truths: Truth, seconds: float = _SECONDS) -> bool | None:
        """Asks z3, unless these formulas have defeated it a few times or kept it busy, as they would again."""
        if self._defeats >= _MOST_DEFEATS or self._spent > seconds:
            return None
        start = time.thread_time()
        answer = solver.can_hold(*truths)
        self._spent += time.thread_time() - start
        self._defeats += answer is None
        return answer

    def can_be(self, goal: Truth, *, roughly: bool = False) -> bool | None:
        """Whether the goal can hold: False is a proof, None says that z3 gave up, and True counts unknowns as possible.

        `roughly` is quicker, for leaving out what products and roundings come to.
        """
        if type(goal) is bool:
            return goal
        if (rough := self._asked(self._solver(1), goal)) is False or roughly or not self._world.exact:
            return rough
        return self._asked(self._solver(2), goal)

    def any_solution(self, goal: Truth) -> Solution | None:
        """A rough solution that may have strange values, for the price of one quick query."""
        solver = self._solver(1, _QUICK_STEPS)
        return solver.solution() if self._asked(solver, goal, seconds=_QUICK_SECONDS) else None

    def solutions(
        self, goal: Truth, hopes: Sequence[Truth] = (), near: dict[str, Any] | None = None
    ) -> Iterator[Solution]:
        """A few different solutions, in case the engine does not bear one out. `hopes` are given up last."""
        logic, world = self._logic, self._world
        for attempt in range(_TRIES if goal is not False else 0):
            preferences = _preferences_of(world, near)
            wishes = [_Preference(each, iter(()), given_up=9) for each in (*hopes, logic.all_of(*world.uneventful))]
            solution = self._preferred(goal, [*preferences, *wishes])
            if solution is None:
                return
            yield solution
            changes = [logic.negated(self._as_in(solution, each)) for each in preferences if each.term is not None]
            goal = logic.all_of(goal, logic.any_of(*changes))
            hopes = [*hopes, *(changes if attempt else ())]

    def _as_in(self, solution: Solution, preference: _Preference) -> Truth:
        """That an input has the value which it has in that solution."""
        return self._world.among(preference.term, [solution(preference.term)], preference.type)

    def _preferred(self, goal: Truth, preferences: list[_Preference]) -> Solution | None:
        solver, doubts = self._solver(3), 0
        for round_ in paced(range(_MOST_ROUNDS)):
            held = [each for each in preferences if each.wanted is not True]
            wanted = [each.wanted for each in held]
            answer = self._asked(solver, goal, *wanted)
            if answer:
                return self._polished(solver, goal, held)
            doubts += answer is None
            blamed = held if answer is None else [held[at] for at in solver.blamed(wanted)]
            if not blamed or doubts > 1:
                break
            least = min(each.given_up for each in blamed)
            blamed = [each for each in blamed if each.given_up == least]
            for each in blamed[-1:] if round_ < _ONE_BY_ONE and answer is not None else blamed:
                each.relax()
        return None

    def _polished(self, solver: Solver, goal: Truth, preferences: list[_Preference]) -> Solution:
        """Takes the best choice for each input that could not have its first, while the others stay as they are."""
        solution, world = solver.solution(), self._world
        loose = [each for each in preferences if each.given_up and each.term is not None]
        firm = [each.wanted for each in preferences if each not in loose]
        for preference in paced(loose[:12]):
            others = [self._as_in(solution, each) for each in loose if each is not preference]
            choices = [preference.best, *preference.choices()]
            low, high = 0, choices.index(code) if (code := solution(preference.term)) in choices else len(choices)
            while low < high:
                middle = (low + high) // 2
                is_better = world.among(preference.term, choices[low : middle + 1], preference.type)
                if self._asked(solver, goal, *firm, *others, is_better):
                    solution = solver.solution()
                    high = choices.index(solution(preference.term))
                else:
                    low = middle + 1
        return solution


@dataclass(eq=False)
class _Preference:
    """A soft constraint on an example. Each time that `wanted` stands in the way, the next of `fallbacks` follows."""

    wanted: Truth
    fallbacks: Iterator[Truth]
    term: Term = None
    type: Type = BOOL
    best: Any = None
    choices: Callable[[], Sequence[Any]] = tuple  # the next best codes, in order
    given_up: int = 0

    def relax(self) -> None:
        self.wanted = next(self.fallbacks, True)
        self.given_up += 1


def usual_value(type_: Type) -> Any:
    """The value that an example has where nothing calls for another."""
    type_ = without_null(type_)
    return next(iter(type_.numbers), "Other") if isinstance(type_, EnumType) else _USUAL.get(kind_of(type_))


def _preferences_of(world: World, near: dict[str, Any] | None) -> list[_Preference]:
    """The preferences for each input and sampled function. With `near`, the values of those facts are the best."""
    return [
        *(each for path, input_ in [*world.inputs.items()] for each in _of_input(world, input_, value_in(near, path))),
        *(_of_function(world, each) for each in world.sampled),
    ]


def _of_input(world: World, input_: Input, given: Any) -> Iterator[_Preference]:
    logic, member, value = world.logic, input_.member, input_.value
    type_, is_given = without_null(member.type), given is not ABSENT
    if not is_given and member.default is not types.NO_DEFAULT:
        given = member.default
    is_null = given is None or (given is ABSENT and member.is_optional and is_simple(type_))
    if value.null is not False:
        yield _Preference(value.null if is_null else logic.negated(value.null), iter(()))
    if isinstance(type_, ListType):
        length, items = world.length(value.term), len(given) if isinstance(given, list) else 1
        yield _Preference(length == items, iter([length <= most for most in (world.most_items, 12, 200)]))
    if not is_simple(type_):
        return
    best = logic.code_of(usual_value(type_), type_)
    if given is not None and given is not ABSENT:
        with suppress(ValueError, RuleError):
            best = logic.code_of(converter(type_)(given), type_)

    def choices() -> list[Any]:
        found = codes_for(world, type_)
        if is_given and is_ordered(type_):  # the nearest first, and for a whole number other whole ones
            found.sort(key=lambda each: (best % 1 == 0 != each % 1, abs(each - best)))
        return found

    wanted = logic.apply(value.term, "==", logic.term_of(best, type_))
    yield _Preference(wanted, _fallbacks(world, value.term, type_, choices), value.term, type_, best, choices)


def _fallbacks(world: World, term: Term, type_: Type, choices: Callable[[], Sequence[Any]]) -> Iterator[Truth]:
    logic = world.logic
    if type_ is not BOOL:
        yield world.among(term, choices(), type_)
    if is_text(type_):
        yield term >= 0
    elif type_ in (DATETIME, TIMESPAN):
        is_recent = type_ is TIMESPAN or world.within(term, range(_DATES[0] - 50_000 * DAY, _DATES[0] + 50_000 * DAY))
        yield from (logic.all_of(term % step == 0, is_recent) for step in (DAY, 10**7))
    elif type_ in NUMBERS:
        for scale, bounds in ((1, range(1000)), (1, range(10**6)), (100, range(-(10**6), 10**6)), (10**6, None)):
            is_typable = sort_of(type_) == "Int" or real(logic.rounded(term * scale, "Floor")) == term * scale
            yield logic.all_of(is_typable, bounds is None or world.within(term, bounds))


def codes_for(world: World, type_: Type) -> list[Any]:
    """Round values, and those at and beside what the rules name."""
    type_ = without_null(type_)
    named = [*world.constants.get(kind_of(type_), ())]
    if is_text(type_):
        spare = _TEXTS if type_ is STRING else () if isinstance(type_, EnumType) else "AB"
        found = [*named, *(world.logic.code_of(each, type_) for each in (*spare, *getattr(type_, "numbers", ())))]
        if type_ is STRING and world.sampled:
            found += (world.logic.code_of(each, type_) for each in _probing_texts(world))
    elif isinstance(type_, EnumType):
        found = [*type_.numbers.values()]
    elif type_ in NUMBERS:
        beside = [each + step for step in (0, 1, -1) for each in named[:_MOST_CONSTANTS]]
        whole = sorted({*_ROUND, *(each for each in beside if each == int(each) and each >= 0)}, key=lambda e: e or 1.5)
        cents = [each + Fraction(step, 100) for step in (1, -1) for each in named[:_MOST_CONSTANTS]]
        found = [*whole, *_SMALL, *beside, *cents]
        found = found if sort_of(type_) == "Real" else [int(each) for each in found if each == int(each)]
    elif type_ is BOOL:
        found = [False, True]
    else:
        usual = _DATES if type_ is DATETIME else [each * DAY for each in _ROUND[:14]]
        found = [*usual, *(each + step for step in (0, DAY, -DAY) for each in named[:_MOST_CONSTANTS])]
    return [*dict.fromkeys(found)]


def _probing_texts(world: World) -> Iterator[str]:
    """Near misses of the texts that the rules name, and texts about as long as the numbers that they name."""
    for code in islice(world.constants.get(STRING, ()), _MOST_PROBED):
        text = world.logic.meant_by(code, STRING)
        yield from (text.swapcase(), f"{text} X", f"X {text}", f"{text} ")
    for number in islice(world.constants.get("number", ()), _MOST_PROBED):
        yield from ("X" * (int(number) + step) for step in (0, 1, -1) if 0 < number <= _LONGEST_PROBE)


def tried_out(world: World) -> Truth:
    """That each function which z3 knows nothing of has an argument on which it was run, and so its true result."""
    return world.logic.all_of(*(_of_function(world, each).wanted for each in world.sampled))


def known_results(world: World) -> Iterator[Truth]:
    """What those functions certainly give, and cannot give, for the texts that the rules name."""
    logic = world.logic
    for function, code in product(world.sampled, [*world.constants.get(STRING, ())][:_MOST_CONSTANTS]):
        if without_null(function.type) is STRING:
            given = logic.constant(text := logic.meant_by(code, STRING), STRING)
            with suppress(RuleError, ValueError, OverflowError):
                result = logic.constant(function.call(text), function.returns)
                is_other = logic.negated(logic.same(function.argument, given))
                yield logic.any_of(is_other, logic.same(function.result, result))
                if function.tidies and result.known != text:
                    yield logic.negated(logic.same(function.result, given))


def _of_function(world: World, function: SampledFunction) -> _Preference:
    logic, type_, options = world.logic, function.type, []
    hinted = (logic.code_of(each, type_) for each in function.hints if without_null(type_) is STRING)
    codes = codes_for(world, type_)
    for code in dict.fromkeys(chain(hinted, islice(codes, 50), codes[-_MOST_CONSTANTS:])):
        with suppress(RuleError, ValueError, OverflowError):
            result = logic.constant(function.call(logic.meant_by(code, type_)), function.returns)
            is_argument = world.among(function.argument.term, [code], type_)
            options.append(logic.all_of(is_argument, logic.same(function.result, result)))
    return _Preference(logic.any_of(function.argument.null, *options), iter(()))
