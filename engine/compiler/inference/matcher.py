"""A compiled inference ruleset: its productions, and the code for each kind of fact."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from engine.compiler.code import OnDemand
from engine.compiler.inference.alpha import CompiledKind, compile_follower
from engine.compiler.inference.firing import FiringWriter
from engine.compiler.inference.joins import JoinWriter
from engine.compiler.inference.network import AlphaExpression, AlphaMemory, NetworkPlan
from engine.compiler.inference.planner import MemoryEffects, plan_network
from engine.compiler.options import DEFAULT_OPTIONS, CompilerOptions
from engine.facts.row_sources import SqlRow
from engine.facts.xml.documents import XmlDocument
from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.library.enumerators import Enumerator
from engine.model.types import OBJECT, STRING, FactType, LibraryType, ListType, Type, lineage

_FLIPPED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Matcher:
    """A compiled inference ruleset. It holds no facts, so any number of memories and threads can share it."""

    def __init__(
        self,
        checked: Checked,
        options: CompilerOptions = DEFAULT_OPTIONS,
        *,
        is_session: bool,
        with_events: bool,
        with_rows: bool = True,
    ) -> None:
        """Plans the network, and compiles its joins. Without `with_rows` it cannot take the rows of a database."""
        self.checked = checked
        self._effects = MemoryEffects(checked, is_session=is_session)
        self._network = network = NetworkPlan(checked, options, with_events, with_rows)
        plan_network(network, self._effects)
        self.runs_host_code, self.only_grows = self._effects.runs_host_code, network.only_grows
        self.attributes = network.attributes
        self.productions = [each.production for each in network.plans]
        self.starters = [(each.joins[0].delta, each.production) for each in network.plans if not each.slots]
        self.memories: dict[Type, list[AlphaMemory]] = {}
        for memory in network.memories.values():
            self.memories.setdefault(memory.type, []).append(memory)
        self._kinds: OnDemand[tuple[type, Type | None, str], CompiledKind] = OnDemand(lambda key: self._kind(*key))
        for member in dict.fromkeys(name for each in network.memories.values() for name in each.followed):
            network.followers[member] = compile_follower(network, member)
        for plan in network.plans:
            writer = partial(JoinWriter, network, plan)
            plan.production.join = writer().join() if plan.joins and not plan.fires_as_found else None
            plan.production.holds = writer().holds() if plan.watches else None
        # In a large ruleset, many rules are never woken.
        self.turns: Mapping[int, Callable[..., None]] = OnDemand(
            lambda number: FiringWriter(network, network.plans[-number], partial(self.kind_of, {})).compile()
        )

    def compile_all(self) -> list[Callable[..., None]]:
        """Compiles now what a run on dicts would compile as it goes."""
        actions = (action for plan in self._network.plans for action in plan.actions)
        changes = [(each.kind, each.fact, each.member) for each in actions if isinstance(each, typed.Control)]
        functions = []
        for type_ in self.checked.fact_types.values():
            kind = self.kind_of({}, type_)
            if kind.is_used:
                functions.append(kind.insert if self._network.with_events else kind.load)
                functions += (kind.droppers[each.number] for each in self.memories.get(type_, ()) if each.can_lose)
            for change, fact, member in changes:
                if fact is not None and fact.type in kind.types and change in ("assert", "update"):
                    functions.append(kind.updates[member] if change == "update" else kind.insert)
        return functions + [self.turns[each.bit.bit_length()] for each in self.productions]

    def kind_of(self, fact: Any, stated: Type | None, name: str = "") -> CompiledKind:
        """The code for a fact that was given as `stated`. An object also has the types of its class."""
        return self._kinds[type(fact), stated, name]

    def _kind(self, python_class: type, stated: Type | None, name: str) -> CompiledKind:
        if python_class is SqlRow:
            like = self._kinds[dict, stated, name]
            return CompiledKind(like.name, like.types, self._memories_of(like.types), self._network, SqlRow)
        found = _types_of(python_class, stated, [*self.checked.fact_types.values(), *self.memories])
        name = name or str(found[0] if found else python_class.__name__)
        types = tuple(dict.fromkeys(base for each in found for base in lineage(each)))
        kind = CompiledKind(name, types, self._memories_of(types), self._network, python_class)
        if python_class is XmlDocument:
            kind.is_used = any(isinstance(each, FactType) and each.document == name for each in self.memories)
        return kind

    def _memories_of(self, types: Sequence[Type]) -> list[AlphaMemory]:
        return [memory for each in types for memory in self.memories.get(each, ())]

    def wanted_rows(self, fact: FactType) -> list[list[tuple[str, str, Any]]]:
        """Each slot's tests of a member against a constant. A row that suits no slot is not needed."""
        is_assigned = partial(self._effects.is_assigned, fact)
        return [
            [test for test in map(_row_test, memory.tests) if test and not is_assigned(test[0])]
            for memory in self._memories_of(lineage(fact))
        ]


def _row_test(use: AlphaExpression) -> tuple[str, str, Any] | None:
    test = use.node
    if isinstance(test, typed.Operation) and test.symbol in _FLIPPED:
        readings = (test.left, test.symbol, test.right), (test.right, _FLIPPED[test.symbol], test.left)
        for reading in readings:
            match reading:
                case typed.Field(owner=typed.Variable(), member=member), symbol, typed.Constant(value=value):
                    return member.name, symbol, value
    return None


def _types_of(python_class: type, stated: Type | None, candidates: Iterable[Type]) -> list[Type]:
    """The type that a fact was given as, and those of its class. The first is the one that it goes by."""
    if python_class is XmlDocument:
        return []
    types = dict.fromkeys(candidates)
    found = [each for each in types if _is_instance(python_class, each)]
    # A fact that is declared in full has one line of bases, so only the nearest class of such a name counts.
    by_name = {each.name: each for each in types if isinstance(each, FactType) and each.python_class is None}
    declared = next((by_name[each.__name__] for each in python_class.__mro__ if each.__name__ in by_name), None)
    if declared is not None and (not isinstance(stated, FactType) or stated in lineage(declared)):
        found.insert(0, declared)
    elif isinstance(stated, FactType):
        found.insert(0, stated)
    return sorted(found, key=lambda each: str(each) != python_class.__name__)


def _is_instance(python_class: type, type_: Type) -> bool:
    """Whether an object of this class is a fact of that type. A dict has only the type that it is given as."""
    match type_:
        case FactType(python_class=None):
            return type_.is_open and any(each.__name__ == type_.name for each in python_class.__mro__)
        case FactType(python_class=wanted) if wanted is not None:
            with suppress(TypeError):
                return issubclass(python_class, wanted)
            # A protocol that is not runtime-checkable, or that has data members.
            offered = {
                *dir(python_class),
                *(name for each in python_class.__mro__ for name in vars(each).get("__annotations__", ())),
            }
            return wanted in python_class.__mro__ or offered >= {*type_.members, *type_.methods}
        case ListType() | LibraryType(name="ArrayList" | "IList" | "IEnumerable" | "ICollection"):
            return issubclass(python_class, list)
        case LibraryType(name="IEnumerator"):
            return issubclass(python_class, Enumerator)
    return type_ is OBJECT or (type_ is STRING and issubclass(python_class, str))
