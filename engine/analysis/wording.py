"""Words for the analyses' messages: lists, example facts, and how two sets of facts differ."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from engine.debugging.changes import FactChange, Path, changes_between, path_words, value_words
from engine.facts.values import ABSENT
from engine.model.words import shortened

_MOST_NAMED = 4
_LONGEST_VALUE = 40


def listed(words: Iterable[str], most: int = _MOST_NAMED) -> str:
    """`a, b and c`, with a count in place of the rest of a long list."""
    every = [*words]
    every[most:] = [f"{len(every) - most:,} more"] if len(every) > most + 1 else every[most:]
    return " and ".join(filter(None, (", ".join(every[:-1]), *every[-1:])))


def facts_words(facts: dict[str, Any]) -> str:
    return listed((f"{path_words(path)} is {_brief(value)}" for path, value in _leaves(facts, ())), 8)


def changes_words(old: dict[str, Any], new: dict[str, Any]) -> str:
    changes = (each for each in changes_between(old, new) if each.old != each.new)
    return listed(map(_change_words, changes))


def _change_words(change: FactChange) -> str:
    where, old, new = _where(change.path), change.old, change.new
    if isinstance(old, str) and isinstance(new, str) and old.startswith("<"):
        lines = zip(old.splitlines(), new.splitlines(), strict=False)
        old, new = next((pair for pair in lines if pair[0] != pair[1]), (old, new))
        return f"{change.path[0]} has {_short(new)} instead of {_short(old)}"
    if old is ABSENT and isinstance(new, dict | list):
        is_item = isinstance(change.path[-1], int)
        return f"{path_words(change.path[:-1])} has one more" if is_item else f"{where} is added"
    if new is ABSENT and isinstance(old, dict | list):
        return f"{path_words(change.path)} is gone"
    return f"{where} is {_brief(new)}{'' if old is ABSENT else f' instead of {_brief(old)}'}"


def _where(path: Path) -> str:
    """The path in words, without the number of a type's first fact, which is most often its only one."""
    return path_words(path[:1] + path[2:] if path[1:2] == (0,) and len(path) > 2 else path)


def _brief(value: Any) -> str:
    return _short(value_words(value))


def _short(text: str) -> str:
    return shortened(" ".join(text.split()), _LONGEST_VALUE)


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if value and isinstance(value, dict | list):
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(each, (*path, step))
    elif path:
        yield path, value
