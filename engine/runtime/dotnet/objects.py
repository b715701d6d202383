"""Python's side of the objects that live in .NET, and the passing of values both ways.

An object stays in .NET, and each read or write of a rule goes there. A collection is also copied here, since the
library works on Python's lists and dicts, and each change to the copy is passed on.
"""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from threading import RLock
from typing import Any, ClassVar

from engine.facts.validation import validated
from engine.facts.values import ForeignObject, MismatchError, converter, near_miss
from engine.language.suggestions import suggestion
from engine.language.type_traversal import type_arguments
from engine.library.boxes import Box, boxed
from engine.library.clr_types import find_type, item_type, runtime_name
from engine.library.enumerators import Enumerator
from engine.model.errors import RunError
from engine.model.types import (
    OBJECT,
    EnumType,
    FactType,
    LibraryType,
    ListType,
    MapType,
    Primitive,
    Ref,
    Type,
    without_null,
)
from engine.runtime.dotnet.messages import Handle, Items, Overload, Typed, Walk
from engine.runtime.dotnet.process import DotnetProcess

_PLAIN = (bool, int, float, str, Decimal, datetime, timedelta)
_MOST_REMOVES = 2  # objects that properties make, of objects that properties make, are shown this far


class DotnetHost:
    """An assembly as it was when it was named, and its types. Its process starts when needed, and again if it ends."""

    def __init__(self, path: Path, image: bytes) -> None:
        self.path, self.image = path, image
        self.types: dict[str, FactType | EnumType] = {}  # by .NET's name
        self.lock = RLock()
        self._heap: Heap | None = None

    @property
    def heap(self) -> Heap:
        with self.lock:
            if self._heap is None or not self._heap.process.is_alive:
                self._heap = Heap(self)
            return self._heap

    def call(self, overload: Overload, types: Sequence[Type], returns: Type, has_target: bool, *given: Any) -> Any:
        target, arguments = (given[0], given[1:]) if has_target else (None, given)
        if isinstance(target, dict) and not isinstance(target, _Remote):
            raise RunError("InvalidFact", f"{overload.name} needs a real object. Pass the facts through `conformed`.")
        with self.lock:
            heap = self.heap
            values = [heap.sent(e.value if isinstance(e, Ref) else e, t) for e, t in zip(arguments, types, strict=True)]
            what = f"{overload.owner}.{overload.name}"
            result, outputs = heap.change(what, "call", overload, heap.sent(target, OBJECT), values)
            references = (each for each in zip(arguments, types, strict=True) if isinstance(each[0], Ref))
            for (reference, type_), output in zip(references, outputs, strict=True):
                reference.value = heap.received(output, type_)
            return heap.received(result, returns)

    def get_static(self, owner: str, name: str, type_: Type) -> Any:
        with self.lock:
            return self.heap.received(self.heap.change(f"{owner}.{name}", "get", owner, name)[0], type_)

    def set_static(self, owner: str, name: str, type_: Type, value: Any) -> None:
        with self.lock:
            self.heap.change(f"{owner}.{name}", "set", owner, name, self.heap.sent(value, type_))


