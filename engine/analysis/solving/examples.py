"""Turns a solution into facts, as JSON gives them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from engine.analysis.solving.search import Solution
from engine.analysis.solving.tastes import usual_value
from engine.analysis.solving.values import Path, is_simple
from engine.analysis.solving.world import World
from engine.debugging.changes import value_in
from engine.facts.access import ABSENT
from engine.facts.blank import neutral_value
from engine.facts.json_writing import json_value
from engine.language.checking import Checked
from engine.language.queries import fields_read, find_all
from engine.language.typed import Field, Store, Typed
from engine.model.types import NO_DEFAULT, NUMBERS, STRING, FactMember, FactType, ListType, without_null

_DEEPEST = 6
_LONGEST = 200


class Examples:
    """An example has the members that the rules read, save those at their defaults."""

    def __init__(self, *versions: Checked) -> None:
        self._checked = versions[-1]
        roots = [node for each in versions for node in each.nodes]
        self._read = _names(fields_read(roots))
        self._written = _names(each.target for each in find_all(Store, roots))

    def facts(
        self, world: World, solution: Solution, near: dict[str, Any] | None = None, *, is_full: bool = False
    ) -> dict[str, Any]:
        """With `near`, a copy of those facts that differs only where it must. A full one has outputs too.

        In inference mode, `near` must have a list for each type.
        """
        filler = _Filler(world, solution, near, self._read | self._written if is_full else self._read, self._written)
        if not self._checked.scope.has_working_memory:
            return filler.fact((), self._checked.root)
        memory: dict[str, Any] = deepcopy(near or {})
        nodes: dict[str, list[FactType]] = {}
        for (name, number), type_ in world.slots.items():
            fact = filler.fact((name, number), type_)
            if type_.document:
                nodes.setdefault(type_.document, []).append(_with_defaults(type_, fact))
            elif isinstance(number, int):
                memory.setdefault(str(name), [])[number : number + 1] = [fact]
        for document, types in nodes.items():
            from engine.facts.xml.skeletons import skeleton  # lxml is slow to import

            others = [e for e in self._checked.fact_types.values() if e.document == document]
            memory.setdefault(document, [skeleton(document, [*others, *types], neutral_value)])
        return {name: each[0] if len(each) == 1 and near is None else each for name, each in memory.items()}


def _names(nodes: Iterable[Typed]) -> set[str]:
    return {each.member.name for each in nodes if isinstance(each, Field)}


def _with_defaults(type_: FactType, fact: dict[str, Any]) -> FactType:
    """A blank document shows each member's default."""
    given = (replace(each, default=fact[name]) for name, each in type_.members.items() if fact.get(name) is not None)
    return replace(type_, members={each.name: each for each in given})


class _Filler:
    def __init__(
        self, world: World, solution: Solution, near: dict[str, Any] | None, wanted: set[str], written: set[str]
    ) -> None:
        self._world, self._solution, self._near = world, solution, near
        self._wanted, self._written = wanted, written

    def fact(self, path: Path, type_: FactType) -> dict[str, Any]:
        given = value_in(self._near, path)
        fact: dict[str, Any] = deepcopy(given) if isinstance(given, dict) else {}
        for name, member in type_.members.items():
            is_open = name not in fact or (*path, name) in self._world.inputs
            if name in self._wanted and is_open and not member.is_computed and len(path) < _DEEPEST:
                value = self._value((*path, name), member)
                implied = member.default if member.default is not NO_DEFAULT else None if member.is_optional else ABSENT
                if value is not ABSENT and value != fact.get(name, implied):
                    fact[name] = value
        return fact

    def _value(self, path: Path, member: FactMember) -> Any:
        world, type_ = self._world, without_null(member.type)
        value = world.inputs[path].value if path in world.inputs else None
        if value is None and (member.default is not NO_DEFAULT or member.is_optional):
            return ABSENT
        if self._solution(world.absent.get(path, False)):
            return ABSENT
        if value is not None and self._solution(value.null):
            return None
        if isinstance(type_, FactType):
            return self.fact(path, type_)
        if isinstance(type_, ListType):
            return self._items(path, type_, 1 if value is None else int(self._solution(world.length(value.term))))
        if not is_simple(type_):
            return neutral_value(type_)
        if value is not None:
            return json_value(world.logic.meant_by(self._solution(value.term), type_), type_)
        is_output = member.name in self._written and (type_ in NUMBERS or type_ is STRING)
        return neutral_value(type_) if is_output else json_value(usual_value(type_), type_)

    def _items(self, path: Path, type_: ListType, length: int) -> Sequence[Any]:
        given, member = value_in(self._near, path), FactMember("", type_.item)
        kept = deepcopy(given) if isinstance(given, list) else []
        return [
            kept[at] if at < len(kept) and (*path, at) not in self._world.inputs else self._value((*path, at), member)
            for at in range(min(length, _LONGEST))
        ]
