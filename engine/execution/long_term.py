"""Facts that a host's retriever keeps from one run to the next."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, MutableMapping, MutableSequence
from contextlib import ExitStack, contextmanager, suppress
from copy import copy, deepcopy
from itertools import count
from typing import Any

from engine.execution.intake import Group, Intake
from engine.facts.access import ABSENT, MACHINERY
from engine.facts.row_sources import RowSource
from engine.facts.xml.documents import is_xml
from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.language.queries import declared_writes, every_node, find_all, written_by
from engine.language.type_traversal import reachable_facts
from engine.model.errors import FactError, RuleError, RunError
from engine.model.types import VOID, FactType, Function
from engine.runtime.working_memory import is_value


class LongTermFacts:
    """Each run finds these as the retriever left them, so that no result depends on the runs before it."""

    def __init__(self, retriever: Callable[[LongTermFacts, Any], Any], intake: Intake) -> None:
        self._retriever = retriever
        self._intake = intake
        self._lock = threading.RLock()
        self._facts: dict[int, tuple[str, Any]] = {}
        self._value_keys = count(-1, -1)  # equal values each count, so these do not go by their ids
        self._handle: Any = None
        self._noted: list[tuple[Any, Any, Any]] = []  # in a run: a fact, a part of it, and what that part held
        self._changed = _changed_members(intake.checked)
        self._reached = self._changed | {each.member.name for each in find_all(typed.Field, intake.checked.nodes)}

    def add(self, type_name: str, fact: Any) -> Any:
        """Keeps a fact, a list of them or a table's rows, which are read now. Gives it back."""
        ((_, group),) = self._intake.groups({type_name: fact})
        if isinstance(group, RowSource):
            fact = group = self._intake.rows(type_name, group, None)
        self._facts |= {next(self._value_keys) if is_value(each) else id(each): (type_name, each) for each in group}
        return fact

    def retract(self, fact: Any) -> None:
        equal = (key for key, (_, each) in self._facts.items() if key < 0 and each == fact)
        if self._facts.pop(next(equal, 0) if is_value(fact) else id(fact), None) is None:
            raise FactError("This is not a long-term fact. Give the very object that was added, not a copy.")

    def clear(self) -> None:
        self._facts.clear()

    @contextmanager
    def refreshed(self) -> Iterator[list[Group]]:
        """What rules change in these facts is undone after the run, so runs take turns.

        They are not copied: a run's own facts may refer to them, and a host's object may not allow it.
        """
        with self._lock, ExitStack() as undoing:
            try:
                self._handle = self._retriever(self, self._handle)
            except RuleError:
                raise
            except Exception as error:
                raise RunError("Host", f"The fact retriever failed: {type(error).__name__}: {error}") from error
            by_type: dict[str, list[Any]] = {}
            self._noted = []
            for type_name, fact in self._facts.values():
                by_type.setdefault(type_name, []).append(fact)
            for type_name, facts in by_type.items():
                if self._may_change(type_name):
                    facts[:] = (deepcopy(each) if is_xml(each) else each for each in facts)
                    seen: set[int] = set()
                    for each in facts:
                        if not is_xml(each):
                            self._note_state(each, seen, undoing)
            yield [*by_type.items()]

    def keep_changes(self, result: dict[str, list[Any]]) -> None:
        """Puts a copy of each fact that the run has changed into its result, before the changes are undone."""
        changed = {id(fact) for fact, part, old in self._noted if _has_changed(part, old)}
        for facts in result.values() if changed else ():
            facts[:] = (_copied(each) if id(each) in changed else each for each in facts)

    def _may_change(self, type_name: str) -> bool:
        type_ = self._intake.type_named(type_name)
        if not isinstance(type_, FactType) or type_.document:
            return bool(self._changed)
        return any(each.is_open or self._changed & {*each.members, ""} for each in reachable_facts([type_]))

    def _note_state(self, fact: Any, seen: set[int], undoing: ExitStack) -> None:
        waiting = [fact]
        old: Any
        while waiting:
            owner = waiting.pop()
            if owner is None or is_value(owner) or isinstance(owner, MACHINERY) or id(owner) in seen:
                continue
            seen.add(id(owner))
            if isinstance(owner, MutableMapping):
                undoing.callback(_put_entries, owner, old := dict(owner))
                waiting += owner.values()
            elif isinstance(owner, MutableSequence):
                undoing.callback(_put_items, owner, old := [*owner])
                waiting += owner
            elif isinstance(owner, tuple | set | frozenset) and not hasattr(owner, "_fields"):
                waiting += owner
                continue
            else:
                values = {name: getattr(owner, name, ABSENT) for name in self._reached if _is_state(owner, name)}
                old = {name: values[name] for name in self._changed & {*values}}
                undoing.callback(_put_attributes, owner, old)
                waiting += values.values()
            self._noted.append((fact, owner, old))


def _changed_members(checked: Checked) -> set[str]:
    """The names of the members that actions may set, or whose lists and maps they may change. "" stands for any.

    What a host's method does without declaring it, such as keeping a log, is the host's own affair.
    """
    names: set[str] = set()
    for action in (each for rule in checked.agenda for each in rule.actions):
        for node in every_node([action]):
            target = written_by(node)
            if isinstance(node, typed.RunOther):
                facts = reachable_facts(each.type for each in node.facts)
                names |= {name for fact in facts for name in (*fact.members, *[""] * fact.is_open)}
            elif isinstance(node, typed.Invoke) and isinstance(callee := node.callee, Function):
                names |= {name.strip("*") for name in declared_writes(node)}
                if not callee.is_host and (node is action or callee.returns is VOID):
                    target = node.target or next(iter(node.arguments), None)
            while isinstance(target, typed.Invoke):  # an item of a list or a map
                target = target.target
            if target is not None:
                names.add(target.member.name if isinstance(target, typed.Field) else "")
    return names


def _is_state(owner: Any, name: str) -> bool:
    """A property that cannot be set may be costly to read, and is not put back."""
    found = getattr(type(owner), name, None)
    return bool(name) and not callable(found) and (not isinstance(found, property) or found.fset is not None)


def _has_changed(owner: Any, old: Any) -> bool:
    if isinstance(owner, MutableMapping):
        return len(owner) != len(old) or any(owner.get(key, ABSENT) is not value for key, value in old.items())
    if isinstance(owner, MutableSequence):
        return bool([*owner] != old)  # admission may have put equal values in
    return any(getattr(owner, name, ABSENT) is not value for name, value in old.items())


def _copied(fact: Any) -> Any:
    """A host's object may hold what cannot be copied, such as a lock."""
    for attempt in (deepcopy, copy):
        with suppress(Exception):
            return attempt(fact)
    return fact


def _put_entries(owner: MutableMapping[Any, Any], old: dict[Any, Any]) -> None:
    if _has_changed(owner, old):
        owner.clear()
        owner.update(old)


def _put_items(owner: MutableSequence[Any], old: list[Any]) -> None:
    owner.clear()
    owner.extend(old)


def _put_attributes(owner: Any, old: dict[str, Any]) -> None:
    for name, value in old.items():
        if (now := getattr(owner, name, ABSENT)) is not value and value is ABSENT:
            delattr(owner, name)
        elif now is not value:
            setattr(owner, name, value)
