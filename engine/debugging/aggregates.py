"""Tries the test of an aggregate on each item of the recorded facts, to tell which items decided it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from heapq import nsmallest
from typing import Any

from engine.debugging.changes import Path
from engine.debugging.listening import current
from engine.debugging.matches import constants_in, distance
from engine.debugging.probes import Prober
from engine.debugging.readings import Samples, Test, Value
from engine.debugging.recorded_run import Timeline, filled_path
from engine.debugging.replay import Expression, Labels, Replay
from engine.debugging.steps import Probe
from engine.debugging.trees import python_call
from engine.debugging.value_probes import needs_item
from engine.debugging.words import path_words
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import ExpressionShapes, find_all, key_of
from engine.language.syntax.printer import Printer
from engine.language.typed import Aggregate, Constant, Typed
from engine.model.errors import RuleError
from engine.model.types import BOOL

_MOST_TRIED = 10_000
_MOST_NAMED = 3


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    test: Test


def deciding_items(timeline: Timeline, rule: int, labels: Labels, step: int, aggregate: Value) -> list[Item]:
    """Those that break an `all`. For another aggregate those that fit, or else those that come nearest."""
    search = _searches(timeline.checked, rule).get(aggregate.text) if timeline.can_replay(rule) else None
    if search is None:
        return []
    items = search.items(_Walk(timeline, step), labels)
    fitting, failing = ([each for each in items if each.test.verdict == verdict] for verdict in ("true", "false"))
    if search.fold.function == "all":
        return failing[:_MOST_NAMED]
    return fitting[:_MOST_NAMED] or nsmallest(_MOST_NAMED, failing, key=lambda e: distance(e.test, search.constants))


class _Walk(Replay):
    def __init__(self, timeline: Timeline, step: int) -> None:
        super().__init__(timeline, step)
        self.position = -1
        self.tried: list[tuple[int, str, dict[int, Any]]] = []  # with the label of a fact in working memory


def _walk() -> _Walk:
    listener = current.get()
    assert isinstance(listener, _Walk)
    return listener


def _arrive(is_wanted: bool) -> bool:
    _walk().position += 1
    return is_wanted


def _keep_samples(is_in_memory: bool, item: Any, verdict: bool) -> bool:
    walk = _walk()
    walk.tried.append((walk.position, walk.shown(item) if is_in_memory else "", walk.samples))
    walk.samples = {}
    return len(walk.tried) < _MOST_TRIED


class _Search:
    """An `all` over the aggregate's items, which keeps what the test sampled on each."""

    def __init__(self, checked: Checked, rule: CheckedRule, prober: Prober, fold: Aggregate, test: Typed) -> None:
        self.fold, self.constants = fold, constants_in(test)
        sampled, self._probe = prober.condition(test)
        self._list = fold.items and prober.named(fold.items)
        is_wanted = fold.where if fold.where and fold.where is not test else Constant(BOOL, fold.source, True)
        where = python_call(BOOL, fold, _arrive, is_wanted)
        value = python_call(BOOL, fold, partial(_keep_samples, fold.items is None), fold.variable, sampled)
        walk = replace(fold, type=BOOL, function="all", where=where, value=value, operator=None)
        self._expression = Expression(checked, rule.rule, walk)

    def items(self, walk: _Walk, labels: Labels) -> list[Item]:
        with suppress(RuleError):  # the run may never have come to the item that fails
            walk.evaluate(self._expression, labels)
        return [self._item(labels, *each) for each in walk.tried]

    def _item(self, labels: Labels, position: int, label: str, samples: dict[int, Any]) -> Item:
        own: Path | None = (label,)
        if self._list:
            held = filled_path(self._list, labels, {})
            own = (*held, position) if held and len(held) == len(self._list.path or ()) else None
            label = path_words(own or (self._list.text, position))
        key = key_of(self.fold.variable)

        def path_of(probe: Probe) -> Path | None:
            path = filled_path(probe, {**labels, key: label}, samples)
            return own and (*own, *path[1:]) if path and path[0] == label else path

        return Item(label, Samples(samples, path_of).test(self._probe))


@lru_cache(maxsize=64)
def _searches(checked: Checked, index: int) -> dict[str, _Search]:
    """By their words. One that needs the item of another cannot be tried alone."""
    rule = next(each for each in checked.agenda if each.index == index)
    printer, shapes, found = Printer(checked.ruleset), ExpressionShapes(), {}
    for fold in find_all(Aggregate, [rule.condition]):
        if not needs_item(shapes.keys(fold)):
            prober = Prober(printer, shapes, rule, key_of(fold.variable))
            if test := (fold.value if fold.function in ("any", "all") else None) or fold.where:
                found[prober.named(fold).text] = _Search(checked, rule, prober, fold, test)
    return found
