"""Delta joins: code that finds a production's new matches and puts them on its agenda."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Sequence
from functools import partial
from heapq import heappush
from typing import Any

from engine.compiler.code import HITS, Code, Local
from engine.compiler.inference.expressions import InferenceExpressions, entry_name
from engine.compiler.inference.network import AlphaMemory, DeltaJoin, JoinStep, NetworkPlan, ProductionPlan
from engine.runtime.agenda import BIRTH, FACT, MOST_UNFILED, PLACE, advance
from engine.runtime.working_memory import TRIED_AT_ONCE

_DELTA = """
delta = m.DELTA
if delta:
    m.DELTA = []
    for ENTRY in delta:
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
_COUNTING = """
m.tried = tried = m.tried + COUNT
if tried > MOST or m.cancel is not None:
    m.check_tries(PRODUCTION)
"""
_WATCH = """
m.WATCHERS.unfiled.append((KEY, activation))
if len(m.WATCHERS.unfiled) > MOST:
    m.WATCHERS.file()
"""


class JoinWriter:
    """Writes one production's joins, into a function of their own or into the `code` of another."""

    def __init__(self, network: NetworkPlan, plan: ProductionPlan, code: Code | None = None) -> None:
        self._network = network
        self._plan = plan
        self._code = code or network.new_code()
        self._names = [entry_name(each.number) for each in plan.slots]
        self._may_be_younger = {each.slot for each in plan.joins}
        self._expressions = InferenceExpressions(self._code, network, plan)
        self._expressions.begin(plan.rule, "if", plan.condition)

    def holds(self) -> Callable[..., bool]:
        """Compiles the function that tests a match's aggregates."""
        code = self._code
        body = code.fill("NAMES = entries", NAMES=code.tuple_of([*map(code.store, self._names)], is_target=True))
        body += self._counting(code.constant(1))
        body += code.fill("return TESTS", TESTS=self._expressions.tests(self._plan.aggregate_tests))
        return code.define("holds(m, entries)", body, f"Tests the aggregates of {self._plan.label}")

    def join(self) -> Callable[..., None]:
        """Compiles the function that finds the matches of the new entries."""
        code, body = self._code, []
        for join in self._plan.joins:
            entry = Local("nothing" if join.slot is None else entry_name(join.slot))
            if join.is_streamed:
                stream = JoinWriter(self._network, self._plan)._stream(join)
                holes = {"ADVANCE": advance, "AGENDA": self._plan.production.agenda, "STREAM": stream}
                joining = code.fill("ADVANCE(m.AGENDA, STREAM(m, ENTRY))", ENTRY=entry, **holes)
            else:
                joining = self.around(join, partial(self._found, join))
            if join.slot is not None and self._plan.memories[join.slot].can_lose:
                joining = code.fill("if ENTRY[FACT] is not None:\n BODY", ENTRY=entry, FACT=FACT, BODY=joining)
            body += code.fill(_DELTA, DELTA=join.delta, ENTRY=entry, BODY=joining)
        return code.define("join(m)", body, f"Finds the new matches of {self._plan.label}")

    def _stream(self, join: DeltaJoin) -> Callable[..., Any]:
        assert join.slot is not None
        signature, purpose = f"stream(m, {entry_name(join.slot)})", f"Yields one entry's matches of {self._plan.label}"
        return self._code.define(signature, self.around(join, partial(self._found, join)), purpose)

    def _found(self, join: DeltaJoin) -> list[ast.stmt]:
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
                body += code.fill(_WATCH, WATCHERS=watchers, KEY=key, MOST=MOST_UNFILED)
            holds, activation = code.load("holds"), code.load("activation")
        if join.is_streamed:
            assert join.slot is not None
            holes = {"ITEM": code.tuple_of([*head, activation]), "FIRST": code.item(entry_name(join.slot), FACT)}
            queue = code.fill("yield ITEM\nif FIRST is None: return", **holes)
        elif plan.is_in_order:
            queue = code.fill("m.AGENDA.append(ENTRIES)", AGENDA=production.agenda, ENTRIES=head[-1])
        else:
            item = code.tuple_of([*head, activation, code.constant(None)])
            queue = code.fill("PUSH(m.AGENDA, ITEM)", PUSH=heappush, AGENDA=production.agenda, ITEM=item)
        if self._network.with_events:
            queue += code.fill("m.observer.activated(PRODUCTION, ENTRIES)", PRODUCTION=production, ENTRIES=head[-1])
        return [*body, code.branch(holds, queue)]

    def around(self, join: DeltaJoin, body: Callable[[], list[ast.stmt]]) -> list[ast.stmt]:
        """The loops that join a new entry to those of the other slots, with `body` for each match."""
        code, expressions = self._code, self._expressions
        lines = [code.branch(expressions.tests(join.last_tests), body())]
        steps = [*join.steps]
        lines = self._loops(join, steps[-_MOST_LOOPS:], lines)
        while steps := steps[:-_MOST_LOOPS]:
            names = [entry_name(each.slot) for each in steps[-_MOST_LOOPS:]]
            giving = code.fill("yield ENTRIES", ENTRIES=code.tuple_of([*map(code.load, names)]))
            target = code.tuple_of([*map(code.store, names)], is_target=True)
            loops = self._loops(join, steps[-_MOST_LOOPS:], giving)
            lines = code.fill(_LOOPS_AS_ONE, LOOPS=loops, NAMES=target, BODY=lines)
        if join.slot is not None and any(each.slot in self._may_be_younger for each in join.steps):
            lines = code.fill("birth = VALUE", VALUE=code.item(entry_name(join.slot), BIRTH)) + lines
        return [code.branch(expressions.tests(join.tests), lines)]

    def _loops(self, join: DeltaJoin, steps: Sequence[JoinStep], body: list[ast.stmt]) -> list[ast.stmt]:
        code = self._code
        for step in reversed(steps):
            assert join.slot is not None
            templates = ["ENTRY[FACT] is not None"] if join.is_streamed and step.lookup.memory.can_lose else []
            if step.slot in self._may_be_younger:
                # Of entries born together, the one in the earliest slot counts as the youngest.
                templates.append("ENTRY[BIRTH] < birth" if step.slot < join.slot else "ENTRY[BIRTH] <= birth")
            entry = Local(entry_name(step.slot))
            tests = [code.expression(each, ENTRY=entry, BIRTH=BIRTH, FACT=FACT) for each in templates]
            body = self._loop(step, tests, body, is_streamed=join.is_streamed, is_alone=len(join.steps) == 1)
        return body

    def _loop(
        self,
        step: JoinStep,
        tests: list[ast.expr],
        body: list[ast.stmt],
        *,
        is_streamed: bool = False,
        ends_early: bool = False,
        is_alone: bool = False,
    ) -> list[ast.stmt]:
        code, expressions = self._code, self._expressions
        holes = {
            "TESTS": code.all_of([*tests, *map(expressions.test, step.tests)]),
            "ENTRY": Local(entry_name(step.slot)),
        }
        entries = expressions.entries(step.lookup, in_order=is_streamed)
        if is_streamed or ends_early:
            expressions.enter(self._plan.condition)
            lines, entries = [], expressions.counted(entries)
        else:
            counting = self._counting(code.expression("len(found)"))
            if is_alone:  # a few partners for each fact cannot add up to many
                counting = code.fill("if len(found) > 16 or m.cancel is not None:\n BODY", BODY=counting)
            lines, entries = code.fill("found = ENTRIES", ENTRIES=entries) + counting, code.load("found")
        return lines + code.fill("for ENTRY in ENTRIES:\n if TESTS:\n  BODY", ENTRIES=entries, BODY=body, **holes)

    def _counting(self, count: ast.expr) -> list[ast.stmt]:
        self._expressions.enter(self._plan.condition)
        return self._code.fill(_COUNTING, COUNT=count, MOST=TRIED_AT_ONCE, PRODUCTION=self._plan.production)

    def if_partner_exists(
        self, join: DeltaJoin, entry: Local, changing: Container[AlphaMemory], body: list[ast.stmt]
    ) -> list[ast.stmt]:
        """Runs `body` only if a quick look finds entries that a new one could be joined to.

        It is the youngest only in matches with entries that are there now. But the same fact may yet enter the
        memories in `changing`, so those are not looked at.
        """
        assert join.slot is not None
        code, expressions = self._code, self._expressions
        steps = [each for each in join.steps if each.lookup.memory not in changing]
        if steps and (first := steps[0]) is join.steps[0] and first.lookup.probes:
            if first.tests:
                body = self._loop(first, [], [*body, ast.Break(**code.at)], ends_early=True)
            else:
                holes = {"KEY": expressions.key(first.lookup.probes), "INDEX": first.lookup.found_in.attribute}
                body = code.fill("if KEY in m.INDEX:\n BODY", BODY=body, **holes)
            body = code.fill("NAME = ENTRY", NAME=Local(entry_name(join.slot)), ENTRY=entry) + body
        unrelated = [each.lookup.found_in.attribute for each in steps if not each.lookup.probes]
        code.leave()
        return [code.branch(code.all_of([code.expression("m.INDEX", INDEX=each) for each in unrelated]), body)]
