"""Proves that something cannot happen, or suggests inputs on which it does."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from engine.analysis.solving.logic import Solver, Term, Truth
from engine.analysis.solving.tastes import Taste, tastes_of
from engine.analysis.solving.world import World
from engine.background import paced

Solution: TypeAlias = Callable[[Term], Any]

_STEPS = 2_000_000  # up to a second
_QUICK_STEPS = 300_000
_SECONDS, _QUICK_SECONDS = 4, 1  # of the processor's time, for all the questions of one search
_MOST_DEFEATS = 4
_TRIES = 3
_ONE_BY_ONE = 25  # tastes are given up singly this often, and then in groups
_MOST_ROUNDS = 60


class Search:
    def __init__(self, world: World) -> None:
        self._world, self._logic = world, world.logic
        self._defeats, self._spent = 0, 0.0
        self._solvers: dict[tuple[int, int], tuple[Solver, list[int]]] = {}

    def _solver(self, knowing: int, steps: int = _STEPS) -> Solver:
        """One that knows the first so many of these. The world may have grown since it was last asked."""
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
        """True is a proof. False may mean only that none was found."""
        if not is_quick or type(goal) is bool:
            return self.can_be(goal) is False
        return self._asked(self._solver(1, _QUICK_STEPS), goal, seconds=_QUICK_SECONDS) is False

    def _asked(self, solver: Solver, *truths: Truth, seconds: float = _SECONDS) -> bool | None:
        """Formulas that have defeated z3 a few times, or have kept it busy, will go on doing so."""
        if self._defeats >= _MOST_DEFEATS or self._spent > seconds:
            return None
        start = time.thread_time()
        answer = solver.can_hold(*truths)
        self._spent += time.thread_time() - start
        self._defeats += answer is None
        return answer

    def can_be(self, goal: Truth, *, roughly: bool = False) -> bool | None:
        """False is a proof, and None says that z3 gave up. True takes all that is not known to be possible.

        `roughly` is quicker, for leaving out what products and roundings come to.
        """
        if type(goal) is bool:
            return goal
        if (rough := self._asked(self._solver(1), goal)) is False or roughly or not self._world.exact:
            return rough
        return self._asked(self._solver(2), goal)

    def solutions(
        self, goal: Truth, hopes: Sequence[Truth] = (), near: dict[str, Any] | None = None
    ) -> Iterator[Solution]:
        """A few that differ, in case the engine does not bear one out. `hopes` are given up last."""
        logic, world = self._logic, self._world
        for attempt in range(_TRIES if goal is not False else 0):
            tastes = tastes_of(world, near)
            wishes = [Taste(each, iter(()), given_up=9) for each in (*hopes, logic.all_of(*world.uneventful))]
            solution = self._tasteful(goal, [*tastes, *wishes])
            if solution is None:
                return
            yield solution
            changes = [
                logic.negated(world.among(e.term, [solution(e.term)], e.type)) for e in tastes if e.term is not None
            ]
            goal = logic.all_of(goal, logic.any_of(*changes))
            hopes = [*hopes, *(changes if attempt else ())]

    def _tasteful(self, goal: Truth, tastes: list[Taste]) -> Solution | None:
        solver, doubts = self._solver(3), 0
        for round_ in paced(range(_MOST_ROUNDS)):
            held = [each for each in tastes if each.wanted is not True]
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
                each.give_way()
        return None

    def _polished(self, solver: Solver, goal: Truth, tastes: list[Taste]) -> Solution:
        """Takes the best choice for each input that could not have its first, while the others stay as they are."""
        solution, world = solver.solution(), self._world
        loose = [each for each in tastes if each.given_up and each.term is not None]
        firm = [each.wanted for each in tastes if each not in loose]
        for taste in paced(loose[:12]):
            others = [world.among(e.term, [solution(e.term)], e.type) for e in loose if e is not taste]
            choices = [taste.best, *taste.choices()]
            low, high = 0, choices.index(code) if (code := solution(taste.term)) in choices else len(choices)
            while low < high:
                middle = (low + high) // 2
                if self._asked(
                    solver, goal, *firm, *others, world.among(taste.term, choices[low : middle + 1], taste.type)
                ):
                    solution = solver.solution()
                    high = choices.index(solution(taste.term))
                else:
                    low = middle + 1
        return solution
