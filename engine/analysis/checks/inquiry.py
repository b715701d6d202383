"""What the checks of one ruleset share: the solver, the engine, and what has been found so far."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from engine.analysis.checks.effects import Effects
from engine.analysis.checks.findings import Assumption, Doubt, Finding, reason_to_waive
from engine.analysis.solving.examples import Examples
from engine.analysis.solving.logic import Truth
from engine.analysis.solving.replays import Replay, candidates
from engine.analysis.solving.runs import Entry, Run, size_of
from engine.analysis.solving.values import Coding, is_simple
from engine.analysis.solving.world import World
from engine.background import paced
from engine.debugging.changes import value_in
from engine.facts.access import ABSENT
from engine.facts.values import converter
from engine.language.checking import Checked, CheckedRule
from engine.language.dependencies import positions_in
from engine.model.types import NO_DEFAULT, NUMBERS, without_null

T = TypeVar("T")
Facts = dict[str, Any]

_SECONDS = 5  # of the processor's time that one kind of check may take; what is left then is not checked
_MOST_FINDINGS = 50  # of one kind
_MOST_HALTS = 20
_LARGEST_WHOLE = 2500  # rules and rows
USUAL_START = "the facts leave the members that rules set at their defaults"


@dataclass(frozen=True, slots=True)
class Answer:
    """With neither an example nor a proof that there is none, the matter is not checked."""

    example: Facts | None = None
    is_ruled_out: bool = False
    words: str = ""
    assumed: str = ""  # for it to be ruled out


class Inquiry:
    def __init__(self, checked: Checked) -> None:
        self.checked = checked
        self.logic = Coding()
        self.effects = Effects(checked)
        self.replay = Replay(checked)
        self.examples = Examples(checked)
        self.is_inference = checked.scope.has_working_memory
        self.findings: list[Finding] = []
        self._doubts: dict[str, dict[str, None]] = {}
        self._assumed: dict[tuple[str, str], dict[str, None]] = {}
        self._runs: dict[tuple[int, bool, bool], Run] = {}

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return tuple(Doubt(code, tuple(rules)) for code, rules in self._doubts.items())

    @property
    def assumed(self) -> tuple[Assumption, ...]:
        return tuple(Assumption(code, tuple(rules), words) for (code, words), rules in self._assumed.items())

    def assume(self, code: str, rules: Iterable[CheckedRule], words: str) -> None:
        self._assumed.setdefault((code, words), {}).update(dict.fromkeys(each.rule.name for each in rules))

    def report(
        self,
        code: str,
        rules: Sequence[CheckedRule],
        message: str,
        example: Facts | None = None,
        row: int | None = None,
    ) -> None:
        names = tuple(each.rule.name for each in rules)
        self.findings.append(Finding(code, message, tuple(("rule", each.index) for each in rules), names, example, row))

    def doubt(self, code: str, rules: Iterable[CheckedRule]) -> None:
        self._doubts.setdefault(code, {}).update(dict.fromkeys(each.rule.name for each in rules))

    def settle(
        self, code: str, rules: Sequence[CheckedRule], answer: Answer, message: str, row: int | None = None
    ) -> bool:
        """Whether there is now a finding that the author has to deal with."""
        if answer.example is not None:
            self.report(code, rules, message, answer.example, row)
            return reason_to_waive(self.checked.ruleset, self.findings[-1]) is None
        if not answer.is_ruled_out:
            self.doubt(code, rules)
        elif answer.assumed:
            self.assume(code, rules, answer.assumed)
        return False

    def within_means(self, code: str, cases: Iterable[tuple[CheckedRule, T]]) -> Iterator[tuple[CheckedRule, T]]:
        """As many cases as there is time for, and as anyone would read the findings of."""
        end, most = time.thread_time() + _SECONDS, len(self.findings) + _MOST_FINDINGS
        for case in paced(cases):
            if time.thread_time() < end and len(self.findings) < most:
                yield case
            else:
                self.doubt(code, case[:1])

    def entries(self, *positions: int) -> list[Entry]:
        return [(each, self.checked.agenda[each]) for each in positions]

    def alone(self, *positions: int, repeats: bool = False) -> Run:
        """Those rules by themselves, from any state of the facts."""
        return Run(World(self.logic), self.checked, self.entries(*positions), repeats=repeats)

    def halting_before(self, position: int) -> list[int]:
        return positions_in(self.effects.halting & ((1 << position) - 1))[:_MOST_HALTS]

    def leading_to(self, position: int, *, past_halts: bool = True, headings_only: bool = False) -> Run:
        """A rule by itself, or after the earlier ones that might halt the run."""
        halting = self.halting_before(position) if past_halts else []
        if (key := (position, bool(halting), headings_only)) not in self._runs:
            self._runs = {each: run for each, run in self._runs.items() if each[0] == position}
            self._runs[key] = self.alone(*halting, *(() if headings_only else (position,)))
            if headings_only:
                self._runs[key].approach(self.checked.agenda[position])
        return self._runs[key]

    @cached_property
    def whole(self) -> Run:
        return Run(World(self.logic), self.checked)

    @cached_property
    def can_run_whole(self) -> bool:
        """Whether the solver has a chance with all the rules at once."""
        return not self.is_inference and size_of(self.checked) <= _LARGEST_WHOLE

    @cached_property
    def is_followed_to_the_end(self) -> bool:
        return self.can_run_whole and self.whole.search.is_impossible(self.whole.unfinished)

    def usual_start(self, world: World, *, results_too: bool = False, given: Facts | None = None) -> Truth:
        """What the rules set starts at its default, and a result at 0. Anything else makes a strained example."""
        logic, starts = self.logic, []
        for path, each in world.inputs.items():
            member = each.member
            if member not in self.effects.set_members or value_in(given, path) is not ABSENT:
                continue
            if member.default is not NO_DEFAULT and is_simple(member.type):
                default = None if member.default is None else converter(member.type)(member.default)
                starts.append(logic.same(each.value, logic.constant(default, member.type)))
            elif results_too and member in self.effects.results and without_null(member.type) in NUMBERS:
                starts.append(logic.same(each.value, logic.constant(0, member.type)))
        return logic.all_of(*starts)

    def example(self, run: Run, goal: Truth, shows: Callable[[Facts], object]) -> Facts | None:
        return next(filter(shows, candidates(run, goal, self.examples)), None)

    def witness(
        self,
        position: int,
        goal: Callable[[Run], Truth],
        shows: Callable[[Facts], object],
        *,
        headings_only: bool = False,
    ) -> Answer:
        """Most matters are settled by the rule in question alone. The others need all that comes before it."""
        alone = self.leading_to(position, past_halts=False, headings_only=headings_only)
        if alone.search.is_impossible(goal(alone)):
            return Answer(is_ruled_out=True)
        run = self.leading_to(position, headings_only=headings_only)
        example = self.example(run, self.logic.all_of(goal(run), self.usual_start(run.world)), shows)
        return self.in_whole(goal, shows) if example is None else Answer(example)

    def in_whole(self, goal: Callable[[Run], Truth], shows: Callable[[Facts], object]) -> Answer:
        if not self.can_run_whole:
            return Answer()
        wanted = self.logic.all_of(goal(self.whole), self.usual_start(self.whole.world))
        if self.whole.search.is_impossible(wanted):
            assumed = "" if self.whole.search.is_impossible(goal(self.whole)) else USUAL_START
            return Answer(is_ruled_out=self.is_followed_to_the_end, assumed=assumed)
        return Answer(self.example(self.whole, wanted, shows))


def named(rule: CheckedRule) -> str:
    return f"“{rule.rule.name}”"
