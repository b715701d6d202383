"""What probed code calls. It reports to the listener of its thread, so one compiled copy serves every run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial
from typing import Any, TypeVar

from engine.debugging.changes import SampledSize
from engine.debugging.recording.stand_ins import StandIn
from engine.debugging.rewriting import Implementation, python_call
from engine.facts.json_codec import json_value
from engine.facts.values import ABSENT, stored_value
from engine.language.typed import ApplyRows, CellValue, CheckedColumn, ColumnActions, Typed
from engine.library.boxes import unboxed
from engine.library.members.output import output
from engine.model import syntax
from engine.model.errors import RuleError
from engine.model.types import INTEGER, VOID, FactMember, FactType, NodeFact, Type

L = TypeVar("L", bound="Listener")

_SINGLE = (str, int, float, Decimal, date, timedelta, Enum, type(None))


class Listener:
    """Is told what probed code does. This one ignores it all."""

    samples: dict[int, Any]  # by probe

    def touch(self, value: Any, member: object = None) -> None:
        """The value, or that member of it, is about to change."""

    def touch_all(self) -> None:
        """Code is about to run that may change anything."""

    def note_action(self) -> None:
        """An action has run to its end."""

    def note_wrap(self) -> None:
        """A whole number has wrapped around."""

    def note_row(self, rule: int, row: int) -> None:
        """This row of the table with that index is about to act."""

    def note_call(self, name: str, target: Any, arguments: Sequence[Any], result: Any, is_stand_in: bool) -> None:
        """A host, a stand-in or the clock was called. `result` is ABSENT if the call failed."""


current: ContextVar[Listener] = ContextVar("listener")


@contextmanager
def listening(listener: Listener, write: Callable[[str], object] | None = None) -> Iterator[None]:
    """Has probed code report to the listener, and what rules print go to `write` if that is given."""
    token, printing = current.set(listener), None if write is None else output.set(write)
    try:
        yield
    finally:
        current.reset(token)
        if printing is not None:
            output.reset(printing)


def current_as(kind: type[L]) -> L:
    listener = current.get()
    assert isinstance(listener, kind)
    return listener


def _sampled(value: Any, type_: Type) -> Any:
    """A value as it is sampled. Of a list or a fact only the size is kept."""
    inner = unboxed(value)
    if isinstance(inner, _SINGLE):
        return json_value(value, type_)
    is_counted = isinstance(inner, list | tuple | Mapping) and not isinstance(type_, FactType)
    return value if value is ABSENT else SampledSize(len(inner) if is_counted else None)


def sample(number: int, type_: Type, value: Any) -> Any:
    current.get().samples[number] = value if type(value) is bool else _sampled(value, type_)
    return value


def storing(number: int, member: FactMember, owner: Any) -> Any:
    """Samples the old value, unless only a host could tell it."""
    listener = current.get()
    if member.is_computed:
        listener.touch_all()
    elif owner is not None:
        listener.touch(owner, member.name)
        listener.samples[number] = _sampled(_stored(owner, member), member.type)
    return owner


def _stored(owner: Any, member: FactMember) -> Any:
    try:
        return owner.read(member) if isinstance(owner, NodeFact) else stored_value(owner, member.name)
    except RuleError:
        return ABSENT


def storing_item(number: int, type_: Type, store: Implementation, items: Any, key: Any, value: Any) -> None:
    """Sets an item of one of the library's lists or maps, and samples the old one."""
    listener = current.get()
    is_there = key in items if isinstance(items, Mapping) else 0 <= key < len(items)
    listener.samples[number] = _sampled(items[key] if is_there else ABSENT, type_)
    listener.touch(items, key)
    store(items, key, value)


def touching(member: object, value: Any) -> Any:
    current.get().touch(unboxed(value), member)
    return value


def touching_all(value: Any) -> Any:
    current.get().touch_all()
    return value


def ending_action() -> None:
    current.get().note_action()


def _acting_row(rule: int, row: int) -> None:
    current.get().note_row(rule, row)


def second(first: Any, value: Any) -> Any:
    return value


def noting_wraps(number: int, exact: Callable[..., int], wrapping: Implementation, *operands: Any) -> Any:
    result = wrapping(*operands)
    if result != (whole := exact(*operands)):
        listener = current.get()
        listener.samples[number] = whole, result
        listener.note_wrap()
    return result


def calling(name: str, has_target: bool, is_host: bool, code: Implementation, *arguments: Any) -> Any:
    listener, result, is_stand_in = current.get(), ABSENT, isinstance(code, StandIn)
    if is_host and (not isinstance(code, StandIn) or code.effects):
        listener.touch_all()
        for each in arguments:
            listener.touch(each)
    try:
        result = code(*arguments)
        return result
    finally:
        listener.note_call(name, arguments[0] if has_target else None, arguments[has_target:], result, is_stand_in)


def with_row_notes(action: ApplyRows, rule: int, columns: Iterable[ColumnActions | Typed]) -> ApplyRows:
    """A table that tells which rows act, by a first column of their numbers. Other nodes run for every row."""
    numbers = {str(row): row for row in range(action.table.row_count)}
    column = CheckedColumn("then", (*numbers,), syntax.Name(""), constants=numbers)
    note = python_call(VOID, action, partial(_acting_row, rule), CellValue(INTEGER, action.source, column, ()))
    parts = (
        e if isinstance(e, ColumnActions) else ColumnActions(VOID, e.source, column, (e,)) for e in (note, *columns)
    )
    return replace(action, columns=tuple(parts))
