"""Code that finds a production's new matches and puts them on its agenda."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Sequence
from heapq import heappush
from typing import Any

from engine.compiler.code import HITS, Code, Local, define
from engine.compiler.inference.expressions import InferenceExpressions, entry_name
from engine.compiler.inference.network import AlphaMemory, DeltaJoin, JoinStep, MatcherConfig, ProductionPlan
from engine.runtime.agenda import BIRTH, FACT, MOST_UNFILED, PLACE, advance
from engine.runtime.budget import stop_if_cancelled

_NEWS = """
news = m.NEWS
if news:
    m.NEWS = []
    for ENTRY in news:
        BODY
"""
# Python nests at most 20 blocks, so a long join is cut into generators.
_MOST_LOOPS = 8
_LOOPS_AS_ONE = """
def loops():
    LOOPS
for NAMES in loops():
    BODY
"""
_WATCH = """
m.WATCHERS.unfiled.append((KEY, activation))
if LENGTH(m.WATCHERS.unfiled) > MOST:
    m.WATCHERS.file()
"""


class LoopWriter:
    """The loops that join a new entry to those of a production's other slots."""

    def __init__(self, code: Code, setting: MatcherConfig, plan: ProductionPlan) -> None:
        self._code = code
        self._may_be_younger = {each.slot for each in plan.seeds}
        self.expressions = InferenceExpressions(code, setting, plan)
        self.expressions.begin(plan.rule, "if", plan.condition)

    def around(self, seed: DeltaJoin, body: Callable[[], list[ast.stmt]]) -> list[ast.stmt]:
        code, expressions = self._code, self.expressions
        lines = [code.branch(expressions.tests(seed.last_tests), body())]
        steps = [*seed.steps]
        lines = self._loops(seed, steps[-_MOST_LOOPS:], lines)
        while steps := steps[:-_MOST_LOOPS]:
            names = [entry_name(each.slot) for each in steps[-_MOST_LOOPS:]]
            giving = code.fill("yield ENTRIES", ENTRIES=code.tuple_of([*map(code.load, names)]))
            target = code.tuple_of([*map(code.store, names)], is_target=True)
            lines = code.fill(
                _LOOPS_AS_ONE, LOOPS=self._loops(seed, steps[-_MOST_LOOPS:], giving), NAMES=target, BODY=lines
            )
        if seed.slot is not None and any(each.slot in self._may_be_younger for each in seed.steps):
            lines = code.fill("birth = VALUE", VALUE=code.item(entry_name(seed.slot), BIRTH)) + lines
        return [code.branch(expressions.tests(seed.tests), lines)]

    def _loops(self, seed: DeltaJoin, steps: Sequence[JoinStep], body: list[ast.stmt]) -> list[ast.stmt]:
        code = self._code
        for step in reversed(steps):
            assert seed.slot is not None
            templates = ["ENTRY[FACT] is not None"] if seed.is_streamed and step.lookup.memory.can_lose else []
            if step.slot in self._may_be_younger:
                # Of entries born together, the one in the earliest slot counts as the youngest.
                templates.append("ENTRY[BIRTH] < birth" if step.slot < seed.slot else "ENTRY[BIRTH] <= birth")
            entry = Local(entry_name(step.slot))
            tests = [code.expression(each, ENTRY=entry, BIRTH=BIRTH, FACT=FACT) for each in templates]
            body = self._loop(step, tests, body, in_order=seed.is_streamed)
            # A join may go on for ever without a firing.
            body = code.fill("if m.cancel is not None: STOP(m.cancel)", STOP=stop_if_cancelled) + body
        return body

    def _loop(self, step: JoinStep, tests: list[ast.expr], body: list[ast.stmt], *, in_order: bool) -> list[ast.stmt]:
        holes = {
            "TESTS": self._code.all_of([*tests, *map(self.expressions.test, step.tests)]),
            "ENTRIES": self.expressions.entries(step.lookup, in_order=in_order),
            "ENTRY": Local(entry_name(step.slot)),
        }
        return self._code.fill("for ENTRY in ENTRIES:\n if TESTS:\n  BODY", BODY=body, **holes)

    def if_promising(
        self, seed: DeltaJoin, entry: Local, changing: Container[AlphaMemory], body: list[ast.stmt]
    ) -> list[ast.stmt]:
        """A new entry is the youngest only in matches with entries that are there now, and often a glance finds none.

        The same fact may yet enter the memories in `changing`.
        """
        assert seed.slot is not None
        code, expressions = self._code, self.expressions
        steps = [each for each in seed.steps if each.lookup.memory not in changing]
        if steps and (first := steps[0]) is seed.steps[0] and first.lookup.probes:
            if first.tests:
                body = self._loop(first, [], [*body, ast.Break(**code.at)], in_order=False)
            else:
                holes = {"KEY": expressions.key(first.lookup.probes), "INDEX": first.lookup.found_in.cell}
                body = code.fill("if KEY in m.INDEX:\n BODY", BODY=body, **holes)
            body = code.fill("NAME = ENTRY", NAME=Local(entry_name(seed.slot)), ENTRY=entry) + body
        unrelated = [each.lookup.found_in.cell for each in steps if not each.lookup.probes]
        code.leave()
        return [code.branch(code.all_of([code.expression("m.INDEX", INDEX=each) for each in unrelated]), body)]


