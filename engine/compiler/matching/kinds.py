"""Which types a fact has, and the code for facts that have the same ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from engine.compiler.matching.index_code import compile_dropper
from engine.compiler.matching.memory_code import AdderWriter
from engine.compiler.matching.network import SlotMemory
from engine.compiler.matching.setting import Setting
from engine.compiler.on_demand import OnDemand
from engine.facts.xml.documents import XmlDocument
from engine.library.enumerators import Enumerator
from engine.model.types import OBJECT, STRING, FactType, LibraryType, ListType, Type, lineage
from engine.runtime.working_memory import Dropper


class CompiledKind:
    """Most kinds are only ever loaded, or only asserted, so each function is compiled when it is first needed."""

    def __init__(
        self, name: str, types: tuple[Type, ...], memories: Sequence[SlotMemory], setting: Setting, python_class: type
    ) -> None:
        self.name = name
        self.types = types
        self.is_used = bool(memories)
        self._memories = {each.number: each for each in memories}
        self._writer = partial(AdderWriter, setting, self, python_class)
        self.droppers: Mapping[int, Dropper] = OnDemand(lambda number: compile_dropper(setting, self._memories[number]))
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
        affected = [
            each
            for each in self._memories.values()
            if each.is_in_condition and (member is None or each.reads is None or member in each.reads)
        ]
        return self._writer(affected).updating(member)


def types_of(python_class: type, stated: Type | None, candidates: Iterable[Type]) -> list[Type]:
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
