"""The alpha network: code that tests one fact, enters it in alpha memories and their indexes, and drops it again."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from heapq import heappush
from typing import Any, Literal, TypeAlias

from engine.compiler.code import Code, Local, OnDemand
from engine.compiler.inference.expressions import InferenceExpressions, key_from
from engine.compiler.inference.joins import JoinWriter
from engine.compiler.inference.network import (
    AlphaExpression,
    AlphaMemory,
    DeltaJoin,
    HashIndex,
    NetworkPlan,
    ProductionPlan,
)
from engine.facts.row_sources import SqlRow
from engine.language import typed
from engine.language.queries import atoms, can_fail, certain_nodes, equated
from engine.language.typed import AnyHit, Typed
from engine.model.types import Type
from engine.runtime.agenda import BIRTH, FACT, FIRST_VALUE, PLACE, under_attempt
from engine.runtime.working_memory import Dropper, FactKind

# Most keys have one entry. ALONE is a tuple of just this one, which serves in every index.
_ENTER_FOR_GOOD = """
others = m.INDEX.setdefault(at, ALONE)
if others is not ALONE:
    if type(others) is tuple:
        m.INDEX[at] = [others[0], ENTRY]
    else:
        others.append(ENTRY)
"""
# By whether the index is listed, and whether its memory can lose entries.
_ENTER = {
    (True, False): _ENTER_FOR_GOOD,
    (True, True): "if at in m.INDEX: m.INDEX[at][place] = ENTRY\nelse: m.INDEX[at] = {place: ENTRY}",
    (False, False): "m.INDEX[at] = 1",
    (False, True): "m.INDEX[at] = m.INDEX.get(at, 0) + 1",
}
_LEAVE = {
    True: "others = m.INDEX[at]\ndel others[ENTRY[PLACE]]\nif not others: del m.INDEX[at]",
    False: "others = m.INDEX.pop(at) - 1\nif others: m.INDEX[at] = others",
}
_TOUCH = """
if m.WATCHERS.unfiled:
    m.WATCHERS.file()
if at in m.WATCHERS:
    watching = m.WATCHERS[at]
    m.due[id(watching)] = watching
"""
_TOUCH_COMPUTED = """
m.WATCHERS.file()
for watching in UNDER(m.WATCHERS, at):
    m.due[id(watching)] = watching
"""
_FOLLOW = """
entry = record[3].get(NUMBER)
if entry is not None:
    BODY
"""

_Occasion: TypeAlias = Literal["load", "insert", "update"]

_DROP = """
for number in [*entries]:
    if number in NUMBERS:
        DROPPERS[number](m, entries.pop(number))
"""

_LOAD = """
birth, clock = 0, m.clock
for fact in facts:
    clock += 1
    BODY
m.clock = clock
"""
_UPDATE = """
fact = record[0]
if m.cache:
    m.forget_fact(fact)
