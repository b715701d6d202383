"""Keeps a plain copy of running facts. Told which object was touched, it reads only that one again."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from engine.debugging.changes import FactChange, Path, changes_between, value_in
from engine.facts.json_codec import json_value
from engine.facts.values import ABSENT, stored_value
from engine.facts.xml.documents import XmlDocument
from engine.library.boxes import unboxed
from engine.model.errors import FactError
from engine.model.types import UNKNOWN, FactType, ListType, MapType, NodeFact, Type
from engine.runtime.working_memory import document_of

_ELSEWHERE = "(shown elsewhere)"  # where facts refer to each other in a circle
APPENDED = object()  # in place of a member's name, for a list that has only grown


@dataclass(slots=True, eq=False)
class _Location:
    """One of the places where a list, a map, a fact or a document stands."""

    value: Any
    type: Type
    path: Path
    inner: dict[str | int, _Location] = field(default_factory=dict)


class ChangeTracker:
    """Finds what changed in running facts. They are held under labels, with which every path starts."""

    def __init__(self) -> None:
        self.known: dict[str, Any] = {}
        self._top = _Location(None, UNKNOWN, ())
        self._places: dict[int, list[_Location]] = {}  # by the value's id
        self._has_circles = False

    def hold(self, label: str, fact: Any, type_: Type) -> list[FactChange]:
        """Starts to follow a fact, or with ABSENT lets it go."""
        return self._read(self._top, label, fact, type_)

    def refresh(self, label: str) -> list[FactChange]:
        place = self._top.inner.get(label)
        return [] if place is None else self.hold(label, place.value, place.type)

    def touch(self, value: Any, member: object = None) -> list[FactChange]:
        """Reads the value again wherever it stands: the one member, if it is named."""
        changes: list[FactChange] = []
        for place in [*self._places.get(id(document_of(value) or value), ())]:
            if place not in self._places.get(id(place.value), ()):  # an earlier place held this one
                continue
            if member is APPENDED and type(value) is list:
                for index in range(len(value_in(self.known, place.path)), len(value)):
                    changes += self._read(place, index, value[index], _type_in(place.type, index))
            elif isinstance(member, int) and type(value) is list and 0 <= member < len(value):
                changes += self._read(place, member, value[member], _type_in(place.type, member))
            elif isinstance(member, str) and not isinstance(value, NodeFact):
                changes += self._read(place, member, stored_value(value, member), _type_in(place.type, member))
            else:
                changes += self._read(self._trail(place.path)[-2], place.path[-1], place.value, place.type)
        return changes

    def _trail(self, path: Path) -> list[_Location]:
        places = [self._top]
        for key in path:
            places.append(places[-1].inner[key])
        return places

    def _plain(self, owner: _Location, value: Any, type_: Type) -> Any:
        """A plain copy. A document is written out after each change, so the quick way, which may respell its tags."""
        if value is ABSENT or isinstance(value, XmlDocument):
            return value if value is ABSENT else XmlDocument(value.tree).text()
        if not self._has_circles:
            with suppress(FactError):
                return json_value(value, type_)
        self._has_circles = True
        return json_value(_without_circles(value, type_, {id(each.value) for each in self._trail(owner.path)}), type_)

    def _read(self, owner: _Location, key: str | int, value: Any, type_: Type) -> list[FactChange]:
        holder, path = value_in(self.known, owner.path), (*owner.path, key)
        old, new = value_in(holder, (key,)), self._plain(owner, value, type_)
        if new is ABSENT:
            holder.pop(key, None)
        elif old is ABSENT and isinstance(holder, list):
            holder.append(new)
        else:
            holder[key] = new
        if key in owner.inner:
            self._forget(owner.inner.pop(key))
        self._note(owner, key, value, type_, new)
        return [
            FactChange(each.path, each.old, deepcopy(each.new)) if type(each.new) in (dict, list) else each
            for each in changes_between(old, new, path)
        ]

    def _note(self, owner: _Location, key: str | int, value: Any, type_: Type, tree: Any) -> None:
        if type(tree) not in (dict, list) and not isinstance(value, XmlDocument):
            return
        value = unboxed(value)
        place = owner.inner[key] = _Location(value, type_, (*owner.path, key))
        self._places.setdefault(id(value), []).append(place)
        parts: Any = ()
        if type(tree) is list:
            parts = zip(range(len(tree)), tree, value, strict=False)
        elif isinstance(value, Mapping):
            parts = zip(tree, tree.values(), value.values(), strict=False)
        elif type(tree) is dict:
            held = (name for name, each in tree.items() if type(each) in (dict, list))
            parts = ((name, tree[name], stored_value(value, name)) for name in held)
        for name, part, live in parts:
            if type(part) in (dict, list):
                self._note(place, name, live, _type_in(type_, name), part)

    def _forget(self, place: _Location) -> None:
        self._places[id(place.value)].remove(place)
        if not self._places[id(place.value)]:
            del self._places[id(place.value)]
        for each in place.inner.values():
            self._forget(each)


def _type_in(type_: Type, key: str | int) -> Type:
    if isinstance(type_, FactType) and key in type_.members:
        return type_.members[str(key)].type
    return type_.item if isinstance(type_, ListType) else type_.value if isinstance(type_, MapType) else UNKNOWN


def _without_circles(value: Any, type_: Type, seen: set[int]) -> Any:
    """A copy in which each fact or list is written out only once."""
    value = unboxed(value)
    is_object = isinstance(type_, FactType) or hasattr(value, "__dict__")
    if value is None or isinstance(value, str | Enum) or not (is_object or isinstance(value, list | tuple | Mapping)):
        return value
    if id(value) in seen:
        return _ELSEWHERE
    seen.add(id(value))
    if isinstance(value, list | tuple):
        return [_without_circles(each, _type_in(type_, 0), seen) for each in value]
    if not isinstance(value, Mapping):
        names = (*getattr(type_, "members", ()), *getattr(value, "__dict__", ()))
        value = {name: stored_value(value, name) for name in names if not name.startswith("_")}
    return {
        key: _without_circles(each, _type_in(type_, key), seen) for key, each in value.items() if each is not ABSENT
    }
