"""Code that gives a fact an entry in a slot memory whose tests it has passed, and tells the productions there."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import heappush
from typing import Literal, TypeAlias

from engine.compiler.code import Code, Variable
from engine.compiler.matching.index_code import alone, entering
from engine.compiler.matching.join_code import LoopWriter
from engine.compiler.matching.network import Plan, Seed, SlotMemory
from engine.compiler.matching.setting import Setting
from engine.runtime.activations import PLACE
from engine.runtime.working_memory import Dropper

Occasion: TypeAlias = Literal["load", "insert", "update"]

_DROP = """
for number in [*entries]:
    if number in NUMBERS:
        DROPPERS[number](m, entries.pop(number))
"""


class EntryWriter:
    """`before` goes ahead of the code that tests the fact and has an `entry` for each of these memories."""

    def __init__(
        self,
        code: Code,
        setting: Setting,
        memories: Sequence[SlotMemory],
        droppers: Mapping[int, Dropper],
        occasion: Occasion,
    ) -> None:
        self._code = code
        self._setting = setting
        self._memories = dict.fromkeys(memories)
        self._droppers = droppers
        self._occasion = occasion
        # Memories that never lose an entry, and keep the same values, share one.
        layouts = Counter((*each.values,) for each in memories if not (each.can_lose or setting.with_events))
        layouts = layouts if code.options.shared_entries else Counter()
        self._shared = {layout: f"shared{at}" for at, (layout, count) in enumerate(layouts.items()) if count > 1}

    def before(self) -> list[ast.stmt]:
        code = self._code
        body = [line for each in self._shared.values() for line in code.fill("V = None", V=Variable(each))]
        if self._occasion == "update":
            body += code.fill(_DROP, NUMBERS={each.number for each in self._memories}, DROPPERS=self._droppers)
        return body

    def entry(self, memory: SlotMemory, values: Sequence[ast.expr]) -> list[ast.stmt]:
        entry, body = self._new_entry(memory, values)
        return body + self._announcing(memory, entry)

    def _new_entry(self, memory: SlotMemory, values: Sequence[ast.expr]) -> tuple[Variable, list[ast.stmt]]:
        code = self._code
        parts = [code.load("birth"), code.load("fact"), code.load("place"), *values]
        entry = Variable("entry" if memory.can_lose else self._shared.get((*memory.values,), "entry"))
        if memory.can_lose:
            made = ast.List(parts, ast.Load(), **code.at)
            body = code.fill("entry = entries[NUMBER] = MADE", NUMBER=memory.number, MADE=made)
        else:
            body = code.fill("ENTRY = MADE", ENTRY=entry, MADE=code.tuple_of(parts))
            if entry.name != "entry" or any(each.is_listed for each in memory.indexes.values()):
                body += code.fill("ALONE = (ENTRY,)", ALONE=alone(entry.name), ENTRY=entry)
            if entry.name != "entry":
                body = code.fill("if ENTRY is None:\n BODY", ENTRY=entry, BODY=body)
        if self._occasion == "update":  # not before it is needed, as it is seldom in the processor's cache
            body = code.fill("place = record[2]") + body
        return entry, body + entering(code, memory, entry.name)

    def _announcing(self, memory: SlotMemory, entry: Variable) -> list[ast.stmt]:
        code, body, bits, is_loading = self._code, [], 0, self._occasion == "load"
        for plan, seed in memory.feeds:
            if is_loading and seed not in (None, *plan.seeds[:1]):
                continue
            feeding, waking = self._feeding(plan, seed, entry), plan.production.bit
            if seed is None or is_loading or plan.is_eager or plan.is_in_order or not code.options.join_precheck:
                body += feeding
                bits |= waking
            else:
                feeding += code.fill("m.dirty |= BIT", BIT=waking)
                body += LoopWriter(code, self._setting, plan).if_promising(seed, entry, self._memories, feeding)
        return body + (code.fill("m.dirty |= BITS", BITS=bits) if bits else [])

    def _feeding(self, plan: Plan, seed: Seed | None, entry: Variable) -> list[ast.stmt]:
        production = plan.production
        if seed is None:
            template = "PUSH(m.AGENDA, (ENTRY[PLACE], (ENTRY,), None, None))"
            template = "m.AGENDA.append((ENTRY,))" if plan.is_in_order else template
            template += "\nm.observer.activated(PRODUCTION, (ENTRY,))" if self._setting.with_events else ""
            holes = {"PUSH": heappush, "AGENDA": production.agenda, "PRODUCTION": production, "PLACE": PLACE}
            return self._code.fill(template, ENTRY=entry, **holes)
        template = "m.NEWS.append(ENTRY)"
        if plan.is_eager:
            template += "\nm.due[MATCH] = None" if plan.aggregate_tests else "\nm.urgent[MATCH] = None"
        return self._code.fill(template, ENTRY=entry, NEWS=seed.news, MATCH=production.match)
