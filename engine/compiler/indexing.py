"""Replaces the equality tests that neighbouring rules share with one look-up.

A rule is skipped only where nothing could tell: it has no Else, and the tests before the look-up cannot fail.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from engine.compiler.held_members import Held
from engine.language.checking.rulesets import CheckedRule
from engine.language.queries import can_fail, conjuncts
from engine.language.typed import Constant, Field, Operation, Store, Typed

_SHORTEST_RUN = 4
_DEEPEST = 8


@dataclass(frozen=True, slots=True)
class Entry:
    """A rule, with those of its `and`ed tests that no look-up has answered."""

    position: int
    tests: tuple[Typed, ...]


@dataclass(slots=True)
class Lookup:
    key: Field
    first: int
    position: int  # of its last rule
    cases: dict[Any, list[Step]] = field(default_factory=dict)


Step: TypeAlias = Entry | Lookup
_Keys: TypeAlias = dict[Held, tuple[Operation, Field, Any]]


def entry_of(position: int, rule: CheckedRule) -> Entry:
    assert rule.condition is not None
    return Entry(position, tuple(conjuncts(rule.condition)))


class Indexer:
    def __init__(self, agenda: Sequence[CheckedRule], held: Callable[[Typed], Held | None]) -> None:
        self._agenda = agenda
        self._held = held
        self._tests: dict[Typed, tuple[bool, tuple[Held, Field, Any] | None]] = {}

    def plan(self, entries: Sequence[Entry], depth: int = 0) -> list[Step]:
        if len(entries) < _SHORTEST_RUN or depth == _DEEPEST:
            return [*entries]
        keys = [self._keys(each) for each in entries]
        steps: list[Step] = []
        start = 0
        while start < len(entries):
            end, key = max(((_run_end(keys, start, key), key) for key in keys[start]), key=_length, default=(0, None))
            if key is None or end - start < _SHORTEST_RUN:
                steps.append(entries[start])
                start += 1
                continue
            groups: dict[Any, list[Entry]] = {}
            for entry, entry_keys in zip(entries[start:end], keys[start:end], strict=True):
                test, _, value = entry_keys[key]
                rest = tuple(each for each in entry.tests if each is not test)
                groups.setdefault(value, []).append(Entry(entry.position, rest))
            cases = {value: self.plan(group, depth + 1) for value, group in groups.items()}
            steps.append(Lookup(keys[start][key][1], entries[start].position, entries[end - 1].position, cases))
            start = end
        return steps

    def _keys(self, entry: Entry) -> _Keys:
        rule = self._agenda[entry.position]
        keys: _Keys = {}
        if rule.otherwise.actions:
            return keys
        for index, test in enumerate(entry.tests):
            if test not in self._tests:
                self._tests[test] = not can_fail(test, self._is_at_hand, native_only=True), self._equality(test)
            cannot_fail, equality = self._tests[test]
            # A missing member fails its first reader, so it can be a key only where every rule reads it first.
            if equality is not None and (cannot_fail or index == 0) and isinstance(test, Operation):
                keys.setdefault(equality[0], (test, *equality[1:]))
            if not cannot_fail:
                break
        for action in rule.then.actions if keys else ():
            if isinstance(action, Store) and (changed := self._held(action.target)):
                keys.pop(changed, None)
        return keys

    def _equality(self, test: Typed) -> tuple[Held, Field, Any] | None:
        if isinstance(test, Operation) and test.symbol == "==" and test.operator.is_native:
            for member, constant in ((test.left, test.right), (test.right, test.left)):
                if (held := self._held(member)) and isinstance(member, Field) and isinstance(constant, Constant):
                    return (held, member, constant.value) if constant.value == constant.value else None  # NaN
        return None

    def _is_at_hand(self, node: Typed) -> bool:
        return (held := self._held(node)) is not None and not held.may_be_missing


def _run_end(keys: Sequence[_Keys], start: int, key: Held) -> int:
    return next((index for index in range(start, len(keys)) if key not in keys[index]), len(keys))


def _length(run: tuple[int, Held | None]) -> int:
    return run[0]
