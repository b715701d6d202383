"""A compiled inference ruleset: its productions, and the code for each kind of fact."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from engine.compiler.matching.join_code import JoinWriter
from engine.compiler.matching.memory_code import AdderWriter, compile_dropper
from engine.compiler.matching.network import SlotMemory, Use
from engine.compiler.matching.planning import Planner
from engine.compiler.matching.turn_code import TurnWriter
from engine.facts.rows.sources import ANYTHING
from engine.facts.xml.documents import XmlDocument
from engine.language import typed
from engine.language.checking import Checked
from engine.library.enumerators import Enumerator
from engine.model.types import OBJECT, STRING, FactType, LibraryType, ListType, Type, lineage
from engine.runtime.activations import Production
from engine.runtime.working_memory import Adder, Change, Dropper, Kind

K = TypeVar("K")
V = TypeVar("V")

_FLIPPED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class OnDemand(dict[K, V]):
    def __init__(self, make: Callable[[K], V]) -> None:
        self._make = make

    def __missing__(self, key: K) -> V:
        self[key] = self._make(key)
        return self[key]


class Matcher:
    """Holds no facts, so any number of memories and threads can share it."""

    def __init__(self, checked: Checked, *, is_session: bool, with_events: bool) -> None:
        self.checked = checked
        self._with_events = with_events
        self._planner = planner = Planner(checked, is_session=is_session, with_events=with_events)
        self.runs_host_code = planner.effects.runs_host_code
        self.cells: Mapping[str, Callable[[], Any]] = planner.cells
        self.productions: Sequence[Production] = [each.production for each in planner.plans]
        self.starters: Sequence[tuple[str, Production]] = [
            (each.seeds[0].news, each.production) for each in planner.plans if not each.slots
        ]
        self.memories: dict[Type, list[SlotMemory]] = {}
        for memory in planner.memories:
            self.memories.setdefault(memory.type, []).append(memory)
        self._adders: OnDemand[tuple[SlotMemory, ...], Adder] = OnDemand(self._adder)
        self._droppers: OnDemand[SlotMemory, Dropper] = OnDemand(
            partial(compile_dropper, checked, with_events=with_events)
        )
        self._kinds: OnDemand[tuple[type, Type | None, str], Kind] = OnDemand(lambda key: self._kind(*key))
        for plan in planner.plans:
            joins = JoinWriter(checked, planner.shapes, plan, with_events=with_events)
            plan.production.match = joins.match() if plan.seeds else None
            plan.production.holds = joins.holds() if plan.watches else None
        for plan in planner.plans:
            kind_of = partial(self.kind_of, {})
            plan.production.turn = TurnWriter(checked, planner.shapes, plan, kind_of, with_events=with_events).compile()

    def kind_of(self, fact: Any, stated: Type | None, name: str = "") -> Kind:
        """`stated` is the type that the fact was given as. An object also has the types of its class."""
        return self._kinds[type(fact), stated, name]

    def _kind(self, python_class: type, stated: Type | None, name: str) -> Kind:
        candidates = dict.fromkeys([*self.checked.fact_types.values(), *self.memories])
        found = [each for each in candidates if _is_instance(python_class, each, has_name=isinstance(stated, FactType))]
        found = [stated, *found] if isinstance(stated, FactType) else found
        found.sort(key=lambda each: str(each) != python_class.__name__)  # a fact goes by its own class's name
        types = tuple(dict.fromkeys(base for each in found for base in lineage(each)))
        name = name or str(found[0] if found else python_class.__name__)
        is_used = any(each in self.memories for each in types)
        if python_class is XmlDocument:
            types, is_used = (), any(isinstance(each, FactType) and each.document == name for each in self.memories)
        return Kind(
            name, types, is_used, self._change(types, lambda memory: True), OnDemand(partial(self._update, types))
        )

    def _update(self, types: tuple[Type, ...], member: str | None) -> Change:
        return self._change(
            types, lambda each: each.is_in_condition and (member is None or each.reads is None or member in each.reads)
        )

    def _change(self, types: tuple[Type, ...], is_affected: Callable[[SlotMemory], bool]) -> Change:
        groups = [group for each in types if (group := tuple(filter(is_affected, self.memories.get(each, ()))))]
        droppers = {each.number: self._droppers[each] for group in groups for each in group if each.can_lose}
        return Change(droppers, [self._adders[group] for group in groups])

    def _adder(self, memories: tuple[SlotMemory, ...]) -> Adder:
        return AdderWriter(self.checked, self._planner.shapes, with_events=self._with_events).compile(memories)

    def wanted_rows(self, fact: FactType) -> list[list[tuple[str, str, Any]]]:
        """Each slot's tests of a member against a constant. A row that suits no slot is not needed."""
        memories = (each for type_ in lineage(fact) for each in self.memories.get(type_, ()))
        assigned = self._planner.effects.assigned
        return [
            [test for test in map(_row_test, _deciding(memory)) if test and test[0] not in assigned]
            for memory in memories
        ]


def _deciding(memory: SlotMemory) -> list[Use]:
    """The tests that every fact in the memory passes, and the members that joins read."""
    return [*memory.tests, *(each for each in memory.values.values() if not each.is_test)]


def _row_test(use: Use) -> tuple[str, str, Any] | None:
    test = use.node
    if isinstance(test, typed.Field) and isinstance(test.owner, typed.Variable) and not test.member.accepts_null:
        return test.member.name, "!=", ANYTHING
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


def _is_instance(python_class: type, type_: Type, *, has_name: bool) -> bool:
    """Whether an object of this class is a fact of that type. A dict has only the type that it is given as."""
    match type_:
        case FactType(python_class=None):
            names = [each.__name__ for each in python_class.__mro__]
            return type_.name in (names if type_.is_open else [] if has_name else names[:1])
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
