"""A compiled inference ruleset: its productions, and the code for each kind of fact."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from engine.compiler.code import OnDemand
from engine.compiler.inference.alpha import CompiledKind, types_of
from engine.compiler.inference.firing import FiringWriter
from engine.compiler.inference.joins import JoinWriter
from engine.compiler.inference.network import AlphaExpression, AlphaMemory, MatcherConfig
from engine.compiler.inference.planner import NetworkPlanner
from engine.compiler.options import DEFAULT_OPTIONS, CompilerOptions
from engine.facts.row_sources import SqlRow
from engine.facts.xml.documents import XmlDocument
from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.model.types import FactType, Type, lineage
from engine.runtime.agenda import Production

_FLIPPED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Matcher:
    """Holds no facts, so any number of memories and threads can share it."""

    def __init__(
        self,
        checked: Checked,
        options: CompilerOptions = DEFAULT_OPTIONS,
        *,
        is_session: bool,
        with_events: bool,
        with_rows: bool = True,
    ) -> None:
        """Without `with_rows` it is a little faster, but cannot take the rows of a database."""
        self.checked = checked
        self._planner = planner = NetworkPlanner(
            checked, options, is_session=is_session, with_events=with_events, with_rows=with_rows
        )
        self.runs_host_code = planner.effects.runs_host_code
        has_xml = any(each.document for each in checked.fact_types.values())
        self.only_grows = (
            planner.effects.only_adds
            and not (with_events or has_xml)
            and options.growing_memory
            and options.append_only_memories
        )
        has_reviews = any(each.watches or (each.is_eager and each.aggregate_tests) for each in planner.plans)
        self._setting = setting = MatcherConfig(
            checked, options, planner.shapes, is_session, with_events, self.only_grows, has_reviews
        )
        self.cells: Mapping[str, Callable[[], Any]] = planner.cells
        self.productions: Sequence[Production] = [each.production for each in planner.plans]
        self.starters: Sequence[tuple[str, Production]] = [
            (each.seeds[0].news, each.production) for each in planner.plans if not each.slots
        ]
        self.memories: dict[Type, list[AlphaMemory]] = {}
        for memory in planner.memories:
            self.memories.setdefault(memory.type, []).append(memory)
        self._kinds: OnDemand[tuple[type, Type | None, str], CompiledKind] = OnDemand(lambda key: self._kind(*key))
        for plan in planner.plans:
            joins = JoinWriter(setting, plan)
            plan.production.match = joins.match() if plan.seeds and not plan.fires_as_found else None
            plan.production.holds = joins.holds() if plan.watches else None
        # In a large ruleset, many rules are never woken.
        self.turns: Mapping[int, Callable[..., None]] = OnDemand(
            lambda number: FiringWriter(setting, planner.plans[-number], partial(self.kind_of, {})).compile()
        )

    def compile_all(self) -> list[Callable[..., None]]:
        """Compiles now what a run on dicts would compile as it goes."""
        actions = (action for plan in self._planner.plans for action in plan.actions)
        changes = [(each.kind, each.fact, each.member) for each in actions if isinstance(each, typed.Control)]
        functions = []
        for type_ in self.checked.fact_types.values():
            kind = self.kind_of({}, type_)
            if kind.is_used:
                functions.append(kind.insert if self._setting.with_events else kind.load)
                functions += (kind.droppers[each.number] for each in self.memories.get(type_, ()) if each.can_lose)
            for change, fact, member in changes:
                if fact is not None and fact.type in kind.types and change in ("assert", "update"):
                    functions.append(kind.updates[member] if change == "update" else kind.insert)
        return functions + [self.turns[each.bit.bit_length()] for each in self.productions]

    def kind_of(self, fact: Any, stated: Type | None, name: str = "") -> CompiledKind:
        """`stated` is the type that the fact was given as. An object also has the types of its class."""
        return self._kinds[type(fact), stated, name]

    def _kind(self, python_class: type, stated: Type | None, name: str) -> CompiledKind:
        if python_class is SqlRow:
            like = self._kinds[dict, stated, name]
            return CompiledKind(like.name, like.types, self._memories_of(like.types), self._setting, SqlRow)
        found = types_of(python_class, stated, [*self.checked.fact_types.values(), *self.memories])
        name = name or str(found[0] if found else python_class.__name__)
        types = tuple(dict.fromkeys(base for each in found for base in lineage(each)))
        kind = CompiledKind(name, types, self._memories_of(types), self._setting, python_class)
        if python_class is XmlDocument:
            kind.is_used = any(isinstance(each, FactType) and each.document == name for each in self.memories)
        return kind

    def _memories_of(self, types: Sequence[Type]) -> list[AlphaMemory]:
        return [memory for each in types for memory in self.memories.get(each, ())]

    def wanted_rows(self, fact: FactType) -> list[list[tuple[str, str, Any]]]:
        """Each slot's tests of a member against a constant. A row that suits no slot is not needed."""
        is_assigned = partial(self._planner.effects.is_assigned, fact)
        return [
            [test for test in map(_row_test, memory.tests) if test and not is_assigned(test[0])]
            for memory in self._memories_of(lineage(fact))
        ]


def _row_test(use: AlphaExpression) -> tuple[str, str, Any] | None:
    test = use.node
    if isinstance(test, typed.Operation) and test.symbol in _FLIPPED:
        for own, symbol, other in (
            (test.left, test.symbol, test.right),
            (test.right, _FLIPPED[test.symbol], test.left),
        ):
            if (
                isinstance(own, typed.Field)
                and isinstance(own.owner, typed.Variable)
                and isinstance(other, typed.Constant)
            ):
                return own.member.name, symbol, other.value
    return None
