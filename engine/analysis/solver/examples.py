"""Turns solutions into example facts, and runs them through the real engine."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, cached_property, partial
from itertools import islice
from math import isfinite
from typing import Any, NoReturn, TypeAlias

from engine.analysis.solver.formulas import Path, Term, Truth, is_simple
from engine.analysis.solver.runs import SymbolicRun
from engine.analysis.solver.search import Solution, codes_for, usual_value
from engine.analysis.solver.state import World
from engine.analysis.wording import changes_words
from engine.background import give_way
from engine.debugging.changes import value_in
from engine.debugging.recording.coverage import CoverageRunner
from engine.debugging.recording.stand_ins import StandIn
from engine.debugging.rewriting import rewritten
from engine.execution.loading import RuleSource
from engine.execution.rules import Rules
from engine.facts.json_codec import json_value
from engine.facts.values import ABSENT, neutral_value
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import asked_paths, calls_host, code_of, every_node, fields_read, find_all
from engine.language.typed import Field, Invoke, Store, Typed
from engine.model.errors import RuleError, RunError
from engine.model.types import NO_DEFAULT, NUMBERS, STRING, FactMember, FactType, ListType, without_null

Facts: TypeAlias = dict[str, Any]  # as JSON gives them

_DEEPEST = 6
_LONGEST_LIST = 200

_RUN_SECONDS = 5
_MOST_VARIANTS = 40
_OUTSIDE = "Outside"
# These say that the facts or the replay fell short, and nothing about the rules.
_INCONCLUSIVE = (_OUTSIDE, "Cancelled", "MissingValue", "InvalidFact", "File", "Check")


class ExampleBuilder:
    """Makes facts, as JSON gives them, from a solution: the members that rules read, save those at their defaults."""

    def __init__(self, *versions: Checked) -> None:
        self._checked = versions[-1]
        roots = [node for each in versions for node in each.nodes]
        self._read = _names(fields_read(roots, every_node(roots)))
        self._written = _names(each.target for each in find_all(Store, roots))

    def candidates(self, run: SymbolicRun, goal: Truth, near: Facts | None = None) -> Iterator[Facts]:
        """Facts on which the goal should hold."""
        hopes = [run.logic.negated(each) for each in (run.lost, run.failed)]
        for solution in run.search.solutions(goal, hopes, near):
            yield (lean := self._facts(run.world, solution, near))
            if (full := self._facts(run.world, solution, near, is_full=True)) != lean:
                yield full

    def any_facts(self, run: SymbolicRun, goal: Truth) -> Facts | None:
        """Such facts, quickly, for the engine alone: a person would find their values strange."""
        solution = run.search.any_solution(run.logic.unless(goal, run.failed))
        try:
            return None if solution is None else self._facts(run.world, solution)
        except (ArithmeticError, ValueError, RuleError):  # a value lies beyond its type
            return None

    def variants(self, run: SymbolicRun, goal: Truth) -> Iterator[Facts]:
        """Such facts with each input in turn at other likely values, for code that the solver cannot see into."""
        world = run.world
        for solution in islice(run.search.solutions(goal, [run.logic.negated(run.failed)]), 1):
            for each in [each for each in world.inputs.values() if is_simple(each.member.type)]:
                for code in codes_for(world, each.member.type)[:_MOST_VARIANTS]:
                    yield self._facts(world, partial(_except, solution, each.value.term, code))

    def _facts(self, world: World, solution: Solution, near: Facts | None = None, *, is_full: bool = False) -> Facts:
        """The facts. With `near`, a copy of those that differs only where it must. Full facts have outputs too.

        In inference mode, `near` must have a list for each type.
        """
        filler = _Filler(world, solution, near, self._read | self._written if is_full else self._read, self._written)
        if not self._checked.scope.has_working_memory:
            return filler.fact((), self._checked.root)
        memory: dict[str, Any] = deepcopy(near or {})
        nodes: dict[str, list[FactType]] = {}
        for (name, number), type_ in world.slots.items():
            fact = filler.fact((name, number), type_)
            if type_.document:
                nodes.setdefault(type_.document, []).append(_with_defaults(type_, fact))
            elif isinstance(number, int):
                memory.setdefault(str(name), [])[number : number + 1] = [fact]
        for document, types in nodes.items():
            from engine.facts.xml.skeletons import skeleton  # lxml is slow to import

            others = [e for e in self._checked.fact_types.values() if e.document == document]
            memory.setdefault(document, [skeleton(document, [*others, *types], asked_paths(self._checked.nodes))])
        return {name: each[0] if len(each) == 1 and near is None else each for name, each in memory.items()}


def _except(solution: Solution, changed: Term, code: Any, term: Term) -> Any:
    return code if term is changed else solution(term)


def _names(nodes: Iterable[Typed]) -> set[str]:
    return {each.member.name for each in nodes if isinstance(each, Field)}


def _with_defaults(type_: FactType, fact: dict[str, Any]) -> FactType:
    """The type with the fact's values as its defaults, which a blank XML document then shows."""
    given = (replace(each, default=fact[name]) for name, each in type_.members.items() if fact.get(name) is not None)
    return replace(type_, members={each.name: each for each in given})