class JoinWriter:
    def __init__(self, setting: MatcherConfig, plan: ProductionPlan) -> None:
        self._setting = setting
        self._checked = setting.checked
        self._plan = plan
        self._names = [entry_name(each.number) for each in plan.slots]

    def _start(self) -> None:
        """Each function has its own `Code`, since its errors are found by their line."""
        self._code = Code(self._setting.options)
        self._loops = LoopWriter(self._code, self._setting, self._plan)
        self._expressions = self._loops.expressions

    def holds(self) -> Callable[..., bool]:
        self._start()
        code = self._code
        body = code.fill("NAMES = entries", NAMES=code.tuple_of([*map(code.store, self._names)], is_target=True))
        body += code.fill("return TESTS", TESTS=self._expressions.tests(self._plan.aggregate_tests))
        return define(code, self._checked, "holds(m, entries)", body, f"Tests the aggregates of {self._plan.label}")

    def match(self) -> Callable[..., None]:
        streams = {seed: self._stream(seed) for seed in self._plan.seeds if seed.is_streamed}
        self._start()
        code, body = self._code, []
        for seed in self._plan.seeds:
            entry = Local("nothing" if seed.slot is None else entry_name(seed.slot))
            if seed.is_streamed:
                holes = {"ADVANCE": advance, "AGENDA": self._plan.production.agenda, "STREAM": streams[seed]}
                joining = code.fill("ADVANCE(m.AGENDA, STREAM(m, ENTRY))", ENTRY=entry, **holes)
            else:
                joining = self._joining(seed)
            if seed.slot is not None and self._plan.memories[seed.slot].can_lose:
                joining = code.fill("if ENTRY[FACT] is not None:\n BODY", ENTRY=entry, FACT=FACT, BODY=joining)
            body += code.fill(_NEWS, NEWS=seed.news, ENTRY=entry, BODY=joining)
        return define(code, self._checked, "join(m)", body, f"Finds the new matches of {self._plan.label}")

    def _stream(self, seed: DeltaJoin) -> Callable[..., Any]:
        assert seed.slot is not None
        self._start()
        signature, purpose = f"stream(m, {entry_name(seed.slot)})", f"Yields one entry's matches of {self._plan.label}"
        return define(self._code, self._checked, signature, self._joining(seed), purpose)

    def _joining(self, seed: DeltaJoin) -> list[ast.stmt]:
        return self._loops.around(seed, lambda: self._found(seed))

    def _found(self, seed: DeltaJoin) -> list[ast.stmt]:
        """What to do with entries that pass every test but the aggregates."""
        code, plan, production = self._code, self._plan, self._plan.production
        holds = self._expressions.tests(plan.aggregate_tests)
        keys = [(watchers, self._expressions.key(probes)) for watchers, probes in plan.watches]
        code.leave()
        head = [*(code.item(name, PLACE) for name in self._names), code.tuple_of([*map(code.load, self._names)])]
        body: list[ast.stmt] = []
        activation = code.load(HITS.name) if plan.carries_hits else code.constant(None)
        if plan.watches:
            holes = {"PRODUCTION": production, "ENTRIES": head[-1], "HOLDS": holds}
            body += code.fill("holds = HOLDS\nactivation = [ENTRIES, PRODUCTION, holds, holds]", **holes)
            for watchers, key in keys:
                body += code.fill(_WATCH, WATCHERS=watchers, KEY=key, LENGTH=len, MOST=MOST_UNFILED)
            holds, activation = code.load("holds"), code.load("activation")
        if seed.is_streamed:
            assert seed.slot is not None
            holes = {"ITEM": code.tuple_of([*head, activation]), "SEED": code.item(entry_name(seed.slot), FACT)}
            queue = code.fill("yield ITEM\nif SEED is None: return", **holes)
        elif plan.is_in_order:
            queue = code.fill("m.AGENDA.append(ENTRIES)", AGENDA=production.agenda, ENTRIES=head[-1])
        else:
            item = code.tuple_of([*head, activation, code.constant(None)])
            queue = code.fill("PUSH(m.AGENDA, ITEM)", PUSH=heappush, AGENDA=production.agenda, ITEM=item)
        if self._setting.with_events:
            queue += code.fill("m.observer.activated(PRODUCTION, ENTRIES)", PRODUCTION=production, ENTRIES=head[-1])
        return [*body, code.branch(holds, queue)]
