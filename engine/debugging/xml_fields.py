"""The fields of XML facts. A record holds whole documents, so these are read from its texts."""

from __future__ import annotations

from bisect import bisect_left
from contextlib import suppress
from typing import Any

from engine.debugging.changes import Path, is_same, value_in
from engine.debugging.recorded_run import Timeline
from engine.debugging.replay import Replay
from engine.debugging.steps import step_and_action
from engine.facts.json_writing import json_value
from engine.model.errors import RuleError
from engine.model.types import FactType, ListType, NodeFact, Type, without_null


def fields_of(replay: Replay, label: str) -> dict[str, Any]:
    """Of the node with that label, or of the document if it is the root fact."""
    timeline = replay.timeline
    with suppress(RuleError):  # the node is not there yet
        if timeline.root_document:
            return dict(_tree(replay.root_node(), timeline.checked.root))
        return dict(_tree(replay.fact(label), timeline.checked.fact_types[timeline.presence_of(label).types[0]]))
    return {}


def value_at(timeline: Timeline, path: Path, step: int, action: int | None = None) -> Any:
    """As `Timeline.value_at`, but also for a field."""
    replay, key = Replay(timeline, step, action), str(path[0])
    if timeline.root_document not in ("", key):
        return value_in(fields_of(replay, timeline.root_document), path)
    if timeline.document_of(key):
        return value_in(fields_of(replay, key), path[1:])
    return timeline.value_at(path, step, action)


def last_set(timeline: Timeline, path: Path, at: int) -> int:
    """As `Timeline.last_set`, but a field may also have been set through a fact of another type."""
    stored = timeline.last_set(path, at)
    later = timeline.changes_to(timeline.document_of(str(path[0])), stored, at)
    if not later:
        return stored
    now = value_at(timeline, path, *step_and_action(at))

    def is_as_now(then: int) -> bool:
        return is_same(value_at(timeline, path, *step_and_action(then)), now)

    return stored if is_as_now(stored) else later[bisect_left(later, True, key=is_as_now)]


def _tree(value: Any, declared: Type) -> Any:
    type_ = without_null(declared)
    if isinstance(type_, ListType) and value is not None:
        return [_tree(each, type_.item) for each in value]
    if not (isinstance(value, NodeFact) and isinstance(type_, FactType)):
        return json_value(value, declared)
    found = {}
    for name, member in type_.members.items():
        with suppress(RuleError):  # it is missing, or its text is not of its type
            found[name] = _tree(value.read(member), member.type)
    return found