class _Filler:
    def __init__(
        self, world: World, solution: Solution, near: Facts | None, wanted: set[str], written: set[str]
    ) -> None:
        self._world, self._solution, self._near = world, solution, near
        self._wanted, self._written = wanted, written

    def fact(self, path: Path, type_: FactType) -> Facts:
        given = value_in(self._near, path)
        fact: dict[str, Any] = deepcopy(given) if isinstance(given, dict) else {}
        for name, member in type_.members.items():
            is_open = name not in fact or (*path, name) in self._world.inputs
            if name in self._wanted and is_open and not member.is_computed and len(path) < _DEEPEST:
                value = self._value((*path, name), member)
                implied = member.default if member.default is not NO_DEFAULT else None if member.is_optional else ABSENT
                if value is not ABSENT and value != fact.get(name, implied):
                    fact[name] = value
        return fact

    def _value(self, path: Path, member: FactMember) -> Any:
        world, type_ = self._world, without_null(member.type)
        value = world.inputs[path].value if path in world.inputs else None
        if value is None and (member.default is not NO_DEFAULT or member.is_optional):
            return ABSENT
        if self._solution(world.absent.get(path, False)):
            return ABSENT
        if value is not None and self._solution(value.null):
            return None
        if isinstance(type_, FactType):
            return self.fact(path, type_)
        if isinstance(type_, ListType):
            return self._items(path, type_, 1 if value is None else int(self._solution(world.length(value.term))))
        if not is_simple(type_):
            return neutral_value(type_)
        if value is not None:
            return json_value(world.logic.meant_by(self._solution(value.term), type_), type_)
        is_output = member.name in self._written and (type_ in NUMBERS or type_ is STRING)
        return neutral_value(type_) if is_output else json_value(usual_value(type_), type_)

    def _items(self, path: Path, type_: ListType, length: int) -> Sequence[Any]:
        given, member = value_in(self._near, path), FactMember("", type_.item)
        kept = deepcopy(given) if isinstance(given, list) else []
        return [
            kept[at] if at < len(kept) and (*path, at) not in self._world.inputs else self._value((*path, at), member)
            for at in range(min(length, _LONGEST_LIST))
        ]


@dataclass(frozen=True, slots=True)
class ExampleResult:
    """How the run of an example ended."""

    facts: Any = None
    halted: bool = False
    error: RuleError | None = None
    branches: Counter[tuple[int, bool]] = field(default_factory=Counter)
    rows: Counter[tuple[int, int]] = field(default_factory=Counter)

    @property
    def failure(self) -> str:
        return self.error.kind if self.error else ""

    @property
    def is_conclusive(self) -> bool:
        return self.failure not in _INCONCLUSIVE

    def fails_in(self, rule: CheckedRule, *kinds: str) -> bool:
        return self.error is not None and self.error.rule == rule.rule.name and self.error.kind in kinds

    def differs_from(self, other: ExampleResult) -> bool:
        """Whether the facts or the errors differ, and both runs were conclusive."""
        if not (self.is_conclusive and other.is_conclusive):
            return False
        return self.failure != other.failure or self.facts != other.facts


def difference_words(old: ExampleResult, new: ExampleResult) -> str:
    """What the second run gives, beside the first."""
    if new.error:
        return f"the run fails ({new.failure}){f' and not with {old.failure}' if old.error else ''}"
    if old.error:
        return f"the run no longer fails ({old.failure})"
    return changes_words(old.facts, new.facts) or f"the run {'halts' if new.halted else 'no longer halts'}"


class _Deadline:
    def __init__(self) -> None:
        self._end = time.monotonic() + _RUN_SECONDS

    def is_set(self) -> bool:
        give_way()
        return time.monotonic() > self._end


class ExampleRunner:
    """Runs made-up facts. They never reach a host's code, which might act on them.

    `callees` are the rulesets that `Run` names. With any other, a run comes to no conclusion.
    """

    def __init__(self, checked: Checked, callees: Mapping[str, Checked | None] | None = None) -> None:
        self._checked, self._callees = checked, callees or {}

    @cached_property
    def _trial(self) -> CoverageRunner:
        checked = self._checked
        inside = rewritten(checked, _kept_inside) if any(map(calls_host, every_node(checked.nodes))) else checked
        inside = replace(inside, ruleset=replace(inside.ruleset, retriever=""))
        return CoverageRunner(inside, source=RuleSource.around(inside, cache(self._callee)))

    def _callee(self, name: str) -> Rules:
        if name not in self._callees:
            _refuse()
        if (callee := self._callees[name]) is None or callee.errors:
            raise RunError(f'"{name}" cannot be run', "It is not there, or has errors.")
        return ExampleRunner(callee, self._callees)._trial.rules

    def __call__(self, facts: Facts) -> ExampleResult:
        try:
            outcome = self._trial.run(facts, _Deadline())
            after = _by_value(self._trial.rules.plain(outcome.result.facts))
        except RuleError as error:
            return ExampleResult(error=error.with_traceback(None))
        if self._checked.scope.has_working_memory:
            after = {name: sorted(group, key=_order) for name, group in after.items() if group}
        return ExampleResult(after, outcome.result.halted, None, outcome.branches, outcome.rows)


def _by_value(value: Any) -> Any:
    """The value with each double as the digits that it shows, so that its 0.1 equals a decimal's."""
    if isinstance(value, dict):
        return {name: _by_value(each) for name, each in value.items()}
    if isinstance(value, list):
        return [*map(_by_value, value)]
    if isinstance(value, float):
        return Decimal(repr(value)) if isfinite(value) else repr(value)
    return value


def _order(fact: Any) -> str:
    return str(sorted(fact.items()) if isinstance(fact, dict) else fact)


def _refuse(*arguments: Any) -> NoReturn:
    raise RunError(_OUTSIDE, "The run needs code that is not part of the rules.")


def _kept_inside(node: Typed) -> Typed:
    if isinstance(node, Invoke) and calls_host(node) and not isinstance(code_of(node.callee), StandIn):
        code: dict[str, Any] = {name: _refuse for name in ("call", "get", "set") if getattr(node.callee, name, None)}
        return replace(node, callee=replace(node.callee, **code))
    return node
