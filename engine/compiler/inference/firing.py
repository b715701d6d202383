"""Code that fires one production's matches, for as long as no more urgent one is waiting."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from heapq import heappop, heappush

from engine.compiler.code import HITS, Local
from engine.compiler.inference.alpha import CompiledKind
from engine.compiler.inference.expressions import InferenceExpressions, entry_name
from engine.compiler.inference.joins import JoinWriter
from engine.compiler.inference.network import NetworkPlan, ProductionPlan
from engine.language import typed
from engine.language.queries import Key, conjuncts, is_new
from engine.language.typed import AnyHit
from engine.library.boxes import unboxed
from engine.model.errors import Part
from engine.model.types import OBJECT, STRING, UNKNOWN, FactType, Type
from engine.runtime import working_memory
from engine.runtime.agenda import FACT, HOLDS, IS_QUEUED, resume
from engine.runtime.members import null_owner

_TURN = """
agenda = m.AGENDA
while True:
    MATCHING
    if not agenda:
        m.dirty &= OTHERS
        return
    PARTS = NEXT
    FIRING
    if m.dirty >= MORE_URGENT:
        return
"""
_AS_FOUND = """
delta = m.DELTA
for ENTRY in delta:
    JOINING
delta.clear()
m.dirty &= OTHERS
"""
_COUNTING = """
m.firings += 1
if m.firings >= m.check_at:
    m.check(PRODUCTION)
if m.log is not None:
    m.log.append(EVALUATION)
"""
_ADVANCE = """
if stream is not None:
    for head in stream:
        PUSH(agenda, head + (stream,))
        break
"""
_SETTLE = """
m.settled = m.clock
if m.due:
    m.settle()
"""
_UPDATE = """
record = m.records.get(id(changed))
if record is None:
    m.update(changed, MEMBER)
else:
    record[1].updates[MEMBER](m, record)
