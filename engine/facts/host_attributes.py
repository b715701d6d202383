"""`@engine.reads`, `@engine.writes` and `@engine.invokes`: WF's RuleRead, RuleWrite and RuleInvoke for host code."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from engine.model.types import Dependency

T = TypeVar("T")
Target = Literal["this", "parameter"]

_MARKS = "__rule_attributes__"


def reads(*paths: str, target: Target = "this") -> Callable[[T], T]:
    """Says which members a method or property reads, so that a write to one wakes the rules that call it.

    A path such as "Order/Total" starts at the object that the method is called on. With `target="parameter"`, it
    starts with the name of a parameter.
    """
    return _marking(Dependency("reads", path, target == "parameter") for path in paths)


def writes(*paths: str, target: Target = "this") -> Callable[[T], T]:
    """Says which members a method or property changes, so that calling it wakes their readers. See `reads`."""
    return _marking(Dependency("writes", path, target == "parameter") for path in paths)


def invokes(*names: str) -> Callable[[T], T]:
    """Says that a method reads and writes whatever these methods or properties of the same class do."""
    return _marking(names)


def marks_on(member: Any) -> list[Dependency | str]:
    """The dependencies declared on a member, and the names of those that it invokes."""
    parts = (member.fget, member.fset) if isinstance(member, property) else (_function_of(member),)
    return [mark for part in parts for mark in getattr(part, _MARKS, ())]


def _function_of(member: Any) -> Any:
    return member.fget if isinstance(member, property) else getattr(member, "__func__", member)


def _marking(marks: Iterable[Dependency | str]) -> Callable[[T], T]:
    added = tuple(marks)

    def mark(member: T) -> T:
        function = _function_of(member)
        setattr(function, _MARKS, (*added, *getattr(function, _MARKS, ())))
        return member

    return mark
