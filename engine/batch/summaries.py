"""Tells a person what a run did: its evaluations, and what it changed, asserted and retracted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from engine.debugging.changes import changes_between, path_words
from engine.execution.rules import Rules
from engine.facts.json_codec import json_text
from engine.facts.values import ABSENT
from engine.facts.xml.documents import XmlDocument
from engine.model.errors import Place


class _Seen(NamedTuple):
    type_name: str
    fact: Any  # kept, so that no other takes its id
    state: Any


class RunSummary:
    """Notes the facts before a run, to describe afterwards how they differ."""

    def __init__(self, rules: Rules, facts: Any) -> None:
        self._rules = rules
        self._has_many = rules.checked.ruleset.mode == "inference"
        self._before = self._seen(facts)

    def text(self, place: Place, facts: Any, summary: dict[str, Any]) -> str:
        """The lines that `run` prints. `summary` is what `--json` would print beside the facts."""
        return "".join([f"{place}\n", *(f"  {line}\n" for line in self._lines(facts, summary))])

    def _lines(self, facts: Any, summary: dict[str, Any]) -> Iterator[str]:
        if verdicts := verdicts_in(summary):
            yield from (f"{name}: {json_text(verdict)}" for name, verdict in verdicts.items())
            return
        for number, (name, verdict) in enumerate(summary.get("evaluations", ()), 1):
            yield f"{number}. {name}: {json_text(verdict)}"
        if summary["halted"]:
            yield "Stopped by Halt."
        yield from list(self._events(self._seen(facts))) or ["Nothing changed."]

    def _events(self, after: dict[int, _Seen]) -> Iterator[str]:
        numbers: Counter[str] = Counter()
        for key, old in (self._before | {key: new for key, new in after.items() if key not in self._before}).items():
            numbers[old.type_name] += 1
            label = f"{old.type_name} {numbers[old.type_name]}"
            if key not in after:
                yield f"Retracted {label}"
            elif key not in self._before:
                yield f"Asserted {label}: {json_text(old.state)}"
            else:
                prefix = f"Changed {label}, " if self._has_many else ""
                yield from (prefix + each for each in _changes(old, after[key]))

    def _seen(self, facts: Any) -> dict[int, _Seen]:
        groups = facts if self._has_many else {"": [facts]}
        return {id(fact): _Seen(name, fact, self._state(name, fact)) for name, each in groups.items() for fact in each}

    def _state(self, name: str, fact: Any) -> Any:
        if isinstance(fact, XmlDocument):
            from engine.facts.xml.nodes import XmlSnapshot

            return XmlSnapshot(fact.root)
        return self._rules.plain({name: [fact]})[name][0] if self._has_many else self._rules.plain(fact)


def _changes(old: _Seen, new: _Seen) -> Iterator[str]:
    if isinstance(old.fact, XmlDocument):
        changes = old.state.changes_to(new.state)
    else:
        changes = ((path_words(each.path), each.old, each.new) for each in changes_between(old.state, new.state))
    return (f"{where}: {_value(was)} → {_value(now)}" for where, was, now in changes)


def _value(value: Any) -> str:
    return "(not given)" if value is ABSENT else json_text(value)


def verdicts_in(line: dict[str, Any]) -> dict[str, Any]:
    """The result of each named condition that a line of `run --json` tested."""
    return {line["condition"]: line["result"]} if "condition" in line else line.get("conditions", {})
