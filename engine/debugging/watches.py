"""Expressions that the user asks about the facts at any step."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from engine.debugging.recorded_run import Timeline
from engine.debugging.replay import Expression, Labels, Replay
from engine.debugging.trees import call_name, reaches_outside
from engine.debugging.words import is_name, value_words
from engine.execution.evaluation import checked_value
from engine.facts.json_writing import json_value
from engine.language.checking.rulesets import Checked
from engine.language.queries import find_all
from engine.language.syntax.parser import parse_condition
from engine.language.typed import Invoke
from engine.model.documents import Rule
from engine.model.errors import RuleError

_MOST_SHOWN = 100


@dataclass(frozen=True, slots=True)
class Watched:
    facts: tuple[str, ...]  # in inference mode, those that the type names stand for
    value: Any  # a plain tree
    words: str
    error: str = ""


class Watch:
    """Raises RuleError if the text is no expression, or if it would ask a host or the clock."""

    def __init__(self, checked: Checked, text: str, *, is_condition: bool = False) -> None:
        item = Rule("", parse_condition(text))
        node, self._slots = checked_value(checked, item, is_condition)
        for each in find_all(Invoke, [node]):
            if reaches_outside(each):
                raise RuleError(f"{call_name(each)} cannot be watched, since looking at a run never calls it again.")
        self._type = node.type
        self.expression = Expression(checked, item, node)

    def at(self, timeline: Timeline, step: int, action: int | None = None) -> list[Watched]:
        """One value, or in inference mode one for each of the first combinations of the facts that it names."""
        replay = Replay(timeline, step, action)
        return [self.value(replay, each) for each in islice(self.combinations(replay), _MOST_SHOWN)]

    def combinations(self, replay: Replay, having: str | None = None) -> Iterator[Labels]:
        """All of them, or those that have the fact of that label."""
        if having is None:
            choices = [[replay.labels_of(each.type) for each in self._slots]]
        else:
            types = replay.timeline.presence_of(having).types
            choices = [
                [[having] if each is own else replay.labels_of(each.type) for each in self._slots]
                for own in self._slots
                if str(own.type) in types
            ]
        return (dict(enumerate(labels)) for each in choices for labels in product(*each))

    def value(self, replay: Replay, labels: Labels) -> Watched:
        facts = tuple(labels.values())
        try:
            value = json_value(replay.evaluate(self.expression, labels), self._type)
        except RuleError as error:
            return Watched(facts, None, "error", error.message)
        return Watched(facts, value, value_words(value, is_name=is_name(self._type)))
