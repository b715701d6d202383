"""Texts and numbers as facts. Equal ones are separate facts, though Python may hold them as one object."""

from __future__ import annotations

from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from engine.library.boxes import boxed, type_of, unboxed
from engine.model.types import Type
from engine.runtime.working_memory import Memory

_VALUES = (str, int, float, Decimal, date, timedelta)


def is_value(fact: Any) -> bool:
    return isinstance(unboxed(fact), _VALUES)


def separate(value: Any, memory: Memory, taken: set[int]) -> Any:
    """The value, in a box of its own if that object is a fact already. Its id joins `taken`."""
    if id(value) in taken or id(value) in memory.records:
        value = boxed(value, type_of(value))
    taken.add(id(value))
    return value


def assert_value(memory: Memory, fact: Any, stated: Type) -> None:
    """For what may be a value, or an object."""
    if is_value(fact):
        memory.add(separate(unboxed(fact), memory, set()), memory.network.kind_of(unboxed(fact), stated))
    else:
        memory.assert_fact(fact, stated)


def meant_by(memory: Memory, fact: Any) -> Any:
    """A value stands for the oldest fact that equals it."""
    if not is_value(fact):
        return fact
    value = unboxed(fact)
    held = (record[0] for record in memory.records.values())
    return next((each for each in held if type(unboxed(each)) is type(value) and unboxed(each) == value), fact)