class Heap:
    """The objects of one process. .NET lets go of each once Python has."""

    def __init__(self, host: DotnetHost) -> None:
        self.lock, self._types = host.lock, host.types
        self.process = DotnetProcess(host.path, host.image)
        self.epoch = 0  # moves on whenever anything may have changed
        self.dropped: list[int] = []
        self._released: list[int] = []
        self._is_sending = False
        self.failed_look: RunError | None = None
        self._known: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def ask(self, what: str, request: str, *arguments: Any) -> Any:
        with self.lock:
            released, self._released = self._released, []
            return self.process.ask(what, request, arguments, released)

    def release_dropped(self) -> None:
        """Has the next request free what Python has dropped. Not while sending, when only numbers stand for objects."""
        if not self._is_sending:
            dropped = [self.dropped.pop() for _ in range(len(self.dropped))]
            self._released += (each for each in dropped if each not in self._known)

    def change(self, what: str, request: str, *arguments: Any) -> Any:
        with self.lock:
            self.epoch += 1
            return self.ask(what, request, *arguments)

    def sent(self, value: Any, type_: Type) -> Any:
        """A value of the rules, or of JSON facts, in the form that .NET gets."""
        if isinstance(value, Box):
            value, type_ = value.value, value.type
        type_ = without_null(type_)
        if value is None:
            return None
        if isinstance(value, _Remote):
            if value._heap is not self:
                value._heap.ask("", "get")  # says that its process has ended
            return Handle(value._number)
        if isinstance(value, Enumerator):
            over, steps = value.progress
            return Walk(self.sent(over if isinstance(over, list) else [*over], ListType(OBJECT)), steps)
        if isinstance(type_, EnumType):
            return Typed(runtime_name(type_), type_.number_of(converter(type_)(value)))
        if isinstance(type_, FactType) and type_.python_class and isinstance(value, dict):
            was_sending, self._is_sending = self._is_sending, True
            try:
                return self.sent(validated(value, type_), type_)
            finally:
                self._is_sending = was_sending
        if isinstance(value, Mapping):
            key, item = (type_.key, type_.value) if isinstance(type_, MapType) else (OBJECT, OBJECT)
            pairs = [(self.sent(name, key), self.sent(each, item)) for name, each in value.items()]
            return Items(pairs, (runtime_name(key), runtime_name(item)))
        if isinstance(value, list | tuple):
            item, is_array = item_type(type_) or OBJECT, isinstance(type_, ListType) and type_.is_array
            return Items([self.sent(each, item) for each in value], (runtime_name(item),), is_array)
        if not isinstance(value, _PLAIN):
            raise RunError("NotSupported", f"A value of type {type_} cannot be passed to .NET code.")
        value = converter(type_)(value)
        is_unclear = type(value) in (int, float) or str(type_) == "char"
        return (
            Typed(type_.clr, value)
            if is_unclear and isinstance(type_, Primitive) and type_.clr != OBJECT.clr
            else value
        )

    def received(self, value: Any, type_: Type, origin: Origin | None = None) -> Any:
        """A value of .NET as rules work on it."""
        type_ = without_null(type_)
        if type(value) is Typed:
            enum = type_ if isinstance(type_, EnumType) else self._types.get(value.clr) or find_type(value.clr)
            if not isinstance(enum, EnumType):
                return value.value
            return enum.value_numbered(value.value) if enum is type_ else boxed(enum.value_numbered(value.value), enum)
        if type(value) is not Handle:
            return value
        known = (self._types.get(name) for name in value.classes)
        fact = next((each for each in known if isinstance(each, FactType)), type_)
        kind: Any = fact.python_class if isinstance(fact, FactType) else None
        if kind is None or (value.shape != "object" and isinstance(type_, ListType | MapType | LibraryType)):
            kind = _SHAPES[value.shape]
        found: Any = self._known.get(value.number)
        if type(found) is not kind:
            other, found = found, kind.__new__(kind)
            for name, each in (("_heap", self), ("_number", value.number), ("_type", type_), ("_twin", other)):
                object.__setattr__(found, name, each)  # a twin stands for the same collection as another type
            found._start()
            self._known[value.number] = found
        found._meet(value, origin)
        return found


Origin = tuple[tuple[int, ...], int]  # the objects through which one is shown, and how many of them properties made


class _Remote:
    """Stands for something that lives in .NET."""

    __slots__ = ()
    _heap: Heap
    _number: int
    _type: Type

    def _start(self) -> None:
        """Sets up a new one."""

    def _meet(self, handle: Handle, origin: Origin | None) -> None:
        """.NET has handed it over, for the first time or again."""

    def __del__(self) -> None:
        if getattr(self, "_twin", None) is None:
            self._heap.dropped.append(self._number)


