"""Breakpoints, which are searched for in the record of a run, in either direction."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from engine.debugging.changes import Path, is_same, overlap
from engine.facts.values import ABSENT
from engine.language.suggestions import suggestion
from engine.language.type_traversal import reachable_facts
from engine.model.errors import RuleError

if TYPE_CHECKING:
    from engine.debugging.explaining.replay import Labels, Replayer
    from engine.debugging.timeline import Timeline
    from engine.runtime.budget import Cancel

_StepTest: TypeAlias = Callable[[int], bool]


@dataclass(frozen=True, slots=True)
class OnRule:
    """Stops where a rule is evaluated, or where it fires: its condition held, or its Else ran."""

    name: str
    when: Literal["fired", "evaluated"] = "fired"

    def test_for(self, timeline: Timeline) -> _StepTest:
        def hits(number: int) -> bool:
            step = timeline.steps[number - 1]
            return step.name == self.name and (self.when == "evaluated" or bool(step.result) or step.acted)

        return hits


@dataclass(frozen=True, slots=True)
class OnCondition:
    """Stops after each step that makes the expression true. In inference mode, true for facts for which it was not."""

    text: str

    def test_for(self, timeline: Timeline) -> _StepTest:
        from engine.debugging.explaining.replay import Replayer, Watch

        watch = Watch(timeline.checked, self.text, is_condition=True)
        expression = watch.expression

        def affected(number: int, replay: Replayer) -> Iterator[Labels]:
            keys = dict.fromkeys(str(each.path[0]) for each in timeline.steps[number - 1].log)
            if not timeline.is_inference:
                if keys and (timeline.root_document or not keys.keys().isdisjoint(expression.root_members or keys)):
                    yield {}
            elif expression.searches_memory or any(map(timeline.is_document, keys)):
                yield from watch.combinations(replay)
            else:
                for label in keys:
                    yield from watch.combinations(replay, label) if label in timeline.facts_at(number) else ()

        def hits(number: int) -> bool:
            before, after = Replayer(timeline, number - 1), Replayer(timeline, number)
            return any(
                watch.value(after, labels).value is True
                and not (all(map(before.has, labels.values())) and watch.value(before, labels).value is True)
                for labels in affected(number, after)
            )

        return hits


@dataclass(frozen=True, slots=True)
class OnChange:
    """Stops where a member changes: `Total`, `Lines.Price` for any line's, or in inference mode `Order.Total`."""

    field: str

    def test_for(self, timeline: Timeline) -> _StepTest:
        from engine.debugging.explaining.inspection import actions_in

        wanted = self._names(timeline)
        self._refuse_unknown(timeline, wanted)

        def is_wanted(path: Path) -> bool:
            names = tuple(each for each in path if isinstance(each, str))
            if timeline.is_inference and wanted[0] in timeline.lifetime_of(names[0]).types:
                names = (wanted[0], *names[1:])
            return overlap(names, wanted)

        def hits(number: int) -> bool:
            if any(
                is_wanted(each.path) for each in timeline.steps[number - 1].changes if not _is_text(timeline, each.path)
            ):
                return True
            stores = ((each.old, each.new) for each in actions_in(timeline, number)) if timeline.has_documents else ()
            return any(
                old.path and is_wanted(old.path) and not is_same(old.value, new.value)
                for old, new in stores
                if old and new
            )

        return hits

    def _names(self, timeline: Timeline) -> tuple[str, ...]:
        """The names in the path. The first may have dots of its own, as a .NET type or an XML node's label has."""
        parts = [each.strip(" `") for each in self.field.removeprefix("this.").split(".")]
        for count in range(len(parts), 1, -1):
            first = ".".join(parts[:count])
            if first in timeline.start or timeline.lifetimes_labelled(first) or timeline.lifetimes_of(first):
                return first, *parts[count:]
        return tuple(parts)

    def _refuse_unknown(self, timeline: Timeline, wanted: tuple[str, ...]) -> None:
        """Raises for a slip in the name, which would look like a value that never changes."""
        checked = timeline.checked
        facts = reachable_facts([checked.root, *checked.fact_types.values()])
        names = {name for fact in facts for name in (fact.name, *fact.members)}
        names |= {*timeline.fact_types, *timeline.start}
        unknown = next((each for each in wanted if each not in names and not timeline.lifetimes_labelled(each)), None)
        if unknown is not None and timeline.value_at(wanted, len(timeline.steps)) is ABSENT:  # or a key of a map
            raise RuleError(f"The facts have nothing named {unknown}.{suggestion(unknown, names)}")


def _is_text(timeline: Timeline, path: Path) -> bool:
    """Whether the path is that of a document, which changes as a whole whichever of its fields was set."""
    return len(path) == 1 and timeline.is_document(str(path[0]))


@dataclass(frozen=True, slots=True)
class OnError:
    """Stops at the error that ended the run, and wherever a whole number wrapped around."""

    def test_for(self, timeline: Timeline) -> _StepTest:
        last = len(timeline.steps) if timeline.error else 0
        return lambda number: number == last or timeline.steps[number - 1].wrapped


Breakpoint: TypeAlias = OnRule | OnCondition | OnChange | OnError


@dataclass(frozen=True, slots=True)
class BreakpointHit:
    """A step, and the breakpoint that stops there."""

    step: int
    breakpoint: Breakpoint


def next_stop(
    timeline: Timeline,
    breakpoints: Sequence[Breakpoint],
    step: int,
    *,
    backwards: bool = False,
    cancel: Cancel | None = None,
) -> BreakpointHit | None:
    """The nearest step after, or before, this one that a breakpoint hits. Raises RuleError for one that is faulty."""
    tests = [(each, each.test_for(timeline)) for each in breakpoints]
    for number in range(step - 1, 0, -1) if backwards else range(step + 1, len(timeline.steps) + 1):
        if not tests or (cancel is not None and cancel.is_set()):
            break
        for each, hits in tests:
            if hits(number):
                return BreakpointHit(number, each)
    return None
