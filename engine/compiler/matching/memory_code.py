"""Code that tests a fact and enters it in slot memories."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from engine.compiler.code import Code, Variable
from engine.compiler.failures import define
from engine.compiler.matching.entry_code import EntryWriter, Occasion
from engine.compiler.matching.fact_expressions import FactExpressions
from engine.compiler.matching.network import SlotMemory, Use
from engine.compiler.matching.setting import Setting
from engine.facts.row_sources import SqlRow
from engine.language import typed
from engine.language.queries import atoms, can_fail, equated, every_node
from engine.language.typed import AnyHit, Typed
from engine.runtime.working_memory import Kind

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

Candidate = tuple[SlotMemory, tuple[Use, ...]]  # with the tests that no look-up has answered


class AdderWriter:
    """Writes one function that enters a fact in some slot memories. What they share is worked out once."""

    def __init__(self, setting: Setting, kind: Kind, python_class: type, memories: Sequence[SlotMemory]) -> None:
        self._setting = setting
        self._kind = kind
        self._memories = memories
        self._given: dict[str, str] = {}
        self._shapes = setting.shapes
        self._with_events = setting.with_events
        self._code = Code(setting.options)
        self._expressions = FactExpressions(self._code, setting, None)
        self._expressions.facts = lambda key: "fact"
        self._expressions.classes = {"fact": dict if python_class is SqlRow else python_class}
        self._may_lack_members = python_class is SqlRow

    def loading(self) -> Callable[..., None]:
        """Facts that come before any matching are all born at once, so each match belongs to its first slot."""
        body = self._code.fill(_LOAD, BODY=self._recording() + self._matching("load"))
        return self._define("load(m, facts)", body, "Asserts the given facts")

    def inserting(self, given: Sequence[str] = ()) -> Callable[..., None]:
        """The values of the members in `given` follow the fact, which saves reading them back."""
        self._given = {name: f"given{number}" for number, name in enumerate(given)}
        code = self._code
        body = code.fill("birth = clock = m.clock = m.clock + 1") + self._recording() + self._event("Assert")
        body += code.fill("m.lists[NAME].append(fact)", NAME=self._kind.name) if self._setting.only_grows else []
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
        body = code.fill("place = -clock" if self._setting.checked.ruleset.ties_newest else "place = clock")
        if self._setting.only_grows:
            return body
        entries = code.expression("{}") if any(each.can_lose for each in self._memories) else _NO_ENTRIES
        template = "entries = ENTRIES\nm.records[ID(fact)] = fact, KIND, place, entries"
        return body + code.fill(template, ENTRIES=entries, ID=id, KIND=self._kind)

    def _joining_now(self) -> list[ast.stmt]:
        has_eager = any(plan.is_eager for each in self._memories for plan, _ in each.feeds)
        return self._code.fill("if m.urgent: m.join_now()") if has_eager else []

    def _define(self, signature: str, body: list[ast.stmt], purpose: str) -> Callable[..., None]:
        return define(self._code, self._setting.checked, signature, body, f"{purpose} of type {self._kind.name}")

    def _matching(self, occasion: Occasion) -> list[ast.stmt]:
        memories = self._memories
        self._entries = EntryWriter(self._code, self._setting, memories, self._kind.droppers, occasion)
        body = self._entries.before()
        by_needs: dict[frozenset[str], list[SlotMemory]] = {}
        for each in memories:
            by_needs.setdefault(each.needs if self._may_lack_members else frozenset(), []).append(each)
        for needs, group in by_needs.items():
            self._expressions.at_hand = {}
            testing = self._testing(group)
            body += (
                self._code.fill("if NEEDS <= KEYS(fact):\n BODY", NEEDS=needs, KEYS=dict.keys, BODY=testing)
                if needs
                else testing
            )
        return body

    def _testing(self, memories: Sequence[SlotMemory]) -> list[ast.stmt]:
        uses = [use for each in memories for use in (*each.tests, *each.values.values())]
        body = []
        for use in uses:
            subject = self._shapes.keys(use.node)
            for node in reversed([*every_node([use.node])]):
                # What only a join needs is read once the fact has passed its own tests, and need not be there before.
                is_needed = use.is_test or (isinstance(node, typed.Field) and node.member.name in self._given)
                if is_needed and _is_stored_member(node) and self._shapes.keys(node) == subject:
                    body += self._work_out(Use(node, use.rule, is_test=False))
        for use in (each for each in uses if each.is_test):
            if isinstance(use.node, AnyHit):  # entries keep its rows
                body += self._work_out(Use(use.node.operand, use.rule, is_test=False))
            for atom in atoms(use.node):
                if self._with_events or can_fail(atom, _is_stored_member):
                    body += self._work_out(Use(atom, use.rule))
        body += self._entering([(each, each.tests) for each in memories])
        self._code.leave()
        return body

    def _work_out(self, use: Use) -> list[ast.stmt]:
        """A member that is also a test gets its event, so the two have variables of their own."""
        at_hand, shape = self._expressions.at_hand, self._shapes.shape_of_own(use.node)
        if shape is None or (name := f"{'b' if use.is_test else 'a'}{shape}") == at_hand.get(shape):
            return []
        if not use.is_test and isinstance(use.node, typed.Field) and use.node.member.name in self._given:
            at_hand[shape] = self._given[use.node.member.name]
            return []
        value = self._value(use, afresh=True)
        at_hand[shape] = name
        return self._code.fill("NAME = VALUE", NAME=Variable(name), VALUE=value)

    def _value(self, use: Use, *, afresh: bool = False) -> ast.expr:
        self._expressions.begin(use.rule, "if", use.node)
        if use.is_test and afresh:
            return self._expressions.atom(use.node)
        return self._expressions.test(use.node) if use.is_test else self._expressions.value(use.node)

    def _entering(self, candidates: Sequence[Candidate]) -> list[ast.stmt]:
        """Memories that test one member for different constants are found by one look-up."""
        code = self._code
        constants = [self._constant_tests(tests) for _, tests in candidates]
        counts = Counter(name for each in constants for name in each)
        name, count = counts.most_common(1)[0] if counts else ("", 0)
        if count < _FEWEST_TO_HASH or self._with_events or not code.options.alpha_hashing:
            return [
                code.branch(code.all_of([*map(self._value, tests)]), self._entry(memory))
                for memory, tests in candidates
            ]
        cases: dict[Any, list[Candidate]] = {}
        for (memory, tests), found in zip(candidates, constants, strict=True):
            if name in found:
                test, value = found[name]
                cases.setdefault(value, []).append((memory, tuple(each for each in tests if each is not test)))
        numbers = {value: number for number, value in enumerate(cases, start=1)}
        body = code.fill("case = NUMBERS.get(VALUE, 0)", NUMBERS=numbers, VALUE=Variable(name))
        body += code.dispatch("case", [[], *map(self._entering, cases.values())], first=0)
        return body + self._entering(
            [each for each, found in zip(candidates, constants, strict=True) if name not in found]
        )

    def _constant_tests(self, tests: Sequence[Use]) -> dict[str, tuple[Use, Any]]:
        """By the variable that holds the member."""
        return {
            self._expressions.at_hand[self._shapes.shape_of_own(own)]: (use, other.value)
            for use in tests
            for own, other in equated(use.node)
            if _is_stored_member(own) and isinstance(other, typed.Constant)
        }

    def _entry(self, memory: SlotMemory) -> list[ast.stmt]:
        values = [*map(self._value, memory.values.values())]
        self._code.leave()
        return self._entries.entry(memory, values)


def _is_stored_member(node: Typed) -> bool:
    return isinstance(node, typed.Field) and isinstance(node.owner, typed.Variable) and not node.member.is_computed