class DotnetObject(_Remote, ForeignObject):
    """An object. Each type of fact has a subclass. Its attributes are for showing, and rules go through `_read`."""

    __slots__ = ("__weakref__", "_heap", "_held", "_number", "_origin", "_seen", "_twin", "_type")
    _fact: ClassVar[FactType] = FactType("object")
    _host: ClassVar[DotnetHost]
    _held: dict[str, Any]  # keeps the copies of collections, so that an unchanged one is not fetched again
    _origin: Origin | None
    _seen: tuple[int, dict[str, Any]]

    def _start(self) -> None:
        for name, value in (("_held", {}), ("_origin", None), ("_seen", (-1, {}))):
            object.__setattr__(self, name, value)

    def _meet(self, handle: Handle, origin: Origin | None) -> None:
        if self._origin is None:
            object.__setattr__(self, "_origin", origin)

    @classmethod
    def _from_facts(cls, values: dict[str, Any]) -> Any:
        fact, members = cls._fact, cls._fact.members
        if unknown := next((name for name in values if name not in members), None):
            slip = next((each for each in members if near_miss({unknown: None}, fact, each)), None)
            hint = f" Did you mean {slip}?" if slip else suggestion(unknown, members)
            raise MismatchError(f"the class {fact} has no such member.{hint}".rstrip(".?")).within(unknown)
        with cls._host.lock:
            heap, sent = cls._host.heap, {}
            heap.release_dropped()
            for name, value in values.items():
                try:
                    sent[name] = heap.sent(value, members[name].type)
                except MismatchError as mismatch:
                    raise mismatch.within(name) from None
            return heap.received(heap.change(f"new {fact}", "build", runtime_name(fact), sent), fact)

    def _read(self, name: str, type_: Type) -> Any:
        heap = self._heap
        with heap.lock:
            value, ran_code = heap.ask(f"{self._fact}.{name}", "get", Handle(self._number), name)
            heap.epoch += ran_code
            value = self._held[name] = heap.received(value, type_)
        if type(value) is DotnetObject and isinstance(type_, LibraryType) and type_.clr:
            raise RunError("NotSupported", f"Rules cannot work on a {type_} that belongs to .NET code, as {name} does.")
        return value

    def _write(self, name: str, type_: Type, value: Any) -> None:
        heap = self._heap
        with heap.lock:
            heap.change(f"{self._fact}.{name}", "set", Handle(self._number), name, heap.sent(value, type_))

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        """The members as they stand, or as they last stood before a crash, but for those that lead back to it."""
        heap, members = self._heap, self._fact.members
        with heap.lock:
            if heap.failed_look:
                raise heap.failed_look
            if self._seen[0] == heap.epoch or not heap.process.is_alive:
                return self._seen[1]
            owners, removes = self._origin or ((), 0)
            owners, shown = (*owners, self._number), {}
            try:
                seen = heap.ask(f"a property of {self._fact}", "look", Handle(self._number), [*members])
            except RunError as error:
                heap.failed_look = error
                raise
            for name, (value, is_new) in seen.items():
                if type(value) is Handle and (value.number in owners or removes + is_new > _MOST_REMOVES):
                    continue
                try:
                    shown[name] = heap.received(value, members[name].type, (owners, removes + is_new))
                except RunError as error:  # a sequence that fails as it is walked
                    if not heap.process.is_alive:
                        heap.failed_look = error
                        raise
            object.__setattr__(self, "_seen", (heap.epoch, shown))
            return shown

    def __getattr__(self, name: str) -> Any:
        if name in self._fact.members and name in (shown := self.__dict__):
            return shown[name]
        raise AttributeError(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._fact.members:
            raise AttributeError(f"{self._fact} has no {name}")
        self._write(name, self._fact.members[name].type, value)

    def __str__(self) -> str:
        overload = Overload("System.Object", "ToString", ())
        return str(self._heap.ask(f"{self._fact}.ToString", "call", overload, Handle(self._number), [])[0] or "")

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a .NET object stays in its process")


class _Collection(_Remote):
    """The copy of a collection."""

    _version: int | None = None
    _epoch = -1

    def _meet(self, handle: Handle, origin: Origin | None) -> None:
        heap = self._heap
        is_current = self._epoch == heap.epoch or (handle.version is not None and handle.version == self._version)
        if not is_current:
            self._take(heap.ask("a collection", "items", Handle(self._number)), origin)
            self._version, self._epoch = handle.version, heap.epoch
        if origin:
            for each in self.values() if isinstance(self, dict) else self:  # type: ignore[union-attr]
                if isinstance(each, DotnetObject) and each._number not in origin[0]:
                    each._meet(handle, origin)

    def _take(self, items: list[Any], origin: Origin | None) -> None:
        raise NotImplementedError

    def _pass_on(self, part: Any, start: int | None = None) -> None:
        with self._heap.lock:
            values = self._heap.sent(part, self._type).values
            self._heap.change("a collection", "refill", Handle(self._number), values, start)


def _passed_on(change: Any) -> Any:
    def changing(self: Any, *arguments: Any, **options: Any) -> Any:
        before = repr(self)
        result = change(self, *arguments, **options)
        if repr(self) != before:  # unlike ==, it tells 1.0 from 1.00
            self._pass_on(self.copy())
        return result

    return changing


class _DotnetList(_Collection, list[Any]):
    def _take(self, items: list[Any], origin: Origin | None) -> None:
        item = item_type(self._type) or OBJECT
        list.__setitem__(self, slice(None), [self._heap.received(each, item) for each in items])

    def append(self, value: Any) -> None:
        self._pass_on([value], len(self))
        super().append(value)

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            _passed_on(list.__setitem__)(self, index, value)
        elif repr(self[index]) != repr(value):
            self._pass_on([value], index % len(self))
            super().__setitem__(index, value)

    extend, insert, remove, pop = map(_passed_on, (list.extend, list.insert, list.remove, list.pop))
    clear, sort, reverse = map(_passed_on, (list.clear, list.sort, list.reverse))
    __delitem__, __iadd__ = map(_passed_on, (list.__delitem__, list.__iadd__))


class _DotnetMap(_Collection, dict[Any, Any]):
    def _take(self, items: list[Any], origin: Origin | None) -> None:
        key, item = (self._type.key, self._type.value) if isinstance(self._type, MapType) else (OBJECT, OBJECT)
        pairs = [(self._heap.received(name, key), self._heap.received(each, item)) for name, each in items]
        if repr(pairs) != repr([*self.items()]):  # an enumerator takes new values for a change
            dict.clear(self)
            dict.update(self, pairs)

    pop, clear, update, setdefault = map(_passed_on, (dict.pop, dict.clear, dict.update, dict.setdefault))
    __setitem__, __delitem__ = map(_passed_on, (dict.__setitem__, dict.__delitem__))


class _DotnetEnumerator(_Remote, Enumerator):
    def move_next(self) -> bool:
        return bool(self._heap.change("MoveNext", "walk", Handle(self._number), "MoveNext"))

    def reset(self) -> None:
        self._heap.change("Reset", "walk", Handle(self._number), "Reset")

    def current_or(self, default: Any) -> Any:
        try:
            return self.current_object()
        except RunError as error:
            if error.kind != "InvalidOperation":
                raise
            return default

    def current_object(self) -> Any:
        heap, item = self._heap, (*type_arguments(self._type), OBJECT)[0]
        with heap.lock:
            return heap.received(heap.ask("Current", "walk", Handle(self._number), "get_Current"), item)


_SHAPES = {"object": DotnetObject, "list": _DotnetList, "map": _DotnetMap, "enumerator": _DotnetEnumerator}