"""
_ON_DOCUMENTS = {
    "assert": working_memory.assert_document,
    "update": working_memory.update_document,
    "retract": working_memory.retract_document,
}
_ON_FACTS = {
    "assert": "m.assert_fact(changed, TYPE)",
    "update": _UPDATE,
    "retract": "m.retract(changed)",
}
_WITHOUT_FACT = {"clear": "m.clear()", "halt": "m.halt()", "halt and clear": "m.halt(clears=True)"}


class FiringWriter:
    """Compiles a production's turn: taking matches off its agenda, and running its actions for each."""

    def __init__(self, network: NetworkPlan, plan: ProductionPlan, kind_of: Callable[[Type], CompiledKind]) -> None:
        self._network = network
        self._plan = plan
        self._kind_of = kind_of
        self._with_events = network.with_events
        self._code = network.new_code()
        self._expressions = InferenceExpressions(self._code, network, plan)
        self._expressions.facts = self._fact_variable
        self._used_slots: set[Key] = set()

    def _fact_variable(self, key: Key) -> str | None:
        self._used_slots.add(key)
        return f"f{key}" if key >= 0 else None

    def compile(self) -> Callable[..., None]:
        plan = self._plan
        body = self._as_found() if plan.fires_as_found else self._from_agenda()
        fire = self._code.define("fire(m)", body, f"Fires the matches of {plan.label}")
        return partial(resume, plan.production.agenda, fire) if plan.fires_as_found else fire

    def _as_found(self) -> list[ast.stmt]:
        code, (join,), bit = self._code, self._plan.joins, self._plan.production.bit
        assert join.slot is not None
        firing = self._firing() + code.fill("if m.dirty >= MORE_URGENT: yield True", MORE_URGENT=bit << 1)
        joining = JoinWriter(self._network, self._plan, code).around(join, lambda: firing)
        code.leave()
        return code.fill(_AS_FOUND, DELTA=join.delta, ENTRY=Local(entry_name(join.slot)), JOINING=joining, OTHERS=~bit)

    def _from_agenda(self) -> list[ast.stmt]:
        code, plan, production = self._code, self._plan, self._plan.production
        firing = self._firing()
        entries = code.tuple_of([code.store(entry_name(each.number)) for each in plan.slots], is_target=True)
        parts = [*(code.store("_") for _ in plan.slots), entries, code.store("activation"), code.store("stream")]
        matching: list[ast.stmt] = []
        if plan.joins and not plan.is_eager:
            delta = [code.expression("m.DELTA", DELTA=join.delta) for join in plan.joins]
            has_delta = ast.BoolOp(ast.Or(), delta, **code.at) if len(delta) > 1 else delta[0]
            matching = code.fill("if DELTA: JOIN(m)", DELTA=has_delta, JOIN=production.join)
        return code.fill(
            _TURN,
            AGENDA=production.agenda,
            MATCHING=matching,
            OTHERS=~production.bit,
            PARTS=entries if plan.is_in_order else code.tuple_of(parts, is_target=True),
            NEXT=code.expression("agenda.popleft()" if plan.is_in_order else "POP(agenda)", POP=heappop),
            FIRING=firing,
            MORE_URGENT=production.bit << 1,
        )

    def _firing(self) -> list[ast.stmt]:
        code, production = self._code, self._plan.production
        actions = self._actions()
        body = self._checks()
        code.leave()
        body += code.fill(_COUNTING, PRODUCTION=production, EVALUATION=production.evaluation) + actions
        code.leave()
        body += code.fill(_SETTLE) if self._network.has_reviews else []
        return body + (code.fill("m.observer.fired()") if self._with_events else [])

    def _checks(self) -> list[ast.stmt]:
        """Code that skips a match which has gone stale while it waited."""
        code, plan = self._code, self._plan
        body, last = [], []
        if plan.aggregate_tests and (plan.production.rechecks_negations or not plan.watches):
            self._expressions.begin(plan.rule, "if", plan.condition)
            last = code.fill("if not HOLDS: continue", HOLDS=self._expressions.tests(plan.aggregate_tests))
        code.leave()
        if any(each.is_streamed for each in plan.joins):
            body += code.fill(_ADVANCE, PUSH=heappush)
        if plan.watches:
            body += code.fill("activation[IS_QUEUED] = False", IS_QUEUED=IS_QUEUED)
        if plan.watches and not plan.production.rechecks_negations:
            body += code.fill("if not activation[HOLDS]: continue", HOLDS=HOLDS)
        for slot in plan.slots:
            can_lose = plan.memories[slot.number].can_lose
            if can_lose or slot.number in self._used_slots:
                holes = {"F": Local(f"f{slot.number}"), "VALUE": code.item(entry_name(slot.number), FACT)}
                body += code.fill("F = VALUE\nif F is None: continue" if can_lose else "F = VALUE", **holes)
        return body + last

    def _actions(self) -> list[ast.stmt]:
        code, plan = self._code, self._plan
        code.leave()
        body = []
        if self._with_events:
            entries = code.tuple_of([code.load(entry_name(each.number)) for each in plan.slots])
            body += code.fill("m.observer.firing(PRODUCTION, ENTRIES)", PRODUCTION=plan.production, ENTRIES=entries)
        *_, table = conjuncts(plan.condition)  # after any period
        if isinstance(table, AnyHit) and plan.production.evaluation[1]:
            self._expressions.begin(plan.rule, "if", plan.condition)
            hits = code.load("activation") if plan.carries_hits else self._expressions.value(table.operand)
            body += code.fill("HITS = VALUE", HITS=HITS, VALUE=hits)
        part: Part = "then" if plan.production.evaluation[1] else "else"
        for action in sorted(plan.actions, key=lambda each: isinstance(each, typed.Control)):
            self._expressions.begin(plan.rule, part, action)
            if isinstance(action, typed.Control):
                body += self._control(action)
            elif isinstance(action, typed.RunOther):
                facts = [
                    code.tuple_of([self._expressions.value(each), code.constant(each.type)]) for each in action.facts
                ]
                self._expressions.begin(plan.rule, part, action)
                body += code.fill("m.run_other(NAME, FACTS, m)", NAME=action.name, FACTS=code.tuple_of(facts))
            else:
                body += self._expressions.acting(action)
        return body

    def _control(self, control: typed.Control) -> list[ast.stmt]:
        """A change to working memory. What it sets off fails under the rule that it wakes, so it has no site."""
        code = self._code
        if control.fact is None:
            code.leave()
            return code.fill(_WITHOUT_FACT[control.kind])
        type_ = control.fact.type
        is_document = isinstance(type_, FactType) and type_.selector == "/"
        if control.kind == "retract type":
            code.leave()
            template = "DOCUMENTS(m, TYPE)" if is_document else "m.retract_type(TYPE)"
            return code.fill(template, TYPE=type_, DOCUMENTS=working_memory.retract_documents)
        may_be_direct = code.options.direct_asserts and control.kind == "assert" and _is_plain(type_)
        if may_be_direct and isinstance(control.fact, typed.Build):
            return self._asserting(control.fact)
        fact = self._expressions.value(control.fact)
        is_slot = isinstance(control.fact, typed.Variable) and control.fact.is_slot
        may_be_value = type_ in (OBJECT, STRING, UNKNOWN) and not is_slot
        fact = code.call(unboxed, fact) if may_be_value else fact
        body = code.fill("changed = FACT", FACT=fact)
        if control.kind == "assert" and not is_new(control.fact):
            body += code.fill("if changed is None: NULL('The fact to assert')", NULL=null_owner)
        code.leave()
        if may_be_value and control.kind == "assert":
            return body + code.fill("ASSERT(m, changed, TYPE)", ASSERT=working_memory.assert_value, TYPE=type_)
        body += code.fill("changed = MEANT(m, changed)", MEANT=working_memory.meant_by) if may_be_value else []
        if is_document and control.member is None:
            return body + code.fill("CHANGE(m, changed.document)", CHANGE=_ON_DOCUMENTS[control.kind])
        return body + code.fill(_ON_FACTS[control.kind], TYPE=type_, MEMBER=control.member)

    def _asserting(self, build: typed.Build) -> list[ast.stmt]:
        code, expressions = self._code, self._expressions
        body: list[ast.stmt] = []
        values = [Local(f"v{number}") for number in range(len(build.settings))]
        for variable, (_, value) in zip(values, build.settings, strict=True):
            body += code.fill("V = VALUE", V=variable, VALUE=expressions.stored(value))
        fact = expressions.building(build, [code.load(each.name) for each in values])
        code.leave()
        passed = tuple(member.name for member, _ in build.settings if code.options.passed_members)
        insert = self._kind_of(build.type).inserts[passed]
        call = code.call(insert, code.load("m"), fact, *(code.load(each.name) for each in values if passed))
        return [*body, ast.Expr(call, **code.at)]


def _is_plain(type_: Type) -> bool:
    return isinstance(type_, FactType) and type_.python_class is None and not type_.selector
