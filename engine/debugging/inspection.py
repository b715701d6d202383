"""Looks into one step of a record. Steps count from 1."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

from engine.debugging.matches import matching_of
from engine.debugging.readings import Action, Samples, Test
from engine.debugging.recorded_run import Timeline
from engine.debugging.replay import Replay
from engine.debugging.steps import Waiting
from engine.language.syntax.cells import BLANKS


def condition_in(timeline: Timeline, number: int) -> Test | None:
    """None for a trace of events alone. In inference mode the values are those with which the facts matched."""
    step = timeline.steps[number - 1]
    if timeline.is_inference:
        return condition_of_entry(timeline, step.entry)
    probe = timeline.probes[step.rule].condition
    assert probe is not None
    return _samples(timeline, number, step.samples).test(
        probe, _failure(timeline, number) if step.result is None else ""
    )


def condition_of_entry(timeline: Timeline, entry: Waiting, step: int | None = None) -> Test | None:
    """For inference mode: the rule's condition on the entry's facts, when they matched or else after that step."""
    if not timeline.can_replay(entry.rule):
        return None
    labels = timeline.labels_of(entry)
    replay = Replay(timeline, entry.first if step is None else step)
    return matching_of(timeline.checked, entry.rule).condition(replay, labels, entry.branch if step is None else None)


def actions_in(timeline: Timeline, number: int) -> list[Action]:
    """`timeline.facts_at(number, action.number)` gives the facts after one of them."""
    step = timeline.steps[number - 1]
    table, calls = timeline.checked.ruleset.rules[step.rule].table, timeline.calls_in(number)
    changes = defaultdict(list)
    for change in step.log:
        changes[change.action].append(change)
    actions = []
    for at, (probe, taken, row) in enumerate(timeline.actions_of(step), 1):
        text, cell, samples = probe.text, None, _samples(timeline, number, taken)
        if table and row is not None and probe.column is not None:
            cell, written = (row, probe.column), table.rows[row][probe.column]
            if written in BLANKS:
                continue
            text = f"{text} = {written}" if probe.target else f"{text}.Add({written})"
        has_failed = at == step.done + 1 and bool(_failure(timeline, number))
        action = Action(
            at,
            "then" if step.result else "else",
            text,
            probe.span,
            "done" if at <= step.done else "error" if has_failed else "skipped",
            samples.value(probe.target),
            samples.value(probe) if at <= step.done else None,
            samples.values(probe),
            tuple(changes[at]),
            tuple(each for each in calls if each.action == at),
            samples.wraps(probe),
            probe.meaning,
            cell,
        )
        actions.append(action)
    return actions


def _samples(timeline: Timeline, number: int, taken: Mapping[int, Any]) -> Samples:
    return Samples(taken, partial(timeline.path_of, step=timeline.steps[number - 1], samples=taken))


def _failure(timeline: Timeline, number: int) -> str:
    return timeline.error.message if timeline.error and number == len(timeline.steps) else ""