"""
_FEWEST_TO_HASH = 4
_NO_ENTRIES: Mapping[int, Any] = {}

_Candidate = tuple[AlphaMemory, tuple[AlphaExpression, ...]]  # with the tests that no look-up has answered


class CompiledKind:
    """The functions for facts that have the same types. Most are never used, so each is compiled on demand."""

    def __init__(
        self, name: str, types: tuple[Type, ...], memories: Sequence[AlphaMemory], network: NetworkPlan, class_: type
    ) -> None:
        self.name = name
        self.types = types
        self.is_used = bool(memories)
        self._memories = {each.number: each for each in memories}
        self._writer = partial(_AlphaWriter, network, self, class_)
        self.droppers: Mapping[int, Dropper] = OnDemand(lambda at: _compile_dropper(network, self._memories[at]))
        self.updates: Mapping[str | None, Callable[..., None]] = OnDemand(self._update)
        # By the members whose values are passed along with the fact.
        self.inserts: Mapping[tuple[str, ...], Callable[..., None]] = OnDemand(
            lambda given: self._writer(memories).inserting(given)
        )
        self._loads: OnDemand[None, Callable[..., None]] = OnDemand(lambda _: self._writer(memories).loading())

    @property
    def load(self) -> Callable[..., None]:
        return self._loads[None]

    @property
    def insert(self) -> Callable[..., None]:
        return self.inserts[()]

    def _update(self, member: str | None) -> Callable[..., None]:
        return self._writer([each for each in self._memories.values() if each.is_updated_by(member)]).updating(member)


class _AlphaWriter:
    """Writes one function that enters a fact in some alpha memories. What they share is worked out once."""

    def __init__(
        self, network: NetworkPlan, kind: FactKind, python_class: type, memories: Sequence[AlphaMemory]
    ) -> None:
        self._network = network
        self._kind = kind
        self._memories = dict.fromkeys(memories)
        self._given: dict[str, str] = {}
        self._shapes = network.shapes
        self._with_events = network.with_events
        self._code = network.new_code()
        self._expressions = InferenceExpressions(self._code, network, None)
        self._expressions.facts = lambda key: "fact"
        self._expressions.classes = {"fact": dict if python_class is SqlRow else python_class}
        self._may_lack_members = python_class is SqlRow
        # Memories that never lose an entry, and keep the same values, share one.
        may_share = network.options.shared_entries and not network.with_events
        layouts = Counter((*each.values,) for each in memories if may_share and not each.can_lose)
        self._shared = {layout: f"shared{at}" for at, (layout, count) in enumerate(layouts.items()) if count > 1}

    def loading(self) -> Callable[..., None]:
        """Asserts facts before any matching. All are born at once, so each match belongs to its first slot."""
        body = self._code.fill(_LOAD, BODY=self._recording() + self._matching("load"))
        return self._define("load(m, facts)", body, "Asserts the given facts")

    def inserting(self, given: Sequence[str] = ()) -> Callable[..., None]:
        """Asserts one fact. The values of the members in `given` follow it, which saves reading them back."""
        self._given = {name: f"given{number}" for number, name in enumerate(given)}
        code = self._code
        body = code.fill("birth = clock = m.clock = m.clock + 1") + self._recording() + self._event("Assert")
        body += code.fill("m.lists[NAME].append(fact)", NAME=self._kind.name) if self._network.only_grows else []
        body += self._matching("insert") + self._joining_now()
        return self._define(f"insert({', '.join(('m', 'fact', *self._given.values()))})", body, "Asserts a fact")

    def updating(self, member: str | None) -> Callable[..., None]:
        body = self._code.fill(_UPDATE) + self._event("Update")
        if self._memories:
            body += self._code.fill("entries = record[3]\nbirth = m.clock = m.clock + 1") + self._matching("update")
        return self._define("update(m, record)", body + self._joining_now(), f"Updates {member or 'all'} of a fact")

    def _event(self, operation: str) -> list[ast.stmt]:
        template = "m.observer.fact_changed(OPERATION, fact, KIND)"
        return self._code.fill(template, OPERATION=operation, KIND=self._kind) if self._with_events else []

    def _recording(self) -> list[ast.stmt]:
        code = self._code
        body = code.fill("place = -clock" if self._network.checked.ruleset.ties_newest else "place = clock")
        if self._network.only_grows:
            return body
        entries = code.expression("{}") if any(each.can_lose for each in self._memories) else _NO_ENTRIES
        template = "entries = ENTRIES\nm.records[id(fact)] = fact, KIND, place, entries"
        return body + code.fill(template, ENTRIES=entries, KIND=self._kind)

    def _joining_now(self) -> list[ast.stmt]:
        has_eager = any(plan.is_eager for each in self._memories for plan, _ in each.successors)
        return self._code.fill("if m.urgent: m.join_now()") if has_eager else []

    def _define(self, signature: str, body: list[ast.stmt], purpose: str) -> Callable[..., None]:
        return self._code.define(signature, body, f"{purpose} of type {self._kind.name}")

    def _matching(self, occasion: _Occasion) -> list[ast.stmt]:
        code, memories = self._code, self._memories
        self._occasion = occasion
        body = [line for each in self._shared.values() for line in code.fill("V = None", V=Local(each))]
        if occasion == "update":
            body += code.fill(_DROP, NUMBERS={each.number for each in memories}, DROPPERS=self._kind.droppers)
        by_needs: dict[frozenset[str], list[AlphaMemory]] = {}
        for each in memories:
            by_needs.setdefault(each.needs if self._may_lack_members else frozenset(), []).append(each)
        for needs, group in by_needs.items():
            self._expressions.at_hand = {}
            testing = self._testing(group)
            if needs:
                testing = code.fill("if NEEDS <= dict.keys(fact):\n BODY", NEEDS=needs, BODY=testing)
            body += testing
        return body

    def _testing(self, memories: Sequence[AlphaMemory]) -> list[ast.stmt]:
        uses = [use for each in memories for use in (*each.tests, *each.values.values())]
        body = []
        for use in uses:
            subject = self._shapes.keys(use.node)
            for node in certain_nodes(use.node):
                # What only a join needs is read once the fact has passed its own tests, and need not be there before.
                is_needed = use.is_test or (isinstance(node, typed.Field) and node.member.name in self._given)
                if is_needed and _is_stored_member(node) and self._shapes.keys(node) == subject:
                    body += self._work_out(AlphaExpression(node, use.rule, is_test=False))
        for use in (each for each in uses if each.is_test):
            if isinstance(use.node, AnyHit):  # entries keep its rows
                body += self._work_out(AlphaExpression(use.node.operand, use.rule, is_test=False))
            for atom in atoms(use.node):
                if self._with_events or can_fail(atom, _is_stored_member):
                    body += self._work_out(AlphaExpression(atom, use.rule))
        body += self._entering([(each, each.tests) for each in memories])
        self._code.leave()
        return body

    def _work_out(self, use: AlphaExpression) -> list[ast.stmt]:
        """Puts a value in a variable. A member that is also a test gets its event, so the two have one each."""
        at_hand, shape = self._expressions.at_hand, self._shapes.shape_of_own(use.node)
        if shape is None or (name := f"{'b' if use.is_test else 'a'}{shape}") == at_hand.get(shape):
            return []
        if not use.is_test and isinstance(use.node, typed.Field) and use.node.member.name in self._given:
            at_hand[shape] = self._given[use.node.member.name]
            return []
        value = self._value(use, afresh=True)
        at_hand[shape] = name
        return self._code.fill("NAME = VALUE", NAME=Local(name), VALUE=value)

    def _value(self, use: AlphaExpression, *, afresh: bool = False) -> ast.expr:
        self._expressions.begin(use.rule, "if", use.node)
        if use.is_test and afresh:
            return self._expressions.atom(use.node)
        return self._expressions.test(use.node) if use.is_test else self._expressions.value(use.node)

    def _entering(self, candidates: Sequence[_Candidate]) -> list[ast.stmt]:
        """Enters the fact where it passes. Memories that test one member for constants are found by a look-up."""
        code = self._code
        constants = [self._constant_tests(tests) for _, tests in candidates]
        counts = Counter(name for each in constants for name in each)
        name, count = counts.most_common(1)[0] if counts else ("", 0)
        if count < _FEWEST_TO_HASH or self._with_events or not code.options.alpha_hashing:
            return [
                code.branch(code.all_of([*map(self._value, tests)]), self._entry(memory))
                for memory, tests in candidates
            ]
        cases: dict[Any, list[_Candidate]] = {}
        others = []
        for (memory, tests), found in zip(candidates, constants, strict=True):
            if name in found:
                test, value = found[name]
                cases.setdefault(value, []).append((memory, tuple(each for each in tests if each is not test)))
            else:
                others.append((memory, tests))
        numbers = {value: number for number, value in enumerate(cases, start=1)}
        body = code.fill("case = NUMBERS.get(VALUE, 0)", NUMBERS=numbers, VALUE=Local(name))
        body += code.dispatch("case", [[], *map(self._entering, cases.values())], first=0)
        return body + self._entering(others)

    def _constant_tests(self, tests: Sequence[AlphaExpression]) -> dict[str, tuple[AlphaExpression, Any]]:
        """By the variable that holds the member."""
        return {
            self._expressions.at_hand[self._shapes.shape_of_own(own)]: (use, other.value)
            for use in tests
            for own, other in equated(use.node)
            if _is_stored_member(own) and isinstance(other, typed.Constant)
        }

    def _entry(self, memory: AlphaMemory) -> list[ast.stmt]:
        values = [*map(self._value, memory.values.values())]
        self._code.leave()
        entry, body = self._new_entry(memory, values)
        for index in memory.indexes.values():
            body += _changing(self._code, index, _ENTER[index.holds_entries, memory.can_lose], entry.name)
        return body + self._announcing(memory, entry)

    def _new_entry(self, memory: AlphaMemory, values: Sequence[ast.expr]) -> tuple[Local, list[ast.stmt]]:
        code = self._code
        parts = [code.load("birth"), code.load("fact"), code.load("place"), *values]
        entry = Local("entry" if memory.can_lose else self._shared.get((*memory.values,), "entry"))
        if memory.can_lose:
            made = ast.List(parts, ast.Load(), **code.at)
            body = code.fill("entry = entries[NUMBER] = MADE", NUMBER=memory.number, MADE=made)
        else:
            body = code.fill("ENTRY = MADE", ENTRY=entry, MADE=code.tuple_of(parts))
            if entry.name != "entry" or any(each.holds_entries for each in memory.indexes.values()):
                body += code.fill("ALONE = (ENTRY,)", ALONE=_alone(entry.name), ENTRY=entry)
            if entry.name != "entry":
                body = code.fill("if ENTRY is None:\n BODY", ENTRY=entry, BODY=body)
        if self._occasion == "update":  # not before it is needed, as it is seldom in the processor's cache
            body = code.fill("place = record[2]") + body
        return entry, body

    def _announcing(self, memory: AlphaMemory, entry: Local) -> list[ast.stmt]:
        code, body, bits, is_loading = self._code, [], 0, self._occasion == "load"
        for plan, join in memory.successors:
            if is_loading and join not in (None, *plan.joins[:1]):
                continue
            feeding, waking = self._feeding(plan, join, entry), plan.production.bit
            if join is None or is_loading or plan.is_eager or plan.is_in_order or not code.options.join_precheck:
                body += feeding
                bits |= waking
            else:
                feeding += code.fill("m.dirty |= BIT", BIT=waking)
                body += JoinWriter(self._network, plan, code).if_partner_exists(join, entry, self._memories, feeding)
        return body + (code.fill("m.dirty |= BITS", BITS=bits) if bits else [])

    def _feeding(self, plan: ProductionPlan, join: DeltaJoin | None, entry: Local) -> list[ast.stmt]:
        production = plan.production
        if join is None:
            template = "PUSH(m.AGENDA, (ENTRY[PLACE], (ENTRY,), None, None))"
            template = "m.AGENDA.append((ENTRY,))" if plan.is_in_order else template
            template += "\nm.observer.activated(PRODUCTION, (ENTRY,))" if self._with_events else ""
            holes = {"PUSH": heappush, "AGENDA": production.agenda, "PRODUCTION": production, "PLACE": PLACE}
            return self._code.fill(template, ENTRY=entry, **holes)
        template = "m.DELTA.append(ENTRY)"
        if plan.is_eager:
            template += "\nm.due[JOIN] = None" if plan.aggregate_tests else "\nm.urgent[JOIN] = None"
        return self._code.fill(template, ENTRY=entry, DELTA=join.delta, JOIN=production.join)


def _compile_dropper(network: NetworkPlan, memory: AlphaMemory) -> Dropper:
    """Its function takes an entry out. One that came and went between two firings was never seen to block a match."""
    code = network.new_code()
    body = code.fill("m.observer.dropped(entry)") if network.with_events else []
    body += code.fill("entry[FACT] = None", FACT=FACT)
    for index in memory.indexes.values():
        body += _changing(code, index, _LEAVE[index.holds_entries], "entry")
        if index.blocked:
            touch = _touching(code, index, index.blocked.values())
            body += code.fill("if entry[BIRTH] <= m.settled:\n TOUCH", BIRTH=BIRTH, TOUCH=touch)
    return code.define("drop(m, entry)", body, f"Takes an entry out of alpha memory {memory.number}")


def compile_follower(network: NetworkPlan, member: str) -> Callable[..., None]:
    """Its function moves a fact's entries to the keys that they have now that a rule has set this member."""
    code = network.new_code()
    expressions = InferenceExpressions(code, network, None)
    expressions.facts = lambda key: "fact"
    body = code.fill("record = m.records.get(id(fact))\nif record is None: return\nplace = record[2]")
    for memory in network.memories.values():
        for position in sorted(memory.followed.get(member, ())):
            use = [*memory.values.values()][position - FIRST_VALUE]
            expressions.begin(use.rule, "if", use.node)
            moving = code.fill("entry[AT] = KEY", AT=position, KEY=expressions.value(use.node))
            if index := memory.indexes.get((position,)):
                leaving, entering = (
                    _changing(code, index, each, "entry") for each in (_LEAVE[True], _ENTER[True, True])
                )
                moving = leaving + moving + entering
            body += code.fill(_FOLLOW, NUMBER=memory.number, BODY=moving)
    return code.define("follow(m, fact)", body, f"Keeps the indexes on {member} up to date")


def _changing(code: Code, index: HashIndex, template: str, entry: str) -> list[ast.stmt]:
    body = code.fill("at = KEY", KEY=key_from(code, [code.item(entry, each) for each in index.positions]))
    body += code.fill(template, INDEX=index.attribute, ENTRY=Local(entry), ALONE=_alone(entry), PLACE=PLACE)
    for results in index.results:
        body += code.fill("m.RESULTS.pop(at, None)", RESULTS=results)
    return body + _touching(code, index, index.watchers.values())


def _touching(code: Code, index: HashIndex, watchers: Iterable[str]) -> list[ast.stmt]:
    template = _TOUCH_COMPUTED if index.is_computed else _TOUCH
    return [line for each in watchers for line in code.fill(template, WATCHERS=each, UNDER=under_attempt)]


def _alone(entry: str) -> Local:
    return Local(f"{entry}_alone")


def _is_stored_member(node: Typed) -> bool:
    return isinstance(node, typed.Field) and isinstance(node.owner, typed.Variable) and not node.member.is_computed
